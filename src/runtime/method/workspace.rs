//! The one buffer that holds a launch's record, tables, image and eden, in that order.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::MethodKernel;
use super::eden::{Allocated, Eden};
use crate::device::{Buffer, DeviceError};
use crate::passes::method::abi::{ASSUMED_SLOTS, AllocationInfo, Record};

/// More slots mean fewer waves, but a GPU must zero them all.
const SLOT_BYTES: u64 = 16 << 20;
/// The image and eden return to Java as one array.
const OBJECT_BYTES: u64 = i32::MAX as u64 - 64;
const CACHE_LINE: u64 = 64;

/// What the caller of a launch asks for.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub image_bytes: u64,
    pub slot_bytes: u32,
    /// Without one, `slot_bytes` is only an upper bound to a kernel that knows its own span.
    pub has_oop_map: bool,
    pub tlabs: u32,
    pub bytes_per_item: u32,
    /// Whether every saved frame is wanted, or only the lowest work-item's.
    pub all_frames: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Cells {
    pub result: u64,
    pub failure: u64,
    pub safepoint_flag: u64,
}

/// Offsets are from the start of `memory`.
pub struct Workspace {
    pub memory: Arc<dyn Buffer>,
    /// As it is before each wave.
    pub record: Record,
    pub cells: u64,
    pub never_ran: u64,
    pub image: u64,
    tables: u64,
    eden: Eden,
    eden_start: u64,
}

impl Workspace {
    pub fn new(kernel: &MethodKernel, items: u64, needs: &Needs) -> Result<Self, DeviceError> {
        let items = if kernel.binding.record.is_some() { items } else { 0 };
        let roomy = if kernel.record_use.reads_slot_count { SLOT_BYTES } else { 0 };
        let slots = (roomy / u64::from(needs.slot_bytes)).max(ASSUMED_SLOTS.into()).min(items);
        let allocating = if kernel.record_use.may_allocate { items } else { 0 };
        let room = OBJECT_BYTES.saturating_sub(needs.image_bytes);
        let eden = Eden::new(needs.tlabs.into(), allocating, needs.bytes_per_item.into(), room);

        let mut end = size_of::<Record>() as u64 + slots * u64::from(needs.slot_bytes);
        let sizes = [size_of::<Cells>() as u64, eden.table_bytes(), items, needs.image_bytes];
        let [cells, tables, never_ran, image] = sizes.map(|bytes| {
            let start = end.next_multiple_of(CACHE_LINE);
            end = start + bytes;
            start
        });
        let memory = kernel.device.allocate(end + eden.bytes())?;
        let base = memory.address();
        let record = Record {
            notice_safepoints: base + cells + memoffset::offset_of!(Cells, safepoint_flag) as u64,
            num_slots: slots as u32,
            deopt_span: needs.slot_bytes,
            cur_tlab_info: base + tables + size_of::<AllocationInfo>() as u64,
            alloc_info: base + tables,
            never_ran_array: base + never_ran,
            ..Record::zeroed()
        };
        memory.write(0, bytemuck::bytes_of(&record))?;
        memory.write(cells, bytemuck::bytes_of(&Cells { failure: u64::MAX, ..Cells::zeroed() }))?;
        memory.write(tables, &eden.tables(base + tables, base + end))?;
        log::debug!(
            "image of {} bytes, {slots} slots of {} bytes, eden of {} bytes",
            needs.image_bytes,
            needs.slot_bytes,
            eden.bytes()
        );
        Ok(Self { memory, record, cells, never_ran, image, tables, eden, eden_start: end })
    }

    pub fn address(&self, offset: u64) -> u64 {
        self.memory.address() + offset
    }

    pub fn read<T: Pod>(&self, offset: u64) -> Result<T, DeviceError> {
        let mut value = T::zeroed();
        self.memory.read(offset, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn settle_eden(&self) -> Result<Allocated, DeviceError> {
        self.eden.settle(&*self.memory, self.tables, self.address(self.eden_start))
    }
}
