//! Transformations of the IR, and analyses of it.

mod call_graph;
mod control;
mod dead_code;
mod edit;
mod evaluate;
mod fold;
mod frame;
mod indirect;
mod inline;
mod loops;
pub mod method;
mod ssa;
pub mod usage;
pub mod vectorize;

use crate::ir::{Function, Kernel, Terminator};

/// Later rounds find next to nothing, and a bound keeps the time linear.
const SIMPLIFY_ROUNDS: usize = 6;

/// Does what is the same for every device and launch. Afterwards the kernel is in SSA form, with
/// no variables, indirect calls or unreachable code, and its entry ends only in `Exit` or `Trap`.
pub fn prepare(kernel: &mut Kernel) {
    for block in kernel.entry.blocks.values_mut() {
        if let Terminator::Return(_) = block.terminator {
            block.terminator = Terminator::Exit;
        }
    }
    indirect::resolve_calls(kernel);
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        ssa::promote_variables(function);
    }
    inline::run(kernel, |function| {
        simplify(function);
        if frame::promote(function) {
            ssa::promote_variables(function);
            simplify(function);
        }
    });
}

fn simplify(function: &mut Function) {
    for _ in 0..SIMPLIFY_ROUNDS {
        let folded = fold::run(function);
        dead_code::remove(function);
        if !(control::simplify(function) || folded) {
            break;
        }
    }
    edit::compact(function);
    check(function);
}

/// In debug builds, catches a faulty pass at once.
fn check(function: &Function) {
    if cfg!(debug_assertions)
        && let Err(error) = crate::ir::verify(function)
    {
        panic!("a pass broke the IR: {error}\n{function}");
    }
}
