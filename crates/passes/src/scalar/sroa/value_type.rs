//! The type of the value that holds a partition, such that each access sees exactly what it would see in memory.

use std::ops::Range;

use sloyd_ir::{Context, Function, Lanes, Type};
use sloyd_transform::{int_of_size, is_convertible, plain_size};
use smallvec::SmallVec;

use super::scalable;
use super::slices::{Slice, SliceKind};

/// The most bytes of a value that is made up or accessed in parts.
const MAX_SIZE: u64 = 1 << 10;
const MAX_CANDIDATES: usize = 8;

type Types = SmallVec<[Type; MAX_CANDIDATES]>;

/// These bytes of an alloca, and the slices that have any of them.
pub struct PartitionSlices<'a> {
    pub function: Function<'a>,
    pub bytes: &'a Range<u64>,
    pub slices: &'a [&'a Slice],
}

/// The lanes of a vector that are so many bytes at an offset: the number of the first, and their type.
pub fn lanes_at(cx: &Context, vector: Type, offset: u64, size: u64) -> Option<(u32, Type)> {
    let element = cx.as_vector(vector)?.0;
    let lane = plain_size(cx, element).filter(|&lane| offset.is_multiple_of(lane) && size.is_multiple_of(lane))?;
    let ty = if size == lane { element } else { cx.vector_type(element, Lanes::fixed((size / lane) as u32)) };
    Some(((offset / lane) as u32, ty))
}

fn distinct(types: impl Iterator<Item = Type>) -> Types {
    let mut found = Types::new();
    for ty in types {
        if found.len() < MAX_CANDIDATES && !found.contains(&ty) {
            found.push(ty);
        }
    }
    found
}

