//! The video instructions, which compute on parts of words with room to spare.

use super::Lowerer;
use super::compare::RELATIONS;
use crate::ir::library::{Lanes, Relation};
use crate::ir::{BinaryOp, Builder, Type, Value};
use crate::ptx::scalar::Scalar::{self, S32, U32};
use crate::ptx::syntax::{Form, Operand};
use crate::ptx::{Result, fail};

/// The width of the result of a scalar operation, before it is saturated.
const INTERMEDIATE_BITS: u32 = 34;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Video {
    /// On signed values.
    Binary(BinaryOp),
    AbsoluteDifference,
    Average,
    Compare,
}

/// An operation, and what its modifiers say.
struct Operation {
    video: Video,
    relation: Relation,
    /// Of the result and the two sources.
    signed: [bool; 3],
    saturates: bool,
}

impl Operation {
    /// `bits` is the width of the destination.
    fn apply(&self, b: &mut Builder, x: Value, y: Value, bits: u32) -> Value {
        let result = match self.video {
            Video::Binary(BinaryOp::ShiftLeft) => {
                let shifted = b.binary(BinaryOp::ShiftLeft, x, y);
                b.field(shifted, 0, INTERMEDIATE_BITS, true)
            }
            Video::Binary(op) => b.binary(op, x, y),
            Video::AbsoluteDifference => b.abs_difference(x, y, true),
            Video::Average => {
                // A half rounds away from zero.
                let sum = b.add(x, y);
                let (raised, is_negative) = (b.offset(sum, 1), b.is_negative(sum));
                let sum = b.select(is_negative, sum, raised);
                b.shift_right(sum, 1, true)
            }
            Video::Compare => {
                let holds = b.compare_integers(self.relation, x, y, true);
                b.resize(holds, b.type_of(x), false)
            }
        };
        if self.saturates { b.saturate(result, true, bits, self.signed[0]) } else { result }
    }
}

/// The register of `r.b1`, and the selector, which is empty if there is none.
fn selected<'a>(operand: &Operand<'a>) -> (Operand<'a>, &'a str) {
    match operand.form {
        Form::Component(name, selector) => {
            (Operand { form: Form::Name(name), span: operand.span }, selector)
        }
        _ => (operand.clone(), ""),
    }
}

/// The position and width of the part that a scalar instruction's operand selects.
fn part(operand: &Operand) -> Result<(u32, u32)> {
    match selected(operand).1.as_bytes() {
        [] => Ok((0, 32)),
        [b'.', b'b', index @ b'0'..=b'3'] => Ok((u32::from(index - b'0') * 8, 8)),
        [b'.', b'h', index @ b'0'..=b'1'] => Ok((u32::from(index - b'0') * 16, 16)),
        _ => fail(operand.span, "expected a selector from .b0 to .b3, .h0 or .h1"),
    }
}

/// The lanes that `.b3210` or `.h10` lists, lowest first.
fn listed_lanes(selector: &str, count: u32) -> Option<Vec<u32>> {
    let digits = selector.strip_prefix(if count == 2 { ".h" } else { ".b" })?;
    digits.chars().rev().map(|digit| digit.to_digit(2 * count)).collect()
}

