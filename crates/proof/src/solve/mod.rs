//! Deciding formulas: by evaluation where that is enough, and otherwise by an SMT solver in another process.
//!
//! A solver is believed when it finds no model. A model that it does find is evaluated before it is believed.

mod integers;
mod outline;
mod polynomial;
mod process;
mod products;
mod propagate;
mod quantified;
mod search;
mod smtlib;
mod split;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustc_hash::FxHashMap;
use sloyd_semantics::Bits;

use crate::term::{Model, Program, Term, TermId};
use process::{Failure, Process};
pub use quantified::{Choice, Game, Openings};
pub use search::{guess, guess_among, sample};

#[derive(Debug)]
pub enum Answer {
    Satisfiable(Model),
    Unsatisfiable,
    Unknown(GaveUp),
}

/// Why a formula was not decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GaveUp {
    NoSolver,
    /// The formula is too hard for the limits.
    Limit,
    /// The solver could not be started, crashed or talked nonsense.
    Broken(String),
}

impl fmt::Display for GaveUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSolver => f.write_str(
                "a search found no counterexample, and a proof needs a solver: install z3 (`pip install z3-solver`), \
                 bitwuzla or cvc5, or name one with --solver",
            ),
            Self::Limit => f.write_str("the solver reached its limit"),
            Self::Broken(cause) => f.write_str(cause),
        }
    }
}

#[derive(Clone, Debug)]
pub struct SolverOptions {
    pub program: Option<PathBuf>,
    /// The work allowed for one query, in Z3's resource units, which do not depend on the machine or its load.
    pub effort: u64,
    /// The time allowed for one query: a backstop, and the only limit for other solvers.
    pub timeout: Duration,
}

impl SolverOptions {
    /// With the `named` program, or else the first known solver on `PATH`.
    pub fn find(named: Option<PathBuf>) -> Self {
        let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let on_path = |name: &str| {
            let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
            folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
        };
        let program = named.or_else(|| ["z3", "bitwuzla", "cvc5"].into_iter().find_map(on_path));
        Self { program, effort: 20_000_000, timeout: Duration::from_secs(10) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Z3,
    Cvc5,
    /// Reads standard SMT-LIB from its input with no arguments, as Bitwuzla does.
    Plain,
}

impl Dialect {
    fn of(program: &Path) -> Self {
        match program.file_name().unwrap_or_default().to_string_lossy() {
            name if name.contains("z3") => Self::Z3,
            name if name.contains("cvc5") => Self::Cvc5,
            _ => Self::Plain,
        }
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Z3 => &["-in", "-smt2"],
            Self::Cvc5 => &["--lang=smt2", "--fp-exp"],
            Self::Plain => &[],
        }
    }
}

/// Decides formulas one at a time. Its process starts when first needed, and serves many queries.
pub struct Solver {
    pub options: SolverOptions,
    process: Option<Process>,
    /// The answers of [`Self::refutes`].
    refuted: FxHashMap<TermId, Option<bool>>,
}

/// Solvers for threads to share, so that each does not start a process for each task.
pub struct SolverPool {
    options: SolverOptions,
    idle: Mutex<Vec<Solver>>,
}

impl SolverPool {
    pub fn new(options: SolverOptions) -> Self {
        Self { options, idle: Mutex::default() }
    }

    pub fn with<T>(&self, task: impl FnOnce(&mut Solver) -> T) -> T {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut solver = idle().pop().unwrap_or_else(|| Solver::new(self.options.clone()));
        let result = task(&mut solver);
        idle().push(solver);
        result
    }
}

/// The most effort for a formula that should be easy, and the samples that come before it.
const SMALL_EFFORT: u64 = 1_000_000;
const FIRST_GUESSES: u64 = 24;
const CHECK_SAT: &str = "(check-sat)\n";

/// Evaluations of a node that cost about as much as the easiest query.
const QUICK_SEARCH: u64 = 150_000;
/// Evaluations of a node to spend when there is nothing better: a second or two.
const LONG_SEARCH: u64 = 100_000_000;

impl Solver {
    pub fn new(options: SolverOptions) -> Self {
        Self { options, process: None, refuted: FxHashMap::default() }
    }

