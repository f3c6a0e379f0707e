//! `sloyd opt --check`: the check of `sloyd check`, after each pass.

use sloyd_ir::Function;
use sloyd_passes::Report;
use sloyd_proof::check::{self, Options, Verdict};
use sloyd_proof::solve::SolverPool;

use super::check::{Checking, Tally, describe, name_of};
use super::diagnostic::{Error, tell};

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
