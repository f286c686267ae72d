//! Floats of fewer than 32 bits, which travel as integers and compute as `F32`.
//!
//! A result that is rounded twice is first rounded to odd, which makes the second rounding right
//! (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums: proved algorithms using
//! rounding to odd", 2008).

use crate::ir::BinaryOp::{self, MaxUnsigned, MinUnsigned, ShiftLeft, ShiftRightUnsigned};
use crate::ir::Rounding::{self, Nearest};
use crate::ir::{Builder, Conversion, FloatOp, Predicate, Type, Value};

const SINGLE_FRACTION_BITS: u32 = 23;
const SINGLE_BIAS: u32 = 127;
const SINGLE_INFINITY: u64 = 0x7f80_0000;

/// A binary format with a sign and subnormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NarrowFloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Specials {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// The largest magnitude is a NaN.
    OneNan,
    None,
}

impl NarrowFloat {
    pub const HALF: Self = Self::new(5, 10, Specials::Ieee);
    pub const BRAIN: Self = Self::new(8, 7, Specials::Ieee);
    /// TensorFloat-32, in the low 19 bits.
    pub const TENSOR: Self = Self::new(8, 10, Specials::Ieee);
    pub const E5M2: Self = Self::new(5, 2, Specials::Ieee);
    pub const E4M3: Self = Self::new(4, 3, Specials::OneNan);
    pub const E3M2: Self = Self::new(3, 2, Specials::None);
    pub const E2M3: Self = Self::new(2, 3, Specials::None);
    pub const E2M1: Self = Self::new(2, 1, Specials::None);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, specials }
    }

    pub fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// The smallest integer type that holds it.
    pub fn storage(self) -> Type {
        Type::integer(self.bits().next_power_of_two().max(8)).unwrap_or(Type::I32)
    }

    fn bias(self) -> u32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn magnitude_mask(self) -> u64 {
        (1 << (self.bits() - 1)) - 1
    }

    fn exponent_mask(self) -> u64 {
        self.magnitude_mask() >> self.fraction_bits << self.fraction_bits
    }

    fn largest_finite(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.exponent_mask() - 1,
            Specials::OneNan => self.magnitude_mask() - 1,
            Specials::None => self.magnitude_mask(),
        }
    }

    /// The bits of 1.
    pub fn one(self) -> u64 {
        u64::from(self.bias()) << self.fraction_bits
    }
}

/// How a value is fitted to a [`NarrowFloat`].
#[derive(Clone, Copy, Debug)]
pub struct Narrowing {
    pub rounding: Rounding,
    /// Changes where [`Rounding::Nearest`] sends ties.
    pub ties_away: bool,
    /// Infinities and overflows give the largest finite value, as they always do in a format
    /// with no infinity.
    pub finite: bool,
}

impl From<Rounding> for Narrowing {
    fn from(rounding: Rounding) -> Self {
        Self { rounding, ties_away: false, finite: false }
    }
}

