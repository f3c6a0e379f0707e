//! The slice rewriter: gives each partition an alloca, and makes each access of the old alloca accesses of those.
//!
//! A partition that is to become a value is only loaded and stored whole, between casts, shifts and lane moves.

use std::ops::Range;

use sloyd_analysis::MemIntrinsic;
use sloyd_ir::{
    Access, Align, Attr, Detail, Editor, Flags, Inst, Intrinsic, Lanes, Md, MdKind, Opcode, Position, Type, Value,
};
use sloyd_transform::{
    assemble, build_alloca, build_mem_intrinsic, erase_with_poison, extract, extract_lanes, insert, insert_lanes,
    int_of_size, offset_in_bounds, repeat,
};
use smallvec::SmallVec;

use super::partitions::{Partition, Storage, overlapping};
use super::scalable::convert;
use super::slices::{AllocaSlices, Slice, SliceKind};
use super::value_type::lanes_at;

/// The bytes that a slice has in one partition.
struct Part {
    /// None for a partition that comes to nothing.
    slot: Option<(Value, Align)>,
    value_type: Option<Type>,
    is_frozen: bool,
    in_partition: u64,
    in_slice: u64,
    size: u64,
    is_whole_partition: bool,
}

pub fn rewrite(
    editor: &mut Editor<'_>,
    alloca: Inst,
    uses: &AllocaSlices,
    partitions: &[Partition],
    worklist: &mut Vec<Inst>,
) {
    let allocas: Vec<Option<(Value, Align)>> =
        partitions.iter().map(|partition| build_partition(editor, alloca, partition, &uses.lifetime_markers)).collect();
    if editor.is_tracked(alloca.into()) {
        let placed = partitions
            .iter()
            .zip(&allocas)
            .filter_map(|(partition, new)| Some((partition.bytes.clone(), new.as_ref()?.0)));
        super::debug::describe_partitions(editor, alloca, &placed.collect::<Vec<(Range<u64>, Value)>>());
    }
    for slice in &uses.slices {
        let part = |index: usize| Part::of(slice, &partitions[index], allocas[index]);
        let parts: SmallVec<[Part; 4]> = overlapping(partitions, &slice.bytes).map(part).collect();
        // A phi's operand must be computed before the phi's block.
        editor.build_before(if matches!(slice.kind, SliceKind::Choice(_)) { alloca } else { slice.inst });
        rewrite_slice(editor, slice, &parts, worklist);
    }
    for &slot in &uses.assumptions {
        editor.drop_assumed_use(slot);
    }
    for &inst in uses.dead_accesses.iter().chain(&uses.lifetime_markers).chain(uses.addresses.iter().rev()) {
        erase_with_poison(editor, inst);
    }
    erase_with_poison(editor, alloca);
}

/// The alloca for a partition of `old`, unless it needs none.
fn build_partition(
    editor: &mut Editor<'_>,
    old: Inst,
    partition: &Partition,
    markers: &[Inst],
) -> Option<(Value, Align)> {
    let cx = editor.cx;
    let Range { start, end } = partition.bytes;
    let ty = match partition.storage {
        Storage::Value(ty) | Storage::Frozen(ty) => ty,
        Storage::Memory => partition.natural_type.unwrap_or_else(|| cx.array_type(Type::I8, end - start)),
        Storage::Unused => return None,
    };
    let mut align = alloca_align(editor, old).at_offset(start);
    if cx.abi_align(ty).is_some_and(|usual| align <= usual) && partition.natural_type.is_some() {
        align = align.max(cx.preferred_align(ty)?);
    }
    let new = build_alloca(editor, Position::Before(old), editor[old].ty, ty, align);
    if editor.is_named(old) {
        editor.set_name_after(new, old, &format!(".sroa.{start}"));
    }
    if partition.storage == Storage::Memory {
        for &marker in markers {
            let copy = editor.duplicate(marker, Position::Before(marker));
            editor.set_operand(copy, 0, new);
        }
        return Some((new.into(), align));
    }
    // A value that only some paths write must not be carried round loops. A frozen `undef` would take a register.
    let is_frozen = matches!(partition.storage, Storage::Frozen(_));
    let nothing = if is_frozen { cx.zero(ty) } else { cx.undef(ty) };
    if is_frozen {
        editor.build_at(Position::After(new), Md::NULL);
        editor.store(nothing, new, align);
    }
    for &marker in markers {
        if editor.function().intrinsic(marker) == Some(Intrinsic::LifetimeStart) {
            editor.build_before(marker);
            editor.store(nothing, new, align);
        }
    }
    Some((new.into(), align))
}

fn alloca_align(editor: &Editor<'_>, alloca: Inst) -> Align {
    let Detail::Alloca(_, align) = editor[alloca].detail else { unreachable!("an alloca") };
    align
}

