//! `licm`: loop-invariant code motion.
//!
//! Inner loops go first. What only the exits need is [sunk](sink) to them. What is the same in each iteration is
//! [hoisted](hoist) to the preheader, with MemorySSA to say whether the loop writes what it reads; invariant operands are
//! [brought together](reassociate) for that. Last, a location that the loop reaches by one address alone is
//! [promoted](promote) to a register.

mod hoist;
mod live_arguments;
mod promote;
mod reassociate;
mod sink;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;
use sloyd_analysis::{AliasAnalysis, Effects, Loop, Loops, MemorySsa, declared_scopes, fold_with, successor_for};
use sloyd_ir::{AttrKind, Block, DomTree, Editor, Function, Inst, Md, Value};
use sloyd_transform::Promoter;

use crate::options::Made;
use crate::{Analyses, FunctionPass, Report, Settings};
use promote::Promoted;

/// With more instructions than this that touch memory, a loop is taken to touch all of it.
const MAX_ACCESSES: usize = 250;

pub struct Licm<'a> {
    settings: &'a Settings,
    speculates: bool,
    promotion: Promoter,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    crate::options::check_options(options, |option| matches!(option, "allowspeculation" | "no-allowspeculation"))?;
    let speculates = options.last().is_none_or(|option| option == "allowspeculation");
    Ok(Box::new(Licm { settings, speculates, promotion: Promoter::default() }))
}

impl FunctionPass for Licm<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !sloyd_transform::canonicalize_loops(editor, analyses, self.settings) {
            return;
        }
        let mut memory = OnceCell::new();
        let mut promotable = Vec::new();
        for of in analyses.loops(editor).inner_first() {
            let Some(current) = CurrentLoop::new(editor.function(), analyses, of) else { continue };
            report.count("licm", "instructions sunk", current.sink(editor));
            report.count("licm", "instructions hoisted", current.hoist(editor, &mut memory, self.speculates));
            if current.has_invariant_store(editor.function()) {
                promotable.push(of);
            }
        }
        // Promotion adds stores, and so outdates MemorySSA.
        let mut promoted = Promoted::default();
        for of in promotable {
            if let Some(current) = CurrentLoop::new(editor.function(), analyses, of) {
                report.count("licm", "instructions hoisted", current.hoist_stores(editor));
                current.promote(editor, &mut promoted);
            }
        }
        report.count("licm", "places kept in registers", promoted.slots.len());
        if !promoted.slots.is_empty() {
            self.promotion.promote(editor, analyses, promoted.slots.into_iter());
            sloyd_transform::erase_dead(editor, promoted.initial_values);
            sloyd_transform::form_lcssa(editor, analyses);
        }
    }
}

/// One loop, and what its instructions do.
struct CurrentLoop<'r> {
    analyses: &'r Analyses,
    dominators: &'r DomTree,
    loops: &'r Loops,
    of: Loop,
    preheader: Block,
    /// The edges that leave it.
    exits: Vec<(Block, Block)>,
    /// Those that read or write memory.
    accesses: Vec<Inst>,
    writers: Vec<Inst>,
    /// The alias scopes that it declares, which say nothing of two iterations.
    declared_scopes: Vec<Md>,
    /// The blocks that the first iteration is bound to come to.
    certain_blocks: FxHashSet<Block>,
    /// The first instruction, in reverse postorder, that control may not get past.
    first_stop: Option<Inst>,
    may_jump_out: bool,
}

