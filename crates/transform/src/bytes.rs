//! Values as the bytes that they are in memory: converting them, and taking parts of them.

use sloyd_ir::{Align, Attr, Const, Context, Editor, Flags, Inst, Int, Intrinsic, Opcode, POISON_LANE, Type, Value};
use sloyd_semantics::fold;

/// The size of a type all of whose bits in memory are its own, so that it can be read as an integer.
pub fn plain_size(cx: &Context, ty: Type) -> Option<u64> {
    let scalar = cx.scalar_type(ty);
    let is_number = match scalar.address_space() {
        Some(space) => !cx.layout().pointer(space).non_integral,
        None => scalar.is_int() || scalar.is_float(),
    };
    if !is_number {
        return None;
    }
    cx.bit_size(ty)?.fixed().filter(|bits| bits.is_multiple_of(8)).map(|bits| bits / 8)
}

pub fn int_of_size(bytes: u64) -> Type {
    Type::int(8 * bytes as u32)
}

/// Whether a value of one type that is stored and then loaded as the other can be had by [`convert`].
pub fn is_convertible(cx: &Context, from: Type, to: Type) -> bool {
    let are_pointers = cx.scalar_type(from).is_ptr() && cx.scalar_type(to).is_ptr();
    from == to || !are_pointers && plain_size(cx, from).is_some_and(|size| Some(size) == plain_size(cx, to))
}

/// Builds a cast, unless it does nothing or folds.
pub fn cast(editor: &mut Editor<'_>, opcode: Opcode, value: Value, to: Type) -> Value {
    if editor.type_of(value) == to {
        return value;
    }
    let folded = value.as_const().and_then(|constant| fold::cast(editor.cx, opcode, constant, to));
    folded.map_or_else(|| editor.cast(opcode, value, to).into(), Value::from)
}

/// An integer in another width: truncated, or else extended by `extension`.
pub fn resize(editor: &mut Editor<'_>, extension: Opcode, value: Value, to: Type) -> Value {
    let is_narrower = editor.cx.scalar_width(to) < editor.cx.scalar_width(editor.type_of(value));
    cast(editor, if is_narrower { Opcode::Trunc } else { extension }, value, to)
}

/// Builds an operation with no flags, unless it folds.
pub fn binary(editor: &mut Editor<'_>, opcode: Opcode, left: Value, right: Value) -> Value {
    let folded = left.as_const().zip(right.as_const()).and_then(|(a, b)| fold::binary(editor.cx, opcode, a, b));
    folded.map_or_else(|| editor.binary(opcode, Flags::empty(), left, right).into(), Value::from)
}

pub fn convert(editor: &mut Editor<'_>, mut value: Value, to: Type) -> Value {
    let cx = editor.cx;
    let from = editor.type_of(value);
    if let Some(integer) = cx.int_ptr_type(from)
        && from != to
    {
        value = cast(editor, Opcode::PtrToInt, value, integer);
    }
    if let Some(integer) = cx.int_ptr_type(to)
        && from != to
    {
        let address = cast(editor, Opcode::BitCast, value, integer);
        return cast(editor, Opcode::IntToPtr, address, to);
    }
    cast(editor, Opcode::BitCast, value, to)
}

/// By how many bits the bytes at `offset` are shifted in an integer of `whole` bytes.
fn shift(editor: &Editor<'_>, whole: u64, offset: u64, size: u64) -> Option<Value> {
    let bytes = if editor.cx.layout().big_endian { whole - size - offset } else { offset };
    if bytes == 0 {
        return None;
    }
    Some(editor.cx.int_of(int_of_size(whole), 8 * bytes as i64).into())
}

/// What a load of `ty` gives, so many bytes into a stored scalar. Both have a [`plain_size`], or are one type.
pub fn extract(editor: &mut Editor<'_>, stored: Value, offset: u64, ty: Type) -> Value {
    let sizes = plain_size(editor.cx, editor.type_of(stored)).zip(plain_size(editor.cx, ty));
    let Some((whole, size)) = sizes.filter(|(whole, size)| size < whole) else { return convert(editor, stored, ty) };
    let mut bits = convert(editor, stored, int_of_size(whole));
    if let Some(amount) = shift(editor, whole, offset, size) {
        bits = binary(editor, Opcode::LShr, bits, amount);
    }
    let part = cast(editor, Opcode::Trunc, bits, int_of_size(size));
    convert(editor, part, ty)
}

/// A scalar with `part` stored over it, so many bytes in. Both have a [`plain_size`]. It is poison if either is.
pub fn insert(editor: &mut Editor<'_>, stored: Value, offset: u64, part: Value) -> Value {
    let cx = editor.cx;
    let ty = editor.type_of(stored);
    let [whole, size] = [ty, editor.type_of(part)].map(|ty| plain_size(cx, ty).expect("whole bytes"));
    let mask = assemble(editor, whole, &[(offset, cx.int_of(int_of_size(size), -1).into())]);
    let others = binary(editor, Opcode::Xor, mask, cx.int_of(int_of_size(whole), -1).into());
    let old = convert(editor, stored, int_of_size(whole));
    let kept = binary(editor, Opcode::And, old, others);
    let new = convert(editor, part, int_of_size(size));
    let placed = assemble(editor, whole, &[(offset, new)]);
    let bits = binary(editor, Opcode::Or, kept, placed);
    convert(editor, bits, ty)
}

