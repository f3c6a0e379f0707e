//! Finds rules that get in each other's way, by their shapes alone.
//!
//! It reports only what is certain, so it passes over rules with guards. A cycle through those shows when the combiner
//! runs out of fuel.

use std::fmt;

use crate::{Case, Goal, Measure, NodeId, NodeKind, Rule};

#[derive(Clone, Copy, Debug)]
pub enum Overlap<'a> {
    /// `by` is tried first, and takes everything that this case of `rule` matches.
    Shadowed { rule: &'a Rule, case: &'a Case, by: &'a Rule },
    /// Each matches what the other makes.
    Undoing(&'a Rule, &'a Rule),
}

impl fmt::Display for Overlap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shadowed { rule, case, by } => {
                let member = if case.label.is_empty() { String::new() } else { format!(" (with {})", case.label) };
                write!(f, "{}: `{}`{member} is shadowed by `{}` at {}", rule.place, rule.name, by.name, by.place)
            }
            Self::Undoing(a, b) => {
                write!(f, "{}: `{}` and `{}` at {} undo each other", a.place, a.name, b.name, b.place)
            }
        }
    }
}

/// The overlaps among rules that are tried in this order.
pub fn overlaps(rules: &[Rule]) -> Vec<Overlap<'_>> {
    let cases: Vec<_> = rules.iter().flat_map(|rule| rule.cases.iter().map(move |case| (rule, case))).collect();
    let mut found = Vec::new();
    for (first, &(rule, case)) in cases.iter().enumerate().filter(|(_, (_, case))| is_unguarded(case)) {
        let builds = case.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Build { .. })).count();
        let always_fires = case.profit.is_empty() && (builds <= 1 || case.may_grow);
        for (second, &(other_rule, other)) in cases.iter().enumerate() {
            let goes_first = (Goal::of(case), first) < (Goal::of(other), second);
            if always_fires && goes_first && !std::ptr::eq(rule, other_rule) && covers(case, other, other.root) {
                found.push(Overlap::Shadowed { rule: other_rule, case: other, by: rule });
            }
            if first <= second
                && is_unguarded(other)
                && covers(case, other, other.result)
                && covers(other, case, case.result)
            {
                found.push(Overlap::Undoing(rule, other_rule));
            }
        }
    }
    found
}

/// Whether it asks for nothing but a shape, and perhaps for single uses.
fn is_unguarded(case: &Case) -> bool {
    let is_one_use = |&condition: &NodeId| matches!(case.node(condition).kind, NodeKind::Measure(Measure::OneUse, _));
    case.guards.is_empty() && case.profit.iter().all(is_one_use)
}

/// Whether the pattern of `general` matches all that a node of `specific` can stand for.
fn covers(general: &Case, specific: &Case, node: NodeId) -> bool {
    let is_fresh = |id: NodeId| id == specific.root || matches!(specific.node(id).kind, NodeKind::Build { .. });
    let cover = Cover { general, specific };
    is_fresh(node) && cover.all(&[(general.root, node)], &[])
}

struct Cover<'a> {
    general: &'a Case,
    specific: &'a Case,
}

impl Cover<'_> {
    /// Whether all `pending` pairs of nodes can be matched, given those in `bound`.
    fn all(&self, pending: &[(NodeId, NodeId)], bound: &[(NodeId, NodeId)]) -> bool {
        let Some((&(pattern, subject), rest)) = pending.split_first() else { return self.types_follow(bound) };
        if let Some(&(_, earlier)) = bound.iter().find(|&&(known, _)| known == pattern) {
            return earlier == subject && self.all(rest, bound);
        }
        let (wanted, found) = (self.general.node(pattern).kind, self.specific.node(subject).kind);
        let proceed =
            |more: &[(NodeId, NodeId)]| self.all(&[more, rest].concat(), &[bound, &[(pattern, subject)]].concat());
        let NodeKind::Match { op, operands, flags } = wanted else {
            let fits = wanted == NodeKind::Input
                || wanted == NodeKind::Constant && found.is_plain_constant()
                || matches!(wanted, NodeKind::Literal(_)) && wanted == found;
            return fits && proceed(&[]);
        };
        let other = match found {
            NodeKind::Match { op, flags: present, .. } if present.contains(flags) => op,
            NodeKind::Build { op, .. } if flags.is_empty() => op,
            _ => return false,
        };
        let paired = |order: [usize; 3]| {
            operands.iter().zip(order).map(|(&operand, index)| (operand, found.operands()[index])).collect::<Vec<_>>()
        };
        op == other && proceed(&paired([0, 1, 2])) || op.commuted() == Some(other) && proceed(&paired([1, 0, 2]))
    }

    /// Whether what the general case needs of its types is sure to hold.
    fn types_follow(&self, bound: &[(NodeId, NodeId)]) -> bool {
        use crate::{Relation, TypeClass};
        let pairs: Vec<_> = bound.iter().map(|&(a, b)| (self.general.node(a).ty, self.specific.node(b).ty)).collect();
        let image = |ty| pairs.iter().find(|&&(known, _)| known == ty).map(|&(_, image)| image);
        let admits = |&(ty, other): &(crate::TypeId, crate::TypeId)| {
            let (wanted, found) = (self.general.types[ty.index()], self.specific.types[other.index()]);
            let class_fits = wanted.class == found.class
                || matches!(
                    (wanted.class, found.class),
                    (TypeClass::Any, _) | (TypeClass::IntOrPointer, TypeClass::Int | TypeClass::Pointer)
                );
            class_fits
                && image(ty) == Some(other)
                && found.width.map_or(wanted.width.is_none() && wanted.min_width <= found.min_width, |width| {
                    wanted.admits_width(width)
                })
        };
        let is_shared = |relation: &Relation| match *relation {
            Relation::Narrower(a, b) => {
                image(a).zip(image(b)).is_some_and(|(a, b)| self.specific.relations.contains(&Relation::Narrower(a, b)))
            }
            _ => false,
        };
        pairs.iter().all(admits) && self.general.relations.iter().all(is_shared)
    }
}
