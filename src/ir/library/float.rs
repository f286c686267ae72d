//! Compound operations on `F32` and `F64`.

use crate::ir::{
    BinaryOp, Builder, Conversion, FloatOp, Predicate, Rounding, Type, UnaryOp, Value,
};

/// The kinds of magnitude, in the order of their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatClass {
    Zero,
    Subnormal,
    Normal,
    Infinite,
    Nan,
}

impl Builder<'_> {
    /// Flushes a subnormal to zero if `flush` is set.
    pub fn flush_if(&mut self, flush: bool, a: Value) -> Value {
        if flush { self.unary(UnaryOp::FlushSubnormal, a) } else { a }
    }

    pub fn is_nan(&mut self, a: Value) -> Value {
        self.compare(Predicate::Unordered, a, a)
    }

    /// Whether the class of `a` lies from `first` to `last`.
    pub fn is_in_classes(&mut self, a: Value, first: FloatClass, last: FloatClass) -> Value {
        let ty = self.type_of(a);
        let (normal, infinite) = match ty {
            Type::F32 => (f32::MIN_POSITIVE.to_bits().into(), f32::INFINITY.to_bits().into()),
            _ => (f64::MIN_POSITIVE.to_bits(), f64::INFINITY.to_bits()),
        };
        let starts = [0, 1, normal, infinite, infinite + 1, 1 << (ty.bits() - 1)];
        let (start, end) = (starts[first as usize], starts[last as usize + 1]);
        let bits = self.to_bits(a);
        let magnitude = self.mask(bits, ty.mask() >> 1);
        let distance = self.offset(magnitude, -(start as i64));
        self.compare_with(Predicate::LessUnsigned, distance, end - start)
    }

    /// Clamps to the range from +0 to 1. A NaN gives +0.
    pub fn clamp_to_unit(&mut self, a: Value) -> Value {
        let [zero, one] = [0.0, 1.0].map(|end| self.float_constant(self.type_of(a), end));
        let is_positive = self.compare(Predicate::FloatLess, zero, a);
        let positive = self.select(is_positive, a, zero);
        let is_small = self.compare(Predicate::FloatLess, positive, one);
        self.select(is_small, positive, one)
    }

    /// Turns negative numbers into +0, and keeps a NaN.
    pub fn rectify(&mut self, a: Value) -> Value {
        let is_negative = self.compare_with(Predicate::FloatLessEqual, a, 0);
        self.replace_if(is_negative, 0, a)
    }

    /// `FloatMin` or `FloatMax` that gives a NaN if either operand is one.
    pub fn extreme_or_nan(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let extreme = self.binary(op, a, b);
        let has_nan = self.compare(Predicate::Unordered, a, b);
        self.replace_if(has_nan, self.type_of(a).mask() >> 1, extreme)
    }

    pub fn reciprocal(&mut self, a: Value, rounding: Rounding) -> Value {
        let one = self.float_constant(self.type_of(a), 1.0);
        self.float(FloatOp::Div, rounding, &[one, a])
    }

    /// Rounds to an integer, and saturates. A NaN gives zero.
    pub fn float_to_integer(
        &mut self,
        mut a: Value,
        rounding: Rounding,
        ty: Type,
        signed: bool,
    ) -> Value {
        if rounding != Rounding::Zero {
            a = self.unary(UnaryOp::Round(rounding), a);
        }
        self.convert(
            if signed { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned },
            a,
            ty,
        )
    }

    pub fn integer_to_float(
        &mut self,
        a: Value,
        signed: bool,
        ty: Type,
        rounding: Rounding,
    ) -> Value {
        let digits = if ty == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let is_exact = self.type_of(a).bits() <= digits;
        let rounding = if is_exact { Rounding::Nearest } else { rounding };
        let conversion =
            if signed { Conversion::SignedToFloat } else { Conversion::UnsignedToFloat };
        self.convert(conversion(rounding), a, ty)
    }

    /// Converts between `F32` and `F64`, or does nothing if `a` has the type already.
    pub fn resize_float(&mut self, a: Value, ty: Type, rounding: Rounding) -> Value {
        match ty {
            _ if self.type_of(a) == ty => a,
            Type::F64 => self.convert(Conversion::FloatExtend, a, ty),
            _ => self.convert(Conversion::FloatNarrow(rounding), a, ty),
        }
    }
}
