//! A `memset` or a copy of which one end is dead writes fewer bytes.

use std::ops::Range;

use sloyd_analysis::MemIntrinsic;
use sloyd_ir::{Attr, AttrKind, Editor, Inst, MdKind};
use sloyd_transform::offset_in_bounds;

/// Lets `write` store only these of its bytes, and as many more as keep it aligned.
pub fn shorten(editor: &mut Editor<'_>, write: Inst, live: Range<u64>) {
    let cx = editor.cx;
    let function = editor.function();
    let Some(transfer) = MemIntrinsic::even_atomic(function, write) else { return };
    let Some(size) = function.as_u64(transfer.length) else { return };
    let align = MemIntrinsic::align(function, write, 0);
    let start = live.start - live.start % align.bytes();
    let end = align.round_up(live.end).min(size);
    if end - start == size {
        return;
    }
    let aligns = [align, MemIntrinsic::align(function, write, 1).at_offset(start)];
    editor.build_before(write);
    for &index in transfer.pointers() {
        let pointer = offset_in_bounds(editor, editor.operand(write, index), start);
        editor.set_operand(write, index, pointer);
    }
    editor.set_operand(write, 2, cx.int_of(editor.type_of(transfer.length), (end - start) as i64));
    editor.update_call(write, |info| {
        for &index in transfer.pointers() {
            let holds = |attr: &Attr| matches!(attr, Attr::Flag(AttrKind::NoUndef | AttrKind::NonNull));
            let kept = cx.retain_attrs(info.attrs.param(index), holds);
            info.attrs.set_param(index, cx.with_attr(kept, Attr::align(aligns[index])));
        }
    });
    editor.retain_attachments(write, |kind| ![MdKind::TBAA_STRUCT, MdKind::ASSIGN_ID].contains(&kind));
}
