//! Keeps a function's local memory in registers when no address of it escapes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::edit::Aliases;
use crate::ir::{BinaryOp, Builder, Conversion, Function, Op, Space, Type, Value, Variable};

/// Leaves variables behind if it returns true. Blocks must be in reverse postorder.
pub fn promote(function: &mut Function) -> bool {
    let Some(accesses) = frame_accesses(function) else { return false };
    let Some(cells) = make_cells(function, &accesses) else { return false };

    let mut aliases = Aliases::default();
    let mut loaded = FxHashMap::<Value, Vec<Value>>::default();
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut b = Builder::new(function, block);
        for value in insts {
            let inst = b.function.values[value].clone();
            match (inst.op, accesses.get(&value)) {
                (Op::Load(_), Some(place)) => {
                    let mut read = |offset| {
                        let bits = b.get(cells[&offset]);
                        b.bitcast(bits, inst.ty)
                    };
                    let elements: Vec<Value> = place.offsets().map(&mut read).collect();
                    if place.count == 1 {
                        aliases.insert(value, elements[0]);
                    }
                    loaded.insert(value, elements);
                }
                (_, Some(place)) => {
                    for (offset, &element) in place.offsets().zip(&inst.args[1..]) {
                        let bits = b.bitcast(element, place.element);
                        b.set(cells[&offset], bits);
                    }
                }
                (Op::Extract(index), _) if let Some(elements) = loaded.get(&inst.args[0]) => {
                    aliases.insert(value, elements[usize::from(index)]);
                }
                _ => b.function.blocks[block].insts.push(value),
            }
        }
    }
    aliases.apply(function);
    function.frame_bytes = 0;
    true
}

struct Place {
    offset: u32,
    element: Type,
    count: u32,
}

impl Place {
    fn offsets(&self) -> impl Iterator<Item = u32> {
        (0..self.count).map(|index| self.offset + index * self.element.bytes())
    }
}

/// Every access to the frame, if all are aligned and at constant offsets within it.
fn frame_accesses(function: &Function) -> Option<FxHashMap<Value, Place>> {
    // The offset that a value points at, and the space in which it does.
    let mut pointers = FxHashMap::<Value, (u32, Space)>::default();
    let mut accesses = FxHashMap::default();
    for (value, inst) in function.instructions() {
        if let Op::FrameAddress(offset) = inst.op {
            pointers.insert(value, (offset, Space::Local));
        }
        if inst.args.iter().skip(1).any(|arg| pointers.contains_key(arg)) {
            return None;
        }
        let Some(&(offset, space)) = inst.args.first().and_then(|arg| pointers.get(arg)) else {
            continue;
        };
        let derived = match (inst.op, space) {
            (Op::Binary(BinaryOp::Add), _) => {
                let addend = inst.ty.signed(function.constant(inst.args[1])?);
                (offset.checked_add_signed(addend.try_into().ok()?)?, space)
            }
            (Op::Convert(Conversion::ZeroExtend | Conversion::Truncate), Space::Local)
                if inst.ty.bits() >= 32 =>
            {
                (offset, space)
            }
            (Op::ToGeneric(Space::Local), Space::Local) => (offset, Space::Generic),
            (Op::FromGeneric(Space::Local), Space::Generic) => (offset, Space::Local),
            (Op::Load(access) | Op::Store(access), _) if access.space == space => {
                let element = function.type_of(*inst.args.get(1).unwrap_or(&value)).as_integer();
                let count = u32::from(access.count);
                let inside = offset.checked_add(count * element.bytes())? <= function.frame_bytes;
                if !inside || offset % u32::from(access.align) != 0 {
                    return None;
                }
                accesses.insert(value, Place { offset, element, count });
                continue;
            }
            _ => return None,
        };
        pointers.insert(value, derived);
    }
    let mut passed_on = function.blocks.values().flat_map(|block| block.terminator.operands());
    (function.frame_bytes > 0 && !passed_on.any(|value| pointers.contains_key(&value)))
        .then_some(accesses)
}

/// A variable for each offset, if accesses that overlap agree on their extent.
fn make_cells(
    function: &mut Function,
    accesses: &FxHashMap<Value, Place>,
) -> Option<FxHashMap<u32, Variable>> {
    let mut types = BTreeMap::new();
    for place in accesses.values() {
        if place
            .offsets()
            .any(|offset| *types.entry(offset).or_insert(place.element) != place.element)
        {
            return None;
        }
    }
    if types
        .iter()
        .zip(types.keys().skip(1))
        .any(|((offset, ty), &next)| offset + ty.bytes() > next)
    {
        return None;
    }
    Some(types.into_iter().map(|(offset, ty)| (offset, function.variables.push(ty))).collect())
}
