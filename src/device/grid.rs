//! The shape of a launch.

use super::DeviceError;
use crate::ir::Parameter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl Grid {
    pub const MAX_THREADS: u32 = 1024;
    pub const MAX_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

    pub fn block_count(&self) -> u64 {
        volume(self.blocks)
    }

    pub fn threads_per_block(&self) -> u64 {
        volume(self.block)
    }

    /// Fills in a kernel's [`Kernel::extent`](crate::ir::Kernel::extent). Without a `width`, all
    /// blocks are whole.
    pub fn write_extent(&self, width: Option<u64>, extent: &mut [u8]) -> Result<(), DeviceError> {
        let sizes =
            [0, 1, 2].map(|axis| u64::from(self.blocks[axis]) * u64::from(self.block[axis]));
        if sizes[0] > u32::MAX.into() {
            let problem = format!("a grid has at most {} work-items along x", u32::MAX);
            return Err(DeviceError::InvalidArgument(problem));
        }
        let dimensions = sizes.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
        for (offset, value) in [
            (Parameter::EXTENT_WIDTH, width.unwrap_or(sizes[0]) as u32),
            (Parameter::EXTENT_DIMENSIONS, dimensions as u32),
        ] {
            extent[offset as usize..][..4].copy_from_slice(&value.to_le_bytes());
        }
        Ok(())
    }

    /// Applies the limits that hold on every device.
    pub fn check(&self) -> Result<(), DeviceError> {
        let problem = if !(1..=Self::MAX_THREADS.into()).contains(&self.threads_per_block()) {
            format!("a block has 1 to {} threads, not {:?}", Self::MAX_THREADS, self.block)
        } else if self.blocks.iter().zip(Self::MAX_BLOCKS).any(|(&count, most)| count > most) {
            format!("a grid has at most {:?} blocks, not {:?}", Self::MAX_BLOCKS, self.blocks)
        } else {
            return Ok(());
        };
        Err(DeviceError::InvalidArgument(problem))
    }
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().fold(1, |volume, size| volume.saturating_mul(size.into()))
}
