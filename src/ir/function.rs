//! Functions, blocks and instructions.

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::{Op, Span, Type};

/// An instruction, and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A mutable register, read by [`Op::Get`] and written by [`Op::Set`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "r");

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: SmallVec<[Value; 4]>,
    pub span: Span,
}

/// A transfer of control, with a value for each parameter of its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: Vec<Value>,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, args: Vec::new() }
    }
}

/// Why a kernel ends its launch on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    /// The program's own trap instruction.
    Requested,
    /// An indirect call through a value that is no function of the right type.
    BadCall,
    /// An indexed branch past its table.
    BadBranch,
    StackOverflow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `Bool` is true.
    Branch(Value, [Edge; 2]),
    /// Leaves the function. In a kernel's entry it ends the thread.
    Return(Vec<Value>),
    /// Ends the thread.
    Exit,
    Trap(Trap, Span),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            _ => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            _ => &mut [],
        }
    }

    /// Every value that the terminator reads.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let own = match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(results) => results,
            _ => &[],
        };
        own.iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(results) => results.iter_mut().for_each(|v| *v = map(*v)),
            _ => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|v| *v = map(*v));
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
}

/// Any control flow is allowed, irreducible too, and blocks may be unreachable. A value's
/// definition dominates its uses.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub results: Vec<Type>,
    /// The bytes of local memory that one call needs. A frame is aligned to
    /// [`Function::FRAME_ALIGN`].
    pub frame_bytes: u32,
    pub variables: PrimaryMap<Variable, Type>,
    /// Holds removed instructions too: only those that a block lists exist.
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
}

impl Function {
    /// Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);
    pub const FRAME_ALIGN: u32 = 64;

    /// A function whose entry block exits.
    pub fn new(name: impl Into<String>, parameters: &[Type], results: &[Type]) -> Self {
        let mut function = Self {
            name: name.into(),
            results: results.to_vec(),
            frame_bytes: 0,
            variables: PrimaryMap::new(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
        };
        let entry = function.add_block();
        for &ty in parameters {
            function.add_parameter(entry, ty);
        }
        function
    }

    /// Adds an empty block that exits.
    pub fn add_block(&mut self) -> Block {
        let empty = BlockData { params: vec![], insts: vec![], terminator: Terminator::Exit };
        self.blocks.push(empty)
    }

    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        let value = self.create(Op::BlockParameter, ty, &[], Span::default());
        self.blocks[block].params.push(value);
        value
    }

    /// Makes an instruction without placing it in a block.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> Value {
        self.values.push(Inst { op, ty, args: SmallVec::from_slice(args), span })
    }

    pub fn parameters(&self) -> &[Value] {
        &self.blocks[Self::ENTRY].params
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.values[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The instructions of all blocks.
    pub fn instructions(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.blocks.values().flat_map(|block| &block.insts).map(|&v| (v, &self.values[v]))
    }

    /// Rewrites every operand of one block's instructions and terminator.
    pub fn map_operands(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &inst in &data.insts {
            self.values[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        data.terminator.map_operands(map);
    }
}
