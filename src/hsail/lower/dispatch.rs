//! Ids and sizes, and partial work-groups.
//!
//! Devices launch whole blocks. The kernel's extent says how many work-items there are along x,
//! and the others end at once. Each work-group is a compute unit of its own.

use super::Lowerer;
use super::operands::small_constant;
use crate::hsail::Result;
use crate::hsail::types::{Ty, U32, U64};
use crate::ir::{
    Axis, Builder, Op, Parameter, Predicate, Query, Service, Space, Type, Value, WARP_SIZE,
};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

/// What differs from axis to axis.
#[derive(Clone, Copy)]
pub enum Measure {
    Query(fn(Axis) -> Query),
    AbsoluteId,
    GridSize,
    CurrentGroupSize,
}

pub const ITEM_ID: Measure = Measure::Query(Query::ThreadId);
pub const GROUP_ID: Measure = Measure::Query(Query::BlockId);
pub const GROUP_SIZE: Measure = Measure::Query(Query::BlockSize);
pub const GROUP_COUNT: Measure = Measure::Query(Query::GridSize);

impl Lowerer<'_> {
    fn extent(&mut self, field: u32) -> Value {
        let address = self.b.constant(Type::I32, (self.linker.extent_offset() + field).into());
        self.b.load(Space::Argument, Type::I32, address)
    }

    fn in_work_items(&mut self, groups: Query, axis: Axis) -> Value {
        let [groups, size] = [groups, Query::BlockSize(axis)].map(|query| self.b.query(query));
        self.b.mul(groups, size)
    }

    fn measure(&mut self, measure: Measure, axis: Axis) -> Value {
        match (measure, axis) {
            (Measure::Query(query), _) => self.b.query(query(axis)),
            (Measure::AbsoluteId, _) => {
                let first = self.in_work_items(Query::BlockId(axis), axis);
                let id = self.measure(ITEM_ID, axis);
                self.b.add(first, id)
            }
            (Measure::GridSize, Axis::X) => self.extent(Parameter::EXTENT_WIDTH),
            (Measure::GridSize, _) => self.in_work_items(Query::GridSize(axis), axis),
            (Measure::CurrentGroupSize, Axis::X) => {
                let first = self.in_work_items(Query::BlockId(axis), axis);
                let [width, size] =
                    [Measure::GridSize, GROUP_SIZE].map(|it| self.measure(it, axis));
                let rest = self.b.sub(width, first);
                self.b.min(size, rest, false)
            }
            (Measure::CurrentGroupSize, _) => self.measure(GROUP_SIZE, axis),
        }
    }

    pub(super) fn exit_surplus_work_items(&mut self) {
        let [id, width] =
            [Measure::AbsoluteId, Measure::GridSize].map(|it| self.measure(it, Axis::X));
        let exists = self.b.compare(Predicate::LessUnsigned, id, width);
        let [body, exit] = [(); 2].map(|()| self.b.function.add_block());
        self.b.branch(exists, body, exit);
        self.b.block = body;
    }

    fn measure_type(&mut self, measure: Measure) -> Result<Ty> {
        let may_be_wide = matches!(measure, Measure::AbsoluteId | Measure::GridSize);
        self.ty(|ty| ty == U32 || (ty == U64 && may_be_wide))
    }

    pub(super) fn along_axis(&mut self, measure: Measure) -> Result<()> {
        let (ty, [_, axis]) = (self.measure_type(measure)?, self.operands()?);
        let value = self.measure(measure, AXES[small_constant(axis, 2)? as usize]);
        let value = self.b.resize(value, ty.piece(), false);
        self.finish(ty, &[value])
    }

    pub(super) fn flat_id(&mut self, id: Measure, size: Measure) -> Result<()> {
        let ty = self.measure_type(id)?;
        let mut flat = self.b.constant(ty.piece(), 0);
        for axis in AXES.into_iter().rev() {
            let [id, size] = [id, size].map(|measure| {
                let value = self.measure(measure, axis);
                self.b.resize(value, ty.piece(), false)
            });
            let row = self.b.mul(flat, size);
            flat = self.b.add(row, id);
        }
        self.compute(ty, [], |_, []| flat)
    }

    /// An instruction with no sources.
    pub(super) fn fact(&mut self, ty: Ty, value: impl FnOnce(&mut Builder) -> Value) -> Result<()> {
        self.implied_type(ty)?;
        self.compute(ty, [], |b, []| value(b))
    }

    pub(super) fn dim(&mut self) -> Result<()> {
        let dimensions = self.extent(Parameter::EXTENT_DIMENSIONS);
        self.fact(U32, |_| dimensions)
    }

    /// The number of the last unit, where `per_unit` of what `size` counts make a unit.
    pub(super) fn last_unit(&mut self, size: Measure, per_unit: u32) -> Result<()> {
        let [x, y, z] = AXES.map(|axis| self.measure(size, axis));
        self.fact(U32, |b| {
            let area = b.mul(x, y);
            let volume = b.mul(area, z);
            let last = b.offset(volume, -1);
            b.shift_right(last, per_unit.ilog2(), false)
        })
    }

    pub(super) fn last_wavefront(&mut self) -> Result<()> {
        self.last_unit(GROUP_SIZE, WARP_SIZE)
    }

    pub(super) fn clock(&mut self) -> Result<()> {
        self.fact(U64, |b| b.emit(Op::Service(Service::Clock), Type::I64, &[]))
    }
}
