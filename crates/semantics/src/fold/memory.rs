//! Constants seen as bits and bytes: bit casts, and loads from constant globals.

use sloyd_ir::{Const, ConstKind, Context, FloatFormat, GlobalKind, Int, Opcode, Type, TypeKind};

use super::{lanes, pointer};

/// A load of more bytes than this is folded only if it matches a part of the initializer.
const MOST_BYTES: u64 = 256;

/// A bit cast between numbers and fixed vectors of them, which depends on the byte order.
pub fn reinterpret(cx: &Context, value: Const, to: Type) -> Option<Const> {
    let from = cx.const_type(value);
    let (source, target) = (cx.scalar_type(from), cx.scalar_type(to));
    let is_plain = |ty: Type| ty.is_int() || ty.float_format().is_some_and(|f| f != FloatFormat::PpcDoubleDouble);
    let is_scalable = from.is_scalable_vector() || to.is_scalable_vector();
    if !is_plain(source) || !is_plain(target) || is_scalable || cx.is_undef_or_poison(value) {
        return None;
    }
    let in_memory_order = |mut lanes: Vec<Const>| {
        if cx.layout().big_endian {
            lanes.reverse();
        }
        lanes
    };
    let parts = in_memory_order(if from.is_vector() { cx.elements(value)? } else { vec![value] });
    let (part_width, width) = (cx.primitive_bits(source)?.0, cx.primitive_bits(target)?.0);
    let lane = |index: u64| {
        let (start, end) = (index * width, (index + 1) * width);
        let first = start / part_width;
        let covered = &parts[first as usize..end.div_ceil(part_width) as usize];
        if covered.iter().any(|&part| cx.is_poison(part)) {
            return Some(cx.poison(target));
        }
        if covered.iter().all(|&part| cx.is_undef_or_poison(part)) {
            return Some(cx.undef(target));
        }
        let bits = |&part: &Const| lanes::bits(cx, if cx.is_undef_or_poison(part) { cx.zero(source) } else { part });
        let joined = covered.iter().map(bits).reduce(|low, high| Some(high?.concat(&low?)))??;
        Some(lanes::number(cx, target, joined.extract((start - first * part_width) as u32, width as u32)))
    };
    let lanes = in_memory_order((0..cx.element_count(to).unwrap_or(1)).map(lane).collect::<Option<_>>()?);
    Some(if to.is_vector() { cx.aggregate(to, &lanes) } else { lanes[0] })
}

/// A load of type `ty` through a pointer into a constant global.
pub fn load(cx: &Context, address: Const, ty: Type) -> Option<Const> {
    let (initializer, offset) = pointee(cx, address)?;
    load_from(cx, initializer, offset, ty)
}

/// The bytes from `address` to the end of the constant global that it points into, or the first `most` of them.
pub fn bytes_at(cx: &Context, address: Const, most: u64) -> Option<Vec<u8>> {
    let (initializer, offset) = pointee(cx, address)?;
    let left = size(cx, cx.const_type(initializer))?.checked_sub(offset.try_into().ok()?)?;
    let mut bytes = vec![0; left.min(most) as usize];
    read(cx, initializer, -offset, &mut bytes).map(|()| bytes)
}

fn pointee(cx: &Context, address: Const) -> Option<(Const, i64)> {
    const MOST_ALIASES: usize = 8;
    let (mut address, mut total) = (address, 0i64);
    for _ in 0..MOST_ALIASES {
        let (base, offset) = pointer::split_offset(cx, address)?;
        total = total.checked_add(offset.to_i64()?).filter(|total| total.unsigned_abs() < 1 << 62)?;
        let global = cx.global(cx.as_global(base)?);
        match global.kind {
            GlobalKind::Alias(aliasee) if !cx.is_interposable(global) => address = aliasee,
            _ => return Some((cx.constant_value(global)?, total)),
        }
    }
    None
}

fn size(cx: &Context, ty: Type) -> Option<u64> {
    cx.alloc_size(ty)?.fixed()
}

/// A load of type `ty` from `offset` bytes into memory that holds `contents`.
pub fn load_from(cx: &Context, contents: Const, offset: i64, ty: Type) -> Option<Const> {
    let length = cx.store_size(ty)?;
    let is_past_end = i128::from(offset) >= size(cx, cx.const_type(contents))?.into();
    if length.min > 0 && (is_past_end || !length.scalable && i128::from(offset) + i128::from(length.min) <= 0) {
        return Some(cx.poison(ty));
    }
    let Some(length) = length.fixed() else { return uniform(cx, contents, ty) };
    let (mut part, mut within) = (contents, offset);
    loop {
        if let Some(found) = uniform(cx, part, ty).or_else(|| (within == 0).then(|| coerce(cx, part, ty))?) {
            return Some(found);
        }
        match element_holding(cx, part, within, length) {
            Some(inner) => (part, within) = inner,
            None => return from_bytes(cx, part, within, ty, length),
        }
    }
}

