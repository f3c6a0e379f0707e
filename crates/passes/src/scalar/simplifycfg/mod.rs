//! `simplifycfg`: peephole rewrites of the control-flow graph, which leave fewer blocks and fewer branches.
//!
//! Each block in turn is offered to the rewrites for its terminator, until a round changes nothing. Edges change all
//! the time, so nothing here asks about dominance. A rewrite says whether it changed anything; it may erase the block
//! that it is given, but no other.

mod branch_folding;
mod empty_blocks;
mod exceptions;
mod hoist_sink;
mod known_conditions;
mod merge_exits;
mod options;
mod redundant_phis;
mod speculation;
mod switch_cases;
mod switch_formation;
mod switch_results;
mod switch_to_lookup_table;
mod switch_to_select;
mod unreachable;

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};

use sloyd_analysis::Facts;
use sloyd_analysis::cfg::{cycle_headers, terminator_of};
use sloyd_ir::{Block, Editor, Opcode};
use sloyd_transform::{SwitchCases, fold_terminator, merge_into_predecessor, remove_unreachable};

use crate::options::Made;
use crate::{Analyses, FunctionPass, Report, Settings};
use options::Options;

/// No function has been seen to need half as many. The limit only keeps two rewrites from undoing each other for ever.
const MAX_ROUNDS: usize = 60;
/// How many rewrites one block gets in a row, before the round goes on.
const MAX_REWRITES_IN_A_ROW: usize = 4;

struct SimplifyCfg<'a> {
    options: Options,
    settings: &'a Settings,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    Ok(Box::new(SimplifyCfg { options: Options::parse(options)?, settings }))
}

impl FunctionPass for SimplifyCfg<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        unreachable::mark_unreachable_code(editor);
        let entry = editor.entry();
        if editor.next_block(entry).is_none() && editor[terminator_of(editor, entry)].opcode == Opcode::Ret {
            return;
        }
        remove_unreachable(editor);
        sloyd_transform::drop_unsafe_progress_hints(editor);
        merge_exits::merge_exits(editor);
        let mut cfg = Cfg::new(editor, self.options, self.settings);
        let mut rewrites = 0;
        let mut settled_from = None;
        for _ in 0..MAX_ROUNDS {
            let made = cfg.round(&mut settled_from);
            if made == 0 {
                break;
            }
            rewrites += made;
            if remove_unreachable(cfg.editor) {
                settled_from = None;
            }
        }
        report.count("simplifycfg", "rewrites", rewrites);
    }
}

/// The state of one run. It dereferences to the [`Editor`].
struct Cfg<'r, 'a> {
    editor: &'r mut Editor<'a>,
    options: Options,
    settings: &'r Settings,
    analyses: Analyses,
    /// Which blocks headed cycles when that was first asked.
    loop_headers: OnceCell<Vec<bool>>,
    /// How many more edges may be moved before merges must be balanced. See [`Self::may_move_edges`].
    edge_budget: usize,
}

impl<'a> Deref for Cfg<'_, 'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        self.editor
    }
}

impl DerefMut for Cfg<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.editor
    }
}

impl<'r, 'a> Cfg<'r, 'a> {
    fn new(editor: &'r mut Editor<'a>, options: Options, settings: &'r Settings) -> Self {
        let edge_budget = (1 << 14) + 4 * editor.block_slots();
        let analyses = Analyses::without_flow();
        Self { editor, options, settings, analyses, loop_headers: OnceCell::new(), edge_budget }
    }

    /// The blocks from `settled_from` on have been offered since the last change, so a round that gets there may stop.
    fn round(&mut self, settled_from: &mut Option<Block>) -> usize {
        let mut made = 0;
        let mut next = Some(self.entry());
        while let Some(block) = next {
            if made == 0 && next == *settled_from {
                break;
            }
            next = self.next_block(block);
            for _ in 0..MAX_REWRITES_IN_A_ROW {
                if self.is_block_erased(block) || !self.simplify_block(block) {
                    break;
                }
                made += 1;
                *settled_from = next;
            }
        }
        made
    }

