//! Alias analysis: whether two memory locations overlap, by their addresses and their scopes.
//!
//! Each address is decomposed into a [linear sum](super::address). With the same base, the difference of the sums is
//! tested against the sizes: as a constant, modulo the GCD of its scales, and by the ranges of its variables. With
//! different bases, the objects behind them are compared, through phis and selects.
//!
//! `!tbaa` plays no part here, since it does not show that two accesses are apart. See [`super::mod_ref`].

use std::cell::{OnceCell, RefCell};

use sloyd_ir::{AttrKind, Block, DomTree, Function, GlobalKind, Inst, Md, Opcode, Value, ValueKind};
use smallvec::{SmallVec, smallvec};

use super::address::{LinearAddress, index_width};
use super::captures::CaptureCache;
use super::scopes::scopes_exclude;
use super::{Extent, MemoryLocation};
use crate::{Analyses, Facts, Pointers, Range};

/// How many values are looked at for the objects behind a phi or a select.
const MAX_CHOICES: usize = 12;
const CACHED_ADDRESSES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasResult {
    No,
    May,
    /// They overlap, and the second starts so many bytes after the first.
    Partial(i64),
    /// They start at the same address.
    Must,
}

/// What [`AliasAnalysis`] keeps between queries.
#[derive(Default)]
pub(crate) struct AliasCache {
    /// A direct-mapped cache. An edit may drop a flag that a sum rests on, so each entry names its version of the body.
    addresses: RefCell<Vec<Option<(Value, u64, LinearAddress)>>>,
    pub(super) captures: RefCell<CaptureCache>,
    /// Only a callee that itself returns twice can bring such a call when it is inlined, so this is never forgotten.
    has_second_returns: OnceCell<bool>,
    /// Only a pass on the module changes this.
    is_unsplit_coroutine: OnceCell<bool>,
}

impl AliasCache {
    pub fn start_pass(&mut self) {
        self.captures.get_mut().clear();
    }
}

/// The queries about memory in one function.
#[derive(Clone, Copy)]
pub struct AliasAnalysis<'a> {
    pub function: Function<'a>,
    pub(super) analyses: &'a Analyses,
}

/// One side of a query.
#[derive(Clone, Copy)]
struct Side {
    address: LinearAddress,
    extent: Extent,
}

impl<'a> AliasAnalysis<'a> {
    #[inline]
    pub fn new(function: Function<'a>, analyses: &'a Analyses) -> Self {
        Self { function, analyses }
    }

    pub fn has_second_returns(self) -> bool {
        *self.analyses.alias_cache.has_second_returns.get_or_init(|| self.function.has_second_returns())
    }

    pub(super) fn is_unsplit_coroutine(self) -> bool {
        *self
            .analyses
            .alias_cache
            .is_unsplit_coroutine
            .get_or_init(|| self.function.has_attr(AttrKind::PresplitCoroutine))
    }

