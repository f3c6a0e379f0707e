//! Linearization: the facts about integer products that proofs need, stated beforehand.
//!
//! A solver takes each monomial for an unknown of linear arithmetic, and only slowly discovers how they relate. Every
//! lemma here is the rule of signs for the product of two polynomials, and so is true of any integers.

use super::integers::{Expr, number};
use crate::term::Term;

/// Past this many monomials, pairs of them would swamp the solver.
const MOST_MONOMIALS: usize = 32;

/// A hint that `whole` is often the product of `factors`, plus a `rest` that is smaller than the second.
#[derive(PartialEq)]
pub struct Expansion {
    pub whole: Expr,
    pub factors: [Expr; 2],
    pub rest: Option<Expr>,
}

type Monomial = Vec<Expr>;

pub fn lemmas(statements: &[Expr], expansions: &[Expansion]) -> Vec<Expr> {
    let mut monomials = Vec::new();
    for statement in statements {
        find_products(statement, &mut monomials);
    }
    let mut lemmas = Vec::new();
    // In `whole * other`, the expansion is multiplied out.
    for monomial in monomials.clone() {
        for (whole, other) in [(&monomial[0], &monomial[1]), (&monomial[1], &monomial[0])] {
            let mut done = Vec::new();
            for expansion in expansions.iter().filter(|expansion| expansion.whole == *whole) {
                if done.contains(&expansion) || monomials.len() > MOST_MONOMIALS {
                    continue;
                }
                done.push(expansion);
                let [a, b] = &expansion.factors;
                let mut gap = whole - &(a * b);
                add(vec![a.clone(), b.clone(), other.clone()], &mut monomials);
                if let Some(rest) = &expansion.rest {
                    gap = gap - rest;
                    add(vec![rest.clone(), other.clone()], &mut monomials);
                    add(vec![b.clone(), other.clone()], &mut monomials);
                }
                lemmas.push(gap.equals(&number(0)).implies(&(gap * other).equals(&number(0))));
            }
        }
    }
    for (index, monomial) in monomials.iter().enumerate() {
        for (position, a) in monomial.iter().enumerate() {
            let shared = without(monomial, position);
            let factor = shared[1..].iter().fold(shared[0].clone(), |product, factor| product * factor);
            compare(a, &factor, &mut lemmas);
            for other in &monomials[..index] {
                if let Some(position) = (0..other.len()).find(|&position| is_same(&without(other, position), &shared)) {
                    compare(&(a - &other[position]), &factor, &mut lemmas);
                    if is_signed(a) && is_signed(&other[position]) {
                        compare(&(a + &other[position]), &factor, &mut lemmas);
                    }
                }
            }
        }
    }
    lemmas
}

fn is_signed(value: &Expr) -> bool {
    matches!(value, Expr::Value(_, super::integers::Reading::Signed))
}

/// Where `gap` lies among -1, 0 and 1 says where its product with `factor` lies among `-factor`, 0 and `factor`.
fn compare(gap: &Expr, factor: &Expr, lemmas: &mut Vec<Expr>) {
    let zero = number(0);
    for step in [-1, 0, 1] {
        let gap = gap - &number(step);
        let product = &gap * factor;
        let [a, b, c] = [&gap, factor, &product].map(|value| [zero.at_most(value), value.at_most(&zero)]);
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            lemmas.push(a[i].and(&b[j]).implies(&c[i ^ j]));
        }
    }
}

/// The products of two unknowns.
fn find_products(expr: &Expr, monomials: &mut Vec<Monomial>) {
    let Expr::Apply(function, arguments) = expr else { return };
    if *function == "*" && arguments.iter().all(|factor| matches!(factor, Expr::Value(Term::Node(_), _))) {
        add(arguments.to_vec(), monomials);
    }
    for argument in arguments.iter() {
        find_products(argument, monomials);
    }
}

fn add(mut monomial: Monomial, monomials: &mut Vec<Monomial>) {
    monomial.retain(|factor| matches!(factor, Expr::Value(Term::Node(_), _)));
    if monomial.len() > 1
        && monomials.len() <= MOST_MONOMIALS
        && !monomials.iter().any(|known| is_same(known, &monomial))
    {
        monomials.push(monomial);
    }
}

fn without(monomial: &[Expr], position: usize) -> Monomial {
    [&monomial[..position], &monomial[position + 1..]].concat()
}

fn is_same(a: &[Expr], b: &[Expr]) -> bool {
    let count = |monomial: &[Expr], factor: &Expr| monomial.iter().filter(|&other| other == factor).count();
    a.len() == b.len() && a.iter().all(|factor| count(a, factor) == count(b, factor))
}
