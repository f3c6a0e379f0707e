//! `sloyd rules`: prove, lint, list, show and find rewrite rules.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use sloyd_combine::RULE_FILES;
use sloyd_proof::rules::{self, Record, Report, Unproved};
use sloyd_rules::Rule;

use super::diagnostic::{Error, tell};
use super::proof_cache::{Cache, known_proofs, proofs_in, read_record};
use super::status::{REFUTED, UNDECIDED};
use super::threads::Threads;
use super::{find_rules, output, print, solver, text_file, unreachable_rules};

/// Prove, lint, list, show and find rewrite rules
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Prove(Prove),
    Find(find_rules::Arguments),
    /// Find rules that shadow or undo others, or never fire; exit status 1 if there are any
    Lint {
        /// Rule files, which are tried before the built-in rules and are compared with them too
        files: Vec<PathBuf>,
    },
    /// List each rule with its place and the types at which it is proved
    List {
        /// Rule files [default: the built-in rules]
        files: Vec<PathBuf>,
    },
    /// Show a rule's text, its place and the types at which it is proved
    Show {
        name: String,
        /// Rule files to look in [default: the built-in rules]
        files: Vec<PathBuf>,
    },
}

/// Prove that rules are right and that they can fire
///
/// A finished proof is remembered, by a hash of the rule and of the semantics, so only what has changed is proved again.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 all proved, 1 some rule is wrong or can never fire, 2 bad input, 3 undecided.")]
struct Prove {
    /// Rule files [default: the built-in rules]
    files: Vec<PathBuf>,
    /// Prove only the rule of this name; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Prove again what has been proved before
    #[arg(long)]
    fresh: bool,
    /// Write the proofs of exactly these rules to this file, to be committed. Those already in it are not redone
    #[arg(long, value_name = "FILE", conflicts_with = "only")]
    record: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    solver: solver::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let text = match &arguments.command {
        Command::Prove(prove) => return prove.run(),
        Command::Find(find) => return find_rules::run(find).map(|()| ExitCode::SUCCESS),
        Command::Lint { files } => return lint(files),
        Command::List { files } => {
            let (rules, record) = (load(files)?, known_proofs());
            rules
                .par_iter()
                .map(|rule| format!("{}\t{}\t{}\n", rule.name, rule.place, coverage(rule, &record)))
                .collect()
        }
        Command::Show { name, files } => {
            let rules = load(files)?;
            let rule = find(&rules, name)?;
            format!("{}\n{}\n{}\n", rule.place, rule.text, coverage(rule, &known_proofs()))
        }
    };
    print(&text).map(|()| ExitCode::SUCCESS)
}

fn lint(files: &[PathBuf]) -> Result<ExitCode, Error> {
    let own = if files.is_empty() { Vec::new() } else { load(files)? };
    let unreachable: String = own.par_iter().filter_map(unreachable_rules::complaint).collect();
    let rules = [own, load(&[])?].concat();
    let report =
        sloyd_rules::overlaps(&rules).iter().map(|overlap| format!("{overlap}\n")).collect::<String>() + &unreachable;
    print(&report).map(|()| if report.is_empty() { ExitCode::SUCCESS } else { REFUTED.into() })
}

fn coverage<'a>(rule: &Rule, record: &'a Record) -> &'a str {
    record.coverage(rules::fingerprint(rule)).unwrap_or("not proved")
}

fn find<'a>(rules: &'a [Rule], name: &str) -> Result<&'a Rule, Error> {
    rules.iter().find(|rule| rule.name == name).ok_or_else(|| {
        let distance = |rule: &&Rule| strsim::levenshtein(&rule.name, name);
        let nearest = rules.iter().min_by_key(distance).filter(|rule| 2 * distance(rule) <= name.len());
        let hint = nearest.map_or(String::new(), |rule| format!("; the nearest is `{}`", rule.name));
        Error::new(format!("there is no rule called `{name}`{hint}"))
    })
}

/// The rules of these files, or the built-in ones if there are no files.
pub fn load(files: &[PathBuf]) -> Result<Vec<Rule>, Error> {
    const EXPECTED: &str = "a file of rules";
    let read = |path: &PathBuf| text_file::read(path, EXPECTED).map(|text| (text_file::name_of(path), text));
    let mut sources = files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    if files.is_empty() {
        sources.extend(RULE_FILES.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())));
    }
    let parse = |(name, text): &(String, String)| {
        sloyd_rules::parse(name, text)
            .map_err(|error| text_file::with_guess(Error::finished(error), name, text, EXPECTED))
    };
    Ok(sources.iter().map(parse).collect::<Result<Vec<_>, _>>()?.concat())
}

impl Prove {
    fn run(&self) -> Result<ExitCode, Error> {
        self.threads.start()?;
        let mut rules = load(&self.files)?;
        if !self.only.is_empty() {
            rules = self.only.iter().map(|name| find(&rules, name).cloned()).collect::<Result<_, _>>()?;
        }
        let mut known = known_proofs();
        if let Some(path) = self.record.as_deref().filter(|path| path.exists()) {
            known.merge(read_record(path)?);
        }
        let reports = prove(&rules, &if self.fresh { Record::default() } else { known }, &self.solver);
        if let Some(path) = &self.record {
            output::write(path, |out| write!(out, "{}", proofs_in(&rules, &reports)))?;
        }
        let proved = reports.iter().filter(|report| report.outcome.is_ok()).count();
        let recorded = reports.iter().filter(|report| report.was_recorded).count();
        let summary = format!("{proved} of {} rules proved, {recorded} of them earlier\n", rules.len());
        print(failures(&rules, &reports) + &summary)?;
        let is_wrong = |report: &Report| matches!(report.outcome, Err(Unproved::Refuted(_) | Unproved::NeverFires(_)));
        Ok(match () {
            () if reports.iter().any(is_wrong) => REFUTED.into(),
            () if proved < rules.len() => UNDECIDED.into(),
            () => ExitCode::SUCCESS,
        })
    }
}

/// For `sloyd opt --rules`: an error unless every rule is proved.
pub fn require_proofs(rules: &[Rule], solver: &solver::Arguments, way_around: &str) -> Result<(), Error> {
    let failures = failures(rules, &prove(rules, &known_proofs(), solver));
    if failures.is_empty() {
        return Ok(());
    }
    tell(&failures);
    Err(Error::new(format!("only proved rules are used, unless {way_around}")))
}

/// Proves what is not `known`, and remembers it.
fn prove(rules: &[Rule], known: &Record, solver: &solver::Arguments) -> Vec<Report> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}").expect("a valid template");
    let bar = ProgressBar::new(rules.len() as u64).with_style(style);
    let cache = Cache::open();
    let reports = rules::prove_all(rules, known, &solver.for_rules(), |rule, report| {
        bar.set_message(rule.name.clone());
        bar.inc(1);
        if let (Some(cache), false) = (&cache, report.was_recorded) {
            cache.remember(rule, report);
        }
    });
    bar.finish_and_clear();
    reports
}

fn failures(rules: &[Rule], reports: &[Report]) -> String {
    let failed = rules.iter().zip(reports).filter_map(|(rule, report)| Some((rule, report.outcome.as_ref().err()?)));
    failed.map(|(rule, reason)| format!("{}: error: `{}` {reason}\n", rule.place, rule.name)).collect()
}
