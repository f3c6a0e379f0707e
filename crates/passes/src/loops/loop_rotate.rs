//! `loop-rotate`: loop inversion. A loop that tests at its top is entered past a copy of the test, and then tests at its
//! bottom. Its body then runs whenever it is entered, which lets `licm` hoist from it.
//!
//! ```text
//! while (test) body;    =>    if (test) do body; while (test);
//! ```
//!
//! The header is copied into the preheader, and its successor in the loop becomes the header. The old one is left with
//! the latch as its only predecessor, and is merged into that.

use sloyd_analysis::cfg::{Insts, conditional_branch, inner_insts, terminator_of, unconditional_successor};
use sloyd_analysis::declared_scopes;
use sloyd_ir::{AttrKind, Block, Editor, Function, Loop, Loops, Md, MdKind, Position, Value};
use sloyd_target::cost;
use sloyd_transform::{
    CfgUpdater, FreshScopes, ValueMap, add_phi_entries, confine_scopes, erase_dead, fold_terminator, form_lcssa_for,
    has_loops, may_duplicate_with_scopes, remove_phi_entries, remove_trivial_phis, remove_unreachable,
    scopes_declared_in, simplify_loops,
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

struct Plan {
    of: Loop,
    preheader: Block,
    header: Block,
    new_header: Block,
    latch: Block,
    /// The alias scopes that the header declares.
    scopes: Vec<Md>,
}

impl FunctionPass for Rotate<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !has_loops(editor, analyses) || editor.function().has_attr(AttrKind::MinSize) {
            return;
        }
        simplify_loops(editor, analyses, self.0);
        // Rotating changes only the edges of a preheader, so the plans of the other loops stay true.
        let loops = analyses.loops(editor);
        let plans: Vec<Plan> = loops.inner_first().filter_map(|of| plan(editor.function(), loops, of)).collect();
        confine_scopes(editor, loops, plans.iter().flat_map(|plan| plan.scopes.iter().map(|&scope| (scope, plan.of))));
        for plan in &plans {
            // The search for the uses of the header's values then stays in the loop.
            form_lcssa_for(editor, analyses, editor.insts(plan.header).collect());
        }

        let mut cfg = CfgUpdater::new(editor, analyses);
        for plan in &plans {
            cfg.rotate_loop(editor, plan.of, plan.new_header, |editor, loops| self.rotate(editor, loops, plan));
        }
        let flow_version = editor.flow_version();
        for plan in &plans {
            fold_terminator(editor, plan.preheader);
            remove_trivial_phis(editor, plan.header);
        }
        if editor.flow_version() != flow_version {
            remove_unreachable(editor);
        }
        for plan in &plans {
            if !editor.is_block_erased(plan.header) {
                cfg.merge_into_predecessor(editor, plan.header);
            }
        }
        cfg.finish(editor, analyses);
        report.count("loop-rotate", "loops rotated", plans.len());
    }
}

fn plan(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Plan> {
    let header = loops.header(of);
    let preheader = loops.preheader(&function, of)?;
    let latch = loops.latch(&function, of)?;
    let (_, targets) = conditional_branch(&function, header)?;
    let new_header = match targets.map(|target| loops.contains(of, target)) {
        [true, false] => targets[0],
        [false, true] => targets[1],
        _ => return None,
    };
    if tests_at_bottom(function, loops, of, latch)
        || function.single_predecessor(new_header).is_none()
        || function.is_address_taken(header)
    {
        return None;
    }
    let mut total = 0;
    for inst in inner_insts(&function, header) {
        total += cost(function, inst);
        if total > MAX_COST || !may_duplicate_with_scopes(function, inst) {
            return None;
        }
    }
    Some(Plan { of, preheader, header, new_header, latch, scopes: scopes_declared_in(function, &[header]) })
}

fn tests_at_bottom(function: Function<'_>, loops: &Loops, of: Loop, latch: Block) -> bool {
    if unconditional_successor(&function, latch).is_none() {
        return true;
    }
    // An empty latch may only stand on the back edge of a test.
    let is_exiting = |block: Block| function.successors(block).any(|to| !loops.contains(of, to));
    function.first_inst(latch) == function.last_inst(latch)
        && function.single_predecessor(latch).is_some_and(is_exiting)
}

impl Rotate<'_> {
    fn rotate(&self, editor: &mut Editor<'_>, loops: &Loops, plan: &Plan) {
        let &Plan { preheader, header, latch, .. } = plan;
        let entry = terminator_of(editor, preheader);
        let test = terminator_of(editor, header);
        let originals: Insts = inner_insts(editor, header).collect();
        let mut copies = ValueMap::entering(editor, header, preheader);
        copies.renew_scopes(editor.cx, &plan.scopes);
        for &inst in &originals {
            copies.copy_simplified(editor, self.0, inst, Position::Before(entry));
        }
        let guard = copies.copy(editor, test, Position::Before(entry));
        editor.set_attachment(guard, MdKind::LOOP, Md::NULL);
        editor.erase(entry);
        separate_scopes(editor, plan);

        let (_, targets) = conditional_branch(editor, header).expect("it tests");
        for target in targets {
            add_phi_entries(editor, preheader, target, header, |value| copies.get(value));
        }
        remove_phi_entries(editor, preheader, header);
        let stand_in = |user: Block| if loops.contains(plan.of, user) { plan.new_header } else { user };
        copies.merge_with(editor, header, preheader, stand_in);
        erase_dead(editor, originals.iter().map(|&inst| copies.get(inst)).collect::<Vec<Value>>());

        let back = terminator_of(editor, latch);
        editor.set_attachment(test, MdKind::LOOP, editor.attachment(back, MdKind::LOOP).unwrap_or(Md::NULL));
        editor.set_attachment(back, MdKind::LOOP, Md::NULL);
    }
}

/// The old header comes to share an iteration with the body of the one before. So it gets scopes of its own, and those
/// of the body are declared anew in the new header.
fn separate_scopes(editor: &mut Editor<'_>, plan: &Plan) {
    if plan.scopes.is_empty() {
        return;
    }
    let fresh = FreshScopes::new(editor.cx, &plan.scopes);
    let top = editor.first_insertion_point(plan.new_header).expect("a branch leads to it");
    for inst in editor.insts(plan.header).collect::<Insts>() {
        if !declared_scopes(editor.function(), inst).is_empty() {
            editor.duplicate(inst, Position::Before(top));
        }
        fresh.apply(editor, inst);
    }
}
