//! Tests what the proofs of rules do not reach: the matcher, the analyses, and the folds that are written in Rust.
//!
//! `SLOYD_FUZZ=FIRST..LAST` sets the seeds of the random functions, for a longer run. `--ignored` runs a million.

mod common;

use std::ops::Range;

use rayon::prelude::*;
use sloyd_combine::{RULE_FILES, Report};
use sloyd_ir::Function;
use sloyd_proof::check::{self, Options};
use sloyd_proof::generate::trees::{self, Subject};
use sloyd_proof::generate::{self, Recipe};
use sloyd_proof::solve::{SolverOptions, SolverPool};

/// How many inputs each function is run on, before and after.
const INPUTS: u64 = 100;

/// The seeds of an ordinary run.
const FEW: Range<u64> = 0..10_000;

/// Combines the one function of a module, and says what went wrong if anything did.
fn combine_and_compare(text: &str, undef_inputs: bool, solvers: &SolverPool) -> Result<Report, String> {
    let mut module = sloyd_text::parse(text).map_err(|error| format!("{}\n{text}", error.message))?;
    sloyd_ir::verify(&module).map_err(|error| format!("{}\n{text}", error.message))?;
    let id = module.functions().next().expect("one definition").id;
    let before = module.body(id).expect("a definition").clone();
    let mut options = sloyd_combine::Options::default();
    options.trace = true;
    let mut analyses = sloyd_pipeline::Analyses::default();
    analyses.start_pass(&before);
    let report = sloyd_combine::combine(&mut module.edit(id).expect("a definition"), &mut analyses, &options);
    module.apply_requests();

    let after = module.function(id).expect("a definition");
    let differs = || {
        let before = Function { body: &before, ..after };
        let options = Options { is_local: true, undef_inputs, ..Options::default() };
        let example = solvers.with(|solver| check::search(before, after, options, solver, INPUTS))?;
        Some(format!("{}\n{}", example.failure, example.details))
    };
    let problem = match (sloyd_ir::verify(&module), &report.cycle) {
        (Err(error), _) => Some(format!("invalid IR: {}", error.message)),
        (_, Some(cycle)) => Some(format!("the fuel ran out: {cycle}")),
        _ if after.version() == before.version() => None,
        _ => differs(),
    };
    let trace = report.trace.iter().take(12).map(|step| format!("{step}\n")).collect::<String>();
    problem.map_or(Ok(report), |problem| {
        Err(format!("{text}became{}{trace}\n{problem}\n", sloyd_text::print_function(after)))
    })
}

/// The solver only confirms that no choice of the source explains a difference.
fn solvers() -> SolverPool {
    SolverPool::new(SolverOptions { effort: 200_000, ..SolverOptions::find(None) })
}

fn assert_none(problems: &[String]) {
    assert!(
        problems.is_empty(),
        "{} problems; the first:\n{}",
        problems.len(),
        problems[..problems.len().min(40)].join("\n")
    );
}

#[test]
fn the_matcher_applies_the_rules_that_were_proved() {
    let rules: Vec<_> = RULE_FILES.iter().flat_map(|(name, text)| sloyd_rules::parse(name, text).unwrap()).collect();
    let solvers = solvers();
    let try_rule = |rule: &sloyd_rules::Rule| {
        let results =
            sloyd_proof::rules::instances(rule, 0).into_iter().map(|text| combine_and_compare(&text, true, &solvers));
        let (reports, problems): (Vec<_>, Vec<_>) = results.partition(Result::is_ok);
        let mut words = reports.iter().flatten().flat_map(|report| &report.trace).map(|step| &step.name[..]);
        (words.any(|word| word == rule.name), problems.into_iter().find_map(Result::err))
    };
    let (fired, problems): (Vec<_>, Vec<_>) = rules.par_iter().map(try_rule).unzip();
    assert_none(&problems.into_iter().flatten().collect::<Vec<_>>());
    // Some rules need facts that attributes cannot give, or a context that an instance lacks.
    let fired = fired.into_iter().filter(|&fired| fired).count();
    println!("{fired} of {} rules fired on their own instances", rules.len());
    assert!(fired * 5 >= rules.len() * 4, "only {fired} of {} rules fired on their own instances", rules.len());
}

/// Combines the module that `make` gives for each seed.
fn fuzz(usual_seeds: Range<u64>, undef_inputs: bool, make: impl Fn(u64) -> String + Sync) {
    let seeds = common::seeds(usual_seeds);
    let solvers = solvers();
    let try_seed = |seed: u64| combine_and_compare(&make(seed), undef_inputs, &solvers).err();
    assert_none(&seeds.into_par_iter().filter_map(try_seed).collect::<Vec<_>>());
}

fn random_function(seed: u64, has_undefined: bool) -> String {
    let recipe = Recipe { most_instructions: 8, has_arguments: true, has_undefined, has_flags: true };
    generate::function(&format!("seed{seed}"), seed, recipe)
}

#[test]
fn random_functions_keep_their_meaning() {
    fuzz(FEW, true, |seed| random_function(seed, seed.is_multiple_of(4)));
}

/// Without undef the source has few choices, so the solver is seldom asked. Inputs may still be poison.
#[test]
#[ignore = "takes a quarter of an hour of one core"]
fn a_million_functions_without_undef_keep_their_meaning() {
    fuzz(0..1_000_000, false, |seed| random_function(seed, false));
}

#[test]
fn random_moves_of_lanes_keep_their_meaning() {
    fuzz(FEW, true, |seed| trees::module(seed, Subject::Lanes));
}

#[test]
fn random_float_expressions_keep_their_meaning() {
    fuzz(FEW, true, |seed| trees::module(seed, Subject::Floats));
}
