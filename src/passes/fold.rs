//! Folds constants, applies algebraic identities and numbers values, in one walk.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edit::{self, Aliases};
use super::evaluate::evaluate;
use crate::ir::{
    BinaryOp, Block, Cfg, Conversion, Function, Op, Predicate, Space, Span, Terminator, Type, Value,
};

/// Returns whether another walk may find more. Afterwards all constants are in the entry block.
pub fn run(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut folder = Folder {
        function,
        cfg: &cfg,
        block: Function::ENTRY,
        known: FxHashMap::default(),
        constants: Vec::new(),
        aliases: Aliases::default(),
        changed: false,
    };
    for block in cfg.dominator_preorder() {
        folder.block = block;
        folder.fold_parameters();
        for value in std::mem::take(&mut folder.function.blocks[block].insts) {
            folder.fold_instruction(value);
        }
        folder.fold_terminator();
    }
    let Folder { mut aliases, constants, changed, .. } = folder;
    function.blocks[Function::ENTRY].insts.splice(0..0, constants);
    aliases.apply(function);
    changed
}

type Operands = SmallVec<[Value; 4]>;

struct Folder<'f> {
    function: &'f mut Function,
    cfg: &'f Cfg,
    block: Block,
    known: FxHashMap<(Op, Type, Operands), (Value, Block)>,
    constants: Vec<Value>,
    aliases: Aliases,
    changed: bool,
}

