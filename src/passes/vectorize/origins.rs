//! Finds the buffer that each pointer was derived from.
//!
//! An access through such a pointer is checked against that buffer alone, which is both quicker
//! than a look-up and stricter: no offset can carry it into another buffer.

use cranelift_entity::SecondaryMap;

use super::Specialization;
use crate::ir::{
    BinaryOp, Cfg, Conversion, Function, Inst, Op, Origin, Parameter, Value, VectorOp,
};
use crate::passes::edit;

pub type Origins = SecondaryMap<Value, Option<Origin>>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Derivation {
    #[default]
    Unvisited,
    /// No known pointer contributes to the value.
    Plain,
    /// One known pointer plus a plain offset.
    From(Origin),
    Mixed,
}

pub fn find(function: &Function, parameters: &[Parameter], launch: &Specialization) -> Origins {
    let cfg = Cfg::new(function);
    let mut found = SecondaryMap::<Value, Derivation>::new();
    function.parameters().iter().for_each(|&parameter| found[parameter] = Derivation::Plain);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.order() {
            for (index, &parameter) in function.blocks[block].params.iter().enumerate() {
                let incoming =
                    edit::incoming(function, &cfg, block, index).map(|value| found[value]);
                let joined = incoming.fold(found[parameter], join);
                changed |= std::mem::replace(&mut found[parameter], joined) != joined;
            }
            for &value in &function.blocks[block].insts {
                let derived = derive(function, &function.values[value], &found, parameters, launch);
                changed |= std::mem::replace(&mut found[value], derived) != derived;
            }
        }
    }
    let mut origins = Origins::new();
    for (value, derivation) in found.iter() {
        if let Derivation::From(origin) = derivation {
            origins[value] = Some(*origin);
        }
    }
    origins
}

fn join(a: Derivation, b: Derivation) -> Derivation {
    match (a, b) {
        (Derivation::Unvisited, other) | (other, Derivation::Unvisited) => other,
        _ if a == b => a,
        _ => Derivation::Mixed,
    }
}

fn derive(
    function: &Function,
    inst: &Inst,
    found: &SecondaryMap<Value, Derivation>,
    parameters: &[Parameter],
    launch: &Specialization,
) -> Derivation {
    use Derivation::{From, Mixed, Plain};
    if !inst.ty.is_integer() || inst.ty.bits() < launch.pointer_type.bits() || !inst.op.is_pure() {
        return Plain;
    }
    let operand = |index: usize| inst.args.get(index).map_or(Plain, |&arg| found[arg]);
    let keeps_high_bits =
        || function.constant(inst.args[1]).is_some_and(|mask| inst.ty.signed(mask) >> 16 == -1);
    match (inst.op, operand(0), operand(1)) {
        (Op::Vector(VectorOp::Argument(offset)), ..) => {
            let index = parameters.binary_search_by_key(&offset, |parameter| parameter.offset).ok();
            let whole = index.filter(|&index| parameters[index].size == inst.ty.bytes());
            let buffer = whole
                .map(|index| index as u32)
                .filter(|index| launch.buffers.binary_search(index).is_ok());
            buffer.map_or(Plain, |index| From(Origin::Parameter(index)))
        }
        (Op::GlobalAddress(id), ..) => From(Origin::Global(id)),
        (Op::ToGeneric(space), ..) => From(Origin::Space(space)),
        (Op::Select, ..) => join(operand(1), operand(2)),
        (Op::Binary(BinaryOp::Add | BinaryOp::Sub), a, Plain)
        | (Op::Binary(BinaryOp::Add), Plain, a) => a,
        (Op::Binary(BinaryOp::Sub), From(a), From(b)) if a == b => Plain,
        (Op::Binary(BinaryOp::And), a, Plain) if keeps_high_bits() => a,
        (Op::Convert(Conversion::ZeroExtend | Conversion::Truncate), a, _) => a,
        _ if inst.args.iter().all(|&arg| found[arg] == Plain) => Plain,
        _ => Mixed,
    }
}
