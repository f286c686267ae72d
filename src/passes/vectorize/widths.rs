//! The vector widths that are worth trying for a kernel, and safe.

use rustc_hash::FxHashSet;

use super::{Geometry, Specialization, VectorKernel};
use crate::ir::{Kernel, Op, Origin, Space, VectorOp, WARP_SIZE};

/// Larger kernels are not compiled a second time.
const SIZE_LIMIT: usize = 20_000;
/// With more instructions than this for each gather or scatter, vectors win anyway.
const SCALAR_RATIO: usize = 40;

/// Limits on lanes that give other code than `vectorized`, for registers of `vector_bits`.
pub fn other_widths(
    kernel: &Kernel,
    vectorized: &VectorKernel,
    launch: &Specialization,
    vector_bits: u32,
) -> Vec<u32> {
    let size: usize =
        vectorized.segments.iter().map(|segment| segment.function.instructions().count()).sum();
    let mut widths = vec![2 * WARP_SIZE];
    if !launch.has_aliases && lanes_are_independent(vectorized) {
        // Four registers to a value hide the latency of arithmetic; more only spill.
        widths.extend((vector_bits < 512).then_some(WARP_SIZE / 2));
        widths.extend((scattered_accesses(vectorized) * SCALAR_RATIO > size).then_some(1));
    }
    let differs = |&widest: &u32| {
        Geometry::choose(kernel, launch.block, widest).lanes != vectorized.geometry.lanes
    };
    widths.into_iter().filter(|widest| size < SIZE_LIMIT && differs(widest)).collect()
}

fn scattered_accesses(kernel: &VectorKernel) -> usize {
    let in_segment = |segment: &super::Segment| {
        let addresses = segment
            .function
            .instructions()
            .filter(|(_, inst)| matches!(inst.op, Op::Vector(VectorOp::Address { .. })));
        addresses
            .filter(|(_, inst)| inst.args.iter().any(|&arg| segment.shapes[arg].is_varying()))
            .count()
    };
    kernel.segments.iter().map(in_segment).sum()
}

/// Whether no thread can read what another of its warp has stored, so that nothing can rely on
/// their running in lockstep.
fn lanes_are_independent(kernel: &VectorKernel) -> bool {
    let (mut loaded, mut stored) = (FxHashSet::default(), FxHashSet::default());
    for function in kernel.segments.iter().map(|segment| &segment.function) {
        for (_, inst) in function.instructions() {
            let origins = match inst.op {
                Op::Load(_) => &mut loaded,
                Op::Store(_) => &mut stored,
                _ => continue,
            };
            if let Op::Vector(VectorOp::Address { origin, .. }) = function.values[inst.args[0]].op {
                origins.insert(origin);
            }
        }
    }
    stored.remove(&Some(Origin::Space(Space::Local)));
    stored.is_empty()
        || loaded.is_disjoint(&stored) && !loaded.contains(&None) && !stored.contains(&None)
}
