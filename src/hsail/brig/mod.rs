//! Turns BRIG 1.0 into the text of the same module.
//!
//! Each line ends in a comment with its entry's position in the file. This checks the container
//! and leaves the rules of the language to the parser and the lowering.

mod container;
mod instruction;
mod operand;

use self::container::{Container, Entry};
use super::limits;
use super::types::Segment;
use crate::ir::Location;

const MAGIC: &[u8] = b"HSA BRIG";
/// Entries may share their operands, so a small file could ask for any amount of text.
const MAX_EXPANSION: usize = 256;

const CONTROLS: &str = "- enablebreakexceptions enabledetectexceptions maxdynamicgroupsize \
    maxflatgridsize maxflatworkgroupsize requireddim requiredgridsize requiredworkgroupsize \
    requirenopartialworkgroups";

#[derive(Debug, thiserror::Error)]
#[error("damaged BRIG at byte {offset}: {problem}")]
pub struct DamagedBrig {
    pub offset: usize,
    problem: String,
}

impl DamagedBrig {
    /// A binary file is one line, with a column for each byte.
    pub fn location(&self) -> Location {
        Location { line: 1, column: self.offset as u32 + 1, ..Location::default() }
    }
}

type Result<T> = std::result::Result<T, DamagedBrig>;

fn damaged<T>(offset: usize, problem: impl Into<String>) -> Result<T> {
    Err(DamagedBrig { offset, problem: problem.into() })
}

/// Where BRIG starts in a file that holds it bare or in ELF.
pub fn find_brig(file: &[u8]) -> Option<usize> {
    let searched = if file.starts_with(b"\x7fELF") { file } else { file.get(..MAGIC.len())? };
    memchr::memmem::find(searched, MAGIC)
}

/// `start` is what [`find_brig`] gave.
pub fn disassemble(file: &[u8], start: usize) -> Result<String> {
    let container = Container::open(file, start)?;
    let most = file.len().saturating_mul(MAX_EXPANSION).min(limits::MODULE_BYTES);
    let mut listing = Listing { container, text: String::new(), most, is_in_body: false };
    let (mut at, mut body_end) = (container.first_entry(), None);
    while at < container.code_end() {
        let entry = container.code(at)?;
        at += entry.size();
        if let Kind::FUNCTION..=Kind::KERNEL | Kind::SIGNATURE = entry.kind() {
            body_end = listing.executable(entry, &mut at)?;
            listing.is_in_body = body_end.is_some();
        } else {
            listing.statement(entry)?;
        }
        if body_end.take_if(|&mut end| end <= at).is_some() {
            listing.is_in_body = false;
            listing.write(entry, "};\n")?;
        }
    }
    match super::is_hsail(&listing.text) {
        true => Ok(listing.text),
        false => damaged(start, "the code does not begin with a module directive"),
    }
}

/// The kinds of the entries in the code section.
struct Kind;

impl Kind {
    const PADDING: u16 = 0;
    const ARG_BLOCK_END: u16 = 0x1000;
    const ARG_BLOCK_START: u16 = 0x1001;
    const COMMENT: u16 = 0x1002;
    const CONTROL: u16 = 0x1003;
    const EXTENSION: u16 = 0x1004;
    const FBARRIER: u16 = 0x1005;
    const FUNCTION: u16 = 0x1006;
    const INDIRECT_FUNCTION: u16 = 0x1007;
    const KERNEL: u16 = 0x1008;
    const LABEL: u16 = 0x1009;
    const LOC: u16 = 0x100a;
    const MODULE: u16 = 0x100b;
    const PRAGMA: u16 = 0x100c;
    const SIGNATURE: u16 = 0x100d;
    const VARIABLE: u16 = 0x100e;
}

struct Listing<'a> {
    container: Container<'a>,
    text: String,
    most: usize,
    is_in_body: bool,
}

impl<'a> Listing<'a> {
    fn write(&mut self, entry: Entry, text: &str) -> Result<()> {
        if self.text.len() + text.len() > self.most {
            return damaged(entry.position, format!("its text is longer than {} bytes", self.most));
        }
        self.text.push_str(text);
        Ok(())
    }

    fn end_line(&mut self, entry: Entry, ending: &str) -> Result<()> {
        self.write(entry, &format!("{ending} // byte {}\n", entry.position))
    }

