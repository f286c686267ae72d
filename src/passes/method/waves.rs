//! Lets a launch run any stretch of a grid's blocks, and run it again for those that never ran.

use super::{Hidden, argument, work_item};
use crate::ir::{Axis, Builder, Function, Kernel, Op, Predicate, Query, Space, Type};
use crate::passes::edit;

pub fn split(kernel: &mut Kernel, hidden: Hidden) {
    skip_those_that_ran(&mut kernel.entry, hidden);
    for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
        edit::rewrite(function, |b, inst| match inst.op {
            Op::Query(query @ Query::BlockId(Axis::X)) => {
                let (within, first) = (b.query(query), argument(b, hidden.first_block, Type::I32));
                Some(b.add(within, first))
            }
            Op::Query(Query::GridSize(Axis::X)) => {
                Some(argument(b, hidden.total_blocks, Type::I32))
            }
            _ => None,
        });
    }
}

fn skip_those_that_ran(entry: &mut Function, hidden: Hidden) {
    let body = edit::split_block(entry, Function::ENTRY, 0);
    let [again, launched, pending, exit] = [(); 4].map(|()| entry.add_block());
    let mut b = Builder::new(entry, Function::ENTRY);
    let frontier = argument(&mut b, hidden.frontier, Type::I32);
    // The same for all threads, so that a first wave pays next to nothing.
    let is_first = b.compare_with(Predicate::Equal, frontier, 0);
    b.branch(is_first, body, again);

    b.block = again;
    let id = work_item(&mut b, &[Axis::X]);
    let was_launched = b.compare(Predicate::LessUnsigned, id, frontier);
    b.branch(was_launched, launched, body);

    b.block = launched;
    let (array, id) =
        (argument(&mut b, hidden.never_ran, Type::I64), b.resize(id, Type::I64, false));
    let place = b.add(array, id);
    let (mark, zero) = (b.load(Space::Global, Type::I8, place), b.constant(Type::I8, 0));
    let has_run = b.compare(Predicate::Equal, mark, zero);
    b.branch(has_run, exit, pending);

    b.block = pending;
    b.store(Space::Global, place, zero);
    b.jump(body);
}
