//! Equality propagation: what a branch, a switch or an assumption shows to be equal is the same value in the code that
//! it dominates.
//!
//! ```text
//! if (x == 7) use(x)   =>   if (x == 7) use(7)
//! ```

use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::conditional_branch;
use sloyd_ir::{Block, Body, Const, DomTree, Editor, Function, Inst, Intrinsic, Opcode, Predicate, Use, Value};
use sloyd_transform::SwitchCases;

pub fn propagate(editor: &mut Editor<'_>, dominators: &DomTree, inst: Inst) {
    let function = editor.function();
    let block = editor.block_of(inst);
    let along = |editor: &mut Editor<'_>, target: Block, value: Value, known: Const| {
        if editor.successors(block).filter(|&other| other == target).count() == 1 {
            let is_only_way = dominators.edge_dominates(editor, block, target, target);
            equate(editor, dominators, value, known, |body, slot| {
                let is_on_edge = || {
                    body[body.user(slot)].opcode == Opcode::Phi
                        && body.block_of(body.user(slot)) == target
                        && body.use_block(slot) == block
                };
                is_only_way && dominators.dominates(target, body.use_block(slot)) || is_on_edge()
            });
        }
    };
    match function[inst].opcode {
        Opcode::Br => {
            let Some((condition, [if_true, if_false])) = conditional_branch(editor, block) else { return };
            along(editor, if_true, condition, Const::TRUE);
            along(editor, if_false, condition, Const::FALSE);
        }
        Opcode::Switch if !function.has_one_use(function.operand(inst, 0)) => {
            /// Each case looks at every use.
            const MAX_WORK: usize = 1 << 12;
            let is_small =
                |switch: &SwitchCases| function.uses(switch.value).nth(MAX_WORK / switch.cases.len().max(1)).is_none();
            let Some(switch) = SwitchCases::of(function, block).filter(is_small) else { return };
            for case in &switch.cases {
                along(editor, case.target, switch.value, case.constant);
            }
        }
        Opcode::Call if function.intrinsic(inst) == Some(Intrinsic::Assume) => {
            equate(editor, dominators, editor.operand(inst, 0), Const::TRUE, |body, slot| {
                dominators.dominates_use(body, inst.into(), slot)
            });
        }
        _ => {}
    }
}

/// Puts `known` for `value`, and likewise for what follows from that, in the uses where it holds.
fn equate(
    editor: &mut Editor<'_>,
    dominators: &DomTree,
    value: Value,
    known: Const,
    holds: impl Fn(&Body, Use) -> bool,
) {
    const MAX_FACTS: usize = 16;
    let mut facts: smallvec::SmallVec<[(Value, Value); 4]> = smallvec::smallvec![(value, known.into())];
    for index in 0..MAX_FACTS {
        let Some(&(old, new)) = facts.get(index) else { return };
        if !editor.has_one_use(old) {
            editor.replace_uses_if(old, new, &holds);
        }
        let function = editor.function();
        let outcome = new == Const::TRUE;
        if !outcome && new != Const::FALSE {
            continue;
        }
        if let Some((opcode, a, b)) = function.as_logical(old) {
            if outcome == (opcode == Opcode::And) {
                facts.extend([(a, new), (b, new)]);
            }
        } else if let Some(inner) = function.as_not(old) {
            facts.push((inner, Const::bool(!outcome).into()));
        } else if let Some((predicate, a, b)) = function.as_compare(old) {
            let predicate = if outcome { predicate } else { predicate.inverse() };
            let is_ordered = predicate == Predicate::FUeq && function.flags(old).contains(sloyd_ir::Flags::NNAN);
            facts.extend(interchangeable(
                function,
                dominators,
                if is_ordered { Predicate::FOeq } else { predicate },
                a,
                b,
            ));
        }
    }
}

/// The operand of a comparison that holds which may give way to the other, and that other.
fn interchangeable(
    function: Function<'_>,
    dominators: &DomTree,
    predicate: Predicate,
    a: Value,
    b: Value,
) -> Option<(Value, Value)> {
    // Constants are the oldest, and then come arguments. An outer loop's counter must not give way to an inner one's.
    let is_younger = match (a.as_inst(), b.as_inst()) {
        (Some(later), Some(_)) => dominators.value_dominates(&function, b, later),
        _ => (!a.is_const(), a.as_inst(), a.as_arg()) > (!b.is_const(), b.as_inst(), b.as_arg()),
    };
    let (old, new) = if is_younger { (a, b) } else { (b, a) };
    let is_same = match predicate {
        // Equal addresses may be based on different objects.
        Predicate::Eq => {
            !function.type_of(old).is_ptr()
                || function.is_zero(new) && !function.null_is_valid(function.type_of(old).address_space()?)
        }
        Predicate::FOeq => function.float(new).is_some_and(|number| {
            !number.is_zero()
                && number.class().intersects(sloyd_ir::FloatClass::NORMAL | sloyd_ir::FloatClass::INFINITY)
        }),
        _ => false,
    };
    if is_same && old != new && !old.is_const() { Some((old, new)) } else { None }
}
