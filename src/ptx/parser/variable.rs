//! Declarations of variables, and their initialisers.

use super::Parser;
use super::expression::WARP_SIZE_NAME;
use crate::ir::Space;
use crate::ptx::lexer::Kind;
use crate::ptx::scalar::{Class, Scalar};
use crate::ptx::syntax::{Initializer, Reference, Storage, Variable};
use crate::ptx::{Result, fail, limits};

pub fn storage(directive: &str) -> Option<Storage> {
    Some(match directive {
        ".reg" => Storage::Register,
        ".param" => Storage::Parameter,
        ".local" => Storage::Local,
        ".global" => Storage::Fixed(Space::Global),
        ".const" => Storage::Fixed(Space::Constant),
        ".shared" => Storage::Fixed(Space::Shared),
        ".tex" => Storage::Opaque,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    /// Says whether the linkage is `.extern`. The others mean nothing in a single module.
    pub(super) fn linkage(&mut self) -> bool {
        let mut is_extern = false;
        while matches!(self.token.text, ".extern" | ".visible" | ".weak" | ".common") {
            is_extern |= self.advance().text == ".extern";
        }
        is_extern
    }

    /// A declaration of one or more names, with its semicolon.
    pub(super) fn variables(&mut self, is_extern: bool) -> Result<Vec<Variable<'a>>> {
        let common = Variable { is_extern, ..self.specifiers()? };
        if self.at(";") {
            return self.expected("a name");
        }
        self.list(";", |parser| parser.declarator(common.clone()))
    }

    pub(super) fn parameter(&mut self) -> Result<Variable<'a>> {
        if !matches!(self.token.text, ".param" | ".reg") {
            return self.expected("`.param` or `.reg`");
        }
        let common = self.specifiers()?;
        let parameter = self.declarator(common)?;
        if parameter.range.is_some() {
            return fail(parameter.name.span, "a parameter cannot be a range of names");
        }
        Ok(parameter)
    }

    /// Everything before the first name.
    fn specifiers(&mut self) -> Result<Variable<'a>> {
        let Some(mut storage) = storage(self.token.text) else {
            return self.expected("a state space");
        };
        self.advance();
        if storage == Storage::Fixed(Space::Constant) && self.eat("[") {
            // Banks, from before ISA 2.2.
            self.skip_group("[", "]")?;
        }
        let (mut ty, mut lanes, mut align, mut pointee) = (None, 1, 1, None);
        while self.token.kind == Kind::Dotted {
            let word = self.advance();
            match word.text {
                ".align" => {
                    let bytes = self.alignment()?;
                    align = if pointee.is_some() { align } else { bytes };
                }
                ".attribute" => self.attribute()?,
                ".v2" if lanes == 1 => lanes = 2,
                ".v4" if lanes == 1 => lanes = 4,
                ".v8" if lanes == 1 => lanes = 8,
                ".ptr" if storage == Storage::Parameter => pointee = Some(Space::Generic),
                ".global" if pointee.is_some() => pointee = Some(Space::Global),
                ".const" if pointee.is_some() => pointee = Some(Space::Constant),
                ".shared" if pointee.is_some() => pointee = Some(Space::Shared),
                ".local" if pointee.is_some() => pointee = Some(Space::Local),
                ".texref" | ".samplerref" | ".surfref" => {
                    (storage, ty) = (Storage::Opaque, Some(Scalar::B64));
                }
                other => match Scalar::named(other) {
                    Some(found) if ty.is_none() && found.class() != Class::Packed => {
                        ty = Some(found);
                    }
                    _ => {
                        let wanted = if ty.is_none() { "a variable's type" } else { "a name" };
                        return fail(word.span, format!("expected {wanted}, found `{other}`"));
                    }
                },
            }
        }
        let Some(ty) = ty else { return self.expected("a type") };
        if ty == Scalar::Pred && (storage != Storage::Register || lanes > 1) {
            return fail(self.span(), "a predicate must be a scalar register");
        }
        Ok(Variable {
            name: self.token,
            storage,
            is_extern: false,
            ty,
            lanes,
            align: align.max(ty.bytes() * lanes),
            is_array: false,
            size: None,
            range: None,
            pointee,
            initializer: Initializer::default(),
        })
    }

    pub(super) fn attribute(&mut self) -> Result<()> {
        self.expect("(")?;
        self.skip_group("(", ")")
    }

    fn alignment(&mut self) -> Result<u32> {
        let span = self.span();
        let bytes = self.count("an alignment", limits::ALIGNMENT)?;
        if !bytes.is_power_of_two() {
            return fail(
                span,
                format!("expected an alignment that is a power of two, found {bytes}"),
            );
        }
        Ok(bytes as u32)
    }

    fn declarator(&mut self, mut variable: Variable<'a>) -> Result<Variable<'a>> {
        variable.name = self.name()?;
        variable.range = self.range()?;
        if variable.range.is_some() && variable.storage != Storage::Register {
            return fail(variable.name.span, "only registers can be declared as a range");
        }
        let mut lengths = self.dimensions()?;
        variable.is_array = !lengths.is_empty();
        if variable.is_array && variable.storage == Storage::Register {
            return fail(variable.name.span, "a register cannot be an array");
        }
        if variable.lanes > 1 {
            lengths.push(Some(variable.lanes.into()));
        }
        // The size of the whole, then of one element at each depth.
        let mut sizes = vec![u64::from(variable.ty.bytes()); lengths.len() + 1];
        for (depth, length) in lengths.iter().enumerate().rev() {
            sizes[depth] = sizes[depth + 1].saturating_mul(length.unwrap_or(1));
            if sizes[depth] > limits::VARIABLE_BYTES {
                let (name, most) = (variable.name, limits::VARIABLE_BYTES);
                return fail(name.span, format!("`{}` is larger than {most} bytes", name.text));
            }
        }
        let is_sized = lengths.first() != Some(&None);
        variable.size = is_sized.then_some(sizes[0]);
        if self.eat("=") {
            sizes[0] = variable.size.unwrap_or(limits::VARIABLE_BYTES);
            let end = self.initializer(&mut variable, &sizes)?;
            variable.size.get_or_insert(end);
        }
        Ok(variable)
    }

    /// The `<100>` after a name.
    pub(super) fn range(&mut self) -> Result<Option<u32>> {
        if !self.eat("<") {
            return Ok(None);
        }
        let count = self.count("a count", limits::RANGE)?;
        self.expect(">")?;
        Ok(Some(count as u32))
    }

    fn dimensions(&mut self) -> Result<Vec<Option<u64>>> {
        let mut lengths = Vec::new();
        while self.eat("[") {
            self.check_nesting(lengths.len() + 1)?;
            let is_open = lengths.is_empty() && self.at("]");
            lengths.push(if is_open { None } else { Some(self.integer_expression()?) });
            self.expect("]")?;
        }
        Ok(lengths)
    }

    /// Gives the offset at which the initialised part ends.
    fn initializer(&mut self, variable: &mut Variable<'a>, sizes: &[u64]) -> Result<u64> {
        match variable.storage {
            Storage::Opaque => {
                self.expect("{")?;
                self.skip_group("{", "}").map(|()| 0)
            }
            Storage::Fixed(Space::Global | Space::Constant) => self.aggregate(variable, sizes, 0),
            _ => fail(variable.name.span, "only .global and .const variables take an initialiser"),
        }
    }

    fn aggregate(&mut self, variable: &mut Variable<'a>, sizes: &[u64], start: u64) -> Result<u64> {
        let [size, element, ..] = *sizes else {
            self.scalar(variable, start)?;
            return Ok(start + sizes[0]);
        };
        self.expect("{")?;
        let mut next = start;
        self.list("}", |parser| {
            // Scalars may stand for the whole of the inner dimensions.
            let inner = if parser.at("{") { &sizes[1..] } else { &sizes[sizes.len() - 1..] };
            if next + inner[0] > start + size {
                let name = variable.name.text;
                return fail(parser.span(), format!("too many initial values for `{name}`"));
            }
            parser.nested(|parser| parser.aggregate(variable, inner, next))?;
            next += inner[0];
            Ok(())
        })?;
        Ok(next.next_multiple_of(element.max(1)))
    }

    fn scalar(&mut self, variable: &mut Variable<'a>, offset: u64) -> Result<()> {
        let (span, ty) = (self.span(), variable.ty);
        let end = offset + u64::from(ty.bytes());
        self.initialized_bytes += end - variable.initializer.bytes.len() as u64;
        if self.initialized_bytes > limits::INITIALIZED_BYTES {
            let most = limits::INITIALIZED_BYTES;
            return fail(span, format!("the initialisers are larger than {most} bytes"));
        }
        let mut mask = None;
        if self.token.kind == Kind::Number && self.peek_second().text == "(" {
            let bits = self.count("a mask", u64::MAX)?;
            let Some(shift) = (0..64u8).step_by(8).find(|shift| bits == 0xff << shift) else {
                return fail(span, "expected a mask of one whole byte, such as 0xFF00");
            };
            mask = Some(shift);
            self.advance();
        }
        let mut bits = 0;
        if self.token.kind == Kind::Name && !self.at(WARP_SIZE_NAME) {
            let bytes = if mask.is_some() { 1 } else { ty.bytes().min(8) as u8 };
            let reference = self.reference(offset, bytes, mask.unwrap_or(0))?;
            variable.initializer.references.push(reference);
        } else {
            let value = self.expression()?.bits_as(ty);
            let Some(value) = value else { return fail(span, format!("expected a {ty} value")) };
            bits = mask.map_or(value, |shift| (value >> shift) & 0xff);
        }
        if mask.is_some() {
            self.expect(")")?;
        }
        let bytes = &mut variable.initializer.bytes;
        bytes.resize(offset as usize, 0);
        bytes.extend_from_slice(&u128::from(bits).to_le_bytes()[..ty.bytes() as usize]);
        Ok(())
    }

    fn reference(&mut self, offset: u64, bytes: u8, shift: u8) -> Result<Reference<'a>> {
        let mut name = self.name()?;
        let is_generic = name.text == "generic" && self.eat("(");
        if is_generic {
            name = self.name()?;
            self.expect(")")?;
        }
        let addend = self.addend()?.unwrap_or(0);
        Ok(Reference { name, is_generic, offset, bytes, shift, addend })
    }

    /// The `+ 4` or `- 4` after a name.
    pub(super) fn addend(&mut self) -> Result<Option<i64>> {
        if !matches!(self.token.text, "+" | "-") {
            return Ok(None);
        }
        Ok(Some(self.integer_expression()? as i64))
    }
}
