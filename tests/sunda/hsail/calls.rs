//! Functions, arg blocks, indexed branches and `alloca`.

use sunda::device::FaultKind;
use sunda::ir::Trap;

use super::{check, kernel};
use crate::support::{array, grid};

const FUNCTIONS: &str = "
    indirect function &twice(arg_u32 %y)(arg_u32 %x) {
        ld_arg_u32 $s0, [%x]; add_u32 $s0, $s0, $s0; st_arg_u32 $s0, [%y]; };
    indirect function &other()() { };
    indirect function &square(arg_u32 %y)(arg_u32 %x) {
        ld_arg_u32 $s0, [%x]; mul_u32 $s0, $s0, $s0; st_arg_u32 $s0, [%y]; };
    signature &unary(arg_u32)(arg_u32);
    decl prog function &abort()();";

fn calling(call: &str) -> String {
    format!(
        "and_b32 $s1, $s9, 1; mad_u64 $d1, $d1, 0, 1; cvt_u64_u32 $d2, $s1; mad_u64 $d1, $d2, 2, $d1;
         {{ arg_u32 %in; arg_u32 %out; st_arg_u32 $s9, [%in]; {call} ld_arg_u32 $s0, [%out]; }}"
    )
}

#[test]
fn each_work_item_calls_its_own_function() {
    for call in [
        "scall_u32 $s1 (%out)(%in) [&twice, &square];",
        "scall_width(1)_u64 $d2 (%out)(%in) [&twice, &square];",
        "icall_u64 $d1 (%out)(%in) &unary;",
    ] {
        check(40, FUNCTIONS, &calling(call), |item| item * if item % 2 == 0 { 2 } else { item });
    }
}

#[test]
fn a_bad_target_is_a_fault() {
    if crate::nvptx::is_in_use() {
        // A GPU reports every trap alike.
        return assert!(matches!(trap_of("sbr_u32 2 [@a, @a]; @a:"), FaultKind::Trap(_)));
    }
    for (body, trap) in [
        ("scall_u32 2 (%out)(%in) [&twice, &square];", Trap::BadCall),
        ("icall_u64 0 (%out)(%in) &unary;", Trap::BadCall),
        ("icall_u64 2 (%out)(%in) &unary;", Trap::BadCall),
        ("sbr_u64 0x100000000 [@a, @a]; @a:", Trap::BadBranch),
        ("call &abort()();", Trap::Requested),
        ("debugtrap_u32 1;", Trap::Requested),
        ("alloca_u32 $s0, 4097;", Trap::StackOverflow),
    ] {
        assert_eq!(trap_of(body), FaultKind::Trap(trap), "{body}");
    }
}

fn trap_of(body: &str) -> FaultKind {
    kernel(FUNCTIONS, &calling(body)).fault(grid(1, 1), [array(&mut [0u32])]).kind
}

#[test]
fn each_call_has_its_own_registers_and_frame() {
    let sum = "function &sum(arg_u32 %total)(arg_u32 %n) {
        private_u32 %kept[2]; spill_u32 %spilled;
        ld_arg_u32 $s9, [%n]; and_b32 $s1, $s9, 4; st_private_u32 $s9, [%kept][$s1];
        st_spill_u32 $s9, [%spilled]; alloca_align(16)_u32 $s2, 4; st_private_u32 $s9, [$s2];
        cmp_eq_b1_u32 $c0, $s9, 0; cbr_b1 $c0, @done;
        { arg_u32 %n; arg_u32 %total; sub_u32 $s3, $s9, 1; st_arg_u32 $s3, [%n];
          call &sum(%total)(%n); ld_arg_u32 $s0, [%total]; }
        @done: ld_private_u32 $s3, [%kept][$s1]; ld_spill_u32 $s4, [%spilled]; ld_private_u32 $s5, [$s2];
        add_u32 $s0, $s0, $s3; add_u32 $s0, $s0, $s4; add_u32 $s0, $s0, $s5; add_u32 $s0, $s0, $s9;
        st_arg_u32 $s0, [%total]; };";
    check(7, sum, &calling("call &sum(%out)(%in);"), |item| 2 * item * (item + 1));
}

#[test]
fn arguments_of_every_size() {
    let mix = "function &mix(arg_u32 %y[2])(arg_s8 %small, arg_u64 %halves, arg_b128 %wide, arg_u32 %rest[]) {
        ld_arg_s8 $s0, [%small]; ld_arg_u32 $s1, [%halves][4]; ld_arg_u32 $s2, [%wide][12];
        ld_arg_u16 $s3, [%halves][2]; ld_arg_u32 $s3, [%rest][$s3];
        add_u32 $s0, $s0, $s1; add_u32 $s2, $s2, $s3; st_v2_arg_u32 ($s0, $s2), [%y]; };";
    let body = "and_b32 $s1, $s9, 8;
        { arg_u32 %y[2]; arg_s8 %a; arg_u64 %b; arg_b128 %c; arg_u32 %d[3];
          st_arg_s8 -3, [%a]; st_arg_u32 $s9, [%b][4]; st_arg_u16 $s1, [%b][2];
          st_arg_b128 u32x4(100, 0, 0, 0), [%c]; st_v3_arg_u32 (1000, 2000, 3000), [%d];
          call &mix(%y)(%a, %b, %c, %d); ld_v2_arg_u32 ($s0, $s1), [%y]; }
        add_u32 $s0, $s0, $s1;";
    check(12, mix, body, |item| item + if item < 8 { 1097 } else { 3097 });
}

#[test]
fn functions_share_the_modules_variables_and_see_the_dispatch() {
    let declarations = "private_u8 &flag; private_u32 &mine; group_u32 &ours;
        function &bump()() {
            ld_private_u32 $s0, [&mine]; ld_group_u32 $s1, [&ours]; gridsize_u32 $s2, 0;
            mad_u32 $s0, $s1, $s2, $s0; st_private_u32 $s0, [&mine]; };";
    let body = "st_private_u32 $s9, [&mine]; st_private_u8 1, [&flag]; st_group_u32 100, [&ours];
        barrier; { call &bump()(); } { call &bump()(); } ld_private_u32 $s0, [&mine];";
    check(40, declarations, body, |item| item + 8000);
}

#[test]
fn alloca_gives_distinct_aligned_memory() {
    let body = "add_u32 $s1, $s9, 1; alloca_u32 $s2, $s1; alloca_align(256)_u32 $s3, 4;
        add_u32 $s4, $s2, $s9; st_private_u8 7, [$s4]; st_private_u32 $s9, [$s3];
        ld_private_u8 $s0, [$s4]; ld_private_u32 $s5, [$s3];
        and_b32 $s3, $s3, 255; mad_u32 $s0, $s5, 10, $s0; add_u32 $s0, $s0, $s3;";
    check(40, "", body, |item| item * 10 + 7);
}

#[test]
fn arg_blocks_have_their_own_labels() {
    let block = "{ arg_u32 %x; br @over; @over: st_arg_u32 $s9, [%x]; call &other()(); }";
    let body = format!("{block} {block} sbr_u32 $s9 [@a, @b, @a]; @a: add_u32 $s0, 1, 4; @b:");
    check(3, FUNCTIONS, &body, |item| if item == 1 { 0 } else { 5 });
}
