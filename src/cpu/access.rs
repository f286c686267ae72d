//! Does the accesses that generated code leaves to the device, lane by lane, and explains faults.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::allocation::Allocation;
use super::context::LaneFault;
use super::frame::FrameMemory;
use super::launch::Slice;
use super::{addresses, set_bits};
use crate::codegen::vector::abi::{AccessSite, Frame, MAX_LANES, Window};
use crate::device::{FaultKind, MemoryFault, MemoryProblem};
use crate::ir::{Op, Origin, Space};
use crate::passes::vectorize::{GENERIC_WINDOW_BYTES, generic_start};

/// Local memory is interleaved in words of this many bytes.
const WORD: usize = 4;

pub struct Accessor<'a> {
    pub slice: &'a Slice<'a>,
    pub frame: &'a mut FrameMemory,
    pub held: &'a mut FxHashMap<u32, Arc<Allocation>>,
}

/// What one lane wants to touch.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u32,
    pub align: u32,
    pub write: bool,
}

/// Bytes that have passed the bounds check. They are valid until the slice ends.
#[derive(Clone, Copy)]
pub enum Place {
    Contiguous(*mut u8),
    Local { first_word: *mut u8, offset: usize, lanes: usize },
}

impl Place {
    fn byte(self, index: usize) -> *mut u8 {
        match self {
            Self::Contiguous(start) => start.wrapping_add(index),
            Self::Local { first_word, offset, lanes } => {
                let position = offset + index;
                first_word.wrapping_add(position / WORD * WORD * lanes + position % WORD)
            }
        }
    }

    /// Copies between `bytes` and the place, from its byte number `from` on.
    ///
    /// # Safety
    ///
    /// The place was located for at least that many bytes, and for writing if `write`.
    #[inline(always)]
    pub unsafe fn exchange(self, from: usize, bytes: &mut [u8], write: bool) {
        let copy = |ours: &mut [u8], theirs: *mut u8| {
            let (source, target) =
                if write { (ours.as_mut_ptr(), theirs) } else { (theirs, ours.as_mut_ptr()) };
            // SAFETY: the caller promises the length, and `bytes` is no kernel's memory.
            unsafe { target.copy_from_nonoverlapping(source, ours.len()) }
        };
        match self {
            Self::Contiguous(_) => copy(bytes, self.byte(from)),
            Self::Local { .. } => bytes
                .chunks_mut(1)
                .zip(from..)
                .for_each(|(byte, index)| copy(byte, self.byte(index))),
        }
    }
}

