//! Giving each piece a slot, and making each access of the old slot one of its pieces.

use std::ops::Range;

use sloyd_analysis::MemIntrinsic;
use sloyd_ir::{Access, Align, Attr, Detail, Editor, Inst, Intrinsic, MdKind, Opcode, Position, Type, Value};
use sloyd_transform::{
    assemble, build_alloca, build_mem_intrinsic, erase_with_poison, extract, extract_lanes, insert_lanes, int_of_size,
    offset_in_bounds, repeat,
};
use smallvec::SmallVec;

use super::holding::lanes_at;
use super::pieces::{Fate, Piece};
use super::scalable::convert;
use super::slices::{Kind, Slice, Usage};

/// The bytes that a slice has in one piece.
struct Part {
    /// None for a piece that comes to nothing.
    slot: Option<(Value, Align)>,
    value_type: Option<Type>,
    in_piece: u64,
    in_slice: u64,
    size: u64,
    is_whole_piece: bool,
}

pub fn rewrite(editor: &mut Editor<'_>, alloca: Inst, usage: &Usage, pieces: &[Piece], pending: &mut Vec<Inst>) {
    let (cx, Detail::Alloca(_, align)) = (editor.cx, editor[alloca].detail) else { unreachable!("an alloca") };
    let new_slot = |piece: &Piece| {
        let ty = match piece.fate {
            Fate::Value(ty) => ty,
            Fate::Memory => {
                piece.natural_type.unwrap_or_else(|| cx.array_type(Type::I8, piece.bytes.end - piece.bytes.start))
            }
            Fate::Nothing => return None,
        };
        let mut align = align.at_offset(piece.bytes.start);
        if cx.abi_align(ty).is_some_and(|usual| align <= usual) && piece.natural_type.is_some() {
            align = align.max(cx.preferred_align(ty)?);
        }
        let slot = build_alloca(editor, Position::Before(alloca), editor[alloca].ty, ty, align);
        if !editor.name(alloca).is_empty() {
            editor.set_name_after(slot, alloca, &format!(".sroa.{}", piece.bytes.start));
        }
        for &marker in usage.markers.iter().filter(|_| piece.fate == Fate::Memory) {
            let copy = editor.duplicate(marker, Position::Before(marker));
            editor.set_operand(copy, 0, slot);
        }
        Some((Value::from(slot), align))
    };
    let slots: Vec<Option<(Value, Align)>> = pieces.iter().map(new_slot).collect();
    let placed = pieces.iter().zip(&slots).filter_map(|(piece, slot)| Some((piece.bytes.clone(), slot.as_ref()?.0)));
    super::debug::describe_pieces(editor, alloca, &placed.collect::<Vec<(Range<u64>, Value)>>());
    for slice in &usage.slices {
        let first = pieces.partition_point(|piece| piece.bytes.end <= slice.bytes.start);
        let touched =
            pieces[first..].iter().zip(&slots[first..]).take_while(|(piece, _)| piece.bytes.start < slice.bytes.end);
        let part = |(piece, &slot): (&Piece, &Option<(Value, Align)>)| {
            let bytes = piece.bytes.start.max(slice.bytes.start)..piece.bytes.end.min(slice.bytes.end);
            let value_type = if let Fate::Value(ty) = piece.fate { Some(ty) } else { None };
            let (in_piece, in_slice) = (bytes.start - piece.bytes.start, bytes.start - slice.bytes.start);
            Part {
                slot,
                value_type,
                in_piece,
                in_slice,
                size: bytes.end - bytes.start,
                is_whole_piece: bytes == piece.bytes,
            }
        };
        rewrite_slice(editor, slice, &touched.map(part).collect::<SmallVec<[Part; 4]>>(), pending);
    }
    usage.assumptions.iter().for_each(|&slot| editor.drop_assumed_use(slot));
    usage
        .idle
        .iter()
        .chain(&usage.markers)
        .chain(usage.addresses.iter().rev())
        .chain([&alloca])
        .for_each(|&inst| erase_with_poison(editor, inst));
}

