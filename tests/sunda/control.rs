//! Grids, loops and calls.

use sunda::device::{FaultKind, Grid};
use sunda::ir::Trap;

use crate::support::{Kernel, ODD_SHAPES, array, grid, random_words, scalar, thread_count};

fn kernel(name: &str) -> Kernel {
    Kernel::new(include_str!("../kernels/control.ptx"), name)
}

#[test]
fn every_thread_of_any_shape_runs_once_with_its_ids() {
    let kernel = kernel("coordinates");
    let many = [grid(70_000, 1), grid(3000, 33)];
    for grid in ODD_SHAPES
        .map(|block| Grid { blocks: [3, 2, 2], block, shared_bytes: 0 })
        .into_iter()
        .chain(many)
    {
        let mut out = vec![[0u32; 4]; thread_count(grid)];
        kernel.run(grid, [array(&mut out)]);
        let threads = grid.threads_per_block() as u32;
        let pack = |id: u32, [x, y, _]: [u32; 3], [second, third]: [u32; 2]| {
            (id % x) | (id / x % y) << second | (id / x / y) << third
        };
        for (id, found) in (0..).zip(out) {
            let (block, thread) = (id / threads, id % threads);
            let warp = u32::MAX >> (32 - (threads - thread / 32 * 32).min(32));
            let ids = [pack(thread, grid.block, [11, 22]), pack(block, grid.blocks, [20, 26])];
            assert_eq!(found, [ids[0], ids[1], thread % 32, warp], "thread {id} of {grid:?}");
        }
    }
}

#[test]
fn lanes_leave_nested_loops_at_different_times() {
    let steps_of = |start: u64| {
        std::iter::successors(Some(start), |&x| Some(if x % 2 == 1 { 3 * x + 1 } else { x / 2 }))
            .take_while(|&x| x != 1)
            .count() as u32
    };
    let mut steps = vec![0u32; 5001];
    kernel("collatz").run(grid(7, 100), [scalar(5001u32), array(&mut steps)]);
    assert_eq!(steps, (1..=5001).map(steps_of).collect::<Vec<_>>());
}

#[test]
fn each_thread_has_its_own_local_array() {
    let mut rows = random_words(12 * 5 * 70);
    let mut expected = rows.clone();
    expected.chunks_mut(12).for_each(<[u32]>::sort_unstable);
    kernel("insertion_sort").run(grid(5, 70), [array(&mut rows)]);
    assert_eq!(rows, expected);
}

/// Runs a kernel that replaces each number by a function of it.
fn check_function(name: &str, limit: u32, function: impl Fn(u32) -> u32) {
    let mut numbers: Vec<u32> = random_words(3 * 50).iter().map(|word| word % limit).collect();
    let expected: Vec<u32> = numbers.iter().copied().map(function).collect();
    kernel(name).run(grid(3, 50), [array(&mut numbers)]);
    assert_eq!(numbers, expected);
}

#[test]
fn lanes_recurse_to_different_depths() {
    check_function("fibonacci", 18, |n| (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0);
}

#[test]
fn a_callee_reads_the_frames_of_its_callers() {
    check_function("linked_frames", 40, |depth| depth * (depth + 1) / 2 + depth);
}

#[test]
fn lanes_call_different_virtual_functions() {
    check_function("virtual_calls", 1000, |n| if n % 2 == 0 { n * n } else { n * (n + 1) / 2 });
}

#[test]
fn endless_recursion_faults_and_leaves_the_kernel_usable() {
    for name in ["fibonacci", "linked_frames"] {
        let kernel = kernel(name);
        let fault = kernel.fault(grid(1, 2), [array(&mut [1, u32::MAX])]);
        assert_eq!(fault.kind, FaultKind::Trap(Trap::StackOverflow));
        let mut zero = [0u32];
        kernel.run(grid(1, 1), [array(&mut zero)]);
        assert_eq!(zero, [0]);
    }
}

/// The inner loop is found to diverge only after the outer one has taken its counter as uniform.
#[test]
fn divergence_that_is_found_late_reaches_the_outer_loop() {
    let text = "
        .version 8.0
        .target sm_80
        .address_size 64
        .visible .entry k(.param .u64 out) {
            .reg .pred p; .reg .b32 round, i, block; .reg .b64 at, offset;
            mov.u32 round, 0; mov.u32 block, %ctaid.x;
        OUTER:
            setp.ge.u32 p, round, 3; @p bra DONE;
            add.u32 round, round, 1; setp.eq.u32 p, block, 0; @p bra OUTER;
            mov.u32 i, %tid.x;
        INNER:
            add.u32 i, i, 70; setp.lt.u32 p, i, 150; @p bra INNER;
            bra OUTER;
        DONE:
            ld.param.u64 at, [out]; mov.u32 i, %tid.x; mul.wide.u32 offset, i, 4;
            add.u64 at, at, offset; red.global.add.u32 [at], round;
        }";
    let mut rounds = [0u32; 32];
    Kernel::new(text, "k").run(grid(2, 32), [array(&mut rounds)]);
    assert_eq!(rounds, [6; 32]);
}
