//! The IR as PTX, through LLVM's NVPTX target, for programs that a driver cannot read itself.
//!
//! Addresses in shared, constant and argument memory are offsets from zero, as on the CPU. A
//! program with 32-bit pointers also keeps the CPU's windows for those spaces, and reaches its
//! buffers through [`Hidden::Arena`].

mod atomics;
mod function;
mod kernel;
mod memory;
mod printf;
mod report;
mod threads;
mod variables;

pub use report::{Cause, Report};
pub use variables::Place;

use self::variables::Variables;
use super::dump::{Dump, Stage};
use super::llvm::{self, Builder, Function, OptLevel, Target, Value};
use crate::ir::{self, CompileError, GlobalId, Span};

/// The architectures that PTX 8.0, the version of CUDA 12.0, can name.
const ARCHITECTURES: [u32; 14] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90];

/// The driver optimises in earnest. This only turns the copy of the arguments into registers.
const PIPELINE: &str =
    "globaldce,deadargelim,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)";

/// LLVM's numbers for PTX's state spaces.
mod space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const SHARED: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const LOCAL: u32 = 5;
}

/// A module that any driver from CUDA 12.0 on can load.
pub struct Ptx {
    pub text: String,
    /// One for each kernel that was given, in order.
    pub entries: Vec<Result<Entry, CompileError>>,
    variables: Variables,
}

/// How to launch one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub symbol: String,
    /// All shared memory is dynamic, so a launch asks for this much more.
    pub shared_bytes: u32,
    /// Each is one more 64-bit parameter, after the kernel's own.
    pub hidden: Vec<Hidden>,
}

/// What the device passes besides the caller's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// The address of [`Report::BYTES`] zeroed bytes, aligned to 8, for [`Report::read`].
    Status,
    /// The address that a 32-bit pointer below [`Ptx::arena_end`] counts from, aligned to 16.
    Arena,
}

impl Ptx {
    /// Where a global or constant variable lies.
    pub fn variable(&self, id: GlobalId) -> Option<Place<'_>> {
        self.variables.place(id)
    }

    /// What to write into the variables once the module is loaded, given each symbol's address.
    /// PTX itself could spell neither a cycle of pointers nor a large variable cheaply.
    pub fn initializers<E>(
        &self,
        address_of: impl FnMut(&str) -> Result<u64, E>,
    ) -> Result<Vec<(Place<'_>, Vec<u8>)>, E> {
        self.variables.initializers(address_of)
    }

    /// With 32-bit pointers, the first address that is not left to a launch's buffers.
    pub fn arena_end(&self) -> u64 {
        self.variables.small_start
    }
}

/// Compiles kernels of `module` that have been through `passes::prepare`, for a GPU of a compute
/// capability such as 86. It needs a deep stack.
pub fn compile(
    module: &dyn ir::Module,
    kernels: &[&ir::Kernel],
    capability: u32,
) -> Result<Ptx, CompileError> {
    let whole = |problem: String| CompileError::new(Span::default(), problem);
    let internal = |error: llvm::Error| whole(error.to_string());
    let Some(architecture) = ARCHITECTURES.into_iter().rfind(|&known| known <= capability) else {
        return Err(whole(format!("expected a GPU of sm_50 or later, found sm_{capability}")));
    };
    let variables = Variables::new(module)?;
    let target = Target::nvptx(architecture).map_err(internal)?;
    let mut code = llvm::Module::new(&target);
    let entries = {
        let b = &code.builder();
        let shared_align = module.globals().values().filter(|g| g.space == ir::Space::Shared);
        let shared_align = shared_align.fold(16, |align, global| global.align.max(align));
        let unit = Unit {
            b,
            target: &target,
            architecture,
            module,
            variables: &variables,
            banks: variables.declare(b),
            shared: b.variable("sunda_shared", space::SHARED, None, shared_align),
            report: report::define(b),
        };
        kernels.iter().enumerate().map(|(index, kernel)| unit.kernel(index, kernel)).collect()
    };
    if cfg!(debug_assertions) {
        code.verify().map_err(internal)?;
    }
    target.optimize(&mut code, PIPELINE).map_err(internal)?;
    let text = target.assembly(&code, OptLevel::Default).map_err(internal)?;
    let dump = Dump::new(|| format!("sm_{architecture}"));
    dump.add(Stage::Ir, || Ok(kernels.iter().map(ToString::to_string).collect()))
        .and_then(|()| dump.add(Stage::Llvm, || Ok(code.to_string())))
        .and_then(|()| dump.add(Stage::Ptx, || Ok(text.clone())))
        .map_err(internal)?;
    Ok(Ptx { text, entries, variables })
}

/// What all kernels of a module share while they are emitted.
struct Unit<'a, 'm> {
    b: &'a Builder<'m>,
    target: &'a Target,
    architecture: u32,
    module: &'a dyn ir::Module,
    variables: &'a Variables,
    /// The address of each of the variables' banks.
    banks: Vec<Value<'m>>,
    shared: Value<'m>,
    report: Function<'m>,
}

impl Unit<'_, '_> {
    fn has_small_pointers(&self) -> bool {
        self.module.pointer_type() == ir::Type::I32
    }
}

/// A name that PTX takes, and that a person can still recognise in a profiler.
fn symbol(kind: &str, number: usize, name: &str) -> String {
    let plain: String = name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
    format!("{kind}{number}_{plain:.200}")
}
