//! The options of every command that proves something.

use std::path::PathBuf;
use std::time::Duration;

use sloyd_proof::solve::SolverOptions;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Proving")]
#[group(id = "solver_arguments")]
pub struct Arguments {
    /// The SMT solver [default: z3, bitwuzla or cvc5 on PATH]
    #[arg(long, value_name = "PROGRAM")]
    solver: Option<PathBuf>,
    /// Use no solver: try all inputs where they are few, and otherwise only search for a counterexample
    #[arg(long, conflicts_with = "solver")]
    no_solver: bool,
    /// The work allowed for one query, in Z3's resource units [default: 20000000, 1000000 after each pass, 2000000 for rules]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    effort: Option<u32>,
    /// The time allowed for one query [default: 10 for functions, 120 for rules]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl Arguments {
    pub fn for_functions(&self) -> SolverOptions {
        self.applied_to(SolverOptions::find(self.solver.clone()))
    }

    pub fn for_passes(&self) -> SolverOptions {
        self.applied_to(SolverOptions { effort: 1_000_000, ..SolverOptions::find(self.solver.clone()) })
    }

    pub fn for_rules(&self) -> SolverOptions {
        self.applied_to(sloyd_proof::rules::solver_options(self.solver.clone()))
    }

    fn applied_to(&self, usual: SolverOptions) -> SolverOptions {
        SolverOptions {
            program: usual.program.filter(|_| !self.no_solver),
            effort: self.effort.map_or(usual.effort, u64::from),
            timeout: self.timeout.map_or(usual.timeout, |seconds| Duration::from_secs(seconds.into())),
        }
    }
}
