//! Carries shapes from segment to segment through slots.

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;

use super::{Context, Shape, analyse_segment, storable};
use crate::ir::{Block, Function, Op, VectorOp};
use crate::passes::vectorize::segments::{Cut, SlotKind};
use crate::passes::vectorize::{Schedule, Segment, VectorKernel};

/// Also returns whether lanes may reach a `WarpSync` apart from those that they must wait for.
pub fn analyse(cut: Cut, context: Context) -> (VectorKernel, bool) {
    // While the lanes of a vector go from segment to segment together, a slot can hold their
    // values as scalars. Otherwise each lane needs its own place.
    let mut parted = cut.is_recursive;
    let (found, slots) = settle(&cut, context, parted).unwrap_or_else(|| {
        parted = true;
        settle(&cut, context, parted).expect("nothing is left to assume")
    });
    let segments: Vec<Segment> = (cut.segments.into_iter().zip(found))
        .map(|((wait, span, function), (shapes, schedule))| Segment {
            wait,
            span,
            function,
            shapes,
            schedule,
        })
        .collect();
    let needs_warp_waits = segments.iter().any(|segment| {
        let syncs = blocks_with(&segment.function, |op| op == Op::WarpSync);
        parted && !syncs.is_empty()
            || syncs_in_both_arms(&segment.function, &segment.schedule, &syncs)
    });
    let slots = cut.slots.iter().map(|slot| slot.ty).zip(slots).collect();
    let (entry, local_bytes) = (cut.entry, cut.local_bytes);
    (
        VectorKernel {
            geometry: context.geometry,
            segments,
            entry,
            slots,
            lanes_may_part: parted,
            local_bytes,
        },
        needs_warp_waits,
    )
}

type Settled = (Vec<(super::Shapes, Schedule)>, Vec<Shape>);

/// Gives `None` if lanes turn out to part although `parted` is false.
fn settle(cut: &Cut, context: Context, parted: bool) -> Option<Settled> {
    let varying = |slot: usize| Shape::unknown(cut.slots[slot].ty, context.geometry.lanes, 1);
    let is_varying = |kind| kind == SlotKind::Control || parted && kind == SlotKind::Value;
    let mut slots: Vec<Option<Shape>> = cut
        .slots
        .iter()
        .enumerate()
        .map(|(index, slot)| is_varying(slot.kind).then(|| varying(index)))
        .collect();
    let loads = |segment: usize| {
        cut.segments[segment].2.instructions().filter_map(|(_, inst)| match inst.op {
            Op::Vector(VectorOp::LoadSlot(slot)) => Some(slot as usize),
            _ => None,
        })
    };
    let mut readers = vec![Vec::new(); slots.len()];
    (0..cut.segments.len())
        .for_each(|segment| loads(segment).for_each(|slot| readers[slot].push(segment)));

    let mut found: Vec<_> = cut.segments.iter().map(|_| None).collect();
    let mut work: BTreeSet<usize> = (0..cut.segments.len()).collect();
    loop {
        let Some(segment) = work.pop_first() else {
            // What is left reads a slot that nothing writes, such as the result of an endless call.
            let Some(segment) = found.iter().position(Option::is_none) else { break };
            for slot in loads(segment) {
                slots[slot].get_or_insert_with(|| varying(slot));
                work.extend(&readers[slot]);
            }
            continue;
        };
        if loads(segment).any(|slot| slots[slot].is_none()) {
            continue;
        }
        let function = &cut.segments[segment].2;
        let (shapes, schedule) = analyse_segment(function, context, &slots);
        if !parted && may_part(function, &schedule) {
            return None;
        }
        for (_, inst) in function.instructions() {
            let Op::Vector(VectorOp::StoreSlot(slot)) = inst.op else { continue };
            let (known, stored) = (&mut slots[slot as usize], &shapes[inst.args[0]]);
            let joined = Some(storable(
                known.as_ref().map_or_else(|| stored.clone(), |known| known.widen(stored)),
                false,
            ));
            if *known != joined {
                *known = joined;
                work.extend(&readers[slot as usize]);
            }
        }
        found[segment] = Some((shapes, schedule));
    }
    let slots =
        slots.into_iter().enumerate().map(|(slot, shape)| shape.unwrap_or_else(|| varying(slot)));
    Some((found.into_iter().flatten().collect(), slots.collect()))
}

fn blocks_with(function: &Function, wanted: impl Fn(Op) -> bool) -> Vec<Block> {
    let has_one = |&block: &Block| {
        function.blocks[block].insts.iter().any(|&inst| wanted(function.values[inst].op))
    };
    function.blocks.keys().filter(has_one).collect()
}

/// The blocks that `starts` lead to without another iteration of a loop, themselves included.
fn reachable(function: &Function, schedule: &Schedule, starts: &[Block]) -> EntitySet<Block> {
    let (mut seen, mut work) = (EntitySet::new(), starts.to_vec());
    while let Some(block) = work.pop() {
        if seen.insert(block) {
            let targets = function.blocks[block].terminator.edges().iter().map(|edge| edge.target);
            work.extend(targets.filter(|&target| !schedule.is_back_edge(block, target)));
        }
    }
    seen
}

/// Whether some lanes may go on to one segment while others go to another.
fn may_part(function: &Function, schedule: &Schedule) -> bool {
    let resumes = blocks_with(function, |op| matches!(op, Op::Vector(VectorOp::Resume(_))));
    let waiting: Vec<Block> =
        resumes.iter().flat_map(|&block| schedule.pending(block)).copied().collect();
    let ahead = reachable(function, schedule, &waiting);
    resumes.iter().any(|&block| ahead.contains(block))
}

/// Whether waiting lanes are bound for a `WarpSync` that those at another cannot reach.
fn syncs_in_both_arms(function: &Function, schedule: &Schedule, syncs: &[Block]) -> bool {
    syncs.iter().filter(|&&sync| syncs.len() > 1 && !schedule.pending(sync).is_empty()).any(
        |&sync| {
            let (own, others) = (
                reachable(function, schedule, &[sync]),
                reachable(function, schedule, schedule.pending(sync)),
            );
            syncs.iter().any(|&other| others.contains(other) && !own.contains(other))
        },
    )
}
