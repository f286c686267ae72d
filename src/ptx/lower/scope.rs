//! What names mean inside a function.

use std::collections::hash_map::Entry;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters::words_of_size;
use super::table::TEXTURES;
use super::{Lowerer, unsupported};
use crate::ir::library::FrameSlot;
use crate::ir::{self, Block, FunctionId, GlobalId, Op, Space, Span, Type, Value};
use crate::ptx::lexer::Token;
use crate::ptx::module::Declared;
use crate::ptx::parser::Item;
use crate::ptx::scalar::Scalar;
use crate::ptx::syntax::{Form, Header, Operand, Signature, Statement, Storage, Target, Variable};
use crate::ptx::{Result, fail};

/// IR variables with consecutive numbers.
#[derive(Clone, Copy)]
pub struct Variables {
    first: usize,
    pub count: u32,
}

impl Variables {
    pub fn at(self, index: u32) -> ir::Variable {
        ir::Variable::new(self.first + index as usize)
    }

    pub fn iter(self) -> impl Iterator<Item = ir::Variable> {
        (0..self.count).map(move |index| self.at(index))
    }
}

/// A scalar or vector register. Each lane has [`Scalar::parts`] variables.
#[derive(Clone, Copy)]
pub struct Register {
    pub ty: Scalar,
    pub variables: Variables,
}

impl Register {
    pub fn lanes(self) -> u32 {
        self.variables.count / self.ty.parts()
    }

    pub fn lane(self, index: u32) -> Self {
        let count = self.ty.parts();
        let first = self.variables.first + (index * count) as usize;
        Self { ty: self.ty, variables: Variables { first, count } }
    }
}

#[derive(Clone, Copy)]
pub enum Place {
    Global(GlobalId),
    /// An offset among the kernel's parameters.
    Argument(u32),
    /// An offset in the frame, to be rounded up to an alignment that the frame lacks.
    Frame(FrameSlot),
    /// The local address of the caller's variable arguments.
    Passed(Value),
    /// A `.param` variable that needs no address, kept as the words that a call passes.
    Words(Variables),
}

/// A variable that instructions load from and store to.
#[derive(Clone, Copy)]
pub struct Memory {
    pub place: Place,
    pub storage: Storage,
    pub size: u64,
    /// The size of one element.
    pub stride: u32,
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Register(Register),
    Memory(Memory),
    Function(FunctionId),
    Label(Block),
    Targets(&'a [Target<'a>]),
    Prototype(&'a Signature),
    Opaque,
}

/// `%r<100>`, whose registers are bound when they are first used.
#[derive(Clone, Copy)]
struct Range {
    count: u32,
    ty: Scalar,
    lanes: u32,
}

#[derive(Default)]
pub struct Scope<'a> {
    names: FxHashMap<&'a str, Binding<'a>>,
    ranges: FxHashMap<&'a str, Range>,
}

impl<'a> Scope<'a> {
    fn bind(&mut self, name: Token<'a>, binding: Binding<'a>) -> Result<()> {
        match self.names.entry(name.text) {
            Entry::Vacant(entry) => _ = entry.insert(binding),
            Entry::Occupied(_) => return declared_twice(name),
        }
        Ok(())
    }

    fn range_of(&self, name: &str) -> Option<Range> {
        let digits = name.bytes().rev().take(9).take_while(u8::is_ascii_digit).count();
        (name.len() - digits..name.len()).find_map(|split| {
            let (prefix, number) = name.split_at(split);
            let is_plain = number == "0" || !number.starts_with('0');
            let range = *self.ranges.get(prefix)?;
            (is_plain && number.parse::<u32>().ok()? < range.count).then_some(range)
        })
    }
}

pub fn stated_size(variable: &Variable) -> Result<u64> {
    let name = variable.name;
    variable.size.map_or_else(|| fail(name.span, format!("`{}` needs a length", name.text)), Ok)
}

fn declared_twice<T>(name: Token) -> Result<T> {
    fail(name.span, format!("`{}` is declared twice", name.text))
}

