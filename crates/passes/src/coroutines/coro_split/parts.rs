//! Makes a copy of a coroutine's body into the function that resumes it, or one that destroys it.
//!
//! Until the part is finished, `llvm.coro.begin` stands at its entry for the parameter, and no block is removed.

use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_ir::{
    Arg, Attr, AttrKind, AttrList, Block, Body, Const, Detail, Editor, Flags, FunctionHeader, Global, GlobalId,
    GlobalKind, Inst, Intrinsic, Linkage, Md, MdKind, Module, Node, NodeKind, Opcode, Position, Predicate, TailKind,
    Type, Value,
};
use sloyd_transform::{erase_dead, new_unreachable, remove_phi_entries, remove_unreachable, set_branch};

use super::layout::Layout;
use super::{Plan, scopes, tidy};
use crate::coroutines::abi::{self, Part};
use crate::coroutines::{calls_of, calls_with_id};

/// Adds a part to the module, as yet without a body.
pub fn declare(module: &mut Module, ramp: GlobalId, part: Part) -> GlobalId {
    let cx = &module.cx;
    let suffix: &[u8] = match part {
        Part::Resume => b".resume",
        Part::Destroy => b".destroy",
        Part::Cleanup => b".cleanup",
    };
    let name = cx.symbol([cx.global_name(ramp), suffix].concat());
    let header = FunctionHeader { convention: abi::CONVENTION, ..FunctionHeader::default() };
    let mut global = Global::new(Some(name), abi::part_type(cx), GlobalKind::Function(header));
    global.set_linkage(Linkage::Internal);
    let ramp = cx.global(ramp);
    (global.section, global.partition, global.align) = (ramp.section, ramp.partition, ramp.align);
    module.add_global(global)
}

/// Gives the copy its own entry and exits. The result is the blocks that the entry leads to.
pub fn enter(editor: &mut Editor<'_>, plan: &Plan, part: Part) -> Vec<Block> {
    let (cx, begin) = (editor.cx, plan.coroutine.begin);
    for &last in plan.points.ends.iter().chain(&plan.points.transfers) {
        return_after(editor, last);
    }
    for &transfer in &plan.points.transfers {
        editor.update_call(transfer, |info| info.tail = TailKind::MustTail);
    }
    answer_is_in_ramp(editor, false);
    // These are answered alike in every function, and so are never spilled.
    let mut constants = calls_of(editor.function(), Intrinsic::CoroSize);
    constants.extend(calls_of(editor.function(), Intrinsic::CoroAlign));
    for &end in &plan.points.ends {
        editor.set_operand(end, 0, cx.zero(Type::PTR));
    }
    for save in calls_of(editor.function(), Intrinsic::CoroSave) {
        editor.set_operand(save, 0, cx.zero(Type::PTR));
    }
    editor.set_operand(begin, 1, cx.zero(Type::PTR));

    let (old, entry) = (editor.entry(), editor.add_block());
    editor.move_block_after(entry, old);
    editor.move_block_after(old, entry);
    editor.take_name(entry, old);
    let allocas: Vec<Inst> = editor.insts(old).filter(|&inst| editor[inst].opcode == Opcode::Alloca).collect();
    for &inst in allocas.iter().chain(&[plan.coroutine.id, begin]).chain(&constants) {
        editor.move_inst(inst, Position::End(entry));
    }
    editor.set_operand(plan.coroutine.id, abi::ID_PROMISE, cx.zero(Type::PTR));
    for alloca in allocas {
        forget_earlier_life(editor, alloca);
    }
    dispatch(editor, plan, part)
}

fn return_after(editor: &mut Editor<'_>, last: Inst) {
    let block = editor.block_of(last);
    let (branch, next) = (terminator_of(editor, block), editor.successors(block).next());
    remove_phi_entries(editor, block, next.expect("the block was split there"));
    editor.erase(branch);
    editor.build_at(Position::End(block), editor.location(last));
    editor.emit(Opcode::Ret, Type::VOID, &[], Flags::empty(), Detail::None);
}

pub fn answer_is_in_ramp(editor: &mut Editor<'_>, answer: bool) {
    for call in calls_of(editor.function(), Intrinsic::CoroIsInRamp) {
        let users: Vec<Inst> = editor.users(call).collect();
        editor.replace(call, Const::bool(answer));
        for user in users {
            let block = editor.block_of(user);
            if let Some((condition, targets)) = conditional_branch(editor, block)
                && condition == Const::bool(answer)
            {
                set_branch(editor, block, targets[usize::from(!answer)]);
            }
        }
    }
}

/// An alloca that is kept out of the frame may be used where its lifetime started in another function.
fn forget_earlier_life(editor: &mut Editor<'_>, alloca: Inst) {
    let function = editor.function();
    if function.attachment(alloca, MdKind::CORO_OUTSIDE_FRAME).is_some() {
        let is_start = |&user: &Inst| function.intrinsic(user) == Some(Intrinsic::LifetimeStart);
        for start in function.users(alloca).filter(is_start).collect::<Vec<Inst>>() {
            editor.erase(start);
        }
    }
}

