//! A parsed program on one device.

use std::sync::Arc;
use std::time::Instant;

use super::descriptor::Descriptor;
use super::method::Methods;
use super::names::{KernelNames, not_found};
use super::{Buffer, Error, Kernel, descriptor};
use crate::device::journal::{self, Note};
use crate::device::{self, Device, on_compiler_thread};
use crate::{hsail, ir, ptx};

/// Positions must fit 32 bits, even where each bad byte has become a replacement character.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// Lets a caller refuse a source before reading it.
pub fn check_source_size(bytes: u64) -> Result<(), Error> {
    if bytes <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    let limit = MAX_SOURCE_BYTES >> 20;
    Err(Error::Argument(format!(
        "a program has at most {limit} MB, and this one has {bytes} bytes"
    )))
}

/// Chooses the front end.
fn parse(code: &[u8]) -> Result<Arc<dyn ir::Module>, Error> {
    let text: Arc<str> = match hsail::find_brig(code) {
        Some(start) => hsail::disassemble(code, start)
            .map_err(|damage| Error::compile(damage.to_string(), damage.location()))?
            .into(),
        None => String::from_utf8_lossy(code).into(),
    };
    let front_end = if hsail::is_hsail(&text) { hsail::parse } else { ptx::parse };
    front_end(text.clone())
        .map_err(|error| Error::compile(error.message, ir::Location::in_text(&text, error.span)))
}

pub struct Program {
    pub(super) device: Arc<dyn Device>,
    pub(super) module: Arc<dyn ir::Module>,
    pub(super) loaded: Arc<dyn device::Program>,
    pub(super) methods: Methods,
    kernels: KernelNames,
}

impl Program {
    pub fn load(device: &Arc<dyn Device>, code: &[u8]) -> Result<Self, Error> {
        check_source_size(code.len() as u64)?;
        let start = Instant::now();
        let program = on_compiler_thread(|| {
            let module = parse(code)?;
            let loaded = device.load(module.clone()).map_err(|e| Error::locate(e, &*module))?;
            let kernels = KernelNames::new(module.kernel_names());
            let methods = Methods::new(code);
            Ok::<_, Error>(Self { device: device.clone(), module, loaded, methods, kernels })
        })??;
        log::debug!("loaded {} bytes of code in {:.1?}", code.len(), start.elapsed());
        journal::write(|| Note::compiled("load", "", device.name(), start));
        Ok(program)
    }

    pub fn module(&self) -> Arc<dyn ir::Module> {
        self.module.clone()
    }

    pub fn kernel_names(&self) -> Vec<String> {
        self.module.kernel_names()
    }

    /// The name as the module has it. Needs a deep stack.
    pub(super) fn symbol<'a>(
        &'a self,
        name: &'a str,
        descriptor: Option<&Descriptor>,
    ) -> Result<&'a str, Error> {
        self.kernels.resolve(without_sigil(name), descriptor, || self.kernel_names())
    }

    /// `full_name` may end in a descriptor.
    pub fn kernel(&self, full_name: &str) -> Result<Kernel, Error> {
        let (name, descriptor) = descriptor::split(full_name)?;
        let start = Instant::now();
        let kernel = on_compiler_thread(|| {
            let symbol = self.symbol(name, descriptor.as_ref())?;
            if self.module.is_graal_ptx(symbol) {
                return Err(Error::Argument(format!(
                    "kernel `{name}` is PTX in Graal's style, whose pointers aim at object headers; \
                     give its Method to Program.kernel or CompilerToGPU.generateMethodKernel"
                )));
            }
            Kernel::compile(self, symbol, descriptor)
        })??;
        log::debug!("compiled `{full_name}` for {} in {:.1?}", self.device.name(), start.elapsed());
        journal::write(|| Note::compiled("kernel", name, self.device.name(), start));
        Ok(kernel)
    }

    /// The memory of a global or constant variable.
    pub fn variable(&self, name: &str) -> Result<Buffer, Error> {
        self.device.check()?;
        let variables =
            || self.module.globals().iter().filter(|(_, v)| v.space != ir::Space::Shared);
        let found = variables().find(|(_, variable)| variable.name == without_sigil(name));
        let memory = found.and_then(|(id, _)| self.loaded.variable(id)).ok_or_else(|| {
            not_found("variable", name, variables().map(|(_, v)| v.name.clone()).collect())
        })?;
        Ok(Buffer { device: self.device.clone(), memory, element: None, is_mapped: false })
    }
}

/// HSAIL's leading `&` is optional.
fn without_sigil(name: &str) -> &str {
    name.strip_prefix('&').unwrap_or(name)
}
