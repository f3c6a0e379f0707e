//! Load merging: an integer that is put together from neighbouring bytes becomes one load, and a `bswap` if they are in the
//! other order.
//!
//! ```text
//! zext p[0] << 8 | zext p[1]    =>    zext bswap (load i16 p)
//! ```

use sloyd_analysis::{Effects, Pointers};
use sloyd_ir::{Align, Editor, Flags, Function, Inst, Intrinsic, Opcode, Type, Value};
use sloyd_transform::{erase_dead, offset_pointer};
use smallvec::{SmallVec, smallvec};

/// So many instructions may lie between the first load and the last.
const MAX_SPAN: usize = 64;

struct Byte {
    load: Inst,
    offset: i64,
    shift: i64,
}

/// Whether an instruction is an `or` of integers that is no part of a larger one.
pub fn is_root(function: Function<'_>, inst: Inst) -> bool {
    function[inst].opcode == Opcode::Or
        && matches!(function[inst].ty.int_width(), Some(16 | 32 | 64))
        && function.single_use(inst).is_none_or(|used| function[function.user(used)].opcode != Opcode::Or)
}

pub fn merge(editor: &mut Editor<'_>, root: Inst) {
    let function = editor.function();
    let Some((base, mut bytes)) = collect(function, root) else { return };
    bytes.sort_unstable_by_key(|byte| byte.offset);
    let (first, count) = (&bytes[0], bytes.len() as i64);
    let runs = |step: i64| {
        (0..)
            .zip(&bytes)
            .all(|(index, byte)| byte.offset == first.offset + index && byte.shift == first.shift + step * index)
    };
    if !matches!(count, 2 | 4 | 8) || !runs(8) && !runs(-8) {
        return;
    }
    let Some(last) = last_load(function, &bytes) else { return };
    let (ty, lowest) = (Type::int(8 * count as u32), first.shift.min(bytes[bytes.len() - 1].shift));
    let is_swapped = runs(-8) != editor.cx.layout().big_endian;
    editor.build_before(last);
    let pointer = offset_pointer(editor, base, first.offset, Flags::empty());
    let mut merged = editor.load(ty, pointer, Align::ONE);
    editor.build_before(root);
    if is_swapped {
        merged = editor.call_intrinsic(Intrinsic::Bswap, ty, &[merged.into()]);
    }
    let whole = editor[root].ty;
    if ty != whole {
        merged = editor.cast(Opcode::ZExt, merged, whole);
    }
    if lowest > 0 {
        merged = editor.binary(Opcode::Shl, Flags::empty(), merged, editor.cx.int_of(whole, lowest));
    }
    editor.replace_uses(root, merged);
    erase_dead(editor, [root.into()]);
}

/// The pointer that all the bytes are loaded from, and those, if the tree has no other leaves.
fn collect(function: Function<'_>, root: Inst) -> Option<(Value, SmallVec<[Byte; 8]>)> {
    let only = |value: Value, opcode: Opcode| function.as_op(value, opcode).filter(|&inst| function.has_one_use(inst));
    let width = i64::from(function[root].ty.int_width()?);
    let mut pending: SmallVec<[Value; 8]> = function.operands(root).into();
    let (mut base, mut bytes) = (None, smallvec![]);
    while let Some(mut leaf) = pending.pop() {
        if SmallVec::len(&bytes) + pending.len() >= 8 {
            return None;
        }
        if let Some(inner) = only(leaf, Opcode::Or) {
            pending.extend_from_slice(function.operands(inner));
            continue;
        }
        let mut shift = 0;
        if let Some(shifted) = only(leaf, Opcode::Shl) {
            (leaf, shift) = (function.operand(shifted, 0), function.as_int(function.operand(shifted, 1))?.to_i64()?);
        }
        let load = only(function.operand(only(leaf, Opcode::ZExt)?, 0), Opcode::Load)?;
        let place = function.displaced(function.operand(load, 0));
        let is_plain = function[load].ty == Type::I8
            && function.is_simple_access(load)
            && function.type_of(place.base) == function.type_of(function.operand(load, 0));
        let is_in_range = (0..=width - 8).contains(&shift) && i32::try_from(place.offset).is_ok();
        if !is_plain || !is_in_range || *base.get_or_insert(place.base) != place.base {
            return None;
        }
        bytes.push(Byte { load, offset: place.offset, shift });
    }
    Some((base?, bytes))
}

/// The last of the loads, if they are close together and nothing between them writes to memory.
fn last_load(function: Function<'_>, bytes: &[Byte]) -> Option<Inst> {
    let block = function.block_of(bytes[0].load);
    let mut first = bytes[0].load;
    for byte in bytes {
        if function.block_of(byte.load) != block {
            return None;
        }
        if function.comes_before(byte.load, first) {
            first = byte.load;
        }
    }
    let mut left = bytes.len();
    for inst in std::iter::successors(Some(first), |&inst| function.next(inst)).take(MAX_SPAN) {
        left -= usize::from(bytes.iter().any(|byte| byte.load == inst));
        if left == 0 {
            return Some(inst);
        }
        if function.may_write_memory(inst) {
            break;
        }
    }
    None
}