    pub(super) fn dominators(self) -> Option<&'a DomTree> {
        if !self.analyses.has_current_flow(self.function.body) {
            return None;
        }
        Some(self.analyses.dominators(self.function.body))
    }

    /// The location as it compares with accesses on the far side of an edge into a block that heads a cycle.
    pub fn across_cycle(self, location: MemoryLocation, header: Block) -> MemoryLocation {
        MemoryLocation { invariant_in: Some(self.block_above(location.invariant_in, header)), ..location }
    }

    /// For two forms of one location, one that is right wherever either is.
    pub(super) fn weaker(self, a: MemoryLocation, b: MemoryLocation) -> MemoryLocation {
        let mut weaker = a;
        if (a.scopes, a.excluded_scopes) != (b.scopes, b.excluded_scopes) {
            weaker.scopes = Md::NULL;
            weaker.excluded_scopes = Md::NULL;
        }
        weaker.invariant_in = match (a.invariant_in, b.invariant_in, self.dominators()) {
            (Some(first), Some(second), Some(dominators)) => Some(dominators.common_dominator(first, second)),
            (first, second, _) => first.or(second),
        };
        weaker
    }

    /// The deepest block that dominates `known` and strictly dominates `block`, or else the entry.
    fn block_above(self, known: Option<Block>, block: Block) -> Block {
        let entry = self.function.entry();
        let Some(dominators) = self.dominators() else { return entry };
        let above = dominators.idom(block).unwrap_or(entry);
        known.map_or(above, |known| dominators.common_dominator(known, above))
    }

    /// Whether an SSA value is the same at the location's access and at those that it is compared with.
    pub fn is_same_across(self, value: Value, location: &MemoryLocation) -> bool {
        self.is_invariant(value, location.invariant_in)
    }

    fn is_invariant(self, value: Value, invariant_in: Option<Block>) -> bool {
        let (Some(inst), Some(block)) = (value.as_inst(), invariant_in) else { return true };
        let home = self.function.block_of(inst);
        home == self.function.entry() || self.dominators().is_some_and(|dominators| dominators.dominates(home, block))
    }

    /// Whether the two overlap. At most one of them may have been taken [across a cycle](Self::across_cycle).
    pub fn alias(self, a: &MemoryLocation, b: &MemoryLocation) -> AliasResult {
        if a.size() == Some(0) || b.size() == Some(0) {
            return AliasResult::No;
        }
        // Most queries are of different objects, and need no arithmetic.
        let one = self.function.underlying_object(a.pointer);
        let other = self.function.underlying_object(b.pointer);
        let is_alloca = |object| self.function.as_op(object, Opcode::Alloca).is_some();
        if one != other
            && (is_alloca(one) && (is_alloca(other) || other.as_arg().is_some())
                || is_alloca(other) && one.as_arg().is_some())
        {
            return AliasResult::No;
        }
        let result = self.alias_sides(self.side(a), self.side(b), a.invariant_in.or(b.invariant_in), true);
        if result == AliasResult::May && scopes_exclude(self.function.cx, a, b) { AliasResult::No } else { result }
    }

    pub fn may_alias(self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        self.alias(a, b) != AliasResult::No
    }

    /// How many bytes after the start of `a` that of `b` lies, if that is a constant.
    pub fn distance(self, a: &MemoryLocation, b: &MemoryLocation) -> Option<i64> {
        let (first, second) = (self.side(a).address, self.side(b).address);
        let difference = self.difference(&first, &second, a.invariant_in.or(b.invariant_in))?;
        let width = index_width(self.function, first.base)?;
        if !difference.terms().is_empty() {
            return None;
        }
        Some(sign_extend(difference.offset, width))
    }

    /// The value that the address is based on, as far as address arithmetic shows.
    pub fn underlying_object(self, pointer: Value) -> Value {
        let object = self.function.underlying_object(pointer);
        // That walk is bounded, and may have stopped short.
        if self.function.as_op(object, Opcode::GetElementPtr).is_none() {
            return object;
        }
        self.function.underlying_object(self.decompose(object).base)
    }

    fn side(self, location: &MemoryLocation) -> Side {
        let mut address = self.decompose(location.pointer);
        address.add_constant(location.offset, 1);
        Side { address, extent: location.extent }
    }

    fn decompose(self, pointer: Value) -> LinearAddress {
        let function = self.function;
        let Some(gep) = function.as_op(pointer, Opcode::GetElementPtr) else {
            return LinearAddress::of(function, pointer);
        };
        let mut cache = self.analyses.alias_cache.addresses.borrow_mut();
        if cache.is_empty() {
            cache.resize(CACHED_ADDRESSES, None);
        }
        let entry = &mut cache[gep.index() % CACHED_ADDRESSES];
        match *entry {
            Some((known, version, address)) if known == pointer && version == function.version() => address,
            _ => entry.insert((pointer, function.version(), LinearAddress::of(function, pointer))).2,
        }
    }

    /// `b - a`, if they have the same base.
    fn difference(self, a: &LinearAddress, b: &LinearAddress, invariant_in: Option<Block>) -> Option<LinearAddress> {
        if a.base != b.base || !self.is_invariant(a.base, invariant_in) {
            return None;
        }
        let is_shared = |variable: Value| b.terms().iter().any(|other| other.variable == variable);
        if a.terms().iter().any(|term| is_shared(term.variable) && !self.is_invariant(term.variable, invariant_in)) {
            return None;
        }
        b.plus(a, -1)
    }

    fn alias_sides(self, a: Side, b: Side, invariant_in: Option<Block>, may_split: bool) -> AliasResult {
        if a.address.base == b.address.base {
            if a.extent == Extent::Anywhere || b.extent == Extent::Anywhere {
                return AliasResult::May;
            }
            if let Some(difference) = self.difference(&a.address, &b.address, invariant_in) {
                return self.alias_at_distance(&difference, a.extent, b.extent);
            }
            if !self.is_invariant(a.address.base, invariant_in) {
                return AliasResult::May;
            }
            // The variables differ between the two iterations, so each side can be anywhere on its own grid.
            let steps = a.address.terms().iter().chain(b.address.terms()).map(|term| term.scale);
            let is_exact = a.address.is_exact && b.address.is_exact;
            let offset = i128::from(b.address.offset) - i128::from(a.address.offset);
            let is_apart = self.grids_are_apart(a.address.base, steps, is_exact, offset, [a.extent, b.extent]);
            return if is_apart { AliasResult::No } else { AliasResult::May };
        }
        let one = self.function.underlying_object(a.address.base);
        let other = self.function.underlying_object(b.address.base);
        if one == other {
            return AliasResult::May;
        }
        if self.are_distinct_objects(one, other)
            || self.is_too_small(one, b.extent)
            || self.is_too_small(other, a.extent)
        {
            return AliasResult::No;
        }
        if may_split && (self.is_choice(one) || self.is_choice(other)) && self.choices_are_apart(a, b, invariant_in) {
            return AliasResult::No;
        }
        AliasResult::May
    }

    /// Where the second location starts `difference` after the first.
    fn alias_at_distance(self, difference: &LinearAddress, first: Extent, second: Extent) -> AliasResult {
        let Some(width) = index_width(self.function, difference.base) else { return AliasResult::May };
        // No object fills half of the address space.
        let half = 1_i128 << (width - 1);
        let length = |extent: Extent| extent.limit().map_or(half, |size| half.min(size.into()));
        let misses = |least: i128, most: i128| least >= length(first) || most <= -length(second);
        if difference.terms().is_empty() {
            return match sign_extend(difference.offset, width) {
                0 => AliasResult::Must,
                distance if misses(distance.into(), distance.into()) => AliasResult::No,
                distance if matches!((first, second), (Extent::Bytes(_), Extent::Bytes(_))) => {
                    AliasResult::Partial(distance)
                }
                _ => AliasResult::May,
            };
        }
        let steps = difference.terms().iter().map(|term| term.scale);
        if self.grids_are_apart(difference.base, steps, difference.is_exact, difference.offset.into(), [first, second])
        {
            return AliasResult::No;
        }
        match self.bounds(difference) {
            Some((least, most)) if (difference.is_exact || -half <= least && most < half) && misses(least, most) => {
                AliasResult::No
            }
            _ => AliasResult::May,
        }
    }

    /// The GCD test: whether the two miss each other whatever multiples of the steps are added to their distance.
    fn grids_are_apart(
        self,
        base: Value,
        steps: impl Iterator<Item = i64>,
        is_exact: bool,
        distance: i128,
        extents: [Extent; 2],
    ) -> bool {
        let ([Some(first), Some(second)], Some(width)) = (extents.map(Extent::limit), index_width(self.function, base))
        else {
            return false;
        };
        // Where the sum may wrap, only the powers of two in its steps survive.
        let modulus =
            steps.fold(if is_exact { 0 } else { 1 << width }, |all, step| gcd(all, step.unsigned_abs().into()));
        if modulus == 0 {
            return false;
        }
        let residue = distance.rem_euclid(modulus);
        residue >= first.into() && modulus - residue >= second.into()
    }

    /// The least and the greatest value of a sum, without its base.
    fn bounds(self, sum: &LinearAddress) -> Option<(i128, i128)> {
        let facts = Facts::new(self.function, self.analyses);
        let mut least = i128::from(sum.offset);
        let mut most = least;
        for term in sum.terms() {
            let range: Range = facts.bounds(term.variable, &facts.known_bits(term.variable), term.is_signed);
            let (low, high) = range.bounds(term.is_signed);
            let ends = [low, high].map(|end| {
                let number = if term.is_signed { end.sext(128) } else { end.zext(128) };
                number.low_u128() as i128 * i128::from(term.scale)
            });
            least = least.checked_add(ends[0].min(ends[1]))?;
            most = most.checked_add(ends[0].max(ends[1]))?;
        }
        Some((least, most))
    }

    /// For two different values.
    fn are_distinct_objects(self, one: Value, other: Value) -> bool {
        let function = self.function;
        let excludes = |object: Value, pointer: Value| {
            if !is_function_local(function, object) {
                return false;
            }
            match pointer.kind() {
                ValueKind::Inst(source) => {
                    is_escape_source(function, source) && !self.is_captured_before(object, source)
                }
                // An address that is a number may be that of a `noalias` parameter's object, but is not based on it.
                ValueKind::Const(constant) => function.cx.as_expr(constant).is_none() || !self.is_captured(object),
                _ => true,
            }
        };
        is_identified_object(function, one) && is_identified_object(function, other)
            || is_null(function, one)
            || is_null(function, other)
            || excludes(one, other)
            || excludes(other, one)
    }

    /// Whether an access of this extent cannot lie in the object.
    fn is_too_small(self, object: Value, extent: Extent) -> bool {
        let (Extent::Bytes(needed), Some(size)) = (extent, self.function.object_size(object)) else { return false };
        // A load may be widened up to its object's alignment.
        self.function.stated_align(object).round_up(size) < needed
    }

    fn is_choice(self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| matches!(self.function[inst].opcode, Opcode::Phi | Opcode::Select))
    }

    /// The objects that a pointer may be based on, through phis and selects; none if there are too many.
    pub fn underlying_objects(self, pointer: Value) -> Option<SmallVec<[Value; 4]>> {
        let mut seen: SmallVec<[Value; MAX_CHOICES]> = smallvec![self.function.underlying_object(pointer)];
        let mut objects = SmallVec::new();
        let mut visited = 0;
        while let Some(&value) = seen.get(visited) {
            visited += 1;
            if !self.is_choice(value) {
                objects.push(value);
                continue;
            }
            for &option in self.options(value.as_inst()?) {
                let object = self.function.underlying_object(option);
                if !seen.contains(&object) {
                    if seen.len() == MAX_CHOICES {
                        return None;
                    }
                    seen.push(object);
                }
            }
        }
        Some(objects)
    }

    fn options(self, choice: Inst) -> &'a [Value] {
        &self.function.body.operands(choice)[usize::from(self.function[choice].opcode == Opcode::Select)..]
    }

    fn choices_are_apart(self, a: Side, b: Side, invariant_in: Option<Block>) -> bool {
        let Some(ones) = self.underlying_objects(a.address.base) else { return false };
        let Some(others) = self.underlying_objects(b.address.base) else { return false };
        if !ones.iter().any(|object| others.contains(object)) {
            return ones.iter().all(|&one| others.iter().all(|&other| self.are_distinct_objects(one, other)));
        }
        self.options_are_apart(a, b, invariant_in) || self.options_are_apart(b, a, invariant_in)
    }

    /// Whether the base of `a` is a choice, and `a` misses `b` with each of its options.
    fn options_are_apart(self, a: Side, b: Side, invariant_in: Option<Block>) -> bool {
        let function = self.function;
        let Some(choice) = a.address.base.as_inst().filter(|&inst| self.is_choice(inst.into())) else { return false };
        let with_base =
            |side: Side, base: Value| Some(Side { address: self.decompose(base).plus(&side.address, 1)?, ..side });
        // Two selects on one condition choose alike.
        let twin = function.as_op(b.address.base, Opcode::Select).filter(|&twin| {
            let condition = function.operand(twin, 0);
            function[choice].opcode == Opcode::Select
                && function.operand(choice, 0) == condition
                && self.is_invariant(condition, invariant_in)
        });
        let mut invariant_in = invariant_in;
        if function[choice].opcode == Opcode::Phi {
            // What a phi takes may be of an earlier iteration, and so cannot be added to what is of this one.
            if !a.address.terms().is_empty() {
                return false;
            }
            invariant_in = Some(self.block_above(invariant_in, function.block_of(choice)));
        }
        let options = self.options(choice);
        options.len() <= MAX_CHOICES
            && options.iter().enumerate().all(|(position, &option)| {
                let other = twin.map_or(Some(b), |twin| with_base(b, self.options(twin)[position]));
                let sides = with_base(a, option).zip(other);
                sides.is_some_and(|(a, b)| self.alias_sides(a, b, invariant_in, false) == AliasResult::No)
            })
    }
}

