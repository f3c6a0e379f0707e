//! How a value of a legal type is spread over registers: an aggregate as its leaves, and an `i128` as two halves.

use sloyd_ir::{Context, Type, TypeKind};
use smallvec::SmallVec;

use crate::mir::RegClass;

pub const I128: Type = Type::int(128);

/// What one register holds of a value.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ty: Type,
    /// Where it lies when the value is in memory.
    pub offset: u64,
}

/// Whether a value of this type takes exactly one register.
pub fn is_single(ty: Type) -> bool {
    !ty.is_aggregate() && ty != I128 && ty != Type::VOID
}

pub fn class_of(ty: Type) -> RegClass {
    if ty.is_int() || ty.is_ptr() { RegClass::Int } else { RegClass::Float }
}

pub fn parts_of(cx: &Context, ty: Type) -> SmallVec<[Part; 2]> {
    let mut parts = SmallVec::new();
    collect(cx, ty, 0, &mut parts);
    parts
}

fn collect(cx: &Context, ty: Type, offset: u64, parts: &mut SmallVec<[Part; 2]>) {
    if is_single(ty) {
        return parts.push(Part { ty, offset });
    }
    match cx.type_kind(ty) {
        TypeKind::Int(_) => {
            parts.push(Part { ty: Type::I64, offset });
            parts.push(Part { ty: Type::I64, offset: offset + 8 });
        }
        TypeKind::Array(element, length) => {
            let stride = cx.alloc_size(element).map_or(0, |size| size.min);
            for index in 0..if stride == 0 { 0 } else { length } {
                collect(cx, element, offset + index * stride, parts);
            }
        }
        TypeKind::Struct(fields) => {
            let Some(layout) = cx.struct_layout(ty) else { return };
            for (&field, &start) in fields.fields.iter().zip(&layout.offsets) {
                collect(cx, field, offset + start, parts);
            }
        }
        _ => {}
    }
}

pub fn part_count(cx: &Context, ty: Type) -> usize {
    if is_single(ty) {
        return 1;
    }
    match cx.type_kind(ty) {
        TypeKind::Int(_) => 2,
        TypeKind::Array(element, length) => part_count(cx, element) * length as usize,
        TypeKind::Struct(fields) => fields.fields.iter().map(|&field| part_count(cx, field)).sum(),
        _ => 0,
    }
}

/// How many parts of an aggregate come before the member at these indices.
pub fn first_part(cx: &Context, mut ty: Type, indices: &[u32]) -> usize {
    let mut first = 0;
    for &index in indices {
        let member = cx.element_type(ty, index.into()).expect("the indices were verified");
        first += match cx.as_struct(ty) {
            Some(fields) => fields.fields[..index as usize].iter().map(|&field| part_count(cx, field)).sum(),
            None => part_count(cx, member) * index as usize,
        };
        ty = member;
    }
    first
}
