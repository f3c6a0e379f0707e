//! Whether one node refines another on some paths, by structure where it can, and by induction for what loops carry.
//!
//! Every operation is monotonic, so two nodes of one kind are related if their operands are. A pair with a variable is
//! related if it is so on entry to the loop and, assuming it, on the back edges. That second part waits until both sides
//! have been walked.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Flags, Opcode};
use sloyd_semantics::Operation;

use super::graph::{FALSE, Id, Kind, Node, TRUE};
use super::promise::Promise;
use super::{Proof, Simulation, fail};

#[derive(Default)]
pub struct Relation {
    /// For each pair, the guard under which it is related.
    proved: FxHashMap<[Id; 2], Id>,
    /// With the guard, and whether the solver was allowed.
    failed: FxHashSet<([Id; 3], bool)>,
    forbids_solver: bool,
    /// All that has been concluded, in order, since it may rest on a guess that is taken back.
    trail: Vec<Step>,
}

#[derive(Clone, Copy)]
enum Step {
    /// With the guard from before.
    Proved([Id; 2], Id),
    /// A pair whose back edges are still to be checked, in this loop.
    Assumed([Id; 2], usize),
    /// An object or a choice of the source that has been taken to be one of the target's.
    Paired([Id; 2]),
}

impl Relation {
    pub fn checkpoint(&self) -> usize {
        self.trail.len()
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for step in self.trail.drain(checkpoint..).rev() {
            if let Step::Proved(pair, before) = step {
                self.proved.insert(pair, before);
            }
        }
    }

    fn pairs(&self) -> impl Iterator<Item = [Id; 2]> {
        self.trail.iter().filter_map(|step| if let Step::Paired(pair) = step { Some(*pair) } else { None })
    }
}

impl Simulation<'_, '_> {
    /// Whether the target's `new` has only values that the source's `old` may have, under `care`.
    pub(super) fn refines(&mut self, old: Id, new: Id, care: Id) -> bool {
        if old == new || care == FALSE {
            return true;
        }
        if self.graph[old].ty != self.graph[new].ty {
            return false;
        }
        self.plainly_refines(old, new, care) || !self.relation.forbids_solver && self.on_all_paths_or(old, new, care)
    }

    /// Without the solver, and so at little cost if it is the wrong candidate.
    pub(super) fn plainly_refines(&mut self, old: Id, new: Id, care: Id) -> bool {
        let was_forbidden = std::mem::replace(&mut self.relation.forbids_solver, true);
        let holds = old == new || self.graph[old].ty == self.graph[new].ty && self.on_all_paths_or(old, new, care);
        self.relation.forbids_solver = was_forbidden;
        holds
    }

    /// What holds on all paths is proved once, and not again for each guard.
    fn on_all_paths_or(&mut self, old: Id, new: Id, care: Id) -> bool {
        self.remembered(old, new, TRUE)
            || care != TRUE && (self.remembered(old, new, care) || self.graph.implies(care, self.undefined))
    }

    fn remembered(&mut self, old: Id, new: Id, care: Id) -> bool {
        let known = self.relation.proved.get(&[old, new]).copied().unwrap_or(FALSE);
        if self.graph.implies(care, known) {
            return true;
        }
        // Until it is proved it counts as failed, which also ends any cycle.
        let question = ([old, new, care], self.relation.forbids_solver);
        if self.graph.is_exhausted() || !self.relation.failed.insert(question) {
            return false;
        }
        self.graph.work += 8;
        let holds = self.attempt(|this| this.by_structure(old, new, care))
            || !self.relation.forbids_solver && self.attempt(|this| this.by_meaning(old, new, care));
        if holds {
            self.relation.failed.remove(&question);
            let known = self.relation.proved.get(&[old, new]).copied().unwrap_or(FALSE);
            self.relation.trail.push(Step::Proved([old, new], known));
            self.relation.proved.insert([old, new], self.graph.or(known, care));
        }
        holds
    }

    /// Takes back the guesses of an attempt that fails.
    pub(super) fn attempt(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let checkpoint = self.relation.checkpoint();
        let holds = attempt(self);
        if !holds {
            self.relation.roll_back(checkpoint);
        }
        holds
    }

    fn by_structure(&mut self, old: Id, new: Id, care: Id) -> bool {
        let (a, b) = (self.graph[old].clone(), self.graph[new].clone());
        match (&a.kind, &b.kind) {
            (Kind::Poison, _) => true,
            (Kind::Case(_), _) | (_, Kind::Case(_)) => {
                let differences = self.graph.differences([old, new], care);
                differences.into_iter().all(|([old, new], region)| self.refines(old, new, region))
            }
            (Kind::Undef, _) if self.is_defined(new, care) => true,
            (Kind::Promise(promise), Kind::Promise(same))
                if promise == same && self.refines(a.operands[0], b.operands[0], care) =>
            {
                true
            }
            (_, Kind::Promise(promise)) => self.is_kept(promise, old, care) && self.refines(old, b.operands[0], care),
            (Kind::Promise(_), _) => self.refines(a.operands[0], new, care),
            (&Kind::Object(old_index), &Kind::Object(new_index)) => {
                let (x, y) = (&self.objects[old_index], &self.objects[new_index]);
                let fits = x.size == y.size && x.align <= y.align && x.starts_dead == y.starts_dead && x.side != y.side;
                let is_free = self.relation.pairs().all(|[x, y]| (x == old) == (y == new));
                self.relation.trail.push(Step::Paired([old, new]));
                fits && is_free
            }
            (&Kind::Chosen(x), &Kind::Chosen(y)) if self.attempt(|this| this.imitates([old, new], [x, y], care)) => {
                true
            }
            (Kind::Variable(_), _) | (_, Kind::Variable(_)) if self.attempt(|this| this.assume(old, new)) => true,
            _ => self.attempt(|this| this.by_operands(&a, &b, care)) || self.by_unfolding(old, new, care),
        }
    }