    fn simplify_block(&mut self, block: Block) -> bool {
        let has_phis = self.phis(block).next().is_some();
        unreachable::remove_if_dead(self, block)
            || fold_terminator(self, block)
            || has_phis && redundant_phis::remove_redundant_phis(self, block)
            || has_phis && unreachable::remove_undefined_edge(self, block)
            || merge_into_predecessor(self, block).is_some()
            || self.options.sink && hoist_sink::sink_common_code(self, block)
            || has_phis && self.options.speculate && speculation::fold_two_entry_phis(self, block)
            || self.simplify_terminator(block)
    }

    fn simplify_terminator(&mut self, block: Block) -> bool {
        let terminator = terminator_of(self, block);
        match self[terminator].opcode {
            Opcode::Br if self.operands(terminator).len() == 1 => {
                empty_blocks::forward_empty_block(self, block)
                    || switch_formation::fold_compare_after_switch(self, block)
                    || exceptions::merge_identical_landing_pads(self, block)
            }
            Opcode::Br => self.options.simplify_branches && self.simplify_conditional_branch(block),
            Opcode::Switch => self.simplify_switch(block),
            Opcode::Unreachable => unreachable::propagate_unreachable(self, block),
            Opcode::Resume => exceptions::remove_empty_cleanups(self, block),
            Opcode::IndirectBr => known_conditions::simplify_indirect_branch(self, block),
            _ => false,
        }
    }

    fn simplify_conditional_branch(&mut self, block: Block) -> bool {
        if let Some(value) = SwitchCases::subject(self.function(), block)
            && (switch_formation::fold_cases_decided_by_predecessor(self, block, value)
                || switch_formation::merge_cases_into_predecessor(self, block, value))
        {
            return true;
        }
        switch_formation::compare_chain_to_switch(self, block)
            || known_conditions::fold_implied_branch(self, block)
            || self.options.speculate && branch_folding::fold_branch_to_common_destination(self, block)
            || hoist_sink::hoist_common_code(self, block)
            || self.options.speculate && speculation::speculate_arm(self, block)
            || known_conditions::thread_known_condition(self, block)
            || branch_folding::fold_lone_branch_into_predecessor(self, block)
    }

    /// Each rewrite that is handed the cases leaves the switch as it is unless it says otherwise.
    fn simplify_switch(&mut self, block: Block) -> bool {
        let Some(mut switch) = SwitchCases::of(self.function(), block) else { return false };
        let options = self.options;
        switch_cases::remove_cases_like_default(self, block, &mut switch)
            || switch_formation::fold_cases_decided_by_predecessor(self, block, switch.value)
            || switch_cases::fold_switch_on_select(self, block, &switch)
            || switch_formation::merge_cases_into_predecessor(self, block, switch.value)
            || options.range_to_compare && switch_cases::range_to_compare(self, block, &switch)
            || switch_cases::remove_dead_cases(self, block, &mut switch)
            || options.forward_switch && switch_cases::forward_condition_to_phis(self, &switch)
            || switch_to_select::switch_to_select(self, block, &switch)
            || (options.to_table || options.to_arithmetic)
                && switch_to_lookup_table::switch_to_lookup_table(self, block, &switch)
            || hoist_sink::hoist_common_code(self, block)
            || switch_cases::merge_duplicate_arms(self, block, &switch)
    }

    fn facts(&self) -> Facts<'_> {
        Facts::new(self.function(), &self.analyses)
    }

    fn is_loop_header(&self, block: Block) -> bool {
        self.loop_headers.get_or_init(|| cycle_headers(self)).get(block.index()) == Some(&true)
    }

    /// Whether a merge may move `moved` edges to join `resident` others. Merging a long chain link by link moves the
    /// same edges again and again, so once the budget is spent only pieces of like size merge, in O(n log n) all told.
    fn may_move_edges(&mut self, moved: usize, resident: usize) -> bool {
        self.edge_budget = self.edge_budget.saturating_sub(moved);
        self.edge_budget > 0 || moved <= 4 * resident
    }
}
