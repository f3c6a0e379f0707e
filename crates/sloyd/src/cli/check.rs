//! `sloyd check`, and the same check after each pass of `sloyd opt --check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use sloyd_ir::{Function, Module};
use sloyd_passes::Report;
use sloyd_proof::check::{self, Options, Verdict};
use sloyd_proof::solve::SolverPool;

use super::diagnostic::{Error, tell};
use super::input::Input;
use super::{output, solver};

pub const REFUTED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const UNDECIDED: u8 = 3;

/// Prove or refute that a transformation is right
///
/// With one file, checks that @tgt refines @src: that it does nothing which @src cannot. With two, checks each function
/// of the second against the function of the same name in the first.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 proved, 1 refuted, 2 bad input, 3 undecided.

Examples:
  sloyd check pair.ll
  sloyd check before.ll after.ll --function parse")]
pub struct Arguments {
    /// A module with @src and @tgt, or the module before the transformation; - is standard input
    before: PathBuf,
    /// The module after the transformation
    after: Option<PathBuf>,
    /// Check only this function of the two modules
    #[arg(long, value_name = "NAME", requires = "after")]
    function: Option<String>,
    /// How many functions to check at once [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    checking: Checking,
}

/// How functions are compared.
#[derive(clap::Args)]
#[command(next_help_heading = "Proving")]
pub struct Checking {
    /// How often loops may go round when they need not; a longer run is undecided
    #[arg(long, value_name = "N", default_value_t = Options::default().unroll)]
    unroll: u32,
    /// How large the formula for one function may grow; lower it to get through a whole program sooner
    #[arg(long, value_name = "N", default_value_t = Options::default().max_terms)]
    max_terms: u64,
    /// Assume that no argument, byte of memory or result of a call is undef
    #[arg(long)]
    no_undef_inputs: bool,
    #[command(flatten)]
    pub solver: solver::Arguments,
}

impl Checking {
    fn options(&self, is_local: bool) -> Options {
        Options { unroll: self.unroll, max_terms: self.max_terms, undef_inputs: !self.no_undef_inputs, is_local }
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    super::use_threads(arguments.threads.map_or(0, usize::from))?;
    let before = Loaded::new(&arguments.before)?;
    let after = arguments.after.as_deref().map(Loaded::new).transpose()?;
    let pairs = match (&after, &arguments.function) {
        (None, _) => vec![one_pair(before.function("src")?, before.function("tgt")?)?],
        (Some(after), Some(name)) => vec![one_pair(before.function(name)?, after.function(name)?)?],
        (Some(after), None) => all_pairs(&before, after)?,
    };
    let (options, solvers) =
        (arguments.checking.options(false), SolverPool::new(arguments.checking.solver.for_functions()));
    let judge = |&(source, target): &Pair<'_>| match target {
        Some(target) => solvers.with(|solver| check::check(source, target, options, solver)),
        None => Verdict::Undecided("the second module does not define it".into()),
    };
    let verdicts: Vec<_> = pairs.par_iter().with_max_len(1).map(judge).collect();

    let tally = Tally::default();
    verdicts.iter().for_each(|verdict| tally.count(verdict));
    let mut text: String =
        pairs.iter().zip(&verdicts).map(|((source, _), verdict)| describe(&name_of(*source), verdict)).collect();
    if pairs.len() > 1 {
        text += &format!("{tally}\n");
    }
    output::write(Path::new("-"), |out| out.write_all(text.as_bytes()))?;
    Ok(match tally.counts() {
        [_, (1..), _] => REFUTED.into(),
        [_, _, (1..)] => UNDECIDED.into(),
        _ => ExitCode::SUCCESS,
    })
}

struct Loaded {
    name: String,
    module: Module,
}

impl Loaded {
    fn new(path: &Path) -> Result<Self, Error> {
        let input = Input::open(path)?;
        let mut module = input.parse()?;
        input.verify(&mut module)?;
        Ok(Self { name: input.name, module })
    }

    fn find(&self, name: impl AsRef<[u8]>) -> Option<Function<'_>> {
        self.module.function(self.module.cx.find_global(name)?)
    }

    fn function(&self, name: &str) -> Result<Function<'_>, Error> {
        let name = name.strip_prefix('@').unwrap_or(name);
        self.find(name).ok_or_else(|| Error::new(format!("{} defines no function @{name}", self.name)))
    }
}

