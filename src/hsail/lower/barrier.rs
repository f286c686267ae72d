//! Barriers and fbarriers.
//!
//! An fbarrier is a word of group memory. From the bottom up it holds the number of members, the
//! number of those that have arrived, and the number of the phase. Its handle is its address.

use super::Lowerer;
use super::atomic::OLD_FENCES;
use super::scope::{Memory, Place};
use crate::hsail::syntax::{Form, Operand};
use crate::hsail::types::{Segment, U32};
use crate::hsail::{Result, fail};
use crate::ir::{AtomicOp, BarrierKind, Builder, Op, Predicate, Space, Type, Value};

/// Enough for the largest work-group.
const COUNT_BITS: u32 = 11;
const ONE_ARRIVAL: i64 = 1 << COUNT_BITS;
const PHASE_SHIFT: u32 = 2 * COUNT_BITS;

/// Adds `change`, and starts a new phase if all members have then arrived. Gives the old state.
fn advance(b: &mut Builder, address: Value, change: i64) -> Value {
    b.update_atomically(Space::Shared, Type::I32, address, |b, state| {
        let state = b.offset(state, change);
        let [members, arrived] = [0, COUNT_BITS].map(|at| b.field(state, at, COUNT_BITS, false));
        let is_complete = b.compare(Predicate::Equal, members, arrived);
        let cleared = b.mask(state, !(((1 << COUNT_BITS) - 1) << COUNT_BITS));
        let next_phase = b.offset(cleared, 1 << PHASE_SHIFT);
        b.select(is_complete, next_phase, state)
    })
}

/// The phase after it cannot end without this member, so the number cannot come round again.
fn await_next_phase(b: &mut Builder, address: Value, state: Value) {
    let [waiting, done] = [(); 2].map(|()| b.function.add_block());
    b.jump(waiting);
    b.block = waiting;
    let now = b.load_volatile(Space::Shared, Type::I32, address);
    let changes = b.xor(now, state);
    let is_over = b.has_bits(changes, u64::MAX << PHASE_SHIFT);
    b.branch(is_over, done, waiting);
    b.block = done;
}

impl Lowerer<'_> {
    pub(super) fn barrier(&mut self) -> Result<()> {
        let (is_fenced, []) = (self.old_fence(), self.operands()?);
        self.fence_if(is_fenced);
        let zero = self.b.constant(Type::I32, 0);
        self.b.emit(Op::Barrier(BarrierKind::Wait), Type::Void, &[zero, zero]);
        Ok(())
    }

    pub(super) fn wavebarrier(&mut self) -> Result<()> {
        let (all, []) = (self.b.constant(Type::I32, u64::MAX), self.operands()?);
        self.b.emit(Op::WarpSync, Type::Void, &[all]);
        Ok(())
    }

    fn old_fence(&mut self) -> bool {
        self.is_old() && self.choice(OLD_FENCES).unwrap_or(false)
    }

    fn handle(&mut self, operand: &Operand) -> Result<Value> {
        let Form::Name(name) = operand.form else { return self.read_one(operand, U32) };
        match self.lookup_memory(name, operand.span)? {
            Memory { segment: Segment::Group, place: Place::Offset(at), size: Some(4), .. } => {
                Ok(self.b.constant(Type::I32, at.into()))
            }
            _ => fail(operand.span, format!("`{name}` is not an fbarrier")),
        }
    }

    pub(super) fn ldf(&mut self) -> Result<()> {
        let (ty, [_, fbarrier]) = (self.exact_type(U32)?, self.operands()?);
        let handle = self.handle(fbarrier)?;
        self.finish(ty, &[handle])
    }

    pub(super) fn fbarrier(&mut self) -> Result<()> {
        let (is_fenced, [fbarrier]) = (self.old_fence(), self.operands()?);
        self.fence_if(is_fenced);
        let handle = self.handle(fbarrier)?;
        let address = self.place(Segment::Group, handle).address;
        let b = &mut self.b;
        match self.opcode {
            "initfbar" | "releasefbar" => {
                let empty = b.constant(Type::I32, 0);
                b.atomic(AtomicOp::Exchange, Space::Shared, address, &[empty]);
            }
            "joinfbar" => {
                let one = b.constant(Type::I32, 1);
                b.atomic(AtomicOp::Add, Space::Shared, address, &[one]);
            }
            "leavefbar" => _ = advance(b, address, -1),
            "arrivefbar" => _ = advance(b, address, ONE_ARRIVAL),
            _ => {
                let state = advance(b, address, ONE_ARRIVAL);
                await_next_phase(b, address, state);
            }
        }
        Ok(())
    }
}
