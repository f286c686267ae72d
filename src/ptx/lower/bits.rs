//! Logic, shifts and bit manipulation.

use super::Lowerer;
use super::compare::BOOLEAN_OPS;
use super::modifiers::Choices;
use super::operands::{immediate, pair};
use crate::ir::{BinaryOp, Predicate, Type, UnaryOp, Value};
use crate::ptx::scalar::Scalar::{self, B16, B32, B64, Pred, S16, S32, S64, U16, U32, U64};
use crate::ptx::{Result, fail};

const LOGICAL: &[Scalar] = &[Pred, B16, B32, B64];

/// The selectors that each mode of `prmt` has for the four values of its third operand.
const PERMUTATIONS: Choices<[u64; 4]> = &[
    (".f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    (".b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    (".rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    (".ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    (".ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    (".rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

impl Lowerer<'_> {
    pub(super) fn logic(&mut self, op: BinaryOp) -> Result<()> {
        let ty = self.ty(LOGICAL)?;
        let (d, [a, b]) = self.sources([ty; 2])?;
        let result = self.b.binary(op, a, b);
        self.write(d, ty, result)
    }

    pub(super) fn not(&mut self) -> Result<()> {
        let ty = self.ty(LOGICAL)?;
        let (d, [a]) = self.sources([ty])?;
        let result = self.b.not(a);
        self.write(d, ty, result)
    }

    pub(super) fn cnot(&mut self) -> Result<()> {
        let ty = self.ty(&[B16, B32, B64])?;
        let (d, [a]) = self.sources([ty])?;
        let is_zero = self.b.compare_with(Predicate::Equal, a, 0);
        let result = self.b.resize(is_zero, ty.ir(), false);
        self.write(d, ty, result)
    }

    pub(super) fn lop3(&mut self) -> Result<()> {
        self.ty(&[B32])?;
        let combine = self.choice(&BOOLEAN_OPS[..2]);
        let operands = self.operand_list(5 + usize::from(combine.is_some()))?;
        let inputs = [
            self.read(&operands[1], B32)?,
            self.read(&operands[2], B32)?,
            self.read(&operands[3], B32)?,
        ];
        let table = immediate(&operands[4])?;
        if table > 0xff {
            return fail(operands[4].span, "expected a truth table from 0 to 255");
        }
        let result = self.b.truth_table(Type::I32, &inputs, table);
        let Some(combine) = combine else { return self.write(&operands[0], B32, result) };
        let (d, Some(p)) = pair(&operands[0]) else {
            return fail(operands[0].span, "expected two destinations, as in `d|p`");
        };
        let (is_set, q) = (self.b.has_bits(result, u64::MAX), self.read(&operands[5], Pred)?);
        let combined = self.b.binary(combine, is_set, q);
        self.write(d, B32, result)?;
        self.write(p, Pred, combined)
    }

    pub(super) fn shift(&mut self, left: bool) -> Result<()> {
        let types = &[B16, B32, B64, U16, U32, U64, S16, S32, S64];
        let ty = self.ty(if left { &types[..3] } else { types })?;
        let shift = match ty.is_signed() {
            _ if left => BinaryOp::ShiftLeft,
            true => BinaryOp::ShiftRightSigned,
            false => BinaryOp::ShiftRightUnsigned,
        };
        let (d, [a, count]) = self.sources([ty, U32])?;
        let result = self.b.shift_clamped(shift, a, count);
        self.write(d, ty, result)
    }

    /// Claims `.clamp` or `.wrap`, and says whether counts wrap.
    pub(super) fn wraps(&mut self) -> Result<bool> {
        self.required(&[(".clamp", false), (".wrap", true)])
    }

    /// A count modulo 32, or at most 32.
    pub(super) fn limit_count(&mut self, count: Value, wraps: bool) -> Value {
        match self.b.function.constant(count) {
            _ if wraps => self.b.mask(count, 31),
            Some(..=32) => count,
            _ => self.b.binary_with(BinaryOp::MinUnsigned, count, 32),
        }
    }

    pub(super) fn shf(&mut self) -> Result<()> {
        let (left, wraps) = (self.required(&[(".l", true), (".r", false)])?, self.wraps()?);
        self.ty(&[B32])?;
        let (d, [low, high, count]) = self.sources([B32, B32, U32])?;
        let count = self.limit_count(count, wraps);
        let result = self.b.funnel_shift(low, high, count, left);
        self.write(d, B32, result)
    }

    /// `popc` and `clz`.
    pub(super) fn count_bits(&mut self, op: UnaryOp) -> Result<()> {
        let ty = self.ty(&[B32, B64])?;
        let (d, [a]) = self.sources([ty])?;
        let count = self.b.unary(op, a);
        let count = self.b.resize(count, Type::I32, false);
        self.write(d, U32, count)
    }

    pub(super) fn brev(&mut self) -> Result<()> {
        let ty = self.ty(&[B32, B64])?;
        let (d, [a]) = self.sources([ty])?;
        let result = self.b.unary(UnaryOp::ReverseBits, a);
        self.write(d, ty, result)
    }

    pub(super) fn bfind(&mut self) -> Result<()> {
        let ty = self.ty(&[U32, U64, S32, S64])?;
        let (d, [a]) = self.sources([ty])?;
        let leading = self.b.leading_sign_bits(a, ty.is_signed());
        let result = if self.flag(".shiftamt") {
            let is_missing = self.b.compare_with(Predicate::Equal, leading, ty.bits().into());
            self.b.replace_if(is_missing, u64::MAX, leading)
        } else {
            self.b.subtract_from(u64::from(ty.bits()) - 1, leading)
        };
        self.write(d, U32, result)
    }

    pub(super) fn fns(&mut self) -> Result<()> {
        self.ty(&[B32])?;
        let (d, [mask, base, offset]) = self.sources([B32, U32, S32])?;
        let b = &mut self.b;
        // A search downwards is one upwards in the mirror image.
        let is_down = b.is_negative(offset);
        let mirror = b.select_bits(is_down, Type::I32, 31, 0);
        let reversed = b.unary(UnaryOp::ReverseBits, mask);
        let (bits, start) = (b.select(is_down, reversed, mask), b.xor(base, mirror));
        let is_exact = b.compare_with(Predicate::Equal, offset, 0);
        let length = b.select_bits(is_exact, Type::I32, 1, 32);
        let window = b.field_mask(Type::I32, start, length);
        let (candidates, ordinal) = (b.and(bits, window), b.abs(offset));
        let one = b.constant(Type::I32, 1);
        let skipped = b.sub_saturating(ordinal, one, false);
        let found = b.find_set_bit(candidates, skipped);
        let (is_missing, position) = (b.is_negative(found), b.xor(found, mirror));
        let result = b.select(is_missing, found, position);
        self.write(d, B32, result)
    }

    pub(super) fn bfe(&mut self) -> Result<()> {
        let ty = self.ty(&[U32, U64, S32, S64])?;
        let (d, [a, position, length]) = self.sources([ty, U32, U32])?;
        let [position, length] = [position, length].map(|operand| self.b.mask(operand, 0xff));
        let result = self.b.extract_field(a, position, length, ty.is_signed());
        self.write(d, ty, result)
    }

    pub(super) fn bfi(&mut self) -> Result<()> {
        let ty = self.ty(&[B32, B64])?;
        let (d, [field, base, position, length]) = self.sources([ty, ty, U32, U32])?;
        let [position, length] = [position, length].map(|operand| self.b.mask(operand, 0xff));
        let result = self.b.insert_field(base, field, position, length);
        self.write(d, ty, result)
    }

    pub(super) fn szext(&mut self) -> Result<()> {
        let (wraps, ty) = (self.wraps()?, self.ty(&[U32, S32])?);
        let (d, [a, length]) = self.sources([ty, U32])?;
        let length = self.limit_count(length, wraps);
        let result = self.b.extend_low_bits(a, length, ty.is_signed());
        self.write(d, ty, result)
    }

    pub(super) fn bmsk(&mut self) -> Result<()> {
        let (wraps, ty) = (self.wraps()?, self.ty(&[B32])?);
        let (d, operands) = self.sources([U32; 2])?;
        let [position, length] = operands.map(|operand| self.limit_count(operand, wraps));
        let result = self.b.field_mask(Type::I32, position, length);
        self.write(d, ty, result)
    }

    pub(super) fn prmt(&mut self) -> Result<()> {
        self.ty(&[B32])?;
        let (d, [low, high, mut selector]) = self.sources([B32; 3])?;
        if let Some(selectors) = self.choice(PERMUTATIONS) {
            let index = self.b.mask(selector, 3);
            let selectors = selectors.map(|bits| self.b.constant(Type::I32, bits));
            selector = self.b.pick(&selectors, index);
        }
        let result = self.b.permute_bytes(low, high, selector);
        self.write(d, B32, result)
    }
}
