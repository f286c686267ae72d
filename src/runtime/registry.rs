//! Everything that a caller holds a handle to.
//!
//! Closing only forgets a handle. Whatever a launch is using lives until that launch ends.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Buffer, Error, Event, Handle, Handles, Kernel, Program, Recording, Sequence, Stream};

pub struct Registry {
    pub buffers: Handles<Arc<Buffer>>,
    pub streams: Handles<Arc<Stream>>,
    pub events: Handles<Arc<Event>>,
    pub recordings: Handles<Arc<Mutex<Recording>>>,
    pub sequences: Handles<Arc<Sequence>>,
    programs: Handles<Arc<OpenProgram>>,
    kernels: Handles<Arc<Kernel>>,
    /// The kernels that belong to no open program.
    standalone: Mutex<FxHashSet<Handle>>,
}

struct OpenProgram {
    program: Program,
    /// By name and descriptor. `None` once the program is closed.
    kernels: Mutex<Option<FxHashMap<String, Handle>>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            buffers: Handles::new("DeviceBuffer"),
            streams: Handles::new("stream"),
            events: Handles::new("event"),
            recordings: Handles::new("recording"),
            sequences: Handles::new("sequence"),
            programs: Handles::new("program"),
            kernels: Handles::new("kernel"),
            standalone: Mutex::default(),
        }
    }
}

impl Registry {
    pub fn open_program(&self, program: Program) -> Handle {
        let kernels = Mutex::new(Some(FxHashMap::default()));
        self.programs.insert(Arc::new(OpenProgram { program, kernels }))
    }

    pub fn with_program<T>(
        &self,
        handle: Handle,
        work: impl FnOnce(&Program) -> T,
    ) -> Result<T, Error> {
        Ok(work(&self.programs.get(handle)?.program))
    }

    /// Closes the program's kernels too.
    pub fn close_program(&self, handle: Handle) -> Result<(), Error> {
        let kernels = self.programs.remove(handle)?.kernels.lock().take();
        kernels
            .into_iter()
            .flatten()
            .try_for_each(|(_, kernel)| self.kernels.remove(kernel).map(drop))
    }

    /// Compiles a kernel of an open program, the first time that it is asked for.
    pub fn open_kernel(&self, program: Handle, name: &str) -> Result<Handle, Error> {
        let open = self.programs.get(program)?;
        if let Some(&known) = open.kernels.lock().as_ref().and_then(|kernels| kernels.get(name)) {
            return Ok(known);
        }
        // Unlocked, so that a program's kernels compile in parallel.
        let kernel = Arc::new(open.program.kernel(name)?);
        let mut kernels = open.kernels.lock();
        let kernels = kernels.as_mut().ok_or_else(|| self.programs.unknown(program))?;
        Ok(*kernels.entry(name.into()).or_insert_with(|| self.kernels.insert(kernel)))
    }

    pub fn kernel(&self, handle: Handle) -> Result<Arc<Kernel>, Error> {
        self.kernels.get(handle)
    }

    pub fn open_standalone(&self, kernel: Kernel) -> Handle {
        let handle = self.kernels.insert(Arc::new(kernel));
        self.standalone.lock().insert(handle);
        handle
    }

    pub fn close_standalone(&self, handle: Handle) -> Result<(), Error> {
        if !self.standalone.lock().remove(&handle) {
            return Err(self.kernels.unknown(handle));
        }
        self.kernels.remove(handle).map(drop)
    }

    pub fn close_all_standalone(&self) -> Result<(), Error> {
        let handles = std::mem::take(&mut *self.standalone.lock());
        handles.into_iter().try_for_each(|handle| self.kernels.remove(handle).map(drop))
    }
}
