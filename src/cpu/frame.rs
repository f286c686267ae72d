//! The memory in which one block at a time runs.

use std::io;

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

use crate::codegen::vector::abi::{Frame, Window};

/// A [`Frame`], followed by what a kernel's layout adds.
pub struct FrameMemory(MmapMut);

impl FrameMemory {
    pub fn new(bytes: usize) -> io::Result<Self> {
        MmapOptions::new().len(bytes.max(size_of::<Frame>())).no_reserve_swap().map_anon().map(Self)
    }

    pub fn capacity(&self) -> usize {
        self.0.len()
    }

    pub fn address(&mut self, offset: usize) -> *mut u8 {
        self.0.as_mut_ptr().wrapping_add(offset)
    }

    pub fn header(&mut self) -> &mut Frame {
        // SAFETY: the mapping is aligned to a page and long enough, and any bytes are a `Frame`.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }

    pub fn slice<T: Pod>(&mut self, offset: usize, count: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0[offset..][..count * size_of::<T>()])
    }

    pub fn windows(&mut self, offset: usize, count: usize) -> &mut [Window] {
        let words = self.slice::<u64>(offset, count * size_of::<Window>() / 8);
        // SAFETY: a `Window` is four words, any of which may hold anything.
        unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), count) }
    }
}
