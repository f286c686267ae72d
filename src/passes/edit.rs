//! Edits that several passes make.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Block, BlockData, Builder, Cfg, Function, Inst, Terminator, Value};

/// Values to be replaced by others, which may be replaced in turn.
#[derive(Default)]
pub struct Aliases(SecondaryMap<Value, Option<Value>>);

impl Aliases {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new);
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub fn resolve(&mut self, value: Value) -> Value {
        let mut root = value;
        while let Some(next) = self.0[root] {
            root = next;
        }
        let mut step = value;
        while step != root {
            step = self.0[step].replace(root).unwrap_or(root);
        }
        root
    }

    /// Replaces every use, and drops the replaced instructions.
    pub fn apply(&mut self, function: &mut Function) {
        for block in function.blocks.keys() {
            function.blocks[block].insts.retain(|&inst| !self.contains(inst));
            function.map_operands(block, |value| self.resolve(value));
        }
    }
}

/// Moves the instructions from `at` on, and the terminator, to a new block that follows.
pub fn split_block(function: &mut Function, block: Block, at: usize) -> Block {
    let tail = function.add_block();
    let data = &mut function.blocks[block];
    let insts = data.insts.split_off(at);
    let terminator = std::mem::replace(&mut data.terminator, Terminator::Jump(tail.into()));
    function.blocks[tail].insts = insts;
    function.blocks[tail].terminator = terminator;
    tail
}

/// The arguments that the edges into `block` give its parameter number `index`.
pub fn incoming<'f>(
    function: &'f Function,
    cfg: &'f Cfg,
    block: Block,
    index: usize,
) -> impl Iterator<Item = Value> + 'f {
    let edges = cfg.predecessors(block).iter().flat_map(|&p| function.blocks[p].terminator.edges());
    edges.filter(move |edge| edge.target == block).map(move |edge| edge.args[index])
}

/// Sets the argument number `index` of the edges from `from` to `to`, adding it if it is new.
pub fn set_argument(function: &mut Function, from: Block, to: Block, index: usize, value: Value) {
    for edge in function.blocks[from].terminator.edges_mut().iter_mut().filter(|e| e.target == to) {
        if edge.args.len() <= index {
            edge.args.resize(index + 1, value);
        }
        edge.args[index] = value;
    }
}

/// Copies the reachable blocks of `source`, which has no variables. Its entry becomes `entry`,
/// which gains its parameters. Returns the copies, the entry first.
pub fn copy_body(source: &Function, target: &mut Function, entry: Block) -> Vec<Block> {
    let cfg = Cfg::new(source);
    let mut blocks = FxHashMap::from_iter([(Function::ENTRY, entry)]);
    blocks.extend(cfg.order()[1..].iter().map(|&block| (block, target.add_block())));
    let mut values = SecondaryMap::<Value, Option<Value>>::new();
    for block in cfg.order() {
        let (data, copy) = (&source.blocks[*block], blocks[block]);
        let mut copy_all = |list: &[Value]| -> Vec<Value> {
            let copy_one =
                |&v: &Value| *values[v].insert(target.values.push(source.values[v].clone()));
            list.iter().map(copy_one).collect()
        };
        let (params, insts) = (copy_all(&data.params), copy_all(&data.insts));
        let mut terminator = data.terminator.clone();
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target = blocks[&edge.target]);
        target.blocks[copy] = BlockData { params, insts, terminator };
        target.map_operands(copy, |value| values[value].expect("a definition dominates its uses"));
    }
    cfg.order().iter().map(|block| blocks[block]).collect()
}

/// Drops unreachable blocks and removed instructions, and numbers blocks in reverse postorder.
pub fn compact(function: &mut Function) {
    let mut fresh = Function::new(std::mem::take(&mut function.name), &[], &function.results);
    fresh.frame_bytes = function.frame_bytes;
    copy_body(function, &mut fresh, Function::ENTRY);
    *function = fresh;
}

/// A measure of the code that a function becomes.
pub fn size(function: &Function) -> usize {
    function.blocks.values().map(|block| block.insts.len() + 1).sum()
}

/// Offers each instruction to `replace`, which may build a value to stand for it.
pub fn rewrite(
    function: &mut Function,
    mut replace: impl FnMut(&mut Builder, &Inst) -> Option<Value>,
) {
    let mut aliases = Aliases::default();
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut b = Builder::new(function, block);
        for value in insts {
            let inst = b.function.values[value].clone();
            b.span = inst.span;
            match replace(&mut b, &inst) {
                Some(replacement) => aliases.insert(value, replacement),
                None => b.function.blocks[block].insts.push(value),
            }
        }
    }
    aliases.apply(function);
}

/// The block that defines each value.
pub fn homes(function: &Function) -> SecondaryMap<Value, Option<Block>> {
    let mut homes = SecondaryMap::with_capacity(function.values.len());
    for (block, data) in &function.blocks {
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
    }
    homes
}

/// The values that a block's instructions and terminator read.
pub fn uses(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    let data = &function.blocks[block];
    let operands = data.insts.iter().flat_map(|&inst| &function.values[inst].args);
    operands.copied().chain(data.terminator.operands())
}
