//! Nontrivial unswitching: a loop is versioned on an invariant, and each version then folds its tests of that.
//!
//! The cost is the code that both versions keep. It counts double for each further invariant beyond the first few, so
//! that a loop with many does not grow exponentially, and a function has a budget besides.

use rustc_hash::FxHashSet;
use sloyd_analysis::Analyses;
use sloyd_analysis::cfg::{distinct, terminator_of};
use sloyd_ir::{AttrKind, Block, Body, Const, Editor, Function, Inst, Loop, Opcode, Predicate, Type, Value};
use sloyd_target::code_size;
use sloyd_transform::{
    ClonableLoop, LoopHints, Simplify, SwitchCases, erase_dead, fold_terminator, prepare_for_cloning,
    remove_unreachable,
};

use super::{deciding_invariants, frozen, specialize};

const MAX_COST: u32 = 50;
/// Larger loops are not looked at, however little of them would be copied.
const MAX_SIZE: u32 = 400;
/// With no more invariants than this, the cost counts once.
const FEW_INVARIANTS: u32 = 3;
/// What a function may grow by, beyond its own size.
const ALLOWANCE: usize = 400;

/// How much code may still be added.
pub(super) struct Budget(usize);

impl Budget {
    pub fn new(body: &Body) -> Self {
        Self(body.inst_slots() + ALLOWANCE)
    }
}

#[derive(Clone, Copy)]
struct Choice {
    /// The copy is for when `value` is `constant`.
    value: Value,
    constant: Const,
    cost: u32,
}

/// Gives the number of loops that were copied.
pub(super) fn unswitch(
    editor: &mut Editor<'_>,
    analyses: &Analyses,
    simplify: &dyn Simplify,
    budget: &mut Budget,
) -> usize {
    let function = editor.function();
    // The sanitizer would report a branch on a value that the loop never looks at.
    if function.has_attr(AttrKind::SanitizeMemory) {
        return 0;
    }
    let loops = analyses.loops(editor);
    let mut taken = FxHashSet::default();
    let mut plans = Vec::new();
    for of in loops.inner_first().rev() {
        if loops.parent(of).is_some_and(|parent| taken.contains(&parent)) {
            taken.insert(of);
        } else if let Some(choice) = best_choice(function, analyses, of)
            && let Some(rest) = budget.0.checked_sub(choice.cost as usize)
            && let Some(target) = ClonableLoop::new(function, loops, of)
        {
            budget.0 = rest;
            taken.insert(of);
            plans.push((target, choice));
        }
    }
    if plans.is_empty() {
        return 0;
    }
    prepare_for_cloning(editor, loops, plans.iter().map(|(target, _)| target));
    let mut blocks = Vec::new();
    let mut maybe_dead = Vec::new();
    for (target, choice) in &plans {
        version(editor, simplify, target, *choice, &mut blocks, &mut maybe_dead);
    }
    erase_dead(editor, maybe_dead);
    for block in blocks {
        fold_terminator(editor, block);
    }
    remove_unreachable(editor);
    plans.len()
}

fn best_choice(function: Function<'_>, analyses: &Analyses, of: Loop) -> Option<Choice> {
    let loops = analyses.loops(&function);
    let dominators = analyses.dominators(&function);
    let mut size = 0;
    let mut tests: Vec<(Inst, Value)> = Vec::new();
    for inst in loops.blocks(of).iter().flat_map(|&block| function.body.insts(block)) {
        size += code_size(function, inst);
        if size > MAX_SIZE {
            return None;
        }
        if let (Opcode::Br | Opcode::Select | Opcode::Switch, &[condition, _, _, ..]) =
            (function[inst].opcode, function.operands(inst))
            && (function[inst].opcode == Opcode::Switch || function.type_of(condition) == Type::I1)
        {
            let mut parts = deciding_invariants(function, loops, of, condition, true);
            if parts.is_empty() {
                parts = deciding_invariants(function, loops, of, condition, false);
            }
            // A select of truth values is a part of some other test.
            if function[inst].ty != Type::I1 {
                tests.extend(parts.into_iter().map(|part| (inst, part)));
            }
        }
    }
    let hints = LoopHints::of(function, loops, of);
    if tests.is_empty()
        || hints.has("llvm.loop.unswitch.nontrivial.disable")
        || analyses.prefers_small_code(function, loops.header(of))
    {
        return None;
    }
    let size_behind = |from: Block, to: Block| -> u32 {
        if function.single_predecessor(to) != Some(from) {
            return 0;
        }
        let behind = loops.blocks(of).iter().filter(|&&block| dominators.dominates(to, block));
        behind.flat_map(|&block| function.insts(block)).map(|inst| code_size(function, inst)).sum()
    };
    let invariants = tests.iter().map(|&(_, value)| value).collect::<FxHashSet<Value>>().len() as u32;
    let choices = tests.iter().filter_map(|&(inst, value)| {
        let block = function.block_of(inst);
        let mut cost = size;
        if function[inst].opcode.is_terminator() && function.operand(inst, 0) == value {
            let targets = distinct(function.successors(block));
            let exclusive: u32 = targets.iter().map(|&to| size_behind(block, to)).sum();
            cost = (size - exclusive) * (targets.len() as u32 - 1).max(1);
        }
        let is_switch = function[inst].opcode == Opcode::Switch;
        let constant = if is_switch { function.operand(inst, 2).as_const()? } else { Const::TRUE };
        Some(Choice { value, constant, cost })
    });
    let best = choices.min_by_key(|choice| choice.cost)?;
    let weight = 1 << invariants.saturating_sub(FEW_INVARIANTS).min(8);
    if best.cost.saturating_mul(weight) < MAX_COST { Some(best) } else { None }
}

/// `blocks` gets those of both versions.
fn version(
    editor: &mut Editor<'_>,
    simplify: &dyn Simplify,
    target: &ClonableLoop,
    Choice { value, constant, .. }: Choice,
    blocks: &mut Vec<Block>,
    maybe_dead: &mut Vec<Value>,
) {
    // The loop may never come to its test.
    let at = terminator_of(editor, target.preheader);
    let mut condition = frozen(editor, value, at);
    if constant != Const::TRUE {
        editor.build_before(at);
        condition = editor.compare(Predicate::Eq, condition, constant).into();
    }
    let versions = target.version(editor, condition, ".us");
    specialize(editor, simplify, &versions.copy.blocks, &[(value, constant)], maybe_dead);
    if editor.type_of(value) == Type::I1 {
        specialize(editor, simplify, &target.blocks, &[(value, Const::bool(constant != Const::TRUE))], maybe_dead);
    }
    for &block in &target.blocks {
        let end = terminator_of(editor, block);
        if editor[end].opcode == Opcode::Switch
            && editor.operand(end, 0) == value
            && let Some(mut cases) = SwitchCases::of(editor.function(), block)
            && cases.retain(|case| case.constant != constant)
        {
            cases.write(editor, block, block);
        }
    }
    blocks.extend(versions.copy.blocks);
    blocks.extend(&target.blocks);
}
