//! The IR's printer and verifier.

use sunda::ir::{self, Builder, Edge, Function, Op, Predicate, Space, Terminator, Type, Value};

/// Gives the function with the value that its loop computes.
fn count_to_ten() -> (Function, Value) {
    let mut function = Function::new("count", &[Type::I32], &[Type::I32]);
    let (start, body, done) =
        (function.parameters()[0], function.add_block(), function.add_block());
    let count = function.add_parameter(body, Type::I32);
    let mut b = Builder::new(&mut function, Function::ENTRY);
    b.jump(Edge { target: body, args: vec![start] });
    b.block = body;
    let step = b.load(Space::Shared, Type::I32, count);
    let next = b.add(count, step);
    let again = b.compare_with(Predicate::LessSigned, next, 10);
    b.terminate(Terminator::Branch(again, [Edge { target: body, args: vec![next] }, done.into()]));
    b.block = done;
    b.terminate(Terminator::Return(vec![next]));
    (function, next)
}

#[test]
fn a_function_prints_and_verifies() {
    let (function, _) = count_to_ten();
    assert_eq!(ir::verify(&function), Ok(()));
    let expected = "function count -> i32
b0(v0: i32):
    jump b1(v0)
b1(v1: i32):
    v2: i32 = Load[Shared x1, align 4] v1
    v3: i32 = Add v1, v2
    v4: i32 = 10
    v5: bool = LessSigned v3, v4
    branch v5, b1(v3), b2()
b2():
    return (v3)
";
    assert_eq!(function.to_string(), expected);
}

#[test]
fn the_verifier_names_each_broken_rule() {
    let problem = |damage: fn(&mut Function, Value)| {
        let (mut function, sum) = count_to_ten();
        damage(&mut function, sum);
        ir::verify(&function).unwrap_err().to_string()
    };
    fn entry_arguments(function: &mut Function) -> &mut Vec<Value> {
        &mut function.blocks[Function::ENTRY].terminator.edges_mut()[0].args
    }
    assert_eq!(
        problem(|f, sum| f.values[sum].ty = Type::I64),
        "invalid IR in count, b1, at `v3: i64 = Add v1, v2`: it cannot take (i32, i32) and give i64"
    );
    assert!(problem(|f, sum| f.values[sum].op = Op::Select).contains("cannot take"));
    assert!(problem(|f, sum| f.values[sum].args[0] = sum).contains("v3 does not dominate"));
    assert!(problem(|f, sum| entry_arguments(f)[0] = sum).contains("v3 does not dominate"));
    assert!(problem(|f, _| entry_arguments(f).clear()).contains("do not fit the target"));
    assert!(problem(|f, _| f.results.clear()).contains("do not fit the function"));
}
