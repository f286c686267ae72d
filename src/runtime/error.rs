//! Failures as a user reads them. Each variant is one Java exception.

use std::fmt;

use crate::device::{DeviceError, Fault, FaultKind, MemoryFault};
use crate::ir::{CompileError, Location, Module};
use crate::nvrtc;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Compile(Box<CompileReport>),
    #[error("{0}")]
    Fault(Box<FaultReport>),
    #[error("{0}")]
    Argument(String),
    /// Something is closed or absent.
    #[error("{0}")]
    State(String),
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{0}")]
    DeviceLost(String),
    #[error("internal error in Sunda: {0}")]
    Internal(String),
}

impl Error {
    pub(super) fn compile(message: String, location: Location) -> Self {
        Self::Compile(Box::new(CompileReport { message, location }))
    }

    /// Gives a compile error its place in `module`.
    pub(super) fn locate(error: impl Into<DeviceError>, module: &dyn Module) -> Self {
        match error.into() {
            DeviceError::Compile(CompileError { message, span }) => {
                Self::compile(message, module.locate(span))
            }
            other => other.into(),
        }
    }
}

/// For work that involves no program.
impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Self {
        let message = error.to_string();
        match error {
            DeviceError::InvalidArgument(_) => Self::Argument(message),
            DeviceError::OutOfMemory { .. } => Self::OutOfMemory(message),
            DeviceError::InStep(_, error) => (*error).into(),
            DeviceError::Driver(_) => Self::State(message),
            DeviceError::Lost(_) => Self::DeviceLost(message),
            DeviceError::Compile(_) | DeviceError::Fault(_) | DeviceError::Internal(_) => {
                Self::Internal(message)
            }
        }
    }
}

impl From<nvrtc::Failure> for Error {
    fn from(failure: nvrtc::Failure) -> Self {
        match failure {
            nvrtc::Failure::Absent(_) => Self::State(failure.to_string()),
            nvrtc::Failure::Request(message) => Self::Argument(message),
            nvrtc::Failure::Source { message, location } => Self::compile(message, location),
        }
    }
}

#[derive(Debug)]
pub struct CompileReport {
    pub message: String,
    pub location: Location,
}

impl fmt::Display for CompileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Location { line, column, .. } = self.location;
        write!(f, "line {line}, column {column}: {}", self.message)?;
        write_excerpt(f, &self.location)
    }
}

#[derive(Debug)]
pub struct FaultReport {
    pub kernel: String,
    pub fault: Fault,
    pub location: Location,
    /// Describes the parameter whose memory was missed.
    pub parameter: Option<String>,
}

impl FaultReport {
    pub fn memory(&self) -> Option<&MemoryFault> {
        match &self.fault.kind {
            FaultKind::Memory(fault) => Some(fault),
            _ => None,
        }
    }
}

impl fmt::Display for FaultReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { kind, block, thread, .. } = &self.fault;
        write!(f, "{kind}")?;
        if let Some(parameter) = &self.parameter {
            write!(f, ", through {parameter}")?;
        }
        let (kernel, line) = (&self.kernel, self.location.line);
        write!(f, "\n  in kernel `{kernel}`, line {line}, block {block:?}, thread {thread:?}")?;
        write_excerpt(f, &self.location)
    }
}

/// Shows the line with a caret under the column. A generated line may be megabytes long.
fn write_excerpt(f: &mut fmt::Formatter<'_>, location: &Location) -> fmt::Result {
    const CONTEXT: usize = 100;
    let column = (location.column as usize).saturating_sub(1);
    let skipped = column.saturating_sub(CONTEXT);
    let shown: String = (location.text.chars().skip(skipped).take(2 * CONTEXT))
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let (line, indent) = (location.line, column - skipped);
    write!(f, "\n{line:>6} | {}\n{:>6} | {:indent$}^", shown.trim_end(), "", "")?;
    match &location.origin {
        Some((file, line)) => write!(f, "\n  compiled from {file}:{line}"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(column: u32, text: &str, origin: Option<(String, u32)>) -> String {
        let location = Location { line: 7, column, text: text.into(), origin };
        Error::compile("no good".into(), location).to_string()
    }

    #[test]
    fn the_caret_is_under_the_column() {
        let expected = "line 7, column 6: no good\n     7 |  add x;\n       |      ^\n  \
                        compiled from a.cu:3";
        assert_eq!(render(6, "\tadd x;\r", Some(("a.cu".into(), 3))), expected);
    }

    #[test]
    fn a_long_line_is_cut_around_the_column() {
        let text = format!("{0}!{0}", "é".repeat(100_000));
        let rendered = render(100_001, &text, None);
        let column_of = |mark| rendered.lines().find_map(|l| l.chars().position(|c| c == mark));
        assert!(rendered.len() < 1000);
        assert_eq!(column_of('!').unwrap(), column_of('^').unwrap());
    }
}
