//! Takes LLVM's first-use costs off the first kernel.

use super::Effort;
use crate::codegen::llvm::{self, Code, Linkage, Module, Target};
use crate::ir::{Type, WARP_SIZE};

/// Compiles and links a small vector loop at each effort, and throws it away.
pub fn warm_up(target: &Target) -> Result<(), llvm::Error> {
    for effort in [Effort::Quick, Effort::Thorough] {
        let mut module = Module::new(target);
        let b = module.builder();
        let function = b.define("warm_up", Linkage::Exported, b.void(), &[b.ptr(), b.int(32)]);
        b.position(function.entry());
        let (counter, body, done) = (b.alloca(b.int(32), 4), b.new_block(), b.new_block());
        b.store(counter, function.parameter(1), 4);
        b.br(body);
        b.position(body);
        let count = b.load(b.int(32), counter, 4);
        let place = b.offset(function.parameter(0), count);
        let x = b.load(b.ty(Type::F32, WARP_SIZE), place, 1);
        let y = b.splat(b.sitofp(count, b.ty(Type::F32, 1)), WARP_SIZE);
        b.store(place, b.select(b.flt(x, y), b.fmul(x, y), x), 1);
        b.store(counter, b.add_imm(count, 128), 4);
        b.cond_br(b.slt_imm(count, 0), body, done);
        b.position(done);
        b.ret(None);
        drop(b);
        target.optimize(&mut module, effort.pipeline())?;
        Code::load(&target.object(module, effort.level())?)?.address("warm_up")?;
    }
    Ok(())
}
