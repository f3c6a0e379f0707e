//! Values that must be well defined, neither poison nor undef, and the branches on them.
//!
//! What the source demands on some paths is well defined there, and so is whatever refines it.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Flags, Opcode};
use sloyd_semantics::Operation;

use super::facts::Fact;
use super::graph::{BIT, FALSE, Id, Kind, TRUE};
use super::{Proof, Simulation, fail};
use crate::machine::Side;

/// How many of the source's values the solver tries as the counterpart of one of the target's.
const MOST_CANDIDATES: usize = 3;
const DEPTH: u32 = 8;
/// A larger phi is not taken apart.
const MOST_DECISIONS: usize = 16;

#[derive(Default)]
pub struct Demands {
    /// The guard under which each value is well defined.
    guards: FxHashMap<Id, Id>,
    /// Each demand but those for addresses, in order.
    made: Vec<(Id, Id)>,
    /// What the source's guards decide on.
    scrutinees: FxHashSet<Id>,
}

impl Simulation<'_, '_> {
    /// It is undefined behaviour if the value is ill defined here.
    pub(super) fn demand(&mut self, value: Id) -> Proof {
        let guard = self.here.guard;
        if self.side == Side::Source {
            self.note(Fact::Defined(value), guard);
            return Ok(());
        }
        if self.is_defined(value, guard) {
            return Ok(());
        }
        let (rest, _) = self.counterparts(value, guard, false);
        if self.is_impossible(rest) { Ok(()) } else { fail("a value that only the target needs to be well defined") }
    }

    pub(super) fn learn_defined(&mut self, value: Id, guard: Id) {
        if self.graph.as_number(value).is_none() {
            self.demands.made.push((value, guard));
            self.note_defined(value, guard, DEPTH);
        }
    }

    /// The source accesses memory there.
    pub(super) fn learn_address(&mut self, mut pointer: Id, guard: Id) {
        self.note_defined(pointer, guard, DEPTH);
        loop {
            let plain = self.graph.plain(pointer);
            let known = self.accessed.get(&plain).copied().unwrap_or(FALSE);
            self.accessed.insert(plain, self.graph.or(known, guard));
            // In bounds of null there is nothing to access.
            match self.graph[pointer].kind {
                Kind::Step(_, flags) if flags.contains(Flags::INBOUNDS) => pointer = self.graph[pointer].operands[0],
                _ => break,
            }
        }
    }

    fn note_defined(&mut self, value: Id, guard: Id, depth: u32) {
        let known = self.demands.guards.get(&value).copied().unwrap_or(FALSE);
        let all = self.graph.or(known, guard);
        self.demands.guards.insert(value, all);
        let node = self.graph[value].clone();
        if all == known || depth == 0 {
            return;
        }
        let has_constant = node.operands.len() == 2 && self.graph.as_number(node.operands[1]).is_some();
        match node.kind {
            Kind::Case(_) if self.graph.decisions(value).len() <= MOST_DECISIONS => {
                for (leaf, region) in self.graph.leaves(value, guard) {
                    self.note_defined(leaf, region, depth - 1);
                }
            }
            // These lose no bits, so two picks of an undef that differ would show.
            Kind::Promise(_) | Kind::Apply(Operation::Opcode(Opcode::ZExt | Opcode::SExt), _) => {
                self.note_defined(node.operands[0], guard, depth - 1);
            }
            Kind::Step(1, _) | Kind::Apply(Operation::Opcode(Opcode::Add | Opcode::Sub | Opcode::Xor), _) => {
                self.note_defined(node.operands[0], guard, depth - 1);
                self.note_defined(node.operands[1], guard, depth - 1);
            }
            Kind::Step(..) => self.note_defined(node.operands[0], guard, depth - 1),
            // A truth value in a wider type.
            Kind::Apply(Operation::Compare(predicate), _) if has_constant && predicate.is_equality() => {
                let number = self.graph.as_number(node.operands[1]).and_then(|number| number.to_u64());
                if matches!(number, Some(0 | 1)) && self.is_truth(node.operands[0], DEPTH) {
                    self.note_defined(node.operands[0], guard, depth - 1);
                }
            }
            _ => {}
        }
    }

