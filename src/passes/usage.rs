//! What a kernel does with its parameters and its launch, for checking arguments and choosing grids.
//!
//! Uses flow backwards, from each instruction to its operands, until they reach the loads of
//! [`Space::Argument`].

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{
    Axis, BinaryOp, Conversion, Function, FunctionId, Global, GlobalId, Inst, Kernel, Op, Query,
    Space, Terminator, Value,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One for each of the kernel's parameters.
    pub parameters: Vec<ParameterUsage>,
    pub reads_block_id: bool,
    /// Of a thread or a block.
    pub reads_y_or_z_id: bool,
    pub uses_dynamic_shared: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParameterUsage {
    /// Its bits are taken as a float.
    pub float: bool,
    /// Its bits are taken as an integer. Bitwise logic alone does not count.
    pub integer: bool,
    /// It is added, unscaled, into an address.
    pub address: bool,
    /// The kernel may write through it, or lets it escape to where that cannot be told.
    pub written: bool,
}

/// A set of the ways in which a value is used.
type Uses = u8;
const FLOAT: Uses = 1;
const INTEGER: Uses = 2;
const ADDRESS: Uses = 4;
const WRITTEN: Uses = 8;
const ALL: Uses = FLOAT | INTEGER | ADDRESS | WRITTEN;

/// `kernel` has been through [`super::prepare`], and `globals` are those of its module.
pub fn summarize(kernel: &Kernel, globals: &PrimaryMap<GlobalId, Global>) -> Usage {
    let flow = Flow::solve(kernel);
    let mut usage = Usage::default();
    let mut uses = vec![0; kernel.parameters.len()];
    let mut uses_of_any = 0;
    for (id, function) in functions(kernel) {
        for (value, inst) in function.instructions() {
            match inst.op {
                Op::Query(Query::BlockId(axis)) => {
                    usage.reads_block_id = true;
                    usage.reads_y_or_z_id |= axis != Axis::X;
                }
                Op::Query(Query::ThreadId(axis)) => usage.reads_y_or_z_id |= axis != Axis::X,
                Op::GlobalAddress(id) => usage.uses_dynamic_shared |= globals[id].size.is_none(),
                Op::ToGeneric(Space::Argument) => uses_of_any |= WRITTEN,
                _ => {}
            }
            let Some((address, element)) = argument_read(function, inst) else { continue };
            let found = flow.uses[flow.node(id, value)];
            let Some(address) = function.constant(address) else {
                uses_of_any |= found & WRITTEN;
                continue;
            };
            let start = address + element * u64::from(inst.ty.bytes());
            let end = start + u64::from(inst.ty.bytes());
            let parameters = &kernel.parameters;
            let first = parameters.partition_point(|p| u64::from(p.offset + p.size) <= start);
            let last = parameters.partition_point(|p| u64::from(p.offset) < end);
            (first..last).for_each(|parameter| uses[parameter] |= found);
        }
    }
    usage.parameters = (uses.iter().map(|uses| uses | uses_of_any))
        .map(|uses| ParameterUsage {
            float: uses & FLOAT != 0,
            integer: uses & INTEGER != 0,
            address: uses & ADDRESS != 0,
            written: uses & WRITTEN != 0,
        })
        .collect();
    usage
}

/// The entry has no id.
fn functions(kernel: &Kernel) -> impl Iterator<Item = (Option<FunctionId>, &Function)> {
    std::iter::once(None)
        .chain(kernel.functions.keys().copied().map(Some))
        .zip(kernel.all_functions())
}

/// The address and the element's index, if the instruction gives a piece of the arguments.
fn argument_read(function: &Function, inst: &Inst) -> Option<(Value, u64)> {
    let (load, element) = match inst.op {
        Op::Extract(element) => (&function.values[inst.args[0]], element.into()),
        _ => (inst, 0),
    };
    matches!(load.op, Op::Load(access) if access.space == Space::Argument)
        .then(|| (load.args[0], element))
}

/// A node for each value and each result of every function.
#[derive(Default)]
struct Flow {
    first_node: FxHashMap<Option<FunctionId>, usize>,
    uses: Vec<Uses>,
    /// Where a node's bits come from, and which of its uses count as theirs.
    sources: Vec<SmallVec<[(usize, Uses); 2]>>,
}

impl Flow {
    fn solve(kernel: &Kernel) -> Self {
        let mut flow = Self::default();
        let mut nodes = 0;
        for (id, function) in functions(kernel) {
            flow.first_node.insert(id, nodes);
            nodes += function.values.len() + function.results.len();
        }
        flow.uses.resize(nodes, 0);
        flow.sources.resize(nodes, SmallVec::new());
        for (id, function) in functions(kernel) {
            flow.add_instructions(kernel, id, function);
            flow.add_terminators(id, function);
        }
        let mut pending: Vec<usize> = (0..nodes).collect();
        while let Some(node) = pending.pop() {
            for &(source, passed) in &flow.sources[node] {
                let new = flow.uses[node] & passed & !flow.uses[source];
                if new != 0 {
                    flow.uses[source] |= new;
                    pending.push(source);
                }
            }
        }
        flow
    }

    fn node(&self, function: Option<FunctionId>, value: Value) -> usize {
        self.first_node[&function] + value.index()
    }

    fn result_node(&self, id: Option<FunctionId>, function: &Function, index: usize) -> usize {
        self.first_node[&id] + function.values.len() + index
    }

    fn add_instructions(&mut self, kernel: &Kernel, id: Option<FunctionId>, function: &Function) {
        for (value, inst) in function.instructions() {
            let node = self.node(id, value);
            if let Op::Extract(index) = inst.op
                && let Op::Call(callee) = function.values[inst.args[0]].op
            {
                let result =
                    self.result_node(Some(callee), &kernel.functions[&callee], index.into());
                self.sources[node].push((result, ALL));
            }
            for (index, &arg) in inst.args.iter().enumerate() {
                let operand = self.node(id, arg);
                if let Op::Call(callee) = inst.op {
                    let parameter =
                        self.node(Some(callee), kernel.functions[&callee].parameters()[index]);
                    self.sources[parameter].push((operand, ALL));
                } else {
                    let (own, passed) =
                        operand_uses(inst.op, index, function.type_of(arg).is_float());
                    self.uses[operand] |= own;
                    self.sources[node].push((operand, passed));
                }
            }
        }
    }

    fn add_terminators(&mut self, id: Option<FunctionId>, function: &Function) {
        for block in function.blocks.values() {
            if let Terminator::Return(results) = &block.terminator {
                for (index, &value) in results.iter().enumerate() {
                    let (result, source) =
                        (self.result_node(id, function, index), self.node(id, value));
                    self.sources[result].push((source, ALL));
                }
            }
            for edge in block.terminator.edges() {
                for (&parameter, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args)
                {
                    let (parameter, source) = (self.node(id, parameter), self.node(id, arg));
                    self.sources[parameter].push((source, ALL));
                }
            }
        }
    }
}

/// How an operation itself uses an operand, and which uses of its result pass to that operand.
fn operand_uses(op: Op, index: usize, is_float: bool) -> (Uses, Uses) {
    let arithmetic = if is_float { FLOAT } else { INTEGER };
    match (op, index) {
        (Op::Load(_), _) => (ADDRESS, 0),
        (Op::Store(_) | Op::Atomic(..), 0) => (ADDRESS | WRITTEN, 0),
        // Compilers copy floats as integers, but not the other way round.
        (Op::Store(_), _) => (WRITTEN | arithmetic & FLOAT, 0),
        (Op::Atomic(..), _) => (WRITTEN | arithmetic, 0),
        (Op::Set(_) | Op::CallIndirect, _) => (WRITTEN, 0),
        (Op::Select | Op::Convert(Conversion::Bitcast), _) | (Op::Shuffle, 0) => (0, ALL),
        (Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), _) => (0, ALL),
        (Op::ToGeneric(_) | Op::FromGeneric(_) | Op::InSpace(_), _) => (ADDRESS, WRITTEN),
        (Op::Binary(BinaryOp::Add), _)
        | (Op::Binary(BinaryOp::Sub), 0)
        | (Op::Convert(Conversion::ZeroExtend | Conversion::Truncate), _) => {
            (INTEGER, ADDRESS | WRITTEN)
        }
        (Op::Extract(_), _) => (0, 0),
        (Op::Compare(_), _) => (arithmetic, 0),
        _ => (arithmetic, WRITTEN),
    }
}
