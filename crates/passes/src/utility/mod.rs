//! Passes that show, check or lower IR, and do not optimize it.

pub mod break_crit_edges;
pub mod dot;
pub mod instcount;
pub mod instnamer;
pub mod lint;
pub mod lower_atomic;
pub mod lower_invoke;
pub mod lower_switch;
pub mod mergereturn;
pub mod print;
pub mod reg2mem;
pub mod scalarizer;
pub mod strip;
pub mod verify;

use sloyd_ir::{Editor, Function};

use crate::{Analyses, FunctionPass, Report};

/// A pass that is one function, and has nothing to say.
pub struct Edit(pub fn(&mut Editor<'_>));

impl FunctionPass for Edit {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, _: &mut Report) {
        self.0(editor);
    }
}

/// A pass that only looks, and so sees every function each time.
pub struct Look(pub fn(Function<'_>, &Analyses, &mut Report));

impl FunctionPass for Look {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        self.0(editor.function(), analyses, report);
    }

    fn is_required(&self) -> bool {
        true
    }
}
