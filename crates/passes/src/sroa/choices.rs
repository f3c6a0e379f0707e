//! A load from a choice of addresses becomes a choice of loads, which leaves the addresses constant.

use sloyd_analysis::{Effects, Pointers};
use sloyd_ir::{Block, Editor, Flags, Function, Inst, MdKind, Opcode, Value};

use crate::edit::{Insts, advance, end_of, jump_of};

/// Rewrites all of these phis and selects, or none.
pub fn load_before_choosing(editor: &mut Editor<'_>, choices: &[Inst], pending: &mut Vec<Inst>) -> Option<()> {
    let function = editor.function();
    let loads = |choice: Inst| function.users(choice).flat_map(move |user| loads_through(function, user));
    choices.iter().all(|&choice| loads(choice).all(|load| may_load_early(function, choice, load))).then_some(())?;
    for &choice in choices {
        let users: Insts = editor.users(choice).collect();
        for load in users.iter().flat_map(|&user| loads_through(editor.function(), user)).collect::<Insts>() {
            let chosen = if editor[choice].opcode == Opcode::Phi {
                through_phi(editor, choice, load)
            } else {
                through_select(editor, choice, load)
            };
            editor.take_name(chosen, load);
            editor.replace(load, chosen);
        }
        users.into_iter().for_each(|user| _ = (!editor.is_erased(user)).then(|| editor.erase(user)));
        editor.operands(choice).iter().for_each(|&pointer| super::revisit(editor, pointer, pending));
        editor.erase(choice);
    }
    Some(())
}

/// The users of an address at a constant distance that is not negative, or else the instruction itself.
fn loads_through(function: Function<'_>, user: Inst) -> Insts {
    if distance(function, user.into()).is_some() { function.users(user).collect() } else { smallvec::smallvec![user] }
}

fn distance(function: Function<'_>, address: Value) -> Option<u64> {
    let gep = function.as_gep(address).filter(|_| function.type_of(address).is_ptr())?;
    function.constant_offset(&gep)?.try_into().ok()
}

fn may_load_early(function: Function<'_>, choice: Inst, load: Inst) -> bool {
    let access =
        function.access(load).filter(|_| function[load].opcode == Opcode::Load && function.is_simple_access(load));
    let Some((access, bytes)) = access.zip(function.cx.store_size(function[load].ty).and_then(|size| size.fixed()))
    else {
        return false;
    };
    let offset = distance(function, function.operand(load, 0)).unwrap_or(0);
    let is_safe = |pointer: Value| {
        offset.is_multiple_of(access.align.bytes())
            && function.is_dereferenceable(pointer, offset.saturating_add(bytes), access.align)
    };
    if function[choice].opcode == Opcode::Select {
        return function.operands(choice)[1..].iter().copied().all(is_safe);
    }
    let (block, is_quiet) = (function.block_of(choice), |inst: Inst| !function.has_side_effects(inst));
    let has_room = |(pointer, from): (Value, Block)| {
        jump_of(&function, from).is_some()
            || matches!(function[end_of(&function, from)].opcode, Opcode::Br | Opcode::Switch) && is_safe(pointer)
    };
    function.block_of(load) == block
        && function.insts(block).take_while(|&inst| inst != load).all(is_quiet)
        && function.incoming(choice).all(has_room)
}

fn load_like(editor: &mut Editor<'_>, model: Inst, pointer: Value) -> Value {
    let offset = distance(editor.function(), editor.operand(model, 0)).unwrap_or(0);
    let pointer = advance(editor, pointer, offset as i64, Flags::empty());
    let load = editor.load(editor[model].ty, pointer, editor.access(model).expect("a load").align);
    editor.copy_attachments(model, load, |kind| kind == MdKind::TBAA);
    load.into()
}

fn through_select(editor: &mut Editor<'_>, select: Inst, load: Inst) -> Inst {
    editor.build_before(load);
    let [if_true, if_false] = [1, 2].map(|index| load_like(editor, load, editor.operand(select, index)));
    let chosen = editor.select(editor.operand(select, 0), if_true, if_false);
    editor.copy_attachments(select, chosen, |kind| kind == MdKind::PROF);
    chosen
}

fn through_phi(editor: &mut Editor<'_>, phi: Inst, load: Inst) -> Inst {
    editor.build_before(phi);
    let chosen = editor.phi(editor[load].ty, &[]);
    for (pointer, from) in editor.incoming(phi).collect::<Vec<_>>() {
        editor.build_before(end_of(editor, from));
        let value = editor.incoming_from(chosen, from).unwrap_or_else(|| load_like(editor, load, pointer));
        editor.add_incoming(chosen, value, from);
    }
    chosen
}
