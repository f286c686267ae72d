//! Integer arithmetic with saturation, carries and double-width products.

use crate::ir::{BinaryOp, Builder, Predicate, Type, Value};

impl Builder<'_> {
    /// One of two constants.
    pub fn select_bits(
        &mut self,
        condition: Value,
        ty: Type,
        if_true: u64,
        if_false: u64,
    ) -> Value {
        let (if_true, if_false) = (self.constant(ty, if_true), self.constant(ty, if_false));
        self.select(condition, if_true, if_false)
    }

    /// `bits` where the condition holds, and `a` elsewhere.
    pub fn replace_if(&mut self, condition: Value, bits: u64, a: Value) -> Value {
        let replacement = self.constant(self.type_of(a), bits);
        self.select(condition, replacement, a)
    }

    /// `a + addend`, or `a` itself for zero.
    pub fn offset(&mut self, a: Value, addend: i64) -> Value {
        if addend == 0 { a } else { self.binary_with(BinaryOp::Add, a, addend as u64) }
    }

    /// `minuend - a`.
    pub fn subtract_from(&mut self, minuend: u64, a: Value) -> Value {
        let minuend = self.constant(self.type_of(a), minuend);
        self.sub(minuend, a)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        self.subtract_from(0, a)
    }

    pub fn is_negative(&mut self, a: Value) -> Value {
        self.compare_with(Predicate::LessSigned, a, 0)
    }

    /// The most negative number is its own magnitude.
    pub fn abs(&mut self, a: Value) -> Value {
        let negated = self.negate(a);
        self.max(a, negated, true)
    }

    pub fn min(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.binary(if signed { BinaryOp::MinSigned } else { BinaryOp::MinUnsigned }, a, b)
    }

    pub fn max(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.binary(if signed { BinaryOp::MaxSigned } else { BinaryOp::MaxUnsigned }, a, b)
    }

    pub fn abs_difference(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let (high, low) = (self.max(a, b, signed), self.min(a, b, signed));
        self.sub(high, low)
    }

    pub fn mul_high(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.binary(if signed { BinaryOp::MulHighSigned } else { BinaryOp::MulHighUnsigned }, a, b)
    }

    /// The product in a wider type.
    pub fn mul_wide(&mut self, a: Value, b: Value, ty: Type, signed: bool) -> Value {
        let [a, b] = [a, b].map(|factor| self.resize_folding(factor, ty, signed));
        self.mul(a, b)
    }

    /// [`Builder::resize`], which keeps a constant a constant.
    pub fn resize_folding(&mut self, a: Value, ty: Type, signed: bool) -> Value {
        let from = self.type_of(a);
        match self.function.constant(a).filter(|_| from != ty) {
            Some(bits) => self.constant(ty, if signed { from.signed(bits) as u64 } else { bits }),
            None => self.resize(a, ty, signed),
        }
    }

    /// Clamps `a`, in its own type, to the range of an integer of `bits` bits.
    pub fn saturate(&mut self, mut a: Value, signed: bool, bits: u32, to_signed: bool) -> Value {
        let range = |bits: u32, signed: bool| match signed {
            true => (-(1i128 << (bits - 1)), (1i128 << (bits - 1)) - 1),
            false => (0, (1i128 << bits) - 1),
        };
        let ty = self.type_of(a);
        let (from, to) = (range(ty.bits(), signed), range(bits, to_signed));
        if to.0 > from.0 {
            a = self.binary_with(BinaryOp::MaxSigned, a, to.0 as u64);
        }
        if to.1 < from.1 {
            let most = self.constant(ty, to.1 as u64);
            a = self.min(a, most, signed);
        }
        a
    }

    pub fn add_saturating(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let sum = self.add(a, b);
        if !signed {
            let wrapped = self.compare(Predicate::LessUnsigned, sum, a);
            return self.replace_if(wrapped, u64::MAX, sum);
        }
        let fell = self.compare(Predicate::LessSigned, sum, a);
        self.undo_signed_overflow(sum, fell, b)
    }

    pub fn sub_saturating(&mut self, a: Value, b: Value, signed: bool) -> Value {
        if !signed {
            let larger = self.max(a, b, false);
            return self.sub(larger, b);
        }
        let difference = self.sub(a, b);
        let rose = self.compare(Predicate::LessSigned, a, difference);
        self.undo_signed_overflow(difference, rose, b)
    }

    pub fn mul_saturating(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let (low, high) = (self.mul(a, b), self.mul_high(a, b, signed));
        if !signed {
            let overflowed = self.compare_with(Predicate::NotEqual, high, 0);
            return self.replace_if(overflowed, u64::MAX, low);
        }
        let ty = self.type_of(a);
        let [low_sign, sign] = [low, high].map(|half| self.shift_right(half, ty.bits() - 1, true));
        let fits = self.compare(Predicate::Equal, high, low_sign);
        let limit = self.binary_with(BinaryOp::Xor, sign, ty.mask() >> 1);
        self.select(fits, low, limit)
    }

    /// `reversed` says that the result moved as it should for a negative `b`.
    fn undo_signed_overflow(&mut self, result: Value, reversed: Value, b: Value) -> Value {
        let ty = self.type_of(result);
        let should_reverse = self.is_negative(b);
        let overflowed = self.xor(reversed, should_reverse);
        let was_too_large = self.is_negative(result);
        let limit = self.select_bits(was_too_large, ty, ty.mask() >> 1, !(ty.mask() >> 1));
        self.select(overflowed, limit, result)
    }

    /// `a + b + carry` and the carry out. Carries are `Bool`.
    pub fn add_with_carry(&mut self, a: Value, b: Value, carry: Option<Value>) -> (Value, Value) {
        let sum = self.add(a, b);
        let carried = self.compare(Predicate::LessUnsigned, sum, a);
        self.chain(sum, carried, carry, Self::add_with_carry)
    }

    /// `a - b - borrow` and the borrow out.
    pub fn sub_with_borrow(&mut self, a: Value, b: Value, borrow: Option<Value>) -> (Value, Value) {
        let difference = self.sub(a, b);
        let borrowed = self.compare(Predicate::LessUnsigned, a, b);
        self.chain(difference, borrowed, borrow, Self::sub_with_borrow)
    }

    fn chain(
        &mut self,
        partial: Value,
        first_out: Value,
        carry: Option<Value>,
        step: impl FnOnce(&mut Self, Value, Value, Option<Value>) -> (Value, Value),
    ) -> (Value, Value) {
        let Some(carry) = carry else { return (partial, first_out) };
        let carry = self.resize(carry, self.type_of(partial), false);
        let (result, second_out) = step(self, partial, carry, None);
        (result, self.or(first_out, second_out))
    }
}
