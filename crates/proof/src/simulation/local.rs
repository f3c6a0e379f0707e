//! The solver's part: two small trees, cut off where they meet what both sides share.
//!
//! A query first has only the two trees. If that is not enough, it gets the few operations under them and what the guard
//! says of those. Leaves are named in order, so that a rewrite that recurs is one query, whose answer the solver keeps.
//!
//! A query takes each leaf to have one value. That covers undef if the target uses each leaf that may be undef at most
//! once, since the source can then pick the same value at all of its own uses.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Flags, Int, Opcode};
use sloyd_semantics::{Bits, Effects, Operation, Scalar, Sort};

use super::Simulation;
use super::graph::{FALSE, Id, Kind, TRUE, Ty};
use super::promise::Promise;
use crate::machine::Side;
use crate::term::Term;

/// How deep the trees that differ may be, and how far under them facts are looked for.
const DEEPEST: usize = 8;
const CONTEXT: usize = 3;
const MOST_NODES: usize = 48;
const MOST_DECISIONS: usize = 24;
/// The work that a query counts as, and one that the solver gives up on.
const QUERY_WORK: usize = 2000;
const FUTILE_WORK: usize = 150_000;
const PROVENANCE_BITS: u32 = 8;

#[derive(Clone)]
struct Lane {
    value: Scalar<Term>,
    /// For a pointer, the object that it may reach.
    provenance: Term,
}

#[derive(Default)]
struct Query {
    /// The nodes that are written out. All others are unknowns.
    open: FxHashSet<Id>,
    /// For a leaf of the target, the source's that it refines.
    stand_ins: FxHashMap<Id, Id>,
    /// The leaves that are well defined.
    defined: FxHashSet<Id>,
    lanes: FxHashMap<Id, Lane>,
    /// The number of each unknown.
    names: FxHashMap<Id, usize>,
    premises: Vec<Term>,
}

/// Both sides' divisions are known to be defined, and no open operation has a choice.
struct NoEffects;

impl Effects<Term> for NoEffects {
    fn choose(&mut self, _: u32) -> Term {
        unreachable!("an operation with a choice is a leaf")
    }

    fn undefined_if(&mut self, _: Term) {}
}

impl Simulation<'_, '_> {
    /// Whether a node's meaning can be written out from those of its operands.
    fn is_transparent(&self, id: Id) -> bool {
        let node = &self.graph[id];
        let is_integer = |id: &Id| matches!(self.graph[*id].ty.sort(), Some(Sort::Int(_)));
        let is_understood = match &node.kind {
            Kind::Apply(..) | Kind::Step(..) => true,
            Kind::Promise(promise) => !matches!(promise, Promise::NotClass(_)),
            _ => false,
        };
        is_understood && is_integer(&id) && node.operands.iter().all(is_integer)
    }

    /// The nodes within some steps of the roots, by way of transparent ones that are not `closed`.
    fn cone(&mut self, roots: &[Id], depth: usize, closed: &FxHashSet<Id>) -> Vec<Id> {
        let (mut nodes, mut start) = (roots.to_vec(), 0);
        for _ in 0..depth {
            let end = nodes.len();
            for index in start..end {
                if self.is_transparent(nodes[index]) && !closed.contains(&nodes[index]) && nodes.len() < MOST_NODES {
                    for operand in self.graph[nodes[index]].operands.clone() {
                        if !nodes.contains(&operand) {
                            nodes.push(operand);
                        }
                    }
                }
            }
            start = end;
        }
        self.graph.work += nodes.len();
        nodes
    }

