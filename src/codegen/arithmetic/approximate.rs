//! The approximate functions, each as short as the PTX ISA's error bound for it allows.
//!
//! Polynomials list their coefficients from the constant term up, and are minimax fits.

use std::f64::consts::{FRAC_1_PI, PI};

use super::Emitter;
use crate::codegen::llvm::{Feature, Value};
use crate::ir::{Approximation, FloatOp};

/// 2^x on [-0.5, 0.5], within 1.1 units in the last place.
const EXP2: [f64; 6] =
    [1.0, 0.693_146_8, 0.240_222_36, 0.055_508_915, 0.009_671_767, 0.001_322_571_4];

/// log2(1 + x) / x on [-0.25, 0.5]. The product with x is within 4.6e-8.
const LOG2: [f64; 8] = [
    1.442_695_9,
    -0.721_352_1,
    0.480_801_94,
    -0.360_261,
    0.290_806_26,
    -0.251_942_7,
    0.201_281_73,
    -0.090_879_48,
];

/// sin(x) / x in x², up to π/2. It ends 8e-8 too high, so that the clamped peak is exactly 1.
const SINE: [f64; 5] = [1.0, -0.166_666_57, 0.008_333_017, -0.000_198_066, 2.601_395_4e-6];

/// The [7/6] Padé approximant of tanh(x) / x in x². It reaches 1 just before x = 5.
const TANH: [[f64; 4]; 2] =
    [[135_135.0, 17_325.0, 378.0, 1.0], [135_135.0, 62_370.0, 3_150.0, 28.0]];

/// Adding this rounds a small number to an integer, which the low bits of the sum then hold.
const ROUNDER: f64 = 12_582_912.0;

