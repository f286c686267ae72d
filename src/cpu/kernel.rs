//! A kernel, and its machine code for each kind of launch that it has seen.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use smallvec::SmallVec;

use super::launch::CpuLaunch;
use super::program::CpuProgram;
use super::trampoline;
use crate::codegen::llvm::{Feature, Target};
use crate::codegen::vector::{self, MachineCode, Options};
use crate::device::{self, Arguments, DeviceError, Grid, Kernel, Launch};
use crate::ir::{self, CompileError, Span};
use crate::passes::vectorize::{self, Geometry, SharedLayout, Specialization, Wait};

/// Static and dynamic together, as on an H100.
const MAX_SHARED_BYTES: u64 = 227 << 10;
/// For each thread, as on NVIDIA's GPUs.
const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// Past this many, the oldest is dropped.
const MAX_VARIANTS: usize = 32;

pub struct CpuKernel {
    pub program: Arc<CpuProgram>,
    pub ir: Arc<ir::Kernel>,
    pub shared: SharedLayout,
    variants: RwLock<Vec<Arc<Variant>>>,
}

/// The kernel for one block shape and one choice of the parameters that are buffers.
pub struct Variant {
    block: [u32; 3],
    buffers: SmallVec<[u32; 8]>,
    outcome: OnceLock<Result<Compiled, String>>,
    finished: (Mutex<()>, Condvar),
}

pub struct Compiled {
    pub code: MachineCode,
    pub geometry: Geometry,
    /// What threads wait for before each segment, and where in the source.
    pub waits: Vec<(Wait, Span)>,
    pub entry: usize,
    pub local_bytes: u32,
    pub stack_bytes: usize,
    /// Whether a block may wait for what another does.
    pub may_spin: bool,
    /// The fuel that a block took in the last launch, or zero.
    pub fuel_per_block: AtomicU64,
}

impl CpuKernel {
    pub fn new(program: Arc<CpuProgram>, ir: Arc<ir::Kernel>) -> Result<Self, DeviceError> {
        let shared = SharedLayout::new(&ir, program.module.globals());
        let local_bytes = ir.all_functions().map(|function| u64::from(function.frame_bytes)).sum();
        for (space, used, most) in [
            ("shared", shared.static_bytes, MAX_SHARED_BYTES),
            ("local", local_bytes, MAX_LOCAL_BYTES),
        ] {
            if used > most {
                let problem = format!(
                    "the kernel needs {used} bytes of {space} memory, and the limit is {most}"
                );
                return Err(CompileError::new(ir.span, problem).into());
            }
        }
        Ok(Self { program, ir, shared, variants: RwLock::default() })
    }

    fn variant(
        self: &Arc<Self>,
        block: [u32; 3],
        arguments: &Arguments,
    ) -> Result<Arc<Variant>, DeviceError> {
        let buffers = arguments.pointers.iter().map(|pointer| pointer.parameter);
        let find = |variants: &[Arc<Variant>]| {
            variants
                .iter()
                .find(|known| {
                    known.block == block && known.buffers.iter().copied().eq(buffers.clone())
                })
                .cloned()
        };
        if let Some(known) = find(&self.variants.read()) {
            return Ok(known);
        }
        let mut variants = self.variants.write();
        if let Some(known) = find(&variants) {
            return Ok(known);
        }
        let variant = Arc::new(Variant {
            block,
            buffers: buffers.collect(),
            outcome: OnceLock::new(),
            finished: Default::default(),
        });
        let (kernel, job) = (self.clone(), variant.clone());
        device::spawn_compiler(move || {
            let compiled = catch_unwind(AssertUnwindSafe(|| kernel.compile(&job)));
            job.outcome.get_or_init(|| {
                compiled.unwrap_or_else(|_| Err("the compiler failed; see standard error".into()))
            });
            let _held = job.finished.0.lock();
            job.finished.1.notify_all();
        })?;
        if variants.len() == MAX_VARIANTS {
            variants.remove(0);
        }
        variants.push(variant.clone());
        Ok(variant)
    }

    fn compile(&self, variant: &Variant) -> Result<Compiled, String> {
        let (started, target) =
            (Instant::now(), Target::host().map_err(|error| error.to_string())?);
        let launch = Specialization {
            block: variant.block,
            // Four registers to a value hide the latency of arithmetic, and leave enough free.
            widest: if let Ok(w) = std::env::var("SUNDA_LANES") {
                w.parse().unwrap()
            } else if target.has(Feature::Avx512) {
                64
            } else {
                32
            },
            buffers: &variant.buffers,
            pointer_type: self.program.module.pointer_type(),
            addresses: &self.program.addresses,
            shared: &self.shared,
        };
        let kernel = vectorize::run(&self.ir, &launch);
        let options = Options {
            target,
            handler: trampoline::handler(target),
            argument_bytes: self.ir.argument_bytes(),
            static_shared_bytes: self.shared.static_bytes,
        };
        let code = vector::compile(&kernel, &options).map_err(|error| error.to_string())?;
        log::debug!(
            "generated code for {} with block {:?}: {} lanes, {} segments, in {:.1?}",
            self.ir.name,
            variant.block,
            kernel.geometry.lanes,
            kernel.segments.len(),
            started.elapsed()
        );
        let sizes = kernel.segments.iter().map(|segment| segment.function.values.len());
        let largest = if code.entries.len() == 1 { sizes.sum() } else { sizes.max().unwrap_or(0) };
        Ok(Compiled {
            code,
            geometry: kernel.geometry,
            waits: kernel.segments.iter().map(|segment| (segment.wait, segment.span)).collect(),
            entry: kernel.entry,
            local_bytes: kernel.local_bytes,
            // Room for every value to be spilled several times over. Untouched pages cost nothing.
            stack_bytes: (largest * 8192).next_power_of_two().max(4 << 20),
            may_spin: kernel.segments.iter().any(|segment| segment.wait == Wait::Yield),
            fuel_per_block: AtomicU64::new(0),
        })
    }
}

impl Variant {
    /// Gives `None` if the code is not ready within `patience`.
    pub fn compiled(&self, patience: Duration) -> Result<Option<&Compiled>, DeviceError> {
        if self.outcome.get().is_none() {
            self.finished.1.wait_while_for(
                &mut self.finished.0.lock(),
                |()| self.outcome.get().is_none(),
                patience,
            );
        }
        let outcome = self.outcome.get().map(Result::as_ref).transpose();
        outcome
            .map_err(|problem| DeviceError::Internal(format!("could not generate code: {problem}")))
    }
}

impl Kernel for CpuKernel {
    fn launch(
        self: Arc<Self>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<Box<dyn Launch>, DeviceError> {
        let shared_bytes = self.shared.static_bytes + u64::from(grid.shared_bytes);
        if shared_bytes > MAX_SHARED_BYTES {
            let problem = format!(
                "a block has at most {MAX_SHARED_BYTES} bytes of shared memory, not {shared_bytes}"
            );
            return Err(DeviceError::InvalidArgument(problem));
        }
        let variant = self.variant(grid.block, &arguments)?;
        Ok(Box::new(CpuLaunch::new(self, variant, grid, arguments)?))
    }
}
