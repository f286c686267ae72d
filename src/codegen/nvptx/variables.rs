//! Where a module's global and constant variables lie.

use cranelift_entity::SecondaryMap;

use super::{space, symbol};
use crate::codegen::llvm::{Builder, Value};
use crate::ir::{self, CompileError, Global, GlobalId, Space, Symbol, Type};
use crate::passes::vectorize::{GENERIC_WINDOW_BYTES, generic_start};

/// The size of a GPU's constant memory. Constants that need more go in global memory.
const CONSTANT_MEMORY_BYTES: u64 = 1 << 16;
/// The variables of a program with 32-bit pointers leave most addresses to its buffers.
const SMALL_VARIABLE_BYTES: u64 = 1 << 30;
/// More than any GPU has.
const VARIABLE_BYTES: u64 = 1 << 40;
/// Kernels access variables more widely than they declare.
const MIN_ALIGN: u32 = 16;

/// A position in one of the PTX module's own variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub symbol: &'a str,
    pub offset: u64,
}

/// One variable of the PTX module, which holds one or more of the program's.
struct Bank {
    symbol: String,
    bytes: u64,
    align: u32,
}

pub struct Variables {
    banks: Vec<Bank>,
    /// Each variable's bank and offset.
    homes: SecondaryMap<GlobalId, Option<(usize, u64)>>,
    initialized: Vec<(GlobalId, Global)>,
    has_small_pointers: bool,
    /// The 32-bit address of [`Variables::SMALL_GLOBALS`], which ends where the windows begin.
    pub small_start: u64,
}

impl Variables {
    /// The bank of all constant variables.
    pub const CONSTANTS: usize = 0;
    /// With 32-bit pointers, the bank of all global variables.
    pub const SMALL_GLOBALS: usize = 1;

    pub fn new(module: &dyn ir::Module) -> Result<Self, CompileError> {
        let has_small_pointers = module.pointer_type() == Type::I32;
        let bank = |symbol| Bank { symbol, bytes: 0, align: MIN_ALIGN };
        let mut banks = vec![bank("sunda_constants".into())];
        banks.extend(has_small_pointers.then(|| bank("sunda_globals".into())));
        let (mut homes, mut initialized) = (SecondaryMap::new(), Vec::new());
        for (id, global) in module.globals() {
            let (index, limit) = match global.space {
                Space::Constant => (Self::CONSTANTS, GENERIC_WINDOW_BYTES),
                Space::Global if has_small_pointers => (Self::SMALL_GLOBALS, SMALL_VARIABLE_BYTES),
                Space::Global => {
                    banks.push(bank(symbol("variable", banks.len(), &global.name)));
                    (banks.len() - 1, VARIABLE_BYTES)
                }
                _ => continue,
            };
            let (bank, align) = (&mut banks[index], global.align.max(MIN_ALIGN));
            let offset = bank.bytes.next_multiple_of(align.into());
            bank.bytes = offset.saturating_add(global.size.unwrap_or(0).max(1));
            bank.align = bank.align.max(align);
            if bank.bytes > limit {
                let problem = format!("`{}` takes its memory past {limit} bytes", global.name);
                return Err(CompileError::new(global.span, problem));
            }
            homes[id] = Some((index, offset));
            if !(global.initial.is_empty() && global.relocations.is_empty()) {
                initialized.push((id, global.clone()));
            }
        }
        let mut small_start = generic_start(Space::Shared);
        if has_small_pointers {
            let globals = &banks[Self::SMALL_GLOBALS];
            small_start = (small_start - globals.bytes) & !u64::from(globals.align - 1);
        }
        Ok(Self { banks, homes, initialized, has_small_pointers, small_start })
    }

    /// Gives the address of each bank.
    pub fn declare<'m>(&self, b: &Builder<'m>) -> Vec<Value<'m>> {
        let declare = |(index, bank): (usize, &Bank)| {
            let is_constant = index == Self::CONSTANTS && bank.bytes <= CONSTANT_MEMORY_BYTES;
            let space = if is_constant { space::CONSTANT } else { space::GLOBAL };
            b.variable(&bank.symbol, space, Some(bank.bytes.max(1)), bank.align)
        };
        self.banks.iter().enumerate().map(declare).collect()
    }

    pub fn bytes(&self, bank: usize) -> u64 {
        self.banks[bank].bytes
    }

    pub fn place(&self, id: GlobalId) -> Option<Place<'_>> {
        self.homes[id].map(|(bank, offset)| Place { symbol: &self.banks[bank].symbol, offset })
    }

    /// A variable's address in its own space or as a generic one: a number, to which the address
    /// of a bank may have to be added.
    pub fn address(&self, id: GlobalId, generic: bool) -> (Option<usize>, u64) {
        match self.homes[id] {
            None => (None, 0),
            Some((Self::CONSTANTS, offset)) if !generic => (None, offset),
            Some((bank, offset)) if !self.has_small_pointers => (Some(bank), offset),
            Some((Self::CONSTANTS, offset)) => (None, generic_start(Space::Constant) + offset),
            Some((_, offset)) => (None, self.small_start + offset),
        }
    }

    pub fn initializers<E>(
        &self,
        mut address_of: impl FnMut(&str) -> Result<u64, E>,
    ) -> Result<Vec<(Place<'_>, Vec<u8>)>, E> {
        let mut writes = Vec::new();
        for (id, global) in &self.initialized {
            let mut contents = global.initial.clone();
            for relocation in &global.relocations {
                let (bank, offset) = match relocation.symbol {
                    Symbol::Global(id) => self.address(id, false),
                    Symbol::Generic(id) => self.address(id, true),
                    Symbol::Function(id) => (None, id.address()),
                };
                let base = bank.map_or(Ok(0), |bank| address_of(&self.banks[bank].symbol))?;
                let value = (base + offset).wrapping_add_signed(relocation.addend);
                let (start, length) = (relocation.offset as usize, usize::from(relocation.bytes));
                contents.resize(contents.len().max(start + length), 0);
                let bytes = (value >> relocation.shift).to_le_bytes();
                contents[start..][..length].copy_from_slice(&bytes[..length]);
            }
            writes.extend(self.place(*id).map(|place| (place, contents)));
        }
        Ok(writes)
    }
}
