//! A launch on host memory: copies it to the GPU, runs the kernel, and brings back what changed.

use super::call::Call;
use super::flight::{Flight, Waiter};
use super::layout::Layout;
use super::merge::{make_mask, queue_mask};
use super::resident::Work;
use super::staging::{Ring, Staging, Transfer};
use crate::device::journal::{self, Note};
use crate::device::{DeviceError, HostMemory, Launch, Progress};

/// Up to this size, fewer trips to the GPU count for more than overlapping the copies.
const SMALL_BYTES: usize = 512 << 10;

/// Nothing is allocated before the first slice, since a stream may hold many launches.
pub struct ArrayLaunch {
    call: Option<Call>,
    run: Option<Box<dyn Run>>,
    waiter: Waiter,
}

trait Run: Send {
    /// True when the launch has finished.
    fn proceed(
        &mut self,
        host: &mut dyn HostMemory,
        waiter: &mut Waiter,
    ) -> Result<bool, DeviceError>;
}

impl ArrayLaunch {
    pub fn new(call: Call) -> Self {
        Self { call: Some(call), run: None, waiter: Waiter::default() }
    }
}

impl Launch for ArrayLaunch {
    fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Progress, DeviceError> {
        self.waiter.start_slice();
        if let Some(call) = self.call.take() {
            let layout = Layout::new(&call.arguments, host)?;
            let Layout { bytes, writable_bytes, .. } = layout;
            log::debug!("copying {bytes} bytes to the GPU, and {writable_bytes} back");
            for (bytes, to_device) in [(bytes as u64, true), (writable_bytes as u64, false)] {
                let device = || call.gpu().name.clone();
                journal::write(|| Note::Copied {
                    bytes,
                    to_device,
                    device: device(),
                    of_launch: true,
                });
            }
            self.run = Some(match bytes <= SMALL_BYTES {
                true => Box::new(Small::start(call, layout, host)?),
                false => Box::new(Large::start(call, layout)?),
            });
        }
        let run = self.run.as_mut().expect("a launch that failed is not advanced");
        Ok(if run.proceed(host, &mut self.waiter)? {
            Progress::Finished
        } else {
            Progress::Unfinished
        })
    }
}

/// Gives the address of the arrays, which `spare` bytes follow.
fn place(call: &mut Call, layout: &Layout, spare: usize) -> Result<u64, DeviceError> {
    call.place((layout.bytes + spare) as u64, |span| layout.offset(span))
}

/// One copy each way, queued with the kernel and waited for once.
struct Small {
    layout: Layout,
    /// The staging holds what was sent, then what came back, then their mask.
    flight: Flight<(Staging, Call)>,
}

impl Small {
    fn start(
        mut call: Call,
        layout: Layout,
        host: &mut dyn HostMemory,
    ) -> Result<Self, DeviceError> {
        let (gpu, Layout { bytes, writable_bytes: back, .. }) = (call.gpu(), &layout);
        let mut staging = Staging::new(gpu, bytes + back + back / 8)?;
        layout.gather(host, 0, &mut staging.contents()[..*bytes])?;
        let start = place(&mut call, &layout, 0)?;
        let mut flight = Flight::new(gpu, (staging, call))?;
        let (stream, (staging, call)) = flight.open();
        // SAFETY: the flight keeps both, and the contents are next read once it has landed.
        unsafe {
            staging.send(stream, 0..*bytes, start)?;
            call.queue(stream)?;
            if *back > 0 {
                staging.fetch(stream, *bytes..bytes + back, start)?;
            }
        }
        Ok(Self { layout, flight })
    }
}

impl Run for Small {
    fn proceed(
        &mut self,
        host: &mut dyn HostMemory,
        waiter: &mut Waiter,
    ) -> Result<bool, DeviceError> {
        if !self.flight.land(waiter)? {
            return Ok(false);
        }
        let (staging, call) = self.flight.cargo();
        let (before, returned) = staging.contents().split_at_mut(self.layout.bytes);
        let (after, mask) = returned.split_at_mut(self.layout.writable_bytes);
        make_mask(after, before, mask);
        self.layout.scatter(host, 0, returned)?;
        call.conclude().map(|()| true)
    }
}

/// The block holds the arrays, then a snapshot of the writable ones, then their mask.
struct Large {
    layout: Layout,
    flight: Flight<(Ring, Call)>,
    start: u64,
    phase: Phase,
}

enum Phase {
    Sending(Transfer),
    Running,
    Fetching(Transfer),
}

impl Large {
    fn start(mut call: Call, layout: Layout) -> Result<Self, DeviceError> {
        let (gpu, back) = (call.gpu(), layout.writable_bytes);
        if back > 0 {
            // Loading may wait for running kernels, so it must not follow this launch's.
            gpu.mask_kernel.load(gpu)?;
        }
        let start = place(&mut call, &layout, back + back / 8)?;
        let phase = Phase::Sending(Transfer::new(start, layout.bytes));
        let flight = Flight::new(gpu, (Ring::new(gpu, layout.bytes)?, call))?;
        Ok(Self { layout, flight, start, phase })
    }

    /// The addresses of the arrays, the snapshot and the mask.
    fn addresses(&self) -> [u64; 3] {
        let (start, layout) = (self.start, &self.layout);
        [0, layout.bytes, layout.bytes + layout.writable_bytes].map(|at| start + at as u64)
    }

    fn queue_kernels(&mut self) -> Result<(), DeviceError> {
        let (addresses, back) = (self.addresses(), self.layout.writable_bytes as u64);
        let (stream, (_, call)) = self.flight.open();
        // SAFETY: the three ranges lie apart in the block of the call, which the flight keeps.
        unsafe {
            if back == 0 {
                return call.queue(stream);
            }
            stream.copy(addresses[0], addresses[1], back)?;
            call.queue(stream)?;
            queue_mask(stream, addresses, back)
        }
    }
}

impl Run for Large {
    fn proceed(
        &mut self,
        host: &mut dyn HostMemory,
        waiter: &mut Waiter,
    ) -> Result<bool, DeviceError> {
        if let Phase::Sending(transfer) = &mut self.phase {
            let (stream, (ring, _)) = self.flight.open();
            let gather = &mut |at, chunk: &mut [u8]| self.layout.gather(host, at, chunk);
            // SAFETY: the transfer lies in the block, which the flight keeps with the ring.
            if !unsafe { ring.upload(stream, transfer, waiter, gather) }? {
                return Ok(false);
            }
            self.queue_kernels()?;
            self.phase = Phase::Running;
        }
        // A fetch into pageable staging would block for as long as the kernel runs.
        if matches!(self.phase, Phase::Running) && self.flight.land(waiter)? {
            let [arrays, _, mask] = self.addresses();
            let mut transfer = Transfer::new(arrays, self.layout.writable_bytes);
            transfer.mask = Some(mask);
            self.phase = Phase::Fetching(transfer);
        }
        let Phase::Fetching(transfer) = &mut self.phase else { return Ok(false) };
        let (stream, (ring, _)) = self.flight.open();
        let scatter = &mut |at, chunk: &mut [u8]| self.layout.scatter(host, at, chunk);
        // SAFETY: as for sending.
        if !(unsafe { ring.download(stream, transfer, waiter, scatter) }?
            && self.flight.land(waiter)?)
        {
            return Ok(false);
        }
        self.flight.cargo().1.conclude().map(|()| true)
    }
}
