//! Finding devices, and choosing among them.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;

use super::Error;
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

/// The CPU, which has index 0, then the GPUs.
pub struct Devices {
    all: Vec<Arc<dyn Device>>,
    /// The index of the chosen device, or why there is none.
    preferred: Result<usize, String>,
}

impl Devices {
    pub fn probe(choice: DeviceChoice, threads: NonZeroUsize) -> Self {
        let mut all: Vec<Arc<dyn Device>> =
            vec![Arc::new(crate::cpu::CpuDevice::new(threads.get()))];
        let why_no_gpu = probe_gpus().map(|gpus| all.extend(gpus)).err();
        for (index, device) in all.iter().enumerate() {
            log::debug!("probe: device {index} is {}", device.name());
        }
        if let Some(reason) = &why_no_gpu {
            log::debug!("probe: no GPU, because {reason}");
        }

        let gpus = all.len() - 1;
        let preferred = match choice {
            DeviceChoice::Auto => Ok(gpus.min(1)),
            DeviceChoice::Cpu => Ok(0),
            DeviceChoice::Gpu(number) if usize::from(number) < gpus => Ok(1 + usize::from(number)),
            DeviceChoice::Gpu(number) => {
                let reason = why_no_gpu.unwrap_or_else(|| format!("there are only {gpus}"));
                Err(format!("-Dsunda.device asks for GPU {number}, but {reason}"))
            }
        };
        Self { all, preferred }
    }

    pub fn all(&self) -> &[Arc<dyn Device>] {
        &self.all
    }

    pub fn preferred(&self) -> Result<usize, Error> {
        self.preferred.clone().map_err(Error::State)
    }
}

/// The usable GPUs, or why there are none.
fn probe_gpus() -> Result<Vec<Arc<dyn Device>>, String> {
    Err("this version of Sunda runs on the CPU only".into())
}
