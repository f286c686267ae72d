//! What a compiled Java method and the runtime both read and write. `docs/method-abi.md` specifies
//! it. Pointers are addresses on the device.

use bytemuck::{Pod, Zeroable};
use memoffset::offset_of;

/// A kernel that does not read [`Record::num_slots`] may assume this many.
pub const ASSUMED_SLOTS: u32 = 20_480;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ObjectHeader {
    pub mark: u64,
    pub class_id: u32,
    /// Of an array.
    pub length: i32,
}

/// The deoptimization record, which its slots follow.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Record {
    pub notice_safepoints: u64,
    pub deopt_occurred: i32,
    pub deopt_next_index: u32,
    pub num_slots: u32,
    pub deopt_span: u32,
    pub host_only: u64,
    pub cur_tlab_info: u64,
    pub alloc_info: u64,
    pub reserved: [u64; 2],
    pub never_ran_array: u64,
    pub padding: u64,
}

/// The start of a slot, which its saved registers follow.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Slot {
    pub work_item: u32,
    pub action_and_reason: i32,
    pub deopt_id: i32,
    pub s_count: u8,
    pub d_count: u8,
    pub stack_count: u16,
}

impl Slot {
    /// With its registers.
    pub fn bytes(&self) -> usize {
        let words = usize::from(self.s_count).div_ceil(2) + usize::from(self.d_count);
        size_of::<Self>() + 8 * (words + usize::from(self.stack_count))
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tlab {
    pub start: u64,
    pub top: u64,
    pub end: u64,
    pub last_good_top: u64,
    pub original_top: u64,
    pub reserved: u64,
    pub alloc_info: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct AllocationInfo {
    pub tlab_count: u64,
    pub alignment_reserve: u64,
    pub cur_tlab_infos: u64,
    pub pool_start: u64,
    pub pool_next: u64,
    pub pool_end: u64,
    pub eden_top: u64,
    pub eden_end: u64,
}

/// Packs a reason with the action "none".
pub const fn action_and_reason(reason: u32) -> i32 {
    !(reason << 3) as i32
}

/// Whether `code` packs one of HotSpot's actions with a reason other than "none".
pub fn is_failure(code: i32) -> bool {
    code < 0 && !code & 7 <= 4 && (1..=16).contains(&(!code >> 3 & 31))
}

/// A constant of `MethodAbi.java`, by its name there.
pub fn constant(name: &str) -> Option<usize> {
    Some(match name {
        "CLASS_ID" => offset_of!(ObjectHeader, class_id),
        "ARRAY_LENGTH" => offset_of!(ObjectHeader, length),
        "ARRAY_DATA" => size_of::<ObjectHeader>(),
        "NOTICE_SAFEPOINTS" => offset_of!(Record, notice_safepoints),
        "DEOPT_OCCURRED" => offset_of!(Record, deopt_occurred),
        "DEOPT_NEXT_INDEX" => offset_of!(Record, deopt_next_index),
        "NUM_SLOTS" => offset_of!(Record, num_slots),
        "DEOPT_SPAN" => offset_of!(Record, deopt_span),
        "CUR_TLAB_INFO" => offset_of!(Record, cur_tlab_info),
        "ALLOC_INFO" => offset_of!(Record, alloc_info),
        "NEVER_RAN_ARRAY" => offset_of!(Record, never_ran_array),
        "SLOTS" => size_of::<Record>(),
        "ASSUMED_SLOTS" => ASSUMED_SLOTS as usize,
        "SLOT_WORK_ITEM" => offset_of!(Slot, work_item),
        "SLOT_ACTION_AND_REASON" => offset_of!(Slot, action_and_reason),
        "FRAME_DEOPT_ID" => offset_of!(Slot, deopt_id),
        "FRAME_S_COUNT" => offset_of!(Slot, s_count),
        "FRAME_D_COUNT" => offset_of!(Slot, d_count),
        "FRAME_STACK_COUNT" => offset_of!(Slot, stack_count),
        "FRAME_REGISTERS" => size_of::<Slot>(),
        "TLAB_START" => offset_of!(Tlab, start),
        "TLAB_TOP" => offset_of!(Tlab, top),
        "TLAB_END" => offset_of!(Tlab, end),
        "TLAB_LAST_GOOD_TOP" => offset_of!(Tlab, last_good_top),
        "TLAB_ORIGINAL_TOP" => offset_of!(Tlab, original_top),
        "TLAB_ALLOC_INFO" => offset_of!(Tlab, alloc_info),
        "TLAB_BYTES" => size_of::<Tlab>(),
        "ALLOC_TLAB_COUNT" => offset_of!(AllocationInfo, tlab_count),
        "ALLOC_ALIGNMENT_RESERVE" => offset_of!(AllocationInfo, alignment_reserve),
        "ALLOC_CUR_TLAB_INFOS" => offset_of!(AllocationInfo, cur_tlab_infos),
        "ALLOC_POOL_START" => offset_of!(AllocationInfo, pool_start),
        "ALLOC_POOL_NEXT" => offset_of!(AllocationInfo, pool_next),
        "ALLOC_POOL_END" => offset_of!(AllocationInfo, pool_end),
        "ALLOC_EDEN_TOP" => offset_of!(AllocationInfo, eden_top),
        "ALLOC_EDEN_END" => offset_of!(AllocationInfo, eden_end),
        _ => return None,
    })
}
