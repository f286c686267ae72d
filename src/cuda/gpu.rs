//! One GPU: its context, its limits, and whether it still works.

use std::ffi::{CStr, c_int, c_uint};
use std::sync::OnceLock;

use super::api::{self, Api, CUcontext, CUdevice, CUresult};
use super::driver::{Driver, ask, stop_calls_at_exit};
use super::flight::Flights;
use super::janitor::Janitor;
use super::memory::{Kind, Pool};
use super::merge::MaskKernel;
use crate::device::DeviceError;

/// Calls a function in a GPU's context. It needs an `unsafe` block.
macro_rules! cuda {
    ($gpu:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $gpu.call(stringify!($function), |api| (api.$function)($($argument),*))
    };
}
pub(super) use cuda;

/// How much page-locked memory is kept for reuse.
const IDLE_PINNED_BYTES: u64 = 128 << 20;
/// The part of a GPU's memory that is kept for reuse is one in this many.
const IDLE_DEVICE_SHARE: u64 = 8;

/// It lives as long as the process, as its reference to the primary context does.
pub struct Gpu {
    pub driver: &'static Driver,
    pub name: String,
    /// The compute capability, such as 86.
    pub architecture: u32,
    pub multiprocessors: u32,
    pub max_block_depth: u32,
    /// For a block, without asking for more.
    pub default_shared_bytes: u32,
    pub max_shared_bytes: u32,
    pub device_memory: Pool,
    pub pinned_memory: Pool,
    pub flights: Flights,
    pub janitor: Janitor,
    pub mask_kernel: MaskKernel,
    device: CUdevice,
    /// Retained at first use, since a context takes hundreds of megabytes.
    context: OnceLock<Result<CUcontext, String>>,
    lost: OnceLock<String>,
}

/// A call that failed.
pub struct Refusal {
    pub status: CUresult,
    error: DeviceError,
}

impl From<Refusal> for DeviceError {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}

impl Gpu {
    pub fn open(driver: &'static Driver, ordinal: c_int) -> Result<&'static Self, String> {
        let (mut device, mut model, mut memory) = (0, [0_u8; 256], 0);
        // SAFETY: the pointers are to locals, and `model` is longer than the driver is told.
        unsafe {
            ask!(driver, cuDeviceGet(&mut device, ordinal))?;
            ask!(driver, cuDeviceGetName(model.as_mut_ptr().cast(), 255, device))?;
            ask!(driver, cuDeviceTotalMem_v2(&mut memory, device))?;
        }
        let attribute = |attribute: c_uint| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { ask!(driver, cuDeviceGetAttribute(&mut value, attribute, device)) }
                .map(|()| value as u32)
        };
        let architecture = 10 * attribute(api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let model = CStr::from_bytes_until_nul(&model).unwrap_or_default().to_string_lossy();
        let default_shared_bytes = attribute(api::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let raised = attribute(api::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Box::leak(Box::new(Self {
            driver,
            name: format!("cuda:{ordinal} ({model}, sm_{architecture})"),
            architecture,
            multiprocessors: attribute(api::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_block_depth: attribute(api::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            default_shared_bytes,
            max_shared_bytes: raised.max(default_shared_bytes),
            device_memory: Pool::new(Kind::Device, memory as u64 / IDLE_DEVICE_SHARE),
            pinned_memory: Pool::new(Kind::Pinned, IDLE_PINNED_BYTES),
            flights: Flights::default(),
            janitor: Janitor::default(),
            mask_kernel: MaskKernel::default(),
            device,
            context: OnceLock::new(),
            lost: OnceLock::new(),
        })))
    }

    /// Fails if the GPU cannot be started, or has been lost.
    #[inline]
    pub fn context(&self) -> Result<CUcontext, DeviceError> {
        match (self.lost.get(), self.context.get_or_init(|| self.retain_context())) {
            (None, Ok(context)) => Ok(*context),
            (Some(reason), _) | (_, Err(reason)) => Err(DeviceError::Lost(reason.clone())),
        }
    }

    fn retain_context(&self) -> Result<CUcontext, String> {
        let mut context = CUcontext::default();
        // SAFETY: the pointer is to a local.
        unsafe { ask!(self.driver, cuDevicePrimaryCtxRetain(&mut context, self.device)) }
            .map_err(|reason| format!("{} cannot be used: {reason}", self.name))?;
        stop_calls_at_exit();
        log::debug!("retained the primary context of {}", self.name);
        Ok(context)
    }

    /// The context is current for this one call. A virtual thread may change its carrier between
    /// two, and another library may have a context of its own on this thread.
    #[inline]
    pub fn call(
        &self,
        function: &'static str,
        body: impl FnOnce(&Api) -> CUresult,
    ) -> Result<(), Refusal> {
        self.poll(function, body).map(drop)
    }

    /// Like [`Gpu::call`], and false if the answer is that work has not finished.
    #[inline]
    pub fn poll(
        &self,
        function: &'static str,
        body: impl FnOnce(&Api) -> CUresult,
    ) -> Result<bool, Refusal> {
        let unusable = |error| Refusal { status: api::CUDA_ERROR_DEINITIALIZED, error };
        let mut context = self.context().map_err(unusable)?;
        // SAFETY: the context is retained, and the pointer is to a local.
        let status = self.driver.call(|api| unsafe {
            match (api.cuCtxPushCurrent_v2)(context) {
                api::CUDA_SUCCESS => {
                    let status = body(api);
                    (api.cuCtxPopCurrent_v2)(&mut context);
                    status
                }
                failure => failure,
            }
        });
        match status {
            api::CUDA_SUCCESS => Ok(true),
            api::CUDA_ERROR_NOT_READY => Ok(false),
            _ => Err(Refusal { status, error: self.explain(function, status) }),
        }
    }

    #[cold]
    fn explain(&self, function: &str, status: CUresult) -> DeviceError {
        let (name, cause) = (&self.name, self.driver.describe(status));
        let message = format!("{function} on {name} gave {cause}");
        log::debug!("{message}");
        match status {
            _ if is_sticky(status) => {
                let reason = self.lost.get_or_init(|| {
                    format!(
                        "{name} is lost to this process, after {cause}. Device.cpu() still works, \
                         and shows where a kernel goes wrong"
                    )
                });
                DeviceError::Lost(reason.clone())
            }
            api::CUDA_ERROR_INVALID_VALUE
            | api::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
            | api::CUDA_ERROR_INVALID_CLUSTER_SIZE => DeviceError::InvalidArgument(message),
            _ => DeviceError::Driver(message),
        }
    }
}

/// Whether every later call in the context would fail too.
fn is_sticky(status: CUresult) -> bool {
    matches!(
        status,
        api::CUDA_ERROR_DEINITIALIZED
            | api::CUDA_ERROR_ECC_UNCORRECTABLE
            | api::CUDA_ERROR_NVLINK_UNCORRECTABLE
            | api::CUDA_ERROR_CONTAINED
            | api::CUDA_ERROR_ILLEGAL_ADDRESS
            | api::CUDA_ERROR_LAUNCH_TIMEOUT
            | api::CUDA_ERROR_CONTEXT_IS_DESTROYED
            | api::CUDA_ERROR_ASSERT
            | api::CUDA_ERROR_HARDWARE_STACK_ERROR
            ..=api::CUDA_ERROR_LAUNCH_FAILED
                | api::CUDA_ERROR_TENSOR_MEMORY_LEAK
                | api::CUDA_ERROR_MPS_CLIENT_TERMINATED
                | api::CUDA_ERROR_EXTERNAL_DEVICE
    )
}