impl<'r> CurrentLoop<'r> {
    /// None for a loop that is to be left alone.
    fn new(function: Function<'_>, analyses: &'r Analyses, of: Loop) -> Option<Self> {
        let dominators = analyses.dominators(&function);
        let loops = analyses.loops(&function);
        let preheader = loops.preheader(&function, of)?;
        if sloyd_transform::has_hint(function, loops, of, "llvm.licm.disable") {
            return None;
        }
        let header = loops.header(of);
        let exits: Vec<(Block, Block)> = loops.exits(&function, of).collect();
        let latches = function.predecessors(header).filter(|&from| loops.contains(of, from));
        let may_end_first = |&&(from, _): &&(Block, Block)| {
            first_successor(function, preheader, header, from).is_none_or(|to| !loops.contains(of, to))
        };
        let ends = exits.iter().filter(may_end_first).map(|&(from, _)| from).chain(latches);
        let above_all_ends = ends.reduce(|a, b| dominators.common_dominator(a, b))?;
        let mut current = Self {
            analyses,
            dominators,
            loops,
            of,
            preheader,
            exits,
            accesses: Vec::new(),
            writers: Vec::new(),
            declared_scopes: Vec::new(),
            certain_blocks: FxHashSet::default(),
            first_stop: None,
            may_jump_out: false,
        };
        let mut earlier = FxHashSet::default();
        let mut is_certain = true;
        for &block in loops.blocks(of) {
            if is_certain && dominators.dominates(block, above_all_ends) {
                current.certain_blocks.insert(block);
            }
            for inst in function.insts(block) {
                current.add(function, inst);
            }
            if is_certain {
                // The blocks are in reverse postorder, so an edge from a later one closes a cycle, which may not end.
                let is_later = |from: Block| dominators.is_reachable(from) && !earlier.contains(&from);
                let may_spin = block != header && function.predecessors(block).any(is_later);
                is_certain = current.first_stop.is_none() && (!may_spin || function.has_attr(AttrKind::WillReturn));
                earlier.insert(block);
            }
        }
        Some(current)
    }

    fn add(&mut self, function: Function<'_>, inst: Inst) {
        if function.may_write_memory(inst) {
            self.writers.push(inst);
            self.accesses.push(inst);
            self.declared_scopes.extend(declared_scopes(function, inst));
        } else if function.may_read_memory(inst) {
            self.accesses.push(inst);
        }
        if !function.always_continues(inst) {
            self.first_stop.get_or_insert(inst);
            self.may_jump_out |= function.may_jump_out(inst);
        }
    }

    fn aliases<'f>(&'f self, function: Function<'f>) -> AliasAnalysis<'f> {
        AliasAnalysis::new(function, self.analyses)
    }

    fn memory_ssa<'m>(&self, function: Function<'_>, memory: &'m OnceCell<MemorySsa>) -> &'m MemorySsa {
        memory.get_or_init(|| MemorySsa::new(function, self.dominators))
    }

    fn is_invariant(&self, function: Function<'_>, value: Value) -> bool {
        self.loops.is_invariant(&function, self.of, value)
    }

    /// Whether an instruction runs whenever the loop is entered.
    fn is_guaranteed_to_execute(&self, function: Function<'_>, inst: Inst) -> bool {
        let block = function.block_of(inst);
        let is_before = |stop: Inst| function.block_of(stop) == block && function.comes_before(stop, inst);
        self.certain_blocks.contains(&block) && !self.first_stop.is_some_and(is_before)
    }

    /// Those of inner loops have had their turn.
    fn own_blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<'r> {
        let loops = self.loops;
        let of = self.of;
        loops.blocks(of).iter().copied().filter(move |&block| loops.innermost(block) == Some(of))
    }
}

/// Where a block of a loop goes in the first iteration, if the values with which the header's phis start decide that.
fn first_successor(function: Function<'_>, preheader: Block, header: Block, block: Block) -> Option<Block> {
    let (condition, _) = sloyd_analysis::cfg::conditional_branch(&function, block)?;
    let test = condition.as_inst().filter(|&test| function[test].opcode.is_compare())?;
    let initial = |operand: Value| sloyd_analysis::cfg::phi_translate(&function, operand, preheader, header).as_const();
    successor_for(function, function.terminator(block)?, fold_with(function, test, initial)?)
}