    pub(super) fn by_meaning(&mut self, old: Id, new: Id, care: Id) -> bool {
        if !matches!(self.graph[old].ty.sort(), Some(Sort::Int(_)))
            || [old, new].iter().any(|&side| self.graph.scrutinee(side).is_some())
        {
            return false;
        }
        if care == TRUE && !self.is_transparent(old) && !self.is_transparent(new) {
            return false;
        }
        let [ours, theirs] = [old, new].map(|root| self.cone(&[root], DEEPEST, &FxHashSet::default()));
        let shared: FxHashSet<_> = ours.iter().copied().filter(|node| theirs.contains(node)).collect();
        let [ours, theirs] = [old, new].map(|root| self.cone(&[root], DEEPEST, &shared));
        let mut query = Query::default();
        let is_open = |this: &Self, node: Id, cone: &[Id]| {
            this.is_transparent(node)
                && !shared.contains(&node)
                && this.graph[node].operands.iter().all(|x| cone.contains(x))
        };
        query.open.extend(ours.iter().filter(|&&node| is_open(self, node, &ours)));
        query.open.extend(theirs.iter().filter(|&&node| is_open(self, node, &theirs)));
        let is_constant = |kind: &Kind| matches!(kind, Kind::Number(_) | Kind::Poison | Kind::Undef);
        let [own, strange] = [&ours, &theirs].map(|cone| {
            let is_unmatched = |&node: &Id| {
                !query.open.contains(&node) && !shared.contains(&node) && !is_constant(&self.graph[node].kind)
            };
            cone.iter().copied().filter(is_unmatched).collect::<Vec<_>>()
        });
        for &leaf in strange.iter().filter(|&&leaf| leaf != new || self.is_transparent(old)).collect::<Vec<_>>() {
            let mut candidates = ours
                .iter()
                .copied()
                .filter(|&other| (other, leaf) != (old, new) && !is_constant(&self.graph[other].kind))
                .collect::<Vec<_>>();
            candidates.sort_by_key(|other| !own.contains(other));
            candidates.retain(|other| !query.open.contains(other));
            let mut stands_in = |&other: &Id| {
                let are_alike =
                    self.graph.scrutinee(leaf).is_some() && self.graph.scrutinee(other) == self.graph.scrutinee(leaf);
                if are_alike { self.refines(other, leaf, care) } else { self.plainly_refines(other, leaf, care) }
            };
            if let Some(other) = candidates.into_iter().find(&mut stands_in) {
                query.stand_ins.insert(leaf, other);
            }
        }
        // A phi that only one side has is taken one way at a time.
        let is_alone =
            |leaf: &&Id| !query.stand_ins.contains_key(leaf) && !query.stand_ins.values().any(|other| other == *leaf);
        if let Some(&phi) =
            strange.iter().chain(&own).filter(is_alone).find(|&&leaf| self.graph.scrutinee(leaf).is_some())
        {
            return self.graph.leaves(phi, care).into_iter().all(|(leaf, region)| {
                let [old, new] = [old, new].map(|root| self.substitute(root, (phi, leaf), &query.open));
                self.refines(old, new, region)
            });
        }
        if strange.iter().any(|leaf| !query.stand_ins.contains_key(leaf)) {
            return false;
        }
        if care == TRUE && self.ask(&mut query, [old, new], care) {
            return true;
        }
        let leaves: Vec<_> = ours
            .iter()
            .chain(&theirs)
            .copied()
            .filter(|node| !query.open.contains(node) && !query.stand_ins.contains_key(node))
            .collect();
        let context = self.cone(&leaves, CONTEXT, &FxHashSet::default());
        let before = query.open.len();
        for &node in &context {
            if self.is_transparent(node) && self.graph[node].operands.iter().all(|x| context.contains(x)) {
                query.open.insert(node);
                if !self.repeated_leaves(&query, new).into_iter().all(|leaf| {
                    !self.undef_inputs && self.graph[leaf].kind != Kind::Undef
                        || self.is_defined(leaf, care)
                        || self.counter(leaf).is_some()
                }) {
                    query.open.remove(&node);
                }
            }
        }
        (care != TRUE || query.open.len() > before) && self.ask(&mut query, [old, new], care)
    }

