//! Literals, and their fit to the type that is wanted.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::Parser;
use crate::hsail::lexer::Kind as TokenKind;
use crate::hsail::syntax::Constant;
use crate::hsail::types::{B1, F16, F32, F64, Kind, Ty};
use crate::hsail::{Result, fail};
use crate::ir::{Span, WARP_SIZE};

impl Constant {
    /// Its bits as a `ty`. Only the older dialect converts numbers to floats.
    pub fn fit(self, ty: Ty, is_old: bool, span: Span) -> Result<u128> {
        let is_same_class = |own: Ty| own.is_float() == ty.is_float();
        let bits = match self.ty {
            None if ty == B1 => (self.bits != 0).into(),
            None if !ty.is_scalar_float() => self.bits,
            Some(own)
                if own.bits() == ty.bits()
                    && (is_old || ty.kind == Kind::Bits || is_same_class(own)) =>
            {
                self.bits
            }
            None if is_old => narrow(Double::from_i128(self.bits as i128).value, ty),
            Some(F32) if is_old && ty.is_scalar_float() => {
                narrow(Single::from_bits(self.bits).convert(&mut false).value, ty)
            }
            Some(F64) if is_old && !ty.is_integer() && matches!(ty.bits(), 16 | 32) => {
                narrow(Double::from_bits(self.bits), ty)
            }
            own => {
                let found = own.map_or("an integer".into(), |own| format!("one of type {own}"));
                return fail(span, format!("expected a constant of type {ty}, found {found}"));
            }
        };
        Ok(bits & (u128::MAX >> (128 - ty.bits())))
    }
}

fn narrow(number: Double, ty: Ty) -> u128 {
    match ty.bits() {
        16 => FloatConvert::<Half>::convert(number, &mut false).value.to_bits(),
        32 => FloatConvert::<Single>::convert(number, &mut false).value.to_bits(),
        _ => number.to_bits(),
    }
}

fn float_type(letter: u8) -> Option<Ty> {
    match letter {
        b'h' => Some(F16),
        b'f' => Some(F32),
        b'd' => Some(F64),
        _ => None,
    }
}

/// `text` is in lower case, and has no sign.
fn number(text: &str) -> Option<Constant> {
    if let [b'0', letter, _, ..] = *text.as_bytes()
        && let Some(ty) = float_type(letter)
    {
        let bits = u128::from_str_radix(&text[2..], 16).ok()?;
        return (text.len() as u32 == 2 + ty.bits() / 4).then_some(Constant { ty: Some(ty), bits });
    }
    let (digits, radix, float_marks) = match text.strip_prefix("0x") {
        Some(digits) => (digits, 16, ['.', 'p']),
        None => (text, if text.starts_with('0') { 8 } else { 10 }, ['.', 'e']),
    };
    if !digits.contains(float_marks) {
        return Some(Constant { ty: None, bits: u64::from_str_radix(digits, radix).ok()?.into() });
    }
    let suffix = float_type(text.as_bytes()[text.len() - 1]);
    let text = &text[..text.len() - usize::from(suffix.is_some())];
    let bits = match suffix {
        Some(F16) => text.parse::<Half>().ok()?.to_bits(),
        Some(F32) => text.parse::<Single>().ok()?.to_bits(),
        _ => text.parse::<Double>().ok()?.to_bits(),
    };
    Some(Constant { ty: suffix.or(Some(F64)), bits })
}

impl Parser<'_> {
    pub(super) fn integer(&mut self) -> Result<u64> {
        let span = self.token.span;
        match self.literal()? {
            Constant { ty: None, bits } => Ok(bits as u64),
            _ => fail(span, "expected an integer, found a float"),
        }
    }

    fn literal(&mut self) -> Result<Constant> {
        let is_negative = !self.eat("+") && self.eat("-");
        let parsed = match self.token.kind {
            TokenKind::Number => number(&self.token.text.to_ascii_lowercase()),
            _ => self.at("WAVESIZE").then_some(Constant { ty: None, bits: WARP_SIZE.into() }),
        };
        let Some(Constant { ty, bits }) = parsed else { return self.unexpected("a number") };
        self.advance();
        let bits = match ty {
            _ if !is_negative => bits,
            Some(ty) => bits ^ (1 << (ty.bits() - 1)),
            None => bits.wrapping_neg(),
        };
        Ok(Constant { ty, bits })
    }

    /// Takes the type that begins a constant such as `u8x4(1, 2, 3, 4)`, if one comes next.
    pub(super) fn constant_type(&mut self) -> Option<Ty> {
        let text = self.token.text;
        let ty = Ty::parse(text.strip_prefix('_').filter(|_| self.dialect.is_old).unwrap_or(text))?;
        self.advance();
        Some(ty)
    }

    pub(super) fn constant(&mut self) -> Result<Constant> {
        match self.constant_type() {
            Some(ty) => self.typed_constant(ty),
            None => self.literal(),
        }
    }

    /// The elements in parentheses, the most significant first.
    pub(super) fn typed_constant(&mut self, ty: Ty) -> Result<Constant> {
        let start = self.token.span;
        self.expect("(")?;
        if ty.is_image() {
            // No instruction that could read its properties is supported.
            self.skip_to(")")?;
            self.advance();
            return Ok(Constant { ty: Some(ty), bits: 0 });
        }
        let elements = self.list(")", |parser| {
            let span = parser.token.span;
            parser.literal()?.fit(ty.element(), parser.dialect.is_old, span)
        })?;
        if elements.len() != ty.lanes as usize {
            let (wanted, found) = (ty.lanes, elements.len());
            return fail(
                start,
                format!("a constant of type {ty} has {wanted} values, not {found}"),
            );
        }
        let append = |high: u128, low| high.unbounded_shl(ty.element_bits) | low;
        Ok(Constant { ty: Some(ty), bits: elements.into_iter().fold(0, append) })
    }
}
