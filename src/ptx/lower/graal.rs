//! Graal's PTX, in which an instruction means what the Java operator behind it does.

use super::Lowerer;
use super::operands::Fit;
use crate::ir::{BinaryOp, Rounding, Type, Value};
use crate::ptx::Result;
use crate::ptx::lexer::Token;
use crate::ptx::scalar::Scalar::{self, B32, B64, F32, F64, S8, S16, S32, S64, U8, U16, U32, U64};
use crate::ptx::syntax::{Form, Operand};

type Lowering = fn(&mut Lowerer<'_>) -> Result<()>;

const NUMBERS: &[Scalar] = &[S8, S16, S32, S64, U8, U16, U32, U64, F32, F64];

impl<'a> Lowerer<'a> {
    /// Corrects the instruction's modifiers, or gives a lowering to use instead of PTX's.
    pub(super) fn graal_lowering(&mut self) -> Option<Lowering> {
        let is_float = self.peek_type().is_some_and(|ty| ty.ir().is_float());
        match self.opcode {
            "mul" if is_float => _ = self.flag(".lo"),
            "div" if is_float && self.modifiers.len() == 1 => {
                self.modifiers.push(Token { text: ".rn", ..self.modifiers[0] });
            }
            "ld" => {
                let bytes = self.modifiers.iter_mut().filter(|modifier| modifier.text == ".b8");
                bytes.for_each(|modifier| modifier.text = ".s8");
            }
            "cvt" => return Some(|l| l.java_cast()),
            "shl" | "shr" => return Some(|l| l.java_shift()),
            "and" if self.has(".b32") => return Some(|l| l.narrowing_and()),
            _ => {}
        }
        None
    }

    /// The floats that Java prints as words.
    pub(super) fn java_constant(&mut self, operand: &Operand, ty: Scalar) -> Option<Value> {
        let number = match &operand.form {
            _ if !self.is_graal || !ty.ir().is_float() => return None,
            Form::Name("NaN") => f64::NAN,
            Form::Name("Infinity") => f64::INFINITY,
            Form::Minus(inner) if matches!(inner.form, Form::Name("Infinity")) => f64::NEG_INFINITY,
            _ => return None,
        };
        Some(self.b.float_constant(ty.ir(), number))
    }

    fn java_cast(&mut self) -> Result<()> {
        self.any_of(&[".rz", ".rn", ".rzi"]);
        let (to, from, [d, a]) = (self.ty(NUMBERS)?, self.ty(NUMBERS)?, self.operands()?);
        let a = self.read_fitting(a, from, Fit::Wider)?;
        let result = match (from.is_integer(), to.is_integer()) {
            (true, true) => self.b.resize(a, to.ir(), from.is_signed()),
            (true, false) => {
                self.b.integer_to_float(a, from.is_signed(), to.ir(), Rounding::Nearest)
            }
            (false, false) => self.b.resize_float(a, to.ir(), Rounding::Nearest),
            (false, true) => {
                let whole =
                    self.b.float_to_integer(a, Rounding::Zero, to.ir().max(Type::I32), true);
                self.b.resize(whole, to.ir(), true)
            }
        };
        self.write_fitting(d, to, Fit::Wider, &[result])
    }

    /// Counts wrap, and the destination gives the width: `>>>` is `shr.u32` for a `long` too.
    fn java_shift(&mut self) -> Result<()> {
        let (written, [d, a, count]) =
            (self.ty(&[B32, B64, S32, S64, U32, U64])?, self.operands()?);
        let is_long = self.find_register(d)?.is_some_and(|register| register.ty.bits() == 64);
        let ty = if is_long { B64 } else { B32 };
        let shift = match self.opcode {
            "shl" => BinaryOp::ShiftLeft,
            _ if written.is_signed() => BinaryOp::ShiftRightSigned,
            _ => BinaryOp::ShiftRightUnsigned,
        };
        let (a, count) = (self.read(a, ty)?, self.read_fitting(count, U32, Fit::Wider)?);
        let result = self.b.shift_wrapping(shift, a, count);
        self.write(d, ty, result)
    }

    /// This is also how a `long` becomes an `int`.
    fn narrowing_and(&mut self) -> Result<()> {
        let (ty, [d, a, b]) = (self.ty(&[B32])?, self.operands()?);
        let (a, b) = (self.read_fitting(a, ty, Fit::Wider)?, self.read_fitting(b, ty, Fit::Wider)?);
        let result = self.b.and(a, b);
        self.write(d, ty, result)
    }
}
