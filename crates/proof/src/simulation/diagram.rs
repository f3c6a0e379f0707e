//! Ordered decision diagrams over intervals, with any nodes for leaves.
//!
//! With `TRUE` and `FALSE` for leaves a diagram is a *guard*, a set of paths, and equal sets are equal nodes. With values
//! it is a gated phi.
//!
//! The order of scrutinees follows the control flow. A branch comes after those that it is nested in, which keeps a guard
//! as small as the graph of blocks. It comes before those whose arms have met again, which keeps a chain of phis linear.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{FALSE, Graph, Id, Kind, Node, TRUE, Ty, VOID};

/// For each interval, its least number and the arm of each of several diagrams.
type Rows<const N: usize> = Vec<(u64, [Id; N])>;

#[derive(Default)]
pub struct Order {
    /// The last first.
    scrutinees: Vec<Id>,
    /// By node, one more than its position there.
    ranks: Vec<u32>,
    /// The guard of the place for which new scrutinees are needed.
    pub place: Option<Id>,
}

impl Graph {
    pub fn scrutinee_for(&mut self, value: Id) -> Id {
        let scrutinee = self.node(Kind::Scrutinee, self[value].ty, &[value]);
        if scrutinee.index() >= self.order.ranks.len() {
            let around = self.decisions(self.order.place.unwrap_or(TRUE));
            let innermost = around.into_iter().map(|decision| self.rank(decision) as usize - 1).min();
            let position = innermost.unwrap_or(self.order.scrutinees.len());
            self.order.scrutinees.insert(position, scrutinee);
            self.order.ranks.resize(scrutinee.index() + 1, 0);
            for (moved, rank) in self.order.scrutinees.iter().zip(1..).skip(position) {
                self.order.ranks[moved.index()] = rank;
            }
        }
        scrutinee
    }

    /// A diagram's is higher than those of its arms, and a leaf's is zero.
    fn rank(&self, diagram: Id) -> u32 {
        self.scrutinee(diagram).map_or(0, |scrutinee| self.order.ranks[scrutinee.index()])
    }

    /// Once it is, no result here means anything.
    pub fn is_exhausted(&self) -> bool {
        self.work > self.most_work
    }

    pub fn scrutinee(&self, diagram: Id) -> Option<Id> {
        matches!(self[diagram].kind, Kind::Case(_)).then(|| self[diagram].operands[0])
    }

    /// Each arm, with the least number for which it holds.
    pub fn arms(&self, diagram: Id) -> Vec<(u64, Id)> {
        let Kind::Case(starts) = &self[diagram].kind else { return vec![(0, diagram)] };
        starts.iter().copied().zip(self[diagram].operands[1..].iter().copied()).collect()
    }

    /// The arms must decide only on later scrutinees.
    pub fn case(&mut self, scrutinee: Id, mut arms: Vec<(u64, Id)>) -> Id {
        arms.dedup_by_key(|&mut (_, arm)| arm);
        if let [(_, only)] = arms[..] {
            return only;
        }
        let operands: Vec<_> = std::iter::once(scrutinee).chain(arms.iter().map(|&(_, arm)| arm)).collect();
        self.node(Kind::Case(arms.iter().map(|&(start, _)| start).collect()), self[operands[1]].ty, &operands)
    }

    /// Like `case`, for any arms.
    pub fn decide(&mut self, scrutinee: Id, arms: &[(u64, Id)]) -> Id {
        if arms.iter().all(|&(_, arm)| self.rank(arm) < self.order.ranks[scrutinee.index()]) {
            return self.case(scrutinee, arms.to_vec());
        }
        arms[1..].iter().fold(arms[0].1, |lower, &(start, arm)| {
            let is_from_there = self.case(scrutinee, vec![(0, FALSE), (start, TRUE)]);
            self.if_else(is_from_there, arm, lower)
        })
    }

