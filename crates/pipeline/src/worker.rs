//! What one thread does: takes batches of functions through all the passes of a stage.

use std::time::Instant;

use sloyd_ir::{AttrKind, AttrList, Body, Editor, Function, FunctionHeader, FunctionVerifier, GlobalId, Inst, Module};
use sloyd_passes::{CallGraphPass, Finished, SccPass};

use crate::pipeline::Step;
use crate::registry::Action;
use crate::{Analyses, Failure, FunctionPass, Outcome, Report, RunOptions, Settings, Subject, crash_context};

/// Most functions are tiny, so they are handed out in runs of about this many instructions.
pub(crate) const BATCH_INSTS: usize = 2000;
/// How often a function goes through its passes again because a call in it has become direct.
const MAX_DEVIRTUALIZATION_ROUNDS: usize = 4;

/// About how long a function takes, in instructions.
pub(crate) fn work_of(body: &Body) -> usize {
    body.inst_slots() + 10
}

/// For a caller and a callee: the callee, if the caller may look into it.
pub(crate) type CalleeOf<'c, 'a> = &'c dyn Fn(GlobalId, GlobalId) -> Option<&'a Finished<'a>>;

enum Pass<'a> {
    Function(Box<dyn FunctionPass + 'a>),
    CallGraph(Box<dyn CallGraphPass + 'a>),
    Scc(SccPass),
}

struct Instance<'a> {
    name: &'static str,
    /// The position of the first step that is the same pass with the same options.
    first_like_it: usize,
    pass: Pass<'a>,
}

pub(crate) struct Worker<'a> {
    steps: Vec<Instance<'a>>,
    options: RunOptions<'a>,
    keeps_journal: bool,
    verifier: FunctionVerifier,
    /// What has no order: times and statistics.
    pub totals: Outcome,
}

/// A function on its way through the steps.
struct Task<'e> {
    editor: Editor<'e>,
    /// Its position in the batch.
    index: usize,
    is_optnone: bool,
    /// Whether it is an SCC by itself, so that a pass on SCCs need not wait for other functions.
    is_whole_scc: bool,
    /// For each step, the version of the function in which it last found nothing to do.
    idle_at: Vec<Option<u64>>,
    analyses: Analyses,
    /// The calls whose callee was not known when a pass last looked into callees.
    indirect_calls: Vec<Inst>,
    /// Whether a pass has said that it made calls direct since then. Later passes may have replaced those calls.
    has_new_direct_calls: bool,
    /// The passes that have changed it since it was last verified.
    unverified: Vec<&'static str>,
    /// What is told in the order of the functions.
    outcome: Outcome,
}

