//! Which values must survive from one segment to the next.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Cfg, Function, Inst, Value, Variable};
use crate::passes::edit;

/// Whether an instruction is cheaper to repeat than to keep.
pub fn is_leaf(inst: &Inst) -> bool {
    inst.op.is_pure() && inst.args.is_empty()
}

/// The values that depend only on the launch and the thread's identity.
pub fn invariants(function: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut invariants = EntitySet::new();
    for &value in cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
        let inst = &function.values[value];
        if inst.op.is_pure() && inst.args.iter().all(|&arg| invariants.contains(arg)) {
            invariants.insert(value);
        }
    }
    invariants
}

/// For each wanted block, the values other than leaves that are live when control enters it.
pub fn live_in(
    function: &Function,
    cfg: &Cfg,
    wanted: impl Fn(Block) -> bool,
) -> SecondaryMap<Block, Vec<Value>> {
    let homes = edit::homes(function);
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in cfg.order() {
        for value in edit::uses(function, block) {
            if homes[value] != Some(block) && !is_leaf(&function.values[value]) {
                users[value].push(block);
            }
        }
    }
    let mut live = SecondaryMap::<Block, Vec<Value>>::new();
    let mut last_seen = SecondaryMap::<Block, Option<Value>>::new();
    for (value, work) in users.iter_mut() {
        while let Some(block) = work.pop() {
            if homes[value] != Some(block) && last_seen[block].replace(value) != Some(value) {
                work.extend(cfg.predecessors(block));
                if wanted(block) {
                    live[block].push(value);
                }
            }
        }
    }
    live
}

/// Passes values from their own block to others through variables, so that code may redefine them.
pub fn demote(
    function: &mut Function,
    values: impl IntoIterator<Item = Value>,
) -> FxHashMap<Value, Variable> {
    let mut variables = FxHashMap::default();
    for value in values {
        variables
            .entry(value)
            .or_insert_with(|| function.variables.push(function.values[value].ty));
    }
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut b = Builder::new(function, block);
        let mut local = FxHashMap::<Value, Value>::default();
        let read =
            |b: &mut Builder, local: &mut FxHashMap<Value, Value>, value: Value| match variables
                .get(&value)
            {
                Some(&variable) => *local.entry(value).or_insert_with(|| b.get(variable)),
                None => value,
            };
        let write = |b: &mut Builder, local: &mut FxHashMap<Value, Value>, value: Value| {
            if let Some(&variable) = variables.get(&value) {
                b.set(variable, value);
                local.insert(value, value);
            }
        };
        for parameter in b.function.blocks[block].params.clone() {
            write(&mut b, &mut local, parameter);
        }
        for value in insts {
            let args = b.function.values[value].args.clone();
            b.function.values[value].args =
                args.into_iter().map(|arg| read(&mut b, &mut local, arg)).collect();
            b.function.blocks[block].insts.push(value);
            write(&mut b, &mut local, value);
        }
        let mut terminator = b.function.blocks[block].terminator.clone();
        terminator.map_operands(|value| read(&mut b, &mut local, value));
        b.terminate(terminator);
    }
    variables
}