impl Builder<'_> {
    /// The exact `F32` of the low bits of an integer.
    pub fn widen_float(&mut self, a: Value, format: NarrowFloat) -> Value {
        if format.bias() == SINGLE_BIAS {
            let bits = self.resize(a, Type::I32, false);
            let bits = self.shift_left(bits, 32 - format.bits());
            return self.bitcast(bits, Type::F32);
        }
        let bits = self.resize(a, Type::I16, false);
        let raised = self.shift_left(bits, 16 - format.bits());
        let missing = NarrowFloat::HALF.exponent_bits - format.exponent_bits;
        if missing == 0 {
            return self.convert(Conversion::HalfToFloat, raised, Type::F32);
        }
        // As a half with the same exponent field, it is too small by a constant factor.
        let spread = self.shift_right(raised, missing, true);
        let half = self.mask(spread, 0x8000 | (0x7fff >> missing));
        let small = self.convert(Conversion::HalfToFloat, half, Type::F32);
        let factor = f64::from(1 << (NarrowFloat::HALF.bias() - format.bias()));
        let factor = self.float_constant(Type::F32, factor);
        let value = self.float(FloatOp::Mul, Nearest, &[small, factor]);
        if format.specials == Specials::None {
            return value;
        }
        let magnitude = self.mask(bits, format.magnitude_mask());
        let is_nan = self.compare_with(Predicate::Equal, magnitude, format.magnitude_mask());
        self.replace_if(is_nan, u64::from(u32::MAX >> 1), value)
    }

    /// Rounds an `F32` or `F64` once, into [`NarrowFloat::storage`]. A NaN gives the positive
    /// value with every other bit set.
    pub fn narrow_float(&mut self, a: Value, format: NarrowFloat, how: Narrowing) -> Value {
        let a = self.odd_single(a);
        let is_plain = how.rounding == Nearest && !how.ties_away && !how.finite;
        let narrowed = if format == NarrowFloat::HALF && is_plain {
            self.convert(Conversion::FloatToHalf, a, Type::I16)
        } else {
            let bits = self.to_bits(a);
            let magnitude = self.narrow_magnitude(bits, format, how);
            let sign = self.shift_right(bits, 32 - format.bits(), false);
            let sign = self.mask(sign, format.magnitude_mask() + 1);
            let joined = self.or(sign, magnitude);
            self.resize(joined, format.storage(), false)
        };
        let is_nan = self.is_nan(a);
        self.replace_if(is_nan, format.magnitude_mask(), narrowed)
    }

    fn narrow_magnitude(&mut self, bits: Value, format: NarrowFloat, how: Narrowing) -> Value {
        let magnitude = self.mask(bits, u64::from(u32::MAX >> 1));
        let (scaled, dropped) = self.rebias(magnitude, format);
        let one = self.constant(Type::I32, 1);
        let unit = self.binary(ShiftLeft, one, dropped);
        let half = self.shift_right(unit, 1, false);
        let rounds_away = match how.rounding {
            Nearest | Rounding::Zero => self.constant(Type::Bool, (how.rounding == Nearest).into()),
            Rounding::Down => self.is_negative(bits),
            Rounding::Up => {
                let is_negative = self.is_negative(bits);
                self.not(is_negative)
            }
        };
        let increment = match how.rounding {
            Nearest if how.ties_away => half,
            Nearest => {
                let kept = self.binary(ShiftRightUnsigned, scaled, dropped);
                let (is_odd, below_half) = (self.mask(kept, 1), self.offset(half, -1));
                self.add(below_half, is_odd)
            }
            _ => {
                let (below_unit, zero) = (self.offset(unit, -1), self.constant(Type::I32, 0));
                self.select(rounds_away, below_unit, zero)
            }
        };
        let raised = self.add(scaled, increment);
        let rounded = self.binary(ShiftRightUnsigned, raised, dropped);
        let largest = format.largest_finite();
        if how.finite || format.specials != Specials::Ieee {
            return self.binary_with(MinUnsigned, rounded, largest);
        }
        if format.bias() == SINGLE_BIAS {
            // The range is the same, so rounding has carried into infinity just where it should.
            return rounded;
        }
        let is_infinite = self.compare_with(Predicate::Equal, magnitude, SINGLE_INFINITY);
        let may_overflow = self.or(rounds_away, is_infinite);
        let limit = self.select_bits(may_overflow, Type::I32, largest + 1, largest);
        self.binary(MinUnsigned, rounded, limit)
    }

    /// An `F32` magnitude as one of `format` with more fraction bits, and how many more.
    fn rebias(&mut self, magnitude: Value, format: NarrowFloat) -> (Value, Value) {
        let extra = u64::from(SINGLE_FRACTION_BITS - format.fraction_bits);
        if format.bias() == SINGLE_BIAS {
            return (magnitude, self.constant(Type::I32, extra));
        }
        let least_normal = u64::from(SINGLE_BIAS - format.bias() + 1);
        let exponent = self.shift_right(magnitude, SINGLE_FRACTION_BITS, false);
        let exponent = self.binary_with(MaxUnsigned, exponent, 1);
        let exponent = self.binary_with(MinUnsigned, exponent, least_normal);
        let excess = self.offset(exponent, -1);
        let excess = self.shift_left(excess, SINGLE_FRACTION_BITS);
        let dropped = self.subtract_from(extra + least_normal, exponent);
        (self.sub(magnitude, excess), self.binary_with(MinUnsigned, dropped, 30))
    }

    /// Flushes a subnormal of `format` to the zero of its sign.
    pub fn flush_narrow(&mut self, a: Value, format: NarrowFloat) -> Value {
        let is_normal = self.has_bits(a, format.exponent_mask());
        let sign = self.mask(a, format.magnitude_mask() + 1);
        self.select(is_normal, a, sign)
    }

    /// `a * b + c` for widened values of `format`, as an `F32` that narrows correctly.
    pub fn narrow_fma(&mut self, operands: [Value; 3], format: NarrowFloat) -> Value {
        let exact = if format.bias() == SINGLE_BIAS { Type::F64 } else { Type::F32 };
        let [a, b, c] = operands.map(|operand| self.resize_float(operand, exact, Nearest));
        let product = self.float(FloatOp::Mul, Nearest, &[a, b]);
        let sum = self.float(FloatOp::Add, Nearest, &[product, c]);
        // Knuth's two-sum finds what the addition lost.
        let mut minus = |a, b| self.float(FloatOp::Sub, Nearest, &[a, b]);
        let c_part = minus(sum, product);
        let product_part = minus(sum, c_part);
        let losses = [minus(product, product_part), minus(c, c_part)];
        let error = self.float(FloatOp::Add, Nearest, &losses);
        let odd = self.nudge_to_odd(sum, error);
        self.odd_single(odd)
    }

    /// An integer as an `F32` that narrows correctly.
    pub fn integer_to_odd_single(&mut self, a: Value, signed: bool) -> Value {
        let bits = self.type_of(a).bits();
        if bits < 64 {
            let exact = if bits < 32 { Type::F32 } else { Type::F64 };
            let exact = self.integer_to_float(a, signed, exact, Nearest);
            return self.odd_single(exact);
        }
        let [down, up] = [Rounding::Down, Rounding::Up]
            .map(|rounding| self.integer_to_float(a, signed, Type::F32, rounding));
        let down_bits = self.to_bits(down);
        let is_odd = self.has_bits(down_bits, 1);
        self.select(is_odd, down, up)
    }

    fn odd_single(&mut self, a: Value) -> Value {
        if self.type_of(a) == Type::F32 {
            return a;
        }
        let nearest = self.resize_float(a, Type::F32, Nearest);
        let back = self.resize_float(nearest, Type::F64, Nearest);
        let error = self.float(FloatOp::Sub, Nearest, &[a, back]);
        self.nudge_to_odd(nearest, error)
    }

    /// The odd one of the two floats around `nearest + error`, unless the error is zero or a NaN.
    fn nudge_to_odd(&mut self, nearest: Value, error: Value) -> Value {
        let [bits, error_bits] = [nearest, error].map(|value| self.to_bits(value));
        let [sign, error_sign] = [bits, error_bits].map(|value| self.is_negative(value));
        let overshot = self.xor(sign, error_sign);
        let overshoot = self.resize(overshot, self.type_of(bits), false);
        let truncated = self.sub(bits, overshoot);
        let odd = self.binary_with(BinaryOp::Or, truncated, 1);
        let odd = self.bitcast(odd, self.type_of(nearest));
        let is_inexact = self.compare_with(Predicate::FloatNotEqual, error, 0);
        self.select(is_inexact, odd, nearest)
    }
}
