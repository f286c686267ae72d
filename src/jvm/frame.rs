//! The `long[]` in which `Launch.java` packs a call, and in which it gets the result.
//!
//! Reading boxes through JNI would take several times as long as the rest of a launch.

use smallvec::{SmallVec, smallvec};

use super::raw::RawArray;
use crate::runtime::{
    Error, Extent, GridRequest, Handle, HostArgument, HostKind, Kernel, Primitive, Registry,
    Scalar, Value, Values,
};

/// The result's type and bits come first.
const KERNEL: usize = 2;
/// The job size or [`ABSENT`], the blocks, the block or `ABSENT`, and the shared bytes.
const GRID: usize = 3;
/// For each: its tag with its type's letter in the next byte, its bits or index, and its bytes.
/// The upper half of the first word is where a slice starts in its array.
const ARGUMENTS: usize = 11;
const ABSENT: u64 = u64::MAX;

const OVERLAPS: u64 = 1 << 16;

const NULL: u8 = 0;
const SCALAR: u8 = 1;
const DEVICE_BUFFER: u8 = 2;
const ARRAY: u8 = 3;
const DIRECT: u8 = 4;

pub struct Frame(SmallVec<[u64; 32]>);

impl Frame {
    #[inline]
    pub fn read(array: &RawArray<'_>) -> Self {
        let mut words = smallvec![0; array.bytes() / 8];
        array.read(0, bytemuck::cast_slice_mut(&mut words));
        Self(words)
    }

    pub fn write_result(array: &RawArray<'_>, result: Scalar) {
        array.write(0, bytemuck::cast_slice_mut(&mut [result.ty as u64, result.bits]));
    }

    pub fn kernel(&self) -> Handle {
        self.0[KERNEL]
    }

    pub fn grid(&self) -> GridRequest {
        Self::read_grid(&self.0[GRID..ARGUMENTS])
    }

    /// Reads what `Grid.pack` wrote.
    pub fn read_grid(words: &[u64]) -> GridRequest {
        let sizes = |first: usize| [0, 1, 2].map(|axis| words[first + axis] as u32);
        GridRequest {
            extent: match words[0] {
                ABSENT => Extent::Blocks(sizes(1)),
                threads => Extent::Covering(threads),
            },
            block: (words[4] != ABSENT).then(|| sizes(4)),
            shared_bytes: words[7] as u32,
        }
    }

    #[inline]
    pub fn values(&self, registry: &Registry, kernel: &Kernel) -> Result<Values, Error> {
        let mut all = Values::default();
        for (index, &[header, bits, bytes]) in self.0[ARGUMENTS..].as_chunks().0.iter().enumerate()
        {
            let ty = || Primitive::from_letter((header >> 8) as u8).expect("a primitive's letter");
            let closed = |_| {
                Error::State(kernel.refuse(index, "is given a closed DeviceBuffer").to_string())
            };
            all.values.push(match header as u8 {
                NULL => Value::Null,
                SCALAR => Value::Scalar(Scalar { ty: ty(), bits }),
                DEVICE_BUFFER => Value::Buffer(registry.buffers.get(bits).map_err(closed)?),
                // An alias repeats the index of its first appearance.
                _ if bits < all.host.len() as u64 => Value::Host(bits as u32),
                tag => {
                    let kind = match tag {
                        ARRAY => HostKind::Array,
                        DIRECT => HostKind::Direct,
                        _ => HostKind::ReadOnlyDirect,
                    };
                    all.host.push(HostArgument {
                        kind,
                        element: ty(),
                        first: (header >> 32) as u32,
                        bytes,
                        overlaps: header & OVERLAPS != 0,
                        writable: false,
                    });
                    Value::Host(bits as u32)
                }
            });
        }
        Ok(all)
    }
}
