//! The methods of `Native.java` that deal with devices and programs.

use std::sync::Arc;

use jni::objects::{JByteArray, JClass, JObjectArray, JString};
use jni::sys::{jboolean, jclass, jint, jlong, jobject};
use jni::{Env, EnvUnowned};

use super::boundary::{enter, enter_raw};
use super::inspect::recorded;
use super::{Failure, State};
use crate::runtime::{Handle, Program, check_source_size};

pub type Strings<'local> = JObjectArray<'local, JString<'local>>;

pub fn strings<'local>(
    env: &mut Env<'local>,
    texts: &[String],
) -> Result<Strings<'local>, Failure> {
    let array = Strings::new(env, texts.len(), JString::null())?;
    for (index, text) in texts.iter().enumerate() {
        let text = env.new_string(text)?;
        array.set_element(env, index, &text)?;
        env.delete_local_ref(text);
    }
    Ok(array)
}

pub fn load_program(
    env: &mut Env<'_>,
    state: &State,
    device: usize,
    code: &JByteArray<'_>,
) -> Result<Program, Failure> {
    check_source_size(code.len(env)? as u64)?;
    recorded(env, |env| {
        Ok(Program::load(&state.devices.all()[device], &env.convert_byte_array(code)?)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_deviceNames<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
) -> Strings<'local> {
    enter(env, |env| {
        let devices = State::initialize(env)?.devices.all();
        strings(env, &devices.iter().map(|device| device.name()).collect::<Vec<_>>())
    })
}

/// One text for each component of `GpuStatus`, which is empty for false or absent.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_gpuStatus<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
) -> Strings<'local> {
    enter(env, |env| {
        let status = State::initialize(env)?.devices.gpu_status();
        let [present, initialized] =
            [status.is_hardware_present, status.is_initialized].map(|it| it.then(|| "yes".into()));
        let texts = [present, status.driver, initialized, status.why_no_gpu];
        strings(env, &texts.map(Option::unwrap_or_default))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_preferredDevice(env: EnvUnowned<'_>, _: jclass) -> jint {
    enter_raw(env, |_| Ok(State::get()?.devices.preferred()? as jint))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_processors(
    env: EnvUnowned<'_>,
    _: jclass,
    device: jint,
) -> jint {
    enter_raw(env, |_| Ok(State::get()?.devices.all()[device as usize].processors() as jint))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_checkSourceSize(
    env: EnvUnowned<'_>,
    _: jclass,
    bytes: jlong,
) {
    enter_raw(env, |_| check_source_size(bytes as u64));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_openProgram<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    device: jint,
    code: JByteArray<'local>,
) -> Handle {
    enter(env, |env| {
        let state = State::get()?;
        Ok(state.registry.open_program(load_program(env, state, device as usize, &code)?))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_closeProgram(
    env: EnvUnowned<'_>,
    _: jclass,
    program: Handle,
) {
    enter_raw(env, |_| State::get()?.registry.close_program(program));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_kernelNames<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
) -> Strings<'local> {
    enter(env, |env| {
        strings(env, &State::get()?.registry.with_program(program, Program::kernel_names)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_openKernel<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    name: JString<'local>,
) -> Handle {
    enter(env, |env| {
        recorded(env, |env| {
            Ok(State::get()?.registry.open_kernel(program, &name.try_to_string(env)?)?)
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_closeGeneratedKernel(
    env: EnvUnowned<'_>,
    _: jclass,
    kernel: Handle,
) {
    enter_raw(env, |_| State::get()?.registry.close_standalone(kernel));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_closeGeneratedKernels(env: EnvUnowned<'_>, _: jclass) {
    enter_raw(env, |_| State::get().map_or(Ok(()), |state| state.registry.close_all_standalone()));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_describeRefusal<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    kernel: Handle,
    index: jint,
    problem: JString<'local>,
) -> JString<'local> {
    enter(env, |env| {
        let kernel = State::get()?.registry.kernel(kernel)?;
        let refusal = kernel.refuse(index as usize, &problem.try_to_string(env)?);
        Ok(env.new_string(refusal.to_string())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_openVariable<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    name: JString<'local>,
) -> Handle {
    enter(env, |env| {
        let (registry, name) = (&State::get()?.registry, name.try_to_string(env)?);
        let variable = registry.with_program(program, |program| program.variable(&name))??;
        Ok(registry.buffers.insert(Arc::new(variable)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_Native_isSet(
    env: EnvUnowned<'_>,
    _: jclass,
    buffer: jobject,
    field: jobject,
) -> jboolean {
    // SAFETY: `Segments.java` passes a buffer, and a reference field of `java.nio.Buffer`.
    enter_raw(env, |env| Ok(!unsafe { env.reflected_field(buffer, field) }.is_null()))
}
