//! The dispatcher: devices, programs, checked handles and launches, with no knowledge of JNI.

mod buffer;
mod descriptor;
mod devices;
mod error;
mod geometry;
mod handles;
mod inspect;
mod kernel;
mod mangled;
pub mod method;
mod names;
mod program;
mod registry;
mod sequence;
mod signature;
mod stream;
mod value;

pub use buffer::Buffer;
pub use devices::{DeviceChoice, Devices, GpuStatus};
pub use error::{CompileReport, Error, FaultReport};
pub use geometry::{Extent, GridRequest};
pub use handles::{Handle, Handles};
pub use inspect::{Inspector, Language};
pub use kernel::{Kernel, Launch, Outcome};
pub use program::{Program, check_source_size};
pub use registry::Registry;
pub use sequence::{Recording, Sequence};
pub use signature::{ParameterInfo, ParameterKind};
pub use stream::{Event, Stream, Task, Turn};
pub use value::{HostArgument, HostKind, Primitive, Scalar, Value, Values};