/// Memory that is the same everywhere gives the same at any offset.
fn uniform(cx: &Context, contents: Const, ty: Type) -> Option<Const> {
    match cx.const_kind(contents) {
        ConstKind::Poison => Some(cx.poison(ty)),
        ConstKind::Undef => Some(cx.undef(ty)),
        _ => (cx.is_zero(contents) && ty != Type::X86_AMX && !ty.is_target()).then(|| cx.zero(ty)),
    }
}

/// `value` as another type of the same size.
fn coerce(cx: &Context, value: Const, to: Type) -> Option<Const> {
    let from = cx.const_type(value);
    if from == to {
        return Some(value);
    }
    let is_integral = |ty: Type| ty.address_space().is_none_or(|space| !cx.layout().pointer(space).non_integral);
    let opcode = [Opcode::BitCast, Opcode::PtrToInt, Opcode::IntToPtr].into_iter().find(|&opcode| {
        cx.is_valid_cast(opcode, from, to) && [from, to].into_iter().all(|ty| is_integral(cx.scalar_type(ty)))
    })?;
    (cx.bit_size(from) == cx.bit_size(to)).then(|| super::cast(cx, opcode, value, to))?
}

/// The distance between the elements of an array, or of a vector whose lanes are whole bytes.
fn stride(cx: &Context, ty: Type) -> Option<u64> {
    match cx.type_kind(ty) {
        TypeKind::Array(element, _) => size(cx, element),
        TypeKind::Vector(element, _) => cx.bit_size(element)?.fixed().filter(|bits| bits % 8 == 0).map(|bits| bits / 8),
        _ => None,
    }
}

/// The one element in which `length` bytes at `offset` lie, and their offset within it.
fn element_holding(cx: &Context, value: Const, offset: i64, length: u64) -> Option<(Const, i64)> {
    let (ty, offset) = (cx.const_type(value), u64::try_from(offset).ok()?);
    let (index, start) = match cx.struct_layout(ty) {
        Some(layout) => {
            let index = layout.offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
            (index as u64, layout.offsets[index])
        }
        None => (offset.checked_div(stride(cx, ty)?)?, offset - offset % stride(cx, ty)?),
    };
    let element = cx.element(value, index)?;
    (offset - start + length <= cx.store_size(cx.const_type(element))?.min)
        .then_some((element, (offset - start) as i64))
}

fn from_bytes(cx: &Context, contents: Const, offset: i64, ty: Type, length: u64) -> Option<Const> {
    if ty.is_aggregate() || !(1..=MOST_BYTES).contains(&length) {
        return None;
    }
    let mut bytes = vec![0; length as usize];
    read(cx, contents, offset.checked_neg()?, &mut bytes)?;
    if cx.layout().big_endian {
        bytes.reverse();
    }
    let whole = bytes.iter().map(|&byte| Int::new(8, byte.into())).reduce(|low, high| high.concat(&low))?;
    let bits = cx.int(whole.trunc(cx.bit_size(ty)?.min as u32));
    uniform(cx, bits, ty).or_else(|| coerce(cx, bits, ty))
}

/// Writes the bytes of `value`, placed at `position`, to the part of `window` that they overlap. Padding and undefined
/// bytes are left as they are. Fails on an address.
fn read(cx: &Context, value: Const, position: i64, window: &mut [u8]) -> Option<()> {
    let ty = cx.const_type(value);
    let length = i64::try_from(cx.store_size(ty)?.fixed()?).ok()?;
    let overlap = (-position).max(0)..length.min(window.len() as i64 - position);
    if overlap.is_empty() || cx.is_zero(value) || cx.is_undef_or_poison(value) {
        return Some(());
    }
    let number = cx.as_expr(value).filter(|expr| expr.opcode == Opcode::IntToPtr).map(|expr| expr.operands[0]);
    if let Some(bits) = lanes::bits(cx, number.unwrap_or(value)) {
        for byte in overlap {
            let significance = if cx.layout().big_endian { length - 1 - byte } else { byte };
            window[(position + byte) as usize] = bits.extract(significance as u32 * 8, 8).low_u64() as u8;
        }
        return (bits.width().is_multiple_of(8) && ty != Type::float(FloatFormat::PpcDoubleDouble)).then_some(());
    }
    let mut read_element =
        |index: u64, start: u64| read(cx, cx.element(value, index)?, position + start as i64, window);
    if let Some(layout) = cx.struct_layout(ty) {
        return (0..).zip(&layout.offsets).try_for_each(|(index, &start)| read_element(index, start));
    }
    let stride = stride(cx, ty)?;
    (overlap.start as u64 / stride..(overlap.end as u64).div_ceil(stride)).try_for_each(|i| read_element(i, i * stride))
}
