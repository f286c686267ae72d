//! Appends instructions to a block.

use super::{
    Access, BinaryOp, Block, Conversion, Edge, FloatOp, Function, Op, Predicate, Query, Rounding,
    Space, Span, Terminator, Type, UnaryOp, Value, Variable,
};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// The block being appended to.
    pub block: Block,
    /// Given to each new instruction.
    pub span: Span,
}

macro_rules! binary_shorthands {
    ($($name:ident => $op:ident),* $(,)?) => {$(
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.binary(BinaryOp::$op, a, b)
        }
    )*};
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, span: Span::default() }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.create(op, ty, args, self.span);
        self.function.blocks[self.block].insts.push(value);
        value
    }

    /// Cuts `bits` to the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(Op::Const(bits & ty.mask()), ty, &[])
    }

    /// The `F32` or `F64` nearest to `number`.
    pub fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        let bits =
            if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
        self.constant(ty, bits)
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.emit(Op::Get(variable), self.function.variables[variable], &[])
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.emit(Op::Set(variable), Type::Void, &[value]);
    }

    pub fn query(&mut self, query: Query) -> Value {
        self.emit(Op::Query(query), Type::I32, &[])
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.emit(Op::Unary(op), self.type_of(a), &[a])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.type_of(a), &[a, b])
    }

    /// `op` with a constant second operand.
    pub fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.type_of(a), bits);
        self.binary(op, a, b)
    }

    binary_shorthands!(add => Add, sub => Sub, mul => Mul, and => And, or => Or, xor => Xor);

    pub fn not(&mut self, a: Value) -> Value {
        self.binary_with(BinaryOp::Xor, a, u64::MAX)
    }

    pub fn float(&mut self, op: FloatOp, rounding: Rounding, args: &[Value]) -> Value {
        self.emit(Op::Float(op, rounding), self.type_of(args[0]), args)
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(predicate), Type::Bool, &[a, b])
    }

    /// `predicate` with a constant second operand.
    pub fn compare_with(&mut self, predicate: Predicate, a: Value, bits: u64) -> Value {
        let b = self.constant(self.type_of(a), bits);
        self.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    pub fn convert(&mut self, conversion: Conversion, a: Value, ty: Type) -> Value {
        self.emit(Op::Convert(conversion), ty, &[a])
    }

    /// Does nothing if `a` has the type already.
    pub fn bitcast(&mut self, a: Value, ty: Type) -> Value {
        if self.type_of(a) == ty { a } else { self.convert(Conversion::Bitcast, a, ty) }
    }

    /// Truncates or extends an integer, or does nothing if it has the type already.
    pub fn resize(&mut self, a: Value, ty: Type, signed: bool) -> Value {
        match self.type_of(a).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Greater => self.convert(Conversion::Truncate, a, ty),
            std::cmp::Ordering::Less if signed => self.convert(Conversion::SignExtend, a, ty),
            std::cmp::Ordering::Less => self.convert(Conversion::ZeroExtend, a, ty),
        }
    }

    /// A plain, aligned load of one element.
    pub fn load(&mut self, space: Space, ty: Type, address: Value) -> Value {
        self.emit(Op::Load(Access::natural(space, ty, 1)), ty, &[address])
    }

    /// A plain, aligned store of one element.
    pub fn store(&mut self, space: Space, address: Value, value: Value) {
        let access = Access::natural(space, self.type_of(value), 1);
        self.emit(Op::Store(access), Type::Void, &[address, value]);
    }

    pub fn extract(&mut self, source: Value, index: usize, ty: Type) -> Value {
        self.emit(Op::Extract(index as u16), ty, &[source])
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.function.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    /// Ends the block with a jump to `targets[index]`, or to `otherwise` past their end.
    pub fn switch(&mut self, index: Value, targets: &[Block], otherwise: Block) {
        let all: Vec<Block> = targets.iter().copied().chain([otherwise]).collect();
        self.bisect(index, 0, &all);
    }

    fn bisect(&mut self, index: Value, first: usize, targets: &[Block]) {
        if targets.iter().all(|&target| target == targets[0]) {
            return self.jump(targets[0]);
        }
        let (low, high) = targets.split_at(targets.len() / 2);
        let halves = [self.function.add_block(), self.function.add_block()];
        let is_low = self.compare_with(Predicate::LessUnsigned, index, (first + low.len()) as u64);
        self.branch(is_low, halves[0], halves[1]);
        self.block = halves[0];
        self.bisect(index, first, low);
        self.block = halves[1];
        self.bisect(index, first + low.len(), high);
    }
}
