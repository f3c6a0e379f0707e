//! Scalar evolution (SCEV): integers and pointers as chains of recurrences, after Bachmann, Wang and Zima.
//!
//! The AddRec `{start,+,step}<L>` is `start` in the first iteration of the loop `L`, and grows by `step` in each. The step
//! may itself be an AddRec of `L`:
//!
//! ```text
//! for (i = 0; i < n; i++)      i = {0,+,1}
//!     s += i;                  s = {0,+,{0,+,1}}, which in iteration k is k * (k - 1) / 2
//! ```
//!
//! A SCEV is wrapping arithmetic, and equals its value **unless that value is poison**. An AddRec may carry no-wrap
//! flags. They are part of its identity and come only from the values that it describes, so one induction variable's
//! promise never leaks to another that happens to count alike.

mod algebra;
mod bounds;
mod comparisons;
mod exit_counts;
mod polynomials;
mod predicates;
mod suppose;
mod values;

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sloyd_ir::{Block, Flags, Int, Loop, Loops, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

pub use bounds::Bounds;
pub use comparisons::Point;
pub use exit_counts::ExitCount;
pub use predicates::ScevPredicate;

use crate::Facts;

/// How deep a question recurses.
const MAX_DEPTH: u32 = 24;

/// An expression. Equal handles mean equal expressions; they are numbered in the order in which they were first met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scev(u32);

pub type Scevs = SmallVec<[Scev; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MinMax {
    UMax,
    SMax,
    UMin,
    SMin,
    /// The unsigned minimum, where an operand may be poison if an earlier one is zero.
    SequentialUMin,
}

/// `{start,+,step}<of>`. It is affine if the step is invariant in the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddRec {
    pub start: Scev,
    pub step: Scev,
    pub of: Loop,
    /// The no-wrap flags `nuw` and `nsw`: no step so far has wrapped. Only an affine AddRec has them.
    pub flags: Flags,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScevKind {
    Constant(Int),
    /// `trunc`, `zext` or `sext`.
    Cast(Opcode, Scev),
    Add(Scevs),
    Mul(Scevs),
    UDiv(Scev, Scev),
    AddRec(AddRec),
    MinMax(MinMax, Scevs),
    /// A pointer as an integer, which is based on nothing.
    PtrToInt(Value),
    /// An integer or a pointer of which no more is known. A pointer's SCEV has exactly one pointer among its terms.
    Unknown(Value),
}

/// What is known of a SCEV without walking it.
#[derive(Clone, Copy)]
struct Summary {
    /// Of the SCEV written out, with a shared part counted wherever it occurs.
    size: u32,
    /// Its low 64 bits under two arbitrary choices of all that varies.
    samples: [u64; 2],
    has_pointer: bool,
    has_add_rec: bool,
}

/// What has been worked out about one function.
///
/// [`Analyses`](crate::Analyses) keeps it only while the function is unchanged. A pass that takes it out may go on using
/// it while it adds instructions and replaces values by equal ones, but not once it erases any or changes an edge.
#[derive(Default)]
pub struct ScevCache {
    /// That of the function when the cache was empty.
    pub(crate) version: u64,
    /// With their widths.
    kinds: Vec<(ScevKind, u32)>,
    summaries: Vec<Summary>,
    /// Hashed by their kinds.
    interned: HashTable<Scev>,
    of_value: FxHashMap<Value, Scev>,
    /// The values that have each SCEV, in the order in which they were met.
    values: FxHashMap<Scev, SmallVec<[Value; 2]>>,
    built_variables: Vec<Value>,
    bounds: FxHashMap<Scev, Bounds>,
    /// By the depth of the question too, since a deep one looks less far.
    local_bounds: FxHashMap<(Scev, Point, u32), Bounds>,
    differences: FxHashMap<(Scev, Scev), Scev>,
    conditions: FxHashMap<Point, Arc<[comparisons::Condition]>>,
    comparisons: FxHashMap<(Point, u32), Arc<[comparisons::Comparison]>>,
    exiting_blocks: FxHashMap<Loop, Arc<[Block]>>,
    exit_counts: FxHashMap<(Loop, Block), Option<ExitCount>>,
    /// The AddRecs whose wrapping is being decided, so that the question does not ask itself.
    deciding: FxHashSet<Scev>,
    depth: u32,
}

impl ScevCache {
    pub fn scev<'a>(&'a mut self, facts: Facts<'a>) -> ScalarEvolution<'a> {
        /// Few loops need fewer expressions.
        const USUAL: usize = 56;
        if self.kinds.capacity() == 0 {
            self.kinds = Vec::with_capacity(USUAL);
            self.summaries = Vec::with_capacity(USUAL);
            self.interned = HashTable::with_capacity(2 * USUAL);
            self.of_value.reserve(USUAL);
            self.values.reserve(USUAL);
        }
        ScalarEvolution { cache: self, loops: facts.loops(), facts }
    }

    pub fn kind(&self, expr: Scev) -> &ScevKind {
        &self.kinds[expr.0 as usize].0
    }

    pub fn width(&self, expr: Scev) -> u32 {
        self.kinds[expr.0 as usize].1
    }

    pub fn as_constant(&self, expr: Scev) -> Option<Int> {
        if let ScevKind::Constant(int) = self.kind(expr) { Some(int.clone()) } else { None }
    }

    pub fn as_add_rec(&self, expr: Scev) -> Option<AddRec> {
        if let ScevKind::AddRec(rec) = *self.kind(expr) { Some(rec) } else { None }
    }

    /// An AddRec whose step is invariant in its loop.
    pub fn as_affine(&self, expr: Scev) -> Option<AddRec> {
        self.as_add_rec(expr).filter(|rec| self.as_add_rec(rec.step).is_none_or(|step| step.of != rec.of))
    }

    pub fn as_affine_in(&self, expr: Scev, of: Loop) -> Option<AddRec> {
        self.as_affine(expr).filter(|rec| rec.of == of)
    }

    pub fn is_pointer(&self, expr: Scev) -> bool {
        self.summary(expr).has_pointer
    }

    pub fn has_add_rec(&self, expr: Scev) -> bool {
        self.summary(expr).has_add_rec
    }

    pub fn operands(&self, expr: Scev) -> Scevs {
        match *self.kind(expr) {
            ScevKind::Cast(_, operand) => smallvec![operand],
            ScevKind::UDiv(a, b) | ScevKind::AddRec(AddRec { start: a, step: b, .. }) => smallvec![a, b],
            ScevKind::Add(ref all) | ScevKind::Mul(ref all) | ScevKind::MinMax(_, ref all) => Scevs::from_slice(all),
            ScevKind::Constant(_) | ScevKind::PtrToInt(_) | ScevKind::Unknown(_) => Scevs::new(),
        }
    }

    /// Whether `holds` of the SCEV or of any part of it.
    pub fn any_part(&self, expr: Scev, mut holds: impl FnMut(&ScevKind) -> bool) -> bool {
        if self.summary(expr).size == 1 {
            return holds(self.kind(expr));
        }
        let mut pending = Scevs::from_slice(&[expr]);
        let mut seen = SmallVec::<[Scev; 16]>::new();
        while let Some(part) = pending.pop() {
            if !seen.contains(&part) {
                if holds(self.kind(part)) {
                    return true;
                }
                seen.push(part);
                pending.extend(self.operands(part));
            }
        }
        false
    }

    /// The values met so far that have this SCEV.
    pub fn values_of(&self, expr: Scev) -> &[Value] {
        self.values.get(&expr).map_or(&[], |values| values)
    }

    /// Notes that a new value has been built for a SCEV.
    pub fn record(&mut self, expr: Scev, value: Value) {
        self.values.entry(expr).or_default().push(value);
    }

    /// Notes a phi that has been built for an AddRec, and so is poison only if the AddRec's operands are.
    pub fn record_variable(&mut self, phi: Value) {
        self.built_variables.push(phi);
    }

    pub fn is_built_variable(&self, value: Value) -> bool {
        self.built_variables.contains(&value)
    }

    fn summary(&self, expr: Scev) -> Summary {
        self.summaries[expr.0 as usize]
    }

    /// False if the two differ by more than a constant. Most pairs are told apart so, without building their difference.
    fn may_keep_distance(&self, a: Scev, b: Scev) -> bool {
        self.are_alike(a, b, self.sampled_gap(a, b, 0) ^ self.sampled_gap(a, b, 1))
    }

    fn may_be_equal(&self, a: Scev, b: Scev) -> bool {
        self.are_alike(a, b, self.sampled_gap(a, b, 0))
    }

    fn sampled_gap(&self, a: Scev, b: Scev, at: usize) -> u64 {
        self.summary(a).samples[at].wrapping_sub(self.summary(b).samples[at])
    }

    /// Whether the two have one width, within which `differences` has no bit.
    fn are_alike(&self, a: Scev, b: Scev, differences: u64) -> bool {
        self.width(a) == self.width(b) && differences.trailing_zeros() >= self.width(a).min(64)
    }

    fn sample(&self, expr: Scev, at: usize) -> u64 {
        let of = |part: &Scev| self.summary(*part).samples[at];
        let arbitrary =
            |seed: u64| ((2 * seed + at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20).wrapping_pow(3);
        match self.kind(expr) {
            ScevKind::Constant(int) => int.low_u64(),
            ScevKind::Add(terms) => terms.iter().map(of).fold(0, u64::wrapping_add),
            ScevKind::Mul(factors) => factors.iter().map(of).fold(1, u64::wrapping_mul),
            ScevKind::AddRec(AddRec { start, step, of: repeated, .. }) => {
                of(start).wrapping_add(of(step).wrapping_mul(arbitrary(1 << 32 | repeated.index() as u64)))
            }
            _ => arbitrary(expr.0.into()),
        }
    }
}

/// A [`ScevCache`], with the function as it now is. All questions are put to this.
pub struct ScalarEvolution<'a> {
    cache: &'a mut ScevCache,
    pub facts: Facts<'a>,
    pub loops: &'a Loops,
}

impl std::ops::Deref for ScalarEvolution<'_> {
    type Target = ScevCache;

    fn deref(&self) -> &ScevCache {
        self.cache
    }
}

impl ScalarEvolution<'_> {
    fn intern(&mut self, kind: ScevKind, width: u32) -> Scev {
        let key = (kind, width);
        let ScevCache { kinds, interned, .. } = &mut *self.cache;
        let hash = |expr: &Scev| FxBuildHasher.hash_one(&kinds[expr.0 as usize]);
        let entry = match interned.entry(FxBuildHasher.hash_one(&key), |expr| kinds[expr.0 as usize] == key, hash) {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(entry) => entry,
        };
        let expr = *entry.insert(Scev(kinds.len() as u32)).get();
        kinds.push(key);
        let mut summary = Summary {
            size: 1,
            samples: [self.sample(expr, 0), self.sample(expr, 1)],
            has_pointer: matches!(*self.kind(expr), ScevKind::Unknown(value) if self.facts.function.type_of(value).is_ptr()),
            has_add_rec: self.as_add_rec(expr).is_some(),
        };
        for part in self.operands(expr) {
            let part = self.summary(part);
            summary.size = summary.size.saturating_add(part.size);
            summary.has_pointer |= part.has_pointer;
            summary.has_add_rec |= part.has_add_rec;
        }
        self.cache.summaries.push(summary);
        expr
    }

    /// The width of the SCEVs of a type: an integer's, or that of a pointer that is all address.
    pub fn width_of(&self, ty: Type) -> Option<u32> {
        if let Some(width) = ty.int_width() {
            return Some(width);
        }
        let spec = self.facts.function.cx.layout().pointer(ty.address_space()?);
        if !spec.non_integral && spec.bits == spec.index_bits { Some(spec.bits) } else { None }
    }

    /// Runs a step of a recursive question, unless the recursion has gone far enough.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.cache.depth >= MAX_DEPTH {
            return None;
        }
        self.cache.depth += 1;
        let result = step(self);
        self.cache.depth -= 1;
        result
    }

    /// Whether the SCEV has one value for as long as the loop runs.
    pub fn is_invariant(&self, expr: Scev, of: Loop) -> bool {
        !self.any_part(expr, |node| match *node {
            ScevKind::AddRec(rec) => rec.of == of || !self.loops.encloses(rec.of, of),
            ScevKind::Unknown(value) | ScevKind::PtrToInt(value) => {
                !self.loops.is_invariant(&self.facts.function, of, value)
            }
            _ => false,
        })
    }
}
