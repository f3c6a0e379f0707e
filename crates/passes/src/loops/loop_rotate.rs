//! `loop-rotate`: a loop that tests at its top is entered past a copy of the test, and then tests at its bottom.

use sloyd_analysis::cfg::{Insts, conditional_branch, inner_insts, terminator_of, unconditional_successor};
use sloyd_analysis::{Loop, Loops};
use sloyd_ir::{AttrKind, Block, Editor, Function, Md, MdKind, Position, Value};
use sloyd_target::cost;
use sloyd_transform::{
    ValueMap, add_phi_entries, erase_dead, fold_terminator, may_duplicate, merge_into_predecessor, remove_phi_entries,
    remove_unreachable,
};

use crate::options::Made;
use crate::{Analyses, FunctionPass, Report, Settings};

/// What the header may cost, since it is copied.
const MAX_COST: u32 = 16;

pub struct Rotate<'a>(&'a Settings);

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    crate::options::check_options(options, |option| matches!(option, "header-duplication" | "no-prepare-for-lto"))?;
    Ok(Box::new(Rotate(settings)))
}

struct Shape {
    preheader: Block,
    header: Block,
    latch: Block,
}

impl FunctionPass for Rotate<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !sloyd_transform::has_loops(editor, analyses) || editor.function().has_attr(AttrKind::MinSize) {
            return;
        }
        sloyd_transform::simplify_loops(editor, analyses, self.0);
        // Rotating changes only the edges of a preheader, so what is found of the other loops stays true.
        let loops = analyses.loops(editor);
        let shapes: Vec<Shape> = loops.inner_first().filter_map(|of| shape(editor.function(), loops, of)).collect();
        shapes.iter().for_each(|shape| self.rotate(editor, shape));
        for &Shape { preheader, header, .. } in &shapes {
            fold_terminator(editor, preheader);
            sloyd_transform::remove_trivial_phis(editor, header);
        }
        if !shapes.is_empty() {
            remove_unreachable(editor);
        }
        for shape in &shapes {
            if !editor.is_block_erased(shape.header) {
                merge_into_predecessor(editor, shape.header);
            }
        }
        report.count("loop-rotate", "loops rotated", shapes.len());
    }
}

fn shape(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Shape> {
    let (preheader, header, latch) = (loops.preheader(&function, of)?, loops.header(of), loops.latch(&function, of)?);
    let (_, targets) = conditional_branch(&function, header)?;
    let inside = targets.into_iter().find(|&target| loops.contains(of, target))?;
    // A latch that only stands on the edge back from a test is that test's.
    let is_empty = function.first_inst(latch) == function.last_inst(latch);
    let tests_already = is_empty
        && function
            .single_predecessor(latch)
            .is_some_and(|above| function.successors(above).any(|to| !loops.contains(of, to)));
    let add = |total: u32, inst| {
        Some(total + cost(function, inst)).filter(|&total| total <= MAX_COST && may_duplicate(function, inst))
    };
    let is_fit = targets.iter().any(|&target| !loops.contains(of, target))
        && unconditional_successor(&function, latch).is_some()
        && !tests_already
        && function.single_predecessor(inside).is_some()
        && !function.is_address_taken(header)
        && inner_insts(&function, header).try_fold(0, add).is_some();
    is_fit.then_some(Shape { preheader, header, latch })
}

impl Rotate<'_> {
    fn rotate(&self, editor: &mut Editor<'_>, &Shape { preheader, header, latch }: &Shape) {
        let (entry, test, mut copies) = (
            terminator_of(editor, preheader),
            terminator_of(editor, header),
            ValueMap::entering(editor, header, preheader),
        );
        let originals: Insts = inner_insts(editor, header).collect();
        originals.iter().for_each(|&inst| copies.copy_simplified(editor, self.0, inst, Position::Before(entry)));
        copies.copy(editor, test, Position::Before(entry));
        editor.erase(entry);
        let (_, targets) = conditional_branch(editor, header).expect("it tests");
        targets
            .into_iter()
            .for_each(|target| add_phi_entries(editor, preheader, target, header, |value| copies.get(value)));
        remove_phi_entries(editor, preheader, header);
        copies.merge(editor, header, preheader);
        erase_dead(editor, originals.iter().map(|&inst| copies.get(inst)).collect::<Vec<Value>>());
        let back = terminator_of(editor, latch);
        editor.set_attachment(test, MdKind::LOOP, editor.attachment(back, MdKind::LOOP).unwrap_or(Md::NULL));
        editor.set_attachment(back, MdKind::LOOP, Md::NULL);
    }
}
