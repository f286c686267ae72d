//! `call`, and the functions that the device provides.

use super::Lowerer;
use super::parameters::{Slot, word_types, words_of_size};
use super::scope::{Binding, Memory, Place};
use crate::ir::library::Lanes;
use crate::ir::{FunctionId, Op, Service, Span, Symbol, Type, Value};
use crate::ptx::scalar::Scalar;
use crate::ptx::syntax::{Form, Operand, Signature, Target};
use crate::ptx::{Result, fail};

/// What a device function without a body stands for: the service, the types of its operands
/// and the type of its result.
fn system_call(name: &str) -> Option<(Service, &'static [Type], Type)> {
    use Type::{I32, I64, Void};
    Some(match name {
        "vprintf" => (Service::Print, &[I64, I64], I32),
        "__assertfail" => (Service::AssertFailed, &[I64, I64, I32, I64], Void),
        "malloc" => (Service::Allocate, &[I64], I64),
        "free" => (Service::Free, &[I64], Void),
        _ => return None,
    })
}

enum Callee {
    Direct(FunctionId),
    Indirect(Value),
}

/// The operands in parentheses that come first, if any do, and those after them.
fn leading_list<'a>(operands: &'a [Operand<'a>]) -> (&'a [Operand<'a>], &'a [Operand<'a>]) {
    match operands {
        [Operand { form: Form::List(list), .. }, rest @ ..] => (list, rest),
        _ => (&[], operands),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self) -> Result<()> {
        self.flag(".uni");
        let (results, rest) = leading_list(self.operands);
        let Some((target, rest)) = rest.split_first() else {
            return self.fail("`call` needs a function");
        };
        let (arguments, rest) = leading_list(rest);
        let (callee, signature) = self.callee(target, rest)?;
        // Variable arguments may be left out altogether.
        let omits = signature.parameters.get(arguments.len()..) == Some(&[None]);
        for (what, given, wanted) in [
            ("argument", arguments, &signature.parameters[usize::from(omits)..]),
            ("result", results, &signature.results),
        ] {
            if given.len() != wanted.len() {
                let (plural, wanted, given) =
                    (if wanted.len() == 1 { "" } else { "s" }, wanted.len(), given.len());
                return fail(
                    target.span,
                    format!("the function has {wanted} {what}{plural}, but the call has {given}"),
                );
            }
        }
        word_types(&signature.parameters, target.span)?;
        let mut words = Vec::new();
        for (argument, &size) in arguments.iter().zip(&signature.parameters) {
            words.extend(self.argument(argument, size)?);
        }
        words.extend(omits.then(|| self.b.constant(Type::I32, 0)));
        let result_types = word_types(&signature.results, target.span)?;
        let returned = self.invoke(callee, words, &result_types, target.span)?;
        let mut returned = &returned[..];
        for (result, &size) in results.iter().zip(&signature.results) {
            let (own, rest) = returned.split_at(words_of_size(size, result.span)?.1 as usize);
            if !matches!(result.form, Form::Sink) {
                let slot = self.slot(result, size)?;
                self.fill(slot, own);
            }
            returned = rest;
        }
        Ok(())
    }

    /// `rest` is what follows the arguments.
    fn callee(
        &mut self,
        target: &Operand<'a>,
        rest: &'a [Operand<'a>],
    ) -> Result<(Callee, &'a Signature)> {
        let module = self.module;
        if let Form::Name(name) = target.form
            && let Binding::Function(id) = self.lookup(name, target.span)?
        {
            return match rest.first() {
                Some(extra) => fail(extra.span, "expected the end of a direct call"),
                None => Ok((Callee::Direct(id), &module.functions[id].signature)),
            };
        }
        let address = self.pointer(target)?.1;
        let callee = Callee::Indirect(self.b.resize(address, Type::I64, false));
        let [Operand { form: Form::Name(name), span }] = *rest else {
            return self.fail(
                "an indirect call needs a prototype or a list of targets as its last operand",
            );
        };
        let mut targets = Vec::new();
        match self.lookup(name, span)? {
            Binding::Prototype(signature) => return Ok((callee, signature)),
            Binding::Targets(names) => {
                self.count_operations(names.len() as u32)?;
                for Target { name, .. } in names {
                    match self.lookup(name.text, name.span)? {
                        Binding::Function(id) => targets.push(id),
                        _ => return fail(name.span, format!("`{}` is not a function", name.text)),
                    }
                }
            }
            Binding::Memory(Memory { place: Place::Global(table), .. }) => {
                self.linker.reach_global(module, table);
                if let Some(Symbol::Function(id)) =
                    module.globals[table].relocations.first().map(|first| first.symbol)
                {
                    targets.push(id);
                }
            }
            _ => {}
        }
        targets.iter().for_each(|&id| self.linker.reach_function(module, id));
        match targets.first() {
            Some(&id) => Ok((callee, &module.functions[id].signature)),
            None => fail(span, "expected a prototype or a list of functions"),
        }
    }

    fn slot(&mut self, operand: &Operand<'a>, size: Option<u64>) -> Result<Slot> {
        let binding = match (self.find_register(operand)?, &operand.form) {
            (Some(register), _) => Some(Binding::Register(register)),
            (None, Form::Name(name)) => Some(self.lookup(name, operand.span)?),
            _ => None,
        };
        let slot = Slot::of(binding, operand.span)?;
        if let Some(size) = size
            && (slot.word, slot.count) != words_of_size(Some(size), operand.span)?
        {
            return fail(operand.span, format!("expected {size} bytes, as the function declares"));
        }
        Ok(slot)
    }

    fn argument(&mut self, operand: &Operand<'a>, size: Option<u64>) -> Result<Lanes> {
        if let (Form::Constant(_), Some(size @ 1..=8)) = (&operand.form, size) {
            let (word, _) = words_of_size(Some(size), operand.span)?;
            if size <= word.bytes().into() {
                let ty = if word == Type::I64 { Scalar::B64 } else { Scalar::B32 };
                return Ok(Lanes::from_slice(&[self.read(operand, ty)?]));
            }
        }
        let slot = self.slot(operand, size)?;
        Ok(if size.is_some() {
            self.contents(slot)
        } else {
            Lanes::from_slice(&[self.spill(slot)?])
        })
    }

    fn invoke(
        &mut self,
        callee: Callee,
        mut words: Vec<Value>,
        results: &[Type],
        span: Span,
    ) -> Result<Vec<Value>> {
        let op = match callee {
            Callee::Indirect(address) => {
                words.insert(0, address);
                Op::CallIndirect
            }
            Callee::Direct(id) => {
                let function = &self.module.functions[id];
                if function.is_kernel {
                    return fail(
                        span,
                        format!("`{}` is a kernel, and cannot be called", function.name),
                    );
                } else if function.definition.is_none() {
                    return self.invoke_service(&function.name, &words, results, span);
                }
                self.linker.reach_function(self.module, id);
                Op::Call(id)
            }
        };
        Ok(self.call_with_results(op, &words, results))
    }

    pub(super) fn call_with_results(
        &mut self,
        op: Op,
        args: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        let call = self.b.emit(op, Type::Void, args);
        results.iter().enumerate().map(|(index, &ty)| self.b.extract(call, index, ty)).collect()
    }

    fn invoke_service(
        &mut self,
        name: &str,
        words: &[Value],
        results: &[Type],
        span: Span,
    ) -> Result<Vec<Value>> {
        let Some((service, operands, result)) = system_call(name) else {
            return fail(span, format!("`{name}` has no body in this module"));
        };
        // `__assertfail` also takes the size of a character, which is always 1.
        let count = operands.len() + usize::from(service == Service::AssertFailed);
        if words.len() != count || results.len() > usize::from(result != Type::Void) {
            return fail(span, format!("`{name}` is not declared as CUDA declares it"));
        }
        let args: Lanes =
            words.iter().zip(operands).map(|(&word, &ty)| self.b.resize(word, ty, false)).collect();
        let value = self.b.emit(Op::Service(service), result, &args);
        Ok(results.iter().map(|&ty| self.b.resize(value, ty, false)).collect())
    }
}
