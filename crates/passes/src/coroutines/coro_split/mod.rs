//! `coro-split`: gives a coroutine its frame, and cuts it into a ramp and the parts that resume and destroy it.
//!
//! 1. Each suspend is [given a block](points) for each way on from it.
//! 2. The allocas that are live across a suspend [move to the frame](objects).
//! 3. The body is copied for each [part](parts), whose entry switches on the index of the suspend.
//! 4. A value that then fails to dominate a use is live across a suspend, and [is spilled](spills).
//!
//! A copy of a body has the handles of the original, so what is found in one holds for all.

mod debug;
mod flow;
mod layout;
mod objects;
mod parts;
mod points;
mod scopes;
mod spills;

use sloyd_ir::{
    Align, Attr, AttrKind, Body, Const, DomTree, Editor, Flags, Function, Global, GlobalId, GlobalKind, Inst,
    Intrinsic, Linkage, Module, Opcode, Position, Type, Value, Variable,
};
use sloyd_transform::{erase_dead, merge_into_predecessor, offset_in_bounds, remove_unreachable};

use super::abi::{self, ID_ALIGN, ID_COROUTINE, ID_PARTS, ID_PROMISE, Part};
use super::shape::{Coroutine, Shape, has_flag};
use super::{calls_of, calls_with_id, involved_functions, settle_on_heap};
use crate::{Report, Settings};
use flow::Flow;
use layout::{Field, Layout};
use points::Points;
use spills::Spills;

pub fn run(module: &mut Module, settings: &Settings, report: &mut Report) {
    for id in involved_functions(module) {
        match Shape::of(module.function(id).expect("a definition")) {
            Ok(Shape::Coroutine(coroutine)) => {
                split(module, id, coroutine, settings);
                report.count("coro-split", "coroutines split", 1);
            }
            Ok(Shape::Frameless) => dissolve(&mut module.edit(id).expect("a definition")),
            Ok(Shape::Plain) | Err(_) => continue,
        }
        let mut editor = module.edit(id).expect("a definition");
        let mut header = editor.function().header().clone();
        header.attrs.function = editor.cx.without_attr(header.attrs.function, AttrKind::PresplitCoroutine);
        editor.set_header(header);
    }
}

/// What the ramp and the parts have in common.
struct Plan {
    coroutine: Coroutine,
    points: Points,
    flow: Flow,
    /// Holds the position of the last save among the suspends. There is none if they are fewer than two.
    index: Option<(Field, Type)>,
    spills: Spills,
    /// By [`Part`].
    parts: [Const; 3],
}

fn split(module: &mut Module, id: GlobalId, coroutine: Coroutine, settings: &Settings) {
    let mut ramp = module.body(id).expect("a definition").clone();
    let mut editor = Editor::new(&module.cx, id, &mut ramp);
    // The token of a ramp that was inlined here could not be spilled.
    for inlined in calls_of(editor.function(), Intrinsic::CoroId).into_iter().filter(|&id| id != coroutine.id) {
        settle_on_heap(&mut editor, inlined);
    }
    remove_unreachable(&mut editor);
    let alloc = deciding_alloc(editor.function(), coroutine);
    let kinds = &[Part::Resume, Part::Destroy, Part::Cleanup][..if alloc.is_some() { 3 } else { 2 }];
    let functions: Vec<GlobalId> = kinds.iter().map(|&part| parts::declare(module, id, part)).collect();
    let parts = [0, 1, functions.len() - 1].map(|position| module.cx.address_of(functions[position]));
    let table = add_table(module, id, parts);

    let cx = &module.cx;
    let mut editor = Editor::new(cx, id, &mut ramp);
    let points = Points::isolate(&mut editor, coroutine, settings);
    let flow = Flow::new(editor.function(), coroutine, &points);
    let mut layout = Layout::new(cx);
    objects::move_to_frame(&mut editor, coroutine, &flow, &mut layout);
    let memory_align = memory_align(editor.function(), coroutine.id);
    let slack = align_frame(&mut editor, coroutine, &mut layout, memory_align);
    let index_type = match points.suspends.len() {
        0..2 => None,
        2..=0x100 => Some(Type::I8),
        _ => Some(Type::I32),
    };
    let index = index_type.map(|ty| (layout.add_value(cx, ty, memory_align), ty));
    let mut plan = Plan { coroutine, points, flow, index, spills: Spills::default(), parts };
    lower_suspends(&mut editor, &plan);

    let mut bodies: Vec<Body> = kinds.iter().map(|_| ramp.clone()).collect();
    let mut entries = Vec::new();
    for (&part, body) in kinds.iter().zip(&mut bodies) {
        let mut editor = Editor::new(cx, id, body);
        let entry = parts::enter(&mut editor, &plan, part);
        let stranded = spills::find_stranded(&mut editor);
        plan.spills.give_fields(editor.function(), &stranded, &mut layout, memory_align);
        entries.push((entry, stranded));
    }
    plan.spills.place_stores(Function { cx, id, body: &ramp }, coroutine.begin);
    for ((&part, body), (entry, stranded)) in kinds.iter().zip(&mut bodies).zip(entries) {
        let mut editor = Editor::new(cx, id, body);
        spills::reload(&mut editor, &plan, &entry, &stranded);
        plan.spills.store(&mut editor, coroutine.begin, false);
        debug::describe_part(&mut editor, &plan);
        answer_layout(&mut editor, layout.bytes() + slack, layout.align());
        parts::finish(&mut editor, &plan, part);
    }

    let mut editor = Editor::new(cx, id, &mut ramp);
    plan.spills.store(&mut editor, coroutine.begin, true);
    debug::describe_ramp(&mut editor, &plan);
    start_frame(&mut editor, &plan, alloc, table);
    answer_layout(&mut editor, layout.bytes() + slack, layout.align());
    finish_ramp(&mut editor);
    module.set_body(id, Some(Box::new(ramp)));
    for (function, body) in functions.into_iter().zip(bodies) {
        parts::define(module, id, function, body, &layout, !plan.points.transfers.is_empty());
    }
}

