//! Simplifies control flow: decided branches, empty blocks, chains, and branches that a `Select`
//! can replace.

use cranelift_entity::SecondaryMap;

use super::edit::Aliases;
use crate::ir::{BinaryOp, Block, Cfg, Edge, FloatOp, Function, Op, Span, Terminator, Value};

/// The most instructions that both sides of a branch run rather than skip.
const SPECULATION_LIMIT: usize = 12;

/// Returns whether anything changed.
pub fn simplify(function: &mut Function) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= decide_branch(function, block);
    }
    let cfg = Cfg::new(function);
    let mut entries = SecondaryMap::new();
    cfg.order().iter().for_each(|&block| entries[block] = cfg.predecessors(block).len());
    let mut flow = Flow { function, entries, aliases: Aliases::default() };
    // Innermost first, so that nested branches collapse in one walk.
    for &block in cfg.order().iter().rev() {
        changed |= flow.skip_empty_targets(block) | flow.replace_branch(block);
    }
    for &block in cfg.order() {
        while flow.absorb_successor(block) {
            changed = true;
        }
    }
    flow.aliases.apply(flow.function);
    changed
}

fn decide_branch(function: &mut Function, block: Block) -> bool {
    let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else {
        return false;
    };
    let Some(taken) = function.constant(*condition) else { return false };
    function.blocks[block].terminator = Terminator::Jump(edges[1 - taken as usize].clone());
    true
}

struct Flow<'f> {
    function: &'f mut Function,
    /// At least the number of edges into each block.
    entries: SecondaryMap<Block, usize>,
    aliases: Aliases,
}

impl Flow<'_> {
    /// Where a block without parameters leads, if it ends in a jump elsewhere.
    fn onward(&self, block: Block) -> Option<&Edge> {
        let data = &self.function.blocks[block];
        match &data.terminator {
            Terminator::Jump(edge) if data.params.is_empty() && edge.target != block => Some(edge),
            _ => None,
        }
    }

    fn skip_empty_targets(&mut self, block: Block) -> bool {
        let mut changed = false;
        for index in 0..self.function.blocks[block].terminator.edges().len() {
            let target = self.function.blocks[block].terminator.edges()[index].target;
            if self.function.blocks[target].insts.is_empty()
                && let Some(onward) = self.onward(target).cloned()
            {
                self.entries[target] -= 1;
                self.entries[onward.target] += 1;
                self.function.blocks[block].terminator.edges_mut()[index] = onward;
                changed = true;
            }
        }
        changed
    }

    /// An edge as the instructions that it would run early and the edge that follows them.
    fn arm(&self, edge: &Edge) -> Option<(&[Value], &Edge)> {
        let insts = &self.function.blocks[edge.target].insts;
        let cheap = insts.len() <= SPECULATION_LIMIT
            && insts.iter().all(|&inst| is_cheap(self.function.values[inst].op));
        let onward = self.onward(edge.target).filter(|_| cheap && self.entries[edge.target] == 1);
        Some((insts, onward?))
    }

    fn replace_branch(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = &self.function.blocks[block].terminator else {
            return false;
        };
        let [(early_a, a), (early_b, b)] =
            [0, 1].map(|i| self.arm(&edges[i]).unwrap_or((&[], &edges[i])));
        if a.target != b.target {
            return false;
        }
        let (condition, mut insts, mut edge, other) =
            (*condition, [early_a, early_b].concat(), a.clone(), b.clone());
        for arm in edges.clone().map(|arm| arm.target).into_iter().filter(|&arm| arm != edge.target)
        {
            self.function.blocks[arm].insts.clear();
            self.function.blocks[arm].terminator = Terminator::Exit;
        }
        for (argument, &otherwise) in edge.args.iter_mut().zip(&other.args) {
            let ty = self.function.type_of(otherwise);
            *argument = self.function.create(
                Op::Select,
                ty,
                &[condition, *argument, otherwise],
                Span::default(),
            );
            insts.push(*argument);
        }
        self.entries[edge.target] -= 1;
        self.function.blocks[block].insts.extend(insts);
        self.function.blocks[block].terminator = Terminator::Jump(edge);
        true
    }

    fn absorb_successor(&mut self, block: Block) -> bool {
        let Terminator::Jump(edge) = &self.function.blocks[block].terminator else { return false };
        if self.entries[edge.target] != 1
            || self.entries[block] == 0 && block != Function::ENTRY
            || edge.target == block
        {
            return false;
        }
        let edge = edge.clone();
        let next = &mut self.function.blocks[edge.target];
        let (insts, terminator) = (
            std::mem::take(&mut next.insts),
            std::mem::replace(&mut next.terminator, Terminator::Exit),
        );
        for (parameter, argument) in next.params.drain(..).zip(edge.args) {
            self.aliases.insert(parameter, argument);
        }
        self.function.blocks[block].insts.extend(insts);
        self.function.blocks[block].terminator = terminator;
        true
    }
}

fn is_cheap(op: Op) -> bool {
    use BinaryOp::{DivSigned, DivUnsigned, RemSigned, RemUnsigned};
    let slow = matches!(
        op,
        Op::Binary(DivSigned | DivUnsigned | RemSigned | RemUnsigned)
            | Op::Float(FloatOp::Div | FloatOp::Sqrt, _)
            | Op::Approximate(_)
    );
    op.is_pure() && !slow
}
