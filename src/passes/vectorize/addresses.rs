//! Rewrites each address as `origin + base + scale * extend(index)`.
//!
//! Compilers compute a 32-bit index, extend it and add it to a pointer. The extension hides that
//! neighbouring lanes touch neighbouring elements, because the index might wrap between them.
//! With the index kept apart, also through pointers that a loop advances, one scalar test at the
//! access rules that out, and a true gather works on narrow lanes.

use cranelift_entity::SecondaryMap;

use super::origins::Origins;
use super::{Geometry, Shapes, Specialization, generic_start, shapes};
use crate::ir::{
    BinaryOp, Block, Builder, Cfg, Conversion, Function, Op, Origin, Parameter, Space, Type, Value,
    VectorOp,
};
use crate::passes::edit;

/// How an index contributes to an address.
#[derive(Clone, Copy, PartialEq)]
struct Scaling {
    scale: i32,
    signed: bool,
}

impl Scaling {
    const BYTES: Self = Self { scale: 1, signed: false };
}

/// An `I64` value, less its origin.
#[derive(Clone, Copy)]
struct Parts {
    base: Value,
    index: Option<(Value, Scaling)>,
}

pub fn split(
    function: &mut Function,
    origins: &Origins,
    parameters: &[Parameter],
    launch: &Specialization,
    geometry: &Geometry,
) {
    let cfg = Cfg::new(function);
    let shapes = shapes::ignoring_divergence(function, &cfg, *geometry);
    let scalings = find_scalings(function, &cfg, &shapes, origins);
    let mut splitter =
        Splitter { origins, parameters, launch, scalings, parts: SecondaryMap::new() };

    let mut split_parameters = Vec::new();
    for &block in cfg.order() {
        for (position, parameter) in function.blocks[block].params.clone().into_iter().enumerate() {
            if splitter.has_parts(function, parameter) {
                split_parameters.push((block, position, function.blocks[block].params.len()));
                let base = function.add_parameter(block, Type::I64);
                let index = splitter.scalings[parameter]
                    .map(|s| (function.add_parameter(block, Type::I32), s));
                splitter.parts[parameter] = Some(Parts { base, index });
            }
        }
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut b = Builder::new(function, block);
        insts.into_iter().for_each(|value| splitter.visit(&mut b, value));
    }
    for (block, position, first_new) in split_parameters {
        let mut predecessors = cfg.predecessors(block).to_vec();
        predecessors.dedup();
        for from in predecessors {
            splitter.pass_parts(&mut Builder::new(function, from), block, position, first_new);
        }
    }
}

/// Which `I64` values have an index.
fn find_scalings(
    function: &Function,
    cfg: &Cfg,
    shapes: &Shapes,
    origins: &Origins,
) -> SecondaryMap<Value, Option<Scaling>> {
    // The outer `None` is a value not yet visited.
    let mut found = SecondaryMap::<Value, Option<Option<Scaling>>>::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.order() {
            for (index, &parameter) in function.blocks[block].params.iter().enumerate() {
                let incoming = edit::incoming(function, cfg, block, index).filter_map(|v| {
                    found[v].map(|scaling| scaling.filter(|_| origins[v] == origins[parameter]))
                });
                let joined =
                    incoming.chain(found[parameter]).reduce(|a, b| a.filter(|_| a == b)).flatten();
                changed |= found[parameter].replace(joined) != Some(joined);
            }
            for &value in &function.blocks[block].insts {
                let inst = &function.values[value];
                let of = |position: usize| {
                    let operand = inst.args[position];
                    found[operand].flatten().filter(|_| is_transparent(origins, operand, value))
                };
                let scaling = match inst.op {
                    _ if inst.ty != Type::I64 => None,
                    Op::ToGeneric(_) => Some(Scaling::BYTES),
                    Op::Convert(kind @ (Conversion::SignExtend | Conversion::ZeroExtend)) => {
                        let wanted = function.type_of(inst.args[0]).bits() >= 8
                            && shapes[value].is_varying();
                        wanted
                            .then_some(Scaling { scale: 1, signed: kind == Conversion::SignExtend })
                    }
                    Op::Binary(BinaryOp::Add) => of(0).or_else(|| of(1)),
                    Op::Binary(BinaryOp::Sub) => of(0),
                    Op::Binary(_) => of(0).and_then(|Scaling { scale, signed }| {
                        Some(Scaling {
                            scale: scale.checked_mul(factor(function, value)?)?,
                            signed,
                        })
                    }),
                    _ => None,
                };
                changed |= found[value].replace(scaling) != Some(scaling);
            }
        }
    }
    let mut scalings = SecondaryMap::new();
    found.iter().for_each(|(value, scaling)| scalings[value] = scaling.flatten());
    scalings
}

/// Whether the parts of an operand can go into those of a result: they lack its origin.
fn is_transparent(origins: &Origins, operand: Value, result: Value) -> bool {
    origins[operand].is_none() || origins[operand] == origins[result]
}

/// The small constant that an instruction multiplies its first operand by.
fn factor(function: &Function, value: Value) -> Option<i32> {
    let inst = &function.values[value];
    let constant = function.constant(*inst.args.get(1)?)?;
    match inst.op {
        Op::Binary(BinaryOp::Mul) => (constant as i64).try_into().ok(),
        Op::Binary(BinaryOp::ShiftLeft) => (constant < 31).then(|| 1 << constant),
        _ => None,
    }
}

