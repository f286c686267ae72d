//! Leads from an opcode to its lowering, or to the reason why it has none.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::video::Video;
use super::{Lowerer, unsupported};
use crate::ir::BinaryOp::{
    Add, And, DivSigned, DivUnsigned, FloatMax, FloatMin, MaxSigned, MaxUnsigned, MinSigned,
    MinUnsigned, Or, RemSigned, RemUnsigned, ShiftLeft, ShiftRightSigned, Sub, Xor,
};
use crate::ir::{Approximation, FloatOp, Trap, UnaryOp};
use crate::ptx::Result;

pub type Lowering = fn(&mut Lowerer) -> Result<()>;

pub const TEXTURES: &str = "textures or surfaces";
pub const CLUSTERS: &str = "thread block clusters";
const BLACKWELL: &str = "Blackwell's tensor cores";
const TMA: &str = "the tensor memory accelerator";

/// An opcode, perhaps with a modifier that marks the refused forms, and what it needs.
const REFUSED: &[(&str, Option<&str>, &str)] = &[
    ("tex", None, TEXTURES),
    ("tld4", None, TEXTURES),
    ("txq", None, TEXTURES),
    ("suld", None, TEXTURES),
    ("sust", None, TEXTURES),
    ("sured", None, TEXTURES),
    ("suq", None, TEXTURES),
    ("istypep", None, TEXTURES),
    ("barrier", Some(".cluster"), CLUSTERS),
    ("mapa", None, CLUSTERS),
    ("getctarank", None, CLUSTERS),
    ("clusterlaunchcontrol", None, CLUSTERS),
    ("st", Some(".async"), CLUSTERS),
    ("red", Some(".async"), CLUSTERS),
    ("cp", Some(".bulk"), TMA),
    ("st", Some(".bulk"), TMA),
    ("tensormap", None, TMA),
    ("prefetch", Some(".tensormap"), TMA),
    ("fence", Some(".tensormap::generic"), TMA),
    ("wgmma", None, "Hopper's warpgroup tensor cores"),
    ("tcgen05", None, BLACKWELL),
    ("mma", Some(".block_scale"), BLACKWELL),
    ("mma", Some(".kind::f8f6f4"), BLACKWELL),
    ("ldmatrix", Some(".m16n16"), BLACKWELL),
    ("ldmatrix", Some(".m8n16"), BLACKWELL),
    ("stmatrix", Some(".m16n8"), BLACKWELL),
    ("mma", Some(".sp"), "sparse tensor cores"),
    ("mma", Some(".sp::ordered_metadata"), "sparse tensor cores"),
    ("multimem", None, "memory that spans several GPUs"),
    ("cvt", Some(".rs"), "stochastic rounding"),
    ("cvt", Some(".s2f6x2"), BLACKWELL),
    ("fma", Some(".oob"), TMA),
];

