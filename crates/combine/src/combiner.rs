//! The driver: visits instructions until none can be improved.
//!
//! Folds never touch the worklist. They change the IR through the editor, whose journal says what to visit again.

use std::cell::{Cell, OnceCell};
use std::ops::{Deref, DerefMut};

use sloyd_analysis::{AliasAnalysis, Analyses, Effects, Facts, KnownBits};
use sloyd_ir::{Change, Editor, Inst, MdKind, Opcode, Value};
use sloyd_rules::Goal;
use sloyd_transform::erase_salvaging;

use crate::expr::Expr;
use crate::flow::DeadEdges;
use crate::folds::{self, Fold};
use crate::matcher::{self, Memo};
use crate::memory::UsedScopes;
use crate::options::Subject;
use crate::simplify::Simplifier;
use crate::worklist::Worklist;
use crate::{Options, Report, Source, fingerprint};

/// Sound rewrites can still undo each other, so a function gets only this many for each instruction, and a few more.
const FUEL_PER_INSTRUCTION: usize = 50;
const SPARE_FUEL: usize = 1000;
/// How many of the last rewrites are named when the fuel runs out.
const CYCLE_LENGTH: usize = 12;

/// What a fold did to the instruction that it was given.
#[derive(Clone, Copy, Debug)]
pub enum Rewrite {
    /// Its uses are to go to this value. It is then erased, unless it has effects.
    Replace(Value),
    /// It, or something near it, was changed or erased.
    Changed,
}

/// Storage that a thread keeps from one function to the next.
#[derive(Default)]
struct Scratch {
    worklist: Worklist,
    journal: Vec<Change>,
    /// Instructions to visit next, in order.
    deferred: Vec<Inst>,
}

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
}

/// The state of one run over one function. It dereferences to the [`Editor`], which during a visit builds just before
/// the visited instruction.
pub struct Combiner<'e, 'a> {
    pub(crate) editor: &'e mut Editor<'a>,
    options: &'e Options,
    pub(crate) analyses: &'e mut Analyses,
    memo: Memo,
    current: Option<Inst>,
    /// Whether the run starts from changes, and so passes over what has not really changed.
    is_incremental: bool,
    /// Whether an incremental run may follow.
    keeps_fingerprints: bool,
    worklist: Worklist,
    deferred: Vec<Inst>,
    fuel: usize,
    last_sources: Vec<String>,
    pub dead_edges: DeadEdges,
    /// Each block's place in reverse postorder.
    pub block_order: OnceCell<Vec<u32>>,
    pub used_scopes: OnceCell<UsedScopes>,
    pub report: Report,
}

impl<'a> Deref for Combiner<'_, 'a> {
    type Target = Editor<'a>;

    #[inline]
    fn deref(&self) -> &Editor<'a> {
        self.editor
    }
}

impl DerefMut for Combiner<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.editor
    }
}

/// Runs `instcombine` on a function. It changes no block and no edge.
pub fn combine(editor: &mut Editor<'_>, analyses: &mut Analyses, options: &Options) -> Report {
    combine_near(editor, analyses, options, None, false)
}

/// The same, for a function that was combined before these changes: it starts only from what they touched.
/// `is_repeated` says that another such run may follow.
pub fn combine_near(
    editor: &mut Editor<'_>,
    analyses: &mut Analyses,
    options: &Options,
    changes: Option<&[Change]>,
    is_repeated: bool,
) -> Report {
    let Scratch { worklist, mut journal, deferred } = SCRATCH.take();
    let mut combiner = Combiner {
        editor,
        options,
        analyses,
        memo: Memo::default(),
        current: None,
        is_incremental: changes.is_some(),
        keeps_fingerprints: is_repeated,
        worklist,
        deferred,
        fuel: 0,
        last_sources: Vec::new(),
        dead_edges: DeadEdges::default(),
        block_order: OnceCell::new(),
        used_scopes: OnceCell::new(),
        report: Report::default(),
    };
    let mut live = combiner.worklist.take_buffer();
    let is_touched = changes.map(|changes| touched_by(combiner.editor, changes));
    // What changes while all is being listed needs no note.
    combiner.editor.journal = changes.map(|_| Vec::new());
    combiner.gather_live_code(is_touched.as_deref(), &mut live);
    combiner.fuel =
        SPARE_FUEL + FUEL_PER_INSTRUCTION * if changes.is_some() { combiner.inst_slots() } else { live.len() };
    combiner.worklist.restart(live, combiner.inst_slots());
    journal.extend(combiner.editor.journal.take().unwrap_or_default());
    combiner.editor.journal = Some(journal);
    combiner.read_journal(None);
    combiner.run();
    let Combiner { editor, worklist, deferred, report, .. } = combiner;
    SCRATCH.set(Scratch { worklist, journal: editor.journal.take().unwrap_or_default(), deferred });
    report
}

