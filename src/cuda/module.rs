//! PTX that the driver has compiled.

use std::ffi::{CStr, CString, c_uint, c_void};
use std::ptr;
use std::sync::{Arc, Once};

use smallvec::SmallVec;

use super::api::{self, CUfunction, CUmodule};
use super::buffer::GpuBuffer;
use super::driver::stop_calls_at_exit;
use super::flight::Flight;
use super::gpu::{Gpu, cuda};
use super::source;
use super::stream::Stream;
use crate::device::{DeviceError, Grid};

const LOG_BYTES: usize = 16 << 10;

pub struct Module {
    gpu: &'static Gpu,
    handle: CUmodule,
    prints: bool,
}

impl Module {
    /// The inner error is the driver's objection to the text, with its log.
    pub fn load(gpu: &'static Gpu, text: &str) -> Result<Result<Self, String>, DeviceError> {
        let text = source::in_ascii(text);
        let outcome = Self::compile(gpu, &text)?;
        // nvcc stamps its own version on PTX that may need nothing so new.
        let newest = source::newest_isa(gpu.driver.version);
        let Some(lowered) =
            outcome.is_err().then(|| source::lower_version(&text, newest)).flatten()
        else {
            return Ok(outcome);
        };
        log::debug!("the driver reads PTX up to {newest}; trying again with that .version");
        Self::compile(gpu, &lowered)
    }

    fn compile(gpu: &'static Gpu, text: &str) -> Result<Result<Self, String>, DeviceError> {
        let (image, mut handle, mut log) =
            (c_string(text), CUmodule::default(), vec![0_u8; LOG_BYTES]);
        let mut options = [api::CU_JIT_ERROR_LOG_BUFFER, api::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES - 1)];
        let (image, options, values) =
            (image.as_ptr().cast(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the text ends in a NUL, and the log is longer than the driver is told.
        let outcome =
            unsafe { cuda!(gpu, cuModuleLoadDataEx(&mut handle, image, 2, options, values)) };
        // The driver's compiler is a library that it loads only now.
        static COMPILER_LOADED: Once = Once::new();
        COMPILER_LOADED.call_once(stop_calls_at_exit);
        let Err(refusal) = outcome else {
            return Ok(Ok(Self { gpu, handle, prints: text.contains("vprintf") }));
        };
        match refusal.status {
            api::CUDA_ERROR_INVALID_IMAGE
            | api::CUDA_ERROR_NO_BINARY_FOR_GPU
            | api::CUDA_ERROR_INVALID_PTX
            | api::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                let (name, cause) = (&gpu.name, gpu.driver.describe(refusal.status));
                let message = format!("the driver of {name} refused the PTX with {cause}\n{log}");
                Ok(Err(message.trim_end().into()))
            }
            api::CUDA_ERROR_OUT_OF_MEMORY => Err(DeviceError::OutOfMemory {
                bytes: text.len() as u64,
                purpose: "a program and its variables on the GPU",
            }),
            _ => Err(refusal.into()),
        }
    }

    pub fn function(self: Arc<Self>, name: &str) -> Result<Function, DeviceError> {
        let (mut handle, name) = (CUfunction::default(), c_string(name));
        // SAFETY: the module is loaded, and the pointers are to locals.
        unsafe { cuda!(self.gpu, cuModuleGetFunction(&mut handle, self.handle, name.as_ptr())) }?;
        Ok(Function { module: self, handle })
    }

    pub fn variable(self: Arc<Self>, name: &str) -> Result<GpuBuffer, DeviceError> {
        let (mut address, mut bytes, name) = (0, 0, c_string(name));
        let Self { gpu, handle, .. } = *self;
        // SAFETY: the pointers are to locals, and a variable lives as long as its module.
        unsafe {
            cuda!(gpu, cuModuleGetGlobal_v2(&mut address, &mut bytes, handle, name.as_ptr()))?;
            Ok(GpuBuffer::within(gpu, self, address, bytes as u64))
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let Self { gpu, handle, .. } = *self;
        // SAFETY: every flight keeps the module of its kernel, so none is running.
        gpu.janitor.defer(move || _ = unsafe { cuda!(gpu, cuModuleUnload(handle)) });
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("neither names nor cleaned sources have a NUL")
}

pub struct Function {
    module: Arc<Module>,
    handle: CUfunction,
}

impl Function {
    pub fn gpu(&self) -> &'static Gpu {
        self.module.gpu
    }

    /// The driver holds printed text until a blocking wait, and C's `stdout` holds it after that.
    #[inline]
    pub fn flush_output(&self) -> Result<(), DeviceError> {
        if self.module.prints {
            Flight::new(self.gpu(), ())?.finish()?;
            // SAFETY: null stands for every stream.
            unsafe { libc::fflush(ptr::null_mut()) };
        }
        Ok(())
    }

    pub fn attribute(&self, attribute: c_uint) -> Result<u32, DeviceError> {
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is to a local.
        unsafe { cuda!(self.gpu(), cuFuncGetAttribute(&mut value, attribute, self.handle)) }?;
        Ok(value as u32)
    }

    pub fn allow_dynamic_shared(&self, bytes: u32) -> Result<(), DeviceError> {
        let attribute = api::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded.
        Ok(unsafe { cuda!(self.gpu(), cuFuncSetAttribute(self.handle, attribute, bytes as i32)) }?)
    }

    /// # Safety
    ///
    /// `offsets` places each of the function's parameters, whole, within `arguments`. The function
    /// and the memory that it uses live until the stream has passed it.
    #[inline]
    pub unsafe fn queue(
        &self,
        stream: &Stream,
        Grid { blocks, block, shared_bytes, .. }: Grid,
        arguments: &[u8],
        offsets: &[u32],
    ) -> Result<(), DeviceError> {
        let start = arguments.as_ptr().cast_mut();
        let mut places: SmallVec<[*mut c_void; 16]> =
            offsets.iter().map(|&offset| start.wrapping_add(offset as usize).cast()).collect();
        let ([x, y, z], [width, height, depth]) = (blocks, block);
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        Ok(unsafe {
            cuda!(
                self.gpu(),
                cuLaunchKernel(
                    self.handle,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    shared_bytes,
                    stream.handle,
                    places.as_mut_ptr(),
                    ptr::null_mut(),
                )
            )
        }?)
    }
}
