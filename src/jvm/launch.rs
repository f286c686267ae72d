//! The native methods of a launch. Each runs one slice, so no pin outlives a return to Java.

use std::sync::Arc;

use jni::EnvUnowned;
use jni::sys::{jclass, jint, jlongArray, jobjectArray};
use smallvec::SmallVec;

use super::State;
use super::boundary::enter_raw;
use super::frame::Frame;
use super::memory::{self, JavaMemory, Object};
use super::raw::{RawArray, RawEnv};
use super::staging::Staged;
use crate::runtime::{
    Error, GridRequest, Handle, HostArgument, Kernel, Launch, Outcome, Primitive, Turn, Values,
};

/// What Java gets instead of a handle when nothing is left to run.
pub const FINISHED: Handle = 0;

/// All that a launch keeps from one native call to the next. It holds no Java reference.
pub struct Suspended {
    launch: Launch,
    host: SmallVec<[HostArgument; 4]>,
    staged: Vec<Staged>,
    /// Its place in a stream.
    _turn: Option<Turn>,
}

impl Suspended {
    #[inline(always)]
    fn run_slice(
        mut self,
        state: &State,
        frame: &RawArray<'_>,
        objects: &[Object<'_>],
    ) -> Result<Handle, Error> {
        let mut memory = JavaMemory {
            policy: &state.pinning,
            host: &self.host,
            objects,
            staged: &mut self.staged,
        };
        let outcome = match memory.get_ready()? {
            true => self.launch.advance(&mut memory),
            false => Ok(Outcome::Unfinished),
        };
        if let Ok(Outcome::Unfinished) = outcome {
            return Ok(state.suspended.insert(self.into()));
        }
        // After a fault too, so that copying shows what pinning would have.
        memory.write_back();
        if let Outcome::Finished(Some(result)) = outcome? {
            Frame::write_result(frame, result);
        }
        Ok(FINISHED)
    }
}

/// # Safety
///
/// `frame` is a `long[]` of `length` elements.
unsafe fn frame_array(env: RawEnv<'_>, frame: jlongArray, length: jint) -> RawArray<'_> {
    // SAFETY: the caller's promise.
    unsafe { RawArray::new(env, frame, Primitive::Long, length as usize * 8) }
}

/// Reads a call as Java packed it, and lets `next` go on with it.
///
/// # Safety
///
/// `Launch.java` passes the frame's length, and the `memory` that it filled along with the frame
/// and keeps to itself.
#[inline(always)]
unsafe fn with_call<T: Default>(
    env: EnvUnowned<'_>,
    (frame, length, memory): (jlongArray, jint, jobjectArray),
    next: impl FnOnce(&State, Call<'_, '_>) -> Result<T, Error>,
) -> T {
    enter_raw(env, |env| {
        let state = State::get()?;
        // SAFETY: the caller's promise.
        let frame = unsafe { frame_array(env, frame, length) };
        let call = Frame::read(&frame);
        let kernel = state.registry.kernel(call.kernel())?;
        let mut values = call.values(&state.registry, &kernel)?;
        // SAFETY: the caller's promise.
        let objects = unsafe { memory::objects(env, memory, &values.host) }?;
        let (grid, values) = (&call.grid(), &mut values);
        next(state, Call { kernel, grid, values, frame: &frame, objects: &objects })
    })
}

struct Call<'a, 'local> {
    kernel: Arc<Kernel>,
    grid: &'a GridRequest,
    values: &'a mut Values,
    frame: &'a RawArray<'local>,
    objects: &'a [Object<'local>],
}

impl Call<'_, '_> {
    #[inline(always)]
    fn check(self) -> Result<Suspended, Error> {
        let launch = self.kernel.start(self.grid, self.values, &mut struct_reader(self.objects))?;
        let host = std::mem::take(&mut self.values.host);
        Ok(Suspended { launch, host, staged: Vec::new(), _turn: None })
    }
}

/// Reads the `byte[]`s that are passed by value.
fn struct_reader(objects: &[Object<'_>]) -> impl FnMut(u32, &mut [u8]) {
    |index, bytes| {
        if let Object::Array(array) = &objects[index as usize] {
            array.read(0, bytes);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_start(
    env: EnvUnowned<'_>,
    _: jclass,
    frame: jlongArray,
    length: jint,
    memory: jobjectArray,
) -> Handle {
    // SAFETY: only `Launch.java` calls this.
    unsafe {
        with_call(env, (frame, length, memory), |state, call| {
            let (frame, objects) = (call.frame, call.objects);
            call.check()?.run_slice(state, frame, objects)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_submit(
    env: EnvUnowned<'_>,
    _: jclass,
    stream: Handle,
    frame: jlongArray,
    length: jint,
    memory: jobjectArray,
) -> Handle {
    // SAFETY: only `Launch.java` calls this.
    unsafe {
        with_call(env, (frame, length, memory), |state, call| {
            let (stream, mut suspended) = (state.registry.streams.get(stream)?, call.check()?);
            let _turn = suspended.launch.submit(&stream)?;
            Ok(state.suspended.insert(Suspended { _turn, ..suspended }.into()))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_record(
    env: EnvUnowned<'_>,
    _: jclass,
    recording: Handle,
    frame: jlongArray,
    length: jint,
    memory: jobjectArray,
) {
    // SAFETY: only `Launch.java` calls this.
    unsafe {
        with_call(env, (frame, length, memory), |state, call| {
            let recording = state.registry.recordings.get(recording)?;
            let read_bytes = &mut struct_reader(call.objects);
            recording.lock().add(call.kernel, call.grid, call.values, read_bytes)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_resume(
    env: EnvUnowned<'_>,
    _: jclass,
    launch: Handle,
    frame: jlongArray,
    length: jint,
    memory: jobjectArray,
) -> Handle {
    enter_raw(env, |env| {
        let state = State::get()?;
        let suspended = state.suspended.remove(launch)?.into_inner();
        // SAFETY: `Launch.java` passes what it passed to `start`.
        let (frame, objects) = unsafe {
            (frame_array(env, frame, length), memory::objects(env, memory, &suspended.host)?)
        };
        suspended.run_slice(state, &frame, &objects)
    })
}

/// Copies are dropped, not written back: that could take longer than a cancellation may.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_cancel(env: EnvUnowned<'_>, _: jclass, launch: Handle) {
    enter_raw(env, |_| {
        // It is gone already if its last slice threw.
        if State::get()?.suspended.remove(launch).is_ok() {
            log::debug!("launch cancelled");
        }
        Ok(())
    });
}
