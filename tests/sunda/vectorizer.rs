//! The cases that the CPU device compiles in a way of their own.

use std::fmt::Write;

use sunda::device::{FaultKind, Grid};

use crate::support::{Kernel, array, grid, random_words, scalar};

/// Around `body`: `%a` and `%b` are the pointers, `%n` the scalar, `%t` the thread's x, `%i` its
/// global x, and `%pa` and `%pb` point at word `%i`.
pub fn kernel(body: &str) -> Kernel {
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64
        .entry k(.param .u64 a, .param .u64 b, .param .u32 n) {{
        .reg .b64 %a, %b, %pa, %pb, %d; .reg .b32 %n, %t, %i, %r<8>; .reg .pred %p, %q;
        .shared .align 4 .b8 tile[1024];
        ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u32 %n, [n];
        mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x;
        mad.lo.u32 %i, %r0, %r1, %t; mul.wide.u32 %d, %i, 4;
        add.s64 %pa, %a, %d; add.s64 %pb, %b, %d;
        {body}
        ret; }}"
    );
    Kernel::new(&text, "k")
}

#[test]
fn a_shuffle_reads_lanes_in_the_other_arm_of_a_branch() {
    let kernel = kernel(
        "and.b32 %r0, %t, 1; setp.eq.u32 %p, %r0, 0; @%p bra EVEN;
        mul.lo.u32 %r1, %t, 100; shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1;
        st.global.u32 [%pb], %r2; ret;
        EVEN: add.u32 %r3, %t, 7; shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1;
        st.global.u32 [%pb], %r4;",
    );
    let mut out = [0u32; 64];
    kernel.run(grid(1, 64), [array(&mut [0u32]), array(&mut out), scalar(0u32)]);
    let expected = |t: u32| if t.is_multiple_of(2) { (t + 1) * 100 } else { t - 1 + 7 };
    assert_eq!(out, std::array::from_fn(|t| expected(t as u32)));
}

#[test]
fn a_block_may_wait_for_all_others() {
    let kernel = kernel(
        "setp.ne.u32 %p, %t, 0; @%p bra JOIN;
        atom.global.add.u32 %r0, [%a], 1;
        SPIN: ld.volatile.global.u32 %r1, [%a]; setp.lt.u32 %q, %r1, %n; @%q bra SPIN;
        JOIN: bar.sync 0; ld.global.u32 %r2, [%a]; st.global.u32 [%pb], %r2;",
    );
    let mut out = vec![0u32; 132 * 64];
    kernel.run(grid(132, 64), [array(&mut [0u32]), array(&mut out), scalar(132u32)]);
    assert_eq!(out, vec![132; 132 * 64]);
}

#[test]
fn merged_accesses_fault_at_their_own_line() {
    let kernel = kernel(
        "mul.wide.u32 %d, %i, 12; add.s64 %pa, %a, %d; add.s64 %pb, %b, %d;
        ld.global.u32 %r0, [%pa];
        ld.global.u32 %r1, [%pa+4];
        ld.global.u32 %r2, [%pa+8];
        st.global.u32 [%pb+8], %r0;
        st.global.u32 [%pb+4], %r1;
        st.global.u32 [%pb], %r2;",
    );
    let cases = [(94, 96, "%r1, [%pa+4]"), (95, 96, "%r2, [%pa+8]"), (96, 95, "[%pb+8], %r0")];
    for (inputs, outputs, line) in cases {
        let (mut input, mut out) = (vec![0u32; inputs], vec![0u32; outputs]);
        let fault = kernel.fault(grid(1, 32), [array(&mut input), array(&mut out), scalar(0u32)]);
        assert!(kernel.line_of(&fault).contains(line), "{}", kernel.line_of(&fault));
        let FaultKind::Memory(memory) = fault.kind else { panic!("{fault:?}") };
        let first_missing = 4 * inputs.min(outputs) as i64;
        assert_eq!((fault.thread[0], memory.offset, memory.size), (31, first_missing, 4));
    }
}

#[test]
fn only_active_lanes_must_stay_within_shared_memory() {
    let kernel = kernel(
        "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %t; bar.sync 0;
        setp.lt.u32 %p, %t, 5; @%p ret;
        sub.u32 %r2, %t, %n; mad.lo.u32 %r3, %r2, 4, %r0;
        ld.shared.u32 %r4, [%r3]; st.global.u32 [%pb], %r4;",
    );
    let mut out = [0u32; 256];
    kernel.run(grid(1, 256), [array(&mut [0u32]), array(&mut out), scalar(5u32)]);
    assert_eq!(out, std::array::from_fn(|t| t.saturating_sub(5) as u32));
    for (shift, thread) in [(6, 5), (u32::MAX, 255)] {
        let fault =
            kernel.fault(grid(1, 256), [array(&mut [0u32]), array(&mut out), scalar(shift)]);
        assert_eq!(fault.thread[0], thread);
    }
}

