//! The operations that are one instruction on an NVIDIA GPU, and that LLVM has no portable word for.

use super::Emitter;
use crate::codegen::llvm::{Feature, Value};
use crate::ir::{self, Approximation, BinaryOp, Conversion, FloatOp, Op, Rounding};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn ptx_instruction(
        &self,
        op: Op,
        result: ir::Type,
        operands: &[Value<'m>],
    ) -> Option<String> {
        if !self.has(Feature::Ptx) {
            return None;
        }
        let (to, from) = (result.bits(), operands[0].bits());
        let convert =
            |rounding, kind| Some(format!("cvt.{}.f{to}.{kind}{from}", directed(rounding)?));
        match op {
            Op::Float(op, rounding) => {
                Some(format!("{}.{}.f{to}", float_name(op), directed(rounding)?))
            }
            Op::Binary(BinaryOp::FloatMin) => Some(format!("min.f{to}")),
            Op::Binary(BinaryOp::FloatMax) => Some(format!("max.f{to}")),
            Op::Approximate(Approximation::Tanh) if !self.has(Feature::PtxTanh) => None,
            Op::Approximate(function) => Some(format!("{}.approx.f32", function_name(function))),
            Op::Convert(Conversion::FloatNarrow(rounding)) => convert(rounding, 'f'),
            // Any other conversion of an integer is exact.
            Op::Convert(Conversion::SignedToFloat(rounding)) if from >= to => {
                convert(rounding, 's')
            }
            Op::Convert(Conversion::UnsignedToFloat(rounding)) if from >= to => {
                convert(rounding, 'u')
            }
            // With 64 bits on either side, the instruction does not turn a NaN into zero.
            Op::Convert(Conversion::FloatToSigned) if (to, from) == (32, 32) => {
                Some("cvt.rzi.s32.f32".into())
            }
            Op::Convert(Conversion::FloatToUnsigned) if (to, from) == (32, 32) => {
                Some("cvt.rzi.u32.f32".into())
            }
            _ => None,
        }
    }
}

fn directed(rounding: Rounding) -> Option<&'static str> {
    match rounding {
        Rounding::Nearest => None,
        Rounding::Zero => Some("rz"),
        Rounding::Down => Some("rm"),
        Rounding::Up => Some("rp"),
    }
}

fn float_name(op: FloatOp) -> &'static str {
    match op {
        FloatOp::Add => "add",
        FloatOp::Sub => "sub",
        FloatOp::Mul => "mul",
        FloatOp::Div => "div",
        FloatOp::Sqrt => "sqrt",
        FloatOp::Fma => "fma",
    }
}

fn function_name(function: Approximation) -> &'static str {
    match function {
        Approximation::Reciprocal => "rcp",
        Approximation::ReciprocalSqrt => "rsqrt",
        Approximation::Sqrt => "sqrt",
        Approximation::Exp2 => "ex2",
        Approximation::Log2 => "lg2",
        Approximation::Sin => "sin",
        Approximation::Cos => "cos",
        Approximation::Tanh => "tanh",
    }
}
