//! Inlining one call: a [copy](super::copy) of the callee takes its place.
//!
//! `byval` arguments are copied, static allocas join the caller's entry block with lifetime markers, and each `ret`
//! becomes a branch to the code after the call, where a phi merges the results.

use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{Insts, terminator_of};
use sloyd_ir::{
    Align, Attr, AttrKind, Block, Detail, Editor, Flags, Function, Inst, Intrinsic, Md, Opcode, Position, TailKind,
    Type, Value,
};
use sloyd_transform::{
    Simplify, build_alloca, build_mem_intrinsic, is_static_alloca, merge_into_predecessor, remove_phi_entries,
    remove_trivial_phis, set_terminator, split_block,
};
use smallvec::SmallVec;

use super::copy::Copier;
use super::cost::Callee;
use super::metadata::Translation;
use super::{funclets, noalias, strict_fp, unwind};
use crate::Settings;

/// Gives the calls that the copy makes, each with its original.
pub fn inline(
    editor: &mut Editor<'_>,
    settings: &Settings,
    call: Inst,
    Callee { function: callee, summary, pairing, .. }: Callee<'_>,
) -> Vec<(Inst, Inst)> {
    let block = editor.block_of(call);
    let unwind = editor.unwind_target(call);
    let mut header = editor.function().header().clone();
    header.attrs.function = pairing.merged;
    header.personality = header.personality.or(callee.header().personality);
    header.gc = header.gc.or(callee.header().gc);
    editor.set_header(header);

    let mut slots = Insts::new();
    let arguments = pass_arguments(editor, call, callee, &mut slots);
    let has_copies = !slots.is_empty();
    let mut translation = Translation::new(editor.function(), call, callee);
    editor.build_before(call);
    // The entry block runs once. Elsewhere, what held for one run of the callee must not be taken to hold for all.
    if block != editor.entry() {
        for &scope in &summary.undeclared_scopes {
            noalias::declare(editor, translation.scope(scope));
        }
    }
    let scopes = noalias::declare_scopes(editor, summary.noalias(callee), &arguments);
    let stack_type = Type::ptr(editor.cx.layout().alloca_address_space);
    let saved_stack = summary.has_dynamic_frame.then(|| editor.call_intrinsic(Intrinsic::Stacksave, stack_type, &[]));
    let start = editor.previous(call).map_or(Position::Start(block), Position::After);

    let mut copier = Copier::new(callee, arguments, translation);
    let last = terminator_of(&callee, callee.entry());
    let is_straight = callee[last].opcode == Opcode::Ret && unwind.is_none();
    let mut blocks = Vec::new();
    if is_straight {
        copier.copy_straight(editor, call);
    } else {
        blocks = copier.copy_blocks(editor, block);
    }
    if !scopes.is_empty() {
        noalias::mark_accesses(editor, summary.noalias(callee), &scopes, &copier);
    }
    adapt_calls(editor, &copier.insts, call, has_copies);

    // Where the copy's run ends. After a `musttail` call that stays one, the caller's own ends too.
    let mut ends = Insts::new();
    if is_straight {
        ends.push(call);
    } else {
        ends.extend(copier.insts.iter().copied().filter(|&inst| editor[inst].opcode == Opcode::Ret));
    }
    ends.retain(|&mut end| !follows_musttail_call(editor.function(), end));
    let static_allocas = callee.insts(callee.entry()).filter(|&inst| is_static_alloca(callee, inst));
    slots.extend(static_allocas.filter_map(|slot| copier.value(slot.into()).as_inst()));
    editor.build_at(start, editor.location(call));
    settle_frame(editor, &slots, &ends, saved_stack);

    if is_straight && let Some(&returned) = callee.operands(last).first() {
        // Where nothing is reached, a call may be its own argument.
        let result = copier.value(returned);
        editor.replace_uses(call, if result == call { editor.cx.poison(editor[call].ty).into() } else { result });
    }
    let mut insts = copier.insts;
    if editor.function().has_attr(AttrKind::StrictFP) && !callee.has_attr(AttrKind::StrictFP) {
        strict_fp::constrain(editor, &mut insts);
    }
    if let Some(pad) = unwind {
        unwind::redirect(editor, &mut insts, call, pad);
    }
    if let Some(pad) = funclets::enclosing_pad(editor.function(), call) {
        funclets::enclose(editor, &mut insts, pad);
    }
    if is_straight {
        editor.erase(call);
    } else {
        connect(editor, call, &blocks, &ends);
    }
    simplify(editor, settings, &insts);
    let is_call = |inst: Inst| {
        !editor.is_erased(inst) && editor[inst].opcode.is_call() && editor.function().intrinsic(inst).is_none()
    };
    insts.into_iter().zip(copier.originals).filter(|&(inst, _)| is_call(inst)).collect()
}

