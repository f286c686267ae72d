//! Moves values between their forms: scalars, vectors and masks.

use super::{Emitter, Parts};
use crate::codegen::llvm::{Block, Type, Value};
use crate::ir;
use crate::passes::vectorize::Shape;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn mask_type(&self) -> Type<'m> {
        self.b.int(self.lanes)
    }

    /// A vector of `i1` from an integer with a bit for each lane.
    pub(super) fn as_flags(&self, mask: Value<'m>) -> Value<'m> {
        self.b.bitcast(mask, self.b.ty(ir::Type::Bool, self.lanes))
    }

    pub(super) fn as_mask(&self, flags: Value<'m>) -> Value<'m> {
        self.b.bitcast(flags, self.mask_type())
    }

    /// One lane of a value that is not varying.
    pub(super) fn lane(&self, value: ir::Value, lane: u32) -> Value<'m> {
        let shape = self.shape(value);
        let leader = self.values[value][(lane / shape.group()) as usize];
        match shape.distance(lane) {
            0 => leader,
            distance => self.b.add_imm(leader, distance as u64),
        }
    }

    /// All lanes of a value. With one lane, that is a scalar.
    pub(super) fn vector(&mut self, value: ir::Value) -> Value<'m> {
        let (b, shape, parts) = (self.b, self.shape(value), &self.values[value]);
        let ty = b.ty(self.function.type_of(value), self.lanes);
        if shape.is_varying() {
            return b.bitcast(parts[0], ty);
        }
        if shape.is_constant() && ty.is_integer() {
            return ty.constants((0..self.lanes).map(|lane| shape.offset(lane)));
        }
        *self.widened.entry(value).or_insert_with(|| {
            let groups: Vec<Value> =
                parts.iter().map(|&leader| b.splat(leader, shape.group())).collect();
            let distances = (0..self.lanes).map(|lane| shape.distance(lane) as u64);
            let is_flat = distances.clone().all(|distance| distance == 0);
            if is_flat {
                b.concat(&groups)
            } else {
                b.add(b.concat(&groups), ty.constants(distances))
            }
        })
    }

    /// A `Bool` as an integer with a bit for each lane.
    pub(super) fn lanes_where(&self, value: ir::Value) -> Value<'m> {
        let shape = self.shape(value);
        if shape.is_constant() {
            self.mask_type().constant((0..self.lanes).map(|lane| shape.offset(lane) << lane).sum())
        } else if shape.is_uniform() {
            self.b.resize(self.values[value][0], self.lanes, true)
        } else {
            self.as_mask(self.values[value][0])
        }
    }

    /// A value in the form of a place whose shape covers the value's own.
    pub(super) fn parts_as(&mut self, value: ir::Value, shape: &Shape) -> Parts<'m> {
        // A vector stored in the place of a scalar would overwrite the stack.
        assert!(self.shape(value).group() >= shape.group(), "{value} does not fit its place");
        match self.function.type_of(value) {
            _ if !shape.is_varying() => {
                shape.leaders().map(|lane| self.lane(value, lane)).collect()
            }
            ir::Type::Bool => Parts::from_elem(self.lanes_where(value), 1),
            _ => Parts::from_elem(self.vector(value), 1),
        }
    }

    /// The types of what [`Emitter::parts_as`] gives.
    pub(super) fn part_types(
        &self,
        ty: ir::Type,
        shape: &Shape,
    ) -> impl Iterator<Item = Type<'m>> + use<'m> {
        match ty {
            _ if !shape.is_varying() => {
                std::iter::repeat_n(self.b.ty(ty, 1), shape.leaders().count())
            }
            ir::Type::Bool => std::iter::repeat_n(self.mask_type(), 1),
            _ => std::iter::repeat_n(self.b.ty(ty, self.lanes), 1),
        }
    }

    /// Stores some lanes of a vector or mask in memory that no other core touches.
    pub(super) fn store_lanes(
        &self,
        lanes: Value<'m>,
        place: Value<'m>,
        new: Value<'m>,
        align: u32,
    ) {
        let b = self.b;
        let old = b.load(new.ty(), place, align);
        let blended = match new.lanes() == self.lanes {
            true => b.select(self.as_flags(lanes), new, old),
            false => b.or(b.and(new, lanes), b.and(old, b.not(lanes))),
        };
        b.store(place, blended, align);
    }

    /// The `i64` number of the lowest lane in a mask that is not empty.
    pub(super) fn first_lane(&self, mask: Value<'m>) -> Value<'m> {
        self.b.resize(self.b.math("llvm.cttz", &[mask, self.b.bool(true)]), 64, false)
    }

    pub(super) fn last_lane(&self, mask: Value<'m>) -> Value<'m> {
        let idle_above = self.b.math("llvm.ctlz", &[mask, self.b.bool(true)]);
        self.b.xor_imm(self.b.resize(idle_above, 64, false), u64::from(self.lanes) - 1)
    }

    /// Puts a vector on the stack, where [`Emitter::spilled_lane`] finds its lanes.
    pub(super) fn spill(&self, vector: Value<'m>) -> Value<'m> {
        let place = self.b.alloca(vector.ty(), 64);
        self.b.store(place, vector, 64);
        place
    }

    pub(super) fn spilled_lane(
        &self,
        place: Value<'m>,
        element: Type<'m>,
        lane: Value<'m>,
    ) -> Value<'m> {
        self.b.load(element, self.b.index(element, place, lane), 1)
    }

    pub(super) fn is_full(&self) -> Value<'m> {
        self.b.eq_imm(self.mask, self.kernel.geometry.full_mask())
    }

    /// Emits both arms of a scalar branch, and joins their results.
    pub(super) fn either(
        &mut self,
        condition: Value<'m>,
        yes: impl FnOnce(&mut Self) -> Vec<Value<'m>>,
        no: impl FnOnce(&mut Self) -> Vec<Value<'m>>,
    ) -> Vec<Value<'m>> {
        let (b, [first, second, join]) = (self.b, [(); 3].map(|()| self.b.new_block()));
        b.cond_br(condition, first, second);
        let (xs, first_end) = self.arm(first, join, yes);
        let (ys, second_end) = self.arm(second, join, no);
        b.position(join);
        xs.into_iter()
            .zip(ys)
            .map(|(x, y)| b.phi(x.ty(), &[(x, first_end), (y, second_end)]))
            .collect()
    }

    /// Emits code that only some paths run, from `start` to a jump to `join`. Gives its last block.
    pub(super) fn arm<T>(
        &mut self,
        start: Block<'m>,
        join: Block<'m>,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> (T, Block<'m>) {
        // What it widens is not available after the join.
        let widened = std::mem::take(&mut self.widened);
        self.b.position(start);
        let ended = (emit(self), self.b.block());
        self.b.br(join);
        self.widened = widened;
        ended
    }

    /// A loop that runs `body` with each `i64` multiple of `step` below `end`, which is not zero.
    pub(super) fn count_up(&self, end: u64, step: u64, body: impl FnOnce(Value<'m>)) {
        let b = self.b;
        let (before, head, after) = (b.block(), b.new_block(), b.new_block());
        b.br(head);
        b.position(head);
        let counter = b.phi(b.int(64), &[(b.i64(0), before)]);
        body(counter);
        let next = b.add_imm(counter, step);
        b.add_incoming(counter, next, b.block());
        b.cond_br(b.ult_imm(next, end), head, after);
        b.position(after);
    }

    /// Folds `step` over the `i64` numbers of some lanes.
    pub(super) fn fold_lanes(
        &self,
        lanes: Value<'m>,
        start: Value<'m>,
        step: impl FnOnce(Value<'m>, Value<'m>) -> Value<'m>,
    ) -> Value<'m> {
        let total = self.spill(start);
        self.for_each_lane(lanes, |lane| {
            _ = self.b.store(total, step(self.b.load(start.ty(), total, 64), lane), 64)
        });
        self.b.load(start.ty(), total, 64)
    }

    /// A loop that runs `body` with the `i64` number of each of some lanes, lowest first.
    pub(super) fn for_each_lane(&self, lanes: Value<'m>, body: impl FnOnce(Value<'m>)) {
        let b = self.b;
        let (before, head, after) = (b.block(), b.new_block(), b.new_block());
        b.br(head);
        b.position(head);
        let left = b.phi(self.mask_type(), &[(lanes, before)]);
        body(self.first_lane(left));
        let rest = b.and(left, b.add_imm(left, u64::MAX));
        b.add_incoming(left, rest, b.block());
        b.cond_br(b.ne_imm(rest, 0), head, after);
        b.position(after);
    }
}
