//! Addresses, which are not known before linking: what can still be said of their offsets, casts and comparisons.

use sloyd_ir::{Const, ConstKind, Context, Flags, GlobalKind, Int, Linkage, Opcode, Predicate, Type};

/// A `getelementptr`, in the canonical form of one step of bytes where its indices are numbers.
pub fn gep(cx: &Context, source: Type, flags: Flags, operands: &[Const], in_range: Option<(Int, Int)>) -> Const {
    let as_written = cx.const_gep(source, flags, operands, in_range.clone());
    flatten(cx, as_written).unwrap_or(as_written)
}

fn flatten(cx: &Context, address: Const) -> Option<Const> {
    let ty = cx.const_type(address);
    let (mut base, mut offset) = step(cx, address)?;
    let outer = cx.as_expr(address)?;
    let (mut flags, mut in_range) = (outer.flags, outer.in_range.clone());
    while let Some((inner_base, inner_offset)) = step(cx, base) {
        let inner = cx.as_expr(base)?;
        if in_range.is_none() {
            in_range = inner.in_range.as_ref().map(|(start, end)| (start.sub(&offset), end.sub(&offset)));
        }
        flags &= inner.flags;
        // Two steps that do not wrap may add up to one that does, unless both stay inside an object.
        flags.set(Flags::NUSW, flags.contains(Flags::INBOUNDS));
        (base, offset) = (inner_base, offset.add(&inner_offset));
    }

    if let Some(number) = number_of(cx, base).filter(|number| number.width() == offset.width()) {
        return Some(cx.const_cast(Opcode::IntToPtr, cx.int(number.add(&offset)), ty));
    }
    if !offset.is_negative() && object_size(cx, base).is_some_and(|size| offset.to_u64().is_some_and(|x| x <= size)) {
        flags |= Flags::INBOUNDS | Flags::NUSW;
    }
    if flags.contains(Flags::NUSW) && !offset.is_negative() {
        flags |= Flags::NUW;
    }
    Some(cx.const_gep(Type::I8, flags, &[base, cx.int(offset)], in_range))
}

/// The base of a scalar `getelementptr` whose indices are numbers, and the bytes that it adds.
fn step(cx: &Context, address: Const) -> Option<(Const, Int)> {
    let expr = cx.as_expr(address)?;
    let (mut ty, width) = (expr.source?, cx.index_type(cx.const_type(address))?.int_width()?);
    let mut offset = Int::zero(width);
    for (position, &operand) in expr.operands[1..].iter().enumerate() {
        let index = cx.as_int(operand)?;
        let outer = ty;
        if position > 0 {
            ty = cx.step_into(outer, operand.into())?;
        }
        offset = offset.add(&match cx.struct_layout(outer).filter(|_| position > 0) {
            Some(layout) => Int::new(width, layout.size.fixed().and(Some(layout.offsets[index.low_u64() as usize]))?),
            None => index
                .sext(width)
                .mul(&Int::new(width, cx.element_stride((position > 0).then_some(outer), ty)?.fixed()?)),
        });
    }
    Some((expr.operands[0], offset))
}

/// A scalar pointer as a base and a number of bytes from it.
pub fn split_offset(cx: &Context, address: Const) -> Option<(Const, Int)> {
    let mut split = (address, Int::zero(cx.index_type(cx.const_type(address))?.int_width()?));
    while let Some((base, offset)) = step(cx, split.0) {
        split = (base, split.1.add(&offset));
    }
    Some(split)
}

/// The size of the variable at this address, if it is sure to exist.
fn object_size(cx: &Context, address: Const) -> Option<u64> {
    let global = cx.global(cx.as_global(address)?);
    global.as_variable().filter(|_| global.linkage != Linkage::ExternWeak)?;
    cx.alloc_size(global.value_type)?.fixed()
}

