//! A module's declarations.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use super::parser::Parser;
use super::syntax::{self, Dialect, Executable, Item, Origin, Role, Statement};
use super::types::Segment;
use super::{Result, fail, group, limits, lower};
use crate::ir::library::FRAME_BYTES;
use crate::ir::{self, FunctionId, Global, GlobalId, Kernel, Location, Space, Span, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(u32);
entity_impl!(VariableId);

/// What a name means at the top level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Declared {
    Variable(VariableId),
    Function(FunctionId),
}

/// A variable that outlives any one call.
pub struct Variable {
    pub segment: Segment,
    pub size: u64,
    pub align: u32,
    pub home: Home,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Global(GlobalId),
    /// Each kernel has its own layout.
    Group,
    /// An offset in the area that a kernel reserves for the module's private variables.
    Private(u32),
    Undefined,
    /// Larger than this many bytes. Only a kernel that uses it is refused.
    TooLarge(u64),
}

/// How an argument is handed over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Value(Type),
    /// By its address in the caller's frame. It has a size unless it is a flexible array.
    Reference(Option<u64>),
}

impl Passing {
    pub fn of(variable: &syntax::Variable) -> Self {
        match variable.ty.bits() {
            ..=32 if !variable.is_array => Self::Value(Type::I32),
            64 if !variable.is_array => Self::Value(Type::I64),
            _ => Self::Reference(variable.size),
        }
    }
}

/// A kernel, a function or a signature.
pub struct Function {
    pub name: String,
    pub role: Role,
    pub outputs: Vec<Passing>,
    pub inputs: Vec<Passing>,
    /// The start of the item that has the body.
    pub definition: Option<Span>,
    pub uses: group::Uses,
    /// All of a kernel's group variables.
    pub group_segment: Option<GlobalId>,
}

pub struct Module {
    text: Arc<str>,
    pub dialect: Dialect,
    pub names: FxHashMap<String, Declared>,
    pub functions: PrimaryMap<FunctionId, Function>,
    /// In the order of their definitions. A function's handle is its index here, plus one.
    pub indirect_functions: Vec<FunctionId>,
    pub variables: PrimaryMap<VariableId, Variable>,
    /// The variables declared inside functions, by the span of their name.
    pub inner_variables: FxHashMap<Span, VariableId>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub private_bytes: u32,
    pub private_align: u32,
    origins: Vec<Origin>,
}

impl Module {
    pub fn parse(text: Arc<str>) -> Result<Self> {
        if text.len() > limits::MODULE_BYTES {
            let most = limits::MODULE_BYTES;
            return fail(Span(0), format!("the module is larger than {most} bytes"));
        }
        let mut parser = Parser::new(&text)?;
        let mut module = Self {
            text: text.clone(),
            dialect: parser.dialect,
            names: FxHashMap::default(),
            functions: PrimaryMap::new(),
            indirect_functions: Vec::new(),
            variables: PrimaryMap::new(),
            inner_variables: FxHashMap::default(),
            globals: PrimaryMap::new(),
            private_bytes: 0,
            private_align: 1,
            origins: Vec::new(),
        };
        while let Some((start, item)) = parser.item()? {
            match item {
                Item::Variable(variable) => module.outer_variable(variable)?,
                Item::Executable(executable) => module.executable(executable, start)?,
            }
        }
        module.origins = parser.origins;
        group::add_segments(&mut module)?;
        Ok(module)
    }

