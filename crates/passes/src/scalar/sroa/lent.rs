//! A slot that calls only read must stay, but its own loads can take what was last stored.

use sloyd_ir::{Align, Editor, Inst, Position};
use sloyd_transform::build_alloca;

use super::slices::{Kind, Slice};

/// Gives each stretch that is only loaded and stored whole a second slot, which is promotable, for its loads to read.
pub fn read_from_shadows(editor: &mut Editor<'_>, alloca: Inst, mut slices: &[Slice]) -> Option<()> {
    let version = editor.version();
    while let Some(first) = slices.first() {
        let mut end = first.bytes.end;
        let overlaps = |slice: &&Slice| {
            slice.bytes.start < end && {
                end = end.max(slice.bytes.end);
                true
            }
        };
        let group;
        (group, slices) = slices.split_at(slices.iter().take_while(overlaps).count());
        let is_alike = |slice: &Slice| !slice.is_fixed && slice.bytes == first.bytes && slice.ty() == first.ty();
        let Some(ty) = first.ty().filter(|_| group.iter().all(is_alike) && !group.iter().all(Slice::writes)) else {
            continue;
        };
        let shadow = build_alloca(editor, Position::Before(alloca), editor[alloca].ty, ty, Align::ONE);
        for slice in group {
            match slice.kind {
                Kind::Load(_) => editor.set_operand(slice.inst, 0, shadow),
                _ => {
                    editor.build_before(slice.inst);
                    editor.store(editor.operand(slice.inst, 0), shadow, Align::ONE);
                }
            }
        }
    }
    (editor.version() != version).then_some(())
}
