//! Which vector widths are safe for a kernel, and which are likely to be fast.

use rustc_hash::FxHashMap;

use super::{Segment, VectorKernel};
use crate::ir::{Block, Cfg, Op, Origin, Space, Terminator, Value, VectorOp};
use crate::passes::loops::Loops;

/// With more instructions than this for each gather or scatter, vectors win for sure.
const SCALARS_MAY_WIN: usize = 40;
/// With fewer, in a loop that lanes leave one by one, scalars win for sure.
const SCALARS_WIN: usize = 8;

/// How a kernel accesses one origin.
#[derive(Default)]
struct Uses<'k> {
    loaded: bool,
    stored: bool,
    is_shared: bool,
    address: Option<&'k [Value]>,
}

impl VectorKernel {
    pub fn size(&self) -> usize {
        self.segments.iter().map(|segment| segment.function.instructions().count()).sum()
    }

    /// Whether no thread can read what another of its warp has stored, unless two parameters are
    /// one buffer. Nothing can then rely on lockstep, and a vector may be narrower than a warp.
    pub fn lanes_are_independent(&self) -> bool {
        let mut uses = FxHashMap::<Option<Origin>, Uses>::default();
        for segment in &self.segments {
            let (function, loops) = (&segment.function, Loops::new(&Cfg::new(&segment.function)));
            for (block, inst) in function.blocks.iter().flat_map(|(block, data)| {
                data.insts.iter().map(move |&value| (block, &function.values[value]))
            }) {
                let (Op::Load(_) | Op::Store(_)) = inst.op else { continue };
                let address = &function.values[inst.args[0]];
                let Op::Vector(VectorOp::Address { origin, .. }) = address.op else { continue };
                let uses = uses.entry(origin).or_default();
                *if matches!(inst.op, Op::Load(_)) { &mut uses.loaded } else { &mut uses.stored } =
                    true;
                // As in `y[i] += x`, a thread may read and write one place that is its own.
                let is_own = self.segments.len() == 1
                    && loops.innermost(block).is_none()
                    && segment.steps_by_lane(inst.args[0]);
                uses.is_shared |=
                    !is_own || *uses.address.get_or_insert(&address.args) != &address.args[..];
            }
        }
        uses.remove(&Some(Origin::Space(Space::Local)));
        let may_be_anywhere = uses.contains_key(&None) && uses.values().any(|uses| uses.stored);
        !may_be_anywhere
            && uses.values().all(|uses| !(uses.loaded && uses.stored && uses.is_shared))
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
    /// Whether an address has one part that is not uniform, and that rises from lane to lane.
    fn steps_by_lane(&self, address: Value) -> bool {
        let mut parts = self.function.values[address]
            .args
            .iter()
            .map(|&arg| &self.shapes[arg])
            .filter(|shape| !shape.is_uniform());
        let (Some(shape), None) = (parts.next(), parts.next()) else { return false };
        shape.leaders().count() == 1
            && (1..shape.group()).all(|lane| shape.between(lane - 1, lane) > 0)
    }

    /// Whether a value is an address that needs a gather or scatter.
    pub fn is_scattered(&self, value: Value) -> bool {
        let inst = &self.function.values[value];
        matches!(inst.op, Op::Vector(VectorOp::Address { .. }))
            && inst.args.iter().any(|&arg| self.shapes[arg].is_varying())
    }
}
