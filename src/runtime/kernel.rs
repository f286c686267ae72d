//! Kernels that are ready to run, and their launches.

use std::sync::Arc;

use smallvec::SmallVec;

use super::descriptor::Descriptor;
use super::geometry::GridRules;
use super::signature::{ParameterInfo, ReadBytes, Signature, result_bytes};
use super::{Error, FaultReport, GridRequest, Program, Scalar, Stream, Turn, Values};
use crate::device::{self, Device, DeviceError, HostMemory, HostSpan, Progress, Step};
use crate::passes::usage::Usage;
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
        let (kernel, usage) = analyze(program, name).map_err(|e| Error::locate(e, &*module))?;
        let signature = Signature::new(&kernel, &usage, module.pointer_type(), descriptor)?;
        let rules = GridRules::new(&kernel, &usage);
        let code = program.loaded.clone().kernel(Arc::new(kernel));
        let code = code.map_err(|error| Error::locate(error, &*module))?;
        Ok(Self { device: program.device.clone(), module, code, signature, rules })
    }

    pub(super) fn device(&self) -> &Arc<dyn Device> {
        &self.device
    }

    pub fn name(&self) -> &str {
        self.signature.kernel()
    }

    pub fn device_name(&self) -> String {
        self.device.name()
    }

    pub fn module(&self) -> Arc<dyn ir::Module> {
        self.module.clone()
    }

    pub fn parameters(&self) -> Vec<ParameterInfo> {
        self.signature.parameters()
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
        let mut arguments = self.signature.bind(&self.device, values, read_bytes)?;
        let work = match self.rules.resolve(name, request)? {
            Some(grid) => {
                self.rules.supply_extent(request, grid, &mut arguments)?;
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

    /// Checks a launch that is to be made later. `None` if it has no work.
    pub(super) fn step(
        &self,
        request: &GridRequest,
        values: &mut Values,
        read_bytes: ReadBytes<'_>,
    ) -> Result<Option<Step>, Error> {
        let arguments = self.signature.bind(&self.device, values, read_bytes)?;
        let grid = self.rules.resolve(self.signature.kernel(), request)?;
        Ok(grid.map(|grid| Step { kernel: self.code.clone(), grid, arguments }))
    }

    #[cold]
    pub(super) fn explain(&self, error: DeviceError) -> Error {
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

/// A kernel that only the device's driver understands is taken to write through every parameter.
fn analyze(program: &Program, name: &str) -> Result<(ir::Kernel, Usage), ir::CompileError> {
    let (mut kernel, is_opaque) = match program.module.lower(name) {
        Ok(kernel) => (kernel, false),
        Err(error) => {
            log::debug!("could not lower `{name}`: {error}");
            program.loaded.excuse(error)?;
            (program.module.outline(name)?, true)
        }
    };
    if !is_opaque {
        passes::prepare(&mut kernel);
    }
    let mut usage = passes::usage::summarize(&kernel, program.module.globals());
    usage.parameters.iter_mut().for_each(|parameter| parameter.written |= is_opaque);
    Ok((kernel, usage))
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
    /// Puts the launch, which has not been advanced, at the end of a stream.
    pub fn submit(&mut self, stream: &Arc<Stream>) -> Result<Option<Turn>, Error> {
        stream.submit(&self.kernel.device, |queue| {
            let outcome = self.work.as_mut().map_or(Ok(true), |work| work.enqueue(queue));
            outcome.map_err(|error| self.kernel.explain(error))
        })
    }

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

    fn element_bytes(&self, span: u32) -> u32 {
        self.host.element_bytes(span)
    }
}
