//! Puts loops in the form that scheduling needs: one edge in, one edge back, and every value that
//! leaves passing through a block parameter, where lanes that left at different times can merge.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Cfg, Edge, Function, Terminator, Value};
use crate::passes::edit;
use crate::passes::loops::Loops;

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    for &header in cfg.order() {
        let (back, forward): (Vec<Block>, Vec<Block>) =
            cfg.predecessors(header).iter().partition(|&&from| cfg.dominates(header, from));
        if !back.is_empty() {
            funnel(function, &forward, header);
            funnel(function, &back, header);
        }
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    hoist_invariants(function, &cfg, &loops);
    close_loops(function, &cfg, &loops);
    crate::passes::check(function);
}

/// Leads the edges from `sources` to `header` through one new block.
fn funnel(function: &mut Function, sources: &[Block], header: Block) {
    let through = function.add_block();
    let mut args = Vec::new();
    if sources.len() > 1 {
        for parameter in function.blocks[header].params.clone() {
            args.push(function.add_parameter(through, function.type_of(parameter)));
        }
    }
    for &source in sources {
        for edge in
            function.blocks[source].terminator.edges_mut().iter_mut().filter(|e| e.target == header)
        {
            edge.target = through;
            if sources.len() == 1 {
                args = std::mem::take(&mut edge.args);
            }
        }
    }
    function.blocks[through].terminator = Terminator::Jump(Edge { target: header, args });
}

/// Besides saving work, this keeps such values from looking as if they depended on the iteration.
fn hoist_invariants(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    let mut homes = edit::homes(function);
    for &block in cfg.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        for value in std::mem::take(&mut function.blocks[block].insts) {
            let inst = &function.values[value];
            let is_invariant = |&header: &Block| {
                inst.op.is_pure()
                    && inst
                        .args
                        .iter()
                        .filter_map(|&arg| homes[arg])
                        .all(|home| !loops.contains(header, home))
            };
            let outermost = loops.around(block).take_while(is_invariant).last();
            let home =
                outermost.and_then(|header| cfg.immediate_dominator(header)).unwrap_or(block);
            function.blocks[home].insts.push(value);
            homes[value] = Some(home);
        }
    }
}

fn close_loops(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    let mut closer = Closer {
        homes: edit::homes(function),
        cfg,
        loops,
        exits: FxHashMap::default(),
        unfilled: vec![],
    };
    for &block in cfg.order() {
        let uses: Vec<Value> = edit::uses(function, block).collect();
        let closed: FxHashMap<Value, Value> =
            uses.into_iter().map(|v| (v, closer.available(function, v, block))).collect();
        function.map_operands(block, |value| closed[&value]);
    }
    while let Some((value, block, index)) = closer.unfilled.pop() {
        for &from in cfg.predecessors(block) {
            let argument = closer.available(function, value, from);
            edit::set_argument(function, from, block, index, argument);
        }
    }
}

struct Closer<'a> {
    cfg: &'a Cfg,
    loops: &'a Loops,
    homes: cranelift_entity::SecondaryMap<Value, Option<Block>>,
    /// The parameter that carries a value into a block outside its loop.
    exits: FxHashMap<(Value, Block), Value>,
    unfilled: Vec<(Value, Block, usize)>,
}

impl Closer<'_> {
    /// What stands for `value` in `block`.
    fn available(&mut self, function: &mut Function, value: Value, block: Block) -> Value {
        let inside = self.homes[value].and_then(|home| self.loops.innermost(home));
        let Some(header) = inside.filter(|&header| !self.loops.contains(header, block)) else {
            return value;
        };
        let dominators = std::iter::successors(Some(block), |&b| self.cfg.immediate_dominator(b));
        let exit =
            dominators.take_while(|&b| !self.loops.contains(header, b)).last().unwrap_or(block);
        let parameter = *self.exits.entry((value, exit)).or_insert_with(|| {
            self.unfilled.push((value, exit, function.blocks[exit].params.len()));
            function.add_parameter(exit, function.type_of(value))
        });
        self.homes[parameter] = Some(exit);
        self.available(function, parameter, block)
    }
}
