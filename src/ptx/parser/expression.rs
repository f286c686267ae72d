//! Literals and constant expressions, evaluated as they are parsed.

use super::Parser;
use crate::ir::WARP_SIZE;
use crate::ptx::lexer::{Kind, Token};
use crate::ptx::syntax::Constant::{self, Double, Signed, Single, Unsigned};
use crate::ptx::{Result, fail};

pub const WARP_SIZE_NAME: &str = "WARP_SZ";

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Constant> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let if_true = self.nested(Self::expression)?;
        self.expect(":")?;
        let if_false = self.nested(Self::expression)?;
        Ok(if condition.float() != 0.0 { if_true } else { if_false })
    }

    pub(super) fn integer_expression(&mut self) -> Result<u64> {
        let span = self.span();
        self.expression()?.integer().map_or_else(|| fail(span, "expected an integer"), Ok)
    }

    /// A literal count, which stands where an expression would swallow what follows.
    pub(super) fn count(&mut self, what: &str, most: u64) -> Result<u64> {
        let token = self.expect_kind(Kind::Number, what)?;
        match literal(token.text).and_then(Constant::integer) {
            Some(count) if count <= most => Ok(count),
            _ => fail(
                token.span,
                format!("expected {what} of at most {most}, found `{:.80}`", token.text),
            ),
        }
    }

    fn binary(&mut self, weakest: u8) -> Result<Constant> {
        let mut left = self.unary()?;
        while let Some(strength) = precedence(self.token.text).filter(|&found| found >= weakest) {
            let operator = self.advance();
            let right = self.nested(|parser| parser.binary(strength + 1))?;
            left = apply(operator, left, right)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Constant> {
        if !matches!(self.token.text, "+" | "-" | "!" | "~" | "(") {
            return self.literal();
        }
        let mut operator = self.advance();
        if operator.text == "(" {
            if !matches!(self.token.text, ".s64" | ".u64") {
                let value = self.nested(Self::expression)?;
                self.expect(")")?;
                return Ok(value);
            }
            operator = self.advance();
            self.expect(")")?;
        }
        let value = self.nested(Self::unary)?;
        Ok(match (operator.text, value, value.integer()) {
            ("+", ..) => value,
            ("-", Single(bits), _) => Single(bits ^ (1 << 31)),
            ("-", Double(value), _) => Double(-value),
            ("-", Unsigned(value), _) => Unsigned(value.wrapping_neg()),
            ("-", Signed(value), _) => Signed(value.wrapping_neg()),
            ("!", _, Some(bits)) => Signed((bits == 0).into()),
            ("~", _, Some(bits)) => Unsigned(!bits),
            (".s64", _, Some(bits)) => Signed(bits as i64),
            (".u64", _, Some(bits)) => Unsigned(bits),
            _ => return fail(operator.span, format!("`{}` takes an integer", operator.text)),
        })
    }

    fn literal(&mut self) -> Result<Constant> {
        let value = match self.token.kind {
            Kind::Number => literal(self.token.text),
            Kind::Dotted => self.token.text.parse().ok().map(Double),
            _ => self.at(WARP_SIZE_NAME).then_some(Signed(WARP_SIZE.into())),
        };
        let Some(value) = value else { return self.expected("a number") };
        self.advance();
        Ok(value)
    }
}

fn literal(text: &str) -> Option<Constant> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'f' | b'F', digits @ ..] if digits.len() == 8 => {
            return u32::from_str_radix(&text[2..], 16).ok().map(Single);
        }
        [b'0', b'd' | b'D', digits @ ..] if digits.len() == 16 => {
            return u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Double);
        }
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Double),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let unsigned = digits.strip_suffix('U');
    let value = u64::from_str_radix(unsigned.unwrap_or(digits), radix).ok()?;
    Some(i64::try_from(value).ok().filter(|_| unsigned.is_none()).map_or(Unsigned(value), Signed))
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => 2,
        "^" => 3,
        "&" => 4,
        "==" | "!=" => 5,
        "<" | ">" | "<=" | ">=" => 6,
        "<<" | ">>" => 7,
        "+" | "-" => 8,
        "*" | "/" | "%" => 9,
        _ => return None,
    })
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Constant> {
    let holds = match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        ">" => a > b,
        "<=" => a <= b,
        ">=" => a >= b,
        _ => return None,
    };
    Some(Signed(holds.into()))
}

fn apply(operator: Token, left: Constant, right: Constant) -> Result<Constant> {
    let (Some(a), Some(b)) = (left.integer(), right.integer()) else {
        let (a, b) = (left.float(), right.float());
        return match operator.text {
            "+" => Ok(Double(a + b)),
            "-" => Ok(Double(a - b)),
            "*" => Ok(Double(a * b)),
            "/" => Ok(Double(a / b)),
            other => compare(other, a, b)
                .map_or_else(|| fail(operator.span, format!("`{other}` takes integers")), Ok),
        };
    };
    let signed = matches!((left, right), (Signed(_), Signed(_)));
    let number = |bits: u64| if signed { i128::from(bits as i64) } else { i128::from(bits) };
    if let Some(truth) = compare(operator.text, number(a), number(b)) {
        return Ok(truth);
    }
    let usual = |bits: u64| if signed { Signed(bits as i64) } else { Unsigned(bits) };
    Ok(match (operator.text, left) {
        ("/" | "%", _) if b == 0 => return fail(operator.span, "division by zero in a constant"),
        ("+", _) => usual(a.wrapping_add(b)),
        ("-", _) => usual(a.wrapping_sub(b)),
        ("*", _) => usual(a.wrapping_mul(b)),
        ("/", _) => usual((number(a) / number(b)) as u64),
        ("%", _) => Signed((a % b) as i64),
        ("<<", Signed(a)) => Signed(a.wrapping_shl(b as u32)),
        ("<<", _) => Unsigned(a.wrapping_shl(b as u32)),
        (">>", Signed(a)) => Signed(a.wrapping_shr(b as u32)),
        (">>", _) => Unsigned(a.wrapping_shr(b as u32)),
        ("&", _) => usual(a & b),
        ("|", _) => usual(a | b),
        ("^", _) => usual(a ^ b),
        ("&&", _) => Signed((a != 0 && b != 0).into()),
        _ => Signed((a != 0 || b != 0).into()),
    })
}
