//! A launch of a method.
//!
//! A kernel that can deoptimize runs in waves of no more work-items than the record has slots, so
//! that none can find the slots full. A wave starts at the first block that has work left.

use std::ops::Range;
use std::sync::Arc;

use memoffset::offset_of;
use smallvec::smallvec;

use super::MethodKernel;
use super::workspace::{Cells, Needs, Workspace};
use crate::device::{self, Arguments, Chunks, Grid, Guest, HostMemory, Memory, Pointer, Progress};
use crate::passes::method::abi::{ObjectHeader, Record, Slot};
use crate::runtime::{Error, Extent, GridRequest};

/// A primitive array that stays where it is. It is the host's span of the same index.
pub struct GuestArray {
    pub class_id: u32,
    pub length: i32,
}

/// What a launch leaves.
pub struct Ending {
    /// Of the image and the part of eden behind it that may hold objects.
    pub object_bytes: usize,
    pub result: u64,
    /// `work-item << 32 | action and reason` for the lowest failure without a frame, or all ones.
    pub failure: u64,
    /// In the order of their work-items.
    pub slots: Vec<u8>,
}

pub struct MethodLaunch {
    kernel: Arc<MethodKernel>,
    needs: Needs,
    grid: Grid,
    pub work_items: u64,
    pub guest_addresses: Vec<u64>,
    workspace: Workspace,
    arguments: Arguments,
    running: Option<(Box<dyn device::Launch>, Range<u32>)>,
    /// All blocks below this are done.
    next_block: u32,
    /// No block from this on has been launched.
    frontier: u32,
    wave_blocks: u32,
    slots: Vec<u8>,
    deoptimizations: u64,
}

impl MethodLaunch {
    pub fn new(
        kernel: Arc<MethodKernel>,
        request: &GridRequest,
        needs: Needs,
    ) -> Result<Self, Error> {
        let empty = Grid { blocks: [0, 1, 1], block: [1; 3], shared_bytes: 0 };
        let grid = kernel.rules.resolve(&kernel.name, request)?.unwrap_or(empty);
        let threads = grid.block_count().saturating_mul(grid.threads_per_block());
        let refuse = |problem| Err(Error::Argument(format!("kernel `{}` {problem}", kernel.name)));
        if threads > 1 << 31 {
            return refuse("is a Java method, which has at most 2^31 work-items");
        }
        let is_a_line = grid.blocks[1..] == [1, 1] && grid.block[1..] == [1, 1];
        if !is_a_line && (kernel.binding.record.is_some() || kernel.is_stream()) {
            return refuse("numbers its work-items along x, so its grid cannot have a y or z");
        }
        let work_items = match request.extent {
            Extent::Covering(job) => job,
            Extent::Blocks(_) => threads,
        };
        log::debug!("launching the method `{}`: range={work_items}", kernel.name);
        let workspace = Workspace::new(&kernel, threads, &needs)?;
        let bytes = smallvec![0; kernel.argument_bytes];
        let mut arguments = Arguments { bytes, ..Default::default() };
        kernel.rules.supply_extent(request, grid, &mut arguments)?;
        Ok(Self {
            guest_addresses: kernel.device.guest_addresses(workspace.address(workspace.image)),
            kernel,
            needs,
            grid,
            work_items,
            workspace,
            arguments,
            running: None,
            next_block: 0,
            frontier: 0,
            wave_blocks: u32::MAX,
            slots: Vec::new(),
            deoptimizations: 0,
        })
    }

    pub fn image_address(&self) -> u64 {
        self.workspace.address(self.workspace.image)
    }

