//! The part of NVIDIA's `cuda.h` that Sunda uses, by the exact names that CUDA 12.0 exports.
//!
//! The generated bindings on crates.io prefer `libcuda.so`, which may be the toolkit's stub, panic
//! on a missing symbol, and return statuses as enums, which a newer driver can step outside of.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

pub type CUresult = c_uint;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
type CUdevice_attribute = c_uint;
type CUfunction_attribute = c_uint;
type CUjit_option = c_uint;
type CUstreamCaptureMode = c_uint;

macro_rules! handles {
    ($($name:ident),*) => {$(
        /// Only the driver follows it, from whichever thread.
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(usize);
    )*};
}

handles!(CUcontext, CUmodule, CUfunction, CUstream, CUevent, CUgraph, CUgraphExec);

macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: c_uint = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, c_uint)] = &[$((stringify!($name), $value)),*];
    };
}

constants! {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_DEINITIALIZED = 4,
    CUDA_ERROR_INVALID_IMAGE = 200,
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
    CUDA_ERROR_ECC_UNCORRECTABLE = 214,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_NVLINK_UNCORRECTABLE = 220,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_ERROR_CONTAINED = 226,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    CUDA_ERROR_LAUNCH_TIMEOUT = 702,
    CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
    CUDA_ERROR_ASSERT = 710,
    CUDA_ERROR_HARDWARE_STACK_ERROR = 714,
    CUDA_ERROR_LAUNCH_FAILED = 719,
    CUDA_ERROR_TENSOR_MEMORY_LEAK = 721,
    CUDA_ERROR_MPS_CLIENT_TERMINATED = 810,
    CUDA_ERROR_EXTERNAL_DEVICE = 911,
    CUDA_ERROR_INVALID_CLUSTER_SIZE = 912,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
    CU_EVENT_DEFAULT = 0,
    CU_EVENT_DISABLE_TIMING = 2,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> CUresult,)*
        }

        impl Api {
            /// Fails with the name of the first function that is missing.
            ///
            /// # Safety
            ///
            /// `library` is NVIDIA's driver.
            pub unsafe fn bind(library: &'static Library) -> Result<Self, &'static str> {
                // SAFETY: the types are those of `cuda.h`, and the library is never unloaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).or(Err(stringify!($name)))?,)*
                    })
                }
            }
        }

        #[cfg(test)]
        const FUNCTIONS: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($parameter)),*])),*];
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(CUresult, *mut *const c_char);
    cuGetErrorString(CUresult, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuModuleUnload(CUmodule);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamQuery(CUstream);
    cuStreamSynchronize(CUstream);
    cuStreamDestroy_v2(CUstream);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);
    cuStreamBeginCapture_v2(CUstream, CUstreamCaptureMode);
    cuStreamEndCapture(CUstream, *mut CUgraph);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphDestroy(CUgraph);
    cuGraphExecDestroy(CUgraphExec);
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::*;

    const HEADER: &str =
        concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/cuda-h/targets/x86_64-linux/include/cuda.h");

    fn in_c(ty: &str) -> String {
        match (ty.strip_prefix("*mut "), ty.strip_prefix("*const ")) {
            (Some(pointee), _) => format!("{} *", in_c(pointee)),
            (_, Some(pointee)) => format!("{} const *", in_c(pointee)),
            _ => match ty {
                "c_uint" => "unsigned",
                "u8" => "unsigned char",
                "u64" => "unsigned long long",
                "usize" => "size_t",
                "f32" => "float",
                _ => ty.trim_start_matches("c_"),
            }
            .into(),
        }
    }

    #[test]
    fn every_declaration_matches_nvidias_header() -> std::io::Result<()> {
        if !Path::new(HEADER).exists() {
            // Unlike `eprintln!`, this is shown when the test passes.
            return writeln!(std::io::stderr(), "skipped: ./dev test has not installed {HEADER}");
        }
        let mut source = format!("#include \"{HEADER}\"\n");
        for (name, value) in CONSTANTS {
            source += &format!("_Static_assert({name} == {value}, \"{name}\");\n");
        }
        for (name, parameters) in FUNCTIONS {
            let parameters = parameters.iter().map(|ty| in_c(ty)).collect::<Vec<_>>().join(", ");
            source += &format!("CUresult (*is_{name})({parameters}) = {name};\n");
            // A name that the header renames is an older ABI. This one's successor needs CUDA 12.8.
            if *name != "cuEventElapsedTime" {
                source +=
                    &format!("_Static_assert(sizeof TEXT({name}) == sizeof \"{name}\", \"\");\n");
            }
        }
        let mut compiler = Command::new("cc")
            .args(["-DQUOTE(x)=#x", "-DTEXT(x)=QUOTE(x)", "-Werror", "-fsyntax-only", "-xc", "-"])
            .stdin(Stdio::piped())
            .spawn()?;
        compiler.stdin.take().unwrap().write_all(source.as_bytes())?;
        assert!(compiler.wait()?.success());
        Ok(())
    }
}
