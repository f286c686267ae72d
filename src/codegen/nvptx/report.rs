//! How a thread tells the host that it has trapped. PTX's own `trap` would ruin the context.

use super::space;
use super::threads::special;
use crate::codegen::llvm::{Attribute, Builder, Function, Linkage, Value};
use crate::ir::{Span, Trap};

/// The record starts with these 32-bit words: the cause, the span, the assertion's line, the
/// block and the thread. Three texts follow.
const TEXT_START: usize = 64;
/// With the final NUL. Longer texts are cut.
const TEXT_BYTES: usize = 320;

const ASSERTION: u32 = 1;
/// Their causes count on from [`ASSERTION`].
const TRAPS: [Trap; 4] = [Trap::Requested, Trap::BadCall, Trap::BadBranch, Trap::StackOverflow];

/// What the first thread to trap or to fail an assertion left behind. The others ran on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub cause: Cause,
    pub span: Span,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Trap(Trap),
    Assertion { message: String, file: String, line: u32, function: String },
}

impl Report {
    pub const BYTES: usize = TEXT_START + 3 * TEXT_BYTES;

    /// Reads the [`Report::BYTES`] bytes of a launch that has ended. While the first four are
    /// zero, so are all.
    pub fn read(record: &[u8]) -> Option<Self> {
        let word = |index: usize| u32::from_le_bytes(record.as_chunks().0[index]);
        let text = |index: usize| {
            let field = &record[TEXT_START + index * TEXT_BYTES..][..TEXT_BYTES];
            String::from_utf8_lossy(field).trim_end_matches('\0').to_owned()
        };
        let cause = match word(0).checked_sub(ASSERTION)? {
            0 => Cause::Assertion {
                message: text(0),
                file: text(1),
                line: word(2),
                function: text(2),
            },
            number => Cause::Trap(*TRAPS.get(number as usize - 1)?),
        };
        let (block, thread) = ([3, 4, 5].map(word), [6, 7, 8].map(word));
        Some(Self { cause, span: Span(word(1)), block, thread })
    }
}

/// The arguments of [`define`]'s function after the record and the span.
pub(super) fn of_trap<'m>(b: &Builder<'m>, trap: Trap) -> [Value<'m>; 5] {
    let number = TRAPS.iter().position(|&known| known == trap).expect("every trap has a number");
    let null = b.ptr().zero();
    [b.i32(ASSERTION + 1 + number as u32), b.i32(0), null, null, null]
}

/// As [`of_trap`]. The texts are the message, the file and the function.
pub(super) fn of_assertion<'m>(
    b: &Builder<'m>,
    line: Value<'m>,
    texts: [Value<'m>; 3],
) -> [Value<'m>; 5] {
    [b.i32(ASSERTION), line, texts[0], texts[1], texts[2]]
}

/// Defines the function that fills a record, unless another thread has claimed it.
pub(super) fn define<'m>(b: &Builder<'m>) -> Function<'m> {
    let (word, text) = (b.int(32), b.ptr());
    let parameters = [b.ptr_in(space::GLOBAL), word, word, word, text, text, text];
    let function = b.define("report", Linkage::Internal, b.void(), &parameters);
    b.add_attribute(function.address(), Attribute::Flag("cold"));
    let [record, span, cause, line] = [0, 1, 2, 3].map(|index| function.parameter(index));
    b.position(function.entry());
    let (fill, copy, done) = (b.new_block(), b.new_block(), b.new_block());
    let earlier = b.ptx("atom.global.cas.b32", word, &[record, word.zero(), cause]);
    b.cond_br(b.eq_imm(earlier, 0), fill, done);

    b.position(fill);
    let ids = ["ctaid.x", "ctaid.y", "ctaid.z", "tid.x", "tid.y", "tid.z"].map(|id| special(b, id));
    for (index, value) in (1..).zip([span, line].into_iter().chain(ids)) {
        b.store(b.offset_imm(record, 4 * index), value, 4);
    }
    b.cond_br(b.eq_imm(cause, ASSERTION.into()), copy, done);

    b.position(copy);
    for index in 0..3 {
        let field = b.offset_imm(record, (TEXT_START + index * TEXT_BYTES) as i64);
        copy_text(b, field, function.parameter(4 + index as u32));
    }
    b.br(done);
    b.position(done);
    b.ret(None);
    function
}

fn copy_text<'m>(b: &Builder<'m>, to: Value<'m>, from: Value<'m>) {
    let (before, body, after) = (b.block(), b.new_block(), b.new_block());
    b.br(body);
    b.position(body);
    let at = b.phi(b.int(32), &[(b.i32(0), before)]);
    let byte = b.load(b.int(8), b.offset(from, at), 1);
    b.store(b.offset(to, at), byte, 1);
    let next = b.add_imm(at, 1);
    b.add_incoming(at, next, body);
    b.cond_br(b.and(b.ne_imm(byte, 0), b.ult_imm(next, TEXT_BYTES as u64 - 1)), body, after);
    b.position(after);
}
