//! Kernels that are ready to run, and their launches.

use std::sync::Arc;

use smallvec::SmallVec;

use super::descriptor::Descriptor;
use super::geometry::GridRules;
use super::signature::{ReadBytes, Signature, result_bytes};
use super::{Error, FaultReport, GridRequest, Program, Scalar, Values};
use crate::device::{self, Device, DeviceError, HostMemory, HostSpan, Progress};
use crate::{ir, passes};

pub struct Kernel {
    device: Arc<dyn Device>,
    module: Arc<dyn ir::Module>,
    code: Arc<dyn device::Kernel>,
    signature: Signature,
    rules: GridRules,
}

impl Kernel {
    /// Needs a deep stack.
    pub(super) fn compile(
        program: &Program,
        name: &str,
        descriptor: Option<Descriptor>,
    ) -> Result<Self, Error> {
        let module = program.module.clone();
        let mut kernel = module.lower(name).map_err(|error| Error::locate(error, &*module))?;
        passes::prepare(&mut kernel);
        let usage = passes::usage::summarize(&kernel, module.globals());
        let signature = Signature::new(&kernel, &usage, module.pointer_type(), descriptor)?;
        let rules = GridRules {
            required_block: kernel.required_block,
            max_threads: kernel.max_threads,
            reads_block_id: usage.reads_block_id,
            reads_y_or_z: usage.reads_y_or_z_id,
            uses_dynamic_shared: usage.uses_dynamic_shared,
        };
        let code = program.loaded.clone().kernel(Arc::new(kernel));
        let code = code.map_err(|error| Error::locate(error, &*module))?;
        Ok(Self { device: program.device.clone(), module, code, signature, rules })
    }

    /// An error about an argument, which names its parameter.
    pub fn refuse(&self, index: usize, problem: &str) -> Error {
        self.signature.refuse(index, problem)
    }

    /// Checks a launch. Nothing runs until [`Launch::advance`].
    #[inline]
    pub fn start(
        self: Arc<Self>,
        request: &GridRequest,
        values: &mut Values,
        read_bytes: ReadBytes<'_>,
    ) -> Result<Launch, Error> {
        let name = self.signature.kernel();
        log::debug!("calling `{name}`");
        let arguments = self.signature.bind(&self.device, values, read_bytes)?;
        let work = match self.rules.resolve(name, request)? {
            Some(grid) => {
                log::debug!(
                    "launching `{name}` on {}: {:?} blocks of {:?} threads, {} shared bytes",
                    self.device.name(),
                    grid.blocks,
                    grid.block,
                    grid.shared_bytes
                );
                Some(self.code.clone().launch(grid, arguments).map_err(|e| self.explain(e))?)
            }
            None => None,
        };
        Ok(Launch { work, kernel: self, result: 0 })
    }

    #[cold]
    fn explain(&self, error: DeviceError) -> Error {
        let DeviceError::Fault(fault) = error else {
            return Error::locate(error, &*self.module);
        };
        let (kernel, location) = (self.signature.kernel().into(), self.module.locate(fault.span));
        let mut report = FaultReport { kernel, location, fault: *fault, parameter: None };
        let index = report.memory().and_then(|fault| fault.parameter);
        report.parameter = index.map(|index| self.signature.parameter(index as usize));
        Error::Fault(Box::new(report))
    }
}

/// A launch in progress, which keeps its kernel and buffers alive. Dropping it cancels it.
pub struct Launch {
    work: Option<Box<dyn device::Launch>>,
    kernel: Arc<Kernel>,
    result: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unfinished,
    Finished(Option<Scalar>),
}

impl Launch {
    /// Runs one slice.
    pub fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Outcome, Error> {
        let result_type = self.kernel.signature.result();
        let progress = match (&mut self.work, result_type) {
            (None, _) => Ok(Progress::Finished),
            (Some(work), None) => work.advance(host),
            (Some(work), Some(ty)) => {
                let bytes = result_bytes(ty) as usize;
                work.advance(&mut WithResult { host, cell: &mut self.result, bytes })
            }
        };
        if progress.map_err(|error| self.kernel.explain(error))? == Progress::Unfinished {
            return Ok(Outcome::Unfinished);
        }
        let result = result_type.map(|ty| Scalar::from_stored(ty, self.result));
        match result {
            Some(result) => log::debug!("GPU execution returned {result}"),
            None => log::debug!("GPU execution returned (void)"),
        }
        Ok(Outcome::Finished(result))
    }
}

/// The caller's memory, followed by the result's.
struct WithResult<'a> {
    host: &'a mut dyn HostMemory,
    cell: &'a mut u64,
    bytes: usize,
}

// SAFETY: `host` answers for its spans. `cell` is borrowed exclusively, and `bytes` is the length
// that the signature gave its span, at most 8.
unsafe impl HostMemory for WithResult<'_> {
    fn with_spans(&mut self, visit: &mut dyn FnMut(&[HostSpan])) -> Result<(), DeviceError> {
        let cell = HostSpan { start: std::ptr::from_mut(self.cell).cast(), bytes: self.bytes };
        self.host.with_spans(&mut |spans| {
            let all: SmallVec<[HostSpan; 8]> = spans.iter().copied().chain([cell]).collect();
            visit(&all);
        })
    }
}
