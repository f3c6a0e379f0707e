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
    /// An alloca of its own.
    Memory,
    /// Nothing reads it, or nothing writes it.
    Unused,
}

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

/// The partitions in order, unless there would be too much to rewrite.
pub fn partition(function: Function<'_>, slices: &[Slice], size: u64) -> Option<Vec<Partition>> {
    /// A copy that spans many partitions becomes as many accesses.
    const FREE_WORK: usize = 1 << 14;
    let mut partitions: Vec<Partition> = Vec::new();
    let mut touching: Vec<&Slice> = Vec::new();
    let mut waiting = slices.iter().peekable();
    let mut work_left = FREE_WORK + 4 * slices.len();
    for ends in cuts(slices, size).windows(2) {
        let bytes = ends[0]..ends[1];
        touching.retain(|slice| slice.bytes.end > bytes.start);
        let continues = !touching.is_empty();
        work_left = work_left.checked_sub(touching.len())?;
        while let Some(slice) = waiting.next_if(|slice| slice.bytes.start < bytes.end) {
            touching.push(slice);
        }
        let storage = storage(&PartitionSlices { function, bytes: &bytes, slices: &touching });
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

fn storage(partition: &PartitionSlices<'_>) -> Storage {
    let slices = partition.slices;
    if slices.iter().any(|slice| slice.is_fixed) {
        Storage::Memory
    } else if slices.iter().all(|slice| slice.writes()) || !slices.iter().any(|slice| slice.writes()) {
        Storage::Unused
    } else {
        partition.value_type().map_or(Storage::Memory, Storage::Value)
    }
}
