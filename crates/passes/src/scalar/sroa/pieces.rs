//! Where a slot is cut, and what becomes of each piece.

use std::ops::Range;

use sloyd_ir::{Function, Type};

use super::holding::Stretch;
use super::slices::{Kind, Slice};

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

/// The pieces in order, unless the slot, which is of type `ty`, is to stay as it is.
pub fn cut(function: Function<'_>, slices: &[Slice], ty: Type, size: u64) -> Option<Vec<Piece>> {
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
        let fate = fate(&Stretch { function, bytes: &bytes, slices: &touching });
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
    let stays = matches!(pieces[..], [Piece { fate: Fate::Memory, natural_type, .. }]
        if natural_type.is_none() || slices.iter().any(|slice| slice.ty() == Some(ty)));
    (!stays).then_some(pieces)
}

fn fate(stretch: &Stretch<'_>) -> Fate {
    let slices = stretch.slices;
    if slices.iter().any(|slice| slice.is_fixed) {
        Fate::Memory
    } else if slices.iter().all(|slice| slice.writes()) || !slices.iter().any(|slice| slice.writes()) {
        Fate::Nothing
    } else {
        stretch.value_type().map_or(Fate::Memory, Fate::Value)
    }
}
