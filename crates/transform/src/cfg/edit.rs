//! Adding and removing edges and blocks, with the phis kept right.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::*;
use sloyd_ir::{Block, CallInfo, Detail, Editor, Flags, Inst, Md, MdKind, Opcode, Position, Type, Value};
use smallvec::SmallVec;

use crate::erase_dead;

/// Calls `change` with each phi of a block, which it may erase.
pub fn each_phi(editor: &mut Editor<'_>, block: Block, mut change: impl FnMut(&mut Editor<'_>, Inst)) {
    let mut next = editor.first_inst(block);
    while let Some(phi) = next.filter(|&inst| editor[inst].opcode == Opcode::Phi) {
        next = editor.next(phi);
        change(editor, phi);
    }
}

/// Takes one edge from `from` out of the phis of `to`.
pub fn remove_phi_entries(editor: &mut Editor<'_>, from: Block, to: Block) {
    each_phi(editor, to, |editor, phi| {
        let index = editor.entry_for(phi, from);
        editor.remove_incoming(phi, index.expect("a phi has an entry for each edge"));
    });
}

/// Gives the phis of `to` an entry for an edge from `from`: what `map` makes of their entry for `model`.
pub fn add_phi_entries(editor: &mut Editor<'_>, from: Block, to: Block, model: Block, map: impl Fn(Value) -> Value) {
    each_phi(editor, to, |editor, phi| {
        let value = editor.incoming_from(phi, model).expect("a phi has an entry for each edge");
        editor.add_incoming(phi, map(value), from);
    });
}

/// Tells the phis of the successors of `new` that its edges are those that `old` had.
pub fn rename_phi_predecessor(editor: &mut Editor<'_>, old: Block, new: Block) {
    let targets = distinct(editor.successors(new));
    let may_repeat_targets = editor.successors(new).count() > targets.len();
    for target in targets {
        each_phi(editor, target, |editor, phi| {
            if !may_repeat_targets {
                if let Some(index) = editor.entry_for(phi, old) {
                    editor.set_incoming_block(phi, index, new);
                }
                return;
            }
            for index in editor.entries_for(phi, old) {
                editor.set_incoming_block(phi, index, new);
            }
        });
    }
}

/// Makes all edges from `from` to `old` go to `new`, and gives their number. Phis are left to the caller.
pub fn redirect_edges(editor: &mut Editor<'_>, from: Block, old: Block, new: Block) -> usize {
    let end = terminator_of(editor, from);
    let edges: SmallVec<[usize; 2]> =
        (0..editor.operands(end).len()).filter(|&index| editor.operand(end, index) == old).collect();
    for &index in &edges {
        editor.set_operand(end, index, new);
    }
    edges.len()
}

/// Ends a block with another terminator, and erases what only the old one used. Where the block did not lead to a
/// target before, the phis there take what they take from `model`.
pub fn set_terminator(editor: &mut Editor<'_>, block: Block, opcode: Opcode, operands: &[Value], model: Block) -> Inst {
    let old = terminator_of(editor, block);
    let before: SmallVec<[Value; 4]> = editor.operands(old).into();
    editor.build_before(old);
    let new = editor.emit(opcode, Type::VOID, operands, Flags::empty(), Detail::None);
    // The one edge that is left of a choice may close an outer loop, of which the hints, such as that it ends, are false.
    let keeps_hints = operands.len() > 1 || before.len() == 1;
    editor.copy_attachments(old, new, |kind| kind == MdKind::LOOP && keeps_hints || kind == MdKind::ANNOTATION);
    if !editor.is_unused(old) {
        editor.replace_uses(old, editor.cx.poison(editor[old].ty));
    }
    editor.erase(old);
    update_phis_for_edges(editor, block, &before, operands, model);
    erase_dead(editor, before);
    new
}

