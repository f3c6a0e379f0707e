//! Proving rewrite rules.
//!
//! Each case of a rule is proved at a ladder of types. Where the solver gives out, wider types are tested instead and
//! the record says so. Giving out at 4 bits or fewer, or wherever the rule can fire, is a failure to prove.

mod claim;
mod counterexample;
mod coverage;
mod instance;
mod pointer;
mod record;
mod typing;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rayon::prelude::*;
use sloyd_ir::{Opcode, Type};
use sloyd_rules::{Case, NodeKind, Rule};
use sloyd_semantics::{Bits, Sort};

use crate::solve::{Answer, Game, GaveUp, Openings, Solver, SolverOptions, SolverPool};
use crate::term::{Digest, Model, Term};
use claim::Claim;
use coverage::{Coverage, SortKey};
pub use instance::instances;
pub use record::{Fingerprint, Record};
use typing::Typing;

/// Raise this when a change to the solver's input or to this module's procedure could change a verdict. Changes to the
/// semantics need no such care: they change the formulas, which are hashed.
const PROCEDURE: u32 = 1;

/// The widest integers at which a rule must be proved, not just tested.
const REQUIRED_WIDTH: u32 = 4;
/// The typings are proved in batches, by their widest type.
const TIERS: [u32; 5] = [REQUIRED_WIDTH, 8, 16, 32, Type::MAX_INT_WIDTH];

/// Samples for types that are beyond a proof: more where the solver gave out, since less is known there.
const TESTS: u64 = 400;
const TESTS_AFTER_GIVING_OUT: u64 = 8000;

/// Why a rule has no proof.
#[derive(Clone, Debug)]
pub enum Unproved {
    /// With a counterexample.
    Refuted(String),
    NeverFires(String),
    Undecided(String),
}

impl fmt::Display for Unproved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refuted(text) => write!(f, "is wrong{text}"),
            Self::NeverFires(text) => write!(f, "can never fire{text}"),
            Self::Undecided(text) => write!(f, "is undecided{text}"),
        }
    }
}

/// A hash of everything that a proof of this rule shows: its formulas at each type, and so the semantics too.
pub fn fingerprint(rule: &Rule) -> Fingerprint {
    let of_claim = |claim: Claim| {
        let choices: Vec<_> = claim.choices.iter().map(|choice| &choice.variable).collect();
        Digest::of((claim.failure(), &claim.applies, choices))
    };
    let of_case = |case: &Case| -> Vec<_> {
        let typings = typing::to_prove(case).into_iter().chain(typing::to_test(case));
        typings.map(|typing| (of_claim(Claim::new(case, &typing)), typing)).collect()
    };
    Fingerprint(Digest::of((PROCEDURE, rule.cases.iter().map(of_case).collect::<Vec<_>>())))
}

/// The usual limits for rules: about half a second's work for a query, and so much time that only the work counts.
pub fn solver_options(program: Option<PathBuf>) -> SolverOptions {
    SolverOptions { effort: 2_000_000, timeout: Duration::from_secs(120), ..SolverOptions::find(program) }
}

/// What came of one rule.
pub struct Report {
    pub fingerprint: Fingerprint,
    /// The types at which it is proved.
    pub outcome: Result<String, Unproved>,
    pub was_recorded: bool,
}

/// Proves, on the current thread pool, the rules that are not in `record`. Calls `progress` as each is finished.
pub fn prove_all(
    rules: &[Rule],
    record: &Record,
    options: &SolverOptions,
    progress: impl Fn(&Rule, &Report) + Sync,
) -> Vec<Report> {
    let solvers = SolverPool::new(options.clone());
    let report = |rule: &Rule| {
        let fingerprint = fingerprint(rule);
        let recorded = record.coverage(fingerprint).map(str::to_owned);
        let was_recorded = recorded.is_some();
        let outcome = recorded.map_or_else(|| solvers.with(|solver| prove(rule, solver)), Ok);
        let report = Report { fingerprint, outcome, was_recorded };
        progress(rule, &report);
        report
    };
    rules.par_iter().with_max_len(1).map(report).collect()
}

/// Proves a rule, and says at which types.
pub fn prove(rule: &Rule, solver: &mut Solver) -> Result<String, Unproved> {
    let (mut coverage, mut hard_width) = (Coverage::default(), u32::MAX);
    for case in &rule.cases {
        CaseProver { case, solver, coverage: &mut coverage, fires: false, openings: Openings::default() }
            .prove(&mut hard_width)?;
    }
    Ok(coverage.to_string())
}

struct CaseProver<'a> {
    case: &'a Case,
    solver: &'a mut Solver,
    coverage: &'a mut Coverage,
    /// Whether it is known to fire at some type at which it is proved.
    fires: bool,
    openings: Openings,
}

