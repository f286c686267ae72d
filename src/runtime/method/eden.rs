//! The memory that a launch's work-items allocate from, and its TLABs.

use bytemuck::Zeroable;

use crate::device::{Buffer, DeviceError};
use crate::passes::method::abi::{AllocationInfo, Tlab};

const TLAB_BYTES: std::ops::RangeInclusive<u64> = 16 << 10..=256 << 10;
/// A TLAB holds at least this many work-items' bytes, which bounds what is lost at its end.
const ITEMS_PER_TLAB: u64 = 8;
const RECORD_BYTES: u64 = size_of::<Tlab>() as u64;

#[derive(Clone, Copy)]
pub struct Eden {
    /// Those in use at one time.
    current: u64,
    total: u64,
    tlab_bytes: u64,
}

#[derive(Default)]
pub struct Allocated {
    /// How much of eden has been handed to TLABs.
    pub extent: u64,
    pub bytes: u64,
    pub overflows: u64,
}

impl Eden {
    /// Has room for `item_bytes` for each work-item, if that fits in `most` bytes.
    pub fn new(current: u64, items: u64, item_bytes: u64, most: u64) -> Self {
        let wanted = items.saturating_mul(item_bytes).min(most);
        let usual = (wanted / current.max(1) / 8).clamp(*TLAB_BYTES.start(), *TLAB_BYTES.end());
        let tlab_bytes = usual.max(item_bytes * ITEMS_PER_TLAB).min(most / current.max(1)) & !7;
        if wanted == 0 || current == 0 || tlab_bytes == 0 {
            return Self { current, total: 0, tlab_bytes: 0 };
        }
        let with_waste = wanted + wanted / (ITEMS_PER_TLAB - 1);
        let total = (with_waste.div_ceil(tlab_bytes) + current).min(most / tlab_bytes);
        Self { current, total, tlab_bytes }
    }

    pub fn bytes(&self) -> u64 {
        self.total * self.tlab_bytes
    }

    /// Of the allocation info, the pointers to the current TLABs, and the pool.
    pub fn table_bytes(&self) -> u64 {
        self.pool_offset() + self.total * RECORD_BYTES
    }

    fn pool_offset(&self) -> u64 {
        size_of::<AllocationInfo>() as u64 + 8 * self.current
    }

    /// The first contents of the tables, given their address and eden's.
    pub fn tables(&self, address: u64, start: u64) -> Vec<u8> {
        let (pool, filled) = (address + self.pool_offset(), self.current.min(self.total));
        let info = AllocationInfo {
            tlab_count: self.current,
            alignment_reserve: 0,
            cur_tlab_infos: address + size_of::<AllocationInfo>() as u64,
            pool_start: pool,
            pool_next: pool + filled * RECORD_BYTES,
            pool_end: pool + self.total * RECORD_BYTES,
            eden_top: start + filled * self.tlab_bytes,
            eden_end: start + self.bytes(),
        };
        let mut tables = bytemuck::bytes_of(&info).to_vec();
        for index in 0..self.current {
            let pointer = if index < filled { pool + index * RECORD_BYTES } else { 0 };
            tables.extend(pointer.to_le_bytes());
        }
        for start in (0..filled).map(|index| start + index * self.tlab_bytes) {
            let end = start + self.tlab_bytes;
            let (top, original_top, alloc_info) = (start, start, address);
            let tlab = Tlab { start, top, end, original_top, alloc_info, ..Tlab::zeroed() };
            tables.extend(bytemuck::bytes_of(&tlab));
        }
        tables
    }

    /// Reads the tables at `offset` after a launch. They may hold anything.
    pub fn settle(
        &self,
        memory: &dyn Buffer,
        offset: u64,
        start: u64,
    ) -> Result<Allocated, DeviceError> {
        let mut allocated = Allocated::default();
        if self.total == 0 {
            return Ok(allocated);
        }
        let (mut info, mut pool) =
            (AllocationInfo::zeroed(), vec![Tlab::zeroed(); self.total as _]);
        memory.read(offset, bytemuck::bytes_of_mut(&mut info))?;
        memory.read(offset + self.pool_offset(), bytemuck::cast_slice_mut(&mut pool))?;
        allocated.extent = info.eden_top.saturating_sub(start).min(self.bytes());
        for tlab in pool {
            let overflowed = tlab.top > tlab.end;
            let top = if overflowed { tlab.last_good_top } else { tlab.top };
            allocated.bytes += top.saturating_sub(tlab.original_top).min(self.tlab_bytes);
            allocated.overflows += u64::from(overflowed);
        }
        Ok(allocated)
    }
}
