//! Merges accesses to neighbouring elements, such as a struct's fields or an unrolled loop's items.
//! One test then covers them all, and a gather fetches them in one go for each lane.

use rustc_hash::FxHashMap;

use super::{Geometry, Shapes, shapes};
use crate::ir::{BinaryOp, Builder, Cfg, Function, Op, Origin, Space, Type, Value, VectorOp};
use crate::passes::edit::Aliases;

const MAX_ELEMENTS: usize = 8;

/// What accesses must share to be merged: all of the address but a constant.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    access: Op,
    ty: Type,
    address: Op,
    roots: [Option<Value>; 2],
}

impl Family {
    fn is_store(&self) -> bool {
        matches!(self.access, Op::Store(_))
    }
}

#[derive(Clone, Copy)]
struct Member {
    displacement: i64,
    /// In its block.
    position: usize,
    access: Value,
}

pub fn run(function: &mut Function, geometry: &Geometry) {
    let shapes = shapes::ignoring_divergence(function, &Cfg::new(function), *geometry);
    let mut aliases = Aliases::default();
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut closed = Vec::new();
        let mut families = FxHashMap::<Family, Vec<Member>>::default();
        for (position, &value) in insts.iter().enumerate() {
            let (op, class) = (function.values[value].op, classify(function, value));
            // Loads may pass each other. A store may pass nothing but its own neighbours.
            let passes = |family: &Family| match (family.access, op) {
                (Op::Load(_), Op::Load(access)) => !access.volatile,
                _ => !op.has_effect() || class.as_ref().is_some_and(|(own, _)| own == family),
            };
            if families.keys().next().is_some_and(|family| !passes(family)) {
                closed.extend(families.drain());
            }
            if let Some((family, displacement)) = class {
                families.entry(family).or_default().push(Member {
                    displacement,
                    position,
                    access: value,
                });
            }
        }
        let mut merges = FxHashMap::default();
        for (family, members) in closed.into_iter().chain(families) {
            for run in neighbours(&family, members)
                .into_iter()
                .filter(|run| pays(function, &shapes, &family, run, geometry))
            {
                let positions = run.iter().map(|member| member.position);
                merges
                    .insert(if family.is_store() { positions.max() } else { positions.min() }, run);
            }
        }
        let mut b = Builder::new(function, block);
        for (position, value) in insts.into_iter().enumerate() {
            if let Some(members) = merges.get(&Some(position)) {
                merge(&mut b, members, value, &mut aliases);
            }
            b.function.blocks[block].insts.push(value);
        }
    }
    aliases.apply(function);
}

fn classify(function: &Function, value: Value) -> Option<(Family, i64)> {
    let inst = &function.values[value];
    let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
    let address = &function.values[inst.args[0]];
    let is_local = matches!(
        address.op,
        Op::Vector(VectorOp::Address { origin: Some(Origin::Space(Space::Local)), .. })
    );
    if access.volatile || access.count > 1 || is_local {
        return None;
    }
    let varied = displaced_operand(function, inst.args[0]);
    let sum = &function.values[address.args[varied]];
    let (root, constant) = match sum.op {
        Op::Const(bits) => (None, bits),
        Op::Binary(BinaryOp::Add) if let Some(bits) = function.constant(sum.args[1]) => {
            (Some(sum.args[0]), bits)
        }
        _ => (Some(address.args[varied]), 0),
    };
    let roots = [root, address.args.get(1 - varied).copied()];
    let ty = function.type_of(*inst.args.get(1).unwrap_or(&value));
    Some((Family { access: inst.op, ty, address: address.op, roots }, sum.ty.signed(constant)))
}

/// The operand of an address that a constant is added to. In a small space that may be the index,
/// which cannot wrap between two places that are both in bounds.
fn displaced_operand(function: &Function, address: Value) -> usize {
    let inst = &function.values[address];
    let is_small = matches!(
        inst.op,
        Op::Vector(VectorOp::Address { origin: Some(Origin::Space(_)), scale: 1, .. })
    );
    usize::from(is_small && inst.args.len() == 2 && function.constant(inst.args[0]) == Some(0))
}

/// The runs of members that follow each other in memory.
fn neighbours(family: &Family, mut members: Vec<Member>) -> Vec<Vec<Member>> {
    members.sort_by_key(|member| member.displacement);
    let step = |a: &Member, b: &Member| b.displacement.wrapping_sub(a.displacement) as u64;
    let size = u64::from(family.ty.bytes());
    if family.is_store() && members.windows(2).any(|pair| step(&pair[0], &pair[1]) < size) {
        return Vec::new();
    }
    let runs = members.chunk_by(|a, b| step(a, b) == size);
    runs.flat_map(|run| run.chunks(MAX_ELEMENTS))
        .filter(|run| run.len() > 1)
        .map(<[Member]>::to_vec)
        .collect()
}

/// Where neighbouring lanes overlap or coincide, separate accesses are plain and need no shuffle.
fn pays(
    function: &Function,
    shapes: &Shapes,
    family: &Family,
    members: &[Member],
    geometry: &Geometry,
) -> bool {
    let address = &function.values[function.values[members[0].access].args[0]];
    let Op::Vector(VectorOp::Address { origin, scale, .. }) = address.op else { return false };
    if geometry.lanes == 1 || address.args.iter().any(|&arg| shapes[arg].is_varying()) {
        return true;
    }
    let steps = address
        .args
        .iter()
        .zip([1, scale.into()])
        .map(|(&arg, scale)| shapes[arg].between(0, 1).wrapping_mul(scale));
    match steps.fold(0, i64::wrapping_add).unsigned_abs() {
        0 => origin != Some(Origin::Space(Space::Shared)),
        stride => stride >= u64::from(family.ty.bytes()) * members.len() as u64,
    }
}

/// Emits the merged access in place of the member `here`. Each element keeps its own span.
fn merge(b: &mut Builder, members: &[Member], here: Value, aliases: &mut Aliases) {
    let mut inst = b.function.values[here].clone();
    let mut address = b.function.values[inst.args[0]].clone();
    let own =
        members.iter().find(|member| member.access == here).map_or(0, |member| member.displacement);
    let varied = displaced_operand(b.function, inst.args[0]);
    inst.args.truncate(1);
    for member in members {
        let original = b.function.values[member.access].clone();
        b.span = original.span;
        inst.args.extend(
            original
                .args
                .get(1)
                .map(|&datum| b.emit(Op::Vector(VectorOp::Element), b.type_of(datum), &[datum])),
        );
    }
    b.span = inst.span;
    address.args[varied] = b.binary_with(
        BinaryOp::Add,
        address.args[varied],
        members[0].displacement.wrapping_sub(own) as u64,
    );
    inst.args[0] = b.emit(address.op, address.ty, &address.args);
    inst.op.access_mut().expect("a member is an access").count = members.len() as u8;
    let merged = b.emit(inst.op, inst.ty, &inst.args);
    for (index, member) in members.iter().enumerate() {
        b.span = b.function.values[member.access].span;
        aliases.insert(
            member.access,
            if inst.ty == Type::Void { merged } else { b.extract(merged, index, inst.ty) },
        );
    }
}
