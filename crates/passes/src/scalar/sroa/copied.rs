//! An alloca that is copied in and copied out again must hold exact bytes, but its own loads need not read those.
//!
//! Each field that is loaded gets a shadow: a promotable alloca, to which all writes of the field go as well.
//!
//! ```text
//! memcpy(%a, %p); %v = load %a; memcpy(%q, %a)    =>    %v = load %p; memcpy(%a, %p); memcpy(%q, %a)
//! ```

use rustc_hash::FxHashMap;
use sloyd_analysis::MemIntrinsic;
use sloyd_ir::{Access, Align, Detail, Editor, Function, Inst, Intrinsic, Position, Type, Value};
use sloyd_transform::{build_alloca, erase_dead, extract, is_convertible, offset_in_bounds, plain_size, repeat};

use super::partitions::{Partition, Storage, overlapping};
use super::rewrite::copy_access_metadata;
use super::slices::{Slice, SliceKind};

/// Each load is compared with each write.
const MAX_SLICES: usize = 512;

/// By alloca, offset and type, until the next promotion. Allocas may be copied to each other in a cycle, and a load
/// that has gone round it must find the shadow that it started from.
#[derive(Default)]
pub struct Shadows(FxHashMap<(Inst, u64, Type), Inst>);

impl Shadows {
    /// Says whether any load now reads a shadow.
    pub fn take_loads(
        &mut self,
        editor: &mut Editor<'_>,
        alloca: Inst,
        slices: &[Slice],
        partitions: &[Partition],
        worklist: &mut Vec<Inst>,
    ) -> bool {
        let is_in_memory = |slice: &Slice| {
            partitions[overlapping(partitions, &slice.bytes)].iter().any(|part| part.storage == Storage::Memory)
        };
        if slices.len() > MAX_SLICES
            || !slices.iter().any(|slice| slice.kind == SliceKind::CopyOut && is_in_memory(slice))
        {
            return false;
        }
        let mut changed = false;
        for load in slices.iter().filter(|slice| !slice.is_fixed) {
            let SliceKind::Load(ty) = load.kind else { continue };
            let key = (alloca, load.bytes.start, ty);
            let shadow = match self.0.get(&key).filter(|&&shadow| !editor.is_erased(shadow)) {
                Some(&shadow) => shadow,
                None => {
                    let may_write = |slice: &&Slice| {
                        (slice.writes() || matches!(slice.kind, SliceKind::Choice(_)))
                            && slice.bytes.start < load.bytes.end
                            && load.bytes.start < slice.bytes.end
                    };
                    let writes = || slices.iter().filter(may_write);
                    if writes().next().is_none()
                        || !writes().all(|write| gives_whole(editor.function(), write, load, ty))
                    {
                        continue;
                    }
                    let shadow = build_shadow(editor, alloca, ty);
                    for write in writes() {
                        editor.build_before(write.inst);
                        let value = written_value(editor, write, load, ty, worklist);
                        editor.store(value, shadow, Align::ONE);
                    }
                    self.0.insert(key, shadow);
                    shadow
                }
            };
            let address = editor.operand(load.inst, 0);
            read_shadow(editor, load.inst, shadow);
            erase_dead(editor, [address]);
            changed = true;
        }
        changed
    }
}

/// It is uninitialized wherever `alloca` starts a lifetime: what the last one left may be poison, and would be carried
/// round loops.
pub fn build_shadow(editor: &mut Editor<'_>, alloca: Inst, ty: Type) -> Inst {
    let shadow = build_alloca(editor, Position::Before(alloca), editor[alloca].ty, ty, Align::ONE);
    for user in editor.users(alloca).collect::<Vec<Inst>>() {
        if editor.function().intrinsic(user) == Some(Intrinsic::LifetimeStart) {
            editor.build_before(user);
            editor.store(editor.cx.undef(ty), shadow, Align::ONE);
        }
    }
    shadow
}

/// The shadow is not aligned, which matters if it is not promoted after all.
pub fn read_shadow(editor: &mut Editor<'_>, load: Inst, shadow: Inst) {
    editor.set_operand(load, 0, shadow);
    editor.set_detail(load, Detail::Access(Access::plain(Align::ONE)));
}

/// Whether what `load` would read just after `write` can be had exactly, as a value.
fn gives_whole(function: Function<'_>, write: &Slice, load: &Slice, ty: Type) -> bool {
    let cx = function.cx;
    if write.is_fixed || write.bytes.start > load.bytes.start || write.bytes.end < load.bytes.end {
        return false;
    }
    match write.kind {
        SliceKind::CopyIn => !ty.is_aggregate() && !ty.is_scalable_vector(),
        SliceKind::Store(stored) if write.bytes == load.bytes => !ty.is_aggregate() && is_convertible(cx, stored, ty),
        SliceKind::Store(stored) => stored.is_int() && plain_size(cx, stored).is_some() && plain_size(cx, ty).is_some(),
        _ => plain_size(cx, ty).is_some(),
    }
}

fn written_value(editor: &mut Editor<'_>, write: &Slice, load: &Slice, ty: Type, worklist: &mut Vec<Inst>) -> Value {
    let bytes = load.bytes.start - write.bytes.start..load.bytes.end - write.bytes.start;
    match write.kind {
        SliceKind::Memset => repeat(editor, editor.operand(write.inst, 1), ty),
        SliceKind::CopyIn => {
            let source = editor.operand(write.inst, 1);
            let align = MemIntrinsic::align(editor.function(), write.inst, 1).at_offset(bytes.start);
            let address = offset_in_bounds(editor, source, bytes.start);
            let value = editor.load(ty, address, align);
            copy_access_metadata(editor, write.inst, value, &bytes);
            super::revisit(editor, source, worklist);
            value.into()
        }
        _ => extract(editor, editor.operand(write.inst, 0), bytes.start, ty),
    }
}
