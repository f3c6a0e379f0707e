//! The proofs that need not be done again: those of the built-in rules, and those made on this machine.

use std::path::{Path, PathBuf};

use sloyd_proof::rules::{Record, Report, Unproved};
use sloyd_rules::Rule;

use super::diagnostic::Error;
use super::{output, text_file};

/// The proofs of the built-in rules, as of this build.
const BUILT_IN_RECORD: &str = include_str!("../../proofs.txt");

pub fn proofs_in<'a>(
    rules: impl IntoIterator<Item = &'a Rule>,
    reports: impl IntoIterator<Item = &'a Report>,
) -> Record {
    let mut record = Record::default();
    for (rule, report) in rules.into_iter().zip(reports) {
        report.outcome.iter().for_each(|coverage| record.insert(report.fingerprint, &rule.name, coverage));
    }
    record
}

pub fn read_record(path: &Path) -> Result<Record, Error> {
    let text = text_file::read(path, "a record of proofs")?;
    Record::parse(&text).map_err(|(line, cause)| Error::finished(format!("{}:{line}: error: {cause}", path.display())))
}

pub fn known_proofs() -> Record {
    let mut record = Record::parse(BUILT_IN_RECORD).unwrap_or_default();
    record.merge(Cache::open().map(|cache| cache.proofs()).unwrap_or_default());
    record
}

/// A folder with a record of one proof in each file, so that runs can share it and an interrupted one loses nothing.
/// A file that cannot be read or written only costs a proof.
pub struct Cache(PathBuf);

impl Cache {
    pub fn open() -> Option<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        Some(Self(variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("sloyd/proofs")))
    }

    fn proofs(&self) -> Record {
        let mut all = Record::default();
        let files = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.filter_map(|file| read_record(&file.path()).ok()).for_each(|record| all.merge(record));
        all
    }

    pub fn remember(&self, rule: &Rule, report: &Report) {
        let path = self.0.join(report.fingerprint.to_string());
        if let Err(Unproved::Refuted(_)) = report.outcome {
            let _ = std::fs::remove_file(path);
        } else if report.outcome.is_ok() && std::fs::create_dir_all(&self.0).is_ok() {
            let _ = output::write(&path, |out| write!(out, "{}", proofs_in([rule], [report])));
        }
    }
}
