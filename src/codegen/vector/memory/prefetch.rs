//! Fetches ahead of regular accesses. The hardware's prefetcher misses those that hop from row to
//! row, and stops at each page.

use super::Transfer;
use crate::codegen::llvm::Value;
use crate::codegen::vector::Emitter;
use crate::codegen::vector::abi::Layout;
use crate::ir::{self, Op};

const CACHE_LINE: usize = 64;
/// How many executions of the access ahead to fetch.
const LOOKAHEAD: u64 = 2;
/// How many bytes ahead of a scalar loop to fetch.
const SCALAR_DISTANCE: u64 = 1024;

impl<'m> Emitter<'_, 'm> {
    /// `offset` is that of the first lane, and `runs` are the addresses and sizes touched now.
    pub(super) fn prefetch(
        &mut self,
        t: &Transfer,
        offset: Value<'m>,
        runs: impl Iterator<Item = (Value<'m>, i64)>,
    ) {
        let Some(ahead) = self.distance_ahead(t, offset) else { return };
        let b = self.b;
        for (start, bytes) in runs {
            // A Java array starts anywhere in a cache line, so a run may end in one more.
            let last = (self.lanes > 1).then_some(bytes - 1);
            for line in (0..bytes).step_by(CACHE_LINE).chain(last) {
                let (read, keep, data) = (b.i32(0), b.i32(3), b.i32(1));
                b.math(
                    "llvm.prefetch",
                    &[b.offset_imm(b.offset(start, ahead), line), read, keep, data],
                );
            }
        }
    }

    fn distance_ahead(&mut self, t: &Transfer, offset: Value<'m>) -> Option<Value<'m>> {
        let b = self.b;
        if self.lanes == 1 {
            return self.is_walked(t.base).then(|| b.i64(SCALAR_DISTANCE));
        }
        if self.prefetches == Layout::PREFETCH_SITES {
            return None;
        }
        // The guess is that the access moves on as it did since this vector last ran it.
        let last =
            self.at_vector(self.layout.strides + 8 * self.prefetches, self.layout.slot_stride);
        self.prefetches += 1;
        let stride = b.sub(offset, b.load(b.int(64), last, 8));
        b.store(last, offset, 8);
        Some(b.mul_imm(stride, LOOKAHEAD))
    }

    /// Whether an offset follows a loop's variable rather than loaded data.
    fn is_walked(&self, offset: ir::Value) -> bool {
        let inst = &self.function.values[offset];
        match inst.op {
            Op::BlockParameter => true,
            Op::Binary(_) | Op::Convert(_) => self.is_walked(inst.args[0]),
            _ => false,
        }
    }
}
