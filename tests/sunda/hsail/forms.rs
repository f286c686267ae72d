//! Runs many forms of instructions on awkward values, and compares each with a reference.

use std::fmt::{self, Write};

use super::HEADER;
use crate::support::{Kernel, array, grid};

const ROWS: usize = 160;
const FORMS_PER_KERNEL: usize = 24;
/// The sources, and last the destination's old value.
const SLOTS: usize = 5;

/// A type as it is spelled: its letter, the bits of an element, and the number of those.
#[derive(Clone, Copy, PartialEq)]
pub struct Ty(pub char, pub u32, pub u32);

pub fn types(names: &str) -> impl Iterator<Item = Ty> {
    names.split_whitespace().map(ty)
}

pub fn ty(name: &str) -> Ty {
    let (bits, lanes) = name[1..].split_once('x').unwrap_or((&name[1..], "1"));
    Ty(name.chars().next().unwrap(), bits.parse().unwrap(), lanes.parse().unwrap())
}

pub const WORDS: &str = "u32 s32 u64 s64";
pub const FLOATS: &str = "f16 f32 f64";
pub const PACKED_FLOATS: &str = "f16x2 f16x4 f16x8 f32x2 f32x4 f64x2";
pub const PACKED_INTEGERS: &str = "u8x4 u8x8 u8x16 u16x2 u16x4 u16x8 u32x2 u32x4 u64x2 \
                                   s8x4 s8x8 s8x16 s16x2 s16x4 s16x8 s32x2 s32x4 s64x2";

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)?;
        if self.2 > 1 { write!(f, "x{}", self.2) } else { Ok(()) }
    }
}

impl Ty {
    pub fn bits(self) -> u32 {
        self.1 * self.2
    }

    /// The bits of one element.
    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.1)
    }

    /// The number that an integer element stands for.
    pub fn number(self, bits: u128) -> i128 {
        let unused = 128 - self.1;
        if self.0 == 's' {
            (bits << unused) as i128 >> unused
        } else {
            (bits & self.mask()) as i128
        }
    }

    pub fn clamp(self, number: i128) -> i128 {
        let least = if self.0 == 's' { -1 << (self.1 - 1) } else { 0 };
        number.clamp(least, least + self.mask() as i128)
    }

    pub fn split(self, bits: u128) -> Vec<u128> {
        (0..self.2).map(|lane| bits >> (lane * self.1) & self.mask()).collect()
    }

    pub fn join(self, elements: impl IntoIterator<Item = u128>) -> u128 {
        (0..).zip(elements).map(|(lane, bits)| (bits & self.mask()) << (lane * self.1)).sum()
    }

    /// The least normal float, and infinity.
    pub fn float_bounds(self) -> (u128, u128) {
        let normal = 1 << [10, 23, 52][self.1.ilog2() as usize - 4];
        (normal, (self.mask() >> 1) + 1 - normal)
    }

    pub fn is_nan(self, bits: u128) -> bool {
        self.0 == 'f' && bits & (self.mask() >> 1) > self.float_bounds().1
    }

    fn awkward_element(self, rng: &mut fastrand::Rng) -> u128 {
        let (top, any, near) = (1u128 << (self.1 - 1), rng.u128(..), rng.u128(..3));
        if self.0 != 'f' {
            let choices = [near, !near, top + near, top.wrapping_sub(near), any % 70, any, any];
            return rng.choice(choices).unwrap() & self.mask();
        }
        let (normal, infinite) = self.float_bounds();
        let one = (top >> 1) - normal;
        let scaled = (one + rng.u128(..66) * normal - normal).min(infinite);
        let magnitudes = [
            near,
            normal - 1 + near,
            infinite - 1 + near,
            infinite + normal / 2,
            scaled - 1 + near,
            one + any % 16 * (normal / 4),
            one - normal * 2 + any % (normal * 12),
            any % (normal * 3),
            any % infinite,
        ];
        rng.choice(magnitudes).unwrap() | (any & top)
    }

    fn register(self, number: usize) -> String {
        let bank = match self.bits() {
            1 => 'c',
            64 => 'd',
            128 => 'q',
            _ => 's',
        };
        format!("${bank}{number}")
    }

    fn carrier(self) -> String {
        if self.bits() == 128 { "b128".into() } else { format!("u{}", self.bits().max(32)) }
    }
}

type Reference = Box<dyn Fn([u128; SLOTS]) -> Option<u128>>;

pub struct Form {
    name: String,
    to: Ty,
    from: Vec<Ty>,
    constant: Option<u32>,
    is_bitwise: bool,
    /// Gives nothing where the result is undefined.
    reference: Reference,
}

