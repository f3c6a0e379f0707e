//! `gvn`: a value that is already computed or loaded on every way here is reused, and one that is on all ways but one
//! is made so.

mod contents;
mod equalities;
mod loads;
mod partial;

use rustc_hash::FxHashMap;
use sloyd_analysis::{AliasAnalysis, Effects, Expression};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Function, Inst, Opcode, Value};
use sloyd_transform::{can_split, merge_into_predecessor, split_predecessors};
use smallvec::SmallVec;

use crate::options::{CHANGES_ONLY, Made};
use crate::simplifying::Simplifying;
use crate::{Analyses, FunctionPass, Report, Settings};
use loads::Loads;

/// The instructions that compute each expression.
#[derive(Default)]
struct Leaders(FxHashMap<Expression, SmallVec<[Inst; 2]>>);

impl Leaders {
    /// One that is computed in `block` or in a block that dominates it.
    fn find(&self, function: Function<'_>, dominators: &DomTree, key: &Expression, block: Block) -> Option<Inst> {
        /// An expression that many blocks compute for themselves would otherwise take quadratic time.
        const MAX_TRIES: usize = 32;
        let is_available =
            |&leader: &Inst| !function.is_erased(leader) && dominators.dominates(function.block_of(leader), block);
        self.0.get(key)?.iter().rev().copied().take(MAX_TRIES).find(is_available)
    }
}

struct Gvn<'a> {
    settings: &'a Settings,
    changes_only: bool,
    inserts_scalars: bool,
    inserts_loads: bool,
    leaders: Leaders,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    let mut gvn =
        Gvn { settings, changes_only: false, inserts_scalars: true, inserts_loads: true, leaders: Leaders::default() };
    for option in options {
        match &option[..] {
            "pre" | "no-pre" => gvn.inserts_scalars = option == "pre",
            "load-pre" | "no-load-pre" => gvn.inserts_loads = option == "load-pre",
            CHANGES_ONLY => gvn.changes_only = true,
            "memdep" | "no-memoryssa" | "no-split-backedge-load-pre" => {}
            _ => return Err(format!("unknown option '{option}'")),
        }
    }
    Ok(Box::new(gvn))
}

impl FunctionPass for Gvn<'_> {
    fn reads_journal(&self) -> bool {
        self.changes_only
    }

    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        editor.blocks().collect::<Vec<_>>().into_iter().for_each(|block| _ = merge_into_predecessor(editor, block));
        analyses.start_pass(editor);
        self.leaders.0.clear();
        let (mut loads, mut joins) = (Loads::new(editor.function(), self.inserts_loads), Vec::new());
        let mut simplifying = Simplifying::new(editor, self.settings, self.changes_only);
        let mut replaced = 0;
        for &block in analyses.dominators(editor).reverse_postorder() {
            let mut next = editor.first_inst(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let simpler = simplifying.simplified(editor, analyses, inst);
                replaced += usize::from(self.visit(editor, analyses, &mut loads, inst, simpler));
            }
            joins.extend(editor.predecessors(block).nth(1).map(|_| block));
        }
        report.count("gvn", "instructions replaced", replaced);
        if self.inserts_scalars {
            let dominators = analyses.dominators(editor);
            joins.into_iter().for_each(|join| partial::complete(editor, dominators, &mut self.leaders, join));
        }
        // These loads are missing only on an edge that has no block to hold them.
        let waiting = std::mem::take(&mut loads.waiting);
        for &(_, from, to) in &waiting {
            if editor.successors(from).filter(|&target| target == to).count() == 1 && can_split(editor, to, &[from]) {
                let (between, _) = split_predecessors(editor, to, &[from], "_crit_edge");
                editor.move_block_after(between, from);
            }
        }
        analyses.refresh(editor);
        loads.forget_memory_ssa();
        for (load, ..) in waiting {
            if !editor.is_erased(load) {
                loads.eliminate(editor, analyses, load);
            }
        }
        let all_loads: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Load).collect();
        for load in all_loads.into_iter().rev() {
            if editor.is_unused(load) && editor.function().is_removable(load) {
                sloyd_transform::erase_salvaging(editor, load);
            }
        }
    }
}

impl Gvn<'_> {
    /// Whether the instruction is gone.
    fn visit(
        &mut self,
        editor: &mut Editor<'_>,
        analyses: &Analyses,
        loads: &mut Loads,
        inst: Inst,
        simpler: Option<Value>,
    ) -> bool {
        simpler.into_iter().for_each(|value| editor.replace_uses(inst, value));
        let (function, dominators) = (editor.function(), analyses.dominators(editor));
        // Any other unused instruction may yet stand for a later one.
        let is_spent = simpler.is_some()
            || matches!(function[inst].opcode, Opcode::Load | Opcode::Call) && function.is_unused(inst);
        if is_spent && function.is_removable(inst) {
            sloyd_transform::erase_salvaging(editor, inst);
            return true;
        }
        if function[inst].opcode == Opcode::Load {
            return loads.is_original(inst) && loads.eliminate(editor, analyses, inst);
        }
        let Some(key) = key_of(function, inst) else {
            equalities::propagate(editor, dominators, inst);
            return false;
        };
        let reads = function[inst].opcode == Opcode::Call && function.may_read_memory(inst);
        let reads_the_same = |leader: Inst| {
            let memory = loads.memory_ssa(function, dominators);
            memory.reads_same_in(AliasAnalysis::new(function, analyses), memory.after(function, leader), inst)
        };
        let is_usable = |&leader: &Inst| {
            sloyd_transform::may_replace_call(function, leader, inst) && (!reads || reads_the_same(leader))
        };
        let Some(leader) = self.leaders.find(function, dominators, &key, function.block_of(inst)).filter(is_usable)
        else {
            self.leaders.0.entry(key).or_default().push(inst);
            return false;
        };
        sloyd_transform::merge_expressions(editor, leader, inst);
        editor.replace(inst, leader);
        true
    }
}

fn key_of(function: Function<'_>, inst: Inst) -> Option<Expression> {
    let is_unique = |call: sloyd_ir::Call<'_>| function.may_write_memory(inst) || call.has_attr(AttrKind::Convergent);
    (!function.call(inst).is_some_and(is_unique))
        .then(|| Expression::of_wrapped(function, inst).or_else(|| Expression::of(function, inst)))?
}