impl<'a> Lowerer<'a> {
    fn video_operation(&mut self, video: Video) -> Result<Operation> {
        let compares = video == Video::Compare;
        let shifts =
            matches!(video, Video::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRightSigned));
        let result = if compares { U32 } else { self.ty(&[U32, S32])? };
        let types =
            [result, self.ty(&[U32, S32])?, self.ty(if shifts { &[U32] } else { &[U32, S32] })?];
        Ok(Operation {
            video,
            relation: if compares { self.required(RELATIONS)? } else { Relation::Equal },
            signed: types.map(Scalar::is_signed),
            saturates: !compares && self.flag(".sat"),
        })
    }

    /// The selected part of an operand, as an `I32`.
    fn read_part(&mut self, operand: &Operand<'a>, signed: bool) -> Result<Value> {
        let ((position, bits), word) = (part(operand)?, self.read(&selected(operand).0, U32)?);
        Ok(self.b.field(word, position, bits, signed))
    }

    fn read_wide_part(&mut self, operand: &Operand<'a>, signed: bool) -> Result<Value> {
        let part = self.read_part(operand, signed)?;
        Ok(self.b.resize(part, Type::I64, signed))
    }

    pub(super) fn scalar_video(&mut self, video: Video) -> Result<()> {
        let operation = self.video_operation(video)?;
        let [signed, a_signed, b_signed] = operation.signed;
        let secondary = self.choice(&[
            (".add", BinaryOp::Add),
            (".min", BinaryOp::MinSigned),
            (".max", BinaryOp::MaxSigned),
        ]);
        let (position, bits) = self.operands.first().map_or(Ok((0, 32)), part)?;
        let merges = bits < 32;
        if merges && secondary.is_some() {
            return self.fail("a secondary operation cannot be merged into part of a register");
        }
        let operands = self.operand_list(3 + usize::from(merges || secondary.is_some()))?;
        let x = self.read_wide_part(&operands[1], a_signed)?;
        let mut y = self.read_part(&operands[2], b_signed)?;
        if let Video::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRightSigned) = video {
            let wraps = self.wraps()?;
            y = self.limit_count(y, wraps);
        }
        let y = self.b.resize(y, Type::I64, b_signed);
        let mut result = operation.apply(&mut self.b, x, y, bits);
        if let Some(secondary) = secondary {
            let c = self.read(&operands[3], U32)?;
            let c = self.b.resize(c, Type::I64, signed);
            result = self.b.binary(secondary, result, c);
        }
        result = self.b.resize(result, Type::integer(bits).unwrap_or(Type::I32), false);
        if merges {
            let c = self.read(&operands[3], U32)?;
            result = self.b.replace_lane(c, position, result);
        }
        self.write(&selected(&operands[0]).0, U32, result)
    }

    pub(super) fn vmad(&mut self) -> Result<()> {
        let Operation { signed: [_, a_signed, b_signed], saturates, .. } =
            self.video_operation(Video::Binary(BinaryOp::Mul))?;
        let (plus_one, scale) = (self.flag(".po"), self.choice(&[(".shr7", 7), (".shr15", 15)]));
        let [d, sources @ ..] = self.operands::<4>()?;
        let [(a, minus_a), (b, minus_b), (c, minus_c)] = sources.map(|source| match &source.form {
            Form::Minus(inner) => (&**inner, true),
            _ => (source, false),
        });
        let minus_product = minus_a != minus_b;
        if (minus_product && minus_c) || (plus_one && (minus_a || minus_b || minus_c)) {
            return self
                .fail("`vmad` takes only one of .po, a negated product and a negated addend");
        }
        let signed = a_signed || b_signed || minus_product || minus_c;
        let (x, y) = (self.read_wide_part(a, a_signed)?, self.read_wide_part(b, b_signed)?);
        let addend = self.read(c, U32)?;
        let b = &mut self.b;
        let (mut product, mut addend) = (b.mul(x, y), b.resize(addend, Type::I64, signed));
        if saturates && !a_signed && !b_signed {
            // Leaves room for a sign, and still saturates after any scaling.
            product = b.binary_with(BinaryOp::MinUnsigned, product, 1 << 62);
        }
        if minus_product {
            product = b.negate(product);
        } else if minus_c {
            addend = b.negate(addend);
        }
        let sum = b.add(product, addend);
        let sum = b.offset(sum, plus_one.into());
        let scaled = b.shift_right(sum, scale.unwrap_or(0), signed);
        let result = if saturates { b.saturate(scaled, signed, 32, signed) } else { scaled };
        let result = b.resize(result, Type::I32, false);
        self.write(d, U32, result)
    }

    /// The instructions on `count` lanes of a word.
    pub(super) fn simd_video(&mut self, video: Video, count: u32) -> Result<()> {
        let operation = self.video_operation(video)?;
        let accumulates = !operation.saturates && self.flag(".add");
        let [d, a, b, c] = self.operands()?;
        let words = [self.read(&selected(a).0, U32)?, self.read(&selected(b).0, U32)?];
        let xs = self.select_lanes(a, words, 0..count, operation.signed[1])?;
        let ys = self.select_lanes(b, words, count..2 * count, operation.signed[2])?;
        let (register, mask) = selected(d);
        let written =
            if mask.is_empty() { Some((0..count).collect()) } else { listed_lanes(mask, count) };
        let is_mask = |lanes: &Vec<u32>| {
            lanes.is_sorted_by(|a, b| a < b) && lanes.last().is_some_and(|&last| last < count)
        };
        let Some(written) = written.filter(is_mask) else {
            return fail(
                d.span,
                format!("expected a mask of lanes below {count} in falling order, found `{mask}`"),
            );
        };
        let (mut result, bits) = (self.read(c, U32)?, 32 / count);
        for lane in written {
            let value = operation.apply(&mut self.b, xs[lane as usize], ys[lane as usize], bits);
            result = if accumulates {
                self.b.add(result, value)
            } else {
                let value =
                    self.b.resize(value, if count == 2 { Type::I16 } else { Type::I8 }, false);
                self.b.replace_lane(result, lane * bits, value)
            };
        }
        self.write(&register, U32, result)
    }

    /// A selector picks from the lanes of both sources.
    fn select_lanes(
        &mut self,
        operand: &Operand,
        words: [Value; 2],
        usual: std::ops::Range<u32>,
        signed: bool,
    ) -> Result<Lanes> {
        let (selector, count) = (selected(operand).1, usual.len() as u32);
        let lanes =
            if selector.is_empty() { Some(usual.collect()) } else { listed_lanes(selector, count) };
        let Some(lanes) = lanes.filter(|lanes| lanes.len() == count as usize) else {
            return fail(
                operand.span,
                format!("expected a selector of {count} lanes, found `{selector}`"),
            );
        };
        let bits = 32 / count;
        let field = |lane: u32| {
            self.b.field(words[(lane / count) as usize], lane % count * bits, bits, signed)
        };
        Ok(lanes.into_iter().map(field).collect())
    }
}
