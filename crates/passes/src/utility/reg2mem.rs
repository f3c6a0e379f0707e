//! `reg2mem`: the reverse of `mem2reg`. Afterwards there is no phi, and only allocas and tokens are used outside their blocks.

use sloyd_ir::{Editor, Flags, Function, Inst, Md, Opcode, Position};
use sloyd_transform::{build_alloca, demote, remove_unreachable};

pub fn run(editor: &mut Editor<'_>) {
    let lacks_room = |inst: Inst| match editor[inst].opcode {
        // For a store after it.
        Opcode::CatchSwitch | Opcode::CallBr => true,
        // For the loads of its arguments.
        Opcode::CleanupPad => editor.operands(inst).len() > 1,
        _ => false,
    };
    if editor.all_insts().any(lacks_room) {
        return;
    }
    remove_unreachable(editor);
    let function = editor.function();
    let escaping: Vec<Inst> = function.all_insts().filter(|&inst| escapes(function, inst)).collect();
    for inst in escaping {
        if let Some(align) = editor.cx.preferred_align(editor[inst].ty) {
            let slot = demote(editor, inst.into(), align, Flags::empty());
            editor.set_name_after(slot, inst, ".reg2mem");
        }
    }
    let phis: Vec<Inst> = editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Phi).collect();
    for phi in phis {
        demote_phi(editor, phi);
    }
}

fn escapes(function: Function<'_>, inst: Inst) -> bool {
    let is_outside =
        |user: Inst| function.block_of(user) != function.block_of(inst) || function[user].opcode == Opcode::Phi;
    function[inst].opcode != Opcode::Alloca && function.users(inst).any(is_outside)
}

/// Only the phi reads its slot, so a store on a way that leads elsewhere does no harm.
fn demote_phi(editor: &mut Editor<'_>, phi: Inst) {
    let (cx, ty) = (editor.cx, editor[phi].ty);
    let Some(align) = cx.preferred_align(ty) else { return };
    let pointer = sloyd_ir::Type::ptr(cx.layout().alloca_address_space);
    let slot = build_alloca(editor, Position::Start(editor.entry()), pointer, ty, align);
    editor.set_name_after(slot, phi, ".reg2mem");
    let first = editor.first_insertion_point(editor.block_of(phi)).expect("there is no catchswitch");
    editor.build_at(Position::Before(first), Md::NULL);
    let load = editor.load(ty, slot, align);
    for (value, from) in editor.incoming(phi).collect::<Vec<_>>() {
        editor.build_before(editor.terminator(from).expect("a block has a terminator"));
        editor.store(value, slot, align);
    }
    editor.take_name(load, phi);
    editor.replace(phi, load);
}
