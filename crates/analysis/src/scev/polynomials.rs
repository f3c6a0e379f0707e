//! AddRecs of any order, which are polynomials in the number of the iteration.
//!
//! In iteration `n`, `{a,+,{b,+,{c,+,…}}}` is `a + b * C(n, 1) + c * C(n, 2) + …` (Newton's forward formula).

use sloyd_ir::{Flags, Int, Loop, Opcode};

use super::{AddRec, ScalarEvolution, Scev, ScevKind, Scevs};

/// The closed form of a higher degree is too long to be of use.
pub(super) const MAX_DEGREE: u32 = 4;

impl ScalarEvolution<'_> {
    /// One for an affine AddRec of the loop, and one more for each higher order. Zero for anything else.
    pub fn degree(&self, expr: Scev, of: Loop) -> u32 {
        match self.as_add_rec(expr) {
            Some(rec) if rec.of == of => 1 + self.degree(rec.step, of),
            _ => 0,
        }
    }

    /// An equal SCEV that is invariant in the loop or an AddRec of it. Products of AddRecs are multiplied out only here,
    /// since their factors say more of their range.
    pub(super) fn as_polynomial(&mut self, expr: Scev, of: Loop) -> Option<Scev> {
        if self.degree(expr, of) > 0 || self.is_invariant(expr, of) {
            return Some(expr);
        }
        let (ScevKind::Add(parts) | ScevKind::Mul(parts)) = self.kind(expr).clone() else { return None };
        let parts: Scevs = parts.into_iter().map(|part| self.as_polynomial(part, of)).collect::<Option<_>>()?;
        let result = if matches!(self.kind(expr), ScevKind::Add(_)) {
            self.add(&parts)
        } else if parts.iter().map(|&part| self.degree(part, of)).sum::<u32>() <= MAX_DEGREE {
            parts.into_iter().reduce(|a, b| self.mul_polynomials(a, b, of))?
        } else {
            return None;
        };
        Some(result)
    }

    /// By the product rule of differences: `Δ(f * g) = Δf * g + (f + Δf) * Δg`.
    fn mul_polynomials(&mut self, f: Scev, g: Scev, of: Loop) -> Scev {
        let (first, second) = match (self.as_add_rec(f), self.as_add_rec(g)) {
            (Some(first), Some(second)) if first.of == of && second.of == of => (first, second),
            _ => return self.mul(&[f, g]),
        };
        let next = self.add(&[f, first.step]);
        let terms = [self.mul_polynomials(first.step, g, of), self.mul_polynomials(next, second.step, of)];
        let start = self.mul(&[first.start, second.start]);
        let step = self.add(&terms);
        self.add_rec(AddRec { start, step, of, flags: Flags::empty() })
    }

    /// What a SCEV comes to when the loop's back edge has been taken `count` times.
    pub fn at_iteration(&mut self, expr: Scev, of: Loop, count: Scev) -> Scev {
        if self.is_invariant(expr, of) {
            return expr;
        }
        if self.degree(expr, of) > 0 {
            return self.closed_form(expr, of, count);
        }
        let parts: Scevs = self.operands(expr).into_iter().map(|part| self.at_iteration(part, of, count)).collect();
        match *self.kind(expr) {
            ScevKind::Cast(opcode, _) => self.resize(parts[0], self.width(expr), opcode == Opcode::SExt),
            ScevKind::Add(_) => self.add(&parts),
            ScevKind::Mul(_) => self.mul(&parts),
            ScevKind::UDiv(..) => self.udiv(parts[0], parts[1]),
            ScevKind::MinMax(kind, _) => self.min_max(kind, &parts),
            _ => expr,
        }
    }

    fn closed_form(&mut self, expr: Scev, of: Loop, count: Scev) -> Scev {
        let mut terms = Scevs::new();
        let mut rest = Some(expr);
        while let Some(current) = rest {
            let rec = self.as_add_rec(current).filter(|rec| rec.of == of);
            let coefficient = rec.map_or(current, |rec| rec.start);
            let term = if terms.is_empty() {
                coefficient
            } else {
                let binomial = self.binomial(count, terms.len() as u32, self.width(expr));
                self.mul(&[coefficient, binomial])
            };
            terms.push(term);
            rest = rec.map(|rec| rec.step);
        }
        self.add(&terms)
    }

    /// `C(n, k)` modulo two to the `width`.
    ///
    /// The factorial's odd part has an inverse. Its twos are shifted out of a product that has as many bits more.
    fn binomial(&mut self, n: Scev, k: u32, width: u32) -> Scev {
        if k == 1 {
            return self.resize(n, width, false);
        }
        let factorial: u64 = (1..=u64::from(k)).product();
        let twos = factorial.trailing_zeros();
        let mut factors = Scevs::new();
        for index in 0..k {
            // Where this wraps, an earlier factor is zero.
            let factor = self.plus(n, -i64::from(index));
            factors.push(self.resize(factor, width + twos, false));
        }
        let product = self.mul(&factors);
        let power = self.constant(Int::one_bit(width + twos, twos));
        let shifted = self.udiv(product, power);
        let shifted = self.resize(shifted, width, false);
        let inverse = self.constant(inverse_of_odd(&Int::new(width, factorial >> twos)));
        self.mul(&[inverse, shifted])
    }
}

/// Each round of Newton's method doubles the number of bits that are right.
pub(super) fn inverse_of_odd(odd: &Int) -> Int {
    let two = Int::new(odd.width(), 2);
    (0..=odd.width().ilog2()).fold(odd.clone(), |guess, _| guess.mul(&two.sub(&odd.mul(&guess))))
}
