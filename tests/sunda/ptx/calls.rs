//! Calls, indexed branches, the stack and the device's own functions.

use sunda::device::FaultKind;
use sunda::ir::Trap;

use super::{check_threads, module};
use crate::support::{Kernel, array, grid};

fn fault_of(declarations: &str, body: &str) -> FaultKind {
    Kernel::new(&module(declarations, body), "k").fault(grid(1, 4), [array(&mut [0u32; 4])]).kind
}

#[test]
fn register_parameters_of_every_shape() {
    let function = ".func (.reg .pred odd, .reg .v2 .u16 swapped, .reg .f64 half)
        f(.reg .u8 small, .reg .v2 .u16 pair, .reg .f32 x) {
        .reg .b32 r; cvt.u32.u8 r, small; and.b32 r, r, 1; setp.ne.u32 odd, r, 0;
        mov.v2.u16 swapped, {pair.y, pair.x}; cvt.f64.f32 half, x; mul.f64 half, half, 0.5; }";
    let body = ".reg .u8 small; .reg .v2 .u16 v; cvt.u8.u32 small, t; mov.b32 v, t;
        call (%p0, v, %d0), f, (small, v, 6.0); mov.b32 %r0, v; cvt.rzi.u32.f64 %r1, %d0;
        @%p0 add.u32 %r0, %r0, %r1;";
    check_threads(40, function, body, |t| (t << 16) + t % 2 * 3);
}

#[test]
fn structures_pass_by_value() {
    // The same function, with its parameter in words and in memory.
    for read in [
        "ld.param.u8 a, [s + 5];",
        "mov.u64 p, s; ld.local.u8 a, [p + 5];",
        "cvta.param.u64 p, s; ld.u8 a, [p + 5];",
    ] {
        for size in [12, 16] {
            let function = format!(
                ".func (.param .align 8 .b8 out[{size}]) f(.param .align 8 .b8 s[{size}]) {{
                .reg .b32 a, b; .reg .b64 p; {read} ld.param.s16 b, [s + 10];
                ld.param.b64 p, [s]; st.param.b64 [out], p; st.param.v2.u16 [out + 8], {{a, b}}; }}"
            );
            let body = format!(
                "{{ .param .align 8 .b8 x[{size}]; .param .align 8 .b8 y[{size}];
                st.param.b32 [x], 100; st.param.b8 [x + 5], t; st.param.b8 [x + 4], 9; st.param.b16 [x + 10], 3;
                call.uni (y), f, (x); ld.param.b32 %r0, [y + 8]; ld.param.b32 %r1, [y]; }} add.u32 %r0, %r0, %r1;"
            );
            check_threads(35, &function, &body, |t| (3 << 16) + t + 100);
        }
    }
}

#[test]
fn variable_arguments_lie_in_local_memory() {
    let function = ".func (.reg .u32 sum) f(.reg .u32 count, .param .align 8 .b8 rest[]) {
        .reg .pred p; .reg .u64 a; .reg .u32 x; mov.u64 a, rest; mov.u32 sum, 100;
        next: setp.eq.u32 p, count, 0; @p ret; ld.local.u32 x, [a]; add.u32 sum, sum, x;
        add.u64 a, a, 4; sub.u32 count, count, 1; bra next; }";
    let body =
        ".param .align 8 .b8 list[12]; st.param.v2.b32 [list], {1, t}; st.param.b32 [list + 8], 4;
        call (%r0), f, (3, list); call (%r1), f, (0); add.u32 %r0, %r0, %r1;";
    check_threads(40, function, body, |t| 205 + t);
}

#[test]
fn recursion_has_a_frame_for_each_call() {
    let functions = ".func (.reg .u32 r) odd(.reg .u32 n);
        .func (.reg .u32 r) even(.reg .u32 n) { .reg .pred p; .reg .u64 a; .local .u32 saved;
        mov.u32 r, 0; setp.eq.u32 p, n, 0; @p ret; cvta.local.u64 a, saved; st.u32 [a], n;
        sub.u32 n, n, 1; call (r), odd, (n); ld.u32 n, [a]; add.u32 r, r, n; }
        .func (.reg .u32 r) other(.reg .u32 n) { call (r), even, (n); }
        .alias odd, other;";
    check_threads(20, functions, "call (%r0), even, (t);", |t| t * (t + 1) / 2);
}

