//! Case splitting, for formulas that are too hard whole.
//!
//! Wide arithmetic is hard as bits, and a shift by an unknown amount is hard in any form. So a formula is simplified,
//! and tried over the integers or as bits. If that fails, it is split: on a variable that has few values left, a select,
//! a disjunction, a sign, or the amount of a shift. One undecided case ends the attempt.

use sloyd_ir::Int;
use sloyd_semantics::{Binary, Bits, Comparison};

use super::integers::Reading;
use super::polynomial::normalize;
use super::propagate::{Case, conjuncts, disjuncts};
use super::{Answer, GaveUp, Solver};
use crate::term::{Op, Program, Term};

/// The most cases that nested splits may come to.
const MOST_CASES: usize = 1500;
const DEEPEST: usize = 7;
/// A case that cannot be split gets this many times the usual effort.
const LAST_EFFORT: u64 = 4;
/// After so many failures among the cases of one split, the others are split at once.
const PATIENCE: u32 = 2;

impl Solver {
    /// Like [`Self::satisfy`], but goes on where that gives up, at up to thousands of times the cost.
    pub fn satisfy_by_cases(&mut self, formula: &Term) -> Answer {
        match self.decide_cases(&Case::new(Term::truth(true)), std::slice::from_ref(formula), 0, 1) {
            Answer::Satisfiable(model) if !model.holds(formula) => Answer::Unknown(GaveUp::Limit),
            answer => answer,
        }
    }

    /// `breadth` is the product of the sizes of the splits that led here.
    fn decide_cases(&mut self, parent: &Case, formulas: &[Term], depth: usize, breadth: usize) -> Answer {
        let cases = formulas.iter().map(|formula| parent.with(formula.clone()).propagated());
        let cases: Vec<_> = cases.filter(|case| !case.formula.is_false()).collect();
        let (breadth, mut failures) = (breadth * cases.len(), 0);
        for case in cases {
            let normal = normalize(&case.formula);
            let as_bits = case.with(normal.formula).propagated();
            if as_bits.formula.is_false() {
                continue;
            }
            let reading = arithmetic(&as_bits.formula);
            let splits = if depth < DEEPEST { self.splits(&case.formula, reading.is_some()) } else { Vec::new() };
            let split = splits.into_iter().find(|cases| cases.len() * breadth <= MOST_CASES);
            let mut answer = Answer::Unknown(GaveUp::Limit);
            if split.is_none() || failures < PATIENCE {
                let usual = self.options.effort;
                self.options.effort = if split.is_none() { usual.saturating_mul(LAST_EFFORT) } else { usual / 2 };
                if reading
                    .is_some_and(|reading| self.refutes_over_integers(&case.formula.and(&normal.identities), reading))
                {
                    answer = Answer::Unsatisfiable;
                } else if reading.is_none() || split.is_none() {
                    answer = self.satisfy(&as_bits.formula);
                }
                self.options.effort = usual;
            }
            match (&answer, split) {
                (Answer::Satisfiable(_), _) => answer = self.ask(&as_bits.formula.and(&as_bits.definitions), &[]),
                (Answer::Unknown(GaveUp::Limit), Some(split)) => {
                    failures += 1;
                    answer = self.decide_cases(&case, &split, depth + 1, breadth);
                }
                _ => {}
            }
            if !matches!(answer, Answer::Unsatisfiable) {
                return answer;
            }
        }
        Answer::Unsatisfiable
    }

    /// The ways to split a formula into simpler ones, of which one holds just where it does. The likeliest is first.
    pub(super) fn splits(&mut self, formula: &Term, has_arithmetic: bool) -> Vec<Vec<Term>> {
        let literals = conjuncts(formula);
        let mut splits = vec![self.split_on_variable(formula, &literals), split_on_select(formula)];
        if has_arithmetic {
            splits.extend([split_on_disjunction(&literals), split_on_sign(formula, &literals)]);
        }
        splits.into_iter().chain([split_on_amount(formula)]).flatten().collect()
    }

    /// The variable that its own conjuncts, such as `pow2(C)`, leave the fewest values.
    fn split_on_variable(&mut self, formula: &Term, literals: &[Term]) -> Option<Vec<Term>> {
        let mut best: Option<Vec<Term>> = None;
        for variable in Term::postorder([formula], |_| true).into_iter().filter(|term| term.is_variable()) {
            let is_own =
                |literal: &&Term| Program::new(&[literal]).symbols().all(|symbol| Some(symbol.id) == id(variable));
            let guard = Term::all(literals.iter().filter(is_own).cloned());
            let mut program = Program::new(&[&guard]);
            let mut admits = |value: &Int| {
                program.run(|_, _| value.clone());
                program.result(0).is_one()
            };
            let mut equations = Vec::new();
            for value in remarkable_values(variable.width()).into_iter().filter(&mut admits) {
                equations.push(variable.equals(&Term::Known(value)));
            }
            if guard.is_true() || best.as_ref().is_some_and(|best| best.len() <= equations.len()) {
                continue;
            }
            let has_other_value = guard.and(&Term::any(equations.iter().cloned()).not());
            if matches!(self.satisfy(&has_other_value), Answer::Unsatisfiable) {
                best = Some(equations);
            }
        }
        Some(best?.iter().map(|equation| formula.and(equation)).collect())
    }
}

