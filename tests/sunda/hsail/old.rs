//! The dialect before 1.0, as Graal, Aparapi and the simulator wrote it.

use super::{OLD_HEADER, check_kernel, module};
use crate::support::Kernel;

#[track_caller]
fn check(items: u32, declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let text = module(&format!("{OLD_HEADER} {declarations}"), body);
    check_kernel(&Kernel::new(&text, "k"), items, expected);
}

#[test]
fn a_wide_register_may_hold_a_word() {
    let body = "mov_b64 $d1, 0x7fffffffe; st_global_u32 $d1, [$d9]; add_u64 $d2, $d9, 8;
        ld_global_u32 $d3, [$d2 + -8]; ld_global_s32 $d4, [$d9 + 0]; cvt_s64_s32 $d1, $d1;
        add_s64 $d3, $d3, $d4; add_s64 $d3, $d3, $d1; shr_u64 $d3, $d3, 4; cvt_u32_u64 $s0, $d3;";
    check(2, "", body, |_| 0x0fff_ffff);
}

#[test]
fn graals_spills_orders_and_constants() {
    let body = "mov_f32 $s1, 1.0E10f; align 4 spill_u8 %spillseg[  16];
        st_spill_f32 $s1, [%spillseg][8]; st_spill_f64 1.0E-5, [%spillseg][0];
        ld_spill_f32 $s1, [%spillseg][8]; ld_spill_f64 $d1, [%spillseg][0];
        cvt_near_f32_f64 $s2, $d1; mul_f32 $s1, $s1, $s2; add_f32 $s1, $s1, 0.5; add_f32 $s1, $s1, 2;
        cvt_zeroi_sat_s32_f32 $s1, $s1; sync; st_global_rel_u32 $s1, [$d9]; sync_fgroup;
        atomic_add_global_u32 $s2, [$d9], 10; atomicnoret_max_global_part_ar_s32 [$d9], 3;
        atomic_inc_global_ar_u32 $s2, [$d9], -1; atomicnoret_cas_global_b32 [$d9], 0, 1;
        ld_global_acq_u32 $s0, [$d9];";
    check(2, "", body, |_| 100_013);
}

#[test]
fn group_addresses_may_be_wide() {
    let body = "group_u32 %words[40]; cvt_u64_u32 $d1, $s9; lda_group_u64 $d2, [%words];
        mad_u64 $d3, $d1, 4, $d2; st_group_aligned_u32 $s9, [$d3]; barrier_fgroup;
        mad_u64 $d3, $d1, -4, $d2; ld_group_u32 $s0, [$d3 + 156]; barrier_fglobal;";
    check(40, "", body, |item| 39 - item);
}

#[test]
fn short_initialisers_and_annotations() {
    let declarations = r#"file 1 "a.cl"; block "rti" blockstring "x"; endblock;
        static global_u16 &shorts[4] = {1, 2, 3}; global_f32 &half = 0.5; global_b32 &bytes = _u8x4(1, 2, 3, 4);"#;
    let body = "loc 1 2 3; ld_global_u32 $s0, [&shorts][4]; ld_u32 $s1, [&half]; ld_global_u8 $s2, [&bytes];
        add_u32 $s0, $s0, $s1; add_pp_u8x4 $s0, $s0, 0x0100; add_u32 $s0, $s0, $s2;";
    check(1, declarations, body, |_| 0x3f00_0107);
}

#[test]
fn jumps_and_calls_through_registers() {
    let declarations = "function &ten(arg_u32 %y)(); signature &get(arg_u32)();
        function &one(arg_u32 %y)() { st_arg_u32 1, [%y]; ret; };
        function &ten(arg_u32 %y)() { st_arg_u32 10, [%y]; ret; };";
    let body = "@table: labeltargets @even, @odd;
        ldc_u32 $s1, @even; ldc_u32 $s2, @odd; and_b32 $s3, $s9, 1; cvt_b1_u32 $c0, $s3;
        cmov_b32 $s1, $c0, $s2, $s1; brn $s1, [@table];
        @even: ldc_u64 $d1, &one; brn @call;
        @odd: ldc_u64 $d1, &ten;
        @call: { arg_u32 %y; call $d1 (%y)() &get; ld_arg_u32 $s0, [%y]; }";
    check(4, declarations, body, |item| if item % 2 == 0 { 1 } else { 10 });
}

#[test]
fn the_old_names_of_lane_instructions() {
    let body =
        "and_b32 $s1, $s9, 1; cvt_b1_u32 $c0, $s1; countlane_u32 $s0, $s1; countuplane_u32 $s2;
        masklane_b64 $d1, $c0; cvt_u32_u64 $s3, $d1; receivelane_b32 $s4, $s9, 3;
        mad_u32 $s0, $s0, 10, $s2; mad_u32 $s0, $s0, 100, $s3; mad_u32 $s0, $s0, 10, $s4;";
    check(4, "", body, |item| 20_103 + item * 1000);
}