/// The address of null, or of a pointer made from a number or by stepping from either.
fn number_of(cx: &Context, address: Const) -> Option<Int> {
    let spec = cx.layout().pointer(cx.const_type(address).address_space()?);
    let (base, offset) = split_offset(cx, address)?;
    let start = match cx.const_kind(base) {
        _ if spec.non_integral || spec.bits != spec.index_bits && !offset.is_zero() => return None,
        ConstKind::Zero => Int::zero(spec.bits),
        ConstKind::Expr(expr) if expr.opcode == Opcode::IntToPtr => cx.as_int(expr.operands[0])?.zext(spec.bits),
        _ => return None,
    };
    Some(start.add(&offset.zext(spec.bits)))
}

/// Zero-extends or truncates an integer constant, where the IR can spell that.
fn resize(cx: &Context, value: Const, to: Type) -> Option<Const> {
    match cx.scalar_width(cx.const_type(value))?.cmp(&cx.scalar_width(to)?) {
        std::cmp::Ordering::Less => super::cast(cx, Opcode::ZExt, value, to),
        std::cmp::Ordering::Equal => Some(value),
        std::cmp::Ordering::Greater => super::cast(cx, Opcode::Trunc, value, to),
    }
}

pub fn cast(cx: &Context, opcode: Opcode, value: Const, to: Type) -> Option<Const> {
    if opcode == Opcode::IntToPtr {
        let address = address_in(cx, value)?;
        return (cx.const_type(address) == to).then_some(address);
    }
    let from = cx.const_type(value);
    let number = match cx.as_expr(value)? {
        expr if expr.opcode == Opcode::IntToPtr => resize(cx, expr.operands[0], cx.int_ptr_type(from)?)?,
        _ => cx.int(number_of(cx, value)?),
    };
    resize(cx, number, to)
}

/// The pointer of which this integer holds every bit.
fn address_in(cx: &Context, number: Const) -> Option<Const> {
    let address = cx.as_expr(number).filter(|expr| expr.opcode == Opcode::PtrToInt)?.operands[0];
    let needed = cx.scalar_width(cx.int_ptr_type(cx.const_type(address))?)?;
    (cx.scalar_width(cx.const_type(number))? >= needed).then_some(address)
}

/// An integer that is an address, cut short or not, as a base and an offset of the integer's width.
fn split_number(cx: &Context, number: Const) -> Option<(Const, Int)> {
    let expr = cx.as_expr(number).filter(|expr| matches!(expr.opcode, Opcode::PtrToInt | Opcode::PtrToAddr))?;
    let ((base, offset), width) = (split_offset(cx, expr.operands[0])?, cx.const_type(number).int_width()?);
    (width <= offset.width()).then(|| (base, offset.trunc(width)))
}

/// How many low bits of a global's address are surely zero.
fn aligned_bits(cx: &Context, address: Const) -> Option<u32> {
    let global = cx.global(cx.as_global(address)?);
    let align = match &global.kind {
        GlobalKind::Variable(_) => global.align.or_else(|| cx.abi_align(global.value_type)),
        GlobalKind::Function(_) if cx.layout().function_pointers_follow_function => {
            global.align.max(cx.layout().function_pointer_align)
        }
        GlobalKind::Function(_) => cx.layout().function_pointer_align,
        _ => None,
    };
    Some(align?.log2())
}

/// An integer operation of which an operand is an expression.
pub fn binary(cx: &Context, opcode: Opcode, left: Const, right: Const) -> Option<Const> {
    use Opcode::*;
    if opcode.is_commutative() && cx.as_splat_int(left).is_some() && cx.as_splat_int(right).is_none() {
        return binary(cx, opcode, right, left);
    }
    let ty = cx.const_type(left);
    let low_bits = |mask: &Int| {
        let (base, offset) = split_number(cx, left)?;
        (mask.active_bits() <= aligned_bits(cx, base)?).then(|| cx.int(offset.and(mask)))
    };
    let difference = || {
        let ((a, a_offset), (b, b_offset)) = (split_number(cx, left)?, split_number(cx, right)?);
        (a == b && cx.as_global(a).is_some()).then(|| cx.int(a_offset.sub(&b_offset)))
    };
    let folded = match (opcode, cx.as_splat_int(right)) {
        (Mul | And, Some(zero)) if zero.is_zero() => Some(right),
        (Or | Shl | LShr | AShr, Some(zero)) if zero.is_zero() => Some(left),
        (UDiv | SDiv | URem | SRem, Some(zero)) if zero.is_zero() => Some(cx.poison(ty)),
        (Mul | UDiv | SDiv, Some(one)) if one.is_one() => Some(left),
        (URem | SRem, Some(one)) if one.is_one() => Some(cx.zero(ty)),
        (And | Or, Some(ones)) if ones.is_all_ones() => Some(if opcode == And { left } else { right }),
        (And, Some(mask)) => low_bits(&mask),
        (Sub, None) => difference(),
        _ => None,
    };
    folded.or_else(|| opcode.has_const_expr().then(|| cx.const_binary(opcode, Flags::empty(), left, right)))
}

