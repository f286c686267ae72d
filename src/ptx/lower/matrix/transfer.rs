//! Moves matrices between memory and registers.

use super::element::{ELEMENTS, Element};
use super::{HALF_FRAGMENT, LAYOUTS, SHAPES, Shape, from_lane, quad_and_place};
use crate::ir::library::Lanes;
use crate::ir::{BinaryOp, Builder, Space, Type, Value, WARP_SIZE};
use crate::ptx::Result;
use crate::ptx::lower::Lowerer;
use crate::ptx::lower::memory::SHARED_OR_GLOBAL;
use crate::ptx::lower::operands::Fit;
use crate::ptx::scalar::Scalar::{B16, B32, U32};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Matrix {
    A,
    B,
    Sums,
}

/// The part of a matrix that one thread has. A line is a row, or for B a column.
struct Fragment {
    matrix: Matrix,
    lines: u32,
    line_length: u32,
    /// The neighbouring elements that a thread has together.
    run: u32,
}

impl Fragment {
    fn new(matrix: Matrix, Shape { m, n, k }: Shape, element: Element) -> Self {
        let (lines, line_length, run) = match matrix {
            Matrix::A => (m, k, element.per_register()),
            Matrix::B => (n, k, element.per_register()),
            Matrix::Sums => (m, n, 2),
        };
        Self { matrix, lines, line_length, run }
    }

    fn elements(&self) -> u32 {
        self.lines * self.line_length / WARP_SIZE
    }

    /// The line of lane 0's element, and the position along it.
    fn position(&self, index: u32) -> (u32, u32) {
        let (run, tiles, chunks) =
            (index / self.run, self.lines / 8, self.line_length / (4 * self.run));
        let (tile, chunk) = match self.matrix {
            Matrix::B => (run / chunks, run % chunks),
            _ => (run % tiles, run / tiles),
        };
        (8 * tile, chunk * 4 * self.run + index % self.run)
    }
}

/// Transposes an 8 by 8 matrix of 16-bit elements, of which each thread has two.
fn transpose(b: &mut Builder, register: Value) -> Value {
    let (quad, place) = quad_and_place(b);
    let holder = b.shift_right(quad, 1, false);
    let (first, position) = (b.join_fields(&[holder, place], 3), b.shift_left(quad, 4));
    let halves = [0, 4].map(|row| {
        let lane = b.offset(first, row);
        let word = from_lane(b, register, lane);
        let lowered = b.binary(BinaryOp::ShiftRightUnsigned, word, position);
        b.mask(lowered, 0xffff)
    });
    b.join_fields(&halves, 16)
}

