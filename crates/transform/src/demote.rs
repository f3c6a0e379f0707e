//! Moving a value from a register to a stack slot of its own.

use sloyd_ir::{Align, Editor, Flags, Inst, Md, Opcode, Position, Type, Use, Value};

use crate::{build_alloca, split_predecessors};

/// Stores a value where it is defined and loads it at each use, with these flags, and gives the slot. The value must have a
/// size and be no `callbr`, and the function must have no `catchswitch`.
pub fn demote(editor: &mut Editor<'_>, value: Value, align: Align, flags: Flags) -> Inst {
    let (ty, pointer) = (editor.type_of(value), Type::ptr(editor.cx.layout().alloca_address_space));
    let slot = build_alloca(editor, Position::Start(editor.entry()), pointer, ty, align);
    let after = match value.as_inst() {
        None => Position::After(slot),
        Some(inst) if editor[inst].opcode == Opcode::Invoke => {
            let (home, normal) = (editor.block_of(inst), editor.successors(editor.block_of(inst)).next());
            Position::Start(split_predecessors(editor, normal.expect("an invoke has two"), &[home], "").0)
        }
        Some(inst) if editor[inst].opcode == Opcode::Phi => {
            Position::Before(editor.first_insertion_point(editor.block_of(inst)).expect("there is no catchswitch"))
        }
        Some(inst) => Position::After(inst),
    };
    let uses: Vec<Use> = editor.uses(value).collect();
    editor.build_at(after, Md::NULL);
    let store = editor.store(value, slot, align);
    editor.set_flags(store, flags);
    for used in uses {
        if editor.used_value(used) != value {
            continue;
        }
        let mut user = editor.user(used);
        if editor[user].opcode == Opcode::Phi {
            user = editor.terminator(editor.use_block(used)).expect("a block has a terminator");
        }
        editor.build_before(user);
        let load = editor.load(ty, slot, align);
        editor.set_flags(load, flags);
        editor.set_use(used, load);
    }
    slot
}
