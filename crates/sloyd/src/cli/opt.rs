//! `sloyd opt`: read, verify, run passes, write.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::ArgGroup;
use clap::builder::BoolishValueParser;
use sloyd_ir::{Arch, DataLayout, Module, Triple};
use sloyd_pipeline::{AfterPass, BeforePass, Failure, Gate, Outcome, PASSES, Pipeline, RunOptions, Settings, Tuning};

use super::check::Checking;
use super::diagnostic::{Error, tell};
use super::input::Input;
use super::output::Format;
use super::pass_checker::PassChecker;
use super::processor::feature_list;
use super::public_api::PublicApi;
use super::remarks::Remarks;
use super::threads::Threads;
use super::watching::Watching;
use super::{HOW_TO_REPORT, output, rules};

/// Optimize a module of LLVM IR, as `opt` does
///
/// Reads textual IR or bitcode, verifies it, runs the passes on all cores and writes the result. Options may be written
/// with one dash or two. The output is the same at any number of threads.
#[derive(clap::Args)]
#[command(after_help = examples_and_passes(), args_override_self = true)]
#[command(groups = [
    ArgGroup::new("for_check").args(["unroll", "max_terms", "no_undef_inputs"]).multiple(true).requires("check"),
    ArgGroup::new("for_proofs").args(["solver", "no_solver", "effort", "timeout"]).multiple(true).requires("proofs"),
    ArgGroup::new("proofs").args(["check", "rules"]).multiple(true),
])]
pub struct Arguments {
    /// The module to read; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; - is standard output. A file is replaced whole or not at all
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write textual IR, not bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Allow binary output on a terminal
    #[arg(short)]
    force: bool,
    /// The passes to run, such as mem2reg,instcombine or 'function(dce,verify)'
    #[arg(short, long, value_name = "PIPELINE", default_value = "", hide_default_value = true)]
    passes: String,
    /// Run a whole optimizer: -O2 is -passes='default<O2>'
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], conflicts_with = "passes")]
    levels: Vec<String>,
    /// Remove debug information before the passes run
    #[arg(long)]
    strip_debug: bool,
    /// What a callee may cost to be inlined, in place of the level's 225
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    inline_threshold: Option<i32>,
    /// The alias analyses to use: default, or a list that has basic-aa
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "default", hide_default_value = true,
        value_parser = ["default", "basic-aa", "tbaa", "scoped-noalias-aa", "globals-aa"])]
    aa_pipeline: Vec<String>,
    #[command(flatten)]
    threads: Threads,

    /// Add the rewrite rules of this file to instcombine and instsimplify, once they are proved; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Your own rules")]
    rules: Vec<PathBuf>,
    /// Use those rules without proving them
    #[arg(long, requires = "rules", help_heading = "Your own rules")]
    trust_rules: bool,

    /// Replace the module's target triple
    #[arg(long, value_name = "TRIPLE", help_heading = "Target")]
    mtriple: Option<String>,
    /// Set "target-cpu" on functions that have none
    #[arg(long, value_name = "CPU", help_heading = "Target")]
    mcpu: Option<String>,
    /// Add to every function's "target-features", such as +avx2,-sse4a
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Target")]
    mattr: Vec<String>,
    /// How the code will be linked. No pass depends on it
    #[arg(long, value_name = "MODEL", value_parser = ["static", "pic", "dynamic-no-pic"], help_heading = "Target")]
    relocation_model: Option<String>,
    /// Replace the module's data layout
    #[arg(long, value_name = "LAYOUT", value_parser = |text: &str| DataLayout::parse(text).map(|_| text.to_owned()), help_heading = "Target")]
    data_layout: Option<String>,

    /// With =false, vectorize only the loops that a pragma asks for
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true",
        value_parser = BoolishValueParser::new(), help_heading = "Loops and vectors")]
    vectorize_loops: Option<bool>,
    /// With =false, make no vectors of straight-line code
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true",
        value_parser = BoolishValueParser::new(), help_heading = "Loops and vectors")]
    vectorize_slp: Option<bool>,
    /// With =false, exchange no loops
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true",
        value_parser = BoolishValueParser::new(), help_heading = "Loops and vectors")]
    enable_loopinterchange: Option<bool>,
    /// Unroll and interleave only the loops that a pragma asks for
    #[arg(long, help_heading = "Loops and vectors")]
    disable_loop_unrolling: bool,
    /// Unroll by this factor each innermost loop that has no pragma
    #[arg(long, value_name = "N", help_heading = "Loops and vectors")]
    unroll_count: Option<u64>,

    #[command(flatten)]
    public_api: PublicApi,

    /// Write no module
    #[arg(long, help_heading = "Looking inside")]
    disable_output: bool,
    /// Verify neither the input nor the result. Passes may fail on a module that is not well formed
    #[arg(long, help_heading = "Looking inside")]
    disable_verify: bool,
    /// Verify after every pass, to find the one at fault
    #[arg(long, help_heading = "Looking inside")]
    verify_each: bool,
    /// Show on standard error where the time went
    #[arg(long, help_heading = "Looking inside")]
    time_passes: bool,
    /// Show on standard error what the passes did
    #[arg(long, help_heading = "Looking inside")]
    stats: bool,
    /// Show on standard error each rewrite of instcombine and instsimplify, and the rule that made it
    #[arg(long, help_heading = "Looking inside")]
    print_rules: bool,
    /// Make only the first N such rewrites, on one thread. Bisect N to find the one that changes a program
    #[arg(long, value_name = "N", help_heading = "Looking inside")]
    rewrite_limit: Option<u64>,
    /// Write the pipeline to standard output, with its groups and levels spelled out, and do nothing else
    #[arg(long, help_heading = "Looking inside")]
    print_pipeline_passes: bool,
    /// Write the names of all passes to standard output, and do nothing else
    #[arg(long, help_heading = "Looking inside")]
    print_passes: bool,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    remarks: Remarks,

    /// Prove or refute each change that a pass makes to a function. A refutation is an error
    #[arg(long, help_heading = "Proving")]
    check: bool,
    #[command(flatten)]
    checking: Checking,
}

