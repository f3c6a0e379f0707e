//! Proving comparisons of SCEVs.
//!
//! Three means are tried in turn: the two ranges; the conditions of the branches that dominate the place; and induction,
//! by which an order that holds on entry to a loop, and again whenever its back edge is taken, holds throughout.

use std::sync::Arc;

use sloyd_ir::{Block, Flags, Int, Opcode, Predicate, Value};
use smallvec::SmallVec;

use super::{Bounds, ScalarEvolution, Scev, ScevKind};
use crate::{Inspect, Loop, Range};

/// How many dominating blocks are looked at for conditions, and how many conditions are taken.
const MAX_BLOCKS: usize = 48;
const MAX_CONDITIONS: usize = 24;
/// The conditions at a place narrow the parts of a SCEV too, up to this size.
const MAX_NARROWED_SIZE: u32 = 12;

/// A place in a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    /// The start of a block.
    In(Block),
    /// The edge by which a loop goes round again.
    Backedge(Loop),
}

/// A comparison that holds.
pub(super) type Condition = (Predicate, Value, Value);

/// A condition in terms of SCEVs.
pub(super) type Comparison = (Predicate, Scev, Scev);

/// `low < high` or `low <= high`.
#[derive(Clone, Copy)]
struct Order {
    low: Scev,
    high: Scev,
    signed: bool,
    strict: bool,
}

impl Order {
    fn of(predicate: Predicate, a: Scev, b: Scev) -> Option<Self> {
        use Predicate::*;
        let (low, high) = if matches!(predicate, Ult | Ule | Slt | Sle) { (a, b) } else { (b, a) };
        let strict = matches!(predicate, Ult | Slt | Ugt | Sgt);
        if !predicate.is_equality() { Some(Self { low, high, signed: predicate.is_signed(), strict }) } else { None }
    }
}

/// How one side of an order changes in a loop.
struct Motion {
    first: Scev,
    next: Scev,
    /// Whether it never steps towards the other side.
    moves_away: bool,
}