    /// So many inputs to sample, or fewer where the effort is set below that of a quick search.
    fn affordable(&self, tries: u64) -> u64 {
        tries * self.options.effort.min(QUICK_SEARCH) / QUICK_SEARCH
    }

    /// Whether some values of its symbols make `formula` true.
    pub fn satisfy(&mut self, formula: &Term) -> Answer {
        if let Some(answer) = search::exhaust(formula, QUICK_SEARCH) {
            return answer;
        }
        let size = formula.size() as u64;
        if let Some(model) = guess(formula, (QUICK_SEARCH / 8 / size).clamp(4, 200)) {
            return Answer::Satisfiable(model);
        }
        match outline::outline(formula).map(|outline| self.ask(&outline, &[])) {
            Some(Answer::Satisfiable(model)) if !model.holds(formula) => {}
            // The formula itself is no easier than an outline that is too hard.
            Some(answer) if !matches!(answer, Answer::Unknown(GaveUp::NoSolver)) => return answer,
            _ => {}
        }
        match self.ask(formula, &[]) {
            Answer::Unknown(GaveUp::Limit) => guess(formula, self.affordable(QUICK_SEARCH * 4 / size))
                .map_or(Answer::Unknown(GaveUp::Limit), Answer::Satisfiable),
            Answer::Unknown(GaveUp::NoSolver) => search::exhaust(formula, LONG_SEARCH)
                .or_else(|| guess(formula, LONG_SEARCH / 50 / size).map(Answer::Satisfiable))
                .unwrap_or(Answer::Unknown(GaveUp::NoSolver)),
            answer => answer,
        }
    }

    /// Whether a small formula, which is likely to come again, has no model. It gets little effort.
    pub fn refutes(&mut self, formula: &Term) -> Option<bool> {
        let Some(node) = formula.as_node() else { return Some(formula.is_false()) };
        if let Some(&known) = self.refuted.get(&node.id) {
            return known;
        }
        if guess(formula, FIRST_GUESSES).is_some() {
            return Some(false);
        }
        let case = propagate::Case::new(formula.clone()).propagated();
        let usual = self.options.effort;
        self.options.effort = usual.min(SMALL_EFFORT);
        let answer = match self.satisfy(&polynomial::normalize(&case.formula).formula) {
            Answer::Satisfiable(_) => Some(false),
            Answer::Unsatisfiable => Some(true),
            Answer::Unknown(_) => None,
        };
        self.options.effort = usual;
        self.refuted.insert(node.id, answer);
        answer
    }

    /// Puts `formula`, for all values of `universal`, to the solver itself.
    /// With such variables, a model holds only variables and has not been checked.
    pub(crate) fn ask(&mut self, formula: &Term, universal: &[Term]) -> Answer {
        if formula.known().is_some() {
            return if formula.is_true() { Answer::Satisfiable(Model::default()) } else { Answer::Unsatisfiable };
        }
        self.converse(formula, universal).unwrap_or_else(|reason| {
            // Its state is unknown now.
            self.process = None;
            Answer::Unknown(reason)
        })
    }

    /// Whether the solver finds that the formula has no model over the integers, and so none.
    fn refutes_over_integers(&mut self, formula: &Term, usual: integers::Reading) -> bool {
        let command = match self.dialect() {
            // By default it would first turn the integers back into bits.
            Ok(Dialect::Z3) => "(check-sat-using (then (using-params simplify :som true) solve-eqs smt))\n",
            Ok(Dialect::Cvc5) => CHECK_SAT,
            Ok(Dialect::Plain) | Err(_) => return false,
        };
        let reply = self.check_sat("QF_NIA", &(integers::script(formula, usual) + command));
        if !matches!(reply.as_deref(), Ok("sat" | "unsat" | "unknown")) {
            self.process = None;
        }
        reply.as_deref() == Ok("unsat")
    }

