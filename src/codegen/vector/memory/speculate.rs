//! Tests at run time for regularity that the shapes could not prove, as after `min(x, n - 1)` or
//! `i % width`. Most vectors of such an access need no gather.

use super::Transfer;
use crate::codegen::llvm::Value;
use crate::codegen::vector::{Effort, Emitter};
use crate::ir::{self, Op, VectorOp};

/// Shorter rows gain nothing over a gather.
const MIN_ROW: u32 = 8;
/// How far back to look for a load among the sources of an address.
const DEPTH: u32 = 4;

impl<'a, 'm> Emitter<'a, 'm> {
    /// Like [`Emitter::move_lanes`], for addresses that may well be consecutive in each row.
    pub(super) fn move_maybe_consecutive(
        &mut self,
        t: &Transfer<'a, 'm>,
        base: Value<'m>,
        indices: Value<'m>,
        scale: u32,
    ) -> Vec<Value<'m>> {
        let (b, geometry) = (self.b, self.kernel.geometry);
        let is_flat = geometry.block[1] * geometry.block[2] == 1;
        let row =
            if is_flat { self.lanes } else { self.lanes.min(1 << geometry.pitch.trailing_zeros()) };
        let step = t.bytes() as u32 / scale;
        if self.options.effort == Effort::Quick
            || t.access.count > 1
            || row < MIN_ROW
            || step * scale != t.bytes() as u32
            || self.comes_from_memory(t.inst.args[0], DEPTH)
        {
            return self.move_lanes(t, base, indices, scale);
        }
        // Only active lanes have been checked against the bounds, so all must be active.
        let leaders = b.permute(indices, (0..self.lanes).map(|lane| lane - lane % row));
        let expected = b.add(
            leaders,
            indices.ty().constants((0..self.lanes).map(|lane| (lane % row * step).into())),
        );
        let in_order = b.and(self.as_mask(b.eq(indices, expected)), self.mask);
        let firsts = (0..self.lanes).step_by(row as usize);
        let place = |first: u32| b.index(b.int(8 * scale), base, b.extract(indices, first));
        let stored = t.data().first().map(|&datum| self.vector(datum));
        let by_rows = |_: &mut Self| match stored {
            Some(stored) => {
                firsts.for_each(|first| _ = b.store(place(first), b.slice(stored, first, row), 1));
                Vec::new()
            }
            None => vec![
                b.concat(
                    &firsts
                        .map(|first| b.load(t.element.with_lanes(row), place(first), 1))
                        .collect::<Vec<_>>(),
                ),
            ],
        };
        self.either(b.eq_imm(in_order, geometry.full_mask()), by_rows, |this| {
            this.move_lanes(t, base, indices, scale)
        })
    }

    /// Whether a value plainly follows data that differs from lane to lane.
    fn comes_from_memory(&self, value: ir::Value, depth: u32) -> bool {
        let inst = &self.function.values[value];
        self.shape(value).is_varying()
            && match inst.op {
                Op::Load(_) | Op::Extract(_) | Op::Atomic(..) => true,
                Op::Binary(_) | Op::Convert(_) | Op::Vector(VectorOp::Address { .. }) => {
                    depth > 0 && inst.args.iter().any(|&arg| self.comes_from_memory(arg, depth - 1))
                }
                _ => false,
            }
    }
}
