//! Floating-point arithmetic. Halves compute as `F32`, which is wide enough that rounding twice
//! changes no sum or product.

use super::Lowerer;
use super::modifiers::ROUNDINGS;
use crate::ir::Rounding::{self, Nearest};
use crate::ir::library::{FloatClass, Lanes, NarrowFloat};
use crate::ir::{Approximation, BinaryOp, Builder, FloatOp, Op, Predicate, Type, UnaryOp, Value};
use crate::ptx::Result;
use crate::ptx::scalar::Class;
use crate::ptx::scalar::Scalar::{self, Bf16, Bf16x2, F16, F16x2, F32, F32x2, F64, Pred};

const FLOATS: &[Scalar] = &[F32, F64, F16, F16x2, Bf16, Bf16x2];
const WITH_PAIRS: &[Scalar] = &[F32, F64, F16, F16x2, Bf16, Bf16x2, F32x2];

/// The format of a lane, if it is narrower than `F32`.
pub fn half_format(ty: Scalar) -> Option<NarrowFloat> {
    match ty.lane() {
        F16 => Some(NarrowFloat::HALF),
        Bf16 => Some(NarrowFloat::BRAIN),
        _ => None,
    }
}

/// Each lane of an operand as an `F32` or `F64`.
pub fn unpack_floats(b: &mut Builder, packed: Value, ty: Scalar, flush: bool) -> Lanes {
    let lanes = b.split(packed, ty.lane().ir()).into_iter();
    let unpack = |lane| match half_format(ty) {
        Some(format) => {
            let lane = if flush { b.flush_narrow(lane, format) } else { lane };
            b.widen_float(lane, format)
        }
        None => b.flush_if(flush, lane),
    };
    lanes.map(unpack).collect()
}

/// The inverse of [`unpack_floats`], which rounds to nearest.
pub fn pack_floats(b: &mut Builder, lanes: &[Value], ty: Scalar, flush: bool) -> Value {
    let pack = |&lane| match half_format(ty) {
        Some(format) => {
            let lane = b.narrow_float(lane, format, Nearest.into());
            if flush { b.flush_narrow(lane, format) } else { lane }
        }
        None => b.flush_if(flush, lane),
    };
    let lanes: Lanes = lanes.iter().map(pack).collect();
    b.join(&lanes, ty.ir())
}

fn approximate(b: &mut Builder, function: Approximation, a: Value) -> Value {
    b.emit(Op::Approximate(function), Type::F32, &[a])
}

