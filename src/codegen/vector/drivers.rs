//! The functions that the device calls, and their loops over blocks and vectors.

use memoffset::offset_of;

use super::Emitter;
use super::abi::Frame;
use crate::codegen::llvm::{Block, Value};
use crate::ir;

impl<'m> Emitter<'_, 'm> {
    /// Runs one segment for all vectors of a block, and leaves the rest to the device's scheduler.
    pub(super) fn emit_segment(mut self, number: usize) {
        let cost = self.each_vector(number);
        self.burn(cost);
        self.leave();
    }

    /// Runs a row of blocks from start to end. That needs no scheduler if threads wait only at
    /// barriers for the whole block: each round runs what the round before has left waiting.
    pub(super) fn emit_whole_blocks(mut self) {
        let (b, word, long) = (self.b, self.b.int(32), self.b.int(64));
        let (each_block, done) = (b.new_block(), b.new_block());
        self.arrived_set = b.alloca(long, 8);
        b.br(each_block);

        b.position(each_block);
        b.store(self.arrived_set, b.i64(0), 8);
        let cost = self.each_vector(self.kernel.entry);
        self.poll(cost);
        if self.kernel.segments.len() > 1 {
            self.rounds();
        }
        let next = b.add_imm(b.load(word, self.block_x, 4), 1);
        b.store(self.block_x, next, 4);
        b.store(self.at(offset_of!(Frame, block)), next, 4);
        b.cond_br(b.ult(next, self.fixed(word, offset_of!(Frame, row_end))), each_block, done);
        b.position(done);
        self.leave();
    }

    fn rounds(&mut self) {
        let (b, before) = (self.b, self.b.block());
        let [each_round, run, after] = [(); 3].map(|()| b.new_block());
        b.br(each_round);
        b.position(each_round);
        // The two queues change places in each round.
        let queues = [self.arrived, self.ready].map(|queue| b.phi(b.ptr(), &[(queue, before)]));
        [self.ready, self.arrived] = queues;
        let waiting = b.load(b.int(64), self.arrived_set, 8);
        b.cond_br(b.ne_imm(waiting, 0), run, after);

        b.position(run);
        b.store(self.arrived_set, b.i64(0), 8);
        for number in (0..self.kernel.segments.len()).filter(|&number| number != self.kernel.entry)
        {
            let (wanted, next) = (b.new_block(), b.new_block());
            b.cond_br(b.ne_imm(b.and_imm(waiting, 1 << number), 0), wanted, next);
            b.position(wanted);
            let cost = self.each_vector(number);
            self.burn(cost);
            b.br(next);
            b.position(next);
        }
        self.poll(1);
        b.add_incoming(queues[0], queues[1], b.block());
        b.add_incoming(queues[1], queues[0], b.block());
        b.br(each_round);
        b.position(after);
    }

    fn leave(&self) {
        self.b.store(
            self.at(offset_of!(Frame, fuel)),
            self.b.load(self.b.int(64), self.fuel, 8),
            8,
        );
        self.b.ret(None);
    }

    /// Gives the fuel that this takes, apart from the iterations of loops.
    fn each_vector(&mut self, number: usize) -> u64 {
        self.segment = &self.kernel.segments[number];
        self.function = &self.segment.function;
        let (b, vectors) = (self.b, u64::from(self.kernel.geometry.vectors()));
        let (before, head, finish, after) =
            (b.block(), b.new_block(), b.new_block(), b.new_block());
        b.br(head);
        b.position(head);
        let vector = b.phi(b.int(64), &[(b.i64(0), before)]);
        self.vector = vector;
        self.mask = self.take_ready_lanes(number, finish);
        let cost = self.blocks(finish);

        b.position(finish);
        let next = b.add_imm(vector, 1);
        b.add_incoming(vector, next, finish);
        b.cond_br(b.ult_imm(next, vectors), head, after);
        b.position(after);
        cost * vectors
    }

    /// Goes to `idle` if there are none.
    fn take_ready_lanes(&self, number: usize, idle: Block<'m>) -> Value<'m> {
        let (b, geometry) = (self.b, self.kernel.geometry);
        b.store(self.at(offset_of!(Frame, vector)), b.resize(self.vector, 32, false), 4);
        if number == self.kernel.entry {
            let masks = (0..geometry.vectors()).map(|vector| geometry.occupied(vector));
            let masks = b.ty(ir::Type::I64, geometry.vectors()).constants(masks);
            let mask = match masks.as_constant() {
                Some(same) => b.i64(same),
                None => self.spilled_lane(b.constant_data(masks, 8), b.int(64), self.vector),
            };
            return b.resize(mask, self.lanes, false);
        }
        let place = self.waiting_lanes(self.ready, number);
        let (mask, busy) = (b.load(b.int(64), place, 8), b.new_block());
        b.cond_br(b.ne_imm(mask, 0), busy, idle);
        b.position(busy);
        b.store(place, b.i64(0), 8);
        b.resize(mask, self.lanes, false)
    }
}
