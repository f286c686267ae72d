//! Ids, partial work-groups, barriers, fbarriers and wavefronts.

use sunda::device::Grid;

use super::{check, kernel};
use crate::support::{array, grid};

/// Runs `width` work-items. The others must leave their words alone.
#[track_caller]
fn check_job(width: u32, size: u32, body: &str, expected: impl Fn(u32) -> u32) {
    let groups = width.div_ceil(size);
    let mut results = vec![u32::MAX; (groups * size) as usize];
    let (kernel, arguments) = (kernel("", body), [array(&mut results)]);
    kernel.try_run_exactly(Some(width.into()), grid(groups, size), arguments).unwrap();
    let wanted =
        (0..groups * size).map(|item| if item < width { expected(item) } else { u32::MAX });
    assert_eq!(results, wanted.collect::<Vec<_>>(), "{body}");
}

#[test]
fn ids_and_sizes_in_three_dimensions() {
    let (blocks, block) = ([2, 3, 2], [5, 4, 3]);
    let size = [0, 1, 2].map(|axis| blocks[axis] * block[axis]);
    let flat = |id: [u32; 3], size: [u32; 3]| id[0] + size[0] * (id[1] + size[1] * id[2]);
    let facts = |item: u32| {
        let absolute = [item % size[0], item / size[0] % size[1], item / size[0] / size[1]];
        let local = [0, 1, 2].map(|axis| absolute[axis] % block[axis]);
        let group = [0, 1, 2].map(|axis| absolute[axis] / block[axis]);
        let mut facts = vec![
            ("workitemflatid_u32 $s1;".to_owned(), flat(local, block)),
            ("currentworkitemflatid_u32 $s1;".into(), flat(local, block)),
            ("workitemflatabsid_u64 $d1; cvt_u32_u64 $s1, $d1;".into(), item),
            ("laneid_u32 $s1;".into(), flat(local, block) % 32),
            ("waveid_u32 $s1;".into(), flat(local, block) / 32),
            ("maxwaveid_u32 $s1;".into(), 1),
            ("cuid_u32 $s1;".into(), flat(group, blocks)),
            ("maxcuid_u32 $s1;".into(), 11),
            ("dim_u32 $s1;".into(), 3),
            ("packetid_u64 $d1; cvt_u32_u64 $s1, $d1;".into(), 0),
            ("clock_u64 $d1; clock_u64 $d2; cmp_lt_u32_u64 $s1, $d2, $d1;".into(), 0),
            ("mov_u32 $s1, WAVESIZE;".into(), 32),
        ];
        for axis in 0..3 {
            let words = [
                ("workitemid", local),
                ("workgroupid", group),
                ("workgroupsize", block),
                ("currentworkgroupsize", block),
                ("gridgroups", blocks),
            ];
            facts.extend(words.map(|(name, it)| (format!("{name}_u32 $s1, {axis};"), it[axis])));
            for (name, values) in [("workitemabsid", absolute), ("gridsize", size)] {
                facts.push((format!("{name}_u32 $s1, {axis};"), values[axis]));
                facts
                    .push((format!("{name}_u64 $d1, {axis}; cvt_u32_u64 $s1, $d1;"), values[axis]));
            }
        }
        facts
    };
    let body: String =
        facts(0).into_iter().map(|(it, _)| it + "mad_u32 $s0, $s0, 31, $s1;").collect();
    let mut results = vec![0u32; 720];
    kernel("", &body).run(Grid { blocks, block, shared_bytes: 0 }, [array(&mut results)]);
    let hash =
        |item| facts(item).iter().fold(0u32, |sum, it| sum.wrapping_mul(31).wrapping_add(it.1));
    assert_eq!(results, (0..720).map(hash).collect::<Vec<_>>());
}

#[test]
fn the_last_work_group_is_partial() {
    let body = "currentworkgroupsize_u32 $s0, 0; gridsize_u32 $s1, 0; gridgroups_u32 $s2, 0;
        dim_u32 $s3; mad_u32 $s0, $s0, 1000, $s1; mad_u32 $s0, $s0, 10, $s2; mad_u32 $s0, $s0, 10, $s3;";
    check_job(250, 100, body, |item| if item < 200 { 10_025_031 } else { 5_025_031 });
    check_job(1, 256, body, |_| 100_111);
}

#[test]
fn a_barrier_does_not_wait_for_missing_work_items() {
    let reverse = "group_u32 %words[128];
        workitemid_u32 $s1, 0; currentworkgroupsize_u32 $s2, 0;
        shl_u32 $s3, $s1, 2; st_group_u32 $s9, [%words][$s3];
        barrier;
        sub_u32 $s2, $s2, $s1; shl_u32 $s2, $s2, 2; ld_group_u32 $s0, [%words][$s2-4];";
    check_job(165, 128, reverse, |item| if item < 128 { 127 - item } else { 292 - item });
}

