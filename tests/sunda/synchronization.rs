//! Barriers, locks and atomics.

use sunda::device::{FaultKind, Grid};

use crate::support::{Kernel, ODD_SHAPES, array, grid, random_words, scalar, thread_count};

fn kernel(name: &str) -> Kernel {
    Kernel::new(include_str!("../kernels/synchronization.ptx"), name)
}

#[test]
fn barriers_in_a_loop_suit_every_block_shape() {
    let kernel = kernel("prefix_sums");
    for block in ODD_SHAPES {
        let threads: u32 = block.iter().product();
        let grid = Grid { blocks: [5, 2, 1], block, shared_bytes: 4 * threads };
        let mut values = random_words(thread_count(grid));
        let mut expected = values.clone();
        for sums in expected.chunks_mut(threads as usize) {
            (1..sums.len()).for_each(|i| sums[i] = sums[i].wrapping_add(sums[i - 1]));
        }
        kernel.run(grid, [array(&mut values)]);
        assert_eq!(values, expected, "{block:?}");
    }
}

#[test]
fn barriers_work_in_a_recursive_callee() {
    let kernel = kernel("recursive_barriers");
    for threads in [7, 100] {
        let mut out = vec![0u32; 3 * threads as usize];
        kernel.run(grid(3, threads), [array(&mut out), scalar(5u32)]);
        let expected = |id: u32| (0..=5).rfold(0, |sum, level| sum * 3 + (id + level) % threads);
        assert_eq!(out, (0..3 * threads).map(expected).collect::<Vec<_>>());
    }
}

#[test]
fn a_barrier_counts_and_combines_predicates() {
    let kernel = kernel("barrier_reductions");
    for bound in [0u32, 1, 67, 100] {
        let mut out = [[9u32; 4]; 200];
        kernel.run(grid(2, 100), [array(&mut out), scalar(bound)]);
        assert_eq!(out, [[bound, (bound == 100).into(), (bound > 0).into(), 0]; 200]);
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_have_exited() {
    let mut out = [0u32; 45];
    kernel("reverse_survivors").run(grid(1, 256), [array(&mut out), scalar(45u32)]);
    assert!(out.into_iter().eq((0..45).rev()), "{out:?}");
}

#[test]
fn a_producer_arrives_without_waiting() {
    let mut sums = [0u32; 3 * 64];
    kernel("producer_and_consumer").run(grid(3, 64), [array(&mut sums), scalar(10u32)]);
    assert_eq!(sums, std::array::from_fn(|id| 45 * 31u32.saturating_sub(id as u32 % 64)));
}

#[test]
fn named_barriers_are_independent() {
    let mut out = [0u32; 256];
    kernel("paired_warps").run(grid(1, 256), [array(&mut out)]);
    let expected = |id: u32| (0..=id / 64).fold(id, |source, _| source ^ 32) + 1000 * (id / 64 + 1);
    assert_eq!(out, std::array::from_fn(|id| expected(id as u32)));
}

#[test]
fn diverged_lanes_meet_at_one_barrier() {
    let mut out = [0u32; 80];
    kernel("barrier_in_both_arms").run(grid(1, 80), [array(&mut out)]);
    let expected = |id: u32| if id % 2 == 1 { 80 - id } else { (79 - id) * 10 };
    assert_eq!(out, std::array::from_fn(|id| expected(id as u32)));
}

#[test]
fn a_barrier_that_cannot_complete_faults() {
    let kernel = kernel("mismatched_barriers");
    let fault = kernel.fault(grid(4, 64), []);
    assert!(matches!(fault.kind, FaultKind::Deadlock(_)), "{fault:?}");
    assert!(kernel.line_of(&fault).contains("bar.sync"));
}

#[test]
fn a_warp_runs_in_lockstep() {
    let mut values: Vec<u32> = (0..4 * 64).collect();
    let sums: Vec<u32> = values.chunks(64).map(|block| block.iter().sum()).collect();
    kernel("warp_synchronous_sum").run(grid(4, 64), [array(&mut values)]);
    assert_eq!(values.into_iter().step_by(64).collect::<Vec<_>>(), sums);
}

#[test]
fn a_spin_lock_serves_lanes_warps_and_blocks() {
    let kernel = kernel("global_lock");
    for (blocks, threads, every) in [(1, 32, 1), (1, 256, 32), (200, 32, 32), (6, 100, 1)] {
        let mut state = [0u32; 2];
        kernel.run(grid(blocks, threads), [array(&mut state), scalar(every)]);
        assert_eq!(state, [0, blocks * threads / every]);
    }
}

#[test]
fn a_spin_lock_works_in_shared_memory() {
    let mut counts = [0u32; 5];
    kernel("shared_lock").run(grid(5, 100), [array(&mut counts)]);
    assert_eq!(counts, [100; 5]);
}

#[test]
fn threads_may_wait_for_later_lanes_and_warps() {
    let mut order = [0u32; 100];
    kernel("take_turns").run(grid(1, 100), [array(&mut order)]);
    assert!(order.into_iter().eq((0..100).rev()), "{order:?}");
}

#[test]
fn a_block_may_wait_for_one_that_has_started() {
    let mut sums = [0u32; 301];
    sums[0] = 1;
    kernel("chained_blocks").run(grid(300, 64), [array(&mut [0u32]), array(&mut sums)]);
    assert_eq!(sums, std::array::from_fn(|count| 1 + (0..count as u32).sum::<u32>()));
}

#[test]
fn contended_atomics_lose_nothing() {
    const THREADS: u32 = 1234 * 100;
    let (mut words, mut sum, mut wide) = ([0u32; 5], [0f32], [0u64]);
    kernel("contended_atomics")
        .run(grid(1234, 100), [array(&mut words), array(&mut sum), array(&mut wide)]);
    let [a, b, c] = [0, 1, 2].map(|first| (first..THREADS).step_by(3).fold(0, u32::wrapping_add));
    let largest = (0..THREADS).map(|id| id.wrapping_mul(2_654_435_761)).max().unwrap();
    assert_eq!(words, [a, b, c, largest, THREADS % 1000]);
    assert_eq!((sum, wide), ([THREADS as f32 / 2.0], [u64::from(THREADS) << 31]));
}

#[test]
fn each_lane_gets_its_own_old_value() {
    let mut owners = vec![0u32; 20_000];
    kernel("unique_tickets").run(grid(300, 100), [array(&mut [0u32]), array(&mut owners)]);
    owners.sort_unstable();
    assert!(owners.into_iter().eq((0..30_000).filter(|id| id % 3 != 0)));
}