const TARGETS: &str = "
    .func (.param .f32 r) twice(.param .s32 x) { .reg .b32 v; ld.param.b32 v, [x]; add.u32 v, v, v; st.param.b32 [r], v; }
    .func (.reg .b32 r) square(.reg .u32 x) { mul.lo.u32 r, x, x; }
    .global .u64 table[2] = {twice, square};
    .global .u64 object = table;";

#[test]
fn indirect_calls_find_their_targets() {
    let choose = "and.b32 %r1, t, 1; setp.eq.u32 %p0, %r1, 0;";
    let by_name = "mov.u64 %d0, twice; @!%p0 mov.u64 %d0, square;";
    let by_table =
        "ld.global.u64 %d0, [object]; mad.wide.u32 %d0, %r1, 8, %d0; ld.global.u64 %d0, [%d0];";
    let prototype = "shape: .callprototype (.param .b32 _) _ (.param .b32 _);";
    for (address, shape) in [
        (by_name, format!("{prototype} call (%r0), %d0, (t), shape;")),
        (by_table, format!("{prototype} call (%r0), %d0, (t), shape;")),
        (by_name, "list: .calltargets twice, square; call (%r0), %d0, (t), list;".to_owned()),
        (by_table, "call (%r0), %d0, (t), table;".to_owned()),
    ] {
        check_threads(34, TARGETS, &format!("{choose} {address} {shape}"), |t| {
            if t % 2 == 0 { 2 * t } else { t * t }
        });
    }
    let wrong =
        "mov.u64 %d0, twice; shape: .callprototype _ (.param .b64 _); call %d0, (%d0), shape;";
    assert_eq!(fault_of(TARGETS, wrong), FaultKind::Trap(Trap::BadCall));
}

#[test]
fn indexed_branches_trap_past_their_table() {
    let body = "list: .branchtargets case<2>, case0; brx.idx t, list;
        case1: add.u32 %r0, %r0, 10; case0: add.u32 %r0, %r0, 1;";
    check_threads(3, "", body, |t| if t == 1 { 11 } else { 1 });
    assert_eq!(fault_of("", body), FaultKind::Trap(Trap::BadBranch));
    assert_eq!(fault_of("", "setp.eq.u32 %p0, t, 2; @%p0 trap;"), FaultKind::Trap(Trap::Requested));
}

#[test]
fn alloca_gives_aligned_memory_until_it_runs_out() {
    let turn =
        "alloca.u64 %d1, 1000; cvt.u64.u32 %d3, t; alloca.u64 %d3, %d3; alloca.u64 %d2, 4, 128;
        st.local.u32 [%d1 + 996], t; st.local.u32 [%d2], 1; ld.local.u32 %r1, [%d1 + 996];
        cvt.u32.u64 %r2, %d2; and.b32 %r2, %r2, 127; add.u32 %r1, %r1, %r2; add.u32 %r0, %r0, %r1;";
    let repeat = "add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 10; @%p0 bra again;";
    check_threads(
        33,
        "",
        &format!("again: stacksave.u64 %d0; {turn} stackrestore.u64 %d0; {repeat}"),
        |t| 10 * t,
    );
    assert_eq!(
        fault_of("", &format!("again: {turn} {repeat}")),
        FaultKind::Trap(Trap::StackOverflow)
    );
}

#[test]
fn the_device_provides_a_heap_and_assertions() {
    let declarations = "
        .extern .func (.param .b64 r) malloc(.param .b64 size);
        .extern .func free(.param .b64 p);
        .extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 arguments);
        .extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 s) .noreturn;
        .global .b8 text[] = {111, 107, 0};";
    let body = "call (%d0), malloc, (16); st.u32 [%d0 + 12], t; bar.sync 0; ld.u32 %r0, [%d0 + 12]; call free, (%d0);
        cvta.global.u64 %d1, text + 2; call (%r1), vprintf, (%d1, 0); add.u32 %r0, %r0, %r1;";
    check_threads(40, declarations, body, |t| t);
    let fault = fault_of(
        declarations,
        "mov.u64 %d0, text; add.u64 %d1, %d0, 1; call __assertfail, (%d0, %d1, 42, %d0, 1);",
    );
    assert_eq!(fault.to_string(), "assertion `ok` failed in ok at k:42");
}