/// For each instruction, whether it or one of its operands has changed, or such an operand has no other use left.
fn touched_by(editor: &Editor<'_>, changes: &[Change]) -> Vec<bool> {
    let mut is_touched = vec![false; editor.inst_slots()];
    let mut has_spread = vec![false; editor.inst_slots()];
    for &change in changes {
        let (Change::Inserted(inst) | Change::Modified(inst) | Change::LostUse(inst)) = change;
        is_touched[inst.index()] = true;
        let spreads = !editor.is_erased(inst) && (change != Change::LostUse(inst) || editor.has_one_use(inst));
        if spreads && !std::mem::replace(&mut has_spread[inst.index()], true) {
            for user in editor.users(inst) {
                is_touched[user.index()] = true;
            }
        }
    }
    is_touched
}

impl<'e> Combiner<'e, '_> {
    /// Facts that hold just before the instruction being visited.
    #[inline]
    pub fn facts(&self) -> Facts<'_> {
        let facts = Facts::new(self.function(), self.analyses);
        self.current.filter(|&inst| !self.is_erased(inst)).map_or(facts, |inst| facts.at(inst))
    }

    pub fn aliases(&self) -> AliasAnalysis<'_> {
        AliasAnalysis::new(self.function(), self.analyses)
    }

    /// Allows for the rewrites of the instructions that an aggregate is taken apart into.
    pub fn add_fuel(&mut self, instructions: usize) {
        self.fuel += FUEL_PER_INSTRUCTION * instructions;
    }

    /// Like [`Facts::known_bits`], but shared with the rules for the instruction being visited.
    pub fn known_bits(&self, value: Value) -> KnownBits {
        self.memo.known_bits(self.facts(), value)
    }

    /// Finds existing values for operations that are not built yet.
    pub fn simplifier(&self) -> Simplifier<'e, '_> {
        Simplifier::new(self.options, self.facts(), &self.memo)
    }

    /// Whether the instruction being visited should be small rather than fast.
    pub fn prefers_small_code(&self) -> bool {
        self.current.is_some_and(|inst| self.analyses.prefers_small_code(self.function(), self.block_of(inst)))
    }

    /// Asks for a visit to an instruction that has not itself changed.
    pub fn revisit(&mut self, inst: Inst) {
        self.deferred.push(inst);
    }

    fn run(&mut self) {
        while let Some(inst) = self.worklist.pop() {
            if self.is_erased(inst) || self.erase_if_dead(inst) {
                self.read_journal(None);
            } else if self.fuel > 0 && !self.options.is_exhausted() {
                self.visit(inst);
            }
        }
        if self.fuel == 0 {
            self.report.cycle = Some(self.last_sources.join(", "));
        }
    }

    fn visit(&mut self, inst: Inst) {
        if self.try_sink(inst) {
            self.report.sunk += 1;
            self.read_journal(None);
            if self.is_erased(inst) {
                return;
            }
        }
        let expr = Expr::matchable(self.function(), inst.into());
        // Other folds look at memory and at the control flow, of which a fingerprint says nothing.
        let print = (self.keeps_fingerprints && expr.is_some()).then(|| fingerprint::of(self, inst));
        if self.is_incremental && print == Some(self.fingerprint(inst)) {
            return;
        }
        self.current = Some(inst);
        self.memo.clear();
        self.build_before(inst);
        let first_new = self.inst_slots();
        let subject = self.options.trace.then(|| Subject::of(self.function(), inst));
        let Some((rewrite, source)) = self.improve(inst, expr) else {
            if let Some(print) = print {
                self.set_fingerprint(inst, print);
            }
            return self.read_journal(None);
        };
        self.record(source, subject);
        let changed = match rewrite {
            Rewrite::Replace(value) => self.substitute(inst, value, first_new),
            Rewrite::Changed => Some(inst),
        };
        self.analyses.refresh(self.editor);
        self.read_journal(changed.filter(|&inst| !self.is_erased(inst)));
    }

    fn improve(&mut self, inst: Inst, expr: Option<Expr>) -> Option<(Rewrite, Source<'e>)> {
        if !self.is_unused(inst)
            && let Some((value, source)) = self.simplifier().instruction_as(inst, expr.as_ref())
        {
            return Some((Rewrite::Replace(value), source));
        }
        let opcode = self[inst].opcode;
        expr.and_then(|expr| self.try_rules(Goal::Arrange, inst, expr.as_written(self.function(), inst)))
            .or_else(|| self.try_folds(folds::early(opcode), inst))
            .or_else(|| self.try_rules(Goal::Combine, inst, expr.filter(|expr| !self.awaits_min_max(inst, expr))?))
            .or_else(|| self.try_folds(crate::floats::folds(self.cx, opcode, self[inst].ty), inst))
            .or_else(|| self.try_folds(folds::late(opcode), inst))
            .or_else(|| self.try_folds(crate::memory::folds(self.function(), inst), inst))
            .or_else(|| self.try_folds(crate::vectors::folds(opcode, self[inst].ty), inst))
    }

    fn try_folds(&mut self, folds: &[Fold], inst: Inst) -> Option<(Rewrite, Source<'e>)> {
        folds.iter().find_map(|&(name, fold)| Some((fold(self, inst)?, Source::Fold(name))))
    }

    /// A comparison that is about to become part of a minimum or a maximum must keep its operands until then.
    fn awaits_min_max(&self, inst: Inst, expr: &Expr) -> bool {
        let is_strict = |predicate| folds::invert::is_canonical(predicate) || !expr.operands()[1].is_const();
        self[inst].opcode == Opcode::ICmp
            && self.predicate(inst).is_some_and(is_strict)
            && matcher::is_min_max_pattern(self.facts(), inst.into())
    }

    fn try_rules(&mut self, goal: Goal, inst: Inst, expr: Expr) -> Option<(Rewrite, Source<'e>)> {
        let facts = (self.facts(), &self.memo);
        let root = (&expr, Some(inst.into()));
        let (plan, name) =
            matcher::find(self.options, goal, facts, root, |found| Some((found.plan()?, found.case.name())))?;
        Some((plan.carry_out(self, inst, &expr), Source::Rule(name)))
    }

    /// The comparison that a rule makes of `expr`, which joins two conditions that `inst` joins with others.
    pub fn merge_by_rules(&mut self, inst: Inst, expr: Expr) -> Option<Value> {
        let facts = (self.facts(), &self.memo);
        let root = (&expr, Some(inst.into()));
        let plan = matcher::find(self.options, Goal::Combine, facts, root, |found| {
            found.plan().filter(|plan| plan.compares())
        })?;
        match plan.carry_out(self, inst, &expr) {
            Rewrite::Replace(merged) => Some(merged),
            Rewrite::Changed => unreachable!("a comparison is not the root with other flags"),
        }
    }

    fn record(&mut self, source: Source<'_>, subject: Option<Subject>) {
        self.options.count_rewrite();
        self.report.count(source);
        self.report.trace.extend(subject.map(|subject| subject.rewritten_by(source)));
        self.fuel -= 1;
        if self.fuel < CYCLE_LENGTH {
            self.last_sources.push(source.to_string());
        }
    }

    /// Replaces `inst`, and gives the replacement if that is new.
    fn substitute(&mut self, inst: Inst, value: Value, first_new: usize) -> Option<Inst> {
        let value = if value == inst { self.cx.poison(self[inst].ty).into() } else { value };
        let built = value.as_inst().filter(|built| built.index() >= first_new);
        if let Some(built) = built {
            if self.name(built).is_empty() {
                self.take_name(built, inst);
            }
            self.copy_attachments(inst, built, |kind| kind == MdKind::ANNOTATION);
        }
        self.replace_uses(inst, value);
        if self.function().is_removable(inst) {
            self.erase(inst);
        }
        built
    }

    /// Erases an instruction that is unused and has no effect.
    #[inline]
    pub fn erase_if_dead(&mut self, inst: Inst) -> bool {
        let is_dead = self.is_unused(inst) && self.function().is_removable(inst);
        if is_dead {
            self.report.erased += 1;
            erase_salvaging(self, inst);
        }
        is_dead
    }

    /// Queues what the journal names. New instructions are visited first, in order, then `changed`, then the users.
    fn read_journal(&mut self, changed: Option<Inst>) {
        if changed.is_none() && self.deferred.is_empty() && self.journal.as_ref().is_none_or(Vec::is_empty) {
            return;
        }
        self.sort_changes(changed);
        if let Some(changed) = changed {
            for user in self.editor.users(changed) {
                self.worklist.push(user);
            }
            self.worklist.push(changed);
        }
        // Dead code goes at once, so that it does not count as a use.
        while let Some(inst) = self.deferred.pop() {
            if self.is_erased(inst) || self.erase_if_dead(inst) {
                self.sort_changes(None);
            } else {
                self.worklist.push(inst);
            }
        }
    }

    fn sort_changes(&mut self, changed: Option<Inst>) {
        let mut journal = self.editor.journal.take().unwrap_or_default();
        for change in journal.drain(..) {
            if let Change::Inserted(inst) | Change::Modified(inst) = change {
                self.analyses.notice(self.editor.function(), inst);
            }
            match change {
                Change::Inserted(inst) | Change::Modified(inst) if Some(inst) == changed => {}
                Change::Inserted(inst) => self.deferred.push(inst),
                Change::Modified(inst) => self.worklist.push(inst),
                Change::LostUse(inst) => {
                    // What is left may now be the one use that a fold was waiting for.
                    self.deferred.push(inst);
                    self.deferred.extend(self.editor.single_use(inst).map(|slot| self.editor.user(slot)));
                }
            }
        }
        self.editor.journal = Some(journal);
    }
}
