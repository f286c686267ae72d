//! The places where a kernel keeps the CPU's vectors from paying.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Segment, VectorKernel};
use crate::ir::{Block, Cfg, Op, Span, Terminator, Value, VectorOp};
use crate::passes::loops::Loops;

/// Lanes this far apart each need a cache line of their own.
const CACHE_LINE_BYTES: u64 = 64;

/// In the order of `Slowdown.Cause` in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    Gather,
    Scatter,
    ScatteredAtomic,
    WideStride,
    DivergentLoop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slowdown {
    pub span: Span,
    pub cause: Cause,
    /// How many loops are around it.
    pub depth: usize,
}

impl VectorKernel {
    /// Those in the deepest loops come first.
    pub fn slowdowns(&self) -> Vec<Slowdown> {
        // One instruction of the source may have been copied into several segments.
        let mut depths = FxHashMap::default();
        for segment in &self.segments {
            let loops = Loops::new(&Cfg::new(&segment.function));
            for &block in segment.schedule.order() {
                let insts = segment.function.blocks[block].insts.iter();
                let accesses = insts.filter_map(|&value| segment.slow_access(value));
                for place in accesses.chain(segment.divergent_exit(block, &loops)) {
                    let depth = depths.entry(place).or_insert(0);
                    *depth = loops.around(block).count().max(*depth);
                }
            }
        }
        let mut all: Vec<_> = (depths.into_iter())
            .map(|((span, cause), depth)| Slowdown { span, cause, depth })
            .collect();
        all.sort_unstable_by_key(|found| (Reverse(found.depth), found.span, found.cause));
        all
    }
}

impl Segment {
    fn slow_access(&self, value: Value) -> Option<(Span, Cause)> {
        let inst = &self.function.values[value];
        let if_scattered = match inst.op {
            Op::Load(_) => Cause::Gather,
            Op::Store(_) => Cause::Scatter,
            Op::Atomic(..) => Cause::ScatteredAtomic,
            _ => return None,
        };
        if self.is_scattered(inst.args[0]) {
            return Some((inst.span, if_scattered));
        }
        (self.stride(inst.args[0])? >= CACHE_LINE_BYTES).then_some((inst.span, Cause::WideStride))
    }

    /// The bytes between the first two lanes' addresses, if the compiler knows them.
    fn stride(&self, address: Value) -> Option<u64> {
        let inst = &self.function.values[address];
        let Op::Vector(VectorOp::Address { scale, .. }) = inst.op else { return None };
        let mut bytes = 0_i64;
        for (&part, scale) in inst.args.iter().zip([1, scale.into()]) {
            let shape = Some(&self.shapes[part]).filter(|shape| shape.group() > 1)?;
            bytes = bytes.saturating_add(shape.between(0, 1).saturating_mul(scale));
        }
        Some(bytes.unsigned_abs())
    }

    /// The test by which lanes leave a loop at unrelated times. A test such as a grid-stride
    /// loop's `i < n` is not one: it parts the lanes only in their last round.
    fn divergent_exit(&self, block: Block, loops: &Loops) -> Option<(Span, Cause)> {
        let Terminator::Branch(condition, edges) = &self.function.blocks[block].terminator else {
            return None;
        };
        let leaves = edges.iter().any(|edge| loops.left(block, edge.target).next().is_some());
        let test = &self.function.values[*condition];
        let is_regular = self.shapes[*condition].is_uniform()
            || matches!(test.op, Op::Compare(_))
                && test.args.iter().all(|&arg| !self.shapes[arg].is_varying());
        let last = || self.function.blocks[block].insts.last();
        // A block's parameter has no place in the source.
        let placed = if test.op == Op::BlockParameter { last()? } else { condition };
        (leaves && !is_regular).then(|| (self.function.values[*placed].span, Cause::DivergentLoop))
    }
}
