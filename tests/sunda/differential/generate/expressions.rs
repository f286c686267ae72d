//! Values that are uniform, regular across lanes, or neither, with constants near the points where
//! ranges and alignments change.

use super::Generator;
use crate::differential::program::Operator::*;
use crate::differential::program::*;

impl Generator<'_> {
    pub(super) fn sign(&mut self) -> Sign {
        self.pick(&[Sign::Signed, Sign::Unsigned])
    }

    /// The number of threads that share a space.
    pub(super) fn threads(&self, space: Space) -> u32 {
        let grid = self.program.grid;
        let blocks = if space == Space::Shared { 1 } else { grid.block_count() };
        (blocks * grid.threads_per_block()) as u32
    }

    /// The thread's number among those that share a space.
    pub(super) fn id(&mut self, space: Space) -> Expression {
        let grid = self.program.grid;
        let mut digits = Vec::new();
        for axis in (0..3).rev().filter(|_| space != Space::Shared) {
            digits.push((Kind::BlockId(axis), Kind::GridSize(axis), grid.blocks[axis]));
        }
        digits.extend(
            [2, 1, 0].map(|axis| (Kind::ThreadId(axis), Kind::BlockSize(axis), grid.block[axis])),
        );
        digits.retain(|&(digit, _, size)| size > 1 || digit == Kind::ThreadId(0));
        let first = Expression::leaf(32, digits[0].0);
        digits[1..].iter().fold(first, |number, &(digit, radix, size)| {
            let radix = if self.chance(50) { word(size) } else { Expression::leaf(32, radix) };
            number.then(Mul, radix).then(Add, Expression::leaf(32, digit))
        })
    }

    pub(super) fn expression(&mut self, bits: u32, uniform: bool, depth: u32) -> Expression {
        if bits == 1 {
            return self.condition(uniform, depth);
        }
        if depth == 0 || self.chance(15) {
            return self.leaf(bits, uniform);
        }
        let (sign, below) = (self.sign(), depth - 1);
        let simple_second = uniform || self.chance(60);
        match self.rng.u32(..20) {
            0..3 => {
                let from = self.pick(&[16, 32, 32, 64]);
                self.expression(from, uniform, depth - u32::from(from == bits)).convert(bits, sign)
            }
            3 if bits == 32 => Expression {
                bits,
                kind: Kind::Convert(8, sign),
                operands: vec![self.expression(32, uniform, below)],
            },
            4 if bits > 16 => {
                let operands = vec![
                    self.expression(bits / 2, uniform, below),
                    self.leaf(bits / 2, simple_second),
                ];
                Expression { bits, kind: Kind::WideProduct(sign), operands }
            }
            5 if bits == 32 && self.chance(40) => {
                let operands = vec![self.expression(32, uniform, below), self.leaf(32, uniform)];
                Expression { bits, kind: Kind::FloatSum, operands }
            }
            6 => Expression {
                bits,
                kind: Kind::Not,
                operands: vec![self.expression(bits, uniform, below)],
            },
            7 | 8 => {
                let [yes, no] = [(); 2].map(|()| self.expression(bits, uniform, below));
                self.condition(simple_second, below).select(yes, no)
            }
            _ => {
                let operator = self.pick(&[
                    Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, Min, Max, And, And, Or, Xor, Shl,
                    Shl, Shr, Shr,
                ]);
                let first = self.expression(bits, uniform, below);
                let second = match operator {
                    Shl | Shr if self.chance(80) => {
                        word(self.pick(&[1, 1, 2, 2, 3, 4, 5, 6, 8, bits - 2, bits - 1, bits]))
                    }
                    Shl | Shr => self.leaf(32, simple_second).then(And, word(self.pick(&[3, 63]))),
                    Div | Rem if self.chance(70) => {
                        constant(bits, self.pick(&[2, 3, 4, 7, 8, 16, 32, 64, 100]))
                    }
                    Div | Rem => self
                        .leaf(bits, simple_second)
                        .then(Shr, word(1))
                        .then(Or, constant(bits, 1)),
                    _ if self.chance(40) => self.constant(bits),
                    _ => self.expression(bits, simple_second, below),
                };
                if matches!(operator, Sub | Mul | Add) && self.chance(30) {
                    return second.binary(operator, sign, first);
                }
                first.binary(operator, sign, second)
            }
        }
    }

    fn condition(&mut self, uniform: bool, depth: u32) -> Expression {
        use Relation::*;
        let (relation, sign, below) =
            (self.pick(&[Eq, Ne, Lt, Lt, Le, Gt, Ge]), self.sign(), depth.saturating_sub(1));
        let simple_second = uniform || self.chance(70);
        match self.rng.u32(..12) {
            0 | 1 if let Some(register) = self.existing(1, uniform) => register.into(),
            2 if depth > 0 => self
                .condition(uniform, below)
                .then(self.pick(&[And, Or, Xor]), self.condition(simple_second, below)),
            3 if depth > 0 => Expression {
                bits: 1,
                kind: Kind::Not,
                operands: vec![self.condition(uniform, below)],
            },
            4..7 => {
                let bit = word(self.pick(&[1, 1, 2, 3, 4, 16, 32, 64]));
                self.expression(32, uniform, below).then(And, bit).compare(
                    self.pick(&[Eq, Ne]),
                    sign,
                    word(0),
                )
            }
            7 | 8 if !uniform => {
                let space = self.pick(&[Space::Shared, Space::Output]);
                let bound = if self.chance(50) {
                    word(self.rng.u32(..=self.threads(space)))
                } else {
                    Register::SCALARS[1].into()
                };
                // Both sides move, so that a bound near a point of wrapping still divides the threads.
                let shift = self.chance(30).then(|| self.wrapping_offset());
                let [id, bound] = [self.id(space), bound]
                    .map(|side| shift.iter().cloned().fold(side, |side, by| side.then(Add, by)));
                id.compare(relation, sign, bound)
            }
            _ => {
                let bits = self.pick(&[16, 32, 32, 32, 64]);
                self.expression(bits, uniform, depth).compare(
                    relation,
                    sign,
                    self.expression(bits, simple_second, below),
                )
            }
        }
    }

    /// Adding a thread's id to this wraps for some threads, as signed or as unsigned.
    fn wrapping_offset(&mut self) -> Expression {
        let before = self.rng.u32(..=self.threads(Space::Output));
        if self.chance(50) {
            Register::SCALARS[2].into()
        } else {
            word(self.pick(&[0u32, 1 << 31]).wrapping_sub(before))
        }
    }

    fn existing(&mut self, bits: u32, uniform: bool) -> Option<Register> {
        let counters =
            self.counters.iter().filter(|counter| counter.1 || !uniform).map(|counter| counter.0);
        let pool = if uniform { &self.uniform } else { &self.varying };
        let all = pool.iter().copied().chain(counters.clone()).chain(counters);
        self.rng.choice(all.filter(|register| register.bits == bits).collect::<Vec<_>>())
    }

    fn leaf(&mut self, bits: u32, uniform: bool) -> Expression {
        if self.chance(45)
            && let Some(register) = self.existing(bits, uniform)
        {
            return register.into();
        }
        let axis = self.pick(&[0, 0, 0, 0, 1, 1, 2]);
        let value = match (uniform || self.chance(10), self.rng.u32(..10)) {
            (true, 0..3) => return self.constant(bits),
            (true, 3..5) => Expression::leaf(32, Kind::BlockId(axis)),
            (true, 5) => {
                Expression::leaf(32, self.pick(&[Kind::BlockSize(axis), Kind::GridSize(axis)]))
            }
            (true, _) => self.pick(&Register::SCALARS).into(),
            (false, 0..4) => Expression::leaf(32, Kind::ThreadId(axis)),
            (false, 4) if self.sees_warps => Expression::leaf(32, Kind::LaneId),
            (false, 4 | 5) => self.id(Space::Shared),
            (false, 6 | 7) => self.id(Space::Output),
            (false, 8) => self.id(Space::Output).then(Add, self.wrapping_offset()),
            (false, _) => Register::HASH.into(),
        };
        value.convert(bits, self.sign())
    }

    fn constant(&mut self, bits: u32) -> Expression {
        let power =
            1u64 << self.pick(&[1, 2, 3, 4, 5, 5, 6, 7, 8, 15, 16, bits - 2, bits - 1, 31, 32]);
        let value = match self.rng.u32(..10) {
            0..3 => self.rng.u64(..9),
            3 | 4 => power,
            5 | 6 => power - 1,
            7 => power.wrapping_neg(),
            8 => self.pick(&[0, power]).wrapping_sub(self.rng.u64(..40)),
            _ => self.rng.u64(..),
        };
        constant(bits, value)
    }
}
