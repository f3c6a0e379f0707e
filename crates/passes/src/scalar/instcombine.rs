//! `instcombine` and `instsimplify` as passes.

use std::fmt::Write;

use sloyd_combine::Options;
use sloyd_ir::Editor;

use crate::options::{CHANGES_ONLY, Made, check_options, reject_options};
use crate::{Analyses, FunctionPass, Remark, Report, Settings};

struct Combine<'a> {
    name: &'static str,
    run: fn(&mut Editor<'_>, &mut Analyses, &Options) -> sloyd_combine::Report,
    settings: &'a Settings,
}

/// LLVM's options say how often it goes over a function, and whether it then checks that nothing is left to do. One run
/// of this pass empties its worklist, so they are accepted and change nothing.
pub fn instcombine<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    let is_known = |option: &str| match option.strip_prefix("max-iterations=") {
        Some(count) => count.parse::<u32>().is_ok(),
        None => matches!(option, "verify-fixpoint" | "no-verify-fixpoint" | CHANGES_ONLY),
    };
    check_options(options, is_known)?;
    let run = if options.iter().any(|option| option == CHANGES_ONLY) { combine_changes } else { combine_all };
    Ok(Box::new(Combine { name: "instcombine", run, settings }))
}

fn combine_all(editor: &mut Editor<'_>, analyses: &mut Analyses, options: &Options) -> sloyd_combine::Report {
    let emptied = editor.journal.take().map(|_| Vec::new());
    let report = sloyd_combine::combine(editor, analyses, options);
    editor.journal = emptied;
    report
}

fn combine_changes(editor: &mut Editor<'_>, analyses: &mut Analyses, options: &Options) -> sloyd_combine::Report {
    let changes = editor.journal.take().unwrap_or_default();
    let report = (!changes.is_empty()).then(|| sloyd_combine::combine_near(editor, analyses, options, Some(&changes)));
    editor.journal = Some(Vec::new());
    report.unwrap_or_default()
}

pub fn instsimplify<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    reject_options(options)?;
    Ok(Box::new(Combine { name: "instsimplify", run: sloyd_combine::simplify, settings }))
}

impl FunctionPass for Combine<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let done = (self.run)(editor, analyses, &self.settings.combine);
        for (what, count) in [
            ("rewrites by proved rules", done.by_rules),
            ("rewrites by other folds", done.by_folds),
            ("constants folded", done.constants_folded),
            ("dead instructions erased", done.erased),
            ("instructions sunk", done.sunk),
        ] {
            report.count(self.name, what, count as usize);
        }
        let function = || String::from_utf8_lossy(editor.cx.global_name(editor.id));
        for step in done.trace {
            if self.settings.print_rules {
                _ = writeln!(report.messages, "@{}: {step}", function());
            }
            let (location, message) = (step.location(), step.to_string());
            report.remarks.push(Remark { pass: self.name, name: step.name, function: editor.id, location, message });
        }
        if let Some(cycle) = done.cycle {
            let function = function();
            _ = writeln!(report.messages, "warning: {} ran out of fuel in '@{function}', after: {cycle}", self.name);
        }
    }
}
