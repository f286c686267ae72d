//! Generates the function that computes D = A * B + C for one form of `mma`.

use std::iter::repeat_n;

use super::element::Element;
use super::{Shape, from_lane, quad_and_place};
use crate::ir::{
    BinaryOp, Builder, FloatOp, Function, Query, Rounding, Span, Terminator, Type, UnaryOp, Value,
    WARP_SIZE,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Product {
    pub(super) shape: Shape,
    /// Of A, B, C and D.
    pub(super) elements: [Element; 4],
    /// For Volta's form, in which each two quads compute a product of their own: whether A and B
    /// are held by rows.
    pub(super) quad_pair_layouts: Option<[bool; 2]>,
    /// What takes the place of multiplication for single bits.
    pub(super) bit_op: Option<BinaryOp>,
    pub(super) rounding: Rounding,
    pub(super) saturates: bool,
}

impl Product {
    /// How many registers of A, B, C and D a thread has.
    pub(super) fn register_counts(&self) -> [u32; 4] {
        let Shape { m, n, k } = self.shape;
        let threads = if self.quad_pair_layouts.is_some() { 8 } else { WARP_SIZE };
        let sizes = [m * k, k * n, m * n, m * n];
        std::array::from_fn(|index| sizes[index] / threads / self.elements[index].per_register())
    }

    fn register_types(&self, matrix: usize) -> impl Iterator<Item = Type> {
        repeat_n(self.elements[matrix].register().ir(), self.register_counts()[matrix] as usize)
    }

    pub(super) fn result_types(&self) -> Vec<Type> {
        self.register_types(3).collect()
    }

    /// Takes the registers of A, B and C, and gives those of D.
    pub fn function(&self, span: Span) -> Function {
        let parameters: Vec<_> = (0..3).flat_map(|matrix| self.register_types(matrix)).collect();
        let Shape { m, n, k } = self.shape;
        let mut function =
            Function::new(format!("product_{m}x{n}x{k}"), &parameters, &self.result_types());
        let mut registers = function.parameters().to_vec().into_iter();
        let b = &mut Builder::new(&mut function, Function::ENTRY);
        b.span = span;
        let matrices = [0, 1, 2].map(|matrix| {
            let own = registers.by_ref().take(self.register_counts()[matrix] as usize);
            own.flat_map(|register| self.elements[matrix].unpack(b, register)).collect::<Vec<_>>()
        });
        let sums = match self.quad_pair_layouts {
            Some(layouts) => self.quad_pair_sums(b, layouts, matrices),
            None => self.tiled_sums(b, matrices),
        };
        let results = self.elements[3].pack(b, sums);
        b.terminate(Terminator::Return(results));
        function
    }

    fn multiply_add(&self, b: &mut Builder, x: Value, y: Value, sum: Value) -> Value {
        if b.type_of(sum).is_float() {
            return b.float(FloatOp::Fma, self.rounding, &[x, y, sum]);
        }
        let mut term = b.binary(self.bit_op.unwrap_or(BinaryOp::Mul), x, y);
        if self.bit_op.is_some() {
            term = b.unary(UnaryOp::CountOnes, term);
        }
        b.add(sum, term)
    }

    /// A thread has two neighbouring elements of each 8 by 8 tile of the sums. Along `k`, the
    /// factors come in chunks of one register from each place in a quad.
    fn tiled_sums(&self, b: &mut Builder, [left, right, addends]: [Vec<Value>; 3]) -> Vec<Value> {
        let (row_tiles, column_tiles) = (self.shape.m as usize / 8, self.shape.n as usize / 8);
        let chunks = self.register_counts()[0] as usize / row_tiles;
        let run = left.len() / (chunks * row_tiles);
        let (quad, place) = quad_and_place(b);
        let (row_lanes, column_lanes) = (b.shift_left(quad, 2), b.shift_left(place, 3));
        let mut sums = match self.saturates {
            true => vec![b.constant(Type::I32, 0); addends.len()],
            false => addends.clone(),
        };
        for step in 0..chunks * 4 * run {
            let (chunk, holder, within) = (step / (4 * run), (step / run % 4) as i64, step % run);
            let row_lane = b.offset(row_lanes, holder);
            let row_factors: Vec<_> = (0..row_tiles)
                .map(|tile| from_lane(b, left[(chunk * row_tiles + tile) * run + within], row_lane))
                .collect();
            for (tile, neighbour) in (0..column_tiles).flat_map(|tile| [(tile, 0), (tile, 1)]) {
                let column_lane = b.offset(column_lanes, 4 * neighbour as i64 + holder);
                let y = from_lane(b, right[(tile * chunks + chunk) * run + within], column_lane);
                for (row_tile, &x) in row_factors.iter().enumerate() {
                    let sum = &mut sums[(tile * row_tiles + row_tile) * 2 + neighbour];
                    *sum = self.multiply_add(b, x, y, *sum);
                }
            }
        }
        if self.saturates {
            for (sum, &addend) in sums.iter_mut().zip(&addends) {
                *sum = b.add_saturating(*sum, addend, true);
            }
        }
        sums
    }

    /// Quad `q` and quad `q + 4` share a product, the second having rows or columns 4 to 7.
    fn quad_pair_sums(
        &self,
        b: &mut Builder,
        by_rows: [bool; 2],
        matrices: [Vec<Value>; 3],
    ) -> Vec<Value> {
        let [left, right, addends] = matrices;
        let [.., c, d] = self.elements;
        let lane = b.query(Query::LaneId);
        let sum = |index: u64| {
            let (row, column) = quad_pair_position(b, lane, d, index);
            let mut sum = addends[index as usize];
            if c != d {
                // The layouts of the two types differ by a swap of bit 1 between the lane and the index.
                let bit = b.mask(lane, 2);
                let others = b.mask(lane, !2);
                let holder = b.binary_with(BinaryOp::Or, others, index & 2);
                let position = b.binary_with(BinaryOp::Or, bit, index & !2);
                sum = gather(b, &addends, holder, position);
            }
            for k in 0..4 {
                let k = b.constant(Type::I32, k);
                let x = quad_pair_factor(b, &left, lane, by_rows[0], row, k);
                let y = quad_pair_factor(b, &right, lane, !by_rows[1], column, k);
                sum = self.multiply_add(b, x, y, sum);
            }
            sum
        };
        (0..8).map(sum).collect()
    }
}

/// The row and column of a thread's element of the sums.
fn quad_pair_position(b: &mut Builder, lane: Value, sums: Element, index: u64) -> (Value, Value) {
    // With `F32` sums, bit 1 of the row comes from the index and that of the column from the lane.
    let swapped = if sums == Element::Single { 2 } else { 0 };
    let (upper, place) = (b.field(lane, 4, 1, false), b.mask(lane, 3 & !swapped));
    let row = b.join_fields(&[place, upper], 2);
    let column = b.mask(lane, swapped);
    (
        b.binary_with(BinaryOp::Or, row, index & swapped),
        b.binary_with(BinaryOp::Or, column, index & !swapped),
    )
}

/// Element `k` of a row of A or a column of B. `is_whole` says that one thread has all four.
fn quad_pair_factor(
    b: &mut Builder,
    held: &[Value],
    lane: Value,
    is_whole: bool,
    line: Value,
    k: Value,
) -> Value {
    let (pair, upper, low) = (b.mask(lane, 12), b.shift_right(line, 2, false), b.mask(line, 3));
    let quad = b.join_fields(&[pair, upper], 4);
    let (place, position) = if is_whole { (low, k) } else { (k, low) };
    let holder = b.or(quad, place);
    gather(b, held, holder, position)
}

/// What `lane` has at `position`.
fn gather(b: &mut Builder, held: &[Value], lane: Value, position: Value) -> Value {
    if let Some(position) = b.function.constant(position) {
        return from_lane(b, held[position as usize], lane);
    }
    let candidates: Vec<_> = held.iter().map(|&value| from_lane(b, value, lane)).collect();
    b.pick(&candidates, position)
}