impl ScalarEvolution<'_> {
    /// The place from which a loop is entered.
    pub fn entry(&self, of: Loop) -> Option<Point> {
        self.loops.preheader(&self.facts.function, of).map(Point::In)
    }

    fn conditions(&mut self, point: Point) -> Arc<[Condition]> {
        if let Some(known) = self.cache.conditions.get(&point) {
            return known.clone();
        }
        let facts = self.facts;
        let mut pending = self.dominating_branches(point);
        pending.reverse();
        let mut found = Vec::new();
        for _ in 0..4 * MAX_CONDITIONS {
            let Some((condition, holds)) = pending.pop() else { break };
            if let Some((predicate, a, b)) = facts.as_icmp(condition) {
                found.push((if holds { predicate } else { predicate.inverse() }, a, b));
            } else if let Some((join, a, b)) = facts.as_logical(condition)
                && (join == Opcode::And) == holds
            {
                pending.extend([(b, holds), (a, holds)]);
            } else if let Some(inner) = facts.as_not(condition) {
                pending.push((inner, !holds));
            }
        }
        found.truncate(MAX_CONDITIONS);
        let found: Arc<[Condition]> = found.into();
        self.cache.conditions.insert(point, found.clone());
        found
    }

    /// The conditions of the edges that every path to a place takes, with their outcomes. The nearest comes first.
    fn dominating_branches(&self, point: Point) -> Vec<(Value, bool)> {
        let facts = self.facts;
        let function = self.facts.function;
        let mut found = Vec::new();
        let last = match point {
            Point::In(block) => block,
            Point::Backedge(of) => {
                let Some(latch) = self.loops.latch(&function, of) else { return found };
                found.extend(facts.edge_condition(latch, self.loops.header(of)));
                latch
            }
        };
        for block in std::iter::successors(Some(last), |&block| facts.dominators().idom(block)).take(MAX_BLOCKS) {
            if let Some(from) = function.single_predecessor(block) {
                found.extend(facts.edge_condition(from, block));
            }
        }
        found
    }

    /// A condition as a comparison of SCEVs of this width.
    fn comparison_of(&mut self, (predicate, a, b): Condition, width: u32) -> Option<Comparison> {
        let ty = self.facts.function.type_of(a);
        let own = self.width_of(ty)?;
        let (a, b) = if own == width {
            (self.of(a)?, self.of(b)?)
        } else if own < width && ty.is_int() && !predicate.is_equality() {
            (self.extended(a, width, predicate.is_signed())?, self.extended(b, width, predicate.is_signed())?)
        } else {
            return None;
        };
        Some((predicate, self.as_integer(a), self.as_integer(b)))
    }

    fn comparisons_at(&mut self, point: Point, width: u32) -> Arc<[Comparison]> {
        if let Some(known) = self.cache.comparisons.get(&(point, width)) {
            return known.clone();
        }
        let conditions = self.conditions(point);
        let found: Option<Arc<[Comparison]>> =
            self.deeper(|scev| Some(conditions.iter().filter_map(|&each| scev.comparison_of(each, width)).collect()));
        let Some(found) = found else { return Arc::default() };
        self.cache.comparisons.insert((point, width), found.clone());
        found
    }

    /// Narrows the bounds of a SCEV by the conditions on it, or on it plus a constant.
    pub(super) fn narrowed(&mut self, mut bounds: Bounds, expr: Scev, point: Point) -> Bounds {
        let comparisons = self.comparisons_at(point, self.width(expr));
        let both_ways =
            comparisons.iter().flat_map(|&(predicate, a, b)| [(predicate, a, b), (predicate.swapped(), b, a)]);
        let mut tests: SmallVec<[_; 4]> =
            both_ways.filter(|&(_, subject, _)| self.may_keep_distance(expr, subject)).collect();
        // To know that it is not one number helps only once that is at an end.
        tests.sort_by_key(|&(predicate, ..)| predicate == Predicate::Ne);
        for (predicate, subject, bound) in tests {
            if self.as_constant(subject).is_none()
                && let Some(distance) = self.distance(expr, subject)
                && let Some(allowed) = Range::allowed_by(predicate, self.bounds(bound).of(predicate.is_signed()))
            {
                bounds = bounds.within(&allowed.offset(&distance));
            }
        }
        bounds
    }

    pub fn bounds_at(&mut self, expr: Scev, point: Point) -> Bounds {
        if matches!(self.kind(expr), ScevKind::Constant(_)) {
            return self.bounds(expr);
        }
        let question = (expr, point, self.cache.depth);
        if let Some(known) = self.cache.local_bounds.get(&question) {
            return known.clone();
        }
        let expr = self.as_integer(expr);
        let mut bounds = self.bounds(expr);
        let summary = self.summary(expr);
        if (2..=MAX_NARROWED_SIZE).contains(&summary.size) && !summary.has_add_rec {
            let by_parts = self.find_bounds(expr, Some(point));
            bounds = bounds.within(by_parts.of(false)).within(by_parts.of(true));
        }
        if self.as_constant(expr).is_none() {
            bounds = self.narrowed(bounds, expr, point);
        }
        if bounds.least(false).is_zero() && self.is_length_of_nonempty(expr, point) {
            bounds = bounds.within(&Range::new(Int::one(self.width(expr)), Int::all_ones(self.width(expr))));
        }
        self.cache.local_bounds.insert(question, bounds.clone());
        bounds
    }

    /// Whether it is `(end - begin) / size`, exactly, where the two ends are known to differ.
    fn is_length_of_nonempty(&mut self, expr: Scev, point: Point) -> bool {
        let function = self.facts.function;
        let ScevKind::Unknown(length) = *self.kind(expr) else { return false };
        let Some(division) = length.as_inst().filter(|&inst| function[inst].flags.contains(Flags::EXACT)) else {
            return false;
        };
        let Some(ends) = function.operands_of(function.operand(division, 0), Opcode::Sub) else { return false };
        let [Some(end), Some(begin)] = ends.map(|end| self.of(end)) else { return false };
        self.deeper(|scev| Some(scev.is_known(Predicate::Ne, end, begin, point))) == Some(true)
    }

    /// Whether `a <= b` everywhere.
    pub(super) fn is_plainly_at_most(&mut self, a: Scev, b: Scev, signed: bool) -> bool {
        self.is_plain(Order { low: a, high: b, signed, strict: false }, None)
    }

    /// Whether an order follows from the two SCEVs' ranges and shapes.
    fn is_plain(&mut self, order: Order, point: Option<Point>) -> bool {
        let Order { low, high, signed, strict } = order;
        if self.are_equal(low, high) {
            return !strict;
        }
        let [below, above] = [low, high].map(|expr| match point {
            Some(point) => self.bounds_at(expr, point),
            None => self.bounds(expr),
        });
        let predicate = if strict { Predicate::Ult } else { Predicate::Ule };
        let predicate = if signed { predicate.to_signed() } else { predicate };
        if let Some(outcome) = below.compare(predicate, &above) {
            return outcome;
        }
        if let Some(gap) = self.distance(high, low)
            && (!signed || gap.is_positive())
        {
            let gap = Bounds::of_constant(gap);
            return below.fits(Opcode::Add, signed, &gap) || above.fits(Opcode::Sub, signed, &gap);
        }
        let is_among = |outer: Scev, is_max: bool, inner: Scev| match *self.kind(outer) {
            ScevKind::MinMax(kind, ref all) => {
                kind.is_signed() == signed && kind.is_max() == is_max && all.contains(&inner)
            }
            ScevKind::UDiv(dividend, _) => !is_max && dividend == inner && (!signed || above.is_non_negative()),
            _ => false,
        };
        if strict {
            return false;
        }
        if is_among(low, false, high) || is_among(high, true, low) {
            return true;
        }
        // A shift by any amount is a quotient too.
        if let ScevKind::Unknown(value) = *self.kind(low)
            && let Some([shifted, _]) = self.facts.operands_of(value, Opcode::LShr)
        {
            return (!signed || above.is_non_negative()) && self.of(shifted) == Some(high);
        }
        false
    }

    /// Whether an order follows from one of the conditions at a place.
    fn is_implied(&mut self, goal: Order, point: Point) -> bool {
        self.is_plain(goal, Some(point))
            || self.comparisons_at(point, self.width(goal.low)).iter().any(|&known| self.implies(known, goal, point))
    }

    fn implies(&mut self, (predicate, a, b): Comparison, goal: Order, point: Point) -> bool {
        // A condition on other values could show only what the ranges have not.
        let is_related = |side: Scev| {
            self.as_constant(side).is_none()
                && (self.may_keep_distance(goal.low, side) || self.may_keep_distance(goal.high, side))
        };
        if !is_related(a) && !is_related(b) {
            return false;
        }
        let both_ways = [(a, b), (b, a)];
        if predicate == Predicate::Eq {
            return both_ways
                .into_iter()
                .any(|(low, high)| self.follows(Order { low, high, strict: false, ..goal }, goal, point));
        }
        let Some(known) = Order::of(predicate, a, b) else {
            return goal.strict
                && both_ways.into_iter().any(|(a, b)| self.are_equal(a, goal.low) && self.are_equal(b, goal.high))
                && self.holds_at(Order { strict: false, ..goal }, point);
        };
        if known.signed != goal.signed {
            // Between numbers of one sign, the two orders are the same.
            let (outer, inner) = if known.signed { (known.low, known.high) } else { (known.high, known.low) };
            if !self.bounds_at(outer, point).is_non_negative() && !self.bounds_at(inner, point).is_negative() {
                return false;
            }
        }
        self.follows(Order { signed: goal.signed, ..known }, goal, point)
    }

    /// Whether `goal` encloses `found`.
    fn follows(&mut self, found: Order, goal: Order, point: Point) -> bool {
        let holds =
            |scev: &mut Self, low, high, strict| scev.is_plain(Order { low, high, strict, ..goal }, Some(point));
        let below = |scev: &mut Self, low, strict| holds(scev, goal.low, low, strict);
        let above = |scev: &mut Self, high, strict| holds(scev, high, goal.high, strict);
        let encloses = |scev: &mut Self, low, high| !goal.strict || below(scev, low, true) || above(scev, high, true);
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
        self.is_implied(goal, point) || self.deeper(|scev| scev.holds_by_induction(goal)).unwrap_or(false)
    }

    /// An order that holds on entering a loop holds throughout, if each step keeps it or the loop goes on only if so.
    fn holds_by_induction(&mut self, goal: Order) -> Option<bool> {
        let recs = [goal.low, goal.high].map(|expr| self.as_affine(expr));
        let of = recs.iter().flatten().map(|rec| rec.of).max_by_key(|&of| self.loops.depth(of))?;
        let low = self.motion(goal.low, of, goal.signed, false)?;
        let high = self.motion(goal.high, of, goal.signed, true)?;
        let is_kept = low.moves_away && high.moves_away
            || self.is_implied(Order { low: low.next, high: high.next, ..goal }, Point::Backedge(of));
        Some(is_kept && self.holds_at(Order { low: low.first, high: high.first, ..goal }, self.entry(of)?))
    }

    fn motion(&mut self, expr: Scev, of: Loop, signed: bool, is_high: bool) -> Option<Motion> {
        let Some(rec) = self.as_affine_in(expr, of) else {
            return self.is_invariant(expr, of).then_some(Motion { first: expr, next: expr, moves_away: true });
        };
        let moves_away = self.direction(expr, signed) == Some(is_high);
        Some(Motion { first: rec.start, next: self.add(&[expr, rec.step]), moves_away })
    }

    /// Whether an AddRec never falls, or never rises, in the signed or the unsigned order.
    pub fn direction(&mut self, expr: Scev, signed: bool) -> Option<bool> {
        let step_is_signed = self.no_wrap(expr, signed)?;
        let step = self.bounds(self.as_affine(expr)?.step);
        if !step_is_signed || step.is_non_negative() { Some(true) } else { step.is_negative().then_some(false) }
    }

    pub fn is_known(&mut self, predicate: Predicate, a: Scev, b: Scev, point: Point) -> bool {
        let (a, b) = (self.as_integer(a), self.as_integer(b));
        if let Some(order) = Order::of(predicate, a, b) {
            return self.holds_at(order, point);
        }
        if let Some(distance) = self.distance(a, b) {
            return distance.is_zero() == (predicate == Predicate::Eq);
        }
        for &(stated, x, y) in self.comparisons_at(point, self.width(a)).iter() {
            // Both sides may be off by the same constant.
            let mut is_shifted = |x, y| self.distance(a, x).is_some_and(|gap| self.distance(b, y) == Some(gap));
            if stated == predicate && (is_shifted(x, y) || is_shifted(y, x)) {
                return true;
            }
        }
        let orders = [Predicate::Ult, Predicate::Ugt, Predicate::Slt, Predicate::Sgt];
        predicate == Predicate::Ne && orders.into_iter().any(|order| self.is_known(order, a, b, point))
    }

    /// The outcome of a comparison at a place, if it is always the same.
    pub fn compare(&mut self, predicate: Predicate, a: Scev, b: Scev, point: Point) -> Option<bool> {
        if self.is_known(predicate, a, b, point) {
            Some(true)
        } else if self.is_known(predicate.inverse(), a, b, point) {
            Some(false)
        } else {
            None
        }
    }
}