    fn statement(&mut self, entry: Entry<'a>) -> Result<()> {
        if let Kind::PADDING | Kind::COMMENT | Kind::PRAGMA | Kind::EXTENSION = entry.kind() {
            return Ok(());
        }
        self.write(entry, if self.is_in_body { "    " } else { "" })?;
        let (text, ending) = match entry.kind() {
            Kind::ARG_BLOCK_START => (String::new(), "{"),
            Kind::ARG_BLOCK_END => (String::new(), "}"),
            Kind::LABEL => (self.container.name(entry)?.to_owned(), ":"),
            Kind::FBARRIER => {
                let name = self.container.name(entry)?;
                (format!("{}fbarrier {name}", linkage(entry, 8)?), ";")
            }
            Kind::MODULE => {
                let (name, major, minor) =
                    (self.container.name(entry)?, entry.u32(8)?, entry.u32(12)?);
                let options = [(16, "base full"), (17, "small large"), (18, "- default near zero")];
                let [profile, model, rounding] = options.map(|(at, names)| entry.word(at, names));
                (
                    format!(
                        "module {name}:{major}:{minor}:${}:${}:${}",
                        profile?, model?, rounding?
                    ),
                    ";",
                )
            }
            Kind::LOC => {
                (format!("loc {} \"{}\"", entry.u32(8)?, self.container.file(entry)?), ";")
            }
            Kind::CONTROL => {
                self.write(entry, entry.word(4, CONTROLS)?)?;
                self.operands(entry, false)?;
                (String::new(), ";")
            }
            Kind::VARIABLE => {
                self.write(entry, linkage(entry, 24)?)?;
                self.variable(entry)?;
                (String::new(), ";")
            }
            _ => {
                self.instruction(entry)?;
                (String::new(), ";")
            }
        };
        self.write(entry, &text)?;
        self.end_line(entry, ending)
    }

    fn variable(&mut self, entry: Entry<'a>) -> Result<()> {
        let (segment, (ty, is_array)) = (segment(entry, 14)?, entry.ty(12)?);
        let (align, name) = (entry.alignment(15)?, self.container.name(entry)?);
        let length = match entry.u64(16)? {
            _ if !is_array => String::new(),
            0 => "[]".into(),
            length => format!("[{length}]"),
        };
        self.write(entry, &format!("align({align}) {segment}_{ty} {name}{length}"))?;
        match entry.u32(8)? {
            0 => Ok(()),
            initializer => self.initializer(self.container.operand(initializer, entry)?),
        }
    }

    /// Reads the parameters, which `at` points to. Gives the end of the body, if there is one.
    fn executable(&mut self, entry: Entry<'a>, at: &mut u32) -> Result<Option<u32>> {
        let (keyword, lists) = match entry.kind() {
            Kind::KERNEL => ("kernel", &[10][..]),
            Kind::FUNCTION => ("function", &[8, 10][..]),
            Kind::INDIRECT_FUNCTION => ("indirect function", &[8, 10][..]),
            _ => ("signature", &[8, 10][..]),
        };
        let (linkage, name) = (linkage(entry, 24)?, self.container.name(entry)?);
        self.write(entry, &format!("{linkage}{keyword} {name}"))?;
        for &count in lists {
            self.write(entry, "(")?;
            for index in 0..entry.u16(count)? {
                let parameter = self.container.code(*at)?;
                if parameter.kind() != Kind::VARIABLE {
                    return damaged(parameter.position, "expected a parameter");
                }
                *at += parameter.size();
                self.write(entry, if index > 0 { ", " } else { "" })?;
                self.variable(parameter)?;
            }
            self.write(entry, ")")?;
        }
        let has_body = linkage.is_empty() && entry.kind() != Kind::SIGNATURE;
        self.end_line(entry, if has_body { " {" } else { ";" })?;
        has_body.then(|| entry.u32(20)).transpose()
    }
}

fn linkage(entry: Entry, flags: usize) -> Result<&'static str> {
    Ok(if entry.u8(flags)? & 1 == 0 { "decl " } else { "" })
}

fn segment(entry: Entry, at: usize) -> Result<Segment> {
    let found = Segment::NAMES.get(usize::from(entry.u8(at)?).wrapping_sub(1));
    found.map_or_else(|| damaged(entry.position + at, "expected a segment"), |named| Ok(named.1))
}
