//! Predecessors, block order and dominators.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Function};

/// The shape of a function's reachable control flow.
pub struct Cfg {
    order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Default)]
struct Node {
    position: Option<u32>,
    /// One entry for each edge.
    predecessors: SmallVec<[Block; 2]>,
    dominator: Option<Block>,
    children: SmallVec<[Block; 2]>,
    /// The block's subtree of the dominator tree, as a range of preorder numbers.
    subtree: (u32, u32),
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self { order: reverse_postorder(function), nodes: SecondaryMap::new() };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.nodes[block].position = Some(position as u32);
            for edge in function.blocks[block].terminator.edges() {
                cfg.nodes[edge.target].predecessors.push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The block's index in [`Cfg::order`], if it is reachable.
    pub fn position(&self, block: Block) -> Option<u32> {
        self.nodes[block].position
    }

    /// The source of each edge into the block.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    /// The blocks that this one immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.nodes[block].children
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.nodes[above].subtree;
        (start..end).contains(&self.nodes[below].subtree.0)
    }

    /// The reachable blocks in preorder of the dominator tree.
    pub fn dominator_preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        blocks.sort_unstable_by_key(|&block| self.nodes[block].subtree.0);
        blocks
    }

    /// Cooper, Harvey and Kennedy, "A simple, fast dominance algorithm".
    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                // Latest first, so that a block with many predecessors climbs the tree once.
                let dominator = (self.predecessors(block).iter().rev().copied())
                    .filter(|&p| p == Function::ENTRY || self.nodes[p].dominator.is_some())
                    .reduce(|a, b| self.common_dominator(a, b));
                changed |=
                    std::mem::replace(&mut self.nodes[block].dominator, dominator) != dominator;
            }
        }
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.position(a) > self.position(b) { &mut a } else { &mut b };
            *later = self.nodes[*later].dominator.unwrap_or(Function::ENTRY);
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = SecondaryMap::<Block, u32>::with_default(1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.nodes[block].dominator {
                sizes[parent] += sizes[block];
            }
        }
        let mut next_free = SecondaryMap::<Block, u32>::new();
        for &block in &self.order {
            // Zero is left to unreachable blocks, which nothing dominates.
            let mut start = 1;
            if let Some(parent) = self.nodes[block].dominator {
                self.nodes[parent].children.push(block);
                start = next_free[parent];
                next_free[parent] += sizes[block];
            }
            self.nodes[block].subtree = (start, start + sizes[block]);
            next_free[block] = start + 1;
        }
    }
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, next)) = stack.pop() {
        match function.blocks[block].terminator.edges().get(next) {
            None => order.push(block),
            Some(edge) => {
                stack.push((block, next + 1));
                if !std::mem::replace(&mut seen[edge.target], true) {
                    stack.push((edge.target, 0));
                }
            }
        }
    }
    order.reverse();
    order
}
