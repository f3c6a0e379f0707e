//! The combiner as passes use it: to simplify on the way while their own job is another, and to report what it did.

use sloyd_ir::{Change, Editor, Inst, Opcode, Value};

use crate::{Analyses, Remark, RemarkKind, Report, Settings};
use std::fmt::Write;

/// It serves one run of a pass over one function.
pub struct Simplifying<'a> {
    settings: &'a Settings,
    /// With the option `changes-only`: how much of the journal has been read, or was there before the run.
    read: Option<usize>,
    is_modified: Vec<bool>,
}

impl<'a> Simplifying<'a> {
    /// With `changes_only`, what needs the analyses is asked only of instructions that this run modifies. The rest is
    /// left to an `instcombine` nearby.
    pub fn new(editor: &Editor<'_>, settings: &'a Settings, changes_only: bool) -> Self {
        let read = if changes_only { editor.journal.as_ref().map(Vec::len) } else { None };
        Self { settings, read, is_modified: vec![false; read.map_or(0, |_| editor.inst_slots())] }
    }

    /// An existing value or a constant that the instruction can be replaced with.
    pub fn simplified(&mut self, editor: &Editor<'_>, analyses: &Analyses, inst: Inst) -> Option<Value> {
        if let Some((read, journal)) = self.read.as_mut().zip(editor.journal.as_ref()) {
            for change in &journal[std::mem::replace(read, journal.len())..] {
                if let Change::Modified(changed) = change
                    && let Some(is_modified) = self.is_modified.get_mut(changed.index())
                {
                    *is_modified = true;
                }
            }
        }
        let is_due = self.is_modified.get(inst.index()) != Some(&false)
            || editor[inst].opcode == Opcode::Phi
            || editor.operands(inst).first().is_some_and(|first| first.is_const());
        if !is_due {
            return None;
        }
        sloyd_combine::simplified(editor.function(), analyses, &self.settings.combine, inst)
    }
}

/// Tells the user what a run of the combiner did.
pub fn report_rewrites(
    pass: &'static str,
    editor: &Editor<'_>,
    settings: &Settings,
    done: sloyd_combine::Report,
    report: &mut Report,
) {
    for (what, count) in [
        ("rewrites by proved rules", done.by_rules),
        ("rewrites by other folds", done.by_folds),
        ("constants folded", done.constants_folded),
        ("dead instructions erased", done.erased),
        ("instructions sunk", done.sunk),
    ] {
        report.count(pass, what, count as usize);
    }
    let function = || String::from_utf8_lossy(editor.cx.global_name(editor.id));
    for step in done.trace {
        if settings.print_rules {
            _ = writeln!(report.messages, "@{}: {step}", function());
        }
        let location = step.location();
        let message = step.to_string();
        report.remarks.push(Remark::new(RemarkKind::Passed, pass, &step.name, editor.id, location, message));
    }
    if let Some(cycle) = done.cycle {
        let function = function();
        _ = writeln!(report.messages, "warning: {} ran out of fuel in '@{function}', after: {cycle}", pass);
    }
}