/// A comparison of scalar pointers, or of integers made from them.
pub fn compare(cx: &Context, predicate: Predicate, left: Const, right: Const) -> Option<bool> {
    if predicate.is_float() {
        return None;
    }
    let (zero, one) = (Int::zero(2), Int::one(2));
    if left == right && super::is_well_defined(cx, left) {
        return Some(zero.compare(predicate, &zero));
    }
    if cx.is_zero(left) && !cx.is_zero(right) {
        return compare(cx, predicate.swapped(), right, left);
    }
    if cx.is_zero(right) && matches!(predicate, Predicate::Uge | Predicate::Ult) {
        return Some(predicate == Predicate::Uge);
    }
    if !cx.const_type(left).is_ptr() {
        let left = address_in(cx, left).filter(|_| !predicate.is_signed())?;
        let right = if cx.is_zero(right) { cx.zero(cx.const_type(left)) } else { address_in(cx, right)? };
        return (cx.const_type(left) == cx.const_type(right)).then(|| compare(cx, predicate, left, right))?;
    }
    if let (Some(a), Some(b)) = (number_of(cx, left), number_of(cx, right)) {
        return Some(a.compare(predicate, &b));
    }
    let ((a, a_offset), (b, b_offset)) = (split_offset(cx, left)?, split_offset(cx, right)?);
    match predicate {
        _ if predicate.is_signed() => None,
        _ if a == b && (predicate.is_equality() || is_in_bounds(cx, left) && is_in_bounds(cx, right)) => {
            Some(a_offset.compare(predicate.to_signed(), &b_offset))
        }
        _ if cx.is_zero(right) && is_in_bounds(cx, left) && is_never_null(cx, a) => Some(one.compare(predicate, &zero)),
        Predicate::Eq | Predicate::Ne => {
            let are_labels = [left, right].map(|side| matches!(cx.const_kind(side), ConstKind::BlockAddress(..)));
            let inside = [(a, a_offset), (b, b_offset)].map(|(base, offset)| is_inside_own_object(cx, base, &offset));
            let differ = (inside[0] || are_labels[0]) && (inside[1] || are_labels[1]) && are_labels != [true; 2];
            differ.then_some(predicate == Predicate::Ne)
        }
        _ => None,
    }
}

/// Whether every step on the way to this pointer is `inbounds`.
fn is_in_bounds(cx: &Context, mut address: Const) -> bool {
    while let Some(expr) = cx.as_expr(address).filter(|expr| expr.source.is_some()) {
        if !expr.flags.contains(Flags::INBOUNDS) {
            return false;
        }
        address = expr.operands[0];
    }
    true
}

fn is_never_null(cx: &Context, base: Const) -> bool {
    match cx.const_kind(base) {
        ConstKind::Global(id) => {
            let global = cx.global(id);
            let is_object = matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_));
            is_object && global.address_space == 0 && global.linkage != Linkage::ExternWeak
        }
        kind => matches!(kind, ConstKind::BlockAddress(..)),
    }
}

/// Whether it points at a byte of a global that no other global can share.
fn is_inside_own_object(cx: &Context, base: Const, offset: &Int) -> bool {
    let Some(global) = cx.as_global(base).map(|id| cx.global(id)) else { return false };
    let size = if global.as_function().is_some() { Some(1) } else { object_size(cx, base) };
    let may_merge = cx.is_interposable(global) || global.unnamed_addr == Some(sloyd_ir::UnnamedAddr::Global);
    !may_merge && size.zip(offset.to_u64()).is_some_and(|(size, offset)| offset < size)
}
