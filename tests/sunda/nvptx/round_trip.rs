//! A device that translates programs as the CUDA device does, and runs the result on the CPU.

use std::sync::Arc;

use sunda::codegen::nvptx::{self, Cause, Entry, Hidden, Ptx, Report};
use sunda::cpu::CpuDevice;
use sunda::device::{
    Arguments, Buffer, Device, DeviceError, Fault, FaultKind, Grid, HostMemory, Kernel, Launch,
    Memory, Pointer, Program, Progress, on_compiler_thread,
};
use sunda::{ir, passes, ptx};

use super::ptxas;

/// Buffers in an arena start at multiples of this, and none at null.
const ARENA_ALIGN: u64 = 256;

pub struct RoundTrip {
    pub cpu: Arc<CpuDevice>,
    pub capability: u32,
}

fn prepared(module: &dyn ir::Module, name: &str) -> Result<ir::Kernel, ir::CompileError> {
    let mut kernel = module.lower(name)?;
    passes::prepare(&mut kernel);
    Ok(kernel)
}

/// Translates all kernels that can be lowered, and has NVIDIA's assembler check them.
pub fn translate(
    module: &dyn ir::Module,
    capability: u32,
) -> Result<(Vec<String>, Ptx), DeviceError> {
    let (names, ptx) = on_compiler_thread(|| {
        let lower = |name: String| Some((prepared(module, &name).ok()?, name));
        let (kernels, names): (Vec<_>, _) =
            module.kernel_names().into_iter().filter_map(lower).unzip();
        (names, nvptx::compile(module, &kernels.iter().collect::<Vec<_>>(), capability))
    })?;
    let ptx = ptx?;
    ptxas::assemble(&ptx.text);
    Ok((names, ptx))
}

impl Device for RoundTrip {
    fn name(&self) -> String {
        format!("sm_{} on {}", self.capability, self.cpu.name())
    }

    fn processors(&self) -> u32 {
        self.cpu.processors()
    }

    fn load(&self, module: Arc<dyn ir::Module>) -> Result<Arc<dyn Program>, DeviceError> {
        let (names, ptx) = translate(&*module, self.capability)?;
        let module = on_compiler_thread(|| ptx::parse(ptx.text.as_str().into()))?
            .unwrap_or_else(|e| panic!("{e} at {:?}", ir::Location::in_text(&ptx.text, e.span)));
        let program = self.cpu.load(module.clone())?;
        let translated = Translated { cpu: self.cpu.clone(), names, ptx, module, program };
        let address_of = |symbol: &str| Ok::<_, DeviceError>(translated.bank(symbol).address());
        for (place, bytes) in translated.ptx.initializers(address_of)? {
            translated.bank(place.symbol).write(place.offset, &bytes)?;
        }
        Ok(Arc::new(translated))
    }

    fn allocate(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        self.cpu.allocate(bytes)
    }

    fn stream(&self) -> Result<Arc<dyn sunda::device::Stream>, DeviceError> {
        self.cpu.stream()
    }
}

struct Translated {
    cpu: Arc<CpuDevice>,
    names: Vec<String>,
    ptx: Ptx,
    module: Arc<dyn ir::Module>,
    program: Arc<dyn Program>,
}

impl Translated {
    fn bank(&self, symbol: &str) -> Arc<dyn Buffer> {
        let (id, _) = self.module.globals().iter().find(|(_, g)| g.name == symbol).expect(symbol);
        self.program.variable(id).expect(symbol)
    }
}

impl Program for Translated {
    fn kernel(self: Arc<Self>, original: Arc<ir::Kernel>) -> Result<Arc<dyn Kernel>, DeviceError> {
        let index = self.names.iter().position(|name| *name == original.name).expect("a kernel");
        let entry = self.ptx.entries[index].clone()?;
        let kernel = prepared(&*self.module, &entry.symbol)
            .unwrap_or_else(|e| panic!("{e} at {:?}", self.module.locate(e.span)));
        let extent = |parameter: &ir::Parameter| (parameter.offset, parameter.size);
        let first_hidden = original.argument_bytes().next_multiple_of(8);
        let hidden = (first_hidden..).step_by(8).take(entry.hidden.len()).map(|offset| (offset, 8));
        let layout: Vec<_> = original.parameters.iter().map(extent).chain(hidden).collect();
        assert_eq!(kernel.parameters.iter().map(extent).collect::<Vec<_>>(), layout);
        let inner = self.program.clone().kernel(Arc::new(kernel))?;
        Ok(Arc::new(TranslatedKernel { cpu: self.cpu.clone(), original, entry, inner }))
    }

