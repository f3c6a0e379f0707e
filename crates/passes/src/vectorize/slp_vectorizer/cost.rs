//! Whether a tree pays: the scalars that go, against the vectors and the moves of lanes that come.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Function, Inst, Opcode, Type, Use, Value};
use sloyd_target::{Operation, SecondOperand, Shuffle, VectorUnit};

use super::seeds::Seed;
use super::tree::{Entry, Kind, Source, Tree, lane_type};
use crate::Analyses;

/// What an instruction counts for each loop that it is deeper in than the seed.
const LOOP_WEIGHT: f32 = 8.0;
const LEAST_GAIN: f32 = 0.9;

/// What becomes of the tree's scalars.
pub(super) struct Verdict {
    /// They are still needed where the vector is not yet, or are cheaper than their lane.
    pub kept: FxHashSet<Inst>,
    /// Their other users take a lane of the vector.
    pub extracted: Vec<Inst>,
}

struct Scales<'a> {
    function: Function<'a>,
    analyses: &'a Analyses,
    unit: &'a VectorUnit,
    tree: &'a Tree,
    seed_depth: i32,
    /// The scalars that are inserted into vectors, and where.
    gathered: Vec<(Value, Inst)>,
}

/// The instruction before which a use needs its value.
pub(super) fn place_of(function: Function<'_>, slot: Use) -> Inst {
    let user = function.user(slot);
    if function[user].opcode == Opcode::Phi { terminator_of(&function, function.use_block(slot)) } else { user }
}

pub(super) fn weigh(
    function: Function<'_>,
    analyses: &Analyses,
    unit: &VectorUnit,
    tree: &Tree,
    seed: &Seed,
) -> Option<Verdict> {
    let mut scales = Scales { function, analyses, unit, tree, seed_depth: 0, gathered: Vec::new() };
    scales.seed_depth = scales.depth(function.block_of(seed.anchor()));
    let mut gain = scales.seed_gain(seed);
    for entry in &tree.entries {
        gain -= scales.entry_cost(entry);
    }
    let verdict = scales.verdict(seed);
    // The scalar and its lane could choose different values.
    if verdict.kept.iter().any(|&scalar| function[scalar].opcode == Opcode::Freeze) {
        return None;
    }
    for (index, entry) in tree.entries.iter().enumerate() {
        let weight = scales.weight(entry.place);
        for (lane, scalar) in (0..).zip(&entry.scalars) {
            if tree.owners[scalar].0 == index && !verdict.kept.contains(scalar) {
                gain += weight * unit.scalar_cost(function, *scalar) as f32;
            }
            if tree.owners[scalar].0 == index && verdict.extracted.contains(scalar) {
                // Code generation sinks an extraction to its users, out of a loop too.
                let users = function
                    .users(*scalar)
                    .filter(|user| !tree.owners.contains_key(user) || verdict.kept.contains(user));
                let most = users.map(|user| scales.weight(user)).reduce(f32::max).unwrap_or(weight).min(weight);
                gain -= most * unit.extract_cost(function[*scalar].ty, lane) as f32;
            }
        }
    }
    if gain >= LEAST_GAIN { Some(verdict) } else { None }
}

