//! Finds the shape of every value, and with it which branches part the lanes of a vector.

mod arithmetic;
mod kernel;
mod shape;

use std::ops::Index;

use cranelift_entity::SecondaryMap;
pub use kernel::analyse;
pub use shape::Shape;
use smallvec::SmallVec;

use super::{Geometry, Schedule};
use crate::ir::{
    Axis, Block, Cfg, Function, Inst, Op, Origin, Query, Space, Terminator, Value, VectorOp,
};
use crate::passes::edit;

#[derive(Clone, Copy)]
pub struct Context {
    pub geometry: Geometry,
    /// If so, one generic address may mean another place to each thread.
    pub generic_may_be_local: bool,
}

#[derive(Default)]
pub struct Shapes(SecondaryMap<Value, Option<Shape>>);

impl Index<Value> for Shapes {
    type Output = Shape;

    fn index(&self, value: Value) -> &Shape {
        self.0[value].as_ref().expect("a value is analysed before its uses")
    }
}

/// The shapes that values would have if no branch parted the lanes: a guide, not a guarantee.
pub fn ignoring_divergence(function: &Function, cfg: &Cfg, geometry: Geometry) -> Shapes {
    let context = Context { geometry, generic_may_be_local: false };
    let mut analysis = Analysis { function, cfg, context, slots: &[], shapes: Shapes::default() };
    while cfg
        .order()
        .iter()
        .fold(false, |changed, &block| analysis.visit(block, block == Function::ENTRY) | changed)
    {
    }
    analysis.shapes
}

/// Shapes and schedule depend on each other, so they are found together.
fn analyse_segment(
    function: &Function,
    context: Context,
    slots: &[Option<Shape>],
) -> (Shapes, Schedule) {
    let cfg = Cfg::new(function);
    let mut schedule = Schedule::new(function, &cfg);
    let mut analysis = Analysis { function, cfg: &cfg, context, slots, shapes: Shapes::default() };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in schedule.order().to_vec() {
            changed |= analysis.visit(block, schedule.merges(block));
            let is_uniform = match function.blocks[block].terminator {
                Terminator::Branch(condition, _) => analysis.shapes[condition].is_uniform(),
                _ => true,
            };
            changed |= schedule.follow(function, block, is_uniform);
        }
    }
    (analysis.shapes, schedule)
}

struct Analysis<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    context: Context,
    slots: &'a [Option<Shape>],
    shapes: Shapes,
}

impl Analysis<'_> {
    /// Returns whether a parameter changed in a way that a back edge may have to carry. That
    /// includes any block's, since a block may start to merge lanes after its loop's header is seen.
    fn visit(&mut self, block: Block, merges: bool) -> bool {
        let position = self.cfg.position(block);
        let in_cycle =
            self.cfg.predecessors(block).iter().any(|&from| self.cfg.position(from) >= position);
        let mut changed = false;
        for (index, &parameter) in self.function.blocks[block].params.iter().enumerate() {
            let mut incoming = edit::incoming(self.function, self.cfg, block, index)
                .filter_map(|v| self.shapes.0[v].as_ref());
            let first =
                self.shapes.0[parameter].as_ref().filter(|_| in_cycle).or_else(|| incoming.next());
            let join = if in_cycle { Shape::widen } else { Shape::join };
            let joined = first
                .map(|first| incoming.fold(first.clone(), |joined, other| join(&joined, other)));
            let ty = self.function.type_of(parameter);
            let shape = storable(
                joined.unwrap_or_else(|| Shape::unknown(ty, self.context.geometry.lanes, 1)),
                merges,
            );
            changed |= self.shapes.0[parameter].as_ref().map_or(in_cycle, |old| *old != shape);
            self.shapes.0[parameter] = Some(shape);
        }
        for &value in &self.function.blocks[block].insts {
            self.shapes.0[value] = Some(self.result(&self.function.values[value]));
        }
        changed
    }

    fn result(&self, inst: &Inst) -> Shape {
        let (ty, lanes) = (inst.ty, self.context.geometry.lanes);
        let args: SmallVec<[&Shape; 4]> = inst.args.iter().map(|&arg| &self.shapes[arg]).collect();
        let uniform_if =
            |condition: bool| Shape::unknown(ty, lanes, if condition { lanes } else { 1 });
        let at_most = |max: u64| Shape::new(ty, lanes, lanes, [0], 0, max);
        match inst.op {
            Op::Const(bits) if ty.is_integer() => Shape::constant(ty, lanes, [bits]),
            Op::Vector(VectorOp::Lane) => Shape::constant(ty, lanes, 0..lanes.into()),
            Op::Vector(VectorOp::VectorIndex) => {
                at_most(u64::from(self.context.geometry.vectors()) - 1)
            }
            Op::Query(Query::BlockId(Axis::X) | Query::GridSize(Axis::X)) => {
                at_most(i32::MAX as u64)
            }
            Op::Query(Query::BlockId(_) | Query::GridSize(_)) => at_most(u16::MAX.into()),
            Op::Vector(VectorOp::LoadSlot(slot)) => {
                self.slots[slot as usize].clone().expect("slots are known first")
            }
            Op::Vector(VectorOp::Address { .. }) => {
                uniform_if(args.iter().all(|arg| arg.is_uniform()))
            }
            Op::Load(access) => {
                uniform_if(args[0].is_uniform() && !self.may_be_local(access.space, inst.args[0]))
            }
            Op::Vector(VectorOp::Element) => args[0].clone(),
            Op::Extract(_) => uniform_if(args[0].is_uniform()),
            Op::Shuffle => uniform_if(args[0].is_uniform() || args[1].is_uniform()),
            Op::Reduce(_) => uniform_if(args[1].is_uniform()),
            Op::Ballot => uniform_if(true),
            op if op.is_pure() && args.is_empty() => uniform_if(true),
            op if op.is_pure() => arithmetic::result(op, ty, &args),
            _ => uniform_if(false),
        }
    }

    fn may_be_local(&self, space: Space, address: Value) -> bool {
        match self.function.values[address].op {
            Op::Vector(VectorOp::Address { origin: Some(origin), .. }) => {
                origin == Origin::Space(Space::Local)
            }
            _ => {
                space == Space::Local
                    || space == Space::Generic && self.context.generic_may_be_local
            }
        }
    }
}

/// The shape of a place that holds values of `shape`, into which lanes may `merge` one by one.
fn storable(shape: Shape, merge: bool) -> Shape {
    let as_scalars = shape.is_uniform() || shape.ty.is_integer() && shape.ty.bits() > 1;
    if as_scalars && !merge { shape } else { shape.varying() }
}
