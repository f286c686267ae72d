//! The methods of `MethodNative.java` that compile and launch.

use std::sync::{Arc, LazyLock};

use jni::objects::{JByteArray, JClass, JLongArray, JString};
use jni::sys::{jboolean, jclass, jint, jobjectArray};
use jni::{Env, EnvUnowned};
use parking_lot::Mutex;

use super::State;
use super::boundary::{Failure, enter, enter_raw};
use super::frame::Frame;
use super::memory::{self, JavaMemory};
use super::raw::{RawArray, RawEnv};
use super::staging::Staged;
use crate::device::Progress;
use crate::passes::method::abi;
use crate::runtime::method::{GuestArray, MethodKernel, MethodLaunch, Needs};
use crate::runtime::{Error, Handle, Handles, HostArgument, HostKind, Primitive};

/// Only the thread that began a launch knows its handle, so no lock is ever waited for.
static LAUNCHES: LazyLock<Handles<Arc<Mutex<Running>>>> = LazyLock::new(|| Handles::new("launch"));

struct Running {
    launch: MethodLaunch,
    guests: Vec<HostArgument>,
    staged: Vec<Staged>,
}

fn method(program: Handle, number: jint) -> Result<Arc<MethodKernel>, Error> {
    State::get()?.registry.with_program(program, |program| program.method(number as usize))
}

fn words(env: &Env<'_>, array: &JLongArray<'_>) -> Result<Vec<u64>, Failure> {
    let mut words = vec![0u64; array.len(env)?];
    array.get_region(env, 0, bytemuck::cast_slice_mut(&mut words))?;
    Ok(words)
}

fn long_array<'local>(env: &mut Env<'local>, words: &[u64]) -> Result<JLongArray<'local>, Failure> {
    let array = JLongArray::new(env, words.len())?;
    array.set_region(env, 0, bytemuck::cast_slice(words))?;
    Ok(array)
}

fn raw_bytes<'a>(env: &Env<'a>, array: &JByteArray<'a>) -> Result<RawArray<'a>, Failure> {
    let length = array.len(env)?;
    // SAFETY: it is a `byte[]` of that length, and a local reference of this call.
    Ok(unsafe { RawArray::new(RawEnv::new(env), array.as_raw(), Primitive::Byte, length) })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_constant<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    name: JString<'local>,
) -> jint {
    enter(env, |env| Ok(abi::constant(&name.try_to_string(env)?).expect("a known name") as jint))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_methodComment<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
) -> JString<'local> {
    enter(env, |env| {
        let registry = &State::get()?.registry;
        let comment = registry.with_program(program, |it| it.method_comment().map(String::from))?;
        Ok(comment.map(|text| env.new_string(text)).transpose()?.unwrap_or_default())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_open<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    name: JString<'local>,
    shape: JString<'local>,
) -> JLongArray<'local> {
    enter(env, |env| {
        let (name, shape) = (name.try_to_string(env)?, shape.try_to_string(env)?);
        let registry = &State::get()?.registry;
        let number = registry.with_program(program, |it| it.open_method(&name, &shape))??;
        let kernel = method(program, number as jint)?;
        long_array(env, &[number as u64, kernel.is_stream().into(), kernel.most_guests() as u64])
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_statistics<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    number: jint,
) -> JLongArray<'local> {
    enter(env, |env| {
        let it = *method(program, number)?.statistics.lock();
        long_array(env, &[it.dispatches, it.deoptimizations, it.tlab_overflows, it.bytes_allocated])
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_begin<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    number: jint,
    grid: JLongArray<'local>,
    image_bytes: jint,
    slot_bytes: jint,
    has_oop_map: jboolean,
    tlabs: jint,
    bytes_per_item: jint,
    all_frames: jboolean,
) -> JLongArray<'local> {
    enter(env, |env| {
        let [slot_bytes, tlabs, bytes_per_item] =
            [slot_bytes, tlabs, bytes_per_item].map(|size| size as u32);
        let image_bytes = image_bytes as u64;
        let needs =
            Needs { image_bytes, slot_bytes, has_oop_map, tlabs, bytes_per_item, all_frames };
        let request = Frame::read_grid(&words(env, &grid)?);
        let launch = MethodLaunch::new(method(program, number)?, &request, needs)?;
        let mut facts = vec![0, launch.work_items, launch.image_address()];
        facts.extend(&launch.guest_addresses);
        // Before the handle exists, so that a failure to allocate cannot lose it.
        let array = long_array(env, &facts)?;
        let running = Running { launch, guests: Vec::new(), staged: Vec::new() };
        array.set_region(env, 0, &[LAUNCHES.insert(Arc::new(running.into())) as i64])?;
        Ok(array)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_load<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    launch: Handle,
    image: JByteArray<'local>,
    arguments: JLongArray<'local>,
    guests: JLongArray<'local>,
) {
    enter(env, |env| {
        let (running, image) = (LAUNCHES.get(launch)?, raw_bytes(env, &image)?);
        let (mut running, mut arrays) = (running.lock(), Vec::new());
        for &[letter, class_id, length] in words(env, &guests)?.as_chunks().0 {
            let element = Primitive::from_letter(letter as u8).expect("a primitive's letter");
            let (kind, bytes) = (HostKind::Array, length * u64::from(element.bytes()));
            running.guests.push(HostArgument {
                kind,
                element,
                first: 0,
                bytes,
                overlaps: false,
                writable: true,
            });
            arrays.push(GuestArray { class_id: class_id as u32, length: length as i32 });
        }
        let mut read = |at, chunk: &mut [u8]| {
            image.read(at, chunk);
            Ok(())
        };
        Ok(running.launch.load(&mut read, &words(env, &arguments)?, &arrays)?)
    });
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_advance(
    env: EnvUnowned<'_>,
    _: jclass,
    launch: Handle,
    arrays: jobjectArray,
) -> jboolean {
    enter_raw(env, |env| {
        let running = LAUNCHES.get(launch)?;
        let Running { launch, guests, staged } = &mut *running.lock();
        // SAFETY: `MethodLaunch.java` passes the arrays that it described to `load`.
        let objects = &unsafe { memory::objects(env, arrays, guests) }?;
        let policy = &State::get()?.pinning;
        let mut memory = JavaMemory { policy, host: guests, objects, staged };
        if !memory.get_ready()? {
            return Ok(false);
        }
        let progress = launch.advance(&mut memory);
        if !matches!(progress, Ok(Progress::Unfinished)) {
            memory.write_back();
        }
        Ok(progress? == Progress::Finished)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_end<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    launch: Handle,
    facts: JLongArray<'local>,
) -> JByteArray<'local> {
    enter(env, |env| {
        let ending = LAUNCHES.get(launch)?.lock().launch.end()?;
        let words = [ending.object_bytes as u64, ending.result, ending.failure];
        facts.set_region(env, 0, bytemuck::cast_slice(&words))?;
        Ok(env.byte_array_from_slice(&ending.slots)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_readObjects<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    launch: Handle,
    target: JByteArray<'local>,
) {
    enter(env, |env| {
        let target = raw_bytes(env, &target)?;
        Ok(LAUNCHES.get(launch)?.lock().launch.read_objects(target.bytes(), &mut |at, chunk| {
            target.write(at, chunk);
            Ok(())
        })?)
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_MethodNative_close(
    env: EnvUnowned<'_>,
    _: jclass,
    launch: Handle,
) {
    enter_raw(env, |_| LAUNCHES.remove(launch).map(drop));
}
