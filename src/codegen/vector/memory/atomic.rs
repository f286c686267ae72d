//! Atomic operations, for each active lane in turn.

use std::sync::atomic::AtomicU32;

use memoffset::offset_of;

use super::Transfer;
use crate::codegen::llvm::{ReadModifyWrite, Type, Value};
use crate::codegen::vector::Emitter;
use crate::codegen::vector::abi::Frame;
use crate::ir::{self, AtomicOp, BinaryOp, FloatOp, Op, Origin, Rounding, Space, UnaryOp};

/// A spin lock for what the hardware cannot do: 128 bits, and a place that only the kernel sees
/// as aligned, such as a `long` within a Java `int[]`. No poll comes between taking and freeing it.
static FALLBACK_LOCK: AtomicU32 = AtomicU32::new(0);

/// After this many lanes in a row with an address of their own, the rest are taken to be alike.
const LONE_LANES: u32 = 4;

impl<'a, 'm> Emitter<'a, 'm> {
    pub(super) fn atomic_access(&mut self, t: &Transfer<'a, 'm>, op: AtomicOp) -> Vec<Value<'m>> {
        let (b, count) = (self.b, usize::from(t.access.count));
        // Both paths leave each lane's host address in the first operand.
        let (bounds, offsets, is_safe) = self.check_each_lane(t);
        self.guarded(t, is_safe, |this| {
            b.store(this.operand(0), b.offset(bounds.host, offsets), 64);
            Vec::new()
        });

        let (word, whole) = (t.element.as_integer(), b.int(8 * t.bytes() as u32));
        let operands: Vec<Value> = t.data().iter().map(|&datum| self.vector(datum)).collect();
        let operands: Vec<Value> = operands.into_iter().map(|vector| self.spill(vector)).collect();
        let results: Vec<Value> =
            (0..count).map(|_| self.spill(t.element.with_lanes(self.lanes).zero())).collect();
        let shifts = || (0..).step_by(word.bits() as usize);
        let packed = |this: &Self, places: &[Value<'m>], lane: Value<'m>| {
            let part = |(&place, shift)| {
                b.shl_imm(b.zext(this.spilled_lane(place, word, lane), whole), shift)
            };
            places.iter().zip(shifts()).map(part).reduce(|low, high| b.or(low, high))
        };
        let record = |lane: Value<'m>, old: Value<'m>| {
            for (&place, shift) in results.iter().zip(shifts()) {
                b.store(b.index(word, place, lane), b.trunc(b.lshr_imm(old, shift), word), 1);
            }
        };
        let step = |this: &Self, lane: Value<'m>, old: Value<'m>| {
            record(lane, old);
            let [x, y] = [&operands[..count], &operands[count..]]
                .map(|places| packed(this, places, lane).unwrap_or(old));
            this.updated(op, t.inst.ty, old, x, y)
        };
        let places = self.operand(0);
        let place_of = |lane: Value<'m>| b.load(b.ptr(), b.index(b.ptr(), places, lane), 8);

        let private = |this: &mut Self| {
            this.for_each_lane(this.mask, |lane| {
                _ = b.store(place_of(lane), step(this, lane, b.load(whole, place_of(lane), 1)), 1)
            });
            Vec::new()
        };
        let common = |this: &mut Self| {
            this.for_each_address(|place, lanes| {
                this.atomically(place, whole, &|old| {
                    this.fold_lanes(lanes, old, |old, lane| step(this, lane, old))
                })
            });
            Vec::new()
        };
        match self
            .layout
            .counters
            .iter()
            .position(|counter| t.origin == Some(Origin::Parameter(counter.parameter)))
        {
            Some(index) => {
                let flags = b.load(b.int(64), self.at(offset_of!(Frame, private_counters)), 8);
                self.either(b.ne_imm(b.and_imm(flags, 1 << index), 0), private, common)
            }
            None if t.origin == Some(Origin::Space(Space::Shared)) => private(self),
            None => common(self),
        };
        results.iter().map(|&place| b.load(t.element.with_lanes(self.lanes), place, 64)).collect()
    }