    fn substitute(&mut self, node: Id, (phi, value): (Id, Id), open: &FxHashSet<Id>) -> Id {
        if !open.contains(&node) {
            return if node == phi { value } else { node };
        }
        let mut copy = self.graph[node].clone();
        for operand in &mut copy.operands {
            *operand = self.substitute(*operand, (phi, value), open);
        }
        match (copy.kind, self.graph.as_number(*copy.operands.last().expect("it is open"))) {
            (Kind::Apply(operation, flags), _) => self.graph.apply(operation, flags, copy.ty, &copy.operands),
            (Kind::Step(scale, flags), Some(index)) if index.low_u64() < 1 << 31 && scale < 1 << 31 => {
                self.graph.offset(copy.operands[0], index.low_u64() * scale, flags)
            }
            // Only steps of scale one have a constant index.
            (Kind::Step(2.., _), Some(_)) => node,
            (kind, _) => self.graph.node(kind, copy.ty, &copy.operands),
        }
    }

    /// The leaves to which a tree has more than one way.
    fn repeated_leaves(&mut self, query: &Query, root: Id) -> Vec<Id> {
        let mut ways = std::collections::BTreeMap::from([(root, 1usize)]);
        let mut leaves: Vec<(Id, Id, usize)> = Vec::new();
        while let Some((node, count)) = ways.pop_last() {
            if query.open.contains(&node) {
                for &operand in &self.graph[node].operands {
                    let known = ways.entry(operand).or_default();
                    *known = known.saturating_add(count);
                }
            } else {
                let leaf = query.stand_ins.get(&node).copied().unwrap_or(node);
                leaves.push((self.graph.plain(leaf), leaf, count));
            }
        }
        let total = |plain: Id| {
            leaves.iter().filter(|leaf| leaf.0 == plain).fold(0usize, |sum, leaf| sum.saturating_add(leaf.2))
        };
        leaves.iter().filter(|leaf| total(leaf.0) > 1).map(|leaf| leaf.1).collect()
    }

    fn ask(&mut self, query: &mut Query, [old, new]: [Id; 2], care: Id) -> bool {
        for leaf in self.repeated_leaves(query, new) {
            let is_single = !self.undef_inputs && matches!(self.graph[leaf].kind, Kind::Argument(_) | Kind::Result(_));
            if !is_single && !self.is_defined(leaf, care) && self.counter(leaf).is_none() {
                return false;
            }
        }
        (query.lanes, query.names, query.premises) = Default::default();
        let nodes = self.cone(&[old, new], DEEPEST + CONTEXT, &FxHashSet::default());
        query.defined = nodes.into_iter().filter(|&node| self.is_defined(node, care)).collect();
        let (before, after) = (self.lane(query, old), self.lane(query, new));
        let guard = self.guard(query, care);
        let differs = before.value.bits.differs(&after.value.bits).or(&before.provenance.differs(&after.provenance));
        let fails = before.value.poison.not().and(&after.value.poison.or(&differs));
        self.refutes(&Term::all(query.premises.iter().cloned()).and(&guard).and(&fails))
    }

    fn refutes(&mut self, formula: &Term) -> bool {
        let answer = self.solver.refutes(formula);
        self.graph.work += if answer.is_some() { QUERY_WORK } else { FUTILE_WORK };
        answer == Some(true)
    }

    /// Whether what the paths decide cannot all be so.
    pub(super) fn is_contradictory(&mut self, region: Id) -> bool {
        let decisions = self.graph.decisions(region);
        let scrutinees = decisions.iter().rev().map(|&decision| self.graph.decided_value(decision));
        let mut roots: Vec<_> = scrutinees.collect();
        roots.dedup();
        roots.truncate(MOST_DECISIONS / 2);
        let nodes = self.cone(&roots, CONTEXT, &FxHashSet::default());
        let mut query = Query::default();
        query.open.extend(nodes.iter().filter(|&&node| self.is_transparent(node)));
        for &root in &roots {
            self.lane(&mut query, root);
        }
        let guard = self.guard(&mut query, region);
        self.refutes(&guard)
    }

