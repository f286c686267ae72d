//! A program on a GPU: the user's own text if the driver takes it, and otherwise a translation.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::buffer::GpuBuffer;
use super::gpu::Gpu;
use super::kernel::GpuKernel;
use super::module::Module;
use super::source::{first_logged_offset, has_shared_pointer};
use crate::codegen::nvptx::{self, Entry, Place, Ptx};
use crate::device::{Buffer, DeviceError, Kernel, Program};
use crate::ir::{self, CompileError, GlobalId, Span, Type};
use crate::passes;

pub struct GpuProgram {
    source: Arc<dyn ir::Module>,
    module: Arc<Module>,
    translation: Option<Translation>,
}

struct Translation {
    ptx: Ptx,
    /// The index of each kernel that could be lowered among the entries of `ptx`.
    kernels: FxHashMap<String, usize>,
    /// What the driver said of the user's own text.
    objection: Option<String>,
}

impl GpuProgram {
    /// Needs a deep stack.
    pub fn load(gpu: &'static Gpu, source: Arc<dyn ir::Module>) -> Result<Self, DeviceError> {
        // A driver that still reads 32-bit PTX could not be given 64-bit addresses for it.
        let text = source.driver_text().filter(|_| source.pointer_type() == Type::I64);
        let text = text.filter(|text| !has_shared_pointer(text));
        let objection = match text.map(|text| Module::load(gpu, text)).transpose()? {
            Some(Ok(module)) => {
                return Ok(Self { source, module: module.into(), translation: None });
            }
            Some(Err(objection)) => Some(objection),
            None => None,
        };
        objection.iter().for_each(|objection| log::debug!("{objection}"));
        log::debug!("translating the program for {}", gpu.name);
        let translation = Translation::new(gpu, &*source, objection)?;
        let module = Module::load(gpu, &translation.ptx.text)?.map_err(|log| {
            let logged = text.zip(translation.objection.as_deref());
            let offset = logged.and_then(|(text, log)| first_logged_offset(text, log));
            let error = format!("after Sunda had translated the program, {log}");
            translation.with_objection(CompileError::new(Span(offset.unwrap_or(0) as u32), error))
        })?;
        let module = Arc::new(module);
        let variable = |symbol: &str| module.clone().variable(symbol);
        for (Place { symbol, offset }, bytes) in translation
            .ptx
            .initializers(|symbol| variable(symbol).map(|memory| memory.address()))?
        {
            variable(symbol)?.write(offset, &bytes)?;
        }
        Ok(Self { source, module, translation: Some(translation) })
    }

    fn memory_of(&self, symbol: &str) -> Option<GpuBuffer> {
        self.module.clone().variable(symbol).ok()
    }
}

impl Translation {
    /// All kernels at once, since they share the variables of one module.
    fn new(
        gpu: &Gpu,
        source: &dyn ir::Module,
        objection: Option<String>,
    ) -> Result<Self, CompileError> {
        // A kernel that cannot be lowered says why when it is asked for.
        let mut lowered: Vec<_> =
            source.kernel_names().iter().filter_map(|name| source.lower(name).ok()).collect();
        lowered.iter_mut().for_each(passes::prepare);
        let ptx = nvptx::compile(source, &lowered.iter().collect::<Vec<_>>(), gpu.architecture)?;
        let kernels = lowered.into_iter().map(|kernel| kernel.name).zip(0..).collect();
        Ok(Self { ptx, kernels, objection })
    }

    fn with_objection(&self, mut error: CompileError) -> CompileError {
        error.message.extend(self.objection.iter().flat_map(|objection| ["\n", objection]));
        error
    }
}

impl Program for GpuProgram {
    fn kernel(self: Arc<Self>, kernel: Arc<ir::Kernel>) -> Result<Arc<dyn Kernel>, DeviceError> {
        let (entry, arena_end) = match &self.translation {
            None => (Entry { symbol: kernel.name.clone(), shared_bytes: 0, hidden: Vec::new() }, 0),
            Some(translation @ Translation { ptx, kernels, .. }) => {
                let entry = ptx.entries[kernels[&kernel.name]].clone();
                (entry.map_err(|error| translation.with_objection(error))?, ptx.arena_end())
            }
        };
        let function = self.module.clone().function(&entry.symbol)?;
        Ok(Arc::new(GpuKernel::new(function, &kernel, entry, arena_end)?))
    }

    fn excuse(&self, error: CompileError) -> Result<(), CompileError> {
        self.translation
            .as_ref()
            .map_or(Ok(()), |translation| Err(translation.with_objection(error)))
    }

    fn variable(&self, id: GlobalId) -> Option<Arc<dyn Buffer>> {
        let global = self.source.globals().get(id)?;
        let Some(translation) = &self.translation else {
            return Some(Arc::new(self.memory_of(&global.name)?));
        };
        let Place { symbol, offset } = translation.ptx.variable(id)?;
        self.memory_of(symbol)?.slice(offset, global.size?).ok()
    }
}
