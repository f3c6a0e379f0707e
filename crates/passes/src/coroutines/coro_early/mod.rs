//! `coro-early`: lowers what is done with handles, and makes a coroutine's IR say what other passes must know of it.

mod unwinding;

use sloyd_ir::{
    Align, Attr, AttrKind, Body, Const, Context, DomTree, Editor, Flags, FunctionHeader, Global, GlobalId, GlobalKind,
    Inst, Intrinsic, Linkage, Md, Module, Opcode, Position, Predicate, Type, UnnamedAddr, Variable,
};
use sloyd_transform::{offset_in_bounds, offset_pointer, remove_unreachable};

use super::abi::{self, ID_COROUTINE, Part};
use super::shape::{Coroutine, Shape};
use super::{calls_of, involved_functions};
use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, _: &mut Report) {
    let mut noop_frame = None;
    for id in involved_functions(module) {
        let function = module.function(id).expect("a definition");
        let Ok(shape) = Shape::of(function) else { continue };
        let noops = calls_of(function, Intrinsic::CoroNoop);
        if !noops.is_empty() {
            let frame = *noop_frame.get_or_insert_with(|| add_noop_frame(module));
            let mut editor = module.edit(id).expect("a definition");
            for noop in noops {
                editor.replace(noop, frame);
            }
        }
        let mut editor = module.edit(id).expect("a definition");
        lower_uses_of_handles(&mut editor);
        match shape {
            Shape::Plain => {}
            Shape::Frameless => mark_unsplit(&mut editor),
            Shape::Coroutine(coroutine) => {
                mark_unsplit(&mut editor);
                remove_unreachable(&mut editor);
                pin_structure(&mut editor, coroutine);
                unwinding::make_final_suspends(&mut editor, coroutine);
                address_promise_by_frame(&mut editor, coroutine);
            }
        }
    }
}

fn lower_uses_of_handles(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        let Some(intrinsic) = editor.function().intrinsic(inst) else { continue };
        editor.build_before(inst);
        match intrinsic {
            Intrinsic::CoroResume | Intrinsic::CoroDestroy => {
                let part = if intrinsic == Intrinsic::CoroResume { Part::Resume } else { Part::Destroy };
                let entry = abi::ask_entry(editor, editor.operand(inst, 0), part);
                editor.set_operand(inst, editor.operands(inst).len() - 1, entry);
                editor.update_call(inst, |info| info.convention = abi::CONVENTION);
            }
            Intrinsic::CoroDone => {
                let entry = abi::load_entry(editor, editor.operand(inst, 0), Part::Resume);
                let is_done = editor.compare(Predicate::Eq, entry, cx.zero(Type::PTR));
                editor.take_name(is_done, inst);
                editor.replace(inst, is_done);
            }
            Intrinsic::CoroPromise => {
                let align = editor.function().as_u64(editor.operand(inst, 1)).and_then(Align::new);
                let offset = abi::promise_offset(cx, align.expect("the shape was checked")) as i64;
                let step = if editor.operand(inst, 2) == Const::TRUE { -offset } else { offset };
                let address = offset_pointer(editor, editor.operand(inst, 0), step, Flags::INBOUNDS | Flags::NUSW);
                editor.replace(inst, address);
            }
            _ => {}
        }
    }
}

/// The caller runs while a coroutine is suspended, and may touch what the parameters point to.
fn mark_unsplit(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    let mut header = editor.function().header().clone();
    header.attrs.function = cx.with_attr(header.attrs.function, Attr::Flag(AttrKind::PresplitCoroutine));
    for index in 0..editor.args().len() {
        header.attrs.set_param(index, cx.without_attr(header.attrs.param(index), AttrKind::NoAlias));
    }
    editor.set_header(header);
}

