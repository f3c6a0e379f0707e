//! The ranges of formulas, and whether recurrences wrap.

use sloyd_ir::{Flags, Int, Opcode, Predicate};

use super::{Formula, Node, Point, Recurrence, View};
use crate::Range;

/// The least and the greatest value, both unsigned and signed.
#[derive(Clone, Debug)]
pub struct Bounds([Range; 2]);

impl From<Range> for Bounds {
    fn from(range: Range) -> Self {
        Self([false, true].map(|signed| range.bounds(signed)).map(|(low, high)| Range::new(low, high)))
    }
}

impl Bounds {
    fn full(width: u32) -> Self {
        Self([Range::full(width), Range::full(width)])
    }

    pub fn of(&self, signed: bool) -> &Range {
        &self.0[usize::from(signed)]
    }

    pub fn signed(&self) -> &Range {
        self.of(true)
    }

    pub fn least(&self, signed: bool) -> Int {
        self.of(signed).bounds(signed).0
    }

    pub fn greatest(&self, signed: bool) -> Int {
        self.of(signed).bounds(signed).1
    }

    pub fn is_non_negative(&self) -> bool {
        !self.least(true).is_negative()
    }

    pub fn is_negative(&self) -> bool {
        self.greatest(true).is_negative()
    }

    /// Narrows them by another fact about the same value.
    #[must_use]
    pub fn within(self, range: &Range) -> Self {
        let narrow = |own: &Range, other: &Range, signed| {
            if other.includes(own) {
                return own.clone();
            }
            let (low, high) =
                own.intersection(other).map_or_else(|| own.bounds(signed), |common| common.bounds(signed));
            Some(Range::new(low, high)).filter(|narrowed| own.includes(narrowed)).unwrap_or_else(|| own.clone())
        };
        let (unsigned, signed) = (narrow(&self.0[0], range, false), narrow(&self.0[1], range, true));
        Self([narrow(&unsigned, &signed, false), narrow(&signed, &unsigned, true)])
    }

    pub(super) fn map(&self, operation: impl Fn(&Range, bool) -> Range) -> Self {
        Self::from(operation(&self.0[0], false)).within(&operation(&self.0[1], true))
    }

    pub fn compare(&self, predicate: Predicate, other: &Self) -> Option<bool> {
        [false, true].into_iter().find_map(|signed| self.of(signed).compare(predicate, other.of(signed)))
    }

    /// Whether `add`, `sub` or `mul` of two such values never wraps.
    pub fn fits(&self, opcode: Opcode, signed: bool, other: &Self) -> bool {
        self.of(signed).overflows(opcode, signed, other.of(signed)) == Some(false)
    }
}

