//! An alloca that calls only read must stay, but its own loads can take what was last stored.
//!
//! ```text
//! store %v, %a; call @reads(%a); %w = load %a    =>    store %v, %a; call @reads(%a); %w = %v
//! ```

use sloyd_ir::{Align, Editor, Inst};

use super::copied::{build_shadow, read_shadow};
use super::slices::{Slice, SliceKind};

/// Gives each range of bytes that is only loaded and stored whole a second alloca, which is promotable, for its loads
/// to read. Says whether there were any.
pub fn forward_stores(editor: &mut Editor<'_>, alloca: Inst, mut slices: &[Slice]) -> bool {
    let mut changed = false;
    while let Some(first) = slices.first() {
        let group;
        (group, slices) = slices.split_at(overlapping_prefix(slices));
        let Some(ty) = first.ty else { continue };
        let is_alike = |slice: &Slice| !slice.is_fixed && slice.bytes == first.bytes && slice.ty == first.ty;
        if !group.iter().all(is_alike) || group.iter().all(Slice::writes) {
            continue;
        }
        let shadow = build_shadow(editor, alloca, ty);
        for slice in group {
            if matches!(slice.kind, SliceKind::Load(_)) {
                read_shadow(editor, slice.inst, shadow);
            } else {
                editor.build_before(slice.inst);
                editor.store(editor.operand(slice.inst, 0), shadow, Align::ONE);
            }
        }
        changed = true;
    }
    changed
}

/// How many slices are joined to the first by overlaps.
fn overlapping_prefix(slices: &[Slice]) -> usize {
    let mut end = slices[0].bytes.end;
    for (count, slice) in slices.iter().enumerate() {
        if slice.bytes.start >= end {
            return count;
        }
        end = end.max(slice.bytes.end);
    }
    slices.len()
}
