//! Where a launch's host memory lies in one block of the GPU's, and the host's side of its copies.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};
use smallvec::SmallVec;

use super::memory::ALIGNMENT;
use super::merge::store_changes;
use crate::device::{Arguments, DeviceError, HostMemory, HostSpan, HostStart, Memory};

/// One core copies at a fraction of the bus's speed, and this many outrun it.
const MAX_COPIERS: usize = 8;
/// What one core copies at a time.
const PART_BYTES: usize = 256 << 10;

/// Their work never waits for anything, so a thread that holds a pin may wait for them.
static COPIERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let builder = ThreadPoolBuilder::new().thread_name(|_| "sunda-copier".into());
    builder.num_threads(cores.min(MAX_COPIERS)).build().ok()
});

#[derive(Clone, Copy)]
struct Piece {
    span: u32,
    offset: usize,
    bytes: usize,
    element: usize,
    writable: bool,
}

pub struct Layout {
    /// In the order of their spans.
    pieces: SmallVec<[Piece; 4]>,
    /// What the kernel may write comes first. Both sizes are multiples of [`ALIGNMENT`].
    pub writable_bytes: usize,
    pub bytes: usize,
}

impl Layout {
    /// Spans that overlap on the host, as views of one direct buffer may, overlap in the block.
    pub fn new(arguments: &Arguments, host: &mut dyn HostMemory) -> Result<Self, DeviceError> {
        let mut pieces = SmallVec::<[Piece; 4]>::new();
        for pointer in &arguments.pointers {
            if let Memory::Host { span, bytes, writable } = pointer.memory {
                let (bytes, element) = (bytes as usize, host.element_bytes(span) as usize);
                pieces.push(Piece { span, offset: 0, bytes, element, writable });
            }
        }
        pieces.sort_by_key(|piece| (piece.span, !piece.writable));
        pieces.dedup_by_key(|piece| piece.span);
        // Until they are placed, offsets are host addresses.
        host.with_spans(&mut |spans| {
            pieces.iter_mut().for_each(|p| p.offset = spans[p.span as usize].start.addr());
        })?;
        pieces.sort_by_key(|piece| piece.offset);

        let mut groups = overlapping_groups(&mut pieces);
        groups.sort_by_key(|group| !group.iter().any(|piece| piece.writable));
        let (mut writable_bytes, mut bytes) = (0, 0);
        for group in groups {
            let (origin, start) = (group[0].offset, bytes);
            // Views keep their alignment if another that overlaps them starts at an odd place.
            let skew = if group.len() > 1 { origin % ALIGNMENT as usize } else { 0 };
            for piece in &mut *group {
                piece.offset = start + skew + piece.offset - origin;
                piece.element = if piece.offset % piece.element == 0 { piece.element } else { 1 };
                let end = piece.offset + piece.bytes.max(1);
                bytes = bytes.max(end.next_multiple_of(ALIGNMENT as usize));
            }
            if group.iter().any(|piece| piece.writable) {
                writable_bytes = bytes;
            }
        }
        pieces.sort_by_key(|piece| piece.span);
        Ok(Self { pieces, writable_bytes, bytes })
    }

    pub fn offset(&self, span: u32) -> u64 {
        self.pieces[self.pieces.partition_point(|piece| piece.span < span)].offset as u64
    }

    /// Fills `chunk` with what belongs at offset `at` in the block.
    pub fn gather(
        &self,
        host: &mut dyn HostMemory,
        at: usize,
        chunk: &mut [u8],
    ) -> Result<(), DeviceError> {
        let target = HostStart(chunk.as_mut_ptr());
        self.for_each_part(host, at, chunk.len(), &|_, (start, end), source| {
            let target = &target;
            // SAFETY: the part lies in both the chunk and its span, and no other thread has it.
            unsafe { source.copy_to_nonoverlapping(target.0.add(start), end - start) }
        })
    }

    /// Stores what has changed in a chunk from offset `at`, which its mask follows.
    pub fn scatter(
        &self,
        host: &mut dyn HostMemory,
        at: usize,
        chunk: &[u8],
    ) -> Result<(), DeviceError> {
        let (data, mask) = chunk.split_at(chunk.len() / 9 * 8);
        self.for_each_part(host, at, data.len(), &|piece, range, target| {
            if piece.writable {
                // SAFETY: the part lies in a span that may be written.
                unsafe { store_changes(data, mask, range, piece.element, target) }
            }
        })
    }

    /// Visits the parts of pieces that lie in a chunk, on several threads if it is large. Each
    /// comes with its range in the chunk and its first byte on the host.
    fn for_each_part(
        &self,
        host: &mut dyn HostMemory,
        at: usize,
        length: usize,
        visit: &(impl Fn(&Piece, (usize, usize), *mut u8) + Sync),
    ) -> Result<(), DeviceError> {
        let parts = length.div_ceil(PART_BYTES);
        let copiers = if parts > 2 { COPIERS.as_ref() } else { None };
        host.with_spans(&mut |spans: &[HostSpan]| {
            let starts: SmallVec<[HostStart; 4]> = self
                .pieces
                .iter()
                .map(|piece| HostStart(spans[piece.span as usize].start))
                .collect();
            let visit_part = |part: usize| {
                let (low, high) =
                    (at + part * PART_BYTES, at + length.min((part + 1) * PART_BYTES));
                for (piece, first) in self.pieces.iter().zip(&starts) {
                    let (start, end) =
                        (low.max(piece.offset), high.min(piece.offset + piece.bytes));
                    if start < end {
                        let place = first.0.wrapping_add(start - piece.offset);
                        visit(piece, (start - at, end - at), place);
                    }
                }
            };
            match copiers {
                Some(copiers) => {
                    copiers.install(|| (0..parts).into_par_iter().for_each(visit_part))
                }
                None => (0..parts).for_each(visit_part),
            }
        })
    }
}

/// Splits pieces that are sorted by offset wherever none reaches across.
fn overlapping_groups(pieces: &mut [Piece]) -> SmallVec<[&mut [Piece]; 4]> {
    let mut reach = 0;
    let groups = pieces.chunk_by_mut(|last, next| {
        reach = reach.max(last.offset + last.bytes);
        next.offset < reach
    });
    groups.collect()
}