    fn dialect(&self) -> Result<Dialect, GaveUp> {
        self.options.program.as_deref().map(Dialect::of).ok_or(GaveUp::NoSolver)
    }

    fn check_sat(&mut self, logic: &str, commands: &str) -> Result<String, GaveUp> {
        let mut text = String::from("(reset)\n(set-option :produce-models true)\n");
        if self.dialect()? == Dialect::Z3 {
            // With its own timeout, it also stops if this process is killed.
            let (effort, timeout) = (self.options.effort.min(u32::MAX.into()), self.options.timeout.as_millis());
            text += &format!("(set-option :rlimit {effort})\n(set-option :timeout {})\n", timeout.min(1 << 31));
        }
        self.exchange(format!("{text}(set-logic {logic})\n{commands}"))
    }

    fn converse(&mut self, formula: &Term, universal: &[Term]) -> Result<Answer, GaveUp> {
        let script = smtlib::script(formula, universal, self.dialect()? == Dialect::Z3).ok_or(GaveUp::Limit)?;
        match self.check_sat(&script.logic, &(script.text + CHECK_SAT))?.as_str() {
            "unsat" => Ok(Answer::Unsatisfiable),
            "unknown" | "timeout" => Ok(Answer::Unknown(GaveUp::Limit)),
            "sat" => self.read_model(formula, universal, &script.symbols),
            other if other.contains("resource limit") || other.contains("canceled") => Err(GaveUp::Limit),
            other => Err(nonsense(other)),
        }
    }

    fn read_model(&mut self, formula: &Term, universal: &[Term], names: &[String]) -> Result<Answer, GaveUp> {
        let reply = if names.is_empty() { String::new() } else { self.exchange(get_value(names))? };
        let order = Term::postorder([formula], |_| true);
        let mut program = Program::new(&[formula]);
        let asked: Vec<_> = if universal.is_empty() {
            program.symbols().collect()
        } else {
            order.iter().filter(|x| x.is_variable() && !universal.contains(x)).filter_map(|x| x.as_node()).collect()
        };
        let values = smtlib::parse_values(&reply, asked.iter().map(|symbol| symbol.width));
        let mut values = values.ok_or_else(|| nonsense(&reply))?.into_iter();
        let mut next = || values.next().expect("one value was read for each symbol");
        let mut model = Model::default();
        if universal.is_empty() {
            program.run(|symbol, arguments| {
                let value = next();
                model.get_or_insert(symbol, arguments, || value)
            });
            if program.result(0).is_zero() {
                return Ok(Answer::Unknown(self.wrong_model(&order)));
            }
        } else {
            asked.iter().for_each(|symbol| drop(model.get_or_insert(symbol, &[], &mut next)));
        }
        Ok(Answer::Satisfiable(model))
    }

    fn wrong_model(&self, terms: &[&Term]) -> GaveUp {
        if terms.iter().any(|term| smtlib::is_approximated(term)) {
            return GaveUp::Limit;
        }
        GaveUp::Broken("the solver gave a model that does not satisfy the query".into())
    }

    fn exchange(&mut self, text: String) -> Result<String, GaveUp> {
        let program = self.options.program.as_ref().ok_or(GaveUp::NoSolver)?;
        let process = match &mut self.process {
            Some(process) => process,
            idle => idle.insert(Process::start(program, Dialect::of(program).arguments()).map_err(|error| {
                GaveUp::Broken(format!("the solver {} could not be started: {error}", program.display()))
            })?),
        };
        process.exchange(text, self.options.timeout + Duration::from_millis(500)).map_err(|failure| match failure {
            Failure::Late => GaveUp::Limit,
            Failure::Ended => GaveUp::Broken(format!("the solver {} ended without an answer", program.display())),
        })
    }
}

fn get_value(names: &[String]) -> String {
    format!("(get-value ({}))\n", names.join(" "))
}

fn nonsense(reply: &str) -> GaveUp {
    GaveUp::Broken(format!("the solver's answer makes no sense: {:?}", reply.chars().take(120).collect::<String>()))
}
