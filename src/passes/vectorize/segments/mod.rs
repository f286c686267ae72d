//! Cuts a kernel into segments at every point where a thread may have to wait or leave the others.
//!
//! A thread leaves a segment by storing its live values in slots and naming the segment to resume
//! in; the device's scheduler does the rest. That one mechanism serves barriers, spin loops, calls,
//! recursion, irreducible control flow and kernels too large to compile in one piece.

mod calls;
mod extract;
mod heads;
mod liveness;
mod waiting;

use rustc_hash::FxHashMap;

use crate::ir::{BarrierKind, Block, Function, FunctionId, Kernel, Span, Type};
use crate::passes::call_graph::CallGraph;

/// What a thread waits for before it enters a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Nothing,
    /// It may be spinning, so all other threads get a turn first.
    Yield,
    /// The lanes in its `MEMBERS` slot.
    Warp,
    /// Barrier 0, for the whole block.
    Block,
    /// The barrier that its control slots describe.
    Barrier(BarrierKind),
}

/// The `I32` slots through which segments and the scheduler talk.
pub mod control_slot {
    pub const BARRIER: u32 = 0;
    pub const THREAD_COUNT: u32 = 1;
    pub const PREDICATE: u32 = 2;
    /// The result of a barrier that counts.
    pub const TALLY: u32 = 3;
    pub const MEMBERS: u32 = 4;
    /// What a lane brings to a warp operation. When the warp is released, the scheduler copies it
    /// to `EXCHANGED`, where lanes that resume in other segments find it too.
    pub const OFFERED: u32 = 5;
    pub const EXCHANGED: u32 = 6;
    pub(super) const COUNT: usize = 7;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SlotKind {
    Control,
    Value,
    /// It holds the same value whenever it is written.
    Invariant,
}

pub struct Slot {
    pub ty: Type,
    pub kind: SlotKind,
}

pub struct Cut {
    pub segments: Vec<(Wait, Span, Function)>,
    pub entry: usize,
    pub slots: Vec<Slot>,
    pub local_bytes: u32,
    pub is_recursive: bool,
}

/// The blocks at which segments start.
type Heads = FxHashMap<Block, Wait>;

/// With `warp_waits`, each `WarpSync` ends a segment too.
pub fn cut(kernel: &Kernel, warp_waits: bool) -> Cut {
    let graph = CallGraph::new(kernel);
    let may_spin = kernel.all_functions().any(waiting::reads_shared_state);
    // Callees come first, so that all lanes finish a call before any goes on after it.
    let callees = graph.callees_first().iter().map(|id| (Some(*id), &kernel.functions[id]));
    let mut local_bytes = 0u32;
    let mut functions: Vec<(Option<FunctionId>, Function, Heads)> = Vec::new();
    for (id, function) in callees.chain([(None, &kernel.entry)]) {
        let mut function = function.clone();
        calls::make_frames_explicit(&mut function, id, &graph);
        local_bytes = local_bytes.saturating_add(function.frame_bytes);
        let heads = heads::required(&mut function, warp_waits, may_spin);
        functions.push((id, function, heads));
    }

    let is_recursive = graph.callees_first().iter().any(|&id| graph.is_recursive(id));
    let local_bytes = local_bytes.saturating_add(if is_recursive { calls::STACK_BYTES } else { 0 });
    let overlapping = match &functions[..] {
        [(_, function, heads)] if heads::may_overlap(function, heads) => {
            extract::all(functions.clone())
        }
        _ => None,
    };
    let extracted = overlapping.unwrap_or_else(|| {
        functions.iter_mut().for_each(|(_, function, heads)| heads::partition(function, heads));
        extract::all(functions).expect("the parts of a partition are reducible")
    });
    Cut { local_bytes, is_recursive, ..extracted }
}
