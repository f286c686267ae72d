//! Atomic operations.

use super::function::Emitter;
use crate::codegen::llvm::{ReadModifyWrite, Value};
use crate::ir::{Access, AtomicOp, Space};

impl<'m> Emitter<'_, 'm> {
    /// A GPU's atomic instructions order nothing, so fences stand on both sides.
    pub fn atomic(
        &self,
        op: AtomicOp,
        access: Access,
        address: Value<'m>,
        operands: &[Value<'m>],
    ) -> Value<'m> {
        let pointer = match access.space {
            Space::Global | Space::Shared => self.pointer(access.space, address),
            space => self.disguise(self.generic_pointer(space, address)),
        };
        self.fence(access.space);
        let old = match read_modify_write(op) {
            Some(op) => self.b.relaxed_atomic(op, pointer, operands[0]),
            None => self.compare_exchange(access.space, pointer, operands[0], operands[1]),
        };
        self.fence(access.space);
        old
    }

    fn compare_exchange(
        &self,
        space: Space,
        pointer: Value<'m>,
        expected: Value<'m>,
        new: Value<'m>,
    ) -> Value<'m> {
        let (b, ty) = (self.b, new.ty());
        let [expected, new] = [expected, new].map(|value| b.to_bits(value));
        let narrowest = if self.unit.architecture >= 70 { 16 } else { 32 };
        if ty.bits() < narrowest {
            return b.compare_exchange(pointer, expected, new);
        }
        let space = match space {
            Space::Global => ".global",
            Space::Shared => ".shared",
            _ => "",
        };
        let opcode = format!("atom{space}.cas.b{}", ty.bits());
        b.bitcast(b.ptx(&opcode, new.ty(), &[pointer, expected, new]), ty)
    }
}

fn read_modify_write(op: AtomicOp) -> Option<ReadModifyWrite> {
    Some(match op {
        AtomicOp::CompareExchange => return None,
        AtomicOp::Exchange => ReadModifyWrite::Exchange,
        AtomicOp::Add => ReadModifyWrite::Add,
        AtomicOp::And => ReadModifyWrite::And,
        AtomicOp::Or => ReadModifyWrite::Or,
        AtomicOp::Xor => ReadModifyWrite::Xor,
        AtomicOp::MinSigned => ReadModifyWrite::MinSigned,
        AtomicOp::MinUnsigned => ReadModifyWrite::MinUnsigned,
        AtomicOp::MaxSigned => ReadModifyWrite::MaxSigned,
        AtomicOp::MaxUnsigned => ReadModifyWrite::MaxUnsigned,
        AtomicOp::Increment => ReadModifyWrite::IncrementWrap,
        AtomicOp::Decrement => ReadModifyWrite::DecrementWrap,
        // The GPU flushes just where PTX's `atom` says so, and no other language has one.
        AtomicOp::FloatAdd { .. } => ReadModifyWrite::FloatAdd,
    })
}
