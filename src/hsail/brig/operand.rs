//! Operands and initialisers.

use super::container::Entry;
use super::{Listing, Result, damaged};
use crate::hsail::syntax::Register;
use crate::hsail::types::{B128, F16, F32, F64, Ty, U64};

const ADDRESS: u16 = 0x3000;
const ALIGN: u16 = 0x3001;
const CODE_LIST: u16 = 0x3002;
const CODE_REFERENCE: u16 = 0x3003;
const CONSTANT: u16 = 0x3004;
const IMAGE: u16 = 0x3006;
const CONSTANT_LIST: u16 = 0x3007;
const SAMPLER: u16 = 0x3008;
const VECTOR: u16 = 0x3009;
const REGISTER: u16 = 0x300a;
const WAVESIZE: u16 = 0x300c;

/// No instruction has more.
const MAX_OPERANDS: usize = 8;

/// `bytes` has the size of `ty`.
fn literal(ty: Ty, bytes: &[u8]) -> String {
    let bits = bytes.iter().rfold(0, |bits: u128, &byte| bits << 8 | u128::from(byte));
    match ty {
        B128 => literal(Ty { lanes: 2, ..U64 }, bytes),
        _ if ty.is_packed() => {
            let elements = bytes.rchunks(ty.element().bytes() as usize);
            let elements: Vec<_> = elements.map(|bytes| literal(ty.element(), bytes)).collect();
            format!("{ty}({})", elements.join(", "))
        }
        F16 => format!("0H{bits:04x}"),
        F32 => format!("0F{bits:08x}"),
        F64 => format!("0D{bits:016x}"),
        _ if ty.is_signed() => ty.piece().signed(bits as u64).to_string(),
        _ => bits.to_string(),
    }
}

impl<'a> Listing<'a> {
    fn operands_of(&self, entry: Entry<'a>, at: usize) -> Result<Vec<Entry<'a>>> {
        let offsets: Vec<_> = self.container.list(entry, at)?.take(MAX_OPERANDS + 1).collect();
        if offsets.len() > MAX_OPERANDS {
            return damaged(entry.position + at, "the list of operands is too long");
        }
        offsets.into_iter().map(|offset| self.container.operand(offset, entry)).collect()
    }

    pub(super) fn vector_length(&self, instruction: Entry<'a>) -> Result<Option<usize>> {
        let vector = self.operands_of(instruction, 8)?.into_iter().find(|it| it.kind() == VECTOR);
        vector.map(|vector| Ok(self.operands_of(vector, 4)?.len())).transpose()
    }

    /// Those of an instruction or a control directive.
    pub(super) fn operands(&mut self, entry: Entry<'a>, is_transfer: bool) -> Result<()> {
        let mut operands = self.operands_of(entry, 8)?;
        let is_call = is_transfer && operands.len() > 2;
        if is_call {
            operands.swap(0, 1);
        }
        for (index, operand) in operands.into_iter().enumerate() {
            self.write(entry, if index > 0 && !is_transfer { ", " } else { " " })?;
            match operand.kind() {
                CODE_LIST if is_call && index < 3 => self.names(operand, ["(", ")"])?,
                CODE_LIST => self.names(operand, ["[", "]"])?,
                ADDRESS => self.write(entry, &self.address(operand)?)?,
                VECTOR => {
                    let elements = self.operands_of(operand, 4)?.into_iter();
                    let elements =
                        elements.map(|it| self.element(it)).collect::<Result<Vec<_>>>()?;
                    self.write(entry, &format!("({})", elements.join(", ")))?;
                }
                _ => self.write(entry, &self.element(operand)?)?,
            }
        }
        Ok(())
    }

    fn name_at(&self, offset: u32, referrer: Entry) -> Result<&'a str> {
        self.container.name(self.container.directive(offset, referrer)?)
    }

    fn names(&mut self, list: Entry<'a>, [open, close]: [&str; 2]) -> Result<()> {
        self.write(list, open)?;
        for (index, offset) in self.container.list(list, 4)?.enumerate() {
            self.write(list, if index > 0 { ", " } else { "" })?;
            self.write(list, self.name_at(offset, list)?)?;
        }
        self.write(list, close)
    }

    fn address(&self, address: Entry<'a>) -> Result<String> {
        let variable = match address.u32(4)? {
            0 => String::new(),
            offset => format!("[{}]", self.name_at(offset, address)?),
        };
        Ok(match (address.u32(8)?, address.u64(12)? as i64) {
            (0, 0) if !variable.is_empty() => variable,
            (0, offset) => format!("{variable}[{offset}]"),
            (register, offset) => {
                let register = self.element(self.container.operand(register, address)?)?;
                format!("{variable}[{register}{offset:+}]")
            }
        })
    }

    fn element(&self, operand: Entry<'a>) -> Result<String> {
        match operand.kind() {
            REGISTER => match Register::BANKS.get(usize::from(operand.u16(4)?)) {
                Some((letter, ..)) => Ok(format!("${letter}{}", operand.u16(6)?)),
                None => damaged(operand.position + 4, "expected a kind of register"),
            },
            CODE_REFERENCE => Ok(self.name_at(operand.u32(4)?, operand)?.to_owned()),
            WAVESIZE => Ok("WAVESIZE".into()),
            CONSTANT => match (operand.ty(4)?.0, self.container.data(operand, 8)?) {
                (ty, bytes) if bytes.len() == ty.bytes() as usize => Ok(literal(ty, bytes)),
                (ty, _) => damaged(operand.position, format!("the constant is no {ty} in size")),
            },
            kind => damaged(operand.position, format!("no operand of kind {kind:#x} belongs here")),
        }
    }

    /// Only the bytes matter, so every initialiser becomes an aggregate of them.
    pub(super) fn initializer(&mut self, operand: Entry<'a>) -> Result<()> {
        self.write(operand, " = {")?;
        if operand.kind() != CONSTANT_LIST {
            self.initial_bytes(operand)?;
            return self.write(operand, "}");
        }
        for (index, offset) in self.container.list(operand, 8)?.enumerate() {
            self.write(operand, if index > 0 { ", " } else { "" })?;
            self.initial_bytes(self.container.operand(offset, operand)?)?;
        }
        self.write(operand, "}")
    }

    fn initial_bytes(&mut self, operand: Entry<'a>) -> Result<()> {
        match operand.kind() {
            ALIGN => self.write(operand, &format!("align({})", operand.alignment(4)?)),
            IMAGE | SAMPLER => self.write(operand, "u64(0)"),
            CONSTANT => {
                self.write(operand, "u8[](")?;
                for (index, byte) in self.container.data(operand, 8)?.iter().enumerate() {
                    self.write(operand, &format!("{}{byte}", if index > 0 { "," } else { "" }))?;
                }
                self.write(operand, ")")
            }
            _ => damaged(operand.position, "expected an initialiser"),
        }
    }
}
