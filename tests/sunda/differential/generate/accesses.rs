//! Loads, stores and atomics, with the address patterns that compilers produce.

use super::{Context, Generator};
use crate::differential::program::Operator::*;
use crate::differential::program::*;

const MOST_SHARED_BYTES: u32 = 40 << 10;
const MOST_OUTPUT_BYTES: u32 = 256 << 10;

/// A part of a writable space that has been handed to a store or an atomic.
#[derive(Clone)]
pub struct Region {
    space: Space,
    start: u32,
    element: Element,
    /// The function that wrote it, and the index that it used.
    writer: (usize, Index),
}

#[derive(Clone, Copy)]
struct Element {
    bytes: u32,
    count: u32,
}

impl Element {
    fn size(self) -> u32 {
        self.bytes * self.count
    }

    fn register_bits(self) -> u32 {
        (8 * self.bytes).max(32)
    }
}

#[derive(Clone)]
struct Index {
    value: Expression,
    /// All valid values are below this.
    span: u32,
    /// Other values occur, and the access must be guarded.
    wild: bool,
}

/// A pointer in a register, which moves by a fixed number of bytes.
#[derive(Clone)]
pub struct Cursor {
    register: Register,
    space: Space,
    generic: bool,
    element: Element,
    stride: i64,
}

impl Cursor {
    pub fn step(&self) -> Statement {
        let stride = constant(self.register.bits, self.stride as u64);
        Statement::Assign(self.register, Expression::from(self.register).then(Add, stride))
    }
}

/// An access, and the condition under which it is safe.
type Place = (Access, Option<Expression>);