fn follows_musttail_call(function: Function<'_>, end: Inst) -> bool {
    let mut before = std::iter::successors(function.previous(end), |&inst| function.previous(inst));
    let call = before.find(|&inst| function[inst].opcode != Opcode::BitCast).and_then(|inst| function.call(inst));
    call.is_some_and(|call| call.info.tail == TailKind::MustTail)
}

/// The callee's arguments. One that is passed by value is copied to a new slot, which is added to `slots`.
fn pass_arguments(
    editor: &mut Editor<'_>,
    inst: Inst,
    callee: Function<'_>,
    slots: &mut Insts,
) -> SmallVec<[Value; 8]> {
    let cx = editor.cx;
    let call = editor.function().call(inst).expect("a call");
    let by_value = |index: usize| {
        let sets = call.param_attrs(index);
        let ty = sets.into_iter().find_map(|set| cx.type_attr(set, AttrKind::ByVal))?;
        Some((ty, sets.into_iter().filter_map(|set| cx.align_attr(set)).max()))
    };
    let passed: SmallVec<[_; 8]> =
        call.args.iter().take(callee.args().len()).enumerate().map(|(index, &arg)| (arg, by_value(index))).collect();
    let pass = |(arg, copied): (Value, Option<(Type, Option<Align>)>)| {
        let Some((ty, stated)) = copied else { return arg };
        let align = cx.preferred_align(ty).max(stated).unwrap_or(Align::ONE);
        let size = cx.alloc_size(ty).map_or(0, |size| size.min);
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

/// Makes the callee's slots a part of the caller's frame, which live from the builder's position to each of `ends`.
fn settle_frame(editor: &mut Editor<'_>, slots: &[Inst], ends: &[Inst], saved_stack: Option<Inst>) {
    let [unstarted, unended] = [Intrinsic::LifetimeStart, Intrinsic::LifetimeEnd].map(|marker| {
        let is_marked = |slot: Inst| editor.users(slot).any(|user| editor.function().intrinsic(user) == Some(marker));
        slots
            .iter()
            .copied()
            .filter(|&slot| !is_marked(slot) && !editor[slot].flags.contains(Flags::SWIFTERROR))
            .collect::<Insts>()
    });
    for slot in unstarted {
        editor.call_intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[slot.into()]);
    }
    for &slot in slots.iter().rev() {
        editor.move_inst(slot, Position::Start(editor.entry()));
    }
    for &end in ends {
        editor.build_before(end);
        for &slot in &unended {
            editor.call_intrinsic(Intrinsic::LifetimeEnd, Type::VOID, &[slot.into()]);
        }
        if let Some(saved) = saved_stack {
            editor.call_intrinsic(Intrinsic::Stackrestore, Type::VOID, &[saved.into()]);
        }
    }
}

/// A call of the callee's is no more of a tail call than the callee was, and cannot unwind if that could not.
fn adapt_calls(editor: &mut Editor<'_>, insts: &[Inst], site: Inst, has_copies: bool) {
    let cx = editor.cx;
    let site = editor.function().call(site).expect("a call");
    let site_tail = site.info.tail;
    let never_unwinds = site.has_attr(AttrKind::NoUnwind);
    for &inst in insts {
        if editor[inst].opcode != Opcode::Call {
            continue;
        }
        let old = editor.function().call(inst).expect("a call").info.tail;
        let new = match (old, site_tail) {
            (TailKind::MustTail, TailKind::MustTail) => old,
            (TailKind::Tail | TailKind::MustTail, TailKind::Tail | TailKind::MustTail) if !has_copies => TailKind::Tail,
            (TailKind::Tail | TailKind::MustTail, _) => TailKind::None,
            _ => old,
        };
        if new != old {
            editor.update_call(inst, |info| info.tail = new);
        }
        if never_unwinds && editor.function().may_throw(inst) {
            editor.update_call(inst, |info| {
                info.attrs.function = cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::NoUnwind))
            });
        }
    }
}

/// Leads the call's block into the copy, and the copy's returns to what followed the call.
fn connect(editor: &mut Editor<'_>, call: Inst, blocks: &[Block], returns: &[Inst]) {
    let block = editor.block_of(call);
    let after = split_block(editor, call);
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
    for &block in blocks.iter().chain([&after]) {
        merge_into_predecessor(editor, block);
    }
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
        if is_candidate && let Some(value) = settings.simplified_locally(editor.function(), inst) {
            editor.replace_uses(inst, value);
            if editor.function().is_removable(inst) {
                editor.erase(inst);
            }
        }
    }
}
