//! Turns a kernel, which describes one thread, into segments that run many threads as vectors.

mod addresses;
mod canonical;
mod coalesce;
mod counters;
mod geometry;
mod origins;
mod schedule;
mod segments;
mod shapes;
mod slowdowns;
mod spaces;
mod specialize;
mod widths;

use cranelift_entity::SecondaryMap;

pub use geometry::Geometry;
pub use schedule::{Schedule, is_dead_end};
pub use segments::{Wait, control_slot};
pub use shapes::{Shape, Shapes};
pub use slowdowns::Slowdown;
pub use spaces::{GENERIC_WINDOW_BYTES, SharedLayout, generic_start, lower as lower_spaces};

use crate::ir::{Function, GlobalId, Kernel, Op, Space, Span, Type};

/// What a launch fixes before its code is generated.
pub struct Specialization<'a> {
    pub block: [u32; 3],
    /// The most lanes to use, a power of two up to 64. A kernel that observes warps gets 32.
    pub widest: u32,
    /// The parameters that receive a buffer or null.
    pub buffers: &'a [u32],
    pub pointer_type: Type,
    /// Each variable's address within its own space.
    pub addresses: &'a SecondaryMap<GlobalId, u64>,
    pub shared: &'a SharedLayout,
}

pub struct VectorKernel {
    pub geometry: Geometry,
    /// Of those that are ready, the first should run first: that brings lanes back together.
    pub segments: Vec<Segment>,
    /// The segment in which threads start.
    pub entry: usize,
    pub slots: Vec<(Type, Shape)>,
    /// Whether the lanes of a vector may wait for different segments.
    pub lanes_may_part: bool,
    /// For each thread.
    pub local_bytes: u32,
}

/// Reducible code that runs without waiting for other threads.
pub struct Segment {
    /// What a thread waits for before it enters.
    pub wait: Wait,
    /// Where in the source it waits.
    pub span: Span,
    pub function: Function,
    pub shapes: Shapes,
    pub schedule: Schedule,
}

/// `kernel` has been through [`super::prepare`].
pub fn run(kernel: &Kernel, launch: &Specialization) -> VectorKernel {
    let geometry = Geometry::choose(kernel, launch.block, launch.widest);
    let mut kernel = kernel.clone();
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        specialize::run(function, &kernel.parameters, launch, &geometry);
        super::simplify(function);
        let origins = origins::find(function, &kernel.parameters, launch);
        addresses::split(function, &origins, &kernel.parameters, launch, &geometry);
        super::dead_code::remove(function);
    }
    let leaks_local = |function: &Function| {
        function.instructions().any(|(_, i)| i.op == Op::ToGeneric(Space::Local))
    };
    let context =
        shapes::Context { geometry, generic_may_be_local: kernel.all_functions().any(leaks_local) };
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        spaces::lower(function, launch.addresses);
        super::simplify(function);
        coalesce::run(function, &geometry);
        super::dead_code::remove(function);
    }

    let (together, needs_warp_waits) = shapes::analyse(segments::cut(&kernel, false), context);
    if needs_warp_waits {
        shapes::analyse(segments::cut(&kernel, true), context).0
    } else {
        together
    }
}
