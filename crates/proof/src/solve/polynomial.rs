//! Value numbering by polynomial normal form.
//!
//! Bit vectors of one width are a commutative ring. Each sum, product, left shift and remainder is multiplied out into a
//! polynomial over the terms that are none of those, and terms with one polynomial become one term. A solver would have
//! to compare the multipliers bit by bit.
//!
//! The formula's own conjuncts add two laws: an `or` of disjoint bits is a sum, and an exact quotient undoes a product.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sloyd_ir::Int;
use sloyd_semantics::{Binary, Bits, Comparison};

use super::propagate::conjuncts;
use crate::term::{Digest, Op, Term, TermId};

/// A larger product stays as it is.
const MOST_MONOMIALS: usize = 64;

pub struct Normalized {
    /// Equivalent to the formula.
    pub formula: Term,
    /// The equations between terms of the old formula that were found. They hold where it does.
    pub identities: Term,
}

pub fn normalize(formula: &Term) -> Normalized {
    let mut polynomials = FxHashMap::<Term, Polynomial>::default();
    // The first term with each polynomial, as it was and as it is rebuilt.
    let mut leaders = FxHashMap::<u128, (Term, Term)>::default();
    let (mut identities, mut laws) = (Vec::new(), Vec::new());
    let literals = conjuncts(formula);
    for literal in &literals {
        if let Some((dividend, product)) = exact_division(literal) {
            polynomials.entry(dividend.clone()).or_insert(product);
            laws.push(literal.clone());
        }
    }
    let replace = |old: &Term, operands: &[&Term]| {
        let mut term = old.with_operands(operands);
        if let Some((Op::Binary(Binary::Or), [a, b])) = old.parts()
            && old.width() > 1
            && literals.contains(&a.and(b).is_zero())
        {
            laws.push(a.and(b).is_zero());
            term = operands[0].add(operands[1]);
            identities.push(old.equals(&a.add(b)));
        }
        let of = |term: &Term| polynomials.get(term).cloned().unwrap_or_else(|| Polynomial::atom(term));
        if let Some((Op::Comparison(Comparison::Equal), [a, b])) = term.parts()
            && let Some(gap) = of(a).sub(&of(b)).as_constant()
        {
            identities.push(old.equals(&Term::truth(gap.is_zero())));
            return Some(Term::truth(gap.is_zero()));
        }
        let polynomial = expand(&term, &of).unwrap_or_else(|| of(&term));
        let (first, leader) = match polynomial.as_constant() {
            Some(value) => (Term::Known(value.clone()), Term::Known(value)),
            None => leaders.entry(polynomial.digest()).or_insert((old.clone(), term)).clone(),
        };
        identities.push(old.equals(&first));
        polynomials.entry(leader.clone()).or_insert(polynomial);
        Some(leader)
    };
    let formula = Term::rewrite(&[formula], |_| true, replace).remove(0);
    Normalized { formula: formula.and(&Term::all(laws)), identities: Term::all(identities) }
}

/// If the literal says that a variable leaves no remainder, that variable, and its quotient times the divisor.
fn exact_division(literal: &Term) -> Option<(&Term, Polynomial)> {
    let (Op::Comparison(Comparison::Equal), [remainder, zero]) = literal.parts()? else { return None };
    let (dividend, divisor, quotient) = match remainder.parts()? {
        (Op::Binary(Binary::URem), [a, b]) => (a, b, a.udiv(b)),
        (Op::Binary(Binary::SRem), [a, b]) => (a, b, a.sdiv(b)),
        _ => return None,
    };
    let product = Polynomial::atom(&quotient).mul(&Polynomial::atom(divisor))?;
    (zero.is_false() && dividend.is_variable()).then_some((dividend, product))
}

/// The polynomial of a ring operation, from those `of` its operands.
fn expand(term: &Term, of: &impl Fn(&Term) -> Polynomial) -> Option<Polynomial> {
    if term.width() == 1 {
        return None;
    }
    match term.parts()? {
        (Op::Not, [a]) => Some(of(&a.like(-1)).sub(&of(a))),
        (Op::Binary(Binary::Add), [a, b]) => Some(of(a).add(&of(b))),
        (Op::Binary(Binary::Sub), [a, b]) => Some(of(a).sub(&of(b))),
        (Op::Binary(Binary::Mul), [a, b]) => of(a).mul(&of(b)),
        (Op::Binary(Binary::Shl), [a, n]) => of(a).mul(&of(&a.like(1).shl(n))),
        (Op::Binary(Binary::URem), [a, b]) => Some(of(a).sub(&of(&a.udiv(b)).mul(&of(b))?)),
        (Op::Binary(Binary::SRem), [a, b]) => Some(of(a).sub(&of(&a.sdiv(b)).mul(&of(b))?)),
        (Op::Binary(Binary::And), [a, Term::Known(mask)]) if mask.add_i64(1).is_power_of_two() => {
            let divisor = Term::Known(mask.add_i64(1));
            Some(of(a).sub(&of(&a.udiv(&divisor)).mul(&of(&divisor))?))
        }
        _ => None,
    }
}

#[derive(Clone)]
struct Polynomial {
    width: u32,
    /// Each product of atoms, sorted, with its coefficient, which is not zero.
    monomials: BTreeMap<Vec<TermId>, Int>,
}

impl Polynomial {
    fn zero(width: u32) -> Self {
        Self { width, monomials: BTreeMap::new() }
    }

    fn atom(term: &Term) -> Self {
        let mut atom = Self::zero(term.width());
        match term {
            Term::Known(value) => atom.accumulate(Vec::new(), value),
            Term::Node(node) => atom.accumulate(vec![node.id], &Int::one(node.width)),
        }
        atom
    }

    fn accumulate(&mut self, atoms: Vec<TermId>, coefficient: &Int) {
        let sum = self.monomials.remove(&atoms).map_or(coefficient.clone(), |old| old.add(coefficient));
        if !sum.is_zero() {
            self.monomials.insert(atoms, sum);
        }
    }

    fn add(mut self, other: &Self) -> Self {
        for (atoms, coefficient) in &other.monomials {
            self.accumulate(atoms.clone(), coefficient);
        }
        self
    }

    fn sub(mut self, other: &Self) -> Self {
        for (atoms, coefficient) in &other.monomials {
            self.accumulate(atoms.clone(), &coefficient.neg());
        }
        self
    }

    fn mul(&self, other: &Self) -> Option<Self> {
        if self.monomials.len() * other.monomials.len() > MOST_MONOMIALS {
            return None;
        }
        let mut product = Self::zero(self.width);
        for (left, a) in &self.monomials {
            for (right, b) in &other.monomials {
                let mut atoms = [&left[..], right].concat();
                if atoms.len() > MOST_MONOMIALS {
                    return None;
                }
                atoms.sort_unstable();
                product.accumulate(atoms, &a.mul(b));
            }
        }
        Some(product)
    }

    fn as_constant(&self) -> Option<Int> {
        let is_constant = self.monomials.keys().all(Vec::is_empty);
        is_constant.then(|| self.monomials.values().next().cloned().unwrap_or(Int::zero(self.width)))
    }

    fn digest(&self) -> u128 {
        let monomials: Vec<_> =
            self.monomials.iter().map(|(atoms, coefficient)| (atoms, coefficient.words())).collect();
        Digest::of((self.width, monomials))
    }
}
