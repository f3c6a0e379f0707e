//! Random expressions, built as terms and computed as integers side by side.

use sloyd_ir::{FloatClass, FloatFormat, Int, Round};
use sloyd_semantics::{Binary, Bits, Comparison, FloatPrimitive};

use super::{Model, Term};
use crate::solve::{Answer, Solver, SolverOptions, sample};

#[rustfmt::skip]
const BINARY: [Binary; 16] = {
    use Binary::*;
    [Add, Add, Add, Sub, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor]
};

const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Equal, Equal, UnsignedLess, SignedLess, UnsignedMulOverflows, SignedMulOverflows]
};

fn float_step<B: Bits>(rng: &mut fastrand::Rng, a: &B, b: &B, c: &B) -> B {
    use FloatPrimitive::*;
    let half = FloatFormat::Half;
    let [a, b, c] = [a, b, c].map(|operand| operand.sext(16));
    let (signed, width) = (rng.bool(), rng.u32(1..20));
    let rounding = [Round::TowardZero, Round::TowardNegative, Round::TowardPositive, Round::NearestTiesToAway];
    match rng.u32(..8) {
        0 | 1 => B::float([Add, Sub, Mul, Div, Less, Equal][rng.usize(..6)], half, &[&a, &b]),
        2 => B::float(MulAdd, half, &[&a, &b, &c]),
        3 => B::float(ReplaceNan, half, &[&a, &b.or(&b.like(0x7c01))]),
        4 => a.is_class(half, FloatClass::from_bits_truncate(rng.u16(..))),
        5 => B::float(FromInt { signed }, half, &[&a.sext(width)]),
        6 => B::float([ToInt { signed, width }, FitsInt { signed, width }][rng.usize(..2)], half, &[&a]),
        _ => {
            let unary = [Sqrt, Convert(FloatFormat::BFloat), RoundToIntegral(rounding[rng.usize(..4)])];
            B::float(unary[rng.usize(..3)], half, &[&a])
        }
    }
}

/// Every value of a random straight-line program. The same seed gives the same program in any instance.
fn program<B: Bits>(seed: u64, mut values: Vec<B>) -> Vec<B> {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..24 {
        let mut pick = || values[values.len() - 1 - rng.usize(..values.len().min(6))].clone();
        let (a, b, c) = (pick(), pick(), pick());
        let width = a.width();
        let b = if rng.u32(..3) == 0 { B::constant(sample(&mut rng, width)) } else { b.extend(width, rng.bool()) };
        values.push(match rng.u32(..16) {
            0..=6 => a.binary(BINARY[rng.usize(..BINARY.len())], &b),
            7 | 8 => a.comparison(COMPARISONS[rng.usize(..COMPARISONS.len())], &b),
            9 => c.bit(0).select(&a, &b),
            10 => a.not(),
            11 => {
                let low = rng.u32(..width);
                a.extract(low, rng.u32(1..=width - low))
            }
            12 if width < 40 => a.concat(&b),
            13 => [B::count_ones, B::leading_zeros, B::trailing_zeros, B::reverse_bits][rng.usize(..4)](&a),
            _ => float_step(&mut rng, &a, &b, &c),
        });
    }
    values
}

/// Inputs, the terms of a program over them, and the values that those terms must have.
fn case(seed: u64) -> (Vec<(Term, Int)>, Vec<Term>, Vec<Int>) {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let width = [1, 3, 8, 16][rng.usize(..4)];
    let inputs = ["a", "b", "c"].map(|name| (Term::variable(name, width), sample(&mut rng, width)));
    let (variables, values) = inputs.iter().cloned().unzip();
    (inputs.into(), program(seed, variables), program(seed, values))
}

#[test]
fn simplification_keeps_values() {
    for seed in 0..20_000 {
        let (inputs, terms, expected) = case(seed);
        let mut model = Model::default();
        for (variable, value) in inputs {
            model.get_or_insert(variable.as_node().unwrap(), &[], || value);
        }
        assert_eq!(model.values(&terms.iter().collect::<Vec<_>>()), expected, "seed {seed}");
    }
}

#[test]
fn the_solver_computes_what_the_interpreter_does() {
    let mut solver = Solver::new(SolverOptions::find(None));
    for seed in 0..200 {
        let (inputs, terms, expected) = case(seed);
        let given = Term::all(inputs.into_iter().map(|(variable, value)| variable.equals(&Term::Known(value))));
        let differs = Term::any(terms.iter().zip(expected).map(|(term, value)| term.differs(&Term::Known(value))));
        let answer = solver.ask(&given.and(&differs), &[]);
        assert!(matches!(answer, Answer::Unsatisfiable), "seed {seed}: {answer:?}");
    }
}
