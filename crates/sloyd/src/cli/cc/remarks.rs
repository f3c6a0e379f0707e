//! `-Rpass` and `-Wpass-failed`: the optimizer's remarks, chosen and written as clang's are.

use regex_lite::Regex;
use sloyd_ir::Context;
use sloyd_pipeline::{Remark, RemarkKind};

use super::plan::Job;
use crate::cli::remarks::{message, severity};

/// Each flag, and the remarks that it shows. A missed one gives its reason, and so is an analysis too.
const FLAGS: [(&str, RemarkKind); 3] =
    [("pass", RemarkKind::Passed), ("pass-missed", RemarkKind::Missed), ("pass-analysis", RemarkKind::Missed)];

pub struct Remarks<'a> {
    /// The flags that are on, with their patterns.
    patterns: Vec<(&'static str, RemarkKind, Regex)>,
    warns: bool,
    /// Whether a warning would be an error.
    pub is_strict: bool,
    source: &'a str,
}

impl<'a> Remarks<'a> {
    /// None if a pattern is not one that Sloyd can read.
    pub fn of(job: &'a Job) -> Option<Self> {
        let mut patterns = Vec::new();
        for (name, kind) in FLAGS {
            let mut pattern = None;
            for flag in job.flags().filter_map(|flag| flag.strip_prefix("-R")) {
                match flag.split_once('=').unwrap_or((flag, "")) {
                    (own, text) if own == name || own == "everything" => pattern = Some(text),
                    (own, _) if [Some(name), Some("everything")].contains(&own.strip_prefix("no-")) => pattern = None,
                    _ => {}
                }
            }
            if let Some(pattern) = pattern {
                patterns.push((name, kind, Regex::new(pattern).ok()?));
            }
        }
        let last_of = |on: &[&str], off: &[&str]| {
            job.flags().rfind(|flag| on.contains(flag) || off.contains(flag)).map(|flag| on.contains(&flag))
        };
        let warns = !job.flags().any(|flag| flag == "-w")
            && last_of(&["-Wpass-failed", "-Werror=pass-failed"], &["-Wno-pass-failed", "-Wno-everything"])
                != Some(false);
        let is_strict =
            last_of(&["-Werror=pass-failed"], &["-Wno-error=pass-failed"]).or(last_of(&["-Werror"], &["-Wno-error"]));
        let source = job.value_of("-main-file-name").and_then(|name| name.to_str()).unwrap_or("<unknown>");
        Some(Self { patterns, warns, is_strict: warns && is_strict == Some(true), source })
    }

    pub fn are_wanted(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// The line for a remark, if it is shown.
    pub fn line(&self, cx: &Context, remark: &Remark) -> Option<String> {
        let flag =
            match self.patterns.iter().find(|(_, kind, pattern)| *kind == remark.kind && pattern.is_match(remark.pass))
            {
                Some((name, ..)) => format!("-R{name}"),
                None if remark.kind == RemarkKind::Failure && self.warns => "-Wpass-failed".to_owned(),
                None => return None,
            };
        let place = match cx.place_in_source(remark.location) {
            Some((file, line, column)) => format!("{}:{line}:{column}", String::from_utf8_lossy(file)),
            None => self.source.to_owned(),
        };
        Some(format!("{place}: {}: {} [{flag}={}]\n", severity(remark), message(cx, remark), remark.pass))
    }
}
