//! The choices in compiling a kernel whose worth depends on the host, the data and its use.

use std::fmt;

use super::kernel::CpuKernel;
use crate::codegen::llvm::Target;
use crate::codegen::vector::Effort;
use crate::ir::{Cfg, WARP_SIZE};
use crate::passes::vectorize::{Geometry, VectorKernel};

/// From this many instructions, thorough compiling takes long enough to be noticed.
const NOTICEABLE: usize = 1000;
/// From this many, it takes seconds.
const LARGE: usize = 10_000;
/// Thorough compiling pays once each instruction runs for about this many threads.
const BREAK_EVEN: u64 = 3_000_000;
const ASSUMED_ITERATIONS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    /// The most lanes to use.
    pub widest: u32,
    pub effort: Effort,
    pub prefetch: bool,
}

impl Style {
    /// What gets a launch of so many threads done soonest, compiling included.
    pub fn first(source: &CpuKernel, kernel: &VectorKernel, threads: u64) -> Self {
        let (entry, cfg) = (&source.ir.entry, Cfg::new(&source.ir.entry));
        let goes_back = |block| {
            entry.blocks[block]
                .terminator
                .edges()
                .iter()
                .any(|edge| cfg.position(edge.target) <= cfg.position(block))
        };
        let may_repeat =
            cfg.order().iter().copied().any(goes_back) || !source.ir.functions.is_empty();
        let is_brief = match (may_repeat, kernel.size()) {
            (_, LARGE..) => true,
            (false, _) => threads < BREAK_EVEN,
            (true, NOTICEABLE..) => threads < BREAK_EVEN / ASSUMED_ITERATIONS,
            (true, _) => false,
        };
        Self {
            widest: kernel.geometry.lanes,
            effort: if is_brief { Effort::Quick } else { Effort::Thorough },
            prefetch: false,
        }
    }

    /// The other styles that may give faster code than `first`, which has this one.
    pub fn rivals(
        self,
        source: &CpuKernel,
        first: &VectorKernel,
        may_narrow: bool,
        target: &Target,
    ) -> Vec<Self> {
        let thorough = |widest, prefetch| Self { widest, effort: Effort::Thorough, prefetch };
        let mut limits = vec![WARP_SIZE];
        if first.size() < LARGE / 2 {
            limits.push(2 * WARP_SIZE);
            // Four registers to a value hide the latency of arithmetic; more only spill.
            limits.extend((may_narrow && target.vector_bits() < 512).then_some(WARP_SIZE / 2));
            limits
                .extend((may_narrow && (self.widest == 1 || first.scalars_may_win())).then_some(1));
        }
        let block = first.geometry.block;
        let mut widths: Vec<u32> = limits
            .into_iter()
            .map(|limit| Geometry::choose(&source.ir, block, limit).lanes)
            .collect();
        widths.sort_unstable();
        widths.dedup();

        let plain = widths.iter().map(|&lanes| thorough(lanes, false));
        let fetching =
            widths.iter().filter(|_| first.size() < LARGE / 2).map(|&lanes| thorough(lanes, true));
        plain.chain(fetching).filter(|&style| style != self).collect()
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let effort = if self.effort == Effort::Quick { "quick" } else { "thorough" };
        write!(
            f,
            "{} lanes, {effort}{}",
            self.widest,
            if self.prefetch { ", prefetching" } else { "" }
        )
    }
}

/// `SUNDA_CPU_LANES` fixes the limit on lanes, so that tests can reach the code of every width.
pub fn forced_style() -> Option<Style> {
    let widest: u32 = std::env::var("SUNDA_CPU_LANES").ok()?.parse().ok()?;
    let style = Style { widest, effort: Effort::Thorough, prefetch: widest > WARP_SIZE };
    (widest.is_power_of_two() && widest <= 2 * WARP_SIZE).then_some(style)
}
