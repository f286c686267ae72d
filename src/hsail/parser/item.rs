//! The header, and the statements at the top level.

use super::Parser;
use crate::hsail::lexer::Kind;
use crate::hsail::syntax::{Executable, Item, Origin, Role, Variable};
use crate::hsail::types::Segment;
use crate::hsail::{Result, fail, limits};
use crate::ir::{Rounding, Span, Type};

impl<'a> Parser<'a> {
    pub(super) fn header(&mut self) -> Result<()> {
        while self.annotation()? {}
        self.dialect.is_old = self.eat("version");
        if !self.dialect.is_old {
            self.expect("module")?;
            self.name('&')?;
            self.expect(":")?;
        }
        let (span, major) = (self.token.span, self.integer()?);
        self.expect(":")?;
        let minor = self.integer()?;
        if major > 1 {
            return fail(span, format!("HSAIL {major}.{minor} is not supported; 1.0 and 0.95 are"));
        }
        while self.eat(":") {
            match self.token.text {
                "$full" | "$base" | "$default" | "$near" | "$large" => {}
                "$small" => self.dialect.pointer = Type::I32,
                "$zero" => self.dialect.rounding = Rounding::Zero,
                _ => return self.unexpected("a profile, a machine model or a rounding mode"),
            }
            self.advance();
        }
        self.expect(";")
    }

    /// The next item and its start, or nothing at the end of the module.
    pub fn item(&mut self) -> Result<Option<(Span, Item<'a>)>> {
        while self.annotation()? {}
        if self.token.kind == Kind::End {
            return Ok(None);
        }
        let start = self.token.span;
        let is_definition = self.linkage();
        let role = match self.token.text {
            "kernel" => Role::Kernel,
            "signature" => Role::Signature,
            // The older dialect may take the address of any function.
            "function" if !self.dialect.is_old => Role::Function,
            "function" | "indirect" => Role::IndirectFunction,
            _ if !self.at_variable() => return self.unexpected("a kernel, function or variable"),
            _ => {
                let variable = self.variable('&', is_definition)?;
                return Ok(Some((start, Item::Variable(variable))));
            }
        };
        if self.advance().text == "indirect" {
            self.expect("function")?;
        }
        Ok(Some((start, Item::Executable(self.executable(role, is_definition)?))))
    }

    /// Whether what follows is a definition. A program has one module, so nothing else matters.
    pub(super) fn linkage(&mut self) -> bool {
        let is_declaration = self.eat("decl") || (self.dialect.is_old && self.eat("extern"));
        _ = self.eat("prog") || (self.dialect.is_old && self.eat("static"));
        !is_declaration
    }

    fn executable(&mut self, role: Role, is_definition: bool) -> Result<Executable<'a>> {
        let name = self.name('&')?;
        let (outputs, inputs) = match role {
            Role::Kernel => (Vec::new(), self.parameters(Segment::Kernarg)?),
            _ => (self.parameters(Segment::Arg)?, self.parameters(Segment::Arg)?),
        };
        let is_old_declaration = self.dialect.is_old && self.at(";");
        let has_body = is_definition && role != Role::Signature && !is_old_declaration;
        let body = has_body.then(|| self.body()).transpose()?;
        self.expect(";")?;
        Ok(Executable { name, role, outputs, inputs, body })
    }

    fn parameters(&mut self, segment: Segment) -> Result<Vec<Variable<'a>>> {
        self.expect("(")?;
        let parameters = self.list(")", |parser| parser.parameter(segment))?;
        match parameters.get(limits::PARAMETERS) {
            Some(extra) => fail(extra.name.span, format!("over {} parameters", limits::PARAMETERS)),
            None => Ok(parameters),
        }
    }

    /// Reads a statement that has no effect on the code, if one comes next.
    pub(super) fn annotation(&mut self) -> Result<bool> {
        match self.token.text {
            // What an extension adds is refused where it is used.
            "pragma" | "extension" => self.skip_to(";")?,
            "loc" => self.origin()?,
            "file" if self.dialect.is_old => {
                self.advance();
                let (index, name) = (self.integer()?, self.take(Kind::String, "a file's name")?);
                self.files.insert(index, name.span);
            }
            "block" if self.dialect.is_old => {
                self.skip_to("endblock")?;
                self.advance();
            }
            _ => return Ok(false),
        }
        self.expect(";").map(|()| true)
    }

    /// `loc line [column] ["file"]`, or in the older dialect `loc file line column`.
    fn origin(&mut self) -> Result<()> {
        let span = self.advance().span;
        let mut numbers = vec![self.integer()?];
        while self.token.kind == Kind::Number && numbers.len() < 3 {
            numbers.push(self.integer()?);
        }
        let (line, file) = match numbers[..] {
            [file, line, _] => (line, self.files.get(&file).copied()),
            _ if self.token.kind == Kind::String => (numbers[0], Some(self.advance().span)),
            _ => (numbers[0], self.origins.last().and_then(|last| last.file)),
        };
        self.origins.push(Origin { span, line: line as u32, file });
        Ok(())
    }
}
