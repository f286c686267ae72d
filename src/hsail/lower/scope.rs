//! Variables and parameters, and what their names stand for.

use super::Lowerer;
use crate::hsail::lexer::Token;
use crate::hsail::module::{Declared, Home, Passing, VariableId, defined_twice};
use crate::hsail::syntax::{Executable, Role, Variable};
use crate::hsail::types::Segment;
use crate::hsail::{Result, fail};
use crate::ir::library::FrameSlot;
use crate::ir::{self, Function, GlobalId, Span, Terminator, Type, Value};

#[derive(Clone, Copy)]
pub enum Binding {
    /// A scalar argument. It needs no memory, since its address cannot be taken.
    Scalar(ir::Variable),
    Memory(Memory),
    /// Looked up when it is used, so that an unusable variable stops only its users.
    Lasting(VariableId),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub segment: Segment,
    pub place: Place,
    pub size: Option<u64>,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub enum Place {
    Global(GlobalId),
    /// From the start of the group or kernarg segment.
    Offset(u32),
    Frame(FrameSlot),
    /// In the frame of a caller.
    Local(Value),
}

impl<'a> Lowerer<'a> {
    /// Binds the parameters. A function takes the address of the module's private variables if
    /// there are any, then its outputs that are passed by reference, then its inputs.
    pub(super) fn enter(&mut self, executable: &Executable<'a>) -> Result<()> {
        let has_private_area = self.module.private_bytes > 0;
        if executable.role == Role::Kernel {
            for (index, input) in executable.inputs.iter().enumerate() {
                self.bind_memory(input, Place::Offset(self.linker.parameters[index].offset))?;
            }
            if has_private_area {
                let (bytes, align) = (self.module.private_bytes, self.module.private_align);
                let slot = self.b.reserve_frame(bytes.into(), align)?;
                self.private_area = Some(self.b.frame_address(slot));
            }
            self.exit_surplus_work_items();
            return Ok(());
        }
        self.private_area = has_private_area.then(|| self.parameter(Type::I32));
        let outputs = executable.outputs.iter().map(|output| (output, true));
        for (formal, is_output) in outputs.chain(executable.inputs.iter().map(|it| (it, false))) {
            let Passing::Value(ty) = Passing::of(formal) else {
                let address = self.parameter(Type::I32);
                self.bind_memory(formal, Place::Local(address))?;
                continue;
            };
            let variable = self.bind_scalar(formal.name, ty)?;
            if is_output {
                self.results.push(variable);
                self.b.function.results.push(ty);
            } else {
                let value = self.parameter(ty);
                self.b.set(variable, value);
            }
        }
        Ok(())
    }

    fn parameter(&mut self, ty: Type) -> Value {
        self.b.function.add_parameter(Function::ENTRY, ty)
    }

    /// Ends the block with a return.
    pub(super) fn leave(&mut self) {
        let results = self.results.iter().map(|&result| self.b.get(result)).collect();
        self.b.terminate(Terminator::Return(results));
    }

    pub(super) fn declare(&mut self, variable: &Variable<'a>) -> Result<()> {
        let name = variable.name;
        self.b.span = name.span;
        if let Some(&id) = self.module.inner_variables.get(&name.span) {
            return self.bind(name, Binding::Lasting(id));
        }
        match (variable.segment, Passing::of(variable)) {
            (Segment::Kernarg, _) => self.fail("a kernarg variable must be a kernel's parameter"),
            (Segment::Arg, Passing::Value(ty)) => self.bind_scalar(name, ty).map(drop),
            _ => {
                let slot = self.b.reserve_frame(variable.size.unwrap_or(0), variable.align)?;
                self.bind_memory(variable, Place::Frame(slot))
            }
        }
    }

    fn bind_scalar(&mut self, name: Token<'a>, ty: Type) -> Result<ir::Variable> {
        // Without this, a partly written one would depend on a loop's previous turn.
        let (variable, zero) = (self.b.function.variables.push(ty), self.b.constant(ty, 0));
        self.b.set(variable, zero);
        self.bind(name, Binding::Scalar(variable)).map(|()| variable)
    }

    fn bind_memory(&mut self, variable: &Variable<'a>, place: Place) -> Result<()> {
        let Variable { name, segment, size, mut align, .. } = *variable;
        if let Place::Local(_) = place {
            // The caller may have declared less.
            align = 1;
        }
        self.bind(name, Binding::Memory(Memory { segment, place, size, align }))
    }

    fn bind(&mut self, name: Token<'a>, binding: Binding) -> Result<()> {
        match self.scopes.last_mut().and_then(|scope| scope.insert(name.text, binding)) {
            _ if name.text.is_empty() => fail(name.span, "expected a name that begins with `%`"),
            Some(_) => defined_twice(name),
            None => Ok(()),
        }
    }

    pub(super) fn lookup(&self, name: &str, span: Span) -> Result<Binding> {
        let inner = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        match (inner, self.module.names.get(name)) {
            (Some(&binding), _) => Ok(binding),
            (None, Some(&Declared::Variable(id))) => Ok(Binding::Lasting(id)),
            _ => fail(span, format!("`{name}` is not a declared variable")),
        }
    }

    pub(super) fn lookup_memory(&mut self, name: &str, span: Span) -> Result<Memory> {
        let id = match self.lookup(name, span)? {
            Binding::Memory(memory) => return Ok(memory),
            Binding::Scalar(_) => return fail(span, format!("`{name}` has no address")),
            Binding::Lasting(id) => id,
        };
        let variable = &self.module.variables[id];
        let group_offset = self.linker.group_layout.offsets.get(&id);
        let place = match (variable.home, group_offset, self.private_area) {
            (Home::Global(global), ..) => Place::Global(global),
            (Home::Group, Some(&offset), _) => Place::Offset(offset as u32),
            (Home::Private(offset), _, Some(area)) => {
                Place::Local(self.b.offset(area, offset.into()))
            }
            (Home::TooLarge(most), ..) => {
                return fail(span, format!("`{name}` is larger than the limit of {most} bytes"));
            }
            (Home::Undefined, ..) => return undefined(name, span),
            _ => return fail(span, format!("`{name}` is used before it is declared")),
        };
        let (segment, size, align) = (variable.segment, Some(variable.size), variable.align);
        Ok(Memory { segment, place, size, align })
    }
}

pub fn undefined<T>(name: &str, span: Span) -> Result<T> {
    fail(span, format!("`{name}` is declared, but this module does not define it"))
}
