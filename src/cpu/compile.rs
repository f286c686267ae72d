//! Takes a kernel through the vectoriser and code generation.

use std::sync::atomic::AtomicU64;
use std::time::Instant;

use super::kernel::CpuKernel;
use super::trampoline;
use super::variant::Kind;
use crate::codegen::llvm::Target;
use crate::codegen::vector::{self, MachineCode, Options};
use crate::ir::{Span, WARP_SIZE};
use crate::passes::vectorize::{self, Geometry, Specialization, VectorKernel, Wait};

/// Larger kernels are compiled only once.
const RIVALS_UP_TO: usize = 10_000;

/// The choices whose worth depends on the host and the data.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The most lanes to use.
    widest: u32,
    prefetch: bool,
}

pub struct Compiled {
    pub code: MachineCode,
    pub geometry: Geometry,
    pub prefetches: bool,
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

impl Compiled {
    /// Without a style, it takes the one that is quick to compile and seldom far from the best.
    pub fn new(source: &CpuKernel, kind: &Kind, style: Option<Style>) -> Result<Self, String> {
        let (started, target) =
            (Instant::now(), Target::host().map_err(|error| error.to_string())?);
        let vectorize = |widest: u32| {
            let launch = Specialization {
                block: kind.block,
                widest,
                buffers: &kind.buffers,
                pointer_type: source.program.module.pointer_type(),
                addresses: &source.program.addresses,
                shared: &source.shared,
            };
            vectorize::run(&source.ir, &launch)
        };
        let style = style.or_else(forced_style);
        let mut kernel = vectorize(style.map_or(WARP_SIZE, |style| style.widest));
        let mut rivals = Vec::new();
        if style.is_none() && kernel.size() < RIVALS_UP_TO {
            let may_narrow = !kind.has_aliases && kernel.lanes_are_independent();
            if may_narrow && kernel.scalars_win() {
                kernel = vectorize(1);
            }
            rivals = Style::rivals(source, &kernel, may_narrow, target);
        }
        let options = Options {
            target,
            handler: trampoline::handler(target),
            prefetch: style.is_some_and(|style| style.prefetch),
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
            prefetches: options.prefetch,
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

impl Style {
    fn rivals(
        source: &CpuKernel,
        first: &VectorKernel,
        may_narrow: bool,
        target: &Target,
    ) -> Vec<Self> {
        let mut limits = vec![WARP_SIZE, 2 * WARP_SIZE];
        // Four registers to a value hide the latency of arithmetic; more only spill.
        limits.extend((may_narrow && target.vector_bits() < 512).then_some(WARP_SIZE / 2));
        limits.extend((may_narrow && first.scalars_may_win()).then_some(1));
        let mut widths: Vec<u32> = limits
            .into_iter()
            .map(|limit| Geometry::choose(&source.ir, first.geometry.block, limit).lanes)
            .collect();
        widths.sort_unstable();
        widths.dedup();

        let [_, height, depth] = first.geometry.block;
        let plain = widths
            .iter()
            .filter(|&&lanes| lanes != first.geometry.lanes)
            .map(|&widest| Self { widest, prefetch: false });
        let fetching = widths
            .iter()
            .filter(|&&lanes| lanes > 1 && height * depth > 1)
            .map(|&widest| Self { widest, prefetch: true });
        plain.chain(fetching).collect()
    }
}

/// `SUNDA_CPU_LANES` fixes the limit on lanes, so that tests can reach the code of every width.
fn forced_style() -> Option<Style> {
    let widest: u32 = std::env::var("SUNDA_CPU_LANES").ok()?.parse().ok()?;
    (widest.is_power_of_two() && widest <= 2 * WARP_SIZE)
        .then_some(Style { widest, prefetch: widest > WARP_SIZE })
}
