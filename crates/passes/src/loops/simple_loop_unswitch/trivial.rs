//! Trivial unswitching: an invariant exit that comes before all effects is taken in the first iteration or never, so it
//! moves to the preheader.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::{Analyses, Effects, successor_for};
use sloyd_ir::{Block, Const, Editor, Flags, Function, Loop, Loops, MdKind, Opcode, Value};
use sloyd_transform::{
    Case, Simplify, SwitchCases, add_phi_entries, branch_on, erase_dead, fold_terminator, is_lcssa, set_branch,
    split_block,
};
use smallvec::SmallVec;

use super::{deciding_invariants, frozen, specialize};

/// How many blocks are followed from the header.
const MAX_PATH: usize = 64;

enum Test {
    /// A branch leaves for `exit` if any of these invariants is `outcome`.
    Branch { parts: SmallVec<[Value; 2]>, is_whole: bool, outcome: bool, exit: Block },
    /// A switch on an invariant leaves by the edges to these blocks.
    Switch { exits: FxHashSet<Block> },
}

struct Plan {
    preheader: Block,
    blocks: Vec<Block>,
    /// In the order in which they run.
    tests: Vec<(Block, Test)>,
}

/// Gives the number of tests that were moved.
pub(super) fn unswitch(editor: &mut Editor<'_>, analyses: &Analyses, simplify: &dyn Simplify) -> usize {
    let loops = analyses.loops(editor);
    let mut waiting = FxHashSet::default();
    let mut plans = Vec::new();
    for of in loops.inner_first() {
        if !waiting.contains(&of) {
            let Some(plan) = plan(editor.function(), loops, of) else { continue };
            plans.push(plan);
        }
        waiting.extend(loops.parent(of));
    }
    let mut known = Vec::new();
    let mut maybe_dead = Vec::new();
    for plan in &plans {
        let mut preheader = plan.preheader;
        let mut facts = Vec::new();
        for (block, test) in &plan.tests {
            preheader = hoist(editor, preheader, *block, test, &mut facts);
        }
        known.push(facts);
    }
    // Only now, since this may replace what another plan names.
    for (plan, facts) in plans.iter().zip(known) {
        specialize(editor, simplify, &plan.blocks, &facts, &mut maybe_dead);
    }
    erase_dead(editor, maybe_dead);
    plans.iter().map(|plan| plan.tests.len()).sum()
}

/// Follows the one path from the header, as far as it has no effect.
fn plan(function: Function<'_>, loops: &Loops, of: Loop) -> Option<Plan> {
    let preheader = loops.preheader(&function, of)?;
    let mut tests = Vec::new();
    let mut block = loops.header(of);
    let mut path = SmallVec::<[Block; 8]>::new();
    while path.len() < MAX_PATH && !path.contains(&block) {
        path.push(block);
        let end = terminator_of(&function, block);
        let (test, next) = match *function.operands(end) {
            _ if !matches!(function[end].opcode, Opcode::Br | Opcode::Switch) => break,
            [only] => (None, only.as_block()),
            [condition, ..] if condition.is_const() => (None, successor_for(function, end, condition.as_const()?)),
            _ if function[end].opcode == Opcode::Br => exit_of_branch(function, loops, of, block),
            _ => exits_of_switch(function, loops, of, block),
        };
        if test.is_none() && next.is_none() || function.insts(block).any(|inst| function.has_side_effects(inst)) {
            break;
        }
        tests.extend(test.map(|test| (block, test)));
        match next {
            Some(next) if loops.innermost(next) == Some(of) => block = next,
            _ => break,
        }
    }
    if tests.is_empty() || !is_lcssa(function, loops, of) {
        return None;
    }
    Some(Plan { preheader, blocks: loops.blocks(of).to_vec(), tests })
}

/// Whether an edge leaves the loop, and takes nothing along that the loop computes.
fn is_plain_exit(function: Function<'_>, loops: &Loops, of: Loop, from: Block, to: Block) -> bool {
    let is_invariant = |value| loops.is_invariant(&function, of, value);
    !loops.contains(of, to) && function.phis(to).all(|phi| function.incoming_from(phi, from).is_some_and(is_invariant))
}

