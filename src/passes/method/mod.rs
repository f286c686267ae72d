//! Adapts a compiled Java method to the runtime: its failures are reported, and it can be launched
//! in waves of blocks.

pub mod abi;
mod failures;
mod hotspot;
mod record;
mod waves;

pub use failures::Silence;
pub use record::RecordUse;

use crate::ir::{
    Axis, BinaryOp, Builder, CompileError, Function, Kernel, Op, Parameter, ParameterType, Query,
    Space, Type, Value,
};

/// The offsets of the 64-bit parameters that [`adapt`] adds.
#[derive(Clone, Copy, Debug)]
pub struct Hidden {
    /// Points to the least `work-item << 32 | action and reason` of the failures that saved no frame.
    pub failure: u32,
    /// Points to the never-ran array.
    pub never_ran: u32,
    /// The number, within the whole grid, of this wave's first block.
    pub first_block: u32,
    pub total_blocks: u32,
    /// A work-item below this has been launched before, and runs only if it is marked never-ran.
    pub frontier: u32,
}

/// Also prepares the kernel, which comes straight from its front end. `record` is the offset of its
/// `deoptInfo` parameter.
pub fn adapt(
    kernel: &mut Kernel,
    record: Option<u32>,
    silence: Option<Silence>,
) -> Result<(Hidden, RecordUse), CompileError> {
    let mut add = |name: &str| {
        let offset = kernel.argument_bytes().next_multiple_of(8);
        let (name, ty) = (name.into(), ParameterType::Integer);
        kernel.parameters.push(Parameter { name, ty, offset, size: 8 });
        offset
    };
    let hidden = Hidden {
        failure: add("failure"),
        never_ran: add("never_ran"),
        first_block: add("first_block"),
        total_blocks: add("total_blocks"),
        frontier: add("frontier"),
    };
    failures::report(kernel, hidden, silence);
    if record.is_some() {
        waves::split(kernel, hidden);
    }
    super::prepare(kernel);
    kernel.all_functions().try_for_each(hotspot::refuse_internals)?;
    Ok((hidden, record.map(|offset| record::trace(kernel, offset)).unwrap_or_default()))
}

fn argument(b: &mut Builder, offset: u32, ty: Type) -> Value {
    let address = b.constant(Type::I32, offset.into());
    b.load(Space::Argument, ty, address)
}

/// Numbers the grid's threads block by block, along these axes.
fn work_item(b: &mut Builder, axes: &[Axis]) -> Value {
    let blocks = axes.iter().rev().map(|&axis| [Query::GridSize(axis), Query::BlockId(axis)]);
    let threads = axes.iter().rev().map(|&axis| [Query::BlockSize(axis), Query::ThreadId(axis)]);
    blocks.chain(threads).fold(b.constant(Type::I32, 0), |outer, queries| {
        let [size, id] = queries.map(|query| b.query(query));
        let first = b.mul(outer, size);
        b.add(first, id)
    })
}

/// Takes the constant addends off an address.
fn base_and_offset(function: &Function, mut address: Value) -> (Value, u64) {
    let mut offset = 0u64;
    while let (Op::Binary(BinaryOp::Add), &[base, addend]) =
        (function.values[address].op, &function.values[address].args[..])
        && let Some(addend) = function.constant(addend)
    {
        (address, offset) = (base, offset.wrapping_add(addend));
    }
    (address, offset)
}
