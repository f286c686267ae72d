//! Integer arithmetic.

use super::Lowerer;
use super::modifiers::Choices;
use crate::ir::library::Lanes;
use crate::ir::{self, BinaryOp, Builder, Type, Value};
use crate::ptx::Result;
use crate::ptx::scalar::Scalar::{
    self, B32, S8x4, S16, S16x2, S32, S64, U8x4, U16, U16x2, U32, U64,
};

const INTEGERS: &[Scalar] = &[U16, U32, U64, S16, S32, S64];
const WITH_PACKED: &[Scalar] = &[U16, U32, U64, S16, S32, S64, U16x2, S16x2, U8x4, S8x4];
const CARRYING: &[Scalar] = &[U32, U64, S32, S64];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Whole,
}

const HALVES: Choices<Part> = &[(".lo", Part::Low), (".hi", Part::High)];
const PARTS: Choices<Part> = &[(".lo", Part::Low), (".hi", Part::High), (".wide", Part::Whole)];

impl Lowerer<'_> {
    /// Applies `op` to each lane of the operands. A scalar has one.
    fn integer_lanes<const N: usize>(
        &mut self,
        ty: Scalar,
        op: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        let (d, sources) = self.sources([ty; N])?;
        let sources = sources.map(|source| self.b.split(source, ty.lane().ir()));
        let lanes: Lanes = (0..sources[0].len())
            .map(|lane| op(&mut self.b, sources.each_ref().map(|source| source[lane])))
            .collect();
        let result = self.b.join(&lanes, ty.ir());
        self.write(d, ty, result)
    }

    /// `add` and `sub`.
    pub(super) fn integer_sum(&mut self, op: BinaryOp) -> Result<()> {
        if self.has(".cc") {
            return self.carrying_sum(op, false);
        }
        let ty = self.ty(WITH_PACKED)?;
        let may_saturate =
            matches!(ty, S32 | U8x4 | S8x4) || (op == BinaryOp::Add && ty.bits() == 32);
        let saturates = may_saturate && self.flag(".sat");
        self.integer_lanes(ty, |b, [x, y]| match op {
            BinaryOp::Add if saturates => b.add_saturating(x, y, ty.is_signed()),
            BinaryOp::Sub if saturates => b.sub_saturating(x, y, ty.is_signed()),
            _ => b.binary(op, x, y),
        })
    }

    /// `add.cc`, `sub.cc`, `addc` and `subc`.
    pub(super) fn carrying_sum(&mut self, op: BinaryOp, reads_carry: bool) -> Result<()> {
        let ty = self.ty(CARRYING)?;
        let (d, [a, b]) = self.sources([ty; 2])?;
        let sum = self.carry_step(op, a, b, reads_carry);
        self.write(d, ty, sum)
    }

    fn carry_step(&mut self, op: BinaryOp, a: Value, b: Value, reads_carry: bool) -> Value {
        let flag: ir::Variable =
            *self.carry.get_or_insert_with(|| self.b.function.variables.push(Type::Bool));
        let carry = reads_carry.then(|| self.b.get(flag));
        let (result, carry) = match op {
            BinaryOp::Add => self.b.add_with_carry(a, b, carry),
            _ => self.b.sub_with_borrow(a, b, carry),
        };
        if self.flag(".cc") {
            self.b.set(flag, carry);
        }
        result
    }

    /// Claims the modifiers of a product. Gives the types of the factors and of the result.
    fn product_form(&mut self, carries: bool) -> Result<(Part, Scalar, Scalar)> {
        let part = self.required(if carries { HALVES } else { PARTS })?;
        let ty = self.ty(match part {
            Part::Whole => &[U16, U32, S16, S32],
            _ if carries => CARRYING,
            _ => INTEGERS,
        })?;
        let result = match (part, ty) {
            (Part::Whole, U16) => U32,
            (Part::Whole, S16) => S32,
            (Part::Whole, U32) => U64,
            (Part::Whole, _) => S64,
            _ => ty,
        };
        Ok((part, ty, result))
    }

    fn product(&mut self, part: Part, a: Value, b: Value, result: Scalar) -> Value {
        match part {
            Part::Low => self.b.mul(a, b),
            Part::High => self.b.mul_high(a, b, result.is_signed()),
            Part::Whole => self.b.mul_wide(a, b, result.ir(), result.is_signed()),
        }
    }

    pub(super) fn integer_mul(&mut self) -> Result<()> {
        let (part, ty, result) = self.product_form(false)?;
        let (d, [a, b]) = self.sources([ty; 2])?;
        let product = self.product(part, a, b, result);
        self.write(d, result, product)
    }

    /// `mad` and `madc`.
    pub(super) fn integer_mad(&mut self, reads_carry: bool) -> Result<()> {
        let carries = reads_carry || self.has(".cc");
        let (part, ty, result) = self.product_form(carries)?;
        let (d, [a, b, c]) = self.sources([ty, ty, result])?;
        let product = self.product(part, a, b, result);
        let sum = match carries {
            true => self.carry_step(BinaryOp::Add, product, c, reads_carry),
            false => self.accumulate(part, ty, product, c),
        };
        self.write(d, result, sum)
    }

    fn accumulate(&mut self, part: Part, ty: Scalar, product: Value, addend: Value) -> Value {
        match (part, ty) == (Part::High, S32) && self.flag(".sat") {
            true => self.b.add_saturating(product, addend, true),
            false => self.b.add(product, addend),
        }
    }

    fn product24(&mut self, part: Part, factors: [Value; 2], ty: Scalar) -> Value {
        let [a, b] = factors.map(|factor| self.b.field(factor, 0, 24, ty.is_signed()));
        if part == Part::Low {
            return self.b.mul(a, b);
        }
        let product = self.b.mul_wide(a, b, Type::I64, ty.is_signed());
        self.b.lane(product, 16, Type::I32)
    }

    pub(super) fn mul24(&mut self) -> Result<()> {
        let (part, ty) = (self.required(HALVES)?, self.ty(&[U32, S32])?);
        let (d, factors) = self.sources([ty; 2])?;
        let product = self.product24(part, factors, ty);
        self.write(d, ty, product)
    }

    pub(super) fn mad24(&mut self) -> Result<()> {
        let (part, ty) = (self.required(HALVES)?, self.ty(&[U32, S32])?);
        let (d, [a, b, c]) = self.sources([ty; 3])?;
        let product = self.product24(part, [a, b], ty);
        let sum = self.accumulate(part, ty, product, c);
        self.write(d, ty, sum)
    }

    pub(super) fn sad(&mut self) -> Result<()> {
        let ty = self.ty(INTEGERS)?;
        self.integer_lanes(ty, |b, [x, y, addend]| {
            let difference = b.abs_difference(x, y, ty.is_signed());
            b.add(difference, addend)
        })
    }

    /// `div` and `rem`.
    pub(super) fn integer_division(&mut self, signed: BinaryOp, unsigned: BinaryOp) -> Result<()> {
        let ty = self.ty(INTEGERS)?;
        let op = if ty.is_signed() { signed } else { unsigned };
        self.integer_lanes(ty, |b, [x, y]| b.binary(op, x, y))
    }

    pub(super) fn integer_abs(&mut self) -> Result<()> {
        let ty = self.ty(&[S16, S32, S64])?;
        self.integer_lanes(ty, |b, [x]| b.abs(x))
    }

    pub(super) fn integer_neg(&mut self) -> Result<()> {
        let ty = self.ty(&[S16, S32, S64, S8x4])?;
        self.integer_lanes(ty, |b, [x]| b.negate(x))
    }

    /// `min` and `max`.
    pub(super) fn integer_extreme(&mut self, signed: BinaryOp, unsigned: BinaryOp) -> Result<()> {
        let ty = self.ty(WITH_PACKED)?;
        let rectifies = ty.is_signed() && ty.bits() == 32 && self.flag(".relu");
        self.integer_lanes(ty, |b, [x, y]| {
            let extreme = b.binary(if ty.is_signed() { signed } else { unsigned }, x, y);
            if rectifies { b.binary_with(BinaryOp::MaxSigned, extreme, 0) } else { extreme }
        })
    }

    /// `dp4a` and `dp2a`, which multiply `count` fields of `a` by bytes of `b`.
    pub(super) fn dot_product(&mut self, count: u32) -> Result<()> {
        let first_byte = if count == 2 { self.required(&[(".lo", 0), (".hi", 2)])? } else { 0 };
        let (a_type, b_type) = (self.ty(&[U32, S32])?, self.ty(&[U32, S32])?);
        let (d, [a, b, mut sum]) = self.sources([a_type, b_type, U32])?;
        let width = B32.bits() / count;
        for index in 0..count {
            let x = self.b.field(a, index * width, width, a_type.is_signed());
            let y = self.b.field(b, (first_byte + index) * 8, 8, b_type.is_signed());
            let product = self.b.mul(x, y);
            sum = self.b.add(sum, product);
        }
        self.write(d, U32, sum)
    }
}
