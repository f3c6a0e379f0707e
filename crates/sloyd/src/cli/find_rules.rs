//! `sloyd rules find`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use rayon::prelude::*;
use sloyd_ir::Module;
use sloyd_pipeline::{Analyses, Pipeline, RunOptions, Settings};
use sloyd_proof::find::{Census, Found};
use sloyd_proof::solve::{GaveUp, SolverPool};

use super::diagnostic::{Error, tell};
use super::input::Input;
use super::solver;
use super::threads::Threads;

/// Find rules that would improve these modules, and prove them
///
/// Takes the commonest expressions that -O2 leaves, searches for cheaper equals, and generalizes their constants and
/// widths. The output is a file of rules, those that fire most often first.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sloyd rules find app.bc lib.bc > my.rules
  sloyd opt -O2 --rules my.rules app.bc -o better.bc")]
pub struct Arguments {
    /// Modules of LLVM IR, as text or bitcode
    #[arg(required = true)]
    modules: Vec<PathBuf>,
    /// How many of the commonest expressions to try
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    most: usize,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    solver: solver::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    arguments.threads.start()?;
    let options = arguments.solver.for_rules();
    if options.program.is_none() {
        return Err(Error::new(GaveUp::NoSolver.to_string()));
    }
    let mut modules = arguments.modules.iter().map(|path| optimized(path)).collect::<Result<Vec<_>, _>>()?;
    let census = Census::of(modules.iter().flat_map(Module::functions).collect::<Vec<_>>().into_par_iter());
    let tried = census.len().min(arguments.most);
    let bar = ProgressBar::new(tried as u64);
    let found = census.rules(arguments.most, &SolverPool::new(options), || bar.inc(1));
    bar.finish_and_clear();

    let counts = firings(&found, &mut modules);
    let mut useful: Vec<_> = found.iter().filter_map(|found| Some((*counts.get(&found.rule.name)?, found))).collect();
    useful.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let entry = |&(count, found): &(usize, &Found)| {
        let times = if count == 1 { "once".into() } else { format!("{count} times") };
        format!("# Fires {times}, as in {}\n{}\n\n", found.example, found.rule.text)
    };
    super::print(useful.iter().map(entry).collect::<String>())?;
    tell(&format!("{} rules from {tried} of {} expressions\n", useful.len(), census.len()));
    Ok(())
}

fn optimized(path: &Path) -> Result<Module, Error> {
    let input = Input::open(path)?;
    let mut module = input.parse()?;
    input.verify(&mut module)?;
    let settings = Settings::default();
    let pipeline = Pipeline::parse("default<O2>", &settings).expect("it is a pipeline");
    if let Some(unsupported) = pipeline.cannot_lower(&module) {
        return Err(Error::new(format!("{}: {}", input.name, unsupported.message(&module.cx))));
    }
    pipeline.run(&mut module, &settings, RunOptions::default());
    Ok(module)
}

/// How often each rule fires when all are added. One that the combiner undoes without end is left out.
fn firings(found: &[Found], modules: &mut [Module]) -> BTreeMap<String, usize> {
    let mut options = sloyd_combine::Options::default();
    options.set_user_rules(&found.iter().map(|found| found.rule.clone()).collect::<Vec<_>>());
    options.trace = true;
    let combine = |mut editor: sloyd_ir::Editor<'_>| {
        let mut analyses = Analyses::default();
        analyses.start_pass(&editor);
        sloyd_combine::combine(&mut editor, &mut analyses, &options)
    };
    let (mut counts, mut cycles) = (BTreeMap::new(), String::new());
    for module in modules {
        for report in module.edit_all().into_par_iter().map(combine).collect::<Vec<_>>() {
            cycles.extend(report.cycle);
            for step in report.trace {
                *counts.entry(step.name).or_default() += 1;
            }
        }
    }
    counts.retain(|name, _| !cycles.contains(name));
    counts
}
