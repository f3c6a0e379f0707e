//! How a value of any type is laid out: as a flat list of lanes, and as bytes.

use sloyd_ir::{Context, Type, TypeKind};
use sloyd_semantics::{Bits, Sort};

use super::lane::Lane;
use super::{Modelled, unmodelled};
use crate::term::Term;

const MOST_LANES: usize = 8192;
const MOST_BITS: u32 = 4096;

/// The scalars and vectors in a type, each with its offset in bytes.
pub fn parts(cx: &Context, ty: Type) -> Modelled<Vec<(Type, u64)>> {
    let (mut parts, mut pending) = (Vec::new(), vec![(ty, 0u64)]);
    let mut budget = 4 * MOST_LANES as u64;
    while let Some((ty, offset)) = pending.pop() {
        let count = cx.element_count(ty).unwrap_or(0);
        let Some(left) = budget.checked_sub(count) else { return unmodelled("a very large aggregate") };
        budget = left;
        match cx.type_kind(ty) {
            TypeKind::Void => {}
            TypeKind::Int(width) if width > MOST_BITS => return unmodelled("a very wide integer"),
            TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Ptr(_) => parts.push((ty, offset)),
            TypeKind::Vector(element, lanes) if !lanes.scalable => {
                self::parts(cx, element)?;
                parts.push((ty, offset));
            }
            TypeKind::Vector(..) => return unmodelled("a scalable vector"),
            TypeKind::Array(element, _) => {
                let stride = size(cx, element)?;
                pending
                    .extend((0..count).rev().map(|index| (element, offset.wrapping_add(index.wrapping_mul(stride)))));
            }
            TypeKind::Struct(structure) => {
                let Some(layout) = cx.struct_layout(ty) else { return unmodelled("a struct with no size") };
                let fields = structure.fields.iter().zip(&layout.offsets).rev();
                pending.extend(fields.map(|(&field, start)| (field, offset.wrapping_add(*start))));
            }
            _ => return unmodelled("a token, label, metadata or target type"),
        }
    }
    Ok(parts)
}

/// The scalar type of each lane of a value.
pub fn lane_types(cx: &Context, ty: Type) -> Modelled<Vec<Type>> {
    if ty.is_ptr() || ty.int_width().is_some_and(|width| width <= MOST_BITS) {
        return Ok(vec![ty]);
    }
    let repeat = |(part, _)| std::iter::repeat_n(cx.scalar_type(part), lane_count(cx, part));
    let types: Vec<_> = parts(cx, ty)?.into_iter().flat_map(repeat).collect();
    if types.len() > MOST_LANES { unmodelled("a very large aggregate") } else { Ok(types) }
}

/// The lanes of a scalar or a fixed vector.
pub fn lane_count(cx: &Context, ty: Type) -> usize {
    cx.lanes(ty).map_or(1, |lanes| lanes.count as usize)
}

/// The lanes of the member of an aggregate that `extractvalue` would give.
pub fn member(cx: &Context, mut ty: Type, path: &[u32]) -> Modelled<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        let element = |index: u32| cx.element_type(ty, index.into()).expect("the verifier checked the index");
        for earlier in 0..index {
            start += lane_types(cx, element(earlier))?.len();
        }
        ty = element(index);
    }
    Ok(start..start + lane_types(cx, ty)?.len())
}

/// The sort of the lanes of a scalar or a vector. A pointer counts as an integer.
pub fn sort(cx: &Context, ty: Type) -> Sort {
    let scalar = cx.scalar_type(ty);
    Sort::of(scalar).unwrap_or_else(|| Sort::Int(cx.layout().pointer(scalar.address_space().unwrap_or(0)).bits))
}

/// The distance between the elements of an array of `ty`.
pub fn size(cx: &Context, ty: Type) -> Modelled<u64> {
    cx.alloc_size(ty).and_then(|size| size.fixed()).map_or_else(|| unmodelled("a type of no fixed size"), Ok)
}

pub fn store_size(cx: &Context, ty: Type) -> Modelled<u64> {
    cx.store_size(ty).and_then(|size| size.fixed()).map_or_else(|| unmodelled("a type of no fixed size"), Ok)
}

/// The same bits in lanes of another width, the least significant lane first. A new lane is poison if any of its bits
/// was, and has the provenance of the lowest.
pub fn regroup(lanes: &[Lane], width: u32) -> Vec<Lane> {
    let starts: Vec<_> =
        lanes.iter().scan(0, |end, lane| Some(std::mem::replace(end, *end + lane.bits.width()))).collect();
    let total = lanes.iter().map(|lane| lane.bits.width()).sum::<u32>();
    let lane = |index: u32| {
        let (low, high) = (index * width, (index + 1) * width);
        let first = starts.partition_point(|&start| start <= low) - 1;
        let covered = lanes[first..].iter().zip(&starts[first..]).take_while(|(_, start)| **start < high);
        let pieces = covered.map(|(lane, &start)| {
            let (from, to) = (low.max(start), high.min(start + lane.bits.width()));
            lane.with_bits(Term::slice(&lane.bits, from - start, to - from))
        });
        pieces.reduce(|low, high| low.with_bits(high.bits.concat(&low.bits)).poison_if(&high.poison))
    };
    (0..total / width).filter_map(lane).collect()
}
