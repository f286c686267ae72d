//! What generated code and the CPU device agree on.
//!
//! Each entry is an `extern "C" fn(*mut Frame)`, which reaches all state at constant offsets from
//! the frame. It runs either one segment, for every vector of a block that has lanes ready for it,
//! or a row of whole blocks.

use crate::ir::{Op, Origin, Service, Span, Trap, Type};
use crate::passes::vectorize::{Shape, VectorKernel};

pub const MAX_LANES: usize = 64;
const CACHE_ENTRIES: usize = 64;

/// A buffer as a kernel sees it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Valid until the next poll.
    pub host: *mut u8,
    /// The kernel's address for the first byte.
    pub start: u64,
    pub readable: u64,
    pub writable: u64,
}

impl Window {
    pub const EMPTY: Self = Self { host: std::ptr::null_mut(), start: 0, readable: 0, writable: 0 };
}

/// One value for each lane or group, packed at the width of its type.
pub type Operand = [u8; 8 * MAX_LANES];

/// The start of the memory in which one block runs. [`Layout`] describes the rest.
#[repr(C, align(64))]
pub struct Frame {
    /// Of a request: an access has its base, its index, then its elements or operands. Results
    /// replace the operands from [`Frame::FIRST_DATUM`] on.
    pub operands: [Operand; 10],
    /// Windows for the pointers whose origin is unknown, by [`Frame::cache_entry`].
    pub cache: [Window; CACHE_ENTRIES],
    /// Counts down about one for each instruction that a vector runs. Below zero, code polls.
    pub fuel: i64,
    /// A bit for each of [`Layout::counters`] whose window no other core can reach.
    pub private_counters: u64,
    pub shared_bytes: u64,
    pub dynamic_shared_bytes: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Code that runs whole blocks takes those along x from `block` up to this one.
    pub row_end: u32,
    /// The vector that is running.
    pub vector: u32,
    /// For the [`RequestHandler`]'s own use.
    pub handler_state: *const (),
}

impl Frame {
    pub const FIRST_DATUM: usize = 2;
    pub(super) const CACHE_SHIFTS: [u64; 2] = [40, 24];
    pub(super) const CACHE_MASK: u64 = CACHE_ENTRIES as u64 - 1;

    pub fn cache_entry(address: u64) -> usize {
        let [region, within] = Self::CACHE_SHIFTS.map(|shift| address >> shift);
        ((region ^ within) & Self::CACHE_MASK) as usize
    }
}

/// How code hands control to the device: `(frame, site number, active lanes)`.
#[derive(Clone, Copy)]
pub struct RequestHandler {
    pub address: *const (),
    /// Then a rare request costs the code around it no spills.
    pub preserves_registers: bool,
}

/// A place in the code that may ask the device for something.
pub struct Site {
    pub span: Span,
    pub request: Request,
}

pub enum Request {
    /// The fuel has run out. Only here may host memory move.
    Poll,
    Trap(Trap),
    /// An access that failed its quick test. For an atomic one, the device only checks each lane
    /// and leaves its host address in the first operand.
    Access(Box<AccessSite>),
    /// The operands are widened to 64 bits, as is the result.
    Service(Service),
}

pub struct AccessSite {
    pub op: Op,
    pub element: Type,
    pub origin: Option<Origin>,
    pub base: Spread,
    pub index: Option<Spread>,
    pub scale: i64,
    pub signed: bool,
    /// If not empty, each element faults by itself, at its own place in the source.
    pub element_spans: Vec<Span>,
}

impl AccessSite {
    /// A lane's address, less its origin.
    #[inline]
    pub fn offset(&self, operands: &[Operand], lane: usize) -> u64 {
        let index = self.index.as_ref().map_or(0, |index| index.value::<4>(&operands[1], lane));
        let index = if self.signed { i64::from(index as i32) } else { i64::from(index as u32) };
        self.base.value::<8>(&operands[0], lane).wrapping_add_signed(index * self.scale)
    }
}

/// How to find each lane's value from the parts in an [`Operand`].
pub struct Spread {
    /// Lane `i` starts from part `i >> shift`, or from zero if there is no shift.
    shift: Option<u32>,
    addends: Box<[u64]>,
}

impl Spread {
    #[inline]
    fn value<const SIZE: usize>(&self, operand: &Operand, lane: usize) -> u64 {
        let mut part = [0; 8];
        if let Some(shift) = self.shift {
            part[..SIZE].copy_from_slice(&operand.as_chunks::<SIZE>().0[lane >> shift]);
        }
        u64::from_le_bytes(part).wrapping_add(self.addends[lane])
    }

