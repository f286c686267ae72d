//! Copies each segment into a function of its own.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Cut, Heads, Slot, SlotKind, Wait, calls, control_slot, heads, liveness};
use crate::ir::{
    Block, Builder, Cfg, Function, FunctionId, Op, Span, Terminator, Type, Value, Variable,
    VectorOp,
};
use crate::passes::vectorize::canonical;
use crate::passes::{edit, ssa};

/// Overlapping segments may together be this many times as large as their function.
const OVERLAP_FACTOR: usize = 3;

/// A function whose values cross heads only in variables, one for each slot.
struct Source {
    function: Function,
    /// Each with its segment's number.
    heads: FxHashMap<Block, u32>,
    live: SecondaryMap<Block, Vec<Variable>>,
    first_slot: u32,
    id: Option<FunctionId>,
}

/// How to enter a function and come back from it.
#[derive(Default)]
struct Linkage {
    entry: u32,
    parameters: Vec<u32>,
    results: Vec<u32>,
    /// For each call site, the segment that follows it.
    continuations: Vec<u32>,
}

/// Gives `None` if the segments overlap too much, or one is irreducible.
pub fn all(functions: Vec<(Option<FunctionId>, Function, Heads)>) -> Option<Cut> {
    let control = || Slot { ty: Type::I32, kind: SlotKind::Control };
    let mut slots: Vec<Slot> = std::iter::repeat_with(control).take(control_slot::COUNT).collect();
    let mut linkages = FxHashMap::<Option<FunctionId>, Linkage>::default();
    for (id, function, _) in &functions {
        let results = (slots.len() as u32..).take(function.results.len()).collect();
        slots.extend(function.results.iter().map(|&ty| Slot { ty, kind: SlotKind::Value }));
        linkages.insert(*id, Linkage { results, ..Linkage::default() });
    }
    let mut starts = Vec::new();
    let mut sources = Vec::new();
    for (id, function, heads) in functions {
        let source = Source::new(id, function, &heads, &mut slots, &mut linkages, |head, wait| {
            starts.push((sources.len(), head, wait));
            starts.len() as u32 - 1
        });
        sources.push(source);
    }

    let mut budget = OVERLAP_FACTOR
        * sources.iter().map(|source| edit::size(&source.function) + 100).sum::<usize>();
    let mut segments = Vec::new();
    for (number, &(source, head, wait)) in starts.iter().enumerate() {
        let source = &sources[source];
        let blocks = source.blocks_from(head);
        let size = |&block: &Block| source.function.blocks[block].insts.len();
        budget = budget.checked_sub(blocks.iter().map(size).sum())?;
        let mut function = Copier::new(source, &linkages, number).copy(&blocks);
        if starts.len() > 1 {
            crate::passes::simplify(&mut function);
        }
        if heads::irreducible_targets(&function, &Cfg::new(&function)).next().is_some() {
            return None;
        }
        canonical::run(&mut function);
        let first = source.function.blocks[head].insts.first();
        segments.push((
            wait,
            first.map_or(Span::default(), |&inst| source.function.values[inst].span),
            function,
        ));
    }
    Some(Cut {
        segments,
        entry: linkages[&None].entry as usize,
        slots,
        local_bytes: 0,
        is_recursive: false,
    })
}

impl Source {
    fn new(
        id: Option<FunctionId>,
        mut function: Function,
        heads: &Heads,
        slots: &mut Vec<Slot>,
        linkages: &mut FxHashMap<Option<FunctionId>, Linkage>,
        mut number: impl FnMut(Block, Wait) -> u32,
    ) -> Self {
        let cfg = Cfg::new(&function);
        let mut numbers = FxHashMap::default();
        for &block in cfg.order() {
            let Some(&wait) = heads.get(&block) else { continue };
            // Parameters stay with the edges, and become values like any other.
            let has_parameters = !function.blocks[block].params.is_empty();
            let head =
                if has_parameters { edit::split_block(&mut function, block, 0) } else { block };
            let segment = number(head, wait);
            numbers.insert(head, segment);
            if block == Function::ENTRY {
                linkages.entry(id).or_default().entry = segment;
            }
        }
        link_calls(&mut function, &numbers, linkages);

        let cfg = Cfg::new(&function);
        let live_values = liveness::live_in(&function, &cfg, |block| numbers.contains_key(&block));
        let invariants = liveness::invariants(&function, &cfg);
        let parameters = function.parameters().to_vec();
        let variables = liveness::demote(
            &mut function,
            parameters.iter().chain(live_values.values().flatten()).copied(),
        );
        let first_slot = slots.len() as u32;
        slots.extend(function.variables.values().map(|&ty| Slot { ty, kind: SlotKind::Value }));
        for (_, variable) in variables.iter().filter(|&(&value, _)| invariants.contains(value)) {
            slots[(first_slot + variable.as_u32()) as usize].kind = SlotKind::Invariant;
        }
        linkages.entry(id).or_default().parameters =
            parameters.iter().map(|p| first_slot + variables[p].as_u32()).collect();
        let mut live = SecondaryMap::new();
        live_values.iter().for_each(|(block, values)| {
            live[block] = values.iter().map(|v| variables[v]).collect()
        });
        Self { function, heads: numbers, live, first_slot, id }
    }

