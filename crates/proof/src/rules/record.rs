//! The record of finished proofs, as text: a header, then a line for each rule, sorted by name.
//!
//! A line counts only for a rule with its fingerprint, so a stale line is harmless. The name is there for people.

use std::collections::BTreeMap;
use std::fmt;

const HEADER: &str = "sloyd proof record, version 1";

/// Identifies what a proof of a rule shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint(pub(super) u128);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The rule's name, and the types at which it is proved.
    proofs: BTreeMap<Fingerprint, (String, String)>,
}

impl Record {
    /// An empty text is an empty record. The error gives the line and the cause.
    pub fn parse(text: &str) -> Result<Self, (usize, String)> {
        let mut lines = text.lines();
        if lines.next().is_some_and(|header| header != HEADER) {
            return Err((1, format!("expected `{HEADER}`")));
        }
        let entry = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let (hash, coverage) = rest.split_once(' ')?;
            Some((Fingerprint(u128::from_str_radix(hash, 16).ok()?), (name.to_owned(), coverage.to_owned())))
        };
        let malformed = |number: usize| (number, "expected a rule's name, a hash and the proved types".to_owned());
        let proofs = lines.zip(2..).map(|(line, number)| entry(line).ok_or_else(|| malformed(number)));
        Ok(Self { proofs: proofs.collect::<Result<_, _>>()? })
    }

    /// The types at which the rule with this fingerprint is proved.
    pub fn coverage(&self, fingerprint: Fingerprint) -> Option<&str> {
        self.proofs.get(&fingerprint).map(|(_, coverage)| &coverage[..])
    }

    pub fn insert(&mut self, fingerprint: Fingerprint, name: &str, coverage: &str) {
        self.proofs.insert(fingerprint, (name.to_owned(), coverage.to_owned()));
    }

    pub fn merge(&mut self, other: Self) {
        self.proofs.extend(other.proofs);
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        let mut proofs: Vec<_> = self.proofs.iter().collect();
        proofs.sort_by_key(|(_, (name, _))| name);
        proofs.iter().try_for_each(|(hash, (name, coverage))| writeln!(f, "{name} {hash} {coverage}"))
    }
}
