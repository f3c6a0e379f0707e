//! Random functions keep their meaning through the passes that move code, split addresses, and rewrite branches and loops.
//!
//! `SLOYD_FUZZ=FIRST..LAST` sets the seeds, for a longer run, and `SLOYD_ORIGINALS=FOLDER` the files that are mutated.

mod addresses;
mod arrays;
mod branches;
mod call_graphs;
#[path = "../common/mod.rs"]
mod common;
mod constraints;
mod loops;
mod mutants;
mod simulation;
mod slots;
mod stacks;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use fastrand::Rng;
use rayon::prelude::*;
use sloyd_ir::{Function, Module};
use sloyd_pipeline::{Observer, PASSES, Pipeline, RunOptions, Settings};
use sloyd_proof::check::{self, Options};
use sloyd_proof::solve::{SolverOptions, SolverPool};
use sloyd_proof::{Outcome, interpret};

/// How many inputs each function is run on, before and after.
const INPUTS: u64 = 60;
/// A mutant may fill a long array, and the time for that grows with its square. Longer paths are left to tools/loops.
const MUTANT_TERMS: u64 = 25_000;

/// A function, and one with a small mistake, which shows that the comparison can see such mistakes.
struct Case {
    text: String,
    mistaken: String,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn parse(text: &str) -> Module {
    let module = sloyd_text::parse(text).unwrap_or_else(|error| panic!("{}\n{text}", error.message));
    sloyd_ir::verify(&module).unwrap_or_else(|error| panic!("{}\n{text}", error.message));
    module
}

/// Shows how two functions differ, if it can.
type Difference = fn(Function<'_>, Function<'_>, &SolverPool) -> Option<String>;

fn searched(before: Function<'_>, after: Function<'_>, solvers: &SolverPool) -> Option<String> {
    search_within(Options::default().max_terms, before, after, solvers)
}

fn search_within(max_terms: u64, before: Function<'_>, after: Function<'_>, solvers: &SolverPool) -> Option<String> {
    let options = Options { is_local: true, undef_inputs: false, max_terms, ..Options::default() };
    let example = solvers.with(|solver| check::search(before, after, options, solver, INPUTS))?;
    Some(format!("{}\n{}", example.failure, example.details))
}

/// For functions with too many paths to follow all at once. Small arguments reach the most of them.
fn interpreted(before: Function<'_>, after: Function<'_>, _: &SolverPool) -> Option<String> {
    let mut random = Rng::with_seed(before.inst_slots() as u64);
    (0..8).find_map(|round| {
        let mut number = || if round < 6 { random.i64(-1..5) } else { random.i64(-128..128) };
        let arguments: Vec<_> = before.signature().params.iter().map(|&ty| before.cx.int_of(ty, number())).collect();
        let expected = Some(interpret(before, &arguments))
            .filter(|outcome| matches!(outcome, Outcome::Returned(lanes) if !lanes.contains(&None)))?;
        let actual = interpret(after, &arguments);
        (actual != expected && !matches!(actual, Outcome::Unknown(_)))
            .then(|| format!("round {round}: {expected:?} became {actual:?}"))
    })
}

/// Whether the passes changed the function, or how they broke it.
fn transform(text: &str, passes: &str, difference: Difference, solvers: &SolverPool) -> Result<bool, String> {
    let (mut module, settings) = (parse(text), Settings::default());
    let id = module.functions().next().expect("one definition").id;
    let before = module.body(id).expect("a definition").clone();
    let options = RunOptions { verify_each: true, ..RunOptions::default() };
    let failure = Pipeline::parse(passes, &settings).unwrap().run(&mut module, &settings, options).failure;
    let after = module.function(id).expect("a definition");
    let changed = after.version() != before.version();
    let differs = || changed.then(|| difference(Function { body: &before, ..after }, after, solvers))?;
    match failure.map(|failure| format!("{failure:?}")).or_else(differs) {
        Some(problem) => Err(format!("{text}became, by {passes},{}{problem}\n", sloyd_text::print_function(after))),
        None => Ok(changed),
    }
}

fn keep_their_meaning(make: fn(&mut Rng) -> Case, difference: Difference, usual_count: u64, pipelines: &[&str]) {
    let solvers = SolverPool::new(SolverOptions { effort: 200_000, ..SolverOptions::find(None) });
    let cases: Vec<_> = common::seeds(0..usual_count).map(|seed| make(&mut Rng::with_seed(seed))).collect();
    for passes in pipelines {
        let results: Vec<_> =
            cases.par_iter().map(|case| transform(&case.text, passes, difference, &solvers)).collect();
        let problems: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
        let shortest = problems.iter().min_by_key(|problem| problem.len());
        assert!(shortest.is_none(), "{} problems; the shortest:\n{}", problems.len(), shortest.unwrap());
        let changed = results.iter().filter(|result| **result == Ok(true)).count();
        println!("{passes} changed {changed} of {} functions", cases.len());
        assert!(changed * 3 > cases.len(), "{passes} changed only {changed} of {} functions", cases.len());
    }

    let is_noticed = |case: &&Case| {
        let modules = [parse(&case.text), parse(&case.mistaken)];
        let [right, wrong] = modules.each_ref().map(|module| module.functions().next().expect("one definition"));
        difference(right, wrong, &solvers).is_some()
    };
    let sample = &cases[..cases.len().min(100)];
    let noticed = sample.par_iter().filter(is_noticed).count();
    println!("{noticed} of {} planted mistakes were noticed", sample.len());
    assert!(noticed * 2 > sample.len(), "only {noticed} of {} planted mistakes were noticed", sample.len());
}

#[test]
fn split_addresses_are_the_same_and_no_more_poisonous() {
    let forms = ["", "<lower-gep>", "<lower-arith>"].map(|form| format!("separate-const-offset-from-gep{form}"));
    keep_their_meaning(addresses::case, searched, 1500, &forms.each_ref().map(String::as_str));
}

#[test]
fn stack_objects_outlive_their_uses() {
    let pipelines = ["sink", "instcombine", "indvars", "early-cse<memssa>", "instcombine,sink,indvars,early-cse,dce"];
    keep_their_meaning(stacks::case, searched, 200, &pipelines);
}

#[test]
fn slots_keep_each_byte_and_its_poison() {
    keep_their_meaning(slots::case, searched, 300, &["sroa", "gvn"]);
}

#[test]
fn loops_compute_the_same() {
    keep_their_meaning(loops::case, searched, 900, &["indvars", "instcombine,indvars,early-cse,indvars"]);
}

#[test]
fn loops_of_sums_have_the_same_closed_forms() {
    keep_their_meaning(loops::polynomial, searched, 400, &["indvars,loop-deletion"]);
    keep_their_meaning(loops::nested_sum, searched, 100, &["indvars,loop-deletion,indvars<exits-only>"]);
}

#[test]
fn loops_fail_the_same_range_checks() {
    keep_their_meaning(loops::range_check, searched, 400, &["indvars", "loop-rotate,indvars,loop-unroll-full,adce"]);
}

#[test]
fn loops_count_the_same_in_integers_as_in_floats() {
    keep_their_meaning(loops::float_counter, searched, 150, &["indvars"]);
}

#[test]
fn strength_reduction_reaches_the_same_addresses() {
    keep_their_meaning(loops::strided, interpreted, 200, &["loop-reduce", "indvars,loop-reduce"]);
    keep_their_meaning(arrays::straight, interpreted, 60, &["indvars,loop-reduce"]);
}

#[test]
fn unrolled_loops_do_the_same() {
    let pipelines = ["loop-unroll", "loop-unroll<no-peeling;full-unroll-max=0;partial;runtime>,instcombine"];
    keep_their_meaning(arrays::straight, interpreted, 60, &pipelines);
    keep_their_meaning(arrays::branching, interpreted, 100, &pipelines);
    keep_their_meaning(loops::case, searched, 150, &["loop-unroll<partial;runtime;upperbound>"]);
}

#[test]
fn unswitched_loops_do_the_same() {
    let pipelines =
        ["simple-loop-unswitch<nontrivial>", "simple-loop-unswitch,loop-instsimplify,loop-simplifycfg", "default<O3>"];
    keep_their_meaning(arrays::branching, interpreted, 100, &pipelines);
}

#[test]
fn loops_leave_the_same_in_memory() {
    keep_their_meaning(arrays::straight, interpreted, 120, &["loop-idiom,loop-load-elim", "default<O2>"]);
}

#[test]
fn loops_count_the_same_bits() {
    keep_their_meaning(arrays::bit_count, searched, 150, &["loop-idiom", "loop-idiom,indvars,loop-deletion"]);
}

#[test]
fn implied_comparisons_are_decided_rightly() {
    keep_their_meaning(constraints::case, searched, 400, &["constraint-elimination"]);
    keep_their_meaning(constraints::in_loop, searched, 300, &["constraint-elimination"]);
}

#[test]
fn branches_and_memory_behave_the_same() {
    let everything =
        "simplifycfg<switch-to-lookup;switch-range-to-icmp;forward-switch-cond;hoist-common-insts;sink-common-insts>";
    let pipelines = [
        "gvn,memcpyopt,dse,licm",
        &format!("sroa,{everything}"),
        "sroa,jump-threading,correlated-propagation,sccp,adce",
        "sroa,reassociate,loop-rotate,licm,loop-deletion,loop-unroll-full,gvn,dse",
        "default<O2>",
    ];
    keep_their_meaning(branches::case, interpreted, 200, &pipelines);
}

fn valid(text: &str) -> Option<Module> {
    sloyd_text::parse(text).ok().filter(|module| sloyd_ir::verify(module).is_ok())
}

/// The valid modules with definitions in or below a folder, as they print.
fn originals(path: &Path) -> Vec<String> {
    let Ok(entries) = std::fs::read_dir(path) else {
        let text = std::fs::read_to_string(path).ok().filter(|_| path.extension().is_some_and(|end| end == "ll"));
        let module = text.and_then(|text| valid(&text)).filter(|module| module.functions().next().is_some());
        return module.iter().map(sloyd_text::print_to_string).collect();
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| originals(path)).collect()
}

/// Those that `SLOYD_ORIGINALS` names, or else those in a folder of the tests.
fn chosen_originals(own: &str) -> Vec<String> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(own);
    originals(&std::env::var_os("SLOYD_ORIGINALS").map_or(own, Into::into))
}

