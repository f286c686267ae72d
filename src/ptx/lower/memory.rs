//! Moves, loads, stores and addresses.

use super::Lowerer;
use super::modifiers::Choices;
use super::operands::{Fit, immediate};
use super::scope::{Binding, Memory, Place};
use crate::ir::library::Lanes;
use crate::ir::{Access, BinaryOp, Op, Space, Type, Value};
use crate::ptx::scalar::Scalar::{
    self, B8, B16, B32, B64, B128, F32, F64, Pred, S8, S16, S32, S64, U8, U16, U32, U64,
};
use crate::ptx::syntax::{Form, Operand, Storage};
use crate::ptx::{Result, fail};

const STORABLE: &[Scalar] =
    &[B8, B16, B32, B64, B128, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64];
const MOVABLE: &[Scalar] = &[Pred, B16, B32, B64, B128, U16, U32, U64, S16, S32, S64, F32, F64];

/// The widest access, in bytes.
const WIDEST: u32 = 32;

/// Any `.param` is [`Space::Argument`] until its operand says more. A block is its own cluster.
const SPACES: Choices<Space> = &[
    (".shared", Space::Shared),
    (".shared::cta", Space::Shared),
    (".shared::cluster", Space::Shared),
    (".global", Space::Global),
    (".local", Space::Local),
    (".param", Space::Argument),
    (".param::func", Space::Argument),
    (".param::entry", Space::Argument),
    (".const", Space::Constant),
];
pub const SHARED: Choices<Space> = SPACES.split_at(3).0;
pub const SHARED_OR_GLOBAL: Choices<Space> = SPACES.split_at(4).0;

/// Whether the scope reaches beyond the block.
pub const SCOPES: Choices<bool> =
    &[(".cta", false), (".cluster", false), (".gpu", true), (".sys", true)];

const L1_EVICTIONS: &[&str] = &[
    ".L1::evict_normal",
    ".L1::evict_unchanged",
    ".L1::evict_first",
    ".L1::evict_last",
    ".L1::no_allocate",
];
pub const L2_EVICTIONS: &[&str] =
    &[".L2::evict_normal", ".L2::evict_first", ".L2::evict_last", ".L2::evict_unchanged"];
pub const PREFETCH_SIZES: &[&str] = &[".L2::64B", ".L2::128B", ".L2::256B"];

#[derive(Clone, Copy, Default)]
struct Ordering {
    volatile: bool,
    fenced: bool,
}

/// Whether accesses to the space take cache hints.
fn is_cached(space: Space) -> bool {
    matches!(space, Space::Global | Space::Generic)
}