/// The `llvm.coro.alloc` that says whether the frame is on the heap, unless it always will be.
fn deciding_alloc(function: Function<'_>, coroutine: Coroutine) -> Option<Inst> {
    if function.has_attr(AttrKind::OptNone) {
        return None;
    }
    let dominators = DomTree::new(function.body);
    let mut allocs = calls_with_id(function, coroutine.id, Intrinsic::CoroAlloc).into_iter();
    allocs.find(|&alloc| dominators.value_dominates(function.body, alloc.into(), coroutine.begin))
}

fn add_table(module: &mut Module, ramp: GlobalId, parts: [Const; 3]) -> Const {
    let cx = &module.cx;
    let ty = cx.array_type(Type::PTR, 3);
    let variable = Variable { initializer: Some(cx.aggregate(ty, &parts)), constant: true, ..Variable::default() };
    let name = cx.symbol([cx.global_name(ramp), b".resumers"].concat());
    let mut table = Global::new(Some(name), ty, GlobalKind::Variable(variable));
    table.set_linkage(Linkage::Private);
    let table = module.add_global(table);
    module.cx.address_of(table)
}

/// How the allocator aligns its memory when it is not asked for more.
fn memory_align(function: Function<'_>, id: Inst) -> Align {
    let stated = function.as_u64(function.operand(id, ID_ALIGN)).and_then(Align::new);
    stated.or(Align::new(abi::header_bytes(function.cx))).unwrap_or(Align::ONE).max(abi::pointer_align(function.cx))
}

/// If the frame needs more alignment than its memory has, it starts a little way into that, and remembers what to free.
/// Gives the number of bytes that this may take.
fn align_frame(editor: &mut Editor<'_>, coroutine: Coroutine, layout: &mut Layout, memory_align: Align) -> u64 {
    let Coroutine { id, begin, .. } = coroutine;
    let (cx, align) = (editor.cx, layout.align());
    if align <= memory_align || !calls_of(editor.function(), Intrinsic::CoroAlign).is_empty() {
        return 0;
    }
    let memory = editor.operand(begin, 1);
    let ty = cx.index_type(Type::PTR).expect("a pointer");
    editor.build_before(begin);
    let address = editor.cast(Opcode::PtrToInt, memory, ty);
    let negated = editor.binary(Opcode::Sub, Flags::empty(), cx.zero(ty), address);
    let padding = editor.binary(Opcode::And, Flags::empty(), negated, cx.int_of(ty, align.bytes() as i64 - 1));
    let aligned = editor.gep(Type::I8, Flags::empty(), &[memory, padding.into()]);
    editor.set_operand(begin, 1, aligned);

    let field = layout.add_value(cx, Type::PTR, memory_align);
    editor.build_at(Position::After(begin), editor.location(begin));
    field.store(editor, begin, memory);
    for free in calls_with_id(editor.function(), id, Intrinsic::CoroFree) {
        editor.build_before(free);
        let address = offset_in_bounds(editor, editor.operand(free, 1), field.offset);
        let memory = editor.load(Type::PTR, address, field.align);
        editor.set_operand(free, 1, memory);
    }
    align.bytes() - memory_align.bytes()
}