fn rewrite_slice(editor: &mut Editor<'_>, slice: &Slice, parts: &[Part], pending: &mut Vec<Inst>) {
    let inst = slice.inst;
    editor.build_before(inst);
    match (slice.kind, parts) {
        (_, [part @ Part { slot: Some(_), value_type: None, .. }]) if slice.is_fixed || slice.ty().is_some() => {
            return part.redirect(editor, slice);
        }
        (Kind::Load(ty), [part]) => {
            let value = part.read(editor, ty);
            editor.replace_uses(inst, value);
        }
        (Kind::Load(_), _) => {
            let read = |part: &Part| (part.in_slice, part.read(editor, int_of_size(part.size)));
            let values: SmallVec<[_; 4]> = parts.iter().map(read).collect();
            let value = assemble(editor, slice.bytes.end - slice.bytes.start, &values);
            editor.replace_uses(inst, value);
        }
        (Kind::Store(_), [part]) => part.write(editor, editor.operand(inst, 0)),
        (Kind::Store(_), _) => {
            for part in parts.iter().filter(|part| part.slot.is_some()) {
                let value = extract(editor, editor.operand(inst, 0), part.in_slice, int_of_size(part.size));
                part.write(editor, value);
            }
        }
        _ => {
            let transfer = MemIntrinsic::of(editor.function(), inst).expect("a transfer");
            parts.iter().for_each(|part| part.transfer(editor, slice, &transfer));
            if slice.kind != Kind::Fill {
                super::revisit(editor, if slice.writes() { transfer.source } else { transfer.target }, pending);
            }
        }
    }
    editor.erase(inst);
}

impl Part {
    fn address(&self, editor: &mut Editor<'_>) -> (Value, Align) {
        let (slot, align) = self.slot.expect("the piece is kept");
        (offset_in_bounds(editor, slot, self.in_piece), align.at_offset(self.in_piece))
    }

    /// Makes an access, which is all in this part, use the new slot.
    fn redirect(&self, editor: &mut Editor<'_>, slice: &Slice) {
        let (cx, inst, (mut address, align)) = (editor.cx, slice.inst, self.address(editor));
        let index = usize::from(matches!(slice.kind, Kind::Store(_) | Kind::CopyOut));
        let space = editor.type_of(editor.operand(inst, index));
        if slice.is_fixed && editor.type_of(address) != space {
            address = editor.cast(Opcode::AddrSpaceCast, address, space).into();
        }
        editor.set_operand(inst, index, address);
        match editor.access(inst) {
            // An atomic access that is less aligned becomes a call.
            Some(access) if access.is_atomic() => {}
            Some(access) => editor.set_detail(inst, Detail::Access(Access { align, ..access })),
            None => editor.update_call(inst, |info| info.attrs.set_param(index, cx.attr_set([Attr::align(align)]))),
        }
    }

    /// For a part of a vector, the number of its first lane and its type.
    fn lanes(&self, editor: &Editor<'_>) -> Option<(u32, Type)> {
        lanes_at(editor.cx, self.value_type.filter(|_| !self.is_whole_piece)?, self.in_piece, self.size)
    }

    fn read(&self, editor: &mut Editor<'_>, ty: Type) -> Value {
        let Some((slot, align)) = self.slot else { return editor.cx.undef(ty).into() };
        let Some(held) = self.value_type else {
            let (address, align) = self.address(editor);
            return editor.load(ty, address, align).into();
        };
        let whole = editor.load(held, slot, align).into();
        let part = match self.lanes(editor) {
            Some((first, lanes)) => extract_lanes(editor, whole, first, lanes),
            None if self.is_whole_piece => whole,
            None => extract(editor, whole, self.in_piece, int_of_size(self.size)),
        };
        convert(editor, part, ty)
    }

