//! A launch's Java arrays and direct buffers, as a device sees them.

use jni::sys::{jint, jobject};
use smallvec::SmallVec;

use super::pinning::PinPolicy;
use super::raw::{Pin, RawArray, RawEnv};
use super::staging::Staged;
use crate::device::{DeviceError, HostMemory, HostSpan};
use crate::runtime::{Error, HostArgument, HostKind, Primitive};

/// As much as can be copied in a slice's time.
const COPY_BYTES_PER_SLICE: usize = 4 << 20;

/// One array or buffer, during one native call.
pub enum Object<'local> {
    Array(RawArray<'local>),
    Direct(HostSpan),
}

pub type Objects<'local> = SmallVec<[Object<'local>; 4]>;

/// # Safety
///
/// `array` is an `Object[]` that no other thread can change, and begins with what `host`
/// describes. No direct buffer among them is freed during this native call.
#[inline]
pub unsafe fn objects<'local>(
    env: RawEnv<'local>,
    array: jobject,
    host: &[HostArgument],
) -> Result<Objects<'local>, Error> {
    if !env.reserve_references(host.len()) {
        return Err(Error::OutOfMemory("the JVM has no room for so many references".into()));
    }
    let mut objects = Objects::new();
    for (index, argument) in host.iter().enumerate() {
        let bytes = argument.bytes as usize;
        // SAFETY: the caller's promise.
        objects.push(unsafe {
            let object = env.element(array, index);
            match argument.kind {
                HostKind::Array => {
                    let first = argument.first as jint;
                    Object::Array(RawArray::part(env, object, argument.element, first, bytes))
                }
                _ => match env.direct_address(object) {
                    start if start.is_null() && bytes > 0 => {
                        return Err(Error::Argument("a direct buffer has no address".into()));
                    }
                    start => Object::Direct(HostSpan { start, bytes }),
                },
            }
        });
    }
    Ok(objects)
}

/// The memory of one launch, during one native call.
pub struct JavaMemory<'a, 'local> {
    pub policy: &'a PinPolicy,
    pub host: &'a [HostArgument],
    pub objects: &'a [Object<'local>],
    /// Empty while the launch pins. One that has begun to copy keeps its copies to the end.
    pub staged: &'a mut Vec<Staged>,
}

impl JavaMemory<'_, '_> {
    /// Decides between pinning and copying. False if copying has used up this slice.
    pub fn get_ready(&mut self) -> Result<bool, DeviceError> {
        if self.staged.is_empty() {
            if !self.must_copy() {
                return Ok(true);
            }
            log::debug!("copying arrays instead of pinning them");
            self.staged.resize_with(self.host.len(), Staged::default);
        }
        let mut budget = COPY_BYTES_PER_SLICE;
        for ((object, argument), staged) in
            self.objects.iter().zip(self.host).zip(&mut *self.staged)
        {
            if let Object::Array(array) = object
                && !staged.fill(array, argument.writable, &mut budget)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn arrays(&self) -> impl Iterator<Item = &HostArgument> {
        self.host.iter().filter(|argument| argument.kind == HostKind::Array)
    }

    fn must_copy(&self) -> bool {
        // A kernel may store any byte, and a `boolean[]` must never hold more than 1.
        self.arrays().any(|array| array.writable && array.element == Primitive::Boolean)
            || (self.arrays().next().is_some() && self.policy.should_copy())
    }

    pub fn write_back(&mut self) {
        for (object, staged) in self.objects.iter().zip(&mut *self.staged) {
            if let Object::Array(array) = object {
                staged.write_back(array);
            }
        }
    }

    fn spans<'local>(
        objects: &[Object<'local>],
        mut place: impl FnMut(usize, &RawArray<'local>) -> Option<*mut u8>,
    ) -> Result<SmallVec<[HostSpan; 4]>, DeviceError> {
        let mut spans = SmallVec::new();
        for (index, object) in objects.iter().enumerate() {
            spans.push(match object {
                Object::Direct(span) => *span,
                Object::Array(array) => {
                    let bytes = array.bytes();
                    let failure =
                        || DeviceError::OutOfMemory { bytes: bytes as u64, purpose: "a pin" };
                    HostSpan { start: place(index, array).ok_or_else(failure)?, bytes }
                }
            });
        }
        Ok(spans)
    }
}

// SAFETY: a span is a direct buffer, which `objects` was promised stays allocated, a complete copy
// that `self` borrows exclusively, or an array that is pinned until `visit` has returned.
unsafe impl HostMemory for JavaMemory<'_, '_> {
    fn with_spans(&mut self, visit: &mut dyn FnMut(&[HostSpan])) -> Result<(), DeviceError> {
        if !self.staged.is_empty() || self.arrays().next().is_none() {
            visit(&Self::spans(self.objects, |index, array| {
                Some(self.staged[index].start(array))
            })?);
            return Ok(());
        }
        // All are released before any is pinned again, or a collection would never get its turn.
        let mut pins = SmallVec::<[Pin<'_>; 4]>::new();
        let spans = self.policy.watch(|| {
            Self::spans(self.objects, |index, array| {
                // SAFETY: `visit` belongs to a device, which knows nothing of JNI.
                pins.push(unsafe { array.pin(self.host[index].writable) }?);
                pins.last().map(Pin::start)
            })
        })?;
        visit(&spans);
        self.policy.watch(|| pins.clear());
        Ok(())
    }

    fn element_bytes(&self, span: u32) -> u32 {
        self.host.get(span as usize).map_or(1, |argument| argument.element.bytes())
    }
}
