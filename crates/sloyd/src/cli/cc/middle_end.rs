//! The step between clang's front end and a code generator.

use std::path::Path;

use sloyd_ir::Module;
use sloyd_pipeline::{Pipeline, RemarkKind, RunOptions, Settings};

use super::plan::Job;
use super::remarks::Remarks;
use crate::cli::diagnostic::{Error, tell};
use crate::cli::input::Input;

pub struct MiddleEnd<'a> {
    pub job: &'a Job,
    /// What the front end has written.
    pub bitcode: &'a Path,
    pub level: &'a str,
    pub settings: Settings,
    pub remarks: Remarks<'a>,
}

pub struct Optimized {
    pub module: Module,
    /// The lines to show.
    pub remarks: Vec<u8>,
    /// Whether a build that clang would finish would fail for the sake of a pragma, and clang can still have it.
    pub would_fail: bool,
}

impl MiddleEnd<'_> {
    /// None if the module needs lowering that only LLVM has.
    pub fn optimize(&self) -> Result<Option<Optimized>, Error> {
        let input = Input::open(self.bitcode)?;
        let pipeline =
            Pipeline::parse(&format!("default<{}>", self.level), &self.settings).expect("a level of the table");
        let mut module = input.parse()?;
        if pipeline.cannot_lower(&module).is_some() {
            return Ok(None);
        }
        input.verify(&mut module)?;
        let outcome = pipeline.run(&mut module, &self.settings, RunOptions { verify: true, ..RunOptions::default() });
        tell(&outcome.report.messages);
        if let Some(failure) = &outcome.failure {
            return Err(crate::cli::opt::describe(&module, failure));
        }
        let made = &outcome.report.remarks;
        let has_failures = made.iter().any(|remark| remark.kind == RemarkKind::Failure);
        let would_fail = has_failures && self.remarks.is_strict && self.job.is_repeatable();
        let remarks = made
            .iter()
            .filter_map(|remark| self.remarks.line(&module.cx, remark))
            .flat_map(String::into_bytes)
            .collect();
        Ok(Some(Optimized { module, remarks, would_fail }))
    }
}