    fn write(&self, editor: &mut Editor<'_>, mut value: Value) {
        let Some(mut place) = self.slot else { return };
        match (self.value_type, self.lanes(editor)) {
            (Some(held), Some((first, lanes))) => {
                let (part, whole) = (convert(editor, value, lanes), editor.load(held, place.0, place.1));
                value = insert_lanes(editor, whole.into(), first, part);
            }
            (Some(held), None) => value = convert(editor, value, held),
            (None, _) => place = self.address(editor),
        }
        editor.store(value, place.0, place.1);
    }

    fn transfer(&self, editor: &mut Editor<'_>, slice: &Slice, transfer: &MemIntrinsic) {
        let cx = editor.cx;
        let length = cx.int_of(editor.type_of(transfer.length), self.size as i64).into();
        let ty = self.value_type.map(|held| match self.lanes(editor) {
            Some((_, lanes)) => lanes,
            None if self.is_whole_piece => held,
            None => int_of_size(self.size),
        });
        let other_end = |editor: &mut Editor<'_>| {
            let index = usize::from(slice.writes());
            let align = MemIntrinsic::align(editor.function(), slice.inst, index).at_offset(self.in_slice);
            (offset_in_bounds(editor, editor.operand(slice.inst, index), self.in_slice), align)
        };
        let access = match (slice.kind, ty) {
            (Kind::Fill | Kind::CopyIn, _) if self.slot.is_none() => return,
            (Kind::Fill, Some(ty)) => {
                let value = repeat(editor, transfer.source, ty);
                return self.write(editor, value);
            }
            (Kind::CopyIn, Some(ty)) => {
                let (source, align) = other_end(editor);
                let load = editor.load(ty, source, align);
                self.write(editor, load.into());
                load
            }
            (_, Some(ty)) => {
                let (value, (target, align)) = (self.read(editor, ty), other_end(editor));
                editor.store(value, target, align)
            }
            (Kind::Fill, None) => {
                let ends = [self.address(editor), (transfer.source, Align::ONE)];
                build_mem_intrinsic(editor, Intrinsic::Memset, ends, length)
            }
            // What is there may be poison, which is not as good as undef.
            (_, None) if self.slot.is_none() => {
                let ends = [other_end(editor), (cx.undef(Type::I8).into(), Align::ONE)];
                build_mem_intrinsic(editor, Intrinsic::Memset, ends, length)
            }
            (kind, None) => {
                let (own, other) = (self.address(editor), other_end(editor));
                build_mem_intrinsic(
                    editor,
                    Intrinsic::Memcpy,
                    if kind == Kind::CopyIn { [own, other] } else { [other, own] },
                    length,
                )
            }
        };
        editor.copy_attachments(slice.inst, access, is_about_any_part);
        if let Some(tag) = field_tag(editor, slice.inst, self.in_slice, self.size).filter(|_| ty.is_some()) {
            editor.set_attachment(access, MdKind::TBAA, tag);
        }
    }
}

/// Whether what such an attachment says of an access holds for an access of some of its bytes. The combiner
/// has a list of its own, for accesses whose type changes.
pub fn is_about_any_part(kind: MdKind) -> bool {
    [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::ACCESS_GROUP].contains(&kind)
}

/// The `!tbaa` of the field of a copied struct that has exactly these bytes.
fn field_tag(editor: &Editor<'_>, copy: Inst, offset: u64, size: u64) -> Option<sloyd_ir::Md> {
    let (cx, fields) = (editor.cx, editor.cx.md_fields(editor.attachment(copy, MdKind::TBAA_STRUCT)?));
    let is_it = |&&[start, length, _]: &&[sloyd_ir::Md; 3]| {
        [start, length].map(|number| cx.md_int(number)?.to_u64()) == [Some(offset), Some(size)]
    };
    let tag = fields.as_chunks().0.iter().find(is_it)?[2];
    matches!(cx.md_fields(tag), [base, _, _, ..] if base.node_index().is_some()).then_some(tag)
}
