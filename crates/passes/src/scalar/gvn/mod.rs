//! `gvn`: global value numbering, with partial redundancy elimination (PRE).
//!
//! Blocks are visited in reverse postorder. An expression that has a dominating *leader* is replaced by it, so a value
//! serves as its own number. On the way, [equalities] are propagated from branches, and [loads] are replaced by what is
//! known to be in memory. Last, an expression that is available on all edges into a block but one is [made so](partial).

mod contents;
mod equalities;
mod loads;
mod memory_dependence;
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
        for block in editor.blocks().collect::<Vec<_>>() {
            merge_into_predecessor(editor, block);
        }
        analyses.start_pass(editor);
        self.leaders.0.clear();
        let mut loads = Loads::new(editor.function(), self.inserts_loads);
        let mut joins = Vec::new();
        let mut simplifying = Simplifying::new(editor, self.settings, self.changes_only);
        let mut replaced = 0;
        for &block in analyses.dominators(editor).reverse_postorder() {
            let mut next = editor.first_inst(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let previous = editor.previous(inst);
                let was_load = editor[inst].opcode == Opcode::Load;
                let simpler = simplifying.simplified(editor, analyses, inst);
                if self.visit(editor, analyses, &mut loads, inst, simpler) {
                    replaced += 1;
                    // The casts that took a load's place get their numbers too.
                    if was_load {
                        next = previous.map_or(editor.first_non_phi(block), |previous| editor.next(previous));
                    }
                }
            }
            if editor.predecessors(block).nth(1).is_some() {
                joins.push(block);
            }
        }
        report.count("gvn", "instructions replaced", replaced);
        if self.inserts_scalars {
            for join in joins {
                partial::complete(editor, analyses.dominators(editor), &mut self.leaders, join);
            }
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
        if let Some(value) = simpler {
            editor.replace_uses(inst, value);
        }
        let function = editor.function();
        let dominators = analyses.dominators(editor);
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
    if function[inst].ty == sloyd_ir::Type::VOID || function.call(inst).is_some_and(is_unique) {
        return None;
    }
    Expression::of_wrapped(function, inst).or_else(|| Expression::of(function, inst))
}
