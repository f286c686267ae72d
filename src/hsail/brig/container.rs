//! The sections of a BRIG file, and checked reads of their entries.

use super::{Result, damaged};
use crate::hsail::limits;
use crate::hsail::types::Ty;

const HEADER_BYTES: u64 = 104;

/// A range of the file. A field is named by its offset from the start of the range.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Entry<'a> {
    fn part(self, start: u64, length: u64) -> Option<Self> {
        let bytes = self.bytes.get(start.try_into().ok()?..)?.get(..length.try_into().ok()?)?;
        Some(Self { bytes, position: self.position + start as usize })
    }

    fn field<const N: usize>(self, at: usize) -> Result<[u8; N]> {
        match self.bytes.get(at..).and_then(<[u8]>::first_chunk) {
            Some(&field) => Ok(field),
            None => damaged(self.position, "the entry is too short"),
        }
    }

    pub fn u8(self, at: usize) -> Result<u8> {
        self.field(at).map(u8::from_le_bytes)
    }

    pub fn u16(self, at: usize) -> Result<u16> {
        self.field(at).map(u16::from_le_bytes)
    }

    pub fn u32(self, at: usize) -> Result<u32> {
        self.field(at).map(u32::from_le_bytes)
    }

    pub fn u64(self, at: usize) -> Result<u64> {
        self.field(at).map(u64::from_le_bytes)
    }

    pub fn size(self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn kind(self) -> u16 {
        self.u16(2).unwrap_or(0)
    }

    /// The word that a byte numbers. A dash stands for no word.
    pub fn word(self, at: usize, words: &'static str) -> Result<&'static str> {
        let number = self.u8(at)?;
        match words.split(' ').nth(number.into()) {
            Some(word) => Ok(word.trim_start_matches('-')),
            None => damaged(self.position + at, format!("{number} is no value of this field")),
        }
    }

    pub fn alignment(self, at: usize) -> Result<&'static str> {
        self.word(at, "1 1 2 4 8 16 32 64 128 256")
    }

    /// The type, and whether it is that of an array's elements.
    pub fn ty(self, at: usize) -> Result<(Ty, bool)> {
        let code = self.u16(at)?;
        let element = Ty::SCALARS.get(usize::from(code & 0x1f).wrapping_sub(1)).copied();
        let ty = match code >> 5 & 3 {
            0 => element,
            size => element.and_then(|element| element.packed_in(16 << size)),
        };
        match ty.filter(|_| code < 0x100) {
            Some(ty) => Ok((ty, code & 0x80 != 0)),
            None => damaged(self.position + at, format!("{code:#x} is not a type")),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Container<'a> {
    data: Entry<'a>,
    code: Entry<'a>,
    operands: Entry<'a>,
    first_entry: u32,
}

impl<'a> Container<'a> {
    pub fn open(file: &'a [u8], start: usize) -> Result<Self> {
        let rest = Entry { bytes: &file[start..], position: start };
        let Some(module) = rest.u64(16).ok().and_then(|size| rest.part(0, size.max(HEADER_BYTES)))
        else {
            return damaged(file.len(), "the file ends before the module does");
        };
        let (major, minor) = (module.u32(8)?, module.u32(12)?);
        if major != 1 {
            return damaged(start + 8, format!("version {major}.{minor} is not supported; 1.0 is"));
        }
        let Some(index) = module.part(module.u64(96)?, 24) else {
            return damaged(start + 96, "the index of sections lies outside the module");
        };
        let [data, code, operands] = [0, 8, 16].map(|at| {
            let offset = index.u64(at)?;
            let size = module.part(offset, 16).and_then(|header| header.u64(0).ok());
            match size.and_then(|size| module.part(offset, size.max(16))) {
                Some(section) => Ok(section),
                None => damaged(index.position + at, "the section lies outside the module"),
            }
        });
        let (data, code, operands) = (data?, code?, operands?);
        Ok(Self { data, code, operands, first_entry: code.u32(8)? })
    }

    pub fn first_entry(self) -> u32 {
        self.first_entry
    }

    pub fn code_end(self) -> u32 {
        self.code.size()
    }

    /// The entry that follows another.
    pub fn code(self, offset: u32) -> Result<Entry<'a>> {
        entry(self.code, offset, self.code.position + offset.min(self.code_end()) as usize)
    }

    pub fn directive(self, offset: u32, referrer: Entry) -> Result<Entry<'a>> {
        entry(self.code, offset, referrer.position)
    }

    pub fn operand(self, offset: u32, referrer: Entry) -> Result<Entry<'a>> {
        entry(self.operands, offset, referrer.position)
    }

    /// The data that a field refers to.
    pub fn data(self, referrer: Entry, at: usize) -> Result<&'a [u8]> {
        let offset = referrer.u32(at)?;
        let length = self.data.u32(offset as usize).ok();
        match length.and_then(|length| self.data.part(u64::from(offset) + 4, length.into())) {
            _ if offset == 0 => Ok(&[]),
            Some(data) => Ok(data.bytes),
            None => damaged(referrer.position + at, "the data lies outside its section"),
        }
    }

    /// The offsets that a field refers to.
    pub fn list(self, referrer: Entry, at: usize) -> Result<impl Iterator<Item = u32> + use<'a>> {
        Ok(self.data(referrer, at)?.as_chunks().0.iter().copied().map(u32::from_le_bytes))
    }

    /// A directive's name, which must be one token. A signature's parameters have none.
    pub fn name(self, directive: Entry) -> Result<&'a str> {
        let is_name = |name: &&str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
            let rest = name.strip_prefix(['&', '%', '@']);
            name.is_empty() || rest.is_some_and(|rest| rest.chars().all(is_plain))
        };
        let bytes = Some(self.data(directive, 4)?).filter(|it| it.len() <= limits::TOKEN_BYTES);
        let name = bytes.and_then(|bytes| str::from_utf8(bytes).ok()).filter(is_name);
        name.map_or_else(|| damaged(directive.position + 4, "expected a name"), Ok)
    }

    /// The file that a `loc` names, as it may stand between quotes.
    pub fn file(self, directive: Entry) -> Result<String> {
        Ok(String::from_utf8_lossy(self.data(directive, 4)?).escape_debug().to_string())
    }
}

fn entry<'a>(section: Entry<'a>, offset: u32, blamed: usize) -> Result<Entry<'a>> {
    let size = section.u16(offset as usize).ok().filter(|&size| size >= 4 && size % 4 == 0);
    match size.and_then(|size| section.part(offset.into(), size.into())) {
        Some(entry) if offset != 0 => Ok(entry),
        _ => damaged(blamed, "an entry has a bad size, or lies outside its section"),
    }
}
