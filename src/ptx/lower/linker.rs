//! Finds and lowers everything that a kernel can reach.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::matrix::Product;
use super::table::CLUSTERS;
use super::unsupported;
use crate::ir::{Function, FunctionId, GlobalId, Kernel, Span, Symbol};
use crate::ptx::module::Module;
use crate::ptx::parser::Item;
use crate::ptx::syntax::{Header, Statement};
use crate::ptx::{Result, fail};

#[derive(Default)]
pub struct Linker {
    functions: BTreeMap<FunctionId, Function>,
    /// Reached but not lowered yet, each with the start of its definition.
    pending: Vec<(FunctionId, Span)>,
    reached_functions: FxHashSet<FunctionId>,
    reached_globals: FxHashSet<GlobalId>,
    /// The generated functions, which are numbered after the module's own.
    products: FxHashMap<Product, FunctionId>,
    /// The size of the functions lowered so far.
    pub operations: usize,
}

impl Linker {
    /// A function with no body, or a kernel, has an address but nothing to call there.
    pub fn reach_function(&mut self, module: &Module, id: FunctionId) {
        let function = &module.functions[id];
        if let Some(start) = function.definition.filter(|_| !function.is_kernel)
            && self.reached_functions.insert(id)
        {
            self.pending.push((id, start));
        }
    }

    /// The function for a form of matrix product, which is generated at its first use.
    pub fn product(&mut self, module: &Module, product: Product, span: Span) -> FunctionId {
        let id = FunctionId::new(module.functions.len() + self.products.len());
        *self.products.entry(product).or_insert_with(|| {
            self.functions.insert(id, product.function(span));
            id
        })
    }

    /// Reaches the functions that the variable's initialiser leads to.
    pub fn reach_global(&mut self, module: &Module, id: GlobalId) {
        if module.globals[id].relocations.is_empty() {
            return;
        }
        let mut unvisited = vec![id];
        while let Some(id) = unvisited.pop() {
            if !self.reached_globals.insert(id) {
                continue;
            }
            for relocation in &module.globals[id].relocations {
                match relocation.symbol {
                    Symbol::Global(next) | Symbol::Generic(next) => unvisited.push(next),
                    Symbol::Function(function) => self.reach_function(module, function),
                }
            }
        }
    }
}

/// Lowers the kernel whose definition begins at `start`.
pub fn kernel(module: &Module, start: Span) -> Result<Kernel> {
    let mut linker = Linker::default();
    let (header, body) = definition(module, start)?;
    if let Some(directive) = header.cluster {
        return unsupported(directive.span, directive.text, CLUSTERS);
    }
    let (entry, parameters) = super::function(module, &mut linker, &header, &body)?;
    while let Some((id, start)) = linker.pending.pop() {
        let (header, body) = definition(module, start)?;
        let (function, _) = super::function(module, &mut linker, &header, &body)?;
        linker.functions.insert(id, function);
    }
    Ok(Kernel {
        name: header.name.text.to_owned(),
        parameters,
        entry,
        functions: linker.functions,
        required_block: header.required_block,
        max_threads: header.max_threads,
        span: header.name.span,
    })
}

fn definition(module: &Module, start: Span) -> Result<(Header<'_>, Vec<Statement<'_>>)> {
    let mut parser = module.parser_at(start);
    match parser.item()? {
        Some(Item::Function(header)) => Ok((header, parser.body()?)),
        _ => fail(start, "expected a function"),
    }
}