    /// Takes the image, and the bits of each argument that the kernel is passed.
    pub fn load(
        &mut self,
        image: Chunks,
        bits: &[u64],
        guests: &[GuestArray],
    ) -> Result<(), Error> {
        let (kernel, space) = (self.kernel.clone(), &self.workspace);
        space.memory.write_chunks(space.image, self.needs.image_bytes as usize, image)?;
        let result = space.address(space.cells + offset_of!(Cells, result) as u64);
        let parameters = kernel.binding.passed.iter().chain(&kernel.binding.result);
        for (parameter, bits) in parameters.zip(bits.iter().chain([&result])) {
            log::debug!("  `{}` = {bits:#x}", parameter.name);
            let (offset, size) = (parameter.offset as usize, parameter.size as usize);
            self.arguments.bytes[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        if let Some((parameter, _)) = kernel.binding.record {
            let memory = Memory::Device(space.memory.clone());
            self.arguments.pointers.push(Pointer { parameter, memory });
        }
        let guest = |(&GuestArray { class_id, length }, &address)| {
            log::debug!("  an array of {length} elements stays in place, at {address:#x}");
            Guest { address, header: bytemuck::cast(ObjectHeader { mark: 0, class_id, length }) }
        };
        self.arguments.guests = Some(guests.iter().zip(&self.guest_addresses).map(guest).collect());
        let failure = space.address(space.cells + offset_of!(Cells, failure) as u64);
        self.set(kernel.hidden.never_ran, space.record.never_ran_array);
        self.set(kernel.hidden.failure, failure);
        self.set(kernel.hidden.total_blocks, self.grid.blocks[0].into());
        Ok(())
    }

    fn set(&mut self, offset: u32, bits: u64) {
        self.arguments.bytes[offset as usize..][..8].copy_from_slice(&bits.to_le_bytes());
    }

    /// Runs one slice.
    pub fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Progress, Error> {
        if self.next_block < self.grid.blocks[0] {
            let (mut work, blocks) = self.running.take().map_or_else(|| self.start_wave(), Ok)?;
            match work.advance(host).map_err(|error| self.kernel.explain(error))? {
                Progress::Unfinished => self.running = Some((work, blocks)),
                Progress::Finished => self.end_wave(blocks)?,
            }
        }
        let is_finished = self.next_block == self.grid.blocks[0];
        Ok(if is_finished { Progress::Finished } else { Progress::Unfinished })
    }

    fn start_wave(&mut self) -> Result<(Box<dyn device::Launch>, Range<u32>), Error> {
        let (first, width) = (self.next_block, self.grid.block[0]);
        let mut grid = self.grid;
        if self.kernel.binding.record.is_some() {
            self.wave_blocks = self.wave_blocks.min(self.workspace.record.num_slots / width);
            grid.blocks[0] = self.wave_blocks.min(grid.blocks[0] - first);
            let frontier = if first < self.frontier { self.frontier * width } else { 0 };
            self.set(self.kernel.hidden.first_block, first.into());
            self.set(self.kernel.hidden.frontier, frontier.into());
        }
        let work = self.kernel.code.clone().launch(grid, self.arguments.clone());
        Ok((work.map_err(|error| self.kernel.explain(error))?, first..first + grid.blocks[0]))
    }

    fn end_wave(&mut self, blocks: Range<u32>) -> Result<(), Error> {
        (self.next_block, self.frontier) = (blocks.end, self.frontier.max(blocks.end));
        self.wave_blocks = self.wave_blocks.saturating_mul(2);
        if self.kernel.binding.record.is_none() {
            return Ok(());
        }
        let Record { deopt_occurred, deopt_next_index: claimed, .. } = self.workspace.read(0)?;
        if (deopt_occurred, claimed) == (0, 0) {
            return Ok(());
        }
        let width = self.grid.block[0];
        let items = blocks.start * width..blocks.end * width;
        if deopt_occurred < 0 || !(1..=items.len()).contains(&(claimed as usize)) {
            let how = format!("{} work-items claimed {claimed} slots", items.len());
            return Err(self.kernel.broke_protocol(&how));
        }
        self.take_slots(claimed, &items)?;
        self.workspace.memory.write(0, bytemuck::bytes_of(&self.workspace.record))?;

        let mut marks = vec![0; items.len()];
        self.workspace
            .memory
            .read(self.workspace.never_ran + u64::from(items.start), &mut marks)?;
        if let Some(first) = marks.iter().position(|&mark| mark != 0) {
            let ran = marks.iter().filter(|&&mark| mark == 0).count() as u32;
            log::debug!("{} work-items of {items:?} never ran", items.len() as u32 - ran);
            self.next_block = blocks.start + first as u32 / width;
            // Waves much longer than what gets to run would make the time quadratic.
            self.wave_blocks = 2 * ran.div_ceil(width).max(1);
        }
        Ok(())
    }

    fn take_slots(&mut self, count: u32, items: &Range<u32>) -> Result<(), Error> {
        self.deoptimizations += u64::from(count);
        if self.deoptimizations > self.grid.block_count() * self.grid.threads_per_block() {
            return Err(self.kernel.broke_protocol("it saved more frames than it has work-items"));
        }
        let (span, old) = (self.needs.slot_bytes as usize, self.slots.len());
        let bytes = count as usize * span;
        if old + bytes > i32::MAX as usize - 64 || self.slots.try_reserve(bytes).is_err() {
            return Err(Error::OutOfMemory("there is no room for the saved frames".into()));
        }
        self.slots.resize(old + bytes, 0);
        let stride = self.stride()?;
        let mut saved = vec![0; count as usize * stride];
        self.workspace.memory.read(size_of::<Record>() as u64, &mut saved)?;
        for (slot, saved) in self.slots[old..].chunks_mut(span).zip(saved.chunks(stride)) {
            slot[..stride].copy_from_slice(saved);
        }
        for (index, slot) in self.slots[old..].chunks(span).map(header).enumerate() {
            let Slot { work_item, action_and_reason, deopt_id, .. } = slot;
            log::debug!(
                "deoptimizing to host for workitem={work_item} (slot={index}) with \
                 deoptId={deopt_id}, actionAndReason={action_and_reason}"
            );
            if action_and_reason >= 0 || !items.contains(&work_item) {
                let how = format!(
                    "slot {index}, of {stride} bytes, holds no reason or no running work-item"
                );
                return Err(self.kernel.broke_protocol(&how));
            }
        }
        if !self.needs.all_frames {
            let lowest = self.slots.chunks(span).min_by_key(|slot| header(slot).work_item);
            self.slots = lowest.unwrap_or_default().to_vec();
        }
        Ok(())
    }

    /// How far apart the kernel has put its slots. Graal compiles that in, and each of its frames
    /// has the kernel's largest counts.
    fn stride(&self) -> Result<usize, Error> {
        let span = self.needs.slot_bytes as usize;
        if self.needs.has_oop_map || self.kernel.record_use.may_read_span {
            return Ok(span);
        }
        match self.workspace.read::<Slot>(size_of::<Record>() as u64)?.bytes() {
            own if own <= span => Ok(own),
            own => {
                Err(self.kernel.broke_protocol(&format!("frames of {own} bytes need an oop map")))
            }
        }
    }

    /// Once the launch has finished.
    pub fn end(&mut self) -> Result<Ending, Error> {
        let mut slots: Vec<&[u8]> = self.slots.chunks(self.needs.slot_bytes as usize).collect();
        slots.sort_by_key(|slot| header(slot).work_item);
        if slots.windows(2).any(|pair| header(pair[0]).work_item == header(pair[1]).work_item) {
            return Err(self.kernel.broke_protocol("a work-item saved two frames"));
        }
        let Cells { result, failure, .. } = self.workspace.read(self.workspace.cells)?;
        let allocated = self.workspace.settle_eden()?;
        log::debug!(
            "`{}` ended: {} deoptimizations, {} TLAB overflows, {} bytes allocated",
            self.kernel.name,
            self.deoptimizations,
            allocated.overflows,
            allocated.bytes
        );
        let mut totals = self.kernel.statistics.lock();
        totals.dispatches += 1;
        totals.deoptimizations += self.deoptimizations + u64::from(failure != u64::MAX);
        totals.tlab_overflows += allocated.overflows;
        totals.bytes_allocated += allocated.bytes;
        let object_bytes = (self.needs.image_bytes + allocated.extent) as usize;
        Ok(Ending { object_bytes, result, failure, slots: slots.concat() })
    }

    /// Reads the first bytes of the image and eden.
    pub fn read_objects(&self, bytes: usize, consume: Chunks) -> Result<(), Error> {
        Ok(self.workspace.memory.read_chunks(self.workspace.image, bytes, consume)?)
    }
}

fn header(slot: &[u8]) -> Slot {
    bytemuck::pod_read_unaligned(&slot[..size_of::<Slot>()])
}
