//! Where a slot is cut, and what becomes of each piece.

use std::ops::Range;

use sloyd_ir::{Context, Function, Type};

use super::slices::{Kind, Slice};
use crate::edit::{int_of_size, is_convertible, plain_size};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// An SSA value of this type.
    Value(Type),
    /// A slot of its own.
    Memory,
    /// Nothing reads it, or nothing writes it.
    Nothing,
}

pub struct Piece {
    pub bytes: Range<u64>,
    pub fate: Fate,
    /// A type as which all of it is accessed, and which takes no more room.
    pub natural_type: Option<Type>,
}

/// For each of these points, whether one of the slices has bytes on both sides of it.
fn straddled<'s>(points: &[u64], slices: impl Iterator<Item = &'s Slice>) -> Vec<bool> {
    let mut changes = vec![0_i32; points.len() + 1];
    for Slice { bytes, .. } in slices {
        changes[points.partition_point(|&point| point <= bytes.start)] += 1;
        changes[points.partition_point(|&point| point < bytes.end)] -= 1;
    }
    let running = changes.into_iter().scan(0, |open, change| {
        *open += change;
        Some(*open > 0)
    });
    running.collect()
}

/// A slot is cut at the ends of each access. But a stored value is kept whole for those that read a part of it.
fn cuts(slices: &[Slice], size: u64) -> Vec<u64> {
    let ends = |wanted: fn(&Slice) -> bool| {
        let mut points: Vec<u64> = slices
            .iter()
            .filter(|slice| wanted(slice))
            .flat_map(|slice| [slice.bytes.start, slice.bytes.end])
            .chain([0, size])
            .collect();
        points.sort_unstable();
        points.dedup();
        points
    };
    let (points, written) = (ends(|_| true), ends(Slice::writes));
    let inside = |wanted: fn(&Slice) -> bool| straddled(&points, slices.iter().filter(|slice| wanted(slice)));
    let (in_whole, in_store, in_copy) = (
        inside(|slice| !slice.is_divisible()),
        inside(|slice| matches!(slice.kind, Kind::Store(_))),
        inside(|slice| slice.kind == Kind::CopyIn),
    );
    let is_cut = |&index: &usize| {
        !in_whole[index] && (written.binary_search(&points[index]).is_ok() || !in_store[index] || in_copy[index])
    };
    (0..points.len()).filter(is_cut).map(|index| points[index]).collect()
}

/// The pieces in order, unless the slot is to stay as it is.
pub fn cut(function: Function<'_>, slices: &[Slice], size: u64) -> Option<Vec<Piece>> {
    /// A copy that spans many pieces becomes as many accesses.
    const MAX_WORK: usize = 1 << 14;
    let (mut pieces, mut touching, mut waiting, mut work) =
        (Vec::<Piece>::new(), Vec::<&Slice>::new(), slices.iter().peekable(), 0);
    for ends in cuts(slices, size).windows(2) {
        let bytes = ends[0]..ends[1];
        touching.retain(|slice| slice.bytes.end > bytes.start);
        let continues = !touching.is_empty();
        work += touching.len();
        touching.extend(std::iter::from_fn(|| waiting.next_if(|slice| slice.bytes.start < bytes.end)));
        let fate = fate(function.cx, &bytes, &touching);
        match pieces.last_mut() {
            _ if work > MAX_WORK => return None,
            Some(last) if last.fate == fate && (fate == Fate::Nothing || fate == Fate::Memory && continues) => {
                (last.bytes.end, last.natural_type) = (bytes.end, None);
            }
            _ => {
                let mut types = touching.iter().filter(|slice| slice.bytes == bytes).filter_map(|slice| slice.ty());
                let natural_type = types.find(|&ty| {
                    function.cx.alloc_size(ty).and_then(|size| size.fixed()) == Some(bytes.end - bytes.start)
                });
                pieces.push(Piece { bytes, fate, natural_type });
            }
        }
    }
    (pieces.iter().any(|piece| piece.fate != Fate::Memory) || pieces.len() != 1).then_some(pieces)
}

fn fate(cx: &Context, bytes: &Range<u64>, slices: &[&Slice]) -> Fate {
    if slices.iter().any(|slice| slice.is_fixed) {
        Fate::Memory
    } else if slices.iter().all(|slice| slice.writes()) || !slices.iter().any(|slice| slice.writes()) {
        Fate::Nothing
    } else {
        value_type(cx, bytes, slices).filter(|&ty| suits_all(cx, ty, bytes, slices)).map_or(Fate::Memory, Fate::Value)
    }
}

/// The type that keeps the most: a pointer has a provenance, and a vector has poison lane by lane.
fn value_type(cx: &Context, bytes: &Range<u64>, slices: &[&Slice]) -> Option<Type> {
    let rank = |&ty: &Type| (ty.is_ptr(), cx.lanes(ty).map(|lanes| lanes.count), !ty.is_int());
    let exact =
        slices.iter().filter(|slice| slice.bytes == *bytes).filter_map(|slice| slice.ty()).rev().max_by_key(rank);
    let size = bytes.end - bytes.start;
    exact.or_else(|| {
        ((size == 1 || slices.iter().any(|slice| slice.ty().is_some())) && size <= 1 << 10).then(|| int_of_size(size))
    })
}

/// The lane of a vector that a narrower access is of.
pub fn lane(cx: &Context, vector: Type, offset: u64, ty: Type) -> Option<u64> {
    let element = cx.as_vector(vector)?.0;
    let size = plain_size(cx, element)
        .filter(|size| offset.is_multiple_of(*size) && is_convertible(cx, element, ty) && !ty.is_vector())?;
    Some(offset / size)
}

fn suits_all(cx: &Context, ty: Type, bytes: &Range<u64>, slices: &[&Slice]) -> bool {
    let has = |kind| slices.iter().any(|slice| slice.kind == kind);
    let (is_plain, is_copied_in) = (plain_size(cx, ty).is_some(), has(Kind::CopyIn));
    let suits = |slice: &&Slice| {
        let covers = slice.bytes.start <= bytes.start && bytes.end <= slice.bytes.end;
        // A part of a scalar is poison only if all of it is, which a store can make it but a copy need not.
        let may_extract = is_plain && !ty.is_vector() && !is_copied_in;
        match slice.kind {
            Kind::Load(own) | Kind::Store(own) if slice.bytes == *bytes => {
                let lanes = |ty| cx.lanes(ty).map_or(1, |lanes| lanes.count);
                is_convertible(cx, own, ty) && lanes(ty).is_multiple_of(lanes(own))
            }
            Kind::Load(_) | Kind::Store(_) | Kind::Fill if covers => is_plain,
            Kind::Load(own) | Kind::Store(own) if ty.is_vector() => {
                bytes.start <= slice.bytes.start
                    && slice.bytes.end <= bytes.end
                    && lane(cx, ty, slice.bytes.start - bytes.start, own).is_some()
            }
            Kind::Load(own) => may_extract && plain_size(cx, own).is_some(),
            Kind::CopyOut => covers || may_extract,
            Kind::CopyIn => covers,
            Kind::Store(_) | Kind::Fill => false,
        }
    };
    !ty.is_aggregate() && (!is_copied_in || !has(Kind::CopyOut) || ty == Type::I8) && slices.iter().all(suits)
}
