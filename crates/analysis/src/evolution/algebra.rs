//! Making formulas, each in one canonical form.

use sloyd_ir::{Flags, Int, Opcode};
use smallvec::SmallVec;

use super::{Extreme, Formula, Formulas, Node, Recurrence, View};

/// Sums and products of more operands are not merged into others, so that formulas stay small.
const MAX_OPERANDS: usize = 16;

impl Extreme {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SMax | Self::SMin)
    }

    pub fn is_max(self) -> bool {
        matches!(self, Self::UMax | Self::SMax)
    }
}

impl View<'_> {
    pub fn constant(&mut self, int: Int) -> Formula {
        let width = int.width();
        self.intern(Node::Constant(int), width)
    }

    /// A number of the width of `like`.
    pub fn number(&mut self, like: Formula, value: i64) -> Formula {
        self.constant(Int::from_i64(self.width(like), value))
    }

    pub fn is_zero(&self, formula: Formula) -> bool {
        self.as_constant(formula).is_some_and(|int| int.is_zero())
    }

    pub fn recurrence(&mut self, recurrence: Recurrence) -> Formula {
        let width = self.width(recurrence.start);
        if self.is_zero(recurrence.step) { recurrence.start } else { self.intern(Node::Recurrence(recurrence), width) }
    }

    /// Simpler operands first, so a constant leads; and arguments in their order, before instructions.
    fn sort(&self, operands: &mut [Formula]) {
        operands.sort_by_key(|&formula| match *self.node(formula) {
            Node::Constant(_) => (0, 0, formula),
            Node::Cast(..) => (1, 0, formula),
            Node::Sum(_) => (2, 0, formula),
            Node::Product(_) => (3, 0, formula),
            Node::Quotient(..) => (4, 0, formula),
            Node::Recurrence(_) => (5, 0, formula),
            Node::Extreme(kind, _) => (6, kind as usize, formula),
            Node::Address(value) => (7, value.as_arg().map_or(usize::MAX, |arg| arg.index()), formula),
            Node::Opaque(value) => (8, value.as_arg().map_or(usize::MAX, |arg| arg.index()), formula),
        });
    }

    /// The constant factor of a formula, and the rest.
    pub fn scale_of(&mut self, formula: Formula) -> (Int, Formula) {
        match self.node(formula) {
            Node::Product(factors) => match (self.as_constant(factors[0]), &factors[1..]) {
                (Some(scale), &[only]) => (scale, only),
                (Some(scale), rest) => (scale, self.intern(Node::Product(rest.into()), self.width(formula))),
                _ => (Int::one(self.width(formula)), formula),
            },
            _ => (Int::one(self.width(formula)), formula),
        }
    }

    pub fn sum(&mut self, operands: &[Formula]) -> Formula {
        let width = self.width(operands[0]);
        let (mut pending, mut constant): (Formulas, _) = (Formulas::from_slice(operands), Int::zero(width));
        let mut terms = SmallVec::<[(Int, Formula); 4]>::new();
        let mut recurrences = SmallVec::<[Recurrence; 2]>::new();
        while let Some(operand) = pending.pop() {
            match *self.node(operand) {
                Node::Constant(ref int) => constant = constant.add(int),
                Node::Sum(ref inner) if inner.len() < MAX_OPERANDS => pending.extend_from_slice(inner),
                Node::Recurrence(recurrence) => match recurrences.iter().position(|other| other.of == recurrence.of) {
                    Some(index) => {
                        let other = recurrences.swap_remove(index);
                        let (start, step) =
                            (self.sum(&[recurrence.start, other.start]), self.sum(&[recurrence.step, other.step]));
                        pending.push(self.recurrence(Recurrence { start, step, flags: Flags::empty(), ..other }));
                    }
                    None => recurrences.push(recurrence),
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
        let mut all: Formulas = terms.into_iter().map(|(scale, base)| self.scaled(base, scale)).collect();
        all.extend((!constant.is_zero()).then(|| self.constant(constant)));
        // What the innermost loop does not change is part of where its recurrence starts.
        recurrences.sort_by_key(|recurrence| (self.loops.depth(recurrence.of), recurrence.of));
        if let Some(mut inner) = recurrences.pop() {
            all.extend(recurrences.into_iter().map(|outer| self.recurrence(outer)));
            let mut fixed: Formulas;
            (fixed, all) = all.into_iter().partition(|&term| self.is_invariant(term, inner.of));
            if !fixed.is_empty() {
                fixed.push(inner.start);
                inner = Recurrence { start: self.sum(&fixed), flags: Flags::empty(), ..inner };
            }
            all.push(self.recurrence(inner));
        }
        self.sort(&mut all);
        match all[..] {
            [] => self.constant(Int::zero(width)),
            [only] => only,
            _ => self.intern(Node::Sum(all), width),
        }
    }

    fn scaled(&mut self, formula: Formula, scale: Int) -> Formula {
        if scale.is_one() && !matches!(self.node(formula), Node::Product(_)) {
            return formula;
        }
        let scale = self.constant(scale);
        self.product(&[scale, formula])
    }

    pub fn negated(&mut self, formula: Formula) -> Formula {
        self.scaled(formula, Int::all_ones(self.width(formula)))
    }

    pub fn difference(&mut self, a: Formula, b: Formula) -> Formula {
        let negated = self.negated(b);
        self.sum(&[a, negated])
    }

    pub fn plus(&mut self, formula: Formula, amount: i64) -> Formula {
        let amount = self.number(formula, amount);
        self.sum(&[formula, amount])
    }

    /// `a - b`, if that is a constant.
    pub fn distance(&mut self, a: Formula, b: Formula) -> Option<Int> {
        if !self.may_keep_distance(a, b) {
            return None;
        }
        if let (Node::Constant(a), Node::Constant(b)) = (self.node(a), self.node(b)) {
            return Some(a.sub(b));
        }
        // Comparing formulas asks this of the same pairs again and again, and it builds a product and a sum.
        let difference = self.known.differences.get(&(a, b)).copied().unwrap_or_else(|| self.difference(a, b));
        self.known.differences.insert((a, b), difference);
        self.as_constant(difference)
    }

    pub fn are_equal(&mut self, a: Formula, b: Formula) -> bool {
        a == b || self.may_be_equal(a, b) && self.distance(a, b).is_some_and(|distance| distance.is_zero())
    }

    pub fn product(&mut self, operands: &[Formula]) -> Formula {
        let width = self.width(operands[0]);
        let (mut pending, mut scale, mut factors): (Formulas, _, _) =
            (Formulas::from_slice(operands), Int::one(width), Formulas::new());
        while let Some(operand) = pending.pop() {
            match self.node(operand) {
                Node::Constant(int) => scale = scale.mul(int),
                Node::Product(inner) if inner.len() < MAX_OPERANDS => pending.extend(inner.iter().copied()),
                _ => factors.push(operand),
            }
        }
        match (&factors[..], factors.first().map(|&first| self.node(first).clone())) {
            _ if factors.is_empty() || scale.is_zero() => return self.constant(scale),
            (&[only], _) if scale.is_one() => return only,
            ([_], Some(Node::Sum(terms))) => {
                let terms: Formulas = terms.into_iter().map(|term| self.scaled(term, scale.clone())).collect();
                return self.sum(&terms);
            }
            _ => factors.extend((!scale.is_one()).then(|| self.constant(scale))),
        }
        for index in 0..factors.len() {
            let mut others = factors.clone();
            let Some(recurrence) = self.as_recurrence(others.remove(index)) else { continue };
            if others.iter().all(|&other| self.is_invariant(other, recurrence.of)) {
                let [start, step] =
                    [recurrence.start, recurrence.step].map(|part| self.product(&[&others[..], &[part]].concat()));
                return self.recurrence(Recurrence { start, step, flags: Flags::empty(), ..recurrence });
            }
        }
        self.sort(&mut factors);
        self.intern(Node::Product(factors), width)
    }

    /// Unsigned.
    pub fn quotient(&mut self, dividend: Formula, divisor: Formula) -> Formula {
        match (self.as_constant(dividend), self.as_constant(divisor)) {
            (_, Some(divisor)) if divisor.is_one() => dividend,
            (Some(dividend), Some(divisor)) if !divisor.is_zero() => self.constant(dividend.udiv(&divisor)),
            _ => self.intern(Node::Quotient(dividend, divisor), self.width(dividend)),
        }
    }

    pub(super) fn remainder(&mut self, dividend: Formula, divisor: Formula) -> Formula {
        match self.as_constant(divisor).and_then(|divisor| divisor.exact_log2()) {
            Some(0) => self.number(dividend, 0),
            Some(bits) => {
                let low = self.resize(dividend, bits, false);
                self.resize(low, self.width(dividend), false)
            }
            None => {
                let quotient = self.quotient(dividend, divisor);
                let multiple = self.product(&[quotient, divisor]);
                self.difference(dividend, multiple)
            }
        }
    }

    pub fn extreme(&mut self, kind: Extreme, operands: &[Formula]) -> Formula {
        let flatten = |&operand: &Formula| match self.node(operand) {
            Node::Extreme(inner, all) if *inner == kind && all.len() < MAX_OPERANDS => all.clone(),
            _ => [operand].into_iter().collect(),
        };
        let mut kept = Formulas::new();
        for operand in operands.iter().flat_map(flatten).collect::<Formulas>() {
            let beats = |view: &mut Self, a, b| {
                if kind.is_max() {
                    view.is_plainly_at_most(b, a, kind.is_signed())
                } else {
                    view.is_plainly_at_most(a, b, kind.is_signed())
                }
            };
            if !kept.iter().any(|&other| beats(self, other, operand)) {
                // An operand that guards a later one against poison must stay.
                kept.retain(|&mut other| {
                    kind == Extreme::FirstUMin && self.as_constant(other).is_none() || !beats(self, operand, other)
                });
                kept.push(operand);
            }
        }
        let variables = kept.iter().filter(|&&operand| self.as_constant(operand).is_none()).count();
        let is_guarding = kind == Extreme::FirstUMin && (variables > 1 || self.is_zero(kept[0]));
        let kind = if kind == Extreme::FirstUMin && !is_guarding { Extreme::UMin } else { kind };
        if kind != Extreme::FirstUMin {
            self.sort(&mut kept);
        }
        if let [only] = kept[..] { only } else { self.intern(Node::Extreme(kind, kept), self.width(operands[0])) }
    }

    /// Truncates, or extends.
    pub fn resize(&mut self, formula: Formula, width: u32, signed: bool) -> Formula {
        let (from, node) = (self.width(formula), self.node(formula).clone());
        let simpler = match node {
            _ if from == width => Some(formula),
            Node::Constant(int) => Some(self.constant(if signed { int.sext(width) } else { int.zext(width) })),
            _ if width < from => self.truncated(formula, width),
            Node::Cast(Opcode::ZExt, inner) => Some(self.resize(inner, width, false)),
            Node::Cast(Opcode::SExt, inner) if signed => Some(self.resize(inner, width, true)),
            Node::Cast(Opcode::Trunc, inner) => {
                let (all, own) = (crate::Range::full(from).resize(self.width(inner), signed), self.bounds(inner));
                all.includes(own.of(signed)).then(|| self.resize(inner, width, signed))
            }
            Node::Recurrence(recurrence) => self.extended_recurrence(formula, recurrence, width, signed),
            _ => None,
        };
        simpler.unwrap_or_else(|| {
            let opcode = match () {
                () if width < from => Opcode::Trunc,
                () if signed && !self.bounds(formula).is_non_negative() => Opcode::SExt,
                () => Opcode::ZExt,
            };
            self.intern(Node::Cast(opcode, formula), width)
        })
    }

    fn truncated(&mut self, formula: Formula, width: u32) -> Option<Formula> {
        let node = self.node(formula).clone();
        let parts: Formulas = match node {
            Node::Cast(opcode, inner) => return Some(self.resize(inner, width, opcode == Opcode::SExt)),
            Node::Sum(_) | Node::Product(_) | Node::Recurrence(_) => {
                self.operands(formula).into_iter().map(|part| self.resize(part, width, false)).collect()
            }
            _ => return None,
        };
        let is_simpler =
            parts.iter().filter(|&&part| matches!(self.node(part), Node::Cast(Opcode::Trunc, _))).count() < 2;
        match node {
            Node::Recurrence(old) => {
                Some(self.recurrence(Recurrence { start: parts[0], step: parts[1], flags: Flags::empty(), ..old }))
            }
            Node::Sum(_) => is_simpler.then(|| self.sum(&parts)),
            _ => is_simpler.then(|| self.product(&parts)),
        }
    }

    fn extended_recurrence(
        &mut self,
        formula: Formula,
        narrow: Recurrence,
        width: u32,
        signed: bool,
    ) -> Option<Formula> {
        let step_is_signed = self.keeps_to_range(formula, signed)?;
        let (start, step) = (self.resize(narrow.start, width, signed), self.resize(narrow.step, width, step_is_signed));
        Some(self.recurrence(Recurrence {
            start,
            step,
            flags: if step_is_signed { Flags::NSW } else { Flags::NO_WRAP },
            ..narrow
        }))
    }

    /// A pointer's formula as that of its address.
    pub fn as_integer(&mut self, formula: Formula) -> Formula {
        if !self.summary(formula).has_pointer {
            return formula;
        }
        match self.node(formula).clone() {
            Node::Opaque(null) if crate::Inspect::is_zero(self.facts, null) => self.number(formula, 0),
            Node::Opaque(value) if self.facts.function.type_of(value).is_ptr() => {
                self.intern(Node::Address(value), self.width(formula))
            }
            Node::Sum(terms) => {
                let terms: Formulas = terms.into_iter().map(|term| self.as_integer(term)).collect();
                self.sum(&terms)
            }
            Node::Recurrence(recurrence) => {
                let start = self.as_integer(recurrence.start);
                self.recurrence(Recurrence { start, ..recurrence })
            }
            _ => formula,
        }
    }

    /// What a formula comes to when a loop has gone round `count` times.
    pub fn after(&mut self, formula: Formula, of: crate::Loop, count: Formula) -> Formula {
        if self.is_invariant(formula, of) {
            return formula;
        }
        let (width, node) = (self.width(formula), self.node(formula).clone());
        let parts: Formulas = self.operands(formula).into_iter().map(|part| self.after(part, of, count)).collect();
        match node {
            Node::Recurrence(recurrence) if recurrence.of == of => {
                let count = self.resize(count, width, false);
                let moved = self.product(&[recurrence.step, count]);
                self.sum(&[recurrence.start, moved])
            }
            Node::Cast(opcode, _) => self.resize(parts[0], width, opcode == Opcode::SExt),
            Node::Sum(_) => self.sum(&parts),
            Node::Product(_) => self.product(&parts),
            Node::Quotient(..) => self.quotient(parts[0], parts[1]),
            Node::Extreme(kind, _) => self.extreme(kind, &parts),
            _ => formula,
        }
    }
}
