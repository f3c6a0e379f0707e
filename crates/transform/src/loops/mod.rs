//! The canonical forms of loops, their metadata, and copies of them.

mod debug;
mod hints;
mod lcssa;
mod simplify;
mod strength_reduction;
mod versioning;

use sloyd_analysis::Analyses;
use sloyd_ir::Editor;

pub use debug::*;
pub use hints::*;
pub use lcssa::*;
pub use simplify::*;
pub use strength_reduction::*;
pub use versioning::*;

use crate::Simplify;

pub fn has_loops(editor: &Editor<'_>, analyses: &Analyses) -> bool {
    editor.next_block(editor.entry()).is_some() && !analyses.loops(editor).is_empty()
}

/// Brings the loops to the form of `loop-simplify` and `lcssa`. False if there are none.
pub fn canonicalize_loops(editor: &mut Editor<'_>, analyses: &mut Analyses, simplify: &dyn Simplify) -> bool {
    analyses.refresh(editor);
    if !has_loops(editor, analyses) {
        return false;
    }
    if analyses.canonical_loops_version != Some(editor.version()) {
        simplify_loops(editor, analyses, simplify);
        form_lcssa(editor, analyses);
        analyses.canonical_loops_version = Some(editor.version());
    }
    true
}
