//! Addresses, loads and stores.

use super::function::Emitter;
use super::variables::Variables;
use super::{Hidden, space};
use crate::codegen::llvm::{Type, Value};
use crate::ir::{Access, GlobalId, Space};
use crate::passes::vectorize::{GENERIC_WINDOW_BYTES, generic_start};

impl<'m> Emitter<'_, 'm> {
    pub fn global_address(&self, id: GlobalId, ty: Type<'m>) -> Value<'m> {
        if let Some(&offset) = self.scope.shared.offsets.get(&id) {
            return ty.constant(offset);
        }
        match self.unit.variables.address(id, false) {
            (None, offset) => ty.constant(offset),
            (Some(bank), offset) => self.b.add_imm(self.number(self.unit.banks[bank]), offset),
        }
    }

    /// A pointer's generic address.
    fn number(&self, pointer: Value<'m>) -> Value<'m> {
        self.b.ptr_to_int(self.to_generic(pointer), self.b.int(64))
    }

    fn to_generic(&self, pointer: Value<'m>) -> Value<'m> {
        let generic = self.b.to_address_space(pointer, space::GENERIC);
        let is_constant = pointer.ty() == self.b.ptr_in(space::CONSTANT);
        if is_constant { self.disguise(generic) } else { generic }
    }

    /// Hides the space of a generic pointer from LLVM, which ends the process when it finds an
    /// access that the space does not have, such as a store to a constant.
    pub fn disguise(&self, pointer: Value<'m>) -> Value<'m> {
        let (b, ty) = (self.b, self.b.int(64));
        b.int_to_ptr(b.pure_ptx("mov.b64", ty, &[b.ptr_to_int(pointer, ty)]), b.ptr())
    }

    /// What the addresses of a space count from, if not from the GPU's own zero.
    fn base(&self, space: Space) -> Option<Value<'m>> {
        match space {
            Space::Shared => Some(self.unit.shared),
            Space::Constant => Some(self.unit.banks[Variables::CONSTANTS]),
            Space::Argument => Some(self.arguments),
            Space::Generic | Space::Global | Space::Local => None,
        }
    }

    pub fn pointer(&self, space: Space, address: Value<'m>) -> Value<'m> {
        let (b, is_small) = (self.b, self.unit.has_small_pointers());
        match (space, self.base(space)) {
            (_, Some(base)) => b.offset(base, address),
            (Space::Local, _) => b.int_to_ptr(b.sext(address, b.int(64)), b.ptr_in(space::LOCAL)),
            (Space::Global, _) if is_small => self.small_global_pointer(address),
            (Space::Global, _) => b.int_to_ptr(address, b.ptr_in(space::GLOBAL)),
            _ if is_small => self.small_generic_pointer(address),
            _ => b.int_to_ptr(address, b.ptr()),
        }
    }

    pub fn generic_pointer(&self, space: Space, address: Value<'m>) -> Value<'m> {
        self.to_generic(self.pointer(space, address))
    }

    fn small_global_pointer(&self, address: Value<'m>) -> Value<'m> {
        let (b, variables) = (self.b, self.unit.variables);
        let mut base = self.hidden(Hidden::Arena);
        if variables.bytes(Variables::SMALL_GLOBALS) > 0 {
            let bank = self.number(self.unit.banks[Variables::SMALL_GLOBALS]);
            let is_buffer = b.ult_imm(address, variables.small_start);
            base = b.select(is_buffer, base, b.add_imm(bank, variables.small_start.wrapping_neg()));
        }
        b.int_to_ptr(b.add(base, address), b.ptr_in(space::GLOBAL))
    }

    fn small_generic_pointer(&self, address: Value<'m>) -> Value<'m> {
        let (b, low) = (self.b, self.b.trunc(address, self.b.int(32)));
        let windows = [Space::Shared, Space::Local, Space::Constant, Space::Argument];
        let windows =
            windows.into_iter().filter(|&s| s != Space::Argument || self.scope.exposes_arguments);
        windows.fold(self.generic_pointer(Space::Global, address), |elsewhere, space| {
            let offset = b.add_imm(low, generic_start(space).wrapping_neg());
            let is_inside = b.ult_imm(offset, GENERIC_WINDOW_BYTES);
            b.select(is_inside, self.generic_pointer(space, offset), elsewhere)
        })
    }

    /// The address within `space` of a generic pointer.
    pub fn narrow(&self, pointer: Value<'m>, space: Space) -> Value<'m> {
        let b = self.b;
        let address = match self.base(space) {
            Some(base) => b.sub(self.number(pointer), self.number(base)),
            None => b.ptr_to_int(b.to_address_space(pointer, space::LOCAL), b.int(64)),
        };
        b.trunc(address, b.int(32))
    }

    pub fn is_in(&self, space: Space, address: Value<'m>) -> Value<'m> {
        let b = self.b;
        let ask = |name: &str| {
            b.intrinsic(
                &format!("llvm.nvvm.isspacep.{name}"),
                &[],
                &[b.int_to_ptr(address, b.ptr())],
            )
        };
        let within = |base, bytes| b.ult_imm(b.sub(address, self.number(base)), bytes);
        match space {
            Space::Generic => b.bool(true),
            Space::Shared => ask("shared"),
            Space::Local => b.and(ask("local"), b.not(self.is_in(Space::Argument, address))),
            Space::Constant => {
                let bank = Variables::CONSTANTS;
                within(self.unit.banks[bank], self.unit.variables.bytes(bank))
            }
            Space::Argument if !self.scope.exposes_arguments => b.bool(false),
            Space::Argument => within(self.arguments, self.scope.kernel.argument_bytes().into()),
            Space::Global => {
                let [x, y, z] =
                    [Space::Shared, Space::Local, Space::Constant].map(|s| self.is_in(s, address));
                b.not(b.or(b.or(x, y), z))
            }
        }
    }

    pub fn load(&self, access: Access, element: Type<'m>, address: Value<'m>) -> Value<'m> {
        let b = self.b;
        let loaded = self.by_alignment(access, element, address, |access| {
            let mut elements = Vec::new();
            for (pointer, lanes, align) in self.pieces(access, element, address) {
                let piece = self.flagged(access, b.load(element.with_lanes(lanes), pointer, align));
                elements.extend((0..lanes).map(|lane| b.extract(piece, lane)));
            }
            if let [only] = elements[..] { only } else { b.aggregate(&elements) }
        });
        self.order_within_block(access);
        loaded
    }

    pub fn store(&self, access: Access, address: Value<'m>, elements: &[Value<'m>]) -> Value<'m> {
        let (b, element) = (self.b, elements[0].ty());
        self.order_within_block(access);
        self.by_alignment(access, element, address, |access| {
            for (index, (mut pointer, lanes, align)) in
                self.pieces(access, element, address).into_iter().enumerate()
            {
                if access.space == Space::Constant {
                    pointer = self.to_generic(pointer);
                }
                let piece = &elements[index * lanes as usize..][..lanes as usize];
                self.flagged(access, b.store(pointer, b.vector(piece), align));
            }
            address
        })
    }

    /// An access that may be misaligned goes byte by byte, but seldom is, so it asks first.
    fn by_alignment(
        &self,
        access: Access,
        element: Type<'m>,
        address: Value<'m>,
        emit: impl Fn(Access) -> Value<'m>,
    ) -> Value<'m> {
        let (b, align) = (self.b, (element.bits() / 8) as u8);
        if access.align >= align {
            return emit(access);
        }
        let is_aligned = b.eq_imm(b.and_imm(address, u64::from(align - 1)), 0);
        // LLVM would merge two plain accesses into the slower.
        let misaligned = || emit(Access { volatile: true, ..access });
        self.either(is_aligned, || emit(Access { align, ..access }), misaligned)
    }

    /// The address, lanes and alignment of each access that makes up this one. LLVM would widen a
    /// vector of three.
    fn pieces(
        &self,
        access: Access,
        element: Type<'m>,
        address: Value<'m>,
    ) -> Vec<(Value<'m>, u32, u32)> {
        let (start, count) = (self.pointer(access.space, address), u32::from(access.count));
        let lanes = 1 << count.trailing_zeros();
        let piece = |first: u32| {
            let offset = first * element.bits() / 8;
            let align = 1 << (offset | u32::from(access.align)).trailing_zeros();
            (self.b.offset_imm(start, offset.into()), lanes, align)
        };
        (0..count).step_by(lanes as usize).map(piece).collect()
    }

    fn flagged(&self, access: Access, instruction: Value<'m>) -> Value<'m> {
        if access.volatile { self.b.volatile(instruction) } else { instruction }
    }

    /// The IR promises a block its threads' accesses in program order. Only a volatile access
    /// can tell, so that is where a GPU needs a fence.
    fn order_within_block(&self, access: Access) {
        if access.volatile && matches!(access.space, Space::Generic | Space::Global | Space::Shared)
        {
            self.fence(Space::Shared);
        }
    }

    /// Orders this thread's accesses as seen by all threads that can reach a space.
    pub fn fence(&self, space: Space) -> Value<'m> {
        let name =
            if space == Space::Shared { "llvm.nvvm.membar.cta" } else { "llvm.nvvm.membar.gl" };
        self.b.intrinsic(name, &[], &[])
    }
}