/// Gives the accesses of an alloca that stays whole the alignment that their offsets have.
pub fn realign(editor: &mut Editor<'_>, alloca: Inst, slices: &[Slice]) {
    for slice in slices {
        set_alignment(editor, slice, alloca_align(editor, alloca).at_offset(slice.bytes.start));
    }
}

fn set_alignment(editor: &mut Editor<'_>, slice: &Slice, align: Align) {
    let cx = editor.cx;
    let index = slice.pointer_operand();
    if let Some(access) = editor.access(slice.inst) {
        // An atomic access that is less aligned becomes a call.
        if !access.is_atomic() && access.align != align {
            editor.set_detail(slice.inst, Detail::Access(Access { align, ..access }));
        }
    } else if editor[slice.inst].opcode.is_call() && MemIntrinsic::align(editor.function(), slice.inst, index) != align
    {
        editor.update_call(slice.inst, |info| {
            info.attrs.set_param(index, cx.with_attr(info.attrs.param(index), Attr::align(align)))
        });
    }
}

fn rewrite_slice(editor: &mut Editor<'_>, slice: &Slice, parts: &[Part], worklist: &mut Vec<Inst>) {
    let inst = slice.inst;
    match (slice.kind, parts) {
        (_, [part @ Part { slot: Some(_), value_type: None, .. }]) if slice.is_fixed || slice.ty.is_some() => {
            return part.redirect(editor, slice);
        }
        (SliceKind::Load(ty), [part]) => {
            let value = part.read(editor, ty);
            if part.is_whole_partition
                && part.value_type == Some(ty)
                && let Some(load) = value.as_inst()
            {
                editor.copy_attachments(inst, load, |kind| kind == MdKind::NONNULL || kind == MdKind::NOUNDEF);
            }
            editor.replace_uses(inst, value);
        }
        (SliceKind::Load(_), _) => {
            let read = |part: &Part| (part.in_slice, part.read(editor, int_of_size(part.size)));
            let values: SmallVec<[_; 4]> = parts.iter().map(read).collect();
            let value = assemble(editor, slice.bytes.end - slice.bytes.start, &values);
            editor.replace_uses(inst, value);
        }
        (SliceKind::Store(_), [part]) => part.write(editor, editor.operand(inst, 0)),
        (SliceKind::Store(_), _) => {
            for part in parts.iter().filter(|part| part.slot.is_some()) {
                let value = extract(editor, editor.operand(inst, 0), part.in_slice, int_of_size(part.size));
                part.write(editor, value);
            }
        }
        _ => {
            let transfer = MemIntrinsic::of(editor.function(), inst).expect("a transfer");
            for part in parts {
                part.transfer(editor, slice, &transfer);
            }
            if slice.kind != SliceKind::Memset {
                super::revisit(editor, if slice.writes() { transfer.source } else { transfer.target }, worklist);
            }
        }
    }
    editor.erase(inst);
}

impl Part {
    fn of(slice: &Slice, partition: &Partition, slot: Option<(Value, Align)>) -> Self {
        let bytes = partition.bytes.start.max(slice.bytes.start)..partition.bytes.end.min(slice.bytes.end);
        Self {
            slot,
            value_type: if let Storage::Value(ty) | Storage::Frozen(ty) = partition.storage { Some(ty) } else { None },
            is_frozen: matches!(partition.storage, Storage::Frozen(_)),
            in_partition: bytes.start - partition.bytes.start,
            in_slice: bytes.start - slice.bytes.start,
            size: bytes.end - bytes.start,
            is_whole_partition: bytes == partition.bytes,
        }
    }

    fn address(&self, editor: &mut Editor<'_>) -> (Value, Align) {
        let (slot, align) = self.slot.expect("the partition is kept");
        (offset_in_bounds(editor, slot, self.in_partition), align.at_offset(self.in_partition))
    }

    /// Makes an access, which is all in this part, use the new alloca.
    fn redirect(&self, editor: &mut Editor<'_>, slice: &Slice) {
        let inst = slice.inst;
        let index = slice.pointer_operand();
        let (mut address, align) = self.address(editor);
        let space = editor.type_of(editor.operand(inst, index));
        if slice.is_fixed && editor.type_of(address) != space {
            address = editor.cast(Opcode::AddrSpaceCast, address, space).into();
        }
        editor.set_operand(inst, index, address);
        if editor[inst].opcode.is_call() {
            // What else was promised of the old address, such as how far it is dereferenceable, may no longer hold.
            let attrs = editor.cx.attr_set([Attr::align(align)]);
            editor.update_call(inst, |info| info.attrs.set_param(index, attrs));
        }
        set_alignment(editor, slice, align);
    }