impl Scales<'_> {
    fn depth(&self, block: Block) -> i32 {
        let loops = self.analyses.loops(&self.function);
        loops.innermost(block).map_or(0, |of| loops.depth(of) as i32)
    }

    fn weight(&self, inst: Inst) -> f32 {
        LOOP_WEIGHT.powi((self.depth(self.function.block_of(inst)) - self.seed_depth).clamp(-2, 2))
    }

    fn seed_gain(&mut self, seed: &Seed) -> f32 {
        let (anchor, lanes) = (seed.anchor(), seed.lanes() as u32);
        let element = self.function.cx.scalar_type(self.function[anchor].ty);
        let Some(root) = &self.tree.root else { return 0.0 };
        let saved = match seed {
            Seed::Reduction { kind, others, .. } => {
                self.gathered.extend(others.iter().map(|&other| (other, anchor)));
                ((lanes - 1) * self.unit.scalar_cost(self.function, anchor)) as f32
                    - self.unit.reduction_cost(kind.operation, element, lanes) as f32
            }
            _ => self.unit.pack_cost(element, lanes) as f32,
        };
        saved - self.source_cost(root, element, anchor)
    }

    fn entry_cost(&mut self, entry: &Entry) -> f32 {
        let (function, unit) = (self.function, self.unit);
        let first = entry.scalars[0];
        let (element, lanes) = (lane_type(function, first), entry.scalars.len() as u32);
        let operand_type = |index: usize| function.type_of(function.operand(first, index));
        let compute = |operation: Operation| {
            let second = match entry.operands.get(operation.second_operand()) {
                Some(Source::Gather(values)) if is_splat(values) => SecondOperand::splat_of(function.cx, values[0]),
                _ => SecondOperand::Varying,
            };
            unit.cost(
                operation,
                operand_type(usize::from(function[first].opcode == Opcode::Select)),
                element,
                second,
                lanes,
            )
        };
        let own = match entry.kind {
            Kind::Load | Kind::Store => unit.access_cost(element, lanes),
            Kind::Phi => 0,
            Kind::Compute(operation) => compute(operation),
            Kind::Alternate([add, _]) => {
                2 * compute(Operation::Plain(add)) + unit.shuffle_cost(Shuffle::Blend, element, lanes)
            }
        };
        let mut total = own as f32 * self.weight(entry.place);
        for (index, source) in entry.operands.iter().enumerate() {
            let at = if entry.kind == Kind::Phi {
                terminator_of(&function, function.incoming_block(first, index))
            } else {
                entry.place
            };
            total += self.source_cost(source, operand_type(index), at);
        }
        total
    }

    fn source_cost(&mut self, source: &Source, element: Type, at: Inst) -> f32 {
        let (function, unit) = (self.function, self.unit);
        let shuffle = |lanes: &[u32], count: u32| unit.mask_cost(element, lanes, count);
        let cost = match source {
            Source::Entry(entry, lanes) => shuffle(lanes, self.tree.entries[*entry].scalars.len() as u32),
            Source::Shuffle([vector, _], lanes) => {
                // The extractions go, as a rule.
                let count = function.cx.element_count(function.type_of(*vector)).unwrap_or(0) as u32;
                let saved: u32 = lanes.iter().map(|&lane| unit.extract_cost(element, lane % count)).sum();
                return (shuffle(lanes, count) as f32 - saved as f32 / 2.0) * self.weight(at);
            }
            Source::Halves(halves) => {
                return self.weight(at) + halves.iter().map(|half| self.source_cost(half, element, at)).sum::<f32>();
            }
            Source::Gather(values) => return self.gather_cost(values, element, at),
        };
        cost as f32 * self.weight(at)
    }

    fn gather_cost(&mut self, values: &[Value], element: Type, at: Inst) -> f32 {
        let (function, unit) = (self.function, self.unit);
        self.gathered.extend(values.iter().map(|&value| (value, at)));
        let variables = || (0..).zip(values).filter(|(_, value)| !value.is_const());
        let has_constants =
            values.iter().any(|value| value.as_const().is_some_and(|constant| !function.cx.is_zero(constant)));
        let cost = if variables().next().is_some() && is_splat(values) {
            unit.shuffle_cost(Shuffle::Broadcast, element, values.len() as u32)
        } else {
            // A constant is a load, which an operation has for nothing but a store has not.
            let load = has_constants && (function[at].opcode == Opcode::Store || variables().next().is_some());
            u32::from(load) + variables().map(|(lane, _)| unit.insert_cost(element, lane)).sum::<u32>()
        };
        // What is invariant is built before the loop.
        let loops = self.analyses.loops(&function);
        let home = loops.innermost(function.block_of(at));
        let is_hoisted = home.is_some_and(|of| values.iter().all(|&value| loops.is_invariant(&function, of, value)));
        cost as f32 * self.weight(at) / if is_hoisted { LOOP_WEIGHT } else { 1.0 }
    }

    /// A scalar that stays needs its operands, which may make them stay in turn.
    fn verdict(&self, seed: &Seed) -> Verdict {
        let (function, tree) = (self.function, self.tree);
        let mut verdict = Verdict { kept: FxHashSet::default(), extracted: Vec::new() };
        let mut needs: Vec<(Value, Inst)> = self.gathered.clone();
        for &scalar in tree.entries.iter().flat_map(|entry| &entry.scalars) {
            for slot in function.uses(scalar) {
                let user = function.user(slot);
                let is_address = function.accessed_pointer(user).is_some()
                    && function.operand_index(slot) + 1 == function.operands(user).len();
                let is_lane = !is_address
                    && Operation::of(function, user).is_none_or(|own| !own.keeps_scalar(function.operand_index(slot)));
                if !(tree.owners.contains_key(&user) && is_lane || seed.links().contains(&user)) {
                    // The vector of an access goes to its last lane, with the address of its first, which is before that.
                    needs.push((scalar.into(), place_of(function, slot)));
                }
            }
        }
        while let Some((value, at)) = needs.pop() {
            let Some((scalar, &(entry, lane))) = value.as_inst().and_then(|inst| Some((inst, tree.owners.get(&inst)?)))
            else {
                continue;
            };
            let is_cheaper =
                tree.entries[entry].kind == Kind::Load && self.unit.extract_cost(function[scalar].ty, lane) > 1;
            if !is_cheaper && tree.is_available(function, self.analyses, entry, at) {
                if !verdict.extracted.contains(&scalar) {
                    verdict.extracted.push(scalar);
                }
            } else if verdict.kept.insert(scalar) {
                let slots = (0..function.operands(scalar).len()).map(|index| function.operand_use(scalar, index));
                needs.extend(slots.map(|slot| (function.used_value(slot), place_of(function, slot))));
            }
        }
        verdict.extracted.retain(|scalar| !verdict.kept.contains(scalar));
        verdict
    }
}

pub(super) fn is_splat(values: &[Value]) -> bool {
    values.iter().all(|&value| value == values[0])
}
