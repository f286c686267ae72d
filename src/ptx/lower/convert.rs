//! `cvt`.

use super::Lowerer;
use super::float::{half_format, unpack_floats};
use super::modifiers::{Choices, ROUNDINGS};
use super::operands::Fit;
use crate::ir::Rounding::{self, Nearest};
use crate::ir::library::{Lanes, NarrowFloat, Narrowing};
use crate::ir::{BinaryOp, Predicate, Type, UnaryOp, Value};
use crate::ptx::Result;
use crate::ptx::scalar::Scalar::{
    self, B32, Bf16, Bf16x2, E2m1x2, E2m3x2, E3m2x2, E4m3x2, E5m2x2, F16, F16x2, F32, F64, S8, S16,
    S32, S64, Tf32, U8, U16, U32, U64, Ue8m0x2,
};

const PLAIN: &[Scalar] = &[U8, U16, U32, U64, S8, S16, S32, S64, F16, Bf16, F32, F64];
const DESTINATIONS: &[Scalar] = &[
    U8, U16, U32, U64, S8, S16, S32, S64, F16, Bf16, F32, F64, F16x2, Bf16x2, Tf32, E4m3x2, E5m2x2,
    E2m3x2, E3m2x2, E2m1x2, Ue8m0x2,
];

const INTEGER_ROUNDINGS: Choices<Rounding> = &[
    (".rni", Nearest),
    (".rzi", Rounding::Zero),
    (".rmi", Rounding::Down),
    (".rpi", Rounding::Up),
];

