//! `indvars`: induction variable simplification, on top of scalar evolution.
//!
//! ```text
//! for (int i = 0; i < n; i++) {        for (long i = 0; i != (long)n; i++)
//!     p[i] = 0; s += 3;          =>        p[i] = 0;
//! }                                    s += 3 * n;
//! ```
//!
//! Loops are put in simplify and LCSSA form, and are then taken inner ones first. For each, in this order:
//!
//! 1. A [float counter](float_counters) becomes an integer.
//! 2. The [users of each IV are simplified](simplify), and an IV that is extended is [widened](widen).
//! 3. [Exit values are rewritten](exit_values) in terms of the backedge-taken count.
//! 4. [Exits](exits) are decided or made invariant, and the rest get [linear function test replacement](lftr).
//! 5. [What is dead goes](cleanup). Nothing is erased before, since SCEVs name instructions.
//!
//! No edge changes: other passes fold the branches that have become constant, and delete the loops that are left empty.

mod cleanup;
mod exit_values;
mod exits;
mod float_counters;
mod lftr;
mod simplify;
mod widen;

use sloyd_analysis::Facts;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::{AddRec, Point, ScalarEvolution, Scev, ScevCache};
use sloyd_ir::{Block, DomTree, Editor, Inst, Loop, Loops, Value};
use sloyd_transform::{ScevExpander, Simplify, canonicalize_loops};

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};

struct Indvars<'a> {
    settings: &'a Settings,
    /// Whether step 2, which takes most of the time, is left out. That suits a second run.
    exits_only: bool,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    check_options(options, |option| option == "exits-only")?;
    Ok(Box::new(Indvars { settings, exits_only: !options.is_empty() }))
}

impl FunctionPass for Indvars<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !canonicalize_loops(editor, analyses, self.settings) {
            return;
        }
        let dominators = analyses.dominators(editor);
        let loops = analyses.loops(editor);
        for of in loops.in_program_order() {
            let (Some(preheader), Some(latch)) = (loops.preheader(editor, of), loops.latch(editor, of)) else {
                continue;
            };
            let exit_blocks = loops.exit_blocks(editor, of);
            if !exit_blocks.iter().all(|&exit| editor.predecessors(exit).all(|from| loops.contains(of, from))) {
                continue;
            }
            let version = editor.version();
            let header = loops.header(of);
            float_counters::make_integers(editor, dominators, loops, of);
            let mut rewriter = Rewriter {
                cache: analyses.take_scev(editor),
                editor,
                analyses,
                settings: self.settings,
                dominators,
                loops,
                of,
                preheader,
                header,
                latch,
                exit_blocks,
                maybe_dead: Vec::new(),
            };
            rewriter.run(self.exits_only);
            analyses.restore_scev(rewriter.cache);
            report.count("indvars", "loops changed", usize::from(editor.version() != version));
        }
    }
}

/// The work on one loop.
struct Rewriter<'r, 'a> {
    editor: &'r mut Editor<'a>,
    analyses: &'r Analyses,
    settings: &'r Settings,
    dominators: &'r DomTree,
    loops: &'r Loops,
    of: Loop,
    preheader: Block,
    header: Block,
    latch: Block,
    exit_blocks: Vec<Block>,
    cache: Box<ScevCache>,
    maybe_dead: Vec<Value>,
}

impl<'a> Rewriter<'_, 'a> {
    fn run(&mut self, exits_only: bool) {
        // The exits are counted while their tests are still as they were written.
        let of = self.of;
        self.scev().backedge_taken_count(of);
        let mut variables: Vec<Inst> = self.editor.phis(self.header).collect();
        while !exits_only && !variables.is_empty() {
            let mut extended = Vec::new();
            while let Some(phi) = variables.pop() {
                if let Some(extension) = self.simplify_users(phi) {
                    extended.push((phi, extension));
                }
            }
            for (phi, extension) in extended.into_iter().rev() {
                variables.extend(self.widen(phi, extension));
            }
        }
        self.rewrite_exit_values();
        self.merge_congruent_variables();
        self.narrow_tests();
        self.decide_exits();
        self.predicate_exits();
        self.replace_linear_function_tests();
        self.rewrite_first_iteration_exit_values();
        self.clean_up();
    }

    fn facts(&self) -> Facts<'_> {
        Facts::new(self.editor.function(), self.analyses)
    }

    fn scev(&mut self) -> ScalarEvolution<'_> {
        self.cache.scev(Facts::new(self.editor.function(), self.analyses))
    }

    fn expander(&mut self) -> ScevExpander<'_, 'a> {
        ScevExpander {
            editor: self.editor,
            analyses: self.analyses,
            cache: &mut self.cache,
            simplify: self.settings,
            inserted: &mut self.maybe_dead,
        }
    }

    /// Where what is computed once for the loop goes.
    fn preheader_end(&self) -> Inst {
        terminator_of(self.editor, self.preheader)
    }

    fn can_expand(&mut self, expr: Scev) -> bool {
        let at = self.preheader_end();
        self.expander().can_expand(expr, at)
    }

    fn is_cheap(&mut self, expr: Scev) -> bool {
        let at = self.preheader_end();
        self.expander().is_cheap(expr, at)
    }

    fn expand(&mut self, expr: Scev) -> Value {
        let at = self.preheader_end();
        self.expander().expand(expr, at)
    }

    /// A value's SCEV, if that is an affine AddRec of this loop.
    fn affine_of(&mut self, value: Value) -> Option<AddRec> {
        let expr = self.scev().of(value)?;
        self.cache.as_affine_in(expr, self.of)
    }

    fn simplified(&self, inst: Inst) -> Option<Value> {
        self.settings.simplified(self.editor.function(), self.analyses, inst)
    }

    fn contains(&self, inst: Inst) -> bool {
        self.loops.contains(self.of, self.editor.block_of(inst))
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.loops.is_invariant(self.editor, self.of, value)
    }

    fn dominates(&self, above: Inst, below: Inst) -> bool {
        self.dominators.value_dominates(self.editor, above.into(), below)
    }

    fn point_of(&self, inst: Inst) -> Point {
        Point::In(self.editor.block_of(inst))
    }

    /// The latest place in the loop that comes before all uses of an instruction, which need only be right there.
    fn point_of_uses(&self, inst: Inst) -> Point {
        let blocks = self.editor.uses(inst).map(|slot| self.editor.use_block(slot));
        let reachable = blocks.filter(|&block| self.dominators.is_reachable(block));
        match reachable.reduce(|a, b| self.dominators.common_dominator(a, b)) {
            Some(block) if self.loops.contains(self.of, block) => Point::In(block),
            _ => self.point_of(inst),
        }
    }

    /// What a phi of the header takes from the latch.
    fn next_value(&self, phi: Inst) -> Value {
        self.editor.incoming_from(phi, self.latch).expect("the latch leads to the header")
    }

    fn first_value(&self, phi: Inst) -> Value {
        self.editor.incoming_from(phi, self.preheader).expect("the preheader leads to the header")
    }

    fn replace(&mut self, inst: Inst, value: impl Into<Value>) {
        self.editor.replace_uses(inst, value);
        self.maybe_dead.push(inst.into());
    }
}
