//! The way into and out of every native method: errors and panics become exceptions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jni::objects::{JIntArray, JObject, JThrowable};
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};

use super::raw::RawEnv;
use crate::runtime::{CompileReport, Error, FaultReport};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Sunda(#[from] Error),
    #[error(transparent)]
    Jni(#[from] jni::errors::Error),
}

/// Runs the body of a native method.
pub fn enter<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T, Failure>,
) -> T {
    let mut value = T::default();
    // What is left over is a failure to throw, for want of memory. The JVM has thrown for that.
    let _ = env.with_env(|env| match catch(|| body(env)) {
        Ok(result) => {
            value = result;
            Ok(())
        }
        Err(failure) => throw(env, failure),
    });
    value
}

/// [`enter`] for the launch path, which cannot afford the checks that [`Env`] makes.
pub fn enter_raw<'local, T: Default>(
    env: EnvUnowned<'local>,
    body: impl FnOnce(RawEnv<'local>) -> Result<T, Error>,
) -> T {
    let raw = RawEnv::from_unowned(&env);
    catch(|| body(raw)).unwrap_or_else(|error| enter(env, |_| Err(error.into())))
}

fn catch<T, E: From<Error>>(body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(describe_panic(&*panic).into()))
}

#[cold]
fn describe_panic(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    Error::Internal(text.or(panic.downcast_ref().copied()).unwrap_or("a panic").into())
}

#[cold]
fn throw(env: &mut Env<'_>, failure: Failure) -> jni::errors::Result<()> {
    if env.exception_check() {
        return Ok(());
    }
    let error = match failure {
        Failure::Sunda(error) => error,
        Failure::Jni(error) => Error::Internal(error.to_string()),
    };
    log::debug!("failed: {error}");
    let class = match &error {
        Error::Compile(report) => return throw_built(env, |env| compile_exception(env, report)),
        Error::Fault(report) => return throw_built(env, |env| fault_exception(env, report)),
        Error::Argument(_) => jni_str!("java/lang/IllegalArgumentException"),
        Error::State(_) => jni_str!("java/lang/IllegalStateException"),
        Error::OutOfMemory(_) => jni_str!("java/lang/OutOfMemoryError"),
        Error::DeviceLost(_) => jni_str!("dev/sunda/DeviceLostException"),
        Error::Internal(_) => jni_str!("java/lang/RuntimeException"),
    };
    env.throw_new(class, JNIString::new(error.to_string()))
}

fn throw_built<'local>(
    env: &mut Env<'local>,
    build: impl FnOnce(&mut Env<'local>) -> jni::errors::Result<JObject<'local>>,
) -> jni::errors::Result<()> {
    let exception = build(env)?;
    let exception = env.cast_local::<JThrowable>(exception)?;
    env.throw(exception)
}

fn compile_exception<'local>(
    env: &mut Env<'local>,
    report: &CompileReport,
) -> jni::errors::Result<JObject<'local>> {
    let message = env.new_string(report.to_string())?;
    let text = env.new_string(&report.location.text)?;
    let [line, column] = [report.location.line, report.location.column].map(|n| n as i32);
    env.new_object(
        jni_str!("dev/sunda/KernelCompileException"),
        jni_sig!("(Ljava/lang/String;IILjava/lang/String;)V"),
        &[JValue::Object(&message), line.into(), column.into(), JValue::Object(&text)],
    )
}

fn fault_exception<'local>(
    env: &mut Env<'local>,
    report: &FaultReport,
) -> jni::errors::Result<JObject<'local>> {
    let message = env.new_string(report.to_string())?;
    let kernel = env.new_string(&report.kernel)?;
    let text = env.new_string(&report.location.text)?;
    let origin = match &report.location.origin {
        Some((file, line)) => env.new_string(format!("{file}:{line}"))?,
        None => Default::default(),
    };
    let ids = JIntArray::new(env, 6)?;
    ids.set_region(env, 0, bytemuck::cast_slice(&[report.fault.block, report.fault.thread]))?;
    let access = report.memory();
    env.new_object(
        jni_str!("dev/sunda/KernelFaultException"),
        jni_sig!(
            "(Ljava/lang/String;Ljava/lang/String;ILjava/lang/String;Ljava/lang/String;[IIJI)V"
        ),
        &[
            JValue::Object(&message),
            JValue::Object(&kernel),
            JValue::Int(report.location.line as i32),
            JValue::Object(&text),
            JValue::Object(&origin),
            JValue::Object(&ids),
            JValue::Int(access.and_then(|access| access.parameter).map_or(-1, |n| n as i32)),
            JValue::Long(access.map_or(0, |access| access.offset)),
            JValue::Int(access.map_or(0, |access| access.size as i32)),
        ],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let message = |body: fn() -> Result<(), Error>| catch(body).unwrap_err().to_string();
        assert_eq!(message(|| panic!("plain")), "internal error in Sunda: plain");
        assert_eq!(message(|| panic!("{}", u8::MAX)), "internal error in Sunda: 255");
    }
}