/// Adds and removes phi entries, where the terminator of `block` had the operands `before` and now has `after`.
fn update_phis_for_edges(editor: &mut Editor<'_>, block: Block, before: &[Value], after: &[Value], model: Block) {
    let targets_with_phis = |operands: &[Value]| -> Blocks {
        let targets = operands.iter().filter_map(|operand| operand.as_block());
        targets.filter(|&target| editor.phis(target).next().is_some()).collect()
    };
    let [lost, gained] = [before, after].map(targets_with_phis);
    let mut spare: FxHashMap<Block, usize> = FxHashMap::default();
    for &target in &lost {
        *spare.entry(target).or_default() += 1;
    }
    for target in gained {
        match spare.get_mut(&target) {
            Some(count @ 1..) => *count -= 1,
            Some(0) => add_phi_entries(editor, block, target, block, |value| value),
            None => add_phi_entries(editor, block, target, model, |value| value),
        }
    }
    for target in lost {
        for _ in 0..spare.remove(&target).unwrap_or(0) {
            remove_phi_entries(editor, block, target);
        }
    }
}

/// Takes all the edges from a block out of the phis of its successors.
fn detach_from_successors(editor: &mut Editor<'_>, block: Block) {
    let targets: Blocks = editor.successors(block).collect();
    for target in targets {
        remove_phi_entries(editor, block, target);
    }
}

/// Ends a block with a branch to one of its successors.
pub fn set_branch(editor: &mut Editor<'_>, block: Block, target: Block) {
    set_terminator(editor, block, Opcode::Br, &[target.into()], block);
}

/// Erases an instruction, whose users get poison.
pub fn erase_with_poison(editor: &mut Editor<'_>, inst: Inst) {
    if !editor.is_unused(inst) {
        let ty = editor[inst].ty;
        editor.replace_uses(inst, if ty == Type::TOKEN { editor.cx.zero(ty) } else { editor.cx.poison(ty) });
    }
    editor.erase(inst);
}

/// Puts `unreachable` in the place of `first` and all that follows it in its block.
pub fn change_to_unreachable(editor: &mut Editor<'_>, first: Inst) {
    let block = editor.block_of(first);
    let location = editor.location(first);
    detach_from_successors(editor, block);
    while !editor.is_erased(first) {
        erase_with_poison(editor, editor.last_inst(block).expect("it holds the first"));
    }
    editor.build_at(Position::End(block), location);
    editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
}

/// Removes blocks that no other leads to. One whose address is taken stays, with nothing in it.
pub fn remove_blocks(editor: &mut Editor<'_>, blocks: &[Block]) {
    for &block in blocks {
        detach_from_successors(editor, block);
        erase_with_poison(editor, terminator_of(editor, block));
    }
    for &block in blocks {
        while let Some(inst) = editor.last_inst(block) {
            erase_with_poison(editor, inst);
        }
        if editor.is_address_taken(block) {
            editor.build_at(Position::End(block), Md::NULL);
            editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
        } else {
            editor.erase_block(block);
        }
    }
}

/// A new block that only holds `unreachable`, placed before `model`.
pub fn new_unreachable(editor: &mut Editor<'_>, model: Block, name: &str) -> Block {
    let block = editor.add_block();
    if let Some(previous) = editor.previous_block(model) {
        editor.move_block_after(block, previous);
    }
    editor.set_name(block, name);
    editor.build_at(Position::End(block), Md::NULL);
    editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
    block
}

/// Removes the blocks that cannot be reached, and says whether there were any.
pub fn remove_unreachable(editor: &mut Editor<'_>) -> bool {
    let mut is_reached: SmallVec<[bool; 256]> = SmallVec::from_elem(false, editor.block_slots());
    let mut pending: SmallVec<[Block; 32]> = smallvec::smallvec![editor.entry()];
    is_reached[editor.entry().index()] = true;
    while let Some(block) = pending.pop() {
        for target in editor.successors(block) {
            if !std::mem::replace(&mut is_reached[target.index()], true) {
                pending.push(target);
            }
        }
    }
    let dead: Vec<Block> =
        editor.blocks().filter(|&block| !is_reached[block.index()] && !is_address_only(editor, block)).collect();
    remove_blocks(editor, &dead);
    !dead.is_empty()
}

