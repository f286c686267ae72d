//! The IR as text, for traces and tests.

use std::fmt::{self, Display, Formatter};

use super::{Edge, Function, Inst, Kernel, Op, Terminator, Type, Value};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}", self.name)?;
        for p in &self.parameters {
            writeln!(f, "  parameter {}: {:?}, {} bytes at {}", p.name, p.ty, p.size, p.offset)?;
        }
        write!(f, "{}", self.entry)?;
        self.functions.iter().try_for_each(|(id, function)| write!(f, "{id} = {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "function {}", self.name)?;
        if !self.results.is_empty() {
            write!(f, " -> {}", list(&self.results))?;
        }
        if self.frame_bytes > 0 {
            write!(f, ", frame of {} bytes", self.frame_bytes)?;
        }
        writeln!(f)?;
        for (block, data) in &self.blocks {
            let params = data.params.iter().map(|&p| format!("{p}: {}", self.type_of(p)));
            writeln!(f, "{block}({}):", list(params))?;
            for &value in &data.insts {
                writeln!(f, "    {}", Definition(value, &self.values[value]))?;
            }
            writeln!(f, "    {}", data.terminator)?;
        }
        Ok(())
    }
}

/// An instruction with the name of its result.
pub(super) struct Definition<'f>(pub Value, pub &'f Inst);

impl Display for Definition<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(value, Inst { op, ty, args, .. }) = *self;
        if *ty != Type::Void {
            write!(f, "{value}: {ty} = ")?;
        } else if matches!(op, Op::Call(_) | Op::CallIndirect) {
            write!(f, "{value} = ")?;
        }
        match *op {
            Op::Const(bits) if *ty == Type::F32 => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Op::Const(bits) if *ty == Type::F64 => write!(f, "{:?}", f64::from_bits(bits)),
            Op::Const(bits) if *ty == Type::Bool => write!(f, "{}", bits != 0),
            Op::Const(bits) => write!(f, "{}", ty.signed(bits)),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Compare(predicate) => write!(f, "{predicate:?}"),
            Op::Convert(conversion) => write!(f, "{conversion:?}"),
            Op::Query(query) => write!(f, "{query:?}"),
            Op::Load(_) => write!(f, "Load"),
            Op::Store(_) => write!(f, "Store"),
            Op::Atomic(op, _) => write!(f, "Atomic({op:?})"),
            other => write!(f, "{other:?}"),
        }?;
        if let Some(access) = op.access() {
            let volatile = if access.volatile { ", volatile" } else { "" };
            write!(f, "[{:?} x{}, align {}{volatile}]", access.space, access.count, access.align)?;
        }
        if args.is_empty() { Ok(()) } else { write!(f, " {}", list(args)) }
    }
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.target, list(&self.args))
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jump(edge) => write!(f, "jump {edge}"),
            Self::Branch(condition, edges) => write!(f, "branch {condition}, {}", list(edges)),
            Self::Return(results) => write!(f, "return ({})", list(results)),
            Self::Exit => write!(f, "exit"),
            Self::Trap(trap, _) => write!(f, "trap {trap:?}"),
        }
    }
}

pub(super) fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
