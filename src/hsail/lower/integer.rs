//! Arithmetic that takes integers, whole or packed. Its float forms are passed on.

use super::Lowerer;
use crate::hsail::Result;
use crate::hsail::types::Ty;
use crate::ir::{BinaryOp, Builder, FloatOp, Type, UnaryOp, Value};

/// The operations on two integers, given their signedness.
pub type Binary<'a> = fn(&mut Builder<'a>, Value, Value, bool) -> Value;

fn is_word_or_float(ty: Ty) -> bool {
    ty.is_word() || ty.is_float()
}

impl<'a> Lowerer<'a> {
    fn integers(&mut self, ty: Ty, operation: Binary<'a>) -> Result<()> {
        self.elementwise(ty, ty, |b, [x, y]| operation(b, x, y, ty.is_signed()))
    }

    fn by_sign(&mut self, ty: Ty, signed: BinaryOp, unsigned: BinaryOp) -> Result<()> {
        let op = if ty.is_signed() { signed } else { unsigned };
        self.elementwise(ty, ty, |b, [x, y]| b.binary(op, x, y))
    }

    /// `add`, `sub` and `mul`.
    pub(super) fn basic(
        &mut self,
        op: BinaryOp,
        float: FloatOp,
        saturating: Binary<'a>,
    ) -> Result<()> {
        match self.ty(Ty::is_arithmetic)? {
            ty if ty.is_float() => self.rounded::<2>(ty, float),
            ty if ty.is_packed() && self.flag("sat") => self.integers(ty, saturating),
            ty => self.by_sign(ty, op, op),
        }
    }

    pub(super) fn div(&mut self) -> Result<()> {
        match self.ty(is_word_or_float)? {
            ty if ty.is_float() => self.rounded::<2>(ty, FloatOp::Div),
            ty => self.by_sign(ty, BinaryOp::DivSigned, BinaryOp::DivUnsigned),
        }
    }

    pub(super) fn rem(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_word)?;
        self.by_sign(ty, BinaryOp::RemSigned, BinaryOp::RemUnsigned)
    }

    pub(super) fn extreme(&mut self, integer: Binary<'a>, float: BinaryOp) -> Result<()> {
        match self.ty(Ty::is_arithmetic)? {
            ty if ty.is_float() => self.exact(ty, |b, [x, y]| b.binary(float, x, y)),
            ty => self.integers(ty, integer),
        }
    }

    pub(super) fn mulhi(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_full_integer)?;
        self.integers(ty, Builder::mul_high)
    }

    pub(super) fn mad(&mut self) -> Result<()> {
        match self.ty(|ty| ty.is_word() || ty.is_scalar_float())? {
            ty if ty.is_float() => self.rounded::<3>(ty, FloatOp::Fma),
            ty => self.multiply_add(ty, false),
        }
    }

    /// The result is undefined for wider factors, so the full product serves.
    pub(super) fn multiply_24(&mut self, adds: bool, high: bool) -> Result<()> {
        let ty = self.ty(|ty| ty.is_word() && ty.bits() == 32)?;
        match adds {
            true => self.multiply_add(ty, high),
            false => self.compute(ty, [ty; 2], |b, [x, y]| multiply(b, ty, x, y, high)),
        }
    }

    fn multiply_add(&mut self, ty: Ty, high: bool) -> Result<()> {
        self.compute(ty, [ty; 3], |b, [x, y, z]| {
            let product = multiply(b, ty, x, y, high);
            b.add(z, product)
        })
    }

    /// `abs` and `neg`.
    pub(super) fn sign(
        &mut self,
        integer: fn(&mut Builder<'a>, Value) -> Value,
        float: UnaryOp,
    ) -> Result<()> {
        let ty = self.ty(|ty| ty.is_arithmetic() && (ty.is_signed() || ty.is_float()))?;
        self.elementwise(ty, ty, |b, [x]| match (ty.is_float(), ty.piece(), float) {
            (false, ..) => integer(b, x),
            (true, Type::I16, UnaryOp::FloatAbs) => b.mask(x, 0x7fff),
            (true, Type::I16, _) => b.binary_with(BinaryOp::Xor, x, 0x8000),
            (true, ..) => b.unary(float, x),
        })
    }

    pub(super) fn carry(&mut self, is_borrow: bool) -> Result<()> {
        let ty = self.ty(Ty::is_word)?;
        self.compute(ty, [ty; 2], |b, [x, y]| {
            let (_, carry) = if is_borrow {
                b.sub_with_borrow(x, y, None)
            } else {
                b.add_with_carry(x, y, None)
            };
            b.resize(carry, ty.piece(), false)
        })
    }
}

fn multiply(b: &mut Builder, ty: Ty, x: Value, y: Value, high: bool) -> Value {
    if high { b.mul_high(x, y, ty.is_signed()) } else { b.mul(x, y) }
}
