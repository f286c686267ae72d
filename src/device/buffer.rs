//! Memory that belongs to a device.

use std::any::Any;
use std::sync::Arc;

use super::DeviceError;

/// Small enough to stay in a core's cache.
const CHUNK_BYTES: usize = 256 << 10;

/// Is given each chunk of a range in turn, with its offset in that range. Offsets are multiples
/// of 8.
pub type Chunks<'a> = &'a mut dyn FnMut(usize, &mut [u8]) -> Result<(), DeviceError>;

/// The host's address of a buffer's first byte.
#[derive(Clone, Copy)]
pub struct HostStart(pub *mut u8);

// SAFETY: it is only an address. Those who follow it answer for that.
unsafe impl Send for HostStart {}
// SAFETY: as above.
unsafe impl Sync for HostStart {}

/// Each method has taken effect when it returns.
///
/// # Safety
///
/// A [`Buffer::host_start`] leads to [`Buffer::bytes`] bytes that any thread may read and write
/// while the buffer lives.
pub unsafe trait Buffer: Any + Send + Sync {
    fn bytes(&self) -> u64;

    /// What a kernel sees as the pointer to the first byte.
    fn address(&self) -> u64;

    fn host_start(&self) -> Option<HostStart>;

    /// A part of the same memory, which keeps the whole alive.
    fn slice(&self, offset: u64, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError>;

    fn write(&self, offset: u64, source: &[u8]) -> Result<(), DeviceError>;

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<(), DeviceError>;

    /// Writes what `produce` puts in each chunk.
    fn write_chunks(&self, offset: u64, length: usize, produce: Chunks) -> Result<(), DeviceError> {
        self.check_range(offset, length)?;
        in_chunks(length, &mut |at, chunk| {
            produce(at, chunk)?;
            self.write(offset + at as u64, chunk)
        })
    }

    fn read_chunks(&self, offset: u64, length: usize, consume: Chunks) -> Result<(), DeviceError> {
        self.check_range(offset, length)?;
        in_chunks(length, &mut |at, chunk| {
            self.read(offset + at as u64, chunk)?;
            consume(at, chunk)
        })
    }

    /// Repeats `pattern` over the whole buffer.
    fn fill(&self, pattern: [u8; 8]) -> Result<(), DeviceError> {
        self.write_chunks(0, self.bytes() as usize, &mut |_, chunk| {
            let (words, rest) = chunk.as_chunks_mut();
            words.fill(pattern);
            rest.copy_from_slice(&pattern[..rest.len()]);
            Ok(())
        })
    }

    /// Copies all of `source`, which may overlap this buffer or be another device's, to the start.
    fn copy_from(&self, source: &dyn Buffer) -> Result<(), DeviceError> {
        copy_through_host(source, self)
    }

    fn check_range(&self, offset: u64, length: usize) -> Result<(), DeviceError> {
        let bytes = self.bytes();
        if offset.checked_add(length as u64).is_some_and(|end| end <= bytes) {
            return Ok(());
        }
        let problem =
            format!("{length} bytes at offset {offset} do not fit a buffer of {bytes} bytes");
        Err(DeviceError::InvalidArgument(problem))
    }
}

/// The two may overlap only if both have a [`Buffer::host_start`].
pub fn copy_through_host(
    source: &dyn Buffer,
    target: &(impl Buffer + ?Sized),
) -> Result<(), DeviceError> {
    let length = source.bytes() as usize;
    target.check_range(0, length)?;
    let (Some(from), Some(to)) = (source.host_start(), target.host_start()) else {
        return target.write_chunks(0, length, &mut |at, chunk| source.read(at as u64, chunk));
    };
    // SAFETY: both buffers promise at least `length` bytes.
    unsafe { to.0.copy_from(from.0, length) };
    Ok(())
}

fn in_chunks(length: usize, visit: Chunks) -> Result<(), DeviceError> {
    let mut scratch = vec![0; length.min(CHUNK_BYTES)];
    (0..length)
        .step_by(CHUNK_BYTES)
        .try_for_each(|at| visit(at, &mut scratch[..CHUNK_BYTES.min(length - at)]))
}
