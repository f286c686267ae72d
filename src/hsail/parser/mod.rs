//! A recursive-descent parser. Nothing in HSAIL nests to any depth.

mod constant;
mod item;
mod statement;
mod variable;

use rustc_hash::FxHashMap;

pub use self::variable::check_alignment;
use super::lexer::{Kind, Lexer, Token};
use super::syntax::{Dialect, Origin};
use super::{Result, fail, limits};
use crate::ir::{Rounding, Span, Type};

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    pub dialect: Dialect,
    pub origins: Vec<Origin>,
    /// The older dialect numbers its files.
    files: FxHashMap<u64, Span>,
    initialized_bytes: usize,
}

impl<'a> Parser<'a> {
    /// Reads the header.
    pub fn new(text: &'a str) -> Result<Self> {
        let unread = Dialect { is_old: false, pointer: Type::I64, rounding: Rounding::Nearest };
        let mut parser = Self::resume(text, Span(0), unread);
        parser.header()?;
        Ok(parser)
    }

    /// `start` is the span of an item.
    pub fn resume(text: &'a str, start: Span, dialect: Dialect) -> Self {
        let mut lexer = Lexer::new(text, start);
        let (token, files) = (lexer.next(), FxHashMap::default());
        Self { lexer, token, dialect, origins: Vec::new(), files, initialized_bytes: 0 }
    }

    fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        self.at(text).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    fn take(&mut self, kind: Kind, expected: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { self.unexpected(expected) }
    }

    fn at_name(&self, sigil: char) -> bool {
        self.token.kind == Kind::Name && self.token.text.starts_with(sigil)
    }

    fn name(&mut self, sigil: char) -> Result<Token<'a>> {
        match self.at_name(sigil) {
            true => Ok(self.advance()),
            false => self.unexpected(&format!("a name that begins with `{sigil}`")),
        }
    }

    /// Elements with commas between them, and then `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if !elements.is_empty() && !self.eat(",") {
                return self.unexpected(&format!("`,` or `{close}`"));
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn skip_to(&mut self, text: &str) -> Result<()> {
        while !self.at(text) {
            if matches!(self.token.kind, Kind::End | Kind::Invalid) {
                return self.expect(text);
            }
            self.advance();
        }
        Ok(())
    }

    fn unexpected<T>(&self, expected: &str) -> Result<T> {
        let found = match (self.token.kind, self.token.text) {
            (Kind::End, _) => "the end of the module".into(),
            (Kind::String, _) => "a string".into(),
            (_, "/*") => "a comment that is never closed".into(),
            (_, "\"") => "a string that is never closed".into(),
            (_, text) if text.len() > limits::TOKEN_BYTES => {
                format!("a word of more than {} characters", limits::TOKEN_BYTES)
            }
            (_, text) => format!("`{}`", text.escape_debug()),
        };
        fail(self.token.span, format!("expected {expected}, found {found}"))
    }
}
