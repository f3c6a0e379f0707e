//! Optimization remarks: on standard error, and in LLVM's YAML.

use std::fmt::Write;
use std::path::PathBuf;

use regex_lite::Regex;
use sloyd_ir::Context;
use sloyd_pipeline::{Remark, RemarkKind};

use super::diagnostic::{Error, tell};
use super::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Looking inside")]
pub struct Remarks {
    /// Show on standard error, with source locations, what the passes did whose names match
    #[arg(long, value_name = "REGEX")]
    pass_remarks: Option<Regex>,
    /// Show what those passes did not do, and why
    #[arg(long, value_name = "REGEX")]
    pass_remarks_missed: Option<Regex>,
    /// The same as --pass-remarks-missed, whose remarks give their reasons
    #[arg(long, value_name = "REGEX")]
    pass_remarks_analysis: Option<Regex>,
    /// Write the remarks to this file, in LLVM's YAML
    #[arg(long, value_name = "FILE")]
    pass_remarks_output: Option<PathBuf>,
    /// Write there only those of the passes that this pattern matches
    #[arg(long, value_name = "REGEX", requires = "pass_remarks_output")]
    pass_remarks_filter: Option<Regex>,
}

impl Remarks {
    pub fn are_wanted(&self) -> bool {
        [&self.pass_remarks, &self.pass_remarks_missed, &self.pass_remarks_analysis].into_iter().any(Option::is_some)
            || self.pass_remarks_output.is_some()
    }

    fn shows(&self, remark: &Remark) -> bool {
        let matches = |pattern: &Option<Regex>| pattern.as_ref().is_some_and(|pattern| pattern.is_match(remark.pass));
        match remark.kind {
            RemarkKind::Passed => matches(&self.pass_remarks),
            RemarkKind::Missed => matches(&self.pass_remarks_missed) || matches(&self.pass_remarks_analysis),
            RemarkKind::Failure => true,
        }
    }

    pub fn emit(&self, cx: &Context, remarks: &[Remark]) -> Result<(), Error> {
        tell(&remarks.iter().filter(|remark| self.shows(remark)).map(|remark| line(cx, remark)).collect::<String>());
        let is_kept =
            |remark: &&Remark| self.pass_remarks_filter.as_ref().is_none_or(|pattern| pattern.is_match(remark.pass));
        self.pass_remarks_output.as_ref().map_or(Ok(()), |path| {
            output::write(path, |out| {
                remarks.iter().filter(is_kept).try_for_each(|remark| out.write_all(yaml(cx, remark).as_bytes()))
            })
        })
    }
}

fn line(cx: &Context, remark: &Remark) -> String {
    let (file, line, column) = cx.place_in_source(remark.location).unwrap_or((b"<unknown>", 0, 0));
    format!("{}: {}:{line}:{column}: {}\n", severity(remark), String::from_utf8_lossy(file), message(cx, remark))
}

pub fn severity(remark: &Remark) -> &'static str {
    if remark.kind == RemarkKind::Failure { "warning" } else { "remark" }
}

/// A warning that has no place in the source names its function.
pub fn message(cx: &Context, remark: &Remark) -> String {
    if remark.kind == RemarkKind::Failure && cx.place_in_source(remark.location).is_none() {
        return format!(
            "in function '{}': {}",
            String::from_utf8_lossy(cx.global_name(remark.function)),
            remark.message
        );
    }
    remark.message.clone()
}

/// A YAML string, whatever is in it.
fn quoted(text: &[u8]) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\x{:02x}", u32::from(character)),
        // YAML takes the first two for line breaks, and has no room for the others.
        '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", String::from_utf8_lossy(text).chars().map(escape).collect::<String>())
}

fn yaml(cx: &Context, remark: &Remark) -> String {
    let mut text = format!(
        "--- !{:?}\nPass:            {}\nName:            {}\n",
        remark.kind,
        remark.pass,
        quoted(remark.name.as_bytes())
    );
    if let Some((file, line, column)) = cx.place_in_source(remark.location) {
        _ = writeln!(text, "DebugLoc:        {{ File: {}, Line: {line}, Column: {column} }}", quoted(file));
    }
    let (function, message) = (quoted(cx.global_name(remark.function)), quoted(remark.message.as_bytes()));
    text + &format!("Function:        {function}\nArgs:\n  - String:          {message}\n...\n")
}
