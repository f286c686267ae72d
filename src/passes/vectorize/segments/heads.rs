//! Chooses the blocks at which segments start.

use cranelift_entity::SecondaryMap;

use super::{Heads, Wait, control_slot, waiting};
use crate::ir::{BarrierKind, Block, Builder, Cfg, Function, Op, Type, Value, VectorOp};
use crate::passes::edit;
use crate::passes::vectorize::geometry::is_plain_barrier;
use crate::passes::vectorize::is_dead_end;

/// LLVM's time grows faster than a function's size, so larger code is cut.
const WHOLE_LIMIT: usize = 5000;
/// The size from which a segment of such code ends at the next good place.
const SEGMENT_TARGET: usize = 800;
const BLOCK_LIMIT: usize = 400;

/// Splits blocks where threads wait or call, and returns the heads that meaning demands.
pub fn required(function: &mut Function, warp_waits: bool, may_spin: bool) -> Heads {
    let mut heads = Heads::from_iter([(Function::ENTRY, Wait::Nothing)]);
    let is_large = edit::size(function) > WHOLE_LIMIT;
    for block in function.blocks.keys() {
        let mut tied_to_next = false;
        for at in (0..function.blocks[block].insts.len()).rev() {
            let value = function.blocks[block].insts[at];
            let op = function.values[value].op;
            if matches!(op, Op::Barrier(_) | Op::Call(_)) || op == Op::WarpSync && warp_waits {
                let after = edit::split_block(function, block, at + 1);
                heads.insert(after, lower_wait(function, block, value, after));
            } else if is_large
                && function.blocks[block].insts.len() - at > BLOCK_LIMIT
                && !(tied_to_next || matches!(op, Op::Vector(_) | Op::WarpSync))
            {
                edit::split_block(function, block, at + 1);
            }
            tied_to_next = matches!(op, Op::Extract(_)) || op.is_cross_lane();
        }
    }

    let cfg = Cfg::new(function);
    let retry = if may_spin { Wait::Yield } else { Wait::Nothing };
    heads.extend(irreducible_targets(function, &cfg).map(|block| (block, retry)));
    if may_spin {
        heads
            .extend(waiting::loops(function, &cfg).into_iter().map(|header| (header, Wait::Yield)));
    }
    heads
}

/// Turns the last instruction of `block` into what the scheduler needs to know.
fn lower_wait(function: &mut Function, block: Block, value: Value, after: Block) -> Wait {
    let inst = function.values[value].clone();
    let (wait, slots): (Wait, &[u32]) = match inst.op {
        Op::Call(_) => return Wait::Nothing,
        _ if is_plain_barrier(function, &inst) => (Wait::Block, &[]),
        Op::Barrier(kind) => (
            Wait::Barrier(kind),
            &[control_slot::BARRIER, control_slot::THREAD_COUNT, control_slot::PREDICATE],
        ),
        _ => (Wait::Warp, &[control_slot::MEMBERS]),
    };
    function.blocks[block].insts.pop();
    let mut b = Builder { function, block, span: inst.span };
    for (&slot, &operand) in slots.iter().zip(&inst.args) {
        let word = b.resize(operand, Type::I32, false);
        b.emit(Op::Vector(VectorOp::StoreSlot(slot)), Type::Void, &[word]);
    }
    if wait == Wait::Warp {
        exchange_through_slots(&mut b, after);
    }
    // The instruction stays, as the head's first, to say where in the source the wait is.
    let tally = Op::Vector(VectorOp::LoadSlot(control_slot::TALLY));
    function.values[value].op =
        if wait == Wait::Barrier(BarrierKind::Count) { tally } else { Op::Const(0) };
    function.values[value].ty = Type::I32;
    function.values[value].args.clear();
    function.blocks[after].insts.insert(0, value);
    wait
}

