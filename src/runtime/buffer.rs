//! Memory that stays on a device between launches.

use std::fmt;
use std::sync::Arc;

use super::{Error, Primitive};
use crate::device::{self, Device};

pub struct Buffer {
    pub device: Arc<dyn Device>,
    pub memory: Arc<dyn device::Buffer>,
    /// That of the array which it was made from. Without one, it stands for any array.
    pub element: Option<Primitive>,
}

impl Buffer {
    pub fn allocate(
        device: &Arc<dyn Device>,
        element: Option<Primitive>,
        bytes: u64,
    ) -> Result<Self, Error> {
        let buffer = Self { device: device.clone(), memory: device.allocate(bytes)?, element };
        log::debug!("allocated {buffer}");
        Ok(buffer)
    }

    pub(super) fn holds(&self, element: Primitive) -> bool {
        self.element.is_none_or(|own| own == element)
    }

    /// Whether an array can be copied to or from the whole buffer.
    pub fn check_copy(&self, element: Primitive, length: usize) -> Result<(), Error> {
        if self.holds(element) && length as u64 * u64::from(element.bytes()) == self.memory.bytes()
        {
            return Ok(());
        }
        Err(Error::Argument(format!("{element}[{length}] does not match {self}")))
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.memory.bytes();
        match self.element {
            Some(ty) => write!(f, "a DeviceBuffer of {ty}[{}]", bytes / u64::from(ty.bytes())),
            None => write!(f, "a DeviceBuffer of {bytes} bytes"),
        }
    }
}
