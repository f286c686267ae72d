//! The PTX front end. `docs/ptx.md` lists what it accepts.
//!
//! [`parse`] reads the declarations and only skims function bodies. A body is parsed, checked and
//! lowered when a kernel that reaches it is asked for, so an unused kernel costs one pass of the
//! lexer and cannot stop the others from running.

mod lexer;
mod limits;
mod lower;
mod module;
mod parser;
mod scalar;
mod syntax;

use std::sync::Arc;

use crate::ir::{self, CompileError, Span};

pub use lower::{lowered_opcodes, refused_instructions};

type Result<T> = std::result::Result<T, CompileError>;

/// Reads a PTX module.
pub fn parse(text: Arc<str>) -> Result<Arc<dyn ir::Module>> {
    Ok(Arc::new(module::Module::parse(text)?))
}

fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(CompileError::new(span, message))
}
