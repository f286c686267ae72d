//! Logic, shifts and bit fields.

use super::Lowerer;
use crate::hsail::Result;
use crate::hsail::types::{B1, B32, Ty, U32};
use crate::ir::library::Lanes;
use crate::ir::{BinaryOp, Builder, Predicate, Type, UnaryOp, Value};

fn is_logical(ty: Ty) -> bool {
    ty == B1 || ty.is_bit_word()
}

/// A field's position and length count modulo the width.
fn wrap(b: &mut Builder, ty: Ty, counts: [Value; 2]) -> [Value; 2] {
    counts.map(|count| b.mask(count, u64::from(ty.bits()) - 1))
}

impl Lowerer<'_> {
    /// The older dialect's compilers also write integer types for bits.
    fn bit_type(&mut self, is_allowed: fn(Ty) -> bool) -> Result<Ty> {
        let is_old = self.is_old();
        self.ty(|ty| is_allowed(ty) || (is_old && ty.is_word()))
    }

    pub(super) fn logic(&mut self, op: BinaryOp) -> Result<()> {
        let ty = self.bit_type(is_logical)?;
        self.compute(ty, [ty; 2], |b, [x, y]| b.binary(op, x, y))
    }

    pub(super) fn not(&mut self) -> Result<()> {
        let ty = self.bit_type(is_logical)?;
        self.compute(ty, [ty], |b, [x]| b.not(x))
    }

    pub(super) fn cmov(&mut self) -> Result<()> {
        let ty = self.bit_type(|ty| is_logical(ty) || ty.is_packed())?;
        if ty.is_packed() {
            return self.packed_cmov(ty);
        }
        self.compute(ty, [B1, ty, ty], |b, [condition, x, y]| b.select(condition, x, y))
    }

    pub(super) fn shift(&mut self, is_left: bool) -> Result<()> {
        let ty = self.ty(Ty::is_full_integer)?;
        let op = match is_left {
            true => BinaryOp::ShiftLeft,
            false if ty.is_signed() => BinaryOp::ShiftRightSigned,
            false => BinaryOp::ShiftRightUnsigned,
        };
        let [elements, count] = self.sources([ty, U32])?;
        let count = self.b.mask(count[0], u64::from(ty.element_bits) - 1);
        let shifted: Lanes =
            elements.iter().map(|&x| self.b.shift_wrapping(op, x, count)).collect();
        self.finish(ty, &shifted)
    }

    pub(super) fn popcount(&mut self) -> Result<()> {
        let (_, ty) = (self.exact_type(U32)?, self.bit_type(Ty::is_bit_word)?);
        self.compute(U32, [ty], |b, [x]| {
            let count = b.unary(UnaryOp::CountOnes, x);
            b.resize(count, Type::I32, false)
        })
    }

    /// `firstbit` counts from the top, and `lastbit` from the bottom.
    pub(super) fn find_bit(&mut self, is_first: bool) -> Result<()> {
        let (_, ty) = (self.exact_type(U32)?, self.ty(Ty::is_word)?);
        self.compute(U32, [ty], |b, [x]| {
            let skipped = match is_first {
                true => b.leading_sign_bits(x, ty.is_signed()),
                false => b.unary(UnaryOp::TrailingZeros, x),
            };
            let skipped = b.resize(skipped, Type::I32, false);
            let is_missing = b.compare_with(Predicate::Equal, skipped, ty.bits().into());
            b.replace_if(is_missing, u64::MAX, skipped)
        })
    }

    pub(super) fn bitrev(&mut self) -> Result<()> {
        let ty = self.bit_type(Ty::is_bit_word)?;
        self.compute(ty, [ty], |b, [x]| b.unary(UnaryOp::ReverseBits, x))
    }

    pub(super) fn bitselect(&mut self) -> Result<()> {
        let ty = self.bit_type(Ty::is_bit_word)?;
        self.compute(ty, [ty; 3], |b, [mask, x, y]| b.select_by_mask(mask, x, y))
    }

    pub(super) fn bitextract(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_word)?;
        self.compute(ty, [ty, U32, U32], |b, [x, position, length]| {
            let [position, length] = wrap(b, ty, [position, length]);
            b.extract_field(x, position, length, ty.is_signed())
        })
    }

    pub(super) fn bitinsert(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_word)?;
        self.compute(ty, [ty, ty, U32, U32], |b, [base, field, position, length]| {
            let [position, length] = wrap(b, ty, [position, length]);
            b.insert_field(base, field, position, length)
        })
    }

    pub(super) fn bitmask(&mut self) -> Result<()> {
        let ty = self.bit_type(Ty::is_bit_word)?;
        self.compute(ty, [U32; 2], |b, counts| {
            let [position, length] = wrap(b, ty, counts);
            b.field_mask(ty.piece(), position, length)
        })
    }

    /// `bitalign` and `bytealign`, whose counts are in units of so many bits.
    pub(super) fn align(&mut self, unit: u32) -> Result<()> {
        let ty = self.exact_type(B32)?;
        self.compute(ty, [ty; 3], |b, [low, high, count]| {
            let count = b.shift_left(count, unit.ilog2());
            let count = b.mask(count, 31);
            b.funnel_shift(low, high, count, false)
        })
    }
}
