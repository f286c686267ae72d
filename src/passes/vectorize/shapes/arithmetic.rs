//! The shape of a pure operation's result.

use super::shape::{Shape, low_bits};
use crate::ir::{BinaryOp, Conversion, Op, Predicate, Type};
use crate::passes::evaluate::evaluate;

pub fn result(op: Op, ty: Type, args: &[&Shape]) -> Shape {
    let known = constant(op, ty, args).or_else(|| match (op, args) {
        (Op::Binary(op), &[a, b]) if ty.is_integer() => binary(op, a, b),
        (Op::Convert(conversion), &[a]) if ty.is_integer() && a.ty.is_integer() => {
            convert(conversion, ty, a)
        }
        (Op::Compare(predicate), &[a, b]) => {
            decide(predicate, a, b).map(|truth| Shape::constant(ty, a.lanes, [truth.into()]))
        }
        (Op::Select, &[condition, a, b]) => {
            Some(if condition.is_uniform() { a.join(b) } else { a.join(b).varying() })
        }
        _ => None,
    });
    let shape = known.unwrap_or_else(|| group_by_group(op, ty, args));
    // Only integers that may become addresses are worth keeping as several scalars.
    let keeps_scalars = ty.is_integer() && ty != Type::Bool;
    let is_constant_mask = ty == Type::Bool && shape.is_constant();
    if keeps_scalars || is_constant_mask || shape.is_uniform() { shape } else { shape.varying() }
}

fn lanes_to_list(args: &[&Shape]) -> u32 {
    args.iter().map(|arg| arg.offsets.len() as u32).max().unwrap_or(1)
}

fn constant(op: Op, ty: Type, args: &[&Shape]) -> Option<Shape> {
    let first = args.first().filter(|_| args.iter().all(|arg| arg.is_constant()))?;
    let lane = |lane| {
        evaluate(
            op,
            ty,
            first.ty,
            &args.iter().map(|arg| arg.offset(lane)).collect::<smallvec::SmallVec<[u64; 3]>>(),
        )
    };
    let values: Option<Vec<u64>> = (0..lanes_to_list(args)).map(lane).collect();
    Some(Shape::constant(ty, first.lanes, values?))
}

/// `a` with other offsets and other facts about its bases.
fn mapped(a: &Shape, ty: Type, offset: impl Fn(u64) -> u64, zeros: u32, max: u64) -> Shape {
    Shape::new(ty, a.lanes, a.group, a.offsets.iter().map(|&o| offset(o)), zeros, max)
}

fn binary(op: BinaryOp, a: &Shape, b: &Shape) -> Option<Shape> {
    use BinaryOp::*;
    let ty = a.ty;
    let disjoint = |x: &Shape, y: &Shape| x.lane_max() <= low_bits(y.lane_zeros());
    if matches!(op, Add | Sub) || matches!(op, Or | Xor) && (disjoint(a, b) || disjoint(b, a)) {
        let sign = if op == Sub { u64::MAX } else { 1 };
        let offsets = (0..lanes_to_list(&[a, b]))
            .map(|lane| a.offset(lane).wrapping_add(b.offset(lane).wrapping_mul(sign)));
        let max =
            if op == Sub && !b.is_constant() { u64::MAX } else { a.max.saturating_add(b.max) };
        return Some(Shape::new(
            ty,
            a.lanes,
            a.group.min(b.group),
            offsets,
            a.zeros.min(b.zeros),
            max,
        ));
    }
    let (a, c) = match (a.as_scalar(), b.as_scalar()) {
        (_, Some(c)) => (a, c),
        (Some(c), None) if matches!(op, Mul | And | Or | Xor) => (b, c),
        _ => return None,
    };
    let count = (c % u64::from(ty.bits())) as u32;
    let unsigned = a.is_small(true) && ty.signed(c) > 0;
    Some(match op {
        Mul | ShiftLeft => {
            let factor = if op == Mul { c } else { 1 << count };
            mapped(
                a,
                ty,
                |o| o.wrapping_mul(factor),
                a.zeros + factor.trailing_zeros(),
                a.max.saturating_mul(factor),
            )
        }
        And => {
            let a = a.split_at(64 - c.leading_zeros());
            mapped(&a, ty, |o| o & c, a.zeros.max(c.trailing_zeros()), a.max.min(c))
        }
        Or | Xor => {
            let a = a.split_at(ty.bits());
            let low = if a.is_varying() { 0 } else { low_bits(a.zeros) };
            let offset = |o| if op == Or { o | c & low } else { o ^ c & low };
            mapped(
                &a,
                ty,
                offset,
                a.zeros.min((c & !low).trailing_zeros()),
                covering(a.max | c & !low),
            )
        }
        ShiftRightUnsigned | ShiftRightSigned => {
            let max = if op == ShiftRightUnsigned || a.is_small(true) {
                a.lane_max() >> count
            } else {
                u64::MAX
            };
            let a = a.split_at(ty.bits() - 1);
            mapped(&a, ty, |o| o >> count, a.zeros.saturating_sub(count), max)
        }
        DivUnsigned | DivSigned if c != 0 && (op == DivUnsigned || unsigned) => {
            let a = a.split_at(c.trailing_zeros());
            mapped(&a, ty, |_| 0, 0, a.max / c)
        }
        RemUnsigned | RemSigned if c != 0 && (op == RemUnsigned || unsigned) => {
            let a = a.split_at(c.trailing_zeros());
            mapped(&a, ty, |o| o, a.zeros.min(c.trailing_zeros()), a.max.min(c - 1))
        }
        _ => return None,
    })
}

