//! The nest of natural loops. A loop is named by its header.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Cfg};

pub struct Loops {
    innermost: SecondaryMap<Block, Option<Block>>,
    parent: SecondaryMap<Block, Option<Block>>,
}

impl Loops {
    /// A cycle with several entries is not a loop.
    pub fn new(cfg: &Cfg) -> Self {
        let mut loops = Self { innermost: SecondaryMap::new(), parent: SecondaryMap::new() };
        for &header in cfg.order().iter().rev() {
            let mut work: Vec<Block> = latches(cfg, header).collect();
            if !work.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = work.pop() {
                let entered = match loops.around(block).last() {
                    Some(outermost) if outermost == header => continue,
                    Some(inner) => {
                        loops.parent[inner] = Some(header);
                        inner
                    }
                    None => {
                        loops.innermost[block] = Some(header);
                        block
                    }
                };
                work.extend(cfg.predecessors(entered));
            }
        }
        loops
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block] == Some(block)
    }

    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.innermost[block]
    }

    /// The loops that contain a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.innermost[block], |&header| self.parent[header])
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.around(block).any(|outer| outer == header)
    }

    /// The loops that contain `from` but not `to`, innermost first.
    pub fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Block> {
        self.around(from).take_while(move |&header| !self.contains(header, to))
    }
}

/// The sources of the back edges to a block.
pub fn latches(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(header).iter().copied().filter(move |&from| cfg.dominates(header, from))
}
