//! Branches in the form that gives the best code.

use sloyd_analysis::branch_weights;
use sloyd_ir::{AttrKind, Block, Const, Editor, Function, Inst, MdKind, Opcode, Position, TailKind, Type, Value};

use super::rewire::Rewiring;

/// The operands of a conjunction or a disjunction that only the branch of `block` uses, and whether it is the former.
fn as_junction(function: Function<'_>, value: Value, block: Block) -> Option<(Value, Value, bool)> {
    let inst = value.as_inst()?;
    if function[inst].ty != Type::I1 || !function.has_one_use(inst) || function.block_of(inst) != block {
        return None;
    }
    match (function[inst].opcode, function.operands(inst)) {
        (Opcode::And, &[left, right]) => Some((left, right, true)),
        (Opcode::Or, &[left, right]) => Some((left, right, false)),
        (Opcode::Select, &[left, right, otherwise]) if otherwise == Const::FALSE => Some((left, right, true)),
        (Opcode::Select, &[left, then, right]) if then == Const::TRUE => Some((left, right, false)),
        _ => None,
    }
}

/// Makes a branch on `a && b` or `a || b` two branches, so that no comparison's result has to go into a register.
pub fn split_condition(editor: &mut Editor<'_>, home: Block) {
    let mut pending = vec![home];
    while let Some(block) = pending.pop() {
        let function = editor.function();
        let branch = function.terminator(block).expect("a block has a terminator");
        let &[condition, if_true, if_false] = function.operands(branch) else { continue };
        let Some((left, right, is_conjunction)) = as_junction(function, condition, home) else { continue };
        if if_true == if_false || function.attachment(branch, MdKind::UNPREDICTABLE).is_some() {
            continue;
        }
        // Each of the two tests is taken to be the deciding one equally often.
        let (first_weights, second_weights) = match branch_weights(function, branch).as_deref() {
            Some(&[yes, no]) if is_conjunction => ([2 * yes + no, no], [2 * yes, no]),
            Some(&[yes, no]) => ([yes, yes + 2 * no], [yes, 2 * no]),
            _ => ([0, 0], [0, 0]),
        };
        let mut rewiring = Rewiring::start(editor, block);
        let second = editor.add_block();
        let targets: [Value; 2] = if is_conjunction { [second.into(), if_false] } else { [if_true, second.into()] };
        rewiring.end(editor, block, Opcode::Br, &[left, targets[0], targets[1]], &first_weights);
        rewiring.end(editor, second, Opcode::Br, &[right, if_true, if_false], &second_weights);
        editor.erase(condition.as_inst().expect("a junction is an instruction"));
        // Its operands may then sink too.
        if let Some(test) = right.as_inst().filter(|&test| editor[test].opcode.is_compare() && editor.has_one_use(test))
            && editor.block_of(test) == home
            && !editor.function().has_attr(AttrKind::StrictFP)
        {
            editor.move_inst(test, Position::Start(second));
        }
        pending.extend([block, second]);
    }
}

/// Returns at once from a block that ends in a tail call and a jump to a `ret`, and says whether it did.
pub fn return_after_tail_call(editor: &mut Editor<'_>, block: Block) -> bool {
    let Some(result) = tail_result(editor.function(), block) else { return false };
    let result = result.map(Value::from);
    Rewiring::start(editor, block).end(editor, block, Opcode::Ret, result.as_slice(), &[]);
    true
}

/// The call whose result the function goes on to return, or none within if it returns nothing.
fn tail_result(function: Function<'_>, block: Block) -> Option<Option<Inst>> {
    let branch = function.terminator(block)?;
    let &[target] = function.operands(branch) else { return None };
    let (target, call) = (target.as_block()?, function.previous(branch)?);
    let ret = function.first_non_phi(target)?;
    if function[ret].opcode != Opcode::Ret || function[call].opcode != Opcode::Call {
        return None;
    }
    if function.call(call)?.info.tail != TailKind::Tail || function.call(call)?.is_reserved() {
        return None;
    }
    let Some(&returned) = function.operands(ret).first() else { return Some(None) };
    let phi = function.as_op(returned, Opcode::Phi).filter(|&phi| function.block_of(phi) == target)?;
    (function.incoming_from(phi, block)? == call).then_some(Some(call))
}
