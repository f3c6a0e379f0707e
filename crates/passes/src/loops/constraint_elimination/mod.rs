//! `constraint-elimination`: comparisons that follow from several others are decided.
//!
//! ```text
//! if (i < j && j <= n) { if (i < n) f(); }    =>    if (i < j && j <= n) f();
//! ```
//!
//! A walk of the dominator tree keeps the conditions of branches and assumptions as [linear inequalities](knowledge), with
//! [bounds on induction variables](induction). A comparison holds if its opposite [contradicts them](system).

mod induction;
mod knowledge;
mod selects;
mod system;

use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Block, Const, Editor, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Value};
use sloyd_transform::erase_dead;
use smallvec::SmallVec;

use crate::{Analyses, FunctionPass, Report};
use knowledge::{Knowledge, Mark, width_of};

/// How many parts of one condition are looked at.
const MAX_PARTS: usize = 16;

#[derive(Default)]
pub struct ConstraintElimination;

/// What an instruction comes to.
enum Rewrite {
    Value(Value),
    /// A saturating subtraction that does not saturate.
    Difference,
}

impl FunctionPass for ConstraintElimination {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        let decided = selects::decide_at_uses(editor, analyses.dominators(editor));
        report.count("constraint-elimination", "uses of selects decided", decided);
        let rewrites = walk(Facts::new(editor.function(), analyses));
        // Backwards, so that a value which stands for another is itself replaced afterwards.
        for (inst, rewrite) in rewrites.iter().rev() {
            let value = match *rewrite {
                Rewrite::Value(value) => value,
                Rewrite::Difference => {
                    editor.build_before(*inst);
                    editor.binary(Opcode::Sub, Flags::NUW, editor.operand(*inst, 0), editor.operand(*inst, 1)).into()
                }
            };
            editor.replace_uses(*inst, value);
        }
        erase_dead(editor, rewrites.iter().map(|&(inst, _)| inst.into()));
        report.count("constraint-elimination", "conditions decided", rewrites.len());
    }
}

fn walk(facts: Facts<'_>) -> Vec<(Inst, Rewrite)> {
    let function = facts.function;
    let dominators = facts.dominators();
    let loops = facts.loops();
    let mut knowledge = Knowledge::default();
    let mut rewrites = Vec::new();
    let mut pending: Vec<(Block, Mark)> = vec![(function.entry(), knowledge.mark())];
    while let Some((block, mark)) = pending.pop() {
        knowledge.forget_since(mark);
        let has_children = dominators.children(block).next().is_some();
        if !has_children && !function.insts(block).any(|inst| question_of(function, inst).is_some()) {
            continue;
        }
        if let Some(of) = loops.headed_by(block) {
            if let Some(from) = loops.entering_node(&function, of) {
                learn_edge(function, &mut knowledge, from, block);
            }
            induction::bound_phis(facts, &mut knowledge, of);
        } else if let Some(from) = function.single_predecessor(block) {
            learn_edge(function, &mut knowledge, from, block);
        }
        for inst in function.insts(block) {
            if let Some((predicate, a, b)) = question_of(function, inst) {
                let outcome = knowledge.outcome(function, predicate, a, b);
                rewrites.extend(outcome.and_then(|outcome| Some((inst, rewrite_of(facts, inst, outcome)?))));
            } else if function.intrinsic(inst) == Some(Intrinsic::Assume) {
                learn(function, &mut knowledge, function.operand(inst, 0), true);
            }
        }
        let mark = knowledge.mark();
        pending.extend(dominators.children(block).map(|child| (child, mark)));
    }
    rewrites
}

