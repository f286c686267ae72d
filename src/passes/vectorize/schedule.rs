//! The order in which a vector runs a segment's blocks, after Moll and Hack, "Partial control-flow
//! linearization" (2018).
//!
//! Each block has a mask of the lanes that wait to run it. A branch adds lanes to the masks of its
//! targets, and control moves to the first block that may have any. So a branch that all lanes
//! take alike stays a branch, and lanes that parted meet again at the first block they share.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::ir::{Block, Cfg, Function, Terminator};
use crate::passes::loops::Loops;

/// Blocks, in the order of the schedule.
pub type Pending = SmallVec<[Block; 4]>;

pub struct Schedule {
    /// Keeps each loop, and all that a block dominates within its loop, contiguous. Skipping a
    /// block then skips every use of its values.
    order: Vec<Block>,
    positions: SecondaryMap<Block, usize>,
    pending: SecondaryMap<Block, Pending>,
    may_be_empty: EntitySet<Block>,
    merges: EntitySet<Block>,
}

/// Whether a block only ends its threads, so that lanes need not wait for it.
pub fn is_dead_end(function: &Function, block: Block) -> bool {
    let data = &function.blocks[block];
    data.insts.is_empty() && data.terminator == Terminator::Exit
}

impl Schedule {
    pub(super) fn new(function: &Function, cfg: &Cfg) -> Self {
        let loops = Loops::new(cfg);
        let mut inside = SecondaryMap::<Block, Vec<Block>>::new();
        let mut after = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in cfg.order().iter().filter(|&&block| !is_dead_end(function, block)) {
            let Some(dominator) = cfg.immediate_dominator(block) else { continue };
            match loops.left(dominator, block).last() {
                Some(header) => after[header].push(block),
                None => inside[dominator].push(block),
            }
        }
        let (mut order, mut positions) = (Vec::new(), SecondaryMap::new());
        let mut stack = vec![Function::ENTRY];
        while let Some(block) = stack.pop() {
            positions[block] = order.len();
            order.push(block);
            stack.extend(inside[block].iter().chain(&after[block]).rev());
        }
        let (may_be_empty, merges) = (EntitySet::new(), EntitySet::new());
        Self { order, positions, pending: SecondaryMap::new(), may_be_empty, merges }
    }

    /// The blocks that hold code.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The other blocks for which lanes may be waiting while this one runs.
    pub fn pending(&self, block: Block) -> &[Block] {
        &self.pending[block]
    }

    /// Whether control may reach the block with no lanes.
    pub fn may_be_empty(&self, block: Block) -> bool {
        self.may_be_empty.contains(block)
    }

    /// Whether lanes that run the block together may have come by different edges or iterations.
    pub(super) fn merges(&self, block: Block) -> bool {
        self.merges.contains(block)
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.positions[to] <= self.positions[from]
    }

    /// The blocks with lanes once `from` has sent its own to `targets`. Control moves to the first.
    pub fn waiting_after(&self, from: Block, targets: &[Block]) -> Pending {
        let mut waiting = self.pending[from].clone();
        targets.iter().for_each(|&target| _ = insert(&mut waiting, target, &self.positions));
        waiting
    }

    /// Records where the lanes of `block` may go. Returns whether that changes an earlier block.
    pub(super) fn follow(&mut self, function: &Function, block: Block, is_uniform: bool) -> bool {
        let edges = function.blocks[block].terminator.edges().iter().map(|edge| edge.target);
        let targets: SmallVec<[Block; 2]> =
            edges.filter(|&target| !is_dead_end(function, target)).collect();
        for (index, &target) in targets.iter().enumerate() {
            if self.pending[block].contains(&target)
                || !is_uniform && targets[..index].contains(&target)
            {
                self.merges.insert(target);
            }
        }
        let may_leave_nothing =
            targets.len() < function.blocks[block].terminator.edges().len().max(1);
        if self.may_be_empty(block) || is_uniform && may_leave_nothing {
            self.transfer(block, &[], false);
        }
        if !is_uniform {
            return self.transfer(block, &targets, false);
        }
        targets
            .iter()
            .fold(false, |changed, &target| self.transfer(block, &[target], true) | changed)
    }

    fn transfer(&mut self, from: Block, targets: &[Block], surely_taken: bool) -> bool {
        let waiting = self.waiting_after(from, targets);
        let Some((&next, rest)) = waiting.split_first() else { return false };
        if !(surely_taken && targets == [next]) {
            self.may_be_empty.insert(next);
        }
        let grew = rest.iter().fold(false, |grew, &other| {
            insert(&mut self.pending[next], other, &self.positions) | grew
        });
        grew && self.is_back_edge(from, next)
    }
}

fn insert(blocks: &mut Pending, block: Block, positions: &SecondaryMap<Block, usize>) -> bool {
    let place = blocks.binary_search_by_key(&positions[block], |&other| positions[other]);
    place.map_err(|at| blocks.insert(at, block)).is_err()
}
