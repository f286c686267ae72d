//! The methods of `MethodNative.java` that reach an object's fields, whatever their access.
//!
//! # Safety
//!
//! `ClassLayout.java` passes each field's own id and type, an object that has the field, and only
//! values that the field's type allows.

use jni::sys::{JNIEnv, jchar, jclass, jfieldID, jlong, jobject};

use super::raw::call_on as call;

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_fieldId(
    env: *mut JNIEnv,
    _: jclass,
    field: jobject,
) -> jlong {
    // SAFETY: it is a `java.lang.reflect.Field`.
    unsafe { call!(env, FromReflectedField, field) as jlong }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_allocate(
    env: *mut JNIEnv,
    _: jclass,
    class: jclass,
) -> jobject {
    // SAFETY: it is a class. JNI throws if it can have no instances.
    unsafe { call!(env, AllocObject, class) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_getBits(
    env: *mut JNIEnv,
    _: jclass,
    object: jobject,
    field: jlong,
    ty: jchar,
) -> jlong {
    let field = field as jfieldID;
    // SAFETY: see the module.
    unsafe {
        match ty as u8 {
            b'Z' => call!(env, GetBooleanField, object, field).into(),
            b'B' => call!(env, GetByteField, object, field).into(),
            b'C' => call!(env, GetCharField, object, field).into(),
            b'S' => call!(env, GetShortField, object, field).into(),
            b'I' => call!(env, GetIntField, object, field).into(),
            b'F' => call!(env, GetFloatField, object, field).to_bits().into(),
            b'J' => call!(env, GetLongField, object, field),
            _ => call!(env, GetDoubleField, object, field).to_bits() as jlong,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_setBits(
    env: *mut JNIEnv,
    _: jclass,
    object: jobject,
    field: jlong,
    ty: jchar,
    bits: jlong,
) {
    let field = field as jfieldID;
    // SAFETY: see the module.
    unsafe {
        match ty as u8 {
            b'Z' => call!(env, SetBooleanField, object, field, bits != 0),
            b'B' => call!(env, SetByteField, object, field, bits as i8),
            b'C' => call!(env, SetCharField, object, field, bits as u16),
            b'S' => call!(env, SetShortField, object, field, bits as i16),
            b'I' => call!(env, SetIntField, object, field, bits as i32),
            b'F' => call!(env, SetFloatField, object, field, f32::from_bits(bits as u32)),
            b'J' => call!(env, SetLongField, object, field, bits),
            _ => call!(env, SetDoubleField, object, field, f64::from_bits(bits as u64)),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_getReference(
    env: *mut JNIEnv,
    _: jclass,
    object: jobject,
    field: jlong,
) -> jobject {
    // SAFETY: see the module.
    unsafe { call!(env, GetObjectField, object, field as jfieldID) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_dev_sunda_MethodNative_setReference(
    env: *mut JNIEnv,
    _: jclass,
    object: jobject,
    field: jlong,
    value: jobject,
) {
    // SAFETY: see the module.
    unsafe { call!(env, SetObjectField, object, field as jfieldID, value) }
}
