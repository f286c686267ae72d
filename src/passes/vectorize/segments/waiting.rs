//! Finds the loops that may be waiting for another thread.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{AtomicOp, Block, Cfg, Function, Op, Terminator, Value};
use crate::passes::edit;
use crate::passes::loops::{Loops, latches};

pub fn reads_shared_state(function: &Function) -> bool {
    function.instructions().any(|(_, inst)| is_shared_read(inst.op))
}

fn is_shared_read(op: Op) -> bool {
    matches!(op, Op::Atomic(..)) || matches!(op, Op::Load(access) if access.volatile)
}

/// The headers of the loops whose end may depend on what another thread writes meanwhile.
pub fn loops(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let loops = Loops::new(cfg);
    let homes = edit::homes(function);
    let (mut reading, mut branching) = (EntitySet::<Block>::new(), EntitySet::<Block>::new());
    let mut tainted = EntitySet::<Value>::new();
    let mut memory_is_tainted = false;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.order() {
            let data = &function.blocks[block];
            let entries = if loops.is_header(block) {
                latches(cfg, block).count()
            } else {
                cfg.predecessors(block).len()
            };
            let chosen_by_taint =
                entries > 1 && loops.around(block).any(|header| branching.contains(header));
            for (index, &parameter) in data.params.iter().enumerate() {
                if chosen_by_taint
                    || edit::incoming(function, cfg, block, index).any(|v| tainted.contains(v))
                {
                    changed |= tainted.insert(parameter);
                }
            }
            for &value in &data.insts {
                let inst = &function.values[value];
                // A compare-exchange that expects what it last saw fails only when others succeed.
                let retries = matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && function.constant(inst.args[1]).is_none()
                    && homes[inst.args[1]].and_then(|home| loops.innermost(home))
                        == loops.innermost(block);
                let reads = is_shared_read(inst.op) && !retries || matches!(inst.op, Op::Call(_));
                if reads {
                    loops.around(block).for_each(|header| _ = reading.insert(header));
                }
                let in_frame = function.frame_bytes > 0 && inst.op.access().is_some();
                if reads
                    || inst.args.iter().any(|&arg| tainted.contains(arg))
                    || in_frame && memory_is_tainted
                {
                    changed |= tainted.insert(value);
                    memory_is_tainted |= in_frame && !matches!(inst.op, Op::Load(_));
                }
            }
            if matches!(data.terminator, Terminator::Branch(condition, _) if tainted.contains(condition))
            {
                loops.around(block).for_each(|header| changed |= branching.insert(header));
            }
        }
    }

    // A loop ends by itself if each of its exits is tested in every iteration, on its own values.
    let mut ends_alone = SecondaryMap::<Block, Option<bool>>::new();
    for &block in cfg.order() {
        let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else {
            continue;
        };
        for header in edges.iter().flat_map(|edge| loops.left(block, edge.target)) {
            let own = !tainted.contains(*condition)
                && (!branching.contains(header)
                    || latches(cfg, header).all(|latch| cfg.dominates(block, latch)));
            *ends_alone[header].get_or_insert(true) &= own;
        }
    }
    reading
        .keys()
        .filter(|&header| reading.contains(header) && ends_alone[header] != Some(true))
        .collect()
}