/// A source, and its target if there is one.
type Pair<'a> = (Function<'a>, Option<Function<'a>>);

fn one_pair<'a>(source: Function<'a>, target: Function<'a>) -> Result<Pair<'a>, Error> {
    if check::have_same_type(source, target) {
        return Ok((source, Some(target)));
    }
    let [old, new] =
        [source, target].map(|function| sloyd_text::type_to_string(function.cx, function.global().value_type));
    Err(Error::new(format!("{} has type {old}, but what should replace it has type {new}", name_of(source))))
}

/// A function that no other module can call may be gone. Those without names are matched in order.
fn all_pairs<'a>(before: &'a Loaded, after: &'a Loaded) -> Result<Vec<Pair<'a>>, Error> {
    let mut unnamed = after.module.functions().filter(|function| function.global().name.is_none());
    let pair = |source: Function<'a>| match source.cx.global_name(source.id) {
        b"" => (source, unnamed.next()),
        name => (source, after.find(name)),
    };
    let is_needed = |(source, target): &Pair<'_>| {
        use sloyd_ir::Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr};
        let linkage = source.global().linkage;
        target.is_some() || !(linkage.is_local() || matches!(linkage, AvailableExternally | LinkOnce | LinkOnceOdr))
    };
    let pairs: Vec<_> = before.module.functions().map(pair).filter(is_needed).collect();
    if pairs.iter().all(|(_, target)| target.is_none()) {
        return Err(Error::new(format!("no function is defined in both {} and {}", before.name, after.name)));
    }
    Ok(pairs)
}

fn name_of(function: Function<'_>) -> String {
    format!("@{}", String::from_utf8_lossy(function.cx.global_name(function.id)))
}

fn describe(subject: &str, verdict: &Verdict) -> String {
    match verdict {
        Verdict::Proved => format!("{subject}: proved\n"),
        Verdict::Refuted(example) => format!("{subject}: refuted: {}\n{}\n", example.failure, example.details),
        Verdict::Undecided(reason) => format!("{subject}: undecided: {reason}\n"),
    }
}

/// How many are proved, refuted and undecided.
#[derive(Default)]
struct Tally([AtomicUsize; 3]);

impl Tally {
    fn count(&self, verdict: &Verdict) {
        let index = match verdict {
            Verdict::Proved => 0,
            Verdict::Refuted(_) => 1,
            Verdict::Undecided(_) => 2,
        };
        self.0[index].fetch_add(1, Ordering::Relaxed);
    }

    fn counts(&self) -> [usize; 3] {
        self.0.each_ref().map(|count| count.load(Ordering::Relaxed))
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [proved, refuted, undecided] = self.counts();
        write!(f, "{proved} proved, {refuted} refuted, {undecided} undecided")
    }
}

/// Checks what function passes do, as they do it.
pub struct PassChecker {
    options: Options,
    solvers: SolverPool,
    tally: Tally,
}

impl PassChecker {
    pub fn new(checking: &Checking) -> Self {
        Self {
            options: checking.options(true),
            solvers: SolverPool::new(checking.solver.for_functions()),
            tally: Tally::default(),
        }
    }

    pub fn observer(&self) -> impl Fn(&'static str, Function<'_>, Function<'_>, &mut Report) + Sync {
        |pass, before, after, report| self.observe(pass, before, after, report)
    }

    fn observe(&self, pass: &str, before: Function<'_>, after: Function<'_>, report: &mut Report) {
        let verdict = match sloyd_ir::verify_function(after) {
            Ok(()) => self.solvers.with(|solver| check::check(before, after, self.options, solver)),
            Err(error) => Verdict::Undecided(format!("the result is not valid IR: {}", error.message)),
        };
        self.tally.count(&verdict);
        if !matches!(verdict, Verdict::Proved) {
            report.messages += &describe(&format!("{pass} on {}", name_of(before)), &verdict);
        }
        if let Verdict::Refuted(_) = verdict {
            let [old, new] = [before, after].map(sloyd_text::print_function);
            report.messages += &format!("before {pass}:\n{}\nafter {pass}:\n{}\n", old.trim(), new.trim());
        }
    }

    /// Sums up. It is an error if anything was refuted.
    pub fn finish(&self) -> Result<(), Error> {
        tell(&format!("check: {}\n", self.tally));
        match self.tally.counts() {
            [_, (1..), _] => Err(Error::new("a pass changed what a function does, so no output was written")),
            _ => Ok(()),
        }
    }
}
