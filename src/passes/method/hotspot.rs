//! Refuses code that only runs inside the HotSpot process which compiled it.

use super::base_and_offset;
use crate::ir::{BinaryOp, CompileError, Conversion, Function, Op, Space, Type, Value};

/// A smaller constant address is a field of null, on a path that a check has ruled out.
const FIRST_PAGE_BYTES: u64 = 4096;

pub fn refuse_internals(function: &Function) -> Result<(), CompileError> {
    for (_, inst) in function.instructions() {
        if !inst.op.access().is_some_and(|it| matches!(it.space, Space::Global | Space::Generic)) {
            continue;
        }
        let (base, _) = base_and_offset(function, inst.args[0]);
        let problem = if function.constant(base).is_some_and(|at| at >= FIRST_PAGE_BYTES) {
            "this address is a literal, such as a handle of the HotSpot process that compiled the \
             kernel; pass the object as an argument instead"
        } else if is_compressed(function, base) {
            "this follows one of HotSpot's compressed references, or reads its class metadata; \
             Sunda's references have 64 bits, and a class is only an id (see MethodAbi)"
        } else {
            continue;
        };
        return Err(CompileError::new(inst.span, problem));
    }
    Ok(())
}

/// Whether a pointer is nothing but 32 bits from memory, perhaps shifted.
fn is_compressed(function: &Function, mut pointer: Value) -> bool {
    loop {
        let inst = &function.values[pointer];
        pointer = match inst.op {
            Op::Convert(Conversion::ZeroExtend) => inst.args[0],
            Op::Binary(BinaryOp::ShiftLeft | BinaryOp::Mul)
                if function.constant(inst.args[1]).is_some() =>
            {
                inst.args[0]
            }
            op => return matches!(op, Op::Load(_)) && inst.ty == Type::I32,
        };
    }
}
