//! CUDA's `vprintf`.
//!
//! Arguments lie packed at their natural alignment, promoted as in C: at least an `int` or a
//! `double`. A conversion that C does not define, or `%n`, is printed as it stands.

use fish_printf::{Arg, printf_c_locale};

/// One call prints no more than this; the rest is dropped.
pub const MAX_OUTPUT: usize = 1 << 20;

/// The memory of the thread that prints, by generic address.
pub trait KernelMemory {
    type Error;

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Self::Error>;

    /// The size of a pointer, a `long` and a `size_t`.
    fn pointer_bytes(&self) -> u64 {
        8
    }

    /// The bytes before a NUL, or the first `limit` of them.
    fn read_string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>, Self::Error> {
        let mut text = Vec::new();
        let mut byte = [0];
        while text.len() < limit {
            self.read(address.wrapping_add(text.len() as u64), &mut byte)?;
            if byte == [0] {
                break;
            }
            text.extend(byte);
        }
        Ok(text)
    }
}

/// Gives the text, and what CUDA returns: the number of arguments used.
pub fn format<M: KernelMemory>(
    format: &[u8],
    memory: &mut M,
    arguments: u64,
) -> Result<(Vec<u8>, i32), M::Error> {
    let mut printer = Printer { memory, arguments, offset: 0, used: 0, text: Vec::new() };
    let mut rest = format;
    while let Some(percent) = memchr::memchr(b'%', rest)
        && printer.text.len() < MAX_OUTPUT
    {
        printer.text.extend(&rest[..percent]);
        rest = &rest[percent + 1..];
        match Conversion::parse(&mut rest) {
            Some(conversion) => printer.print(conversion)?,
            None => printer.text.push(b'%'),
        }
    }
    printer.text.extend(rest);
    printer.text.truncate(MAX_OUTPUT);
    Ok((printer.text, printer.used))
}

/// `%[flags][width][.precision][length]letter`
struct Conversion<'f> {
    flags: &'f [u8],
    width: &'f [u8],
    precision: Option<&'f [u8]>,
    length: &'f [u8],
    letter: u8,
}

impl<'f> Conversion<'f> {
    /// Advances `text` only if it starts with a conversion.
    fn parse(text: &mut &'f [u8]) -> Option<Self> {
        let rest = &mut { *text };
        let flags = take_any(rest, b"#0-+ ");
        let width = take_count(rest);
        let precision = take_one(rest, b".").map(|_| take_count(rest));
        let length = take_any(rest, b"hljztL");
        let letter = take_one(rest, b"diouxXcspeEfFgGaA%")?;
        *text = rest;
        Some(Self { flags, width, precision, length, letter })
    }
}

fn take_any<'f>(text: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

fn take_one(text: &mut &[u8], set: &[u8]) -> Option<u8> {
    let (&first, rest) = text.split_first().filter(|(first, _)| set.contains(first))?;
    *text = rest;
    Some(first)
}

fn take_count<'f>(text: &mut &'f [u8]) -> &'f [u8] {
    if take_one(text, b"*").is_some() { b"*" } else { take_any(text, b"0123456789") }
}

struct Printer<'a, M> {
    memory: &'a mut M,
    arguments: u64,
    offset: u64,
    used: i32,
    text: Vec<u8>,
}

