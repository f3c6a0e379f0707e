//! Splits loads and stores of first-class aggregates into one for each scalar element.
//!
//! ```text
//! store {i32, ptr} %v, %s    =>    store (extractvalue %v, 0), %s; store (extractvalue %v, 1), %s + 8
//! ```

use sloyd_ir::{Context, Editor, Flags, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use super::rewrite::is_about_any_part;
use super::slices::Slice;

const MAX_LEAVES: usize = 64;

struct Leaf {
    path: SmallVec<[u32; 4]>,
    offset: u64,
    ty: Type,
}

/// The scalars that a type is made of, in order, unless they are too many.
fn leaves_of(cx: &Context, ty: Type) -> Option<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut pending = vec![Leaf { path: SmallVec::new(), offset: 0, ty }];
    while let Some(whole) = pending.pop() {
        if !whole.ty.is_aggregate() {
            leaves.push(whole);
            continue;
        }
        let count = cx.element_count(whole.ty)?;
        if count > MAX_LEAVES.saturating_sub(leaves.len() + pending.len()) as u64 {
            return None;
        }
        for index in (0..count).rev() {
            let ty = cx.element_type(whole.ty, index)?;
            let offset = if whole.ty.is_struct() {
                cx.struct_layout(whole.ty)?.offsets[index as usize]
            } else {
                index * cx.alloc_size(ty)?.fixed()?
            };
            let path = whole.path.iter().copied().chain([index as u32]).collect();
            pending.push(Leaf { path, offset: whole.offset + offset, ty });
        }
    }
    Some(leaves)
}

/// Says whether any of these slices was such an access.
pub fn split_aggregate_accesses(editor: &mut Editor<'_>, slices: &[Slice], worklist: &mut Vec<Inst>) -> bool {
    let mut changed = false;
    for slice in slices {
        if let Some(ty) = slice.ty
            && ty.is_aggregate()
            && !slice.is_fixed
            && !editor.is_erased(slice.inst)
            && let Some(leaves) = leaves_of(editor.cx, ty)
        {
            access_leaves(editor, slice.inst, ty, &leaves, worklist);
            changed = true;
        }
    }
    changed
}

fn access_leaves(editor: &mut Editor<'_>, access: Inst, ty: Type, leaves: &[Leaf], worklist: &mut Vec<Inst>) {
    let pointer = editor.accessed_pointer(access).expect("a load or a store");
    let align = editor.access(access).expect("a load or a store").align;
    let is_load = editor[access].opcode == Opcode::Load;
    let mut whole = if is_load { editor.cx.poison(ty).into() } else { editor.operand(access, 0) };
    editor.build_before(access);
    for leaf in leaves {
        let indices = [0].iter().chain(&leaf.path).map(|&index| editor.cx.int_of(Type::I32, index.into()).into());
        let operands: SmallVec<[Value; 6]> = [pointer].into_iter().chain(indices).collect();
        let align = align.at_offset(leaf.offset);
        let address = |editor: &mut Editor<'_>| editor.gep(ty, Flags::INBOUNDS | Flags::NUSW, &operands);
        if is_load {
            let address = address(editor);
            let part = editor.load(leaf.ty, address, align);
            editor.copy_attachments(access, part, is_about_any_part);
            whole = editor.insert_value(whole, part, &leaf.path).into();
        } else {
            let folded =
                whole.as_const().and_then(|whole| sloyd_semantics::fold::extract_value(editor.cx, whole, &leaf.path));
            let part = folded.map_or_else(|| editor.extract_value(whole, &leaf.path).into(), Value::from);
            let address = address(editor);
            let store = editor.store(part, address, align);
            editor.copy_attachments(access, store, is_about_any_part);
        }
    }
    if is_load {
        editor.replace(access, whole);
    } else {
        editor.erase(access);
        if let Some(load) = editor.as_op(whole, Opcode::Load) {
            super::revisit(editor, editor.operand(load, 0), worklist);
        }
    }
}