impl Arguments {
    fn pipeline_text(&self) -> Result<String, Error> {
        let Some(level) = self.levels.first() else { return Ok(self.passes.clone()) };
        match self.levels.iter().find(|&other| other != level) {
            Some(other) => Err(Error::new(format!("-O{level} and -O{other} exclude each other"))),
            None => Ok(format!("default<O{level}>")),
        }
    }
}

fn examples_and_passes() -> String {
    let passes: String = PASSES.iter().map(|pass| format!("  {}\n          {}\n", pass.name, pass.summary)).collect();
    format!(
        "Passes:\n{passes}
Examples:
  sloyd opt -O2 in.bc -o out.bc
  sloyd opt -S -passes=mem2reg,instcombine in.ll -o out.ll
  sloyd opt -disable-output in.ll              (only check that it is well formed)
  clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c -o - | sloyd opt -S -p mem2reg"
    )
}

/// The time by the clock of each phase.
struct Stopwatch {
    last: Instant,
    laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    fn lap(&mut self, phase: &'static str) {
        self.laps.push((phase, std::mem::replace(&mut self.last, Instant::now()).elapsed()));
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let mut watch = Stopwatch { last: Instant::now(), laps: Vec::new() };
    if arguments.print_passes {
        let names: String = PASSES.iter().map(|pass| format!("  {}\n", pass.name)).collect();
        return super::print(format!("Passes:\n{names}")).map(|()| ExitCode::SUCCESS);
    }
    let mut settings = Settings::default();
    (settings.inline_threshold, settings.unroll_count) = (arguments.inline_threshold, arguments.unroll_count);
    (settings.print_rules, settings.combine.limit) = (arguments.print_rules, arguments.rewrite_limit);
    settings.tuning = Tuning {
        vectorizes_loops: arguments.vectorize_loops != Some(false),
        vectorizes_straight_lines: arguments.vectorize_slp != Some(false),
        unrolls_loops: !arguments.disable_loop_unrolling,
        interchanges_loops: arguments.enable_loopinterchange != Some(false),
    };
    settings.public_api = Some(arguments.public_api.filter()?);
    settings.wants_remarks = arguments.remarks.are_wanted();
    settings.combine.trace = arguments.print_rules || arguments.remarks.are_wanted();
    let passes = arguments.pipeline_text()?;
    let pipeline = Pipeline::parse(&passes, &settings)
        .map_err(|error| Error::at("-passes", passes.as_bytes(), error.offset, &error.message))?;
    if arguments.print_pipeline_passes {
        return super::print(format!("{pipeline}\n")).map(|()| ExitCode::SUCCESS);
    }
    let format = if arguments.text { Format::Text } else { Format::Bitcode };
    if !arguments.disable_output && !arguments.force {
        output::refuse_terminal(&arguments.output, format)?;
    }
    let mut module = load(arguments, &mut watch)?;
    if let Some(unsupported) = pipeline.cannot_lower(&module) {
        return Err(Error::new(format!(
            "{}. Run this first:\n  opt -passes='coro-early,cgscc(coro-split),coro-cleanup'",
            unsupported.message(&module.cx)
        )));
    }
    if !arguments.rules.is_empty() {
        let own = rules::load(&arguments.rules)?;
        if !arguments.trust_rules {
            rules::require_proofs(&own, &arguments.checking.solver, "--trust-rules is given")?;
        }
        settings.combine.set_user_rules(&own);
        watch.lap("rules");
    }
    let checker = arguments.check.then(|| PassChecker::new(&arguments.checking));
    let observer = checker.as_ref().map(PassChecker::observer);
    let watcher = arguments.watching.start(&module, pipeline.len());
    let after_pass: AfterPass<'_> =
        &|pass, function, changed, report| watcher.after_pass(pass, function, changed, report);
    let before_pass: BeforePass<'_> = &|pass, subject, report| watcher.before_pass(pass, subject, report);
    let gate: Gate<'_> = &|pass, function| watcher.may_run(pass, function);
    let options = RunOptions {
        before_pass: watcher.is_watching_before().then_some(before_pass),
        after_pass: watcher.is_watching().then_some(after_pass),
        gate: arguments.watching.opt_bisect_limit.map(|_| gate),
        verify: !arguments.disable_verify,
        verify_each: arguments.verify_each,
        time_passes: arguments.time_passes,
        observer: observer.as_ref().map(|observer| observer as _),
        interprocedural: checker.as_ref().map(|checker| checker as _),
    };
    let outcome = pipeline.run(&mut module, &settings, options);
    watcher.finish();
    watch.lap("passes");
    tell(&outcome.report.messages);
    if let Some(failure) = &outcome.failure {
        return Err(describe(&module, failure));
    }
    checker.as_ref().map_or(Ok(()), PassChecker::finish)?;
    for (name, contents) in &outcome.report.files {
        tell(&format!("Writing '{name}'...\n"));
        output::write(Path::new(name), |out| out.write_all(contents.as_bytes()))?;
    }
    arguments.remarks.emit(&module.cx, &outcome.report.remarks)?;
    if !arguments.disable_output {
        output::write_module(&arguments.output, &module, format)?;
        watch.lap("write");
    }
    tell(&summary(arguments, &outcome, &watch));
    // The process is about to end, and freeing a large module takes as long as printing it.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}

fn load(arguments: &Arguments, watch: &mut Stopwatch) -> Result<Module, Error> {
    let mut input = Input::open(&arguments.input)?;
    let is_counted = arguments.rewrite_limit.is_some() || arguments.watching.opt_bisect_limit.is_some();
    // A proof is long work however small the input.
    let for_proofs = (arguments.check || !arguments.rules.is_empty()).then_some(0);
    input.start_threads(if is_counted { Some(1) } else { arguments.threads.count.or(for_proofs) })?;
    input.options.triple = arguments.mtriple.as_deref().map(Triple::normalized);
    input.options.layout.clone_from(&arguments.data_layout);
    let mut module = input.parse()?;
    watch.lap("read");
    let triple = &module.cx.triple;
    if triple.arch() == Arch::Unknown && !matches!(triple.arch_name(), "" | "unknown") {
        return Err(Error::new(format!(
            "{}: the target triple '{}' names no known architecture",
            input.name,
            triple.as_str()
        )));
    }
    if !arguments.disable_verify {
        input.verify(&mut module)?;
        watch.lap("verify");
    }
    if arguments.strip_debug {
        sloyd_ir::strip_debug_info(&mut module);
    }
    let lacks = |analysis: &str| !arguments.aa_pipeline.iter().any(|name| name == analysis || name == "default");
    if lacks("basic-aa") {
        return Err(Error::new("-aa-pipeline needs basic-aa, which Sloyd cannot do without"));
    }
    (module.cx.ignores_type_tags, module.cx.ignores_alias_scopes) = (lacks("tbaa"), lacks("scoped-noalias-aa"));
    if arguments.mcpu.is_some() || !arguments.mattr.is_empty() {
        sloyd_transform::set_processor(&mut module, arguments.mcpu.as_deref(), &feature_list(&arguments.mattr));
    }
    input.release();
    Ok(module)
}

pub fn describe(module: &Module, failure: &Failure) -> Error {
    let text = super::input::describe(module, &failure.error);
    match &failure.after[..] {
        [] => Error::new(text),
        passes => Error::new(format!(
            "invalid IR after {}, {text}\nIf the input was valid, this is a bug in Sloyd. {HOW_TO_REPORT}",
            passes.join(", ")
        )),
    }
}

fn summary(arguments: &Arguments, outcome: &Outcome, watch: &Stopwatch) -> String {
    let mut text = String::new();
    if arguments.stats {
        text.push_str("Statistics:\n");
        outcome
            .report
            .statistics
            .iter()
            .for_each(|((pass, what), count)| _ = writeln!(text, "{count:>10} {pass} - {what}"));
    }
    if arguments.time_passes {
        let passes = outcome.times.iter().map(|(&pass, &time)| (pass, time)).collect();
        for (title, rows) in [("Time by the clock:", &watch.laps), ("Time in each pass, summed over threads:", &passes)]
        {
            _ = writeln!(text, "{title}");
            rows.iter().for_each(|(name, time)| _ = writeln!(text, "{:>10.2} ms {name}", time.as_secs_f64() * 1e3));
        }
    }
    text
}
