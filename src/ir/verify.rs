//! Checks the rules of the IR: operand types, edge arguments, calls and dominance.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::Type::{Bool, F32, F64, I16, I32, I64, Void};
use super::print::{Definition, list};
use super::{
    Access, AtomicOp, BarrierKind, BinaryOp, Block, Cfg, Conversion, FloatOp, Function, Inst,
    Kernel, Op, Predicate, Service, Space, Terminator, Type, UnaryOp, Value, VectorOp,
};

/// A defect in a front end or a pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in {function}, {block}, at `{place}`: {problem}")]
pub struct VerifyError {
    pub function: String,
    pub block: Block,
    pub place: String,
    pub problem: String,
}

/// Checks all that can be known without the function's callees.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    Verifier::new(function, None).run()
}

pub fn verify_kernel(kernel: &Kernel) -> Result<(), VerifyError> {
    kernel.all_functions().try_for_each(|function| Verifier::new(function, Some(kernel)).run())
}

type Check = Result<(), String>;

fn require(holds: bool, problem: &str) -> Check {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

struct Verifier<'k> {
    function: &'k Function,
    kernel: Option<&'k Kernel>,
    cfg: Cfg,
    /// The blocks of the values seen so far. Reverse postorder visits definitions before uses.
    defined: SecondaryMap<Value, Option<Block>>,
}

impl<'k> Verifier<'k> {
    fn new(function: &'k Function, kernel: Option<&'k Kernel>) -> Self {
        Self { function, kernel, cfg: Cfg::new(function), defined: SecondaryMap::new() }
    }

    fn run(mut self) -> Result<(), VerifyError> {
        let function = self.function;
        for block in self.cfg.order().to_vec() {
            let data = &function.blocks[block];
            let error = |place: String, problem| VerifyError {
                function: function.name.clone(),
                block,
                place,
                problem,
            };
            for (index, &value) in data.params.iter().chain(&data.insts).enumerate() {
                self.definition(block, value, index < data.params.len()).map_err(|problem| {
                    error(Definition(value, &function.values[value]).to_string(), problem)
                })?;
            }
            self.terminator(block, &data.terminator)
                .map_err(|problem| error(data.terminator.to_string(), problem))?;
        }
        Ok(())
    }

    fn definition(&mut self, block: Block, value: Value, is_parameter: bool) -> Check {
        let inst = &self.function.values[value];
        require(is_parameter == (inst.op == Op::BlockParameter), "it stands in the wrong list")?;
        for &arg in &inst.args {
            self.operand(block, arg, matches!(inst.op, Op::Extract(_)))?;
        }
        require(self.defined[value].replace(block).is_none(), "it is defined twice")?;
        let mut types = self.types(&inst.args);
        if let (Some(access), Some(&address)) = (inst.op.access(), inst.args.first())
            && matches!(self.function.values[address].op, Op::Vector(VectorOp::Address { .. }))
        {
            // A decomposed address suits every space.
            types[0] = access.space.address_type();
        }
        if self.is_well_typed(inst, &types) {
            Ok(())
        } else {
            Err(format!("it cannot take ({}) and give {}", list(types), inst.ty))
        }
    }

    fn operand(&self, block: Block, value: Value, is_extracted: bool) -> Check {
        if !self.defined[value].is_some_and(|home| self.cfg.dominates(home, block)) {
            return Err(format!("the definition of {value} does not dominate this use"));
        }
        let inst = &self.function.values[value];
        let is_single = inst.ty != Void && inst.op.access().is_none_or(|access| access.count == 1);
        require(is_single || is_extracted, "an operand is not a single value")
    }

    fn terminator(&self, block: Block, terminator: &Terminator) -> Check {
        terminator.operands().try_for_each(|value| self.operand(block, value, false))?;
        for edge in terminator.edges() {
            require(edge.target != Function::ENTRY, "an edge leads to the entry")?;
            let parameters = self.types(&self.function.blocks[edge.target].params);
            require(self.types(&edge.args) == parameters, "the arguments do not fit the target")?;
        }
        match terminator {
            Terminator::Branch(condition, _) => {
                require(self.function.type_of(*condition) == Bool, "the condition is no bool")
            }
            Terminator::Return(results) => require(
                *self.types(results) == *self.function.results,
                "the results do not fit the function",
            ),
            _ => Ok(()),
        }
    }

