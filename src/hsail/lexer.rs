//! Splits text into tokens.

use logos::Logos;

use super::limits;
use crate::ir::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0b\x0c]+")]
pub enum Kind {
    /// A keyword, or an opcode with its modifiers.
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_]*")]
    Word,
    /// A register, or an option of the header.
    #[regex(r"\$[a-zA-Z0-9_]+")]
    Dollar,
    #[regex(r"[&%@][a-zA-Z0-9_.]+")]
    Name,
    #[regex(r"\.?[0-9][0-9a-zA-Z_.]*", signed_exponent)]
    Number,
    #[token("\"", string)]
    String,
    #[regex(r"[-+=:;,(){}\[\]]")]
    Punctuation,
    /// A token of its own, because skipping recurses in an unoptimised lexer.
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    Invalid,
    End,
}

type Scanner<'a> = logos::Lexer<'a, Kind>;

/// Takes the rest of `1.5e-3f` or `0x1p+3`.
fn signed_exponent(scanner: &mut Scanner) {
    let number = scanner.slice().as_bytes();
    let marker = match number.get(1).map(u8::to_ascii_lowercase) {
        Some(b'x') => b'p',
        Some(b'h' | b'f' | b'd') => return,
        _ => b'e',
    };
    if number[number.len() - 1].to_ascii_lowercase() == marker
        && let Some(rest) = scanner.remainder().strip_prefix(['+', '-'])
    {
        scanner.bump(1 + rest.bytes().take_while(u8::is_ascii_alphanumeric).count());
    }
}

fn string(scanner: &mut Scanner) -> bool {
    let mut bytes = scanner.remainder().bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'\n' => break,
            b'"' => {
                scanner.bump(at + 1);
                return true;
            }
            _ => {}
        }
    }
    false
}

fn line_comment(scanner: &mut Scanner) {
    let rest = scanner.remainder();
    scanner.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
}

fn block_comment(scanner: &mut Scanner) -> bool {
    scanner.remainder().find("*/").map(|end| scanner.bump(end + 2)).is_some()
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

pub struct Lexer<'a>(Scanner<'a>);

impl<'a> Lexer<'a> {
    /// `start` is zero or the span of a token.
    pub fn new(text: &'a str, start: Span) -> Self {
        let mut scanner = Kind::lexer(text.trim_end_matches('\0'));
        let mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        scanner.bump(mark.max(start.0 as usize));
        Self(scanner)
    }

    pub fn next(&mut self) -> Token<'a> {
        let found = self.0.find(|kind| *kind != Ok(Kind::Comment));
        let text = self.0.slice();
        let kind = match found {
            None => Kind::End,
            Some(Ok(kind)) if kind == Kind::String || text.len() <= limits::TOKEN_BYTES => kind,
            Some(_) => Kind::Invalid,
        };
        Token { kind, text, span: Span(self.0.span().start as u32) }
    }
}
