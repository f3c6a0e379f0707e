//! Comparing formulas, by their ranges, by the branches that lead to a place, and by induction.

use std::rc::Rc;

use sloyd_ir::{Block, Opcode, Predicate, Value};
use smallvec::SmallVec;

use super::{Bounds, Formula, Node, View};
use crate::{Inspect, Loop, Range};

/// How many dominating blocks are looked at for conditions, and how many conditions are taken.
const MAX_BLOCKS: usize = 48;
const MAX_CONDITIONS: usize = 24;

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    /// The start of a block.
    In(Block),
    /// The edge by which a loop goes round again.
    Repeat(Loop),
}

/// A comparison that holds.
pub(super) type Condition = (Predicate, Value, Value);

/// A condition in terms of formulas.
pub(super) type Comparison = (Predicate, Formula, Formula);

/// `low < high` or `low <= high`.
#[derive(Clone, Copy)]
struct Order {
    low: Formula,
    high: Formula,
    signed: bool,
    strict: bool,
}

impl Order {
    fn of(predicate: Predicate, a: Formula, b: Formula) -> Option<Self> {
        use Predicate::*;
        let (low, high) = if matches!(predicate, Ult | Ule | Slt | Sle) { (a, b) } else { (b, a) };
        let strict = matches!(predicate, Ult | Slt | Ugt | Sgt);
        (!predicate.is_equality()).then_some(Self { low, high, signed: predicate.is_signed(), strict })
    }
}

