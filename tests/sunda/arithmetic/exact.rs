//! The operations that have one right answer.

use fastrand::Rng;
use sunda::ir::Type::{self, Bool, F32, F64, I8, I16, I32, I64};
use sunda::ir::{BinaryOp, Conversion, FloatOp, Op, Predicate, Rounding, UnaryOp};

use super::{Case, Row, TARGETS, edges, float_bits, float_value, random, reference};

const INTEGERS: [Type; 4] = [I8, I16, I32, I64];
const FLOATS: [Type; 2] = [F32, F64];
const ROUNDINGS: [Rounding; 4] = [Rounding::Nearest, Rounding::Zero, Rounding::Down, Rounding::Up];

/// Every edge of the first operand against a sample of the second's, then random values.
fn rows(case: &Case) -> Vec<Row> {
    let mut rng = Rng::with_seed(7);
    let types = [0, 1, 2].map(|index| case.operands[index % case.operands.len()]);
    let edges = types.map(edges);
    let mut rows = Vec::new();
    for (index, &a) in edges[0].iter().enumerate() {
        let step = if types[1].is_float() { 5 } else { 1 };
        for &b in edges[1].iter().skip(index % step).step_by(step) {
            rows.push([a, b, *rng.choice(&edges[2]).unwrap()]);
        }
    }
    rows.extend((0..2000).map(|_| types.map(|ty| random(ty, &mut rng))));
    if types == [types[0]; 3] && types[0].is_float() {
        // Sums and fused products that cancel, or nearly do.
        for &a in &edges[0] {
            let (ty, b) = (types[0], random(types[0], &mut rng));
            let (x, y) = (float_value(ty, a), float_value(ty, b));
            rows.extend([[a, a, 0], [a, float_bits(ty, -x), 0], [a, b, float_bits(ty, -x * y)]]);
        }
    }
    rows
}

fn check(op: Op, result: Type, operands: &[Type]) {
    let case = Case::new(op, result, operands);
    check_rows(&case, rows(&case), &[1, 32]);
}

fn check_with_constant(op: Op, operands: &[Type], position: usize, bits: u64) {
    let constant = Some((position, bits & operands[0].mask()));
    let case = Case { constant, ..Case::new(op, operands[0], operands) };
    check_rows(&case, rows(&case), &[8]);
}

fn check_rows(case: &Case, mut rows: Vec<Row>, lane_counts: &[u32]) {
    if let Some((position, bits)) = case.constant {
        rows.iter_mut().for_each(|row| row[position] = bits);
    }
    let expected: Vec<u64> = rows.iter().map(|&row| reference::evaluate(case, row)).collect();
    let is_nan = |bits| match case.op {
        Op::Convert(Conversion::FloatToHalf) => bits & 0x7fff > 0x7c00,
        _ => case.result.is_float() && float_value(case.result, bits).is_nan(),
    };
    for (target, &lanes) in TARGETS.iter().flat_map(|t| lane_counts.iter().map(move |l| (t, l))) {
        for ((row, &want), got) in rows.iter().zip(&expected).zip(case.run(target, lanes, &rows)) {
            assert!(
                got == want || is_nan(got) && is_nan(want),
                "{case:?} of {row:x?} in {lanes} lanes on {} gave {got:#x}, not {want:#x}",
                target.cpu()
            );
        }
    }
}

#[test]
fn integer_operations() {
    use BinaryOp::*;
    use UnaryOp::*;
    let arithmetic = [Add, Sub, Mul, MulHighSigned, MulHighUnsigned];
    let extremes = [MinSigned, MinUnsigned, MaxSigned, MaxUnsigned];
    let bitwise = [And, Or, Xor, ShiftLeft, ShiftRightSigned, ShiftRightUnsigned];
    for ty in INTEGERS {
        for op in [CountOnes, LeadingZeros, TrailingZeros, ReverseBits] {
            check(Op::Unary(op), ty, &[ty]);
        }
        for op in [&arithmetic[..], &extremes, &bitwise].concat() {
            check(Op::Binary(op), ty, &[ty, ty]);
        }
    }
    [And, Or, Xor].into_iter().for_each(|op| check(Op::Binary(op), Bool, &[Bool, Bool]));
}

#[test]
fn division_is_total() {
    use BinaryOp::*;
    for ty in INTEGERS {
        for op in [DivSigned, DivUnsigned, RemSigned, RemUnsigned].map(Op::Binary) {
            check(op, ty, &[ty, ty]);
            [0, 7, 8, u64::MAX]
                .into_iter()
                .for_each(|bits| check_with_constant(op, &[ty, ty], 1, bits));
        }
    }
}

