//! A kernel that is a compiled Java method.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use parking_lot::Mutex;

use super::binding::Binding;
use crate::device::{self, Device, DeviceError};
use crate::ir::{self, CompileError, Global, GlobalId, Location, Span, Type};
use crate::passes::method::{self, Hidden, RecordUse, Silence};
use crate::passes::{self, usage};
use crate::runtime::geometry::GridRules;
use crate::runtime::{Error, FaultReport, Program};

pub struct MethodKernel {
    pub(super) name: String,
    pub(super) device: Arc<dyn Device>,
    pub(super) code: Arc<dyn device::Kernel>,
    pub(super) binding: Binding,
    pub(super) rules: GridRules,
    pub(super) hidden: Hidden,
    pub(super) record_use: RecordUse,
    pub(super) argument_bytes: usize,
    pub statistics: Mutex<Statistics>,
    source: Arc<dyn ir::Module>,
}

/// Totals over the launches that have run to their end.
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub dispatches: u64,
    pub deoptimizations: u64,
    pub tlab_overflows: u64,
    pub bytes_allocated: u64,
}

impl MethodKernel {
    /// Needs a deep stack.
    pub(super) fn compile(program: &Program, name: &str, shape: &str) -> Result<Self, Error> {
        let source = program.module.clone();
        let locate = |error: DeviceError| Error::locate(error, &*source);
        let mut kernel = source.lower(name).map_err(|error| locate(error.into()))?;
        if source.pointer_type() != Type::I64 {
            let error = CompileError::new(kernel.span, "a Java method needs 64-bit pointers");
            return Err(locate(error.into()));
        }
        let is_hsail = kernel.extent().is_some();
        let binding = Binding::new(name, kernel.declared_parameters(), shape, is_hsail)?;

        // The kernel's own use of ids decides its grid, and adapting adds to that.
        let mut plain = kernel.clone();
        passes::prepare(&mut plain);
        let rules = GridRules::new(&plain, &usage::summarize(&plain, source.globals()));

        let record = binding.record.map(|(_, offset)| offset);
        let silence = match record {
            None if is_hsail => Some(Silence::ReasonInRegister),
            None if source.is_graal_ptx(name) => Some(Silence::Exit),
            _ => None,
        };
        let (hidden, record_use) =
            method::adapt(&mut kernel, record, silence).map_err(|error| locate(error.into()))?;
        let (kernel, device) = (Arc::new(kernel), program.device.clone());
        let adapted = Adapted { source: source.clone(), kernel: kernel.clone() };
        let loaded = device.load(Arc::new(adapted)).map_err(locate)?;
        let code = loaded.kernel(kernel.clone()).map_err(locate)?;
        log::debug!("compiled `{name}` as the method ({shape} for {}", device.name());
        Ok(Self {
            name: name.into(),
            device,
            code,
            binding,
            rules,
            hidden,
            record_use,
            argument_bytes: kernel.argument_bytes() as usize,
            statistics: Mutex::default(),
            source,
        })
    }

    pub fn is_stream(&self) -> bool {
        self.binding.is_stream
    }

    /// How many arrays a launch can use where they lie.
    pub fn most_guests(&self) -> usize {
        self.device.guest_addresses(0).len()
    }

    pub(super) fn explain(&self, error: DeviceError) -> Error {
        let DeviceError::Fault(fault) = error else {
            return Error::locate(error, &*self.source);
        };
        let (kernel, location) = (self.name.clone(), self.source.locate(fault.span));
        Error::Fault(Box::new(FaultReport { kernel, location, fault: *fault, parameter: None }))
    }

    pub(super) fn broke_protocol(&self, how: &str) -> Error {
        Error::State(format!("kernel `{}` broke the deoptimization protocol: {how}", self.name))
    }
}

/// A module of one adapted kernel. It has no text, so a GPU gets a translation.
struct Adapted {
    source: Arc<dyn ir::Module>,
    kernel: Arc<ir::Kernel>,
}

impl ir::Module for Adapted {
    fn kernel_names(&self) -> Vec<String> {
        vec![self.kernel.name.clone()]
    }

    fn globals(&self) -> &PrimaryMap<GlobalId, Global> {
        self.source.globals()
    }

    fn pointer_type(&self) -> Type {
        self.source.pointer_type()
    }

    fn lower(&self, _: &str) -> Result<ir::Kernel, CompileError> {
        Ok((*self.kernel).clone())
    }

    fn locate(&self, span: Span) -> Location {
        self.source.locate(span)
    }
}