/// The format of the lanes of a pair.
fn pair_format(ty: Scalar) -> Option<NarrowFloat> {
    match ty {
        F16x2 | Bf16x2 => half_format(ty),
        E4m3x2 => Some(NarrowFloat::E4M3),
        E5m2x2 => Some(NarrowFloat::E5M2),
        E2m3x2 => Some(NarrowFloat::E2M3),
        E3m2x2 => Some(NarrowFloat::E3M2),
        E2m1x2 => Some(NarrowFloat::E2M1),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn cvt(&mut self) -> Result<()> {
        if self.flag(".pack") {
            return self.pack_integers();
        }
        let to = self.ty(DESTINATIONS)?;
        let result = match (to, pair_format(to)) {
            (Tf32, _) => self.tensor_float()?,
            (Ue8m0x2, _) => self.scale_factors()?,
            (_, Some(format)) => self.float_pair(to, format)?,
            _ => self.plain_conversion(to)?,
        };
        self.write_fitting(&self.operands[0], to, Fit::Wider, &[result])
    }

    fn plain_conversion(&mut self, to: Scalar) -> Result<Value> {
        let from = self.ty(PLAIN)?;
        let [_, a] = self.operands()?;
        let mut a = self.read_fitting(a, from, Fit::Wider)?;
        if from.is_integer() && to.is_integer() {
            if self.flag(".sat") {
                a = self.b.saturate(a, from.is_signed(), to.bits(), to.is_signed());
            }
            return Ok(self.b.resize(a, to.ir(), from.is_signed()));
        }
        let flush = (from == F32 || to == F32) && self.flushes(F32);
        if from.is_integer() {
            let rounding = self.required(ROUNDINGS)?;
            let value = match to {
                Bf16 => self.b.integer_to_odd_single(a, from.is_signed()),
                // An integer that an `F32` must round is far past the largest half.
                F16 => self.b.integer_to_float(a, from.is_signed(), Type::F32, Nearest),
                _ => self.b.integer_to_float(a, from.is_signed(), to.ir(), rounding),
            };
            return Ok(self.finish_float(value, to, rounding.into(), false));
        }
        let value = unpack_floats(&mut self.b, a, from, flush && from == F32)[0];
        if to.is_integer() {
            return self.float_to_integer(value, from, to);
        }
        self.float_to_float(value, from, to, flush)
    }

    fn float_to_integer(&mut self, value: Value, from: Scalar, to: Scalar) -> Result<Value> {
        let rounding = self.required(INTEGER_ROUNDINGS)?;
        self.flag(".sat");
        let result = self.b.float_to_integer(value, rounding, to.ir(), to.is_signed());
        if from != F64 && to.bits() != 64 {
            return Ok(result);
        }
        // The ISA gives a NaN the top bit alone wherever 64 bits are involved.
        let is_nan = self.b.is_nan(value);
        Ok(self.b.replace_if(is_nan, 1 << (to.bits() - 1), result))
    }

    fn float_to_float(
        &mut self,
        mut value: Value,
        from: Scalar,
        to: Scalar,
        flush: bool,
    ) -> Result<Value> {
        let mut how = Narrowing::from(Nearest);
        if from == to {
            if let Some(rounding) = self.choice(INTEGER_ROUNDINGS) {
                value = self.b.unary(UnaryOp::Round(rounding), value);
            }
        } else if from == F32 && to.bits() == 16 && (self.has(".relu") || self.has(".satfinite")) {
            how = self.rounding_of_fast_form()?;
            value = self.rectify_if_asked(&[value])[0];
        } else if to.bits() < from.bits() {
            how = self.required(ROUNDINGS)?.into();
        } else if from == Bf16 || to == Bf16 {
            how = self.choice(ROUNDINGS).unwrap_or(Nearest).into();
        }
        Ok(self.finish_float(value, to, how, flush && to == F32))
    }

    /// Rounds to the destination, and applies `.sat`.
    fn finish_float(&mut self, mut value: Value, to: Scalar, how: Narrowing, flush: bool) -> Value {
        if to != Bf16 && self.flag(".sat") {
            value = self.b.clamp_to_unit(value);
        }
        if let Some(format) = half_format(to) {
            return self.b.narrow_float(value, format, how);
        }
        let result = self.b.resize_float(value, to.ir(), how.rounding);
        self.b.flush_if(flush, result)
    }

    /// The conversions that can rectify or stay finite have only two rounding modes.
    fn rounding_of_fast_form(&mut self) -> Result<Narrowing> {
        let rounding = self.required(&ROUNDINGS[..2])?;
        Ok(Narrowing { finite: self.flag(".satfinite"), ..rounding.into() })
    }

    fn rectify_if_asked(&mut self, values: &[Value]) -> Lanes {
        let rectifies = self.flag(".relu");
        values.iter().map(|&value| if rectifies { self.b.rectify(value) } else { value }).collect()
    }

    fn tensor_float(&mut self) -> Result<Value> {
        self.ty(&[F32])?;
        let (_, [mut value]) = self.sources([F32])?;
        let how = if self.flag(".rna") {
            Narrowing { rounding: Nearest, ties_away: true, finite: self.flag(".satfinite") }
        } else {
            value = self.rectify_if_asked(&[value])[0];
            self.rounding_of_fast_form()?
        };
        let narrowed = self.b.narrow_float(value, NarrowFloat::TENSOR, how);
        Ok(self.b.shift_left(narrowed, 32 - NarrowFloat::TENSOR.bits()))
    }

    /// The two values that a pair is made from, as `F32`, the one for the low lane first.
    fn pair_sources(&mut self, from: Scalar) -> Result<Lanes> {
        if from == F32 {
            let (_, [high, low]) = self.sources([F32; 2])?;
            return Ok(Lanes::from_slice(&[low, high]));
        }
        let [_, a] = self.operands()?;
        let packed = self.read_fitting(a, from, Fit::Wider)?;
        let lanes = [0, from.bits() / 2].map(|position| {
            let lane = self.b.shift_right(packed, position, false);
            match pair_format(from) {
                Some(format) => self.b.widen_float(lane, format),
                None => self.widen_scale_factor(lane),
            }
        });
        Ok(Lanes::from_slice(&lanes))
    }

    fn join_pair(&mut self, lanes: &[Value], to: Scalar) -> Value {
        let fields: Lanes = lanes.iter().map(|&lane| self.b.resize(lane, to.ir(), false)).collect();
        self.b.join_fields(&fields, to.bits() / 2)
    }

    fn float_pair(&mut self, to: Scalar, format: NarrowFloat) -> Result<Value> {
        let from = self.ty(match to {
            F16x2 => &[F32, E4m3x2, E5m2x2, E2m3x2, E3m2x2, E2m1x2],
            Bf16x2 => &[F32, E4m3x2, E5m2x2, E2m3x2, E3m2x2, E2m1x2, Ue8m0x2],
            _ => &[F32, F16x2, Bf16x2],
        })?;
        let how = if to.bits() < 32 {
            self.require(".rn")?;
            self.require(".satfinite")?;
            Narrowing { finite: true, ..Nearest.into() }
        } else if from == F32 {
            self.rounding_of_fast_form()?
        } else {
            self.require(".rn")?;
            let finite = to == Bf16x2 && from != Ue8m0x2 && self.flag(".satfinite");
            Narrowing { finite, ..Nearest.into() }
        };
        let mut values = self.pair_sources(from)?;
        if from != Ue8m0x2 {
            values = self.rectify_if_asked(&values);
        }
        let lanes: Lanes =
            values.iter().map(|&value| self.b.narrow_float(value, format, how)).collect();
        Ok(self.join_pair(&lanes, to))
    }

    /// A scale factor is the exponent field of an `F32` alone, with no zero and no infinity.
    fn widen_scale_factor(&mut self, lane: Value) -> Value {
        let exponent = self.b.resize(lane, Type::I32, false);
        let exponent = self.b.mask(exponent, 0xff);
        let bits = self.b.shift_left(exponent, 23);
        let bits = self.b.binary_with(BinaryOp::MaxUnsigned, bits, 1 << 22);
        let is_nan = self.b.compare_with(Predicate::Equal, exponent, 0xff);
        let bits = self.b.replace_if(is_nan, u64::MAX, bits);
        self.b.bitcast(bits, Type::F32)
    }

    fn scale_factors(&mut self) -> Result<Value> {
        let from = self.ty(&[F32, Bf16x2])?;
        let rounds_up = self.required(&[(".rz", false), (".rp", true)])?;
        let largest = if self.flag(".satfinite") { 0xfe } else { 0xff };
        let lanes = self.pair_sources(from)?.into_iter().map(|value| {
            let b = &mut self.b;
            let bits = b.to_bits(value);
            let magnitude = b.mask(bits, 0x7fff_ffff);
            let raised = b.offset(magnitude, if rounds_up { (1 << 23) - 1 } else { 0 });
            let exponent = b.shift_right(raised, 23, false);
            let exponent = b.binary_with(BinaryOp::MinUnsigned, exponent, largest);
            let is_least = b.compare_with(Predicate::LessEqualUnsigned, magnitude, 1 << 22);
            let (exponent, is_nan) = (b.replace_if(is_least, 0, exponent), b.is_nan(value));
            b.replace_if(is_nan, 0xff, exponent)
        });
        let lanes: Lanes = lanes.collect();
        Ok(self.join_pair(&lanes, Ue8m0x2))
    }

    /// `cvt.pack`.
    fn pack_integers(&mut self) -> Result<()> {
        self.require(".sat")?;
        let (bits, signed) = self.required(&[
            (".u16", (16, false)),
            (".s16", (16, true)),
            (".u8", (8, false)),
            (".s8", (8, true)),
            (".u4", (4, false)),
            (".s4", (4, true)),
            (".u2", (2, false)),
            (".s2", (2, true)),
        ])?;
        self.ty(&[S32])?;
        let operands = self.operand_list(if bits == 16 { 3 } else { 4 })?;
        let mut fields = Lanes::new();
        for operand in [&operands[2], &operands[1]] {
            let value = self.read(operand, S32)?;
            let value = self.b.saturate(value, true, bits, signed);
            fields.push(self.b.field(value, 0, bits, false));
        }
        if let Some(rest) = operands.get(3) {
            self.ty(&[B32])?;
            fields.push(self.read(rest, B32)?);
        }
        let result = self.b.join_fields(&fields, bits);
        self.write(&operands[0], U32, result)
    }
}