impl<M: KernelMemory> Printer<'_, M> {
    fn print(&mut self, conversion: Conversion) -> Result<(), M::Error> {
        let Conversion { flags, length, letter, .. } = conversion;
        let width = self.count(conversion.width)?;
        let precision = conversion.precision.map(|count| self.count(count)).transpose()?;
        let precision = precision.and_then(|count| usize::try_from(count).ok());
        let left = flags.contains(&b'-') || width < 0;
        let width = width.unsigned_abs() as usize;
        let pointer_bytes = self.memory.pointer_bytes();
        let body = match letter {
            b'%' => b"%".to_vec(),
            b'c' => vec![self.argument(4)? as u8],
            b's' => match self.argument(pointer_bytes)? {
                0 => b"(null)".to_vec(),
                address => self.memory.read_string(address, precision.unwrap_or(MAX_OUTPUT))?,
            },
            b'p' => match self.argument(pointer_bytes)? {
                0 => b"(nil)".to_vec(),
                address => format!("{address:#x}").into_bytes(),
            },
            _ => {
                let flags = flags.escape_ascii().to_string() + if left { "-" } else { "" };
                let precision = precision.map(|digits| format!(".{digits}")).unwrap_or_default();
                let pattern = format!("%{flags}*{precision}{}", char::from(letter));
                let mut operands = [Arg::UInt(width as u64), self.number(letter, length)?];
                let mut number = String::new();
                printf_c_locale(&mut number, pattern.as_str(), &mut operands)
                    .expect("the pattern is valid and fits its operands");
                number.into_bytes()
            }
        };
        let padding = vec![b' '; width.saturating_sub(body.len())];
        self.text.extend(if left { [body, padding] } else { [padding, body] }.concat());
        Ok(())
    }

    fn number(&mut self, letter: u8, length: &[u8]) -> Result<Arg<'static>, M::Error> {
        if !b"diouxX".contains(&letter) {
            return Ok(Arg::Float(f64::from_bits(self.argument(8)?)));
        }
        let bytes = match length {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            b"l" | b"z" | b"t" => self.memory.pointer_bytes(),
            _ => 8,
        };
        let unused = 64 - 8 * bytes;
        let high = self.argument(bytes.max(4))? << unused;
        let is_signed = b"di".contains(&letter);
        Ok(if is_signed { Arg::SInt(high as i64 >> unused, 64) } else { Arg::UInt(high >> unused) })
    }

    /// A width or precision, no larger than could be printed.
    fn count(&mut self, digits: &[u8]) -> Result<i64, M::Error> {
        let most = MAX_OUTPUT as i64;
        Ok(match digits {
            b"*" => i64::from(self.argument(4)? as i32).clamp(-most, most),
            _ => digits.iter().fold(0, |n, digit| most.min(n * 10 + i64::from(digit - b'0'))),
        })
    }

    fn argument(&mut self, bytes: u64) -> Result<u64, M::Error> {
        let offset = self.offset.next_multiple_of(bytes);
        let mut word = [0; 8];
        self.memory.read(self.arguments.wrapping_add(offset), &mut word[..bytes as usize])?;
        self.offset = offset + bytes;
        self.used += 1;
        Ok(u64::from_le_bytes(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Arguments start at address 16, after a string at address 8.
    struct Bytes(Vec<u8>);

    impl KernelMemory for Bytes {
        type Error = u64;

        fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), u64> {
            let source = self.0.get(address as usize..).and_then(|rest| rest.get(..bytes.len()));
            bytes.copy_from_slice(source.ok_or(address)?);
            Ok(())
        }
    }

    const STRING: [u8; 8] = 8u64.to_le_bytes();

    fn print(pattern: &str, arguments: &[&[u8]]) -> Result<(String, i32), u64> {
        let mut memory = b"........caf\xc3\xa9\0..".to_vec();
        for argument in arguments {
            memory.resize(memory.len().next_multiple_of(argument.len()), 0xee);
            memory.extend(*argument);
        }
        let (text, used) = format(pattern.as_bytes(), &mut Bytes(memory), 16)?;
        Ok((String::from_utf8(text).unwrap(), used))
    }

    #[test]
    fn integers_follow_c() {
        for (pattern, number, expected) in [
            ("%d", -5, "-5"),
            ("%u", -1, "4294967295"),
            ("%+05i|", 42, "+0042|"),
            ("%-5d|", 42, "42   |"),
            ("% .4d", 42, " 0042"),
            ("%#x", 255, "0xff"),
            ("%08X", -2, "FFFFFFFE"),
            ("%#o", 8, "010"),
            ("%hhd", 0x1ff, "-1"),
            ("%hu", -1, "65535"),
            ("%.0d", 0, ""),
            ("%3c", 65, "  A"),
        ] {
            assert_eq!(print(pattern, &[&i32::to_le_bytes(number)]), Ok((expected.into(), 1)));
        }
    }

    #[test]
    fn floats_follow_c() {
        for (pattern, number, expected) in [
            ("%f", 1.5, "1.500000"),
            ("%8.2lf", -2.345, "   -2.35"),
            ("%.0f", 2.5, "2"),
            ("%e", 12345.678, "1.234568e+04"),
            ("%g", 0.00001234, "1.234e-05"),
            ("%G", 100000.0, "100000"),
            ("%a", 0.75, "0x1.8p-1"),
            ("%f", f64::NEG_INFINITY, "-inf"),
            ("%5F", f64::NAN, "  NAN"),
        ] {
            assert_eq!(print(pattern, &[&f64::to_le_bytes(number)]), Ok((expected.into(), 1)));
        }
    }

    #[test]
    fn arguments_are_aligned_and_counted() {
        let [seven, minus_six] = [7, -6].map(i32::to_le_bytes);
        let arguments: [&[u8]; 6] =
            [&seven, &i64::MIN.to_le_bytes(), &minus_six, &STRING, &STRING, &STRING];
        let expected = "7 -9223372036854775808 café | caf 0x8 100%";
        assert_eq!(print("%d %lld %*s| %.3s %p 100%%", &arguments), Ok((expected.into(), 6)));
    }

    #[test]
    fn undefined_conversions_stay_as_they_are() {
        assert_eq!(print("%n %5y %", &[]), Ok(("%n %5y %".into(), 0)));
        assert_eq!(print("%s %p", &[&[0; 8], &[0; 8]]), Ok(("(null) (nil)".into(), 2)));
    }

    #[test]
    fn unreadable_memory_is_an_error() {
        assert_eq!(print("%d", &[]), Err(16));
        assert_eq!(print("%s", &[&99u64.to_le_bytes()]), Err(99));
    }

    #[test]
    fn output_is_bounded() {
        let one = 1f64.to_le_bytes();
        for pattern in ["%99999999999999999999f%f", "%.99999999999f%f", "%#.9999999g", "%.9999999a"]
        {
            assert_eq!(print(pattern, &[&one, &one]).unwrap().0.len(), MAX_OUTPUT);
        }
    }
}