impl Lowerer<'_> {
    /// Whether the instruction's first type is a float.
    pub(super) fn is_float(&self) -> bool {
        self.peek_type().is_some_and(|ty| ty.lane() == Bf16 || ty.lane().class() == Class::Float)
    }

    /// Applies `op` to each lane of sources of the given types.
    fn float_lanes(
        &mut self,
        ty: Scalar,
        source_types: &[Scalar],
        flush: bool,
        op: impl Fn(&mut Builder, &[Value]) -> Value,
    ) -> Result<()> {
        let operands = self.operand_list(source_types.len() + 1)?;
        let mut sources = smallvec::SmallVec::<[Lanes; 3]>::new();
        for (operand, &ty) in operands[1..].iter().zip(source_types) {
            let packed = self.read(operand, ty)?;
            sources.push(unpack_floats(&mut self.b, packed, ty, flush));
        }
        let lanes: Lanes = (0..sources[0].len())
            .map(|lane| op(&mut self.b, &sources.iter().map(|all| all[lane]).collect::<Lanes>()))
            .collect();
        let result = pack_floats(&mut self.b, &lanes, ty, flush);
        self.write(&operands[0], ty, result)
    }

    /// `add`, `sub`, `mul`, `fma` and `mad`.
    pub(super) fn float_arithmetic(&mut self, op: FloatOp) -> Result<()> {
        let is_mad = self.opcode == "mad";
        let ty = self.ty(if is_mad { &[F32, F64] } else { WITH_PAIRS })?;
        let half = half_format(ty);
        let roundings = if half.is_some() { &ROUNDINGS[..1] } else { ROUNDINGS };
        let rounding = match op {
            // Before ISA 3.2 a `mad` could leave its rounding unsaid.
            FloatOp::Fma if !is_mad => self.required(roundings)?,
            _ => self.choice(roundings).unwrap_or(Nearest),
        };
        // In mixed precision, all but the last source are halves.
        let is_mixed = ty == F32 && op != FloatOp::Mul && !is_mad && self.peek_type().is_some();
        let first = if is_mixed { self.ty(&[F16, Bf16])? } else { ty };
        let types = [first, first, ty];
        let flush = !is_mixed && self.flushes(ty);
        let saturates = matches!(ty, F32 | F16 | F16x2) && self.flag(".sat");
        let rectifies = op == FloatOp::Fma && half.is_some() && !saturates && self.flag(".relu");
        self.float_lanes(ty, &types[usize::from(op != FloatOp::Fma)..], flush, |b, sources| {
            let result = match (half, sources) {
                (Some(format), &[x, y, z]) => b.narrow_fma([x, y, z], format),
                _ => b.float(op, rounding, sources),
            };
            match (saturates, rectifies) {
                (true, _) => b.clamp_to_unit(result),
                (_, true) => b.rectify(result),
                _ => result,
            }
        })
    }

    /// Claims a rounding mode, or gives `None` for `.approx`.
    fn rounding_or_approximate(&mut self, may_approximate: bool) -> Result<Option<Rounding>> {
        if may_approximate && self.flag(".approx") {
            return Ok(None);
        }
        self.required(ROUNDINGS).map(Some)
    }

    pub(super) fn float_div(&mut self) -> Result<()> {
        let ty = self.ty(&[F32, F64])?;
        let rounding = match ty == F32 && self.flag(".full") {
            true => Some(Nearest),
            false => self.rounding_or_approximate(ty == F32)?,
        };
        let flush = self.flushes(ty);
        self.float_lanes(ty, &[ty; 2], flush, |b, sources| {
            let mut divisor = sources[1];
            if rounding.is_none() {
                // The ISA has the reciprocal of a divisor above 2^126 underflow to zero.
                let magnitude = b.unary(UnaryOp::FloatAbs, divisor);
                let limit = b.float_constant(Type::F32, 2f64.powi(126));
                let is_huge = b.compare(Predicate::FloatLess, limit, magnitude);
                let infinite = b.float(FloatOp::Mul, Nearest, &[divisor, limit]);
                divisor = b.select(is_huge, infinite, divisor);
            }
            b.float(FloatOp::Div, rounding.unwrap_or(Nearest), &[sources[0], divisor])
        })
    }

    pub(super) fn rcp(&mut self) -> Result<()> {
        let ty = self.ty(&[F32, F64])?;
        let rounding = self.rounding_or_approximate(true)?;
        if ty == F64 && rounding.is_none() {
            self.require(".ftz")?;
            return self.coarse_double(|b, a| b.reciprocal(a, Nearest));
        }
        let flush = self.flushes(ty) || self.flag(".ftz");
        self.float_lanes(ty, &[ty], flush, |b, a| match rounding {
            Some(rounding) => b.reciprocal(a[0], rounding),
            None => approximate(b, Approximation::Reciprocal, a[0]),
        })
    }

    pub(super) fn sqrt(&mut self) -> Result<()> {
        let ty = self.ty(&[F32, F64])?;
        let (rounding, flush) = (self.rounding_or_approximate(ty == F32)?, self.flushes(ty));
        self.float_lanes(ty, &[ty], flush, |b, a| match rounding {
            Some(rounding) => b.float(FloatOp::Sqrt, rounding, a),
            None => approximate(b, Approximation::Sqrt, a[0]),
        })
    }

    pub(super) fn rsqrt(&mut self) -> Result<()> {
        if self.peek_type() != Some(F64) {
            return self.approximation(Approximation::ReciprocalSqrt);
        }
        self.ty(&[F64])?;
        self.require(".approx")?;
        let reciprocal_root = |b: &mut Builder, a| {
            let root = b.float(FloatOp::Sqrt, Nearest, &[a]);
            b.reciprocal(root, Nearest)
        };
        if self.flag(".ftz") {
            return self.coarse_double(reciprocal_root);
        }
        self.float_lanes(F64, &[F64], false, |b, a| reciprocal_root(b, a[0]))
    }

    /// The `.approx.ftz.f64` instructions see and give only the upper word.
    fn coarse_double(&mut self, op: impl Fn(&mut Builder, Value) -> Value) -> Result<()> {
        let upper_word = |b: &mut Builder, a| {
            let bits = b.to_bits(a);
            let upper = b.mask(bits, u64::MAX << 32);
            b.bitcast(upper, Type::F64)
        };
        self.float_lanes(F64, &[F64], true, |b, a| {
            let coarse = upper_word(b, a[0]);
            let result = op(b, coarse);
            upper_word(b, result)
        })
    }

    /// `sin`, `cos`, `lg2`, `ex2`, `tanh` and `rsqrt`.
    pub(super) fn approximation(&mut self, function: Approximation) -> Result<()> {
        let has_halves = matches!(function, Approximation::Exp2 | Approximation::Tanh);
        let ty = self.ty(if has_halves { &[F32, F16, F16x2, Bf16, Bf16x2] } else { &[F32] })?;
        self.require(".approx")?;
        let flush = match (function, ty.lane()) {
            (Approximation::Tanh, _) | (_, F16) => false,
            (_, Bf16) => self.require(".ftz").map(|()| true)?,
            _ => self.flushes(ty),
        };
        self.float_lanes(ty, &[ty], flush, |b, a| approximate(b, function, a[0]))
    }

    /// `abs` and `neg`.
    pub(super) fn float_sign(&mut self, op: UnaryOp) -> Result<()> {
        let ty = self.ty(FLOATS)?;
        let flush = self.flushes(ty);
        self.float_lanes(ty, &[ty], flush, |b, a| b.unary(op, a[0]))
    }

    /// `min` and `max`.
    pub(super) fn float_extreme(&mut self, op: BinaryOp) -> Result<()> {
        let ty = self.ty(FLOATS)?;
        let count = if ty == F32 && self.operands.len() == 4 { 3 } else { 2 };
        let (flush, keeps_nan) = (self.flushes(ty), ty != F64 && self.flag(".NaN"));
        let xors_signs = ty != F64 && count == 2 && self.flag(".xorsign");
        let is_absolute = match xors_signs {
            true => self.require(".abs").map(|()| true)?,
            false => count == 3 && self.flag(".abs"),
        };
        self.float_lanes(ty, &[ty; 3][..count], flush, |b, sources| {
            let compared = |&a| if is_absolute { b.unary(UnaryOp::FloatAbs, a) } else { a };
            let compared: Lanes = sources.iter().map(compared).collect();
            let extreme =
                compared[1..].iter().fold(compared[0], |extreme, &next| match keeps_nan {
                    true => b.extreme_or_nan(op, extreme, next),
                    false => b.binary(op, extreme, next),
                });
            if !xors_signs {
                return extreme;
            }
            let [x, y] = [sources[0], sources[1]].map(|source| b.to_bits(source));
            let sign = b.xor(x, y);
            let sign = b.bitcast(sign, Type::F32);
            let (signed, is_nan) = (b.binary(BinaryOp::CopySign, extreme, sign), b.is_nan(extreme));
            b.select(is_nan, extreme, signed)
        })
    }

    pub(super) fn copysign(&mut self) -> Result<()> {
        let ty = self.ty(&[F32, F64])?;
        self.float_lanes(ty, &[ty; 2], false, |b, a| b.binary(BinaryOp::CopySign, a[1], a[0]))
    }

    pub(super) fn testp(&mut self) -> Result<()> {
        use FloatClass::{Infinite, Nan, Normal, Subnormal, Zero};
        let (first, last) = self.required(&[
            (".finite", (Zero, Normal)),
            (".infinite", (Infinite, Infinite)),
            (".number", (Zero, Infinite)),
            (".notanumber", (Nan, Nan)),
            (".normal", (Normal, Normal)),
            (".subnormal", (Subnormal, Subnormal)),
        ])?;
        let ty = self.ty(&[F32, F64])?;
        let (p, [a]) = self.sources([ty])?;
        let mut result = self.b.is_in_classes(a, first, last);
        if first == Normal {
            // The ISA counts the zeros as normal numbers.
            let is_zero = self.b.is_in_classes(a, Zero, Zero);
            result = self.b.or(result, is_zero);
        }
        self.write(p, Pred, result)
    }
}
