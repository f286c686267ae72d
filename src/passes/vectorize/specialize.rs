//! Writes what a launch has fixed into the code.

use super::{Geometry, Specialization};
use crate::ir::{
    Axis, BinaryOp, Builder, Function, Inst, Op, Parameter, ParameterType, Query, Space, Type,
    Value, VectorOp,
};
use crate::passes::edit;

pub fn run(
    function: &mut Function,
    parameters: &[Parameter],
    launch: &Specialization,
    geometry: &Geometry,
) {
    // Listed first, because the rewrite may give constant addresses to loads that it leaves.
    let spent: Vec<Value> = (function.instructions())
        .filter(|(_, inst)| argument_offset(function, inst, parameters).is_some())
        .map(|(value, _)| value)
        .collect();
    edit::rewrite(function, |b, inst| match inst.op {
        Op::Query(query) => answer(b, query, launch, geometry),
        Op::GlobalAddress(id) if inst.ty != Space::Global.address_type() => Some(
            b.constant(inst.ty, *launch.shared.offsets.get(&id).unwrap_or(&launch.addresses[id])),
        ),
        Op::Load(access) if access.count == 1 => argument(b, inst, 0, parameters, launch),
        Op::Extract(index) => {
            let source = b.function.values[inst.args[0]].clone();
            argument(b, &source, index.into(), parameters, launch)
        }
        _ => None,
    });
    // What is left of a wide load of arguments can no longer fault.
    for value in spent {
        function.values[value].op = Op::Const(0);
        function.values[value].args.clear();
    }
}

fn answer(
    b: &mut Builder,
    query: Query,
    launch: &Specialization,
    geometry: &Geometry,
) -> Option<Value> {
    let lane = |b: &mut Builder| b.emit(Op::Vector(VectorOp::Lane), Type::I32, &[]);
    let vector = |b: &mut Builder| match geometry.vectors() {
        1 => b.constant(Type::I32, 0),
        _ => b.emit(Op::Vector(VectorOp::VectorIndex), Type::I32, &[]),
    };
    let [_, height, depth] = geometry.block.map(u64::from);
    Some(match query {
        Query::BlockSize(axis) => b.constant(Type::I32, geometry.block[axis as usize].into()),
        Query::ThreadId(axis) if geometry.block[axis as usize] == 1 => b.constant(Type::I32, 0),
        Query::ThreadId(axis) => {
            let (vector, lane) = (vector(b), lane(b));
            let first = b.binary_with(BinaryOp::Mul, vector, geometry.lanes.into());
            let flat = b.add(first, lane);
            let row = b.binary_with(BinaryOp::DivUnsigned, flat, geometry.pitch.into());
            match axis {
                Axis::X if height * depth == 1 => flat,
                Axis::X => b.binary_with(BinaryOp::RemUnsigned, flat, geometry.pitch.into()),
                Axis::Y if depth == 1 => row,
                Axis::Y => b.binary_with(BinaryOp::RemUnsigned, row, height),
                Axis::Z => b.binary_with(BinaryOp::DivUnsigned, row, height),
            }
        }
        Query::LaneId => lane(b),
        Query::WarpId => vector(b),
        Query::TotalSharedBytes => {
            let dynamic = b.query(Query::DynamicSharedBytes);
            b.binary_with(BinaryOp::Add, dynamic, launch.shared.static_bytes)
        }
        Query::BlockId(_) | Query::GridSize(_) | Query::DynamicSharedBytes => return None,
    })
}

/// Where an instruction loads arguments from, if that is known to be valid.
fn argument_offset(function: &Function, inst: &Inst, parameters: &[Parameter]) -> Option<u32> {
    let Op::Load(access) = inst.op else { return None };
    let offset = function.constant(inst.args[0]).filter(|_| access.space == Space::Argument)?;
    let last = parameters.last()?;
    let end = offset + u64::from(inst.ty.bytes()) * u64::from(access.count);
    (end <= u64::from(last.offset + last.size)).then_some(offset as u32)
}

fn argument(
    b: &mut Builder,
    load: &Inst,
    element: u32,
    parameters: &[Parameter],
    launch: &Specialization,
) -> Option<Value> {
    let offset = argument_offset(b.function, load, parameters)? + element * load.ty.bytes();
    let value = b.emit(Op::Vector(VectorOp::Argument(offset)), load.ty, &[]);
    let parameter = parameters.binary_search_by_key(&offset, |parameter| parameter.offset);
    // The caller gives such a pointer as an offset into dynamic shared memory.
    let into_shared =
        parameter.is_ok_and(|index| parameters[index].ty == ParameterType::Pointer(Space::Shared));
    Some(match into_shared && load.ty.is_integer() {
        true => b.binary_with(BinaryOp::Add, value, launch.shared.static_bytes),
        false => value,
    })
}
