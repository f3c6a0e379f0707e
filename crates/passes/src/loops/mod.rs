//! Passes on loops.

mod closed;
mod delete;
mod indvars;
pub(crate) mod invariant;
pub(crate) mod rotate;
mod simplify;
mod unroll;

use sloyd_analysis::{Loop, Loops};
use sloyd_ir::{Editor, Function, MdKind};

pub(crate) use closed::CloseLoops;
pub(crate) use delete::DeleteLoops;
pub(crate) use indvars::Indvars;
pub(crate) use simplify::LoopSimplify;
pub(crate) use unroll::Unroll;

use crate::{Analyses, FunctionPass, Report, Settings};

fn has_loops(editor: &Editor<'_>, analyses: &Analyses) -> bool {
    editor.next_block(editor.entry()).is_some() && analyses.loops(editor).inner_first().next().is_some()
}

/// Brings the loops to the form of `loop-simplify` and `lcssa`. False if there are none.
fn prepare(editor: &mut Editor<'_>, analyses: &mut Analyses, settings: &Settings, report: &mut Report) -> bool {
    analyses.refresh(editor);
    let has_any = has_loops(editor, analyses);
    if has_any {
        LoopSimplify(settings).run(editor, analyses, report);
        CloseLoops.run(editor, analyses, report);
    }
    has_any
}

/// Whether the loop's values leave it only through phis in its exits. Tokens cannot.
fn is_closed(function: Function<'_>, loops: &Loops, of: Loop) -> bool {
    let mut uses =
        loops.blocks(of).iter().flat_map(|&block| function.body.insts(block)).flat_map(|inst| function.body.uses(inst));
    uses.all(|slot| loops.contains(of, function.use_block(slot)))
}

/// Whether the loop's metadata has an entry of this name.
fn has_hint(function: Function<'_>, loops: &Loops, of: Loop, name: &str) -> bool {
    let cx = function.cx;
    // The hints of a branch in an inner loop may be about that.
    let latch = loops.latch(&function, of).filter(|&latch| loops.innermost(latch) == Some(of));
    let back = latch.and_then(|latch| function.terminator(latch));
    let hints =
        back.and_then(|back| function.attachment(back, MdKind::LOOP)).map_or(&[][..], |node| cx.md_fields(node));
    hints.iter().any(|&hint| cx.md_fields(hint).first().and_then(|&key| cx.md_string(key)) == Some(name.as_bytes()))
}
