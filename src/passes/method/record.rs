//! Finds what a kernel reads from its deoptimization record, and drops its polls.
//!
//! A wave has a slot for each work-item, and no launch holds off the collector. So no work-item
//! need stand back because of either flag, and the kernel may as well read both as zero.

use memoffset::offset_of;

use super::abi::Record;
use super::base_and_offset;
use crate::ir::{Function, Kernel, Op, Space, Type, Value};
use crate::passes::simplify;

#[derive(Clone, Copy, Debug, Default)]
pub struct RecordUse {
    pub reads_slot_count: bool,
    pub may_read_span: bool,
    pub may_allocate: bool,
}

pub fn trace(kernel: &mut Kernel, parameter: u32) -> RecordUse {
    let entry = &mut kernel.entry;
    let reads = |field| entry.instructions().any(|(v, _)| is_read(entry, parameter, v, field));
    let may_read = |field| !kernel.functions.is_empty() || reads(field);
    let used = RecordUse {
        reads_slot_count: reads(offset_of!(Record, num_slots)),
        may_read_span: may_read(offset_of!(Record, deopt_span)),
        may_allocate: may_read(offset_of!(Record, cur_tlab_info))
            || may_read(offset_of!(Record, alloc_info)),
    };

    let mut dropped = Vec::new();
    for block in entry.blocks.values() {
        for (at, &value) in block.insts.iter().enumerate() {
            if is_poll(entry, parameter, value) {
                let mut effects = block.insts[at + 1..].iter().copied();
                let acquire = effects.find(|&next| entry.values[next].op.has_effect());
                dropped.push((value, acquire.filter(|&next| entry.values[next].op == Op::Fence)));
            }
        }
    }
    for value in dropped.into_iter().flat_map(|(poll, fence)| fence.into_iter().chain([poll])) {
        let inst = &mut entry.values[value];
        (inst.op, inst.ty) = (Op::Const(0), Type::I32);
        inst.args.clear();
    }
    simplify(entry);
    used
}

fn is_poll(function: &Function, parameter: u32, value: Value) -> bool {
    let inst = &function.values[value];
    let is_flag =
        |address| is_read(function, parameter, address, offset_of!(Record, notice_safepoints));
    matches!(inst.op, Op::Load(access) if access.count == 1 && inst.ty == Type::I32)
        && (is_read(function, parameter, value, offset_of!(Record, deopt_occurred))
            || is_flag(inst.args[0]))
}

/// Whether `value` is a load that takes in this field of the record.
fn is_read(function: &Function, parameter: u32, value: Value, field: usize) -> bool {
    let address = |value: Value, is_argument: bool| match function.values[value].op {
        Op::Load(access) if (access.space == Space::Argument) == is_argument => {
            Some(function.values[value].args[0])
        }
        _ => None,
    };
    let place = address(value, false).map(|address| base_and_offset(function, address));
    place.is_some_and(|(base, offset)| {
        let source = address(base, true).and_then(|address| function.constant(address));
        let load = &function.values[value];
        let bytes = load.op.access().map_or(0, |access| u32::from(access.count) * load.ty.bytes());
        (field as u64).wrapping_sub(offset) < bytes.into() && source == Some(parameter.into())
    })
}