impl View<'_> {
    /// The place from which a loop is entered.
    pub fn entry(&self, of: Loop) -> Option<Point> {
        self.loops.preheader(&self.facts.function, of).map(Point::In)
    }

    fn conditions(&mut self, point: Point) -> Rc<[Condition]> {
        let (facts, loops, function) = (self.facts, self.loops, self.facts.function);
        let find = || {
            let (last, first_edge) = match point {
                Point::In(block) => (Some(block), None),
                Point::Repeat(of) => {
                    (loops.latch(&function, of), loops.latch(&function, of).map(|latch| (latch, loops.header(of))))
                }
            };
            let above = std::iter::successors(last, |&block| facts.dominators().idom(block)).take(MAX_BLOCKS);
            let edges =
                first_edge.into_iter().chain(above.filter_map(|to| Some((function.single_predecessor(to)?, to))));
            let mut pending: Vec<_> = edges.filter_map(|(from, to)| facts.edge_condition(from, to)).collect();
            pending.reverse();
            let mut found = Vec::new();
            for _ in 0..4 * MAX_CONDITIONS {
                let Some((condition, holds)) = pending.pop() else { break };
                match (facts.as_icmp(condition), facts.as_logical(condition)) {
                    (Some((predicate, a, b)), _) => {
                        found.push((if holds { predicate } else { predicate.inverse() }, a, b))
                    }
                    (_, Some((join, a, b))) if (join == Opcode::And) == holds => {
                        pending.extend([(b, holds), (a, holds)])
                    }
                    _ => pending.extend(facts.as_not(condition).map(|inner| (inner, !holds))),
                }
            }
            found.truncate(MAX_CONDITIONS);
            found.into()
        };
        self.known.conditions.entry(point).or_insert_with(find).clone()
    }

    /// The conditions at a place that compare formulas of this width.
    fn find_comparisons(&mut self, point: Point, width: u32) -> Rc<[Comparison]> {
        let (function, conditions) = (self.facts.function, self.conditions(point));
        let compared = |&(predicate, a, b): &Condition| {
            let own = self.width_of(function.type_of(a)).filter(|&own| {
                own == width || own < width && !predicate.is_equality() && function.type_of(a).is_int()
            })?;
            let (a, b) = if own == width {
                (self.of(a)?, self.of(b)?)
            } else {
                (self.extended(a, width, predicate.is_signed())?, self.extended(b, width, predicate.is_signed())?)
            };
            let (a, b) = (self.as_integer(a), self.as_integer(b));
            Some((predicate, a, b))
        };
        conditions.iter().filter_map(compared).collect()
    }

    fn comparisons_at(&mut self, point: Point, width: u32) -> Rc<[Comparison]> {
        self.known.comparisons.get(&(point, width)).cloned().unwrap_or_else(|| {
            let found = self.deeper(|view| Some(view.find_comparisons(point, width)));
            self.known.comparisons.extend(found.clone().map(|found| ((point, width), found)));
            found.unwrap_or_default()
        })
    }

    /// Narrows the bounds of a formula by the conditions on it, or on it plus a constant.
    pub(super) fn narrowed(&mut self, mut bounds: Bounds, formula: Formula, point: Point) -> Bounds {
        let comparisons = self.comparisons_at(point, self.width(formula));
        let both_ways =
            comparisons.iter().flat_map(|&(predicate, a, b)| [(predicate, a, b), (predicate.swapped(), b, a)]);
        let mut tests: SmallVec<[_; 4]> =
            both_ways.filter(|&(_, subject, _)| self.may_keep_distance(formula, subject)).collect();
        // To know that it is not one number helps only once that is at an end.
        tests.sort_by_key(|&(predicate, ..)| predicate == Predicate::Ne);
        for (predicate, subject, bound) in tests {
            if self.as_constant(subject).is_none()
                && let Some(distance) = self.distance(formula, subject)
            {
                let allowed = Range::allowed_by(predicate, self.bounds(bound).of(predicate.is_signed()));
                bounds = allowed.into_iter().fold(bounds, |bounds, allowed| bounds.within(&allowed.offset(&distance)));
            }
        }
        bounds
    }

    pub fn bounds_at(&mut self, formula: Formula, point: Point) -> Bounds {
        if matches!(self.node(formula), Node::Constant(_)) {
            return self.bounds(formula);
        }
        let question = (formula, point, self.known.depth);
        self.known.local_bounds.get(&question).cloned().unwrap_or_else(|| {
            let formula = self.as_integer(formula);
            let bounds = self.bounds(formula);
            let bounds =
                if self.as_constant(formula).is_some() { bounds } else { self.narrowed(bounds, formula, point) };
            self.known.local_bounds.insert(question, bounds.clone());
            bounds
        })
    }

    /// Whether `a <= b` everywhere.
    pub(super) fn is_plainly_at_most(&mut self, a: Formula, b: Formula, signed: bool) -> bool {
        self.is_plain(Order { low: a, high: b, signed, strict: false }, None)
    }

    /// Whether an order follows from the two formulas' ranges and shapes.
    fn is_plain(&mut self, order: Order, point: Option<Point>) -> bool {
        let Order { low, high, signed, strict } = order;
        if self.are_equal(low, high) {
            return !strict;
        }
        let [below, above] = [low, high].map(|formula| match point {
            Some(point) => self.bounds_at(formula, point),
            None => self.bounds(formula),
        });
        let predicate = [[Predicate::Ule, Predicate::Ult], [Predicate::Sle, Predicate::Slt]][usize::from(signed)]
            [usize::from(strict)];
        if let Some(outcome) = below.compare(predicate, &above) {
            return outcome;
        }
        if let Some(gap) =
            self.distance(high, low).filter(|gap| !signed || gap.is_positive()).map(Range::single).map(Bounds::from)
        {
            return below.fits(Opcode::Add, signed, &gap) || above.fits(Opcode::Sub, signed, &gap);
        }
        let is_among = |outer: Formula, is_max: bool, inner: Formula| match *self.node(outer) {
            Node::Extreme(kind, ref all) => {
                kind.is_signed() == signed && kind.is_max() == is_max && all.contains(&inner)
            }
            Node::Quotient(dividend, _) => !is_max && dividend == inner && (!signed || above.is_non_negative()),
            _ => false,
        };
        !strict && (is_among(low, false, high) || is_among(high, true, low))
    }

    /// Whether an order follows from one of the conditions at a place.
    fn is_implied(&mut self, goal: Order, point: Point) -> bool {
        self.is_plain(goal, Some(point))
            || self.comparisons_at(point, self.width(goal.low)).iter().any(|&(predicate, a, b)| match predicate {
                Predicate::Eq => [(a, b), (b, a)]
                    .into_iter()
                    .any(|(low, high)| self.follows(Order { low, high, strict: false, ..goal }, goal, point)),
                Predicate::Ne => {
                    let is_of_both = [(a, b), (b, a)]
                        .into_iter()
                        .any(|(a, b)| self.are_equal(a, goal.low) && self.are_equal(b, goal.high));
                    goal.strict && is_of_both && self.holds_at(Order { strict: false, ..goal }, point)
                }
                _ => Order::of(predicate, a, b).is_some_and(|found| {
                    // Between numbers of one sign, the two orders are the same.
                    let is_same_order = found.signed == goal.signed || {
                        let (outer, inner) =
                            if found.signed { (found.low, found.high) } else { (found.high, found.low) };
                        self.bounds_at(outer, point).is_non_negative() || self.bounds_at(inner, point).is_negative()
                    };
                    is_same_order && self.follows(Order { signed: goal.signed, ..found }, goal, point)
                }),
            })
    }

    /// Whether `goal` encloses `found`.
    fn follows(&mut self, found: Order, goal: Order, point: Point) -> bool {
        let holds =
            |view: &mut Self, low, high, strict| view.is_plain(Order { low, high, strict, ..goal }, Some(point));
        let below = |view: &mut Self, low, strict| holds(view, goal.low, low, strict);
        let above = |view: &mut Self, high, strict| holds(view, high, goal.high, strict);
        let encloses = |view: &mut Self, low, high| !goal.strict || below(view, low, true) || above(view, high, true);
        // A strict order leaves room to move one end inwards.
        match (below(self, found.low, false), found.strict) {
            (true, false) => above(self, found.high, false) && encloses(self, found.low, found.high),
            (false, false) => false,
            (true, true) => {
                above(self, found.high, false) || {
                    let high = self.plus(found.high, -1);
                    above(self, high, false) && encloses(self, found.low, high)
                }
            }
            (false, true) => {
                above(self, found.high, false) && {
                    let low = self.plus(found.low, 1);
                    below(self, low, false) && encloses(self, low, found.high)
                }
            }
        }
    }

    fn holds_at(&mut self, goal: Order, point: Point) -> bool {
        self.is_implied(goal, point) || self.deeper(|view| view.holds_by_induction(goal)).unwrap_or(false)
    }

    /// An order that holds on entering a loop holds throughout, if each step keeps it or the loop goes on only if so.
    fn holds_by_induction(&mut self, goal: Order) -> Option<bool> {
        let recurrences = [goal.low, goal.high].map(|formula| self.as_recurrence(formula));
        let of = recurrences.iter().flatten().map(|recurrence| recurrence.of).max_by_key(|&of| self.loops.depth(of))?;
        let mut ends = |formula: Formula, rises: bool| match self
            .as_recurrence(formula)
            .filter(|recurrence| recurrence.of == of)
        {
            Some(recurrence) => {
                let moves_apart = self.direction(formula, goal.signed) == Some(rises);
                Some((recurrence.start, self.sum(&[formula, recurrence.step]), moves_apart))
            }
            None => self.is_invariant(formula, of).then_some((formula, formula, true)),
        };
        let (low, high) = (ends(goal.low, false)?, ends(goal.high, true)?);
        let is_kept = low.2 && high.2 || self.is_implied(Order { low: low.1, high: high.1, ..goal }, Point::Repeat(of));
        Some(is_kept && self.holds_at(Order { low: low.0, high: high.0, ..goal }, self.entry(of)?))
    }

    /// Whether a recurrence never falls, or never rises, in the signed or the unsigned order.
    pub fn direction(&mut self, formula: Formula, signed: bool) -> Option<bool> {
        let (step_is_signed, step) = (self.keeps_to_range(formula, signed)?, self.as_recurrence(formula)?.step);
        let step = self.bounds(step);
        if !step_is_signed || step.is_non_negative() { Some(true) } else { step.is_negative().then_some(false) }
    }

    pub fn holds(&mut self, predicate: Predicate, a: Formula, b: Formula, point: Point) -> bool {
        let (a, b) = (self.as_integer(a), self.as_integer(b));
        match Order::of(predicate, a, b) {
            Some(order) => self.holds_at(order, point),
            None => match self.distance(a, b) {
                Some(distance) => distance.is_zero() == (predicate == Predicate::Eq),
                None => {
                    let is_stated = self.comparisons_at(point, self.width(a)).iter().any(|&(stated, x, y)| {
                        stated == predicate
                            && [(x, y), (y, x)]
                                .into_iter()
                                .any(|(x, y)| self.distance(a, x).is_some_and(|gap| self.distance(b, y) == Some(gap)))
                    });
                    let orders = [Predicate::Ult, Predicate::Ugt, Predicate::Slt, Predicate::Sgt];
                    is_stated
                        || predicate == Predicate::Ne && orders.into_iter().any(|order| self.holds(order, a, b, point))
                }
            },
        }
    }

    /// The outcome of a comparison at a place, if it is always the same.
    pub fn compare(&mut self, predicate: Predicate, a: Formula, b: Formula, point: Point) -> Option<bool> {
        [true, false]
            .into_iter()
            .find(|&outcome| self.holds(if outcome { predicate } else { predicate.inverse() }, a, b, point))
    }
}
