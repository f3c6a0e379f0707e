//! `loop-instsimplify`: `instsimplify` on the instructions of loops alone, which stay in LCSSA form.

use sloyd_ir::{Editor, Inst};
use sloyd_transform::{Simplify, canonicalize_loops, erase_dead, form_lcssa};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct LoopInstSimplify<'a>(pub &'a Settings);

impl FunctionPass for LoopInstSimplify<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.0) {
            return;
        }
        let loops = analyses.loops(editor);
        let blocks = analyses.dominators(editor).reverse_postorder().iter();
        let in_loops = blocks.filter(|&&block| loops.innermost(block).is_some());
        let mut pending: Vec<Inst> = in_loops.flat_map(|&block| editor.insts(block)).collect();
        let all: Vec<_> = pending.iter().map(|&inst| inst.into()).collect();
        pending.reverse();
        let mut simplified = 0;
        while let Some(inst) = pending.pop() {
            if editor.is_unused(inst) {
                continue;
            }
            let Some(value) = self.0.simplified(editor.function(), analyses, inst) else { continue };
            let home = value.as_inst().and_then(|value| loops.innermost(editor.block_of(value)));
            if home.is_some_and(|home| !loops.contains(home, editor.block_of(inst))) {
                continue;
            }
            pending.extend(editor.users(inst).filter(|&user| loops.innermost(editor.block_of(user)).is_some()));
            editor.replace_uses(inst, value);
            simplified += 1;
        }
        erase_dead(editor, all);
        if simplified > 0 {
            form_lcssa(editor, analyses);
        }
        report.count("loop-instsimplify", "instructions simplified", simplified);
    }
}
