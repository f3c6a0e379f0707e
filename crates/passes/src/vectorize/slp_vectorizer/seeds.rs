//! The bundles that trees grow from.

use sloyd_analysis::{AliasAnalysis, Inspect, MemoryLocation};
use sloyd_ir::{Block, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_target::{Operation, VectorUnit};
use sloyd_transform::ReductionKind;

use super::tree::{is_packable, lane_type};
use crate::Analyses;

/// With how many earlier arrays a store's address is compared.
const MAX_ARRAYS: usize = 16;
const MAX_TERMS: usize = 128;
/// Fewer terms are joined as fast one by one.
const LEAST_TERMS: usize = 4;
/// How many registers the terms of one reduction may fill.
const MAX_PARTS: u32 = 4;
const MAX_PHIS: usize = 64;

pub(super) enum Seed {
    /// In the order of their addresses.
    Stores(Vec<Inst>),
    Phis(Vec<Inst>),
    /// A tree of one associative operation, whose root is the first of `links`. Of its terms, `lanes` become a vector.
    Reduction {
        kind: ReductionKind,
        flags: Flags,
        links: Vec<Inst>,
        lanes: Vec<Value>,
        others: Vec<Value>,
    },
    /// A chain of `insertelement` that sets each lane, the last first.
    Insertions {
        links: Vec<Inst>,
        lanes: Vec<Value>,
    },
}

impl Seed {
    pub fn anchor(&self) -> Inst {
        let (Self::Stores(all)
        | Self::Phis(all)
        | Self::Reduction { links: all, .. }
        | Self::Insertions { links: all, .. }) = self;
        all[0]
    }

    pub fn lanes(&self) -> usize {
        match self {
            Self::Stores(all) | Self::Phis(all) => all.len(),
            Self::Reduction { lanes, .. } | Self::Insertions { lanes, .. } => lanes.len(),
        }
    }

    /// The instructions, outside the tree, that the vector takes the place of.
    pub fn links(&self) -> &[Inst] {
        if let Self::Reduction { links, .. } | Self::Insertions { links, .. } = self { links } else { &[] }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Stores(_) => "stores",
            Self::Phis(_) => "phis",
            Self::Reduction { .. } => "a reduction",
            Self::Insertions { .. } => "insertions",
        }
    }
}

/// A type, the location of the first store of it, and the stores at known distances from that.
type Array = (Type, MemoryLocation, Vec<(i64, Inst)>);

/// The runs of stores of one type to adjacent addresses.
pub(super) fn adjacent_stores(aliases: AliasAnalysis<'_>, unit: &VectorUnit, stores: &[Inst]) -> Vec<Vec<Inst>> {
    let function = aliases.function;
    let mut arrays: Vec<Array> = Vec::new();
    for &store in stores.iter().filter(|&&store| is_packable(function, unit, store)) {
        let Some(location) = MemoryLocation::of(function, store) else { continue };
        let ty = lane_type(function, store);
        let recent = arrays.iter_mut().rev().take(MAX_ARRAYS).filter(|array| array.0 == ty);
        match recent.filter_map(|(_, first, members)| Some((aliases.distance(first, &location)?, members))).next() {
            Some((offset, members)) => members.push((offset, store)),
            None => arrays.push((ty, location, vec![(0, store)])),
        }
    }
    let mut runs = Vec::new();
    for (ty, _, mut members) in arrays {
        let size = i64::from(unit.lane_bits(ty) / 8);
        members.sort_by_key(|&(offset, _)| offset);
        for run in members.chunk_by(|a, b| a.0.checked_add(size) == Some(b.0)).filter(|run| run.len() > 1) {
            runs.push(run.iter().map(|&(_, store)| store).collect());
        }
    }
    runs
}

/// The phis of one type whose last values are made alike. Integers are tried only where a loop carries them.
pub(super) fn like_phis(
    aliases: AliasAnalysis<'_>,
    analyses: &Analyses,
    unit: &VectorUnit,
    block: Block,
) -> Vec<Vec<Inst>> {
    let function = aliases.function;
    let mut rows: Vec<(Type, Opcode, Vec<Inst>)> = Vec::new();
    let computed = |phi: Inst| {
        function
            .operands(phi)
            .iter()
            .rev()
            .filter_map(|value| value.as_inst())
            .find(|&inst| Operation::of(function, inst).is_some())
    };
    for phi in function.phis(block).take(MAX_PHIS) {
        let ty = function[phi].ty;
        if !unit.holds(ty) || ty.is_ptr() || ty == Type::I1 {
            continue;
        }
        let Some(maker) = computed(phi) else { continue };
        match rows.iter_mut().find(|row| (row.0, row.1) == (ty, function[maker].opcode)) {
            Some(row) => row.2.push(phi),
            None => rows.push((ty, function[maker].opcode, vec![phi])),
        }
    }
    rows.retain(|(ty, _, phis)| {
        if ty.is_float() {
            phis.len() > 1
        } else {
            phis.len() >= LEAST_TERMS && analyses.loops(&function).headed_by(block).is_some()
        }
    });
    for (_, _, phis) in &mut rows {
        sort_by_source(aliases, phis, |phi| computed(phi).map_or(phi.into(), Value::from));
    }
    rows.into_iter().map(|(_, _, phis)| phis).collect()
}

