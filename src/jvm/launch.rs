//! The native methods of a launch. Each runs one slice, so no pin outlives a return to Java.

use jni::EnvUnowned;
use jni::sys::{jclass, jint, jlongArray, jobjectArray};
use smallvec::SmallVec;

use super::State;
use super::boundary::enter_raw;
use super::frame::Frame;
use super::memory::{self, JavaMemory, Object};
use super::raw::{RawArray, RawEnv};
use super::staging::Staged;
use crate::runtime::{Error, Handle, HostArgument, Launch, Outcome, Primitive};

/// What Java gets instead of a handle when nothing is left to run.
const FINISHED: Handle = 0;

/// All that a launch keeps from one native call to the next. It holds no Java reference.
pub struct Suspended {
    launch: Launch,
    host: SmallVec<[HostArgument; 4]>,
    staged: Vec<Staged>,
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

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_start(
    env: EnvUnowned<'_>,
    _: jclass,
    frame: jlongArray,
    length: jint,
    memory: jobjectArray,
) -> Handle {
    enter_raw(env, |env| {
        let state = State::get()?;
        // SAFETY: `Launch.java` passes the frame's length.
        let frame = unsafe { frame_array(env, frame, length) };
        let call = Frame::read(&frame);
        let kernel = state.registry.kernel(call.kernel())?;
        let mut values = call.values(&state.registry, &kernel)?;
        // SAFETY: `Launch.java` filled `memory` along with the frame, and keeps it to itself.
        let objects = unsafe { memory::objects(env, memory, &values.host) }?;
        let launch = kernel.start(&call.grid(), &mut values, &mut |index, bytes| {
            if let Object::Array(array) = &objects[index as usize] {
                array.read(0, bytes);
            }
        })?;
        Suspended { launch, host: values.host, staged: Vec::new() }
            .run_slice(state, &frame, &objects)
    })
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
