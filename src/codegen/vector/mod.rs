//! Generates the CPU device's code: each segment of a kernel as a function on vectors of threads.

pub mod abi;
mod control;
mod drivers;
mod lanes;
mod memory;
mod operations;
mod requests;
mod slots;
mod warm_up;
mod warp;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::abi::{Layout, RequestHandler, Site};
pub use self::warm_up::warm_up;
use super::dump::{Dump, Stage};
use super::llvm::{self, Builder, Code, Linkage, Module, OptLevel, Target, Value};
use crate::ir::{self, Op, Origin, Space, VectorOp};
use crate::passes::vectorize::{Segment, Shape, VectorKernel, Wait};

/// How hard LLVM tries. Quick code takes half as long to make, and two or three times as long to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Quick,
    Thorough,
}

impl Effort {
    /// Front ends have optimised the kernel and Sunda's passes have vectorised it, so what remains
    /// is to tidy what emission leaves.
    fn pipeline(self) -> &'static str {
        match self {
            Self::Quick => "function(mem2reg,early-cse,simplifycfg)",
            Self::Thorough => {
                "function(mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(licm))"
            }
        }
    }

    fn level(self) -> OptLevel {
        if self == Self::Quick { OptLevel::None } else { OptLevel::Less }
    }
}

/// Segments share a module up to this many instructions, which bounds LLVM's memory.
const MODULE_INSTRUCTIONS: usize = 8000;

/// What code generation needs to know besides the kernel.
pub struct Options<'a> {
    pub name: &'a str,
    pub target: &'a Target,
    pub handler: RequestHandler,
    pub effort: Effort,
    pub prefetch: bool,
    pub argument_bytes: u32,
    pub static_shared_bytes: u64,
}

/// A kernel in executable memory.
pub struct MachineCode {
    pub layout: Layout,
    pub sites: Vec<Site>,
    /// The address of each segment's function, or of the one function that runs whole blocks.
    pub entries: Vec<usize>,
    /// Whether any access looks in [`abi::Frame::cache`].
    pub uses_cache: bool,
    _modules: Vec<Code>,
}

pub fn compile(kernel: &VectorKernel, options: &Options) -> Result<MachineCode, llvm::Error> {
    let (origins, uses_cache) = find_origins(kernel);
    let layout = Layout::new(kernel, options, origins);
    let (mut sites, mut entries, mut modules) = (Vec::new(), Vec::new(), Vec::new());
    let size_of = |number: usize| kernel.segments[number].function.values.len();
    let others = || (0..kernel.segments.len()).filter(|&number| number != kernel.entry);
    let whole_blocks = kernel.segments.len() <= u64::BITS as usize
        && others().all(|number| kernel.segments[number].wait == Wait::Block)
        && others().map(size_of).sum::<usize>() <= MODULE_INSTRUCTIONS;
    let entry_count = if whole_blocks { 1 } else { kernel.segments.len() };
    let dump = Dump::new(|| format!("{}-{}-lanes", options.name, kernel.geometry.lanes));
    dump.add(Stage::Ir, || Ok(kernel.segments.iter().map(|s| s.function.to_string()).collect()))?;
    while entries.len() < entry_count {
        let mut module = Module::new(options.target);
        let (mut numbers, mut size) = (entries.len()..entries.len(), 0);
        while numbers.end < entry_count && size < MODULE_INSTRUCTIONS {
            let (builder, name) = (module.builder(), &kernel.segments[numbers.end].function.name);
            let emitter = Emitter::new(&builder, options, kernel, &layout, name, &mut sites);
            if whole_blocks {
                emitter.emit_whole_blocks()
            } else {
                emitter.emit_segment(numbers.end)
            }
            size += size_of(numbers.end);
            numbers.end += 1;
        }
        if cfg!(debug_assertions) {
            module.verify()?;
        }
        options.target.optimize(&mut module, options.effort.pipeline())?;
        dump.add(Stage::Llvm, || Ok(module.to_string()))?;
        dump.add(Stage::Assembly, || options.target.assembly(&module, options.effort.level()))?;
        let code = Code::load(&options.target.object(module, options.effort.level())?)?;
        for number in numbers {
            entries.push(code.address(&kernel.segments[number].function.name)? as usize);
        }
        modules.push(code);
    }
    Ok(MachineCode { layout, sites, entries, uses_cache, _modules: modules })
}

