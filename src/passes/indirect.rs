//! Replaces each indirect call by a choice among direct ones.

use rustc_hash::FxHashMap;

use super::edit;
use crate::ir::{
    Builder, Function, FunctionId, Kernel, Op, Predicate, Terminator, Trap, Type, Value, Variable,
};

struct Signature {
    id: FunctionId,
    parameters: Vec<Type>,
    results: Vec<Type>,
}

/// Leaves variables behind.
pub fn resolve_calls(kernel: &mut Kernel) {
    let signature = |(&id, function): (&FunctionId, &Function)| Signature {
        id,
        parameters: function.parameters().iter().map(|&p| function.type_of(p)).collect(),
        results: function.results.clone(),
    };
    let signatures: Vec<Signature> = kernel.functions.iter().map(signature).collect();
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        let results = read_results_from_variables(function);
        for block in function.blocks.keys() {
            for at in (0..function.blocks[block].insts.len()).rev() {
                let call = function.blocks[block].insts[at];
                if function.values[call].op == Op::CallIndirect {
                    let after = edit::split_block(function, block, at + 1);
                    function.blocks[block].insts.pop();
                    let results = results.get(&call).map_or(&[][..], Vec::as_slice);
                    dispatch(Builder::new(function, block), call, results, &signatures, after);
                }
            }
        }
    }
}

/// For each indirect call, the results that are used, and the variables that now hold them.
fn read_results_from_variables(
    function: &mut Function,
) -> FxHashMap<Value, Vec<(usize, Variable)>> {
    let mut results = FxHashMap::<Value, Vec<_>>::default();
    for value in function.values.keys() {
        let inst = &function.values[value];
        if let Op::Extract(index) = inst.op
            && function.values[inst.args[0]].op == Op::CallIndirect
        {
            let variable = function.variables.push(inst.ty);
            results.entry(inst.args[0]).or_default().push((index.into(), variable));
            function.values[value].op = Op::Get(variable);
            function.values[value].args.clear();
        }
    }
    results
}

fn dispatch(
    mut b: Builder,
    call: Value,
    results: &[(usize, Variable)],
    signatures: &[Signature],
    after: crate::ir::Block,
) {
    let inst = b.function.values[call].clone();
    let (address, args) = (inst.args[0], &inst.args[1..]);
    b.span = inst.span;
    for callee in signatures {
        let fits = args.iter().map(|&arg| b.type_of(arg)).eq(callee.parameters.iter().copied())
            && results
                .iter()
                .all(|&(index, v)| callee.results.get(index) == Some(&b.function.variables[v]));
        if !fits {
            continue;
        }
        let [chosen, otherwise] = [(); 2].map(|()| b.function.add_block());
        let is_chosen = b.compare_with(Predicate::Equal, address, callee.id.address());
        b.branch(is_chosen, chosen, otherwise);
        b.block = chosen;
        let direct = b.emit(Op::Call(callee.id), Type::Void, args);
        for &(index, variable) in results {
            let result = b.extract(direct, index, callee.results[index]);
            b.set(variable, result);
        }
        b.jump(after);
        b.block = otherwise;
    }
    b.terminate(Terminator::Trap(Trap::BadCall, inst.span));
}