fn pin_structure(editor: &mut Editor<'_>, coroutine: Coroutine) {
    let cx = editor.cx;
    editor.set_operand(coroutine.id, ID_COROUTINE, cx.address_of(editor.id));
    for frame in calls_of(editor.function(), Intrinsic::CoroFrame) {
        editor.replace(frame, coroutine.begin);
    }
    // The promise is reached both through the frame and through its `alloca`.
    editor.update_call(coroutine.begin, |info| {
        info.attrs.result = cx.without_attr(info.attrs.result, AttrKind::NoAlias);
    });
    // A save records which suspend follows, so there must be only one.
    for inst in calls_of(editor.function(), Intrinsic::CoroSuspend).into_iter().chain([coroutine.begin]) {
        forbid_duplication(editor, inst);
    }
}

fn forbid_duplication(editor: &mut Editor<'_>, call: Inst) {
    let cx = editor.cx;
    editor.update_call(call, |info| {
        info.attrs.function = cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::NoDuplicate));
    });
}

/// A handle is computed from the address of the promise, which would be out of the bounds of an `alloca`. That stays
/// only to give its size and alignment.
fn address_promise_by_frame(editor: &mut Editor<'_>, coroutine: Coroutine) {
    let Some((promise, align)) = coroutine.promise else { return };
    let function = editor.function();
    let is_marker =
        |&user: &Inst| matches!(function.intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
    for marker in function.users(promise).filter(is_marker).collect::<Vec<Inst>>() {
        editor.erase(marker);
    }
    let dominators = DomTree::new(editor);
    let has_frame = |body: &Body, slot| dominators.dominates_use(body, coroutine.begin.into(), slot);
    let uses: Vec<_> = editor.uses(promise).filter(|&slot| editor.user(slot) != coroutine.id).collect();
    if uses.is_empty() || !uses.iter().all(|&slot| has_frame(editor, slot)) {
        return;
    }
    editor.build_at(Position::After(coroutine.begin), editor.location(coroutine.begin));
    let address = offset_in_bounds(editor, coroutine.begin.into(), abi::promise_offset(editor.cx, align));
    editor.set_name(address, "promise.addr");
    for slot in uses {
        editor.set_use(slot, address);
    }
}

/// The frame of a coroutine that does nothing when it is resumed or destroyed.
fn add_noop_frame(module: &mut Module) -> Const {
    let function = add_noop_function(module);
    let cx = &module.cx;
    let ty = cx.array_type(Type::PTR, 2);
    let initializer = Some(cx.aggregate(ty, &[cx.address_of(function); 2]));
    let kind = GlobalKind::Variable(Variable { initializer, constant: true, ..Variable::default() });
    let mut frame = private(cx, "coro.noop.frame", ty, kind);
    frame.align = Some(abi::pointer_align(cx));
    let frame = module.add_global(frame);
    module.cx.address_of(frame)
}

fn add_noop_function(module: &mut Module) -> GlobalId {
    let cx = &module.cx;
    let mut header = FunctionHeader { convention: abi::CONVENTION, ..FunctionHeader::default() };
    header.attrs.function = cx.attr_set([Attr::Flag(AttrKind::NoUnwind)]);
    let mut function = private(cx, "coro.noop", abi::part_type(cx), GlobalKind::Function(header));
    function.unnamed_addr = Some(UnnamedAddr::Global);
    let id = module.add_global(function);
    let mut body = Body::new(&[Type::PTR]);
    let mut editor = Editor::new(&module.cx, id, &mut body);
    let entry = editor.add_block();
    editor.build_at(Position::End(entry), Md::NULL);
    editor.emit(Opcode::Ret, Type::VOID, &[], Flags::empty(), sloyd_ir::Detail::None);
    module.set_body(id, Some(Box::new(body)));
    id
}

fn private(cx: &Context, name: &str, ty: Type, kind: GlobalKind) -> Global {
    let mut global = Global::new(Some(cx.symbol(name)), ty, kind);
    global.set_linkage(Linkage::Private);
    global
}
