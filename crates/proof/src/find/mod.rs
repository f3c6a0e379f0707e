//! Finding new rules in real code, by superoptimization.
//!
//! The small expressions of a program are [counted](harvest). For each common one, a [search] looks for a cheaper equal.
//! That rewrite is then [generalized](generalize) over its constants and widths, as far as the prover allows.

mod expr;
mod generalize;
mod harvest;
mod search;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sloyd_ir::Function;
use sloyd_rules::Rule;

use crate::solve::SolverPool;
use expr::Pattern;
pub use harvest::Census;

pub struct Found {
    pub rule: Rule,
    /// The rewrite that it was generalized from, with its types and constants.
    pub example: String,
}

impl Census {
    pub fn of<'a>(functions: impl ParallelIterator<Item = Function<'a>>) -> Self {
        functions.fold(Self::default, Self::with_function).reduce(Self::default, Self::merged)
    }

    /// Proved rules for the `most` commonest expressions, those with the smallest patterns first.
    pub fn rules<'a>(&'a self, most: usize, solvers: &SolverPool, progress: impl Fn() + Sync) -> Vec<Found> {
        let commonest = self.commonest(most);
        let mut found: Vec<Found> = Vec::new();
        let mut solved = FxHashSet::default();
        for size in 2..=harvest::MOST_OPERATIONS {
            let search = |&pattern: &&'a Pattern| {
                progress();
                // What has a smaller rule in it teaches nothing new.
                if self.parts_of(pattern).iter().any(|part| solved.contains(part)) {
                    return None;
                }
                Some((pattern, solvers.with(|solver| search::cheaper_equal(pattern, solver))?))
            };
            let patterns = commonest.par_iter().filter(|pattern| pattern.operations() == size);
            let mut rewrites: Vec<_> = patterns.filter_map(search).collect();
            solved.extend(rewrites.iter().map(|&(pattern, _)| pattern));
            // One general rule mostly serves all the constants of a shape.
            let mut shapes = FxHashSet::default();
            rewrites.retain(|(pattern, result)| shapes.insert(generalize::shape(pattern, result)));
            let rules = rewrites.par_iter().with_max_len(1).filter_map(|(pattern, result)| {
                solvers.with(|solver| generalize::proved_rule(pattern, result, solver))
            });
            found.extend(rules.collect::<Vec<_>>());
        }
        found
    }
}
