//! Splits text into tokens.

use logos::Logos;

use crate::ir::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0b\x0c]+")]
pub enum Kind {
    #[regex(r"[a-zA-Z_$%][a-zA-Z0-9_$]*")]
    Name,
    /// A directive, a modifier or a vector component.
    #[regex(r"\.[a-zA-Z0-9_$]+", qualifiers)]
    Dotted,
    #[regex(r"[0-9][0-9a-zA-Z_]*", fraction)]
    Number,
    #[token("\"", string)]
    String,
    #[regex(r"[-+*/~!&|^<>=?:;,@(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Punctuation,
    /// A token of its own, because skipping recurses in an unoptimised lexer.
    #[token("//", line_comment)]
    #[token("#line", line_comment)]
    #[token("@@DWARF", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    Invalid,
    End,
}

type Scanner<'a> = logos::Lexer<'a, Kind>;

fn bump_while(scanner: &mut Scanner, accept: fn(&u8) -> bool) {
    scanner.bump(scanner.remainder().bytes().take_while(accept).count());
}

/// Takes the rest of `.shared::cta`.
fn qualifiers(scanner: &mut Scanner) {
    while scanner.remainder().starts_with("::") {
        scanner.bump(2);
        bump_while(scanner, |&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    }
}

/// Takes the rest of `1.5e-3`.
fn fraction(scanner: &mut Scanner) {
    if scanner.remainder().starts_with('.') {
        scanner.bump(1);
        bump_while(scanner, u8::is_ascii_alphanumeric);
    }
    let awaits_exponent = scanner
        .slice()
        .strip_suffix(['e', 'E'])
        .is_some_and(|mantissa| mantissa.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'));
    if awaits_exponent && scanner.remainder().starts_with(['+', '-']) {
        scanner.bump(1);
        bump_while(scanner, u8::is_ascii_digit);
    }
}

fn string(scanner: &mut Scanner) -> bool {
    let mut escaped = false;
    let end = scanner.remainder().bytes().position(|byte| {
        let ends = byte == b'\n' || (byte == b'"' && !escaped);
        escaped = byte == b'\\' && !escaped;
        ends
    });
    let closed = end.filter(|&end| scanner.remainder().as_bytes()[end] == b'"');
    closed.map(|end| scanner.bump(end + 1)).is_some()
}

fn line_comment(scanner: &mut Scanner) {
    let rest = scanner.remainder().as_bytes();
    scanner.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
}

fn block_comment(scanner: &mut Scanner) -> bool {
    let end = memchr::memmem::find(scanner.remainder().as_bytes(), b"*/");
    end.map(|end| scanner.bump(end + 2)).is_some()
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

#[derive(Clone)]
pub struct Lexer<'a>(Scanner<'a>);

impl<'a> Lexer<'a> {
    /// `start` is zero or the span of a token.
    pub fn new(text: &'a str, start: Span) -> Self {
        let mut scanner = Kind::lexer(text.trim_end_matches('\0'));
        let marked = start.0 == 0 && text.starts_with('\u{feff}');
        scanner.bump(if marked { '\u{feff}'.len_utf8() } else { start.0 as usize });
        Self(scanner)
    }

    pub fn next(&mut self) -> Token<'a> {
        loop {
            let kind = self.0.next().map_or(Kind::End, |kind| kind.unwrap_or(Kind::Invalid));
            if kind != Kind::Comment {
                return Token {
                    kind,
                    text: self.0.slice(),
                    span: Span(self.0.span().start as u32),
                };
            }
        }
    }
}
