//! The IR's pure arithmetic as LLVM IR, for any number of lanes.
//!
//! No operand makes a result poison or a division trap, because inactive lanes hold arbitrary
//! bits. A lane's result does not depend on the number of lanes.

mod approximate;
mod convert;
mod directed;
mod float;
mod integer;
mod ptx;
mod soft_float;

use smallvec::SmallVec;

use super::llvm::{Builder, Feature, Target, Type, Value};
use crate::ir::{self, Op, Predicate};

/// Emits a `Unary`, `Binary`, `Float`, `Approximate`, `Compare`, `Select` or `Convert`.
///
/// All operands have the same lanes, except that a condition may be a scalar. The builder may be
/// left in a new block.
pub fn emit<'m>(
    builder: &Builder<'m>,
    target: &Target,
    op: Op,
    result: ir::Type,
    operands: &[Value<'m>],
) -> Value<'m> {
    let emitter = Emitter { b: builder, target };
    if let Some(instruction) = emitter.ptx_instruction(op, result, operands) {
        return builder.pure_ptx(&instruction, builder.ty(result, 1), operands);
    }
    match (op, operands) {
        (Op::Unary(op), &[x]) if result.is_float() => emitter.float_unary(op, x),
        (Op::Unary(op), &[x]) => emitter.integer_unary(op, x),
        (Op::Binary(op), &[x, y]) if result.is_float() => emitter.float_binary(op, x, y),
        (Op::Binary(op), &[x, y]) => emitter.integer_binary(op, x, y),
        (Op::Float(op, rounding), _) => emitter.rounded(op, rounding, operands),
        (Op::Approximate(function), &[x]) => emitter.approximate(function, x),
        (Op::Compare(predicate), &[x, y]) => compare(builder, predicate, x, y),
        (Op::Select, &[condition, yes, no]) => builder.select(condition, yes, no),
        (Op::Convert(how), &[x]) => emitter.convert(how, x, builder.ty(result, x.lanes())),
        _ => unreachable!("{op:?} with {} operands is no arithmetic", operands.len()),
    }
}

fn compare<'m>(b: &Builder<'m>, predicate: Predicate, x: Value<'m>, y: Value<'m>) -> Value<'m> {
    match predicate {
        Predicate::Equal => b.eq(x, y),
        Predicate::NotEqual => b.ne(x, y),
        Predicate::LessSigned => b.slt(x, y),
        Predicate::LessUnsigned => b.ult(x, y),
        Predicate::LessEqualSigned => b.sle(x, y),
        Predicate::LessEqualUnsigned => b.ule(x, y),
        Predicate::FloatEqual => b.feq(x, y),
        Predicate::FloatNotEqual => b.fne(x, y),
        Predicate::FloatLess => b.flt(x, y),
        Predicate::FloatLessEqual => b.fle(x, y),
        Predicate::Unordered => b.unordered(x, y),
    }
}

struct Emitter<'a, 'm> {
    b: &'a Builder<'m>,
    target: &'a Target,
}

impl<'m> Emitter<'_, 'm> {
    fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    /// The type of `like` with another element.
    fn lanes_of(&self, element: ir::Type, like: Value<'m>) -> Type<'m> {
        self.b.ty(element, like.lanes())
    }

    /// `usual`, unless a lane is exceptional: then all lanes take a slow path that suits any.
    fn unless_any(
        &self,
        exceptional: Value<'m>,
        usual: Value<'m>,
        general: impl FnOnce() -> Value<'m>,
    ) -> Value<'m> {
        let b = self.b;
        let (fast, slow, done) = (b.block(), b.new_block(), b.new_block());
        b.unlikely_br(b.reduce("or", exceptional), slow, done);
        b.position(slow);
        let incoming = [(usual, fast), (general(), b.block())];
        b.br(done);
        b.position(done);
        b.phi(usual.ty(), &incoming)
    }

    /// Applies an instruction that takes exactly `width` lanes to operands of any number.
    fn in_registers(
        &self,
        width: u32,
        operands: &[Value<'m>],
        instruction: impl Fn(&[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        let (b, lanes) = (self.b, operands[0].lanes());
        let register = |first: u32| {
            let part =
                |&x: &Value<'m>| b.repeat_lanes(b.slice(x, first, width.min(lanes - first)), width);
            instruction(&operands.iter().map(part).collect::<SmallVec<[_; 3]>>())
        };
        let parts: Vec<_> = (0..lanes).step_by(width as usize).map(register).collect();
        b.slice(b.concat(&parts), 0, lanes)
    }
}
