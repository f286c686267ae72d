//! Finding devices, and choosing among them.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;

use super::Error;
use crate::cuda::Probe;
use crate::device::Device;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A GPU if one works, else the CPU.
    #[default]
    Auto,
    Cpu,
    /// A GPU by its number, and never the CPU.
    Gpu(u16),
}

impl FromStr for DeviceChoice {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            _ => text.strip_prefix("cuda:").and_then(|n| n.parse().ok()).map(Self::Gpu).ok_or(()),
        }
    }
}

/// How far the search for a GPU got.
#[derive(Clone, Default)]
pub struct GpuStatus {
    pub is_hardware_present: bool,
    pub driver: Option<String>,
    pub is_initialized: bool,
    pub why_no_gpu: Option<String>,
}

/// The CPU, which has index 0, then the GPUs.
pub struct Devices {
    all: Vec<Arc<dyn Device>>,
    choice: DeviceChoice,
    probed: GpuStatus,
}

impl Devices {
    pub fn probe(choice: DeviceChoice, threads: NonZeroUsize) -> Self {
        let mut all: Vec<Arc<dyn Device>> =
            vec![Arc::new(crate::cpu::CpuDevice::new(threads.get()))];
        crate::cpu::warm_up();
        // Starting a driver is slow, and a broken one may never return.
        let probed = if choice == DeviceChoice::Cpu {
            let why_no_gpu = Some("-Dsunda.device=cpu keeps Sunda from looking for one".into());
            GpuStatus { why_no_gpu, ..GpuStatus::default() }
        } else {
            let Probe { is_hardware_present, driver, gpus } = Probe::run();
            let (is_initialized, why_no_gpu) =
                (gpus.is_ok(), gpus.map(|gpus| all.extend(gpus)).err());
            GpuStatus { is_hardware_present, driver, is_initialized, why_no_gpu }
        };
        for (index, device) in all.iter().enumerate() {
            log::debug!("probe: device {index} is {}", device.name());
        }
        if let Some(reason) = &probed.why_no_gpu {
            log::debug!("probe: no GPU, because {reason}");
        }
        Self { all, choice, probed }
    }

    pub fn all(&self) -> &[Arc<dyn Device>] {
        &self.all
    }

    pub fn preferred(&self) -> Result<usize, Error> {
        match (self.working_gpu(), self.choice) {
            (Ok(index), _) => Ok(index),
            (Err(reason), DeviceChoice::Gpu(number)) => {
                Err(Error::State(format!("-Dsunda.device asks for GPU {number}, but {reason}")))
            }
            (Err(_), _) => Ok(0),
        }
    }

    pub fn gpu_status(&self) -> GpuStatus {
        GpuStatus { why_no_gpu: self.working_gpu().err(), ..self.probed.clone() }
    }

    /// The first that works among those that the choice allows. It starts no others.
    fn working_gpu(&self) -> Result<usize, String> {
        let allowed = |index: &usize| match self.choice {
            DeviceChoice::Gpu(number) => *index == 1 + usize::from(number),
            _ => true,
        };
        let mut reason = self.probed.why_no_gpu.clone();
        for index in (1..self.all.len()).filter(allowed) {
            match self.all[index].check() {
                Ok(()) => return Ok(index),
                Err(error) => _ = reason.get_or_insert(error.to_string()),
            }
        }
        Err(reason.unwrap_or_else(|| format!("the driver finds only {}", self.all.len() - 1)))
    }
}
