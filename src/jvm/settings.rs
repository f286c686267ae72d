//! The `-Dsunda.*` flags, and what the JVM's own flags imply.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use env_logger::Target;
use jni::objects::{JObjectArray, JString};
use jni::{Env, JValue, jni_sig, jni_str};

use super::Failure;
use super::pinning::ArrayMode;
use crate::codegen::dump;
use crate::runtime::{DeviceChoice, Error};

const MAX_THREADS: usize = 1024;

pub struct Settings {
    pub device: DeviceChoice,
    pub threads: NonZeroUsize,
    pub arrays: ArrayMode,
    /// Whether repeated pins can starve other threads' allocations until those fail.
    pub pins_starve_allocation: bool,
}

impl Settings {
    /// Starts the trace too, if it is asked for.
    pub fn read(env: &mut Env<'_>) -> Result<Self, Failure> {
        let options = jvm_options(env).unwrap_or_else(|_| {
            env.exception_clear();
            Vec::new()
        });
        let is_on = |name: &str| {
            let mut signs =
                options.iter().filter_map(|o| o.strip_prefix("-XX:")?.strip_suffix(name));
            signs.next_back() == Some("+")
        };
        let trace = property(env, "sunda.TraceGPUInteraction", "true or false")?;
        let file: Option<PathBuf> = property(env, "sunda.traceFile", "a path")?;
        if trace.unwrap_or_else(|| file.is_some() || is_on("TraceGPUInteraction")) {
            let open = |path: PathBuf| {
                let file = OpenOptions::new().create(true).append(true).open(&path);
                file.map_err(|error| unwritable("traceFile", &path, &error))
            };
            let file = file.map(open).transpose()?;
            start_trace(file.map_or(Target::Stderr, |file| Target::Pipe(Box::new(file))));
        }
        if let Some(folder) = property::<PathBuf>(env, "sunda.dump", "a path")? {
            dump::start(folder.clone()).map_err(|error| unwritable("dump", &folder, &error))?;
        }

        let java = property(env, "java.specification.version", "a number")?.unwrap_or(0_u32);
        let pins_are_harmless = java >= 25
            || is_on("UseZGC")
            || is_on("UseShenandoahGC")
            // A JVM that is told no collector may have chosen Serial.
            || (java >= 22 && is_on("UseG1GC"));
        let threads = match property(env, "sunda.threads", "a number from 1 to 1024")? {
            Some(Threads(threads)) => threads,
            None => available_processors(env)?,
        };
        Ok(Self {
            device: property(env, "sunda.device", "auto, cpu, gpu or cuda:N")?.unwrap_or_default(),
            threads,
            arrays: property(env, "sunda.arrays", "auto, pin or copy")?.unwrap_or_default(),
            pins_starve_allocation: !pins_are_harmless,
        })
    }
}

struct Threads(NonZeroUsize);

impl FromStr for Threads {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.parse().ok().filter(|n: &NonZeroUsize| n.get() <= MAX_THREADS).map(Self).ok_or(())
    }
}

fn unwritable(flag: &str, path: &Path, error: &io::Error) -> Error {
    Error::Argument(format!("-Dsunda.{flag} must be writable, and {path:?} is not: {error}"))
}

fn start_trace(target: Target) {
    // This fails if an earlier, failed initialization started it already.
    let _ = env_logger::Builder::new()
        .filter_module("sunda", log::LevelFilter::Debug)
        .target(target)
        .format(|out, record| writeln!(out, "[sunda] {}", record.args()))
        .try_init();
}

fn property<T: FromStr>(
    env: &mut Env<'_>,
    name: &str,
    expected: &str,
) -> Result<Option<T>, Failure> {
    let text = env.with_local_frame(4, |env| {
        let key = env.new_string(name)?;
        let value = env.call_static_method(
            jni_str!("java/lang/System"),
            jni_str!("getProperty"),
            jni_sig!("(Ljava/lang/String;)Ljava/lang/String;"),
            &[JValue::Object(&key)],
        )?;
        let value = env.cast_local::<JString>(value.l()?)?;
        (!value.is_null()).then(|| value.try_to_string(env)).transpose()
    })?;
    let Some(text) = text else { return Ok(None) };
    let wrong = |_| Error::Argument(format!("-D{name} must be {expected}, not {text:?}"));
    Ok(Some(text.parse().map_err(wrong)?))
}

fn available_processors(env: &mut Env<'_>) -> jni::errors::Result<NonZeroUsize> {
    let (class, getter) = (jni_str!("java/lang/Runtime"), jni_str!("getRuntime"));
    let runtime =
        env.call_static_method(class, getter, jni_sig!("()Ljava/lang/Runtime;"), &[])?.l()?;
    let count =
        env.call_method(runtime, jni_str!("availableProcessors"), jni_sig!("()I"), &[])?.i()?;
    Ok(NonZeroUsize::new(count as usize).unwrap_or(NonZeroUsize::MIN))
}

/// The public way to these, through `java.management`, takes 30 ms or more.
fn jvm_options(env: &mut Env<'_>) -> jni::errors::Result<Vec<String>> {
    let options = env.call_static_method(
        jni_str!("jdk/internal/misc/VM"),
        jni_str!("getRuntimeArguments"),
        jni_sig!("()[Ljava/lang/String;"),
        &[],
    )?;
    let options = env.cast_local::<JObjectArray<JString>>(options.l()?)?;
    (0..options.len(env)?)
        .map(|index| {
            env.with_local_frame(2, |env| options.get_element(env, index)?.try_to_string(env))
        })
        .collect()
}
