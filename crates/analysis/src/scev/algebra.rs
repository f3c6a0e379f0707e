//! Building SCEVs, each in one canonical form.
//!
//! Sums and products are flat and sorted, like terms are collected, and whatever is invariant in a loop is folded into
//! its AddRec: `x + 2 * {a,+,b}` is `{x + 2 * a,+,2 * b}`. An extension moves into an AddRec that does not wrap.

use sloyd_ir::{Flags, Int, Opcode};
use smallvec::SmallVec;

use super::{AddRec, MinMax, ScalarEvolution, Scev, ScevKind, Scevs};

/// Sums and products of more operands are not merged into others, so that SCEVs stay small.
const MAX_OPERANDS: usize = 16;

impl MinMax {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SMax | Self::SMin)
    }

    pub fn is_max(self) -> bool {
        matches!(self, Self::UMax | Self::SMax)
    }
}

impl ScalarEvolution<'_> {
    pub fn constant(&mut self, int: Int) -> Scev {
        let width = int.width();
        self.intern(ScevKind::Constant(int), width)
    }

    /// A number of the width of `like`.
    pub fn number(&mut self, like: Scev, value: i64) -> Scev {
        self.constant(Int::from_i64(self.width(like), value))
    }

    pub fn is_zero(&self, expr: Scev) -> bool {
        matches!(self.kind(expr), ScevKind::Constant(int) if int.is_zero())
    }

    pub fn add_rec(&mut self, rec: AddRec) -> Scev {
        let width = self.width(rec.start);
        if self.is_zero(rec.step) { rec.start } else { self.intern(ScevKind::AddRec(rec), width) }
    }

    /// Simpler operands first, so a constant leads; and arguments in their order, before instructions.
    fn sort(&self, operands: &mut [Scev]) {
        operands.sort_by_key(|&expr| match *self.kind(expr) {
            ScevKind::Constant(_) => (0, 0, expr),
            ScevKind::Cast(..) => (1, 0, expr),
            ScevKind::Add(_) => (2, 0, expr),
            ScevKind::Mul(_) => (3, 0, expr),
            ScevKind::UDiv(..) => (4, 0, expr),
            ScevKind::AddRec(_) => (5, 0, expr),
            ScevKind::MinMax(kind, _) => (6, kind as usize, expr),
            ScevKind::PtrToInt(value) => (7, value.as_arg().map_or(usize::MAX, |arg| arg.index()), expr),
            ScevKind::Unknown(value) => (8, value.as_arg().map_or(usize::MAX, |arg| arg.index()), expr),
        });
    }

    /// The constant factor of a SCEV, and the rest.
    pub fn scale_of(&mut self, expr: Scev) -> (Int, Scev) {
        match self.kind(expr) {
            ScevKind::Mul(factors) => match (self.as_constant(factors[0]), &factors[1..]) {
                (Some(scale), &[only]) => (scale, only),
                (Some(scale), rest) => (scale, self.intern(ScevKind::Mul(rest.into()), self.width(expr))),
                _ => (Int::one(self.width(expr)), expr),
            },
            _ => (Int::one(self.width(expr)), expr),
        }
    }

    pub fn add(&mut self, operands: &[Scev]) -> Scev {
        if let [a, b] = *operands {
            match (self.kind(a), self.kind(b)) {
                (ScevKind::Constant(a), ScevKind::Constant(b)) => return self.constant(a.add(b)),
                _ if self.is_zero(a) => return b,
                _ if self.is_zero(b) => return a,
                _ => {}
            }
        }
        let width = self.width(operands[0]);
        let mut pending = Scevs::from_slice(operands);
        let mut constant = Int::zero(width);
        let mut terms = SmallVec::<[(Int, Scev); 4]>::new();
        let mut recs = SmallVec::<[AddRec; 2]>::new();
        while let Some(operand) = pending.pop() {
            match *self.kind(operand) {
                ScevKind::Constant(ref int) => constant = constant.add(int),
                ScevKind::Add(ref inner) if inner.len() < MAX_OPERANDS => pending.extend_from_slice(inner),
                ScevKind::AddRec(rec) => match recs.iter().position(|other| other.of == rec.of) {
                    Some(index) => {
                        let other = recs.swap_remove(index);
                        let start = self.add(&[rec.start, other.start]);
                        let step = self.add(&[rec.step, other.step]);
                        pending.push(self.add_rec(AddRec { start, step, flags: Flags::empty(), ..other }));
                    }
                    None => recs.push(rec),
                },
                _ => {
                    let (scale, base) = self.scale_of(operand);
                    match terms.iter_mut().find(|(_, other)| *other == base) {
                        Some((total, _)) => *total = total.add(&scale),
                        None => terms.push((scale, base)),
                    }
                }
            }
        }
        terms.retain(|(scale, _)| !scale.is_zero());
        let mut all: Scevs = terms.into_iter().map(|(scale, base)| self.scaled(base, scale)).collect();
        if !constant.is_zero() {
            all.push(self.constant(constant));
        }
        // What the innermost loop does not change is part of where its AddRec starts.
        recs.sort_by_key(|rec| (self.loops.depth(rec.of), rec.of));
        if let Some(mut inner) = recs.pop() {
            all.extend(recs.into_iter().map(|outer| self.add_rec(outer)));
            let mut fixed: Scevs;
            (fixed, all) = all.into_iter().partition(|&term| self.is_invariant(term, inner.of));
            if !fixed.is_empty() {
                fixed.push(inner.start);
                inner = AddRec { start: self.add(&fixed), flags: Flags::empty(), ..inner };
            }
            all.push(self.add_rec(inner));
        }
        self.sort(&mut all);
        match all[..] {
            [] => self.constant(Int::zero(width)),
            [only] => only,
            _ => self.intern(ScevKind::Add(all), width),
        }
    }

    fn scaled(&mut self, expr: Scev, scale: Int) -> Scev {
        match self.kind(expr) {
            ScevKind::Constant(int) => return self.constant(int.mul(&scale)),
            ScevKind::Mul(_) => {}
            _ if scale.is_one() => return expr,
            _ => {}
        }
        let scale = self.constant(scale);
        self.mul(&[scale, expr])
    }

    pub fn negated(&mut self, expr: Scev) -> Scev {
        self.scaled(expr, Int::all_ones(self.width(expr)))
    }

    pub fn sub(&mut self, a: Scev, b: Scev) -> Scev {
        let negated = self.negated(b);
        self.add(&[a, negated])
    }

    pub fn plus(&mut self, expr: Scev, amount: i64) -> Scev {
        let amount = self.number(expr, amount);
        self.add(&[expr, amount])
    }

    /// `a - b`, if that is a constant.
    pub fn distance(&mut self, a: Scev, b: Scev) -> Option<Int> {
        if !self.may_keep_distance(a, b) {
            return None;
        }
        if let (ScevKind::Constant(a), ScevKind::Constant(b)) = (self.kind(a), self.kind(b)) {
            return Some(a.sub(b));
        }
        // Comparing SCEVs asks this of the same pairs again and again, and it builds a product and a sum.
        let difference = self.cache.differences.get(&(a, b)).copied().unwrap_or_else(|| self.sub(a, b));
        self.cache.differences.insert((a, b), difference);
        self.as_constant(difference)
    }

    pub fn are_equal(&mut self, a: Scev, b: Scev) -> bool {
        a == b || self.may_be_equal(a, b) && self.distance(a, b).is_some_and(|distance| distance.is_zero())
    }

    pub fn mul(&mut self, operands: &[Scev]) -> Scev {
        let width = self.width(operands[0]);
        let mut pending = Scevs::from_slice(operands);
        let mut scale = Int::one(width);
        let mut factors = Scevs::new();
        while let Some(operand) = pending.pop() {
            match self.kind(operand) {
                ScevKind::Constant(int) => scale = scale.mul(int),
                ScevKind::Mul(inner) if inner.len() < MAX_OPERANDS => pending.extend(inner.iter().copied()),
                _ => factors.push(operand),
            }
        }
        if factors.is_empty() || scale.is_zero() {
            return self.constant(scale);
        }
        if let [only] = factors[..] {
            if scale.is_one() {
                return only;
            }
            if let ScevKind::Add(terms) = self.kind(only).clone() {
                let terms: Scevs = terms.into_iter().map(|term| self.scaled(term, scale.clone())).collect();
                return self.add(&terms);
            }
        }
        if !scale.is_one() {
            factors.push(self.constant(scale));
        }
        for index in 0..factors.len() {
            let Some(rec) = self.as_add_rec(factors[index]) else { continue };
            let mut others = Scevs::from_slice(&factors);
            others.remove(index);
            if others.iter().all(|&other| self.is_invariant(other, rec.of)) {
                let [start, step] = [rec.start, rec.step].map(|part| {
                    let mut product = Scevs::from_slice(&others);
                    product.push(part);
                    self.mul(&product)
                });
                return self.add_rec(AddRec { start, step, flags: Flags::empty(), ..rec });
            }
        }
        self.sort(&mut factors);
        self.intern(ScevKind::Mul(factors), width)
    }

    /// Unsigned.
    pub fn udiv(&mut self, dividend: Scev, divisor: Scev) -> Scev {
        match (self.as_constant(dividend), self.as_constant(divisor)) {
            (_, Some(divisor)) if divisor.is_one() => dividend,
            (Some(dividend), Some(divisor)) if !divisor.is_zero() => self.constant(dividend.udiv(&divisor)),
            _ => self.intern(ScevKind::UDiv(dividend, divisor), self.width(dividend)),
        }
    }

    pub(super) fn urem(&mut self, dividend: Scev, divisor: Scev) -> Scev {
        match self.as_constant(divisor).and_then(|divisor| divisor.exact_log2()) {
            Some(0) => self.number(dividend, 0),
            Some(bits) => {
                let low = self.resize(dividend, bits, false);
                self.resize(low, self.width(dividend), false)
            }
            None => {
                let quotient = self.udiv(dividend, divisor);
                let multiple = self.mul(&[quotient, divisor]);
                self.sub(dividend, multiple)
            }
        }
    }

    pub fn min_max(&mut self, kind: MinMax, operands: &[Scev]) -> Scev {
        let flatten = |&operand: &Scev| match self.kind(operand) {
            ScevKind::MinMax(inner, all) if *inner == kind && all.len() < MAX_OPERANDS => all.clone(),
            _ => [operand].into_iter().collect(),
        };
        let mut kept = Scevs::new();
        for operand in operands.iter().flat_map(flatten).collect::<Scevs>() {
            let beats = |scev: &mut Self, a, b| {
                if kind.is_max() {
                    scev.is_plainly_at_most(b, a, kind.is_signed())
                } else {
                    scev.is_plainly_at_most(a, b, kind.is_signed())
                }
            };
            if !kept.iter().any(|&other| beats(self, other, operand)) {
                // An operand that guards a later one against poison must stay.
                kept.retain(|&mut other| {
                    kind == MinMax::SequentialUMin && self.as_constant(other).is_none() || !beats(self, operand, other)
                });
                kept.push(operand);
            }
        }
        let variables = kept.iter().filter(|&&operand| self.as_constant(operand).is_none()).count();
        let is_guarding = kind == MinMax::SequentialUMin && (variables > 1 || self.is_zero(kept[0]));
        let kind = if kind == MinMax::SequentialUMin && !is_guarding { MinMax::UMin } else { kind };
        if kind != MinMax::SequentialUMin {
            self.sort(&mut kept);
        }
        if let [only] = kept[..] { only } else { self.intern(ScevKind::MinMax(kind, kept), self.width(operands[0])) }
    }

    /// Truncates, or extends.
    pub fn resize(&mut self, expr: Scev, width: u32, signed: bool) -> Scev {
        let from = self.width(expr);
        let simpler = match self.kind(expr).clone() {
            _ if from == width => Some(expr),
            ScevKind::Constant(int) => Some(self.constant(if signed { int.sext(width) } else { int.zext(width) })),
            _ if width < from => self.truncated(expr, width),
            ScevKind::Cast(Opcode::ZExt, inner) => Some(self.resize(inner, width, false)),
            ScevKind::Cast(Opcode::SExt, inner) if signed => Some(self.resize(inner, width, true)),
            ScevKind::Cast(Opcode::Trunc, inner) => {
                let kept = crate::Range::full(from).resize(self.width(inner), signed);
                kept.includes(self.bounds(inner).of(signed)).then(|| self.resize(inner, width, signed))
            }
            ScevKind::AddRec(rec) => self.extended_add_rec(expr, rec, width, signed),
            _ => None,
        };
        if let Some(simpler) = simpler {
            return simpler;
        }
        let opcode = if width < from {
            Opcode::Trunc
        } else if signed && !self.bounds(expr).is_non_negative() {
            Opcode::SExt
        } else {
            Opcode::ZExt
        };
        self.intern(ScevKind::Cast(opcode, expr), width)
    }

    fn truncated(&mut self, expr: Scev, width: u32) -> Option<Scev> {
        let node = self.kind(expr).clone();
        let parts: Scevs = match node {
            ScevKind::Cast(opcode, inner) => return Some(self.resize(inner, width, opcode == Opcode::SExt)),
            ScevKind::Add(_) | ScevKind::Mul(_) | ScevKind::AddRec(_) => {
                self.operands(expr).into_iter().map(|part| self.resize(part, width, false)).collect()
            }
            _ => return None,
        };
        let is_simpler =
            parts.iter().filter(|&&part| matches!(self.kind(part), ScevKind::Cast(Opcode::Trunc, _))).count() < 2;
        match node {
            ScevKind::AddRec(old) => {
                Some(self.add_rec(AddRec { start: parts[0], step: parts[1], flags: Flags::empty(), ..old }))
            }
            ScevKind::Add(_) => is_simpler.then(|| self.add(&parts)),
            _ => is_simpler.then(|| self.mul(&parts)),
        }
    }

    fn extended_add_rec(&mut self, expr: Scev, narrow: AddRec, width: u32, signed: bool) -> Option<Scev> {
        let step_is_signed = self.no_wrap(expr, signed)?;
        let start = self.resize(narrow.start, width, signed);
        let step = self.resize(narrow.step, width, step_is_signed);
        Some(self.add_rec(AddRec {
            start,
            step,
            flags: if step_is_signed { Flags::NSW } else { Flags::NO_WRAP },
            ..narrow
        }))
    }

    /// A pointer's SCEV as that of its address.
    pub fn as_integer(&mut self, expr: Scev) -> Scev {
        if !self.summary(expr).has_pointer {
            return expr;
        }
        match self.kind(expr).clone() {
            ScevKind::Unknown(null) if crate::Inspect::is_zero(self.facts, null) => self.number(expr, 0),
            ScevKind::Unknown(value) if self.facts.function.type_of(value).is_ptr() => {
                self.intern(ScevKind::PtrToInt(value), self.width(expr))
            }
            ScevKind::Add(terms) => {
                let terms: Scevs = terms.into_iter().map(|term| self.as_integer(term)).collect();
                self.add(&terms)
            }
            ScevKind::AddRec(rec) => {
                let start = self.as_integer(rec.start);
                self.add_rec(AddRec { start, ..rec })
            }
            _ => expr,
        }
    }
}