/// Long enough for the kernel to be compiled again in other styles, and for each to take turns.
#[test]
fn results_stay_the_same_while_a_kernel_gets_hot() {
    let kernel = kernel(
        "setp.ge.u32 %p, %i, %n; @%p ret;
        ld.global.u32 %r0, [%pa]; rem.u32 %r0, %r0, %n;
        mul.wide.u32 %d, %r0, 4; add.s64 %pa, %a, %d;
        ld.global.u32 %r1, [%pa]; st.global.u32 [%pb], %r1;",
    );
    let count = 200_003u32;
    let mut input = random_words(count as usize);
    let expected: Vec<u32> = input.iter().map(|word| input[(word % count) as usize]).collect();
    for _ in 0..400 {
        let mut out = vec![0u32; count as usize];
        kernel.run(
            grid(count.div_ceil(128), 128),
            [array(&mut input), array(&mut out), scalar(count)],
        );
        assert!(out == expected);
    }
}

#[test]
fn a_large_kernel_runs_in_pieces() {
    const STEPS: u32 = 1500;
    let mut body = String::from("ld.global.u32 %r0, [%pa]; mov.u32 %r2, 0; AGAIN:\n");
    for step in 0..STEPS {
        let bit = 1 << (step % 20);
        writeln!(body, "and.b32 %r1, %r0, {bit}; setp.eq.u32 %p, %r1, 0; @%p bra SKIP{step};")
            .unwrap();
        writeln!(body, "mad.lo.u32 %r0, %r0, 5, {step}; st.global.u32 [%pb], %r0; SKIP{step}:")
            .unwrap();
    }
    body += "add.u32 %r2, %r2, 1; setp.le.u32 %p, %r2, %t; @%p bra AGAIN;";
    let shape = Grid { blocks: [1; 3], block: [5, 1, 1], shared_bytes: 0 };
    let (mut input, mut out) = (random_words(5), [0u32; 5]);
    kernel(&body).run(shape, [array(&mut input), array(&mut out), scalar(0u32)]);

    let step = |x: u32, step: u32| {
        if x & 1 << (step % 20) == 0 { x } else { x.wrapping_mul(5).wrapping_add(step) }
    };
    let expected = |t: usize| (0..=t).flat_map(|_| 0..STEPS).fold(input[t], step);
    assert_eq!(out, std::array::from_fn(expected));
}

/// Long enough to be paused with counts outstanding.
#[test]
fn counts_reach_their_buffer_from_every_thread_and_slice() {
    let kernel = kernel(
        "mov.u32 %r0, 0;
        COUNT: add.u32 %r1, %i, %r0; and.b32 %r1, %r1, 15; mul.wide.u32 %d, %r1, 4;
        add.s64 %pa, %a, %d; red.global.add.u32 [%pa], 3;
        add.s64 %pb, %b, %d; add.s64 %pb, %pb, %d; red.global.add.u64 [%pb], 0x100000000;
        add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, %n; @%p bra COUNT;",
    );
    let (mut narrow, mut wide) = ([7u32; 16], [1u64; 16]);
    for _ in 0..2 {
        kernel.run(grid(4, 64), [array(&mut narrow), array(&mut wide), scalar(100_000u32)]);
    }
    let each = 2 * 256 * 100_000 / 16;
    assert_eq!((narrow, wide), ([7 + 3 * each; 16], [1 + (u64::from(each) << 32); 16]));
}

#[test]
fn clamped_indices_load_and_store_the_right_elements() {
    let kernel = kernel(
        "add.s32 %r0, %i, -3; max.s32 %r0, %r0, 0; min.s32 %r0, %r0, %n;
        mul.wide.s32 %d, %r0, 4; add.s64 %pa, %a, %d; ld.global.u32 %r1, [%pa];
        mov.u32 %r2, %nctaid.x; shl.b32 %r2, %r2, 7; add.u32 %r3, %i, 40; rem.u32 %r3, %r3, %r2;
        mul.wide.u32 %d, %r3, 4; add.s64 %pb, %b, %d; st.global.u32 [%pb], %r1;",
    );
    // So many threads are worth compiling thoroughly.
    const COUNT: usize = 1 << 22;
    let (mut input, mut out) = (random_words(COUNT - 50), vec![0u32; COUNT]);
    let last = input.len() - 1;
    kernel.run(
        grid(COUNT as u32 / 128, 128),
        [array(&mut input), array(&mut out), scalar(last as u32)],
    );
    assert!((0..COUNT).all(|i| out[(i + 40) % COUNT] == input[i.saturating_sub(3).min(last)]));
}

#[test]
fn idle_lanes_of_a_small_block_store_nothing() {
    let kernel = kernel("mul.wide.u32 %d, %t, 24; add.s64 %pb, %b, %d; st.global.u32 [%pb], %n;");
    for threads in [3, 7] {
        let mut out = [0u32; 48];
        kernel.run(grid(1, threads), [array(&mut [0u32]), array(&mut out), scalar(9u32)]);
        let is_stored = |i: usize| i.is_multiple_of(6) && i / 6 < threads as usize;
        assert_eq!(out, std::array::from_fn(|i| if is_stored(i) { 9 } else { 0 }));
    }
}

#[test]
fn a_negated_id_is_large_as_an_unsigned_number() {
    let kernel = kernel(
        "neg.s32 %r0, %t; mul.lo.u32 %r0, %r0, 2; setp.lt.u32 %p, %r0, %n; @%p st.global.u32 [%pb], 1;",
    );
    let mut out = [0u32; 32];
    kernel.run(grid(1, 32), [array(&mut [0u32]), array(&mut out), scalar(3u32)]);
    assert_eq!(out, std::array::from_fn(|t| u32::from(t == 0)));
}