    /// For a part of a vector, the number of its first lane and its type.
    fn lanes(&self, editor: &Editor<'_>) -> Option<(u32, Type)> {
        if self.is_whole_partition {
            return None;
        }
        lanes_at(editor.cx, self.value_type?, self.in_partition, self.size)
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
            None if self.is_whole_partition => whole,
            None => extract(editor, whole, self.in_partition, int_of_size(self.size)),
        };
        convert(editor, part, ty)
    }

    fn write(&self, editor: &mut Editor<'_>, mut value: Value) {
        let Some(mut place) = self.slot else { return };
        if self.is_frozen && (!self.is_whole_partition || editor.type_of(value).is_vector()) {
            value = freeze(editor, value);
        }
        match (self.value_type, self.lanes(editor)) {
            (Some(held), Some((first, lanes))) => {
                let part = convert(editor, value, lanes);
                let whole = editor.load(held, place.0, place.1);
                value = insert_lanes(editor, whole.into(), first, part);
            }
            (Some(held), None) if !self.is_whole_partition => {
                let old = editor.load(held, place.0, place.1);
                let old = freeze(editor, old.into());
                value = insert(editor, old, self.in_partition, value);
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
            None if self.is_whole_partition => held,
            None => int_of_size(self.size),
        });
        let other_end = |editor: &mut Editor<'_>| {
            let index = usize::from(slice.writes());
            let align = MemIntrinsic::align(editor.function(), slice.inst, index).at_offset(self.in_slice);
            (offset_in_bounds(editor, editor.operand(slice.inst, index), self.in_slice), align)
        };
        let access = match (slice.kind, ty) {
            (SliceKind::Memset | SliceKind::CopyIn, _) if self.slot.is_none() => return,
            (SliceKind::Memset, Some(ty)) => {
                let value = repeat(editor, transfer.source, ty);
                return self.write(editor, value);
            }
            (SliceKind::CopyIn, Some(ty)) => {
                let (source, align) = other_end(editor);
                let bytes = || cx.vector_type(Type::I8, Lanes::fixed(self.size as u32));
                let load = editor.load(if self.is_frozen && self.size > 1 { bytes() } else { ty }, source, align);
                self.write(editor, load.into());
                load
            }
            (_, Some(ty)) => {
                let (target, align) = other_end(editor);
                let value = self.read(editor, ty);
                editor.store(value, target, align)
            }
            (SliceKind::Memset, None) => {
                let ends = [self.address(editor), (transfer.source, Align::ONE)];
                build_mem_intrinsic(editor, Intrinsic::Memset, ends, length)
            }
            // What is there may be poison, which is not as good as undef.
            (_, None) if self.slot.is_none() => {
                let ends = [other_end(editor), (cx.undef(Type::I8).into(), Align::ONE)];
                build_mem_intrinsic(editor, Intrinsic::Memset, ends, length)
            }
            (kind, None) => {
                let own = self.address(editor);
                let other = other_end(editor);
                build_mem_intrinsic(
                    editor,
                    Intrinsic::Memcpy,
                    if kind == SliceKind::CopyIn { [own, other] } else { [other, own] },
                    length,
                )
            }
        };
        copy_access_metadata(editor, slice.inst, access, &(self.in_slice..self.in_slice + self.size));
    }
}

fn freeze(editor: &mut Editor<'_>, value: Value) -> Value {
    if editor.function().as_int(value).is_some() {
        value
    } else {
        editor.unary(Opcode::Freeze, Flags::empty(), value).into()
    }
}

/// Gives `part`, which accesses these bytes of what `whole` did, the alias information that is true of them.
pub fn copy_access_metadata(editor: &mut Editor<'_>, whole: Inst, part: Inst, bytes: &Range<u64>) {
    editor.copy_attachments(whole, part, is_about_any_part);
    if editor.access(part).is_some()
        && let Some(tag) = field_tag(editor, whole, bytes.start, bytes.end - bytes.start)
    {
        editor.set_attachment(part, MdKind::TBAA, tag);
    }
}

/// Whether what such an attachment says of an access holds for an access of some of its bytes. The combiner
/// has a list of its own, for accesses whose type changes.
pub fn is_about_any_part(kind: MdKind) -> bool {
    [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::ACCESS_GROUP].contains(&kind)
}

/// The `!tbaa` of the field of a copied struct that has exactly these bytes.
fn field_tag(editor: &Editor<'_>, copy: Inst, offset: u64, size: u64) -> Option<Md> {
    let cx = editor.cx;
    let fields = cx.md_fields(editor.attachment(copy, MdKind::TBAA_STRUCT)?);
    let is_it = |&&[start, length, _]: &&[Md; 3]| {
        [start, length].map(|number| cx.md_int(number)?.to_u64()) == [Some(offset), Some(size)]
    };
    let tag = fields.as_chunks().0.iter().find(is_it)?[2];
    matches!(cx.md_fields(tag), [base, _, _, ..] if base.node_index().is_some()).then_some(tag)
}