/// Lets a lone shuffle read lanes that wait at another shuffle, as in the two arms of a branch.
fn exchange_through_slots(b: &mut Builder, after: Block) {
    let insts = b.function.blocks[after].insts.clone();
    let mut cross_lane =
        insts.iter().enumerate().filter(|&(_, &inst)| b.function.values[inst].op.is_cross_lane());
    let (Some((at, &shuffle)), None) = (cross_lane.next(), cross_lane.next()) else { return };
    let (offered, span) = (b.function.values[shuffle].args[0], b.span);
    if b.function.values[shuffle].op != Op::Shuffle || insts.contains(&offered) {
        return;
    }
    let word = b.bitcast(offered, Type::I32);
    b.emit(Op::Vector(VectorOp::StoreSlot(control_slot::OFFERED)), Type::Void, &[word]);
    let ty = b.type_of(offered);
    let mut loaded = vec![b.function.create(
        Op::Vector(VectorOp::LoadSlot(control_slot::EXCHANGED)),
        Type::I32,
        &[],
        span,
    )];
    if ty != Type::I32 {
        loaded.push(b.function.create(
            Op::Convert(crate::ir::Conversion::Bitcast),
            ty,
            &[loaded[0]],
            span,
        ));
    }
    b.function.values[shuffle].args[0] = loaded[loaded.len() - 1];
    b.function.blocks[after].insts.splice(at..at, loaded);
}

/// The blocks by which a cycle is entered although they do not dominate it.
pub fn irreducible_targets<'a>(
    function: &'a Function,
    cfg: &'a Cfg,
) -> impl Iterator<Item = Block> + 'a {
    cfg.order().iter().flat_map(move |&block| {
        let targets = function.blocks[block].terminator.edges().iter().map(|edge| edge.target);
        targets.filter(move |&target| {
            cfg.position(target) <= cfg.position(block) && !cfg.dominates(target, block)
        })
    })
}

/// Whether each segment may simply hold a copy of all that its head can reach. That spares a trip
/// through the scheduler where paths from different barriers join.
pub fn may_overlap(function: &Function, heads: &Heads) -> bool {
    let is_barrier = |(&block, &wait): (&Block, &Wait)| {
        block == Function::ENTRY || matches!(wait, Wait::Block | Wait::Barrier(_))
    };
    heads.iter().all(is_barrier) && edit::size(function) <= WHOLE_LIMIT
}

/// Adds heads until each block can be reached from only one, and no segment is too large.
pub fn partition(function: &Function, heads: &mut Heads) {
    let cfg = Cfg::new(function);
    let blocks: Vec<Block> =
        cfg.order().iter().copied().filter(|&block| !is_dead_end(function, block)).collect();
    let mut bound_sizes = edit::size(function) > WHOLE_LIMIT;
    loop {
        let mut owners = SecondaryMap::<Block, Option<Block>>::new();
        let mut sizes = SecondaryMap::<Block, usize>::new();
        // No edge from an earlier block jumps past this position.
        let mut horizon = None;
        for &block in &blocks {
            let mut forward = cfg.predecessors(block).iter().filter_map(|&from| owners[from]);
            let owner = forward.next().filter(|&first| {
                forward.all(|other| other == first) && !heads.contains_key(&block)
            });
            // Where all paths meet, a cut does not part the lanes.
            let limit = SEGMENT_TARGET * if horizon <= cfg.position(block) { 1 } else { 3 };
            let owner =
                owner.filter(|&owner| !bound_sizes || sizes[owner] < limit).unwrap_or(block);
            heads.entry(owner).or_insert(Wait::Nothing);
            owners[block] = Some(owner);
            sizes[owner] += function.blocks[block].insts.len() + 1;
            let targets = function.blocks[block]
                .terminator
                .edges()
                .iter()
                .filter(|edge| !is_dead_end(function, edge.target));
            horizon = targets.map(|edge| cfg.position(edge.target)).fold(horizon, Option::max);
        }
        let count = heads.len();
        for &block in &blocks {
            if cfg.predecessors(block).iter().any(|&from| owners[from] != owners[block]) {
                heads.entry(block).or_insert(Wait::Nothing);
            }
        }
        if heads.len() == count {
            return;
        }
        bound_sizes = false;
    }
}