    /// Only a variable that starts its bank.
    fn variable(&self, id: ir::GlobalId) -> Option<Arc<dyn Buffer>> {
        self.ptx.variable(id).filter(|place| place.offset == 0).map(|place| self.bank(place.symbol))
    }
}

struct TranslatedKernel {
    cpu: Arc<CpuDevice>,
    original: Arc<ir::Kernel>,
    entry: Entry,
    inner: Arc<dyn Kernel>,
}

impl Kernel for TranslatedKernel {
    fn launch(
        self: Arc<Self>,
        mut grid: Grid,
        mut arguments: Arguments,
    ) -> Result<Box<dyn Launch>, DeviceError> {
        grid.shared_bytes += self.entry.shared_bytes;
        let (mut places, mut arena_bytes) = (Vec::new(), ARENA_ALIGN);
        if self.entry.hidden.contains(&Hidden::Arena) {
            for Pointer { parameter, memory } in std::mem::take(&mut arguments.pointers) {
                let Memory::Host { span, bytes, .. } = memory else { panic!("expected an array") };
                let at = self.original.parameters[parameter as usize].offset as usize;
                arguments.bytes[at..][..4].copy_from_slice(&(arena_bytes as u32).to_le_bytes());
                places.push((span as usize, arena_bytes));
                arena_bytes = (arena_bytes + bytes).next_multiple_of(ARENA_ALIGN);
            }
        }
        let (arena, status) =
            (self.cpu.allocate(arena_bytes)?, self.cpu.allocate(Report::BYTES as u64)?);
        for (parameter, hidden) in (self.original.parameters.len() as u32..).zip(&self.entry.hidden)
        {
            arguments.bytes.resize(arguments.bytes.len().next_multiple_of(8) + 8, 0);
            let buffer = match hidden {
                Hidden::Status => &status,
                Hidden::Arena => &arena,
            };
            arguments.pointers.push(Pointer { parameter, memory: Memory::Device(buffer.clone()) });
        }
        let inner = self.inner.clone().launch(grid, arguments)?;
        Ok(Box::new(TranslatedLaunch { inner, places, arena, status }))
    }
}

struct TranslatedLaunch {
    inner: Box<dyn Launch>,
    /// The spans that lie in the arena, and where.
    places: Vec<(usize, u64)>,
    arena: Arc<dyn Buffer>,
    status: Arc<dyn Buffer>,
}

impl TranslatedLaunch {
    fn with_arrays(
        &self,
        host: &mut dyn HostMemory,
        copy: impl Fn(u64, &mut [u8]) -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        host.with_spans(&mut |spans| {
            for &(span, offset) in &self.places {
                // SAFETY: the tests pass distinct, writable arrays.
                let array =
                    unsafe { std::slice::from_raw_parts_mut(spans[span].start, spans[span].bytes) };
                copy(offset, array).unwrap();
            }
        })
    }
}

impl Launch for TranslatedLaunch {
    fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Progress, DeviceError> {
        self.with_arrays(host, |offset, array| self.arena.write(offset, array))?;
        let progress = self.inner.advance(host)?;
        self.with_arrays(host, |offset, array| self.arena.read(offset, array))?;
        let mut record = [0; Report::BYTES];
        self.status.read(0, &mut record)?;
        let report = Report::read(&record).filter(|_| progress == Progress::Finished);
        let Some(Report { cause, span, block, thread }) = report else { return Ok(progress) };
        let kind = match cause {
            Cause::Trap(trap) => FaultKind::Trap(trap),
            Cause::Assertion { message, file, line, function } => {
                FaultKind::Assertion { message, file, line, function }
            }
        };
        Err(DeviceError::Fault(Box::new(Fault { kind, span, block, thread })))
    }
}