    /// The arms of several diagrams side by side, for the first scrutinee of any.
    fn align<const N: usize>(&self, diagrams: [Id; N]) -> Option<(Id, Rows<N>)> {
        let top = self.scrutinee(diagrams.into_iter().max_by_key(|&diagram| self.rank(diagram))?)?;
        let arms = diagrams.each_ref().map(|diagram| match &self[*diagram] {
            Node { kind: Kind::Case(starts), operands, .. } if operands[0] == top => (&starts[..], &operands[1..]),
            _ => (&[0][..], std::slice::from_ref(diagram)),
        });
        let mut starts: SmallVec<[u64; 8]> = arms.iter().flat_map(|(starts, _)| starts.iter().copied()).collect();
        starts.sort_unstable();
        starts.dedup();
        let at = |start: u64| arms.map(|(starts, arms)| arms[starts.partition_point(|&own| own <= start) - 1]);
        Some((top, starts.into_iter().map(|start| (start, at(start))).collect()))
    }

    pub fn if_else(&mut self, guard: Id, inside: Id, outside: Id) -> Id {
        match guard {
            TRUE => return inside,
            FALSE => return outside,
            _ if inside == outside || self.is_exhausted() => return inside,
            _ if (inside, outside) == (TRUE, FALSE) => return guard,
            _ if inside == guard => return self.if_else(guard, TRUE, outside),
            _ if outside == guard => return self.if_else(guard, inside, FALSE),
            _ => {}
        }
        if let Some(&known) = self.decided.get(&[guard, inside, outside]) {
            return known;
        }
        self.work += 1;
        let (scrutinee, rows) = self.align([guard, inside, outside]).expect("a guard decides on something");
        let arms = rows.into_iter().map(|(start, [a, b, c])| (start, self.if_else(a, b, c))).collect();
        let result = self.case(scrutinee, arms);
        self.decided.insert([guard, inside, outside], result);
        result
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        self.if_else(a, b, FALSE)
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        self.if_else(a, TRUE, b)
    }

    pub fn not(&mut self, guard: Id) -> Id {
        self.if_else(guard, FALSE, TRUE)
    }

    pub fn minus(&mut self, guard: Id, removed: Id) -> Id {
        self.if_else(removed, FALSE, guard)
    }

    pub fn implies(&mut self, guard: Id, other: Id) -> bool {
        self.minus(guard, other) == FALSE
    }

    /// A diagram that agrees with this one under `care`, and is mostly smaller: Coudert and Madre's *restrict*.
    pub fn restrict(&mut self, diagram: Id, care: Id) -> Id {
        self.restrict_cached(diagram, care, &mut FxHashMap::default())
    }

    fn restrict_cached(&mut self, diagram: Id, care: Id, done: &mut FxHashMap<[Id; 2], Id>) -> Id {
        if matches!(care, TRUE | FALSE) || self.scrutinee(diagram).is_none() || self.is_exhausted() {
            return diagram;
        }
        if diagram == care {
            return TRUE;
        }
        if let Some(&known) = done.get(&[diagram, care]) {
            return known;
        }
        self.work += 1;
        let (scrutinee, rows) = self.align([diagram, care]).expect("it decides on something");
        let result = if self.scrutinee(diagram) == Some(scrutinee) {
            let rows = rows.into_iter().filter(|&(_, [_, care])| care != FALSE);
            let mut arms: Vec<_> =
                rows.map(|(start, [x, care])| (start, self.restrict_cached(x, care, done))).collect();
            arms[0].0 = 0;
            self.case(scrutinee, arms)
        } else {
            let wider = rows.into_iter().fold(FALSE, |all, (_, [_, care])| self.or(all, care));
            self.restrict_cached(diagram, wider, done)
        };
        done.insert([diagram, care], result);
        result
    }

