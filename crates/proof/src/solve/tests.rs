//! The steps that the prover takes itself, each checked for all inputs at small widths.

use fastrand::Rng;
use sloyd_ir::Int;
use sloyd_semantics::{Binary, Bits, Comparison};

use super::integers::{Expr, Reading, lemmas};
use super::polynomial::normalize;
use super::propagate::Case;
use super::{Solver, SolverOptions};
use crate::term::{Model, Term};

const NAMES: [&str; 3] = ["a", "b", "c"];
const FLAG: &str = "flag";

#[rustfmt::skip]
const BINARY: [Binary; 16] = {
    use Binary::*;
    [Add, Add, Sub, Mul, Mul, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor]
};

const COMPARISONS: [Comparison; 7] = {
    use Comparison::*;
    [Equal, Equal, Equal, UnsignedLess, SignedLess, UnsignedMulOverflows, SignedMulOverflows]
};

/// Some conditions on numbers that share their parts, mostly joined by `and`.
fn formula(rng: &mut Rng, width: u32) -> Term {
    let mut numbers: Vec<_> = NAMES.iter().map(|name| Term::variable(name, width)).collect();
    let mut truths = vec![Term::variable(FLAG, 1)];
    numbers.extend([Term::number(width, 1), Term::number(width, 0), Term::number(width, rng.i64(..))]);
    for _ in 0..rng.u32(2..10) {
        let [a, b] = [(); 2].map(|()| numbers[rng.usize(..numbers.len())].clone());
        let [p, q] = [(); 2].map(|()| truths[rng.usize(..truths.len())].clone());
        let low = rng.u32(..width);
        match rng.u32(..20) {
            0..8 => numbers.push(a.binary(BINARY[rng.usize(..BINARY.len())], &b)),
            8 => numbers.push(p.select(&a, &b)),
            9 => numbers.push(a.not().extract(low, rng.u32(1..=width - low)).extend(width, rng.bool())),
            10 => truths.push(a.shl_overflows(&b, rng.bool())),
            11 => truths.push([a.is_power_of_two(), a.or(&b).bit(low), a.is_shift_amount()][rng.usize(..3)].clone()),
            12 => truths.push([p.or(&q.not()), p.xor(&q), p.and(&q).or(&p.and(&a.is_zero()))][rng.usize(..3)].clone()),
            13 => {
                truths.push(a.and(&b).is_zero());
                numbers.push(a.or(&b));
            }
            14 => {
                let is_signed = rng.bool();
                truths.push(if is_signed { a.srem(&b) } else { a.urem(&b) }.is_zero());
                numbers.push(if is_signed { a.sdiv(&b) } else { a.udiv(&b) }.mul(&b));
            }
            _ => truths.push(a.comparison(COMPARISONS[rng.usize(..COMPARISONS.len())], &b)),
        }
    }
    let last = numbers[numbers.len() - 1].comparison(COMPARISONS[rng.usize(..5)], &numbers[rng.usize(..numbers.len())]);
    let conditions = truths.into_iter().chain([last]);
    Term::all(
        conditions
            .filter_map(|truth| [Some(truth.not()), Some(truth.clone()), Some(truth), None][rng.usize(..4)].clone()),
    )
}

/// Every assignment.
fn models(width: u32) -> Vec<Model> {
    let variables: Vec<_> =
        NAMES.iter().map(|name| Term::variable(name, width)).chain([Term::variable(FLAG, 1)]).collect();
    let model = |mut bits: u64| {
        let mut model = Model::default();
        for variable in &variables {
            model.get_or_insert(variable.as_node().unwrap(), &[], || Int::new(variable.width(), bits));
            bits >>= variable.width();
        }
        model
    };
    (0..2 << (3 * width)).map(model).collect()
}

/// Gives `check` each random formula, with all assignments at its width.
fn for_formulas(count: u64, mut check: impl FnMut(&Term, &[Model]) -> bool) {
    for (width, share) in [(2, 1), (3, 8), (4, 128)] {
        let models = models(width);
        for seed in 0..count / share {
            assert!(check(&formula(&mut Rng::with_seed(seed), width), &models), "seed {seed}, {width} bits");
        }
    }
}

#[test]
fn propagation_keeps_a_model_and_adds_none() {
    for_formulas(3000, |formula, models| {
        let case = Case::new(formula.clone()).propagated();
        let whole = case.formula.and(&case.definitions);
        let has_model = |formula: &Term| models.iter().any(|model| model.holds(formula));
        !has_model(&whole.and(&formula.not())) && [&case.formula, &whole].map(has_model) == [has_model(formula); 2]
    });
}

#[test]
fn normal_forms_are_equivalent() {
    for_formulas(3000, |formula, models| {
        let normal = normalize(formula);
        let is_right = normal.formula.equals(formula).and(&formula.implies(&normal.identities));
        models.iter().all(|model| model.holds(&is_right))
    });
}

#[test]
fn the_cases_of_a_split_cover_the_formula() {
    let mut solver = Solver::new(SolverOptions::find(None));
    for_formulas(1500, |formula, models| {
        solver.splits(formula, true).into_iter().all(|cases| {
            let is_right = Term::any(cases).equals(formula);
            models.iter().all(|model| model.holds(&is_right))
        })
    });
}

/// With 0 and 1 for truth values.
fn evaluate(expr: &Expr, value_of: &impl Fn(&Term) -> Int) -> i128 {
    let (function, arguments) = match expr {
        Expr::Value(term, Reading::Signed) => return value_of(term).to_i64().unwrap().into(),
        Expr::Value(term, _) => return value_of(term).low_u64().into(),
        Expr::Apply(function, arguments) => (*function, arguments),
    };
    let [a, b, c] = [0, 1, 2].map(|index| arguments.get(index).map_or(0, |argument| evaluate(argument, value_of)));
    match function {
        "+" => a + b,
        "-" => a - b,
        "*" | "and" => a * b,
        "mod" => a.rem_euclid(b),
        "=" => (a == b).into(),
        "<" => (a < b).into(),
        "<=" | "=>" => (a <= b).into(),
        "or" => a | b,
        "not" => 1 - a,
        "ite" => [c, b][a as usize],
        _ => unreachable!("{function}"),
    }
}

fn terms_in<'a>(expr: &'a Expr, terms: &mut rustc_hash::FxHashMap<&'a Term, usize>) {
    match expr {
        Expr::Value(term, _) => {
            let count = terms.len();
            terms.entry(term).or_insert(count);
        }
        Expr::Apply(_, arguments) => arguments.iter().for_each(|argument| terms_in(argument, terms)),
    }
}

#[test]
fn lemmas_over_the_integers_are_true() {
    let mut usual = [Reading::Signed, Reading::Unsigned];
    for_formulas(800, |formula, models| {
        usual.reverse();
        let (lemmas, mut positions) = (lemmas(formula, usual[0]), rustc_hash::FxHashMap::default());
        lemmas.iter().for_each(|lemma| terms_in(lemma, &mut positions));
        let mut terms: Vec<_> = positions.keys().copied().collect();
        terms.sort_by_key(|term| positions[term]);
        models.iter().all(|model| {
            let values = model.values(&terms);
            let value_of = |term: &Term| term.known().unwrap_or_else(|| &values[positions[term]]).clone();
            lemmas.iter().all(|lemma| evaluate(lemma, &value_of) == 1)
        })
    });
}
