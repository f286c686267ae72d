//! Rounding towards zero or an infinity, without touching the processor's rounding mode.
//!
//! AVX-512 encodes the direction in the instruction. Elsewhere the result is rounded to nearest,
//! and then moved to its neighbour if it lies on the wrong side of the exact value.

use smallvec::SmallVec;

use super::Emitter;
use crate::codegen::llvm::{Feature, Type, Value};
use crate::ir::{self, FloatOp, Rounding};

/// The exact number `nearest + error`, in two doubles.
#[derive(Clone, Copy)]
struct Exact<'m> {
    nearest: Value<'m>,
    error: Option<Value<'m>>,
}

impl<'m> From<Value<'m>> for Exact<'m> {
    fn from(nearest: Value<'m>) -> Self {
        Self { nearest, error: None }
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn directed(
        &self,
        op: FloatOp,
        rounding: Rounding,
        operands: &[Value<'m>],
    ) -> Value<'m> {
        if self.has(Feature::Avx512) {
            self.embedded(op, rounding, operands)
        } else if operands[0].bits() == 64 {
            self.soft_float(op, rounding, operands)
        } else if let (FloatOp::Fma, Rounding::Down | Rounding::Zero, &[x, y, z]) =
            (op, rounding, operands)
            && self.has(Feature::Fma)
            && self.float_constant(z).is_some_and(|addend| (1.0..1e30).contains(&addend))
        {
            self.fma_down_near_constant(rounding, [x, y, z])
        } else {
            self.through_doubles(op, rounding, operands)
        }
    }

    pub(super) fn directed_narrow(&self, rounding: Rounding, x: Value<'m>) -> Value<'m> {
        let b = self.b;
        if !self.has(Feature::Avx512) {
            return self.round_exact(x.into(), rounding, self.lanes_of(ir::Type::F32, x));
        }
        let (unused, all) = (b.ty(ir::Type::F32, 8).zero(), b.int(8).all_ones());
        self.in_registers(8, &[x], |x| {
            let arguments = [x[0], unused, all, self.control(rounding)];
            b.intrinsic("llvm.x86.avx512.mask.cvtpd2ps.512", &[], &arguments)
        })
    }

    /// `x` has 32 or 64 bits.
    pub(super) fn directed_from_integer(
        &self,
        rounding: Rounding,
        x: Value<'m>,
        signed: bool,
        to: Type<'m>,
    ) -> Value<'m> {
        let b = self.b;
        if self.has(Feature::Avx512) {
            let name = if signed {
                "llvm.x86.avx512.sitofp.round"
            } else {
                "llvm.x86.avx512.uitofp.round"
            };
            return self.in_registers(512 / x.bits(), &[x], |x| {
                let overloads = [to.with_lanes(x[0].lanes()), x[0].ty()];
                b.intrinsic(name, &overloads, &[x[0], self.control(rounding)])
            });
        }
        let double = self.lanes_of(ir::Type::F64, x);
        let widen =
            |word, signed| if signed { b.sitofp(word, double) } else { b.uitofp(word, double) };
        let exact = if x.bits() == 32 {
            widen(x, signed).into()
        } else {
            let [high, low] = [b.lshr_imm(x, 32), x].map(|word| b.trunc(word, b.int(32)));
            self.exact_sum(
                b.fmul(widen(high, signed), double.float(2f64.powi(32))),
                widen(low, false),
            )
        };
        self.round_exact(exact, rounding, to)
    }

    fn embedded(&self, op: FloatOp, rounding: Rounding, operands: &[Value<'m>]) -> Value<'m> {
        let instruction = match op {
            FloatOp::Add => "add",
            FloatOp::Sub => "sub",
            FloatOp::Mul => "mul",
            FloatOp::Div => "div",
            FloatOp::Sqrt => "sqrt",
            FloatOp::Fma => "vfmadd",
        };
        let bits = operands[0].bits();
        let name =
            format!("llvm.x86.avx512.{instruction}.{}.512", if bits == 32 { "ps" } else { "pd" });
        self.in_registers(512 / bits, operands, |operands| {
            self.b.intrinsic(&name, &[], &[operands, &[self.control(rounding)]].concat())
        })
    }

    /// AVX-512's rounding operand, with exceptions suppressed.
    fn control(&self, rounding: Rounding) -> Value<'m> {
        self.b.i32(match rounding {
            Rounding::Nearest => 8,
            Rounding::Down => 9,
            Rounding::Up => 10,
            Rounding::Zero => 11,
        })
    }

    /// Products of singles are exact as doubles. Their quotients and roots are not, but those
    /// that are inexact are too far from every single to be rounded onto one.
    fn through_doubles(
        &self,
        op: FloatOp,
        rounding: Rounding,
        operands: &[Value<'m>],
    ) -> Value<'m> {
        let (b, single) = (self.b, operands[0].ty());
        let double = self.lanes_of(ir::Type::F64, operands[0]);
        let wide: SmallVec<[_; 3]> = operands.iter().map(|&x| b.fpext(x, double)).collect();
        let (x, y) = match op {
            FloatOp::Add => (wide[0], wide[1]),
            FloatOp::Sub => (wide[0], b.fneg(wide[1])),
            FloatOp::Fma => (b.fmul(wide[0], wide[1]), wide[2]),
            _ => return self.round_exact(self.nearest(op, &wide).into(), rounding, single),
        };
        if rounding != Rounding::Down {
            return self.round_exact(self.exact_sum(x, y), rounding, single);
        }
        // Only this direction makes cancellation give -0, which the mirror image does by itself.
        let mirrored = self.round_exact(self.exact_sum(b.fneg(x), b.fneg(y)), Rounding::Up, single);
        b.fneg(mirrored)
    }

    /// `expf` floors a small product by adding it to a large constant. If the sum is within a
    /// factor of two of the constant, their difference is exact, and one more fused operation
    /// gives the sign of the rounding error.
    fn fma_down_near_constant(&self, rounding: Rounding, operands: [Value<'m>; 3]) -> Value<'m> {
        let (b, [x, y, z]) = (self.b, operands);
        let sum = self.nearest(FloatOp::Fma, &operands);
        let error = self.nearest(FloatOp::Fma, &[x, y, b.fsub(z, sum)]);
        let lowered = b.bitcast(b.add(b.to_bits(sum), b.ashr_imm(b.to_bits(error), 31)), x.ty());
        let above_half = b.sub(b.to_bits(sum), b.to_bits(b.fmul(z, z.ty().float(0.5))));
        let is_far = b.ugt(above_half, above_half.ty().constant(2 << 23));
        self.unless_any(is_far, lowered, || self.soft_float(FloatOp::Fma, rounding, &operands))
    }

    /// Knuth's two-sum.
    fn exact_sum(&self, x: Value<'m>, y: Value<'m>) -> Exact<'m> {
        let b = self.b;
        let nearest = b.fadd(x, y);
        let y_part = b.fsub(nearest, x);
        let error = b.fadd(b.fsub(x, b.fsub(nearest, y_part)), b.fsub(y, y_part));
        Exact { nearest, error: Some(error) }
    }

    fn round_exact(&self, exact: Exact<'m>, rounding: Rounding, to: Type<'m>) -> Value<'m> {
        let (b, double) = (self.b, exact.nearest.ty());
        let candidate = if to == double { exact.nearest } else { b.fptrunc(exact.nearest, to) };
        let widened = if to == double { candidate } else { b.fpext(candidate, double) };
        let (ours, theirs) = match exact.error {
            Some(error) => (b.fsub(widened, exact.nearest), error),
            None => (widened, exact.nearest),
        };
        let (too_low, too_high) = (b.flt(ours, theirs), b.fgt(ours, theirs));
        let bits = b.to_bits(candidate);
        let is_negative = b.slt_imm(bits, 0);
        let [outward, inward] = [1, u64::MAX].map(|step| bits.ty().constant(step));
        let (is_wrong, step) = match rounding {
            Rounding::Up => (too_low, b.select(is_negative, inward, outward)),
            Rounding::Down => (too_high, b.select(is_negative, outward, inward)),
            Rounding::Zero => (b.select(is_negative, too_low, too_high), inward),
            Rounding::Nearest => unreachable!("nearest is no direction"),
        };
        b.bitcast(b.select(is_wrong, b.add(bits, step), bits), to)
    }
}
