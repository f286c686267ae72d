//! Valid kernels that compilers seldom write, and launches that are seldom made.

use crate::support::{Kernel, array, grid, random_words, scalar};
use crate::vectorizer::kernel;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64";

#[test]
fn few_threads_copy_elements_that_lie_far_apart() {
    let copies = [
        (1, "ld.global.u32 %r2, [%pa]; @%p st.global.u32 [%pb], %r2;"),
        (2, "ld.global.v2.u32 {%r2, %r3}, [%pa]; @%p st.global.v2.u32 [%pb], {%r2, %r3};"),
    ];
    for (words, copy) in copies {
        let kernel = kernel(&format!(
            "mul.wide.u32 %d, %t, 1024; add.s64 %pa, %a, %d; add.s64 %pb, %b, %d;
            setp.ne.u32 %p, %t, %n; {copy}"
        ));
        for threads in [1, 2, 3, 7, 8] {
            let (mut from, mut to) = (random_words(2048), vec![0u32; 2048]);
            kernel.run(grid(1, threads as u32), [array(&mut from), array(&mut to), scalar(2u32)]);
            let is_copied = |i: usize| i % 256 < words && i / 256 < threads && i / 256 != 2;
            let wrong = (0..2048).find(|&i| to[i] != if is_copied(i) { from[i] } else { 0 });
            assert_eq!(wrong, None, "{threads} threads, {words} words");
        }
    }
}

#[test]
fn a_float_is_made_from_the_bits_of_a_thread_id() {
    let kernel = kernel(
        ".reg .f32 %f; or.b32 %r2, %t, 0x4B000000; mov.b32 %f, %r2;
        sub.f32 %f, %f, 0f4B000000; st.global.f32 [%pb], %f;",
    );
    let mut out = [0f32; 32];
    kernel.run(grid(1, 32), [array(&mut [0u32]), array(&mut out), scalar(0u32)]);
    assert_eq!(out, std::array::from_fn(|t| t as f32));
}

#[test]
fn one_thread_indexes_an_argument_by_its_id() {
    let text = format!(
        "{HEADER} .entry k(.param .align 8 .b8 bytes[8], .param .u64 out) {{
        .reg .b64 %a, %d; .reg .b32 %t, %r;
        mov.u32 %t, %tid.x; cvt.u64.u32 %d, %t; mov.u64 %a, bytes; add.s64 %a, %a, %d;
        ld.param.u8 %r, [%a]; ld.param.u64 %a, [out]; st.global.u32 [%a], %r; }}"
    );
    let mut out = [0u32];
    Kernel::new(&text, "k").run(grid(1, 1), [scalar(0x1234u64), array(&mut out)]);
    assert_eq!(out, [0x34]);
}

/// Runs blocks that each `wait` until word 0 of `%a` is the number of blocks, which all count in.
fn check_grid_barrier(wait: &str) {
    let kernel = kernel(&format!(
        "setp.eq.u32 %p, %t, 0; mov.u32 %r2, 0; @%p red.global.add.u32 [%a], 1;
        WAIT: {wait} @%q bra WAIT; st.global.u32 [%pb], 1;"
    ));
    let mut out = [0u32; 6 * 64];
    kernel.run(grid(6, 64), [array(&mut [0u32]), array(&mut out), scalar(6u32)]);
    assert_eq!(out, [1; 6 * 64]);
}

#[test]
fn a_block_waits_for_others_through_a_barrier_that_votes() {
    check_grid_barrier(
        "@%p ld.volatile.global.u32 %r2, [%a]; setp.ne.u32 %q, %r2, %n;
        bar.red.and.pred %q, 0, %q;",
    );
}

#[test]
fn a_block_waits_for_others_through_shared_memory() {
    check_grid_barrier(
        "@%p ld.volatile.global.u32 %r2, [%a]; @%p st.shared.u32 [tile], %r2; bar.sync 0;
        ld.shared.u32 %r3, [tile]; bar.sync 0; setp.ne.u32 %q, %r3, %n;",
    );
}

#[test]
fn a_block_waits_for_others_through_a_shuffle() {
    check_grid_barrier(
        "and.b32 %r4, %t, 31; setp.ne.u32 %p, %r4, 0; @%p bra OTHERS;
        ld.volatile.global.u32 %r2, [%a]; shfl.sync.idx.b32 %r3, %r2, 0, 31, -1; bra TEST;
        OTHERS: shfl.sync.idx.b32 %r3, %r2, 0, 31, -1; TEST: setp.ne.u32 %q, %r3, %n;",
    );
}

