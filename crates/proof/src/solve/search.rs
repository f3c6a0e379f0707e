//! Looking for a model by evaluation: exhaustively where the inputs are few, else at boundary and random values.

use fastrand::Rng;
use sloyd_ir::{Float, FloatFormat, Int};

use super::Answer;
use crate::term::{Model, Program, Term};

/// A value of this width, with the edges of integer and floating-point arithmetic far more likely than by chance.
pub fn sample(rng: &mut Rng, width: u32) -> Int {
    let position = rng.u32(..width);
    let value = match rng.u32(..12) {
        0 => Int::zero(width),
        1 => Int::from_i64(width, rng.i64(-2..=2)),
        2 => Int::new(width, position.into()),
        3 => Int::signed_min(width).add_i64(rng.i64(-2..=1)),
        4 => Int::one_bit(width, position),
        5 => Int::low_mask(width, position + 1),
        6 => Int::high_mask(width, position + 1),
        7 => Int::from_i64(width, rng.i64(-20..=20)),
        8 => sample_float(rng, width).unwrap_or_else(|| Int::new(width, u64::from(width) - 1)),
        9 => uniform(rng, width).lshr(position),
        _ => uniform(rng, width),
    };
    if rng.u32(..16) == 0 { value.not() } else { value }
}

fn uniform(rng: &mut Rng, width: u32) -> Int {
    if width <= 64 {
        return Int::new(width, rng.u64(..));
    }
    Int::from_words(width, &(0..width.div_ceil(64)).map(|_| rng.u64(..)).collect::<Vec<_>>())
}

fn sample_float(rng: &mut Rng, width: u32) -> Option<Int> {
    let format =
        rng.choice(FloatFormat::ALL.into_iter().filter(|format| format.bits() == width).collect::<Vec<_>>())?;
    let magnitude = match rng.u32(..8) {
        0 => Float::infinity(format),
        1 => Float::nan(format),
        2 => Float::largest(format),
        3 => Float::smallest_normal(format),
        4 => Float::one(format),
        5 => Float::one(format).scale(rng.i32(-2..66)),
        _ => Float::from_int(format, &Int::new(8, rng.u64(..20)), false).0.scale(-1),
    };
    Some(magnitude.with_sign(rng.bool()).to_int_bits())
}

/// Tries every assignment, if that takes at most `budget` evaluations of a node.
pub fn exhaust(formula: &Term, budget: u64) -> Option<Answer> {
    let mut program = Program::new(&[formula]);
    let bits: u64 = program.symbols().map(|symbol| u64::from(symbol.width)).sum();
    let cases = 1u64.checked_shl(bits.try_into().ok()?)?;
    if cases.checked_mul(program.size() as u64)? > budget {
        return None;
    }
    let has_functions = program.symbols().any(|symbol| !symbol.operands.is_empty());
    let mut run = |mut case: u64, mut model: Option<&mut Model>| {
        program.run(|symbol, arguments| {
            let value = Int::new(symbol.width, case);
            case >>= symbol.width;
            model.as_mut().map_or(value.clone(), |model| model.get_or_insert(symbol, arguments, || value))
        });
        program.result(0).is_one()
    };
    // Only functions need a model on the way, to give equal results for equal arguments.
    let found = (0..cases).find(|&case| run(case, has_functions.then(Model::default).as_mut()));
    Some(found.map_or(Answer::Unsatisfiable, |case| {
        let mut model = Model::default();
        run(case, Some(&mut model));
        Answer::Satisfiable(model)
    }))
}

/// Tries `tries` assignments, the same ones on every run.
pub fn guess(formula: &Term, tries: u64) -> Option<Model> {
    guess_among(formula, 0..tries)
}

/// Tries the assignment that each seed gives.
pub fn guess_among(formula: &Term, mut seeds: std::ops::Range<u64>) -> Option<Model> {
    let mut program = Program::new(&[formula]);
    let constants: Vec<_> = program.constants().iter().filter(|constant| constant.width() > 1).cloned().collect();
    let mut earlier = Vec::new();
    // While searching, only functions are recorded, to give equal results for equal arguments.
    let mut run = |seed: u64, records_all: bool| {
        let mut model = Model::default();
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        earlier.clear();
        program.run(|symbol, arguments| {
            let value = pick(&mut rng, symbol.width, &constants, &earlier);
            if symbol.width > 1 {
                earlier.push(value.clone());
            }
            if records_all || !arguments.is_empty() { model.get_or_insert(symbol, arguments, || value) } else { value }
        });
        program.result(0).is_one().then_some(model)
    };
    let seed = seeds.find(|&seed| run(seed, false).is_some())?;
    run(seed, true)
}

/// Conditions often compare with a constant or with another input, so values near those are worth trying.
fn pick(rng: &mut Rng, width: u32, constants: &[Int], earlier: &[Int]) -> Int {
    if width == 1 {
        // Most single bits say that something is poison or went wrong.
        return Int::from_bool(rng.u32(..4) == 0);
    }
    let related = match rng.u32(..6) {
        0 => rng.choice(constants),
        1 => rng.choice(earlier),
        _ => None,
    };
    match (related.map(|value| value.sext(width)), rng.u32(..8)) {
        (None, _) => sample(rng, width),
        (Some(value), 0) => value.not(),
        (Some(value), 1) => value.neg(),
        (Some(value), 2) => value.add_i64(1),
        (Some(value), 3) => value.add_i64(-1),
        (Some(value), _) => value,
    }
}
