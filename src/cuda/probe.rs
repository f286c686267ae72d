//! The steps from no GPU to a working one: hardware present, driver linked, initialised.

use std::fs;
use std::sync::Arc;

use super::CudaDevice;
use super::driver::{Driver, ask};
use super::gpu::Gpu;
use crate::device::Device;

const NVIDIA: &str = "0x10de";
const DISPLAY_CLASS: &str = "0x03";

/// How far the search for GPUs got.
pub struct Probe {
    pub is_hardware_present: bool,
    /// The file and version of the driver, if it was linked.
    pub driver: Option<String>,
    /// At least one, in the driver's order, or why there is none.
    pub gpus: Result<Vec<Arc<dyn Device>>, String>,
}

impl Probe {
    /// Tries the driver whatever the bus shows, since WSL and sandboxes hide their GPUs from it.
    pub fn run() -> Self {
        let linked = Driver::link();
        let driver = linked.as_ref().ok().map(|it| format!("{} (CUDA {})", it.path, it.version));
        let gpus = linked.and_then(open_gpus);
        let is_hardware_present = gpus.is_ok() || is_on_the_bus();
        let bus = if is_hardware_present { "an" } else { "no" };
        let gpus = gpus.map_err(|reason| format!("{reason}; the PCI bus shows {bus} NVIDIA GPU"));
        Self { is_hardware_present, driver, gpus }
    }
}

fn open_gpus(driver: &'static Driver) -> Result<Vec<Arc<dyn Device>>, String> {
    log::debug!("probe: linked {} for CUDA {}", driver.path, driver.version);
    driver.initialize()?;
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe { ask!(driver, cuDeviceGetCount(&mut count)) }?;
    if count == 0 {
        return Err(format!("{} finds no GPU", driver.path));
    }
    (0..count).map(|ordinal| Ok(Arc::new(CudaDevice(Gpu::open(driver, ordinal)?)) as _)).collect()
}

fn is_on_the_bus() -> bool {
    fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten().any(|device| {
        let has = |file, value| {
            fs::read_to_string(device.path().join(file)).is_ok_and(|text| text.starts_with(value))
        };
        has("vendor", NVIDIA) && has("class", DISPLAY_CLASS)
    })
}
