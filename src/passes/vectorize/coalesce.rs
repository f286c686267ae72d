//! Merges loads of neighbouring elements, such as a struct's fields or an unrolled loop's items.
//! One test then covers them all, and a gather fetches them in one go for each lane.

use rustc_hash::FxHashMap;

use super::{Geometry, Shapes, shapes};
use crate::ir::{BinaryOp, Builder, Cfg, Function, Op, Origin, Space, Type, Value, VectorOp};
use crate::passes::edit::Aliases;

const MAX_ELEMENTS: usize = 4;

/// What loads must share to be merged: all of the address but a constant.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    load: Op,
    ty: Type,
    address: Op,
    roots: [Option<Value>; 2],
}

#[derive(Clone, Copy)]
struct Member {
    displacement: i64,
    /// In its block.
    position: usize,
    load: Value,
}

pub fn run(function: &mut Function, geometry: &Geometry) {
    let shapes = shapes::ignoring_divergence(function, &Cfg::new(function), *geometry);
    let mut aliases = Aliases::default();
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut merges = FxHashMap::default();
        let mut families = FxHashMap::<Family, Vec<Member>>::default();
        for (position, &value) in insts.iter().enumerate() {
            let op = function.values[value].op;
            if let Some((family, displacement)) = classify(function, value) {
                families.entry(family).or_default().push(Member {
                    displacement,
                    position,
                    load: value,
                });
            }
            let is_fence = op.has_effect() && !matches!(op, Op::Load(access) if !access.volatile);
            if is_fence || position + 1 == insts.len() {
                for members in
                    families.drain().flat_map(|(family, members)| neighbours(family.ty, members))
                {
                    if pays(function, &shapes, &members, geometry) {
                        merges.insert(members.iter().map(|member| member.position).min(), members);
                    }
                }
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
    let Op::Load(access) = inst.op else { return None };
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
    Some((
        Family { load: inst.op, ty: inst.ty, address: address.op, roots },
        sum.ty.signed(constant),
    ))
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
fn neighbours(ty: Type, mut members: Vec<Member>) -> Vec<Vec<Member>> {
    members.sort_by_key(|member| member.displacement);
    let runs = members
        .chunk_by(|a, b| a.displacement.checked_add(ty.bytes().into()) == Some(b.displacement));
    runs.flat_map(|run| run.chunks(MAX_ELEMENTS))
        .filter(|run| run.len() > 1)
        .map(<[Member]>::to_vec)
        .collect()
}

/// Where neighbouring lanes overlap or coincide, separate loads are plain and need no shuffle.
fn pays(function: &Function, shapes: &Shapes, members: &[Member], geometry: &Geometry) -> bool {
    let load = &function.values[members[0].load];
    let address = &function.values[load.args[0]];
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
        stride => stride >= u64::from(load.ty.bytes()) * members.len() as u64,
    }
}

/// Emits the merged load in place of `earliest`. Each element keeps its own source position.
fn merge(b: &mut Builder, members: &[Member], earliest: Value, aliases: &mut Aliases) {
    let mut load = b.function.values[earliest].clone();
    let mut address = b.function.values[load.args[0]].clone();
    let own = members
        .iter()
        .find(|member| member.load == earliest)
        .map_or(0, |member| member.displacement);
    let varied = displaced_operand(b.function, load.args[0]);
    b.span = load.span;
    address.args[varied] =
        b.binary_with(BinaryOp::Add, address.args[varied], (members[0].displacement - own) as u64);
    let address = b.emit(address.op, address.ty, &address.args);
    load.op.access_mut().expect("a member is a load").count = members.len() as u8;
    let merged = b.emit(load.op, load.ty, &[address]);
    for (index, member) in members.iter().enumerate() {
        b.span = b.function.values[member.load].span;
        aliases.insert(member.load, b.extract(merged, index, load.ty));
    }
}
