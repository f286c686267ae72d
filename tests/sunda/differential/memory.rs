//! The evaluator's memory, which refuses every access whose outcome a GPU would not fix.

use super::program::{Operator, Sign, Space, initial_contents};

/// Who makes an access, and between which barriers.
#[derive(Clone, Copy)]
pub struct Accessor {
    pub block: u32,
    pub thread: u32,
    /// Never the same in two blocks.
    pub phase: u32,
}

/// Many threads may touch a byte at once if they all do so in one way.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Read,
    Write(u8),
    /// An operation on this many bytes.
    Combine(Operator, Sign, u8),
    /// A way that suits no other thread.
    Alone,
}

#[derive(Clone, Copy, Default)]
enum Sharing {
    #[default]
    Untouched,
    One(u32, Way),
    Many(Way),
}

impl Sharing {
    /// `None` is a race.
    fn with(self, who: u32, way: Way) -> Option<Self> {
        match self {
            Self::Untouched => Some(Self::One(who, way)),
            Self::One(owner, old) if owner == who => {
                Some(Self::One(who, if old == way { way } else { Way::Alone }))
            }
            Self::One(_, old) | Self::Many(old) => {
                (old == way && way != Way::Alone).then_some(Self::Many(way))
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    among_blocks: Sharing,
    phase: u32,
    among_threads: Sharing,
}

#[derive(Clone)]
pub struct Memory {
    bytes: Vec<u8>,
    /// The end of the furthest access.
    extent: usize,
    /// Empty where no race is possible.
    history: Vec<History>,
}

impl Memory {
    pub fn new(space: Space, size: u32) -> Self {
        let watched = if matches!(space, Space::Output | Space::Shared) { size } else { 0 };
        let bytes = bytemuck::cast_slice(&initial_contents(space, size)).to_vec();
        Self { bytes, extent: 0, history: vec![History::default(); watched as usize] }
    }

    /// The contents, up to the last byte that has been touched.
    pub fn used(&self) -> Vec<u8> {
        self.bytes[..self.extent].to_vec()
    }

    /// The bytes, if they are in bounds, aligned, and free of races when byte `i` is used in `way(i)`.
    pub fn touch(
        &mut self,
        offset: u64,
        size: usize,
        who: Accessor,
        way: impl Fn(usize) -> Way,
    ) -> Option<&mut [u8]> {
        let start = usize::try_from(offset).ok().filter(|start| start % size == 0)?;
        let bytes = self.bytes.get_mut(start..)?.get_mut(..size)?;
        self.extent = self.extent.max(start + size);
        for (index, history) in self.history.iter_mut().skip(start).take(size).enumerate() {
            let recent =
                if history.phase == who.phase { history.among_threads } else { Sharing::Untouched };
            *history = History {
                among_blocks: history.among_blocks.with(who.block, way(index))?,
                phase: who.phase,
                among_threads: recent.with(who.thread, way(index))?,
            };
        }
        Some(bytes)
    }
}
