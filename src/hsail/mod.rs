//! The HSAIL front end. `docs/hsail.md` lists what it accepts.
//!
//! One parser reads version 1.0 and the older dialect. BRIG is first disassembled, so that it
//! shares that parser and its errors and faults can show an instruction. A body is checked and
//! lowered when a kernel that reaches it is asked for.

mod brig;
mod group;
mod lexer;
mod limits;
mod lower;
mod module;
mod parser;
mod syntax;
mod types;

use std::sync::Arc;

use crate::ir::{self, CompileError, Span};

pub use brig::{DamagedBrig, disassemble, find_brig};

type Result<T> = std::result::Result<T, CompileError>;

/// Whether the text begins as HSAIL does, with or without its header.
pub fn is_hsail(text: &str) -> bool {
    let first = lexer::Lexer::new(text, Span(0)).next().text;
    ["module", "version", "pragma", "loc", "extension", "decl", "prog", "kernel", "function"]
        .contains(&first)
}

/// Reads an HSAIL module. The names of its kernels and variables lose their `&`.
pub fn parse(text: Arc<str>) -> Result<Arc<dyn ir::Module>> {
    Ok(Arc::new(module::Module::parse(text)?))
}

fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(CompileError::new(span, message))
}
