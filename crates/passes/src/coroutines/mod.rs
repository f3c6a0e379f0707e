//! Coroutines in the switched-resume form, which is that of C++20.
//!
//! `coro-early` makes a coroutine safe to optimize, and `coro-split` cuts it into a ramp and the parts that resume and
//! destroy it. The ramp keeps `llvm.coro.id`, `alloc`, `begin` and `free`, and a user of a handle calls through
//! `llvm.coro.subfn.addr`, so that `coro-elide` can match the two once they are in one function. `coro-cleanup` lowers
//! those last five.

mod abi;
pub mod coro_cleanup;
pub mod coro_early;
pub mod coro_elide;
pub mod coro_split;
mod shape;

use sloyd_ir::{AttrKind, Const, Context, Editor, Function, GlobalId, Inst, Intrinsic, Module, Opcode, Type};
use sloyd_transform::fold_terminator;

use shape::Shape;

/// A function whose coroutine intrinsics these passes leave alone.
pub struct Unsupported {
    pub function: GlobalId,
    /// What it has, as a noun phrase.
    pub cause: String,
}

impl Unsupported {
    pub fn message(&self, cx: &Context) -> String {
        let name = String::from_utf8_lossy(cx.global_name(self.function));
        format!("'@{name}' makes or uses a coroutine that Sloyd cannot lower: it has {}", self.cause)
    }
}

/// The first function that would be left with coroutine intrinsics after all four passes.
pub fn find_unsupported(module: &Module) -> Option<Unsupported> {
    involved_functions(module).into_iter().find_map(|id| {
        let cause = Shape::of(module.function(id)?).err()?;
        Some(Unsupported { function: id, cause })
    })
}

fn is_coroutine_intrinsic(cx: &Context, id: GlobalId) -> bool {
    cx.global_name(id).starts_with(b"llvm.coro.")
}

/// The name of the coroutine intrinsic that an instruction calls, even if the table of intrinsics lacks it.
fn intrinsic_name(function: Function<'_>, inst: Inst) -> Option<&[u8]> {
    let callee = function.call(inst)?.direct_callee()?;
    is_coroutine_intrinsic(function.cx, callee).then(|| function.cx.global_name(callee))
}

/// Whether it is LLVM 23's `llvm.coro.dead(ptr)`, after which nothing uses that frame.
fn is_dead_marker(function: Function<'_>, inst: Inst) -> bool {
    intrinsic_name(function, inst) == Some(b"llvm.coro.dead")
        && function[inst].ty == Type::VOID
        && function.call(inst).is_some_and(|call| call.args.len() == 1 && call.targets.is_empty())
}

/// The functions that are coroutines or use any. No body is read in a module that declares none of the intrinsics.
fn involved_functions(module: &Module) -> Vec<GlobalId> {
    let cx = &module.cx;
    let is_declared = cx.globals().iter().any(|&id| is_coroutine_intrinsic(cx, id));
    let is_involved = |function: &Function<'_>| {
        function.has_attr(AttrKind::PresplitCoroutine)
            || is_declared && function.all_insts().any(|inst| intrinsic_name(*function, inst).is_some())
    };
    module.functions().filter(is_involved).map(|function| function.id).collect()
}

/// The calls of an intrinsic, in layout order.
fn calls_of(function: Function<'_>, intrinsic: Intrinsic) -> Vec<Inst> {
    function.all_insts().filter(|&inst| function.intrinsic(inst) == Some(intrinsic)).collect()
}

/// Those that take this `llvm.coro.id`.
fn calls_with_id(function: Function<'_>, id: Inst, intrinsic: Intrinsic) -> Vec<Inst> {
    let mut calls: Vec<Inst> = function.users(id).filter(|&user| function.intrinsic(user) == Some(intrinsic)).collect();
    calls.sort_unstable();
    calls
}

/// Lowers an `llvm.coro.id` and the calls that take it, for a frame that is on the heap.
fn settle_on_heap(editor: &mut Editor<'_>, id: Inst) {
    let mut branches = Vec::new();
    for user in editor.users(id).collect::<Vec<Inst>>() {
        if editor.function().intrinsic(user) != Some(Intrinsic::CoroAlloc) {
            editor.replace(user, editor.operand(user, 1));
            continue;
        }
        // No combiner follows at `-O0`, and a choice between two destroy functions would keep both.
        let choices: Vec<Inst> = editor.users(user).collect();
        editor.replace(user, Const::TRUE);
        for choice in choices {
            if editor[choice].opcode == Opcode::Br {
                branches.push(editor.block_of(choice));
            } else if editor[choice].opcode == Opcode::Select && editor[choice].ty.is_ptr() {
                editor.replace(choice, editor.operand(choice, 1));
            }
        }
    }
    editor.erase(id);
    for block in branches {
        fold_terminator(editor, block);
    }
}
