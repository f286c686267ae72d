//! Bodies, instructions and operands.

use super::Parser;
use crate::hsail::lexer::{Kind, Token};
use crate::hsail::syntax::{
    Address, Form, Instruction, Modifier, Modifiers, Operand, Register, Statement,
};
use crate::hsail::{Result, fail};
use crate::ir::Span;

/// The pieces of a word between its underscores.
fn pieces(word: Token<'_>) -> impl Iterator<Item = Modifier<'_>> {
    word.text.split('_').scan(word.span.0, |start, name| {
        let span = Span(*start);
        *start += name.len() as u32 + 1;
        Some(Modifier { name, argument: None, span })
    })
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect("{")?;
        let (mut statements, mut is_in_arg_block) = (Vec::new(), false);
        loop {
            while self.annotation()? {}
            let statement = if self.eat("}") {
                if !std::mem::take(&mut is_in_arg_block) {
                    return Ok(statements);
                }
                Statement::CloseArgBlock
            } else if !is_in_arg_block && self.eat("{") {
                is_in_arg_block = true;
                Statement::OpenArgBlock
            } else if self.at_name('@') {
                let label = self.advance();
                self.expect(":")?;
                Statement::Label(label)
            } else {
                self.linkage();
                match self.at_variable() {
                    true => Statement::Variable(self.variable('%', true)?),
                    false => Statement::Instruction(self.instruction()?),
                }
            };
            statements.push(statement);
        }
    }

    fn instruction(&mut self) -> Result<Instruction<'a>> {
        let word = self.take(Kind::Word, "an instruction or `}`")?;
        let opcode = word.text.split('_').next().unwrap_or_default();
        let mut modifiers: Modifiers = pieces(word).skip(1).collect();
        while let Some(last) = modifiers.last_mut()
            && matches!(last.name, "align" | "equiv" | "width")
            && last.argument.is_none()
        {
            last.argument = Some(self.argument()?);
            if self.token.text.starts_with('_') {
                modifiers.extend(pieces(self.advance()).skip(1));
            }
        }
        let operands = match opcode {
            "call" | "scall" | "icall" | "sbr" | "brn" | "cbr" => self.transfer_operands()?,
            _ => self.list(";", Self::operand)?,
        };
        Ok(Instruction { opcode, modifiers, operands, span: word.span })
    }

    /// These need no commas, and their brackets hold targets.
    fn transfer_operands(&mut self) -> Result<Vec<Operand<'a>>> {
        let mut operands = Vec::new();
        while !self.eat(";") {
            _ = !operands.is_empty() && self.eat(",");
            let span = self.token.span;
            operands.push(match self.eat("[") {
                true => Operand { form: Form::Targets(self.list("]", Self::element)?), span },
                false => self.operand()?,
            });
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        let span = self.token.span;
        let form = if self.eat("(") {
            Form::List(self.list(")", Self::element)?)
        } else if self.eat("[") {
            Form::Address(self.address()?)
        } else {
            return self.element();
        };
        Ok(Operand { form, span })
    }

    fn element(&mut self) -> Result<Operand<'a>> {
        let span = self.token.span;
        let form = match self.token.kind {
            Kind::Dollar => Form::Register(self.register()?),
            Kind::Name => Form::Name(self.advance().text),
            Kind::Number | Kind::Word => Form::Constant(self.constant()?),
            _ if self.at("-") || self.at("+") => Form::Constant(self.constant()?),
            _ => return self.unexpected("an operand"),
        };
        Ok(Operand { form, span })
    }

    fn register(&mut self) -> Result<Register> {
        let Token { text, span, .. } = self.token;
        let bank = Register::BANKS.iter().position(|bank| text[1..].starts_with(bank.0));
        let (Some(bank), Ok(number)) = (bank, text[2..].parse::<u64>()) else {
            return self.unexpected("a register");
        };
        let (letter, _, count) = Register::BANKS[bank];
        if number >= count.into() {
            let last = count - 1;
            return fail(span, format!("`{text}` is past the last register, `${letter}{last}`"));
        }
        self.advance();
        Ok(Register { bank: bank as u8, number: number as u16 })
    }

    /// What follows the first bracket.
    fn address(&mut self) -> Result<Address<'a>> {
        let mut address = Address { variable: None, register: None, offset: 0 };
        if self.token.kind == Kind::Name {
            address.variable = Some(self.advance().text);
            self.expect("]")?;
            if !self.eat("[") {
                return Ok(address);
            }
        }
        if self.token.kind == Kind::Dollar {
            address.register = Some(self.register()?);
            if self.eat("+") || self.at("-") {
                address.offset = self.integer()?;
            }
        } else {
            address.offset = self.integer()?;
        }
        self.expect("]").map(|()| address)
    }
}
