//! Function bodies.

use super::Parser;
use super::expression::WARP_SIZE_NAME;
use super::variable::storage;
use crate::ir::Span;
use crate::ptx::Result;
use crate::ptx::lexer::{Kind, Token};
use crate::ptx::syntax::{Form, Instruction, Operand, Statement, Target};

impl<'a> Parser<'a> {
    /// A whole body, its outer braces included.
    pub fn body(&mut self) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        self.walk_body(true, |_, statement| {
            statements.push(statement);
            Ok(())
        })?;
        Ok(statements)
    }

    /// Visits everything in a body but its instructions, which are not even checked.
    pub fn skim_body(
        &mut self,
        visit: impl FnMut(Span, Statement<'a>) -> Result<()>,
    ) -> Result<()> {
        self.walk_body(false, visit)
    }

    fn walk_body(
        &mut self,
        with_instructions: bool,
        mut visit: impl FnMut(Span, Statement<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut depth = 0;
        loop {
            let span = self.span();
            let Some(statement) = self.statement(with_instructions)? else { continue };
            match statement {
                Statement::Open => depth += 1,
                Statement::Close => depth -= 1,
                _ => {}
            }
            self.check_nesting(depth)?;
            visit(span, statement)?;
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn statement(&mut self, with_instructions: bool) -> Result<Option<Statement<'a>>> {
        let kind = self.token.kind;
        let statement = match kind {
            Kind::Name => {
                let name = self.advance();
                if !self.eat(":") {
                    return self.instruction(None, name, with_instructions);
                }
                self.labelled(name)?
            }
            Kind::Dotted => return self.directive(),
            _ if self.eat("@") => {
                let guard = Box::new(self.guard()?);
                let opcode = self.expect_kind(Kind::Name, "an instruction")?;
                return self.instruction(Some(guard), opcode, with_instructions);
            }
            _ if self.eat("{") => Statement::Open,
            _ if self.eat("}") => Statement::Close,
            _ if self.eat(";") => return Ok(None),
            _ => return self.expected("an instruction, a declaration or `}`"),
        };
        Ok(Some(statement))
    }

    fn directive(&mut self) -> Result<Option<Statement<'a>>> {
        if self.eat(".loc") {
            return self.origin().map(Some);
        }
        if self.pragma()? {
            return Ok(None);
        }
        let is_extern = self.linkage();
        if storage(self.token.text).is_none() {
            return self.expected("an instruction, a declaration or `}`");
        }
        Ok(Some(Statement::Variables(self.variables(is_extern)?)))
    }

    /// What follows `.loc`.
    pub(super) fn origin(&mut self) -> Result<Statement<'a>> {
        let origin = self.position()?;
        while self.eat(",") {
            if self.eat("inlined_at") {
                self.position()?;
            } else {
                self.expect("function_name")?;
                self.advance();
                self.addend()?;
            }
        }
        Ok(origin)
    }

    fn position(&mut self) -> Result<Statement<'a>> {
        let file = self.count("a file number", u64::MAX)?;
        let line = self.count("a line number", u32::MAX.into())? as u32;
        self.count("a column number", u64::MAX)?;
        Ok(Statement::Origin { file, line })
    }

    fn labelled(&mut self, label: Token<'a>) -> Result<Statement<'a>> {
        if self.at(".branchtargets") || self.at(".calltargets") {
            let has_ranges = self.advance().text == ".branchtargets";
            let targets = self.list(";", |parser| {
                let name = parser.name()?;
                Ok(Target { name, range: if has_ranges { parser.range()? } else { None } })
            })?;
            return Ok(Statement::Targets(label, targets));
        }
        if self.at(".callprototype") {
            return Ok(Statement::Prototype(label, self.header()?.signature()));
        }
        Ok(Statement::Label(label))
    }

    fn guard(&mut self) -> Result<Operand<'a>> {
        let span = self.span();
        let negated = self.eat("!");
        let name = self.expect_kind(Kind::Name, "a predicate")?;
        let predicate = Operand { form: Form::Name(name.text), span: name.span };
        Ok(if negated { Operand { form: Form::Not(Box::new(predicate)), span } } else { predicate })
    }

    fn instruction(
        &mut self,
        guard: Option<Box<Operand<'a>>>,
        opcode: Token<'a>,
        wanted: bool,
    ) -> Result<Option<Statement<'a>>> {
        if !wanted {
            return self.skip_instruction().map(|()| None);
        }
        let mut modifiers = Vec::new();
        while self.token.kind == Kind::Dotted {
            modifiers.push(self.advance());
        }
        let operands = self.list(";", |parser| {
            let span = parser.span();
            if opcode.text == "call" && parser.eat("(") {
                return Ok(Operand { form: Form::List(parser.list(")", Self::operand)?), span });
            }
            let first = parser.operand()?;
            if !parser.eat("|") {
                return Ok(first);
            }
            Ok(Operand { form: Form::Pair(Box::new([first, parser.operand()?])), span })
        })?;
        Ok(Some(Statement::Instruction(Instruction { guard, opcode, modifiers, operands })))
    }

    fn skip_instruction(&mut self) -> Result<()> {
        loop {
            match (self.token.kind, self.token.text.as_bytes()) {
                (Kind::End | Kind::Invalid, _) | (Kind::Punctuation, [b';' | b'}']) => {
                    return self.expect(";");
                }
                (Kind::Punctuation, [b'{']) => {
                    self.advance();
                    while !self.eat("}") {
                        if self.at(";") || matches!(self.token.kind, Kind::End | Kind::Invalid) {
                            return self.expected("`}`");
                        }
                        self.advance();
                    }
                }
                _ => _ = self.advance(),
            }
        }
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        let span = self.span();
        let is_name = |token: Token| token.kind == Kind::Name && token.text != WARP_SIZE_NAME;
        let form = match self.token.text {
            _ if is_name(self.token) => self.named()?,
            "!" if is_name(self.peek_second()) => Form::Not(self.inner_operand()?),
            "-" if is_name(self.peek_second()) => Form::Minus(self.inner_operand()?),
            "[" => {
                let address = self.inner_operand()?;
                if self.eat(",") {
                    self.skip_group("[", "]")?;
                    Form::Coordinates
                } else {
                    self.expect("]")?;
                    self.eat(".unified");
                    Form::Address(address)
                }
            }
            "{" => {
                self.advance();
                Form::Vector(self.nested(|parser| parser.list("}", Self::operand))?)
            }
            ";" | "," | "]" | "}" | ")" => return self.expected("an operand"),
            _ => Form::Constant(self.expression()?),
        };
        Ok(Operand { form, span })
    }

    /// The operand after the current token.
    fn inner_operand(&mut self) -> Result<Box<Operand<'a>>> {
        self.advance();
        self.nested(Self::operand).map(Box::new)
    }

    fn named(&mut self) -> Result<Form<'a>> {
        let Token { text: name, span, .. } = self.advance();
        let form = if name == "_" {
            Form::Sink
        } else if self.token.kind == Kind::Dotted {
            Form::Component(name, self.advance().text)
        } else if self.at("[") {
            let index = self.inner_operand()?;
            self.expect("]")?;
            Form::Element(name, index)
        } else {
            Form::Name(name)
        };
        Ok(match self.addend()? {
            Some(addend) => Form::Offset(Box::new(Operand { form, span }), addend),
            None => form,
        })
    }
}
