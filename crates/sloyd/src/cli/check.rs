//! `sloyd check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use sloyd_ir::{Function, Module};
use sloyd_proof::check::{self, ModulePair, Options, Subject, Verdict};
use sloyd_proof::solve::SolverPool;

use super::diagnostic::Error;
use super::input::Input;
use super::solver;
use super::status::{REFUTED, UNDECIDED};
use super::threads::Threads;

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
    #[command(flatten)]
    threads: Threads,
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
    /// How large the formula for one function may grow [default: 1000000, and 40000 after each pass]
    #[arg(long, value_name = "N")]
    max_terms: Option<u64>,
    /// Assume that no argument, byte of memory or result of a call is undef
    #[arg(long)]
    no_undef_inputs: bool,
    #[command(flatten)]
    pub solver: solver::Arguments,
}

impl Checking {
    pub fn options(&self, usual: Options) -> Options {
        let max_terms = self.max_terms.unwrap_or(usual.max_terms);
        Options { unroll: self.unroll, max_terms, undef_inputs: !self.no_undef_inputs, ..usual }
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    if arguments.before == Path::new("-") && arguments.after.as_ref() == Some(&arguments.before) {
        return Err(Error::new("only one of the modules can come from standard input"));
    }
    arguments.threads.start()?;
    let before = Loaded::new(&arguments.before)?;
    let after = arguments.after.as_deref().map(Loaded::new).transpose()?;
    let options = arguments.checking.options(Options::default());
    let solvers = SolverPool::new(arguments.checking.solver.for_functions());
    let (sources, verdicts) = match (&after, &arguments.function) {
        (None, _) => {
            let pair = [before.function("src")?, before.function("tgt")?];
            require_same_type(pair)?;
            let [source, target] = pair.map(|side| Subject::new(side).with_callees(|id| before.module.function(id)));
            (vec![pair[0]], vec![solvers.with(|solver| check::check_with_callees(&source, &target, options, solver))])
        }
        (Some(after), Some(name)) => {
            let source = before.function(name)?;
            require_same_type([source, after.function(name)?])?;
            (vec![source], vec![ModulePair::new(&before.module, &after.module).check_one(source.id, options, &solvers)])
        }
        (Some(after), None) => {
            let modules = ModulePair::new(&before.module, &after.module);
            let sources = all_sources(&before, after, &modules)?;
            let ids: Vec<_> = sources.iter().map(|source| source.id).collect();
            (sources, modules.check(&ids, options, &solvers))
        }
    };

    let tally = Tally::default();
    verdicts.iter().for_each(|verdict| tally.count(verdict));
    let mut text: String =
        sources.iter().zip(&verdicts).map(|(source, verdict)| describe(&name_of(*source), verdict)).collect();
    if sources.len() > 1 {
        text += &format!("{tally}\n");
    }
    super::print(text)?;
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

fn require_same_type([source, target]: [Function<'_>; 2]) -> Result<(), Error> {
    if check::have_same_type(source, target) {
        return Ok(());
    }
    let [old, new] =
        [source, target].map(|function| sloyd_text::type_to_string(function.cx, function.global().value_type));
    Err(Error::new(format!("{} has type {old}, but what should replace it has type {new}", name_of(source))))
}

/// The functions that are to be checked. One that no other module can call may be gone.
fn all_sources<'a>(before: &'a Loaded, after: &Loaded, modules: &ModulePair<'_>) -> Result<Vec<Function<'a>>, Error> {
    let has_target = |source: &Function<'_>| modules.target_of(source.id).is_some();
    let is_needed = |source: &Function<'_>| {
        use sloyd_ir::Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr};
        let linkage = source.global().linkage;
        has_target(source) || !(linkage.is_local() || matches!(linkage, AvailableExternally | LinkOnce | LinkOnceOdr))
    };
    let sources: Vec<_> = before.module.functions().filter(is_needed).collect();
    if !sources.iter().any(has_target) {
        return Err(Error::new(format!("no function is defined in both {} and {}", before.name, after.name)));
    }
    Ok(sources)
}

pub fn name_of(function: Function<'_>) -> String {
    format!("@{}", String::from_utf8_lossy(function.cx.global_name(function.id)))
}

pub fn describe(subject: &str, verdict: &Verdict) -> String {
    match verdict {
        Verdict::Proved => format!("{subject}: proved\n"),
        Verdict::Refuted(example) => format!("{subject}: refuted: {}\n{}\n", example.failure, example.details),
        Verdict::Undecided(reason) => format!("{subject}: undecided: {reason}\n"),
    }
}

/// How many are proved, refuted and undecided.
#[derive(Default)]
pub struct Tally([AtomicUsize; 3]);

impl Tally {
    pub fn count(&self, verdict: &Verdict) {
        let index = match verdict {
            Verdict::Proved => 0,
            Verdict::Refuted(_) => 1,
            Verdict::Undecided(_) => 2,
        };
        self.0[index].fetch_add(1, Ordering::Relaxed);
    }

    pub fn counts(&self) -> [usize; 3] {
        self.0.each_ref().map(|count| count.load(Ordering::Relaxed))
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [proved, refuted, undecided] = self.counts();
        write!(f, "{proved} proved, {refuted} refuted, {undecided} undecided")
    }
}