    /// Whether it is always 0 or 1.
    fn is_truth(&mut self, value: Id, depth: u32) -> bool {
        let node = self.graph[value].clone();
        match node.kind {
            _ if node.ty == BIT => true,
            _ if depth == 0 => false,
            Kind::Number(number) => number.is_zero() || number.is_one(),
            Kind::Apply(Operation::Opcode(Opcode::ZExt), _) => self.is_truth(node.operands[0], depth - 1),
            Kind::Apply(Operation::Opcode(Opcode::SExt), _) => {
                self.graph[node.operands[0]].ty != BIT && self.is_truth(node.operands[0], depth - 1)
            }
            Kind::Case(_) => self.graph.leaves(value, TRUE).into_iter().all(|(leaf, _)| self.is_truth(leaf, depth - 1)),
            _ => false,
        }
    }

    /// By the source's demands of the value itself, or of its parts.
    pub(super) fn is_defined(&mut self, value: Id, care: Id) -> bool {
        self.is_defined_within(value, care, DEPTH)
    }

    fn is_defined_within(&mut self, value: Id, care: Id, depth: u32) -> bool {
        let known = self.demands.guards.get(&value).copied().unwrap_or(FALSE);
        let (care, node) = (self.graph.minus(care, known), self.graph[value].clone());
        if care == FALSE || self.graph.implies(care, self.undefined) {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_total = match node.kind {
            Kind::Number(_) | Kind::Global(_) | Kind::Object(_) => return true,
            Kind::Case(_) => {
                let leaves = self.graph.leaves(value, care);
                return leaves.into_iter().all(|(leaf, region)| self.is_defined_within(leaf, region, depth));
            }
            Kind::Promise(ref promise) => self.is_kept(promise, node.operands[0], care),
            Kind::Chosen(_) => return self.frozen(value).is_some(),
            Kind::Step(..) => return self.is_within_object(value, 0, 1),
            Kind::Apply(Operation::Compare(_), flags) => flags.is_empty(),
            Kind::Apply(Operation::Opcode(opcode), flags) if opcode.is_shift() => {
                let width = node.ty.sort().map_or(0, |sort| sort.width());
                flags.is_empty() && self.graph.as_number(node.operands[1]).is_some_and(|by| by.clamp_to(width) < width)
            }
            Kind::Apply(Operation::Opcode(opcode), flags) => {
                flags.is_empty() && !matches!(opcode, Opcode::FpToSi | Opcode::FpToUi)
            }
            _ => false,
        };
        is_total && node.operands.iter().all(|&operand| self.is_defined_within(operand, care, depth))
    }

    /// The operand of a `freeze`.
    pub(super) fn frozen(&self, value: Id) -> Option<Id> {
        let Kind::Chosen(_) = self.graph[value].kind else { return None };
        let inner = &self.graph[self.graph[value].operands[0]];
        (inner.kind == Kind::Other(Self::digest_of(Opcode::Freeze, None), Flags::empty())).then(|| inner.operands[0])
    }

    /// The guard under which a branch on the condition is taken.
    pub(super) fn branch(&mut self, condition: Id) -> Proof<Id> {
        if self.side == Side::Source {
            self.demand(condition)?;
            let guard = self.graph.holds(condition);
            self.note_scrutinees(guard);
            return Ok(guard);
        }
        self.decision(condition, self.here.guard).map_or_else(|| fail("a branch that the source does not make"), Ok)
    }

    fn note_scrutinees(&mut self, guard: Id) {
        for decision in self.graph.decisions(guard) {
            self.demands.scrutinees.insert(self.graph[decision].operands[0]);
        }
    }

    /// The value by which a switch goes: for the target, the source's own if it has one.
    pub(super) fn switch(&mut self, value: Id) -> Proof<Id> {
        if self.side == Side::Source {
            if self.graph[value].ty.sort().is_some_and(|sort| sort.width() <= 64) {
                let guard = self.graph.is_between(value, 0, 0);
                self.note_scrutinees(guard);
            }
            return self.demand(value).map(|()| value);
        }
        if self.is_defined(value, self.here.guard) {
            return Ok(value);
        }
        let (rest, found) = self.counterparts(value, self.here.guard, false);
        if !self.is_impossible(rest) {
            return fail("a switch that the source does not make");
        }
        Ok(if found.is_empty() { value } else { self.graph.merge(&found) })
    }

    /// If a condition of the target is well defined under `care`, where it holds there, in the source's terms.
    pub(super) fn decision(&mut self, condition: Id, care: Id) -> Option<Id> {
        let own = self.graph.holds(condition);
        let is_defined = self.is_defined(condition, care);
        let decisions = self.graph.decisions(own);
        if is_defined
            && decisions.iter().all(|&decision| self.demands.scrutinees.contains(&self.graph[decision].operands[0]))
        {
            return Some(own);
        }
        let checkpoint = self.relation.checkpoint();
        let (rest, found) = self.counterparts(condition, care, true);
        if self.graph.implies(rest, self.undefined) {
            let guards: Vec<_> = found.into_iter().map(|(region, value)| (region, self.graph.holds(value))).collect();
            return Some(if guards.is_empty() { own } else { self.graph.merge(&guards) });
        }
        self.relation.roll_back(checkpoint);
        self.compound_decision(condition, care).or(is_defined.then_some(own))
    }

    fn compound_decision(&mut self, condition: Id, care: Id) -> Option<Id> {
        let node = self.graph[condition].clone();
        match (&node.kind, &node.operands[..]) {
            (Kind::Case(_), _) => {
                let mut all = FALSE;
                for (leaf, region) in self.graph.leaves(condition, care) {
                    let holds = self.decision(leaf, region)?;
                    let way = self.graph.restrict(region, care);
                    all = self.graph.if_else(way, holds, all);
                }
                Some(all)
            }
            (Kind::Apply(Operation::Opcode(Opcode::Select), _), &[first, if_true, if_false]) => {
                let first = self.decision(first, care)?;
                let (inside, outside) = (self.graph.and(care, first), self.graph.minus(care, first));
                let (inside, outside) = (self.decision(if_true, inside)?, self.decision(if_false, outside)?);
                Some(self.graph.if_else(first, inside, outside))
            }
            (&Kind::Apply(Operation::Opcode(opcode @ (Opcode::And | Opcode::Or | Opcode::Xor)), flags), &[a, b])
                if flags.is_empty() =>
            {
                let (a, b) = (self.decision(a, care)?, self.decision(b, care)?);
                let unless_b = self.graph.not(b);
                Some(match opcode {
                    Opcode::And => self.graph.and(a, b),
                    Opcode::Or => self.graph.or(a, b),
                    _ => self.graph.if_else(a, unless_b, b),
                })
            }
            _ => self.decision(self.frozen(condition)?, care),
        }
    }

    /// The well-defined values of the source that `value` refines, each on some of the paths; and the paths that are left.
    fn counterparts(&mut self, value: Id, mut rest: Id, may_negate: bool) -> (Id, Vec<(Id, Id)>) {
        let (ty, age) = (self.graph[value].ty, self.graph.lineage(value).age);
        let own = if may_negate { self.graph.holds(value) } else { value };
        let mut candidates = Vec::new();
        for (old, guard) in self.demands.made.clone() {
            if self.graph[old].ty == ty {
                let theirs = if may_negate { self.graph.holds(old) } else { old };
                let is_alike = may_negate && self.graph.scrutinee(theirs) == self.graph.scrutinee(own) || old == value;
                let distance = self.graph.lineage(old).age.abs_diff(age);
                candidates.push(((guard != rest, !is_alike, distance), old, guard));
            }
        }
        self.graph.work += self.demands.made.len() / 16;
        candidates.sort_by_key(|&(rank, ..)| rank);
        let (mut found, mut tries) = (Vec::new(), 0);
        for may_ask in [false, true] {
            for &(_, old, guard) in &candidates {
                let region = self.graph.and(rest, guard);
                if rest == FALSE || tries == MOST_CANDIDATES {
                    break;
                }
                if region == FALSE {
                    continue;
                }
                let opposite = if may_negate { self.graph.negation(old) } else { old };
                let mut fits = |&old: &Id| {
                    if may_ask { self.refines(old, value, region) } else { self.plainly_refines(old, value, region) }
                };
                match [old, opposite].into_iter().find(&mut fits) {
                    Some(old) => {
                        found.push((region, old));
                        rest = self.graph.minus(rest, region);
                    }
                    None => tries += usize::from(may_ask),
                }
            }
        }
        (rest, found)
    }
}
