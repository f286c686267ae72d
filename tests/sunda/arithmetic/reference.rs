//! What the IR's documentation says that each exact operation gives.

use half::f16;
use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use sunda::ir::{BinaryOp, Conversion, FloatOp, Op, Predicate, Rounding, Type, UnaryOp};

use super::{Case, Row, float_bits, float_value};

pub fn evaluate(case: &Case, row: Row) -> u64 {
    let (ty, [a, b, c]) = (case.operands[0], row);
    let bits = match case.op {
        Op::Unary(op) => unary(op, ty, a),
        Op::Binary(op) => binary(op, ty, a, b),
        Op::Float(op, rounding) if ty == Type::F32 => float::<Single>(op, round(rounding), ty, row),
        Op::Float(op, rounding) => float::<Double>(op, round(rounding), ty, row),
        Op::Compare(predicate) => compare(predicate, ty, a, b).into(),
        Op::Select => [c, b][a as usize],
        Op::Convert(conversion) => convert(conversion, ty, case.result, a),
        other => unreachable!("{other:?} is not exact arithmetic"),
    };
    bits & case.result.mask()
}

fn sign(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    let (x, unused) = (float_value(ty, a), 64 - ty.bits());
    let least_normal = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    match op {
        UnaryOp::CountOnes => a.count_ones().into(),
        UnaryOp::LeadingZeros => (a.leading_zeros() - unused).into(),
        UnaryOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => a.reverse_bits() >> unused,
        UnaryOp::FloatNegate => a ^ sign(ty),
        UnaryOp::FloatAbs => a & !sign(ty),
        UnaryOp::Round(Rounding::Nearest) => float_bits(ty, x.round_ties_even()),
        UnaryOp::Round(Rounding::Zero) => float_bits(ty, x.trunc()),
        UnaryOp::Round(Rounding::Down) => float_bits(ty, x.floor()),
        UnaryOp::Round(Rounding::Up) => float_bits(ty, x.ceil()),
        UnaryOp::FlushSubnormal if x.abs() < least_normal => a & sign(ty),
        UnaryOp::FlushSubnormal => a,
    }
}

fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let (p, q) = (i128::from(ty.signed(a)), i128::from(ty.signed(b)));
    let (x, y) = (float_value(ty, a), float_value(ty, b));
    let count = b % u64::from(ty.bits());
    match op {
        BinaryOp::Add => (p + q) as u64,
        BinaryOp::Sub => (p - q) as u64,
        BinaryOp::Mul => (p * q) as u64,
        BinaryOp::MulHighSigned => ((p * q) >> ty.bits()) as u64,
        BinaryOp::MulHighUnsigned => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        BinaryOp::DivSigned => p.checked_div(q).unwrap_or(-1) as u64,
        BinaryOp::DivUnsigned => a.checked_div(b).unwrap_or(u64::MAX),
        BinaryOp::RemSigned => p.checked_rem(q).unwrap_or(p) as u64,
        BinaryOp::RemUnsigned => a.checked_rem(b).unwrap_or(a),
        BinaryOp::MinSigned => p.min(q) as u64,
        BinaryOp::MinUnsigned => a.min(b),
        BinaryOp::MaxSigned => p.max(q) as u64,
        BinaryOp::MaxUnsigned => a.max(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::ShiftRightSigned => (p >> count) as u64,
        BinaryOp::ShiftRightUnsigned => a >> count,
        BinaryOp::FloatMin | BinaryOp::FloatMax if x.is_nan() => b,
        BinaryOp::FloatMin | BinaryOp::FloatMax if y.is_nan() => a,
        BinaryOp::FloatMin => [b, a][usize::from(x.total_cmp(&y).is_lt())],
        BinaryOp::FloatMax => [b, a][usize::from(x.total_cmp(&y).is_gt())],
        BinaryOp::CopySign => a & !sign(ty) | b & sign(ty),
    }
}

fn compare(predicate: Predicate, ty: Type, a: u64, b: u64) -> bool {
    let order = float_value(ty, a).partial_cmp(&float_value(ty, b));
    match predicate {
        Predicate::Equal => a == b,
        Predicate::NotEqual => a != b,
        Predicate::LessSigned => ty.signed(a) < ty.signed(b),
        Predicate::LessUnsigned => a < b,
        Predicate::LessEqualSigned => ty.signed(a) <= ty.signed(b),
        Predicate::LessEqualUnsigned => a <= b,
        Predicate::FloatEqual => order.is_some_and(|order| order.is_eq()),
        Predicate::FloatNotEqual => order.is_some_and(|order| order.is_ne()),
        Predicate::FloatLess => order.is_some_and(|order| order.is_lt()),
        Predicate::FloatLessEqual => order.is_some_and(|order| order.is_le()),
        Predicate::Unordered => order.is_none(),
    }
}

fn round(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

fn float<F: Float>(op: FloatOp, round: Round, ty: Type, row: Row) -> u64 {
    let [x, y, z] = row.map(|bits| F::from_bits(bits.into()));
    let result = match op {
        FloatOp::Add => x.add_r(y, round),
        FloatOp::Sub => x.sub_r(y, round),
        FloatOp::Mul => x.mul_r(y, round),
        FloatOp::Div => x.div_r(y, round),
        FloatOp::Fma => x.mul_add_r(y, z, round),
        FloatOp::Sqrt => {
            let root = float_bits(ty, float_value(ty, row[0]).sqrt());
            let square = (quad(ty, root) * quad(ty, root)).value;
            return match round {
                Round::TowardPositive if square < quad(ty, row[0]) => root + 1,
                Round::TowardZero | Round::TowardNegative if square > quad(ty, row[0]) => root - 1,
                _ => root,
            };
        }
    };
    result.value.to_bits() as u64
}

fn quad(ty: Type, bits: u64) -> Quad {
    Double::from_bits(float_value(ty, bits).to_bits().into()).convert(&mut false).value
}

fn convert(conversion: Conversion, from: Type, to: Type, a: u64) -> u64 {
    let x = float_value(from, a);
    let narrow = |exact: Quad, rounding| match to {
        Type::F32 => Single::to_bits(exact.convert_r(round(rounding), &mut false).value) as u64,
        _ => Double::to_bits(exact.convert_r(round(rounding), &mut false).value) as u64,
    };
    match conversion {
        Conversion::Bitcast | Conversion::Truncate | Conversion::ZeroExtend => a,
        Conversion::SignExtend => from.signed(a) as u64,
        Conversion::SignedToFloat(r) => narrow(Quad::from_i128(from.signed(a).into()).value, r),
        Conversion::UnsignedToFloat(r) => narrow(Quad::from_u128(a.into()).value, r),
        Conversion::FloatToSigned => {
            (x as i64).clamp(to.signed(sign(to)), to.signed(sign(to) - 1)) as u64
        }
        Conversion::FloatToUnsigned => (x as u64).min(to.mask()),
        Conversion::FloatExtend => x.to_bits(),
        Conversion::FloatNarrow(rounding) => narrow(quad(from, a), rounding),
        Conversion::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Conversion::FloatToHalf => f16::from_f32(x as f32).to_bits().into(),
    }
}
