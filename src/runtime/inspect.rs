//! Looks into a program's kernels without running them.

use std::sync::Arc;

use super::Error;
use crate::codegen::nvptx;
use crate::cpu::Inspection;
use crate::device::{Grid, on_compiler_thread};
use crate::passes::vectorize::Slowdown;
use crate::{ir, passes};

/// Finding a line takes time that grows with the program, and nobody reads more.
const MAX_SLOWDOWNS: usize = 100;

/// A module, and the block to suppose instead of each kernel's usual one.
pub struct Inspector {
    pub module: Arc<dyn ir::Module>,
    pub block: Option<[u32; 3]>,
}

pub enum Language {
    Ir,
    /// For a compute capability such as 86.
    Ptx(u32),
    /// The CPU's.
    Assembly,
}

impl Inspector {
    pub fn slowdowns(&self, kernel: &str) -> Result<Vec<(Slowdown, ir::Location)>, Error> {
        let all = on_compiler_thread(|| self.on_cpu(kernel).map(|cpu| cpu.slowdowns()))??;
        let locate = |found: Slowdown| (found, self.module.locate(found.span));
        Ok(all.into_iter().take(MAX_SLOWDOWNS).map(locate).collect())
    }

    pub fn translate(&self, kernels: &[String], language: Language) -> Result<String, Error> {
        let names = kernels.iter();
        on_compiler_thread(|| match language {
            Language::Ir => names.map(|name| Ok(self.lower(name)?.to_string())).collect(),
            Language::Assembly => names.map(|name| Ok(self.on_cpu(name)?.assembly()?)).collect(),
            Language::Ptx(capability) => {
                let kernels = names.map(|name| self.lower(name)).collect::<Result<Vec<_>, _>>()?;
                let locate = |error| Error::locate(error, &*self.module);
                let ptx = nvptx::compile(&*self.module, &Vec::from_iter(&kernels), capability);
                let ptx = ptx.map_err(locate)?;
                ptx.entries.into_iter().try_for_each(|entry| entry.map(drop).map_err(locate))?;
                Ok(ptx.text)
            }
        })?
    }

    fn lower(&self, name: &str) -> Result<ir::Kernel, Error> {
        let mut kernel = self.module.lower(name).map_err(|e| Error::locate(e, &*self.module))?;
        passes::prepare(&mut kernel);
        Ok(kernel)
    }

    fn on_cpu(&self, name: &str) -> Result<Inspection, Error> {
        let kernel = self.lower(name)?;
        let usage = passes::usage::summarize(&kernel, self.module.globals());
        let threads = kernel.max_threads.map_or(256, |most| most.min(256));
        let usual = match usage.reads_y_or_z_id && threads >= 16 {
            true => [16, threads / 16, 1],
            false => [threads, 1, 1],
        };
        let block = self.block.or(kernel.required_block).unwrap_or(usual);
        Grid { blocks: [1; 3], block, shared_bytes: 0 }.check()?;
        let pointer_bytes = self.module.pointer_type().bytes();
        let buffers: Vec<u32> = ((0..).zip(&kernel.parameters).zip(&usage.parameters))
            .filter(|((_, parameter), usage)| usage.address && parameter.size == pointer_bytes)
            .map(|((index, _), _)| index)
            .collect();
        Inspection::new(self.module.clone(), kernel, block, &buffers)
            .map_err(|error| Error::locate(error, &*self.module))
    }
}
