//! A recursive-descent parser that yields one item or statement at a time.

mod expression;
mod item;
mod statement;
mod variable;

pub use item::Item;

use super::lexer::{Kind, Lexer, Token};
use super::{Result, fail, limits};
use crate::ir::Span;

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The first token that has not been consumed.
    token: Token<'a>,
    nesting: usize,
    initialized_bytes: u64,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, start: Span) -> Self {
        let mut lexer = Lexer::new(text, start);
        let token = lexer.next();
        Self { lexer, token, nesting: 0, initialized_bytes: 0 }
    }

    /// Where the next token starts.
    pub fn span(&self) -> Span {
        self.token.span
    }

    fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    fn peek_second(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    fn at(&self, text: &str) -> bool {
        self.token.text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { self.expected(what) }
    }

    fn name(&mut self) -> Result<Token<'a>> {
        self.expect_kind(Kind::Name, "a name")
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match (self.token.kind, self.token.text) {
            (Kind::End, _) => "the end of the text".to_owned(),
            (Kind::Invalid, "/*") => "a comment that never ends".to_owned(),
            (Kind::Invalid, "\"") => "a string that never ends".to_owned(),
            (Kind::Invalid, text) => format!("`{}`", text.escape_debug()),
            (_, text) => format!("`{text:.80}`"),
        };
        fail(self.span(), format!("expected {what}, found {found}"))
    }

    /// Parses items between commas, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Every recursion of the parser goes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_nesting(self.nesting + 1)?;
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn check_nesting(&self, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            return fail(self.span(), format!("nested more than {} deep", limits::NESTING));
        }
        Ok(())
    }

    /// Skips past `close`, whose `open` has been consumed.
    fn skip_group(&mut self, open: &str, close: &str) -> Result<()> {
        let mut depth = 1usize;
        while depth > 0 {
            if matches!(self.token.kind, Kind::End | Kind::Invalid) {
                return self.expected(&format!("`{close}`"));
            }
            let text = self.advance().text;
            depth = depth + usize::from(text == open) - usize::from(text == close);
        }
        Ok(())
    }
}
