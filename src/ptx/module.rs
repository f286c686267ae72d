//! A module's declarations.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::parser::{Item, Parser};
use super::syntax::{Header, Reference, Signature, Statement, Storage, Variable};
use super::{Result, fail, limits, lower};
use crate::ir::{
    self, FunctionId, Global, GlobalId, Kernel, Location, Relocation, Space, Span, Symbol, Type,
};

pub const RESERVED_SHARED_BYTES: u64 = 1024;

/// What a name means at the top level.
#[derive(Clone, Copy)]
pub enum Declared {
    Global(GlobalId),
    Function(FunctionId),
    /// A register or local variable from before ISA 3.0, by the start of its declaration.
    PerThread(Span),
    Opaque,
}

pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub signature: Signature,
    /// The start of the item that has the body.
    pub definition: Option<Span>,
}

pub struct Module {
    text: Arc<str>,
    /// The number of the `sm_` target.
    pub architecture: u32,
    pub pointer: Type,
    /// Whether the module has one of Graal's targets, and nothing that Graal never wrote.
    may_be_graal: bool,
    pub names: FxHashMap<String, Declared>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The size of an element of each variable.
    pub strides: FxHashMap<GlobalId, u32>,
    /// The variables declared inside functions, by the span of their name.
    pub inner_globals: FxHashMap<Span, GlobalId>,
    /// The shared memory that CUDA keeps for its own libraries, if the module mentions it.
    pub reserved_shared: Option<GlobalId>,
    /// Where each body starts, in order.
    bodies: Vec<Span>,
    files: FxHashMap<u64, String>,
}

/// The variables that one function has declared so far.
type InnerNames<'a> = FxHashMap<&'a str, GlobalId>;

impl Module {
    pub fn parse(text: Arc<str>) -> Result<Self> {
        if text.len() > limits::MODULE_BYTES {
            return fail(
                Span(0),
                format!("the module is larger than {} bytes", limits::MODULE_BYTES),
            );
        }
        let mut parser = Parser::new(&text, Span(0));
        let architecture = parser.preamble()?;
        let is_foreign =
            || [".address_size", ".visible", "%ctaid"].iter().any(|it| text.contains(it));
        let mut module = Self {
            text: text.clone(),
            architecture,
            may_be_graal: matches!(architecture, 10 | 30) && !is_foreign(),
            // What today's drivers assume, although the ISA's default is 32 bits.
            pointer: Type::I64,
            names: FxHashMap::default(),
            functions: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            strides: FxHashMap::default(),
            inner_globals: FxHashMap::default(),
            reserved_shared: None,
            bodies: Vec::new(),
            files: FxHashMap::default(),
        };
        // The variables that have only been declared `.extern`, and may yet be defined.
        let mut externs = InnerNames::default();
        loop {
            let start = parser.span();
            match parser.item()? {
                None => return Ok(module.with_reserved_shared()),
                Some(Item::Ignored) => {}
                Some(Item::AddressSize(ty)) => module.pointer = ty,
                Some(Item::File(index, name)) => _ = module.files.insert(index, name),
                Some(Item::Alias(alias, function)) => module.alias(alias, function)?,
                Some(Item::Function(header)) => module.function(&header, start, &mut parser)?,
                Some(Item::Variables(variables)) => {
                    for variable in variables {
                        module.variable(variable, start, &mut externs)?;
                    }
                }
            }
        }
    }

    /// Graal names its parameters `param0`, `param1` and so on.
    pub fn is_graal(&self, header: &Header) -> bool {
        let is_numbered =
            |name: &str| name.strip_prefix("param").is_some_and(|n| n.parse::<u32>().is_ok());
        (self.may_be_graal && header.is_kernel && !header.parameters.is_empty())
            && header.parameters.iter().all(|parameter| is_numbered(parameter.name.text))
    }

