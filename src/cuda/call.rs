//! One checked launch of a kernel, with all that must live until it ends.

use std::ops::Range;
use std::sync::Arc;

use super::gpu::Gpu;
use super::kernel::GpuKernel;
use super::memory::{ALIGNMENT, Block};
use super::resident::Work;
use super::stream::Stream;
use crate::codegen::nvptx::{Cause, Hidden, Report};
use crate::device::{Arguments, DeviceError, Fault, FaultKind, Grid, Memory};

pub struct Call {
    kernel: Arc<GpuKernel>,
    grid: Grid,
    pub arguments: Arguments,
    /// Holds the copies of host memory, and of `visitors`.
    block: Option<Block>,
    /// A 32-bit pointer reaches only the block, so these ranges of the GPU's memory are copied to
    /// these offsets in it, and back.
    visitors: Vec<(Range<u64>, u64)>,
    /// Mapped memory, where a translated kernel reports a trap.
    status: Option<Block>,
}

impl Call {
    /// If the call [`uses_host`](Call::uses_host), it must be [placed](Call::place) before it runs.
    #[inline]
    pub fn new(
        kernel: Arc<GpuKernel>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<Self, DeviceError> {
        let (gpu, grid) = (kernel.function.gpu(), kernel.admit(grid)?);
        let mut call =
            Self { kernel, grid, arguments, block: None, visitors: Vec::new(), status: None };
        call.arguments.bytes.resize(call.kernel.argument_bytes, 0);
        if call.kernel.hidden_offset(Hidden::Status).is_some() {
            let status = gpu.pinned_memory.take(gpu, Report::BYTES as u64, "a kernel's status")?;
            call.set_hidden(Hidden::Status, status.address());
            call.status = Some(status);
            call.take_report();
        }
        if !call.uses_host() {
            call.place(0, |_| 0)?;
        }
        Ok(call)
    }

    pub fn uses_host(&self) -> bool {
        self.arguments.pointers.iter().any(|pointer| matches!(pointer.memory, Memory::Host { .. }))
    }

    /// Fills in the pointers. Gives the address of `host_bytes` bytes, in which each host span has
    /// the place that `offset_of` says.
    #[inline]
    pub fn place(
        &mut self,
        host_bytes: u64,
        offset_of: impl Fn(u32) -> u64,
    ) -> Result<u64, DeviceError> {
        let (gpu, is_small) = (self.gpu(), self.kernel.hidden_offset(Hidden::Arena).is_some());
        let bytes = if is_small { self.plan_visitors(host_bytes)? } else { host_bytes };
        if bytes > 0 {
            gpu.flights.reap();
            self.block =
                Some(gpu.device_memory.take(gpu, bytes, "a launch's arrays on the GPU")?);
        }
        let start = self.block.as_ref().map_or(ALIGNMENT, Block::address);
        // No buffer may be at a 32-bit program's null.
        let (first, size) = if is_small { (ALIGNMENT, 4) } else { (start, 8) };
        self.set_hidden(Hidden::Arena, start - first);
        for pointer in &self.arguments.pointers {
            let address = match &pointer.memory {
                Memory::Null => 0,
                Memory::Host { span, .. } => first + offset_of(*span),
                Memory::Device(buffer) if is_small => first + self.visitor_offset(buffer.address()),
                Memory::Device(buffer) => buffer.address(),
            };
            let offset = self.kernel.offsets[pointer.parameter as usize] as usize;
            self.arguments.bytes[offset..][..size].copy_from_slice(&address.to_le_bytes()[..size]);
        }
        Ok(start)
    }

    /// Gives the end of the last. Slices that overlap travel together.
    fn plan_visitors(&mut self, mut end: u64) -> Result<u64, DeviceError> {
        let buffers = self.arguments.pointers.iter().filter_map(|pointer| match &pointer.memory {
            Memory::Device(buffer) => {
                Some((buffer.address()..buffer.address() + buffer.bytes(), 0))
            }
            _ => None,
        });
        self.visitors = buffers.collect();
        self.visitors.sort_by_key(|(range, _)| range.start);
        self.visitors.dedup_by(|(next, _), (last, _)| {
            let overlaps = next.start <= last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        for (range, offset) in &mut self.visitors {
            *offset = end.next_multiple_of(ALIGNMENT) + range.start % ALIGNMENT;
            end = *offset + (range.end - range.start);
        }
        if ALIGNMENT + end > self.kernel.arena_end {
            let problem =
                "the buffers do not fit the address space of a program with 32-bit pointers";
            return Err(DeviceError::InvalidArgument(problem.into()));
        }
        Ok(end)
    }

    fn visitor_offset(&self, address: u64) -> u64 {
        let after = self.visitors.partition_point(|(range, _)| range.start <= address);
        let (range, offset) = &self.visitors[after - 1];
        offset + (address - range.start)
    }

    fn set_hidden(&mut self, hidden: Hidden, value: u64) {
        if let Some(offset) = self.kernel.hidden_offset(hidden) {
            self.arguments.bytes[offset..][..8].copy_from_slice(&value.to_le_bytes());
        }
    }

    /// Clears the record too.
    fn take_report(&self) -> Option<Report> {
        let record = self.status.as_ref()?.host()?.0.cast::<[u8; Report::BYTES]>();
        // SAFETY: the block is that long, and no reference points into it.
        Report::read(&unsafe { record.replace([0; Report::BYTES]) })
    }
}

impl Work for Call {
    fn gpu(&self) -> &'static Gpu {
        self.kernel.function.gpu()
    }

    #[inline]
    unsafe fn queue(&self, stream: &Stream) -> Result<(), DeviceError> {
        let GpuKernel { function, offsets, .. } = &*self.kernel;
        let start = self.block.as_ref().map_or(0, Block::address);
        let mut visitors = (self.visitors.iter().filter(|(range, _)| !range.is_empty()))
            .map(|(range, offset)| (range.start, start + offset, range.end - range.start));
        // SAFETY: `new` gave the arguments their length, the visitors are buffers among them with
        // room in the block, and the caller keeps the call.
        unsafe {
            visitors.clone().try_for_each(|(home, away, bytes)| stream.copy(home, away, bytes))?;
            function.queue(stream, self.grid, &self.arguments.bytes, offsets)?;
            visitors.try_for_each(|(home, away, bytes)| stream.copy(away, home, bytes))
        }
    }

    #[inline]
    fn conclude(&self) -> Result<(), DeviceError> {
        self.kernel.function.flush_output()?;
        let Some(Report { cause, span, block, thread }) = self.take_report() else { return Ok(()) };
        let kind = match cause {
            Cause::Trap(trap) => FaultKind::Trap(trap),
            Cause::Assertion { message, file, line, function } => {
                FaultKind::Assertion { message, file, line, function }
            }
        };
        Err(DeviceError::Fault(Box::new(Fault { kind, span, block, thread })))
    }
}