impl Folder<'_> {
    /// A parameter that only ever receives one other value is that value.
    fn fold_parameters(&mut self) {
        for (index, &parameter) in self.function.blocks[self.block].params.iter().enumerate() {
            let mut others = edit::incoming(self.function, self.cfg, self.block, index)
                .map(|argument| self.aliases.resolve(argument))
                .filter(|&argument| argument != parameter);
            if let Some(first) = others.next()
                && others.all(|other| other == first)
            {
                self.changed = true;
                drop(others);
                self.aliases.insert(parameter, first);
            }
        }
    }

    fn fold_instruction(&mut self, value: Value) {
        let inst = &mut self.function.values[value];
        inst.args.iter_mut().for_each(|arg| *arg = self.aliases.resolve(*arg));
        if inst.op.is_pure() {
            let inst = inst.clone();
            let folded = self.make(inst.op, inst.ty, &inst.args, inst.span);
            return self.aliases.insert(value, folded);
        }
        if inst.op.access().is_some_and(|access| access.space == Space::Generic) {
            let address = inst.args[0];
            if let (Op::ToGeneric(space), &[within]) = self.definition(address) {
                let inst = &mut self.function.values[value];
                inst.args[0] = within;
                inst.op.access_mut().expect("checked above").space = space;
            }
        }
        self.function.blocks[self.block].insts.push(value);
    }

    /// A branch on a constant is left to `control`, since this walk relies on the edges.
    fn fold_terminator(&mut self) {
        let Terminator::Branch(condition, _) = self.function.blocks[self.block].terminator else {
            return;
        };
        let condition = self.aliases.resolve(condition);
        if let Some((inverse, 1)) = self.with_constant(condition, BinaryOp::Xor)
            && let Terminator::Branch(condition, edges) =
                &mut self.function.blocks[self.block].terminator
        {
            *condition = inverse;
            edges.swap(0, 1);
        }
    }

    fn definition(&self, value: Value) -> (Op, &[Value]) {
        let inst = &self.function.values[value];
        (inst.op, &inst.args)
    }

    /// The operands of `value`, if it is `op` with a constant second operand.
    fn with_constant(&self, value: Value, op: BinaryOp) -> Option<(Value, u64)> {
        match self.definition(value) {
            (found, &[a, b]) if found == Op::Binary(op) => Some((a, self.function.constant(b)?)),
            _ => None,
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.make(Op::Const(bits & ty.mask()), ty, &[], Span::default())
    }

    /// The simplest available value that equals a pure operation.
    fn make(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> Value {
        if let Some(simpler) = self.simplify(op, ty, args, span) {
            return simpler;
        }
        let key = (op, ty, Operands::from_slice(args));
        if let Some(&(value, home)) = self.known.get(&key)
            && self.cfg.dominates(home, self.block)
        {
            return value;
        }
        let value = self.function.create(op, ty, args, span);
        if let Op::Const(_) = op {
            self.constants.push(value);
            self.known.insert(key, (value, Function::ENTRY));
        } else {
            self.function.blocks[self.block].insts.push(value);
            self.known.insert(key, (value, self.block));
        }
        value
    }

    fn simplify(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> Option<Value> {
        let first = *args.first()?;
        let constants: Option<SmallVec<[u64; 3]>> =
            args.iter().map(|&arg| self.function.constant(arg)).collect();
        if let Some(bits) =
            constants.and_then(|c| evaluate(op, ty, self.function.type_of(first), &c))
        {
            return Some(self.constant(ty, bits));
        }
        match (op, args) {
            (Op::Binary(op), &[a, b]) if ty.is_integer() => {
                self.simplify_binary(op, ty, a, b, span)
            }
            (Op::Convert(conversion), _) => self.simplify_conversion(conversion, ty, first, span),
            (Op::Select, &[condition, a, b]) => match self.function.constant(condition) {
                Some(0) => Some(b),
                Some(_) => Some(a),
                None if a == b => Some(a),
                None => {
                    let (inverse, _) = self.with_constant(condition, BinaryOp::Xor)?;
                    Some(self.make(op, ty, &[inverse, b, a], span))
                }
            },
            (Op::FromGeneric(space) | Op::InSpace(space), _) => match self.definition(first) {
                (Op::ToGeneric(from), _) if ty == Type::Bool => {
                    Some(self.constant(ty, (from == space).into()))
                }
                (Op::ToGeneric(from), &[within]) if from == space => Some(within),
                _ => None,
            },
            _ => None,
        }
    }

    fn simplify_binary(
        &mut self,
        op: BinaryOp,
        ty: Type,
        a: Value,
        b: Value,
        span: Span,
    ) -> Option<Value> {
        use BinaryOp::*;
        let associative = matches!(op, Add | Mul | And | Or | Xor);
        let Some(c) = self.function.constant(b) else {
            let swap = associative && self.function.constant(a).is_some();
            return swap.then(|| self.make(Op::Binary(op), ty, &[b, a], span));
        };
        let (op, a, c) = match (op, c) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRightSigned | ShiftRightUnsigned, 0)
            | (Mul | DivSigned | DivUnsigned, 1) => return Some(a),
            (Mul | And, 0) => return Some(b),
            (And | Or, _) if c == ty.mask() => return Some(if op == And { a } else { b }),
            (Sub, _) => (Add, a, c.wrapping_neg()),
            (DivUnsigned, _) if c.is_power_of_two() => (ShiftRightUnsigned, a, c.ilog2().into()),
            (RemUnsigned, _) if c.is_power_of_two() => (And, a, c - 1),
            (Xor, 1) if let (Op::Compare(predicate), &[x, y]) = self.definition(a) => {
                return Some(self.make(Op::Compare(converse(predicate)?), ty, &[y, x], span));
            }
            _ => {
                let (inner, earlier) = self.with_constant(a, op).filter(|_| associative)?;
                (op, inner, evaluate(Op::Binary(op), ty, ty, &[earlier, c])?)
            }
        };
        let c = self.constant(ty, c);
        Some(self.make(Op::Binary(op), ty, &[a, c], span))
    }

    fn simplify_conversion(
        &mut self,
        outer: Conversion,
        ty: Type,
        a: Value,
        span: Span,
    ) -> Option<Value> {
        use Conversion::*;
        let (Op::Convert(inner), &[source]) = self.definition(a) else { return None };
        let from = self.function.type_of(source);
        let combined = match (outer, inner) {
            (Bitcast, Bitcast) | (Truncate, ZeroExtend | SignExtend) if from == ty => {
                return Some(source);
            }
            (Truncate, ZeroExtend | SignExtend) if from.bits() < ty.bits() => inner,
            (Truncate, Truncate | ZeroExtend | SignExtend) => Truncate,
            (ZeroExtend | SignExtend, ZeroExtend) | (SignExtend, SignExtend) => inner,
            _ => return None,
        };
        Some(self.make(Op::Convert(combined), ty, &[source], span))
    }
}

/// The predicate that, with swapped operands, negates an integer predicate.
fn converse(predicate: Predicate) -> Option<Predicate> {
    use Predicate::*;
    [(Equal, NotEqual), (LessSigned, LessEqualSigned), (LessUnsigned, LessEqualUnsigned)]
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find_map(|(from, to)| (from == predicate).then_some(to))
}
