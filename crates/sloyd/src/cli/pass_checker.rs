//! `sloyd opt --check`: the check of `sloyd check`, after each pass.

use std::sync::{Mutex, PoisonError};

use sloyd_ir::{Attr, AttrList, Function, FunctionHeader, GlobalId, Module};
use sloyd_pipeline::{InterproceduralObserver, Report};
use sloyd_proof::check::{self, ModulePair, Options, Subject, Verdict};
use sloyd_proof::solve::SolverPool;

use super::check::{Checking, Tally, describe, name_of};
use super::diagnostic::{Error, tell};

/// A program has thousands of changes, so each gets less than a pair that is checked alone.
const MAX_TERMS: u64 = 40_000;

/// Checks what passes do, as they do it.
pub struct PassChecker {
    options: Options,
    solvers: SolverPool,
    tally: Tally,
    /// The module as it was when the running pass on the module began.
    saved: Mutex<Option<SavedModule>>,
}

struct SavedModule {
    text: String,
    /// What shows whether a function has changed. They are in the module's order, which the text keeps.
    functions: Vec<(GlobalId, u64, FunctionHeader)>,
}

impl PassChecker {
    pub fn new(checking: &Checking) -> Self {
        Self {
            options: checking.options(Options { max_terms: MAX_TERMS, ..Options::default() }),
            solvers: SolverPool::new(checking.solver.for_passes()),
            tally: Tally::default(),
            saved: Mutex::default(),
        }
    }

    pub fn observer(&self) -> impl Fn(&'static str, Function<'_>, Function<'_>, &mut Report) + Sync {
        |pass, before, after, report| self.observe(pass, before, after, report)
    }

    fn observe(&self, pass: &str, before: Function<'_>, after: Function<'_>, report: &mut Report) {
        let options = Options { is_local: true, ..self.options };
        let verdict = match sloyd_ir::verify_function(after) {
            Ok(()) => self.solvers.with(|solver| check::check(before, after, options, solver)),
            Err(error) => invalid(&error),
        };
        self.record(pass, [before, after], &verdict, report);
    }

    fn record(&self, pass: &str, [before, after]: [Function<'_>; 2], verdict: &Verdict, report: &mut Report) {
        self.tally.count(verdict);
        if !matches!(verdict, Verdict::Proved) {
            report.messages += &describe(&format!("{pass} on {}", name_of(before)), verdict);
        }
        if let Verdict::Refuted(_) = verdict {
            let [old, new] = [before, after].map(sloyd_text::print_function);
            report.messages += &format!("before {pass}:\n{}\nafter {pass}:\n{}\n", old.trim(), new.trim());
        }
    }

    /// Sums up. It is an error if anything was refuted.
    pub fn finish(&self) -> Result<(), Error> {
        tell(&format!("check: {}\n", self.tally));
        match self.tally.counts() {
            [_, (1..), _] => Err(Error::new("a pass changed what a function does, so no output was written")),
            _ => Ok(()),
        }
    }
}

impl InterproceduralObserver for PassChecker {
    fn before_module_pass(&self, module: &Module) {
        let functions = module.functions().map(|function| (function.id, function.version(), function.header().clone()));
        let saved = SavedModule { text: sloyd_text::print_to_string(module), functions: functions.collect() };
        *self.saved.lock().unwrap_or_else(PoisonError::into_inner) = Some(saved);
    }

    fn after_module_pass(&self, pass: &'static str, module: &Module, report: &mut Report) {
        let saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner).take().expect("the pass has begun");
        let changed = |(id, version, header): &(GlobalId, u64, FunctionHeader)| {
            module.function(*id).filter(|function| function.version() != *version || function.header() != header)
        };
        let targets: Vec<_> = saved.functions.iter().map(changed).collect();
        if targets.iter().all(Option::is_none) {
            return;
        }
        let before = sloyd_text::parse(&saved.text).ok().filter(|before| sloyd_ir::verify(before).is_ok());
        let (Some(before), Ok(())) = (before, sloyd_ir::verify(module)) else {
            let verdict = Verdict::Undecided("the module is not valid IR".into());
            self.tally.count(&verdict);
            report.messages += &describe(pass, &verdict);
            return;
        };
        let pairs: Vec<_> =
            before.functions().zip(targets).filter_map(|(source, target)| Some([source, target?])).collect();
        let sources: Vec<_> = pairs.iter().map(|[source, _]| source.id).collect();
        let verdicts = ModulePair::new(&before, module).check(&sources, self.options, &self.solvers);
        for (pair, verdict) in pairs.into_iter().zip(&verdicts) {
            self.record(pass, pair, verdict, report);
        }
    }

    fn after_call_graph_pass<'a>(
        &self,
        pass: &'static str,
        before: Function<'a>,
        after: Function<'a>,
        callees: &dyn Fn(GlobalId) -> Option<Function<'a>>,
        report: &mut Report,
    ) {
        let [source, target] =
            [before, after].map(|side| Subject::new(side).with_attrs(&side.header().attrs).with_callees(callees));
        let verdict = match sloyd_ir::verify_function(after) {
            Ok(()) => self.solvers.with(|solver| check::check_with_callees(&source, &target, self.options, solver)),

            Err(error) => invalid(&error),
        };
        self.record(pass, [before, after], &verdict, report);
        // The module, and so what is printed, does not have the new header yet.
        if matches!(verdict, Verdict::Refuted(_)) && before.header().attrs != after.header().attrs {
            let names = changed_attributes(after, &before.header().attrs, &after.header().attrs);
            report.messages += &format!("{pass} also sets: {}\n", names.join(", "));
        }
    }
}

/// The names of the attributes that are new or have a new value.
fn changed_attributes(function: Function<'_>, old: &AttrList, new: &AttrList) -> Vec<String> {
    let mut places =
        vec![(old.function, new.function, String::new()), (old.result, new.result, " on the result".into())];
    for index in 0..function.args().len() {
        places.push((old.param(index), new.param(index), format!(" on parameter {index}")));
    }
    let mut names = Vec::new();
    for (old, new, place) in places {
        let added = function.cx.attrs(new).iter().filter(|attr| !function.cx.attrs(old).contains(attr));
        names.extend(added.filter_map(Attr::kind).map(|kind| format!("{kind}{place}")));
    }
    names
}

fn invalid(error: &sloyd_ir::VerifyError) -> Verdict {
    Verdict::Undecided(format!("the result is not valid IR: {}", error.message))
}
