//! What the parser makes.

use std::fmt;

use super::lexer::Token;
use super::types::{Segment, Ty};
use crate::ir::{Rounding, Span, Type};

/// What the first statement of a module says.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Older than 1.0: other spellings, and looser rules.
    pub is_old: bool,
    pub pointer: Type,
    pub rounding: Rounding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// An index into [`Register::BANKS`].
    pub bank: u8,
    pub number: u16,
}

impl Register {
    /// Each bank's letter, the bits of its registers and their count.
    pub const BANKS: [(char, u32, u16); 4] =
        [('c', 1, 128), ('s', 32, 2048), ('d', 64, 1024), ('q', 128, 512)];

    pub fn bits(self) -> u32 {
        Self::BANKS[usize::from(self.bank)].1
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}{}", Self::BANKS[usize::from(self.bank)].0, self.number)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// A plain integer has none.
    pub ty: Option<Ty>,
    pub bits: u128,
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub variable: Option<&'a str>,
    pub register: Option<Register>,
    pub offset: u64,
}

pub enum Form<'a> {
    Register(Register),
    Constant(Constant),
    Name(&'a str),
    Address(Address<'a>),
    /// A vector, or a call's arguments.
    List(Vec<Operand<'a>>),
    /// Labels or functions, in brackets.
    Targets(Vec<Operand<'a>>),
}

pub struct Operand<'a> {
    pub form: Form<'a>,
    pub span: Span,
}

/// What stands between the underscores of an instruction's name.
#[derive(Clone, Copy)]
pub struct Modifier<'a> {
    pub name: &'a str,
    /// As in `align(4)`.
    pub argument: Option<u64>,
    pub span: Span,
}

pub type Modifiers<'a> = Vec<Modifier<'a>>;

pub struct Instruction<'a> {
    pub opcode: &'a str,
    pub modifiers: Modifiers<'a>,
    pub operands: Vec<Operand<'a>>,
    pub span: Span,
}

/// An fbarrier is a `u32` in the group segment.
pub struct Variable<'a> {
    /// Empty in a signature.
    pub name: Token<'a>,
    pub is_definition: bool,
    pub segment: Segment,
    pub ty: Ty,
    pub is_array: bool,
    /// In bytes. An array of no stated length has none.
    pub size: Option<u64>,
    pub align: u32,
    pub initial: Vec<u8>,
}

pub enum Statement<'a> {
    Label(Token<'a>),
    Variable(Variable<'a>),
    /// Control directives are among these.
    Instruction(Instruction<'a>),
    OpenArgBlock,
    CloseArgBlock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Kernel,
    Function,
    IndirectFunction,
    Signature,
}

pub struct Executable<'a> {
    pub name: Token<'a>,
    pub role: Role,
    pub outputs: Vec<Variable<'a>>,
    pub inputs: Vec<Variable<'a>>,
    pub body: Option<Vec<Statement<'a>>>,
}

pub enum Item<'a> {
    Variable(Variable<'a>),
    Executable(Executable<'a>),
}

/// A `loc` directive, which holds until the next one.
pub struct Origin {
    pub span: Span,
    pub line: u32,
    /// The span of the string that names the file.
    pub file: Option<Span>,
}
