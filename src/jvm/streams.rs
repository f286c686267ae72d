//! The methods of `Native.java` behind streams, events and sequences.

use std::sync::Arc;

use jni::EnvUnowned;
use jni::sys::{jclass, jint};
use parking_lot::Mutex;

use super::State;
use super::boundary::enter_raw;
use super::launch::FINISHED;
use crate::device::Progress;
use crate::runtime::{Event, Handle, Recording, Stream};

/// What Java passes for work that belongs to no stream.
const NO_STREAM: Handle = 0;

/// Exports a method whose body is given the state.
macro_rules! native {
    ($(
        $name:ident($state:ident $(, $argument:ident: $ty:ty)*) $(-> $result:ty)? $body:block
    )*) => {$(
        #[unsafe(no_mangle)]
        extern "system" fn $name(
            env: EnvUnowned<'_>, _: jclass, $($argument: $ty),*
        ) $(-> $result)? {
            enter_raw(env, |_| {
                let $state = State::get()?;
                $body
            })
        }
    )*};
}

native! {
    Java_dev_sunda_Native_openStream(state, device: jint) -> Handle {
        let stream = Stream::new(&state.devices.all()[device as usize])?;
        Ok(state.registry.streams.insert(Arc::new(stream)))
    }

    Java_dev_sunda_Native_closeStream(state, stream: Handle) {
        state.registry.streams.remove(stream).map(drop)
    }

    Java_dev_sunda_Native_openEvent(state, stream: Handle) -> Handle {
        let event = Event::new(state.registry.streams.get(stream)?);
        Ok(state.registry.events.insert(Arc::new(event)))
    }

    Java_dev_sunda_Native_closeEvent(state, event: Handle) {
        state.registry.events.remove(event).map(drop)
    }

    Java_dev_sunda_Native_submitEvent(state, event: Handle) -> Handle {
        Ok(state.tasks.insert(state.registry.events.get(event)?.submit()?.into()))
    }

    Java_dev_sunda_Native_nanosBetween(state, start: Handle, end: Handle) -> u64 {
        let events = &state.registry.events;
        Ok(events.get(end)?.since(&*events.get(start)?)?.as_nanos() as u64)
    }

    Java_dev_sunda_Native_openRecording(state, device: jint) -> Handle {
        let recording = Recording::new(state.devices.all()[device as usize].clone());
        Ok(state.registry.recordings.insert(Arc::new(Mutex::new(recording))))
    }

    Java_dev_sunda_Native_closeRecording(state, recording: Handle) {
        state.registry.recordings.remove(recording).map(drop)
    }

    Java_dev_sunda_Native_openSequence(state, recording: Handle) -> Handle {
        let sequence = state.registry.recordings.get(recording)?.lock().finish()?;
        Ok(state.registry.sequences.insert(Arc::new(sequence)))
    }

    Java_dev_sunda_Native_closeSequence(state, sequence: Handle) {
        state.registry.sequences.remove(sequence).map(drop)
    }

    Java_dev_sunda_Native_replay(state, sequence: Handle, stream: Handle) -> Handle {
        let stream = (stream != NO_STREAM).then(|| state.registry.streams.get(stream)).transpose()?;
        let replay = state.registry.sequences.get(sequence)?.replay(stream.as_ref())?;
        Ok(state.tasks.insert(replay.into()))
    }

    Java_dev_sunda_Native_resumeTask(state, task: Handle) -> Handle {
        let mut task = state.tasks.remove(task)?;
        Ok(match task.get_mut().advance()? {
            Progress::Finished => FINISHED,
            Progress::Unfinished => state.tasks.insert(task),
        })
    }

    Java_dev_sunda_Native_cancelTask(state, task: Handle) {
        // It is gone already if its last slice threw.
        drop(state.tasks.remove(task));
        Ok(())
    }
}