/// The least number of the form `2^n - 1` that is at least `value`.
fn covering(value: u64) -> u64 {
    low_bits(64 - value.leading_zeros())
}

fn convert(conversion: Conversion, ty: Type, a: &Shape) -> Option<Shape> {
    let signed = conversion == Conversion::SignExtend;
    Some(match conversion {
        Conversion::Truncate => mapped(a, ty, |o| o, a.zeros, a.max),
        Conversion::ZeroExtend | Conversion::SignExtend if a.is_small(signed) => {
            mapped(a, ty, |o| o, a.zeros, a.max)
        }
        Conversion::ZeroExtend | Conversion::SignExtend => {
            let a =
                if a.extends_exactly(signed) { a.split_at(a.ty.bits() - 1) } else { a.varying() };
            mapped(&a, ty, |o| o, a.zeros, if signed { u64::MAX } else { a.max })
        }
        _ => return None,
    })
}

/// The outcome of an ordering that the operands' bounds settle.
fn decide(predicate: Predicate, a: &Shape, b: &Shape) -> Option<bool> {
    let (signed, strict) = match predicate {
        Predicate::LessSigned => (true, true),
        Predicate::LessUnsigned => (false, true),
        Predicate::LessEqualSigned => (true, false),
        Predicate::LessEqualUnsigned => (false, false),
        _ => return None,
    };
    if !a.is_small(signed) || !b.is_small(signed) {
        return None;
    }
    let least = |shape: &Shape| shape.offsets.iter().copied().min().unwrap_or(0);
    let holds = |x: u64, y: u64| x < y || !strict && x == y;
    let (always, ever) = (holds(a.lane_max(), least(b)), holds(least(a), b.lane_max()));
    (always == ever).then_some(always)
}

/// Any operation can be done once for each group in which its operands do not change.
fn group_by_group(op: Op, ty: Type, args: &[&Shape]) -> Shape {
    let flat: smallvec::SmallVec<[Shape; 3]> = args.iter().map(|arg| arg.split_at(0)).collect();
    let (zeros, max) = match (op, &flat[..]) {
        (Op::Binary(BinaryOp::Mul), [a, b]) => (a.zeros + b.zeros, a.max.saturating_mul(b.max)),
        (Op::Binary(BinaryOp::And), [a, b]) => (a.zeros.max(b.zeros), a.max.min(b.max)),
        (Op::Binary(BinaryOp::Or | BinaryOp::Xor), [a, b]) => {
            (a.zeros.min(b.zeros), covering(a.max | b.max))
        }
        (Op::Binary(BinaryOp::MinUnsigned), [a, b]) => (a.zeros.min(b.zeros), a.max.min(b.max)),
        (Op::Binary(BinaryOp::ShiftLeft), [a, _]) => (a.zeros, u64::MAX),
        (Op::Binary(BinaryOp::ShiftRightUnsigned | BinaryOp::RemUnsigned), [a, _]) => (0, a.max),
        _ => (0, u64::MAX),
    };
    let (lanes, group) = (flat[0].lanes, flat.iter().map(|arg| arg.group).min().unwrap_or(1));
    let scalars_pay = group == lanes || args.iter().all(|arg| arg.ty.is_integer());
    Shape::new(ty, lanes, if scalars_pay { group } else { 1 }, [0], zeros, max)
}
