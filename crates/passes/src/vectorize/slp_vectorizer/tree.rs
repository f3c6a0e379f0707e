//! Grows the tree of bundles from a seed. Nothing here changes the function.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{AliasAnalysis, Effects, Inspect, MemoryLocation};
use sloyd_ir::{Function, Inst, ModRef, Opcode, Type, Value};
use sloyd_target::{Operation, VectorUnit};

use super::operands::operand_bundles;
use super::seeds::Seed;
use crate::Analyses;

const MAX_DEPTH: u32 = 12;
const MAX_ENTRIES: usize = 128;
/// Past how many instructions, and how many that touch memory, an access is moved.
const MAX_DISTANCE: usize = 1024;
const MAX_QUERIES: usize = 128;
const MAX_INCOMING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Load,
    Store,
    Phi,
    Compute(Operation),
    /// Some lanes add and the others subtract. Both are done to all, and the results blended.
    Alternate([Opcode; 2]),
}

/// A bundle that becomes one vector instruction.
pub(super) struct Entry {
    pub scalars: Vec<Inst>,
    pub kind: Kind,
    /// For a phi, one for each entry of the first scalar. An argument that stays a scalar has none.
    pub operands: Vec<Source>,
    /// The vector goes just before this.
    pub place: Inst,
}

/// Where the lanes of an operand come from.
pub(super) enum Source {
    /// These lanes of an entry's vector.
    Entry(usize, Vec<u32>),
    /// These lanes of two vectors that exist.
    Shuffle([Value; 2], Vec<u32>),
    Halves(Box<[Source; 2]>),
    /// They are inserted one by one, unless they are all the same or constants.
    Gather(Vec<Value>),
}

pub(super) struct Tree {
    pub entries: Vec<Entry>,
    /// The first entry that has each scalar, and its lane there.
    pub owners: FxHashMap<Inst, (usize, u32)>,
    /// What a reduction or a chain of insertions takes.
    pub root: Option<Source>,
}

struct Grower<'a> {
    tree: Tree,
    function: Function<'a>,
    aliases: AliasAnalysis<'a>,
    analyses: &'a Analyses,
    unit: &'a VectorUnit,
    /// The seed's stores, which all move to the place of the first entry.
    sunk: &'a [Inst],
}

pub(super) fn lane_type(function: Function<'_>, inst: Inst) -> Type {
    if function[inst].opcode == Opcode::Store { function.type_of(function.operand(inst, 0)) } else { function[inst].ty }
}

/// Whether a load or a store may be a lane of a wider one.
pub(super) fn is_packable(function: Function<'_>, unit: &VectorUnit, access: Inst) -> bool {
    let ty = lane_type(function, access);
    function.is_simple_access(access) && unit.holds(ty) && ty != Type::I1
}

impl Tree {
    /// None if not even the seed can be a vector.
    pub fn grow<'a>(
        aliases: AliasAnalysis<'a>,
        analyses: &'a Analyses,
        unit: &'a VectorUnit,
        seed: &'a Seed,
    ) -> Option<Self> {
        let tree = Self { entries: Vec::new(), owners: FxHashMap::default(), root: None };
        let mut grower = Grower { tree, function: aliases.function, aliases, analyses, unit, sunk: &[] };
        match seed {
            Seed::Stores(stores) => {
                grower.sunk = stores;
                grower.add_entry(stores, Kind::Store, 0);
                // Most seeds end here, before the costlier questions about memory.
                let is_hopeless = matches!(&grower.tree.entries[0].operands[0], Source::Gather(lanes) if lanes.iter().any(|&lane| lane != lanes[0] && !lane.is_const()));
                if is_hopeless || !stores.iter().all(|&store| grower.may_sink(store, grower.tree.entries[0].place)) {
                    return None;
                }
            }
            Seed::Phis(phis) if grower.kind_of(phis) == Some(Kind::Phi) => _ = grower.add_entry(phis, Kind::Phi, 0),
            Seed::Phis(_) => return None,
            Seed::Reduction { lanes, links, .. } | Seed::Insertions { lanes, links } => {
                grower.tree.root = Some(grower.source(lanes, links[0], 0));
            }
        }
        if grower.tree.entries.is_empty() { None } else { Some(grower.tree) }
    }

    /// Whether an entry's vector can be used just before `at`.
    pub fn is_available(&self, function: Function<'_>, analyses: &Analyses, entry: usize, at: Inst) -> bool {
        let place = self.entries[entry].place;
        let (home, block) = (function.block_of(place), function.block_of(at));
        if home == block {
            function.comes_before(place, at)
        } else {
            analyses.dominators(&function).dominates(home, block)
        }
    }
}