/// What can be moved of a block's branch, and where the block always goes once that is done.
fn exit_of_branch(function: Function<'_>, loops: &Loops, of: Loop, block: Block) -> (Option<Test>, Option<Block>) {
    let (condition, [if_true, if_false]) = conditional_branch(&function, block).expect("it is one");
    let outcome = loops.contains(of, if_false);
    let (exit, inside) = if outcome { (if_true, if_false) } else { (if_false, if_true) };
    if !is_plain_exit(function, loops, of, block, exit) {
        return (None, None);
    }
    let parts = deciding_invariants(function, loops, of, condition, outcome);
    if parts.is_empty() {
        return (None, None);
    }
    let is_whole = parts[0] == condition;
    (Some(Test::Branch { parts, is_whole, outcome, exit }), is_whole.then_some(inside))
}

/// The same for a switch.
fn exits_of_switch(function: Function<'_>, loops: &Loops, of: Loop, block: Block) -> (Option<Test>, Option<Block>) {
    if !loops.is_invariant(&function, of, function.operand(terminator_of(&function, block), 0)) {
        return (None, None);
    }
    // An edge that cannot be taken only tells the code generator so.
    let is_possible =
        |to: Block| function.first_non_phi(to).is_some_and(|first| function[first].opcode != Opcode::Unreachable);
    let targets = function.successors(block);
    let exits: FxHashSet<Block> =
        targets.clone().filter(|&to| is_plain_exit(function, loops, of, block, to) && is_possible(to)).collect();
    if exits.is_empty() {
        return (None, None);
    }
    let mut others = targets.filter(|to| !exits.contains(to));
    let next = others.next().filter(|&first| others.all(|other| other == first));
    (Some(Test::Switch { exits }), next)
}

/// Moves the test of `block` to the end of `check`, and gives the new preheader. `known` gets what then holds in the loop.
fn hoist(editor: &mut Editor<'_>, check: Block, block: Block, test: &Test, known: &mut Vec<(Value, Const)>) -> Block {
    let preheader = split_block(editor, terminator_of(editor, check));
    editor.set_name_after(preheader, check, ".split");
    let original = terminator_of(editor, block);
    let at = terminator_of(editor, check);
    editor.set_location(at, editor.location(original));
    match test {
        &Test::Branch { ref parts, is_whole, outcome, exit } => {
            let mut condition = if is_whole { parts[0] } else { frozen(editor, parts[0], at) };
            for &part in &parts[1..] {
                let part = frozen(editor, part, at);
                editor.build_before(at);
                let join = if outcome { Opcode::Or } else { Opcode::And };
                condition = editor.binary(join, Flags::empty(), condition, part).into();
            }
            let targets = if outcome { [exit, preheader] } else { [preheader, exit] };
            let branch = branch_on(editor, check, condition, targets);
            add_phi_entries(editor, check, exit, block, |value| value);
            known.extend(parts.iter().map(|&part| (part, Const::bool(!outcome))));
            if is_whole {
                editor.copy_attachments(original, branch, |kind| kind == MdKind::PROF);
                let inside = editor.successors(block).find(|&next| next != exit).expect("one edge stays");
                set_branch(editor, block, inside);
            }
        }
        Test::Switch { exits } => {
            let mut inner = SwitchCases::of(editor.function(), block).expect("it is a switch");
            let redirected = |target: Block| if exits.contains(&target) { target } else { preheader };
            let default = redirected(inner.default);
            let cases = inner.cases.iter().map(|&case| Case { target: redirected(case.target), weight: 0, ..case });
            let cases = cases.filter(|case| case.target != default).collect();
            SwitchCases { value: inner.value, default, default_weight: 0, cases }.write(editor, check, block);
            inner.cases.retain(|case| !exits.contains(&case.target));
            if exits.contains(&inner.default) {
                inner.default = inner.cases.pop().expect("one edge stays").target;
            }
            inner.write(editor, block, block);
            fold_terminator(editor, block);
        }
    }
    preheader
}
