//! `instcombine`: the worklist of [`sloyd_combine`], as a pass.
//!
//! With `changes-only` the worklist starts from the editor's journal, which each run empties, and not from every
//! instruction.

use sloyd_ir::Editor;

use crate::options::{CHANGES_ONLY, Made, check_options};
use crate::simplifying::report_rewrites;
use crate::{Analyses, FunctionPass, Report, Settings};

struct InstCombine<'a> {
    settings: &'a Settings,
    changes_only: bool,
}

/// LLVM's options say how often it goes over a function, and whether it then checks that nothing is left to do. One run
/// of this pass empties its worklist, so they are accepted and change nothing.
pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    let is_known = |option: &str| match option.strip_prefix("max-iterations=") {
        Some(count) => count.parse::<u32>().is_ok(),
        None => matches!(option, "verify-fixpoint" | "no-verify-fixpoint" | CHANGES_ONLY),
    };
    check_options(options, is_known)?;
    Ok(Box::new(InstCombine { settings, changes_only: options.iter().any(|option| option == CHANGES_ONLY) }))
}

impl FunctionPass for InstCombine<'_> {
    fn reads_journal(&self) -> bool {
        self.changes_only
    }

    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let mut journal = editor.journal.take();
        let changes = if self.changes_only { journal.as_deref() } else { None };
        if changes.is_none_or(|changes| !changes.is_empty()) {
            let done =
                sloyd_combine::combine_near(editor, analyses, &self.settings.combine, changes, journal.is_some());
            report_rewrites("instcombine", editor, self.settings, done, report);
        }
        if let Some(journal) = &mut journal {
            journal.clear();
        }
        editor.journal = journal;
    }
}