    /// What a guard says of the query's unknowns. A decision on anything else may go either way.
    fn guard(&mut self, query: &mut Query, care: Id) -> Term {
        let known: FxHashSet<_> = query.names.keys().copied().collect();
        let mut terms = FxHashMap::from_iter([(FALSE, Term::truth(false)), (TRUE, Term::truth(true))]);
        let mut relevant = 0;
        for decision in self.graph.decisions(care) {
            let scrutinee = self.graph.decided_value(decision);
            let cone = self.cone(&[scrutinee], CONTEXT, &known);
            let arms = self.graph.arms(decision);
            let term = if relevant < MOST_DECISIONS && cone.iter().any(|node| known.contains(node)) {
                relevant += 1;
                query.open.extend(cone.iter().filter(|&&node| self.is_transparent(node) && !known.contains(&node)));
                let bits = self.lane(query, scrutinee).value.bits;
                let pick = |lower: Term, &(start, arm): &(u64, Id)| {
                    bits.ult(&Term::Known(Int::new(bits.width(), start))).select(&lower, &terms[&arm])
                };
                arms[1..].iter().fold(terms[&arms[0].1].clone(), pick)
            } else {
                Term::any(arms.iter().map(|(_, arm)| terms[arm].clone()))
            };
            terms.insert(decision, term);
        }
        terms[&care].clone()
    }

    fn lane(&mut self, query: &mut Query, id: Id) -> Lane {
        let id = query.stand_ins.get(&id).copied().unwrap_or(id);
        if let Some(lane) = query.lanes.get(&id) {
            return lane.clone();
        }
        let node = self.graph[id].clone();
        let sort = node.ty.sort().expect("only scalars are written out");
        let is_open = query.open.contains(&id);
        let operands: Vec<_> =
            node.operands.iter().filter(|_| is_open).map(|&operand| self.lane(query, operand)).collect();
        let number = |value: Scalar<Term>| Lane { value, provenance: Term::number(PROVENANCE_BITS, 0) };
        let lane = match &node.kind {
            Kind::Number(value) => number(Scalar::new(Term::Known(value.clone()))),
            Kind::Poison => number(Scalar::poison(sort.width())),
            Kind::Apply(Operation::Opcode(Opcode::PtrToInt), _) if is_open => {
                let Scalar { bits, poison } = operands[0].value.clone();
                number(Scalar { bits: bits.zext(sort.width()), poison })
            }
            Kind::Apply(operation, flags) if is_open => {
                let from = Sort::Int(operands[0].value.bits.width());
                let scalars: Vec<_> = operands.iter().map(|lane| lane.value.clone()).collect();
                let mut lane = number(operation.apply(flags, &scalars, (from, sort), &mut NoEffects));
                if node.ty == Ty::Pointer {
                    lane.provenance = scalars[0].bits.select(&operands[1].provenance, &operands[2].provenance);
                }
                lane
            }
            &Kind::Step(scale, flags) if is_open => {
                step(&operands[0], &operands[1].value, scale, flags, &mut query.premises)
            }
            Kind::Promise(promise) if is_open => {
                let mut lane = operands[0].clone();
                lane.value = lane.value.clone().poison_if(&breaks(promise, &lane.value.bits));
                lane
            }
            _ => self.unknown(query, id, sort),
        };
        if query.defined.contains(&id) {
            query.premises.push(lane.value.poison.not());
        }
        query.lanes.insert(id, lane.clone());
        lane
    }

