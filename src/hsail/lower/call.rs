//! `call`, `scall` and `icall`.

use super::Lowerer;
use super::control::targets;
use super::scope::{Binding, Memory, Place, undefined};
use crate::hsail::module::{Declared, Passing};
use crate::hsail::syntax::{Form, Operand, Role};
use crate::hsail::types::{Segment, Ty, U32, U64};
use crate::hsail::{Result, fail};
use crate::ir::{FunctionId, Op, Span, Trap, Type, Value, Variable};

/// What a call hands over, whichever function it reaches.
struct Arguments {
    outputs: Vec<Passing>,
    inputs: Vec<Passing>,
    values: Vec<Value>,
    results: Vec<Variable>,
}

fn fits(actual: &[Passing], formal: &[Passing]) -> bool {
    let fits = |pair| match pair {
        (&Passing::Reference(_), &Passing::Reference(None)) => true,
        (actual, formal) => actual == formal,
    };
    actual.len() == formal.len() && actual.iter().zip(formal).all(fits)
}

impl Lowerer<'_> {
    fn function_named(&self, operand: &Operand) -> Result<FunctionId> {
        let Form::Name(name) = operand.form else {
            return fail(operand.span, "expected a function");
        };
        match self.module.names.get(name) {
            Some(&Declared::Function(id)) if self.module.functions[id].role != Role::Kernel => {
                Ok(id)
            }
            _ => fail(operand.span, format!("`{name}` is not a declared function")),
        }
    }

    pub(super) fn function_handle(&self, operand: &Operand) -> Result<u64> {
        let functions = &self.module.functions;
        let function = &functions[self.function_named(operand)?];
        let indirect = &self.module.indirect_functions;
        match indirect.binary_search_by_key(&function.definition, |&id| functions[id].definition) {
            Ok(index) => Ok(index as u64 + 1),
            Err(_) => undefined(&function.name, operand.span),
        }
    }

    fn arguments(&mut self, outputs: &Operand, inputs: &Operand) -> Result<Arguments> {
        let values = self.private_area.into_iter().collect();
        let mut all = Arguments { outputs: vec![], inputs: vec![], values, results: vec![] };
        for (list, is_output) in [(outputs, true), (inputs, false)] {
            let Form::List(operands) = &list.form else {
                return fail(list.span, "expected arguments in parentheses");
            };
            for operand in operands {
                let passing = self.argument(operand, is_output, &mut all)?;
                if is_output { &mut all.outputs } else { &mut all.inputs }.push(passing);
            }
        }
        Ok(all)
    }

    fn argument(
        &mut self,
        operand: &Operand,
        is_output: bool,
        all: &mut Arguments,
    ) -> Result<Passing> {
        let binding = match operand.form {
            Form::Name(name) => Some(self.lookup(name, operand.span)?),
            _ => None,
        };
        match binding {
            Some(Binding::Scalar(variable)) => {
                match is_output {
                    true => all.results.push(variable),
                    false => all.values.push(self.b.get(variable)),
                }
                Ok(Passing::Value(self.b.function.variables[variable]))
            }
            Some(Binding::Memory(Memory {
                segment: Segment::Arg,
                place: Place::Frame(slot),
                size,
                ..
            })) => {
                all.values.push(self.b.frame_address(slot));
                Ok(Passing::Reference(size))
            }
            _ => fail(operand.span, "expected a variable of this arg block"),
        }
    }

    fn accepts(&self, id: FunctionId, arguments: &Arguments) -> bool {
        let function = &self.module.functions[id];
        fits(&arguments.outputs, &function.outputs) && fits(&arguments.inputs, &function.inputs)
    }

    /// A function or a signature that takes the arguments.
    fn callee(&self, operand: &Operand, arguments: &Arguments) -> Result<(FunctionId, Span)> {
        let id = self.function_named(operand)?;
        if self.accepts(id, arguments) {
            return Ok((id, operand.span));
        }
        let name = &self.module.functions[id].name;
        fail(operand.span, format!("the arguments differ in number or size from those of `{name}`"))
    }

    fn invoke(&mut self, (id, span): (FunctionId, Span), arguments: &Arguments) -> Result<()> {
        let function = &self.module.functions[id];
        match function.definition {
            Some(start) => self.linker.reach(id, start),
            // Compilers expect the runtime to provide it.
            None if function.name == "&abort" => {
                self.trap();
                return Ok(());
            }
            None => return undefined(&function.name, span),
        }
        self.linker.operations += arguments.values.len();
        let call = self.b.emit(Op::Call(id), Type::Void, &arguments.values);
        for (index, &result) in arguments.results.iter().enumerate() {
            let value = self.b.extract(call, index, self.b.function.variables[result]);
            self.b.set(result, value);
        }
        Ok(())
    }

    /// Calls `callees[index]`, and traps if there is none.
    fn invoke_one_of(
        &mut self,
        index: Value,
        callees: &[Option<(FunctionId, Span)>],
        arguments: &Arguments,
    ) -> Result<()> {
        let (bad, done) = (self.b.trap_block(Trap::BadCall), self.b.function.add_block());
        let block_for = |callee: &Option<_>| callee.map_or(bad, |_| self.b.function.add_block());
        let blocks: Vec<_> = callees.iter().map(block_for).collect();
        self.b.switch(index, &blocks, bad);
        for (callee, block) in callees.iter().zip(blocks) {
            let Some(callee) = *callee else { continue };
            self.b.block = block;
            self.invoke(callee, arguments)?;
            self.b.jump(done);
            self.check_size()?;
        }
        self.b.block = done;
        Ok(())
    }

    pub(super) fn call(&mut self) -> Result<()> {
        let none = Operand { form: Form::List(Vec::new()), span: self.b.span };
        let (function, outputs, inputs) = match self.operands {
            [handle @ Operand { form: Form::Register(register), .. }, outputs, inputs, _]
                if self.is_old() =>
            {
                let handle =
                    self.read_one(handle, if register.bits() == 64 { U64 } else { U32 })?;
                let arguments = self.arguments(outputs, inputs)?;
                return self.invoke_handle(handle, &arguments);
            }
            [function, inputs] => (function, &none, inputs),
            _ => self.operands::<3>()?.into(),
        };
        let arguments = self.arguments(outputs, inputs)?;
        self.invoke(self.callee(function, &arguments)?, &arguments)
    }

    pub(super) fn scall(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_unsigned_word)?;
        let [index, outputs, inputs, functions] = self.operands()?;
        let (index, arguments) = (self.read_one(index, ty)?, self.arguments(outputs, inputs)?);
        let callees = targets(functions)?.iter().map(|it| self.callee(it, &arguments).map(Some));
        self.invoke_one_of(index, &callees.collect::<Result<Vec<_>>>()?, &arguments)
    }

    pub(super) fn icall(&mut self) -> Result<()> {
        let ty = self.ty(Ty::is_unsigned_word)?;
        let [handle, outputs, inputs, signature] = self.operands()?;
        let (handle, arguments) = (self.read_one(handle, ty)?, self.arguments(outputs, inputs)?);
        self.callee(signature, &arguments)?;
        self.invoke_handle(handle, &arguments)
    }

    fn invoke_handle(&mut self, handle: Value, arguments: &Arguments) -> Result<()> {
        let functions = self.module.indirect_functions.iter();
        let callees = functions.map(|&id| self.accepts(id, arguments).then_some((id, self.b.span)));
        let callees: Vec<_> = [None].into_iter().chain(callees).collect();
        self.linker.operations += callees.len();
        self.invoke_one_of(handle, &callees, arguments)
    }
}