    fn by_operands(&mut self, a: &Node, b: &Node, care: Id) -> bool {
        let (mut is_commuted, mut operands) = (false, b.operands.clone());
        let is_alike = match (&a.kind, &b.kind) {
            (Kind::Apply(Operation::Compare(x), old), Kind::Apply(Operation::Compare(y), new)) if x != y => {
                operands.reverse();
                x.swapped() == *y && old.contains(*new)
            }
            (Kind::Apply(x, old), Kind::Apply(y, new)) => {
                is_commuted = match x {
                    Operation::Opcode(opcode) => opcode.is_commutative(),
                    Operation::Compare(predicate) => predicate.swapped() == *predicate,
                    Operation::Builtin(_) => false,
                };
                x == y && old.contains(*new)
            }
            (Kind::Step(x, old), Kind::Step(y, new)) => x == y && old.contains(*new),
            (Kind::Other(x, old), Kind::Other(y, new)) => x == y && old.contains(*new),
            (Kind::Load(_), Kind::Load(_)) => true,
            _ => false,
        };
        if !is_alike || a.operands.len() != operands.len() {
            return false;
        }
        // Addresses that are read are well defined, so their bits decide.
        if matches!(a.kind, Kind::Load(_)) && self.graph.plain(a.operands[1]) == self.graph.plain(operands[1]) {
            return a.operands[0] == operands[0];
        }
        let all =
            |this: &mut Self, operands: &[Id]| a.operands.iter().zip(operands).all(|(&x, &y)| this.refines(x, y, care));
        let is_constant = |id: &Id| self.graph.as_number(*id).is_some();
        if a.operands.iter().zip(&operands).any(|(x, y)| x != y && is_constant(x) && is_constant(y)) {
            return false;
        }
        if self.attempt(|this| all(this, &operands)) {
            return true;
        }
        operands.reverse();
        is_commuted && all(self, &operands)
    }

    /// Replaces one side by something that it is known to be.
    fn by_unfolding(&mut self, old: Id, new: Id, care: Id) -> bool {
        if let Some(before) = self.hoisted(old) {
            return self.refines(before, new, care);
        }
        if let Some(before) = self.hoisted(new) {
            return self.refines(old, before, care);
        }
        if let Some(operand) = self.frozen(new) {
            return self.refines(old, operand, care);
        }
        if let Some(operand) = self.frozen(old).filter(|&operand| self.is_defined(operand, care)) {
            return self.refines(operand, new, care);
        }
        if self.merges_offsets(old, new, care) {
            return true;
        }
        let select = Kind::Apply(Operation::Opcode(Opcode::Select), Flags::empty());
        // The source's may go either way if its condition is ill defined.
        let is_select = |node: &Node| node.kind == select;
        let (a, b) = (self.graph[old].clone(), self.graph[new].clone());
        if is_select(&b)
            && care != TRUE
            && let Some(holds) = self.decision(b.operands[0], care)
        {
            let unfolded = self.graph.if_else(holds, b.operands[1], b.operands[2]);
            return self.refines(old, unfolded, care);
        }
        if is_select(&a) {
            let holds = self.graph.holds(a.operands[0]);
            let unfolded = self.graph.if_else(holds, a.operands[1], a.operands[2]);
            return self.refines(unfolded, new, care);
        }
        false
    }

    /// Whether several constant steps have become fewer. All that are in bounds lie in one object.
    fn merges_offsets(&mut self, old: Id, new: Id, care: Id) -> bool {
        let ((old_base, old_offset), (new_base, new_offset)) =
            (self.graph.split_offset(old), self.graph.split_offset(new));
        let stays_inside = |mut pointer: Id, base: Id| {
            let mut visited = Vec::new();
            while pointer != base {
                let Kind::Step(_, flags) = self.graph[pointer].kind else { unreachable!("it leads to its base") };
                let inner = self.graph[pointer].operands[0];
                let is_forwards =
                    self.graph.split_offset(pointer).1.wrapping_sub(self.graph.split_offset(inner).1).cast_signed() > 0;
                visited.push((self.graph.split_offset(pointer).1.cast_signed(), flags, is_forwards));
                pointer = inner;
            }
            visited
        };
        let (before, after) = (stays_inside(old, old_base), stays_inside(new, new_base));
        let is_small = before.iter().chain(&after).all(|(offset, ..)| offset.unsigned_abs() < 1 << 40);
        let in_bounds = before.iter().all(|(_, flags, _)| flags.contains(Flags::INBOUNDS));
        let offsets = || before.iter().map(|&(offset, ..)| offset).chain([0]);
        let is_kept = |&(offset, flags, is_forwards): &(i64, Flags, bool)| {
            let is_between = offsets().any(|low| low <= offset) && offsets().any(|high| offset <= high);
            flags.is_empty() || in_bounds && is_between && (is_forwards || !flags.contains(Flags::NUW))
        };
        let is_safe = is_small && after.iter().all(is_kept) || self.is_within_object(new, 0, 1);
        (old_base, new_base) != (old, new)
            && old_offset == new_offset
            && is_safe
            && self.refines(old_base, new_base, care)
    }

