//! A loaded module: the memory of its variables, and its heap.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use once_cell::sync::OnceCell;

use super::addresses::SmallAddresses;
use super::allocation::Allocation;
use super::heap::Heap;
use super::kernel::CpuKernel;
use super::pool::Pool;
use crate::codegen::vector::abi::Window;
use crate::device::{Buffer, DeviceError, HostStart, Kernel, Program};
use crate::ir::{self, CompileError, GlobalId, Space, Symbol, Type};
use crate::passes::vectorize::{GENERIC_WINDOW_BYTES, generic_start};

/// What a program's kernels can get from `malloc`, all together.
const HEAP_BYTES: u64 = 64 << 20;

pub struct CpuProgram {
    pub module: Arc<dyn ir::Module>,
    pub pool: Arc<Pool>,
    /// Each variable's address in its own space, except in shared memory.
    pub addresses: SecondaryMap<GlobalId, u64>,
    /// With 32-bit pointers, what is left for a launch's buffers.
    pub small_addresses: Option<SmallAddresses>,
    globals: SecondaryMap<GlobalId, Option<Arc<Allocation>>>,
    constants: Arc<Allocation>,
    heap: OnceCell<(Heap, Arc<Allocation>)>,
    small_heap_start: Option<u64>,
}

impl CpuProgram {
    pub fn new(module: Arc<dyn ir::Module>, pool: Arc<Pool>) -> Result<Self, DeviceError> {
        let mut small_addresses =
            (module.pointer_type() == Type::I32).then(SmallAddresses::default);
        let mut take_small =
            |bytes| small_addresses.as_mut().map(|addresses| addresses.take(bytes)).transpose();
        let (mut addresses, mut globals) = (SecondaryMap::new(), SecondaryMap::new());
        let mut constant_bytes = 0u64;
        for (id, global) in module.globals() {
            let size = global.size.unwrap_or(0);
            if global.space == Space::Global {
                let memory = Allocation::new(size, "a module variable")?;
                addresses[id] = take_small(size)?.unwrap_or(memory.address());
                globals[id] = Some(memory);
            } else if global.space == Space::Constant {
                addresses[id] = constant_bytes.next_multiple_of(u64::from(global.align).max(16));
                constant_bytes = addresses[id].saturating_add(size);
                if constant_bytes > GENERIC_WINDOW_BYTES {
                    let problem =
                        format!("constant memory is limited to {GENERIC_WINDOW_BYTES} bytes");
                    return Err(CompileError::new(global.span, problem).into());
                }
            }
        }
        let small_heap_start = take_small(HEAP_BYTES)?;
        let constants = Allocation::new(constant_bytes, "constant memory")?;
        let heap = OnceCell::new();
        let program = Self {
            module,
            pool,
            addresses,
            small_addresses,
            globals,
            constants,
            heap,
            small_heap_start,
        };
        program.initialize_variables()?;
        Ok(program)
    }

    fn initialize_variables(&self) -> Result<(), DeviceError> {
        for (id, global) in self.module.globals() {
            let Some(memory) = self.variable(id) else { continue };
            memory.write(0, &global.initial)?;
            for relocation in &global.relocations {
                let address = match relocation.symbol {
                    Symbol::Global(id) => self.addresses[id],
                    Symbol::Generic(id) => {
                        self.addresses[id] + generic_start(self.module.globals()[id].space)
                    }
                    Symbol::Function(id) => id.address(),
                };
                let value = address.wrapping_add_signed(relocation.addend) >> relocation.shift;
                memory.write(relocation.offset, &value.to_le_bytes()[..relocation.bytes.into()])?;
            }
        }
        Ok(())
    }

    pub fn global_window(&self, id: GlobalId) -> Window {
        self.globals[id]
            .as_ref()
            .map_or(Window::EMPTY, |memory| memory.window(self.addresses[id], true))
    }

    pub fn constant_window(&self) -> Window {
        self.constants.window(generic_start(Space::Constant), false)
    }

    /// The heap and its address. It takes no memory until a kernel asks.
    pub fn heap(&self) -> Result<(&Heap, u64), DeviceError> {
        let create = || {
            Ok::<_, DeviceError>((
                Heap::new(HEAP_BYTES),
                Allocation::new(HEAP_BYTES, "the kernels' heap")?,
            ))
        };
        let (heap, memory) = self.heap.get_or_try_init(create)?;
        Ok((heap, self.small_heap_start.unwrap_or(memory.address())))
    }

    /// The variables and the heap of a program with 32-bit pointers.
    pub fn small_windows(&self) -> impl Iterator<Item = Window> {
        let heap = self
            .heap
            .get()
            .zip(self.small_heap_start)
            .map(|((_, memory), start)| memory.window(start, true));
        self.globals.keys().map(|id| self.global_window(id)).chain(heap)
    }
}

impl Program for CpuProgram {
    fn kernel(self: Arc<Self>, kernel: Arc<ir::Kernel>) -> Result<Arc<dyn Kernel>, DeviceError> {
        Ok(Arc::new(CpuKernel::new(self, kernel)?))
    }

    fn variable(&self, id: GlobalId) -> Option<Arc<dyn Buffer>> {
        let global = self.module.globals().get(id)?;
        if global.space != Space::Constant {
            return Some(self.globals[id].clone()?);
        }
        let offset = self.addresses[id];
        Some(Arc::new(ConstantVariable {
            memory: self.constants.slice(offset, global.size?).ok()?,
            address: generic_start(Space::Constant) + offset,
        }))
    }
}

struct ConstantVariable {
    memory: Arc<dyn Buffer>,
    address: u64,
}

// SAFETY: `memory` answers for its own start.
unsafe impl Buffer for ConstantVariable {
    fn bytes(&self) -> u64 {
        self.memory.bytes()
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn host_start(&self) -> Option<HostStart> {
        self.memory.host_start()
    }

    fn slice(&self, offset: u64, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        let memory = self.memory.slice(offset, bytes)?;
        Ok(Arc::new(Self { memory, address: self.address + offset }))
    }

    fn write(&self, offset: u64, source: &[u8]) -> Result<(), DeviceError> {
        self.memory.write(offset, source)
    }

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<(), DeviceError> {
        self.memory.read(offset, target)
    }
}
