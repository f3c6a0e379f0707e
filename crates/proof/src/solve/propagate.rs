//! Simplifying a conjunction by what its conjuncts say: unit propagation, pure literals, and solving for variables.
//!
//! ```text
//! flag & (B == -A) & (!flag | x*B != -(x*A))    becomes    x*(-A) != -(x*A)
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_semantics::{Binary, Bits, Comparison};

use crate::term::{Op, Term};

/// Each round solves for one variable at most.
const MOST_ROUNDS: usize = 24;

/// A formula that has a model just if some larger one has.
#[derive(Clone)]
pub struct Case {
    pub formula: Term,
    /// The variables that are gone. A model of this and of the formula is one of the larger formula.
    pub definitions: Term,
}

impl Case {
    pub fn new(formula: Term) -> Self {
        Self { formula, definitions: Term::truth(true) }
    }

    pub fn with(&self, formula: Term) -> Self {
        Self { formula, definitions: self.definitions.clone() }
    }

    pub fn propagated(mut self) -> Self {
        self.formula =
            Term::rewrite(&[&self.formula], |_| true, |term, operands| single_bit(term, operands[..].first()?))
                .remove(0);
        for _ in 0..MOST_ROUNDS {
            let before = self.formula.clone();
            let literals = conjuncts(&self.formula);
            let mut values = pure_literals(&self.formula);
            for literal in &literals {
                let (atom, value) = signed_atom(literal);
                if atom.is_variable() {
                    values.insert(atom.clone(), Term::truth(value));
                }
            }
            if values.is_empty() {
                values.extend(literals.iter().find_map(solve));
            }
            if values.is_empty() {
                self.formula = assume_one_another(&literals);
            } else {
                let mut defined: Vec<_> = values.iter().map(|(variable, value)| variable.equals(value)).collect();
                defined.sort_by_key(|equation| equation.as_node().map(|node| node.id));
                self.definitions = self.definitions.and(&Term::all(defined));
                self.formula = self.formula.substitute(&values);
            }
            if self.formula == before {
                break;
            }
        }
        self
    }
}

/// If `term` takes one bit of a bitwise operation, as it does of a set of flags, that operation on single bits.
fn single_bit(term: &Term, whole: &Term) -> Option<Term> {
    fn bit_of(whole: &Term, bit: u32, depth: u32) -> Term {
        let of = |part: &Term| bit_of(part, bit, depth - 1);
        match whole.parts().filter(|_| depth > 0) {
            Some((Op::Not, [a])) => of(a).not(),
            Some((&Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)), [a, b])) => of(a).binary(op, &of(b)),
            Some((Op::Select, [condition, a, b])) => condition.select(&of(a), &of(b)),
            _ => whole.bit(bit),
        }
    }
    let (&Op::Extract(bit), _) = term.parts()? else { return None };
    // Signs are left alone: over the integers they are comparisons.
    (term.width() == 1 && bit + 1 < whole.width()).then(|| bit_of(whole, bit, 8))
}

/// The formula under any negation, and whether there is none.
fn signed_atom(literal: &Term) -> (&Term, bool) {
    match literal.parts() {
        Some((Op::Not, [atom])) => (atom, false),
        _ => (literal, true),
    }
}

/// The operands of nested `and`s, seen through De Morgan's laws.
fn factors(formula: &Term) -> Vec<Term> {
    let (mut pending, mut seen, mut factors) = (vec![formula.clone()], FxHashSet::default(), Vec::new());
    while let Some(literal) = pending.pop() {
        if !seen.insert(literal.clone()) {
            continue;
        }
        let (atom, is_positive) = signed_atom(&literal);
        match atom.parts() {
            Some((Op::Binary(Binary::And), [a, b])) if is_positive => pending.extend([b.clone(), a.clone()]),
            Some((Op::Binary(Binary::Or), [a, b])) if !is_positive => pending.extend([b.not(), a.not()]),
            _ => factors.push(literal.clone()),
        }
    }
    factors
}

