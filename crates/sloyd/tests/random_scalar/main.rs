//! Random functions keep their meaning through the passes on bits, copies, recursion and signatures.
//!
//! `SLOYD_FUZZ=FIRST..LAST` sets the seeds, for a longer run.

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod memory;
mod numbers;

use fastrand::Rng;
use rayon::prelude::*;
use sloyd_ir::{Function, Module};
use sloyd_pipeline::{Pipeline, RunOptions, Settings};
use sloyd_proof::check::{self, Options};
use sloyd_proof::solve::{SolverOptions, SolverPool};

/// How many inputs each function is run on, before and after.
const INPUTS: u64 = 40;

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn parse(text: &str) -> Module {
    let module = sloyd_text::parse(text).unwrap_or_else(|error| panic!("{}\n{text}", error.message));
    sloyd_ir::verify(&module).unwrap_or_else(|error| panic!("{}\n{text}", error.message));
    module
}

/// Runs the passes, and gives how often they counted `what`.
fn transform(module: &mut Module, passes: &str, what: &str) -> u64 {
    let settings = Settings::default();
    let options = RunOptions { verify_each: true, ..RunOptions::default() };
    let before = sloyd_text::print_to_string(module);
    let outcome = Pipeline::parse(passes, &settings).unwrap().run(module, &settings, options);
    assert!(outcome.failure.is_none(), "{passes}: {:?}\n{before}", outcome.failure);
    outcome.report.statistics.iter().filter(|((_, counted), _)| counted.contains(what)).map(|(_, count)| count).sum()
}

fn difference(before: Function<'_>, after: Function<'_>, solvers: &SolverPool) -> Option<String> {
    let options = Options { is_local: true, undef_inputs: false, ..Options::default() };
    let example = solvers.with(|solver| check::search(before, after, options, solver, INPUTS))?;
    Some(format!("{}\n{}", example.failure, example.details))
}

/// The passes must count `what` in a tenth of the functions, and the comparison must tell most functions from the next.
fn refine(make: fn(&mut Rng) -> String, usual_count: u64, passes: &str, what: &str) {
    let solvers = SolverPool::new(SolverOptions { effort: 200_000, ..SolverOptions::find(None) });
    let texts: Vec<String> = common::seeds(0..usual_count).map(|seed| make(&mut Rng::with_seed(seed))).collect();
    let is_tried = |text: &&String| {
        let mut module = parse(text);
        let id = module.functions().next().expect("a definition").id;
        let body = module.body(id).expect("a definition").clone();
        let count = transform(&mut module, passes, what);
        let after = module.function(id).expect("a definition");
        if after.version() != body.version()
            && let Some(problem) = difference(Function { body: &body, ..after }, after, &solvers)
        {
            panic!("{text}became, by {passes},{}{problem}", sloyd_text::print_function(after));
        }
        count > 0
    };
    let tried = texts.par_iter().filter(is_tried).count();
    println!("{passes}: {what} in {tried} of {}", texts.len());
    assert!(tried * 10 > texts.len(), "{passes}: {what} in only {tried} of {} functions", texts.len());

    let differ = |pair: &&[String]| {
        let modules = [parse(&pair[0]), parse(&pair[1])];
        let [first, second] = modules.each_ref().map(|module| module.functions().next().expect("a definition"));
        difference(first, second, &solvers).is_some()
    };
    let have_one_layout = |pair: &&[String]| pair[0].lines().next() == pair[1].lines().next();
    let told_apart = texts.windows(2).filter(have_one_layout).take(10).filter(differ).count();
    assert!(told_apart >= 5, "only {told_apart} of 10 different functions were told apart");
}

#[test]
fn dead_bits_do_not_show() {
    refine(numbers::bits, 300, "bdce", "");
}

#[test]
fn narrowed_expressions_have_the_same_low_bits() {
    refine(numbers::truncated, 300, "aggressive-instcombine", "narrowed");
}

#[test]
fn whole_floats_compute_the_same_as_integers() {
    refine(numbers::floats, 150, "float2int", "converted");
}

#[test]
fn quotients_and_remainders_stay() {
    refine(numbers::divisions, 100, "div-rem-pairs", "");
}

#[test]
fn merged_loads_read_the_same_bytes() {
    refine(memory::loaded_bytes, 200, "aggressive-instcombine", "loads merged");
}

#[test]
fn merged_stores_write_the_same_bytes() {
    refine(memory::stored_bytes, 200, "aggressive-instcombine", "stores merged");
}

#[test]
fn stores_of_a_diamond_leave_the_same_memory() {
    refine(memory::diamond, 150, "mldst-motion", "stores merged");
}

#[test]
fn copied_bytes_keep_their_values_and_gain_no_poison() {
    refine(memory::copies, 150, "sroa", "promoted");
    refine(memory::copies, 150, "sroa<freeze-copies>", "promoted");
    refine(memory::copies, 300, "memcpyopt", "slots merged");
}

#[test]
fn programs_of_local_functions_print_the_same() {
    let pipelines = [
        ("tailcallelim", "made jumps"),
        ("deadargelim", "parameters removed"),
        ("function-attrs,argpromotion", "promoted"),
        ("constmerge", "merged"),
        ("function-attrs,rpo-function-attrs", "norecurse"),
        ("globalopt", "fastcc"),
        ("cgscc(function-attrs,function(memcpyopt))", "arguments forwarded"),
    ];
    common::seeds(0..2).into_par_iter().for_each(|seed| {
        let text = calls::program(&mut Rng::with_seed(seed));
        let output = |text: &str| common::run("lli-22", &["-O0", "-jit-kind=mcjit"], text).ok();
        let expected = output(&text);
        assert_eq!(expected.lines().count(), calls::FUNCTIONS);
        // Each starts from what those before it have left.
        let mut module = parse(&text);
        for (passes, what) in pipelines {
            assert!(transform(&mut module, passes, what) > 0, "seed {seed}: {passes} did nothing");
            assert_eq!(output(&sloyd_text::print_to_string(&module)), expected, "seed {seed}: {passes}");
        }
    });
}