    /// For a variable of the source that starts at a number and only has numbers added, and so is never undef: that
    /// start, and whether it never falls below it.
    fn counter(&mut self, id: Id) -> Option<(Int, bool)> {
        let Kind::Variable(index) = self.graph[id].kind else { return None };
        let start = self.graph.as_number(self.variables[index].initial)?.clone();
        if self.loops[self.variables[index].home].side != Side::Source {
            return None;
        }
        let (mut pending, mut rises) = (vec![self.next_value(index).ok()?], true);
        for _ in 0..MOST_NODES {
            let Some(value) = pending.pop() else { return Some((start, rises)) };
            let node = &self.graph[value];
            match &node.kind {
                _ if value == id => {}
                Kind::Number(number) => rises &= start.sle(number),
                Kind::Case(_) => pending.extend(&node.operands[1..]),
                Kind::Apply(Operation::Opcode(Opcode::Add), flags) => {
                    rises &= !self.graph.as_number(node.operands[1])?.is_negative() && flags.contains(Flags::NSW);
                    pending.push(node.operands[0]);
                }
                _ => return None,
            }
        }
        None
    }

    /// Leaves that differ only in their flags have the same bits.
    fn unknown(&mut self, query: &mut Query, id: Id, sort: Sort) -> Lane {
        let (count, plain) = (query.names.len(), self.graph.plain(id));
        let name = *query.names.entry(plain).or_insert(count);
        let bits = Term::variable(&format!("leaf {name}"), sort.width());
        let poison = match self.graph[id].kind {
            Kind::Undef => Term::truth(false),
            _ => Term::variable(&format!("leaf {name} is poison {}", query.lanes.len()), 1),
        };
        if matches!(self.graph[id].kind, Kind::Object(_) | Kind::Global(_)) {
            query.premises.push(bits.is_zero().not());
        }
        if let Some((start, true)) = self.counter(id) {
            query.premises.push(poison.or(&Term::Known(start).sle(&bits)));
        }
        let provenance = match self.graph[id].ty {
            Ty::Pointer => Term::variable(&format!("leaf {name} reaches"), PROVENANCE_BITS),
            _ => Term::number(PROVENANCE_BITS, 0),
        };
        Lane { value: Scalar { bits, poison }, provenance }
    }
}

fn breaks(promise: &Promise, bits: &Term) -> Term {
    match promise {
        Promise::NonNull => bits.is_zero(),
        &Promise::Aligned(bytes) => bits.and(&bits.like(bytes.cast_signed() - 1)).is_zero().not(),
        Promise::Ranges(ranges) => {
            let within =
                |(low, high): &(Int, Int)| bits.sub(&Term::Known(low.clone())).ult(&Term::Known(high.sub(low)));
            Term::any(ranges.iter().map(within)).not()
        }
        Promise::NotClass(_) => unreachable!("it is not transparent"),
    }
}

fn step(from: &Lane, index: &Scalar<Term>, scale: u64, flags: Flags, premises: &mut Vec<Term>) -> Lane {
    let (address, scale) = (&from.value.bits, index.bits.like(scale.cast_signed()));
    let offset = index.bits.mul(&scale);
    let next = address.add(&offset);
    let has = |flag: Flags| Term::truth(flags.contains(flag));
    let falls = next.ult(address);
    let mut poison = Term::any([
        from.value.poison.clone(),
        index.poison.clone(),
        has(Flags::NUSW).and_then(|| index.bits.mul_overflows(&scale, true).or(&falls.xor(&offset.is_negative()))),
        has(Flags::NUW).and_then(|| index.bits.mul_overflows(&scale, false).or(&falls)),
    ]);
    if flags.contains(Flags::INBOUNDS) {
        let [first, last] = ["base", "end"].map(|name| Term::function(name, 64, &[&from.provenance]));
        premises.push(first.ule(&last).and(&last.sub(&first).is_negative().not()));
        let is_inside = |address: &Term| first.ule(address).and(&address.ule(&last)).and(&address.is_zero().not());
        poison = poison.or(&index.bits.is_zero().not().and(&is_inside(address).and(&is_inside(&next)).not()));
    }
    Lane { value: Scalar { bits: next, poison }, provenance: from.provenance.clone() }
}