fn sign_extend(number: i64, width: u32) -> i64 {
    number << (64 - width) >> (64 - width)
}

fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn is_null(function: Function<'_>, object: Value) -> bool {
    object.as_const().is_some_and(|constant| {
        let space = function.cx.const_type(constant).address_space();
        function.cx.is_zero(constant) && space.is_some_and(|space| !function.null_is_valid(space))
    })
}

/// Whether the pointer that an instruction gives can be based on a local object only if that has been captured.
fn is_escape_source(function: Function<'_>, inst: Inst) -> bool {
    match function[inst].opcode {
        Opcode::Load | Opcode::IntToPtr | Opcode::ExtractValue => true,
        opcode => opcode.is_call() && function.without_cast(inst.into()).is_none(),
    }
}

/// Whether only pointers that are based on this value reach its object, until it is captured.
pub(super) fn is_function_local(function: Function<'_>, object: Value) -> bool {
    match object.kind() {
        ValueKind::Inst(inst) => {
            function[inst].opcode == Opcode::Alloca
                || function.call(inst).is_some_and(|call| call.has_result_attr(AttrKind::NoAlias))
        }
        ValueKind::Arg(arg) => {
            let attrs = function.header().attrs.param(arg.index());
            function.cx.has_attr(attrs, AttrKind::NoAlias) || function.cx.has_attr(attrs, AttrKind::ByVal)
        }
        _ => false,
    }
}

/// Whether `object` is the start of an allocation that no other such value is the start of.
pub fn is_identified_object(function: Function<'_>, object: Value) -> bool {
    match object.as_const() {
        Some(constant) => {
            let global = function.cx.as_global(constant).map(|id| function.cx.global(id));
            global.is_some_and(|global| matches!(global.kind, GlobalKind::Variable(_)))
        }
        None => is_function_local(function, object),
    }
}

/// Whether the memory at a pointer does not change while the function runs.
pub fn points_to_constant_memory(function: Function<'_>, pointer: Value) -> bool {
    let cx = function.cx;
    match function.underlying_object(pointer).kind() {
        ValueKind::Arg(arg) => {
            let attrs = function.header().attrs.param(arg.index());
            cx.has_attr(attrs, AttrKind::NoAlias) && cx.has_attr(attrs, AttrKind::ReadOnly)
        }
        ValueKind::Const(address) => {
            cx.as_global(address).and_then(|id| cx.global(id).as_variable()).is_some_and(|variable| variable.constant)
        }
        _ => false,
    }
}