/// The origins that need a window, and whether any access has none.
fn find_origins(kernel: &VectorKernel) -> (Vec<Origin>, bool) {
    let (mut origins, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for (_, inst) in kernel.segments.iter().flat_map(|segment| segment.function.instructions()) {
        if let Op::Vector(VectorOp::Address { origin, .. }) = inst.op
            && seen.insert(origin)
        {
            origins.extend(
                origin.filter(|origin| {
                    !matches!(origin, Origin::Space(Space::Shared | Space::Local))
                }),
            );
        }
    }
    (origins, seen.contains(&None))
}

/// A value in the form that its shape calls for: a scalar for the first lane of each group, or one
/// vector if it is varying. A varying `Bool` may instead be an integer with a bit for each lane.
type Parts<'m> = SmallVec<[Value<'m>; 2]>;

/// Emits one function. Its methods are spread over this folder by the kind of thing they emit.
struct Emitter<'a, 'm> {
    b: &'a Builder<'m>,
    options: &'a Options<'a>,
    kernel: &'a VectorKernel,
    layout: &'a Layout,
    sites: &'a mut Vec<Site>,
    segment: &'a Segment,
    function: &'a ir::Function,
    lanes: u32,

    frame: Value<'m>,
    /// Runs once for each call, and dominates everything.
    prologue: llvm::Block<'m>,
    /// Stack places that LLVM turns into registers.
    fuel: Value<'m>,
    block_x: Value<'m>,
    /// The masks of the two queues, and the set of segments in the second.
    ready: Value<'m>,
    arrived: Value<'m>,
    arrived_set: Value<'m>,
    /// The `i64` number of the running vector.
    vector: Value<'m>,
    /// The active lanes, a bit for each.
    mask: Value<'m>,
    values: SecondaryMap<ir::Value, Parts<'m>>,
    /// The results of accesses to several elements.
    elements: FxHashMap<ir::Value, Vec<Value<'m>>>,
    /// How many accesses prefetch so far.
    prefetches: usize,
    /// Vectors made from scalars in the current block.
    widened: FxHashMap<ir::Value, Value<'m>>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    fn new(
        b: &'a Builder<'m>,
        options: &'a Options<'a>,
        kernel: &'a VectorKernel,
        layout: &'a Layout,
        name: &str,
        sites: &'a mut Vec<Site>,
    ) -> Self {
        let segment = &kernel.segments[kernel.entry];
        let definition = b.define(name, Linkage::Exported, b.void(), &[b.ptr()]);
        b.add_attribute(definition.address(), llvm::Attribute::Flag("nounwind"));
        b.position(definition.entry());
        let at = |offset: usize| b.offset_imm(definition.parameter(0), offset as i64);
        let emitter = Self {
            b,
            options,
            kernel,
            layout,
            sites,
            segment,
            function: &segment.function,
            lanes: kernel.geometry.lanes,
            frame: definition.parameter(0),
            prologue: definition.entry(),
            fuel: b.alloca(b.int(64), 8),
            block_x: b.alloca(b.int(32), 4),
            ready: at(layout.ready.masks),
            arrived: at(layout.arrived.masks),
            arrived_set: at(layout.arrived.occupied),
            vector: b.i64(0),
            mask: b.int(kernel.geometry.lanes).zero(),
            values: SecondaryMap::new(),
            elements: FxHashMap::default(),
            prefetches: 0,
            widened: FxHashMap::default(),
        };
        emitter.take_fuel();
        b.store(
            emitter.block_x,
            b.load(b.int(32), at(memoffset::offset_of!(abi::Frame, block)), 4),
            4,
        );
        let start = b.new_block();
        b.br(start);
        b.position(start);
        emitter
    }

    fn shape(&self, value: ir::Value) -> &'a Shape {
        &self.segment.shapes[value]
    }

    fn has(&self, feature: llvm::Feature) -> bool {
        self.options.target.has(feature)
    }

    /// The address of something at a constant offset from the frame.
    fn at(&self, offset: usize) -> Value<'m> {
        self.b.offset_imm(self.frame, offset as i64)
    }

    /// The running vector's place in an array at a constant offset from the frame.
    fn at_vector(&self, offset: usize, stride: usize) -> Value<'m> {
        self.b.offset(self.at(offset), self.b.mul_imm(self.vector, stride as u64))
    }

    /// Loads something that does not change during a call.
    fn fixed(&self, ty: llvm::Type<'m>, offset: usize) -> Value<'m> {
        self.b.within(self.prologue, || self.b.load(ty, self.at(offset), 1))
    }
}