    /// The blocks of a segment, each after its dominators.
    fn blocks_from(&self, head: Block) -> Vec<Block> {
        let (mut blocks, mut seen) = (vec![head], rustc_hash::FxHashSet::default());
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            next += 1;
            let targets =
                self.function.blocks[block].terminator.edges().iter().map(|edge| edge.target);
            blocks.extend(
                targets.filter(|target| !self.heads.contains_key(target) && seen.insert(*target)),
            );
        }
        blocks
    }
}

/// Gives each call its site number, and reads its results from slots as soon as it returns.
fn link_calls(
    function: &mut Function,
    numbers: &FxHashMap<Block, u32>,
    linkages: &mut FxHashMap<Option<FunctionId>, Linkage>,
) {
    let mut continuations = FxHashMap::default();
    for block in Cfg::new(function).order() {
        let Some(&call) = function.blocks[*block].insts.last() else { continue };
        let Op::Call(callee) = function.values[call].op else { continue };
        let after = function.blocks[*block].terminator.edges()[0].target;
        let sites = &mut linkages.entry(Some(callee)).or_default().continuations;
        let site = function.create(Op::Const(sites.len() as u64), Type::I32, &[], Span::default());
        sites.push(numbers[&after]);
        function.values[call].args.push(site);
        function.blocks[*block].insts.insert(0, site);
        continuations.insert(call, (after, callee));
    }
    let mut moved = Vec::new();
    for block in function.blocks.values_mut() {
        block.insts.retain(|&value| {
            let inst = &mut function.values[value];
            let (Op::Extract(index), Some(&(after, callee))) =
                (inst.op, inst.args.first().and_then(|a| continuations.get(a)))
            else {
                return true;
            };
            let results = &linkages[&Some(callee)].results;
            let index =
                if index == calls::RETURNED_FRAME { results.len() - 2 } else { index.into() };
            inst.op = Op::Vector(VectorOp::LoadSlot(results[index]));
            inst.args.clear();
            moved.push((after, value));
            false
        });
    }
    moved.into_iter().for_each(|(after, value)| function.blocks[after].insts.insert(0, value));
}

struct Copier<'a> {
    source: &'a Source,
    linkages: &'a FxHashMap<Option<FunctionId>, Linkage>,
    function: Function,
    values: FxHashMap<Value, Value>,
    /// The variables that this segment writes. It reads the others straight from their slots.
    written: FxHashMap<Variable, Variable>,
}

impl<'a> Copier<'a> {
    fn new(
        source: &'a Source,
        linkages: &'a FxHashMap<Option<FunctionId>, Linkage>,
        number: usize,
    ) -> Self {
        let function = Function::new(format!("segment{number}"), &[], &[]);
        Self {
            source,
            linkages,
            function,
            values: FxHashMap::default(),
            written: FxHashMap::default(),
        }
    }

    fn slot(&self, variable: Variable) -> u32 {
        self.source.first_slot + variable.as_u32()
    }

    fn emit(&mut self, block: Block, op: VectorOp, ty: Type, args: &[Value]) -> Value {
        Builder::new(&mut self.function, block).emit(Op::Vector(op), ty, args)
    }

