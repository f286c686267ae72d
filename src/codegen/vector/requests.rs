//! Calls from generated code to the device.

use memoffset::offset_of;

use super::abi::{Frame, Operand, Request, Site};
use super::{Emitter, Parts};
use crate::codegen::llvm::{Attribute, Value};
use crate::ir::{Inst, Service, Span, Type};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn request(&mut self, span: Span, request: Request) {
        let (b, handler) = (self.b, self.options.handler);
        let arguments =
            [self.frame, b.i32(self.sites.len() as u32), b.resize(self.mask, 64, false)];
        self.sites.push(Site { span, request });
        let call = b.call_address(handler.address, b.void(), &arguments);
        if handler.preserves_registers {
            b.add_attribute(call, Attribute::Text("no_caller_saved_registers", ""));
        }
    }

    pub(super) fn operand(&self, index: usize) -> Value<'m> {
        self.at(offset_of!(Frame, operands) + index * size_of::<Operand>())
    }

    /// Uses up fuel, and lets the device pause the kernel once none is left.
    pub(super) fn poll(&mut self, cost: u64) {
        let b = self.b;
        let (exhausted, onward) = (b.new_block(), b.new_block());
        b.unlikely_br(b.slt_imm(self.burn(cost), 0), exhausted, onward);
        b.position(exhausted);
        let mask = std::mem::replace(&mut self.mask, b.int(self.lanes).zero());
        self.request(Span::default(), Request::Poll);
        self.mask = mask;
        self.take_fuel();
        b.br(onward);
        b.position(onward);
    }

    /// Gives the fuel that is left.
    pub(super) fn burn(&self, cost: u64) -> Value<'m> {
        let left = self.b.add_imm(self.b.load(self.b.int(64), self.fuel, 8), cost.wrapping_neg());
        self.b.store(self.fuel, left, 8);
        left
    }

    pub(super) fn take_fuel(&self) {
        self.b.store(
            self.fuel,
            self.b.load(self.b.int(64), self.at(offset_of!(Frame, fuel)), 8),
            8,
        );
    }

    pub(super) fn service(&mut self, service: Service, inst: &Inst) -> Parts<'m> {
        let b = self.b;
        for (index, &arg) in inst.args.iter().enumerate() {
            let wide = b.resize(self.vector(arg), 64, false);
            b.store(self.operand(Frame::FIRST_DATUM + index), wide, 8);
        }
        self.request(inst.span, Request::Service(service));
        let result = (inst.ty != Type::Void).then(|| {
            let wide = b.load(b.ty(Type::I64, self.lanes), self.operand(Frame::FIRST_DATUM), 8);
            b.resize(wide, inst.ty.bits(), false)
        });
        result.into_iter().collect()
    }
}