struct Splitter<'a> {
    origins: &'a Origins,
    parameters: &'a [Parameter],
    launch: &'a Specialization<'a>,
    scalings: SecondaryMap<Value, Option<Scaling>>,
    parts: SecondaryMap<Value, Option<Parts>>,
}

impl Splitter<'_> {
    fn has_parts(&self, function: &Function, value: Value) -> bool {
        function.type_of(value) == Type::I64
            && (self.origins[value].is_some() || self.scalings[value].is_some())
    }

    /// The parts of `operand` as they count towards `result`.
    fn parts_of(&self, operand: Value, result: Value) -> Parts {
        let transparent =
            self.parts[operand].filter(|_| is_transparent(self.origins, operand, result));
        transparent.unwrap_or(Parts { base: operand, index: None })
    }

    fn visit(&mut self, b: &mut Builder, value: Value) {
        let inst = b.function.values[value].clone();
        b.span = inst.span;
        if let Some(access) = inst.op.access() {
            b.function.values[value].args[0] = self.address(b, access.space, inst.args[0]);
        }
        b.function.blocks[b.block].insts.push(value);
        if self.has_parts(b.function, value) {
            self.parts[value] = Some(self.decompose(b, value));
        }
    }

    fn address(&self, b: &mut Builder, space: Space, pointer: Value) -> Value {
        let (origin, parts) = match space {
            Space::Generic | Space::Global => {
                (self.origins[pointer], self.parts_of(pointer, pointer))
            }
            _ => (
                Some(Origin::Space(space)),
                Parts { base: b.constant(Type::I64, 0), index: Some((pointer, Scaling::BYTES)) },
            ),
        };
        let Scaling { scale, signed } = parts.index.map_or(Scaling::BYTES, |(_, scaling)| scaling);
        let args: Vec<Value> =
            [parts.base].into_iter().chain(parts.index.map(|(index, _)| index)).collect();
        b.emit(Op::Vector(VectorOp::Address { origin, scale, signed }), Type::I64, &args)
    }

    fn decompose(&self, b: &mut Builder, value: Value) -> Parts {
        let inst = b.function.values[value].clone();
        let operand = |position: usize| self.parts_of(inst.args[position], value);
        match (inst.op, self.scalings[value]) {
            (Op::Vector(VectorOp::Argument(_)) | Op::GlobalAddress(_), _) => {
                Parts { base: b.constant(Type::I64, 0), index: None }
            }
            (Op::ToGeneric(_), Some(scaling)) => {
                Parts { base: b.constant(Type::I64, 0), index: Some((inst.args[0], scaling)) }
            }
            (Op::Convert(_), Some(scaling)) => {
                let zero = b.constant(Type::I64, 0);
                let index = b.resize(inst.args[0], Type::I32, scaling.signed);
                Parts { base: self.less_origin(b, zero, value), index: Some((index, scaling)) }
            }
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), _) => {
                let (x, y) = (operand(0), operand(1));
                let keeps_second = op == BinaryOp::Add && x.index.is_none();
                let second = if keeps_second { y.base } else { flatten(b, y) };
                Parts {
                    base: b.binary(op, x.base, second),
                    index: if keeps_second { y.index } else { x.index },
                }
            }
            (Op::Binary(op), Some(scaling)) => {
                let Parts { base, index } = operand(0);
                Parts {
                    base: b.binary(op, base, inst.args[1]),
                    index: index.map(|(index, _)| (index, scaling)),
                }
            }
            (Op::Select, _) => {
                let [x, y] = [1, 2].map(|position| flatten(b, operand(position)));
                Parts { base: b.select(inst.args[0], x, y), index: None }
            }
            _ => Parts { base: self.less_origin(b, value, value), index: None },
        }
    }

    /// `minuend` less the pointer that `of` was derived from.
    fn less_origin(&self, b: &mut Builder, minuend: Value, of: Value) -> Value {
        let pointer = match self.origins[of] {
            None => return minuend,
            Some(Origin::Global(id)) => b.constant(Type::I64, self.launch.addresses[id]),
            Some(Origin::Space(space)) => b.constant(Type::I64, generic_start(space)),
            Some(Origin::Parameter(index)) => {
                let parameter = &self.parameters[index as usize];
                let ty = Type::integer(parameter.size * 8).expect("only an integer has an origin");
                let pointer = b.emit(Op::Vector(VectorOp::Argument(parameter.offset)), ty, &[]);
                b.resize(pointer, Type::I64, false)
            }
        };
        b.sub(minuend, pointer)
    }

    /// Gives the edges to `target` the parts of their argument at `position`.
    fn pass_parts(&self, b: &mut Builder, target: Block, position: usize, first_new: usize) {
        let parameter = b.function.blocks[target].params[position];
        let mut terminator = b.function.blocks[b.block].terminator.clone();
        for edge in terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.target == target && edge.args.len() == first_new)
        {
            let parts = self.parts_of(edge.args[position], parameter);
            match parts.index.filter(|_| self.scalings[parameter].is_some()) {
                Some((index, _)) => edge.args.extend([parts.base, index]),
                None => edge.args.push(flatten(b, parts)),
            }
        }
        b.terminate(terminator);
    }
}

fn flatten(b: &mut Builder, parts: Parts) -> Value {
    let Some((index, Scaling { scale, signed })) = parts.index else { return parts.base };
    let wide = b.resize(index, Type::I64, signed);
    let scaled = b.binary_with(BinaryOp::Mul, wide, i64::from(scale) as u64);
    b.add(parts.base, scaled)
}