#[test]
fn vector_division_is_right_around_exact_multiples() {
    let mut rng = Rng::with_seed(3);
    for (ty, most) in [(I16, I16.mask()), (I32, I32.mask()), (I64, I32.mask() / 2)] {
        let near_multiple = |_| {
            let (a, b) = (rng.u64(..) & most, (random(ty, &mut rng) & most).max(1));
            [(a - a % b).wrapping_sub(rng.u64(..2)) & most, b, 0]
        };
        let rows: Vec<Row> = (0..30_000).map(near_multiple).collect();
        for op in [BinaryOp::DivSigned, BinaryOp::DivUnsigned] {
            check_rows(&Case::new(Op::Binary(op), ty, &[ty, ty]), rows.clone(), &[16]);
        }
    }
}

#[test]
fn exact_float_operations() {
    use UnaryOp::*;
    for ty in FLOATS {
        for op in [FloatNegate, FloatAbs, FlushSubnormal].into_iter().chain(ROUNDINGS.map(Round)) {
            check(Op::Unary(op), ty, &[ty]);
        }
        check(Op::Binary(BinaryOp::CopySign), ty, &[ty, ty]);
        for op in [BinaryOp::FloatMin, BinaryOp::FloatMax].map(Op::Binary) {
            check(op, ty, &[ty, ty]);
            for (index, bound) in [0.0, -0.0, -0.0, 0.0, 1.0, f64::NAN].into_iter().enumerate() {
                check_with_constant(op, &[ty, ty], index % 2, float_bits(ty, bound));
            }
        }
    }
}

#[test]
fn arithmetic_rounds_in_every_direction() {
    use FloatOp::*;
    for (op, arity) in [(Add, 2), (Sub, 2), (Mul, 2), (Div, 2), (Sqrt, 1), (Fma, 3)] {
        for (ty, rounding) in FLOATS.into_iter().flat_map(|ty| ROUNDINGS.map(|r| (ty, r))) {
            check(Op::Float(op, rounding), ty, &vec![ty; arity]);
        }
    }
}

#[test]
fn the_flooring_multiply_add_of_expf() {
    let mut rng = Rng::with_seed(5);
    for rounding in [Rounding::Down, Rounding::Zero] {
        let constant = Some((2, float_bits(F32, 12_582_913.0)));
        let case =
            Case { constant, ..Case::new(Op::Float(FloatOp::Fma, rounding), F32, &[F32; 3]) };
        let mut rows = rows(&case);
        let fraction = |_| [rng.f64(), 252.0, 0.0].map(|x| float_bits(F32, x));
        rows.extend((0..4000).map(fraction));
        check_rows(&case, rows, &[1, 3, 64]);
    }
}

#[test]
fn comparisons_and_selection() {
    use Predicate::*;
    for ty in [Bool, I8, I32, I64] {
        for p in [Equal, NotEqual, LessSigned, LessUnsigned, LessEqualSigned, LessEqualUnsigned] {
            check(Op::Compare(p), Bool, &[ty, ty]);
        }
        check(Op::Select, ty, &[Bool, ty, ty]);
    }
    for ty in FLOATS {
        for p in [FloatEqual, FloatNotEqual, FloatLess, FloatLessEqual, Unordered] {
            check(Op::Compare(p), Bool, &[ty, ty]);
        }
    }
}

#[test]
fn conversions() {
    use Conversion::*;
    let convert = |conversion, from, to| check(Op::Convert(conversion), to, &[from]);
    for (integer, float) in INTEGERS.into_iter().flat_map(|i| FLOATS.map(|f| (i, f))) {
        convert(FloatToSigned, float, integer);
        convert(FloatToUnsigned, float, integer);
        for rounding in ROUNDINGS {
            convert(SignedToFloat(rounding), integer, float);
            convert(UnsignedToFloat(rounding), integer, float);
        }
    }
    for (narrow, wide) in [(Bool, I32), (I8, I16), (I32, I64)] {
        convert(ZeroExtend, narrow, wide);
        convert(SignExtend, narrow, wide);
        convert(Truncate, wide, narrow);
    }
    ROUNDINGS.into_iter().for_each(|rounding| convert(FloatNarrow(rounding), F64, F32));
    convert(FloatExtend, F32, F64);
    convert(Bitcast, I32, F32);
    convert(FloatToHalf, F32, I16);
    let halves = (0..1 << 16).map(|bits| [bits, 0, 0]).collect();
    check_rows(&Case::new(Op::Convert(HalfToFloat), F32, &[I16]), halves, &[1, 32]);
}