/// The base and the constant offset of an address.
fn without_offset<'o, 'a>(operand: &'o Operand<'a>) -> (&'o Operand<'a>, i64) {
    match &operand.form {
        Form::Offset(base, offset) => (base, *offset),
        _ => (operand, 0),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn vector_length(&mut self) -> u32 {
        self.choice(&[(".v2", 2), (".v4", 4), (".v8", 8)]).unwrap_or(1)
    }

    pub(super) fn mov(&mut self) -> Result<()> {
        let count = self.vector_length();
        let ty = self.ty(if count == 1 { MOVABLE } else { STORABLE })?;
        let [d, a] = self.operands()?;
        let (from, from_count) = self.moved_elements(a, ty, count)?;
        let (to, _) = self.moved_elements(d, ty, count)?;
        let values = self.read_vector(a, from, from_count, Fit::Exact)?;
        let values = self.b.regroup(&values, to.ir());
        self.write_vector(d, to, Fit::Exact, &values)
    }

    /// An untyped scalar move packs or unpacks a vector.
    fn moved_elements(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        count: u32,
    ) -> Result<(Scalar, u32)> {
        if count > 1 || !matches!(ty, B16 | B32 | B64 | B128) {
            return Ok((ty, count));
        }
        let length = self.length_of(operand)?;
        match Scalar::untyped(ty.bits() / length.max(1)) {
            Some(element) if matches!(length, 1 | 2 | 4) => Ok((element, length)),
            _ => fail(operand.span, format!("a {ty} cannot be made of {length} elements")),
        }
    }

    /// The value of `name`, `name+4`, `name[i]` or a constant, and the variable it is based on.
    pub(super) fn pointer(
        &mut self,
        operand: &Operand<'a>,
    ) -> Result<(Option<(Memory, Space)>, Value)> {
        let (base, offset) = without_offset(operand);
        let (variable, value) = match &base.form {
            Form::Constant(_) => (None, self.b.constant(Type::I64, immediate(base)?)),
            _ if let Some(register) = self.find_register(base)? => {
                let ty = match register.ty.bits() {
                    ..=16 => U16,
                    32 => U32,
                    _ => U64,
                };
                (None, self.read(base, ty)?)
            }
            Form::Name(name) | Form::Element(name, _) => {
                let Binding::Memory(memory) = self.lookup(name, base.span)? else {
                    return fail(base.span, format!("expected a variable, found `{name}`"));
                };
                let (space, mut address) = self.address_of(memory, base.span)?;
                if let Form::Element(_, index) = &base.form {
                    let index = self.pointer(index)?.1;
                    let index = self.b.resize_folding(index, space.address_type(), true);
                    let offset = self.b.binary_with(BinaryOp::Mul, index, memory.stride.into());
                    address = self.b.add(address, offset);
                }
                (Some((memory, space)), address)
            }
            _ => return fail(base.span, "expected a register, a variable or a constant address"),
        };
        let value = match self.b.function.constant(value).filter(|_| offset != 0) {
            Some(bits) => self.b.constant(self.b.type_of(value), bits.wrapping_add(offset as u64)),
            None => self.b.offset(value, offset),
        };
        Ok((variable, value))
    }

    /// A [`Lowerer::pointer`] into `space`. A variable's name narrows the generic space to its own.
    fn pointer_into(&mut self, operand: &Operand<'a>, space: Space) -> Result<(Space, Value)> {
        let (variable, value) = self.pointer(operand)?;
        let space = match variable {
            Some((_, own)) if space == own || space == Space::Generic => own,
            Some((memory, own))
                if (memory.storage, space) == (Storage::Parameter, Space::Argument) =>
            {
                own
            }
            Some(_) => return fail(operand.span, "this variable is in another state space"),
            None => space,
        };
        Ok((space, self.b.resize_folding(value, space.address_type(), false)))
    }

    /// An operand in brackets.
    pub(super) fn address(
        &mut self,
        operand: &Operand<'a>,
        space: Space,
    ) -> Result<(Space, Value)> {
        match &operand.form {
            Form::Address(inner) => self.pointer_into(inner, space),
            _ if matches!(without_offset(operand).0.form, Form::Element(..)) => {
                self.pointer_into(operand, space)
            }
            _ => fail(operand.span, "expected an address in brackets"),
        }
    }

    /// An operand in brackets that must lead to shared memory, with or without `.shared`.
    pub(super) fn shared_address(&mut self, operand: &Operand<'a>) -> Result<Value> {
        let space = self.choice(SHARED).unwrap_or(Space::Generic);
        match self.address(operand, space)? {
            (Space::Shared, address) => Ok(address),
            (Space::Generic, address) => {
                Ok(self.b.emit(Op::FromGeneric(Space::Shared), Type::I32, &[address]))
            }
            _ => fail(operand.span, "expected an address in shared memory"),
        }
    }

    /// The `.param` variable without an address that an operand leads into, and the offset.
    fn parameter_words(
        &mut self,
        operand: &Operand<'a>,
        space: Space,
    ) -> Result<Option<(Memory, i64)>> {
        let (Form::Address(inner), Space::Argument) = (&operand.form, space) else {
            return Ok(None);
        };
        let (base, offset) = without_offset(inner);
        let Form::Name(name) = base.form else { return Ok(None) };
        Ok(match self.lookup(name, base.span)? {
            Binding::Memory(memory @ Memory { place: Place::Words(_), .. }) => {
                Some((memory, offset))
            }
            _ => None,
        })
    }

    /// The address of a load or store. A function's own parameter is in local memory once its
    /// address is taken.
    fn accessed_address(
        &mut self,
        operand: &Operand<'a>,
        space: Space,
        is_entry: bool,
    ) -> Result<(Space, Value)> {
        let is_own = space == Space::Argument && self.has_addressed_parameter && !is_entry;
        self.address(operand, if is_own { Space::Local } else { space })
    }

    /// `synchronizing` is `.acquire` or `.release`.
    fn ordering(&mut self, space: Space, synchronizing: &'static str) -> Result<Ordering> {
        if self.flag(".weak") || matches!(space, Space::Constant | Space::Argument) {
            return Ok(Ordering::default());
        }
        if space != Space::Local
            && let Some(synchronizes) = self.choice(&[(".relaxed", false), (synchronizing, true)])
        {
            if is_cached(space) {
                self.flag(".mmio");
            }
            return Ok(Ordering { volatile: true, fenced: self.required(SCOPES)? && synchronizes });
        }
        Ok(Ordering { volatile: self.flag(".volatile"), fenced: false })
    }

    /// Claims a cache policy, which comes after the `usual` operands.
    pub(super) fn cache_policy(&mut self, usual: usize) -> Result<()> {
        if self.flag(".L2::cache_hint") {
            let Some(policy) = self.optional_operand(usual) else {
                return self.fail("`.L2::cache_hint` needs a cache policy as the last operand");
            };
            self.read(policy, B64)?;
        }
        Ok(())
    }

    /// Claims the shape and the cache hints of a load or store.
    fn element_type(&mut self, space: Space) -> Result<(Scalar, u32)> {
        let (count, ty) = (self.vector_length(), self.ty(STORABLE)?);
        if count * ty.bytes() > WIDEST {
            return self.fail(format!("an access cannot be wider than {WIDEST} bytes"));
        }
        if is_cached(space) {
            self.any_of(L1_EVICTIONS);
            self.any_of(L2_EVICTIONS);
            self.cache_policy(2)?;
        }
        Ok((ty, count))
    }

    pub(super) fn fence_if(&mut self, fenced: bool) {
        if fenced {
            self.b.emit(Op::Fence, Type::Void, &[]);
        }
    }

    /// The elements that a load or atomic operation gives.
    pub(super) fn elements_of(&mut self, source: Value, count: u8) -> Lanes {
        let ty = self.b.type_of(source);
        let element = |index| if count == 1 { source } else { self.b.extract(source, index, ty) };
        (0..count.into()).map(element).collect()
    }

    /// `ld` and `ldu`.
    pub(super) fn ld(&mut self) -> Result<()> {
        let is_entry = self.has(".param::entry");
        let spaces = if self.opcode == "ldu" { &[(".global", Space::Global)] } else { SPACES };
        let space = self.choice(spaces).unwrap_or(Space::Generic);
        let mut ordering = self.ordering(space, ".acquire")?;
        if !ordering.volatile {
            // Code from before `.relaxed` polls with the loads that skip the nearest cache.
            let policies =
                [(".ca", false), (".cg", true), (".cs", false), (".lu", false), (".cv", true)];
            ordering.volatile = self.choice(&policies) == Some(true);
            ordering.volatile &= !(space == Space::Global && self.flag(".nc"));
        }
        if is_cached(space) {
            self.any_of(PREFETCH_SIZES);
        }
        let (ty, count) = self.element_type(space)?;
        let [d, a] = self.operands()?;
        let count = count * ty.parts();
        let values = if let Some((memory, offset)) = self.parameter_words(a, space)? {
            self.load_words(memory, offset, ty.ir(), count, a.span)?
        } else {
            let (space, address) = self.accessed_address(a, space, is_entry)?;
            let access = Access {
                volatile: ordering.volatile,
                ..Access::natural(space, ty.ir(), count as u8)
            };
            let loaded = self.b.emit(Op::Load(access), ty.ir(), &[address]);
            self.elements_of(loaded, access.count)
        };
        self.fence_if(ordering.fenced);
        self.write_vector(d, ty, Fit::Wider, &values)
    }

    pub(super) fn st(&mut self) -> Result<()> {
        let space = self.choice(&SPACES[..SPACES.len() - 2]).unwrap_or(Space::Generic);
        let ordering = self.ordering(space, ".release")?;
        if !ordering.volatile {
            self.any_of(&[".wb", ".cg", ".cs", ".wt"]);
        }
        let (ty, count) = self.element_type(space)?;
        let [a, source] = self.operands()?;
        let mut values = self.read_vector(source, ty, count, Fit::Wider)?;
        if let Some((memory, offset)) = self.parameter_words(a, space)? {
            return self.store_words(memory, offset, &values, a.span);
        }
        let (space, address) = self.accessed_address(a, space, false)?;
        if matches!(space, Space::Argument | Space::Constant) {
            return fail(a.span, "a kernel's parameters and .const variables are read-only");
        }
        self.fence_if(ordering.fenced);
        let access = Access::natural(space, ty.ir(), values.len() as u8);
        values.insert(0, address);
        self.b.emit(
            Op::Store(Access { volatile: ordering.volatile, ..access }),
            Type::Void,
            &values,
        );
        Ok(())
    }

    pub(super) fn cvta(&mut self) -> Result<()> {
        let (to_space, space) = (self.flag(".to"), self.required(SPACES)?);
        let ty = self.ty(&[U32, U64])?;
        let [d, a] = self.operands()?;
        if self.find_register(without_offset(a).0)?.is_some() {
            self.read(without_offset(a).0, ty)?;
        }
        let converted = match self.pointer_into(a, if to_space { Space::Generic } else { space })? {
            (_, address) if space == Space::Global => address,
            (Space::Generic, address) => self.b.emit(Op::FromGeneric(space), Type::I32, &[address]),
            (_, address) if to_space => address,
            (own, address) => self.b.emit(Op::ToGeneric(own), Type::I64, &[address]),
        };
        let converted = self.b.resize(converted, ty.ir(), false);
        self.write(d, ty, converted)
    }

    pub(super) fn isspacep(&mut self) -> Result<()> {
        let space = self.required(SPACES)?;
        let [p, a] = self.operands()?;
        let result = match self.pointer_into(a, Space::Generic)? {
            (Space::Generic, address) => self.b.emit(Op::InSpace(space), Type::Bool, &[address]),
            (own, _) => self.b.constant(Type::Bool, (own == space).into()),
        };
        self.write(p, Pred, result)
    }
}
