//! Putting a copy of a callee in the place of a call.

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{Insts, terminator_of};
use sloyd_ir::{
    Align, Attr, AttrKind, Block, Detail, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, TailKind,
    Type, Value,
};
use sloyd_transform::{
    Simplify, build_alloca, build_mem_intrinsic, merge_into_predecessor, remove_phi_entries, remove_trivial_phis,
    set_terminator, split_block,
};
use smallvec::SmallVec;

use super::copy::Copier;
use super::metadata::Translation;
use crate::Settings;

pub fn is_static_alloca(function: Function<'_>, inst: Inst) -> bool {
    function[inst].opcode == Opcode::Alloca
        && function.block_of(inst) == function.entry()
        && function.as_int(function.operand(inst, 0)).is_some()
        && !function[inst].flags.contains(Flags::INALLOCA)
}

/// Gives the calls that the copy makes.
pub fn inline(editor: &mut Editor<'_>, settings: &Settings, call: Inst, callee: Function<'_>) -> Vec<Inst> {
    let (block, unwind) = (editor.block_of(call), editor.unwind_target(call));
    let mut slots = Insts::new();
    let arguments = pass_arguments(editor, call, callee, &mut slots);
    let has_copies = !slots.is_empty();
    let mut copier = Copier::new(callee, arguments, Translation::new(editor.function(), call, callee));
    let last = terminator_of(&callee, callee.entry());
    let has_dynamic_slots =
        callee.all_insts().any(|inst| callee[inst].opcode == Opcode::Alloca && !is_static_alloca(callee, inst));
    editor.build_before(call);
    let stack_type = Type::ptr(editor.cx.layout().alloca_address_space);
    let saved = has_dynamic_slots.then(|| editor.call_intrinsic(Intrinsic::Stacksave, stack_type, &[]));
    let start = editor.previous(call);
    let is_straight = callee[last].opcode == Opcode::Ret && unwind.is_none();
    let blocks = if is_straight {
        copier.copy_straight(editor, call);
        Vec::new()
    } else {
        copier.copy_blocks(editor, block)
    };
    slots.extend(
        callee
            .insts(callee.entry())
            .filter(|&inst| is_static_alloca(callee, inst))
            .filter_map(|slot| copier.value(slot.into()).as_inst()),
    );
    let ends: Insts = if is_straight {
        [call].into_iter().collect()
    } else {
        copier.insts.iter().copied().filter(|&inst| editor[inst].opcode == Opcode::Ret).collect()
    };
    settle_frame(editor, &slots[..], (start, call), &ends, saved);
    adapt_calls(editor, &copier.insts, call, has_copies);
    let returned = callee.operands(last).first().map(|&value| copier.value(value));
    let mut insts = copier.insts;
    if is_straight {
        returned.into_iter().for_each(|value| editor.replace_uses(call, value));
        editor.erase(call);
    } else {
        unwind.into_iter().for_each(|pad| super::unwind::redirect(editor, &mut insts, call, pad));
        connect(editor, call, &blocks, &ends);
    }
    simplify(editor, settings, &insts);
    insts.retain(|&inst| {
        !editor.is_erased(inst) && editor[inst].opcode.is_call() && editor.function().intrinsic(inst).is_none()
    });
    insts
}

/// The callee's arguments. One that is passed by value is copied to a new slot, which is added to `slots`.
fn pass_arguments(
    editor: &mut Editor<'_>,
    inst: Inst,
    callee: Function<'_>,
    slots: &mut Insts,
) -> SmallVec<[Value; 8]> {
    let (cx, call) = (editor.cx, editor.function().call(inst).expect("a call"));
    let by_value = |index: usize| {
        let sets = call.param_attrs(index);
        let ty = sets.into_iter().find_map(|set| cx.type_attr(set, AttrKind::ByVal))?;
        Some((ty, sets.into_iter().filter_map(|set| cx.align_attr(set)).max()))
    };
    let passed: SmallVec<[_; 8]> =
        call.args.iter().take(callee.args().len()).enumerate().map(|(index, &arg)| (arg, by_value(index))).collect();
    let pass = |(arg, copied): (Value, Option<(Type, Option<Align>)>)| {
        let Some((ty, stated)) = copied else { return arg };
        let (align, size) =
            (cx.preferred_align(ty).max(stated).unwrap_or(Align::ONE), cx.alloc_size(ty).map_or(0, |size| size.min));
        let slot = build_alloca(editor, Position::Start(editor.entry()), editor.type_of(arg), ty, align);
        editor.build_before(inst);
        editor.call_intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[slot.into()]);
        build_mem_intrinsic(
            editor,
            Intrinsic::Memcpy,
            [(slot.into(), align), (arg, Align::ONE)],
            cx.int_of(Type::I64, size as i64).into(),
        );
        slots.push(slot);
        slot.into()
    };
    passed.into_iter().map(pass).collect()
}

