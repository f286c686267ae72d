//! Finds the buffers that a kernel only counts in, such as a histogram's bins.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::VectorKernel;
use crate::ir::{AtomicOp, Op, Origin, Service, Type, Value, VectorOp};
use crate::passes::edit;

impl VectorKernel {
    /// The parameters whose every access is an atomic addition of one integer type, with its
    /// result unused. No thread can tell when those additions reach the buffer.
    pub fn counters(&self) -> Vec<(u32, Type)> {
        let mut found = BTreeMap::<u32, Option<Type>>::new();
        for function in self.segments.iter().map(|segment| &segment.function) {
            let used: FxHashSet<Value> =
                function.blocks.keys().flat_map(|block| edit::uses(function, block)).collect();
            for (value, inst) in function.instructions() {
                let origin = match inst.op {
                    Op::Service(Service::Print) => None,
                    op if op.access().is_none() => continue,
                    _ => match function.values[inst.args[0]].op {
                        Op::Vector(VectorOp::Address { origin, .. }) => origin,
                        _ => None,
                    },
                };
                let counts = matches!(inst.op, Op::Atomic(AtomicOp::Add, access) if u32::from(access.align) == inst.ty.bytes())
                    && !used.contains(&value);
                let ty = (counts && inst.ty.bits() >= 32).then_some(inst.ty);
                match origin {
                    None => return Vec::new(),
                    Some(Origin::Parameter(parameter)) => {
                        _ = found
                            .entry(parameter)
                            .and_modify(|known| *known = known.filter(|_| *known == ty))
                            .or_insert(ty)
                    }
                    Some(_) => {}
                }
            }
        }
        found.into_iter().filter_map(|(parameter, ty)| Some((parameter, ty?))).collect()
    }
}