    fn with_reserved_shared(mut self) -> Self {
        const NAME: &str = "%reserved_smem_offset";
        self.reserved_shared =
            memchr::memmem::find(self.text.as_bytes(), NAME.as_bytes()).map(|at| {
                self.globals.push(Global {
                    name: NAME.to_owned(),
                    space: Space::Shared,
                    size: Some(RESERVED_SHARED_BYTES),
                    align: 16,
                    initial: Vec::new(),
                    relocations: Vec::new(),
                    span: Span(at as u32),
                })
            });
        self
    }

    pub fn parser_at(&self, start: Span) -> Parser<'_> {
        Parser::new(&self.text, start)
    }

    /// The text of the function whose definition begins at `start`.
    pub fn definition_text(&self, start: Span) -> Result<&str> {
        let mut parser = self.parser_at(start);
        parser.item()?;
        parser.skim_body(|_, _| Ok(()))?;
        Ok(&self.text[start.0 as usize..parser.span().0 as usize])
    }

    fn kernel_start(&self, name: &str) -> Result<Span> {
        match self.function_named(name).map(|id| &self.functions[id]) {
            Some(&Function { is_kernel: true, definition: Some(start), .. }) => Ok(start),
            _ => fail(Span(0), format!("the module has no kernel named `{name}`")),
        }
    }

    fn declare(&mut self, name: Token, declared: Declared) -> Result<()> {
        match self.names.insert(name.text.to_owned(), declared) {
            Some(_) => fail(name.span, format!("`{}` is declared twice", name.text)),
            None => Ok(()),
        }
    }

    fn function_named(&self, name: &str) -> Option<FunctionId> {
        match self.names.get(name) {
            Some(&Declared::Function(id)) => Some(id),
            _ => None,
        }
    }

    fn function(&mut self, header: &Header, start: Span, parser: &mut Parser) -> Result<()> {
        let Token { text: name, span, .. } = header.name;
        let (is_kernel, signature) = (header.is_kernel, header.signature());
        let id = match self.function_named(name) {
            Some(id) => id,
            None => {
                self.declare(header.name, Declared::Function(self.functions.next_key()))?;
                let (name, signature) = (name.to_owned(), signature.clone());
                self.functions.push(Function { name, is_kernel, signature, definition: None })
            }
        };
        let function = &mut self.functions[id];
        if (function.is_kernel, &function.signature) != (is_kernel, &signature) {
            return fail(span, format!("`{name}` does not match its earlier declaration"));
        }
        if !parser.at_body() {
            return Ok(());
        }
        if function.definition.replace(start).is_some() {
            return fail(span, format!("`{name}` is defined twice"));
        }
        self.bodies.push(parser.span());
        let mut inner = InnerNames::default();
        parser.skim_body(|_, statement| {
            let Statement::Variables(variables) = statement else { return Ok(()) };
            for variable in variables {
                if let Storage::Fixed(space) = variable.storage {
                    let id = self.globals.next_key();
                    inner.insert(variable.name.text, id);
                    self.inner_globals.insert(variable.name.span, id);
                    self.define(id, space, variable, &inner)?;
                }
            }
            Ok(())
        })
    }

    fn alias(&mut self, alias: Token, function: Token) -> Result<()> {
        let [new, old] = [alias, function].map(|name| match self.function_named(name.text) {
            Some(id) if !self.functions[id].is_kernel => Ok(id),
            _ => fail(name.span, format!("`{}` is not a declared function", name.text)),
        });
        let (new, old) = (new?, old?);
        if self.functions[new].signature != self.functions[old].signature {
            return fail(alias.span, "an alias must have the parameters of its function");
        }
        self.functions[new].definition = self.functions[old].definition;
        Ok(())
    }

    fn variable<'a>(
        &mut self,
        variable: Variable<'a>,
        start: Span,
        externs: &mut InnerNames<'a>,
    ) -> Result<()> {
        let name = variable.name;
        let space = match variable.storage {
            Storage::Fixed(space) => space,
            Storage::Opaque => return self.declare(name, Declared::Opaque),
            _ => return self.declare(name, Declared::PerThread(start)),
        };
        if variable.is_extern && matches!(self.names.get(name.text), Some(Declared::Global(_))) {
            return Ok(());
        }
        let id = externs.remove(name.text).unwrap_or(self.globals.next_key());
        if !self.globals.is_valid(id) {
            self.declare(name, Declared::Global(id))?;
        }
        if variable.is_extern {
            externs.insert(name.text, id);
        }
        self.define(id, space, variable, &InnerNames::default())
    }

    /// Adds or replaces a variable. As in NVIDIA's assembler, an `.extern` one that the module
    /// never defines is its own definition.
    fn define(
        &mut self,
        id: GlobalId,
        space: Space,
        variable: Variable,
        inner: &InnerNames,
    ) -> Result<()> {
        let Token { text: name, span, .. } = variable.name;
        if variable.size.is_none() && !variable.is_extern {
            return fail(span, format!("`{name}` needs a length or an initialiser"));
        }
        self.strides.insert(id, variable.element_bytes());
        let references = variable.initializer.references.iter();
        let global = Global {
            name: name.to_owned(),
            space,
            size: variable.size.or((space != Space::Shared).then_some(0)),
            align: variable.align,
            relocations: references
                .map(|found| self.relocation(found, inner))
                .collect::<Result<_>>()?,
            initial: variable.initializer.bytes,
            span,
        };
        match self.globals.get_mut(id) {
            Some(declared) => *declared = global,
            None => _ = self.globals.push(global),
        }
        Ok(())
    }

    fn relocation(&self, reference: &Reference, inner: &InnerNames) -> Result<Relocation> {
        let Reference { name, is_generic, offset, bytes, shift, addend } = *reference;
        let inner = inner.get(name.text).map(|&id| Declared::Global(id));
        let symbol = match inner.or_else(|| self.names.get(name.text).copied()) {
            Some(Declared::Global(id)) if is_generic => Symbol::Generic(id),
            Some(Declared::Global(id)) => Symbol::Global(id),
            Some(Declared::Function(id)) => Symbol::Function(id),
            _ => {
                let message = format!("`{}` is not a declared variable or function", name.text);
                return fail(name.span, message);
            }
        };
        Ok(Relocation { offset, bytes, shift, symbol, addend })
    }

    /// What the last `.loc` before `span` in its function says.
    fn origin(&self, span: Span) -> Option<(String, u32)> {
        let &body = self.bodies[..self.bodies.partition_point(|&start| start <= span)].last()?;
        let mut parser = self.parser_at(body);
        let mut origin = None;
        let skimmed = parser.skim_body(|at, statement| {
            if let Statement::Origin { file, line } = statement
                && at <= span
            {
                origin = Some((file, line));
            }
            Ok(())
        });
        let (file, line) = origin.filter(|_| skimmed.is_ok() && span < parser.span())?;
        // Line 0 marks code that belongs to no line.
        (line != 0).then_some((self.files.get(&file)?.clone(), line))
    }
}

