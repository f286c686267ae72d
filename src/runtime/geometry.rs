//! From the grid that a caller asks for to the one that runs.

use super::Error;
use crate::device::{Arguments, Grid};
use crate::ir;
use crate::passes::usage::Usage;

/// The block of a kernel that leaves the choice to Sunda.
const DEFAULT_THREADS: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct GridRequest {
    pub extent: Extent,
    pub block: Option<[u32; 3]>,
    pub shared_bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Blocks([u32; 3]),
    /// A job size: at least this many threads, along x.
    Covering(u64),
}

/// What a kernel's code and directives say about the grids that it can run on.
#[derive(Clone, Copy, Debug, Default)]
pub struct GridRules {
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    pub reads_block_id: bool,
    pub reads_y_or_z: bool,
    pub uses_dynamic_shared: bool,
    /// The offset of the kernel's extent. With one, it runs exactly as many threads as a job has.
    pub extent: Option<usize>,
}

impl GridRules {
    pub fn new(kernel: &ir::Kernel, usage: &Usage) -> Self {
        Self {
            required_block: kernel.required_block,
            max_threads: kernel.max_threads,
            reads_block_id: usage.reads_block_id,
            reads_y_or_z: usage.reads_y_or_z_id,
            uses_dynamic_shared: usage.uses_dynamic_shared,
            extent: kernel.extent().map(|extent| extent.offset as usize),
        }
    }

    /// `None` is a launch with no work.
    #[inline]
    pub fn resolve(&self, kernel: &str, request: &GridRequest) -> Result<Option<Grid>, Error> {
        let refuse = |problem: String| Error::Argument(format!("kernel `{kernel}` {problem}"));
        let given = request.block.or(self.required_block);
        let (blocks, block) = match request.extent {
            Extent::Covering(0) => return Ok(None),
            Extent::Covering(threads) => self.cover(threads, given, request).map_err(refuse)?,
            Extent::Blocks(blocks) => {
                let hint = || refuse("names no block size; give one with Grid.withBlock".into());
                (blocks, given.ok_or_else(hint)?)
            }
        };
        let grid = Grid { blocks, block, shared_bytes: request.shared_bytes };
        grid.check()?;
        if let Some(required) = self.required_block.filter(|&required| required != block) {
            return Err(refuse(format!("requires blocks of {required:?}, not {block:?}")));
        }
        if let Some(most) = self.max_threads.filter(|&most| grid.threads_per_block() > most.into())
        {
            return Err(refuse(format!("allows {most} threads in a block, not {block:?}")));
        }
        Ok((grid.block_count() > 0).then_some(grid))
    }

    /// Tells a kernel that has an extent how many of the grid's threads were asked for.
    #[inline]
    pub fn supply_extent(
        &self,
        request: &GridRequest,
        grid: Grid,
        arguments: &mut Arguments,
    ) -> Result<(), Error> {
        let Some(offset) = self.extent else { return Ok(()) };
        let width = match request.extent {
            Extent::Covering(threads) => Some(threads),
            Extent::Blocks(_) => None,
        };
        Ok(grid.write_extent(width, &mut arguments.bytes[offset..])?)
    }

    /// Refuses wherever a guess would give a wrong answer silently.
    fn cover(
        &self,
        threads: u64,
        given: Option<[u32; 3]>,
        request: &GridRequest,
    ) -> Result<([u32; 3], [u32; 3]), String> {
        if self.extent.is_some() {
            return match given {
                Some(block) if block[1..] != [1, 1] => Err(format!(
                    "has work-groups of {block:?}, so a job size does not give its shape; use \
                     Grid.of(x, y, z)"
                )),
                _ => Ok(self.whole_blocks(threads, given)),
            };
        }
        if self.reads_y_or_z {
            return Err("reads a y or z id, so a job size does not give its shape; use \
                        Grid.of(x, y, z).withBlock(x, y, z)"
                .into());
        }
        if self.uses_dynamic_shared && request.shared_bytes == 0 {
            return Err("uses dynamic shared memory; give its size with \
                        Grid.of(blocks).withBlock(threads).withSharedBytes(bytes)"
                .into());
        }
        if !self.reads_block_id {
            let block = [threads.try_into().unwrap_or(u32::MAX), 1, 1];
            let limit = match given {
                Some(given) if given != block => format!("its block is {given:?}"),
                _ if block[0] > Grid::MAX_THREADS => {
                    format!("a block has at most {}", Grid::MAX_THREADS)
                }
                _ => return Ok(([1; 3], block)),
            };
            return Err(format!(
                "never reads its block's id, so its job is one block of {threads} threads, but \
                 {limit}; Grid.of launches any shape"
            ));
        }
        Ok(self.whole_blocks(threads, given))
    }

    fn whole_blocks(&self, threads: u64, given: Option<[u32; 3]>) -> ([u32; 3], [u32; 3]) {
        let width = DEFAULT_THREADS.min(self.max_threads.unwrap_or(u32::MAX));
        let block = given.unwrap_or([width, 1, 1]);
        let blocks = threads.div_ceil(block[0].max(1).into()).try_into().unwrap_or(u32::MAX);
        ([blocks, 1, 1], block)
    }
}
