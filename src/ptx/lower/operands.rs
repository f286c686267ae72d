//! Reads and writes operands, and checks their types.

use smallvec::smallvec;

use super::Lowerer;
use super::scope::{Binding, Register};
use crate::ir::library::Lanes;
use crate::ir::{Span, Type, Value};
use crate::ptx::scalar::{Class, Scalar};
use crate::ptx::syntax::{Constant, Form, Operand};
use crate::ptx::{Result, fail};

/// How the width of a register may differ from the instruction's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// Loads, stores and conversions keep narrow values in wide registers.
    Wider,
}

/// The number of `.x` or `.r`, and so on.
pub fn component_index(component: &str) -> Option<u32> {
    let names = [".x", ".y", ".z", ".w", ".r", ".g", ".b", ".a"];
    names.iter().position(|&name| name == component).map(|index| index as u32 % 4)
}

/// `d` and the `p` of `d|p`.
pub fn pair<'o, 'a>(operand: &'o Operand<'a>) -> (&'o Operand<'a>, Option<&'o Operand<'a>>) {
    match &operand.form {
        Form::Pair(pair) => (&pair[0], Some(&pair[1])),
        _ => (operand, None),
    }
}

/// An operand that must be an integer constant.
pub fn immediate(operand: &Operand) -> Result<u64> {
    match operand.form {
        Form::Constant(Constant::Signed(value)) => Ok(value as u64),
        Form::Constant(Constant::Unsigned(value)) => Ok(value),
        _ => fail(operand.span, "expected an integer constant"),
    }
}

impl<'a> Lowerer<'a> {
    /// The operands, of which there must be `N`.
    pub(super) fn operands<const N: usize>(&self) -> Result<[&'a Operand<'a>; N]> {
        let operands = self.operand_list(N)?;
        Ok(std::array::from_fn(|index| &operands[index]))
    }