/// The element, or the shorter vector, of type `ty` that starts at a lane of a fixed vector.
pub fn extract_lanes(editor: &mut Editor<'_>, vector: Value, first: u32, ty: Type) -> Value {
    let cx = editor.cx;
    let Some(lanes) = cx.lanes(ty) else {
        return editor.extract_element(vector, cx.int_of(Type::I32, first.into())).into();
    };
    let mask: Vec<u32> = (first..first + lanes.count).collect();
    editor.shuffle(vector, cx.poison(editor.type_of(vector)), &mask).into()
}

/// A fixed vector with an element, or a shorter vector, put in from a lane on.
pub fn insert_lanes(editor: &mut Editor<'_>, vector: Value, first: u32, part: Value) -> Value {
    let cx = editor.cx;
    let ty = editor.type_of(vector);
    let Some((all, some)) = cx.lanes(ty).zip(cx.lanes(editor.type_of(part))) else {
        return editor.insert_element(vector, part, cx.int_of(Type::I32, first.into())).into();
    };
    let source = |lane: u32| lane.checked_sub(first).filter(|&lane| lane < some.count).unwrap_or(POISON_LANE);
    let mask: Vec<u32> = (0..all.count).map(source).collect();
    let unused = cx.poison(editor.type_of(part));
    let widened: Value = match part.as_const() {
        Some(part) => cx.const_shuffle(part, unused, &mask).into(),
        None => editor.shuffle(part, unused, &mask).into(),
    };
    let is_new: Vec<Const> =
        mask.iter().map(|&lane| if lane == POISON_LANE { Const::FALSE } else { Const::TRUE }).collect();
    editor.select(cx.aggregate(cx.with_scalar(ty, Type::I1), &is_new), widened, vector).into()
}

/// The integer of `whole` bytes that has each of these integers at its offset.
pub fn assemble(editor: &mut Editor<'_>, whole: u64, parts: &[(u64, Value)]) -> Value {
    let mut result = None;
    for &(offset, part) in parts {
        let size = plain_size(editor.cx, editor.type_of(part)).expect("whole bytes");
        let mut placed = cast(editor, Opcode::ZExt, part, int_of_size(whole));
        if let Some(amount) = shift(editor, whole, offset, size) {
            placed = binary(editor, Opcode::Shl, placed, amount);
        }
        result = Some(result.map_or(placed, |so_far| binary(editor, Opcode::Or, so_far, placed)));
    }
    result.expect("at least one part")
}

/// What a load of `ty`, which has a [`plain_size`], gives where every byte is `byte`.
pub fn repeat(editor: &mut Editor<'_>, byte: Value, ty: Type) -> Value {
    let cx = editor.cx;
    let size = plain_size(editor.cx, ty).expect("whole bytes");
    let mut bits = cast(editor, Opcode::ZExt, byte, int_of_size(size));
    if size > 1 {
        let ones = Int::from_words(8 * size as u32, &vec![u64::MAX / 0xff; size.div_ceil(8) as usize]);
        bits = binary(editor, Opcode::Mul, bits, cx.int(ones).into());
    }
    convert(editor, bits, ty)
}

/// An address so many bytes further on.
pub fn offset_pointer(editor: &mut Editor<'_>, pointer: Value, bytes: i64, flags: Flags) -> Value {
    if bytes == 0 {
        return pointer;
    }
    let cx = editor.cx;
    let distance = cx.int_of(cx.index_type(editor.type_of(pointer)).expect("a pointer"), bytes);
    match pointer.as_const() {
        Some(address) => fold::gep(cx, Type::I8, flags, &[address, distance], None).into(),
        None => editor.gep(Type::I8, flags, &[pointer, distance.into()]).into(),
    }
}

/// Like [`offset_pointer`], for an address that stays within its object.
pub fn offset_in_bounds(editor: &mut Editor<'_>, pointer: Value, bytes: u64) -> Value {
    offset_pointer(editor, pointer, bytes as i64, Flags::INBOUNDS | Flags::NUSW)
}

/// A `memcpy`, a `memmove` or a `memset` that is not volatile. For a `memset`, the source is the byte.
pub fn build_mem_intrinsic(editor: &mut Editor<'_>, kind: Intrinsic, ends: [(Value, Align); 2], length: Value) -> Inst {
    let cx = editor.cx;
    let call = editor.call_intrinsic(kind, Type::VOID, &[ends[0].0, ends[1].0, length, Const::FALSE.into()]);
    editor.update_call(call, |info| {
        for (index, &(_, align)) in ends.iter().enumerate().take(if kind == Intrinsic::Memset { 1 } else { 2 }) {
            info.attrs.set_param(index, cx.attr_set([Attr::align(align)]));
        }
    });
    call
}

/// A static `alloca` of one `ty`, before `at`.
pub fn build_alloca(editor: &mut Editor<'_>, at: sloyd_ir::Position, pointer: Type, ty: Type, align: Align) -> Inst {
    let one = editor.cx.int_of(Type::I32, 1).into();
    editor.insert(at, Opcode::Alloca, pointer, &[one], Flags::empty(), sloyd_ir::Detail::Alloca(ty, align))
}
