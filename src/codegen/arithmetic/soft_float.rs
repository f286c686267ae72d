//! Float arithmetic that the host has no instructions for, by a call from generated code.

use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round};

use super::Emitter;
use crate::codegen::llvm::{Attribute, Value};
use crate::ir::{FloatOp, Rounding};

impl<'m> Emitter<'_, 'm> {
    /// One call serves all lanes, which travel in stack memory.
    pub(super) fn soft_float(
        &self,
        op: FloatOp,
        rounding: Rounding,
        operands: &[Value<'m>],
    ) -> Value<'m> {
        let (b, ty) = (self.b, operands[0].ty());
        let words = ty.with_bits(64);
        let row = i64::from(ty.lanes()) * 8;
        let buffer = b.alloca_bytes(3 * row as u64, 8);
        // The lifetime markers let all calls in a function share one buffer.
        b.math("llvm.lifetime.start", &[buffer]);
        for (index, &operand) in (0..3).zip(operands.iter().cycle()) {
            b.store(b.offset_imm(buffer, index * row), b.resize(b.to_bits(operand), 64, false), 8);
        }
        let code = |position: Option<usize>| b.i32(position.expect("the tables are full") as u32);
        let op = code(OPERATIONS.iter().position(|&known| known == op));
        let rounding = code(ROUNDINGS.iter().position(|known| known.0 == rounding));
        let arguments = [buffer, b.i32(ty.lanes()), b.i32(ty.bits()), op, rounding];
        let call = b.call_address(evaluate_lanes as *const (), b.void(), &arguments);
        b.add_attribute(call, Attribute::ARGUMENT_MEMORY);
        let results = b.load(words, buffer, 8);
        b.math("llvm.lifetime.end", &[buffer]);
        b.bitcast(b.resize(results, ty.bits(), false), ty)
    }
}

const OPERATIONS: [FloatOp; 6] =
    [FloatOp::Add, FloatOp::Sub, FloatOp::Mul, FloatOp::Div, FloatOp::Sqrt, FloatOp::Fma];

const ROUNDINGS: [(Rounding, Round); 4] = [
    (Rounding::Nearest, Round::NearestTiesToEven),
    (Rounding::Zero, Round::TowardZero),
    (Rounding::Down, Round::TowardNegative),
    (Rounding::Up, Round::TowardPositive),
];

/// Replaces the first of three rows of operands by the results.
///
/// # Safety
///
/// `buffer` holds `3 * lanes` words that nothing else uses meanwhile.
unsafe extern "C" fn evaluate_lanes(
    buffer: *mut u64,
    lanes: u32,
    bits: u32,
    op: u32,
    rounding: u32,
) {
    let (lanes, op, round) =
        (lanes as usize, OPERATIONS[op as usize], ROUNDINGS[rounding as usize].1);
    // SAFETY: the caller's promise.
    let rows = unsafe { std::slice::from_raw_parts_mut(buffer, 3 * lanes) };
    for lane in 0..lanes {
        let operands = [0, 1, 2].map(|row| rows[row * lanes + lane]);
        rows[lane] = match (op, round, bits) {
            (FloatOp::Fma, Round::NearestTiesToEven, 32) => {
                let [x, y, z] = operands.map(|word| f32::from_bits(word as u32));
                x.mul_add(y, z).to_bits().into()
            }
            (FloatOp::Fma, Round::NearestTiesToEven, _) => {
                let [x, y, z] = operands.map(f64::from_bits);
                x.mul_add(y, z).to_bits()
            }
            (_, _, 32) => evaluate::<Single>(op, round, operands),
            _ => evaluate::<Double>(op, round, operands),
        };
    }
}

fn evaluate<F: Float>(op: FloatOp, round: Round, operands: [u64; 3]) -> u64 {
    let [x, y, z] = operands.map(|word| F::from_bits(word.into()));
    let result = match op {
        FloatOp::Add => x.add_r(y, round),
        FloatOp::Sub => x.sub_r(y, round),
        FloatOp::Mul => x.mul_r(y, round),
        FloatOp::Div => x.div_r(y, round),
        FloatOp::Fma => x.mul_add_r(y, z, round),
        FloatOp::Sqrt => {
            debug_assert_eq!(F::BITS, 64);
            return directed_sqrt(f64::from_bits(operands[0]), round).to_bits();
        }
    };
    result.value.to_bits() as u64
}

fn directed_sqrt(x: f64, round: Round) -> f64 {
    let root = x.sqrt();
    // Scaling keeps the residual from underflowing.
    let scale = if x < 1.0 { 2f64.powi(200) } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -x * scale * scale);
    match round {
        Round::TowardPositive if excess < 0.0 => root.next_up(),
        Round::TowardZero | Round::TowardNegative if excess > 0.0 => root.next_down(),
        _ => root,
    }
}
