//! The native methods that compile CUDA C and list a kernel's parameters.

use std::path::PathBuf;

use jni::objects::{JClass, JString};
use jni::sys::{jboolean, jint};
use jni::{Env, EnvUnowned};

use super::boundary::enter;
use super::natives::{Strings, strings};
use super::{Failure, State};
use crate::device::on_compiler_thread;
use crate::nvrtc::{Compiler, File};
use crate::runtime::{Error, Handle};

fn read_strings(env: &mut Env<'_>, array: &Strings<'_>) -> jni::errors::Result<Vec<String>> {
    (0..array.len(env)?)
        .map(|at| env.with_local_frame(2, |env| array.get_element(env, at)?.try_to_string(env)))
        .collect()
}

fn find_compiler(env: &Env<'_>, place: &JString<'_>) -> Result<Compiler, Failure> {
    let place = (!place.is_null()).then(|| place.try_to_string(env)).transpose()?;
    Ok(Compiler::find(place.map(PathBuf::from).as_deref()).map_err(Error::from)?)
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_hasNvrtc<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    place: JString<'local>,
) -> jboolean {
    enter(env, |env| Ok(find_compiler(env, &place).is_ok()))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_compileCuda<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    place: JString<'local>,
    device: jint,
    names: Strings<'local>,
    texts: Strings<'local>,
    options: Strings<'local>,
) -> JString<'local> {
    enter(env, |env| {
        let devices = State::initialize(env)?.devices.all();
        let capability = usize::try_from(device).ok().map(|at| devices[at].compute_capability());
        let compiler = find_compiler(env, &place)?;
        let pairs = read_strings(env, &names)?.into_iter().zip(read_strings(env, &texts)?);
        let files: Vec<_> = pairs.map(|(name, text)| File { name, text }).collect();
        let options = read_strings(env, &options)?;
        let ptx = on_compiler_thread(|| compiler.compile(&files, &options, capability));
        Ok(env.new_string(ptx.map_err(Error::from)?.map_err(Error::from)?)?)
    })
}

/// Five strings for each parameter, as `KernelParameter.java` reads them.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_Native_parameters<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    kernel: Handle,
) -> Strings<'local> {
    enter(env, |env| {
        let kernel = State::get()?.registry.kernel(kernel)?;
        let fields = kernel.parameters().into_iter().flat_map(|it| {
            let kind = format!("{:?}", it.kind).to_uppercase();
            let source_type = it.source_type.unwrap_or_default();
            [it.name, kind, it.bytes.to_string(), source_type, it.written.to_string()]
        });
        strings(env, &fields.collect::<Vec<_>>())
    })
}
