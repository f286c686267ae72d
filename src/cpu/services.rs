//! `printf`, `assert`, `malloc`, `free` and the clock.

use std::sync::LazyLock;
use std::time::Instant;

use super::access::{Accessor, Extent};
use super::context::LaneFault;
use super::printf::{self, KernelMemory};
use super::set_bits;
use crate::codegen::vector::abi::Frame;
use crate::device::FaultKind;
use crate::ir::Service;

pub fn serve(accessor: &mut Accessor, service: Service, lanes: u64) -> Result<(), LaneFault> {
    for lane in set_bits(lanes) {
        let operands = &accessor.frame.header().operands[Frame::FIRST_DATUM..];
        let args =
            std::array::from_fn(|index| u64::from_le_bytes(operands[index].as_chunks().0[lane]));
        let result =
            Thread { accessor, lane }.call(service, args).map_err(|kind| LaneFault(lane, kind))?;
        accessor.frame.header().operands[Frame::FIRST_DATUM].as_chunks_mut().0[lane] =
            result.to_le_bytes();
    }
    Ok(())
}

struct Thread<'a, 'b> {
    accessor: &'a mut Accessor<'b>,
    lane: usize,
}

impl Thread<'_, '_> {
    fn call(&mut self, service: Service, args: [u64; 4]) -> Result<u64, FaultKind> {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        let launch = self.accessor.slice.launch;
        Ok(match service {
            Service::Print if args[0] == 0 => u64::MAX,
            Service::Print => {
                let format = self.read_string(args[0], printf::MAX_OUTPUT)?;
                let (text, count) = printf::format(&format, self, args[1])?;
                launch.output.lock().extend(text);
                count as u64
            }
            Service::AssertFailed => {
                let (message, file, function) =
                    (self.text(args[0])?, self.text(args[1])?, self.text(args[3])?);
                return Err(FaultKind::Assertion { message, file, line: args[2] as u32, function });
            }
            Service::Allocate => {
                let allocate = |(heap, start): (&super::heap::Heap, u64)| {
                    Some(start + heap.allocate(args[0])?)
                };
                launch.kernel.program.heap().ok().and_then(allocate).unwrap_or(0)
            }
            Service::Free if args[0] == 0 => 0,
            Service::Free => {
                let freed = launch
                    .kernel
                    .program
                    .heap()
                    .is_ok_and(|(heap, start)| heap.free(args[0].wrapping_sub(start)).is_ok());
                freed.then_some(0).ok_or(FaultKind::BadFree(args[0]))?
            }
            Service::Clock => EPOCH.elapsed().as_nanos() as u64,
        })
    }

    fn text(&mut self, address: u64) -> Result<String, FaultKind> {
        Ok(String::from_utf8_lossy(&self.read_string(address, printf::MAX_OUTPUT)?).into_owned())
    }
}

impl KernelMemory for Thread<'_, '_> {
    type Error = FaultKind;

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let extent = Extent { size: bytes.len() as u32, align: 1, write: false };
        let place = self.accessor.locate(address, self.lane, extent).map_err(FaultKind::Memory)?;
        // SAFETY: the place has just been located for this many bytes.
        unsafe { place.exchange(0, bytes, false) };
        Ok(())
    }

    fn pointer_bytes(&self) -> u64 {
        self.accessor.slice.launch.kernel.program.module.pointer_type().bytes().into()
    }
}