fn reduction_kind(function: Function<'_>, inst: Inst) -> Option<ReductionKind> {
    if function[inst].ty.is_vector() {
        return None;
    }
    ReductionKind::of(Operation::of(function, inst)?, function[inst].flags)
}

/// The instruction that `value` is, if it is like `user` and only that uses it.
fn link(function: Function<'_>, user: Inst, value: Value) -> Option<Inst> {
    let inst = function.as_op(value, function[user].opcode)?;
    let is_like = function.has_one_use(inst)
        && function.block_of(inst) == function.block_of(user)
        && reduction_kind(function, inst) == reduction_kind(function, user);
    if is_like { Some(inst) } else { None }
}

/// Whether it ends a chain of insertions or of one associative operation.
pub(super) fn may_be_root(function: Function<'_>, inst: Inst) -> bool {
    let opcode = function[inst].opcode;
    let is_chained = matches!(opcode, Opcode::InsertElement | Opcode::Call) || opcode.is_commutative();
    is_chained
        && function.operands(inst).iter().take(2).any(|&operand| function.opcode(operand) == Some(opcode))
        && (opcode == Opcode::InsertElement || reduction_kind(function, inst).is_some())
        && function
            .single_use(inst)
            .map(|slot| function.user(slot))
            .is_none_or(|user| link(function, user, inst.into()).is_none())
}

/// The seeds to try for such a root, the best first.
pub(super) fn at_root(aliases: AliasAnalysis<'_>, unit: &VectorUnit, root: Inst) -> Vec<Seed> {
    let function = aliases.function;
    if function[root].opcode == Opcode::InsertElement {
        return insertions(function, root).into_iter().collect();
    }
    let Some(kind) = reduction_kind(function, root) else {
        return Vec::new();
    };
    let mut links = vec![root];
    let mut terms = Vec::new();
    let mut pending = vec![(root, 1), (root, 0)];
    while let Some((user, index)) = pending.pop() {
        let operand = function.operand(user, index);
        match link(function, user, operand) {
            Some(inner) if links.len() < MAX_TERMS => {
                links.push(inner);
                pending.extend([(inner, 1), (inner, 0)]);
            }
            _ => terms.push(operand),
        }
    }
    if terms.len() < LEAST_TERMS || !unit.holds(function[root].ty) {
        return Vec::new();
    }
    let flags = links.iter().fold(Flags::FAST, |all, &link| all & function[link].flags);
    sort_by_source(aliases, &mut terms, |term| term);
    terms.sort_by_key(|&term| function.opcode(term).map(|opcode| opcode as u8));
    let most = (MAX_PARTS * unit.lanes_per_register(function[root].ty)) as usize;
    let mut seeds = Vec::new();
    let mut start = 0;
    for run in terms.chunk_by(|&a, &b| function.opcode(a) == function.opcode(b)) {
        let mut width = 1 << run.len().min(most).ilog2();
        while width >= LEAST_TERMS && run[0].as_inst().is_some() {
            let others = [&terms[..start], &terms[start + width..]].concat();
            seeds.push(Seed::Reduction { kind, flags, links: links.clone(), lanes: run[..width].to_vec(), others });
            width /= 2;
        }
        start += run.len();
    }
    seeds
}

fn insertions(function: Function<'_>, root: Inst) -> Option<Seed> {
    let count = function
        .cx
        .element_count(function[root].ty)
        .filter(|&count| count.is_power_of_two() && (2..=64).contains(&count))?;
    let mut lanes = vec![None; count as usize];
    let mut links = vec![root];
    loop {
        let last = links[links.len() - 1];
        let [vector, scalar, index] = function.operands_of(last.into(), Opcode::InsertElement)?;
        if lanes.get_mut(function.as_u64(index)? as usize)?.replace(scalar).is_some() {
            return None;
        }
        if links.len() == lanes.len() {
            return Some(Seed::Insertions { links, lanes: lanes.into_iter().flatten().collect() });
        }
        links.push(link(function, last, vector)?);
    }
}

/// Where the order of lanes is free, that of the memory that they come from saves a shuffle.
fn sort_by_source<T: Copy>(aliases: AliasAnalysis<'_>, items: &mut [T], value_of: impl Fn(T) -> Value) {
    let function = aliases.function;
    let mut arrays: Vec<MemoryLocation> = Vec::new();
    let mut key = |item: &T| {
        let location = MemoryLocation::of(function, first_load(function, value_of(*item), 4)?)?;
        let known = arrays
            .iter()
            .take(MAX_ARRAYS)
            .enumerate()
            .find_map(|(index, first)| Some((index, aliases.distance(first, &location)?)));
        Some(known.unwrap_or_else(|| {
            arrays.push(location);
            (arrays.len() - 1, 0)
        }))
    };
    let mut keyed: Vec<(Option<(usize, i64)>, T)> = items.iter().map(|item| (key(item), *item)).collect();
    keyed.sort_by_key(|&(key, _)| key);
    for (item, (_, sorted)) in items.iter_mut().zip(keyed) {
        *item = sorted;
    }
}

fn first_load(function: Function<'_>, value: Value, depth: u32) -> Option<Inst> {
    let inst = value.as_inst()?;
    if function[inst].opcode == Opcode::Load {
        return Some(inst);
    }
    if depth == 0 || Operation::of(function, inst).is_none() {
        return None;
    }
    function.operands(inst).iter().find_map(|&operand| first_load(function, operand, depth - 1))
}
