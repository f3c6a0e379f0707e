//! `simplifycfg`: fewer blocks and fewer branches.
//!
//! Each block in turn is offered to the rewrites for its terminator, until a round changes nothing. Edges change all
//! the time, so nothing here asks about dominance.

mod blocks;
mod branches;
mod common;
mod dead;
mod options;
mod selects;
mod switches;
mod tables;
mod values;

use std::ops::{Deref, DerefMut};

use sloyd_analysis::Facts;
use sloyd_analysis::cfg::{conditional_branch, cycle_headers, terminator_of};
use sloyd_ir::{Block, Editor, Opcode};
use sloyd_transform::remove_unreachable;

use crate::options::Made;
use crate::{Analyses, FunctionPass, Report, Settings};
use options::Options;

/// No function has been seen to need half as many. The limit only keeps two rewrites from undoing each other for ever.
const MAX_ROUNDS: usize = 60;

struct SimplifyCfg<'a> {
    options: Options,
    settings: &'a Settings,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    Ok(Box::new(SimplifyCfg { options: Options::parse(options)?, settings }))
}

/// The state of one run. It dereferences to the [`Editor`].
struct Graph<'r, 'a> {
    editor: &'r mut Editor<'a>,
    options: Options,
    settings: &'r Settings,
    local: Analyses,
    /// Which blocks headed cycles at the start.
    headers: Vec<bool>,
    /// The work that has gone into merging tests into switches.
    operands_rewritten: usize,
}

impl<'a> Deref for Graph<'_, 'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        self.editor
    }
}

impl DerefMut for Graph<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.editor
    }
}

/// Gives `Some` if it changed anything. It may erase the block that it is given, but no other.
type Rewrite = fn(&mut Graph<'_, '_>, Block) -> Option<()>;

const FOR_ANY_BLOCK: &[Rewrite] = &[
    dead::unreached,
    blocks::fold_terminator,
    blocks::redundant_phis,
    dead::undefined_entry,
    blocks::merge,
    common::sink,
    selects::from_phis,
];

fn for_terminator(graph: &Graph<'_, '_>, block: Block) -> &'static [Rewrite] {
    match graph[terminator_of(graph, block)].opcode {
        Opcode::Br if conditional_branch(graph, block).is_none() => {
            &[blocks::bypass, values::test_after_switch, blocks::twin_pad]
        }
        Opcode::Br if graph.options.simplify_branches => &[
            values::decided_above,
            values::into_predecessors,
            values::chain_of_tests,
            branches::implied,
            branches::common_target,
            common::hoist,
            selects::one_arm,
            branches::known_on_entry,
            branches::join_empty,
        ],
        Opcode::Switch => &[
            switches::tidy,
            values::decided_above,
            switches::on_select,
            values::into_predecessors,
            switches::one_range,
            switches::impossible_cases,
            switches::forward_value,
            tables::to_select,
            tables::to_table,
            common::hoist,
        ],
        Opcode::Unreachable => &[dead::before_unreachable],
        Opcode::Resume => &[dead::empty_cleanup],
        Opcode::IndirectBr => &[blocks::direct_jump],
        _ => &[],
    }
}

impl FunctionPass for SimplifyCfg<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        dead::cut_after_undefined(editor);
        if editor.next_block(editor.entry()).is_none()
            && editor[terminator_of(editor, editor.entry())].opcode == Opcode::Ret
        {
            return;
        }
        remove_unreachable(editor);
        sloyd_transform::drop_unsafe_progress_hints(editor);
        blocks::merge_exits(editor);
        let (headers, local) = (cycle_headers(editor), Analyses::without_flow());
        let mut graph =
            Graph { editor, options: self.options, settings: self.settings, local, headers, operands_rewritten: 0 };
        let (mut rewrites, mut settled_from) = (0, None);
        for _ in 0..MAX_ROUNDS {
            let made = graph.round(&mut settled_from);
            rewrites += made;
            if made == 0 {
                break;
            }
            let version = graph.version();
            remove_unreachable(graph.editor);
            settled_from = settled_from.filter(|_| graph.version() == version);
        }
        report.count("simplifycfg", "rewrites", rewrites);
    }
}

impl Graph<'_, '_> {
    /// The blocks from `settled_from` on have been offered since the last change, so a round that gets there may stop.
    fn round(&mut self, settled_from: &mut Option<Block>) -> usize {
        let (mut next, mut made) = (Some(self.entry()), 0);
        while let Some(block) = next.filter(|_| made > 0 || next != *settled_from) {
            next = self.next_block(block);
            if FOR_ANY_BLOCK.iter().any(|rewrite| rewrite(self, block).is_some())
                || for_terminator(self, block).iter().any(|rewrite| rewrite(self, block).is_some())
            {
                (made, *settled_from) = (made + 1, next);
            }
        }
        made
    }

    fn facts(&self) -> Facts<'_> {
        Facts::new(self.function(), &self.local)
    }

    fn is_header(&self, block: Block) -> bool {
        self.headers.get(block.index()) == Some(&true)
    }
}