    pub(super) fn new(shape: &Shape, lanes: u32) -> Self {
        let addend = |lane| {
            if shape.is_constant() { shape.offset(lane) } else { shape.distance(lane) as u64 }
        };
        Self {
            shift: (!shape.is_constant()).then(|| shape.group().ilog2()),
            addends: (0..lanes).map(addend).collect(),
        }
    }
}

/// Lanes that wait to run each segment.
#[derive(Clone, Copy)]
pub struct Queue {
    /// A `u64` mask for each segment and, within that, each vector.
    pub masks: usize,
    /// A bit for each segment that has any.
    pub occupied: usize,
}

/// A parameter that the kernel only adds to.
pub struct Counter {
    pub parameter: u32,
    pub ty: Type,
    /// Its place among the windows.
    pub window: usize,
}

/// Offsets from the start of the [`Frame`].
pub struct Layout {
    /// Lanes that may run.
    pub ready: Queue,
    /// Lanes whose wait is not over.
    pub arrived: Queue,
    pub arguments: usize,
    /// A [`Window`] for each of `origins`.
    pub windows: usize,
    pub origins: Vec<Origin>,
    pub counters: Vec<Counter>,
    /// Each slot's place for vector 0.
    pub slots: Vec<usize>,
    /// Among the slots, the last offset of each access that prefetches.
    pub(super) strides: usize,
    pub slot_stride: usize,
    /// Each vector's local memory follows that of the one before. Within it, the lanes take turns
    /// word by word, so that one address in all lanes is one contiguous vector.
    pub local: usize,
    pub local_stride: usize,
    /// Last, because its size depends on the launch.
    pub shared: usize,
}

impl Layout {
    /// Idle lanes may touch this much on either side of shared memory, and leave it as it is.
    pub const SHARED_PADDING: usize = 2048;

    pub(super) const PREFETCH_SITES: usize = 32;

    pub(super) fn new(
        kernel: &VectorKernel,
        options: &super::Options,
        origins: Vec<Origin>,
    ) -> Self {
        let (vectors, lanes) = (kernel.geometry.vectors() as usize, kernel.geometry.lanes as usize);
        let mut record = Cursor(0);
        let slots: Vec<usize> = kernel
            .slots
            .iter()
            .map(|(ty, shape)| record.take(slot_bytes(*ty, shape, lanes)))
            .collect();
        let strides = record.take(if options.prefetch { 8 * Self::PREFETCH_SITES } else { 0 });
        let slot_stride = record.0.next_multiple_of(64);
        let local_stride = kernel.local_bytes as usize * lanes;

        let mut frame = Cursor(size_of::<Frame>());
        let segments = kernel.segments.len();
        let [ready, arrived] = [(); 2].map(|()| Queue {
            occupied: frame.take(8 * segments.div_ceil(64)),
            masks: frame.take(8 * segments * vectors),
        });
        let arguments = frame.take(options.argument_bytes as usize);
        let windows = frame.take(size_of::<Window>() * origins.len());
        let first_record = frame.take(slot_stride * vectors);
        let slots = slots.into_iter().map(|offset| first_record + offset).collect();
        let (local, shared) = (
            frame.take(local_stride * vectors),
            frame.take(Self::SHARED_PADDING) + Self::SHARED_PADDING,
        );
        let counter = |(parameter, ty)| {
            Some(Counter {
                parameter,
                ty,
                window: origins
                    .iter()
                    .position(|&origin| origin == Origin::Parameter(parameter))?,
            })
        };
        let counters =
            kernel.counters().into_iter().filter_map(counter).take(u64::BITS as usize).collect();
        Self {
            ready,
            arrived,
            arguments,
            windows,
            origins,
            counters,
            slots,
            strides: first_record + strides,
            slot_stride,
            local,
            local_stride,
            shared,
        }
    }
}

/// A slot holds a scalar for each group; varying `Bool`s are one mask.
fn slot_bytes(ty: Type, shape: &Shape, lanes: usize) -> usize {
    if ty == Type::Bool { 8 } else { ty.bytes() as usize * lanes / shape.group() as usize }
}

struct Cursor(usize);

impl Cursor {
    fn take(&mut self, bytes: usize) -> usize {
        let start = self.0.next_multiple_of(bytes.next_power_of_two().clamp(8, 64));
        self.0 = start + bytes;
        start
    }
}
