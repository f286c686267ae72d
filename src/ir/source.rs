//! Positions in a user's program, and the errors that point at them.

/// A byte offset into the program as the user gave it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span(pub u32);

/// A [`Span`] as a person reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// The text of the line.
    pub text: String,
    /// The file and line that the program was compiled from, if it says so.
    pub origin: Option<(String, u32)>,
}

/// Why a program or one of its kernels was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CompileError {
    /// What was found and what was expected.
    pub message: String,
    pub span: Span,
}

impl CompileError {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span }
    }
}
