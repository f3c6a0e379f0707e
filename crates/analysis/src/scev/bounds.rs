//! The ranges of SCEVs, by interval arithmetic, and whether AddRecs wrap.
//!
//! An AddRec does not wrap if it has the flag, if its loop's greatest backedge-taken count keeps it in range, or if the
//! conditions on the back edge leave room for another step.

use sloyd_ir::{Flags, Int, Opcode, Predicate};

use super::{AddRec, Point, ScalarEvolution, Scev, ScevKind};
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

    pub fn of_constant(int: Int) -> Self {
        Self([Range::single(int.clone()), Range::single(int)])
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
            let narrowed = Range::new(low, high);
            if own.includes(&narrowed) { narrowed } else { own.clone() }
        };
        let unsigned = narrow(&self.0[0], range, false);
        let signed = narrow(&self.0[1], range, true);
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

impl ScalarEvolution<'_> {
    /// What holds wherever the SCEV has a value.
    pub fn bounds(&mut self, expr: Scev) -> Bounds {
        if let ScevKind::Constant(int) = self.kind(expr) {
            return Bounds::of_constant(int.clone());
        }
        if let Some(known) = self.cache.bounds.get(&expr) {
            return known.clone();
        }
        let full = Bounds::full(self.width(expr));
        self.cache.bounds.insert(expr, full.clone());
        let found = self.deeper(|scev| Some(scev.find_bounds(expr, None))).unwrap_or(full);
        // What was found while a loop's own behaviour was in question may be bettered later.
        let is_final = self.cache.deciding.is_empty() || !self.summary(expr).has_add_rec;
        if is_final || self.cache.depth > super::MAX_DEPTH / 2 {
            self.cache.bounds.insert(expr, found.clone());
        } else {
            self.cache.bounds.remove(&expr);
        }
        found
    }

    /// From those of its operands, at a place or anywhere.
    pub(super) fn find_bounds(&mut self, expr: Scev, point: Option<Point>) -> Bounds {
        let width = self.width(expr);
        let node = self.kind(expr).clone();
        if matches!(node, ScevKind::AddRec(_)) && self.as_affine(expr).is_none() {
            return Bounds::full(width);
        }
        let operands = self.operands(expr);
        let bounds_of = |part| match point {
            Some(point) => self.bounds_at(part, point),
            None => self.bounds(part),
        };
        let parts: smallvec::SmallVec<[Bounds; 2]> = operands.into_iter().map(bounds_of).collect();
        let fold = |join: &dyn Fn(&Range, &Range) -> Range| {
            parts.iter().cloned().reduce(|a, b| a.map(|own, signed| join(own, b.of(signed)))).expect("it has operands")
        };
        let by = |opcode| fold(&|a, b| a.binary(opcode, Flags::empty(), b));
        match node {
            ScevKind::Constant(int) => Range::single(int).into(),
            ScevKind::Unknown(value) | ScevKind::PtrToInt(value) => {
                let known = self.facts.known_bits(value);
                let by_bits =
                    Bounds::from(Range::from_known_bits(&known, false)).within(&Range::from_known_bits(&known, true));
                if self.facts.function.type_of(value).is_int() {
                    by_bits.within(&self.facts.range(value))
                } else {
                    by_bits
                }
            }
            ScevKind::Cast(opcode, _) => parts[0].map(|own, _| own.resize(width, opcode == Opcode::SExt)),
            ScevKind::Add(_) => by(Opcode::Add),
            ScevKind::Mul(_)
                if self.as_constant(self.operands(expr)[0]).is_some_and(|scale| scale.is_all_ones())
                    && parts.len() == 2 =>
            {
                parts[1].map(|own, _| own.negated())
            }
            ScevKind::Mul(_) => by(Opcode::Mul),
            ScevKind::UDiv(..) => by(Opcode::UDiv),
            ScevKind::MinMax(kind, _) => {
                let pick = [[Int::umin, Int::umax], [Int::smin, Int::smax]][usize::from(kind.is_signed())]
                    [usize::from(kind.is_max())];
                let ranges = parts.iter().map(|part| part.of(kind.is_signed()).clone());
                ranges.reduce(|a, b| a.corners(&b, kind.is_signed(), pick)).expect("it has operands").into()
            }
            ScevKind::AddRec(rec) => self.add_rec_bounds(expr, rec, &parts[0], &parts[1]),
        }
    }

    fn add_rec_bounds(&mut self, expr: Scev, rec: AddRec, start: &Bounds, step: &Bounds) -> Bounds {
        let width = self.width(expr);
        let mut found = Bounds::full(width);
        for signed in [false, true] {
            if let Some(reach) = self.reach(rec, signed) {
                found = found.within(&reach);
            }
            let Some(step_is_signed) = self.no_wrap(expr, signed) else { continue };
            let (least, greatest) = Range::full(width).bounds(signed);
            if !step_is_signed || step.is_non_negative() {
                found = found.within(&Range::new(start.least(signed), greatest));
            } else if step.is_negative() {
                found = found.within(&Range::new(least, start.greatest(signed)));
            }
        }
        found
    }

    /// The values that an AddRec takes within its loop's greatest trip count, if that keeps it from wrapping.
    fn reach(&mut self, rec: AddRec, signed: bool) -> Option<Range> {
        let most = self.max_backedge_taken_count(rec.of)?;
        let width = self.width(rec.start);
        let (start, step) = (self.bounds(rec.start), self.bounds(rec.step));
        let zero = Int::zero(width);
        // How far steps of this length go, if there is room for that. All three are unsigned.
        let travel = |length: Int, room: Int| {
            if length.is_zero() {
                return Some(length);
            }
            let (distance, overflows) = length.umul_overflow(&most.zext(width));
            if most.active_bits() > width || overflows || distance.ugt(&room) { None } else { Some(distance) }
        };
        let (least, greatest) = Range::full(width).bounds(signed);
        let (low, high) = start.of(signed).bounds(signed);
        let down = travel(step.least(true).smin(&zero).neg(), low.sub(&least))?;
        let up = travel(step.greatest(true).smax(&zero), greatest.sub(&high))?;
        Some(Range::new(low.sub(&down), high.add(&up)))
    }

    /// If an AddRec, read as signed or as unsigned, never passes either end: whether its step is then to be read as
    /// signed. An unsigned one that counts down has a negative step.
    pub fn no_wrap(&mut self, expr: Scev, signed: bool) -> Option<bool> {
        let rec = self.as_affine(expr)?;
        if rec.flags.contains(if signed { Flags::NSW } else { Flags::NUW }) {
            return Some(signed);
        }
        if !self.cache.deciding.insert(expr) {
            return None;
        }
        let step = self.bounds(rec.step);
        let rises_from_zero =
            rec.flags.contains(Flags::NSW) && step.is_non_negative() && self.bounds(rec.start).is_non_negative();
        let keeps = rises_from_zero || self.reach(rec, signed).is_some() || self.is_guarded(expr, rec, &step, signed);
        self.cache.deciding.remove(&expr);
        keeps.then(|| signed || !step.is_non_negative())
    }

    /// Whether the loop goes round only while there is room for another step.
    fn is_guarded(&mut self, expr: Scev, rec: AddRec, step: &Bounds, signed: bool) -> bool {
        let has_room = |value: &Bounds| {
            if signed || step.is_non_negative() {
                return value.fits(Opcode::Add, signed, step);
            }
            step.is_negative() && value.fits(Opcode::Sub, false, &step.map(|own, _| own.negated()))
        };
        let full = Bounds::full(self.width(expr));
        if has_room(&self.narrowed(full.clone(), expr, Point::Backedge(rec.of))) {
            return true;
        }
        // Or it has room at the start, and again after each step that the loop goes on from.
        let next = self.add(&[expr, rec.step]);
        has_room(&self.narrowed(full, next, Point::Backedge(rec.of)))
            && self.entry(rec.of).is_some_and(|entry| has_room(&self.bounds_at(rec.start, entry)))
    }
}