impl<'a> Worker<'a> {
    pub fn new<'s>(steps: impl IntoIterator<Item = &'s Step>, settings: &'a Settings, options: RunOptions<'a>) -> Self {
        const CHECKED: &str = "parsing checked the options";
        let mut firsts = rustc_hash::FxHashMap::default();
        let steps = steps.into_iter();
        let mut instances = Vec::with_capacity(steps.size_hint().0);
        for (index, step) in steps.enumerate() {
            let pass = match step.info.action {
                Action::Function(make) => Pass::Function(make(&step.options, settings).expect(CHECKED)),
                Action::CallGraph(make) => Pass::CallGraph(make(&step.options, settings).expect(CHECKED)),
                Action::Scc(pass) => Pass::Scc(pass),
                Action::Module(_) => unreachable!("a pass on the module is a stage of its own"),
            };
            let first_like_it = *firsts.entry((step.info.name, &step.options)).or_insert(index);
            instances.push(Instance { name: step.info.name, first_like_it, pass });
        }
        let keeps_journal =
            instances.iter().any(|step| matches!(&step.pass, Pass::Function(pass) if pass.reads_journal()));
        Self {
            steps: instances,
            options,
            keeps_journal,
            verifier: FunctionVerifier::default(),
            totals: Outcome::default(),
        }
    }

    /// Each function comes with whether it is an SCC by itself.
    ///
    /// Each pass takes all the functions before the next pass starts. Their bodies fit the cache together, where the
    /// code of all passes does not.
    pub fn run<'e>(
        &mut self,
        editors: Vec<(Editor<'e>, bool)>,
        callee_of: CalleeOf<'_, '_>,
    ) -> Vec<(Editor<'e>, Outcome)> {
        let RunOptions { gate, after_pass, observer, .. } = self.options;
        // Whoever watches sees one function at a time.
        let is_watched = gate.is_some() || after_pass.is_some() || observer.is_some();
        let together = if is_watched { 1 } else { editors.len().max(1) };
        crash_context::set_functions(editors.iter().map(|(editor, _)| editor.function()));
        let mut tasks: Vec<Task<'e>> =
            editors.into_iter().enumerate().map(|(index, entry)| self.start(entry, index)).collect();
        for group in tasks.chunks_mut(together) {
            for step in 0..self.steps.len() {
                for task in group.iter_mut() {
                    self.step(step, task, callee_of);
                }
            }
            for task in group {
                self.repeat_while_calls_become_direct(task, callee_of);
                if self.options.verify && !task.unverified.is_empty() && task.outcome.failure.is_none() {
                    self.verify(task);
                }
            }
        }
        crash_context::set_functions([].into_iter());
        tasks.into_iter().map(|task| (task.editor, task.outcome)).collect()
    }

    fn start<'e>(&self, (mut editor, is_whole_scc): (Editor<'e>, bool), index: usize) -> Task<'e> {
        editor.prefetch_with_uses();
        editor.journal = self.keeps_journal.then(Vec::new);
        Task {
            is_optnone: editor.function().has_attr(AttrKind::OptNone),
            editor,
            index,
            is_whole_scc,
            idle_at: vec![None; self.steps.len()],
            analyses: Analyses::default(),
            indirect_calls: Vec::new(),
            has_new_direct_calls: false,
            unverified: Vec::new(),
            outcome: Outcome::default(),
        }
    }

    fn repeat_while_calls_become_direct(&mut self, task: &mut Task<'_>, callee_of: CalleeOf<'_, '_>) {
        let Some(first) = self.steps.iter().position(|step| matches!(step.pass, Pass::CallGraph(_))) else { return };
        for _ in 0..MAX_DEVIRTUALIZATION_ROUNDS {
            let function = task.editor.function();
            let has_finished_callee = |&inst: &Inst| {
                let callee = if function.is_erased(inst) {
                    None
                } else {
                    function.call(inst).and_then(|call| call.direct_callee())
                };
                callee.is_some_and(|callee| callee_of(function.id, callee).is_some())
            };
            if !std::mem::take(&mut task.has_new_direct_calls) && !task.indirect_calls.iter().any(has_finished_callee) {
                return;
            }
            task.indirect_calls.clear();
            for step in first..self.steps.len() {
                self.step(step, task, callee_of);
            }
        }
    }

    fn step(&mut self, index: usize, task: &mut Task<'_>, callee_of: CalleeOf<'_, '_>) {
        if task.outcome.failure.is_some() {
            return;
        }
        crash_context::choose_function(task.index);
        let options = self.options;
        let Instance { name, first_like_it, ref mut pass } = self.steps[index];
        let editor = &mut task.editor;
        let version = editor.version();
        let caller = editor.id;
        if let Some(before_pass) = options.before_pass.filter(|_| task.is_whole_scc || !matches!(pass, Pass::Scc(_))) {
            before_pass(name, Subject::Function(editor.function()), &mut self.totals.report);
        }
        let is_allowed = |editor: &Editor<'_>| options.gate.is_none_or(|gate| gate(name, Some(editor.function())));
        match pass {
            Pass::Function(pass) => {
                let is_idle = task.is_optnone || task.idle_at[first_like_it] == Some(version);
                if pass.is_required() || !is_idle && is_allowed(editor) {
                    task.analyses.start_pass(editor);
                    let before = options.observer.map(|observer| (observer, (**editor).clone()));
                    timed(options, &mut self.totals, name, |report| pass.run(editor, &mut task.analyses, report));
                    task.has_new_direct_calls |= editor.version() != version && pass.makes_calls_direct();
                    if editor.version() == version {
                        task.idle_at[first_like_it] = Some(version);
                    } else if let Some((observer, body)) = &before {
                        observer(
                            name,
                            Function { body, ..editor.function() },
                            editor.function(),
                            &mut self.totals.report,
                        );
                    }
                }
            }
            Pass::Scc(_) if !task.is_whole_scc => return,
            _ if !is_allowed(editor) => {}
            _ => {
                let before = options.interprocedural.map(|observer| (observer, (**editor).clone()));
                timed(options, &mut self.totals, name, |report| match pass {
                    Pass::CallGraph(pass) => {
                        task.analyses.start_pass(editor);
                        pass.run(editor, &mut task.analyses, &|callee| callee_of(caller, callee), report);
                        task.indirect_calls = indirect_calls(editor.function());
                    }
                    Pass::Scc(pass) => {
                        let mut header = editor.function().header().clone();
                        pass(&[editor.function()], std::slice::from_mut(&mut header.attrs));
                        editor.set_header(header);
                    }
                    Pass::Function(_) => unreachable!("it was matched above"),
                });
                if let Some((observer, body)) = before.as_ref()
                    && editor.version() != version
                {
                    let old = Function { body, ..editor.function() };
                    let new = editor.function();
                    let bodies = |callee| Some(callee_of(caller, callee)?.function);
                    observer.after_call_graph_pass(name, old, new, &bodies, &mut self.totals.report);
                }
            }
        }
        let is_changed = editor.version() != version;
        if is_changed {
            task.unverified.push(name);
        }
        if let Some(after_pass) = options.after_pass {
            after_pass(name, editor.function(), is_changed, &mut self.totals.report);
        }
        if std::mem::take(&mut self.totals.report.wants_verification) || is_changed && options.verify_each {
            self.verify(task);
            if options.verify_each && task.outcome.failure.is_none() {
                task.analyses.verify(&task.editor);
            }
        }
        task.outcome.report.take_notes(&mut self.totals.report);
    }

    fn verify(&mut self, task: &mut Task<'_>) {
        let after = std::mem::take(&mut task.unverified);
        let verdict = timed(self.options, &mut self.totals, "verify", |_| self.verifier.verify(task.editor.function()));
        task.outcome.failure = verdict.err().map(|error| Failure { after, error });
    }

    pub fn has_scc_passes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.pass, Pass::Scc(_)))
    }

    /// Runs the passes on SCCs that had to wait for all of one. Gives the attributes that its functions then have.
    pub fn run_on_scc<'f>(
        &mut self,
        scc: &[Function<'f>],
        bodies: &dyn Fn(GlobalId) -> Option<Function<'f>>,
    ) -> (Vec<AttrList>, Report) {
        let options = self.options;
        let mut attrs: Vec<AttrList> = scc.iter().map(|function| function.header().attrs.clone()).collect();
        let mut notes = Report::default();
        for step in &self.steps {
            let Pass::Scc(pass) = step.pass else { continue };
            if options.gate.is_some_and(|gate| !gate(step.name, Some(scc[0]))) {
                continue;
            }
            let before = attrs.clone();
            if let Some(before_pass) = options.before_pass {
                scc.iter().for_each(|&function| before_pass(step.name, Subject::Function(function), &mut notes));
            }
            timed(options, &mut self.totals, step.name, |_| pass(scc, &mut attrs));
            for ((&function, old), new) in scc.iter().zip(&before).zip(&attrs) {
                if options.after_pass.is_none() && options.interprocedural.is_none() {
                    break;
                }
                let [old_body, new_body] = [old, new].map(|attrs| with_attrs(function, attrs));
                let after = Function { body: &new_body, ..function };
                if let Some(observer) = options.interprocedural
                    && old != new
                {
                    let before = Function { body: &old_body, ..function };
                    observer.after_call_graph_pass(step.name, before, after, &|id| bodies(id), &mut notes);
                }
                if let Some(after_pass) = options.after_pass {
                    after_pass(step.name, after, old != new, &mut notes);
                }
            }
        }
        (attrs, notes)
    }

    /// Lets the passes on the call graph do what they have left for the end of the stage.
    pub fn finish(&mut self, module: &mut Module, graph: &sloyd_analysis::CallGraph) {
        for (index, step) in self.steps.iter_mut().enumerate() {
            if let Pass::CallGraph(pass) = &mut step.pass
                && step.first_like_it == index
            {
                timed(self.options, &mut self.totals, step.name, |report| pass.finish(module, graph, report));
            }
        }
    }
}

/// The calls that may come to have a known callee.
fn indirect_calls(function: Function<'_>) -> Vec<Inst> {
    let is_indirect = |&inst: &Inst| {
        function[inst].opcode.is_call() && function.operands(inst).last().is_some_and(|callee| !callee.is_const())
    };
    function.all_insts().filter(is_indirect).collect()
}

/// A copy of a function's body, to show what it is with other attributes.
fn with_attrs(function: Function<'_>, attrs: &AttrList) -> Body {
    let mut body = function.body.clone();
    Editor::new(function.cx, function.id, &mut body)
        .set_header(FunctionHeader { attrs: attrs.clone(), ..function.header().clone() });
    body
}

pub(crate) fn timed<T>(
    options: RunOptions<'_>,
    outcome: &mut Outcome,
    name: &'static str,
    work: impl FnOnce(&mut Report) -> T,
) -> T {
    let start = options.time_passes.then(Instant::now);
    let result = crash_context::in_pass(name, || work(&mut outcome.report));
    if let Some(start) = start {
        *outcome.times.entry(name).or_default() += start.elapsed();
    }
    result
}