/// AVX-512's operand for "round as usual".
const CURRENT_ROUNDING: u32 = 4;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn approximate(&self, function: Approximation, x: Value<'m>) -> Value<'m> {
        let b = self.b;
        let avx512 = self.has(Feature::Avx512);
        let by_register = |emit: fn(&Self, Value<'m>) -> Value<'m>| {
            let width = x.lanes().next_power_of_two().clamp(4, 16);
            self.in_registers(width, &[x], |x| emit(self, x[0]))
        };
        let root = || self.nearest(FloatOp::Sqrt, &[x]);
        // The 12-bit estimates before AVX-512 need two steps and ignore subnormals, which makes
        // them no faster than the divider.
        match function {
            Approximation::Reciprocal if avx512 => by_register(Self::reciprocal_avx512),
            Approximation::Reciprocal => b.fdiv(x.ty().float(1.0), x),
            Approximation::ReciprocalSqrt if avx512 => by_register(Self::reciprocal_sqrt_avx512),
            Approximation::ReciprocalSqrt => b.fdiv(x.ty().float(1.0), root()),
            Approximation::Sqrt => root(),
            Approximation::Exp2 if avx512 => by_register(Self::exp2_avx512),
            Approximation::Exp2 => self.exp2(x),
            Approximation::Log2 if avx512 => by_register(Self::log2_avx512),
            Approximation::Log2 => self.log2(x),
            Approximation::Sin => self.sine(x, false),
            Approximation::Cos => self.sine(x, true),
            Approximation::Tanh => self.tanh(x),
        }
    }

    fn reciprocal_avx512(&self, x: Value<'m>) -> Value<'m> {
        let estimate = self.avx512("rcp14", &[x], false);
        let residual = self.multiply_add(self.b.fneg(x), estimate, x.ty().float(1.0));
        let refined = self.multiply_add(estimate, residual, estimate);
        // Refining an estimate of zero or infinity gives NaN.
        self.b.select(self.b.unordered(refined, refined), estimate, refined)
    }

    fn reciprocal_sqrt_avx512(&self, x: Value<'m>) -> Value<'m> {
        let (b, one) = (self.b, x.ty().float(1.0));
        let estimate = self.avx512("rsqrt14", &[x], false);
        let residual = self.multiply_add(b.fneg(b.fmul(x, estimate)), estimate, one);
        // An estimate of zero or infinity makes the residual NaN, and survives a positive one.
        self.multiply_add(
            b.fmul(estimate, x.ty().float(0.5)),
            self.less_or(residual, one),
            estimate,
        )
    }

    fn exp2_avx512(&self, x: Value<'m>) -> Value<'m> {
        const TO_NEAREST_INTEGER: u32 = 8;
        let fraction = self.avx512("mask.reduce", &[x, self.b.i32(TO_NEAREST_INTEGER)], true);
        self.avx512(
            "mask.scalef",
            &[self.polynomial(&EXP2, fraction), self.b.fsub(x, fraction)],
            true,
        )
    }

    fn exp2(&self, x: Value<'m>) -> Value<'m> {
        let (b, ty) = (self.b, x.ty());
        let x = self.clamp(x, 160.0);
        // The power of two comes in two halves, each with its bias, to reach the subnormals.
        let rounder = ty.float(ROUNDER + 2.0 * 127.0);
        let rounded = b.fadd(x, rounder);
        let mantissa = self.polynomial(&EXP2, b.fsub(x, b.fsub(rounded, rounder)));
        let first = b.lshr_imm(b.to_bits(rounded), 1);
        let second = b.sub(b.to_bits(rounded), first);
        let [first, second] = [first, second].map(|half| b.bitcast(b.shl_imm(half, 23), ty));
        b.fmul(b.fmul(mantissa, first), second)
    }

    fn log2_avx512(&self, x: Value<'m>) -> Value<'m> {
        const AROUND_ONE_AND_NAN_IF_NEGATIVE: u32 = 0b1111;
        let control = self.b.i32(AROUND_ONE_AND_NAN_IF_NEGATIVE);
        let mantissa = self.avx512("mask.getmant", &[x, control], true);
        let [whole, part] = [x, mantissa].map(|v| self.avx512("mask.getexp", &[v], true));
        self.log2_of_parts(mantissa, self.b.fsub(whole, part))
    }

    fn log2(&self, x: Value<'m>) -> Value<'m> {
        let (b, ty) = (self.b, x.ty());
        let is_subnormal = b.flt(x, ty.float(f32::MIN_POSITIVE.into()));
        let bits = b.to_bits(b.select(is_subnormal, b.fmul(x, ty.float(2f64.powi(23))), x));
        let exponent = b.ashr_imm(b.sub(bits, b.to_bits(ty.float(0.75))), 23);
        let mantissa = b.bitcast(b.sub(bits, b.shl_imm(exponent, 23)), ty);
        let exponent =
            b.fsub(b.sitofp(exponent, ty), b.select(is_subnormal, ty.float(23.0), ty.zero()));
        let finite = self.log2_of_parts(mantissa, exponent);
        let positive = b.select(b.feq(x, ty.float(f64::INFINITY)), x, finite);
        let other = b.select(b.feq(x, ty.zero()), ty.float(f64::NEG_INFINITY), ty.float(f64::NAN));
        b.select(b.fgt(x, ty.zero()), positive, other)
    }

    /// The mantissa is in [0.75, 1.5).
    fn log2_of_parts(&self, mantissa: Value<'m>, exponent: Value<'m>) -> Value<'m> {
        let offset = self.b.fsub(mantissa, mantissa.ty().float(1.0));
        self.multiply_add(self.polynomial(&LOG2, offset), offset, exponent)
    }

    /// Takes away the nearest zero of the function, and flips the sign at every other one.
    fn sine(&self, x: Value<'m>, cosine: bool) -> Value<'m> {
        // Its products with small integers are exact, fused or not.
        const PI_HIGH: f64 = 3.140_625;
        let (b, ty) = (self.b, x.ty());
        let [inverse, half, rounder] = [FRAC_1_PI, 0.5, ROUNDER].map(|number| ty.float(number));
        let rounded = if cosine {
            b.fadd(self.multiply_add(x, inverse, half), rounder)
        } else {
            self.multiply_add(x, inverse, rounder)
        };
        let turns = b.fsub(rounded, rounder);
        let turns = if cosine { b.fsub(turns, half) } else { turns };
        let angle = [PI_HIGH, PI - PI_HIGH]
            .into_iter()
            .fold(x, |angle, part| self.multiply_add(turns, ty.float(-part), angle));
        let value = b.fmul(angle, self.polynomial(&SINE, b.fmul(angle, angle)));
        let signed = b.xor(b.to_bits(value), b.shl_imm(b.to_bits(rounded), 31));
        self.clamp(b.bitcast(signed, ty), 1.0)
    }

    fn tanh(&self, x: Value<'m>) -> Value<'m> {
        let b = self.b;
        let x = self.clamp(x, 5.0);
        let square = b.fmul(x, x);
        let [above, below] = TANH.map(|coefficients| self.polynomial(&coefficients, square));
        self.clamp(b.fmul(x, b.fdiv(above, below)), 1.0)
    }

    /// Calls `llvm.x86.avx512.<name>` on all lanes of one register. Some of those take a rounding
    /// operand in their widest form.
    fn avx512(&self, name: &str, operands: &[Value<'m>], rounds: bool) -> Value<'m> {
        let (b, ty) = (self.b, operands[0].ty());
        let mut arguments = [operands, &[ty.zero(), b.int(ty.lanes().max(8)).all_ones()]].concat();
        if rounds && ty.lanes() == 16 {
            arguments.push(b.i32(CURRENT_ROUNDING));
        }
        b.intrinsic(&format!("llvm.x86.avx512.{name}.ps.{}", ty.lanes() * 32), &[], &arguments)
    }

    fn polynomial(&self, coefficients: &[f64], x: Value<'m>) -> Value<'m> {
        let terms = coefficients.iter().rev().map(|&coefficient| x.ty().float(coefficient));
        terms.reduce(|sum, term| self.multiply_add(sum, x, term)).expect("there are coefficients")
    }

    /// Fused where that is fast.
    fn multiply_add(&self, x: Value<'m>, y: Value<'m>, z: Value<'m>) -> Value<'m> {
        if self.has(Feature::Fma) {
            self.nearest(FloatOp::Fma, &[x, y, z])
        } else {
            self.b.fadd(self.b.fmul(x, y), z)
        }
    }

    /// Limits the magnitude, and keeps a NaN.
    fn clamp(&self, x: Value<'m>, limit: f64) -> Value<'m> {
        self.less_or(x.ty().float(limit), self.greater_or(x.ty().float(-limit), x))
    }
}
