//! The methods of `Native.java` behind `DeviceBuffer`.

use std::sync::Arc;

use jni::EnvUnowned;
use jni::objects::{JByteBuffer, JClass};
use jni::sys::{jboolean, jchar, jclass, jint, jobject};

use super::State;
use super::boundary::{enter, enter_raw};
use super::raw::RawArray;
use crate::device::journal::{self, Note};
use crate::runtime::{Buffer, Error, Handle, Primitive, Scalar};

fn buffer(handle: Handle) -> Result<Arc<Buffer>, Error> {
    State::get()?.registry.buffers.get(handle)
}

fn open(buffer: Buffer) -> Result<Handle, Error> {
    Ok(State::get()?.registry.buffers.insert(Arc::new(buffer)))
}

fn primitive(letter: jchar) -> Primitive {
    Primitive::from_letter(letter as u8).expect("a primitive's letter")
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_openBuffer(
    env: EnvUnowned<'_>,
    _: jclass,
    device: jint,
    element: jchar,
    bytes: u64,
    is_mapped: jboolean,
) -> Handle {
    enter_raw(env, |_| {
        let device = &State::get()?.devices.all()[device as usize];
        open(Buffer::allocate(device, Primitive::from_letter(element as u8), bytes, is_mapped)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_openSlice(
    env: EnvUnowned<'_>,
    _: jclass,
    whole: Handle,
    offset: u64,
    bytes: u64,
) -> Handle {
    enter_raw(env, |_| open(buffer(whole)?.slice(offset, bytes)?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_closeBuffer(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
) {
    enter_raw(env, |_| State::get()?.registry.buffers.remove(handle).map(drop));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_bufferBytes(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
) -> u64 {
    enter_raw(env, |_| Ok(buffer(handle)?.memory.bytes()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_bufferAddress(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
) -> u64 {
    enter_raw(env, |_| Ok(buffer(handle)?.memory.address()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_fill(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
    ty: jchar,
    bits: u64,
) {
    enter_raw(env, |_| buffer(handle)?.fill(Scalar { ty: primitive(ty), bits }));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_copyBuffer(
    env: EnvUnowned<'_>,
    _: jclass,
    source: Handle,
    target: Handle,
) {
    enter_raw(env, |_| buffer(target)?.copy_from(&*buffer(source)?));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_checkWholeCopy(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
    element: jchar,
    length: jint,
) {
    enter_raw(env, |_| buffer(handle)?.check_copy(primitive(element), length as usize));
}

/// Nothing is pinned, so the device may be waited for.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_copy(
    env: EnvUnowned<'_>,
    _: jclass,
    handle: Handle,
    offset: u64,
    array: jobject,
    element: jchar,
    index: jint,
    length: jint,
    to_device: jboolean,
) {
    enter_raw(env, |env| {
        let (buffer, element) = (buffer(handle)?, primitive(element));
        buffer.check_part(element, offset)?;
        let [first, bytes] = [index, length].map(|n| n as usize * element.bytes() as usize);
        // SAFETY: `DeviceBuffer.java` passes the array's own type, and a range within it.
        let array = unsafe { RawArray::new(env, array, element, first + bytes) };
        let exchange = &mut |at: usize, chunk: &mut [u8]| {
            let starts = (first + at..).step_by(RawArray::CHUNK_BYTES);
            for (start, part) in starts.zip(chunk.chunks_mut(RawArray::CHUNK_BYTES)) {
                if to_device { array.read(start, part) } else { array.write(start, part) }
            }
            Ok(())
        };
        match to_device {
            true => buffer.memory.write_chunks(offset, bytes, exchange)?,
            false => buffer.memory.read_chunks(offset, bytes, exchange)?,
        }
        log::debug!("copied {bytes} bytes {} the device", if to_device { "to" } else { "from" });
        journal::write(|| Note::Copied {
            bytes: bytes as u64,
            to_device,
            device: buffer.device.name(),
            of_launch: false,
        });
        Ok(())
    });
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_view<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    handle: Handle,
) -> JByteBuffer<'local> {
    enter(env, |env| {
        let buffer = buffer(handle)?;
        let start = buffer.mapped_start()?;
        // SAFETY: `DeviceBuffer.java` keeps this handle open until the view has been collected.
        Ok(unsafe { env.new_direct_byte_buffer(start.0, buffer.memory.bytes() as usize) }?)
    })
}
