//! What a simulation proves, the bounded checker must not refute. The pairs are the results of passes, slightly spoiled.

use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;
use sloyd_pipeline::{Pipeline, RunOptions, Settings};
use sloyd_proof::check::{self, Options, Subject, Verdict};
use sloyd_proof::solve::{SolverOptions, SolverPool};

use crate::{MUTANT_TERMS, branches, common, loops, mutant, mutants, originals, parse, pick, slots, stacks, valid};

const PASSES: [&str; 10] = [
    "verify",
    "sroa",
    "simplifycfg<hoist-common-insts;sink-common-insts>",
    "instcombine",
    "early-cse<memssa>",
    "gvn",
    "licm",
    "jump-threading",
    "inline",
    "tailcallelim,sink",
];
const TARGETS_PER_SOURCE: usize = 12;

fn source(random: &mut Rng, originals: &[String]) -> Option<String> {
    let text = match random.u8(..12) {
        0 => branches::case(random).text,
        1 => loops::case(random).text,
        2 => stacks::case(random).text,
        3 => slots::case(random).text,
        4..7 => mutant(random, originals)?,
        _ => {
            let original = random.choice(originals)?;
            mutants::excerpt(random, original)?
        }
    };
    valid(&text).map(|module| sloyd_text::print_to_string(&module))
}

/// How many spoiled targets were proved and how many were not, or a proof that is false.
fn try_seed(seed: u64, originals: &[String], solvers: &SolverPool) -> Result<[usize; 2], String> {
    let (mut random, settings, mut counts) = (Rng::with_seed(seed), Settings::default(), [0, 0]);
    let Some(text) = source(&mut random, originals) else { return Ok(counts) };
    let (before, mut optimized) = (parse(&text), parse(&text));
    Pipeline::parse(pick(&mut random, &PASSES), &settings).unwrap().run(
        &mut optimized,
        &settings,
        RunOptions::default(),
    );
    let right = sloyd_text::print_to_string(&optimized);
    let options = Options { simulates: false, unroll: 3, max_terms: MUTANT_TERMS, ..Options::default() };
    for _ in 0..TARGETS_PER_SOURCE {
        let Some(after) = mutants::mutate(&mut random, &right).and_then(|text| valid(&text)) else { continue };
        for source in before.functions() {
            let name = before.cx.global_name(source.id);
            let Some(target) = after.cx.find_global(name).and_then(|id| after.function(id)) else { continue };
            let [old, new] = [source, target].map(sloyd_text::print_function);
            if old == new {
                continue;
            }
            let subjects = [Subject::new(source), Subject::new(target)];
            let is_proved = solvers.with(|solver| check::simulate(&subjects[0], &subjects[1], options, solver)).is_ok();
            counts[usize::from(!is_proved)] += 1;
            if is_proved
                && let Verdict::Refuted(example) = solvers.with(|solver| check::check(source, target, options, solver))
            {
                return Err(format!(
                    "seed {seed}:{old}was proved to allow{new}but {}\n{}",
                    example.failure, example.details
                ));
            }
        }
    }
    Ok(counts)
}

#[test]
fn no_wrong_change_is_proved() {
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");
    let originals = originals(Path::new(&std::env::var("SLOYD_ORIGINALS").unwrap_or(own.into())));
    let solvers = SolverPool::new(SolverOptions { effort: 100_000, ..SolverOptions::find(None) });
    let results: Vec<_> =
        common::seeds(0..300).into_par_iter().map(|seed| try_seed(seed, &originals, &solvers)).collect();
    let mut false_proofs: Vec<_> = results.iter().filter_map(|result| result.clone().err()).collect();
    false_proofs.sort_by_key(String::len);
    assert!(false_proofs.is_empty(), "{} false proofs:\n{}", false_proofs.len(), false_proofs.join("\n"));
    let [proved, stuck] = [0, 1].map(|index| results.iter().flatten().map(|counts| counts[index]).sum::<usize>());
    println!("{proved} were proved, and {stuck} were not");
    assert!(proved * 10 > stuck && stuck * 10 > proved, "{proved} were proved, and {stuck} were not");
}