    /// Reads a definition again.
    pub fn definition(&self, start: Span) -> Result<Executable<'_>> {
        match Parser::resume(&self.text, start, self.dialect).item()? {
            Some((_, Item::Executable(executable))) => Ok(executable),
            _ => fail(start, "expected a function"),
        }
    }

    fn executable(&mut self, executable: Executable, start: Span) -> Result<()> {
        let Executable { name, role, outputs, inputs, body } = executable;
        let [outputs, inputs] = [outputs, inputs].map(|all| all.iter().map(Passing::of).collect());
        let shape = |f: &Function| (f.role, &f.outputs, &f.inputs) == (role, &outputs, &inputs);
        let id = match self.names.get(name.text) {
            Some(&Declared::Function(id)) if shape(&self.functions[id]) => id,
            Some(_) => return mismatch(name),
            None => self.functions.push(Function {
                name: name.text.to_owned(),
                role,
                outputs,
                inputs,
                definition: None,
                uses: group::Uses::default(),
                group_segment: None,
            }),
        };
        self.names.insert(name.text.to_owned(), Declared::Function(id));
        let Some(body) = body else { return Ok(()) };
        if self.functions[id].definition.replace(start).is_some() {
            return defined_twice(name);
        }
        if role == Role::IndirectFunction {
            self.indirect_functions.push(id);
        }
        let mut uses = group::Uses::default();
        for statement in body {
            match statement {
                Statement::Instruction(instruction) => uses.add(&instruction, &self.names),
                Statement::Variable(variable) => {
                    if let Segment::Global | Segment::Readonly | Segment::Group = variable.segment {
                        let (span, variable) = (variable.name.span, self.place(variable));
                        let id = self.variables.push(variable);
                        self.inner_variables.insert(span, id);
                        uses.names.insert(Declared::Variable(id));
                    }
                }
                _ => {}
            }
        }
        self.functions[id].uses = uses;
        Ok(())
    }

    fn outer_variable(&mut self, variable: syntax::Variable) -> Result<()> {
        let (name, segment) = (variable.name, variable.segment);
        if let Segment::Kernarg | Segment::Spill | Segment::Arg = segment {
            return fail(name.span, format!("a {segment} variable cannot stand at the top level"));
        }
        match self.names.get(name.text) {
            None => {
                let variable = self.place(variable);
                let declared = Declared::Variable(self.variables.push(variable));
                self.names.insert(name.text.to_owned(), declared);
            }
            Some(&Declared::Variable(id)) if self.variables[id].segment == segment => {
                match self.variables[id].home {
                    _ if !variable.is_definition => {}
                    Home::Undefined => self.variables[id] = self.place(variable),
                    _ => return defined_twice(name),
                }
            }
            Some(_) => return mismatch(name),
        }
        Ok(())
    }

    fn place(&mut self, variable: syntax::Variable) -> Variable {
        let syntax::Variable { name, segment, align, initial, .. } = variable;
        let size = variable.size.unwrap_or(0);
        let private_offset = self.private_bytes.next_multiple_of(align);
        let most = match segment {
            Segment::Group => limits::GROUP_BYTES,
            Segment::Private => FRAME_BYTES.saturating_sub(private_offset.into()),
            _ => limits::GLOBAL_BYTES,
        };
        let home = match segment {
            _ if !variable.is_definition => Home::Undefined,
            _ if size > most => Home::TooLarge(most),
            Segment::Group => Home::Group,
            Segment::Private => {
                self.private_bytes = private_offset + size as u32;
                self.private_align = self.private_align.max(align);
                Home::Private(private_offset)
            }
            // A readonly address may come from the host, so that segment is global memory too.
            _ => Home::Global(self.globals.push(Global {
                name: name.text.trim_start_matches('&').to_owned(),
                space: Space::Global,
                size: Some(size),
                align,
                initial,
                relocations: Vec::new(),
                span: name.span,
            })),
        };
        Variable { segment, size, align, home }
    }

    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, Span)> {
        let kernels = self.functions.iter().filter(|(_, function)| function.role == Role::Kernel);
        kernels.filter_map(|(id, kernel)| Some((id, kernel.definition?)))
    }

    /// What the last `loc` before `span` says.
    fn origin(&self, span: Span) -> Option<(String, u32)> {
        let origin = self.origins[..self.origins.partition_point(|at| at.span <= span)].last()?;
        let file = Lexer::new(&self.text, origin.file?).next().text.trim_matches('"');
        (!file.is_empty()).then(|| (file.to_owned(), origin.line))
    }
}

fn mismatch(name: Token) -> Result<()> {
    fail(name.span, format!("`{}` does not match its earlier declaration", name.text))
}

pub fn defined_twice(name: Token) -> Result<()> {
    fail(name.span, format!("`{}` is defined twice", name.text))
}

impl ir::Module for Module {
    fn kernel_names(&self) -> Vec<String> {
        let mut kernels: Vec<_> = self.kernels().collect();
        kernels.sort_by_key(|&(_, start)| start);
        kernels.into_iter().map(|(id, _)| self.functions[id].name[1..].to_owned()).collect()
    }

    fn globals(&self) -> &PrimaryMap<GlobalId, Global> {
        &self.globals
    }

    fn pointer_type(&self) -> Type {
        self.dialect.pointer
    }

    fn lower(&self, name: &str) -> Result<Kernel> {
        if let Some(&Declared::Function(id)) = self.names.get(&format!("&{name}"))
            && let Function { definition: Some(start), group_segment: Some(group), .. } =
                self.functions[id]
        {
            return lower::kernel(self, start, group, group::Layout::of(self, id));
        }
        fail(Span(0), format!("the module has no kernel named `{name}`"))
    }

    fn locate(&self, span: Span) -> Location {
        Location { origin: self.origin(span), ..Location::in_text(&self.text, span) }
    }
}
