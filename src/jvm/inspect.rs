//! The native methods of `Inspector.java`, and of `Events.java`.

use jni::objects::{JClass, JIntArray, JObject, JString};
use jni::sys::jint;
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};

use super::boundary::enter;
use super::{Failure, State};
use crate::device::journal::{self, Note};
use crate::runtime::{Handle, Inspector, Language};

fn read_block(env: &Env<'_>, block: &JIntArray<'_>) -> Result<Option<[u32; 3]>, Failure> {
    if block.is_null() {
        return Ok(None);
    }
    let mut sizes = [0; 3];
    block.get_region(env, 0, &mut sizes)?;
    Ok(Some(sizes.map(i32::cast_unsigned)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Inspector_findSlowdowns<'local>(
    env: EnvUnowned<'local>,
    class: JClass<'local>,
    kernel: Handle,
    block: JIntArray<'local>,
    list: JObject<'local>,
) {
    enter(env, |env| {
        let kernel = State::get()?.registry.kernel(kernel)?;
        let inspector = Inspector { module: kernel.module(), block: read_block(env, &block)? };
        for (found, place) in inspector.slowdowns(kernel.name())? {
            env.with_local_frame(2, |env| {
                let text = env.new_string(place.text.trim())?;
                let origin = place.origin.map(|(file, line)| format!("{file}:{line}"));
                let origin = env.new_string(origin.unwrap_or_default())?;
                let [cause, depth, line] =
                    [found.cause as i32, found.depth as i32, place.line as i32].map(JValue::Int);
                env.call_static_method(
                    &class,
                    jni_str!("addSlowdown"),
                    jni_sig!("(Ljava/util/List;IIILjava/lang/String;Ljava/lang/String;)V"),
                    &[(&list).into(), cause, depth, line, (&text).into(), (&origin).into()],
                )
                .map(drop)
            })?;
        }
        Ok(())
    });
}

/// `kernel` is null for all of the program's.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Inspector_translate<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    program: Handle,
    kernel: JString<'local>,
    language: JString<'local>,
    block: JIntArray<'local>,
    capability: jint,
) -> JString<'local> {
    enter(env, |env| {
        let language = match language.try_to_string(env)?.as_str() {
            "ptx" => Language::Ptx(capability.cast_unsigned()),
            "asm" => Language::Assembly,
            _ => Language::Ir,
        };
        let registry = &State::get()?.registry;
        let module = registry.with_program(program, |program| program.module())?;
        let kernels = if kernel.is_null() {
            module.kernel_names()
        } else {
            let kernel = registry.open_kernel(program, &kernel.try_to_string(env)?)?;
            vec![registry.kernel(kernel)?.name().into()]
        };
        let inspector = Inspector { module, block: read_block(env, &block)? };
        Ok(env.new_string(inspector.translate(&kernels, language)?)?)
    })
}

/// Empty if the kernel is closed: looking on must not change how a launch ends.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Events_kernelName<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    kernel: Handle,
) -> JString<'local> {
    enter(env, |env| {
        let kernel = State::get()?.registry.kernel(kernel);
        Ok(env.new_string(kernel.map(|kernel| kernel.name().to_owned()).unwrap_or_default())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Events_deviceName<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    kernel: Handle,
) -> JString<'local> {
    enter(env, |env| {
        let kernel = State::get()?.registry.kernel(kernel);
        Ok(env.new_string(kernel.map(|kernel| kernel.device_name()).unwrap_or_default())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Events_takeNotes<'local>(
    env: EnvUnowned<'local>,
    class: JClass<'local>,
) {
    enter(env, |env| {
        for note in journal::take() {
            env.with_local_frame(3, |env| commit(env, &class, note))?;
        }
        Ok(())
    });
}

fn commit(env: &mut Env<'_>, events: &JClass<'_>, note: Note) -> jni::errors::Result<()> {
    match note {
        Note::Compiled { stage, kernel, device, time } => {
            let (stage, kernel) = (env.new_string(stage)?, env.new_string(kernel)?);
            let (device, nanos) = (env.new_string(device)?, time.as_nanos() as i64);
            env.call_static_method(
                events,
                jni_str!("compiled"),
                jni_sig!("(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;J)V"),
                &[(&stage).into(), (&kernel).into(), (&device).into(), nanos.into()],
            )
        }
        Note::Copied { bytes, to_device, device, of_launch } => {
            let device = env.new_string(device)?;
            env.call_static_method(
                events,
                jni_str!("copied"),
                jni_sig!("(JZLjava/lang/String;Z)V"),
                &[(bytes as i64).into(), to_device.into(), (&device).into(), of_launch.into()],
            )
        }
    }
    .map(drop)
}

/// Compiles, and lets a flight recording hear of it.
pub fn recorded<T>(
    env: &mut Env<'_>,
    compile: impl FnOnce(&mut Env<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let catch_up = |env: &mut Env<'_>| {
        let (class, method) = (jni_str!("dev/sunda/Flight"), jni_str!("catchUp"));
        env.call_static_method(class, method, jni_sig!("()V"), &[]).map(drop)
    };
    catch_up(env)?;
    let compiled = compile(env)?;
    catch_up(env)?;
    Ok(compiled)
}
