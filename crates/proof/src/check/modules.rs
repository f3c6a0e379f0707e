//! Checks the functions of one module against those of another.
//!
//! Each function is checked on the assumption that the calls which stay opaque are refined too. A *private* function,
//! which only direct calls in its own module reach, need not refine its source for every input: `ipsccp` makes it rely on
//! what its callers pass. So where one is refuted, the verdict comes from its *entry points*, the other functions that
//! reach it through private ones, with the calls followed.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Function, GlobalId, Module};

use super::{Options, Subject, Verdict, check_with_callees, compare};
use crate::machine::{OpaqueCallees, counterpart, direct_callees};
use crate::solve::SolverPool;

/// A module before and after a transformation. Both must have passed the verifier.
pub struct ModulePair<'a> {
    before: &'a Module,
    after: &'a Module,
    /// The callers of each private function of `before`.
    private: FxHashMap<GlobalId, Vec<GlobalId>>,
}

impl<'a> ModulePair<'a> {
    pub fn new(before: &'a Module, after: &'a Module) -> Self {
        Self { before, after, private: callers_of_private_functions(before) }
    }

    /// What has become of a function of the first module: the one of the same name or, having none, of the same number.
    pub fn target_of(&self, source: GlobalId) -> Option<Function<'a>> {
        self.after.function(counterpart(&self.before.cx, source, &self.after.cx)?)
    }

    /// A verdict for each of these functions of the first module, on the assumption that the others are refined.
    pub fn check(&self, sources: &[GlobalId], options: Options, solvers: &SolverPool) -> Vec<Verdict> {
        let alone = |&id: &GlobalId| match self.subjects(id) {
            Some([source, target]) => solvers.with(|solver| check_with_callees(&source, &target, options, solver)),
            None => Verdict::Undecided(MISSING.into()),
        };
        let mut verdicts: Vec<_> = sources.par_iter().with_max_len(1).map(alone).collect();

        let mut suspects = FxHashMap::default();
        let mut entries = Vec::new();
        for (id, verdict) in sources.iter().zip(&verdicts) {
            if self.private.contains_key(id) && matches!(verdict, Verdict::Refuted(_)) {
                entries.extend(suspects.entry(*id).or_insert(self.entry_points(*id)).iter().copied());
            }
        }
        entries.sort_unstable_by_key(|id| id.index());
        entries.dedup();
        let whole = |&id: &GlobalId| match self.subjects(id) {
            Some(sides) => (id, solvers.with(|solver| compare(&sides, OpaqueCallees::Suspect, options, solver))),
            None => (id, Verdict::Undecided(MISSING.into())),
        };
        let of_entry: FxHashMap<_, _> = entries.par_iter().with_max_len(1).map(whole).collect();

        for (id, verdict) in sources.iter().zip(&mut verdicts) {
            match (suspects.get(id), of_entry.get(id)) {
                (Some(entries), _) if !entries.is_empty() => *verdict = self.through(entries, &of_entry),
                (_, Some(whole)) if !matches!(verdict, Verdict::Refuted(_)) => *verdict = whole.clone(),
                _ => {}
            }
        }
        verdicts
    }

    /// The verdict on one function. A private one is taken on its own, as if anything could call it.
    pub fn check_one(&self, source: GlobalId, options: Options, solvers: &SolverPool) -> Verdict {
        let mut sources = vec![source];
        if self.private.contains_key(&source) {
            let Some([source, target]) = self.subjects(source) else { return Verdict::Undecided(MISSING.into()) };
            return solvers.with(|solver| check_with_callees(&source, &target, options, solver));
        }
        let mut next = 0;
        while let Some(function) = sources.get(next).and_then(|&id| self.before.function(id)) {
            for id in direct_callees(function).filter(|id| self.private.contains_key(id)) {
                if !sources.contains(&id) {
                    sources.push(id);
                }
            }
            next += 1;
        }
        self.check(&sources, options, solvers).swap_remove(0)
    }

    fn subjects(&self, id: GlobalId) -> Option<[Subject<'a>; 2]> {
        let source = Subject::new(self.before.function(id)?).with_callees(|id| self.before.function(id));
        let target = Subject::new(self.target_of(id)?).with_callees(|id| self.after.function(id));
        Some([source, target])
    }

    fn entry_points(&self, private: GlobalId) -> Vec<GlobalId> {
        let (mut pending, mut seen, mut entries) = (vec![private], FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            match self.private.get(&id) {
                Some(callers) => pending.extend(callers),
                // A function that was dropped unused reaches nothing.
                None if self.target_of(id).is_none() => {}
                None => entries.push(id),
            }
        }
        entries
    }

    /// The verdict on a private function that is refuted on its own, from those on its entry points.
    fn through(&self, entries: &[GlobalId], verdicts: &FxHashMap<GlobalId, Verdict>) -> Verdict {
        let mut verdict = Verdict::Proved;
        for id in entries {
            let name = String::from_utf8_lossy(self.before.cx.global_name(*id));
            match &verdicts[id] {
                Verdict::Proved => {}
                Verdict::Refuted(example) => {
                    let mut example = example.clone();
                    example.details = format!("  when reached from @{name}\n{}", example.details);
                    return Verdict::Refuted(example);
                }
                Verdict::Undecided(reason) => {
                    verdict = Verdict::Undecided(format!(
                        "it is wrong for some input, which its callers may never give it; in @{name}, {reason}"
                    ));
                }
            }
        }
        verdict
    }
}

const MISSING: &str = "the second module does not define it";

fn callers_of_private_functions(module: &Module) -> FxHashMap<GlobalId, Vec<GlobalId>> {
    let cx = &module.cx;
    let mut callers = FxHashMap::<GlobalId, Vec<GlobalId>>::default();
    let mut constants: FxHashSet<_> = cx.globals().iter().flat_map(|&id| cx.global(id).operands()).collect();
    for function in module.functions() {
        for inst in function.all_insts() {
            let mut operands = function.operands(inst);
            if let Some(callee) = function.call(inst).and_then(|call| call.direct_callee()) {
                callers.entry(callee).or_default().push(function.id);
                operands = &operands[..operands.len() - 1];
            }
            constants.extend(operands.iter().filter_map(|operand| operand.as_const()));
        }
    }
    for id in constants.into_iter().flat_map(|constant| cx.globals_in(constant)) {
        callers.remove(&id);
    }
    callers.retain(|&id, _| cx.global(id).linkage.is_local() && module.body(id).is_some());
    callers
}
