//! Fetches ahead for accesses that hop from row to row, which the hardware's prefetcher misses.

use crate::codegen::llvm::Value;
use crate::codegen::vector::Emitter;
use crate::codegen::vector::abi::Layout;

const CACHE_LINE: usize = 64;
/// How many executions of the access ahead to fetch.
const LOOKAHEAD: u64 = 2;

impl<'m> Emitter<'_, 'm> {
    /// Guesses that an access moves on by as much as it did since this vector last ran it. `offset`
    /// is that of its first lane, and `runs` are the addresses and sizes that it touches now.
    pub(super) fn prefetch(
        &mut self,
        offset: Value<'m>,
        runs: impl Iterator<Item = (Value<'m>, i64)>,
    ) {
        if self.prefetches == Layout::PREFETCH_SITES {
            return;
        }
        let (b, last) = (
            self.b,
            self.at_vector(self.layout.strides + 8 * self.prefetches, self.layout.slot_stride),
        );
        self.prefetches += 1;
        let ahead = b.mul_imm(b.sub(offset, b.load(b.int(64), last, 8)), LOOKAHEAD);
        b.store(last, offset, 8);
        for (start, bytes) in runs {
            for line in (0..bytes).step_by(CACHE_LINE) {
                let (read, keep, data) = (b.i32(0), b.i32(3), b.i32(1));
                b.math(
                    "llvm.prefetch",
                    &[b.offset_imm(b.offset(start, ahead), line), read, keep, data],
                );
            }
        }
    }
}
