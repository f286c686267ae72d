//! A segment's control flow, through the masks of its schedule.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::abi::Request;
use super::{Emitter, Parts};
use crate::codegen::llvm::{Block, Feature, Value};
use crate::ir::{self, Edge, FloatOp, Op, Rounding, Terminator, Type};
use crate::passes::vectorize::is_dead_end;

/// The code and the stack places of one block of the IR.
struct Station<'m> {
    /// Skips the block if it has no lanes.
    test: Block<'m>,
    body: Block<'m>,
    /// The lanes that wait to run it.
    mask: Value<'m>,
    parameters: Vec<Parts<'m>>,
}

struct Stations<'m> {
    blocks: FxHashMap<ir::Block, Station<'m>>,
    /// Where control goes when no lane is left.
    finish: Block<'m>,
    /// The fuel that the blocks before each one burn.
    costs: SecondaryMap<ir::Block, u64>,
}

impl<'m> Emitter<'_, 'm> {
    /// Emits the segment for one vector. Gives the fuel that it takes, apart from loops.
    pub(super) fn blocks(&mut self, finish: Block<'m>) -> u64 {
        let (b, schedule) = (self.b, &self.segment.schedule);
        let mut stations =
            Stations { blocks: FxHashMap::default(), finish, costs: SecondaryMap::new() };
        let mut cost = 1;
        for &block in schedule.order() {
            let data = &self.function.blocks[block];
            let places = |&p: &ir::Value| {
                self.part_types(self.function.type_of(p), self.shape(p))
                    .map(|ty| b.alloca(ty, 8))
                    .collect()
            };
            let (test, body, mask) = (b.new_block(), b.new_block(), b.alloca(self.mask_type(), 8));
            stations.blocks.insert(
                block,
                Station { test, body, mask, parameters: data.params.iter().map(places).collect() },
            );
            stations.costs[block] = cost;
            cost += 1 + data.insts.iter().map(|&inst| self.fuel_for(inst)).sum::<u64>();
        }
        let entry = &stations.blocks[&ir::Function::ENTRY];
        b.store(entry.mask, self.mask, 8);
        b.br(entry.body);
        schedule.order().iter().for_each(|&block| self.block(&stations, block));
        cost
    }

    /// Roughly the time of an instruction, where plain arithmetic takes one.
    fn fuel_for(&self, value: ir::Value) -> u64 {
        let (lanes, inst) = (u64::from(self.lanes), &self.function.values[value]);
        match inst.op {
            // Older hosts do these in software, lane by lane.
            Op::Float(_, Rounding::Zero | Rounding::Down | Rounding::Up)
                if inst.ty == Type::F64 && !self.has(Feature::Avx512) =>
            {
                200 * lanes
            }
            Op::Float(FloatOp::Fma, _) if !self.has(Feature::Fma) => 20 * lanes,
            Op::Service(_) => 200 * lanes,
            Op::Atomic(..) => 40 + 4 * lanes,
            Op::Load(_) | Op::Store(_) => 2 + lanes / 8,
            _ if self.segment.is_scattered(value) => 4 * lanes,
            op => (!matches!(op, Op::Const(_))).into(),
        }
    }

    fn block(&mut self, stations: &Stations<'m>, block: ir::Block) {
        let (b, station, data) = (self.b, &stations.blocks[&block], &self.function.blocks[block]);
        b.position(station.test);
        if self.segment.schedule.may_be_empty(block) {
            let skip = b.new_block();
            b.cond_br(b.ne_imm(b.load(self.mask_type(), station.mask, 8), 0), station.body, skip);
            b.position(skip);
            self.move_on(stations, block, &[], false);
        } else {
            b.br(station.body);
        }

        b.position(station.body);
        self.mask = b.load(self.mask_type(), station.mask, 8);
        self.widened.clear();
        for (&parameter, places) in data.params.iter().zip(&station.parameters) {
            let types = self.part_types(self.function.type_of(parameter), self.shape(parameter));
            self.values[parameter] =
                places.iter().zip(types).map(|(&place, ty)| b.load(ty, place, 8)).collect();
        }
        data.insts.iter().for_each(|&inst| self.instruction(inst));
        self.terminator(stations, block);
    }

    fn terminator(&mut self, stations: &Stations<'m>, block: ir::Block) {
        let b = self.b;
        match &self.function.blocks[block].terminator {
            Terminator::Jump(edge) => {
                if self.segment.schedule.is_back_edge(block, edge.target)
                    && !is_dead_end(self.function, edge.target)
                {
                    self.poll(1 + stations.costs[block] - stations.costs[edge.target]);
                }
                self.take(stations, block, edge);
            }
            Terminator::Branch(condition, edges) if self.shape(*condition).is_uniform() => {
                let (arms, widened) =
                    ([b.new_block(), b.new_block()], std::mem::take(&mut self.widened));
                b.cond_br(self.lane(*condition, 0), arms[0], arms[1]);
                for (edge, arm) in edges.iter().zip(arms) {
                    b.position(arm);
                    self.widened.clone_from(&widened);
                    self.take(stations, block, edge);
                }
            }
            Terminator::Branch(condition, edges) => {
                let taken = self.lanes_where(*condition);
                let mut targets = Vec::new();
                for (edge, chosen) in edges.iter().zip([taken, b.not(taken)]) {
                    if !is_dead_end(self.function, edge.target) {
                        let joins =
                            targets.contains(&edge.target) || self.is_pending(block, edge.target);
                        self.send(stations, edge, b.and(self.mask, chosen), joins);
                        targets.push(edge.target);
                    }
                }
                self.move_on(stations, block, &targets, false);
            }
            Terminator::Trap(trap, span) => {
                self.request(*span, Request::Trap(*trap));
                b.unreachable();
            }
            Terminator::Exit | Terminator::Return(_) => self.move_on(stations, block, &[], false),
        }
    }

    fn is_pending(&self, block: ir::Block, target: ir::Block) -> bool {
        self.segment.schedule.pending(block).contains(&target)
    }

    /// All active lanes take one edge.
    fn take(&mut self, stations: &Stations<'m>, block: ir::Block, edge: &Edge) {
        if is_dead_end(self.function, edge.target) {
            return self.move_on(stations, block, &[], false);
        }
        self.send(stations, edge, self.mask, self.is_pending(block, edge.target));
        self.move_on(stations, block, &[edge.target], true);
    }

    /// Makes lanes wait for an edge's target. If they `join` others, those keep their values.
    fn send(&mut self, stations: &Stations<'m>, edge: &Edge, lanes: Value<'m>, joins: bool) {
        let (b, station) = (self.b, &stations.blocks[&edge.target]);
        let all = if joins { b.or(b.load(lanes.ty(), station.mask, 8), lanes) } else { lanes };
        b.store(station.mask, all, 8);
        let parameters = self.function.blocks[edge.target].params.iter().zip(&station.parameters);
        for ((&parameter, places), &argument) in parameters.zip(&edge.args) {
            for (part, &place) in
                self.parts_as(argument, self.shape(parameter)).into_iter().zip(places)
            {
                if joins {
                    self.store_lanes(lanes, place, part, 8)
                } else {
                    _ = b.store(place, part, 8)
                }
            }
        }
    }

    /// Goes to the first block that may have lanes, now that `from` has sent its own to `targets`.
    fn move_on(
        &self,
        stations: &Stations<'m>,
        from: ir::Block,
        targets: &[ir::Block],
        surely_taken: bool,
    ) {
        let (b, schedule) = (self.b, &self.segment.schedule);
        let waiting = schedule.waiting_after(from, targets);
        let Some(&next) = waiting.first() else { return b.br(stations.finish) };
        // Other paths leave lanes waiting for these blocks; this one leaves none.
        for idle in schedule.pending(next).iter().filter(|block| !waiting.contains(block)) {
            let station = &stations.blocks[idle];
            b.store(station.mask, self.mask_type().zero(), 8);
            for (&parameter, places) in
                self.function.blocks[*idle].params.iter().zip(&station.parameters)
            {
                let types =
                    self.part_types(self.function.type_of(parameter), self.shape(parameter));
                places
                    .iter()
                    .zip(types)
                    .for_each(|(&place, ty)| _ = b.store(place, b.arbitrary(ty), 8));
            }
        }
        let station = &stations.blocks[&next];
        b.br(if surely_taken && targets == [next] { station.body } else { station.test });
    }
}