impl CaseProver<'_> {
    /// `hard_width` is the least width at which the solver has given out on a case of this rule.
    fn prove(&mut self, hard_width: &mut u32) -> Result<(), Unproved> {
        let (case, typings) = (self.case, typing::to_prove(self.case));
        let up_to = |rest: &[Typing], width: u32| {
            rest.partition_point(|typing| typing::free(case).all(|index| typing[index].width() <= width))
        };
        let mut rest = &typings[..];
        'tiers: for width in TIERS {
            let tier = &rest[..up_to(rest, width)];
            let is_required = width <= REQUIRED_WIDTH || !self.fires;
            let is_hard = width >= *hard_width || width > 8 && multiplies(case);
            if (is_required || !is_hard) && self.prove_together(tier, is_required)? {
                rest = &rest[tier.len()..];
                continue;
            }
            *hard_width = width.min(*hard_width);
            for typing in tier {
                if !self.prove_by_cases(typing)? {
                    if is_required {
                        return Err(self.undecided(typing, &GaveUp::Limit));
                    }
                    break 'tiers;
                }
                rest = &rest[1..];
            }
        }
        if !self.fires {
            return Err(Unproved::NeverFires(format!("{}: no types and constants meet its conditions", self.label())));
        }
        rest.iter().try_for_each(|typing| self.test_at(typing, TESTS_AFTER_GIVING_OUT / rest.len() as u64))?;
        typing::to_test(self.case).iter().try_for_each(|typing| self.test_at(typing, TESTS))?;
        typing::odd(self.case).iter().try_for_each(|typing| self.sample(typing, TESTS / 8))
    }

    /// Proves all of `typings` in one query, since starting one costs more than an easy proof. False if the solver
    /// gave out.
    fn prove_together(&mut self, typings: &[Typing], is_required: bool) -> Result<bool, Unproved> {
        let claims: Vec<_> = typings.iter().map(|typing| Claim::new(self.case, typing)).collect();
        let games: Vec<_> = claims.iter().map(game).collect();
        let usual = self.solver.options.effort;
        self.solver.options.effort = if is_required { usual.saturating_mul(10) } else { usual };
        let (index, answer) = self.solver.play_all(&games, &mut self.openings);
        self.solver.options.effort = usual;
        self.conclude(typings, &claims, index, answer)
    }

    fn prove_by_cases(&mut self, typing: &Typing) -> Result<bool, Unproved> {
        let claim = Claim::new(self.case, typing);
        let answer = self.solver.play_by_cases(&game(&claim), &self.openings);
        self.conclude(std::slice::from_ref(typing), &[claim], 0, answer)
    }

    /// Any answer but a proof is about the claim at `index`.
    fn conclude(
        &mut self,
        typings: &[Typing],
        claims: &[Claim],
        index: usize,
        answer: Answer,
    ) -> Result<bool, Unproved> {
        match answer {
            Answer::Satisfiable(model) => return Err(self.refuted(&typings[index], &claims[index], &model)),
            Answer::Unknown(GaveUp::Limit) => return Ok(false),
            Answer::Unknown(reason) => return Err(self.undecided(&typings[index], &reason)),
            Answer::Unsatisfiable => {}
        }
        for (typing, claim) in typings.iter().zip(claims).rev() {
            self.fires = self.fires || self.can_fire(&claim.applies.and(&claim.ordinary));
            self.coverage.proved.extend(self.varying(typing));
        }
        Ok(true)
    }

    fn can_fire(&mut self, condition: &Term) -> bool {
        matches!(self.solver.satisfy(condition), Answer::Satisfiable(_))
    }

    fn sample(&mut self, typing: &Typing, tries: u64) -> Result<(), Unproved> {
        let claim = Claim::new(self.case, typing);
        let model = self.solver.test(&game(&claim), tries, &self.openings);
        model.map_or(Ok(()), |model| Err(self.refuted(typing, &claim, &model)))
    }

    fn test_at(&mut self, typing: &Typing, tries: u64) -> Result<(), Unproved> {
        self.sample(typing, tries)?;
        // Its widest type is what put the typing out of reach.
        self.coverage.tested.extend(self.varying(typing).max_by_key(|&(_, width, _)| width));
        Ok(())
    }

    /// The types that the rule leaves open; all of them, if it leaves none.
    fn varying<'t>(&self, typing: &'t Typing) -> impl Iterator<Item = SortKey> + use<'t> {
        let free: Vec<_> = typing::free(self.case).collect();
        let shown = typing.iter().enumerate().filter(move |(index, _)| free.is_empty() || free.contains(index));
        shown.map(|(_, sort)| (matches!(sort, Sort::Float(_)), sort.width(), sort.to_string()))
    }

    fn label(&self) -> String {
        if self.case.label.is_empty() { String::new() } else { format!(" (with {})", self.case.label) }
    }

    fn refuted(&self, typing: &Typing, claim: &Claim, model: &Model) -> Unproved {
        Unproved::Refuted(format!("{}: {}", self.label(), counterexample::describe(self.case, typing, claim, model)))
    }

    fn undecided(&self, typing: &Typing, reason: &GaveUp) -> Unproved {
        let types: Vec<_> = self.varying(typing).map(|(.., name)| name).collect();
        Unproved::Undecided(format!("{} at {}: {reason}", self.label(), types.join(", ")))
    }
}

fn multiplies(case: &Case) -> bool {
    case.nodes.iter().any(|node| match node.kind {
        NodeKind::Match { op, .. } | NodeKind::Build { op, .. } => {
            op.opcode() == Opcode::Mul || op.opcode().is_int_division()
        }
        _ => false,
    })
}

fn game(claim: &Claim) -> Game<'_> {
    Game { failure: claim.failure(), choices: &claim.choices, probes: &[] }
}
