//! Float arithmetic. An `f16` computes as an `F32`, which is wide enough to round twice.

use super::Lowerer;
use crate::hsail::Result;
use crate::hsail::types::{B1, F16, F32, Ty, U32};
use crate::ir::Rounding::{self, Down, Nearest};
use crate::ir::library::{FloatClass, NarrowFloat};
use crate::ir::{Approximation, BinaryOp, Builder, FloatOp, Op, Predicate, Type, UnaryOp, Value};

/// The `F32` or `F64` of an element.
pub fn widen(b: &mut Builder, x: Value, flush: bool) -> Value {
    if b.type_of(x) != Type::I16 {
        return b.flush_if(flush, x);
    }
    let x = if flush { b.flush_narrow(x, NarrowFloat::HALF) } else { x };
    b.widen_float(x, NarrowFloat::HALF)
}

/// An `F32` or `F64` as an element of `ty`.
pub fn narrow(b: &mut Builder, x: Value, ty: Ty, rounding: Rounding, flush: bool) -> Value {
    if ty.element() != F16 {
        let x = b.resize_float(x, ty.piece(), rounding);
        return b.flush_if(flush, x);
    }
    let half = b.narrow_float(x, NarrowFloat::HALF, rounding.into());
    if flush { b.flush_narrow(half, NarrowFloat::HALF) } else { half }
}

/// The bits of an element's fraction.
fn fraction_bits(ty: Ty) -> u32 {
    match ty.element() {
        F16 => half::f16::MANTISSA_DIGITS - 1,
        F32 => f32::MANTISSA_DIGITS - 1,
        _ => f64::MANTISSA_DIGITS - 1,
    }
}

impl<'a> Lowerer<'a> {
    fn floats<const N: usize>(
        &mut self,
        ty: Ty,
        rounding: Rounding,
        operation: impl Fn(&mut Builder<'a>, [Value; N]) -> Value,
    ) -> Result<()> {
        let flush = self.flag("ftz");
        self.elementwise(ty, ty, |b, sources: [Value; N]| {
            let sources = sources.map(|source| widen(b, source, flush));
            let result = operation(b, sources);
            narrow(b, result, ty, rounding, flush)
        })
    }

    /// An operation whose result needs no rounding.
    pub(super) fn exact<const N: usize>(
        &mut self,
        ty: Ty,
        operation: impl Fn(&mut Builder<'a>, [Value; N]) -> Value,
    ) -> Result<()> {
        self.floats(ty, Nearest, operation)
    }

    pub(super) fn rounded<const N: usize>(&mut self, ty: Ty, op: FloatOp) -> Result<()> {
        let rounding = self.rounding();
        self.floats(ty, rounding, |b, sources: [Value; N]| match sources[..] {
            [x, y, z] if ty == F16 && rounding == Nearest => {
                b.narrow_fma([x, y, z], NarrowFloat::HALF)
            }
            _ => b.float(op, rounding, &sources),
        })
    }

    pub(super) fn fma(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_scalar_float)?;
        self.rounded::<3>(ty, FloatOp::Fma)
    }

    pub(super) fn sqrt(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_float)?;
        self.rounded::<1>(ty, FloatOp::Sqrt)
    }

    pub(super) fn round(&mut self, rounding: Rounding) -> Result<()> {
        let ty = self.ty(Ty::is_float)?;
        self.exact(ty, |b, [x]| b.unary(UnaryOp::Round(rounding), x))
    }

    pub(super) fn fract(&mut self) -> Result<()> {
        let (ty, rounding) = (self.ty(Ty::is_float)?, self.rounding());
        let below_one = 1.0 - 0.5f64.powi(fraction_bits(ty) as i32 + 1);
        self.floats(ty, rounding, |b, [x]| {
            let floor = b.unary(UnaryOp::Round(Down), x);
            let difference = b.float(FloatOp::Sub, rounding, &[x, floor]);
            // Rounding down makes the fraction of a whole number -0.
            let fraction = b.unary(UnaryOp::FloatAbs, difference);
            let [zero, most] = [0.0, below_one].map(|it| b.float_constant(b.type_of(x), it));
            let capped = b.extreme_or_nan(BinaryOp::FloatMin, fraction, most);
            let [is_zero, is_infinite] =
                [FloatClass::Zero, FloatClass::Infinite].map(|it| b.is_in_classes(x, it, it));
            let (keeps_sign, signed_zero) =
                (b.or(is_zero, is_infinite), b.binary(BinaryOp::CopySign, zero, x));
            b.select(keeps_sign, signed_zero, capped)
        })
    }

    pub(super) fn copysign(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_float)?;
        self.elementwise(ty, ty, |b, [magnitude, sign]| match ty.element() {
            F16 => {
                let mask = b.constant(Type::I16, 0x8000);
                b.select_by_mask(mask, sign, magnitude)
            }
            _ => b.binary(BinaryOp::CopySign, magnitude, sign),
        })
    }

    /// The mask's bits are for the signalling and quiet NaNs, then from -∞ up to +∞.
    pub(super) fn class(&mut self) -> Result<()> {
        let (_, ty) = (self.exact_type(B1)?, self.ty(Ty::is_scalar_float)?);
        let (normal, largest) = (1 << fraction_bits(ty), ty.piece().mask() >> 1);
        let (infinite, quiet) = (largest + 1 - normal, normal / 2);
        self.compute(B1, [ty, U32], |b, [x, mask]| {
            let bits = b.to_bits(x);
            let (magnitude, is_negative) = (b.mask(bits, largest), b.is_negative(bits));
            let mut class = b.constant(Type::I32, 0x002);
            for (end, negative, positive) in [
                (infinite + quiet, 0x001, 0x001),
                (infinite + 1, 0x004, 0x200),
                (infinite, 0x008, 0x100),
                (normal, 0x010, 0x080),
                (1, 0x020, 0x040),
            ] {
                let is_below = b.compare_with(Predicate::LessUnsigned, magnitude, end);
                let below = b.select_bits(is_negative, Type::I32, negative, positive);
                class = b.select(is_below, below, class);
            }
            let chosen = b.and(class, mask);
            b.compare_with(Predicate::NotEqual, chosen, 0)
        })
    }

    /// The native functions, which are exact in `f64`.
    pub(super) fn approximate(&mut self, function: Approximation) -> Result<()> {
        use Approximation::{Reciprocal, ReciprocalSqrt, Sqrt};
        let has_all_types = matches!(function, Reciprocal | ReciprocalSqrt | Sqrt);
        let ty = self.ty(|ty| ty == F32 || (has_all_types && ty.is_scalar_float()))?;
        self.exact(ty, |b, [x]| {
            if b.type_of(x) == Type::F32 {
                return b.emit(Op::Approximate(function), Type::F32, &[x]);
            }
            let x = if function == Reciprocal { x } else { b.float(FloatOp::Sqrt, Nearest, &[x]) };
            if function == Sqrt { x } else { b.reciprocal(x, Nearest) }
        })
    }
}