    /// Each leaf that is reached under `care`, with the part of `care` under which it is. `VOID` is left out.
    pub fn leaves(&mut self, diagram: Id, care: Id) -> Vec<(Id, Id)> {
        let mut pending = std::collections::BTreeMap::from([(self.restrict(diagram, care), care)]);
        let mut leaves = Vec::new();
        // A node is younger than its arms, so all the ways to it are known by the time that it is taken.
        while let Some((node, guard)) = pending.pop_last() {
            let Some(scrutinee) = self.scrutinee(node) else {
                leaves.extend((guard != FALSE).then_some((node, guard)));
                continue;
            };
            let arms = self.arms(node);
            for (index, &(_, arm)) in arms.iter().enumerate() {
                if arm == VOID || arms[..index].iter().any(|&(_, earlier)| earlier == arm) {
                    continue;
                }
                let marks = arms.iter().map(|&(start, other)| (start, if other == arm { TRUE } else { FALSE }));
                let leads_there = self.case(scrutinee, marks.collect());
                let way = self.and(leads_there, guard);
                let known = pending.get(&arm).copied().unwrap_or(FALSE);
                if way != FALSE {
                    pending.insert(arm, self.or(known, way));
                }
            }
        }
        leaves
    }

    /// Each two leaves that differ and are reached together under `care`, with the part of it under which they are.
    pub fn differences(&mut self, diagrams: [Id; 2], care: Id) -> Vec<([Id; 2], Id)> {
        let restricted = diagrams.map(|diagram| self.restrict(diagram, care));
        let pairs = self.side_by_side(restricted, &mut FxHashMap::default());
        let mut differences = Vec::new();
        for (leaf, region) in self.leaves(pairs, care) {
            if let [a, b] = self[leaf].operands[..] {
                differences.push(([a, b], region));
            }
        }
        differences
    }

    fn side_by_side(&mut self, diagrams: [Id; 2], done: &mut FxHashMap<[Id; 2], Id>) -> Id {
        if diagrams[0] == diagrams[1] || self.is_exhausted() {
            return VOID;
        }
        let Some((scrutinee, rows)) = self.align(diagrams) else { return self.node(Kind::Pair, Ty::Memory, &diagrams) };
        if let Some(&known) = done.get(&diagrams) {
            return known;
        }
        let arms = rows.into_iter().map(|(start, pair)| (start, self.side_by_side(pair, done))).collect();
        let result = self.case(scrutinee, arms);
        done.insert(diagrams, result);
        result
    }

    /// The nodes of a diagram that decide, each after its arms.
    pub fn decisions(&mut self, diagram: Id) -> Vec<Id> {
        let (mut pending, mut decisions) = (std::collections::BTreeSet::from([diagram]), Vec::new());
        while let Some(node) = pending.pop_last() {
            if self.scrutinee(node).is_some() {
                pending.extend(&self[node].operands[1..]);
                decisions.push(node);
            }
        }
        self.work += decisions.len();
        decisions.reverse();
        decisions
    }

    /// The value that goes with whichever of some disjoint guards holds.
    pub fn merge(&mut self, alternatives: &[(Id, Id)]) -> Id {
        if alternatives.iter().all(|&(_, value)| value == alternatives[0].1) {
            return alternatives[0].1;
        }
        let choice = self.choice(alternatives.iter().map(|&(guard, _)| guard));
        self.choose(&choice, alternatives.iter().map(|&(_, value)| value))
    }

    /// What tells some disjoint guards apart, without all that they have in common.
    pub fn choice(&mut self, guards: impl Iterator<Item = Id> + Clone) -> Vec<Id> {
        let all = guards.clone().fold(FALSE, |all, guard| self.or(all, guard));
        guards.map(|guard| self.restrict(guard, all)).collect()
    }

    pub fn choose(&mut self, choice: &[Id], mut values: impl Iterator<Item = Id>) -> Id {
        let first = values.next().expect("there is an alternative");
        choice[1..].iter().zip(values).fold(first, |others, (&guard, value)| self.if_else(guard, value, others))
    }
}
