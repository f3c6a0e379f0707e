//! The interpreter: the machine, run on constants.

use sloyd_ir::{Const, Function, Int};
use sloyd_semantics::Bits;

use crate::machine::{Forbids, MAX_TERMS, Setup, Side, Subject, World, execute};
use crate::term::Term;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The bits of each scalar in the result, or `None` for one that is poison.
    Returned(Vec<Option<Int>>),
    UndefinedBehaviour,
    /// It depends on something: undef, an address, unknown memory, or what has no model. With the reason.
    Unknown(String),
}

/// Runs a function on one constant for each of its parameters.
pub fn interpret(function: Function<'_>, arguments: &[Const]) -> Outcome {
    let types = arguments.iter().map(|&argument| function.cx.const_type(argument));
    assert!(types.eq(function.signature().params.iter().copied()), "the arguments must have the parameters' types");
    let setup =
        Setup { side: Side::Source, unroll: 0, max_terms: MAX_TERMS, arguments: Some(arguments), source_calls: &[] };
    let run = match World::new([function; 2].map(Subject::new), false, false)
        .and_then(|mut world| execute(&mut world, &setup))
    {
        Ok(run) => run,
        Err(obstacle) => return Outcome::Unknown(obstacle.to_string()),
    };
    if run.undefined.is_true() {
        return Outcome::UndefinedBehaviour;
    }
    if let Some(caveat) = run.caveats.iter().find(|caveat| caveat.forbids == Forbids::Both) {
        return Outcome::Unknown(caveat.reason.clone());
    }
    let lane = |bits: &Term, poison: &Term| match poison.known()?.is_one() {
        true => Some(None),
        false => bits.known().cloned().map(Some),
    };
    let lanes = run.result.iter().map(|result| lane(&result.bits, &result.poison)).collect::<Option<_>>();
    match lanes.filter(|_| run.undefined.is_false() && run.returns.is_true()) {
        Some(lanes) => Outcome::Returned(lanes),
        None => Outcome::Unknown("the result depends on a choice, an address or the world outside".into()),
    }
}