const LOWERINGS: &[(&str, Lowering)] = &[
    ("abs", |l| if l.is_float() { l.float_sign(UnaryOp::FloatAbs) } else { l.integer_abs() }),
    ("activemask", |l| l.activemask()),
    ("add", |l| if l.is_float() { l.float_arithmetic(FloatOp::Add) } else { l.integer_sum(Add) }),
    ("addc", |l| l.carrying_sum(Add, true)),
    ("alloca", |l| l.alloca()),
    ("and", |l| l.logic(And)),
    ("applypriority", |l| l.cache_line_hint(".L2::evict_normal")),
    ("atom", |l| l.atomic(true)),
    ("bar", |l| l.barrier()),
    ("barrier", |l| l.barrier()),
    ("bfe", |l| l.bfe()),
    ("bfi", |l| l.bfi()),
    ("bfind", |l| l.bfind()),
    ("bmsk", |l| l.bmsk()),
    ("bra", |l| l.bra()),
    ("brev", |l| l.brev()),
    ("brkpt", |l| l.stop(Some(Trap::Requested))),
    ("brx", |l| l.brx()),
    ("call", |l| l.call()),
    ("clz", |l| l.count_bits(UnaryOp::LeadingZeros)),
    ("cnot", |l| l.cnot()),
    ("copysign", |l| l.copysign()),
    ("cos", |l| l.approximation(Approximation::Cos)),
    ("cp", |l| l.copy_async()),
    ("createpolicy", |l| l.createpolicy()),
    ("cvt", |l| l.cvt()),
    ("cvta", |l| l.cvta()),
    ("discard", |l| l.cache_line_hint(".L2")),
    (
        "div",
        |l| if l.is_float() { l.float_div() } else { l.integer_division(DivSigned, DivUnsigned) },
    ),
    ("dp2a", |l| l.dot_product(2)),
    ("dp4a", |l| l.dot_product(4)),
    ("elect", |l| l.elect()),
    ("ex2", |l| l.approximation(Approximation::Exp2)),
    ("exit", |l| l.stop(None)),
    ("fence", |l| l.fence()),
    ("fma", |l| l.float_arithmetic(FloatOp::Fma)),
    ("fns", |l| l.fns()),
    ("griddepcontrol", |l| l.griddepcontrol()),
    ("isspacep", |l| l.isspacep()),
    ("ld", |l| l.ld()),
    ("ldmatrix", |l| l.transfer_rows(false)),
    ("ldu", |l| l.ld()),
    ("lg2", |l| l.approximation(Approximation::Log2)),
    ("lop3", |l| l.lop3()),
    ("mad", |l| if l.is_float() { l.float_arithmetic(FloatOp::Fma) } else { l.integer_mad(false) }),
    ("mad24", |l| l.mad24()),
    ("madc", |l| l.integer_mad(true)),
    ("match", |l| l.match_lanes()),
    ("max", |l| {
        if l.is_float() {
            l.float_extreme(FloatMax)
        } else {
            l.integer_extreme(MaxSigned, MaxUnsigned)
        }
    }),
    ("mbarrier", |l| l.mbarrier()),
    ("membar", |l| l.fence()),
    ("min", |l| {
        if l.is_float() {
            l.float_extreme(FloatMin)
        } else {
            l.integer_extreme(MinSigned, MinUnsigned)
        }
    }),
    ("mma", |l| l.mma(false)),
    ("mov", |l| l.mov()),
    ("movmatrix", |l| l.movmatrix()),
    ("mul", |l| if l.is_float() { l.float_arithmetic(FloatOp::Mul) } else { l.integer_mul() }),
    ("mul24", |l| l.mul24()),
    ("nanosleep", |l| l.nanosleep()),
    ("neg", |l| if l.is_float() { l.float_sign(UnaryOp::FloatNegate) } else { l.integer_neg() }),
    ("not", |l| l.not()),
    ("or", |l| l.logic(Or)),
    ("pmevent", |l| l.pmevent()),
    ("popc", |l| l.count_bits(UnaryOp::CountOnes)),
    ("prefetch", |l| l.prefetch()),
    ("prefetchu", |l| l.prefetch()),
    ("prmt", |l| l.prmt()),
    ("rcp", |l| l.rcp()),
    ("red", |l| l.atomic(false)),
    ("redux", |l| l.redux()),
    ("rem", |l| l.integer_division(RemSigned, RemUnsigned)),
    ("ret", |l| l.ret()),
    ("rsqrt", |l| l.rsqrt()),
    ("sad", |l| l.sad()),
    ("selp", |l| l.selp()),
    ("set", |l| l.set()),
    ("setmaxnreg", |l| l.setmaxnreg()),
    ("setp", |l| l.setp()),
    ("shf", |l| l.shf()),
    ("shfl", |l| l.shfl()),
    ("shl", |l| l.shift(true)),
    ("shr", |l| l.shift(false)),
    ("sin", |l| l.approximation(Approximation::Sin)),
    ("slct", |l| l.slct()),
    ("sqrt", |l| l.sqrt()),
    ("st", |l| l.st()),
    ("stackrestore", |l| l.stack_mark(true)),
    ("stacksave", |l| l.stack_mark(false)),
    ("stmatrix", |l| l.transfer_rows(true)),
    ("sub", |l| if l.is_float() { l.float_arithmetic(FloatOp::Sub) } else { l.integer_sum(Sub) }),
    ("subc", |l| l.carrying_sum(Sub, true)),
    ("szext", |l| l.szext()),
    ("tanh", |l| l.approximation(Approximation::Tanh)),
    ("testp", |l| l.testp()),
    ("trap", |l| l.stop(Some(Trap::Requested))),
    ("vabsdiff", |l| l.scalar_video(Video::AbsoluteDifference)),
    ("vabsdiff2", |l| l.simd_video(Video::AbsoluteDifference, 2)),
    ("vabsdiff4", |l| l.simd_video(Video::AbsoluteDifference, 4)),
    ("vadd", |l| l.scalar_video(Video::Binary(Add))),
    ("vadd2", |l| l.simd_video(Video::Binary(Add), 2)),
    ("vadd4", |l| l.simd_video(Video::Binary(Add), 4)),
    ("vavrg2", |l| l.simd_video(Video::Average, 2)),
    ("vavrg4", |l| l.simd_video(Video::Average, 4)),
    ("vmad", |l| l.vmad()),
    ("vmax", |l| l.scalar_video(Video::Binary(MaxSigned))),
    ("vmax2", |l| l.simd_video(Video::Binary(MaxSigned), 2)),
    ("vmax4", |l| l.simd_video(Video::Binary(MaxSigned), 4)),
    ("vmin", |l| l.scalar_video(Video::Binary(MinSigned))),
    ("vmin2", |l| l.simd_video(Video::Binary(MinSigned), 2)),
    ("vmin4", |l| l.simd_video(Video::Binary(MinSigned), 4)),
    ("vote", |l| l.vote()),
    ("vset", |l| l.scalar_video(Video::Compare)),
    ("vset2", |l| l.simd_video(Video::Compare, 2)),
    ("vset4", |l| l.simd_video(Video::Compare, 4)),
    ("vshl", |l| l.scalar_video(Video::Binary(ShiftLeft))),
    ("vshr", |l| l.scalar_video(Video::Binary(ShiftRightSigned))),
    ("vsub", |l| l.scalar_video(Video::Binary(Sub))),
    ("vsub2", |l| l.simd_video(Video::Binary(Sub), 2)),
    ("vsub4", |l| l.simd_video(Video::Binary(Sub), 4)),
    ("wmma", |l| l.wmma()),
    ("xor", |l| l.logic(Xor)),
];

