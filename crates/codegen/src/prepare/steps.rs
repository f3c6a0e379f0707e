//! The step of an induction variable goes as late in its block as it can, so that the old value and the new can share a
//! register. The one that the branch tests goes last of all, where its flags may serve for the test.

use sloyd_ir::{Block, Editor, Function, Inst, Opcode, Position, Type, Use};
use smallvec::SmallVec;

/// A step with more uses stays where it is.
const MAX_USES: usize = 12;

/// Whether an instruction adds to a phi and flows back into that. With a constant, as for an interpreter's stack pointer, any
/// other phi is taken to be on the way back.
pub fn is_step(function: Function<'_>, inst: Inst) -> bool {
    if !matches!(function[inst].opcode, Opcode::Add | Opcode::Sub | Opcode::GetElementPtr) {
        return false;
    }
    let Some(phi) = function.as_op(function.operand(inst, 0), Opcode::Phi) else { return false };
    let is_constant = function.operands(inst)[1..].iter().all(|operand| operand.is_const());
    function.uses(inst).nth(MAX_USES).is_none()
        && function.users(inst).any(|user| user == phi || is_constant && function[user].opcode == Opcode::Phi)
}

/// The comparison that only a block's branch uses, if it is in that block. Selection makes it at the branch.
fn exit_test(function: Function<'_>, block: Block) -> Option<Inst> {
    let branch = function.terminator(block).filter(|&last| function[last].opcode == Opcode::Br)?;
    let test = function.as_op(function.operand(branch, 0), Opcode::ICmp)?;
    (function.has_one_use(test) && function.block_of(test) == block).then_some(test)
}

pub fn place(editor: &mut Editor<'_>, step: Inst) {
    let home = editor.block_of(step);
    let mut last = editor.terminator(home).expect("a block has a terminator");
    if let Some(test) = exit_test(editor.function(), home) {
        editor.move_inst(test, Position::Before(last));
        last = test;
        let is_tested =
            |&inst: &Inst| inst != step && editor.operand(test, 0) == inst && is_step(editor.function(), inst);
        last = editor.previous(test).filter(is_tested).unwrap_or(last);
    }
    copy_for_addresses(editor, step);
    let function = editor.function();
    let users =
        function.users(step).filter(|&user| function.block_of(user) == home && function[user].opcode != Opcode::Phi);
    let first = users.fold(last, |first, user| if function.comes_before(user, first) { user } else { first });
    editor.move_inst(step, Position::Before(first));
}

/// An address that comes before the last use of the old value gets a copy of the step, which becomes its displacement.
fn copy_for_addresses(editor: &mut Editor<'_>, step: Inst) {
    let function = editor.function();
    let (home, old) = (function.block_of(step), function.operand(step, 0));
    let is_foldable = function.operands(step)[1..].iter().all(|operand| operand.is_const())
        && function[step].opcode != Opcode::Sub
        && (function[step].ty == Type::I64 || function[step].ty.is_ptr());
    if !is_foldable {
        return;
    }
    let is_local = |user: Inst| function.block_of(user) == home && function[user].opcode != Opcode::Phi;
    let readers = function.users(old).take(4 * MAX_USES).filter(|&user| user != step && is_local(user));
    // An address is computed where it is accessed.
    let accesses = readers.map(|reader| match function.single_use(reader).map(|used| function.user(used)) {
        Some(user) if function[reader].opcode == Opcode::GetElementPtr && is_local(user) => user,
        _ => reader,
    });
    let Some(last) = accesses.reduce(|last, other| if function.comes_before(last, other) { other } else { last })
    else {
        return;
    };
    let is_early_address = |&used: &Use| {
        let user = function.user(used);
        let is_address = match function[user].opcode {
            Opcode::Load | Opcode::GetElementPtr => true,
            Opcode::Store => function.operand(user, 0) != step,
            _ => false,
        };
        is_address && is_local(user) && function.comes_before(user, last)
    };
    let early: SmallVec<[Use; 4]> = function.uses(step).filter(is_early_address).collect();
    if early.is_empty() {
        return;
    }
    let copy = editor.duplicate(step, Position::Before(step));
    early.into_iter().for_each(|used| editor.set_use(used, copy));
}