impl PartitionSlices<'_> {
    pub fn value_type(&self) -> Option<Type> {
        self.candidates().into_iter().find(|&held| {
            !held.is_aggregate()
                && self.slices.iter().all(|slice| self.can_reach(held, slice))
                && self.keeps_poison(held)
                && self.keeps_provenance(held)
        })
    }

    /// The integer that can hold these bytes once they are frozen. No pointer is made of it, since alias analysis would
    /// not know what that is based on.
    pub fn frozen_type(&self) -> Option<Type> {
        let cx = self.function.cx;
        let can_reach = |slice: &&Slice| match slice.kind {
            SliceKind::CopyIn => self.overlap(slice).1.is_power_of_two(),
            SliceKind::Load(ty) if cx.scalar_type(ty).is_ptr() => false,
            _ => slice.ty.is_none_or(|ty| plain_size(cx, ty).is_some()),
        };
        (matches!(self.size(), 2 | 4 | 8) && self.slices.iter().all(can_reach)).then(|| int_of_size(self.size()))
    }

    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// The offset and the number of the bytes that a slice has here.
    fn overlap(&self, slice: &Slice) -> (u64, u64) {
        let start = slice.bytes.start.max(self.bytes.start);
        (start - self.bytes.start, slice.bytes.end.min(self.bytes.end) - start)
    }

    /// The best first: pointers, vectors from the fewest lanes up, floats, integers.
    fn candidates(&self) -> Types {
        let cx = self.function.cx;
        let size = self.size();
        let whole = || self.slices.iter().filter(|slice| slice.bytes == *self.bytes).filter_map(|slice| slice.ty);
        let mut types = distinct(whole().filter(|ty| !ty.is_scalable_vector()));
        let pointers: Types = types.iter().copied().filter(|&ty| cx.scalar_type(ty).is_ptr()).collect();
        self.add_other_lanes(&mut types);
        types.sort_by_key(|ty| {
            (!pointers.contains(ty), cx.lanes(*ty).map_or(u32::MAX, |lanes| lanes.count), ty.is_int())
        });
        if let Some(scalable) = whole().find(|ty| ty.is_scalable_vector()) {
            types.extend(scalable::fixed_form(self.function, scalable));
        }
        if types.is_empty() && size <= MAX_SIZE && (size == 1 || self.slices.iter().any(|slice| slice.ty.is_some())) {
            types.push(int_of_size(size));
        }
        types
    }

    /// A vector may also be seen as one of the scalars that are accessed in it. Lanes of mixed kinds become integers.
    fn add_other_lanes(&self, types: &mut Types) {
        let cx = self.function.cx;
        let size = self.size();
        let Some(element) = types.iter().find_map(|&ty| Some(cx.as_vector(ty)?.0)) else { return };
        let scalars = self.slices.iter().filter_map(|slice| slice.ty).filter(|ty| !ty.is_vector());
        types.extend(distinct(scalars).into_iter().filter_map(|scalar| {
            let lane = plain_size(cx, scalar).filter(|&lane| lane < size && size.is_multiple_of(lane))?;
            let is_new = scalar != element && (scalar.is_ptr() || Some(lane) != plain_size(cx, element));
            if !is_new {
                return None;
            }
            Some(cx.vector_type(scalar, Lanes::fixed((size / lane) as u32)))
        }));
        if types.iter().any(|&ty| ty.is_vector() && cx.scalar_type(ty) != element) {
            for ty in types.iter_mut().filter(|ty| ty.is_vector() && cx.scalar_type(**ty).is_float()) {
                *ty = cx.with_scalar(*ty, int_of_size(plain_size(cx, cx.scalar_type(*ty)).expect("a float")));
            }
        }
    }

    /// Whether there are instructions that do to a value what the slice does to memory.
    fn can_reach(&self, held: Type, slice: &Slice) -> bool {
        let cx = self.function.cx;
        let (offset, size) = self.overlap(slice);
        let part = if size == self.size() {
            Some(held)
        } else if held.is_vector() {
            if self.size() > MAX_SIZE {
                return false;
            }
            lanes_at(cx, held, offset, size).map(|(_, ty)| ty)
        } else if slice.writes() {
            // To write a part would mix its poison with the rest.
            None
        } else {
            plain_size(cx, held).map(|_| int_of_size(size))
        };
        part.is_some_and(|part| match slice.kind {
            SliceKind::CopyIn | SliceKind::CopyOut => true,
            SliceKind::Load(own) | SliceKind::Store(own) if own.is_scalable_vector() => {
                scalable::is_convertible(self.function, own, part)
            }
            SliceKind::Load(own) | SliceKind::Store(own) if size == slice.bytes.end - slice.bytes.start => {
                is_convertible(cx, own, part)
            }
            _ => plain_size(cx, part).is_some(),
        })
    }

    /// Memory is poison byte by byte, and a value lane by lane. That makes no difference if no write poisons only a
    /// part of a lane, or if no read could tell.
    fn keeps_poison(&self, held: Type) -> bool {
        let cx = self.function.cx;
        let lane_bits = |ty: Type| cx.bit_size(cx.as_vector(ty)?.0)?.fixed();
        let lane = lane_bits(held).unwrap_or(8 * self.size());
        let has_whole_lanes = |slice: &&Slice| {
            let is_copy = matches!(slice.kind, SliceKind::CopyIn | SliceKind::CopyOut);
            let unit = slice.ty.and_then(lane_bits).unwrap_or(if is_copy { 8 } else { 8 * self.overlap(slice).1 });
            unit.is_multiple_of(lane)
        };
        [true, false]
            .into_iter()
            .any(|writes| self.slices.iter().filter(|slice| slice.writes() == writes).all(has_whole_lanes))
    }

    /// A pointer that may go in and come out again must be held as one. A copy may be of pointers of any kind.
    fn keeps_provenance(&self, held: Type) -> bool {
        let cx = self.function.cx;
        let has = |kind| self.slices.iter().any(|slice| slice.kind == kind);
        let is_copied_in = has(SliceKind::CopyIn);
        let is_copied_out = has(SliceKind::CopyOut);
        let others = |writes: bool| {
            let types = self.slices.iter().filter(|slice| slice.writes() == writes).filter_map(|slice| slice.ty);
            distinct(types.map(|ty| cx.scalar_type(ty)).filter(|&ty| ty.is_ptr() && ty != cx.scalar_type(held)))
        };
        let (stored, loaded) = (others(true), others(false));
        (!is_copied_in || loaded.is_empty())
            && (!is_copied_out || stored.is_empty())
            && (!is_copied_in || !is_copied_out || held == Type::I8)
            && stored.len().max(loaded.len()) < MAX_CANDIDATES
            && !stored.iter().any(|ty| loaded.contains(ty))
    }
}
