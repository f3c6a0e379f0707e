//! The choice between a conditional move and a branch. A `select` becomes a branch where that will be predicted, and where it
//! spares a division or a square root that only one arm needs.

use sloyd_analysis::branch_weights;
use sloyd_ir::{Block, Detail, Editor, Flags, Function, Inst, Intrinsic, MdKind, Opcode, Position, Type, Value};
use sloyd_transform::{set_weights, split_block};

/// A condition is predictable if it goes one way so many times as often as the other.
const BIAS: u64 = 99;

pub fn is_better_as_branch(function: Function<'_>, select: Inst) -> bool {
    let &[condition, then, otherwise] = function.operands(select) else { return false };
    if function.type_of(condition) != Type::I1 || function.attachment(select, MdKind::UNPREDICTABLE).is_some() {
        return false;
    }
    let is_biased = match branch_weights(function, select).as_deref() {
        Some(&[yes, no]) => yes.max(no) > BIAS.saturating_mul(yes.min(no)),
        _ => false,
    };
    let is_computed = [then, otherwise].iter().any(|arm| !arm.is_const());
    is_biased && is_computed || [then, otherwise].iter().any(|&arm| costly_arm(function, arm, select).is_some())
}

fn costly_arm(function: Function<'_>, arm: Value, select: Inst) -> Option<Inst> {
    let inst = arm.as_inst()?;
    let is_costly = match function[inst].opcode {
        Opcode::FDiv | Opcode::FRem => true,
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => !function.operand(inst, 1).is_const(),
        _ => function.intrinsic(inst) == Some(Intrinsic::Sqrt),
    };
    (is_costly && function.has_one_use(inst) && function.block_of(inst) == function.block_of(select)).then_some(inst)
}

/// Selects of one block take linear time if the last comes first.
pub fn make_branch(editor: &mut Editor<'_>, select: Inst) {
    let function = editor.function();
    let &[condition, then, otherwise] = function.operands(select) else { unreachable!("it has three operands") };
    let weights = branch_weights(function, select).unwrap_or_default();
    let costly = [then, otherwise].map(|arm| costly_arm(function, arm, select));
    let (head, location) = (editor.block_of(select), editor.location(select));
    let rest = split_block(editor, select);
    let arms: [Block; 2] = costly.map(|work| {
        let arm = editor.add_block();
        editor.build_at(Position::End(arm), location);
        let jump = editor.branch(rest);
        if let Some(work) = work {
            editor.move_inst(work, Position::Before(jump));
        }
        arm
    });
    let jump = editor.terminator(head).expect("the split has left one");
    editor.build_before(jump);
    let operands = [condition, arms[0].into(), arms[1].into()];
    let branch = editor.emit(Opcode::Br, Type::VOID, &operands, Flags::empty(), Detail::None);
    set_weights(editor, branch, &weights);
    editor.erase(jump);
    editor.build_at(Position::Start(rest), location);
    let phi = editor.phi(editor[select].ty, &[(then, arms[0]), (otherwise, arms[1])]);
    editor.replace(select, phi);
}
