//! Every arithmetic primitive against an independent evaluation, at each level of CPU features.

mod approximate;
mod exact;
mod reference;

use std::sync::LazyLock;

use fastrand::Rng;
use sunda::codegen::arithmetic::emit;
use sunda::codegen::llvm::{Code, FeatureLevel, Linkage, Module, OptLevel, Target};
use sunda::ir::{Op, Type};

static TARGETS: LazyLock<[Target; 3]> = LazyLock::new(|| {
    [FeatureLevel::Native, FeatureLevel::Avx2, FeatureLevel::Baseline]
        .map(|level| Target::new(level).unwrap())
});

/// The operands of one evaluation, as bits.
type Row = [u64; 3];

/// An operation with its types.
#[derive(Clone, Debug)]
struct Case {
    op: Op,
    result: Type,
    operands: Vec<Type>,
    /// An operand's position and value, if the code generator is to see it as a constant.
    constant: Option<(usize, u64)>,
}

impl Case {
    fn new(op: Op, result: Type, operands: &[Type]) -> Self {
        Self { op, result, operands: operands.to_vec(), constant: None }
    }

    /// Compiles the operation and applies it to every row.
    fn run(&self, target: &Target, lanes: u32, rows: &[Row]) -> Vec<u64> {
        let code = self.compile(target, lanes);
        // SAFETY: `compile` defines this signature.
        let function: unsafe extern "C" fn(*mut u64) =
            unsafe { std::mem::transmute(code.address("case").unwrap()) };
        let lanes = lanes as usize;
        let mut columns = vec![0; 3 * lanes];
        let mut results = Vec::with_capacity(rows.len());
        for chunk in rows.chunks(lanes) {
            for (lane, row) in chunk.iter().enumerate() {
                (0..3).for_each(|operand| columns[operand * lanes + lane] = row[operand]);
            }
            // SAFETY: the function touches three columns of `lanes` words.
            unsafe { function(columns.as_mut_ptr()) };
            results.extend(&columns[..chunk.len()]);
        }
        results
    }

    /// A function that replaces the first column of operands by the results.
    fn compile(&self, target: &Target, lanes: u32) -> Code {
        let mut module = Module::new(target);
        {
            let b = module.builder();
            let function = b.define("case", Linkage::Exported, b.void(), &[b.ptr()]);
            b.position(function.entry());
            let columns = function.parameter(0);
            let operand = |(index, &ty): (usize, &Type)| match self.constant {
                Some((position, bits)) if position == index => b.ty(ty, lanes).constant(bits),
                _ => {
                    let column = b.offset_imm(columns, index as i64 * i64::from(lanes) * 8);
                    let words = b.load(b.ty(Type::I64, lanes), column, 8);
                    b.bitcast(b.resize(words, ty.bits(), false), b.ty(ty, lanes))
                }
            };
            let operands: Vec<_> = self.operands.iter().enumerate().map(operand).collect();
            let result = emit(&b, target, self.op, self.result, &operands);
            b.store(columns, b.resize(b.to_bits(result), 64, false), 8);
            b.ret(None);
        }
        module.verify().unwrap();
        // This pass is the one that makes the most of any poison.
        target.optimize(&mut module, "instcombine<no-verify-fixpoint>").unwrap();
        Code::load(&target.object(module, OptLevel::Less).unwrap()).unwrap()
    }
}

/// The values at which operations on a type change their behaviour.
fn edges(ty: Type) -> Vec<u64> {
    let sign = 1 << (ty.bits() - 1);
    if ty.is_integer() {
        let small = [0, 1, 2, 3, 7, 8, 31, 32, 33, 63, 64, 0x3ff, 0x7c00, 0x7c01, sign - 1, sign];
        let inexact = [(1 << 24) + 1, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1];
        let all =
            small.into_iter().chain(inexact).flat_map(|bits: u64| [bits, bits.wrapping_neg()]);
        return all.map(|bits| bits & ty.mask()).collect();
    }
    let powers = [-149, -128, -126, -25, -24, -14, -1, 0, 1, 7, 8, 15, 16, 23, 31, 32, 63, 64, 128];
    let numbers = [0.0, 1.5, 2.5, 3.0, 65_520.0, f64::INFINITY].into_iter();
    let numbers = numbers.chain(powers.map(|power| 2f64.powi(power))).map(|x| float_bits(ty, x));
    let neighbours = numbers.flat_map(|bits| [bits.wrapping_sub(1) & (sign - 1), bits, bits + 1]);
    neighbours.flat_map(|bits| [bits, bits | sign]).collect()
}

fn random(ty: Type, rng: &mut Rng) -> u64 {
    match (ty.is_float(), rng.u32(..3)) {
        (_, 0) => rng.u64(..) & ty.mask(),
        (true, 1) => float_bits(ty, (rng.f64() - 0.5) * 2f64.powi(rng.i32(-30..70))),
        (true, _) => float_bits(ty, f64::from(rng.i32(-4096..4096)) * 2f64.powi(rng.i32(-30..4))),
        (false, _) => (rng.i64(..) >> rng.u32(..64)) as u64 & ty.mask(),
    }
}

fn float_bits(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}