/// The comparison that decides an instruction.
fn question_of(function: Function<'_>, inst: Inst) -> Option<(Predicate, Value, Value)> {
    let predicate = match function[inst].opcode {
        // An assumption may be all that tells later passes what is known here.
        Opcode::ICmp if function.users(inst).all(|user| function.intrinsic(user) == Some(Intrinsic::Assume)) => None,
        Opcode::ICmp => function.predicate(inst),
        Opcode::Call => match function.intrinsic(inst)? {
            Intrinsic::Umin => Some(Predicate::Ule),
            Intrinsic::Smin => Some(Predicate::Sle),
            Intrinsic::Umax | Intrinsic::UsubSat => Some(Predicate::Uge),
            Intrinsic::Smax => Some(Predicate::Sge),
            _ => None,
        },
        _ => None,
    }?;
    let (a, b) = (function.operand(inst, 0), function.operand(inst, 1));
    if is_of_interest(function, a, b) { Some((predicate, a, b)) } else { None }
}

/// Tests for null are many, and take part in no arithmetic.
fn is_of_interest(function: Function<'_>, a: Value, b: Value) -> bool {
    let is_number = |value: Value| !value.is_const() || function.as_int(value).is_some();
    width_of(function, a).is_some() && is_number(a) && is_number(b)
}

fn rewrite_of(facts: Facts<'_>, inst: Inst, outcome: bool) -> Option<Rewrite> {
    let function = facts.function;
    let is_definite = |index: usize| facts.at(inst).is_not_undef(function.operand(inst, index));
    Some(match function.intrinsic(inst) {
        None => Rewrite::Value(Const::bool(outcome).into()),
        Some(Intrinsic::UsubSat) if outcome && is_definite(0) && is_definite(1) => Rewrite::Difference,
        // Each use of an undef may differ, so the order need not hold here.
        Some(Intrinsic::UsubSat) if outcome => return None,
        Some(Intrinsic::UsubSat) => Rewrite::Value(function.cx.zero(function[inst].ty).into()),
        Some(_) => Rewrite::Value(function.operand(inst, usize::from(!outcome))),
    })
}

/// For the only edge from `from` to `to`.
fn learn_edge(function: Function<'_>, knowledge: &mut Knowledge, from: Block, to: Block) {
    /// So that the cases are not searched once for each.
    const MAX_SWITCH_OPERANDS: usize = 34;
    let end = terminator_of(&function, from);
    if let Some((condition, [if_true, _])) = conditional_branch(&function, from) {
        learn(function, knowledge, condition, if_true == to);
    } else if let (Opcode::Switch, [value, _, cases @ ..]) = (function[end].opcode, function.operands(end))
        && cases.len() < MAX_SWITCH_OPERANDS
        && let Some(case) = cases.chunks(2).find(|case| case[1] == to)
        && is_of_interest(function, *value, case[0])
    {
        knowledge.learn(function, Predicate::Eq, *value, case[0]);
    }
}

fn learn(function: Function<'_>, knowledge: &mut Knowledge, condition: Value, outcome: bool) {
    visit_comparisons(function, condition, outcome, |predicate, a, b| knowledge.learn(function, predicate, a, b));
}

/// Calls `visit` with each comparison that holds where a condition has this outcome.
fn visit_comparisons(
    function: Function<'_>,
    condition: Value,
    outcome: bool,
    mut visit: impl FnMut(Predicate, Value, Value),
) {
    let mut pending: SmallVec<[(Value, bool); 4]> = smallvec::smallvec![(condition, outcome)];
    for _ in 0..MAX_PARTS {
        let Some((part, holds)) = pending.pop() else { return };
        if let Some((predicate, a, b)) = function.as_icmp(part) {
            if is_of_interest(function, a, b) {
                let predicate = if holds { predicate } else { predicate.inverse() };
                visit(predicate, a, b);
                if predicate.is_unsigned() && function.flags(part).contains(Flags::SAMESIGN) {
                    visit(predicate.to_signed(), a, b);
                }
            }
        } else if let Some((join, a, b)) = function.as_logical(part)
            && (join == Opcode::And) == holds
        {
            pending.extend([(b, holds), (a, holds)]);
        } else if let Some(inner) = function.as_not(part) {
            pending.push((inner, !holds));
        }
    }
}