impl Grower<'_> {
    fn last_of(&self, insts: &[Inst]) -> Inst {
        let later = |a: Inst, &b: &Inst| if self.function.comes_before(a, b) { b } else { a };
        insts[1..].iter().fold(insts[0], later)
    }

    fn add_entry(&mut self, scalars: &[Inst], kind: Kind, depth: u32) -> usize {
        let function = self.function;
        let index = self.tree.entries.len();
        let place = self.last_of(scalars);
        self.tree.entries.push(Entry { scalars: scalars.to_vec(), kind, operands: Vec::new(), place });
        for (lane, &scalar) in (0..).zip(scalars) {
            self.tree.owners.entry(scalar).or_insert((index, lane));
        }
        let mut operands = Vec::new();
        if kind == Kind::Phi {
            for (_, from) in function.incoming(scalars[0]) {
                let values: Vec<Value> = scalars.iter().filter_map(|&phi| function.incoming_from(phi, from)).collect();
                operands.push(self.source(&values, terminator_of(&function, from), depth + 1));
            }
        } else {
            for values in operand_bundles(self.aliases, scalars, kind) {
                operands.push(self.source(&values, place, depth + 1));
            }
        }
        self.tree.entries[index].operands = operands;
        index
    }

    /// How to have these values as a vector just before `at`.
    fn source(&mut self, values: &[Value], at: Inst, depth: u32) -> Source {
        let gather = || Source::Gather(values.to_vec());
        let Some(insts) = values.iter().map(|value| value.as_inst()).collect::<Option<Vec<Inst>>>() else {
            return gather();
        };
        if let Some(source) = self.reuse(&insts, at).or_else(|| self.extracted(&insts)) {
            return source;
        }
        let mut unique: Vec<Inst> = Vec::new();
        for &inst in &insts {
            if !unique.contains(&inst) {
                unique.push(inst);
            }
        }
        if depth > MAX_DEPTH
            || self.tree.entries.len() > MAX_ENTRIES
            || unique.len() < 2
            || !unique.len().is_power_of_two()
        {
            return gather();
        }
        let Some(kind) = self.kind_of(&unique) else { return gather() };
        if kind == Kind::Load {
            let Some(ordered) = self.adjacent_loads(&unique) else { return self.halves(values, at, depth) };
            unique = ordered;
        } else if unique.iter().any(|inst| self.tree.owners.contains_key(inst)) {
            return gather();
        }
        let entry = self.add_entry(&unique, kind, depth);
        let lane_of = |inst: &Inst| unique.iter().position(|own| own == inst).expect("it is among them") as u32;
        Source::Entry(entry, insts.iter().map(lane_of).collect())
    }

    fn halves(&mut self, values: &[Value], at: Inst, depth: u32) -> Source {
        if values.len() < 4 {
            return Source::Gather(values.to_vec());
        }
        let (low, high) = values.split_at(values.len() / 2);
        match [low, high].map(|half| self.source(half, at, depth)) {
            [Source::Gather(_), Source::Gather(_)] => Source::Gather(values.to_vec()),
            halves => Source::Halves(Box::new(halves)),
        }
    }

    fn reuse(&self, insts: &[Inst], at: Inst) -> Option<Source> {
        let &(entry, _) = self.tree.owners.get(&insts[0])?;
        let lane_of = |inst: &Inst| Some(self.tree.entries[entry].scalars.iter().position(|own| own == inst)? as u32);
        let lanes = insts.iter().map(lane_of).collect::<Option<Vec<u32>>>()?;
        if self.tree.is_available(self.function, self.analyses, entry, at) {
            Some(Source::Entry(entry, lanes))
        } else {
            None
        }
    }

    fn extracted(&self, insts: &[Inst]) -> Option<Source> {
        let function = self.function;
        let [first, _] = function.operands_of(insts[0].into(), Opcode::ExtractElement)?;
        let count = function.cx.element_count(function.type_of(first))?;
        let mut vectors = [first; 2];
        let mut lanes = Vec::new();
        for &inst in insts {
            let [vector, index] = function.operands_of(inst.into(), Opcode::ExtractElement)?;
            if vector != first && vectors[1] == first && function.type_of(vector) == function.type_of(first) {
                vectors[1] = vector;
            }
            let side = vectors.iter().position(|&own| own == vector)? as u64;
            lanes.push((side * count + function.as_u64(index).filter(|&index| index < count)?) as u32);
        }
        Some(Source::Shuffle(vectors, lanes))
    }

    fn kind_of(&self, insts: &[Inst]) -> Option<Kind> {
        let function = self.function;
        let first = insts[0];
        let block = function.block_of(first);
        if insts.iter().any(|&inst| function.block_of(inst) != block) || !self.unit.holds(function[first].ty) {
            return None;
        }
        let opcode = function[first].opcode;
        if let Some(other) = insts.iter().map(|&inst| function[inst].opcode).find(|&own| own != opcode) {
            let pair = [[Opcode::Add, Opcode::Sub], [Opcode::FAdd, Opcode::FSub]]
                .into_iter()
                .find(|pair| pair.contains(&other))?;
            return if insts.iter().all(|&inst| pair.contains(&function[inst].opcode)) {
                Some(Kind::Alternate(pair))
            } else {
                None
            };
        }
        match opcode {
            Opcode::Load if insts.iter().all(|&load| is_packable(function, self.unit, load)) => Some(Kind::Load),
            // A vector is built at the end of each predecessor, and its lanes are taken after the phis.
            Opcode::Phi => {
                let is_plain = |(_, from)| {
                    matches!(function[terminator_of(&function, from)].opcode, Opcode::Br | Opcode::Switch)
                        && function.entries_for(first, from).len() == 1
                        && self.analyses.dominators(&function).is_reachable(from)
                };
                let incoming = function.incoming(first);
                if incoming.len() <= MAX_INCOMING && incoming.clone().all(is_plain) { Some(Kind::Phi) } else { None }
            }
            _ => {
                let operation = Operation::of(function, first)?;
                let is_alike = |&inst: &Inst| {
                    let pairs = function.operands(inst).iter().zip(function.operands(first)).enumerate();
                    Operation::of(function, inst) == Some(operation)
                        && pairs.clone().all(|(_, (&own, &model))| function.type_of(own) == function.type_of(model))
                        && pairs.clone().all(|(index, (own, model))| own == model || !operation.keeps_scalar(index))
                };
                let holds_operands = self.unit.holds(function.type_of(function.operand(first, 0)));
                if holds_operands && insts.iter().all(is_alike) { Some(Kind::Compute(operation)) } else { None }
            }
        }
    }

    /// The loads in the order of their addresses, if those are adjacent and the loads can all wait for the last.
    fn adjacent_loads(&self, loads: &[Inst]) -> Option<Vec<Inst>> {
        let function = self.function;
        let size = i64::from(self.unit.lane_bits(function[loads[0]].ty) / 8);
        let first = MemoryLocation::of(function, loads[0])?;
        let mut placed = Vec::new();
        for &load in loads {
            placed.push((self.aliases.distance(&first, &MemoryLocation::of(function, load)?)?, load));
        }
        placed.sort_by_key(|&(offset, _)| offset);
        let last = self.last_of(loads);
        let is_adjacent = placed.windows(2).all(|pair| pair[0].0.checked_add(size) == Some(pair[1].0));
        if is_adjacent && loads.iter().all(|&load| self.may_sink(load, last)) {
            Some(placed.into_iter().map(|(_, load)| load).collect())
        } else {
            None
        }
    }

    /// Whether an access may move down to a later instruction of its block.
    fn may_sink(&self, access: Inst, place: Inst) -> bool {
        let function = self.function;
        let is_store = function[access].opcode == Opcode::Store;
        let Some(location) = MemoryLocation::of(function, access) else { return false };
        // Through a phi, the tree may have loads that come after its stores.
        let stays_before = |store: Inst| {
            self.sunk.contains(&store) && (is_store || function.comes_before(place, self.tree.entries[0].place))
        };
        let mut queries = 0;
        let mut current = access;
        for _ in 0..MAX_DISTANCE {
            if current == place {
                return true;
            }
            current = function.next(current).expect("the place comes later");
            if is_store && !function.always_continues(current) {
                return false;
            }
            let matters = function.may_write_memory(current) || is_store && function.may_read_memory(current);
            if !matters || stays_before(current) {
                continue;
            }
            queries += 1;
            let conflicts = if !is_store {
                self.aliases.mod_ref(current, &location).writes()
            } else if function.may_write_memory(current) {
                self.aliases.mod_ref(current, &location) != ModRef::None
            } else {
                self.aliases.may_observe(current, &location)
            };
            if conflicts || queries > MAX_QUERIES {
                return false;
            }
        }
        false
    }
}