#[test]
fn a_block_waits_for_others_with_loads_that_skip_the_cache() {
    check_grid_barrier("membar.gl; ld.global.cg.u32 %r2, [%a]; setp.ne.u32 %q, %r2, %n;");
}

#[test]
fn a_block_waits_for_others_with_plain_loads_and_a_fence() {
    check_grid_barrier("membar.gl; ld.global.u32 %r2, [%a]; setp.ne.u32 %q, %r2, %n;");
}

#[test]
fn lanes_contend_for_a_lock_in_one_bit_of_a_word() {
    let kernel = kernel(
        "mov.u32 %r2, 0;
        RETRY: and.b32 %r3, %r2, -2; or.b32 %r4, %r3, 1; atom.global.cas.b32 %r2, [%a], %r3, %r4;
        setp.ne.u32 %p, %r2, %r3; @%p bra RETRY;
        red.global.add.u32 [%a], 1;",
    );
    let mut word = [0u32];
    kernel.run(grid(2, 40), [array(&mut word), array(&mut [0u32]), scalar(0u32)]);
    assert_eq!(word, [2 * 80]);
}

#[test]
fn narrow_values_survive_recursion_and_barriers_in_small_blocks() {
    let text = format!(
        "{HEADER} .func (.reg .b16 %sum) f(.reg .b16 %x) {{
        .reg .pred %p, %odd; .reg .b16 %y;
        mov.b16 %sum, 0; setp.eq.u16 %p, %x, 0; @%p ret;
        and.b16 %y, %x, 1; setp.ne.u16 %odd, %y, 0; sub.u16 %y, %x, 1;
        call (%sum), f, (%y); @%odd add.u16 %sum, %sum, %x; ret; }}
        .entry k(.param .u64 out) {{
        .reg .b64 %a, %d; .reg .b32 %t; .reg .b16 %x, %y; .reg .pred %p;
        mov.u32 %t, %tid.x; ld.param.u64 %a, [out]; mad.wide.u32 %a, %t, 2, %a;
        ld.global.u16 %x, [%a]; setp.gt.u16 %p, %x, 4; call (%y), f, (%x); bar.sync 0;
        @%p add.u16 %y, %y, 100; st.global.u16 [%a], %y; }}"
    );
    let kernel = Kernel::new(&text, "k");
    for threads in [1, 2, 3, 7] {
        let mut numbers = [5u16, 0, 3, 8, 1, 6, 2];
        kernel.run(grid(1, threads as u32), [array(&mut numbers[..threads])]);
        assert_eq!(numbers[..threads], [109, 0, 4, 116, 1, 109, 1][..threads]);
    }
}

#[test]
fn code_that_never_runs_or_never_returns_compiles() {
    let text = format!(
        "{HEADER} .global .b8 nothing[0];
        .func idle() {{ }}
        .func (.reg .b32 %r) endless() {{ call (%r), endless, (); L: bra L; }}
        .func (.reg .b32 %r) quit() {{ exit; }}
        .entry k(.param .u64 out) {{
        .reg .b64 %a; .reg .b32 %t, %r; .reg .pred %p;
        mov.u32 %t, %tid.x; ld.param.u64 %a, [out]; ld.global.u32 %r, [%a];
        setp.gt.u32 %p, %t, %r; @%p bra NEXT; NEXT: call idle, (); @!%p bra END;
        setp.eq.u32 %p, %t, 1; A: @%p bra B; bra C; B: bra A;
        C: setp.eq.u32 %p, %t, 2; @%p call (%r), endless, (); st.global.u32 [nothing], %r;
        st.global.u32 [%a+0x7ffffffffffffff0], %r; st.global.u32 [%a+0x7ffffffffffffff4], %r;
        call (%r), quit, (); st.global.u32 [%a], %r; DEAD: bar.sync 0; bra DEAD;
        END: st.global.u32 [%a+4], 7; }}"
    );
    let mut out = [100u32, 0];
    Kernel::new(&text, "k").run(grid(1, 5), [array(&mut out)]);
    assert_eq!(out, [100, 7]);
}