impl Lowerer<'_> {
    fn small_matrix_form(&mut self) -> Result<()> {
        self.require(".m8n8")?;
        self.ty(&[B16])?;
        self.converge_warp()
    }

    pub(in crate::ptx::lower) fn movmatrix(&mut self) -> Result<()> {
        self.small_matrix_form()?;
        self.require(".trans")?;
        let (d, [a]) = self.sources([B32])?;
        let transposed = transpose(&mut self.b, a);
        self.write(d, B32, transposed)
    }

    /// `ldmatrix` and `stmatrix`. Each eight lanes give the rows' addresses of one matrix.
    pub(in crate::ptx::lower) fn transfer_rows(&mut self, stores: bool) -> Result<()> {
        self.small_matrix_form()?;
        let (count, transposes) =
            (self.required(&[(".x1", 1), (".x2", 2), (".x4", 4)])?, self.flag(".trans"));
        let [first, second] = self.operands()?;
        let (registers, rows) = if stores { (second, first) } else { (first, second) };
        let rows = self.shared_address(rows)?;
        let mut values = if stores {
            self.read_vector(registers, B32, count, Fit::Exact)?
        } else {
            Lanes::new()
        };
        let b = &mut self.b;
        let (quad, place) = quad_and_place(b);
        let offset = b.shift_left(place, 2);
        for index in 0..count {
            let giver = b.offset(quad, (8 * index).into());
            let row = from_lane(b, rows, giver);
            let address = b.add(row, offset);
            let mut value = if stores {
                values[index as usize]
            } else {
                b.load(Space::Shared, Type::I32, address)
            };
            if transposes {
                value = transpose(b, value);
            }
            if stores { b.store(Space::Shared, address, value) } else { values.push(value) }
        }
        if stores { Ok(()) } else { self.write_vector(registers, B32, Fit::Exact, &values) }
    }

    /// `wmma.load` and `wmma.store`.
    pub(super) fn transfer_fragment(&mut self, stores: bool) -> Result<()> {
        let matrix = match stores {
            true => self.required(&[(".d", Matrix::Sums)])?,
            false => {
                self.required(&[(".a", Matrix::A), (".b", Matrix::B), (".c", Matrix::Sums)])?
            }
        };
        let (shape, element) = (self.required(SHAPES)?, self.required(ELEMENTS)?);
        let along_lines = self.required(LAYOUTS)? != (matrix == Matrix::B);
        let is_factor = |factor: Element| factor.multiplies(factor) && shape.suits_wmma(factor);
        let is_valid = match matrix {
            Matrix::Sums => ELEMENTS
                .iter()
                .any(|&(_, factor)| is_factor(factor) && factor.accumulates_in(element)),
            _ => is_factor(element) && (along_lines || element.bits() >= 8),
        };
        if !is_valid {
            return self.fail("`wmma` has no fragment with this shape, layout and type");
        }
        self.converge_warp()?;
        let fragment = Fragment::new(matrix, shape, element);
        let stride = match self.optional_operand(2) {
            Some(stride) => self.read(stride, U32)?,
            None if along_lines => self.b.constant(Type::I32, fragment.line_length.into()),
            None => self.b.constant(Type::I32, fragment.lines.into()),
        };
        let [first, second] = self.operands()?;
        let (registers, start) = if stores { (second, first) } else { (first, second) };
        let space = self.choice(SHARED_OR_GLOBAL).unwrap_or(Space::Generic);
        let (space, start) = self.address(start, space)?;

        let (register, count) = (element.register(), fragment.elements() / element.per_register());
        let whole = along_lines || element.per_register() == 1;
        let piece =
            if whole { register.ir() } else { Type::integer(element.bits()).unwrap_or(Type::I8) };
        let indices = (0..fragment.elements()).step_by((piece.bits() / element.bits()) as usize);
        let addresses: Lanes = indices
            .map(|index| {
                self.element_address(&fragment, index, along_lines, [start, stride], element.bits())
            })
            .collect();
        if stores {
            let values = self.read_vector(registers, register, count, Fit::Exact)?;
            for (address, value) in addresses.into_iter().zip(self.b.regroup(&values, piece)) {
                self.b.store(space, address, value);
            }
            return Ok(());
        }
        let pieces: Lanes =
            addresses.into_iter().map(|address| self.b.load(space, piece, address)).collect();
        let repeats = matrix != Matrix::Sums && element == Element::Half;
        let values = self.b.regroup(&pieces, register.ir());
        let values = values.repeat(if repeats { HALF_FRAGMENT / count } else { 1 } as usize);
        self.write_vector(registers, register, Fit::Exact, &values)
    }

    fn element_address(
        &mut self,
        fragment: &Fragment,
        index: u32,
        along_lines: bool,
        [start, stride]: [Value; 2],
        bits: u32,
    ) -> Value {
        let (b, (line, position)) = (&mut self.b, fragment.position(index));
        let ty = b.type_of(start);
        let (quad, place) = quad_and_place(b);
        let run_start = b.shift_left(place, fragment.run.ilog2());
        let (line, position) = (b.offset(quad, line.into()), b.offset(run_start, position.into()));
        let (major, minor) = if along_lines { (line, position) } else { (position, line) };
        let (skipped, minor) = (b.mul_wide(major, stride, ty, false), b.resize(minor, ty, false));
        let elements = b.add(skipped, minor);
        let offset = match bits {
            8.. => b.shift_left(elements, (bits / 8).ilog2()),
            _ => b.shift_right(elements, (8 / bits).ilog2(), false),
        };
        b.add(start, offset)
    }
}
