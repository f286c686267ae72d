//! Special registers, operations across a warp, and barriers.

use super::{check_threads, module};
use crate::support::{Kernel, array, grid};

#[test]
fn special_registers() {
    type Expected = fn(u32) -> u32;
    let cases: [(&str, Expected); 11] = [
        ("%laneid", |t| t % 32),
        ("%warpid", |t| t / 32),
        ("%lanemask_eq", |t| 1 << (t % 32)),
        ("%lanemask_lt", |t| (1 << (t % 32)) - 1),
        ("%lanemask_le", |t| u32::MAX >> (31 - t % 32)),
        ("%lanemask_ge", |t| u32::MAX << (t % 32)),
        ("%lanemask_gt", |t| !(u32::MAX >> (31 - t % 32))),
        ("%cluster_nctaid.z", |_| 1),
        ("%envreg31", |_| 0),
        ("%ntid.w", |_| 0),
        ("WARP_SZ", |_| 32),
    ];
    for (name, expected) in cases {
        check_threads(40, "", &format!("mov.u32 %r0, {name};"), expected);
    }
    let clocks = "mov.u64 %d0, %globaltimer; mov.u64 %d1, %clock64; set.le.u32.u64 %r0, %d0, %d1;";
    check_threads(2, "", clocks, |_| u32::MAX);
}

#[test]
fn coordinates_are_vectors() {
    let body = "mov.v4.u32 {%r0, %r1, %r2, _}, %tid; mov.v4.u32 {%r3, %r4, _, _}, %ntid; mov.u16 %h0, %nctaid.y;
        mad.lo.u32 %r5, %r2, %r4, %r1; mad.lo.u32 %r5, %r5, %r3, %r0; mad.wide.u32 mine, %r5, 4, data;
        cvt.u32.u16 %r6, %h0; mad.lo.u32 %r6, %r5, 10, %r6; st.u32 [mine], %r6;";
    let (mut out, mut shape) = ([0u32; 30], grid(1, 1));
    (shape.block, shape.blocks) = ([5, 3, 2], [1, 7, 1]);
    Kernel::new(&module("", body), "k").run(shape, [array(&mut out)]);
    assert_eq!(out.to_vec(), (0..30).map(|t| t * 10 + 7).collect::<Vec<_>>());
}

/// Judged as CUDA describes its shuffles, by the width of a segment.
#[test]
fn shuffles() {
    for (mode, width) in
        ["up", "down", "bfly", "idx"].into_iter().flat_map(|mode| [(mode, 32), (mode, 8)])
    {
        let bounds = (32 - width) << 8 | if mode == "up" { 0 } else { 31 };
        for (operand, amount) in [("3", (|_| 3) as fn(u32) -> u32), ("%r1", |t| t * 5 % 32)] {
            let body = format!(
                "mul.lo.u32 %r1, t, 5; shfl.sync.{mode}.b32 %r0|%p0, t, {operand}, {bounds}, -1; @%p0 add.u32 %r0, %r0, 100;"
            );
            check_threads(64, "", &body, |t| {
                let (start, amount) = (t / width * width, amount(t));
                let source = match mode {
                    "up" => t.checked_sub(amount).filter(|&source| source >= start),
                    "down" => Some(t + amount),
                    "bfly" => Some(t ^ amount),
                    _ => Some(start + amount % width),
                };
                source.filter(|&source| source < start + width).map_or(t, |source| source + 100)
            });
        }
    }
}

