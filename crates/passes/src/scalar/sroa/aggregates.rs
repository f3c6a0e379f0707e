//! A struct or an array is loaded and stored element by element.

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

fn add_leaves(cx: &Context, whole: Leaf, leaves: &mut Vec<Leaf>) -> Option<()> {
    if !whole.ty.is_aggregate() {
        leaves.push(whole);
        return (leaves.len() <= MAX_LEAVES).then_some(());
    }
    (0..cx.element_count(whole.ty).filter(|&count| count <= MAX_LEAVES as u64)?).try_for_each(|index| {
        let ty = cx.element_type(whole.ty, index)?;
        let offset = if whole.ty.is_struct() {
            cx.struct_layout(whole.ty)?.offsets[index as usize]
        } else {
            index * cx.alloc_size(ty)?.fixed()?
        };
        let path = whole.path.iter().copied().chain([index as u32]).collect();
        add_leaves(cx, Leaf { path, offset: whole.offset + offset, ty }, leaves)
    })
}

/// Whether any of these slices was such an access.
pub fn take_apart(editor: &mut Editor<'_>, slices: &[Slice], pending: &mut Vec<Inst>) -> bool {
    let version = editor.version();
    for slice in slices.iter().filter(|slice| !slice.is_fixed) {
        let (Some(ty), mut leaves) = (slice.ty().filter(|ty| ty.is_aggregate()), Vec::new()) else { continue };
        if !editor.is_erased(slice.inst)
            && add_leaves(editor.cx, Leaf { path: SmallVec::new(), offset: 0, ty }, &mut leaves).is_some()
        {
            access_leaves(editor, slice.inst, ty, &leaves, pending);
        }
    }
    editor.version() != version
}

fn access_leaves(editor: &mut Editor<'_>, access: Inst, ty: Type, leaves: &[Leaf], pending: &mut Vec<Inst>) {
    let (pointer, align) =
        editor.accessed_pointer(access).zip(editor.access(access).map(|access| access.align)).expect("an access");
    let is_load = editor[access].opcode == Opcode::Load;
    let mut whole = if is_load { editor.cx.poison(ty).into() } else { editor.operand(access, 0) };
    editor.build_before(access);
    for leaf in leaves {
        let indices = [0].iter().chain(&leaf.path).map(|&index| editor.cx.int_of(Type::I32, index.into()).into());
        let (operands, align): (SmallVec<[Value; 6]>, _) =
            ([pointer].into_iter().chain(indices).collect(), align.at_offset(leaf.offset));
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
        editor
            .as_op(whole, Opcode::Load)
            .into_iter()
            .for_each(|load| super::revisit(editor, editor.operand(load, 0), pending));
    }
}