/// Ends the entry with a switch on the index of the suspend.
fn dispatch(editor: &mut Editor<'_>, plan: &Plan, part: Part) -> Vec<Block> {
    let (cx, entry) = (editor.cx, editor.entry());
    let only_when_done = editor.function().has_attr(AttrKind::CoroDestroyOnlyWhenComplete);
    let mut cases: Vec<(usize, Block)> = Vec::new();
    for (position, suspend) in plan.points.suspends.iter().enumerate() {
        if part == Part::Resume && !suspend.is_final {
            cases.push((position, suspend.resumed));
        } else if part != Part::Resume && (suspend.is_final || !only_when_done) {
            cases.push((position, suspend.destroyed));
        }
    }
    let subprogram = editor.function().global().attachment(MdKind::DBG);
    let location = subprogram.and_then(|subprogram| {
        let line = cx.node(subprogram)?.get("scopeLine");
        Some(cx.add_node(Node::new(NodeKind::Location, false, &[line, Md::NULL, subprogram])))
    });
    let location = location.unwrap_or(Md::NULL);
    editor.build_at(Position::End(entry), location);
    match (&cases[..], plan.index) {
        ([], _) => _ = editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None),
        (&[(_, only), ..], None) | (&[(_, only)], _) => _ = editor.branch(only),
        (_, Some((field, ty))) => {
            let index = field.load(editor, plan.coroutine.begin, ty);
            editor.set_name(index, "index");
            let never = new_unreachable(editor, cases[0].1, "no.suspend");
            let mut operands: Vec<Value> = vec![index.into(), never.into()];
            for &(position, target) in &cases {
                operands.extend([Value::from(cx.int_of(ty, position as i64)), target.into()]);
            }
            editor.build_at(Position::End(entry), location);
            editor.emit(Opcode::Switch, Type::VOID, &operands, Flags::empty(), Detail::None);
        }
    }
    cases.into_iter().map(|(_, target)| target).collect()
}

/// Removes what is the ramp's or another part's, and makes the frame the only parameter.
pub fn finish(editor: &mut Editor<'_>, plan: &Plan, part: Part) {
    let (cx, id, begin) = (editor.cx, plan.coroutine.id, plan.coroutine.begin);
    let [_, destroy, cleanup] = plan.parts;
    remove_unreachable(editor);
    for free in calls_with_id(editor.function(), id, Intrinsic::CoroFree) {
        let (memory, null) = (editor.operand(free, 1), cx.zero(Type::PTR));
        editor.build_before(free);
        let freed = match part {
            Part::Cleanup => null.into(),
            Part::Resume if destroy != cleanup => {
                // It runs off its end, and only the frame knows whether it is on the heap.
                let entry = abi::load_entry(editor, begin.into(), Part::Destroy);
                let is_on_heap = editor.compare(Predicate::Eq, entry, destroy);
                editor.select(is_on_heap, memory, null).into()
            }
            _ => memory,
        };
        editor.replace(free, freed);
        erase_dead(editor, [memory]);
    }
    for alloc in calls_with_id(editor.function(), id, Intrinsic::CoroAlloc) {
        editor.replace(alloc, Const::bool(part != Part::Cleanup));
    }
    for ret in editor.blocks().map(|block| terminator_of(editor, block)).collect::<Vec<Inst>>() {
        if editor[ret].opcode == Opcode::Ret {
            editor.set_operands(ret, &[]);
        }
    }

    for arg in editor.args() {
        editor.replace_uses(arg, cx.poison(editor.type_of(arg)));
        editor.clear_name(arg);
    }
    editor.set_param_types(&[Type::PTR]);
    let frame = Arg::from_index(0);
    editor.replace(begin, frame);
    editor.set_name(frame, "frame");
    editor.erase(id);
    tidy(editor);
}

/// Gives a part its body, and those of the ramp's attributes that are not about one call of the ramp.
pub fn define(module: &mut Module, ramp: GlobalId, id: GlobalId, mut body: Body, layout: &Layout, transfers: bool) {
    use AttrKind::*;
    #[rustfmt::skip]
    const OF_THE_RAMP: [AttrKind; 14] = [
        PresplitCoroutine, CoroDestroyOnlyWhenComplete, AlwaysInline, AllocKind, AllocSize, Memory, NoCallback, NoFree,
        NoRecurse, NoReturn, NoSync, ReturnsTwice, Speculatable, WillReturn,
    ];
    let cx = &module.cx;
    let model = cx.global(ramp).as_function().expect("a function");
    let mut attrs = AttrList::default();
    attrs.function =
        cx.retain_attrs(model.attrs.function, |attr| attr.kind().is_none_or(|kind| !OF_THE_RAMP.contains(&kind)));
    if transfers && model.personality.is_some() {
        // The coroutine that takes over may throw.
        attrs.function = cx.without_attr(attrs.function, NoUnwind);
    }
    let frame = [Attr::Flag(NoUndef), Attr::Flag(NonNull), Attr::align(layout.align())];
    attrs.set_param(0, cx.attr_set(frame.into_iter().chain([Attr::Int(Dereferenceable, layout.bytes())])));
    let (gc, personality) = (model.gc, model.personality);
    let header = module.cx.global_mut(id).as_function_mut().expect("a function");
    (header.attrs, header.gc, header.personality) = (attrs, gc, personality);
    scopes::give_own_subprogram(&mut module.cx, ramp, id, &mut body);
    module.set_body(id, Some(Box::new(body)));
}
