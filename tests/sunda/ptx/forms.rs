//! Runs many forms of instructions in one kernel, each thread on one row of inputs.

use std::fmt::Write;

use super::formats::Format;
use super::module;
use crate::support::{Kernel, array, grid};

/// The inputs `a`, `b`, `c` and `e`.
pub type Row = [u64; 4];

const WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];
const ROWS: usize = 2048;
const FORMS_IN_KERNEL: usize = 48;

struct Form {
    text: String,
    /// The format of the result's lanes, if any NaN will do for another.
    nans: Option<Format>,
    reference: Box<dyn Fn(Row) -> u64>,
}

/// Instructions that read the low bits of the inputs from registers such as `a32` and `c1`, and
/// write one such as `d16`. They may use `q` as a second predicate.
#[derive(Default)]
pub struct Forms(Vec<Form>);

pub fn mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// An integer type.
#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub bits: u32,
    pub signed: bool,
}

impl Int {
    /// Both types of each width.
    pub fn all(widths: &[u32]) -> impl Iterator<Item = Self> {
        widths.iter().flat_map(|&bits| [false, true].map(|signed| Self { bits, signed }))
    }

    pub fn value(self, bits: u64) -> i128 {
        let value = i128::from(bits & mask(self.bits));
        if self.signed && value >> (self.bits - 1) == 1 { value - (1 << self.bits) } else { value }
    }

    pub fn clamp(self, value: i128) -> i128 {
        let least = if self.signed { -(1 << (self.bits - 1)) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1)
    }
}

impl std::fmt::Display for Int {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.signed { 's' } else { 'u' }, self.bits)
    }
}

/// Applies `op` to each of `count` lanes of the inputs.
pub fn lanewise(row: Row, count: u32, bits: u32, op: impl Fn(Row) -> u64) -> u64 {
    let lane = |at| (op(row.map(|input| (input >> at) & mask(bits))) & mask(bits)) << at;
    (0..count).map(|index| lane(index * bits)).sum()
}

/// Small counts, and the ends of every width's range.
pub fn integer_edges() -> Vec<u64> {
    let ends = [7, 8, 15, 16, 23, 31, 32, 63].into_iter().flat_map(|at| [1 << at, (1 << at) - 1]);
    let others = [0, 1, 2, 5, 8, 16, 24, 31, 32, 33, 63, 64, 0x1234_5678_9abc_def0, 0x807f_ff01];
    ends.chain(others).chain([-1i64, -2, -7, -128, -32768, -(1 << 31)].map(|n| n as u64)).collect()
}

impl Forms {
    pub fn add(&mut self, text: impl Into<String>, reference: impl Fn(Row) -> u64 + 'static) {
        self.0.push(Form { text: text.into(), nans: None, reference: Box::new(reference) });
    }

    pub fn add_float(
        &mut self,
        text: String,
        lanes: Format,
        reference: impl Fn(Row) -> u64 + 'static,
    ) {
        self.0.push(Form { text, nans: Some(lanes), reference: Box::new(reference) });
    }

    /// Tries all pairs of `edges` as `a` and `b`, then random bits.
    pub fn check(self, edges: &[u64]) {
        assert!(edges.len().pow(2) < ROWS);
        let mut random = fastrand::Rng::with_seed(1);
        let mut rows = Vec::new();
        for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
            let [c, e] = [(); 2].map(|()| edges[random.usize(..edges.len())]);
            rows.push([a, b, c, e]);
        }
        rows.resize_with(ROWS, || [(); 4].map(|()| random.u64(..)));
        self.check_rows(&rows);
    }

    /// There must be a multiple of 256 rows.
    pub fn check_rows(self, rows: &[Row]) {
        let mut failures = Vec::new();
        for forms in self.0.chunks(FORMS_IN_KERNEL) {
            let mut data = rows.concat();
            data.resize(rows.len() * (4 + forms.len()), 0);
            let kernel = Kernel::new(&kernel_text(forms, rows.len()), "k");
            kernel.run(grid(rows.len() as u32 / 256, 256), [array(&mut data)]);
            for (form, results) in forms.iter().zip(data.chunks(rows.len()).skip(4)) {
                failures
                    .extend(rows.iter().zip(results).find_map(|(&row, &got)| form.fault(row, got)));
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

impl Form {
    fn width(&self) -> u32 {
        let mut widths = WIDTHS.into_iter().rev();
        widths.find(|width| self.text.contains(&format!(" d{width}"))).expect("a destination")
    }

    fn fault(&self, row: Row, got: u64) -> Option<String> {
        let expected = (self.reference)(row) & mask(self.width());
        let differs_beyond_nans = |format: Format| {
            let count = self.width() / format.bits();
            let differs =
                |[x, y, ..]: Row| x != y && !(format.value(x).is_nan() && format.value(y).is_nan());
            lanewise([got, expected, 0, 0], count, format.bits(), |row| differs(row).into()) != 0
        };
        (got != expected && self.nans.is_none_or(differs_beyond_nans))
            .then(|| format!("`{}` of {row:x?} gave {got:#x}, not {expected:#x}", self.text))
    }
}

fn kernel_text(forms: &[Form], rows: usize) -> String {
    let mut body = ".reg .pred a1, b1, c1, e1, d1, q;".to_owned();
    for width in &WIDTHS[1..] {
        write!(body, ".reg .b{width} a{width}, b{width}, c{width}, e{width}, d{width};").unwrap();
    }
    body += "mov.u32 %r0, %ctaid.x; mad.lo.u32 t, %r0, 256, t; mad.wide.u32 mine, t, 32, data;";
    for (index, name) in ["a", "b", "c", "e"].into_iter().enumerate() {
        writeln!(
            body,
            "ld.global.b64 {name}64, [mine + {index} * 8]; cvt.u32.u64 {name}32, {name}64;
            cvt.u16.u64 {name}16, {name}64; cvt.u8.u64 {name}8, {name}64;
            and.b32 %r0, {name}32, 1; setp.ne.b32 {name}1, %r0, 0;"
        )
        .unwrap();
    }
    body += "mad.wide.u32 mine, t, 8, data;";
    for (index, form) in forms.iter().enumerate() {
        let widen = match form.width() {
            1 => "selp.u64 d64, 1, 0, d1".to_owned(),
            width => format!("cvt.u64.u{width} d64, d{width}"),
        };
        let offset = (4 + index) * rows * 8;
        writeln!(body, "{}; {widen}; st.global.b64 [mine + {offset}], d64;", form.text).unwrap();
    }
    module("", &body)
}
