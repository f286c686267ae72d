//! A random program as a tree.

use sunda::device::Grid;

#[derive(Clone)]
pub struct Program {
    pub grid: Grid,
    pub scalars: [u32; 3],
    /// The first is the kernel.
    pub functions: Vec<Function>,
    pub output_bytes: u32,
    pub shared_bytes: u32,
}

impl Program {
    pub fn bytes(&self, space: Space) -> u32 {
        match space {
            Space::Input => 1 << 16,
            Space::Output => self.output_bytes,
            Space::Shared => self.shared_bytes,
            Space::Constant => 256,
            Space::Local => 64,
        }
    }
}

/// Takes both buffers and the registers [`Register::SCALARS`], and returns [`Register::HASH`].
/// Its other registers start as zero.
#[derive(Clone, Default)]
pub struct Function {
    pub registers: Vec<Register>,
    pub has_locals: bool,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    pub index: usize,
    /// 1, 16, 32 or 64, as for every value.
    pub bits: u32,
}

impl Register {
    pub const SCALARS: [Self; 3] = [Self::word(0), Self::word(1), Self::word(2)];
    pub const HASH: Self = Self::word(3);

    const fn word(index: usize) -> Self {
        Self { index, bits: 32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Input,
    Output,
    Shared,
    Constant,
    Local,
}

impl Space {
    pub const ALL: [Self; 5] =
        [Self::Input, Self::Output, Self::Shared, Self::Constant, Self::Local];

    /// Word `i` of the space starts as `i + 1` times this.
    pub fn filler(self) -> u32 {
        0x9e37_79b1u32.wrapping_mul(2 * self as u32 + 1)
    }
}

pub fn initial_contents(space: Space, bytes: u32) -> Vec<u32> {
    (1..=bytes / 4).map(|i| i.wrapping_mul(space.filler())).collect()
}

#[derive(Clone)]
pub struct Expression {
    pub bits: u32,
    pub kind: Kind,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Constant(u64),
    Register(Register),
    ThreadId(usize),
    BlockSize(usize),
    BlockId(usize),
    GridSize(usize),
    LaneId,
    /// The address of a space's first byte.
    Base {
        space: Space,
        generic: bool,
    },
    /// A shift's count has 32 bits.
    Binary(Operator, Sign),
    Compare(Relation, Sign),
    /// Extends or truncates this many of the operand's low bits.
    Convert(u32, Sign),
    /// The double-width product.
    WideProduct(Sign),
    /// The bits of the sum of two signed words, each first converted to a float.
    FloatSum,
    Not,
    /// (if true, if false, condition)
    Select,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn constant(bits: u32, value: u64) -> Expression {
    Expression::leaf(bits, Kind::Constant(value & mask(bits)))
}

pub fn word(value: u32) -> Expression {
    constant(32, value.into())
}

impl From<Register> for Expression {
    fn from(register: Register) -> Self {
        Self::leaf(register.bits, Kind::Register(register))
    }
}

impl Expression {
    pub fn leaf(bits: u32, kind: Kind) -> Self {
        Self { bits, kind, operands: Vec::new() }
    }

    pub fn binary(self, operator: Operator, sign: Sign, other: Self) -> Self {
        Self { bits: self.bits, kind: Kind::Binary(operator, sign), operands: vec![self, other] }
    }

    /// An unsigned operation.
    pub fn then(self, operator: Operator, other: impl Into<Self>) -> Self {
        self.binary(operator, Sign::Unsigned, other.into())
    }

    pub fn compare(self, relation: Relation, sign: Sign, other: Self) -> Self {
        Self { bits: 1, kind: Kind::Compare(relation, sign), operands: vec![self, other] }
    }

    pub fn convert(self, bits: u32, sign: Sign) -> Self {
        if bits == self.bits {
            return self;
        }
        Self { bits, kind: Kind::Convert(self.bits, sign), operands: vec![self] }
    }

    pub fn select(self, yes: Self, no: Self) -> Self {
        Self { bits: yes.bits, kind: Kind::Select, operands: vec![yes, no, self] }
    }
}

/// `count` elements of `bytes` each, at `address + displacement`.
#[derive(Clone)]
pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub address: Expression,
    pub displacement: i32,
    pub bytes: u32,
    pub count: u32,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShuffleMode {
    Idx,
    Up,
    Down,
    Bfly,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Collective {
    /// (value, lane) within segments of this many lanes.
    Shuffle(ShuffleMode, u32),
    Ballot,
    Any,
    All,
    Match,
    Reduce(Operator, Sign),
}

#[derive(Clone)]
pub enum Statement {
    Assign(Register, Expression),
    Load(Access, Sign, Vec<Register>),
    Store(Access, Vec<Expression>),
    /// Only a place that no other thread touches meanwhile may give its old contents.
    Atomic(Access, Operator, Sign, Expression, Option<Register>),
    /// The flag asks for a guard on each instruction in place of a branch, where that is possible.
    If(Expression, [Vec<Statement>; 2], bool),
    Loop(Box<Loop>),
    /// Zero names the innermost loop.
    Break(usize),
    Continue(usize),
    Return,
    Exit,
    /// The flag makes each arm run on into the next.
    Switch(Expression, Vec<Vec<Statement>>, bool),
    Maze(Maze),
    /// With a condition the call is indirect, and takes the first function if it is true.
    Call {
        functions: [usize; 2],
        condition: Option<Expression>,
        scalars: [Expression; 3],
        result: Register,
    },
    /// May count the threads for which a condition holds.
    Barrier(Option<(Expression, Register)>),
    Warp {
        collective: Collective,
        members: Expression,
        operands: Vec<Expression>,
        result: Register,
    },
}

#[derive(Clone)]
pub struct Loop {
    pub condition: Expression,
    /// Otherwise the body runs at least once.
    pub tests_first: bool,
    pub body: Vec<Statement>,
    /// Runs after the body and after each `Continue`.
    pub step: Vec<Statement>,
}

/// Rooms that jump to each other in any pattern, irreducible too.
#[derive(Clone)]
pub struct Maze {
    /// Counts down in each room, and ends the walk at zero.
    pub fuel: Register,
    pub steps: u32,
    /// The walk starts in the first.
    pub rooms: Vec<Room>,
}

#[derive(Clone)]
pub struct Room {
    pub body: Vec<Statement>,
    pub condition: Expression,
    /// Later rooms or earlier ones, if true and if false. One past the last is the way out.
    pub doors: [usize; 2],
}

impl Statement {
    pub fn bodies(&mut self) -> Vec<&mut Vec<Statement>> {
        match self {
            Self::If(_, arms, _) => arms.iter_mut().collect(),
            Self::Loop(repeated) => vec![&mut repeated.body, &mut repeated.step],
            Self::Switch(_, arms, _) => arms.iter_mut().collect(),
            Self::Maze(maze) => maze.rooms.iter_mut().map(|room| &mut room.body).collect(),
            _ => Vec::new(),
        }
    }

    pub fn expressions(&mut self) -> Vec<&mut Expression> {
        match self {
            Self::Assign(_, value) | Self::If(value, ..) | Self::Switch(value, ..) => vec![value],
            Self::Load(access, ..) => vec![&mut access.address],
            Self::Store(access, values) => values.iter_mut().chain([&mut access.address]).collect(),
            Self::Atomic(access, _, _, value, _) => vec![&mut access.address, value],
            Self::Loop(repeated) => vec![&mut repeated.condition],
            Self::Maze(maze) => maze.rooms.iter_mut().map(|room| &mut room.condition).collect(),
            Self::Call { condition, scalars, .. } => condition.iter_mut().chain(scalars).collect(),
            Self::Barrier(count) => count.iter_mut().map(|count| &mut count.0).collect(),
            Self::Warp { operands, .. } => operands.iter_mut().collect(),
            Self::Break(_) | Self::Continue(_) | Self::Return | Self::Exit => Vec::new(),
        }
    }
}
