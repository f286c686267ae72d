//! From opcodes to their lowerings.

use super::Lowerer;
use super::dispatch::{GROUP_COUNT, GROUP_ID, GROUP_SIZE, ITEM_ID, Measure};
use crate::hsail::Result;
use crate::hsail::types::{U16X2, U32, U64};
use crate::ir::{Approximation, BinaryOp, Builder, FloatOp, Query, Rounding, Type, UnaryOp};

impl Lowerer<'_> {
    pub(super) fn dispatch_on_opcode(&mut self) -> Result<()> {
        match self.opcode {
            "add" => self.basic(BinaryOp::Add, FloatOp::Add, Builder::add_saturating),
            "sub" => self.basic(BinaryOp::Sub, FloatOp::Sub, Builder::sub_saturating),
            "mul" => self.basic(BinaryOp::Mul, FloatOp::Mul, Builder::mul_saturating),
            "div" => self.div(),
            "rem" => self.rem(),
            "min" => self.extreme(Builder::min, BinaryOp::FloatMin),
            "max" => self.extreme(Builder::max, BinaryOp::FloatMax),
            "mulhi" => self.mulhi(),
            "mad" => self.mad(),
            "mul24" => self.multiply_24(false, false),
            "mul24hi" => self.multiply_24(false, true),
            "mad24" => self.multiply_24(true, false),
            "mad24hi" => self.multiply_24(true, true),
            "abs" => self.sign(Builder::abs, UnaryOp::FloatAbs),
            "neg" => self.sign(Builder::negate, UnaryOp::FloatNegate),
            "carry" => self.carry(false),
            "borrow" => self.carry(true),

            "and" => self.logic(BinaryOp::And),
            "or" => self.logic(BinaryOp::Or),
            "xor" => self.logic(BinaryOp::Xor),
            "not" => self.not(),
            "shl" => self.shift(true),
            "shr" => self.shift(false),
            "popcount" => self.popcount(),
            "firstbit" => self.find_bit(true),
            "lastbit" => self.find_bit(false),
            "bitrev" => self.bitrev(),
            "bitselect" => self.bitselect(),
            "bitextract" => self.bitextract(),
            "bitinsert" => self.bitinsert(),
            "bitmask" => self.bitmask(),
            "bitalign" => self.align(1),
            "bytealign" => self.align(8),

            "fma" | "nfma" => self.fma(),
            "sqrt" => self.sqrt(),
            "ceil" => self.round(Rounding::Up),
            "floor" => self.round(Rounding::Down),
            "rint" => self.round(Rounding::Nearest),
            "trunc" => self.round(Rounding::Zero),
            "fract" => self.fract(),
            "copysign" => self.copysign(),
            "class" => self.class(),
            "nsin" => self.approximate(Approximation::Sin),
            "ncos" => self.approximate(Approximation::Cos),
            "nexp2" => self.approximate(Approximation::Exp2),
            "nlog2" => self.approximate(Approximation::Log2),
            "nrcp" => self.approximate(Approximation::Reciprocal),
            "nsqrt" => self.approximate(Approximation::Sqrt),
            "nrsqrt" => self.approximate(Approximation::ReciprocalSqrt),

            "cmp" => self.cmp(),
            "cvt" => self.cvt(),
            "cmov" => self.cmov(),
            "mov" => self.mov(),
            "combine" => self.combine(),
            "expand" => self.expand(),

            "shuffle" => self.shuffle(),
            "unpacklo" => self.interleave(false),
            "unpackhi" => self.interleave(true),
            "pack" => self.pack(),
            "unpack" => self.unpack(),
            "packcvt" => self.packcvt(),
            "unpackcvt" => self.unpackcvt(),
            "lerp" => self.lerp(),
            "sad" => self.sad(U32),
            "sadhi" => self.sad(U16X2),

            "ld" => self.ld(),
            "st" => self.st(),
            "lda" => self.lda(),
            "stof" => self.stof(),
            "ftos" => self.ftos(),
            "segmentp" => self.segmentp(),
            "nullptr" => self.nullptr(),
            "kernargbaseptr" => self.kernarg_base(),
            "alloca" => self.alloca(),
            "atomic" => self.atomic(true),
            "atomicnoret" => self.atomic(false),
            "memfence" => self.memfence(),

            "nop" => self.operands::<0>().map(drop),
            "br" => self.br(),
            "cbr" => self.cbr(),
            "sbr" => self.sbr(),
            "ret" => self.ret(),
            "call" => self.call(),
            "scall" => self.scall(),
            "icall" => self.icall(),
            "debugtrap" => self.debugtrap(),

            "barrier" => self.barrier(),
            "wavebarrier" => self.wavebarrier(),
            "ldf" => self.ldf(),
            "initfbar" | "joinfbar" | "waitfbar" | "arrivefbar" | "leavefbar" | "releasefbar" => {
                self.fbarrier()
            }
            "activelanecount" => self.active_lane_count(),
            "activelaneid" => self.active_lane_id(),
            "activelanemask" => self.active_lane_mask(4),
            "activelanepermute" => self.active_lane_permute(),

            _ => self.query_or_directive(),
        }
    }

    fn query_or_directive(&mut self) -> Result<()> {
        match self.opcode {
            "workitemid" => self.along_axis(ITEM_ID),
            "workgroupid" => self.along_axis(GROUP_ID),
            "workgroupsize" => self.along_axis(GROUP_SIZE),
            "gridgroups" => self.along_axis(GROUP_COUNT),
            "workitemabsid" => self.along_axis(Measure::AbsoluteId),
            "gridsize" => self.along_axis(Measure::GridSize),
            "currentworkgroupsize" => self.along_axis(Measure::CurrentGroupSize),
            "workitemflatid" => self.flat_id(ITEM_ID, GROUP_SIZE),
            "currentworkitemflatid" => self.flat_id(ITEM_ID, Measure::CurrentGroupSize),
            "workitemflatabsid" => self.flat_id(Measure::AbsoluteId, Measure::GridSize),
            "dim" => self.dim(),
            "laneid" => self.fact(U32, |b| b.query(Query::LaneId)),
            "waveid" => self.fact(U32, |b| b.query(Query::WarpId)),
            "maxwaveid" => self.last_wavefront(),
            "cuid" => self.flat_id(GROUP_ID, GROUP_COUNT),
            "maxcuid" => self.last_unit(GROUP_COUNT, 1),
            "clock" => self.clock(),
            "groupbaseptr" => self.fact(U32, |b| b.constant(Type::I32, 0)),
            // No launch shares a queue with another, so each is the first packet of its own.
            "packetid" | "dispatchid" => self.fact(U64, |b| b.constant(Type::I64, 0)),

            "requiredworkgroupsize" => self.require_work_group_size(),
            "maxflatworkgroupsize" => self.limit_work_group_size(),
            "enablebreakexceptions" | "enabledetectexceptions" => self.enable_exceptions(),
            "requirenopartialworkgroups" => self.promise(0),
            "requireddim" | "maxflatgridsize" | "maxdynamicgroupsize" => self.promise(1),
            "requiredgridsize" => self.promise(3),

            "getdetectexcept" | "setdetectexcept" | "cleardetectexcept" => {
                self.unsupported("hardware exceptions")
            }
            "signal" | "signalnoret" | "packetcompletionsig" => self.unsupported("signals"),
            "addqueuewriteindex" | "casqueuewriteindex" | "ldqueuereadindex"
            | "ldqueuewriteindex" | "stqueuereadindex" | "stqueuewriteindex" => {
                self.unsupported("queues")
            }
            "rdimage" | "ldimage" | "stimage" | "imagefence" | "queryimage" | "querysampler" => {
                self.unsupported("images and samplers")
            }
            "gcn" | "extended" => self.unsupported("a vendor's extension"),
            _ if self.is_old() => self.old_instruction(),
            _ => self.unknown(),
        }
    }

    fn old_instruction(&mut self) -> Result<()> {
        match self.opcode {
            "brn" => self.br(),
            "ldc" => self.ldc(),
            // A jump through a register may reach any label that `ldc` names.
            "labeltargets" => Ok(()),
            "sync" => self.sync(),
            "countlane" => self.active_lane_count(),
            "countuplane" => self.active_lane_id(),
            "masklane" => self.active_lane_mask(1),
            "receivelane" => self.receive_lane(),
            "dispatchptr" | "qid" | "qptr" => self.unsupported("queues"),
            "sendlane" | "syscall" => self.unsupported("a feature that HSAIL 1.0 removed"),
            _ => self.unknown(),
        }
    }

    fn unknown(&self) -> Result<()> {
        self.fail(format!("`{}` is not an instruction in this version of HSAIL", self.opcode))
    }
}
