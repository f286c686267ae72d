//! Shifts, bit fields and byte permutations. Counts, positions and lengths are unsigned `I32`
//! values of any size.

use crate::ir::BinaryOp::{self, And, ShiftLeft, ShiftRightSigned, ShiftRightUnsigned};
use crate::ir::{Builder, Predicate, Type, UnaryOp, Value};

fn right_shift(signed: bool) -> BinaryOp {
    if signed { ShiftRightSigned } else { ShiftRightUnsigned }
}

impl Builder<'_> {
    /// `a & mask`, which keeps a constant a constant.
    pub fn mask(&mut self, a: Value, mask: u64) -> Value {
        let ty = self.type_of(a);
        match self.function.constant(a) {
            _ if !mask & ty.mask() == 0 => a,
            Some(bits) if bits & mask == bits => a,
            Some(bits) => self.constant(ty, bits & mask),
            None => self.binary_with(And, a, mask),
        }
    }

    /// Whether `a` has any bit of `mask`.
    pub fn has_bits(&mut self, a: Value, mask: u64) -> Value {
        let masked = self.mask(a, mask);
        self.compare_with(Predicate::NotEqual, masked, 0)
    }

    /// `count` is less than the width.
    pub fn shift_left(&mut self, a: Value, count: u32) -> Value {
        if count == 0 { a } else { self.binary_with(ShiftLeft, a, count.into()) }
    }

    /// `count` is less than the width.
    pub fn shift_right(&mut self, a: Value, count: u32, signed: bool) -> Value {
        if count == 0 { a } else { self.binary_with(right_shift(signed), a, count.into()) }
    }

    /// A shift in which a count past the width shifts everything out.
    pub fn shift_clamped(&mut self, shift: BinaryOp, a: Value, count: Value) -> Value {
        let ty = self.type_of(a);
        let last = u64::from(ty.bits()) - 1;
        match (self.function.constant(count), shift) {
            (Some(0), _) => a,
            (Some(count), ShiftRightSigned) => self.binary_with(shift, a, count.min(last)),
            (Some(count), _) if count <= last => self.binary_with(shift, a, count),
            (Some(_), _) => self.constant(ty, 0),
            (None, ShiftRightSigned) => {
                let count = self.binary_with(BinaryOp::MinUnsigned, count, last);
                self.shift_wrapping(shift, a, count)
            }
            (None, _) => {
                let shifted = self.shift_wrapping(shift, a, count);
                let is_short = self.compare_with(Predicate::LessEqualUnsigned, count, last);
                let zero = self.constant(ty, 0);
                self.select(is_short, shifted, zero)
            }
        }
    }

    /// A shift by the count modulo the width.
    pub fn shift_wrapping(&mut self, shift: BinaryOp, a: Value, count: Value) -> Value {
        let count = self.resize_folding(count, self.type_of(a), false);
        self.binary(shift, a, count)
    }

    /// The lowest `length` bits set.
    pub fn low_mask(&mut self, ty: Type, length: Value) -> Value {
        if let Some(length) = self.function.constant(length) {
            return self.constant(ty, !u64::MAX.unbounded_shl(length as u32));
        }
        let ones = self.constant(ty, u64::MAX);
        let high = self.shift_clamped(ShiftLeft, ones, length);
        self.not(high)
    }

    /// `length` bits set, from `position` up.
    pub fn field_mask(&mut self, ty: Type, position: Value, length: Value) -> Value {
        let low = self.low_mask(ty, length);
        self.shift_clamped(ShiftLeft, low, position)
    }

    /// Extends the lowest `length` bits. No bits give zero.
    pub fn extend_low_bits(&mut self, a: Value, length: Value, signed: bool) -> Value {
        let ty = self.type_of(a);
        if let Some(length @ 1..) = self.function.constant(length) {
            return self.field(a, 0, ty.bits().min(length as u32), signed);
        }
        if !signed {
            let mask = self.low_mask(ty, length);
            return self.and(a, mask);
        }
        let length = self.binary_with(BinaryOp::MinUnsigned, length, ty.bits().into());
        let unused = self.subtract_from(ty.bits().into(), length);
        let raised = self.shift_clamped(ShiftLeft, a, unused);
        self.shift_wrapping(ShiftRightSigned, raised, unused)
    }

    /// The field ends at the top of `a` if it would pass it.
    pub fn extract_field(
        &mut self,
        a: Value,
        position: Value,
        length: Value,
        signed: bool,
    ) -> Value {
        let lowered = self.shift_clamped(right_shift(signed), a, position);
        self.extend_low_bits(lowered, length, signed)
    }

    /// Puts the low bits of `field` into `base`.
    pub fn insert_field(
        &mut self,
        base: Value,
        field: Value,
        position: Value,
        length: Value,
    ) -> Value {
        let mask = self.field_mask(self.type_of(base), position, length);
        let raised = self.shift_clamped(ShiftLeft, field, position);
        self.select_by_mask(mask, raised, base)
    }

    /// Each bit from `if_set` or `if_clear`, by that bit of `mask`.
    pub fn select_by_mask(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        let inverse = self.not(mask);
        let (set, clear) = (self.and(if_set, mask), self.and(if_clear, inverse));
        self.or(set, clear)
    }

    /// Shifts `high:low` by at most the width of one, and gives the half that bits moved into.
    pub fn funnel_shift(&mut self, low: Value, high: Value, count: Value, left: bool) -> Value {
        let width = u64::from(self.type_of(low).bits());
        let rest = match self.function.constant(count) {
            Some(count) => self.constant(Type::I32, width.wrapping_sub(count)),
            None => self.subtract_from(width, count),
        };
        let (up, down) = if left { (count, rest) } else { (rest, count) };
        let high = self.shift_clamped(ShiftLeft, high, up);
        let low = self.shift_clamped(ShiftRightUnsigned, low, down);
        self.or(high, low)
    }

    /// Each nibble of `selector` picks one of the eight bytes of `high:low` for the `I32` result.
    /// Its top bit asks for that byte's sign instead.
    pub fn permute_bytes(&mut self, low: Value, high: Value, selector: Value) -> Value {
        let bytes = [0, 4, 8, 12].map(|at| {
            let byte = if let Some(nibble) = self.function.constant(selector).map(|all| all >> at) {
                let source = if nibble & 4 == 0 { low } else { high };
                let position = (nibble as u32 & 3) * 8;
                match nibble & 8 {
                    0 => self.shift_right(source, position, false),
                    _ => self.field(source, position + 7, 1, true),
                }
            } else {
                let nibble = self.shift_right(selector, at, false);
                let (is_high, is_sign) = (self.has_bits(nibble, 4), self.has_bits(nibble, 8));
                let source = self.select(is_high, high, low);
                let position = self.shift_left(nibble, 3);
                let byte = self.binary(ShiftRightUnsigned, source, position);
                let sign = self.field(byte, 7, 1, true);
                self.select(is_sign, sign, byte)
            };
            self.mask(byte, 0xff)
        });
        self.join_fields(&bytes, 8)
    }

    /// Any bitwise function. Bit `i` of `table` is the result for the inputs that spell `i` in
    /// binary, the first input being the highest digit.
    pub fn truth_table(&mut self, ty: Type, inputs: &[Value], table: u64) -> Value {
        let [first, ref rest @ ..] = *inputs else {
            return self.constant(ty, (table & 1).wrapping_neg());
        };
        let rows = 1 << rest.len();
        let all = (1 << rows) - 1;
        let (if_clear, if_set) = (table & all, (table >> rows) & all);
        let (op, inverted, other) = match (if_clear, if_set) {
            _ if if_clear == if_set => return self.truth_table(ty, rest, if_set),
            (0, _) if if_set == all => return first,
            (0, _) => (And, false, if_set),
            (_, 0) => (And, true, if_clear),
            _ if if_set == all => (BinaryOp::Or, false, if_clear),
            _ if if_clear == all => (BinaryOp::Or, true, if_set),
            _ if if_clear ^ if_set == all => (BinaryOp::Xor, false, if_clear),
            _ => {
                let [set, clear] = [if_set, if_clear].map(|half| self.truth_table(ty, rest, half));
                return self.select_by_mask(first, set, clear);
            }
        };
        let first = if inverted { self.not(first) } else { first };
        let other = self.truth_table(ty, rest, other);
        self.binary(op, first, other)
    }

    /// An `I32` count of the zeros, or for a signed value the copies of the sign, at the top.
    pub fn leading_sign_bits(&mut self, mut a: Value, signed: bool) -> Value {
        if signed {
            let sign = self.shift_right(a, self.type_of(a).bits() - 1, true);
            a = self.xor(a, sign);
        }
        let count = self.unary(UnaryOp::LeadingZeros, a);
        self.resize(count, Type::I32, false)
    }

    /// The position of the set bit that has `skipped` set bits below it, or all ones. Both are
    /// `I32`.
    pub fn find_set_bit(&mut self, bits: Value, skipped: Value) -> Value {
        let mut position = self.constant(Type::I32, 0);
        for step in [16, 8, 4, 2, 1] {
            let candidate = self.offset(position, step);
            let below = self.extend_low_bits(bits, candidate, false);
            let count = self.unary(UnaryOp::CountOnes, below);
            let is_further = self.compare(Predicate::LessEqualUnsigned, count, skipped);
            position = self.select(is_further, candidate, position);
        }
        let total = self.unary(UnaryOp::CountOnes, bits);
        let is_missing = self.compare(Predicate::LessEqualUnsigned, total, skipped);
        self.replace_if(is_missing, u64::MAX, position)
    }
}