/// The opcodes that the front end lowers.
pub fn lowered_opcodes() -> impl Iterator<Item = &'static str> {
    LOWERINGS.iter().map(|&(opcode, _)| opcode)
}

/// The opcodes that are refused by name, some with the modifier that marks the refused forms.
pub fn refused_instructions() -> impl Iterator<Item = String> {
    REFUSED.iter().map(|&(opcode, modifier, _)| spell(opcode, modifier))
}

fn spell(opcode: &str, modifier: Option<&str>) -> String {
    [opcode, modifier.unwrap_or("")].concat()
}

#[derive(Default)]
struct Entry {
    lowering: Option<Lowering>,
    refusals: Vec<(Option<&'static str>, &'static str)>,
}

static ENTRIES: LazyLock<FxHashMap<&str, Entry>> = LazyLock::new(|| {
    let mut entries = FxHashMap::<_, Entry>::default();
    for &(opcode, lowering) in LOWERINGS {
        entries.entry(opcode).or_default().lowering = Some(lowering);
    }
    for &(opcode, modifier, feature) in REFUSED {
        entries.entry(opcode).or_default().refusals.push((modifier, feature));
    }
    entries
});

impl Lowerer<'_> {
    pub(super) fn find_lowering(&self) -> Result<Lowering> {
        let entry = ENTRIES.get(self.opcode);
        for &(modifier, feature) in entry.iter().flat_map(|entry| &entry.refusals) {
            if modifier.is_none_or(|modifier| self.has(modifier)) {
                return unsupported(self.b.span, &spell(self.opcode, modifier), feature);
            }
        }
        match entry.and_then(|entry| entry.lowering) {
            Some(lowering) => Ok(lowering),
            None => self.fail(format!("expected an instruction, found `{}`", self.opcode)),
        }
    }
}
