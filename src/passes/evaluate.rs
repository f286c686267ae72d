//! The results of integer operations on constants.

use crate::ir::{BinaryOp, Conversion, Op, Predicate, Type, UnaryOp};

/// `operand` is the type of the first operand. Gives `None` for what is left to run time.
pub fn evaluate(op: Op, result: Type, operand: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[a]) => unary(op, operand, a)?,
        (Op::Binary(op), &[a, b]) => binary(op, operand, a, b)?,
        (Op::Compare(predicate), &[a, b]) => compare(predicate, operand, a, b)?.into(),
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::Convert(Conversion::SignExtend), &[a]) => operand.signed(a) as u64,
        (
            Op::Convert(Conversion::Bitcast | Conversion::Truncate | Conversion::ZeroExtend),
            &[a],
        ) => a,
        _ => return None,
    };
    Some(bits & result.mask())
}

fn unary(op: UnaryOp, ty: Type, a: u64) -> Option<u64> {
    let unused = 64 - ty.bits();
    Some(match op {
        UnaryOp::CountOnes => a.count_ones().into(),
        UnaryOp::LeadingZeros => (a.leading_zeros() - unused).into(),
        UnaryOp::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => a.reverse_bits() >> unused,
        _ => return None,
    })
}

fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (x, y) = (ty.signed(a), ty.signed(b));
    let count = b % u64::from(ty.bits());
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::MulHighSigned => ((i128::from(x) * i128::from(y)) >> ty.bits()) as u64,
        BinaryOp::MulHighUnsigned => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        BinaryOp::DivSigned => x.checked_div(y)? as u64,
        BinaryOp::DivUnsigned => a.checked_div(b)?,
        BinaryOp::RemSigned => x.checked_rem(y)? as u64,
        BinaryOp::RemUnsigned => a.checked_rem(b)?,
        BinaryOp::MinSigned => x.min(y) as u64,
        BinaryOp::MinUnsigned => a.min(b),
        BinaryOp::MaxSigned => x.max(y) as u64,
        BinaryOp::MaxUnsigned => a.max(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::ShiftRightSigned => (x >> count) as u64,
        BinaryOp::ShiftRightUnsigned => a >> count,
        BinaryOp::FloatMin | BinaryOp::FloatMax | BinaryOp::CopySign => return None,
    })
}

fn compare(predicate: Predicate, ty: Type, a: u64, b: u64) -> Option<bool> {
    Some(match predicate {
        Predicate::Equal => a == b,
        Predicate::NotEqual => a != b,
        Predicate::LessSigned => ty.signed(a) < ty.signed(b),
        Predicate::LessUnsigned => a < b,
        Predicate::LessEqualSigned => ty.signed(a) <= ty.signed(b),
        Predicate::LessEqualUnsigned => a <= b,
        _ => return None,
    })
}