fn mutant(random: &mut Rng, originals: &[String]) -> Option<String> {
    let original = random.choice(originals)?;
    let (mut text, mut is_changed) = (mutants::excerpt(random, original)?, false);
    for _ in 0..random.u8(2..16) {
        if let Some(changed) = mutants::mutate(random, &text).filter(|changed| valid(changed).is_some()) {
            (text, is_changed) = (changed, true);
        }
    }
    is_changed.then_some(text)
}

/// What goes wrong when the passes run on the module.
fn fault(text: &str, passes: &str, compared: &Mutex<HashSet<[String; 2]>>, solvers: &SolverPool) -> Option<String> {
    let (mut module, settings) = (parse(text), Settings::default());
    let pipeline = Pipeline::parse(passes, &settings).unwrap();
    // These two are for targets on which a program can do less.
    let keeps_meaning = !["lower-atomic", "lower-invoke"].contains(&passes);
    let differences = Mutex::new(String::new());
    let compare: Observer<'_> = &|pass, before, after, _| {
        let [old, new] = [before, after].map(sloyd_text::print_function);
        // Most passes on loops start with the same canonical form, which is compared once.
        if keeps_meaning
            && compared.lock().unwrap().insert([old.clone(), new.clone()])
            && sloyd_ir::verify_function(after).is_ok()
            && let Some(difference) = search_within(MUTANT_TERMS, before, after, solvers)
        {
            *differences.lock().unwrap() += &format!("{pass} turned{old}into{new}{difference}\n");
        }
    };
    let options = RunOptions { verify_each: true, observer: Some(compare), ..RunOptions::default() };
    let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| pipeline.run(&mut module, &settings, options))) else {
        return Some("a panic".into());
    };
    let invalid = outcome.failure.map(|failure| failure.error).or_else(|| sloyd_ir::verify(&module).err());
    let is_meant_to_talk = passes.starts_with("print") || passes == "lint";
    let messages = differences.lock().unwrap().clone() + if is_meant_to_talk { "" } else { &outcome.report.messages };
    invalid.map(|error| error.message).or(Some(messages).filter(|messages| !messages.is_empty()))
}

