//! `coro-elide`: where a ramp has been inlined, calls of its handle become direct, and its frame moves to the stack if
//! it is destroyed on every path out of the function.

use rustc_hash::FxHashSet;
use sloyd_analysis::Effects;
use sloyd_ir::{Align, AttrKind, Const, Context, Editor, Function, Inst, Intrinsic, Opcode, Position, TailKind, Type};
use sloyd_transform::build_alloca;

use super::abi::{ID_COROUTINE, ID_PARTS, Part};
use super::{calls_of, calls_with_id, is_dead_marker};
use crate::{Analyses, FunctionPass, Report};

/// A larger frame stays on the heap, where the program's author knows that there is room for it.
const MAX_FRAME_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub struct CoroElide;

impl FunctionPass for CoroElide {
    fn makes_calls_direct(&self) -> bool {
        true
    }

    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        if editor.cx.find_global("llvm.coro.id").is_none() {
            return;
        }
        for id in calls_of(editor.function(), Intrinsic::CoroId) {
            let function = editor.function();
            let Some(parts) = parts_of(function, id) else { continue };
            let begins = calls_with_id(function, id, Intrinsic::CoroBegin);
            let &[begin] = &begins[..] else { continue };
            let [resume, destroy, cleanup] = parts;
            // This comes first, since a direct call may be known not to throw.
            let mut direct = answer_entries(editor, begin, Part::Resume, resume);
            let function = editor.function();
            let allocs = calls_with_id(function, id, Intrinsic::CoroAlloc);
            let is_elidable = destroy != cleanup && !allocs.is_empty();
            let layout = frame_layout(function.cx, resume)
                .filter(|&(bytes, _)| is_elidable && bytes <= MAX_FRAME_BYTES && ends_here(function, id, begin));

            if let Some((bytes, align)) = layout {
                direct += answer_entries(editor, begin, Part::Destroy, cleanup);
                move_to_stack(editor, id, begin, bytes, align);
                report.count("coro-elide", "frames moved to the stack", 1);
            } else if !is_elidable {
                // Otherwise which function destroys it is still open: this one may be inlined in its turn.
                direct += answer_entries(editor, begin, Part::Destroy, destroy);
            }
            report.count("coro-elide", "calls made direct", direct);
        }
    }
}

fn parts_of(function: Function<'_>, id: Inst) -> Option<[Const; 3]> {
    let cx = function.cx;
    let table = cx.as_global(function.operand(id, ID_PARTS).as_const()?)?;
    let parts: [Const; 3] = cx.elements(cx.constant_value(cx.global(table))?)?.try_into().ok()?;
    parts.iter().all(|&part| cx.const_type(part) == Type::PTR).then_some(parts)
}

/// The size and the alignment of the frame, which the resume function states of its parameter.
fn frame_layout(cx: &Context, resume: Const) -> Option<(u64, Align)> {
    let attrs = cx.global(cx.as_global(resume)?).as_function()?.attrs.param(0);
    cx.int_attr(attrs, AttrKind::Dereferenceable).zip(cx.align_attr(attrs))
}

/// The calls of `llvm.coro.subfn.addr` that ask this frame for a part.
fn entries(function: Function<'_>, begin: Inst, part: Part) -> Vec<Inst> {
    let asks = |&user: &Inst| {
        function.intrinsic(user) == Some(Intrinsic::CoroSubfnAddr)
            && function.as_u64(function.operand(user, 1)) == Some(part as u64)
    };
    function.users(begin).filter(asks).collect()
}

fn answer_entries(editor: &mut Editor<'_>, begin: Inst, part: Part, answer: Const) -> usize {
    let entries = entries(editor.function(), begin, part);
    for &entry in &entries {
        editor.replace(entry, answer);
    }
    entries.len()
}

/// Whether the frame is gone before the function is left, and before `begin` runs again.
fn ends_here(function: Function<'_>, id: Inst, begin: Inst) -> bool {
    let mut ends: FxHashSet<Inst> = FxHashSet::default();
    for entry in entries(function, begin, Part::Destroy) {
        ends.extend(function.users(entry).filter(|&user| function.call(user).is_some_and(|call| call.callee == entry)));
    }
    // A function that never returns, as by ending its thread, does not own a coroutine just by starting it. In a ramp,
    // any suspend leads to a return.
    let is_ramp = function.operand(id, ID_COROUTINE) == function.cx.address_of(function.id);
    if ends.is_empty() && !is_ramp {
        return false;
    }
    ends.extend(calls_with_id(function, id, Intrinsic::CoroFree));
    ends.extend(function.users(begin).filter(|&user| is_dead_marker(function, user)));

    let mut seen = FxHashSet::default();
    let mut pending = vec![function.next(begin)];
    'paths: while let Some(first) = pending.pop() {
        for inst in std::iter::successors(first, |&inst| function.next(inst)) {
            if ends.contains(&inst) {
                continue 'paths;
            }
            let unwinds_out = function.may_throw(inst) && function.unwind_target(inst).is_none();
            if inst == begin || function[inst].opcode == Opcode::Ret || unwinds_out {
                return false;
            }
        }
        let block = function.block_of(first.expect("a block ends in a terminator"));
        pending
            .extend(function.successors(block).filter(|&next| seen.insert(next)).map(|next| function.first_inst(next)));
    }
    true
}

fn move_to_stack(editor: &mut Editor<'_>, id: Inst, begin: Inst, bytes: u64, align: Align) {
    let cx = editor.cx;
    let frame = build_alloca(editor, Position::Start(editor.entry()), Type::PTR, cx.array_type(Type::I8, bytes), align);
    editor.set_name(frame, "coro.frame");
    editor.replace(begin, frame);
    for alloc in calls_with_id(editor.function(), id, Intrinsic::CoroAlloc) {
        editor.replace(alloc, Const::FALSE);
    }
    for free in calls_with_id(editor.function(), id, Intrinsic::CoroFree) {
        editor.replace(free, cx.zero(Type::PTR));
    }
    if editor.is_unused(id) {
        editor.erase(id);
    }
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        let function = editor.function();
        if is_dead_marker(function, inst) && function.operand(inst, 0) == frame {
            editor.erase(inst);
        } else if function.call(inst).is_some_and(|call| call.info.tail == TailKind::Tail) {
            // It may reach the frame, which is now the caller's memory.
            editor.update_call(inst, |info| info.tail = TailKind::None);
        }
    }
}