/// Makes the callee's slots a part of the caller's frame, which live from just after `start` to each of `ends`.
fn settle_frame(
    editor: &mut Editor<'_>,
    slots: &[Inst],
    (start, call): (Option<Inst>, Inst),
    ends: &[Inst],
    saved: Option<Inst>,
) {
    let (block, location) = (editor.block_of(call), editor.location(call));
    let marks = |editor: &Editor<'_>, slot: Inst, marker| {
        editor.users(slot).any(|user| editor.function().intrinsic(user) == Some(marker))
    };
    let [unstarted, unended] = [Intrinsic::LifetimeStart, Intrinsic::LifetimeEnd].map(|marker| {
        let lacks_it = |&slot: &Inst| !marks(editor, slot, marker) && !editor[slot].flags.contains(Flags::SWIFTERROR);
        slots.iter().copied().filter(lacks_it).collect::<Insts>()
    });
    editor.build_at(start.map_or(Position::Start(block), Position::After), location);
    for slot in unstarted {
        editor.call_intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[slot.into()]);
    }
    slots.iter().rev().for_each(|&slot| editor.move_inst(slot, Position::Start(editor.entry())));
    for &end in ends {
        editor.build_before(end);
        unended.iter().for_each(|&slot| _ = editor.call_intrinsic(Intrinsic::LifetimeEnd, Type::VOID, &[slot.into()]));
        saved
            .into_iter()
            .for_each(|saved| _ = editor.call_intrinsic(Intrinsic::Stackrestore, Type::VOID, &[saved.into()]));
    }
}

/// A call of the callee's can see the caller's frame unless the callee could not, and cannot unwind if that could not.
fn adapt_calls(editor: &mut Editor<'_>, insts: &[Inst], site: Inst, has_copies: bool) {
    let (cx, call) = (editor.cx, editor.function().call(site).expect("a call"));
    let keeps_tail = call.info.tail == TailKind::Tail && !has_copies;
    let never_unwinds = call.has_attr(AttrKind::NoUnwind);
    for &inst in insts.iter().filter(|&&inst| editor[inst].opcode == Opcode::Call).collect::<Vec<_>>() {
        let function = editor.function();
        let loses_tail = !keeps_tail && function.call(inst).is_some_and(|call| call.info.tail == TailKind::Tail);
        let gains_promise = never_unwinds && function.may_throw(inst);
        if loses_tail || gains_promise {
            editor.update_call(inst, |info| {
                info.tail = if loses_tail { TailKind::None } else { info.tail };
                info.attrs.function = if gains_promise {
                    cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::NoUnwind))
                } else {
                    info.attrs.function
                };
            });
        }
    }
}

/// Leads the call's block into the copy, and the copy's returns to what followed the call.
fn connect(editor: &mut Editor<'_>, call: Inst, blocks: &[Block], returns: &[Inst]) {
    let (block, after) = (editor.block_of(call), split_block(editor, call));
    // The copy has grown by the blocks that were split for new invokes.
    let last = std::iter::successors(Some(blocks[blocks.len() - 1]), |&last| {
        editor.next_block(last).filter(|next| next.index() > blocks[0].index() && *next != after)
    })
    .last();
    editor.move_block_after(after, last.expect("it starts with one"));
    set_terminator(editor, block, Opcode::Br, &[blocks[0].into()], block);
    if !editor.is_unused(call) {
        let incoming: Vec<(Value, Block)> =
            returns.iter().map(|&end| (editor.operand(end, 0), editor.block_of(end))).collect();
        editor.build_at(Position::Start(after), Md::NULL);
        let result = editor.phi(editor[call].ty, &incoming);
        editor.take_name(result, call);
        editor.replace_uses(call, result);
    }
    for &end in returns {
        editor.build_before(end);
        editor.branch(after);
        editor.erase(end);
    }
    if let (Some(unwind), &[.., normal, _, _]) = (editor.unwind_target(call), editor.operands(call)) {
        editor.build_before(call);
        editor.emit(Opcode::Br, Type::VOID, &[normal], Flags::empty(), Detail::None);
        remove_phi_entries(editor, after, unwind);
    }
    editor.erase(call);
    remove_trivial_phis(editor, after);
    blocks.iter().chain([&after]).for_each(|&block| _ = merge_into_predecessor(editor, block));
}

/// What the arguments make trivial.
fn simplify(editor: &mut Editor<'_>, settings: &Settings, insts: &[Inst]) {
    for &inst in insts {
        let first_copy = insts[0];
        let is_from_caller = |operand: &Value| operand.as_inst().is_none_or(|inst| inst < first_copy);
        let is_candidate = !editor.is_erased(inst)
            && !editor.is_unused(inst)
            && editor[inst].opcode != Opcode::Load
            && (editor[inst].opcode == Opcode::Phi || editor.operands(inst).iter().all(is_from_caller));
        if let Some(value) = is_candidate.then(|| settings.simplified_locally(editor.function(), inst)).flatten() {
            editor.replace_uses(inst, value);
            if editor.function().is_removable(inst) {
                editor.erase(inst);
            }
        }
    }
}
