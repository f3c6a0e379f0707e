//! `loop-deletion`: a loop that ends, has no effect and gives nothing is skipped.

use sloyd_analysis::cfg::cycle_headers;
use sloyd_analysis::evolution::Evolution;
use sloyd_analysis::{Effects, Facts, Loop};
use sloyd_ir::{AttrKind, Block, Editor, Opcode};
use sloyd_transform::{remove_unreachable, set_terminator};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LoopDeletion<'a>(pub &'a Settings);

impl FunctionPass for LoopDeletion<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !sloyd_transform::canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let facts = Facts::new(editor.function(), analyses);
        let skips: Vec<_> = facts.loops().inner_first().filter_map(|of| skip(facts, of)).collect();
        // The outer ones go last, and take with them what was done inside.
        for &(preheader, exiting, exit) in &skips {
            set_terminator(editor, preheader, Opcode::Br, &[exit.into()], exiting);
        }
        if !skips.is_empty() {
            remove_unreachable(editor);
        }
        report.count("loop-deletion", "loops deleted", skips.len());
    }
}

/// The preheader of an idle loop, a block that leaves it, and where that goes.
fn skip(facts: Facts<'_>, of: Loop) -> Option<(Block, Block, Block)> {
    let (function, loops) = (facts.function, facts.loops());
    let (preheader, (exiting, exit)) = (loops.preheader(&function, of)?, loops.exits(&function, of).next()?);
    let gives_nothing = |phi| {
        function
            .operands(phi)
            .iter()
            .all(|&value| value == function.operand(phi, 0) && loops.is_invariant(&function, of, value))
    };
    let is_idle =
        loops.blocks(of).iter().flat_map(|&block| function.insts(block)).all(|inst| !function.has_side_effects(inst))
            && loops.exits(&function, of).all(|(_, to)| to == exit)
            && function.first_non_phi(exit).is_some_and(|first| !function[first].opcode.is_pad())
            && function.phis(exit).all(gives_nothing)
            && sloyd_transform::is_lcssa(function, loops, of);
    (is_idle && ends(facts, of)).then_some((preheader, exiting, exit))
}

fn ends(facts: Facts<'_>, of: Loop) -> bool {
    let (function, loops) = (facts.function, facts.loops());
    if function.has_attr(AttrKind::MustProgress) || function.has_attr(AttrKind::WillReturn) {
        return true;
    }
    let headers = cycle_headers(&function);
    loops.blocks(of).iter().filter(|block| headers[block.index()]).all(|&header| {
        loops.innermost(header).filter(|&inner| loops.header(inner) == header).is_some_and(|inner| {
            sloyd_transform::has_hint(function, loops, inner, "llvm.loop.mustprogress")
                || Evolution::default().view(facts).repeats_at_most(inner).is_some()
        })
    })
}
