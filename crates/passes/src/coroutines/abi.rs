//! What all compilers agree on: a frame starts with the addresses of the functions that resume and destroy it, and the
//! promise follows. A coroutine that is done has null for the first.

use sloyd_ir::{Align, CallInfo, CallingConv, Context, Editor, Inst, Intrinsic, Type, Value};
use sloyd_transform::offset_in_bounds;

/// The functions that a coroutine is split into besides its ramp, in the order of the table that `llvm.coro.id` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Resume,
    Destroy,
    /// Destroys a frame that is not on the heap.
    Cleanup,
}

pub const CONVENTION: CallingConv = CallingConv::FAST;

/// The operands of `llvm.coro.id`.
pub const ID_ALIGN: usize = 0;
pub const ID_PROMISE: usize = 1;
pub const ID_COROUTINE: usize = 2;
pub const ID_PARTS: usize = 3;

pub fn part_type(cx: &Context) -> Type {
    cx.function_type(Type::VOID, &[Type::PTR], false)
}

pub fn pointer_bytes(cx: &Context) -> u64 {
    u64::from(cx.layout().pointer(0).bits / 8)
}

pub fn pointer_align(cx: &Context) -> Align {
    cx.layout().pointer(0).abi
}

pub fn header_bytes(cx: &Context) -> u64 {
    2 * pointer_bytes(cx)
}

pub fn promise_offset(cx: &Context, align: Align) -> u64 {
    align.round_up(header_bytes(cx))
}

fn entry_address(editor: &mut Editor<'_>, frame: Value, part: Part) -> Value {
    let offset = if part == Part::Resume { 0 } else { pointer_bytes(editor.cx) };
    offset_in_bounds(editor, frame, offset)
}

/// Reads from a frame which function resumes or destroys it.
pub fn load_entry(editor: &mut Editor<'_>, frame: Value, part: Part) -> Inst {
    let address = entry_address(editor, frame, part);
    editor.load(Type::PTR, address, pointer_align(editor.cx))
}

pub fn store_entry(editor: &mut Editor<'_>, frame: Value, part: Part, function: impl Into<Value>) {
    let address = entry_address(editor, frame, part);
    editor.store(function, address, pointer_align(editor.cx));
}

/// As [`load_entry`], in the form that `coro-elide` looks for.
pub fn ask_entry(editor: &mut Editor<'_>, frame: Value, part: Part) -> Inst {
    let index = editor.cx.int_of(Type::I8, part as i64);
    editor.call_intrinsic(Intrinsic::CoroSubfnAddr, Type::PTR, &[frame, index.into()])
}

pub fn resume(editor: &mut Editor<'_>, frame: Value) -> Inst {
    let entry = ask_entry(editor, frame, Part::Resume);
    editor.call_with(CallInfo { convention: CONVENTION, ..CallInfo::new(part_type(editor.cx)) }, entry, &[frame])
}
