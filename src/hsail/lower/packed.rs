//! The instructions that rearrange packed elements, and the multimedia ones.

use super::Lowerer;
use super::operands::small_constant;
use crate::hsail::types::{B32, F32, Kind, Ty, U8X4, U16X2, U32};
use crate::hsail::{Result, fail};
use crate::ir::library::Lanes;
use crate::ir::{Predicate, Rounding, Type};

fn is_short_packed(ty: Ty) -> bool {
    ty.is_packed() && ty.bits() <= 64
}

/// Whether `scalar` can carry an element of `packed`.
fn carries(scalar: Ty, packed: Ty) -> bool {
    match packed.is_float() {
        true => scalar == packed.element(),
        false => scalar.is_word() && scalar.bits() >= packed.element_bits,
    }
}

impl Lowerer<'_> {
    pub(super) fn packed_cmov(&mut self, ty: Ty) -> Result<()> {
        let [mask, x, y] = self.sources([Ty { kind: Kind::Unsigned, ..ty }, ty, ty])?;
        let element = |lane: usize| {
            let is_set = self.b.compare_with(Predicate::NotEqual, mask[lane], 0);
            self.b.select(is_set, x[lane], y[lane])
        };
        let elements: Lanes = (0..mask.len()).map(element).collect();
        self.finish(ty, &elements)
    }

    pub(super) fn shuffle(&mut self) -> Result<()> {
        let ty = self.ty(is_short_packed)?;
        let [x, y, selector] = self.sources([ty, ty, B32])?;
        let Some(selector) = self.b.function.constant(selector[0]) else {
            return fail(self.operands[3].span, "expected a constant");
        };
        let element = |lane: u32| {
            let index = (selector >> (lane * ty.lanes.ilog2())) as usize % x.len();
            if lane < ty.lanes / 2 { x[index] } else { y[index] }
        };
        self.finish(ty, &(0..ty.lanes).map(element).collect::<Lanes>())
    }

    /// `unpacklo` and `unpackhi`.
    pub(super) fn interleave(&mut self, is_high: bool) -> Result<()> {
        let ty = self.ty(is_short_packed)?;
        let [x, y] = self.sources([ty; 2])?;
        let half = x.len() / 2;
        let lanes = if is_high { half..x.len() } else { 0..half };
        self.finish(ty, &lanes.flat_map(|lane| [x[lane], y[lane]]).collect::<Lanes>())
    }

    pub(super) fn pack(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_packed)?;
        let scalar = self.ty(|scalar| carries(scalar, ty))?;
        let [mut elements, value, index] = self.sources([ty, scalar, U32])?;
        let value = self.b.resize(value[0], ty.piece(), false);
        let index = self.b.mask(index[0], u64::from(ty.lanes) - 1);
        for (lane, element) in (0..).zip(&mut elements) {
            let is_here = self.b.compare_with(Predicate::Equal, index, lane);
            *element = self.b.select(is_here, value, *element);
        }
        self.finish(ty, &elements)
    }

    pub(super) fn unpack(&mut self) -> Result<()> {
        let scalar = self.ty(|ty| ty.is_word() || ty.is_scalar_float())?;
        let ty = self.ty(|ty| ty.is_packed() && carries(scalar, ty))?;
        let [elements, index] = self.sources([ty, U32])?;
        let index = self.b.mask(index[0], u64::from(ty.lanes) - 1);
        let element = self.b.pick(&elements, index);
        let value = self.b.resize(element, scalar.piece(), ty.is_signed());
        self.finish(scalar, &[value])
    }

    pub(super) fn packcvt(&mut self) -> Result<()> {
        let (ty, from) = (self.exact_type(U8X4)?, self.exact_type(F32)?);
        let sources = self.sources([from; 4])?;
        let bytes =
            sources.map(|x| self.b.float_to_integer(x[0], Rounding::Nearest, Type::I8, false));
        self.finish(ty, &bytes)
    }

    pub(super) fn unpackcvt(&mut self) -> Result<()> {
        let (ty, from) = (self.exact_type(F32)?, self.exact_type(U8X4)?);
        let [bytes, _] = self.sources([from, U32])?;
        let byte = bytes[small_constant(&self.operands[2], 3)? as usize];
        let value = self.b.integer_to_float(byte, false, Type::F32, Rounding::Nearest);
        self.finish(ty, &[value])
    }

    pub(super) fn lerp(&mut self) -> Result<()> {
        let ty = self.exact_type(U8X4)?;
        let sources = self.sources([ty; 3])?;
        let b = &mut self.b;
        let bytes = [0, 1, 2, 3].map(|lane| {
            let [x, y, z] = sources.each_ref().map(|it| b.resize(it[lane], Type::I32, false));
            let (sum, rounding) = (b.add(x, y), b.mask(z, 1));
            let sum = b.add(sum, rounding);
            let mean = b.shift_right(sum, 1, false);
            b.resize(mean, Type::I8, false)
        });
        self.finish(ty, &bytes)
    }

    /// `sad` and `sadhi` both add to the last element of their third source.
    pub(super) fn sad(&mut self, ty: Ty) -> Result<()> {
        self.exact_type(ty)?;
        let from = self.ty(|from| from == U8X4 || (ty == U32 && matches!(from, U32 | U16X2)))?;
        let [x, y, mut result] = self.sources([from, from, ty])?;
        let last = result.len() - 1;
        for (x, y) in x.into_iter().zip(y) {
            let difference = self.b.abs_difference(x, y, false);
            let difference = self.b.resize(difference, ty.piece(), false);
            result[last] = self.b.add(result[last], difference);
        }
        self.finish(ty, &result)
    }
}
