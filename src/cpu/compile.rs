//! Takes a kernel through the vectoriser and code generation.

use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::kernel::CpuKernel;
use super::style::{Style, forced_style};
use super::trampoline;
use super::variant::Kind;
use crate::codegen::llvm::Target;
use crate::codegen::vector::{self, MachineCode, Options};
use crate::device::journal::{self, Note};
use crate::ir::{Span, WARP_SIZE};
use crate::passes::vectorize::{self, Geometry, Specialization, VectorKernel, Wait};

#[derive(Clone, Copy)]
pub enum Purpose {
    FirstLaunch { threads: u64 },
    Rival(Style),
}

pub struct Compiled {
    pub code: MachineCode,
    pub geometry: Geometry,
    pub style: Style,
    /// About how many instructions the kernel has.
    pub size: usize,
    /// What threads wait for before each segment, and where in the source.
    pub waits: Vec<(Wait, Span)>,
    pub entry: usize,
    pub local_bytes: u32,
    pub stack_bytes: usize,
    /// Whether a block may wait for what another does.
    pub may_spin: bool,
    /// The other ways to compile that may give faster code.
    pub rivals: Vec<Style>,
    /// The fuel that a block took in the last launch, or zero.
    pub fuel_per_block: AtomicU64,
}

pub fn vectorize(source: &CpuKernel, kind: &Kind, widest: u32) -> VectorKernel {
    let launch = Specialization {
        block: kind.block,
        widest,
        buffers: &kind.buffers,
        pointer_type: source.program.module.pointer_type(),
        addresses: &source.program.addresses,
        shared: &source.shared,
    };
    vectorize::run(&source.ir, &launch)
}

impl Compiled {
    pub fn new(source: &CpuKernel, kind: &Kind, purpose: Purpose) -> Result<Self, String> {
        let (started, target) =
            (Instant::now(), Target::host().map_err(|error| error.to_string())?);
        let vectorize = |widest| vectorize(source, kind, widest);
        let (kernel, style, rivals) = match (forced_style(), purpose) {
            (Some(style), _) | (_, Purpose::Rival(style)) => {
                (vectorize(style.widest), style, Vec::new())
            }
            (None, Purpose::FirstLaunch { threads }) => {
                let kernel = vectorize(WARP_SIZE);
                let may_narrow = !kind.has_aliases && kernel.lanes_are_independent();
                let kernel = if may_narrow && kernel.scalars_win() { vectorize(1) } else { kernel };
                let style = Style::first(source, &kernel, threads);
                let rivals = style.rivals(source, &kernel, may_narrow, target);
                (kernel, style, rivals)
            }
        };
        let options = Options {
            name: &source.ir.name,
            target,
            handler: trampoline::handler(target),
            effort: style.effort,
            prefetch: style.prefetch,
            argument_bytes: source.ir.argument_bytes(),
            static_shared_bytes: source.shared.static_bytes,
        };
        let code = vector::compile(&kernel, &options).map_err(|error| error.to_string())?;
        log::debug!(
            "generated code for {} with block {:?}: {style}, {} segments, in {:.1?}",
            source.ir.name,
            kind.block,
            kernel.segments.len(),
            started.elapsed()
        );
        journal::write(|| Note::compiled("machine code", &source.ir.name, "CPU".into(), started));
        let sizes = kernel.segments.iter().map(|segment| segment.function.values.len());
        let largest = if code.entries.len() == 1 { sizes.sum() } else { sizes.max().unwrap_or(0) };
        Ok(Self {
            code,
            geometry: kernel.geometry,
            style,
            size: kernel.size(),
            waits: kernel.segments.iter().map(|segment| (segment.wait, segment.span)).collect(),
            entry: kernel.entry,
            local_bytes: kernel.local_bytes,
            // Room for every value to be spilled several times over. Untouched pages cost nothing.
            stack_bytes: (largest * 8192).next_power_of_two().max(4 << 20),
            may_spin: kernel.segments.iter().any(|segment| segment.wait == Wait::Yield),
            rivals,
            fuel_per_block: AtomicU64::new(0),
        })
    }
}