impl Accessor<'_> {
    pub fn window(&mut self, origin: Origin) -> Window {
        let (launch, compiled) = (self.slice.launch, self.slice.compiled);
        let layout = &compiled.code.layout;
        let vector = self.frame.header().vector as usize;
        let (space, offset, bytes) = match origin {
            Origin::Parameter(parameter) => return self.slice.parameter_window(parameter),
            Origin::Global(id) => return launch.kernel.program.global_window(id),
            Origin::Space(Space::Constant) => return launch.kernel.program.constant_window(),
            Origin::Space(Space::Generic | Space::Global) => return Window::EMPTY,
            Origin::Space(space @ Space::Shared) => {
                (space, layout.shared, self.frame.header().shared_bytes)
            }
            Origin::Space(space @ Space::Local) => {
                (space, layout.local + vector * layout.local_stride, compiled.local_bytes.into())
            }
            Origin::Space(space @ Space::Argument) => {
                (space, layout.arguments, launch.arguments.bytes.len() as u64)
            }
        };
        let writable = if space == Space::Argument { 0 } else { bytes };
        Window {
            host: self.frame.address(offset),
            start: generic_start(space),
            readable: bytes,
            writable,
        }
    }

    /// The memory that a generic address belongs to, or lies nearest after.
    fn look_up(&mut self, address: u64) -> (Option<Origin>, Window) {
        let holds =
            |&space: &Space| address.wrapping_sub(generic_start(space)) < GENERIC_WINDOW_BYTES;
        if let Some(space) =
            [Space::Shared, Space::Local, Space::Constant, Space::Argument].into_iter().find(holds)
        {
            return (Some(Origin::Space(space)), self.window(Origin::Space(space)));
        }
        if let Some(window) = self.slice.guest_window(address) {
            return (None, window);
        }
        let (program, region) = (&self.slice.launch.kernel.program, addresses::region_of(address));
        let arguments = self
            .slice
            .argument_windows()
            .map(|(parameter, window)| (Some(Origin::Parameter(parameter)), window));
        let mut arguments = arguments.filter(|(_, window)| window.start != 0);
        let found = if program.small_addresses.is_some() {
            let all = arguments.chain(program.small_windows().map(|window| (None, window)));
            all.filter(|(_, window)| window.start <= address)
                .max_by_key(|(_, window)| (window.start, window.writable))
        } else {
            arguments.find(|(_, window)| addresses::region_of(window.start) == region).or_else(
                || {
                    let allocation =
                        self.held.get(&region).cloned().or_else(|| Allocation::find(address))?;
                    Some((None, self.held.entry(region).or_insert(allocation).own_window()))
                },
            )
        };
        found.unwrap_or((None, Window::EMPTY))
    }

    /// Checks an access at a generic address.
    pub fn locate(
        &mut self,
        address: u64,
        lane: usize,
        extent: Extent,
    ) -> Result<Place, MemoryFault> {
        let (origin, window) = self.look_up(address);
        if origin != Some(Origin::Space(Space::Local)) && self.slice.compiled.code.uses_cache {
            self.frame.header().cache[Frame::cache_entry(address)] = window;
        }
        self.check(origin, &window, address.wrapping_sub(window.start), lane, extent)
    }

    #[inline(always)]
    fn check(
        &self,
        origin: Option<Origin>,
        window: &Window,
        offset: u64,
        lane: usize,
        extent: Extent,
    ) -> Result<Place, MemoryFault> {
        let length = if extent.write { window.writable } else { window.readable };
        if offset >= length.saturating_sub(u64::from(extent.size) - 1)
            || offset & u64::from(extent.align - 1) != 0
        {
            return Err(explain(origin, window, offset, extent));
        }
        let (offset, lanes) = (offset as usize, self.slice.compiled.geometry.lanes as usize);
        Ok(match origin {
            Some(Origin::Space(Space::Local)) => {
                Place::Local { first_word: window.host.wrapping_add(WORD * lane), offset, lanes }
            }
            _ => Place::Contiguous(window.host.wrapping_add(offset)),
        })
    }

    /// An error also says which element is at fault.
    pub fn serve(&mut self, site: &AccessSite, lanes: u64) -> Result<(), (usize, LaneFault)> {
        match site.element.bytes() {
            1 => self.serve_lanes::<1>(site, lanes),
            2 => self.serve_lanes::<2>(site, lanes),
            4 => self.serve_lanes::<4>(site, lanes),
            _ => self.serve_lanes::<8>(site, lanes),
        }
    }

    fn serve_lanes<const SIZE: usize>(
        &mut self,
        site: &AccessSite,
        lanes: u64,
    ) -> Result<(), (usize, LaneFault)> {
        let access = site.op.access().expect("the site is an access");
        let (count, write) = (usize::from(access.count), !matches!(site.op, Op::Load(_)));
        let extent = Extent { size: (SIZE * count) as u32, align: access.align.into(), write };
        let window = site.origin.map(|origin| self.window(origin));
        let mut pointers = [0; MAX_LANES];
        for lane in set_bits(lanes) {
            let offset = site.offset(&self.frame.header().operands, lane);
            let place = match &window {
                Some(window) => self.check(site.origin, window, offset, lane, extent),
                None => self.locate(offset, lane, extent),
            };
            match (site.op, place.map_err(|fault| narrow_fault(site, lane, fault))?) {
                (Op::Atomic(..), Place::Contiguous(pointer)) => pointers[lane] = pointer as u64,
                (Op::Atomic(..), _) => return Err((0, LaneFault(lane, FaultKind::LocalAtomic))),
                (_, place) => {
                    for (position, operand) in self.frame.header().operands[Frame::FIRST_DATUM..]
                        [..count]
                        .iter_mut()
                        .enumerate()
                    {
                        // SAFETY: the place has just been located for all its elements.
                        unsafe {
                            place.exchange(
                                position * SIZE,
                                &mut operand.as_chunks_mut::<SIZE>().0[lane],
                                write,
                            )
                        }
                    }
                }
            }
        }
        if let Op::Atomic(..) = site.op {
            self.frame.header().operands[0].copy_from_slice(bytemuck::bytes_of(&pointers));
        }
        Ok(())
    }
}

/// Pins the fault of several merged accesses on the first that has it.
#[cold]
fn narrow_fault(site: &AccessSite, lane: usize, mut fault: MemoryFault) -> (usize, LaneFault) {
    let mut element = 0;
    if !site.element_spans.is_empty() {
        fault.size = site.element.bytes();
        if let (MemoryProblem::OutOfBounds { length }, Ok(offset)) =
            (fault.problem, u64::try_from(fault.offset))
        {
            element = length.saturating_sub(offset) / u64::from(fault.size);
            fault.offset += (element * u64::from(fault.size)) as i64;
        }
    }
    (element as usize, LaneFault(lane, FaultKind::Memory(fault)))
}

#[cold]
fn explain(origin: Option<Origin>, window: &Window, offset: u64, extent: Extent) -> MemoryFault {
    let is_inside =
        offset.checked_add(extent.size.into()).is_some_and(|end| end <= window.readable);
    let problem = match origin {
        _ if is_inside && !offset.is_multiple_of(extent.align.into()) => {
            MemoryProblem::Misaligned { align: extent.align }
        }
        _ if is_inside => MemoryProblem::ReadOnly,
        _ if window.start != 0 => MemoryProblem::OutOfBounds { length: window.readable },
        None if (offset as i64).unsigned_abs() >= GENERIC_WINDOW_BYTES => MemoryProblem::Unmapped,
        _ => MemoryProblem::Null,
    };
    let (space, parameter) = match origin {
        Some(Origin::Space(space)) => (space, None),
        Some(Origin::Parameter(parameter)) => (Space::Global, Some(parameter)),
        _ => (Space::Global, None),
    };
    MemoryFault {
        problem,
        write: extent.write,
        space,
        parameter,
        offset: offset as i64,
        size: extent.size,
    }
}
