//! Which vector widths are safe for a kernel, and which are likely to be fast.

use rustc_hash::FxHashSet;

use super::{Segment, VectorKernel};
use crate::ir::{Block, Cfg, Op, Origin, Space, Terminator, Value, VectorOp};
use crate::passes::loops::Loops;

/// With more instructions than this for each gather or scatter, vectors win for sure.
const SCALARS_MAY_WIN: usize = 40;
/// With fewer, in a loop that lanes leave one by one, scalars win for sure.
const SCALARS_WIN: usize = 8;

impl VectorKernel {
    pub fn size(&self) -> usize {
        self.segments.iter().map(|segment| segment.function.instructions().count()).sum()
    }

    /// Whether no thread can read what another of its warp has stored, unless two parameters are
    /// one buffer. Nothing can then rely on lockstep, and a vector may be narrower than a warp.
    pub fn lanes_are_independent(&self) -> bool {
        let (mut loaded, mut stored) = (FxHashSet::default(), FxHashSet::default());
        for function in self.segments.iter().map(|segment| &segment.function) {
            for (_, inst) in function.instructions() {
                let origins = match inst.op {
                    Op::Load(_) => &mut loaded,
                    Op::Store(_) => &mut stored,
                    _ => continue,
                };
                if let Op::Vector(VectorOp::Address { origin, .. }) =
                    function.values[inst.args[0]].op
                {
                    origins.insert(origin);
                }
            }
        }
        stored.remove(&Some(Origin::Space(Space::Local)));
        stored.is_empty()
            || loaded.is_disjoint(&stored) && !loaded.contains(&None) && !stored.contains(&None)
    }

    pub fn scalars_may_win(&self) -> bool {
        let scattered = |segment: &Segment| {
            segment
                .function
                .instructions()
                .filter(|&(value, _)| segment.is_scattered(value))
                .count()
        };
        self.segments.iter().map(scattered).sum::<usize>() * SCALARS_MAY_WIN > self.size()
    }

    /// Whether each thread mostly walks lists of its own, as in a sparse matrix or a graph.
    pub fn scalars_win(&self) -> bool {
        let [segment] = &self.segments[..] else { return false };
        let (function, loops) = (&segment.function, Loops::new(&Cfg::new(&segment.function)));
        let looping = || function.blocks.keys().filter(|&block| loops.innermost(block).is_some());
        let diverges = |block: Block| match &function.blocks[block].terminator {
            Terminator::Branch(condition, edges) => {
                !segment.shapes[*condition].is_uniform()
                    && edges.iter().any(|edge| loops.left(block, edge.target).next().is_some())
            }
            _ => false,
        };
        let insts = || looping().flat_map(|block| &function.blocks[block].insts);
        let scattered = insts().filter(|&&value| segment.is_scattered(value)).count();
        looping().any(diverges) && scattered > 2 && insts().count() < scattered * SCALARS_WIN
    }
}

impl Segment {
    /// Whether a value is an address that needs a gather or scatter.
    pub fn is_scattered(&self, value: Value) -> bool {
        let inst = &self.function.values[value];
        matches!(inst.op, Op::Vector(VectorOp::Address { .. }))
            && inst.args.iter().any(|&arg| self.shapes[arg].is_varying())
    }
}
