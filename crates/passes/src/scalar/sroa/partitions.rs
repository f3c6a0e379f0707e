//! Partitions: where an alloca is cut, and how each part is then stored.
//!
//! ```text
//! slices       [ i32 ][ i32 ]      [   double   ]
//!              [            memset              ]
//! partitions   [ i32 ][ i32 ][ -- ][   double   ]
//! ```

use std::ops::Range;

use sloyd_ir::{Function, Type};

use super::slices::{Slice, SliceKind};
use super::value_type::PartitionSlices;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// An SSA value of this type.
    Value(Type),
    /// An SSA value of this integer type, which is never poison in part: what is put into it is frozen if it might be.
    Frozen(Type),
    /// An alloca of its own.
    Memory,
    /// Nothing reads it, or nothing writes it.
    Unused,
}

/// Whether bytes that are poison may be frozen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exactness {
    Exact,
    Frozen,
}

/// The most bytes of an alloca that is held in frozen words. More of them would only be spilled.
const MAX_FROZEN_SIZE: u64 = 64;

pub struct Partition {
    pub bytes: Range<u64>,
    pub storage: Storage,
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

/// An alloca is cut at the ends of each access. But a stored value is kept whole for those that read a part of it.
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
    let points = ends(|_| true);
    let written = ends(Slice::writes);
    let inside = |wanted: fn(&Slice) -> bool| straddled(&points, slices.iter().filter(|slice| wanted(slice)));
    let in_whole = inside(|slice| !slice.is_splittable());
    let in_store = inside(|slice| matches!(slice.kind, SliceKind::Store(_)));
    let in_copy = inside(|slice| slice.kind == SliceKind::CopyIn);
    let is_cut = |&index: &usize| {
        !in_whole[index] && (written.binary_search(&points[index]).is_ok() || !in_store[index] || in_copy[index])
    };
    (0..points.len()).filter(is_cut).map(|index| points[index]).collect()
}

/// Cuts at each word, as far as no access must stay whole. A word that is copied in is at most halved, since each of
/// its parts would take a load and a register.
fn cut_into_words(points: &[u64], slices: &[Slice], word: u64) -> Vec<u64> {
    let size = points[points.len() - 1];
    let straddles = |slice: &Slice, point: u64| slice.bytes.start < point && point < slice.bytes.end;
    let mut cuts = vec![0];
    for start in (0..size).step_by(word as usize) {
        let end = size.min(start + word);
        let inner: Vec<u64> = points.iter().copied().filter(|&point| start < point && point < end).collect();
        let is_copied =
            |&point: &u64| slices.iter().any(|slice| slice.kind == SliceKind::CopyIn && straddles(slice, point));
        if inner == [start.midpoint(end)] || !inner.iter().any(is_copied) {
            cuts.extend(inner);
        }
        if !slices.iter().any(|slice| !slice.is_splittable() && straddles(slice, end)) {
            cuts.push(end);
        }
    }
    cuts
}

/// Whether a part that stays in memory is not made of whole registers.
pub fn leaves_ragged_memory(partitions: &[Partition]) -> bool {
    partitions.iter().any(|Partition { bytes, storage, .. }| {
        *storage == Storage::Memory && !(bytes.start.is_multiple_of(4) && bytes.end.is_multiple_of(4))
    })
}

/// A vector of bytes is what freezing one alloca leaves in the next. It would be kept in a vector register.
pub fn is_better_frozen(function: Function<'_>, storage: Storage) -> bool {
    match storage {
        Storage::Value(ty) => {
            function.cx.as_vector(ty).is_some_and(|(lane, lanes)| lane == Type::I8 && lanes.count <= 8)
        }
        _ => storage == Storage::Memory,
    }
}

pub fn has_memory(partitions: &[Partition]) -> bool {
    partitions.iter().any(|partition| partition.storage == Storage::Memory)
}

/// The partitions of a small alloca, if with frozen words none of them is left in memory.
pub fn frozen(function: Function<'_>, slices: &[Slice], size: u64) -> Option<Vec<Partition>> {
    // Copied bytes may be a pointer, which must then survive being an integer.
    if size > MAX_FROZEN_SIZE
        || size == 0
        || slices.iter().any(|slice| slice.is_fixed)
        || function.cx.layout().has_non_integral_pointers()
    {
        return None;
    }
    partition(function, slices, size, Exactness::Frozen).filter(|partitions| !has_memory(partitions))
}

/// The partitions in order, unless there would be too much to rewrite.
pub fn partition(function: Function<'_>, slices: &[Slice], size: u64, exactness: Exactness) -> Option<Vec<Partition>> {
    /// A copy that spans many partitions becomes as many accesses.
    const FREE_WORK: usize = 1 << 14;
    let mut partitions: Vec<Partition> = Vec::new();
    let mut touching: Vec<&Slice> = Vec::new();
    let mut waiting = slices.iter().peekable();
    let mut work_left = FREE_WORK + 4 * slices.len();
    let mut points = cuts(slices, size);
    if exactness == Exactness::Frozen {
        points = cut_into_words(&points, slices, (function.cx.layout().pointer(0).bits / 8).clamp(1, 8).into());
    }
    for ends in points.windows(2) {
        let bytes = ends[0]..ends[1];
        touching.retain(|slice| slice.bytes.end > bytes.start);
        let continues = !touching.is_empty();
        work_left = work_left.checked_sub(touching.len())?;
        while let Some(slice) = waiting.next_if(|slice| slice.bytes.start < bytes.end) {
            touching.push(slice);
        }
        let storage = storage(&PartitionSlices { function, bytes: &bytes, slices: &touching }, exactness);
        if let Some(last) = partitions.last_mut()
            && last.storage == storage
            && (storage == Storage::Unused || storage == Storage::Memory && continues)
        {
            last.bytes.end = bytes.end;
            last.natural_type = None;
            continue;
        }
        let fills_it =
            |&ty: &Type| function.cx.alloc_size(ty).and_then(|size| size.fixed()) == Some(bytes.end - bytes.start);
        let natural_type =
            touching.iter().filter(|slice| slice.bytes == bytes).filter_map(|slice| slice.ty).find(fills_it);
        partitions.push(Partition { bytes, storage, natural_type });
    }
    Some(partitions)
}

/// Whether an alloca of type `ty` would come out as it is.
pub fn is_unchanged(partitions: &[Partition], slices: &[Slice], ty: Type) -> bool {
    let [Partition { storage: Storage::Memory, natural_type, .. }] = partitions else { return false };
    natural_type.is_none() || slices.iter().any(|slice| slice.ty == Some(ty))
}

/// The positions of the partitions that have any of these bytes.
pub fn overlapping(partitions: &[Partition], bytes: &Range<u64>) -> Range<usize> {
    let first = partitions.partition_point(|partition| partition.bytes.end <= bytes.start);
    first..partitions.partition_point(|partition| partition.bytes.start < bytes.end)
}

fn storage(partition: &PartitionSlices<'_>, exactness: Exactness) -> Storage {
    let slices = partition.slices;
    if slices.iter().any(|slice| slice.is_fixed) {
        Storage::Memory
    } else if slices.iter().all(|slice| slice.writes()) || !slices.iter().any(|slice| slice.writes()) {
        Storage::Unused
    } else {
        let exact = partition.value_type().map_or(Storage::Memory, Storage::Value);
        if exactness == Exactness::Frozen && is_better_frozen(partition.function, exact) {
            return partition.frozen_type().map_or(exact, Storage::Frozen);
        }
        exact
    }
}