#[test]
fn a_wavefront_sees_only_its_active_lanes() {
    let among_thirds = |instruction: &str| {
        format!(
            "rem_u32 $s1, $s9, 3; cmp_ne_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @skip;
             and_b32 $s1, $s9, 1; cvt_b1_u32 $c1, $s1; {instruction} @skip:"
        )
    };
    let expect = |value: fn(u32, u32, u32) -> u32| {
        move |item: u32| {
            let lanes = (item / 32 * 32..50).take(32).filter(|other| other % 3 == 0);
            let active: u32 = lanes.clone().map(|other| 1 << (other % 32)).sum();
            let odd = lanes.map(|other| (other % 2) << (other % 32)).sum();
            if item.is_multiple_of(3) { value(item % 32, active, odd) } else { 0 }
        }
    };
    let count = among_thirds("activelanecount_u32_b1 $s0, $c1;");
    check_job(50, 64, &count, expect(|_, _, odd| odd.count_ones()));
    let id = among_thirds("activelaneid_u32 $s0;");
    check_job(50, 64, &id, expect(|lane, active, _| (active & ((1 << lane) - 1)).count_ones()));
    let mask = among_thirds(
        "activelanemask_v4_b64_b1 ($d0, $d1, $d2, $d3), $c1;
         add_u64 $d0, $d0, $d1; add_u64 $d0, $d0, $d3; cvt_u32_u64 $s0, $d0;",
    );
    check_job(50, 64, &mask, expect(|_, _, odd| odd));
}

#[test]
fn lanes_permute_values_of_every_width() {
    let set_up = "laneid_u32 $s1; xor_b32 $s1, $s1, 5; cmp_eq_b1_u32 $c0, $s9, 7; wavebarrier;";
    for body in [
        "activelanepermute_b32 $s0, $s9, $s1, 99, $c0;",
        "combine_v2_b64_b32 $d0, (1, $s9); activelanepermute_b64 $d0, $d0, $s1, u32x2(99, 0), $c0;
         expand_v2_b32_b64 ($s2, $s0), $d0;",
        "combine_v4_b128_b32 $q0, (1, 2, 3, $s9);
         activelanepermute_b128 $q0, $q0, $s1, u32x4(99, 0, 0, 0), $c0;
         unpack_u32_u32x4 $s0, $q0, 3;",
    ] {
        check(64, "", &format!("{set_up} {body}"), |item| if item == 7 { 99 } else { item ^ 5 });
    }
    let truth = "cmp_lt_b1_u32 $c1, $s9, 6; activelanepermute_b1 $c1, $c1, $s1, 0, $c0;
        cvt_u32_b1 $s0, $c1;";
    check(64, "", &format!("{set_up} {truth}"), |item| (item != 7 && item ^ 5 < 6).into());
}

/// The first wavefront hands five rounds of words to the second. The third takes no part.
#[test]
fn fbarriers_join_a_producer_and_a_consumer() {
    let body = "group_u32 %words[32]; fbarrier %empty;
        cmp_ne_b1_u32 $c0, $s9, 0; cbr_b1 $c0, @ready; initfbar &full; initfbar %empty;
        @ready: barrier;
        waveid_u32 $s1; cmp_eq_b1_u32 $c0, $s1, 2; cbr_b1 $c0, @joined;
        ldf_u32 $s2, %empty; joinfbar &full; joinfbar $s2;
        @joined: barrier;
        laneid_u32 $s3; shl_u32 $s3, $s3, 2; mov_u32 $s4, 1;
        sbr_u32 $s1 [@produce, @consume, @done];
        @produce: mul_u32 $s5, $s9, $s4; st_group_u32 $s5, [%words][$s3];
            arrivefbar &full; waitfbar $s2;
            add_u32 $s4, $s4, 1; cmp_le_b1_u32 $c0, $s4, 5; cbr_b1 $c0, @produce; br @done;
        @consume: waitfbar &full; ld_group_u32 $s5, [%words][$s3]; mad_u32 $s0, $s0, 2, $s5;
            arrivefbar %empty;
            add_u32 $s4, $s4, 1; cmp_le_b1_u32 $c0, $s4, 5; cbr_b1 $c0, @consume;
        @done:";
    check(96, "fbarrier &full;", body, |item| if item / 32 == 1 { item % 32 * 57 } else { 0 });
}

#[test]
fn leaving_an_fbarrier_frees_those_that_wait() {
    let body = "fbarrier %f; group_u32 %count;
        cmp_ne_b1_u32 $c0, $s9, 0; cbr_b1 $c0, @ready; initfbar %f; st_group_u32 0, [%count];
        @ready: barrier; joinfbar %f; barrier;
        cmp_lt_b1_u32 $c1, $s9, 32; cbr_b1 $c1, @wait;
        atomicnoret_add_group_rlx_wg_u32 [%count], 1; leavefbar %f; br @done;
        @wait: waitfbar %f; atomic_ld_group_scacq_wg_b32 $s0, [%count]; waitfbar %f; leavefbar %f;
        @done: barrier; cbr_b1 $c0, @end; releasefbar %f; @end:";
    check_job(110, 128, body, |item| if item < 32 { 78 } else { 0 });
}
