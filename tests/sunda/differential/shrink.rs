//! Makes a failing program smaller while it goes on failing.

use std::time::{Duration, Instant};

use super::program::{Expression, Kind, Program, Statement, constant};

/// An attempt may be as slow as a hang.
const TIME_LIMIT: Duration = Duration::from_secs(40);

/// Applies the edit that it is told the number of, counting down those that it passes.
type Edits = fn(&mut Vec<Statement>, &mut usize) -> bool;

pub fn shrink(program: &mut Program, mut fails: impl FnMut(&Program) -> bool) {
    let start = Instant::now();
    let mut adopt = |program: &mut Program, candidate: Program| {
        (start.elapsed() < TIME_LIMIT && fails(&candidate)).then(|| *program = candidate).is_some()
    };
    let mut progressed = true;
    while std::mem::take(&mut progressed) {
        if program.grid.blocks != [1; 3] {
            let mut single = program.clone();
            single.grid.blocks = [1; 3];
            adopt(program, single);
        }
        for edits in [edit_statements as Edits, |body, number| edit_expressions(body, number)] {
            let mut number = 0;
            while let Some(candidate) = edited(program, edits, number) {
                if adopt(program, candidate) {
                    progressed = true;
                } else {
                    number += 1;
                }
            }
        }
    }
}

fn edited(program: &Program, edits: Edits, mut number: usize) -> Option<Program> {
    let mut copy = program.clone();
    let changed = copy.functions.iter_mut().any(|function| edits(&mut function.body, &mut number));
    changed.then_some(copy)
}

fn is_due(number: &mut usize) -> bool {
    number.checked_sub(1).map(|rest| *number = rest).is_none()
}

/// Deletes a statement, or replaces it by one of its bodies.
fn edit_statements(body: &mut Vec<Statement>, number: &mut usize) -> bool {
    for index in (0..body.len()).rev() {
        let inner = body[index].bodies().into_iter().filter(|inner| !inner.is_empty());
        let replacement =
            std::iter::once(&mut Vec::new()).chain(inner).find(|_| is_due(number)).cloned();
        if let Some(replacement) = replacement {
            body.splice(index..=index, replacement);
            return true;
        }
        if body[index].bodies().into_iter().any(|inner| edit_statements(inner, number)) {
            return true;
        }
    }
    false
}

fn edit_expressions(body: &mut [Statement], number: &mut usize) -> bool {
    body.iter_mut().any(|statement| {
        statement.expressions().into_iter().any(|expression| simplify(expression, number))
            || statement.bodies().into_iter().any(|inner| edit_expressions(inner, number))
    })
}

/// Replaces an expression by a constant or by one of its operands.
fn simplify(expression: &mut Expression, number: &mut usize) -> bool {
    if matches!(expression.kind, Kind::Constant(_)) {
        return false;
    }
    let constants = [0, 1].map(|value| constant(expression.bits, value));
    let operands = expression.operands.iter().filter(|operand| operand.bits == expression.bits);
    match constants.iter().chain(operands).find(|_| is_due(number)).cloned() {
        Some(simpler) => {
            *expression = simpler;
            true
        }
        None => expression.operands.iter_mut().any(|operand| simplify(operand, number)),
    }
}
