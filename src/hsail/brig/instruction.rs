//! The names of instructions.

use std::sync::LazyLock;

use super::container::Entry;
use super::{Listing, Result, damaged, segment};
use crate::hsail::types::Segment;

static OPCODES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    "nop abs add borrow carry ceil copysign div floor fma fract mad max min mul mulhi neg rem rint \
     sqrt sub trunc mad24 mad24hi mul24 mul24hi shl shr and not or popcount xor bitextract \
     bitinsert bitmask bitrev bitselect firstbit lastbit combine expand lda mov shuffle unpackhi \
     unpacklo pack unpack cmov class ncos nexp2 nfma nlog2 nrcp nrsqrt nsin nsqrt bitalign \
     bytealign packcvt unpackcvt lerp sad sadhi segmentp ftos stof cmp cvt ld st atomic \
     atomicnoret signal signalnoret memfence rdimage ldimage stimage imagefence queryimage \
     querysampler cbr br sbr barrier wavebarrier arrivefbar initfbar joinfbar leavefbar \
     releasefbar waitfbar ldf activelanecount activelaneid activelanemask activelanepermute call \
     scall icall ret alloca currentworkgroupsize currentworkitemflatid dim gridgroups gridsize \
     packetcompletionsig packetid workgroupid workgroupsize workitemabsid workitemflatabsid \
     workitemflatid workitemid cleardetectexcept getdetectexcept setdetectexcept \
     addqueuewriteindex casqueuewriteindex ldqueuereadindex ldqueuewriteindex stqueuereadindex \
     stqueuewriteindex clock cuid debugtrap groupbaseptr kernargbaseptr laneid maxcuid maxwaveid \
     nullptr waveid"
        .split(' ')
        .collect()
});
const FIRST_VENDOR_OPCODE: u16 = 0x8000;

/// One of the fields that follow an instruction's opcode, type and operands.
#[derive(Clone, Copy)]
enum Field {
    SourceType,
    Segment,
    Align,
    /// A byte that numbers one of these words.
    Word(&'static str),
    /// A byte that is only a hint.
    Hint,
}

const FTZ: Field = Field::Word("- ftz");
const ORDER: Field = Field::Word("- rlx scacq screl scar");
const SCOPE: Field = Field::Word("- - wave wg agent system");
const PACK: Field = Field::Word("- pp ps sp ss s p pp_sat ps_sat sp_sat ss_sat s_sat p_sat");
const ATOMIC: Field = Field::Word("add and cas exch ld max min or st sub wrapdec wrapinc xor");
const ROUND: Field = Field::Word(
    "- - near zero up down neari zeroi upi downi neari_sat zeroi_sat upi_sat downi_sat sneari \
     szeroi supi sdowni sneari_sat szeroi_sat supi_sat sdowni_sat",
);
const COMPARE: Field = Field::Word(
    "eq ne lt le gt ge equ neu ltu leu gtu geu num nan seq sne slt sle sgt sge sgeu sequ sneu sltu \
     sleu snum snan sgtu",
);

fn fields(kind: u16) -> Option<&'static [Field]> {
    use Field::{Align, Hint, Segment, SourceType, Word};
    Some(match kind.checked_sub(0x2000)? {
        0 | 14 => &[Segment],
        1 => &[Segment, ORDER, SCOPE, ATOMIC],
        // Branches have only a hint. Images, queues and signals are refused by their opcodes.
        2 | 3 | 6 | 11 | 12 | 13 | 16 => &[],
        4 => &[SourceType, FTZ, COMPARE, PACK],
        5 => &[SourceType, FTZ, ROUND],
        7 | 17 => &[SourceType],
        8 => &[Segment, Align, Hint, Hint, Word("- const")],
        9 => &[ORDER, SCOPE],
        10 => &[FTZ, ROUND, PACK],
        15 => &[SourceType, Segment, Word("- nonull")],
        _ => return None,
    })
}

fn type_name(entry: Entry, at: usize) -> Result<String> {
    Ok(if entry.u16(at)? == 0 { String::new() } else { entry.ty(at)?.0.to_string() })
}

impl<'a> Listing<'a> {
    pub(super) fn instruction(&mut self, entry: Entry<'a>) -> Result<()> {
        let number = entry.u16(4)?;
        if number >= FIRST_VENDOR_OPCODE {
            return self.write(entry, &format!("extended_{number:#x}"));
        }
        let Some(fields) = fields(entry.kind()) else {
            return damaged(entry.position, format!("{:#x} is no kind of entry", entry.kind()));
        };
        let Some(&opcode) = OPCODES.get(usize::from(number)) else {
            return damaged(entry.position + 4, format!("{number} is not an opcode"));
        };
        let is_transfer = matches!(opcode, "call" | "scall" | "icall" | "sbr");
        let length = self.vector_length(entry)?.map(|length| format!("v{length}"));
        let mut words = vec![opcode.to_owned(), length.unwrap_or_default()];
        let (mut at, mut source_type) = (12, String::new());
        for &field in fields {
            match field {
                Field::SourceType => source_type = type_name(entry, at)?,
                Field::Segment if opcode == "alloca" || segment(entry, at)? == Segment::Flat => {}
                Field::Segment => words.push(segment(entry, at)?.to_string()),
                Field::Align if entry.alignment(at)? == "1" => {}
                Field::Align => words.push(format!("align({})", entry.alignment(at)?)),
                Field::Word(choices) => words.push(entry.word(at, choices)?.to_owned()),
                Field::Hint => {}
            }
            at += if let Field::SourceType = field { 2 } else { 1 };
        }
        words.extend([type_name(entry, 6)?, source_type]);
        words.retain(|word| !word.is_empty());
        self.write(entry, &words.join("_"))?;
        self.operands(entry, is_transfer)
    }
}