/// A save records its suspend in the frame, and the suspend itself goes straight on to its suspend path.
fn lower_suspends(editor: &mut Editor<'_>, plan: &Plan) {
    let (cx, begin) = (editor.cx, plan.coroutine.begin);
    let record = |editor: &mut Editor<'_>, position: Option<usize>, is_done: bool| {
        if is_done {
            abi::store_entry(editor, begin.into(), Part::Resume, cx.zero(Type::PTR));
        }
        if let Some(((field, ty), position)) = plan.index.zip(position) {
            field.store(editor, begin, cx.int_of(ty, position as i64).into());
        }
    };
    let dominators = DomTree::new(editor);
    let last = plan.points.suspends.iter().position(|suspend| suspend.is_final);
    for end in calls_of(editor.function(), Intrinsic::CoroEnd) {
        if has_flag(editor.function(), end) {
            if dominators.value_dominates(editor, begin.into(), end) {
                editor.build_before(end);
                record(editor, last, true);
            }
            editor.erase(end);
        }
    }
    for (position, suspend) in plan.points.suspends.iter().enumerate() {
        editor.build_before(suspend.save);
        record(editor, Some(position), suspend.is_final);
        let switch = editor.next(suspend.call).expect("a switch follows it");
        editor.build_before(switch);
        editor.branch(suspend.suspended);
        editor.erase(switch);
        editor.erase(suspend.call);
    }
}

/// Fills in the header of the frame, and leaves what `coro-elide` needs.
fn start_frame(editor: &mut Editor<'_>, plan: &Plan, alloc: Option<Inst>, table: Const) {
    let (cx, Coroutine { id, begin, .. }) = (editor.cx, plan.coroutine);
    let [resume, destroy, cleanup] = plan.parts;
    editor.build_at(Position::After(begin), editor.location(begin));
    abi::store_entry(editor, begin.into(), Part::Resume, resume);
    let destroy: Value = alloc.map_or(destroy.into(), |alloc| editor.select(alloc, destroy, cleanup).into());
    abi::store_entry(editor, begin.into(), Part::Destroy, destroy);
    editor.update_call(begin, |info| {
        info.attrs.function = cx.without_attr(info.attrs.function, AttrKind::NoDuplicate);
        info.attrs.result = cx.with_attr(info.attrs.result, Attr::Flag(AttrKind::NonNull));
    });
    let promise = editor.operand(id, ID_PROMISE);
    editor.set_operand(id, ID_PROMISE, cx.zero(Type::PTR));
    erase_dead(editor, [promise]);
    editor.set_operand(id, ID_COROUTINE, cx.address_of(editor.id));
    editor.set_operand(id, ID_PARTS, table);
}

fn answer_layout(editor: &mut Editor<'_>, bytes: u64, align: Align) {
    for (intrinsic, answer) in [(Intrinsic::CoroSize, bytes), (Intrinsic::CoroAlign, align.bytes())] {
        for call in calls_of(editor.function(), intrinsic) {
            editor.replace(call, editor.cx.int_of(editor[call].ty, answer as i64));
        }
    }
}

fn finish_ramp(editor: &mut Editor<'_>) {
    parts::answer_is_in_ramp(editor, true);
    tidy(editor);
}

/// Removes the intrinsics that only marked places, the code that this function cannot reach, and needless branches.
fn tidy(editor: &mut Editor<'_>) {
    remove_unreachable(editor);
    for intrinsic in [Intrinsic::CoroSave, Intrinsic::CoroEnd] {
        for call in calls_of(editor.function(), intrinsic) {
            let handle = editor.operand(call, 0);
            editor.erase(call);
            erase_dead(editor, [handle]);
        }
    }
    for block in editor.blocks().collect::<Vec<_>>() {
        merge_into_predecessor(editor, block);
    }
    let is_address = |&inst: &Inst| matches!(editor[inst].opcode, Opcode::Alloca | Opcode::GetElementPtr);
    let addresses: Vec<Value> = editor.all_insts().filter(is_address).map(Value::from).collect();
    erase_dead(editor, addresses);
}

/// A coroutine with no `llvm.coro.begin` that can run is a ramp and no more.
fn dissolve(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    remove_unreachable(editor);
    answer_layout(editor, abi::header_bytes(cx), abi::pointer_align(cx));
    for id in calls_of(editor.function(), Intrinsic::CoroId) {
        settle_on_heap(editor, id);
    }
    finish_ramp(editor);
}
