//! Compiles and runs kernels on the CPU device, as the runtime does but with no JVM.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use sunda::cpu::CpuDevice;
use sunda::device::{
    self, Arguments, Device, DeviceError, Fault, Grid, HostMemory, HostSpan, Memory, Pointer,
    Progress, on_compiler_thread,
};
use sunda::passes::usage::{Usage, summarize};
use sunda::{hsail, ir, passes, ptx};

/// A launch that takes longer than this, code generation included, is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

static DEVICE: LazyLock<Arc<dyn Device>> =
    LazyLock::new(|| crate::nvptx::device(CpuDevice::new(2)));

/// A one-dimensional grid.
pub fn grid(blocks: u32, threads: u32) -> Grid {
    Grid { blocks: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
}

/// Blocks with partial warps, with rows that straddle warps, and of the largest size.
pub const ODD_SHAPES: [[u32; 3]; 9] = [
    [1, 1, 1],
    [7, 1, 1],
    [100, 1, 1],
    [8, 8, 1],
    [16, 16, 1],
    [32, 8, 1],
    [3, 5, 7],
    [1, 1, 64],
    [1024, 1, 1],
];

pub fn thread_count(grid: Grid) -> usize {
    (grid.block_count() * grid.threads_per_block()) as usize
}

/// The same on every run.
pub fn random_words(count: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| rng.u32(..)).collect()
}

pub enum Argument<'a> {
    /// Cut to the parameter's size.
    Scalar(u64),
    Array(&'a mut [u8]),
}

pub fn scalar(bits: impl Into<u64>) -> Argument<'static> {
    Argument::Scalar(bits.into())
}

pub fn array<T: bytemuck::Pod>(elements: &mut [T]) -> Argument<'_> {
    Argument::Array(bytemuck::cast_slice_mut(elements))
}

pub struct Kernel {
    module: Arc<dyn ir::Module>,
    program: Arc<dyn device::Program>,
    ir: Arc<ir::Kernel>,
    usage: Usage,
    compiled: Arc<dyn device::Kernel>,
}

impl Kernel {
    /// Panics, with the source line, if the kernel is refused.
    pub fn new(text: &str, name: &str) -> Self {
        Self::on(&**DEVICE, text, name)
    }

    pub fn on(device: &dyn Device, text: &str, name: &str) -> Self {
        let parse = if hsail::is_hsail(text) { hsail::parse } else { ptx::parse };
        let module = on_compiler_thread(|| parse(text.into())).unwrap();
        let module =
            module.unwrap_or_else(|e| panic!("{e} at {:?}", ir::Location::in_text(text, e.span)));
        Self::compile(&module, &device.load(module.clone()).unwrap(), name)
    }

    /// Another kernel of the same loaded program.
    pub fn sibling(&self, name: &str) -> Self {
        Self::compile(&self.module, &self.program, name)
    }

    fn compile(
        module: &Arc<dyn ir::Module>,
        program: &Arc<dyn device::Program>,
        name: &str,
    ) -> Self {
        let compile = || {
            let mut kernel = module.lower(name)?;
            ir::verify_kernel(&kernel).unwrap_or_else(|error| panic!("after lowering: {error}"));
            passes::prepare(&mut kernel);
            ir::verify_kernel(&kernel).unwrap_or_else(|error| panic!("after preparing: {error}"));
            let usage = summarize(&kernel, module.globals());
            let ir = Arc::new(kernel);
            let compiled = program.clone().kernel(ir.clone())?;
            Ok(Self { module: module.clone(), program: program.clone(), ir, usage, compiled })
        };
        on_compiler_thread(compile).flatten().unwrap_or_else(|error| match error {
            DeviceError::Compile(error) => panic!("{error} at {:?}", module.locate(error.span)),
            other => panic!("{other}"),
        })
    }

    pub fn try_run<'a>(
        &self,
        grid: Grid,
        arguments: impl IntoIterator<Item = Argument<'a>, IntoIter: ExactSizeIterator>,
    ) -> Result<(), DeviceError> {
        self.try_run_exactly(None, grid, arguments)
    }

    /// An HSAIL kernel runs only `width` of the threads along x.
    pub fn try_run_exactly<'a>(
        &self,
        width: Option<u64>,
        grid: Grid,
        arguments: impl IntoIterator<Item = Argument<'a>, IntoIter: ExactSizeIterator>,
    ) -> Result<(), DeviceError> {
        let arguments = arguments.into_iter();
        assert_eq!(arguments.len(), self.ir.declared_parameters().len());
        let (mut packed, mut arrays) = (Arguments::default(), Arrays(Vec::new()));
        packed.bytes.resize(self.ir.argument_bytes() as usize, 0);
        for ((parameter, declared), argument) in (0..).zip(&self.ir.parameters).zip(arguments) {
            match argument {
                Argument::Scalar(bits) => {
                    let (offset, size) = (declared.offset as usize, declared.size as usize);
                    packed.bytes[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                }
                Argument::Array(array) => {
                    let (span, bytes) = (arrays.0.len() as u32, array.len() as u64);
                    let writable = self.usage.parameters[parameter as usize].written;
                    let memory = Memory::Host { span, bytes, writable };
                    packed.pointers.push(Pointer { parameter, memory });
                    arrays.0.push(array);
                }
            }
        }
        grid.check()?;
        if let Some(extent) = self.ir.extent() {
            grid.write_extent(width, &mut packed.bytes[extent.offset as usize..])?;
        }
        let mut launch = self.compiled.clone().launch(grid, packed)?;
        let start = Instant::now();
        while launch.advance(&mut arrays)? == Progress::Unfinished {
            assert!(start.elapsed() < PATIENCE, "{} does not finish", self.ir.name);
        }
        Ok(())
    }

    #[track_caller]
    pub fn run<const N: usize>(&self, grid: Grid, arguments: [Argument; N]) {
        match self.try_run(grid, arguments) {
            Ok(()) => {}
            Err(DeviceError::Fault(fault)) => panic!("{fault:?} at `{}`", self.line_of(&fault)),
            Err(other) => panic!("{other}"),
        }
    }

    /// Runs a launch that must fault.
    #[track_caller]
    pub fn fault<const N: usize>(&self, grid: Grid, arguments: [Argument; N]) -> Fault {
        match self.try_run(grid, arguments) {
            Err(DeviceError::Fault(fault)) => *fault,
            other => panic!("expected a fault, found {other:?}"),
        }
    }

    pub fn line_of(&self, fault: &Fault) -> String {
        self.module.locate(fault.span).text.trim().to_owned()
    }
}

struct Arrays<'a>(Vec<&'a mut [u8]>);

// SAFETY: the arrays are borrowed mutably, and the arguments were made from their lengths.
unsafe impl HostMemory for Arrays<'_> {
    fn with_spans(&mut self, visit: &mut dyn FnMut(&[HostSpan])) -> Result<(), DeviceError> {
        let span =
            |array: &mut &mut [u8]| HostSpan { start: array.as_mut_ptr(), bytes: array.len() };
        visit(&self.0.iter_mut().map(span).collect::<Vec<_>>());
        Ok(())
    }
}