/// The even and the odd lanes form separate teams, and the last four lanes do not exist.
#[test]
fn votes_matches_and_reductions_keep_to_their_members() {
    const THREADS: u32 = 28;
    fn team(t: u32) -> impl Iterator<Item = u32> {
        (t % 2..THREADS).step_by(2)
    }
    fn lanes(t: u32, test: impl Fn(u32) -> bool) -> u32 {
        team(t).filter(|&lane| test(lane)).map(|lane| 1 << lane).sum()
    }
    let setup = "and.b32 %r1, t, 1; shl.b32 %r9, 0x55555555, %r1; rem.u32 %r2, t, 4; setp.eq.u32 %p1, %r2, 2;
        sub.s32 %r3, t, 9; cvt.rn.f32.s32 %r4, %r3; mul.wide.u32 %d2, %r2, 0x80000000;";
    let truth = "selp.u32 %r0, 1, 0, %p0;";
    type Expected = fn(u32) -> u32;
    let cases: [(&str, &str, Expected); 14] = [
        ("vote.sync.ballot.b32 %r0, !%p1, %r9;", "", |t| lanes(t, |lane| lane % 4 != 2)),
        ("vote.sync.any.pred %p0, %p1, %r9;", truth, |t| 1 - t % 2),
        ("vote.sync.all.pred %p0, !%p1, %r9;", truth, |t| t % 2),
        ("vote.sync.uni.pred %p0, %p1, %r9;", truth, |t| t % 2),
        ("activemask.b32 %r0;", "", |_| (1 << THREADS) - 1),
        ("match.any.sync.b64 %r0, %d2, %r9;", "", |t| lanes(t, |lane| lane % 4 == t % 4)),
        ("match.all.sync.b32 %r0, %r1, %r9;", "", |t| lanes(t, |_| true)),
        ("match.all.sync.b32 %r0|%p0, %r2, %r9;", truth, |_| 0),
        ("redux.sync.add.s32 %r0, t, %r9;", "", |t| team(t).sum()),
        ("redux.sync.min.u32 %r0, %r3, %r9;", "", |t| 1 - t % 2),
        ("redux.sync.min.s32 %r0, %r3, %r9;", "", |t| (t % 2).wrapping_sub(9)),
        ("redux.sync.min.f32 %r0, %r4, %r9;", "", |t| ((t % 2) as f32 - 9.0).to_bits()),
        ("@%p1 mov.b32 %r4, -1; redux.sync.min.abs.NaN.f32 %r0, %r4, %r9;", "", |t| {
            (1 - t % 2) * 0x7fff_ffff
        }),
        ("elect.sync %r0|%p0, %r9;", "@%p0 add.u32 %r0, %r0, 100;", |t| {
            t % 2 + if t < 2 { 100 } else { 0 }
        }),
    ];
    for (instruction, finish, expected) in cases {
        check_threads(THREADS, "", &[setup, instruction, finish].concat(), expected);
    }
}

#[test]
fn reducing_barriers() {
    let body = "setp.lt.u32 %p0, t, 70; setp.lt.u32 %p1, t, 96; bar.red.popc.u32 %r0, 1, %p0;
        barrier.cta.red.and.aligned.pred %p2, 2, %p0; @%p2 add.u32 %r0, %r0, 100;
        bar.red.and.pred %p2, 2, 96, %p1; @%p2 add.u32 %r0, %r0, 200;
        bar.red.or.pred %p2, 3, !%p1; @%p2 add.u32 %r0, %r0, 400;
        bar.red.or.pred %p2, 3, !%p0; @%p2 add.u32 %r0, %r0, 800;";
    check_threads(96, "", body, |_| 1070);
}

#[test]
fn a_warp_waits_for_anothers_arrival() {
    let body = ".shared .u32 box[32]; and.b32 %r1, t, 31; setp.lt.u32 %p0, t, 32; @%p0 bra consume;
        st.shared.u32 box[%r1], t; bar.arrive 5, 64; bra done;
        consume: bar.sync 5, 64; ld.shared.u32 %r0, box[%r1]; done:";
    check_threads(64, "", body, |t| if t < 32 { t + 32 } else { 0 });
}

#[test]
fn barriers_in_shared_memory_pass_through_phases() {
    let waits = [
        "mbarrier.test_wait.shared.b64 %p0, [gate], %d0;",
        "and.b32 %r4, %r3, 1; mbarrier.try_wait.parity.b64 %p0, [%d1], %r4;",
    ];
    for wait in waits {
        let body = format!(
            ".shared .b64 gate; .shared .u32 counts[3]; cvta.shared.u64 %d1, gate;
            setp.eq.u32 %p1, t, 0; @%p1 mbarrier.init.shared.b64 [gate], 70;
            setp.lt.u32 %p1, t, 3; @%p1 st.shared.u32 counts[t], 0; bar.sync 0;
            phase: red.shared.add.u32 counts[%r3], 1; mbarrier.arrive.shared.b64 %d0, [gate];
            wait: {wait} @!%p0 bra wait;
            ld.shared.u32 %r2, counts[%r3]; add.u32 %r0, %r0, %r2;
            add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 3; @%p0 bra phase;"
        );
        check_threads(70, "", &body, |_| 210);
    }
}

#[test]
fn barriers_in_shared_memory_count_drops_and_transactions() {
    let test = |parity| {
        format!(
            "mbarrier.test_wait.parity.shared.b64 %p0, [gate], {parity}; selp.u32 %r1, 2, 1, %p0; mad.lo.u32 %r0, %r0, 10, %r1;"
        )
    };
    let (even, odd) = (test(0), test(1));
    let body = format!(
        ".shared .b64 gate; mbarrier.init.shared.b64 [gate], 5;
        mbarrier.arrive_drop.noComplete.shared.b64 %d0, [gate], 3; mbarrier.pending_count.b64 %r0, %d0;
        cp.async.mbarrier.arrive.noinc.shared.b64 [gate]; mbarrier.arrive.expect_tx.shared.b64 _, [gate], 64; {even}
        mbarrier.complete_tx.shared.b64 [gate], 64; {even} {odd}
        mbarrier.arrive.shared.b64 _, [gate], 2; {odd} mbarrier.inval.shared.b64 [gate];"
    );
    check_threads(1, "", &body, |_| 51212);
}