fn id(term: &Term) -> Option<u128> {
    term.as_node().map(|node| node.id)
}

/// Shift amounts, powers of two and masks, their neighbours, and the negations of all.
fn remarkable_values(width: u32) -> Vec<Int> {
    let small = (0..=2 * u64::from(width)).map(|value| Int::new(width, value));
    let powers = (0..width).flat_map(|bit| [-1, 0, 1].map(|step| Int::one_bit(width, bit).add_i64(step)));
    let mut values: Vec<_> = small.chain(powers).flat_map(|value| [value.neg(), value]).collect();
    values.sort_by(Int::cmp_unsigned);
    values.dedup();
    values
}

/// The alternatives of the largest disjunction.
fn split_on_disjunction(literals: &[Term]) -> Option<Vec<Term>> {
    let chosen = literals.iter().filter(|literal| disjuncts(literal).len() > 1).max_by_key(|literal| literal.size())?;
    let rest = Term::all(literals.iter().filter(|&literal| literal != chosen).cloned());
    Some(disjuncts(chosen).iter().map(|alternative| rest.and(alternative)).collect())
}

fn either_way(formula: &Term, condition: &Term) -> Vec<Term> {
    vec![formula.and(condition), formula.and(&condition.not())]
}

/// The condition of a select that goes into something costly, which is then the same on both sides or is gone.
fn split_on_select(formula: &Term) -> Option<Vec<Term>> {
    for term in Term::postorder([formula], |_| true) {
        let (op, operands) = term.parts()?;
        for operand in operands.iter().filter(|_| sign_of(op).is_some() || matches!(op, Op::Float(..))) {
            if let Some((Op::Select, [condition, ..])) = operand.parts() {
                return Some(either_way(formula, condition));
            }
        }
    }
    None
}

/// The sign of an operand of a signed division, which leaves fewer cases in its lemmas.
fn split_on_sign(formula: &Term, literals: &[Term]) -> Option<Vec<Term>> {
    for term in Term::postorder([formula], |_| true) {
        let Some((Op::Binary(Binary::SDiv | Binary::SRem), operands)) = term.parts() else { continue };
        for sign in operands.iter().filter(|operand| operand.is_variable()).map(Term::is_negative) {
            if !literals.contains(&sign) && !literals.contains(&sign.not()) {
                return Some(either_way(formula, &sign));
            }
        }
    }
    None
}

fn shift_amount(term: &Term) -> Option<&Term> {
    match term.parts()? {
        (Op::Binary(Binary::Shl | Binary::LShr | Binary::AShr), [_, amount @ Term::Node(_)]) => Some(amount),
        _ => None,
    }
}

/// Each value of the simplest amount by which something is shifted. All that are out of range shift alike.
fn split_on_amount(formula: &Term) -> Option<Vec<Term>> {
    let amounts = Term::postorder([formula], |_| true).into_iter().filter_map(shift_amount);
    let amount = amounts.min_by_key(|amount| amount.size())?;
    let width = amount.like(amount.width().into());
    let saturate = |term: &Term, operands: &[&Term]| {
        (shift_amount(term) == Some(amount)).then(|| term.with_operands(&[operands[0], &width]))
    };
    let out_of_range = Term::rewrite(&[formula], |_| true, saturate)[0].and(&width.ule(amount));
    let in_range = (0..amount.width()).map(|value| formula.and(&amount.equals(&amount.like(value.into()))));
    Some(in_range.chain([out_of_range]).collect())
}

/// For a multiplication or a division: 1 if it is signed, -1 if it is unsigned, and 0 if it is both.
fn sign_of(op: &Op) -> Option<i32> {
    match op {
        Op::Binary(Binary::SDiv | Binary::SRem) | Op::Comparison(Comparison::SignedMulOverflows) => Some(1),
        Op::Binary(Binary::UDiv | Binary::URem) | Op::Comparison(Comparison::UnsignedMulOverflows) => Some(-1),
        Op::Binary(Binary::Mul) => Some(0),
        _ => None,
    }
}

/// If the formula multiplies or divides, the reading of numbers that suits it.
fn arithmetic(formula: &Term) -> Option<Reading> {
    let signs = Term::postorder([formula], |_| true).into_iter().filter_map(|term| sign_of(term.parts()?.0));
    signs.reduce(|sum, sign| sum + sign).map(|sum| if sum > 0 { Reading::Signed } else { Reading::Unsigned })
}