impl Generator<'_> {
    /// Stores the thread's hash in its own word at the start of the output.
    pub(super) fn report(&mut self) -> Statement {
        let operands = vec![self.id(Space::Output), word(4)];
        let offset = Expression { bits: 64, kind: Kind::WideProduct(Sign::Unsigned), operands };
        let address = self.base(Space::Output, false).then(Add, offset);
        let access = access(Some(Space::Output), address, Element { bytes: 4, count: 1 });
        Statement::Store(access, vec![Register::HASH.into()])
    }

    pub(super) fn load(&mut self, context: &Context, body: &mut Vec<Statement>) {
        let (access, guard) = if let Some(place) = self.through_cursor(false) {
            place
        } else if !self.regions.is_empty() && self.chance(50) {
            let region = self.pick(&self.regions.clone());
            let (function, mut index) = region.writer;
            if function != self.index || self.chance(50) {
                index = self.index(region.space, false, index.span);
                body.extend(context.converged.then_some(Statement::Barrier(None)));
            }
            let element =
                if self.chance(25) { Element { bytes: 1, count: 1 } } else { region.element };
            self.place(region.space, region.start, index, region.element.size(), element)
        } else {
            let space = self.pick(&[
                Space::Input,
                Space::Input,
                Space::Input,
                Space::Constant,
                Space::Local,
            ]);
            let element = self.element();
            let room = self.program.bytes(space) / element.size();
            let index = self.index(space, false, room);
            let start = self.rng.u32(..=room.saturating_sub(index.span));
            // Ending at the buffer's end catches loads that read too far.
            let start = self.pick(&[0, start, room.saturating_sub(index.span)]) * element.size();
            self.place(space, start, index, element.size(), element)
        };
        let bits = element_of(&access).register_bits();
        let registers: Vec<Register> = (0..access.count).map(|_| self.register(bits)).collect();
        let load = Statement::Load(access, self.sign(), registers.clone());
        body.push(self.guarded(guard, load));
        registers.into_iter().for_each(|register| self.consume(register, body));
    }

    pub(super) fn store(&mut self, body: &mut Vec<Statement>) {
        let (mut uniform, space) = (self.chance(15), self.writable_space());
        let (access, guard) = self.through_cursor(true).unwrap_or_else(|| {
            let (element, own) = (self.element(), self.chance(85));
            uniform |= !own && space != Space::Local;
            self.written_place(space, element, own)
        });
        let bits = element_of(&access).register_bits();
        let values = (0..access.count).map(|_| self.expression(bits, uniform, 1)).collect();
        body.push(self.guarded(guard, Statement::Store(access, values)));
    }

    pub(super) fn atomic(&mut self, body: &mut Vec<Statement>) {
        let (space, bits) = (self.pick(&[Space::Output, Space::Shared]), self.pick(&[32, 32, 64]));
        let result = self.chance(20).then(|| self.register(bits));
        let (mut access, guard) =
            self.written_place(space, Element { bytes: bits / 8, count: 1 }, result.is_some());
        access.volatile = false;
        let operator = self.pick(&[Add, Add, Add, Min, Max, And, Or, Xor]);
        let sign = if operator == Add { Sign::Unsigned } else { self.sign() };
        let uniform = self.chance(40);
        let atomic =
            Statement::Atomic(access, operator, sign, self.expression(bits, uniform, 1), result);
        body.push(self.guarded(guard, atomic));
        result.into_iter().for_each(|old| self.consume(old, body));
    }

    pub(super) fn advance(&mut self, body: &mut Vec<Statement>) {
        let cursor =
            self.rng.choice(&self.cursors).cloned().unwrap_or_else(|| self.new_cursor(body));
        body.push(cursor.step());
    }

    /// Each thread gets a row or a column of elements to walk along, forwards or backwards.
    pub(super) fn new_cursor(&mut self, body: &mut Vec<Statement>) -> Cursor {
        const STEPS: u32 = 6;
        let space =
            self.pick(&[Space::Input, Space::Input, Space::Output, Space::Output, Space::Shared]);
        let (element, threads, by_rows) = (self.element(), self.threads(space), self.chance(35));
        let value = if by_rows { self.id(space).then(Mul, word(STEPS)) } else { self.id(space) };
        let index = Index { value, span: threads * STEPS, wild: false };
        let mut stride = i64::from(element.size() * if by_rows { 1 } else { threads });
        let mut start =
            if space == Space::Input { 0 } else { self.allocate(space, element, &index) };
        if self.chance(25) {
            start += (STEPS - 1) * stride as u32;
            stride = -stride;
        }
        let generic = self.chance(25);
        let base = self.base(space, generic);
        let register = self.register(base.bits);
        let offset = self
            .scale(index.value, element.size(), base.bits)
            .then(Add, constant(base.bits, start.into()));
        body.push(Statement::Assign(register, base.then(Add, offset)));
        self.cursors.push(Cursor { register, space, generic, element, stride });
        self.cursors[self.cursors.len() - 1].clone()
    }

    fn through_cursor(&mut self, writes: bool) -> Option<Place> {
        let cursor =
            self.cursors.iter().rfind(|cursor| !writes || cursor.space != Space::Input)?.clone();
        let space = (!cursor.generic).then_some(cursor.space);
        self.chance(40).then(|| (access(space, cursor.register.into(), cursor.element), None))
    }

    fn guarded(&mut self, guard: Option<Expression>, statement: Statement) -> Statement {
        match guard {
            Some(guard) => Statement::If(guard, [vec![statement], Vec::new()], self.chance(50)),
            None => statement,
        }
    }

    fn writable_space(&mut self) -> Space {
        self.pick(&[
            Space::Output,
            Space::Output,
            Space::Output,
            Space::Shared,
            Space::Shared,
            Space::Local,
        ])
    }

    fn element(&mut self) -> Element {
        let bytes = self.pick(&[1, 2, 4, 4, 4, 8]);
        Element { bytes, count: self.pick(&[1, 1, 1, 1, 2, 4]).min(16 / bytes) }
    }

    /// `own` asks for a different element for each thread.
    fn written_place(&mut self, space: Space, element: Element, own: bool) -> Place {
        let room =
            if space == Space::Local { self.program.bytes(space) / element.size() } else { 64 };
        let earlier =
            self.regions.iter().rfind(|r| r.space == space && r.writer.0 == self.index).cloned();
        if let Some(region) =
            earlier.filter(|r| r.element.size() >= element.size() && self.chance(25))
        {
            return self.place(
                space,
                region.start,
                region.writer.1,
                region.element.size(),
                element,
            );
        }
        let index = self.index(space, own && space != Space::Local, room);
        let start = self.allocate(space, element, &index);
        self.place(space, start, index, element.size(), element)
    }

    fn allocate(&mut self, space: Space, element: Element, index: &Index) -> u32 {
        let (used, most) = match space {
            Space::Output => (&mut self.program.output_bytes, MOST_OUTPUT_BYTES),
            Space::Shared => (&mut self.program.shared_bytes, MOST_SHARED_BYTES),
            _ => (&mut 0, 0),
        };
        let start = if most == 0 { 0 } else { *used + self.rng.u32(..3) * element.size() };
        *used = most.min((start + index.span * element.size()).next_multiple_of(16));
        self.regions.push(Region { space, start, element, writer: (self.index, index.clone()) });
        start
    }

    /// An index that differs between threads if `own` is set, and is otherwise below `room`.
    fn index(&mut self, space: Space, own: bool, room: u32) -> Index {
        let threads = self.threads(space);
        if own || room >= threads && self.chance(55) {
            return self.permutation(space);
        }
        let (span, uniform) = (self.rng.u32(1..=room), self.chance(30));
        let any = self.expression(32, uniform, 2);
        let [x, y, _] = self.program.grid.block;
        let (value, span, wild) = match self.rng.u32(..8) {
            0 => (word(span - 1), span, false),
            1 if x <= room => (Expression::leaf(32, Kind::ThreadId(0)), x, false),
            2 if y <= room => (Expression::leaf(32, Kind::ThreadId(1)), y, false),
            3 => (any.then(Min, word(span - 1)), span, false),
            4 => (any.then(Rem, word(span)), span, false),
            5 => (any, span, true),
            _ => (any.then(And, word((1 << span.ilog2()) - 1)), span, false),
        };
        Index { value, span, wild }
    }

    fn permutation(&mut self, space: Space) -> Index {
        let (id, threads, small) = (self.id(space), self.threads(space), self.rng.u32(1..40));
        let ([x, y, _], power) = (self.program.grid.block, threads.next_power_of_two());
        let (column, row) =
            (Expression::leaf(32, Kind::ThreadId(0)), self.id(space).then(Div, word(x)));
        let tame = |value, span| Index { value, span, wild: false };
        match self.rng.u32(..16) {
            0 => tame(word(threads - 1).then(Sub, id), threads),
            1 | 2 => {
                let stride = self.pick(&[2, 2, 3, 4]);
                tame(id.then(Mul, word(stride)).then(Add, word(small % stride)), threads * stride)
            }
            3 => tame(id.then(Shl, word(1)).then(Or, word(1)), 2 * threads),
            4 => tame(id.then(Xor, word(small % power)), power),
            5 => tame(id.then(Add, word(small)).then(Rem, word(threads)), threads),
            6 => tame(id.then(Add, Register::SCALARS[1]).then(And, word(power - 1)), power),
            7 => tame(row.then(Mul, word(x + 1)).then(Add, column), threads / x * (x + 1)),
            8 => tame(column.then(Mul, word(threads / x)).then(Add, row), threads),
            9 if threads == x * y => {
                let pitch = Expression::from(Register::SCALARS[0]).then(Add, word(x));
                tame(
                    Expression::leaf(32, Kind::ThreadId(1)).then(Mul, pitch).then(Add, column),
                    y * (x + 6),
                )
            }
            10 | 11 if let Some(&(counter, uniform)) = self.counters.last() => {
                let counter = Expression::from(counter).convert(32, Sign::Unsigned);
                let value =
                    if uniform { counter.then(Mul, word(threads)).then(Add, id) } else { counter };
                Index { value, span: 4 * threads, wild: self.chance(50) }
            }
            12 => Index {
                value: id.then(Sub, word(small)),
                span: self.rng.u32(1..=threads),
                wild: true,
            },
            13 => Index { value: id, span: self.rng.u32(1..=threads), wild: true },
            _ => tame(id, threads),
        }
    }

    fn base(&mut self, space: Space, generic: bool) -> Expression {
        self.program.functions[self.index].has_locals |= space == Space::Local;
        let is_narrow =
            !generic && matches!(space, Space::Shared | Space::Local) && self.chance(65);
        let base = Expression::leaf(if is_narrow { 32 } else { 64 }, Kind::Base { space, generic });
        // A zero that only the launch knows hides where the pointer came from.
        let zero = Expression::from(Register::SCALARS[0])
            .then(Shr, word(8))
            .convert(base.bits, Sign::Unsigned);
        if self.chance(10) { base.then(Xor, zero) } else { base }
    }

    fn place(
        &mut self,
        space: Space,
        start: u32,
        index: Index,
        stride: u32,
        element: Element,
    ) -> Place {
        let guard = index
            .wild
            .then(|| index.value.clone().compare(Relation::Lt, Sign::Unsigned, word(index.span)));
        let generic = self.chance(25);
        let mut base = self.base(space, generic);
        if generic && space != Space::Local && self.chance(40) {
            // Some threads take the same offset in another buffer, or fail to and lose the statement.
            let other = self.pick(&[Space::Input, Space::Output]);
            let uniform = self.chance(30);
            base = self.expression(1, uniform, 1).select(base, self.base(other, true));
        }
        let displacement = self.pick(&[0, start as i32, start as i32, -64, 4096]);
        let (bits, rest) = (base.bits, i64::from(start) - i64::from(displacement));
        if rest != 0 {
            base = base.then(Add, constant(bits, rest as u64));
        }
        let offset = self.scale(index.value, stride, bits);
        let address = if self.chance(80) { base.then(Add, offset) } else { offset.then(Add, base) };
        let volatile =
            !matches!(space, Space::Constant | Space::Local) && self.sees_warps && self.chance(12);
        (
            Access {
                displacement,
                volatile,
                ..access((!generic).then_some(space), address, element)
            },
            guard,
        )
    }

    /// `index * stride` as a byte offset, in one of many spellings.
    fn scale(&mut self, index: Expression, stride: u32, bits: u32) -> Expression {
        let sign = self.sign();
        let times = |value: Expression| value.then(Shl, word(stride.ilog2()));
        match self.rng.u32(..10) {
            0 => times(index).convert(bits, sign),
            1 => {
                // It wraps, and wraps back.
                let bias = Register::SCALARS[2];
                times(index.then(Add, bias)).then(Sub, times(bias.into())).convert(bits, sign)
            }
            2 | 3 => {
                // The biased index crosses the point at which the other extension would jump.
                let before = self.rng.u32(..50);
                let bias =
                    word(if sign == Sign::Signed { 0 } else { 1u32 << 31 }.wrapping_sub(before));
                let [far, back] =
                    [index.then(Add, bias.clone()), bias].map(|v| times(v.convert(bits, sign)));
                far.then(Sub, back)
            }
            4..8 if bits == 64 => Expression {
                bits,
                kind: Kind::WideProduct(sign),
                operands: vec![index, word(stride)],
            },
            8 => index.convert(bits, sign).then(Mul, constant(bits, stride.into())),
            _ => times(index.convert(bits, sign)),
        }
    }
}

fn access(space: Option<Space>, address: Expression, Element { bytes, count }: Element) -> Access {
    Access { space, address, displacement: 0, bytes, count, volatile: false }
}

fn element_of(access: &Access) -> Element {
    Element { bytes: access.bytes, count: access.count }
}