    /// Runs `body` with each address in the first operand and the lanes that have it, so that they
    /// cost one atomic instruction together. It stops comparing if addresses seem to differ.
    fn for_each_address(&self, body: impl FnOnce(Value<'m>, Value<'m>)) {
        let b = self.b;
        let (before, [head, compare, update, after]) = (b.block(), [(); 4].map(|()| b.new_block()));
        b.br(head);
        b.position(head);
        let left = b.phi(self.mask_type(), &[(self.mask, before)]);
        let patience = b.phi(b.int(32), &[(b.i32(LONE_LANES), before)]);
        let (place, lowest) = (
            self.spilled_lane(self.operand(0), b.ptr(), self.first_lane(left)),
            b.and(left, b.neg(left)),
        );
        b.cond_br(b.slt_imm(patience, 1), update, compare);

        b.position(compare);
        let all = b.load(b.int(64).with_lanes(self.lanes), self.operand(0), 64);
        let same = b.and(
            self.as_mask(b.eq(all, b.splat(b.ptr_to_int(place, b.int(64)), self.lanes))),
            left,
        );
        b.br(update);

        b.position(update);
        let lanes = b.phi(self.mask_type(), &[(lowest, head), (same, compare)]);
        body(place, lanes);
        let rest = b.xor(left, lanes);
        b.add_incoming(left, rest, b.block());
        b.add_incoming(
            patience,
            b.select(b.eq(lanes, lowest), b.add_imm(patience, u64::MAX), b.i32(LONE_LANES)),
            b.block(),
        );
        b.cond_br(b.ne_imm(rest, 0), head, after);
        b.position(after);
    }

    /// Replaces the contents of `place` by what `step` makes of them, which may run again.
    fn atomically(&self, place: Value<'m>, ty: Type<'m>, step: &dyn Fn(Value<'m>) -> Value<'m>) {
        let (b, bytes) = (self.b, ty.bits() / 8);
        let needs_lock = match bytes {
            16 => b.bool(true),
            _ => b.ne_imm(b.and_imm(b.ptr_to_int(place, b.int(64)), (bytes - 1).into()), 0),
        };
        let lock = b.int_to_ptr(b.i64(FALLBACK_LOCK.as_ptr() as u64), b.ptr());
        let [take, attempt, write, exchange, done] = [(); 5].map(|()| b.new_block());
        b.unlikely_br(needs_lock, take, attempt);
        b.position(take);
        b.cond_br(b.eq_imm(b.compare_exchange(lock, b.i32(0), b.i32(1)), 0), attempt, take);

        b.position(attempt);
        let old = b.volatile(b.load(ty, place, 1));
        let new = step(old);
        b.unlikely_br(needs_lock, write, exchange);
        b.position(write);
        b.volatile(b.store(place, new, 1));
        b.atomic(ReadModifyWrite::Exchange, lock, b.i32(0));
        b.br(done);
        b.position(exchange);
        if bytes == 16 {
            b.unreachable();
        } else {
            b.unlikely_br(b.ne(b.compare_exchange(place, old, new), old), attempt, done);
        }
        b.position(done);
    }

    /// What an operation stores. All values are integers as wide as the access.
    fn updated(
        &self,
        op: AtomicOp,
        ty: ir::Type,
        old: Value<'m>,
        x: Value<'m>,
        y: Value<'m>,
    ) -> Value<'m> {
        let b = self.b;
        let binary = |op| self.arithmetic(Op::Binary(op), ty, &[old, x]);
        match op {
            AtomicOp::Exchange => x,
            AtomicOp::CompareExchange => b.select(b.eq(old, x), y, old),
            AtomicOp::Add => binary(BinaryOp::Add),
            AtomicOp::And => binary(BinaryOp::And),
            AtomicOp::Or => binary(BinaryOp::Or),
            AtomicOp::Xor => binary(BinaryOp::Xor),
            AtomicOp::MinSigned => binary(BinaryOp::MinSigned),
            AtomicOp::MinUnsigned => binary(BinaryOp::MinUnsigned),
            AtomicOp::MaxSigned => binary(BinaryOp::MaxSigned),
            AtomicOp::MaxUnsigned => binary(BinaryOp::MaxUnsigned),
            AtomicOp::Increment => b.select(b.uge(old, x), old.ty().zero(), b.add_imm(old, 1)),
            AtomicOp::Decrement => {
                b.select(b.or(b.eq_imm(old, 0), b.ugt(old, x)), x, b.add_imm(old, u64::MAX))
            }
            AtomicOp::FloatAdd { flush } => {
                let flushed = |v| {
                    if flush {
                        self.arithmetic(Op::Unary(UnaryOp::FlushSubnormal), ty, &[v])
                    } else {
                        v
                    }
                };
                let terms = [old, x].map(|bits| flushed(b.bitcast(bits, b.ty(ty, 1))));
                b.to_bits(flushed(self.arithmetic(
                    Op::Float(FloatOp::Add, Rounding::Nearest),
                    ty,
                    &terms,
                )))
            }
        }
    }
}