/// The parameters that `mov` or `cvta` takes the address of, or that a register indexes.
pub fn addressed_names<'a>(header: &Header<'a>, body: &[Statement<'a>]) -> FxHashSet<&'a str> {
    fn root<'a>(operand: &Operand<'a>) -> Option<&'a str> {
        match &operand.form {
            Form::Name(name) | Form::Element(name, _) => Some(name),
            Form::Offset(base, _) => root(base),
            _ => None,
        }
    }
    let parameters: FxHashSet<_> =
        header.parameters.iter().chain(&header.results).map(|found| found.name.text).collect();
    let operands = body.iter().flat_map(|statement| match statement {
        Statement::Instruction(instruction) => match instruction.opcode.text {
            "mov" | "cvta" | "ld" | "st" => &instruction.operands[..],
            _ => &[],
        },
        _ => &[],
    });
    operands.filter_map(root).filter(|name| parameters.contains(name)).collect()
}

impl<'a> Lowerer<'a> {
    /// One scope for each block, in the order in which they open. A label can be used before the
    /// place where it stands.
    pub(super) fn scopes_with_labels(
        &mut self,
        body: &'a [Statement<'a>],
    ) -> Result<Vec<Scope<'a>>> {
        let (mut scopes, mut open) = (Vec::<Scope>::new(), Vec::new());
        for statement in body {
            let (name, binding) = match statement {
                Statement::Label(name) => (name, Binding::Label(self.b.function.add_block())),
                Statement::Targets(name, targets) => (name, Binding::Targets(targets)),
                Statement::Prototype(name, signature) => (name, Binding::Prototype(signature)),
                Statement::Open => {
                    open.push(scopes.len());
                    scopes.push(Scope::default());
                    continue;
                }
                Statement::Close => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            scopes[open[open.len() - 1]].bind(*name, binding)?;
        }
        Ok(scopes)
    }

    pub(super) fn bind(&mut self, name: Token<'a>, binding: Binding<'a>) -> Result<()> {
        let innermost = self.scopes.len() - 1;
        self.scopes[innermost].bind(name, binding)
    }

    /// Gives what the name now means, unless it declares a range.
    pub(super) fn declare(&mut self, variable: &Variable<'a>) -> Result<Option<Binding<'a>>> {
        self.declare_in(self.scopes.len() - 1, variable)
    }

    fn declare_in(&mut self, depth: usize, variable: &Variable<'a>) -> Result<Option<Binding<'a>>> {
        let Variable { name, ty, lanes, storage, .. } = *variable;
        if let Some(count) = variable.range {
            return match self.scopes[depth].ranges.insert(name.text, Range { count, ty, lanes }) {
                Some(_) => declared_twice(name),
                None => Ok(None),
            };
        }
        let binding = match storage {
            Storage::Register => self.new_register(ty, lanes),
            Storage::Opaque => Binding::Opaque,
            Storage::Fixed(_) => match self.module.inner_globals.get(&name.span) {
                Some(&id) => self.global(id),
                None => return fail(name.span, "this variable cannot be declared here"),
            },
            Storage::Local | Storage::Parameter => {
                let size = stated_size(variable)?;
                let place = self.thread_place(variable, size)?;
                Binding::Memory(Memory { place, storage, size, stride: variable.element_bytes() })
            }
        };
        self.scopes[depth].bind(name, binding)?;
        Ok(Some(binding))
    }

    fn thread_place(&mut self, variable: &Variable, size: u64) -> Result<Place> {
        let (mut size, mut align) = (size, variable.align);
        if variable.storage == Storage::Parameter {
            let (word, count) = words_of_size(Some(size), variable.name.span)?;
            if !self.addressed.contains(variable.name.text) {
                // Without this, a partly written word would depend on a loop's previous turn.
                let (words, zero) = (self.new_variables(word, count), self.b.constant(word, 0));
                words.iter().for_each(|word| self.b.set(word, zero));
                return Ok(Place::Words(words));
            }
            self.has_addressed_parameter = true;
            (size, align) = (u64::from(count * word.bytes()), align.max(word.bytes()));
        }
        Ok(Place::Frame(self.b.reserve_frame(size, align)?))
    }

    fn new_variables(&mut self, ty: Type, count: u32) -> Variables {
        let first = self.b.function.variables.len();
        (0..count).for_each(|_| _ = self.b.function.variables.push(ty));
        Variables { first, count }
    }

    fn new_register(&mut self, ty: Scalar, lanes: u32) -> Binding<'a> {
        Binding::Register(Register {
            ty,
            variables: self.new_variables(ty.ir(), lanes * ty.parts()),
        })
    }

    fn global(&self, id: GlobalId) -> Binding<'a> {
        let global = &self.module.globals[id];
        Binding::Memory(Memory {
            place: Place::Global(id),
            storage: Storage::Fixed(global.space),
            size: global.size.unwrap_or(0),
            stride: self.module.strides[&id],
        })
    }

    /// `None` if nothing of that name is declared.
    pub(super) fn find(&mut self, name: &'a str, span: Span) -> Result<Option<Binding<'a>>> {
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            match scope.names.get(name) {
                Some(Binding::Opaque) => return unsupported(span, name, TEXTURES),
                Some(&binding) => return Ok(Some(binding)),
                None => {}
            }
            if let Some(range) = scope.range_of(name) {
                let register = self.new_register(range.ty, range.lanes);
                self.scopes[depth].names.insert(name, register);
                return Ok(Some(register));
            }
        }
        match self.module.names.get(name) {
            Some(&Declared::Global(id)) => Ok(Some(self.global(id))),
            Some(&Declared::Function(id)) => Ok(Some(Binding::Function(id))),
            Some(Declared::Opaque) => unsupported(span, name, TEXTURES),
            Some(&Declared::PerThread(start)) => self.adopt(start, name, span),
            None => {
                let prefix = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
                match self.module.names.get(prefix) {
                    Some(&Declared::PerThread(start)) => self.adopt(start, name, span),
                    _ => Ok(None),
                }
            }
        }
    }

    /// Gives a kernel the module's declaration of registers or local variables at `start`, and
    /// looks for the name again.
    fn adopt(&mut self, start: Span, name: &'a str, span: Span) -> Result<Option<Binding<'a>>> {
        if !self.is_kernel {
            return fail(
                span,
                format!("only a kernel may use `{name}`, a module's per-thread variable"),
            );
        }
        if !self.adopted.insert(start) {
            return Ok(None);
        }
        if let Some(Item::Variables(variables)) = self.module.parser_at(start).item()? {
            for variable in &variables {
                self.declare_in(0, variable)?;
            }
        }
        self.find(name, span)
    }

    pub(super) fn lookup(&mut self, name: &'a str, span: Span) -> Result<Binding<'a>> {
        self.find(name, span)?.map_or_else(|| fail(span, format!("`{name}` is not declared")), Ok)
    }

    pub(super) fn label(&self, name: &str, span: Span) -> Result<Block> {
        match self.scopes.iter().rev().find_map(|scope| scope.names.get(name)) {
            Some(&Binding::Label(block)) => Ok(block),
            _ => fail(span, format!("there is no label `{name}` here")),
        }
    }

    /// The address of a variable in its own space.
    pub(super) fn address_of(&mut self, memory: Memory, span: Span) -> Result<(Space, Value)> {
        Ok(match memory.place {
            Place::Global(id) => {
                self.linker.reach_global(self.module, id);
                let space = self.module.globals[id].space;
                (space, self.b.emit(Op::GlobalAddress(id), space.address_type(), &[]))
            }
            Place::Argument(offset) => (Space::Argument, self.b.constant(Type::I32, offset.into())),
            Place::Frame(slot) => (Space::Local, self.b.frame_address(slot)),
            Place::Passed(address) => (Space::Local, address),
            Place::Words(_) => {
                return fail(span, "this .param variable has no address; use ld.param or st.param");
            }
        })
    }
}
