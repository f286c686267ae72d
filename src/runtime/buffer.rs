//! Memory that stays on a device between launches.

use std::fmt;
use std::sync::Arc;

use super::{Error, Primitive, Scalar};
use crate::device::{self, Device, HostStart};

pub struct Buffer {
    pub device: Arc<dyn Device>,
    pub memory: Arc<dyn device::Buffer>,
    /// That of the array which it was made from. Without one, it stands for any array.
    pub element: Option<Primitive>,
    /// Whether the host may reach it directly. All the CPU's memory could be, but code that relied
    /// on that would fail on a GPU.
    pub is_mapped: bool,
}

impl Buffer {
    pub fn allocate(
        device: &Arc<dyn Device>,
        element: Option<Primitive>,
        bytes: u64,
        is_mapped: bool,
    ) -> Result<Self, Error> {
        let memory =
            if is_mapped { device.allocate_mapped(bytes) } else { device.allocate(bytes) }?;
        let buffer = Self { device: device.clone(), memory, element, is_mapped };
        log::debug!("allocated {buffer}");
        Ok(buffer)
    }

    pub fn slice(&self, offset: u64, bytes: u64) -> Result<Self, Error> {
        self.element.map_or(Ok(()), |element| self.check_whole(element, [offset, bytes]))?;
        Ok(Self { device: self.device.clone(), memory: self.memory.slice(offset, bytes)?, ..*self })
    }

    pub fn fill(&self, value: Scalar) -> Result<(), Error> {
        let element = value.widen(self.element.unwrap_or(value.ty));
        let Scalar { ty, bits } =
            element.ok_or_else(|| Error::Argument(format!("{value} cannot fill {self}")))?;
        self.check_whole(ty, [self.memory.bytes()])?;
        let pattern = std::array::from_fn(|at| bits.to_le_bytes()[at % ty.bytes() as usize]);
        Ok(self.memory.fill(pattern)?)
    }

    pub fn copy_from(&self, source: &Self) -> Result<(), Error> {
        let same_type = source.element.is_none_or(|element| self.holds(element));
        if !same_type || source.memory.bytes() != self.memory.bytes() {
            return Err(Error::Argument(format!("{source} does not match {self}")));
        }
        Ok(self.memory.copy_from(&*source.memory)?)
    }

    /// For a view of the whole, which Java indexes with an `int`.
    pub fn mapped_start(&self) -> Result<HostStart, Error> {
        match self.memory.host_start().filter(|_| self.is_mapped) {
            None => Err(Error::State(format!("{self} is not from Device.allocateMapped"))),
            Some(_) if self.memory.bytes() > i32::MAX as u64 => {
                Err(Error::State(format!("{self} is too large for a ByteBuffer; take a slice")))
            }
            Some(start) => Ok(start),
        }
    }

    /// Whether a part of an array can be copied to or from `offset`.
    pub fn check_part(&self, element: Primitive, offset: u64) -> Result<(), Error> {
        if !self.holds(element) {
            return Err(Error::Argument(format!("{element}[] does not match {self}")));
        }
        self.element.map_or(Ok(()), |element| self.check_whole(element, [offset]))
    }

    fn check_whole<const N: usize>(&self, ty: Primitive, sizes: [u64; N]) -> Result<(), Error> {
        match sizes.into_iter().find(|size| !size.is_multiple_of(ty.bytes().into())) {
            Some(size) => {
                Err(Error::Argument(format!("{size} bytes of {self} are no whole {ty}s")))
            }
            None => Ok(()),
        }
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
