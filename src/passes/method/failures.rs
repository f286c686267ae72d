//! Makes heard the failures that a kernel would pass over in silence.

use super::{Hidden, abi, argument, work_item};
use crate::ir::{
    Access, AtomicOp, Axis, BinaryOp, Block, Builder, Cfg, Edge, Function, Inst, Kernel, Op,
    Predicate, Space, Terminator, Type,
};
use crate::passes::edit;

const NO_REASON: i32 = abi::action_and_reason(0);
const ARITHMETIC: i32 = abi::action_and_reason(13);
/// Graal reaches its `ret` from a failed check in two jumps.
const MOST_JUMPS: usize = 8;

/// How a kernel without a deoptimization record ends a work-item whose check has failed.
#[derive(Clone, Copy, Debug)]
pub enum Silence {
    /// It puts the reason in a register, and returns.
    ReasonInRegister,
    /// It exits instead of returning.
    Exit,
}

pub fn report(kernel: &mut Kernel, hidden: Hidden, silence: Option<Silence>) {
    let entry = &kernel.entry;
    let reason = |block| match silence? {
        Silence::ReasonInRegister => abandoned_reason(entry, block),
        Silence::Exit => (entry.blocks[block].terminator == Terminator::Exit).then_some(NO_REASON),
    };
    let failed: Vec<(Block, i32)> =
        Cfg::new(entry).order().iter().filter_map(|&block| Some((block, reason(block)?))).collect();
    for (block, code) in failed {
        fail(&mut Builder::new(&mut kernel.entry, block), hidden, code);
    }
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        check_divisors(function, hidden);
    }
}

/// The reason that a block leaves in a register which nothing reads before the kernel returns.
fn abandoned_reason(function: &Function, block: Block) -> Option<i32> {
    let insts = |block: Block| function.blocks[block].insts.iter().map(|&v| &function.values[v]);
    let is_quiet = |inst: &Inst| matches!(inst.op, Op::Const(_) | Op::Set(_));
    let next = |&block: &Block| match &function.blocks[block].terminator {
        Terminator::Jump(edge) if insts(edge.target).all(is_quiet) => Some(edge.target),
        _ => None,
    };
    let last = std::iter::successors(Some(block), next).take(MOST_JUMPS).last()?;
    if !matches!(function.blocks[last].terminator, Terminator::Return(_)) {
        return None;
    }
    let assigned = insts(block).rev().take_while(|inst| is_quiet(inst)).flat_map(|inst| &inst.args);
    assigned
        .filter(|&&value| function.type_of(value) == Type::I32)
        .filter_map(|&value| Some(function.constant(value)? as i32))
        .find(|&code| abi::is_failure(code))
}

fn check_divisors(function: &mut Function, hidden: Hidden) {
    for block in function.blocks.keys() {
        for at in (0..function.blocks[block].insts.len()).rev() {
            let inst = &function.values[function.blocks[block].insts[at]];
            let Op::Binary(BinaryOp::DivSigned | BinaryOp::RemSigned) = inst.op else { continue };
            let (divisor, span) = (inst.args[1], inst.span);
            let (rest, failed) = (edit::split_block(function, block, at), function.add_block());
            let mut b = Builder { function, block, span };
            let is_zero = b.compare_with(Predicate::Equal, divisor, 0);
            b.terminate(Terminator::Branch(is_zero, [failed, rest].map(Edge::from)));
            b.block = failed;
            fail(&mut b, hidden, ARITHMETIC);
        }
    }
}

fn fail(b: &mut Builder, hidden: Hidden, code: i32) {
    let id = work_item(b, &[Axis::X, Axis::Y, Axis::Z]);
    let id = b.resize(id, Type::I64, false);
    let high = b.shift_left(id, 32);
    let failure = b.binary_with(BinaryOp::Or, high, (code as u32).into());
    let cell = argument(b, hidden.failure, Type::I64);
    let least = Op::Atomic(AtomicOp::MinUnsigned, Access::natural(Space::Global, Type::I64, 1));
    b.emit(least, Type::I64, &[cell, failure]);
    b.terminate(Terminator::Exit);
}
