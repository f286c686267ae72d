//! Inlines calls while the kernel's growth stays within a budget.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::call_graph::{self, CallGraph};
use super::edit::{self, Aliases};
use crate::ir::{Edge, Function, FunctionId, Kernel, Op, Terminator, Value};

/// The instructions that inlining may add to a kernel.
const GROWTH_BUDGET: usize = 6000;
/// A callee this small costs less than its call.
const SMALL: usize = 24;
/// A callee this large is never copied, which keeps long chains of calls linear.
const LARGE: usize = 4000;

/// Calls `tidy` on each function once its callees are in it, and drops those that are left unused.
pub fn run(kernel: &mut Kernel, tidy: impl Fn(&mut Function)) {
    drop_unused(kernel);
    let graph = CallGraph::new(kernel);
    let mut call_counts = FxHashMap::<FunctionId, usize>::default();
    for callee in kernel.all_functions().flat_map(call_graph::calls) {
        *call_counts.entry(callee).or_default() += 1;
    }

    let mut budget = GROWTH_BUDGET;
    let mut inlined = BTreeMap::new();
    for &id in graph.callees_first() {
        let mut function = kernel.functions.remove(&id).expect("a kernel holds all its callees");
        inline_into(&mut function, &inlined);
        tidy(&mut function);
        let size = edit::size(&function);
        let growth = size.saturating_sub(SMALL) * (call_counts[&id] - 1);
        if graph.is_recursive(id) || size > LARGE || growth > budget {
            kernel.functions.insert(id, function);
        } else {
            budget -= growth;
            inlined.insert(id, function);
        }
    }
    inline_into(&mut kernel.entry, &inlined);
    tidy(&mut kernel.entry);
    drop_unused(kernel);
}

fn drop_unused(kernel: &mut Kernel) {
    let graph = CallGraph::new(kernel);
    kernel.functions.retain(|&id, _| graph.is_reached(id));
}

fn inline_into(caller: &mut Function, callees: &BTreeMap<FunctionId, Function>) {
    // No two inlined callees run at once, so they share the end of the frame.
    let callee_frame = caller.frame_bytes.next_multiple_of(Function::FRAME_ALIGN);
    let mut results = FxHashMap::<Value, Vec<Value>>::default();
    for block in caller.blocks.keys() {
        for at in (0..caller.blocks[block].insts.len()).rev() {
            let call = caller.blocks[block].insts[at];
            let Op::Call(id) = caller.values[call].op else { continue };
            let Some(callee) = callees.get(&id) else { continue };

            let after = edit::split_block(caller, block, at + 1);
            results.insert(
                call,
                callee.results.iter().map(|&ty| caller.add_parameter(after, ty)).collect(),
            );
            let start = caller.add_block();
            caller.blocks[block].insts.pop();
            let args = caller.values[call].args.to_vec();
            caller.blocks[block].terminator = Terminator::Jump(Edge { target: start, args });
            for copy in edit::copy_body(callee, caller, start) {
                let data = &mut caller.blocks[copy];
                if let Terminator::Return(args) = &mut data.terminator {
                    data.terminator =
                        Terminator::Jump(Edge { target: after, args: std::mem::take(args) });
                }
                for &inst in &data.insts {
                    if let Op::FrameAddress(offset) = &mut caller.values[inst].op {
                        *offset = offset.saturating_add(callee_frame);
                    }
                }
            }
            if callee.frame_bytes > 0 {
                caller.frame_bytes =
                    caller.frame_bytes.max(callee_frame.saturating_add(callee.frame_bytes));
            }
        }
    }

    let mut aliases = Aliases::default();
    for (value, inst) in caller.instructions() {
        if let Op::Extract(index) = inst.op
            && let Some(results) = results.get(&inst.args[0])
        {
            aliases.insert(value, results[usize::from(index)]);
        }
    }
    aliases.apply(caller);
}