    fn types(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|&value| self.function.type_of(value)).collect()
    }

    fn is_well_typed(&self, inst: &Inst, args: &[Type]) -> bool {
        let ty = inst.ty;
        let is = |operands: &[Type], result: Type| args == operands && ty == result;
        let variable = |variable| self.function.variables.get(variable).copied();
        match inst.op {
            Op::Const(bits) => args.is_empty() && ty != Void && bits <= ty.mask(),
            Op::BlockParameter => args.is_empty() && ty != Void,
            Op::Get(id) => variable(id).is_some_and(|held| is(&[], held)),
            Op::Set(id) => variable(id).is_some_and(|held| is(&[held], Void)),
            Op::Extract(index) => args.len() == 1 && self.has_result(inst.args[0], index, ty),
            Op::Unary(op) => args == [ty] && takes_unary(op, ty),
            Op::Binary(op) => args == [ty, ty] && takes_binary(op, ty),
            Op::Float(FloatOp::Sqrt, _) => args == [ty] && ty.is_float(),
            Op::Float(FloatOp::Fma, _) => args == [ty; 3] && ty.is_float(),
            Op::Float(..) => args == [ty; 2] && ty.is_float(),
            Op::Approximate(_) => is(&[F32], F32),
            Op::Compare(predicate) => {
                matches!(*args, [a, b] if a == b && takes_compare(predicate, a)) && ty == Bool
            }
            Op::Select => args == [Bool, ty, ty],
            Op::Convert(conversion) => matches!(*args, [from] if converts(conversion, from, ty)),
            Op::Query(_) | Op::FrameAddress(_) => is(&[], I32),
            Op::GlobalAddress(_) => is(&[], I32) || is(&[], I64),
            Op::ToGeneric(space) => space.address_type() == I32 && is(&[I32], I64),
            Op::FromGeneric(space) => space.address_type() == I32 && is(&[I64], I32),
            Op::InSpace(space) => space != Space::Generic && is(&[I64], Bool),
            Op::Load(access) => accesses(access, ty, 0, args),
            Op::Store(access) => {
                ty == Void && args.last().is_some_and(|&element| accesses(access, element, 1, args))
            }
            Op::Atomic(AtomicOp::CompareExchange, access) => accesses(access, ty, 2, args),
            Op::Atomic(AtomicOp::Exchange, access) => accesses(access, ty, 1, args),
            Op::Atomic(op, access) => {
                accesses(access, ty, 1, args)
                    && ty.is_float() == matches!(op, AtomicOp::FloatAdd { .. })
            }
            Op::Fence => is(&[], Void),
            Op::Barrier(BarrierKind::Count) => is(&[I32, I32, Bool], I32),
            Op::Barrier(_) => is(&[I32, I32], Void),
            Op::WarpSync => is(&[I32], Void),
            Op::Shuffle => args == [ty, I32] && ty.bits() == 32,
            Op::Ballot => is(&[Bool], I32),
            Op::Match => matches!(*args, [value] if value.is_integer()) && ty == I32,
            Op::Reduce(_) => is(&[I32, I32], I32),
            Op::Call(id) => {
                let takes = |callee: &Function| {
                    callee.parameters().iter().map(|&p| callee.type_of(p)).eq(args.iter().copied())
                };
                ty == Void && self.kernel.is_none_or(|k| k.functions.get(&id).is_some_and(takes))
            }
            Op::CallIndirect => args.first() == Some(&I64) && ty == Void,
            Op::Service(Service::Print) => is(&[I64, I64], I32),
            Op::Service(Service::AssertFailed) => is(&[I64, I64, I32, I64], Void),
            Op::Service(Service::Allocate) => is(&[I64], I64),
            Op::Service(Service::Free) => is(&[I64], Void),
            Op::Service(Service::Clock) => is(&[], I64),
            Op::Vector(VectorOp::Lane | VectorOp::VectorIndex) => is(&[], I32),
            Op::Vector(VectorOp::Argument(_) | VectorOp::LoadSlot(_)) => args.is_empty(),
            Op::Vector(VectorOp::Address { .. }) => matches!(args, [I64] | [I64, I32]),
            Op::Vector(VectorOp::StoreSlot(_)) => args.len() == 1 && ty == Void,
            Op::Vector(VectorOp::Resume(_)) => is(&[], Void),
            Op::Vector(VectorOp::Element) => args == [ty],
        }
    }

    fn has_result(&self, source: Value, index: u16, ty: Type) -> bool {
        let source = &self.function.values[source];
        match source.op {
            Op::Load(access) | Op::Atomic(_, access) => {
                access.count > 1 && index < access.count.into() && source.ty == ty
            }
            Op::Call(id) => self.kernel.is_none_or(|kernel| {
                kernel.functions[&id].results.get(usize::from(index)) == Some(&ty)
            }),
            other => other == Op::CallIndirect,
        }
    }
}

fn is_number(ty: Type) -> bool {
    ty.is_integer() && ty != Bool
}

fn takes_unary(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp::*;
    match op {
        CountOnes | LeadingZeros | TrailingZeros | ReverseBits => is_number(ty),
        FloatNegate | FloatAbs | Round(_) | FlushSubnormal => ty.is_float(),
    }
}

fn takes_binary(op: BinaryOp, ty: Type) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => ty.is_integer(),
        BinaryOp::FloatMin | BinaryOp::FloatMax | BinaryOp::CopySign => ty.is_float(),
        _ => is_number(ty),
    }
}

fn takes_compare(predicate: Predicate, ty: Type) -> bool {
    use Predicate::*;
    match predicate {
        FloatEqual | FloatNotEqual | FloatLess | FloatLessEqual | Unordered => ty.is_float(),
        _ => ty.is_integer(),
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    use Conversion::*;
    let integers = from.is_integer() && to.is_integer();
    match conversion {
        Bitcast => from.bits() == to.bits(),
        Truncate => integers && from.bits() > to.bits(),
        ZeroExtend | SignExtend => integers && from.bits() < to.bits(),
        SignedToFloat(_) | UnsignedToFloat(_) => is_number(from) && to.is_float(),
        FloatToSigned | FloatToUnsigned => from.is_float() && is_number(to),
        FloatExtend => (from, to) == (F32, F64),
        FloatNarrow(_) => (from, to) == (F64, F32),
        HalfToFloat => (from, to) == (I16, F32),
        FloatToHalf => (from, to) == (F32, I16),
    }
}

/// Whether `args` are an address and `per_element` operands for each element.
fn accesses(access: Access, element: Type, per_element: usize, args: &[Type]) -> bool {
    let Some((&address, operands)) = args.split_first() else { return false };
    address == access.space.address_type()
        && element.bits() >= 8
        && (1..=8).contains(&access.count)
        && access.align.is_power_of_two()
        && operands.len() == per_element * usize::from(access.count)
        && operands.iter().all(|&operand| operand == element)
}
