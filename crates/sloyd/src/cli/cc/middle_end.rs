//! The step between clang's front end and a code generator.

use std::path::Path;

use sloyd_ir::Module;
use sloyd_pipeline::{Pipeline, Remark, RemarkKind, RunOptions, Settings};

use super::lto::marks;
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
        let mut module = input.parse()?;
        if self.pipeline("default").cannot_lower(&module).is_some() {
            return Ok(None);
        }
        input.verify(&mut module)?;
        let made = if self.job.is_for_lto() { self.for_lto(&mut module)? } else { self.run("default", &mut module)? };
        let has_failures = made.iter().any(|remark| remark.kind == RemarkKind::Failure);
        let would_fail = has_failures && self.remarks.is_strict && self.job.is_repeatable();
        let remarks = made
            .iter()
            .filter_map(|remark| self.remarks.line(&module.cx, remark))
            .flat_map(String::into_bytes)
            .collect();
        Ok(Some(Optimized { module, remarks, would_fail }))
    }

    /// The module is left for the link to optimize. A fat object holds it so, beside the code that it makes alone.
    fn for_lto(&self, module: &mut Module) -> Result<Vec<Remark>, Error> {
        module.cx.remove_module_flags(marks::FLAGS_OF_SUMMARIES);
        marks::add_level(&mut module.cx, self.level);
        let mut remarks = self.run("lto-pre-link", module)?;
        if self.job.file_type().is_some() {
            let mut bitcode = Vec::new();
            sloyd_bitcode::write(module, &mut bitcode).map_err(Error::new)?;
            remarks.extend(self.run("lto", module)?);
            marks::embed(module, bitcode);
        }
        Ok(remarks)
    }

    fn pipeline(&self, name: &str) -> Pipeline {
        Pipeline::parse(&format!("{name}<{}>", self.level), &self.settings).expect("a level of the table")
    }

    fn run(&self, pipeline: &str, module: &mut Module) -> Result<Vec<Remark>, Error> {
        let options = RunOptions { verify: true, ..RunOptions::default() };
        let outcome = self.pipeline(pipeline).run(module, &self.settings, options);
        tell(&outcome.report.messages);
        match &outcome.failure {
            Some(failure) => Err(crate::cli::opt::describe(module, failure)),
            None => Ok(outcome.report.remarks),
        }
    }
}