impl Form {
    pub fn new(
        name: String,
        to: Ty,
        from: &[Ty],
        reference: impl Fn([u128; SLOTS]) -> Option<u128> + 'static,
    ) -> Self {
        let (from, reference) = (from.to_vec(), Box::new(reference));
        Self { name, to, from, constant: None, is_bitwise: false, reference }
    }

    /// `control` has a letter for each source: `p` to go element by element, or `s`.
    pub fn elementwise(
        name: String,
        to: Ty,
        from: Ty,
        control: &'static str,
        reference: impl Fn(&[u128]) -> u128 + 'static,
    ) -> Self {
        Self::new(name, to, &vec![from; control.len()], move |row| {
            let mut result = to.split(row[SLOTS - 1]);
            for lane in 0..if control.contains('p') { result.len() } else { 1 } {
                let pick = |(letter, bits)| from.split(bits)[if letter == 'p' { lane } else { 0 }];
                result[lane] = reference(&control.chars().zip(row).map(pick).collect::<Vec<_>>());
            }
            Some(to.join(result))
        })
    }

    /// A NaN's bits matter too.
    pub fn bitwise(self) -> Self {
        Self { is_bitwise: true, ..self }
    }

    /// A last operand, after the registers.
    pub fn with_constant(self, constant: u32) -> Self {
        Self { constant: Some(constant), ..self }
    }

    fn slots(&self) -> impl Iterator<Item = (usize, Ty)> {
        self.from.iter().copied().enumerate().chain([(SLOTS - 1, self.to)])
    }

    fn write(&self, text: &mut String, start: usize) -> fmt::Result {
        for (slot, ty) in self.slots() {
            let register = if ty.1 == 1 { "$s7".into() } else { ty.register(slot) };
            writeln!(text, "ld_global_{} {register}, [$d9+{}];", ty.carrier(), start + slot * 16)?;
            if ty.1 == 1 {
                writeln!(text, "cvt_b1_u32 $c{slot}, $s7;")?;
            }
        }
        let mut result = self.to.register(SLOTS - 1);
        let sources = self.from.iter().enumerate().map(|(slot, ty)| ty.register(slot));
        let sources: Vec<_> = sources.chain(self.constant.map(|it| it.to_string())).collect();
        writeln!(text, "{} {result}, {};", self.name, sources.join(", "))?;
        if self.to.1 == 1 {
            writeln!(text, "cvt_u32_b1 $s7, {};", std::mem::replace(&mut result, "$s7".into()))?;
        }
        writeln!(text, "st_global_{} {result}, [$d9+{start}];", self.to.carrier())
    }

    fn check(&self, row: [u128; SLOTS], found: u128) {
        let (to, Some(expected)) = (self.to, (self.reference)(row)) else { return };
        let (to, expected) = match to {
            // A small integer fills its register.
            Ty('u' | 's', 8 | 16, 1) => (ty("u32"), to.number(expected) as u128),
            _ => (to, expected),
        };
        let agree = |(a, b)| a == b || (!self.is_bitwise && to.is_nan(a) && to.is_nan(b));
        let is_right = to.split(expected).into_iter().zip(to.split(found)).all(agree);
        assert!(is_right, "{} of {row:x?} gives {found:x}, not {expected:x}", self.name);
    }
}

/// Each control in turn, and the modifier that spells it for the type.
pub fn control(ty: Ty, sources: usize, turn: usize) -> (&'static str, String) {
    let control = match sources {
        _ if ty.2 == 1 => return (&"ppp"[..sources], String::new()),
        1 => ["p", "s"][turn % 2],
        _ => ["pp", "ps", "sp", "ss"][turn % 4],
    };
    (control, format!("_{control}"))
}

pub fn check_all(forms: &[Form]) {
    assert!(!forms.is_empty());
    let mut rng = fastrand::Rng::with_seed(1);
    for forms in forms.chunks(FORMS_PER_KERNEL) {
        let stride = forms.len() * SLOTS * 16;
        let mut text = format!(
            "{HEADER} kernel &k(kernarg_u64 %data) {{ ld_kernarg_u64 $d8, [%data];
             workitemabsid_u64 $d9, 0; mad_u64 $d9, $d9, {stride}, $d8;"
        );
        for (index, form) in forms.iter().enumerate() {
            form.write(&mut text, index * SLOTS * 16).unwrap();
        }
        let mut rows = vec![[0; SLOTS]; ROWS * forms.len()];
        for (row, form) in rows.iter_mut().zip(forms.iter().cycle()) {
            for (slot, ty) in form.slots() {
                row[slot] = ty.join((0..ty.2).map(|_| ty.awkward_element(&mut rng)));
            }
        }
        let mut results = rows.clone();
        Kernel::new(&(text + "};"), "k").run(grid(ROWS as u32, 1), [array(&mut results)]);
        for ((row, result), form) in rows.into_iter().zip(results).zip(forms.iter().cycle()) {
            form.check(row, result[0]);
        }
    }
}
