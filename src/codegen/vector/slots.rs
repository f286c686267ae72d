//! What a vector leaves behind when it moves on to another segment.

use super::{Emitter, Parts};
use crate::codegen::llvm::Value;
use crate::ir;
use crate::passes::vectorize::Wait;

impl<'m> Emitter<'_, 'm> {
    fn slot_part(&self, slot: u32, index: usize) -> Value<'m> {
        let size = self.kernel.slots[slot as usize].0.bytes() as usize;
        self.at_vector(self.layout.slots[slot as usize] + index * size, self.layout.slot_stride)
    }

    pub(super) fn load_slot(&self, slot: u32) -> Parts<'m> {
        let (ty, shape) = &self.kernel.slots[slot as usize];
        let load = |(index, part)| match shape.is_constant() {
            true => self.b.ty(*ty, 1).constant(shape.offset(0)),
            false => self.b.load(part, self.slot_part(slot, index), 1),
        };
        self.part_types(*ty, shape).enumerate().map(load).collect()
    }

    pub(super) fn store_slot(&mut self, slot: u32, value: ir::Value) {
        let shape = &self.kernel.slots[slot as usize].1;
        for (index, part) in self.parts_as(value, shape).into_iter().enumerate() {
            let place = self.slot_part(slot, index);
            if shape.is_varying() && self.kernel.lanes_may_part {
                self.store_lanes(self.mask, place, part, 1);
            } else if !shape.is_constant() {
                self.b.store(place, part, 1);
            }
        }
    }

    pub(super) fn resume(&self, segment: usize) {
        let b = self.b;
        let (masks, set) = match self.kernel.segments[segment].wait {
            Wait::Nothing => (self.ready, self.at(self.layout.ready.occupied)),
            _ => (self.arrived, self.arrived_set),
        };
        let add = |place: Value<'m>, bits: Value<'m>| {
            b.store(place, b.or(b.load(b.int(64), place, 8), bits), 8)
        };
        let (waiting, lanes) = (self.waiting_lanes(masks, segment), b.resize(self.mask, 64, false));
        // Volatile, because a store that LLVM narrows stalls the load that follows it.
        b.volatile(if self.kernel.lanes_may_part {
            add(waiting, lanes)
        } else {
            b.store(waiting, lanes, 8)
        });
        add(b.offset_imm(set, 8 * (segment / 64) as i64), b.i64(1 << (segment % 64)));
    }

    /// The running vector's mask for a segment in a queue.
    pub(super) fn waiting_lanes(&self, masks: Value<'m>, segment: usize) -> Value<'m> {
        let first = segment as u64 * u64::from(self.kernel.geometry.vectors());
        self.b.index(self.b.int(64), masks, self.b.add_imm(self.vector, first))
    }
}
