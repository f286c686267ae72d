//! The matrix instructions, in which the lanes of a warp share one operation.
//!
//! A lane is named by its quad, `lane / 4`, and its place in the quad. In every layout but one,
//! the quad picks a row of A, C and D or a column of B, and the place picks a run along it. The
//! fragments of `wmma`, whose layout the ISA leaves open, are tiles of the same pattern.

mod element;
mod product;
mod transfer;

pub use product::Product;

use self::element::{ELEMENTS, Element};
use super::Lowerer;
use super::modifiers::{Choices, ROUNDINGS};
use super::operands::Fit;
use crate::ir::library::Lanes;
use crate::ir::{BinaryOp, Builder, Op, Query, Rounding, Type, Value};
use crate::ptx::Result;

/// A is `m` by `k`, B is `k` by `n`, and C and D are `m` by `n`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    m: u32,
    n: u32,
    k: u32,
}

const fn shape(name: &'static str, m: u32, n: u32, k: u32) -> (&'static str, Shape) {
    (name, Shape { m, n, k })
}

const SHAPES: Choices<Shape> = &[
    shape(".m8n8k4", 8, 8, 4),
    shape(".m8n8k16", 8, 8, 16),
    shape(".m8n8k32", 8, 8, 32),
    shape(".m8n8k128", 8, 8, 128),
    shape(".m16n8k4", 16, 8, 4),
    shape(".m16n8k8", 16, 8, 8),
    shape(".m16n8k16", 16, 8, 16),
    shape(".m16n8k32", 16, 8, 32),
    shape(".m16n8k64", 16, 8, 64),
    shape(".m16n8k128", 16, 8, 128),
    shape(".m16n8k256", 16, 8, 256),
    shape(".m16n16k8", 16, 16, 8),
    shape(".m16n16k16", 16, 16, 16),
    shape(".m32n8k16", 32, 8, 16),
    shape(".m8n32k16", 8, 32, 16),
];

/// Whether the matrix is stored by rows.
const LAYOUTS: Choices<bool> = &[(".row", true), (".col", false)];

/// A `wmma` fragment of halves for A or B always has this many registers, and repeats itself.
const HALF_FRAGMENT: u32 = 8;

impl Shape {
    /// Whether `mma` multiplies such elements in this shape.
    fn suits_mma(self, factor: Element) -> bool {
        let registers_deep = self.k / (4 * factor.per_register());
        match (self.m, self.n, factor) {
            (8, 8, Element::Half) => self.k == 4,
            (8, 8, Element::Double | Element::Integer { .. } | Element::Bit) => registers_deep == 1,
            (16, 8, Element::Double) => matches!(registers_deep, 1 | 2 | 4),
            (16, 8, _) => matches!(registers_deep, 1 | 2),
            _ => false,
        }
    }

    /// Whether `wmma` multiplies such elements in this shape.
    fn suits_wmma(self, factor: Element) -> bool {
        match factor {
            Element::Half | Element::Brain | Element::Integer { bits: 8, .. } => {
                self.m * self.n == 256 && self.k == 16
            }
            Element::Tensor => self == Self { m: 16, n: 16, k: 8 },
            _ => self.m == 8 && self.suits_mma(factor),
        }
    }
}

/// The thread's quad, and its place there.
fn quad_and_place(b: &mut Builder) -> (Value, Value) {
    let lane = b.query(Query::LaneId);
    (b.shift_right(lane, 2, false), b.mask(lane, 3))
}

/// What another lane has, for a value of 32 or 64 bits.
fn from_lane(b: &mut Builder, value: Value, lane: Value) -> Value {
    let ty = b.type_of(value);
    if ty.bits() == 32 {
        return b.emit(Op::Shuffle, ty, &[value, lane]);
    }
    let words = b.split(value, Type::I32).into_iter();
    let words: Lanes = words.map(|word| from_lane(b, word, lane)).collect();
    b.join(&words, ty)
}

impl Lowerer<'_> {
    /// Claims `.sync.aligned`, and waits for the whole warp.
    fn converge_warp(&mut self) -> Result<()> {
        self.require(".sync")?;
        // Before ISA 6.3 it went without saying.
        self.flag(".aligned");
        let all = self.b.constant(Type::I32, u64::MAX);
        self.b.emit(Op::WarpSync, Type::Void, &[all]);
        Ok(())
    }

    pub(super) fn wmma(&mut self) -> Result<()> {
        match self.required(&[(".load", Some(false)), (".store", Some(true)), (".mma", None)])? {
            Some(stores) => self.transfer_fragment(stores),
            None => self.mma(true),
        }
    }

    fn matrix_product_form(&mut self, is_wmma: bool) -> Result<Product> {
        let shape = self.required(SHAPES)?;
        let by_rows = [self.required(LAYOUTS)?, self.required(LAYOUTS)?];
        let (d, second) = (self.required(ELEMENTS)?, self.required(ELEMENTS)?);
        let (a, b, c) = match self.choice(ELEMENTS) {
            None if is_wmma => (Element::Half, Element::Half, second),
            None => (second, self.required(ELEMENTS)?, d),
            Some(b) => (second, b, self.required(ELEMENTS)?),
        };
        let has_quad_pairs = a == Element::Half && shape.k == 4;
        let any_layout = has_quad_pairs || (is_wmma && a.bits() >= 8);
        let is_valid = if is_wmma { shape.suits_wmma(a) } else { shape.suits_mma(a) }
            && a.multiplies(b)
            && a.accumulates_in(c)
            && a.accumulates_in(d)
            && (c == d || is_wmma || (has_quad_pairs && d == Element::Single))
            && (any_layout || by_rows == [true, false]);
        if !is_valid {
            return self
                .fail(format!("`{}` has no form with this shape, layout and types", self.opcode));
        }
        let mut bit_op = None;
        if a == Element::Bit {
            self.require(".popc")?;
            bit_op = Some(self.required(&[(".xor", BinaryOp::Xor), (".and", BinaryOp::And)])?);
        }
        let rounding = if a == Element::Double { self.choice(ROUNDINGS) } else { None };
        Ok(Product {
            shape,
            elements: [a, b, c, d],
            quad_pair_layouts: has_quad_pairs.then_some(by_rows),
            bit_op,
            rounding: rounding.unwrap_or(Rounding::Nearest),
            saturates: matches!(a, Element::Integer { .. }) && self.flag(".satfinite"),
        })
    }

    /// `mma` and `wmma.mma`, which call one function for each form.
    pub(super) fn mma(&mut self, is_wmma: bool) -> Result<()> {
        let product = self.matrix_product_form(is_wmma)?;
        self.converge_warp()?;
        let [d, sources @ ..] = self.operands::<4>()?;
        let counts = product.register_counts();
        let mut args = Vec::new();
        for (index, source) in sources.into_iter().enumerate() {
            let (element, count) = (product.elements[index], counts[index]);
            let repeats = is_wmma && index < 2 && element == Element::Half;
            let length = if repeats { HALF_FRAGMENT } else { count };
            let registers = self.read_vector(source, element.register(), length, Fit::Exact)?;
            args.extend_from_slice(&registers[..count as usize]);
        }
        let function = self.linker.product(self.module, product, self.b.span);
        let results = self.call_with_results(Op::Call(function), &args, &product.result_types());
        self.write_vector(d, product.elements[3].register(), Fit::Exact, &results)
    }
}
