//! Pre-splitting: an integer that is only loaded to be stored again, and spans several partitions, is copied partition
//! by partition. Otherwise it would be taken apart, or put together, by shifts.
//!
//! ```text
//! %v = load i64, %s; store %v, %p    =>    %a = load i32, %s; %b = load i32, %s + 4; store %a, %p; store %b, %p + 4
//! ```

use std::ops::Range;

use sloyd_analysis::cfg::Insts;
use sloyd_ir::{Align, Editor, Function, Inst, Opcode, Value};
use sloyd_transform::{int_of_size, offset_in_bounds};
use smallvec::SmallVec;

use super::partitions::{Partition, Storage, overlapping};
use super::rewrite::copy_access_metadata;
use super::slices::{Slice, SliceKind};

/// Says whether it split any.
pub fn split_copies(
    editor: &mut Editor<'_>,
    slices: &[Slice],
    partitions: &[Partition],
    worklist: &mut Vec<Inst>,
) -> bool {
    let mut changed = false;
    for slice in slices {
        let Some(load) = copied_load(editor.function(), slice) else { continue };
        let touched = &partitions[overlapping(partitions, &slice.bytes)];
        if touched.len() < 2 || !touched.iter().all(|partition| matches!(partition.storage, Storage::Value(_))) {
            continue;
        }
        let Range { start, end } = slice.bytes;
        let within_slice =
            |partition: &Partition| partition.bytes.start.max(start) - start..partition.bytes.end.min(end) - start;
        let parts: SmallVec<[Range<u64>; 4]> = touched.iter().map(within_slice).collect();
        split_copy(editor, load, &parts, worklist);
        changed = true;
    }
    changed
}

/// The load that a slice is, or whose result it stores, if that is only ever stored.
fn copied_load(function: Function<'_>, slice: &Slice) -> Option<Inst> {
    const MAX_STORES: usize = 4;
    if !slice.is_splittable() || function.is_erased(slice.inst) {
        return None;
    }
    let load = match slice.kind {
        SliceKind::Load(_) => slice.inst,
        SliceKind::Store(_) => function.as_op(function.operand(slice.inst, 0), Opcode::Load)?,
        _ => return None,
    };
    let is_plain_store = |user: Inst| function[user].opcode == Opcode::Store && function.is_simple_access(user);
    let is_copy = !function.is_unused(load)
        && function.users(load).nth(MAX_STORES).is_none()
        && function.users(load).all(is_plain_store)
        && function.is_simple_access(load);
    is_copy.then_some(load)
}

fn split_copy(editor: &mut Editor<'_>, load: Inst, parts: &[Range<u64>], worklist: &mut Vec<Inst>) {
    let mut values = Insts::new();
    editor.build_before(load);
    for part in parts {
        let (address, align) = address_in(editor, load, part.start);
        let value = editor.load(int_of_size(part.end - part.start), address, align);
        copy_access_metadata(editor, load, value, part);
        values.push(value);
    }
    let stores: Insts = editor.users(load).collect();
    for store in stores {
        editor.build_before(store);
        for (part, &value) in parts.iter().zip(&values) {
            let (address, align) = address_in(editor, store, part.start);
            let narrow = editor.store(value, address, align);
            copy_access_metadata(editor, store, narrow, part);
        }
        super::revisit(editor, editor.operand(store, 1), worklist);
        editor.erase(store);
    }
    super::revisit(editor, editor.operand(load, 0), worklist);
    editor.erase(load);
}

/// The address so many bytes into a load or a store.
fn address_in(editor: &mut Editor<'_>, access: Inst, offset: u64) -> (Value, Align) {
    let pointer = editor.accessed_pointer(access).expect("a load or a store");
    let align = editor.access(access).expect("a load or a store").align;
    (offset_in_bounds(editor, pointer, offset), align.at_offset(offset))
}
