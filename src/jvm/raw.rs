//! JNI without the `jni` crate's checks, which cost as much as a launch and are forbidden while
//! an array is pinned.

use std::ffi::c_void;
use std::marker::PhantomData;

use jni::sys::{self, jint, jobject};
use jni::{Env, EnvUnowned};

use crate::runtime::Primitive;

/// The JNI environment of this thread, during one native call.
#[derive(Clone, Copy)]
pub struct RawEnv<'local>(*mut sys::JNIEnv, PhantomData<&'local ()>);

/// Calls a JNI function on a `*mut JNIEnv`. It needs an `unsafe` block.
macro_rules! call_on {
    ($env:expr, $function:ident $(, $argument:expr)*) => {
        ((**$env).v1_4.$function)($env $(, $argument)*)
    };
}
pub(super) use call_on;

/// The same on a [`RawEnv`].
macro_rules! call {
    ($env:expr, $($rest:tt)*) => {
        call_on!($env.0, $($rest)*)
    };
}

impl<'local> RawEnv<'local> {
    pub fn new(env: &Env<'local>) -> Self {
        Self(env.get_raw(), PhantomData)
    }

    pub fn from_unowned(env: &EnvUnowned<'local>) -> Self {
        Self(env.as_raw(), PhantomData)
    }

    /// Whether this call may hold `count` more local references.
    pub fn reserve_references(self, count: usize) -> bool {
        // Every native call starts with room for 16.
        // SAFETY: the environment is this thread's.
        count <= 8 || unsafe { call!(self, EnsureLocalCapacity, count as jint + 8) } == sys::JNI_OK
    }

    /// # Safety
    ///
    /// `array` is an `Object[]` with more than `index` elements.
    pub unsafe fn element(self, array: jobject, index: usize) -> jobject {
        // SAFETY: the caller's promise.
        unsafe { call!(self, GetObjectArrayElement, array, index as jint) }
    }

    /// Null if the buffer has no address.
    ///
    /// # Safety
    ///
    /// `buffer` is a live reference.
    pub unsafe fn direct_address(self, buffer: jobject) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { call!(self, GetDirectBufferAddress, buffer) }.cast()
    }

    /// Null if the call threw.
    ///
    /// # Safety
    ///
    /// `method` is a static method of `class` that takes `arguments` and returns an object.
    pub unsafe fn call_static(
        self,
        class: jobject,
        method: sys::jmethodID,
        arguments: &[sys::jvalue],
    ) -> jobject {
        // SAFETY: the caller's promise.
        unsafe { call!(self, CallStaticObjectMethodA, class, method, arguments.as_ptr()) }
    }

    /// Reads a field whatever its access.
    ///
    /// # Safety
    ///
    /// `field` is a `java.lang.reflect.Field` for a reference that `object` has.
    pub unsafe fn reflected_field(self, object: jobject, field: jobject) -> jobject {
        // SAFETY: the caller's promise.
        unsafe { call!(self, GetObjectField, object, call!(self, FromReflectedField, field)) }
    }
}

/// A Java array of primitives, seen as bytes.
#[derive(Clone, Copy)]
pub struct RawArray<'local> {
    env: RawEnv<'local>,
    array: jobject,
    element: Primitive,
    /// The index of the first element that is seen.
    first: jint,
    bytes: usize,
}

/// Calls the one of eight JNI functions that suits an array's element.
macro_rules! region {
    ($self:ident, $offset:ident, $bytes:ident, $pointer:expr; $($ty:ident => $function:ident),*) => {{
        let (start, count) = $self.elements($offset, $bytes.len());
        // SAFETY: the function suits the array, as `new` was promised, and `elements` checked the
        // range. HotSpot copies with `memmove` where the pointer is not aligned.
        unsafe {
            match $self.element {
                $(Primitive::$ty => {
                    call!($self.env, $function, $self.array, start, count, $pointer.cast())
                })*
            }
        }
    }};
}

impl<'local> RawArray<'local> {
    /// The most to copy in one call, during which the JVM cannot reach a safepoint.
    pub const CHUNK_BYTES: usize = 256 << 10;

    /// # Safety
    ///
    /// `array` is a reference that lives for `'local`, to `bytes` bytes of `element`s.
    pub unsafe fn new(
        env: RawEnv<'local>,
        array: jobject,
        element: Primitive,
        bytes: usize,
    ) -> Self {
        Self { env, array, element, first: 0, bytes }
    }

    /// # Safety
    ///
    /// As for [`RawArray::new`], with the bytes starting at element `first`.
    pub unsafe fn part(
        env: RawEnv<'local>,
        array: jobject,
        element: Primitive,
        first: jint,
        bytes: usize,
    ) -> Self {
        Self { env, array, element, first, bytes }
    }

    pub fn element(&self) -> Primitive {
        self.element
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn elements(&self, offset: usize, bytes: usize) -> (jint, jint) {
        assert!(offset + bytes <= self.bytes);
        let shift = self.element.bytes().ilog2();
        (self.first + (offset >> shift) as jint, (bytes >> shift) as jint)
    }

    pub fn read(&self, offset: usize, target: &mut [u8]) {
        region!(self, offset, target, target.as_mut_ptr();
            Boolean => GetBooleanArrayRegion, Byte => GetByteArrayRegion,
            Char => GetCharArrayRegion, Short => GetShortArrayRegion, Int => GetIntArrayRegion,
            Long => GetLongArrayRegion, Float => GetFloatArrayRegion, Double => GetDoubleArrayRegion)
    }

    /// Turns each nonzero byte of `source` into 1 if it is meant for a `boolean[]`. Compiled Java
    /// code relies on that, to the point of dropping bounds checks.
    pub fn write(&self, offset: usize, source: &mut [u8]) {
        if self.element == Primitive::Boolean {
            source.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        region!(self, offset, source, source.as_ptr();
            Boolean => SetBooleanArrayRegion, Byte => SetByteArrayRegion,
            Char => SetCharArrayRegion, Short => SetShortArrayRegion, Int => SetIntArrayRegion,
            Long => SetLongArrayRegion, Float => SetFloatArrayRegion, Double => SetDoubleArrayRegion)
    }

    /// Holds the array in place, which may hold off the collector.
    ///
    /// # Safety
    ///
    /// Until the pin is dropped, the thread makes no JNI call other than to pin and release.
    pub unsafe fn pin(&self, writable: bool) -> Option<Pin<'local>> {
        let is_copy = std::ptr::null_mut();
        // SAFETY: `new` was promised a live array of primitives.
        let elements = unsafe { call!(self.env, GetPrimitiveArrayCritical, self.array, is_copy) };
        let mode = if writable { 0 } else { sys::JNI_ABORT };
        let (env, array) = (self.env, self.array);
        let offset = self.first as usize * self.element.bytes() as usize;
        (!elements.is_null()).then(|| Pin { env, array, elements, offset, mode })
    }
}

pub struct Pin<'local> {
    env: RawEnv<'local>,
    array: jobject,
    elements: *mut c_void,
    offset: usize,
    mode: jint,
}

impl Pin<'_> {
    pub fn start(&self) -> *mut u8 {
        self.elements.wrapping_byte_add(self.offset).cast()
    }
}

impl Drop for Pin<'_> {
    fn drop(&mut self) {
        // SAFETY: `pin` got `elements` from `array` on this thread, since the type is not `Send`.
        unsafe {
            call!(self.env, ReleasePrimitiveArrayCritical, self.array, self.elements, self.mode)
        }
    }
}
