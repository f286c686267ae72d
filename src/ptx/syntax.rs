//! What the parser produces. Names borrow from the text.

use super::lexer::Token;
use super::scalar::Scalar;
use crate::ir::{Space, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// The exact bits of a `0f` literal.
    Single(u32),
    Double(f64),
}

impl Constant {
    pub fn integer(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            _ => None,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Single(bits) => f32::from_bits(bits).into(),
            Self::Double(value) => value,
        }
    }

    /// Its bits as a value of the type, if it can be one.
    pub fn bits_as(self, ty: Scalar) -> Option<u64> {
        match (self, ty) {
            (Self::Single(bits), Scalar::F32 | Scalar::B32) => Some(bits.into()),
            (Self::Double(_), Scalar::B32) | (_, Scalar::F32) => {
                Some((self.float() as f32).to_bits().into())
            }
            (Self::Double(_), Scalar::B64) | (_, Scalar::F64) => Some(self.float().to_bits()),
            (_, Scalar::Pred) => self.integer().map(|value| u64::from(value != 0)),
            (_, Scalar::F16 | Scalar::F16x2 | Scalar::Bf16 | Scalar::Bf16x2) => None,
            _ => self.integer(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Register,
    Parameter,
    Local,
    /// `Global`, `Constant` or `Shared`.
    Fixed(Space),
    /// A texture, sampler or surface.
    Opaque,
}

/// The declaration of one name.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub name: Token<'a>,
    pub storage: Storage,
    pub is_extern: bool,
    pub ty: Scalar,
    /// More than one for a vector.
    pub lanes: u32,
    pub align: u32,
    pub is_array: bool,
    /// `None` for an array of no stated length.
    pub size: Option<u64>,
    /// The `100` of `%r<100>`.
    pub range: Option<u32>,
    /// What a kernel parameter is declared to point at.
    pub pointee: Option<Space>,
    pub initializer: Initializer<'a>,
}

impl Variable<'_> {
    pub fn element_bytes(&self) -> u32 {
        self.ty.bytes() * self.lanes
    }
}

#[derive(Clone, Debug, Default)]
pub struct Initializer<'a> {
    pub bytes: Vec<u8>,
    pub references: Vec<Reference<'a>>,
}

/// An address in an initialiser. The fields are those of [`crate::ir::Relocation`].
#[derive(Clone, Debug)]
pub struct Reference<'a> {
    pub name: Token<'a>,
    pub is_generic: bool,
    pub offset: u64,
    pub bytes: u8,
    pub shift: u8,
    pub addend: i64,
}

/// A function's declaration, up to its body.
#[derive(Clone, Debug)]
pub struct Header<'a> {
    pub name: Token<'a>,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    /// The directive that asks for a launch in clusters.
    pub cluster: Option<Token<'a>>,
}

/// The sizes of what a function takes and gives, which are all that a call depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Option<u64>>,
    pub results: Vec<Option<u64>>,
}

impl Header<'_> {
    pub fn signature(&self) -> Signature {
        let sizes = |list: &[Variable]| list.iter().map(|variable| variable.size).collect();
        Signature { parameters: sizes(&self.parameters), results: sizes(&self.results) }
    }
}

#[derive(Clone, Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Label(Token<'a>),
    Variables(Vec<Variable<'a>>),
    /// A labelled `.branchtargets` or `.calltargets`.
    Targets(Token<'a>, Vec<Target<'a>>),
    /// A labelled `.callprototype`.
    Prototype(Token<'a>, Signature),
    /// A `.loc`.
    Origin {
        file: u64,
        line: u32,
    },
    Instruction(Instruction<'a>),
}

/// A name, or with a count the numbered labels of `L<3>`.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub name: Token<'a>,
    pub range: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    pub guard: Option<Box<Operand<'a>>>,
    pub opcode: Token<'a>,
    /// Each with its dot.
    pub modifiers: Vec<Token<'a>>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug)]
pub struct Operand<'a> {
    pub form: Form<'a>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form<'a> {
    Name(&'a str),
    /// `v.x`, `%tid.x` or `r.b0`, with the dot.
    Component(&'a str, &'a str),
    Constant(Constant),
    /// `_`
    Sink,
    /// `!p`
    Not(Box<Operand<'a>>),
    /// `-r`
    Minus(Box<Operand<'a>>),
    /// `name + 4`
    Offset(Box<Operand<'a>>, i64),
    /// `name[index]`
    Element(&'a str, Box<Operand<'a>>),
    /// `[address]`
    Address(Box<Operand<'a>>),
    /// `[texture, coordinates]`
    Coordinates,
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)` in a call.
    List(Vec<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
}
