//! Store merging: stores to neighbouring bytes become fewer and wider ones, if they are of constants, or of the bytes of one
//! integer in either order.

use sloyd_analysis::Pointers;
use sloyd_ir::{Align, AttrKind, Block, Editor, Flags, Function, Inst, Intrinsic, Lanes, Opcode, Type, Value};
use sloyd_transform::offset_pointer;

/// So many accesses are taken at a time.
const MAX_RUN: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Bits(u64),
    /// An integer, from this bit on.
    ByteOf(Value, u64),
    /// It is another store, or a load, and stays where it is.
    Other,
}

#[derive(Clone, Copy)]
struct Piece {
    access: Inst,
    /// Its place in the run.
    order: usize,
    offset: i64,
    size: i64,
    stored: Stored,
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
            let is_arithmetic = opcode.is_binary() || opcode.is_cast() || opcode.is_compare();
            if is_arithmetic || opcode == Opcode::GetElementPtr || base.is_none() && opcode != Opcode::Store {
                continue;
            }
            let found = as_piece(editor.function(), inst);
            let overlaps = |new: Piece| {
                run.iter().any(|old| old.offset < new.offset + new.size && new.offset < old.offset + old.size)
            };
            let goes_on =
                found.is_some_and(|(other, piece)| Some(other) == base && !overlaps(piece) && run.len() < MAX_RUN);
            if let Some(base) = base.take_if(|_| !goes_on) {
                flush(editor, base, &mut run);
            }
            if let Some((other, piece)) = found.filter(|(_, piece)| piece.stored != Stored::Other) {
                base = Some(other);
                run.push(Piece { order: run.len(), ..piece });
            }
        }
        block = editor.next_block(current);
    }
}

fn as_piece(function: Function<'_>, access: Inst) -> Option<(Value, Piece)> {
    let (pointer, ty, stored) = match (function[access].opcode, function.operands(access)) {
        (Opcode::Store, &[value, pointer]) => (pointer, function.type_of(value), as_stored(function, value)),
        (Opcode::Load, &[pointer]) => (pointer, function[access].ty, None),
        _ => return None,
    };
    let (place, size) = (function.displaced(pointer), function.cx.store_size(ty)?.min as i64);
    let is_plain = function.is_simple_access(access)
        && i32::try_from(place.offset).is_ok()
        && function.type_of(place.base) == function.type_of(pointer);
    let piece = Piece { access, order: 0, offset: place.offset, size, stored: stored.unwrap_or(Stored::Other) };
    is_plain.then_some((place.base, piece))
}

fn as_stored(function: Function<'_>, value: Value) -> Option<Stored> {
    let (cx, ty) = (function.cx, function.type_of(value));
    if !matches!(cx.bit_size(ty)?.min, 8 | 16 | 32 | 64) || ty.is_vector() {
        return None;
    }
    if let Some(constant) = value.as_const() {
        return Some(Stored::Bits(match (cx.as_u64(constant), cx.as_float(constant)) {
            (Some(bits), _) => bits,
            (_, Some(number)) => number.bits() as u64,
            _ => (ty.is_ptr() && cx.is_zero(constant)).then_some(0)?,
        }));
    }
    let whole = function.operand(function.as_op(value, Opcode::Trunc).filter(|_| ty == Type::I8)?, 0);
    let width = function.type_of(whole).int_width().filter(|width| matches!(width, 16 | 32 | 64))?;
    let shifted = function.as_op(whole, Opcode::LShr);
    let Some((shifted, count)) = shifted.and_then(|inst| Some((inst, function.as_u64(function.operand(inst, 1))?)))
    else {
        return Some(Stored::ByteOf(whole, 0));
    };
    (count <= u64::from(width - 8)).then_some(Stored::ByteOf(function.operand(shifted, 0), count))
}

/// Nothing that comes after a store of the run touches its bytes, so each may go down to the last that it is merged with.
fn flush(editor: &mut Editor<'_>, base: Value, run: &mut Vec<Piece>) {
    run.sort_unstable_by_key(|piece| piece.offset);
    let mut rest = &run[..];
    while rest.len() > 1 {
        let adjacent = 1 + rest.windows(2).take_while(|pair| pair[0].offset + pair[0].size == pair[1].offset).count();
        let merged = match rest[0].stored {
            Stored::Bits(_) => merge_constants(editor, &rest[..adjacent]),
            _ => merge_bytes(editor, &rest[..adjacent]),
        };
        let Some((count, value)) = merged else {
            rest = &rest[1..];
            continue;
        };
        let pointer = offset_pointer(editor, base, rest[0].offset, Flags::empty());
        editor.store(value, pointer, Align::ONE);
        rest[..count].iter().for_each(|piece| editor.erase(piece.access));
        rest = &rest[count..];
    }
    run.clear();
}

fn build_at_last(editor: &mut Editor<'_>, pieces: &[Piece]) {
    editor.build_before(pieces.iter().max_by_key(|piece| piece.order).expect("there are some").access);
}

/// How many of the first pieces one store can stand for, and its value. The editor is left where that belongs.
fn merge_constants(editor: &mut Editor<'_>, pieces: &[Piece]) -> Option<(usize, Value)> {
    let has_vectors = !editor.function().has_attr(AttrKind::NoImplicitFloat);
    let (mut size, mut bits, mut best) = (0, 0_u128, None);
    for (count, piece) in (1..).zip(pieces) {
        let Stored::Bits(more) = piece.stored else { break };
        if size + piece.size > 16 {
            break;
        }
        bits |= u128::from(more) << (8 * size);
        size += piece.size;
        // An immediate has at most 32 bits.
        let is_cheap = match size {
            2 | 4 => true,
            8 => i32::try_from(bits as i64).is_ok() || count > 2,
            _ => size == 16 && bits == 0 && has_vectors,
        };
        best = if is_cheap && count > 1 { Some((count, size, bits)) } else { best };
    }
    let (count, size, bits) = best?;
    let ty = if size == 16 { editor.cx.vector_type(Type::I64, Lanes::fixed(2)) } else { Type::int(8 * size as u32) };
    build_at_last(editor, &pieces[..count]);
    Some((count, editor.cx.int_of(ty, bits as i64).into()))
}

/// The same, for the bytes of an integer.
fn merge_bytes(editor: &mut Editor<'_>, pieces: &[Piece]) -> Option<(usize, Value)> {
    let Stored::ByteOf(whole, first) = pieces[0].stored else { return None };
    let length = |step: i64| {
        let is_next = |&(index, piece): &(i64, &Piece)| {
            piece.stored == Stored::ByteOf(whole, first.wrapping_add_signed(step * index))
        };
        1 << (0..).zip(pieces).take_while(is_next).count().ilog2()
    };
    let (count, is_swapped): (usize, bool) = match (length(8), length(-8)) {
        (count @ 2.., _) => (count, false),
        (_, count @ 4..) => (count, true),
        _ => return None,
    };
    let (lowest, ty) = (if is_swapped { first + 8 - 8 * count as u64 } else { first }, Type::int(8 * count as u32));
    build_at_last(editor, &pieces[..count]);
    let (mut value, wide) = (whole, editor.type_of(whole));
    if lowest > 0 {
        value = editor.binary(Opcode::LShr, Flags::empty(), value, editor.cx.int_of(wide, lowest as i64)).into();
    }
    if ty != wide {
        value = editor.cast(Opcode::Trunc, value, ty).into();
    }
    if is_swapped {
        value = editor.call_intrinsic(Intrinsic::Bswap, ty, &[value]).into();
    }
    Some((count, value))
}
