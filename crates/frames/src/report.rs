//! What was done to each function, as a table or as JSON.

use std::fmt::Write;

use crate::Obstacle;
use crate::analysis::{Frame, Program};
use crate::plan::{Plan, Planner};
use crate::x86::{CALLEE_SAVED, RBP, RBX};

pub struct Report {
    /// By address.
    pub functions: Vec<FunctionReport>,
    pub has_profile: bool,
}

pub struct FunctionReport {
    pub name: String,
    pub address: u64,
    /// With a profile.
    pub calls: Option<u64>,
    /// The instructions that it ran, or without a profile those that it has.
    pub weight: f64,
    pub frame: Option<FrameSummary>,
    pub outcome: Outcome,
}

pub struct FrameSummary {
    /// In bytes below the return address; `None` if it varies.
    pub size: Option<u32>,
    pub saved: Vec<String>,
    pub has_pinned_locals: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The savings are estimates for one call.
    Copied {
        instructions: usize,
        accesses_saved: f64,
        instructions_saved: f64,
    },
    /// Understood, but as it was.
    Left(&'static str),
    NotUnderstood(Obstacle),
    /// The checker refused its copy.
    Rejected(Obstacle),
}

impl Outcome {
    fn kind(&self) -> &'static str {
        match self {
            Self::Copied { .. } => "copied",
            Self::Left(_) => "left",
            Self::NotUnderstood(_) => "not understood",
            Self::Rejected(_) => "rejected",
        }
    }

    fn detail(&self) -> String {
        match self {
            Self::Copied { instructions, accesses_saved, instructions_saved } => format!(
                "{instructions} instructions, which save {accesses_saved:.1} accesses and {instructions_saved:.1} instructions a call"
            ),
            Self::Left(reason) => reason.to_string(),
            Self::NotUnderstood(obstacle) | Self::Rejected(obstacle) => obstacle.to_string(),
        }
    }
}

impl FrameSummary {
    fn new(frame: &Frame) -> Self {
        let saved = CALLEE_SAVED.iter().filter(|&register| frame.homes[register].is_some());
        let saved = saved.map(|register| match register {
            RBX => "rbx".into(),
            RBP => "rbp".into(),
            _ => format!("r{register}"),
        });
        let saved = saved.collect();
        Self { size: frame.size, saved, has_pinned_locals: frame.is_pinned }
    }
}

impl Report {
    pub(crate) fn new(program: &Program, planner: &Planner, plans: &[Result<Plan, Outcome>]) -> Self {
        let functions =
            program.functions.iter().zip(plans).enumerate().map(|(index, (function, plan))| FunctionReport {
                name: program.name(function),
                address: function.entry,
                calls: planner.counts(index).map(|counts| counts[0]),
                weight: match planner.counts(index) {
                    Some(counts) => counts.iter().map(|&count| count as f64).sum(),
                    None => program.parts_of(function).map(|part| part.instruction_count() as f64).sum(),
                },
                frame: function.frame.as_ref().ok().map(FrameSummary::new),
                outcome: plan.as_ref().map_or_else(
                    |&outcome| outcome,
                    |Plan { copy, .. }| Outcome::Copied {
                        instructions: copy.lines.len(),
                        accesses_saved: copy.saved.accesses,
                        instructions_saved: copy.saved.instructions,
                    },
                ),
            });
        let functions: Vec<_> = functions.collect();
        Self { has_profile: functions.iter().any(|function| function.calls.is_some()), functions }
    }

    /// Of the instructions that the profile saw run, or without one of all that have unwind tables.
    pub fn understood_share(&self) -> f64 {
        let understood = self.functions.iter().filter(|function| function.frame.is_some());
        let total: f64 = self.functions.iter().map(|function| function.weight).sum();
        understood.map(|function| function.weight).sum::<f64>() / total.max(1.0)
    }

    pub fn copied(&self) -> usize {
        self.functions.iter().filter(|function| matches!(function.outcome, Outcome::Copied { .. })).count()
    }

    pub fn table(&self) -> String {
        let mut out =
            format!("{:>10} {:>11} {:>7}  {:<27} {:<14}  function\n", "address", "calls", "frame", "saves", "outcome");
        for FunctionReport { name, address, calls, frame, outcome, .. } in &self.functions {
            let calls = calls.map_or("-".into(), |calls| calls.to_string());
            let (size, saved) = frame.as_ref().map_or(("-".into(), "-".into()), |frame| {
                let size = frame.size.map_or("varies".into(), |size| size.to_string());
                (size + if frame.has_pinned_locals { "*" } else { " " }, frame.saved.join(","))
            });
            let (kind, detail) = (outcome.kind(), outcome.detail());
            let _ = writeln!(out, "{address:>#10x} {calls:>11} {size:>7}  {saved:<27} {kind:<14}  {name}: {detail}");
        }
        let (share, code) =
            (100.0 * self.understood_share(), if self.has_profile { "the executed code" } else { "the code" });
        let _ = writeln!(
            out,
            "{} of {} functions copied; {share:.1}% of {code} understood",
            self.copied(),
            self.functions.len()
        );
        out
    }

    pub fn json(&self) -> String {
        let or_null = |value: Option<String>| value.unwrap_or_else(|| "null".into());
        let functions = self.functions.iter().map(|FunctionReport { name, address, calls, frame, outcome, .. }| {
            let frame = frame.as_ref().map(|FrameSummary { size, saved, has_pinned_locals }| {
                let size = or_null(size.map(|size| size.to_string()));
                format!(r#"{{"size": {size}, "saves": {saved:?}, "pinned_locals": {has_pinned_locals}}}"#)
            });
            let detail = match outcome {
                Outcome::Copied { instructions, accesses_saved, instructions_saved } => format!(
                    r#""instructions": {instructions}, "accesses_saved": {accesses_saved:.3}, "instructions_saved": {instructions_saved:.3}"#
                ),
                _ => format!(r#""reason": {}"#, quoted(&outcome.detail())),
            };
            let (name, calls) = (quoted(name), or_null(calls.map(|calls| calls.to_string())));
            let (frame, kind) = (or_null(frame), outcome.kind());
            format!(r#"{{"name": {name}, "address": {address}, "calls": {calls}, "frame": {frame}, "outcome": "{kind}", {detail}}}"#)
        });
        format!(
            "{{\"profile\": {}, \"understood\": {:.5}, \"functions\": [\n  {}\n]}}\n",
            self.has_profile,
            self.understood_share(),
            functions.collect::<Vec<_>>().join(",\n  ")
        )
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