    fn copy(mut self, blocks: &[Block]) -> Function {
        let original = &self.source.function;
        for &inst in blocks.iter().flat_map(|&block| &original.blocks[block].insts) {
            if let Op::Set(variable) = original.values[inst].op {
                self.written
                    .entry(variable)
                    .or_insert_with(|| self.function.variables.push(original.variables[variable]));
            }
        }
        for variable in &self.source.live[blocks[0]] {
            if let Some(&copy) = self.written.get(variable) {
                let load = VectorOp::LoadSlot(self.slot(*variable));
                let value = self.emit(Function::ENTRY, load, original.variables[*variable], &[]);
                Builder::new(&mut self.function, Function::ENTRY).set(copy, value);
            }
        }

        let start = self.function.add_block();
        Builder::new(&mut self.function, Function::ENTRY).jump(start);
        // An edge back to the head goes through the scheduler like any other edge to a head.
        let mut copies: FxHashMap<Block, Block> =
            blocks[1..].iter().map(|&b| (b, self.function.add_block())).collect();
        for (index, &block) in blocks.iter().enumerate() {
            let copy = if index == 0 { start } else { copies[&block] };
            let callee = self.copy_instructions(block, copy);
            let mut terminator = original.blocks[block].terminator.clone();
            terminator.map_operands(|value| self.value(value));
            for edge in terminator.edges_mut() {
                edge.target = *copies
                    .entry(edge.target)
                    .or_insert_with(|| self.leave_for(edge.target, callee));
            }
            match terminator {
                Terminator::Return(results) => self.return_to_caller(copy, &results),
                _ => self.function.blocks[copy].terminator = terminator,
            }
        }
        ssa::promote_variables(&mut self.function);
        drop_unchanged_stores(&mut self.function);
        self.function
    }

    /// Only a leaf can be defined outside the segment.
    fn value(&mut self, value: Value) -> Value {
        *self.values.entry(value).or_insert_with(|| {
            let leaf = &self.source.function.values[value];
            debug_assert!(liveness::is_leaf(leaf));
            Builder::new(&mut self.function, Function::ENTRY).emit(leaf.op, leaf.ty, &[])
        })
    }

    /// Returns the segment that the block calls, if it ends in a call.
    fn copy_instructions(&mut self, block: Block, copy: Block) -> Option<u32> {
        let original = &self.source.function;
        for &parameter in &original.blocks[block].params {
            self.values
                .insert(parameter, self.function.add_parameter(copy, original.type_of(parameter)));
        }
        for &value in original.blocks[block]
            .insts
            .iter()
            .filter(|&&v| !liveness::is_leaf(&original.values[v]))
        {
            let inst = &original.values[value];
            let args: Vec<Value> = inst.args.iter().map(|&arg| self.value(arg)).collect();
            let op = match inst.op {
                Op::Get(variable) => match self.written.get(&variable) {
                    Some(&own) => Op::Get(own),
                    None => Op::Vector(VectorOp::LoadSlot(self.slot(variable))),
                },
                Op::Set(variable) => Op::Set(self.written[&variable]),
                Op::Call(callee) => {
                    let linkage = &self.linkages[&Some(callee)];
                    self.store(copy, &linkage.parameters, &args);
                    return Some(linkage.entry);
                }
                other => other,
            };
            let mut b = Builder { function: &mut self.function, block: copy, span: inst.span };
            self.values.insert(value, b.emit(op, inst.ty, &args));
        }
        None
    }

    fn store(&mut self, block: Block, slots: &[u32], values: &[Value]) {
        for (&slot, &value) in slots.iter().zip(values) {
            self.emit(block, VectorOp::StoreSlot(slot), Type::Void, &[value]);
        }
    }

    fn resume_block(&mut self, segment: u32) -> Block {
        let block = self.function.add_block();
        self.emit(block, VectorOp::Resume(segment), Type::Void, &[]);
        block
    }

    /// A block that stores what `head` needs, and resumes there or first in a callee.
    fn leave_for(&mut self, head: Block, callee: Option<u32>) -> Block {
        let block = self.resume_block(callee.unwrap_or(self.source.heads[&head]));
        for variable in &self.source.live[head] {
            if let Some(&own) = self.written.get(variable) {
                let value = Builder::new(&mut self.function, block).get(own);
                self.store(block, &[self.slot(*variable)], &[value]);
            }
        }
        block
    }

    fn return_to_caller(&mut self, block: Block, results: &[Value]) {
        let linkage = &self.linkages[&self.source.id];
        let (&site, results) = results.split_last().expect("a callee returns its site");
        self.store(block, &linkage.results, results);
        let targets: Vec<Block> =
            linkage.continuations.iter().map(|&segment| self.resume_block(segment)).collect();
        if let Some((&last, others)) = targets.split_last() {
            Builder::new(&mut self.function, block).switch(site, others, last);
        }
    }
}

/// A value that passes through a segment is still in its slot.
fn drop_unchanged_stores(function: &mut Function) {
    let mut unchanged = EntitySet::new();
    for (value, inst) in function.instructions() {
        if let Op::Vector(VectorOp::StoreSlot(slot)) = inst.op
            && function.values[inst.args[0]].op == Op::Vector(VectorOp::LoadSlot(slot))
        {
            unchanged.insert(value);
        }
    }
    function
        .blocks
        .values_mut()
        .for_each(|block| block.insts.retain(|&inst| !unchanged.contains(inst)));
}
