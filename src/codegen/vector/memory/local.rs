//! Accesses to local memory, whose words are interleaved lane by lane.

use super::Transfer;
use crate::codegen::llvm::Value;
use crate::codegen::vector::Emitter;

const WORD: u32 = 4;

/// The words at the offset of each lane and after.
struct Words<'m> {
    memory: Value<'m>,
    /// A scalar number of bytes if all lanes have one offset, or else a vector of word numbers.
    first: Value<'m>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub(super) fn local_access(&mut self, t: &Transfer<'a, 'm>) -> Vec<Value<'m>> {
        let b = self.b;
        let is_uniform = self.shape(t.inst.args[0]).is_uniform();
        let offsets = match t.index {
            _ if is_uniform => self.offset_of_lane(t, 0),
            Some(index) if self.has_small_index(t) => self.vector(index),
            _ => self.offset_vector(t),
        };
        let length = u64::from(self.kernel.local_bytes);
        let within = match self.always_within(t, length) {
            true => offsets.ty().with_bits(1).all_ones(),
            false => b.ult_imm(offsets, length.saturating_sub(t.bytes() as u64 - 1)),
        };
        // An access that starts in one word and ends in another is left to the device.
        let align = (t.bytes() as u32).next_power_of_two().min(WORD).max(t.access.align.into());
        let valid = self.both(within, self.is_aligned(t, offsets, align));
        let is_safe = if is_uniform { valid } else { self.all_active(valid) };
        self.guarded(t, is_safe, |this| {
            let offsets = b.resize(offsets, 32, false);
            let row = b.mul_imm(b.lshr_imm(offsets, WORD.ilog2().into()), this.lanes.into());
            let first = if is_uniform {
                b.mul_imm(row, WORD.into())
            } else {
                b.add(row, row.ty().constants(0..this.lanes.into()))
            };
            let words = Words {
                memory: this.at_vector(this.layout.local, this.layout.local_stride),
                first,
            };
            let shift = b.splat(b.shl_imm(b.and_imm(offsets, u64::from(WORD - 1)), 3), this.lanes);
            let shift = if t.bytes() < WORD.into() { shift } else { shift.ty().zero() };
            if t.is_store() {
                this.store_words(t, &words, shift)
            } else {
                this.load_words(t, &words, shift)
            }
        })
    }

    fn word_place(&self, words: &Words<'m>, number: u32) -> Value<'m> {
        self.b.offset_imm(words.memory, (number * WORD * self.lanes).into())
    }

    fn load_word(&self, words: &Words<'m>, number: u32) -> Value<'m> {
        let (b, place) = (self.b, self.word_place(words, number));
        match words.first.lanes() {
            1 => b.load(b.int(32).with_lanes(self.lanes), b.offset(place, words.first), 4),
            _ => self.gather(b.int(32), 1, place, words.first, WORD)[0],
        }
    }

    /// `shift` is the position of the first bit within the first word.
    fn load_words(
        &self,
        t: &Transfer<'a, 'm>,
        words: &Words<'m>,
        shift: Value<'m>,
    ) -> Vec<Value<'m>> {
        let (b, bits) = (self.b, t.element.bits());
        let count = (t.bytes() as u32).div_ceil(WORD);
        let loaded: Vec<Value> =
            (0..count).map(|number| b.lshr(self.load_word(words, number), shift)).collect();
        let element = |position: u32| {
            let (word, bit) = ((position * bits / 32) as usize, position * bits % 32);
            let low = b.resize(b.lshr_imm(loaded[word], bit.into()), bits, false);
            let whole = if bits == 64 {
                b.or(low, b.shl_imm(b.resize(loaded[word + 1], 64, false), 32))
            } else {
                low
            };
            b.bitcast(whole, t.element.with_lanes(self.lanes))
        };
        (0..t.access.count.into()).map(element).collect()
    }

    fn store_words(
        &mut self,
        t: &Transfer<'a, 'm>,
        words: &Words<'m>,
        shift: Value<'m>,
    ) -> Vec<Value<'m>> {
        let (b, bits, total) = (self.b, t.element.bits(), 8 * t.bytes() as u32);
        let mut packed = vec![shift.ty().zero(); total.div_ceil(32) as usize];
        for (position, &datum) in (0..).zip(t.data()) {
            let (value, word) = (b.to_bits(self.vector(datum)), (position * bits / 32) as usize);
            packed[word] = b.or(
                b.shl_imm(b.resize(value, 32, false), (position * bits % 32).into()),
                packed[word],
            );
            if bits == 64 {
                packed[word + 1] = b.resize(b.lshr_imm(value, 32), 32, false);
            }
        }
        if let (last, spare @ 1..) = (packed.len() - 1, total % 32) {
            let replaced = b.shl(shift.ty().constant((1 << spare) - 1), shift);
            packed[last] = b.or(
                b.and(self.load_word(words, last as u32), b.not(replaced)),
                b.shl(packed[last], shift),
            );
        }
        let stores = (0..).zip(packed).map(|(number, word)| (self.word_place(words, number), word));
        match words.first.lanes() {
            1 => stores.for_each(|(place, word)| {
                self.store_lanes(self.mask, b.offset(place, words.first), word, 4)
            }),
            _ => self.scatter(stores, words.first, WORD),
        }
        Vec::new()
    }
}
