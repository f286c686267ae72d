//! Where shared variables lie, and how each space appears among generic addresses.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::{
    BinaryOp, Builder, Function, Global, GlobalId, Kernel, Op, Predicate, Space, Type, Value,
};
use crate::passes::edit;

pub const GENERIC_WINDOW_BYTES: u64 = 1 << 24;

/// The generic address of a space's first byte. All fit 32 bits.
pub fn generic_start(space: Space) -> u64 {
    let window = match space {
        Space::Generic | Space::Global => 0,
        Space::Shared => 0xF0,
        Space::Local => 0xF2,
        Space::Constant => 0xF4,
        Space::Argument => 0xF6,
    };
    window * GENERIC_WINDOW_BYTES
}

/// The shared variables that one kernel uses.
#[derive(Debug)]
pub struct SharedLayout {
    pub offsets: FxHashMap<GlobalId, u64>,
    /// Dynamic shared memory starts here.
    pub static_bytes: u64,
}

impl SharedLayout {
    /// Kernels access variables more widely than they declare, which a GPU's layout forgives.
    const MIN_ALIGN: u64 = 16;

    pub fn new(kernel: &Kernel, globals: &PrimaryMap<GlobalId, Global>) -> Self {
        let used: BTreeSet<GlobalId> = (kernel.all_functions().flat_map(Function::instructions))
            .filter_map(|(_, inst)| match inst.op {
                Op::GlobalAddress(id) if globals[id].space == Space::Shared => Some(id),
                _ => None,
            })
            .collect();
        let align = |id: GlobalId| u64::from(globals[id].align).max(Self::MIN_ALIGN);
        let (sized, dynamic): (Vec<_>, Vec<_>) =
            used.into_iter().partition(|&id| globals[id].size.is_some());
        let (mut offsets, mut end) = (FxHashMap::default(), 0u64);
        for id in sized {
            let start = end.next_multiple_of(align(id));
            offsets.insert(id, start);
            end = start + globals[id].size.unwrap_or(0).min(u32::MAX.into());
        }
        let static_bytes =
            end.next_multiple_of(dynamic.iter().map(|&id| align(id)).max().unwrap_or(1));
        offsets.extend(dynamic.into_iter().map(|id| (id, static_bytes)));
        Self { offsets, static_bytes }
    }
}

/// Replaces conversions between spaces, and the remaining addresses of variables, by arithmetic.
pub fn lower(function: &mut Function, addresses: &SecondaryMap<GlobalId, u64>) {
    let within = |b: &mut Builder, address: Value, space: Space| {
        let offset = b.binary_with(BinaryOp::Sub, address, generic_start(space));
        b.compare_with(Predicate::LessUnsigned, offset, GENERIC_WINDOW_BYTES)
    };
    edit::rewrite(function, |b, inst| {
        Some(match inst.op {
            Op::GlobalAddress(id) => b.constant(inst.ty, addresses[id]),
            Op::ToGeneric(space) => {
                let offset = b.resize(inst.args[0], Type::I64, false);
                b.binary_with(BinaryOp::Add, offset, generic_start(space))
            }
            Op::FromGeneric(space) => {
                let offset = b.binary_with(BinaryOp::Sub, inst.args[0], generic_start(space));
                b.resize(offset, inst.ty, false)
            }
            Op::InSpace(Space::Global) => {
                let [x, y, z] = [Space::Shared, Space::Local, Space::Constant]
                    .map(|s| within(b, inst.args[0], s));
                let either = b.or(x, y);
                let other = b.or(either, z);
                b.not(other)
            }
            Op::InSpace(space) => within(b, inst.args[0], space),
            _ => return None,
        })
    });
}
