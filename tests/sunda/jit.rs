//! Loading and unloading machine code.

use sunda::codegen::llvm::{Code, Linkage, Module, OptLevel, Target};

fn constant_function(value: u64) -> Code {
    let target = Target::host().unwrap();
    let module = Module::new(target);
    {
        let b = module.builder();
        b.position(b.define("answer", Linkage::Exported, b.int(64), &[]).entry());
        b.ret(Some(b.i64(value)));
    }
    Code::load(&target.object(module, OptLevel::None).unwrap()).unwrap()
}

#[test]
fn many_threads_load_and_drop_functions_of_one_name() {
    let load_and_call = |values: std::ops::Range<u64>| {
        for value in values {
            let code = constant_function(value);
            // SAFETY: that is the function's signature, and `code` outlives the call.
            let answer: extern "C" fn() -> u64 =
                unsafe { std::mem::transmute(code.address("answer").unwrap()) };
            assert_eq!(answer(), value);
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || load_and_call(100 * thread..100 * (thread + 1)));
        }
    });
}

#[test]
fn refusals_are_errors() {
    let missing = constant_function(1).address("question").unwrap_err();
    assert!(missing.to_string().contains("question"), "{missing}");
    let target = Target::host().unwrap();
    let unknown = target.optimize(&mut Module::new(target), "no-such-pass").unwrap_err();
    assert!(unknown.to_string().contains("no-such-pass"), "{unknown}");
}
