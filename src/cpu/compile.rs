//! Takes a kernel through the vectoriser and code generation.

use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::kernel::CpuKernel;
use super::trampoline;
use super::variant::Kind;
use crate::codegen::llvm::Target;
use crate::codegen::vector::{self, MachineCode, Options};
use crate::ir::Span;
use crate::passes::vectorize::{self, Geometry, Specialization, Wait};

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
    /// The other limits on lanes that may give faster code.
    pub other_widths: Vec<u32>,
    /// The fuel that a block took in the last launch, or zero.
    pub fuel_per_block: AtomicU64,
}

impl Compiled {
    pub fn new(source: &CpuKernel, kind: &Kind, widest: u32) -> Result<Self, String> {
        let (started, target) =
            (Instant::now(), Target::host().map_err(|error| error.to_string())?);
        let launch = Specialization {
            block: kind.block,
            widest,
            buffers: &kind.buffers,
            has_aliases: kind.has_aliases,
            pointer_type: source.program.module.pointer_type(),
            addresses: &source.program.addresses,
            shared: &source.shared,
        };
        let kernel = vectorize::run(&source.ir, &launch);
        let options = Options {
            target,
            handler: trampoline::handler(target),
            argument_bytes: source.ir.argument_bytes(),
            static_shared_bytes: source.shared.static_bytes,
        };
        let code = vector::compile(&kernel, &options).map_err(|error| error.to_string())?;
        log::debug!(
            "generated code for {} with block {:?}: {} lanes, {} segments, in {:.1?}",
            source.ir.name,
            kind.block,
            kernel.geometry.lanes,
            kernel.segments.len(),
            started.elapsed()
        );
        let sizes = kernel.segments.iter().map(|segment| segment.function.values.len());
        let largest = if code.entries.len() == 1 { sizes.sum() } else { sizes.max().unwrap_or(0) };
        Ok(Self {
            code,
            geometry: kernel.geometry,
            waits: kernel.segments.iter().map(|segment| (segment.wait, segment.span)).collect(),
            entry: kernel.entry,
            local_bytes: kernel.local_bytes,
            // Room for every value to be spilled several times over. Untouched pages cost nothing.
            stack_bytes: (largest * 8192).next_power_of_two().max(4 << 20),
            may_spin: kernel.segments.iter().any(|segment| segment.wait == Wait::Yield),
            other_widths: vectorize::other_widths(
                &source.ir,
                &kernel,
                &launch,
                target.vector_bits(),
            ),
            fuel_per_block: AtomicU64::new(0),
        })
    }
}
