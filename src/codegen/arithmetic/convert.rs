//! Conversions between types.

use super::Emitter;
use crate::codegen::llvm::{Feature, Type, Value};
use crate::ir::{Conversion, Rounding};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn convert(&self, conversion: Conversion, x: Value<'m>, to: Type<'m>) -> Value<'m> {
        let b = self.b;
        let has_half = self.has(Feature::HalfConversion);
        match conversion {
            Conversion::Bitcast => b.bitcast(x, to),
            Conversion::Truncate => b.trunc(x, to),
            Conversion::ZeroExtend => b.zext(x, to),
            Conversion::SignExtend => b.sext(x, to),
            Conversion::SignedToFloat(rounding) => self.integer_to_float(rounding, x, true, to),
            Conversion::UnsignedToFloat(rounding) => self.integer_to_float(rounding, x, false, to),
            Conversion::FloatToSigned => self.float_to_integer(x, true, to),
            Conversion::FloatToUnsigned => self.float_to_integer(x, false, to),
            Conversion::FloatExtend => b.fpext(x, to),
            Conversion::FloatNarrow(Rounding::Nearest) => b.fptrunc(x, to),
            Conversion::FloatNarrow(rounding) => self.directed_narrow(rounding, x),
            Conversion::HalfToFloat if has_half => {
                b.fpext(b.bitcast(x, b.half().with_lanes(x.lanes())), to)
            }
            Conversion::HalfToFloat => self.unpack_half(x, to),
            Conversion::FloatToHalf if has_half => b.to_bits(b.fptrunc(x, b.half())),
            Conversion::FloatToHalf => self.pack_half(x, to),
        }
    }

    fn integer_to_float(
        &self,
        rounding: Rounding,
        x: Value<'m>,
        signed: bool,
        to: Type<'m>,
    ) -> Value<'m> {
        let is_exact = x.bits() < to.bits();
        match (rounding == Rounding::Nearest || is_exact, signed) {
            (true, true) => self.b.sitofp(x, to),
            (true, false) => self.b.uitofp(x, to),
            (false, _) => self.directed_from_integer(rounding, x, signed, to),
        }
    }

    fn float_to_integer(&self, x: Value<'m>, signed: bool, to: Type<'m>) -> Value<'m> {
        let (b, float) = (self.b, x.ty());
        // Other targets saturate in hardware. On x86 LLVM would do it lane by lane.
        if !self.has(Feature::Sse2) {
            let name = if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
            return b.intrinsic(name, &[to, float], &[x]);
        }
        let value_bits = to.bits() - u32::from(signed);
        let limit = 2f64.powi(value_bits as i32);
        let raised = self.greater_or(x, float.float(if signed { -limit } else { 0.0 }));
        let integer = if to.bits() < 32 {
            b.trunc(b.fptosi(self.less_or(raised, float.float(limit - 1.0)), b.int(32)), to)
        } else {
            // This is poison only where it is not selected.
            let plain = if signed { b.fptosi(raised, to) } else { b.fptoui(raised, to) };
            b.select(
                b.fge(x, float.float(limit)),
                to.constant(u64::MAX >> (64 - value_bits)),
                plain,
            )
        };
        if signed { b.select(b.unordered(x, x), to.zero(), integer) } else { integer }
    }

    fn unpack_half(&self, x: Value<'m>, to: Type<'m>) -> Value<'m> {
        let b = self.b;
        let word = b.sext(x, b.int(32));
        let magnitude = b.shl_imm(b.and_imm(word, 0x7fff), 13);
        // The multiplication moves the exponent's bias, and normalises subnormals.
        let finite = b.to_bits(b.fmul(b.bitcast(magnitude, to), to.float(2f64.powi(112))));
        let is_finite = b.slt_imm(magnitude, 0x7c00 << 13);
        let unsigned = b.select(is_finite, finite, b.or_imm(magnitude, 0x7f80_0000));
        b.bitcast(b.or(unsigned, b.and_imm(word, 1 << 31)), to)
    }

    fn pack_half(&self, x: Value<'m>, to: Type<'m>) -> Value<'m> {
        let (b, float) = (self.b, x.ty());
        // Everything from 65,520 up rounds to infinity.
        let magnitude = self.less_or(self.abs(x), float.float(65_536.0));
        let bits = b.to_bits(magnitude);
        // The last place of 0.5 is that of a subnormal half.
        let half = float.float(0.5);
        let subnormal = b.sub(b.to_bits(b.fadd(magnitude, half)), b.to_bits(half));
        let is_odd = b.and_imm(b.lshr_imm(bits, 13), 1);
        let rebiased = b.add_imm(bits, 0xfffu64.wrapping_sub(112 << 23));
        let normal = b.lshr_imm(b.add(rebiased, is_odd), 13);
        let number = b.select(b.flt(magnitude, float.float(2f64.powi(-14))), subnormal, normal);
        let unsigned = b.select(b.unordered(x, x), bits.ty().constant(0x7fff), number);
        b.trunc(b.or(unsigned, b.and_imm(b.lshr_imm(b.to_bits(x), 16), 0x8000)), to)
    }
}