impl View<'_> {
    /// What holds wherever the formula has a value.
    pub fn bounds(&mut self, formula: Formula) -> Bounds {
        if let Node::Constant(int) = self.node(formula) {
            return Bounds([Range::single(int.clone()), Range::single(int.clone())]);
        }
        if let Some(known) = self.known.bounds.get(&formula) {
            return known.clone();
        }
        let full = Bounds::full(self.width(formula));
        self.known.bounds.insert(formula, full.clone());
        let found = self.deeper(|view| Some(view.find_bounds(formula))).unwrap_or(full);
        // What was found while a loop's own behaviour was in question may be bettered later.
        let is_final = self.known.deciding.is_empty() || !self.summary(formula).has_recurrence;
        if is_final || self.known.depth > super::MAX_DEPTH / 2 {
            self.known.bounds.insert(formula, found.clone());
        } else {
            self.known.bounds.remove(&formula);
        }
        found
    }

    fn find_bounds(&mut self, formula: Formula) -> Bounds {
        let (width, node) = (self.width(formula), self.node(formula).clone());
        let parts: smallvec::SmallVec<[Bounds; 2]> =
            self.operands(formula).into_iter().map(|part| self.bounds(part)).collect();
        let fold = |join: &dyn Fn(&Range, &Range) -> Range| {
            parts.iter().cloned().reduce(|a, b| a.map(|own, signed| join(own, b.of(signed)))).expect("it has operands")
        };
        let by = |opcode| fold(&|a, b| a.binary(opcode, Flags::empty(), b));
        match node {
            Node::Constant(int) => Range::single(int).into(),
            Node::Opaque(value) | Node::Address(value) => {
                let known = self.facts.known_bits(value);
                let by_bits =
                    Bounds::from(Range::from_known_bits(&known, false)).within(&Range::from_known_bits(&known, true));
                if self.facts.function.type_of(value).is_int() {
                    by_bits.within(&self.facts.range(value))
                } else {
                    by_bits
                }
            }
            Node::Cast(opcode, _) => parts[0].map(|own, _| own.resize(width, opcode == Opcode::SExt)),
            Node::Sum(_) => by(Opcode::Add),
            Node::Product(_)
                if self.as_constant(self.operands(formula)[0]).is_some_and(|scale| scale.is_all_ones())
                    && parts.len() == 2 =>
            {
                parts[1].map(|own, _| own.negated())
            }
            Node::Product(_) => by(Opcode::Mul),
            Node::Quotient(..) => by(Opcode::UDiv),
            Node::Extreme(kind, _) => {
                let pick = [[Int::umin, Int::umax], [Int::smin, Int::smax]][usize::from(kind.is_signed())]
                    [usize::from(kind.is_max())];
                let ranges = parts.iter().map(|part| part.of(kind.is_signed()).clone());
                ranges.reduce(|a, b| a.corners(&b, kind.is_signed(), pick)).expect("it has operands").into()
            }
            Node::Recurrence(recurrence) => self.recurrence_bounds(formula, recurrence, &parts[0], &parts[1]),
        }
    }

    fn recurrence_bounds(&mut self, formula: Formula, recurrence: Recurrence, start: &Bounds, step: &Bounds) -> Bounds {
        let width = self.width(formula);
        let mut found = Bounds::full(width);
        for signed in [false, true] {
            if let Some(reach) = self.reach(recurrence, signed) {
                found = found.within(&reach);
            }
            let Some(step_is_signed) = self.keeps_to_range(formula, signed) else { continue };
            let (least, greatest) = Range::full(width).bounds(signed);
            if !step_is_signed || step.is_non_negative() {
                found = found.within(&Range::new(start.least(signed), greatest));
            } else if step.is_negative() {
                found = found.within(&Range::new(least, start.greatest(signed)));
            }
        }
        found
    }

    /// The values that a recurrence takes within its loop's greatest trip count, if that keeps it from wrapping.
    fn reach(&mut self, recurrence: Recurrence, signed: bool) -> Option<Range> {
        let (most, width) = (self.most_repeats(recurrence.of)?, self.width(recurrence.start));
        let (start, step, wide) =
            (self.bounds(recurrence.start), self.bounds(recurrence.step), width + most.width() + 2);
        let widen = |int: &Int| if signed { int.sext(wide) } else { int.zext(wide) };
        let travel = |step: &Int| step.sext(wide).mul(&most.zext(wide));
        let low = widen(&start.least(signed)).add(&travel(&step.least(true)).smin(&Int::zero(wide)));
        let high = widen(&start.greatest(signed)).add(&travel(&step.greatest(true)).smax(&Int::zero(wide)));
        [&low, &high]
            .iter()
            .all(|end| widen(&end.trunc(width)) == **end)
            .then(|| Range::new(low.trunc(width), high.trunc(width)))
    }

    /// If a recurrence, read as signed or as unsigned, never passes either end: whether its step is then to be read as
    /// signed. An unsigned one that counts down has a negative step.
    pub fn keeps_to_range(&mut self, formula: Formula, signed: bool) -> Option<bool> {
        let recurrence = self.as_recurrence(formula)?;
        if recurrence.flags.contains(if signed { Flags::NSW } else { Flags::NUW }) {
            return Some(signed);
        }
        if !self.known.deciding.insert(formula) {
            return None;
        }
        let step = self.bounds(recurrence.step);
        let rises_from_zero = recurrence.flags.contains(Flags::NSW)
            && step.is_non_negative()
            && self.bounds(recurrence.start).is_non_negative();
        let keeps = rises_from_zero
            || self.reach(recurrence, signed).is_some()
            || self.is_guarded(formula, recurrence, &step, signed);
        self.known.deciding.remove(&formula);
        keeps.then(|| signed || !step.is_non_negative())
    }

    /// Whether the loop goes round only while there is room for another step.
    fn is_guarded(&mut self, formula: Formula, recurrence: Recurrence, step: &Bounds, signed: bool) -> bool {
        let has_room = |value: &Bounds| match signed || step.is_non_negative() {
            true => value.fits(Opcode::Add, signed, step),
            false => step.is_negative() && value.fits(Opcode::Sub, false, &step.map(|own, _| own.negated())),
        };
        let full = Bounds::full(self.width(formula));
        if has_room(&self.narrowed(full.clone(), formula, Point::Repeat(recurrence.of))) {
            return true;
        }
        // Or it has room at the start, and again after each step that the loop goes on from.
        let next = self.sum(&[formula, recurrence.step]);
        has_room(&self.narrowed(full, next, Point::Repeat(recurrence.of)))
            && self.entry(recurrence.of).is_some_and(|entry| has_room(&self.bounds_at(recurrence.start, entry)))
    }
}
