//! Store merging: a run of stores of constants to neighbouring bytes becomes fewer and wider stores.

use sloyd_analysis::Pointers;
use sloyd_ir::{Align, Block, Editor, Flags, Function, Inst, Lanes, Opcode, Type, Value};
use sloyd_transform::offset_pointer;

/// So many stores are taken at a time.
const MAX_RUN: usize = 64;

#[derive(Clone, Copy)]
struct Piece {
    store: Inst,
    offset: i64,
    size: i64,
    bits: u64,
}

pub fn merge(editor: &mut Editor<'_>) {
    if editor.cx.layout().big_endian {
        return;
    }
    let mut run: Vec<Piece> = Vec::new();
    let mut block: Option<Block> = Some(editor.entry());
    while let Some(current) = block {
        let (mut next, mut base) = (editor.first_inst(current), None);
        while let Some(inst) = next {
            next = editor.next(inst);
            let opcode = editor[inst].opcode;
            if opcode == Opcode::GetElementPtr || opcode.is_binary() || opcode.is_cast() || opcode.is_compare() {
                continue;
            }
            let found = constant_store(editor.function(), inst);
            let overlaps = |new: Piece| {
                run.iter().any(|old| old.offset < new.offset + new.size && new.offset < old.offset + old.size)
            };
            if let Some(base) = base.filter(|&base| {
                found.is_none_or(|(other, piece)| other != base || overlaps(piece) || run.len() == MAX_RUN)
            }) {
                flush(editor, base, &mut run);
            }
            base = found.map(|(base, _)| base);
            run.extend(found.map(|(_, piece)| piece));
        }
        block = editor.next_block(current);
    }
}

fn constant_store(function: Function<'_>, store: Inst) -> Option<(Value, Piece)> {
    if function[store].opcode != Opcode::Store || !function.is_simple_access(store) {
        return None;
    }
    let (cx, constant) = (function.cx, function.operand(store, 0).as_const()?);
    let ty = cx.const_type(constant);
    let bits = match (cx.as_u64(constant), cx.as_float(constant)) {
        (Some(bits), _) => bits,
        (_, Some(number)) => number.bits() as u64,
        _ => (ty.is_ptr() && cx.is_zero(constant)).then_some(0)?,
    };
    let size = cx.bit_size(ty).map(|size| size.min as i64 / 8).filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
    let place = function.displaced(function.operand(store, 1));
    let is_near = i32::try_from(place.offset).is_ok()
        && function.type_of(place.base) == function.type_of(function.operand(store, 1));
    is_near.then_some((place.base, Piece { store, offset: place.offset, size, bits }))
}

/// Nothing between the stores of a run touches memory, and they do not overlap, so each may go to where the last is.
fn flush(editor: &mut Editor<'_>, base: Value, run: &mut Vec<Piece>) {
    let (cx, last) = (editor.cx, run[run.len() - 1].store);
    let has_vectors = !editor.function().has_attr(sloyd_ir::AttrKind::NoImplicitFloat);
    run.sort_unstable_by_key(|piece| piece.offset);
    let (mut rest, mut replaced) = (&run[..], Vec::new());
    while rest.len() > 1 {
        let (mut size, mut bits, mut best) = (0, 0_u128, None);
        for (count, piece) in (1..).zip(rest) {
            if piece.offset != rest[0].offset + size || size + piece.size > 16 {
                break;
            }
            bits |= u128::from(piece.bits) << (8 * size);
            size += piece.size;
            // An immediate has at most 32 bits.
            let is_cheap = match size {
                2 | 4 => true,
                8 => i32::try_from(bits as i64).is_ok() || count > 2,
                _ => size == 16 && bits == 0 && has_vectors,
            };
            best = if is_cheap && count > 1 { Some((count, size, bits)) } else { best };
        }
        let (count, size, bits) = best.unwrap_or((1, 0, 0));
        if count > 1 {
            let ty = if size == 16 { cx.vector_type(Type::I64, Lanes::fixed(2)) } else { Type::int(8 * size as u32) };
            editor.build_before(last);
            let pointer = offset_pointer(editor, base, rest[0].offset, Flags::empty());
            editor.store(cx.int_of(ty, bits as i64), pointer, Align::ONE);
            replaced.extend(rest[..count].iter().map(|piece| piece.store));
        }
        rest = &rest[count..];
    }
    replaced.into_iter().for_each(|store| editor.erase(store));
    run.clear();
}
