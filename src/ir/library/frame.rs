//! Room in the running function's frame, reserved by a declaration or taken as it runs.

use crate::ir::{
    BinaryOp, Block, Builder, CompileError, Function, Op, Predicate, Terminator, Trap, Type, Value,
    Variable,
};

/// The most local memory that one function may have, as on a GPU.
pub const FRAME_BYTES: u64 = 512 << 10;
/// What one call of a function may take with [`Builder::allocate_on_stack`].
pub const STACK_BYTES: u64 = 4 << 10;

#[derive(Clone, Copy)]
pub struct FrameSlot {
    offset: u32,
    align: u32,
}

#[derive(Clone, Copy)]
pub struct StackArea {
    slot: FrameSlot,
    /// The `I32` count of the bytes that are taken.
    pub used: Variable,
}

impl Builder<'_> {
    pub fn reserve_frame(&mut self, size: u64, align: u32) -> Result<FrameSlot, CompileError> {
        let start = self.function.frame_bytes.next_multiple_of(align.min(Function::FRAME_ALIGN));
        // What is aligned more strictly than the frame lies up to this much lower.
        let offset = start + align.saturating_sub(Function::FRAME_ALIGN);
        let end = size.saturating_add(offset.into());
        if end > FRAME_BYTES {
            let message = format!("the function has more than {FRAME_BYTES} bytes of local memory");
            return Err(CompileError::new(self.span, message));
        }
        self.function.frame_bytes = end as u32;
        Ok(FrameSlot { offset, align })
    }

    pub fn frame_address(&mut self, FrameSlot { offset, align }: FrameSlot) -> Value {
        let address = self.emit(Op::FrameAddress(offset), Type::I32, &[]);
        if align > Function::FRAME_ALIGN {
            self.mask(address, !u64::from(align - 1))
        } else {
            address
        }
    }

    pub fn reserve_stack(&mut self) -> Result<StackArea, CompileError> {
        let slot = self.reserve_frame(STACK_BYTES, Function::FRAME_ALIGN)?;
        Ok(StackArea { slot, used: self.function.variables.push(Type::I32) })
    }

    /// The local address of `size` more bytes. Traps if they do not fit, and else continues in a
    /// new block.
    pub fn allocate_on_stack(&mut self, area: StackArea, size: Value, align: u32) -> Value {
        let [overflow, fits] = [self.trap_block(Trap::StackOverflow), self.function.add_block()];
        let (base, before) = (self.frame_address(area.slot), self.get(area.used));
        let top = self.add(base, before);
        let padded = self.offset(top, i64::from(align) - 1);
        let start = self.mask(padded, !u64::from(align - 1));
        let size = self.binary_with(BinaryOp::MinUnsigned, size, STACK_BYTES + 1);
        let (skipped, size) = (self.sub(start, base), self.resize(size, Type::I32, false));
        let after = self.add(skipped, size);
        let has_room = self.compare_with(Predicate::LessEqualUnsigned, after, STACK_BYTES);
        self.branch(has_room, fits, overflow);
        self.block = fits;
        self.set(area.used, after);
        start
    }

    /// A new block that ends the launch.
    pub fn trap_block(&mut self, trap: Trap) -> Block {
        let block = self.function.add_block();
        self.function.blocks[block].terminator = Terminator::Trap(trap, self.span);
        block
    }
}
