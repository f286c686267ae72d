//! Finds the loops that may be waiting for another thread.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{
    AtomicOp, Block, Cfg, Function, Inst, Op, Origin, Space, Terminator, Value, VectorOp,
};
use crate::passes::edit;
use crate::passes::loops::{Loops, latches};

pub fn reads_shared_state(function: &Function) -> bool {
    function.instructions().any(|(_, inst)| is_shared_read(inst.op) || inst.op == Op::Fence)
}

fn is_shared_read(op: Op) -> bool {
    matches!(op, Op::Atomic(..)) || matches!(op, Op::Load(access) if access.volatile)
}

/// Whether an instruction passes values within a block. Votes and shuffles that wait use slots.
fn is_relay(function: &Function, inst: &Inst) -> bool {
    const SHARED: Option<Origin> = Some(Origin::Space(Space::Shared));
    match inst.op {
        Op::Vector(VectorOp::LoadSlot(_) | VectorOp::StoreSlot(_)) => true,
        op if op.access().is_some() => matches!(
            function.values[inst.args[0]].op,
            Op::Vector(VectorOp::Address { origin: SHARED, .. })
        ),
        _ => false,
    }
}

/// Whether each retry of a compare-exchange expects the very bits that its loop has last read.
/// It then fails only when others succeed, and waits for nobody.
fn expects_what_it_saw(
    function: &Function,
    cfg: &Cfg,
    header: Block,
    exchange: &Inst,
    is_inside: impl Fn(Value) -> bool,
) -> bool {
    let source = |mut value: Value| {
        while matches!(function.values[value].op, Op::Convert(_) | Op::Extract(_)) {
            value = function.values[value].args[0];
        }
        value
    };
    let is_fresh = |value: Value| is_inside(value) && function.values[value].op.access().is_some();
    let expected = source(exchange.args[1]);
    let Some(index) = function.blocks[header].params.iter().position(|&p| p == expected) else {
        return is_fresh(expected);
    };
    let edges = latches(cfg, header).flat_map(|latch| function.blocks[latch].terminator.edges());
    edges.filter(|edge| edge.target == header).all(|edge| is_fresh(source(edge.args[index])))
}

/// The headers of the loops whose end may depend on what another thread writes meanwhile.
pub fn loops(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let loops = Loops::new(cfg);
    let homes = edit::homes(function);
    let (mut reading, mut branching) = (EntitySet::<Block>::new(), EntitySet::<Block>::new());
    // The loops in which a thread may tell others of its block what it has seen.
    let mut relaying = EntitySet::<Block>::new();
    // A fence makes the plain loads of its loop see what others write.
    let has_fence = |&block: &Block| {
        function.blocks[block].insts.iter().any(|&inst| function.values[inst].op == Op::Fence)
    };
    let fenced: Vec<Block> = function
        .blocks
        .keys()
        .filter(has_fence)
        .filter_map(|block| loops.innermost(block))
        .collect();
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
                let retries = matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && loops.innermost(block).is_some_and(|header| {
                        let is_inside =
                            |v: Value| homes[v].is_some_and(|at| loops.contains(header, at));
                        expects_what_it_saw(function, cfg, header, inst, is_inside)
                    });
                let is_fenced = matches!(inst.op, Op::Load(_))
                    && loops.innermost(block).is_some_and(|header| fenced.contains(&header));
                let reads = is_shared_read(inst.op) && !retries
                    || is_fenced
                    || matches!(inst.op, Op::Call(_));
                if reads {
                    loops.around(block).for_each(|header| changed |= reading.insert(header));
                }
                let in_frame = function.frame_bytes > 0 && inst.op.access().is_some();
                let is_derived = inst.args.iter().any(|&arg| tainted.contains(arg));
                let mut is_relayed = false;
                for header in loops.around(block).filter(|_| is_relay(function, inst)) {
                    if matches!(inst.op, Op::Load(_) | Op::Vector(VectorOp::LoadSlot(_))) {
                        is_relayed |= relaying.contains(header) && reading.contains(header);
                    } else if is_derived || branching.contains(header) {
                        changed |= relaying.insert(header);
                    }
                }
                if reads || is_derived || is_relayed || in_frame && memory_is_tainted {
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
