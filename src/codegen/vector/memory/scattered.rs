//! Accesses with an address of its own in each lane.

use super::Transfer;
use super::bounds::Bounds;
use crate::codegen::llvm::{Feature, Type, Value};
use crate::codegen::vector::Emitter;

/// Indices below this, even when scaled or shifted by as much again, fit 32 bits.
const NARROW_LIMIT: u64 = 1 << 30;

impl<'a, 'm> Emitter<'a, 'm> {
    pub(super) fn scattered_access(&mut self, t: &Transfer<'a, 'm>) -> Vec<Value<'m>> {
        let align = t.access.align.into();
        if let Some(index) = t.index
            && t.origin.is_some()
            && self.shape(t.base).is_uniform()
            && t.scale > 0
            && t.scale.count_ones() == 1
            && (t.scale == 1 || self.always_aligned(t, align))
        {
            return self.indexed_access(t, index);
        }
        let (bounds, offsets, is_safe) = self.check_each_lane(t);
        self.guarded(t, is_safe, |this| this.move_maybe_consecutive(t, bounds.host, offsets, 1))
    }

    /// The buffer, each lane's offset in it, and whether all active lanes fit.
    pub(super) fn check_each_lane(
        &mut self,
        t: &Transfer<'a, 'm>,
    ) -> (Bounds<'m>, Value<'m>, Value<'m>) {
        let (b, addresses) = (self.b, self.offset_vector(t));
        let bounds = self.bounds(t, || b.extract_at(addresses, self.first_lane(self.mask)));
        let offsets =
            bounds.start.map_or(addresses, |start| b.sub(addresses, b.splat(start, self.lanes)));
        let within = match self.always_in_bounds(t) {
            true => offsets.ty().with_bits(1).all_ones(),
            false => b.ult(offsets, b.splat(self.limit(&bounds, t.bytes()), self.lanes)),
        };
        let is_safe =
            self.all_active(self.both(within, self.is_aligned(t, offsets, t.access.align.into())));
        (bounds, offsets, is_safe)
    }

    /// One base and a 32-bit index in each lane, which is tested and used without widening.
    fn indexed_access(&mut self, t: &Transfer<'a, 'm>, index: crate::ir::Value) -> Vec<Value<'m>> {
        let (b, lanes, shift) = (self.b, self.lanes, u64::from(t.scale.ilog2()));
        let bounds = self.bounds(t, || unreachable!("the access has an origin"));
        // The base moves into the index, all but a remainder.
        let base = self.lane(t.base, 0);
        let (steps, remainder) = (b.ashr_imm(base, shift), b.and_imm(base, t.scale as u64 - 1));
        let original = self.vector(index);
        let moved = b.add(original, b.splat(b.resize(steps, 32, true), lanes));

        let room = b.math("llvm.usub.sat", &[self.limit(&bounds, t.bytes()), remainder]);
        let count = b.lshr_imm(b.add_imm(room, t.scale as u64 - 1), shift);
        let count = b.math("llvm.umin", &[count, b.i64(NARROW_LIMIT >> shift.saturating_sub(3))]);
        let count =
            b.select(b.ult_imm(b.add_imm(steps, NARROW_LIMIT), 2 * NARROW_LIMIT), count, b.i64(0));
        // A large unsigned index must not wrap into range.
        let may_wrap = !t.signed && steps.as_constant() != Some(0);
        let tested = if may_wrap { b.or(moved, b.and_imm(original, 1 << 31)) } else { moved };
        let within = match self.always_in_bounds(t) {
            true => b.int(1).with_lanes(lanes).all_ones(),
            false => b.ult(tested, b.splat(b.resize(count, 32, false), lanes)),
        };
        let is_safe =
            self.all_active(self.both(within, self.is_aligned(t, moved, t.access.align.into())));
        self.guarded(t, is_safe, |this| {
            let indices = b.shl_imm(moved, shift.saturating_sub(3));
            this.move_maybe_consecutive(
                t,
                b.offset(bounds.host, remainder),
                indices,
                t.scale.min(8) as u32,
            )
        })
    }

    /// Loads or stores each active lane's elements at `base + scale * index`.
    pub(super) fn move_lanes(
        &mut self,
        t: &Transfer<'a, 'm>,
        base: Value<'m>,
        indices: Value<'m>,
        scale: u32,
    ) -> Vec<Value<'m>> {
        if t.is_load() {
            return self.gather(t.element, t.access.count.into(), base, indices, scale);
        }
        let places = (0..).map(|position| self.b.offset_imm(base, position * t.element_bytes()));
        let places: Vec<Value> = places.take(t.data().len()).collect();
        let data: Vec<Value> = t.data().iter().map(|&datum| self.vector(datum)).collect();
        self.scatter(places.into_iter().zip(data), indices, scale);
        Vec::new()
    }

    /// Loads `count` consecutive elements for each active lane. `scale` is 1, 2, 4 or 8, and
    /// indices are signed.
    pub(in crate::codegen::vector) fn gather(
        &self,
        element: Type<'m>,
        count: u32,
        base: Value<'m>,
        indices: Value<'m>,
        scale: u32,
    ) -> Vec<Value<'m>> {
        let (b, ty, unit) = (self.b, element.with_lanes(self.lanes), self.b.int(8 * scale));
        if self.has(Feature::FastGather) && count == 1 && element.bits() >= 32 && self.lanes >= 8 {
            return vec![b.masked_load(
                b.index(unit, base, indices),
                self.as_flags(self.mask),
                ty.zero(),
                1,
            )];
        }
        // Idle lanes repeat an active one, so that no branch depends on the mask.
        let stand_in = b.splat(b.extract_at(indices, self.first_lane(self.mask)), self.lanes);
        let index_place = self.spill(b.select(self.as_flags(self.mask), indices, stand_in));
        // Lanes are put together in a register: a vector load of separate stores would stall.
        let width = (self.options.target.vector_bits() / element.bits().max(32)).min(self.lanes);
        let results: Vec<Value> = (0..count).map(|_| b.alloca(ty, 64)).collect();
        self.count_up(self.lanes.into(), width.into(), |first| {
            let indices_here = b.index(indices.ty().element(), index_place, first);
            let load = |lane: u32| {
                let index =
                    self.spilled_lane(indices_here, indices.ty().element(), b.i64(lane.into()));
                b.load(element.with_lanes(count), b.index(unit, base, index), 1)
            };
            let loaded: Vec<Value> = (0..width).map(load).collect();
            let all = if count == 1 { b.vector(&loaded) } else { b.concat(&loaded) };
            for (position, &place) in (0..).zip(&results) {
                b.store(
                    b.index(element, place, first),
                    b.permute(all, (0..width).map(|lane| lane * count + position)),
                    1,
                );
            }
        });
        let whole = |&place: &Value<'m>| {
            let piece = |first: u32| {
                self.spilled_lane(
                    b.index(element, place, b.i64(first.into())),
                    element.with_lanes(width),
                    b.i64(0),
                )
            };
            b.concat(&(0..self.lanes).step_by(width as usize).map(piece).collect::<Vec<_>>())
        };
        results.iter().map(whole).collect()
    }

    /// Stores each vector from its own base. A loop beats the scatter instruction where there is one.
    pub(super) fn scatter(
        &self,
        stores: impl Iterator<Item = (Value<'m>, Value<'m>)>,
        indices: Value<'m>,
        scale: u32,
    ) {
        let b = self.b;
        let stores: Vec<_> = stores
            .map(|(base, vector)| (base, self.spill(vector), vector.ty().element()))
            .collect();
        let index_place = self.spill(indices);
        self.for_each_lane(self.mask, |lane| {
            let index = self.spilled_lane(index_place, indices.ty().element(), lane);
            for (base, values, element) in stores {
                b.store(
                    b.index(b.int(8 * scale), base, index),
                    self.spilled_lane(values, element, lane),
                    1,
                );
            }
        });
    }
}