/// The operands of nested `or`s.
pub fn disjuncts(formula: &Term) -> Vec<Term> {
    factors(&formula.not()).iter().map(Term::not).collect()
}

/// Its factors, and those that all the alternatives of one of them have in common.
pub fn conjuncts(formula: &Term) -> Vec<Term> {
    let mut literals = factors(formula);
    for index in 0..literals.len() {
        let alternatives: Vec<_> = disjuncts(&literals[index]).iter().map(factors).collect();
        for shared in &alternatives[0] {
            if alternatives.iter().all(|others| others.contains(shared)) && !literals.contains(shared) {
                literals.push(shared.clone());
            }
        }
    }
    literals
}

/// The truth values that can only help the formula to hold if they are true, or only if they are false.
fn pure_literals(formula: &Term) -> FxHashMap<Term, Term> {
    let order = Term::postorder([formula], |_| true);
    // Whether a term is wanted false somewhere, and whether it is wanted true.
    let mut wanted = FxHashMap::from_iter([(formula, [false, true])]);
    let mut values = FxHashMap::default();
    for term in order.into_iter().rev() {
        let Some((op, operands)) = term.parts() else { continue };
        let [as_false, as_true] = wanted[term];
        if term.is_variable() && as_false != as_true {
            values.insert(term.clone(), Term::truth(as_true));
        }
        let passed_on = match op {
            Op::Binary(Binary::And | Binary::Or) => [as_false, as_true],
            Op::Not => [as_true, as_false],
            _ => [true, true],
        };
        for operand in operands {
            let known = wanted.entry(operand).or_insert([false, false]);
            *known = [known[0] || passed_on[0], known[1] || passed_on[1]];
        }
    }
    values
}

/// A variable and its value, if the literal is an equation that gives one.
fn solve(literal: &Term) -> Option<(Term, Term)> {
    let (Op::Comparison(Comparison::Equal), [a, b]) = literal.parts()? else { return None };
    let (first, second) = if b.is_variable() { (b, a) } else { (a, b) };
    isolate(first, second, 3).or_else(|| isolate(second, first, 3))
}

fn isolate(side: &Term, value: &Term, depth: u32) -> Option<(Term, Term)> {
    if side.is_variable() {
        return (!value.variables().contains(side)).then(|| (side.clone(), value.clone()));
    }
    let depth = depth.checked_sub(1)?;
    match side.parts()? {
        (Op::Not, [a]) => isolate(a, &value.not(), depth),
        (Op::Binary(Binary::Add), [a, b]) => {
            isolate(a, &value.sub(b), depth).or_else(|| isolate(b, &value.sub(a), depth))
        }
        (Op::Binary(Binary::Sub), [a, b]) => {
            isolate(a, &value.add(b), depth).or_else(|| isolate(b, &a.sub(value), depth))
        }
        _ => None,
    }
}

/// The conjunction, with each literal simplified by those whose terms it contains.
fn assume_one_another(literals: &[Term]) -> Term {
    let mut values = FxHashMap::default();
    for literal in literals {
        let (term, value) = match (signed_atom(literal), literal.parts()) {
            (_, Some((Op::Comparison(Comparison::Equal), [term, value @ Term::Known(_)]))) => (term, value.clone()),
            ((atom, value), _) => (atom, Term::truth(value)),
        };
        if term.known().is_some_and(|_| *term != value) || values.get(term).is_some_and(|other| *other != value) {
            return Term::truth(false);
        }
        values.insert(term.clone(), value);
    }
    let mut restated = Vec::new();
    Term::rewrite(
        &literals.iter().collect::<Vec<_>>(),
        |_| true,
        |term, operands| {
            let value = values.get(term)?;
            restated.push(term.with_operands(operands).equals(value));
            Some(value.clone())
        },
    );
    // In a fixed order, so that a round that learns nothing changes nothing.
    restated.sort_by_key(|literal| literal.as_node().map(|node| node.id));
    Term::all(restated)
}
