//! Removes instructions and block parameters that nothing needs.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::edit;
use crate::ir::{Block, Cfg, Function, Terminator, Value};

pub fn remove(function: &mut Function) {
    let cfg = Cfg::new(function);
    let live = find_live(function, &cfg);
    for &block in cfg.order() {
        let mut terminator =
            std::mem::replace(&mut function.blocks[block].terminator, Terminator::Exit);
        for edge in terminator.edges_mut() {
            let mut parameters = function.blocks[edge.target].params.iter();
            edge.args.retain(|_| parameters.next().is_some_and(|&p| live.contains(p)));
        }
        function.blocks[block].terminator = terminator;
    }
    for block in function.blocks.values_mut() {
        block.params.retain(|&value| live.contains(value));
        block.insts.retain(|&value| live.contains(value));
    }
}

fn find_live(function: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut homes = SecondaryMap::<Value, Option<(Block, usize)>>::new();
    let mut work = function.parameters().to_vec();
    for &block in cfg.order() {
        let data = &function.blocks[block];
        data.params.iter().enumerate().for_each(|(index, &p)| homes[p] = Some((block, index)));
        work.extend(data.insts.iter().filter(|&&inst| function.values[inst].op.has_effect()));
        match &data.terminator {
            Terminator::Branch(condition, _) => work.push(*condition),
            Terminator::Return(results) => work.extend(results),
            _ => {}
        }
    }
    let mut live = EntitySet::with_capacity(function.values.len());
    while let Some(value) = work.pop() {
        if live.insert(value) {
            work.extend(&function.values[value].args);
            if let Some((block, index)) = homes[value] {
                work.extend(edit::incoming(function, cfg, block, index));
            }
        }
    }
    live
}