    /// Whether a promise adds no poison under `care`.
    pub(super) fn is_kept(&mut self, promise: &Promise, value: Id, care: Id) -> bool {
        self.is_evident(promise, value) || *promise == Promise::NonNull && self.is_not_null(value, care)
    }

    /// Whether the pointer is poison or not null.
    fn is_not_null(&mut self, pointer: Id, care: Id) -> bool {
        let node = self.graph[pointer].clone();
        if matches!(node.kind, Kind::Step(_, flags) if flags.contains(Flags::INBOUNDS))
            && self.is_not_null(node.operands[0], care)
        {
            return true;
        }
        let is_null = self.graph.is_between(pointer, 0, 0);
        let (doubtful, plain) = (self.graph.and(care, is_null), self.graph.plain(pointer));
        let rest = self.graph.minus(doubtful, self.accessed.get(&plain).copied().unwrap_or(FALSE));
        self.graph.implies(rest, self.undefined)
    }

    /// Whether the source can make its choice as the target does: once for each of the target's, or more often.
    fn imitates(&mut self, [old, new]: [Id; 2], choices: [usize; 2], care: Id) -> bool {
        let [(_, old_home), (new_guard, new_home)] = choices.map(|index| self.choices[index]);
        if new_home.is_some_and(|home| !self.is_in_loop(old_home, self.loops[home].entry))
            || choices[1] < self.first_target_choice
        {
            return false;
        }
        for [chooser, other] in self.relation.pairs().collect::<Vec<_>>() {
            let Kind::Chosen(index) = self.graph[other].kind else { continue };
            if chooser == old && other != new && self.graph.and(self.choices[index].0, new_guard) != FALSE {
                return false;
            }
        }
        self.relation.trail.push(Step::Paired([old, new]));
        self.refines(self.graph[old].operands[0], self.graph[new].operands[0], care)
    }

    /// The base case of an induction over the later loop of which either is a variable. The other must be one too, or
    /// be invariant there.
    fn assume(&mut self, old: Id, new: Id) -> bool {
        let age = self.graph.lineage(old).age.max(self.graph.lineage(new).age);
        let sides = [old, new].map(|side| self.variable_of(side, age));
        let is_invariant = |side: Id| self.graph.lineage(side).age < age;
        let Some(variable) = sides[0].or(sides[1]) else { return false };
        if sides[0].is_none() && !is_invariant(old) || sides[1].is_none() && !is_invariant(new) {
            return false;
        }
        if self.wrong_guesses.contains(&self.names_of([old, new])) {
            return false;
        }
        let home = self.variables[variable].home;
        let [first, second] = [(old, sides[0]), (new, sides[1])]
            .map(|(id, index)| index.map_or(id, |index| self.variables[index].initial));
        self.relation.trail.push(Step::Assumed([old, new], home));
        self.refines(first, second, self.loops[home].guard)
    }

    fn variable_of(&self, node: Id, entry: usize) -> Option<usize> {
        let Kind::Variable(index) = self.graph[node].kind else { return None };
        (self.loops[self.variables[index].home].entry == entry).then_some(index)
    }

    fn names_of(&self, pair: [Id; 2]) -> [u128; 2] {
        pair.map(|side| if let Kind::Variable(index) = self.graph[side].kind { self.variables[index].name } else { 0 })
    }

    /// The step of each induction, and of those that it leads to.
    pub(super) fn check_inductions(&mut self) -> Proof {
        let mut next = 0;
        while let Some(&step) = self.relation.trail.get(next) {
            next += 1;
            let Step::Assumed(pair, home) = step else { continue };
            let (entry, mut after) = (self.loops[home].entry, pair);
            for side in &mut after {
                if let Some(variable) = self.variable_of(*side, entry) {
                    *side = self.next_value(variable)?;
                }
            }
            let source = self.loops.iter().find(|record| record.entry == entry).expect("the source has the loop");
            let latches: Vec<_> = source.latches.iter().map(|latch| latch.guard).collect();
            let repeats = latches.into_iter().fold(FALSE, |all, guard| self.graph.or(all, guard));
            if !self.refines(after[0], after[1], repeats) {
                self.wrong_guesses.insert(self.names_of(pair));
                return fail("a value that a loop carries");
            }
        }
        Ok(())
    }
}
