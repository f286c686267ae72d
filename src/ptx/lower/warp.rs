//! Instructions that pass values between the lanes of a warp.

use super::Lowerer;
use super::operands::pair;
use crate::ir::{BinaryOp, Op, Predicate, Query, Type, UnaryOp, Value};
use crate::ptx::scalar::Scalar::{B32, B64, F32, Pred, S32, U32};
use crate::ptx::syntax::Operand;
use crate::ptx::{Result, fail};

const ALL_LANES: u64 = u32::MAX as u64;
const LAST_LANE: u64 = 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

impl<'a> Lowerer<'a> {
    /// Waits for the lanes in a member mask, and gives the mask.
    pub(super) fn converge(&mut self, members: &Operand<'a>) -> Result<Value> {
        let members = self.read(members, B32)?;
        self.b.emit(Op::WarpSync, Type::Void, &[members]);
        Ok(members)
    }

    /// Claims `.sync` and its member mask, which follows the `usual` operands. Without them the
    /// active lanes take part.
    fn members(&mut self, usual: usize) -> Result<Value> {
        if !self.flag(".sync") {
            return Ok(self.b.constant(Type::I32, ALL_LANES));
        }
        let members = &self.operand_list(usual + 1)?[usual];
        self.operands = &self.operands[..usual];
        self.converge(members)
    }

    fn required_members(&mut self, usual: usize) -> Result<Value> {
        if !self.has(".sync") {
            self.require(".sync")?;
        }
        self.members(usual)
    }

    fn among(&mut self, lanes: Value, members: Value) -> Value {
        match self.b.function.constant(members) {
            Some(members) => self.b.mask(lanes, members),
            None => self.b.and(lanes, members),
        }
    }

    fn ballot(&mut self, condition: Value, members: Value) -> Value {
        let lanes = self.b.emit(Op::Ballot, Type::I32, &[condition]);
        self.among(lanes, members)
    }

    fn active_lanes(&mut self, members: Value) -> Value {
        let always = self.b.constant(Type::Bool, 1);
        self.ballot(always, members)
    }

    /// Writes `d`, and `p` too for a destination `d|p`.
    fn write_with_predicate(
        &mut self,
        destination: &Operand<'a>,
        value: Value,
        predicate: Value,
    ) -> Result<()> {
        let (d, p) = pair(destination);
        self.write(d, B32, value)?;
        p.map_or(Ok(()), |p| self.write(p, Pred, predicate))
    }

    pub(super) fn shfl(&mut self) -> Result<()> {
        let modes = [
            (".up", Shuffle::Up),
            (".down", Shuffle::Down),
            (".bfly", Shuffle::Butterfly),
            (".idx", Shuffle::Index),
        ];
        let mode = self.required(&modes)?;
        self.ty(&[B32])?;
        self.members(4)?;
        let (d, [value, operand, bounds]) = self.sources([B32; 3])?;
        let (source, is_valid) = self.source_lane(mode, operand, bounds);
        let result = self.b.emit(Op::Shuffle, Type::I32, &[value, source]);
        self.write_with_predicate(d, result, is_valid)
    }

    /// The lane to read, which is the thread's own if the chosen one is out of bounds.
    fn source_lane(&mut self, mode: Shuffle, operand: Value, bounds: Value) -> (Value, Value) {
        let b = &mut self.b;
        let (lane, operand) = (b.query(Query::LaneId), b.mask(operand, LAST_LANE));
        let is_whole_warp = b.function.constant(bounds) == Some(LAST_LANE);
        match mode {
            Shuffle::Index if is_whole_warp => return (operand, b.constant(Type::Bool, 1)),
            Shuffle::Butterfly if is_whole_warp => {
                return (b.xor(lane, operand), b.constant(Type::Bool, 1));
            }
            _ => {}
        }
        let (segment, clamp) = (b.field(bounds, 8, 5, false), b.mask(bounds, LAST_LANE));
        let limit = b.select_by_mask(segment, lane, clamp);
        let chosen = match mode {
            Shuffle::Up => b.sub(lane, operand),
            Shuffle::Down => b.add(lane, operand),
            Shuffle::Butterfly => b.xor(lane, operand),
            Shuffle::Index => b.select_by_mask(segment, lane, operand),
        };
        let (low, high) = if mode == Shuffle::Up { (limit, chosen) } else { (chosen, limit) };
        let is_valid = b.compare(Predicate::LessEqualSigned, low, high);
        (b.select(is_valid, chosen, lane), is_valid)
    }

