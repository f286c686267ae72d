//! What can be told of a kernel without understanding its instructions.

use std::collections::BTreeMap;

use super::linker::Linker;
use crate::ir::{Axis, Builder, Function, Kernel, Op, Query, Span, Type};
use crate::ptx::lexer::Token;
use crate::ptx::module::Module;
use crate::ptx::parser::Item;
use crate::ptx::{Result, fail};

/// How a program may spell each id that decides which grids suit it.
const IDS: [(Query, &[&str]); 3] = [
    (Query::BlockId(Axis::X), &["%ctaid", "%cluster"]),
    (Query::ThreadId(Axis::Y), &["%tid.y", "%ctaid.y", "%clusterid.y", "_ctaid.y"]),
    (Query::ThreadId(Axis::Z), &["%tid.z", "%ctaid.z", "%clusterid.z", "_ctaid.z"]),
];

/// The outline of the kernel whose definition begins at `start`.
pub fn outline(module: &Module, start: Span) -> Result<Kernel> {
    let Some(Item::Function(header)) = module.parser_at(start).item()? else {
        return fail(start, "expected a function");
    };
    let (mut entry, parameters) = super::function(module, &mut Linker::default(), &header, &[])?;
    let others = module.functions.values().filter(|function| !function.is_kernel);
    let starts = others.filter_map(|function| function.definition).chain([start]);
    let bodies = starts.map(|start| module.definition_text(start)).collect::<Result<Vec<_>>>()?;
    let mentions = |word: &str| bodies.iter().any(|body| body.contains(word));

    let mut b = Builder::new(&mut entry, Function::ENTRY);
    for (id, _) in IDS.iter().filter(|(_, words)| words.iter().any(|word| mentions(word))) {
        b.query(*id);
    }
    for (id, _) in module.globals.iter().filter(|(_, v)| v.size.is_none() && mentions(&v.name)) {
        b.emit(Op::GlobalAddress(id), Type::I32, &[]);
    }
    let Token { text: name, span, .. } = header.name;
    Ok(Kernel {
        name: name.to_owned(),
        parameters,
        entry,
        functions: BTreeMap::new(),
        required_block: header.required_block,
        max_threads: header.max_threads,
        span,
    })
}