impl ir::Module for Module {
    fn kernel_names(&self) -> Vec<String> {
        let mut kernels: Vec<_> =
            self.functions.values().filter(|f| f.is_kernel && f.definition.is_some()).collect();
        kernels.sort_by_key(|kernel| kernel.definition);
        kernels.into_iter().map(|kernel| kernel.name.clone()).collect()
    }

    fn globals(&self) -> &PrimaryMap<GlobalId, Global> {
        &self.globals
    }

    fn pointer_type(&self) -> Type {
        self.pointer
    }

    fn lower(&self, name: &str) -> Result<Kernel> {
        lower::kernel(self, self.kernel_start(name)?)
    }

    fn outline(&self, name: &str) -> Result<Kernel> {
        lower::outline(self, self.kernel_start(name)?)
    }

    fn driver_text(&self) -> Option<&str> {
        Some(&self.text)
    }

    fn is_graal_ptx(&self, name: &str) -> bool {
        let id = self.function_named(name).filter(|_| self.may_be_graal);
        id.and_then(|id| self.functions[id].definition).is_some_and(|start| {
            let item = self.parser_at(start).item();
            matches!(item, Ok(Some(Item::Function(header))) if self.is_graal(&header))
        })
    }

    fn locate(&self, span: Span) -> Location {
        Location { origin: self.origin(span), ..Location::in_text(&self.text, span) }
    }
}
