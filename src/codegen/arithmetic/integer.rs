//! Integer arithmetic.

use super::Emitter;
use crate::codegen::llvm::Value;
use crate::ir::{self, BinaryOp, UnaryOp};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn integer_unary(&self, op: UnaryOp, x: Value<'m>) -> Value<'m> {
        let b = self.b;
        let zero_is_poison = b.bool(false);
        match op {
            UnaryOp::CountOnes => b.math("llvm.ctpop", &[x]),
            UnaryOp::LeadingZeros => b.math("llvm.ctlz", &[x, zero_is_poison]),
            UnaryOp::TrailingZeros => b.math("llvm.cttz", &[x, zero_is_poison]),
            UnaryOp::ReverseBits => b.math("llvm.bitreverse", &[x]),
            _ => unreachable!("{op:?} takes a float"),
        }
    }

    pub(super) fn integer_binary(&self, op: BinaryOp, x: Value<'m>, y: Value<'m>) -> Value<'m> {
        let b = self.b;
        let count = || b.and_imm(y, u64::from(x.bits() - 1));
        match op {
            BinaryOp::Add => b.add(x, y),
            BinaryOp::Sub => b.sub(x, y),
            BinaryOp::Mul => b.mul(x, y),
            BinaryOp::MulHighSigned => self.multiply_high(x, y, true),
            BinaryOp::MulHighUnsigned => self.multiply_high(x, y, false),
            BinaryOp::DivSigned => self.divide(x, y, true),
            BinaryOp::DivUnsigned => self.divide(x, y, false),
            BinaryOp::RemSigned => self.remainder(x, y, true),
            BinaryOp::RemUnsigned => self.remainder(x, y, false),
            BinaryOp::MinSigned => b.math("llvm.smin", &[x, y]),
            BinaryOp::MinUnsigned => b.math("llvm.umin", &[x, y]),
            BinaryOp::MaxSigned => b.math("llvm.smax", &[x, y]),
            BinaryOp::MaxUnsigned => b.math("llvm.umax", &[x, y]),
            BinaryOp::And => b.and(x, y),
            BinaryOp::Or => b.or(x, y),
            BinaryOp::Xor => b.xor(x, y),
            BinaryOp::ShiftLeft => b.shl(x, count()),
            BinaryOp::ShiftRightSigned => b.ashr(x, count()),
            BinaryOp::ShiftRightUnsigned => b.lshr(x, count()),
            BinaryOp::FloatMin | BinaryOp::FloatMax | BinaryOp::CopySign => {
                unreachable!("{op:?} takes floats")
            }
        }
    }

    fn multiply_high(&self, x: Value<'m>, y: Value<'m>, signed: bool) -> Value<'m> {
        let (b, bits) = (self.b, x.bits());
        if bits < 64 || x.lanes() == 1 {
            let product = b.mul(b.resize(x, 2 * bits, signed), b.resize(y, 2 * bits, signed));
            return b.trunc(b.lshr_imm(product, bits.into()), x.ty());
        }
        // No vector unit has 128-bit products, so this is long multiplication in 32-bit digits.
        let low = |v| b.and_imm(v, u32::MAX.into());
        let high = |v| b.lshr_imm(v, 32);
        let first = b.add(b.mul(high(x), low(y)), high(b.mul(low(x), low(y))));
        let second = b.add(b.mul(low(x), high(y)), low(first));
        let unsigned = b.add(b.mul(high(x), high(y)), b.add(high(first), high(second)));
        if !signed {
            return unsigned;
        }
        b.sub(unsigned, b.add(b.and(b.ashr_imm(x, 63), y), b.and(b.ashr_imm(y, 63), x)))
    }

    fn divide(&self, x: Value<'m>, y: Value<'m>, signed: bool) -> Value<'m> {
        let (b, ty) = (self.b, x.ty());
        let plain = |y| if signed { b.sdiv(x, y) } else { b.udiv(x, y) };
        if is_easy_divisor(y, signed) {
            return plain(y);
        }
        // The guard depends on the divisor alone, so that it leaves a loop when the divisor does.
        let is_zero = b.eq_imm(y, 0);
        let is_minus_one = b.eq(y, ty.all_ones());
        let is_special = if signed { b.or(is_zero, is_minus_one) } else { is_zero };
        let divisor = b.select(is_special, ty.constant(1), y);
        let mut quotient = if x.lanes() == 1 {
            plain(divisor)
        } else if x.bits() <= 32 {
            self.divide_as_floats(x, divisor, signed)
        } else {
            // Most 64-bit divisions are of indices, which are small.
            let [low_x, low_divisor] = [x, divisor].map(|v| b.trunc(v, b.int(32)));
            let small = b.zext(self.divide_as_floats(low_x, low_divisor, true), ty);
            let is_large = b.ugt(b.or(x, divisor), ty.constant(i32::MAX as u64));
            self.unless_any(is_large, small, || plain(divisor))
        };
        if signed {
            quotient = b.select(is_minus_one, b.neg(x), quotient);
        }
        b.select(is_zero, ty.all_ones(), quotient)
    }

    /// An inexact quotient of n-bit integers lies at least 2^-n of itself below the next integer.
    /// So a reciprocal that is too large by less than that, but by more than the rounding errors,
    /// gives the right truncation.
    fn divide_as_floats(&self, x: Value<'m>, y: Value<'m>, signed: bool) -> Value<'m> {
        let b = self.b;
        let (float, excess) =
            if x.bits() == 32 { (ir::Type::F64, -40) } else { (ir::Type::F32, -20) };
        let float = self.lanes_of(float, x);
        let widen = |v| if signed { b.sitofp(v, float) } else { b.uitofp(v, float) };
        let quotient = b.fmul(widen(x), b.fdiv(float.float(1.0 + 2f64.powi(excess)), widen(y)));
        if signed || x.bits() < 32 {
            b.resize(b.fptosi(quotient, b.int(32)), x.bits(), true)
        } else {
            b.fptoui(quotient, x.ty())
        }
    }

    fn remainder(&self, x: Value<'m>, y: Value<'m>, signed: bool) -> Value<'m> {
        let b = self.b;
        match (is_easy_divisor(y, signed), signed) {
            (true, true) => b.srem(x, y),
            (true, false) => b.urem(x, y),
            (false, _) => b.sub(x, b.mul(self.divide(x, y, signed), y)),
        }
    }
}

/// Whether `y` is a constant that needs no guard, and by which LLVM divides well.
fn is_easy_divisor(y: Value<'_>, signed: bool) -> bool {
    let is_wide_vector = y.lanes() > 1 && y.bits() == 64;
    let is_easy = |bits: u64| if is_wide_vector { bits.is_power_of_two() } else { bits != 0 };
    y.as_constant().is_some_and(is_easy) && !(signed && y == y.ty().all_ones())
}
