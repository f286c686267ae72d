//! Exact float operations, and arithmetic that rounds to nearest.

use super::Emitter;
use crate::codegen::llvm::{Feature, Value};
use crate::ir::{BinaryOp, FloatOp, Rounding, UnaryOp};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn float_unary(&self, op: UnaryOp, x: Value<'m>) -> Value<'m> {
        let b = self.b;
        match op {
            UnaryOp::FloatNegate => b.fneg(x),
            UnaryOp::FloatAbs => self.abs(x),
            UnaryOp::Round(Rounding::Nearest) => b.math("llvm.roundeven", &[x]),
            UnaryOp::Round(Rounding::Zero) => b.math("llvm.trunc", &[x]),
            UnaryOp::Round(Rounding::Down) => b.math("llvm.floor", &[x]),
            UnaryOp::Round(Rounding::Up) => b.math("llvm.ceil", &[x]),
            UnaryOp::FlushSubnormal => {
                let [bits, exponent, sign] =
                    [x, x.ty().float(f64::INFINITY), x.ty().float(-0.0)].map(|v| b.to_bits(v));
                let is_tiny = b.eq_imm(b.and(bits, exponent), 0);
                b.bitcast(b.select(is_tiny, b.and(bits, sign), bits), x.ty())
            }
            _ => unreachable!("{op:?} takes an integer"),
        }
    }

    pub(super) fn float_binary(&self, op: BinaryOp, x: Value<'m>, y: Value<'m>) -> Value<'m> {
        match op {
            BinaryOp::FloatMin => self.extreme(x, y, false),
            BinaryOp::FloatMax => self.extreme(x, y, true),
            BinaryOp::CopySign => self.b.math("llvm.copysign", &[x, y]),
            _ => unreachable!("{op:?} takes integers"),
        }
    }

    fn extreme(&self, x: Value<'m>, y: Value<'m>, largest: bool) -> Value<'m> {
        let b = self.b;
        let better = |x, y| if largest { self.greater_or(x, y) } else { self.less_or(x, y) };
        // Clamps are common, and a constant that wins every tie needs only one instruction.
        let losing_zero = if largest { -0.0f64 } else { 0.0 };
        let wins_ties = |v| {
            self.float_constant(v)
                .is_some_and(|c| !c.is_nan() && c.to_bits() != losing_zero.to_bits())
        };
        if wins_ties(y) {
            return better(x, y);
        } else if wins_ties(x) {
            return better(y, x);
        }
        let y = b.select(b.unordered(y, y), x, y);
        let [x_bits, y_bits] = [x, y].map(|v| b.to_bits(v));
        let tie = if largest { b.and(x_bits, y_bits) } else { b.or(x_bits, y_bits) };
        b.select(b.feq(x, y), b.bitcast(tie, x.ty()), better(x, y))
    }

    pub(super) fn rounded(
        &self,
        op: FloatOp,
        rounding: Rounding,
        operands: &[Value<'m>],
    ) -> Value<'m> {
        if rounding != Rounding::Nearest {
            self.directed(op, rounding, operands)
        } else if op == FloatOp::Fma && !self.has(Feature::Fma) && operands[0].lanes() > 1 {
            self.soft_float(op, rounding, operands)
        } else {
            self.nearest(op, operands)
        }
    }

    pub(super) fn nearest(&self, op: FloatOp, operands: &[Value<'m>]) -> Value<'m> {
        let b = self.b;
        match op {
            FloatOp::Add => b.fadd(operands[0], operands[1]),
            FloatOp::Sub => b.fsub(operands[0], operands[1]),
            FloatOp::Mul => b.fmul(operands[0], operands[1]),
            FloatOp::Div => b.fdiv(operands[0], operands[1]),
            FloatOp::Sqrt => b.math("llvm.sqrt", operands),
            FloatOp::Fma => b.math("llvm.fma", operands),
        }
    }

    pub(super) fn abs(&self, x: Value<'m>) -> Value<'m> {
        self.b.math("llvm.fabs", &[x])
    }

    /// `x` if it is less, and otherwise, as for a NaN, `y`. This is x86's minimum instruction.
    pub(super) fn less_or(&self, x: Value<'m>, y: Value<'m>) -> Value<'m> {
        self.b.select(self.b.flt(x, y), x, y)
    }

    pub(super) fn greater_or(&self, x: Value<'m>, y: Value<'m>) -> Value<'m> {
        self.b.select(self.b.fgt(x, y), x, y)
    }

    /// The number in every lane, if `x` is such a constant.
    pub(super) fn float_constant(&self, x: Value<'m>) -> Option<f64> {
        let bits = x.is_constant().then(|| self.b.to_bits(x).as_constant())??;
        Some(if x.bits() == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }
}
