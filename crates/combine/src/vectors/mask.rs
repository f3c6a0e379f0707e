//! A shuffle as plain data, the shapes that its mask may have, and splats.

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Intrinsic, Opcode, POISON_LANE, Value};
use smallvec::SmallVec;

use super::{MAX_LANES, constant_lane};

pub type Mask = SmallVec<[u32; 16]>;

/// The lanes that a mask picks, apart from poison.
pub fn picked(mask: &[u32]) -> impl Iterator<Item = u32> + Clone {
    mask.iter().copied().filter(|&lane| lane != POISON_LANE)
}

/// The one lane that a mask picks, apart from poison.
pub fn only_lane(mask: &[u32]) -> Option<u32> {
    let mut lanes = picked(mask);
    lanes.next().filter(|&first| lanes.all(|lane| lane == first))
}

/// Whether lane `i` is poison or `expected(i)`, for each `i`.
pub fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    mask.iter().zip(0..).all(|(&picked, lane)| picked == POISON_LANE || picked == expected(lane))
}

/// A `shufflevector`, which need not exist. The mask of a scalable one is all zeros or all poison.
#[derive(Clone, PartialEq, Eq)]
pub struct Shuffle {
    pub sources: [Value; 2],
    pub mask: Mask,
    /// The lanes of each source.
    pub count: u32,
}

impl Shuffle {
    pub fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let inst = function.as_op(value, Opcode::ShuffleVector)?;
        let sources = [function.operand(inst, 0), function.operand(inst, 1)];
        let mask = function.indices(inst);
        let count = function.cx.lanes(function.type_of(sources[0]))?.count;
        if count.max(mask.len() as u32) > MAX_LANES {
            return None;
        }
        Some(Self { sources, mask: mask.into(), count })
    }

    pub fn fixed(function: Function<'_>, value: Value) -> Option<Self> {
        let found = Self::of(function, value)?;
        if function.type_of(value).is_fixed_vector() { Some(found) } else { None }
    }

    /// One whose second source is poison.
    pub fn unary(function: Function<'_>, value: Value) -> Option<Self> {
        Self::of(function, value).filter(|shuffle| function.is_poison(shuffle.sources[1]))
    }

    /// The source, and the lane of it, that a lane of the result is; none if it is poison.
    pub fn origin(&self, lane: u32) -> Option<(Value, u32)> {
        let picked = Some(self.mask[lane as usize]).filter(|&picked| picked != POISON_LANE)?;
        Some((self.sources[usize::from(picked >= self.count)], picked % self.count))
    }

    pub fn len(&self) -> u32 {
        self.mask.len() as u32
    }

    pub fn has_poison(&self) -> bool {
        self.mask.contains(&POISON_LANE)
    }

    pub fn reads(&self, source: usize) -> bool {
        picked(&self.mask).any(|lane| usize::from(lane >= self.count) == source)
    }

    /// Whether it reads both sources and leaves each lane in its place, as a `select` does.
    pub fn is_blend(&self) -> bool {
        let stays = |(&picked, lane): (&u32, u32)| picked == POISON_LANE || picked % self.count == lane;
        self.len() == self.count && self.reads(0) && self.reads(1) && self.mask.iter().zip(0..).all(stays)
    }

    /// Whether it is the leading lanes of its first source.
    pub fn is_front(&self) -> bool {
        self.len() < self.count && follows(&self.mask, |lane| lane)
    }

    /// Whether it is its first source, and then poison.
    pub fn is_padding(&self) -> bool {
        self.len() > self.count && !self.reads(1) && follows(&self.mask, |lane| lane)
    }

    #[must_use]
    pub fn commuted(&self) -> Self {
        let flip = |&lane: &u32| if lane == POISON_LANE { lane } else { (lane + self.count) % (2 * self.count) };
        let sources = [self.sources[1], self.sources[0]];
        Self { sources, mask: self.mask.iter().map(flip).collect(), count: self.count }
    }
}

/// Whether all lanes of a vector are equal. With `lane`, a shuffle must have spread that one.
pub fn is_splat(function: Function<'_>, vector: Value, lane: Option<u32>) -> bool {
    splat_within(function, vector, lane, 6)
}

fn splat_within(function: Function<'_>, vector: Value, lane: Option<u32>, depth: u32) -> bool {
    if let Some(shuffle) = Shuffle::of(function, vector) {
        return !shuffle.has_poison() && only_lane(&shuffle.mask).is_some_and(|only| lane.is_none_or(|l| l == only));
    }
    let Some(inst) = vector.as_inst() else {
        return vector.as_const().and_then(|constant| function.cx.splat_value(constant)).is_some();
    };
    let is_uniform =
        |&operand: &Value| !function.type_of(operand).is_vector() || splat_within(function, operand, lane, depth - 1);
    (function[inst].opcode.is_binary() || function[inst].opcode == Opcode::Select)
        && depth > 0
        && function.operands(inst).iter().all(is_uniform)
}

/// The scalar that is in every lane of a vector.
pub fn splat_scalar(function: Function<'_>, vector: Value) -> Option<Value> {
    if let Some(constant) = vector.as_const() {
        return function.cx.splat_value(constant).map(Value::from);
    }
    let shuffle = Shuffle::of(function, vector).filter(|shuffle| !shuffle.has_poison())?;
    let insert = function.as_op(shuffle.sources[0], Opcode::InsertElement)?;
    if only_lane(&shuffle.mask)? != constant_lane(function, insert)? {
        return None;
    }
    Some(function.operand(insert, 1))
}

/// The `x` of `llvm.vector.reverse(x)`.
pub fn unreversed(function: Function<'_>, value: Value) -> Option<Value> {
    let (Intrinsic::VectorReverse, &[vector]) = function.as_intrinsic(value)? else { return None };
    Some(vector)
}
