//! Operations across the lanes of a warp. A kernel that has any runs one warp to a vector.

use super::Emitter;
use crate::codegen::llvm::{Feature, Value};
use crate::ir::{self, BinaryOp, Op, Type, WARP_SIZE};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn cross_lane(&mut self, value: ir::Value) -> Value<'m> {
        let inst = &self.function.values[value];
        match inst.op {
            Op::Shuffle => self.shuffle(inst.args[0], inst.args[1]),
            Op::Ballot => self.b.and(self.lanes_where(inst.args[0]), self.mask),
            Op::Match => self.matching_lanes(inst.args[0]),
            Op::Reduce(op) => self.reduce(op, inst.args[0], inst.args[1]),
            op => unreachable!("{op:?} reads no other lane"),
        }
    }

    fn shuffle(&mut self, value: ir::Value, source: ir::Value) -> Value<'m> {
        let (b, sources, last) = (self.b, self.shape(source), u64::from(WARP_SIZE - 1));
        if self.shape(value).is_uniform() {
            return self.lane(value, 0);
        }
        let vector = self.vector(value);
        if sources.is_uniform() {
            return b.extract_at(vector, b.and_imm(self.lane(source, 0), last));
        }
        if sources.is_constant() {
            return b
                .permute(vector, (0..WARP_SIZE).map(|lane| (sources.offset(lane) & last) as u32));
        }
        let picks = self.vector(source);
        if !self.has(Feature::Avx512) {
            return self.gather(
                vector.ty().element(),
                1,
                self.spill(vector),
                b.and_imm(picks, last),
                4,
            )[0];
        }
        let [low, high] = [0, 16].map(|first| b.slice(b.to_bits(vector), first, 16));
        let half = |first| {
            b.intrinsic(
                "llvm.x86.avx512.vpermi2var.d.512",
                &[],
                &[low, b.slice(picks, first, 16), high],
            )
        };
        b.bitcast(b.concat(&[half(0), half(16)]), vector.ty())
    }

    fn matching_lanes(&mut self, value: ir::Value) -> Value<'m> {
        let (b, values) = (self.b, self.vector(value));
        let place = self.spill(values);
        self.fold_lanes(self.mask, b.ty(Type::I32, WARP_SIZE).zero(), |found, lane| {
            let theirs = b.splat(self.spilled_lane(place, values.ty().element(), lane), WARP_SIZE);
            b.select(
                b.eq(values, theirs),
                b.or(found, b.splat(b.shl(b.i32(1), b.resize(lane, 32, false)), WARP_SIZE)),
                found,
            )
        })
    }

    fn reduce(&mut self, op: BinaryOp, value: ir::Value, members: ir::Value) -> Value<'m> {
        let (name, identity) = match op {
            BinaryOp::Add => ("add", 0),
            BinaryOp::And => ("and", u32::MAX),
            BinaryOp::Or => ("or", 0),
            BinaryOp::Xor => ("xor", 0),
            BinaryOp::MinSigned => ("smin", i32::MAX as u32),
            BinaryOp::MaxSigned => ("smax", i32::MIN as u32),
            BinaryOp::MinUnsigned => ("umin", u32::MAX),
            BinaryOp::MaxUnsigned => ("umax", 0),
            _ => unreachable!("{op:?} is no reduction"),
        };
        let (b, values) = (self.b, self.vector(value));
        let identity = values.ty().constant(identity.into());
        if self.shape(members).is_uniform() {
            let counted = self.as_flags(b.and(self.lane(members, 0), self.mask));
            return b.reduce(name, b.select(counted, values, identity));
        }
        let (members, place) = (self.vector(members), self.spill(values));
        self.fold_lanes(self.mask, identity, |total, lane| {
            let theirs = b.splat(self.spilled_lane(place, b.int(32), lane), WARP_SIZE);
            let counted =
                b.trunc(b.lshr(members, b.splat(b.resize(lane, 32, false), WARP_SIZE)), b.int(1));
            b.select(counted, self.arithmetic(Op::Binary(op), Type::I32, &[total, theirs]), total)
        })
    }
}
