//! The native methods of `CompilerToGPU`.

use std::sync::atomic::{AtomicPtr, Ordering};

use jni::objects::{JByteArray, JClass, JString};
use jni::sys::{_jmethodID, jclass, jint, jlong, jobject, jobjectArray, jvalue};
use jni::{EnvUnowned, JValue, jni_sig, jni_str};

use super::State;
use super::boundary::enter;
use super::natives::load_program;
use super::raw::RawEnv;
use crate::runtime::{Error, Handle};

static EXECUTE_KERNEL: AtomicPtr<_jmethodID> = AtomicPtr::new(std::ptr::null_mut());

/// The class's initializer calls this, so a class loader that reloads the library renews the id.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_CompilerToGPU_initIds<'local>(
    env: EnvUnowned<'local>,
    class: JClass<'local>,
) {
    enter(env, |env| {
        let signature = jni_sig!("(JI[Ljava/lang/Object;)Ljava/lang/Object;");
        let method = env.get_static_method_id(class, jni_str!("executeKernel"), signature)?;
        EXECUTE_KERNEL.store(method.into_raw(), Ordering::Release);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_sunda_CompilerToGPU_generateKernel<'local>(
    env: EnvUnowned<'local>,
    class: JClass<'local>,
    code: JByteArray<'local>,
    name: JString<'local>,
) -> Handle {
    enter(env, |env| {
        if code.is_null() || name.is_null() {
            let which = if code.is_null() { "targetCode" } else { "name" };
            return Err(Error::Argument(format!("{which} is null")).into());
        }
        let state = State::initialize(env)?;
        let program = load_program(env, state, state.devices.preferred()?, &code)?;
        let handle = state.registry.open_standalone(program.kernel(&name.try_to_string(env)?)?);
        if program.method_comment().is_some() {
            let arguments =
                [JValue::Long(handle as i64), JValue::Object(&code), JValue::Object(&name)];
            let signature = jni_sig!("(J[BLjava/lang/String;)V");
            env.call_static_method(class, jni_str!("noteMethod"), signature, &arguments)?;
        }
        Ok(handle)
    })
}

/// Hands the call to Java, which unboxes the arguments and boxes the result in a third of the
/// time that JNI would take, and so shares every step of a launch with `Kernel.launch`.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_CompilerToGPU_executeKernel0(
    env: EnvUnowned<'_>,
    class: jclass,
    kernel: jlong,
    job_size: jint,
    args: jobjectArray,
) -> jobject {
    let arguments = [jvalue { j: kernel }, jvalue { i: job_size }, jvalue { l: args }];
    let method = EXECUTE_KERNEL.load(Ordering::Acquire);
    // SAFETY: `initIds` found `method` in `class` with this very signature.
    unsafe { RawEnv::from_unowned(&env).call_static(class, method, &arguments) }
}
