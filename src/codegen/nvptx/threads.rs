//! A thread among others: its coordinates, barriers, and operations across its warp.

use super::function::Emitter;
use crate::codegen::arithmetic;
use crate::codegen::llvm::{Builder, Value};
use crate::ir::{self, Axis, BarrierKind, BinaryOp, Op, Query, WARP_SIZE};

/// Reads a 32-bit special register.
pub fn special<'m>(b: &Builder<'m>, name: &str) -> Value<'m> {
    b.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}"), &[], &[])
}

impl<'m> Emitter<'_, 'm> {
    fn nvvm(&self, name: &str, operands: &[Value<'m>]) -> Value<'m> {
        self.b.intrinsic(&format!("llvm.nvvm.{name}"), &[], operands)
    }

    fn along(&self, name: &str, axis: Axis) -> Value<'m> {
        special(self.b, &format!("{name}.{}", ["x", "y", "z"][axis as usize]))
    }

    fn axes(&self, name: &str) -> [Value<'m>; 3] {
        [Axis::X, Axis::Y, Axis::Z].map(|axis| self.along(name, axis))
    }

    pub fn query(&self, query: Query) -> Value<'m> {
        let b = self.b;
        match query {
            Query::ThreadId(axis) => self.along("tid", axis),
            Query::BlockSize(axis) => self.along("ntid", axis),
            Query::BlockId(axis) => self.along("ctaid", axis),
            Query::GridSize(axis) => self.along("nctaid", axis),
            Query::LaneId => special(b, "laneid"),
            // `%warpid` names a slot of the multiprocessor, and may change.
            Query::WarpId => {
                let ([x, y, z], [width, height, _]) = (self.axes("tid"), self.axes("ntid"));
                b.udiv(b.add(x, b.mul(width, b.add(y, b.mul(height, z)))), b.i32(WARP_SIZE))
            }
            Query::TotalSharedBytes => special(b, "dynamic_smem_size"),
            Query::DynamicSharedBytes => b.add_imm(
                self.query(Query::TotalSharedBytes),
                self.scope.shared.static_bytes.wrapping_neg(),
            ),
        }
    }

    /// Uses the forms that a warp may reach divided.
    pub fn barrier(&self, kind: BarrierKind, operands: &[Value<'m>]) -> Value<'m> {
        let (b, id, count, predicate) = (self.b, operands[0], operands[1], &operands[2..]);
        let name =
            if kind == BarrierKind::Count { "barrier.cta.red.popc" } else { "barrier.cta.sync" };
        let all = || self.nvvm(&format!("{name}.all"), &[&[id], predicate].concat());
        // The assembler refuses the whole module for a constant count that splits a warp.
        let last_lane = u64::from(WARP_SIZE - 1);
        let whole_warps = |threads| b.and_imm(b.add_imm(threads, last_lane), !last_lane);
        let counted = || {
            self.nvvm(&format!("{name}.count"), &[&[id, whole_warps(count)], predicate].concat())
        };
        let is_all = b.eq_imm(count, 0);
        if kind != BarrierKind::Arrive {
            return self.either(is_all, all, counted);
        }
        let [x, y, z] = self.axes("ntid");
        let threads = b.select(is_all, b.mul(b.mul(x, y), z), count);
        self.nvvm("barrier.cta.arrive.count", &[id, whole_warps(threads)])
    }

    pub fn converge(&mut self, members: Value<'m>) -> Value<'m> {
        self.members = Some(members);
        self.nvvm("bar.warp.sync", &[members])
    }

    /// The lanes that a warp operation waits for. Some may have exited.
    pub fn lanes(&self) -> Value<'m> {
        self.members.unwrap_or_else(|| self.nvvm("activemask", &[]))
    }

    pub fn shuffle(&self, lanes: Value<'m>, value: Value<'m>, lane: Value<'m>) -> Value<'m> {
        let b = self.b;
        let operands = [lanes, b.to_bits(value), lane, b.i32(WARP_SIZE - 1)];
        b.bitcast(self.nvvm("shfl.sync.idx.i32", &operands), value.ty())
    }

    pub fn ballot(&self, condition: Value<'m>) -> Value<'m> {
        self.nvvm("vote.ballot.sync", &[self.lanes(), condition])
    }

    pub fn match_lanes(&self, value: Value<'m>) -> Value<'m> {
        let b = self.b;
        let value = b.resize(value, value.bits().max(32), false);
        if self.unit.architecture >= 70 {
            return self.nvvm(&format!("match.any.sync.i{}", value.bits()), &[self.lanes(), value]);
        }
        (0..value.bits()).step_by(32).fold(b.i32(u32::MAX), |alike, shift| {
            let word = b.trunc(b.lshr_imm(value, shift.into()), b.int(32));
            self.fold_lanes(word, b.i32(0), |found, bit, other| {
                b.or(found, b.select(b.eq(word, other), b.and(bit, alike), b.i32(0)))
            })
        })
    }

    pub fn reduce(&self, op: BinaryOp, value: Value<'m>, members: Value<'m>) -> Value<'m> {
        let b = self.b;
        let (name, identity) = match op {
            BinaryOp::Add => ("add", 0),
            BinaryOp::And => ("and", u32::MAX),
            BinaryOp::Or => ("or", 0),
            BinaryOp::Xor => ("xor", 0),
            BinaryOp::MinSigned => ("min", i32::MAX as u32),
            BinaryOp::MinUnsigned => ("umin", u32::MAX),
            BinaryOp::MaxSigned => ("max", i32::MIN as u32),
            BinaryOp::MaxUnsigned => ("umax", 0),
            _ => unreachable!("{op:?} is no reduction"),
        };
        if self.unit.architecture >= 80 {
            return self
                .nvvm(&format!("redux.sync.{name}"), &[value, b.and(members, self.lanes())]);
        }
        self.fold_lanes(value, b.i32(identity), |total, bit, other| {
            let with = arithmetic::emit(
                b,
                self.unit.target,
                Op::Binary(op),
                ir::Type::I32,
                &[total, other],
            );
            b.select(b.eq_imm(b.and(members, bit), 0), total, with)
        })
    }

    /// Has `step` take in each active lane's bit and value, for GPUs without an instruction.
    fn fold_lanes(
        &self,
        value: Value<'m>,
        start: Value<'m>,
        step: impl Fn(Value<'m>, Value<'m>, Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let b = self.b;
        let active = self.ballot(b.bool(true));
        let (before, body, after) = (b.block(), b.new_block(), b.new_block());
        b.br(body);
        b.position(body);
        let [left, total] = [active, start].map(|first| b.phi(b.int(32), &[(first, before)]));
        let lane = b.math("llvm.cttz", &[left, b.bool(false)]);
        let bit = b.and(left, b.neg(left));
        let (rest, next) = (b.xor(left, bit), step(total, bit, self.shuffle(active, value, lane)));
        b.add_incoming(left, rest, b.block());
        b.add_incoming(total, next, b.block());
        b.cond_br(b.eq_imm(rest, 0), after, body);
        b.position(after);
        next
    }
}
