//! What a run of the combiner is told, and what it tells.

use std::sync::atomic::{AtomicU64, Ordering};

use sloyd_ir::{Function, Inst, Md};
use sloyd_rules::{Rule, Table};

static BUILT_IN: Table = Table::from_static(include_bytes!(concat!(env!("OUT_DIR"), "/rules.table")));

/// Shared by all the functions of a run.
#[derive(Debug, Default)]
pub struct Options {
    user_rules: Option<Table>,
    /// Whether to fill [`Report::trace`].
    pub trace: bool,
    /// No more rewrites than this are made, over all functions. They are counted in the order in which they happen,
    /// so the result is repeatable only on one thread.
    pub limit: Option<u64>,
    rewrites: AtomicU64,
}

impl Options {
    /// These rules are tried before the built-in ones.
    pub fn set_user_rules(&mut self, rules: &[Rule]) {
        self.user_rules = Some(Table::new(rules));
    }

    #[inline]
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.user_rules.iter().chain([&BUILT_IN])
    }

    #[inline]
    pub(crate) fn is_exhausted(&self) -> bool {
        self.limit.is_some_and(|limit| self.rewrites.load(Ordering::Relaxed) >= limit)
    }

    #[inline]
    pub(crate) fn count_rewrite(&self) {
        if self.limit.is_some() {
            self.rewrites.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// What made a rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    Constant,
    Rule(&'a str),
    /// A fold written in Rust.
    Fold(&'static str),
}

impl std::fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Constant => f.write_str("constant folding"),
            Self::Rule(name) => write!(f, "rule {name}"),
            Self::Fold(name) => write!(f, "fold {name}"),
        }
    }
}

/// What happened to one function.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub by_rules: u64,
    pub by_folds: u64,
    pub constants_folded: u64,
    pub erased: u64,
    pub sunk: u64,
    /// Each rewrite, if [`Options::trace`] is set.
    pub trace: Vec<Step>,
    /// If the fuel ran out, what made the last rewrites. The function is correct, but may not be fully combined.
    pub cycle: Option<String>,
}

impl Report {
    pub(crate) fn count(&mut self, source: Source<'_>) {
        *match source {
            Source::Constant => &mut self.constants_folded,
            Source::Rule(_) => &mut self.by_rules,
            Source::Fold(_) => &mut self.by_folds,
        } += 1;
    }
}

/// One rewrite, for people. It is shown as `add %sum: rule add_self`.
#[derive(Clone, Debug)]
pub struct Step {
    subject: Subject,
    /// The name of the rule or the fold.
    pub name: String,
    source: String,
}

impl Step {
    pub fn location(&self) -> Md {
        self.subject.location
    }

    /// Such as `rule add_self`.
    pub fn cause(&self) -> &str {
        &self.source
    }

    pub fn opcode(&self) -> &str {
        self.subject.text.split(' ').next().unwrap_or_default()
    }

    /// Whether it rewrote the instruction of this name.
    pub fn is_about(&self, name: &str) -> bool {
        self.subject.text.split_once(" %").is_some_and(|(_, own)| own == name)
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.subject.text, self.source)
    }
}

/// An instruction as it was before a rewrite.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    text: String,
    location: Md,
}

impl Subject {
    pub fn of(function: Function<'_>, inst: Inst) -> Self {
        let name = String::from_utf8_lossy(function.name(inst));
        let text = format!("{}{}{name}", function[inst].opcode, if name.is_empty() { "" } else { " %" });
        Self { text, location: function.location(inst) }
    }

    pub fn rewritten_by(self, source: Source<'_>) -> Step {
        let name = match source {
            Source::Constant => "constant",
            Source::Rule(name) | Source::Fold(name) => name,
        };
        Step { subject: self, name: name.into(), source: source.to_string() }
    }
}