    pub(super) fn vote(&mut self) -> Result<()> {
        let modes = [
            (".all", Vote::All),
            (".any", Vote::Any),
            (".uni", Vote::Uniform),
            (".ballot", Vote::Ballot),
        ];
        let mode = self.required(&modes)?;
        let ty = self.ty(if mode == Vote::Ballot { &[B32] } else { &[Pred] })?;
        let members = self.members(2)?;
        let (d, [condition]) = self.sources([Pred])?;
        let counted = if mode == Vote::All { self.b.not(condition) } else { condition };
        let lanes = self.ballot(counted, members);
        let result = match mode {
            Vote::Ballot => lanes,
            Vote::Any => self.b.compare_with(Predicate::NotEqual, lanes, 0),
            Vote::All => self.b.compare_with(Predicate::Equal, lanes, 0),
            Vote::Uniform => {
                let active = self.active_lanes(members);
                let all = self.b.compare(Predicate::Equal, lanes, active);
                let none = self.b.compare_with(Predicate::Equal, lanes, 0);
                self.b.or(all, none)
            }
        };
        self.write(d, ty, result)
    }

    pub(super) fn activemask(&mut self) -> Result<()> {
        self.ty(&[B32])?;
        let [d] = self.operands()?;
        let all = self.b.constant(Type::I32, ALL_LANES);
        let active = self.active_lanes(all);
        self.write(d, B32, active)
    }

    pub(super) fn match_lanes(&mut self) -> Result<()> {
        let wants_all = self.required(&[(".any", false), (".all", true)])?;
        let (ty, members) = (self.ty(&[B32, B64])?, self.required_members(2)?);
        let (d, [value]) = self.sources([ty])?;
        let alike = self.b.emit(Op::Match, Type::I32, &[value]);
        let alike = self.among(alike, members);
        if !wants_all {
            return self.write(d, B32, alike);
        }
        let (active, zero) = (self.active_lanes(members), self.b.constant(Type::I32, 0));
        let all_alike = self.b.compare(Predicate::Equal, alike, active);
        let result = self.b.select(all_alike, active, zero);
        self.write_with_predicate(d, result, all_alike)
    }

    pub(super) fn redux(&mut self) -> Result<()> {
        use BinaryOp::{Add, And, MaxSigned, MaxUnsigned, MinSigned, MinUnsigned, Or, Xor};
        let ops = [
            (".add", Add),
            (".min", MinSigned),
            (".max", MaxSigned),
            (".and", And),
            (".or", Or),
            (".xor", Xor),
        ];
        let op = self.required(&ops)?;
        let ty = self.ty(match op {
            Add => &[U32, S32],
            MinSigned | MaxSigned => &[U32, S32, F32],
            _ => &[B32],
        })?;
        let members = self.required_members(2)?;
        let (d, [value]) = self.sources([ty])?;
        let result = match (op, ty) {
            (_, F32) => self.reduce_floats(op, value, members),
            (MinSigned, U32) => self.reduce(MinUnsigned, value, members),
            (MaxSigned, U32) => self.reduce(MaxUnsigned, value, members),
            _ => self.reduce(op, value, members),
        };
        self.write(d, ty, result)
    }

    fn reduce(&mut self, op: BinaryOp, value: Value, members: Value) -> Value {
        self.b.emit(Op::Reduce(op), Type::I32, &[value, members])
    }

    /// Reduces integers that are in the order of the floats, with a NaN at one end.
    fn reduce_floats(&mut self, op: BinaryOp, mut value: Value, members: Value) -> Value {
        const NAN: u64 = i32::MAX as u64;
        if self.flag(".abs") {
            value = self.b.unary(UnaryOp::FloatAbs, value);
        }
        let nan_is_largest = self.flag(".NaN") == (op == BinaryOp::MaxSigned);
        let reorder = |this: &mut Self, bits| {
            let sign = this.b.shift_right(bits, 31, true);
            let flips = this.b.mask(sign, NAN);
            this.b.xor(bits, flips)
        };
        let (bits, is_nan) = (self.b.to_bits(value), self.b.is_nan(value));
        let key = reorder(self, bits);
        let key = self.b.replace_if(is_nan, if nan_is_largest { NAN } else { NAN + 1 }, key);
        let extreme = self.reduce(op, key, members);
        let bits = reorder(self, extreme);
        let result = self.b.bitcast(bits, Type::F32);
        let is_nan = self.b.is_nan(result);
        self.b.replace_if(is_nan, NAN, result)
    }

    pub(super) fn elect(&mut self) -> Result<()> {
        let members = self.required_members(1)?;
        let [destination] = self.operands()?;
        if pair(destination).1.is_none() {
            return fail(destination.span, "expected two destinations, as in `d|p`");
        }
        let (active, lane) = (self.active_lanes(members), self.b.query(Query::LaneId));
        let leader = self.b.unary(UnaryOp::TrailingZeros, active);
        let is_leader = self.b.compare(Predicate::Equal, lane, leader);
        self.write_with_predicate(destination, leader, is_leader)
    }
}