#[test]
fn every_pass_is_right_on_mutants() {
    let originals = chosen_originals("cases");
    let solvers = SolverPool::new(SolverOptions { effort: 200_000, ..SolverOptions::find(None) });
    let pipelines: Vec<_> = PASSES.iter().map(|pass| pass.name).chain(["default<O2>"]).collect();
    let try_seed = |seed| {
        let text = mutant(&mut Rng::with_seed(seed), &originals)?;
        let compared = Mutex::default();
        let failed = pipelines.iter().find_map(|passes| Some((passes, fault(&text, passes, &compared, &solvers)?)));
        Some(failed.map(|(passes, fault)| format!("seed {seed}, {passes}: {fault}\nin {text}")))
    };
    let failed: Vec<_> = common::seeds(0..1000).into_par_iter().filter_map(try_seed).collect();
    assert!(failed.len() * 2 > common::seeds(0..1000).count(), "only {} mutants were valid", failed.len());
    let faults: Vec<String> = failed.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A function that it cannot compile is refused by name, with status 1.
#[test]
fn the_code_generator_compiles_or_refuses_mutants() {
    let originals = [chosen_originals("cases"), chosen_originals("machine_code/cases")];
    let try_seed = |seed: u64| {
        let random = &mut Rng::with_seed(seed);
        let text = mutant(random, &originals[seed as usize % 2])?;
        let level = pick(random, &["-O0", "-O2"]);
        let processor = pick(random, &["-mcpu=x86-64", "-mcpu=x86-64-v2", "-mcpu=x86-64-v3"]);
        let fixed = ["-mtriple=x86_64-linux-gnu", "-filetype=obj", "-verify-machineinstrs", "-o=/dev/null"];
        let ran =
            common::run("timeout", &[&["60", common::SLOYD, "llc", level, processor], &fixed[..]].concat(), &text);
        Some(match ran.status {
            Some(0) => Ok(true),
            Some(1) if !ran.err.contains("bug in Sloyd") && !ran.err.contains("register allocation") => Ok(false),
            status => Err(format!("seed {seed}, {level} {processor}: {status:?} {}\nin {text}", ran.err)),
        })
    };
    let results: Vec<_> = common::seeds(0..1500).into_par_iter().filter_map(try_seed).collect();
    let faults: Vec<&str> = results.iter().filter_map(|result| Some(result.as_ref().err()?.as_str())).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let compiled = results.iter().filter(|result| **result == Ok(true)).count();
    assert!(compiled * 2 > common::seeds(0..1500).count(), "only {compiled} mutants were compiled");
}
