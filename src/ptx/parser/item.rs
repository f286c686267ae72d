//! What stands at the top level of a module.

use super::Parser;
use super::variable::storage;
use crate::ir::Type;
use crate::ptx::lexer::{Kind, Token};
use crate::ptx::syntax::{Header, Variable};
use crate::ptx::{Result, fail};

pub enum Item<'a> {
    AddressSize(Type),
    File(u64, String),
    /// The new name, then the function that it stands for.
    Alias(Token<'a>, Token<'a>),
    Variables(Vec<Variable<'a>>),
    /// If [`Parser::at_body`], the body follows.
    Function(Header<'a>),
    /// A directive that does not change what the module computes.
    Ignored,
}

impl<'a> Parser<'a> {
    /// The `.version` and `.target` that begin a module. Gives the number of the `sm_` target.
    pub fn preamble(&mut self) -> Result<u32> {
        self.expect(".version")?;
        let number = self.token.text.split_once('.');
        if number.is_none_or(|(major, minor)| major.parse::<u8>().and(minor.parse::<u8>()).is_err())
        {
            return self.expected("a version such as 8.0");
        }
        self.advance();
        self.expect(".target")?;
        self.target()
    }

    fn target(&mut self) -> Result<u32> {
        let span = self.span();
        let mut architecture = None;
        loop {
            let name = self.expect_kind(Kind::Name, "a target such as sm_80")?.text;
            let number = name.strip_prefix("sm_").or(name.strip_prefix("compute_"));
            architecture = architecture
                .or(number.and_then(|number| number.trim_end_matches(['a', 'f']).parse().ok()));
            if !self.eat(",") {
                return architecture
                    .map_or_else(|| fail(span, "expected a target such as sm_80"), Ok);
            }
        }
    }

    /// The next item, or `None` at the end of the module.
    pub fn item(&mut self) -> Result<Option<Item<'a>>> {
        if self.token.kind == Kind::End {
            return Ok(None);
        }
        let is_extern = self.linkage();
        let item = match self.token.text {
            ".entry" | ".func" => Item::Function(self.header()?),
            text if storage(text).is_some() => Item::Variables(self.variables(is_extern)?),
            _ => self.module_directive()?,
        };
        Ok(Some(item))
    }

    fn module_directive(&mut self) -> Result<Item<'a>> {
        if self.eat(".address_size") {
            let ty = match self.token.text {
                "32" => Type::I32,
                "64" => Type::I64,
                _ => return self.expected("an address size of 32 or 64"),
            };
            self.advance();
            return Ok(Item::AddressSize(ty));
        } else if self.eat(".file") {
            return self.file();
        } else if self.eat(".alias") {
            let alias = self.name()?;
            self.expect(",")?;
            let function = self.name()?;
            self.expect(";")?;
            return Ok(Item::Alias(alias, function));
        } else if self.eat(".section") {
            self.advance();
            self.expect("{")?;
            self.skip_group("{", "}")?;
        } else if self.eat(".target") {
            self.target()?;
        } else if self.eat(".loc") {
            self.origin()?;
        } else if !self.pragma()? && !self.eat(";") {
            return self.expected("a kernel, a function, a variable or a directive");
        }
        Ok(Item::Ignored)
    }

    fn file(&mut self) -> Result<Item<'a>> {
        let index = self.count("a file number", u64::MAX)?;
        let mut parts = Vec::new();
        // LLVM may give the directory and the name apart.
        while parts.is_empty() || self.token.kind == Kind::String {
            let quoted = self.expect_kind(Kind::String, "a file name in quotes")?.text;
            parts.push(unescape(&quoted[1..quoted.len() - 1]));
        }
        while self.eat(",") {
            self.count("a time stamp or size", u64::MAX)?;
        }
        Ok(Item::File(index, parts.join("/")))
    }

    /// Skips a `.pragma`, if one is next.
    pub(super) fn pragma(&mut self) -> Result<bool> {
        let found = self.eat(".pragma");
        if found {
            self.list(";", |parser| parser.expect_kind(Kind::String, "a string"))?;
        }
        Ok(found)
    }

    pub fn at_body(&self) -> bool {
        self.at("{")
    }

    /// Starts at `.entry`, `.func` or `.callprototype`.
    pub(super) fn header(&mut self) -> Result<Header<'a>> {
        let is_kernel = self.advance().text == ".entry";
        if self.eat(".attribute") {
            self.attribute()?;
        }
        let results = if is_kernel { Vec::new() } else { self.parameters()? };
        if let Some(open) = results.iter().find(|result| result.size.is_none()) {
            return fail(open.name.span, "a result needs a length");
        }
        let mut header = Header {
            name: self.name()?,
            is_kernel,
            results,
            parameters: self.parameters()?,
            required_block: None,
            max_threads: None,
            cluster: None,
        };
        while self.tuning(&mut header)? {}
        Ok(header)
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if self.eat("(") { self.list(")", Self::parameter) } else { Ok(Vec::new()) }
    }

    /// Parses one directive between a function's parameters and its body, if one is next.
    fn tuning(&mut self, header: &mut Header<'a>) -> Result<bool> {
        match self.token.text {
            ".reqntid" => header.required_block = Some(self.shape()?),
            ".maxntid" => {
                header.max_threads = Some(self.shape()?.into_iter().fold(1, u32::saturating_mul));
            }
            ".reqnctapercluster" => {
                let directive = self.token;
                header.cluster = (self.shape()? != [1; 3]).then_some(directive);
            }
            ".maxnreg"
            | ".minnctapersm"
            | ".maxnctapersm"
            | ".maxclusterrank"
            | ".abi_preserve"
            | ".abi_preserve_control" => {
                self.advance();
                self.count("a count", u32::MAX.into())?;
            }
            ".noreturn" | ".explicitcluster" | ".blocksareclusters" => {
                self.advance();
            }
            _ => return self.pragma(),
        }
        Ok(true)
    }

    /// A directive and its one to three extents.
    fn shape(&mut self) -> Result<[u32; 3]> {
        self.advance();
        let mut shape = [1; 3];
        for (axis, extent) in shape.iter_mut().enumerate() {
            if axis > 0 && !self.eat(",") {
                break;
            }
            if self.at("0") {
                return self.expected("an extent of at least 1");
            }
            *extent = self.count("an extent", u32::MAX.into())? as u32;
        }
        Ok(shape)
    }
}

/// Compilers write a path's backslashes, quotes and non-ASCII bytes as C does.
fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | (c & 7), 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
