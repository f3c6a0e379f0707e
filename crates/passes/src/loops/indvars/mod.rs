//! `indvars`: simplifies and widens induction variables, and rewrites exits in terms of trip counts.
//!
//! Loops are first put in simple and closed form, and are then taken inner ones first. No edge changes after that.
//! Nothing is erased until a loop is finished, since its formulas name instructions.

mod exit_values;
mod exits;
mod expand;
mod tidy;
mod uses;
mod widen;

use sloyd_analysis::evolution::{Evolution, Recurrence, View};
use sloyd_analysis::{Facts, Loop, Loops};
use sloyd_ir::{Block, Editor, Inst, Value};

use crate::{Analyses, FunctionPass, Report, Settings};

pub struct Indvars<'a>(pub &'a Settings);

impl FunctionPass for Indvars<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if analyses.loops(editor).inner_first().len() == 0 {
            return;
        }
        sloyd_transform::simplify_loops(editor, analyses, self.0);
        sloyd_transform::form_lcssa(editor, analyses);
        let loops = analyses.loops(editor);
        for of in loops.in_program_order() {
            let is_dedicated = |&exit: &Block| editor.predecessors(exit).all(|from| loops.contains(of, from));
            let ends = loops.preheader(editor, of).zip(loops.latch(editor, of));
            let Some((preheader, latch)) = ends.filter(|_| loops.exit_blocks(editor, of).iter().all(is_dedicated))
            else {
                continue;
            };
            let (version, header, evolution) = (editor.version(), loops.header(of), Evolution::default());
            Rewriter {
                editor,
                analyses,
                settings: self.0,
                loops,
                of,
                preheader,
                header,
                latch,
                evolution,
                replaced: Vec::new(),
            }
            .run();
            report.count("indvars", "loops changed", usize::from(editor.version() != version));
        }
    }
}

/// The work on one loop.
struct Rewriter<'r, 'a> {
    editor: &'r mut Editor<'a>,
    analyses: &'r Analyses,
    settings: &'r Settings,
    loops: &'r Loops,
    of: Loop,
    preheader: Block,
    header: Block,
    latch: Block,
    evolution: Evolution,
    /// What may have become unused.
    replaced: Vec<Value>,
}

impl Rewriter<'_, '_> {
    fn run(&mut self) {
        // The exits are counted while their tests are still as they were written.
        let of = self.of;
        self.view().repeats(of);
        let mut variables: Vec<Inst> = self.editor.phis(self.header).collect();
        while !variables.is_empty() {
            let extensions: Vec<_> =
                variables.drain(..).rev().filter_map(|phi| Some((phi, self.simplify_uses(phi)?))).collect();
            variables.extend(extensions.into_iter().rev().filter_map(|(phi, extension)| self.widen(phi, extension)));
        }
        self.replace_exit_values();
        self.merge_congruent_variables();
        self.narrow_tests();
        self.decide_exits();
        self.predicate_exits();
        self.count_to_limits();
        self.replace_first_iteration_values();
        self.tidy();
    }

    fn view(&mut self) -> View<'_> {
        self.evolution.view(Facts::new(self.editor.function(), self.analyses))
    }

    /// A value's formula, if that is a recurrence of this loop.
    fn recurrence_of(&mut self, value: Value) -> Option<Recurrence> {
        let formula = self.view().of(value)?;
        self.evolution.as_recurrence(formula).filter(|recurrence| recurrence.of == self.of)
    }

    fn contains(&self, inst: Inst) -> bool {
        self.loops.contains(self.of, self.editor.block_of(inst))
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.loops.is_invariant(self.editor, self.of, value)
    }

    fn terminator(&self, block: Block) -> Inst {
        self.editor.terminator(block).expect("every block has one")
    }

    /// What a phi of the header takes when the loop goes round.
    fn next_value(&self, phi: Inst) -> Value {
        self.editor.incoming_from(phi, self.latch).expect("the latch leads to the header")
    }

    fn first_value(&self, phi: Inst) -> Value {
        self.editor.incoming_from(phi, self.preheader).expect("the preheader leads to the header")
    }

    fn replace(&mut self, inst: Inst, value: impl Into<Value>) {
        self.editor.replace_uses(inst, value);
        self.replaced.push(inst.into());
    }
}
