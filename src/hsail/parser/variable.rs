//! Variables, parameters, fbarriers and initialisers.

use super::Parser;
use crate::hsail::lexer::{Kind, Token};
use crate::hsail::syntax::Variable;
use crate::hsail::types::{B1, Segment, Ty, U32};
use crate::hsail::{Result, fail, limits};
use crate::ir::Span;

/// The two halves of `global_u32`.
fn segment_and_type(word: &str) -> Option<(Segment, Ty)> {
    let (segment, ty) = word.split_once('_')?;
    Some((Segment::parse(segment)?, Ty::parse(ty).filter(|&ty| ty != B1)?))
}

pub fn check_alignment(align: u64, span: Span) -> Result<u32> {
    if align.is_power_of_two() && align <= 256 {
        return Ok(align as u32);
    }
    fail(span, format!("expected an alignment that is a power of two up to 256, found {align}"))
}

impl<'a> Parser<'a> {
    pub(super) fn at_variable(&self) -> bool {
        let text = self.token.text;
        matches!(text, "align" | "alloc" | "const" | "fbarrier") || segment_and_type(text).is_some()
    }

    pub(super) fn variable(&mut self, sigil: char, is_definition: bool) -> Result<Variable<'a>> {
        let mut variable = match self.eat("fbarrier") {
            true => Variable::scalar(self.name(sigil)?, Segment::Group, U32),
            false => self.declarator(|parser| parser.name(sigil))?,
        };
        variable.is_definition = is_definition;
        let Token { text: name, span, .. } = variable.name;
        if self.eat("=") {
            if !matches!(variable.segment, Segment::Global | Segment::Readonly) {
                return fail(span, "only a global or readonly variable takes an initialiser");
            }
            self.initializer(variable.ty, &mut variable.initial)?;
            let given = variable.initial.len() as u64;
            let size = *variable.size.get_or_insert(given);
            if given > size || (given < size && !self.dialect.is_old) {
                return fail(span, format!("`{name}` has {size} bytes, but is given {given}"));
            }
        }
        if variable.size.is_none() && is_definition {
            return fail(span, format!("`{name}` needs a length or an initialiser"));
        }
        self.expect(";")?;
        Ok(variable)
    }

    pub(super) fn parameter(&mut self, segment: Segment) -> Result<Variable<'a>> {
        let span = self.token.span;
        let parameter = self.declarator(|parser| match parser.token.kind {
            Kind::Name => parser.name('%'),
            _ => Ok(Token { text: "", ..parser.token }),
        })?;
        if parameter.segment != segment {
            return fail(span, format!("expected a parameter in the {segment} segment"));
        }
        Ok(parameter)
    }

    fn declarator(
        &mut self,
        name: impl FnOnce(&mut Self) -> Result<Token<'a>>,
    ) -> Result<Variable<'a>> {
        let mut align = 1;
        loop {
            if self.eat("alloc") {
                ["(", "agent", ")"].into_iter().try_for_each(|text| self.expect(text))?;
            } else if self.eat("align") {
                align = self.alignment()?;
            } else if !self.eat("const") {
                break;
            }
        }
        let Some((segment, ty)) = segment_and_type(self.token.text) else {
            return self.unexpected("a segment and a type, such as `global_u32`");
        };
        self.advance();
        let mut variable = Variable::scalar(name(self)?, segment, ty);
        variable.align = variable.align.max(align);
        variable.is_array = self.eat("[");
        if variable.is_array {
            let length = (!self.at("]")).then(|| self.integer()).transpose()?;
            variable.size = length.map(|length| length.saturating_mul(ty.bytes().into()));
            self.expect("]")?;
        }
        Ok(variable)
    }

    /// What follows `align`.
    fn alignment(&mut self) -> Result<u32> {
        let is_bare = self.dialect.is_old && !self.at("(");
        let span = self.token.span;
        check_alignment(if is_bare { self.integer()? } else { self.argument()? }, span)
    }

    /// A number in parentheses.
    pub(super) fn argument(&mut self) -> Result<u64> {
        self.expect("(")?;
        let number = if self.eat("all") { u64::MAX } else { self.integer()? };
        self.expect(")").map(|()| number)
    }

    fn initializer(&mut self, ty: Ty, bytes: &mut Vec<u8>) -> Result<()> {
        if !self.eat("{") {
            return self.initial_values(ty, bytes);
        }
        let piece = |parser: &mut Self| {
            if !parser.eat("align") {
                return parser.initial_values(ty, bytes);
            }
            let padding = bytes.len().next_multiple_of(parser.alignment()? as usize) - bytes.len();
            parser.append(bytes, &vec![0; padding])
        };
        self.list("}", piece).map(drop)
    }

    /// A constant or an array of them. One that names no type has the variable's.
    fn initial_values(&mut self, ty: Ty, bytes: &mut Vec<u8>) -> Result<()> {
        let Some(own) = self.constant_type() else { return self.initial_value(ty, bytes) };
        if !self.eat("[") {
            let bits = self.typed_constant(own)?.bits;
            return self.append(bytes, &bits.to_le_bytes()[..own.bytes() as usize]);
        }
        self.expect("]")?;
        self.expect("(")?;
        self.list(")", |parser| parser.initial_value(own, bytes)).map(drop)
    }

    fn initial_value(&mut self, ty: Ty, bytes: &mut Vec<u8>) -> Result<()> {
        let span = self.token.span;
        let bits = self.constant()?.fit(ty, self.dialect.is_old, span)?;
        self.append(bytes, &bits.to_le_bytes()[..ty.bytes() as usize])
    }

    fn append(&mut self, bytes: &mut Vec<u8>, more: &[u8]) -> Result<()> {
        self.initialized_bytes += more.len();
        if self.initialized_bytes > limits::INITIALIZED_BYTES {
            let most = limits::INITIALIZED_BYTES;
            return fail(self.token.span, format!("the initialisers are larger than {most} bytes"));
        }
        bytes.extend(more);
        Ok(())
    }
}

impl<'a> Variable<'a> {
    fn scalar(name: Token<'a>, segment: Segment, ty: Ty) -> Self {
        let (size, align, initial) = (Some(ty.bytes().into()), ty.bytes(), Vec::new());
        Self { name, is_definition: true, segment, ty, is_array: false, size, align, initial }
    }
}
