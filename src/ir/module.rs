//! What a front end offers: a module's variables, and its kernels one at a time.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{CompileError, Function, Location, Space, Span, Type};

/// A function's number within its module, the same for every kernel that reaches it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "f");

impl FunctionId {
    /// The value of a pointer to the function. It fits 32 bits and is never null.
    pub fn address(self) -> u64 {
        (u64::from(self.0) + 1) * 8
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

/// A parsed program. Kernels are lowered on demand, so one that is unused or unsupported costs
/// the others nothing.
pub trait Module: Send + Sync {
    /// In the order of the source.
    fn kernel_names(&self) -> Vec<String>;

    /// Every variable with a fixed address, also those declared inside functions.
    fn globals(&self) -> &PrimaryMap<GlobalId, Global>;

    /// The type of a global or generic pointer as the program holds it: `I32` or `I64`.
    fn pointer_type(&self) -> Type;

    /// Lowers one of [`Module::kernel_names`], with every function that it may call.
    fn lower(&self, name: &str) -> Result<Kernel, CompileError>;

    /// A kernel's parameters and limits, with an entry that only mentions the ids and variables
    /// which the real one may read. It may succeed where [`Module::lower`] does not.
    fn outline(&self, name: &str) -> Result<Kernel, CompileError> {
        self.lower(name)
    }

    /// The source, if it is in the language that NVIDIA's driver reads.
    fn driver_text(&self) -> Option<&str> {
        None
    }

    /// Whether Graal's PTX back end wrote this kernel, which then makes sense only as a Java method.
    fn is_graal_ptx(&self, _name: &str) -> bool {
        false
    }

    fn locate(&self, span: Span) -> Location;
}

/// A variable in [`Space::Global`], [`Space::Constant`] or [`Space::Shared`].
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub space: Space,
    /// In bytes. `None` names the launch's dynamic shared memory.
    pub size: Option<u64>,
    pub align: u32,
    /// The first bytes. The rest are zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub span: Span,
}

/// Writes `bytes` bytes of `(address of symbol + addend) >> shift` at `offset` in a variable.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub bytes: u8,
    pub shift: u8,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    /// A variable's address within its own space.
    Global(GlobalId),
    /// A variable's generic address.
    Generic(GlobalId),
    Function(FunctionId),
}

/// An entry point with everything that it may call.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Takes no values: it loads its parameters from [`Space::Argument`].
    pub entry: Function,
    /// All direct callees, and all that an indirect call may reach.
    pub functions: BTreeMap<FunctionId, Function>,
    /// The only block shape that the kernel may run with.
    pub required_block: Option<[u32; 3]>,
    /// The most threads that a block may have.
    pub max_threads: Option<u32>,
    pub span: Span,
}

impl Kernel {
    /// The entry, then the other functions.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        std::iter::once(&self.entry).chain(self.functions.values())
    }

    /// The parameter of type [`ParameterType::Extent`], if the kernel counts its own threads.
    pub fn extent(&self) -> Option<&Parameter> {
        self.parameters.last().filter(|last| last.ty == ParameterType::Extent)
    }

    /// The parameters that a caller knows of.
    pub fn declared_parameters(&self) -> &[Parameter] {
        &self.parameters[..self.parameters.len() - usize::from(self.extent().is_some())]
    }

    /// The size of [`Space::Argument`].
    pub fn argument_bytes(&self) -> u32 {
        self.parameters.last().map_or(0, |last| last.offset + last.size)
    }
}

/// A kernel parameter. Each lies at the next multiple of its alignment in [`Space::Argument`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: ParameterType,
    pub offset: u32,
    pub size: u32,
}

impl Parameter {
    /// The offset in an extent of the `I32` number of threads along x.
    pub const EXTENT_WIDTH: u32 = 0;
    /// The offset in an extent of the `I32` number of the launch's dimensions.
    pub const EXTENT_DIMENSIONS: u32 = 4;

    /// The extent that follows parameters which end at `end`.
    pub fn extent(end: u32) -> Self {
        let (name, ty) = ("extent".into(), ParameterType::Extent);
        Self { name, ty, offset: end.next_multiple_of(8), size: 8 }
    }
}

/// What the declaration of a parameter says about its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterType {
    /// An integer, or a pointer that is not marked as one.
    Integer,
    Float,
    /// A scalar of no declared kind.
    Bits,
    /// A declared pointer into a space.
    Pointer(Space),
    /// A struct or array, passed by value.
    Aggregate,
    /// The exact size of the launch, which may end inside its last block. It is the last
    /// parameter, and the runtime supplies it. The kernel itself ends the threads past that size.
    Extent,
}