/// Replaces the phis of a block that take only one value, and says whether there were any.
pub fn remove_trivial_phis(editor: &mut Editor<'_>, block: Block) -> bool {
    let version = editor.version();
    each_phi(editor, block, |editor, phi| {
        let mut others = editor.operands(phi).iter().copied().filter(|&value| value != phi);
        match others.next() {
            None => erase_with_poison(editor, phi),
            // A value of this block would be that of the last time round.
            Some(first) if first.as_inst().is_some_and(|inst| editor.block_of(inst) == block) => {}
            Some(first) if others.all(|other| other == first) => editor.replace(phi, first),
            Some(_) => {}
        }
    });
    editor.version() != version
}

/// Appends a block to the only one before it, if that leads nowhere else, and gives that one.
pub fn merge_into_predecessor(editor: &mut Editor<'_>, block: Block) -> Option<Block> {
    let above = editor.single_predecessor(block)?;
    if unconditional_successor(editor, above).is_none() || above == block || editor.is_address_taken(block) {
        return None;
    }
    remove_trivial_phis(editor, block);
    if editor.phis(block).next().is_some() {
        return None;
    }
    editor.erase(terminator_of(editor, above));
    while let Some(inst) = editor.first_inst(block) {
        editor.move_with_records(inst, above);
    }
    rename_phi_predecessor(editor, block, above);
    if editor.name(above).is_empty() {
        editor.take_name(above, block);
    }
    editor.erase_block(block);
    Some(above)
}

/// Moves `first` and all that follows it to a new block, to which the old one then branches.
pub fn split_block(editor: &mut Editor<'_>, first: Inst) -> Block {
    let block = editor.block_of(first);
    let rest = editor.add_block();
    editor.move_block_after(rest, block);
    // The debug records before `first` stay with this branch, ahead of whatever comes to stand between the halves.
    editor.build_before(first);
    editor.branch(rest);
    let mut next = Some(first);
    while let Some(inst) = next {
        next = editor.next(inst);
        editor.move_with_records(inst, rest);
    }
    rename_phi_predecessor(editor, block, rest);
    rest
}

/// Builds a copy of a `call` or an `invoke` before it, with other targets, and gives it the name and the uses.
fn with_targets(editor: &mut Editor<'_>, old: Inst, targets: &[Value]) -> Inst {
    let call = editor.function().call(old).expect("a call");
    let operands: SmallVec<[Value; 8]> =
        call.args.iter().chain(call.bundle_inputs).chain(targets).copied().chain([call.callee]).collect();
    let info = CallInfo { targets: targets.len() as u32, tail: sloyd_ir::TailKind::None, ..call.info.clone() };
    let (opcode, flags) =
        if targets.is_empty() { (Opcode::Call, editor[old].flags) } else { (Opcode::Invoke, Flags::empty()) };
    editor.build_before(old);
    let new = editor.emit(opcode, editor[old].ty, &operands, flags, Detail::Call(editor.cx.call_site(info)));
    editor.copy_attachments(old, new, |kind| kind != MdKind::PROF && kind != MdKind::LOOP);
    editor.take_name(new, old);
    editor.replace_uses(old, new);
    new
}

/// Makes an `invoke` a `call` and a branch.
pub fn invoke_to_call(editor: &mut Editor<'_>, invoke: Inst) -> Inst {
    let block = editor.block_of(invoke);
    let call = with_targets(editor, invoke, &[]);
    let [.., normal, unwind, _] = *editor.operands(invoke) else { unreachable!("an invoke has two targets") };
    let branch = editor.branch(normal.as_block().expect("a block"));
    editor.copy_attachments(invoke, branch, |kind| kind == MdKind::LOOP);
    editor.erase(invoke);
    remove_phi_entries(editor, block, unwind.as_block().expect("a block"));
    call
}

/// Makes a `call` an `invoke`, which ends its block. The phis of `unwind` are left to the caller.
pub fn call_to_invoke(editor: &mut Editor<'_>, call: Inst, unwind: Block) -> Inst {
    let block = editor.block_of(call);
    let rest = split_block(editor, editor.next(call).expect("a call is not last"));
    editor.erase(terminator_of(editor, block));
    let invoke = with_targets(editor, call, &[rest.into(), unwind.into()]);
    editor.erase(call);
    if !editor.name(invoke).is_empty() {
        editor.set_name_after(rest, invoke, ".noexc");
    }
    invoke
}
