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

impl Location {
    /// Finds `span` in a program that is text. Lines end in LF, CRLF or a lone CR.
    pub fn in_text(text: &str, span: Span) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(span.0 as usize));
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', before.as_bytes())
            .filter(|&at| !text[at..].starts_with("\r\n"));
        let (lines, start) = line_ends.fold((0, 0), |(lines, _), at| (lines + 1, at + 1));
        let head = before[start..].trim_start_matches('\u{feff}');
        let tail = after.split(['\n', '\r', '\0']).next().unwrap_or_default();
        Self {
            line: lines + 1,
            column: head.chars().count() as u32 + 1,
            text: [head, tail].concat(),
            origin: None,
        }
    }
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