    pub(super) fn operand_list(&self, count: usize) -> Result<&'a [Operand<'a>]> {
        let found = self.operands.len();
        if found != count {
            let plural = if count == 1 { "" } else { "s" };
            let opcode = self.opcode;
            return self
                .fail(format!("this `{opcode}` takes {count} operand{plural}, found {found}"));
        }
        Ok(self.operands)
    }

    /// Removes and gives the last operand, if there are more than `usual`.
    pub(super) fn optional_operand(&mut self, usual: usize) -> Option<&'a Operand<'a>> {
        let (last, others) = self.operands.split_last().filter(|split| split.1.len() >= usual)?;
        self.operands = others;
        Some(last)
    }

    /// The destination, and the values of `N` sources of the given types.
    pub(super) fn sources<const N: usize>(
        &mut self,
        types: [Scalar; N],
    ) -> Result<(&'a Operand<'a>, [Value; N])> {
        let operands = self.operand_list(N + 1)?;
        let values = operands[1..].iter().zip(types).map(|(operand, ty)| self.read(operand, ty));
        let values = values.collect::<Result<Lanes>>()?;
        Ok((&operands[0], std::array::from_fn(|index| values[index])))
    }

    /// The register or vector component that an operand names, if it names one.
    pub(super) fn find_register(&mut self, operand: &Operand<'a>) -> Result<Option<Register>> {
        let (Form::Name(name) | Form::Component(name, _)) = operand.form else { return Ok(None) };
        let Some(Binding::Register(register)) = self.find(name, operand.span)? else {
            return Ok(None);
        };
        let Form::Component(_, component) = operand.form else { return Ok(Some(register)) };
        match component_index(component) {
            Some(index) if register.lanes() > index.max(1) => Ok(Some(register.lane(index))),
            _ => fail(operand.span, format!("`{name}` has no component `{component}`")),
        }
    }

    fn register(&mut self, operand: &Operand<'a>) -> Result<Register> {
        if let Some(register) = self.find_register(operand)? {
            return Ok(register);
        }
        match operand.form {
            Form::Name(name) | Form::Component(name, _) if !Self::is_special(name) => {
                self.lookup(name, operand.span)?;
                fail(operand.span, format!("expected a register, found `{name}`"))
            }
            _ => fail(operand.span, "expected a register that can be written"),
        }
    }

    pub(super) fn read(&mut self, operand: &Operand<'a>, ty: Scalar) -> Result<Value> {
        self.read_fitting(operand, ty, Fit::Exact)
    }

    pub(super) fn read_fitting(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        fit: Fit,
    ) -> Result<Value> {
        if let Some(constant) = self.java_constant(operand, ty) {
            return Ok(constant);
        }
        if let Some(register) = self.find_register(operand)? {
            return Ok(self.read_register(register, ty, fit, operand.span)?[0]);
        }
        match &operand.form {
            Form::Constant(constant) if constant.integer().is_some() && ty.ir().is_float() => {
                fail(operand.span, format!("expected a {ty} operand, found an integer"))
            }
            Form::Constant(constant) => match constant.bits_as(ty) {
                Some(bits) => Ok(self.b.constant(ty.ir(), bits)),
                None => fail(operand.span, format!("this constant cannot be a {ty} operand")),
            },
            Form::Not(inner) if ty == Scalar::Pred => {
                let value = self.read(inner, ty)?;
                Ok(self.b.not(value))
            }
            Form::Offset(base, addend) if ty.ir().is_integer() && ty != Scalar::Pred => {
                let base = self.read_fitting(base, ty, fit)?;
                Ok(self.b.offset(base, *addend))
            }
            Form::Name(name) | Form::Component(name, _) if Self::is_special(name) => {
                self.read_special(operand, ty)
            }
            Form::Name(_) | Form::Element(..) => self.read_address(operand, ty),
            Form::Component(name, _) => self
                .register(operand)
                .and_then(|_| fail(operand.span, format!("`{name}` is not a vector"))),
            _ => fail(operand.span, format!("expected a {ty} register or constant")),
        }
    }

    /// The name of a variable or function stands for its address.
    fn read_address(&mut self, operand: &Operand<'a>, ty: Scalar) -> Result<Value> {
        let address = match operand.form {
            Form::Name(name) if let Binding::Function(id) = self.lookup(name, operand.span)? => {
                self.linker.reach_function(self.module, id);
                self.b.constant(Type::I64, id.address())
            }
            _ => self.pointer(operand)?.1,
        };
        if ty.bits() < 16 || !(ty.is_integer() || ty.class() == Class::Bits) {
            return fail(operand.span, format!("an address cannot be a {ty} operand"));
        }
        Ok(self.b.resize_folding(address, ty.ir(), false))
    }

    fn check_register(register: Register, ty: Scalar, fit: Fit, span: Span) -> Result<()> {
        let found = register.ty;
        let is_wide_enough = found.bits() == ty.bits()
            || (fit == Fit::Wider && (ty.bits()..=64).contains(&found.bits()));
        if register.lanes() > 1 {
            fail(span, format!("expected a {ty} operand, found a vector"))
        } else if !is_wide_enough || !ty.admits(found) {
            fail(span, format!("expected a {ty} operand, found a {found} register"))
        } else {
            Ok(())
        }
    }

    fn read_register(
        &mut self,
        register: Register,
        ty: Scalar,
        fit: Fit,
        span: Span,
    ) -> Result<Lanes> {
        Self::check_register(register, ty, fit, span)?;
        let parts = register.variables.iter().map(|variable| {
            let value = self.b.get(variable);
            self.b.lane(value, 0, ty.ir())
        });
        Ok(parts.collect())
    }

    pub(super) fn write(&mut self, operand: &Operand<'a>, ty: Scalar, value: Value) -> Result<()> {
        self.write_fitting(operand, ty, Fit::Exact, &[value])
    }

    pub(super) fn write_fitting(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        fit: Fit,
        parts: &[Value],
    ) -> Result<()> {
        if matches!(operand.form, Form::Sink) {
            return Ok(());
        }
        let register = self.register(operand)?;
        self.write_register(register, ty, fit, parts, operand.span)
    }

    fn write_register(
        &mut self,
        register: Register,
        ty: Scalar,
        fit: Fit,
        parts: &[Value],
        span: Span,
    ) -> Result<()> {
        Self::check_register(register, ty, fit, span)?;
        let stored = register.ty.ir();
        for (variable, &(mut value)) in register.variables.iter().zip(parts) {
            if stored.bits() != ty.ir().bits() {
                value = self.b.to_bits(value);
                value = self.b.resize(value, stored.as_integer(), ty.is_signed());
            }
            value = self.b.bitcast(value, stored);
            self.b.set(variable, value);
        }
        Ok(())
    }

    /// Reads `count` elements from braces or a vector register, or one from a plain operand.
    /// A `.b128` element gives two values.
    pub(super) fn read_vector(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        count: u32,
        fit: Fit,
    ) -> Result<Lanes> {
        let mut values = Lanes::new();
        if let Form::Vector(elements) = &operand.form {
            Self::check_length(elements.len() as u32, count, operand.span)?;
            for element in elements {
                values.extend(self.read_element(element, ty, fit)?);
            }
        } else if count == 1 {
            values = self.read_element(operand, ty, fit)?;
        } else if let Some(register) = self.find_register(operand)? {
            Self::check_length(register.lanes(), count, operand.span)?;
            for index in 0..count {
                values.extend(self.read_register(register.lane(index), ty, fit, operand.span)?);
            }
        } else {
            values = self.read_special_vector(operand, ty, count)?;
        }
        Ok(values)
    }

    fn read_element(&mut self, operand: &Operand<'a>, ty: Scalar, fit: Fit) -> Result<Lanes> {
        if ty.parts() == 1 {
            return Ok(smallvec![self.read_fitting(operand, ty, fit)?]);
        }
        let register = self.register(operand)?;
        self.read_register(register, ty, fit, operand.span)
    }

    /// The inverse of [`Lowerer::read_vector`].
    pub(super) fn write_vector(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        fit: Fit,
        values: &[Value],
    ) -> Result<()> {
        let mut parts = values.chunks(ty.parts() as usize);
        let count = parts.len() as u32;
        if let Form::Vector(elements) = &operand.form {
            Self::check_length(elements.len() as u32, count, operand.span)?;
            let mut pairs = elements.iter().zip(parts);
            return pairs
                .try_for_each(|(element, parts)| self.write_fitting(element, ty, fit, parts));
        }
        if count == 1 {
            return self.write_fitting(operand, ty, fit, values);
        }
        let register = self.register(operand)?;
        Self::check_length(register.lanes(), count, operand.span)?;
        (0..).zip(&mut parts).try_for_each(|(index, parts)| {
            self.write_register(register.lane(index), ty, fit, parts, operand.span)
        })
    }

    pub(super) fn check_length(found: u32, count: u32, span: Span) -> Result<()> {
        if found != count {
            return fail(span, format!("expected a vector of {count} elements, found {found}"));
        }
        Ok(())
    }

    /// The number of elements in braces or in a register.
    pub(super) fn length_of(&mut self, operand: &Operand<'a>) -> Result<u32> {
        Ok(match &operand.form {
            Form::Vector(elements) => elements.len() as u32,
            _ => self.find_register(operand)?.map_or(1, Register::lanes),
        })
    }
}
