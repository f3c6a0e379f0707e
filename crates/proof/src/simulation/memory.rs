//! Memory that is not private: loads look back through the source's events for the one that wrote their bytes.
//!
//! The aliasing rules are the checker's own, and few: distinct objects, disjoint offsets from one pointer, and a read
//! whose type tag excludes that of an earlier write.

use sloyd_ir::{Flags, Inst, MdKind, TypeKind};

use super::constants::ty_of;
use super::events::Action;
use super::facts::Fact;
use super::graph::{FALSE, Id, Kind, Ty, VOID};
use super::promise::Promises;
use super::walk::Frame;
use super::{Proof, Simulation, Stuck, fail};
use crate::machine::{Side, store_size};
use crate::term::Digest;

/// The bytes that an access reaches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub pointer: Id,
    pub size: u64,
    /// That of a read.
    pub tag: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct LoadRecord {
    location: Location,
    align: u64,
    guard: Id,
    state: Id,
    result: Id,
}

enum Overlap {
    None,
    Exact,
    Unknown,
}

impl Simulation<'_, '_> {
    /// `None` if it has none, or if the source's has no model.
    fn tag(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Option<usize>> {
        let function = frame.function;
        let Some(node) = function.attachment(inst, MdKind::TBAA) else { return Ok(None) };
        let Some(tag) = self.tag_readers[self.side as usize].tag(function.cx, node) else {
            return if self.side == Side::Source { Ok(None) } else { fail("this form of `!tbaa`") };
        };
        let index = self.tags.iter().position(|known| *known == tag).unwrap_or(self.tags.len());
        if index == self.tags.len() {
            self.tags.push(tag);
        }
        Ok(Some(index))
    }

    /// The tags of an instruction whose accesses are not known one by one.
    pub(super) fn tags_digest(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Option<u128>> {
        let [whole, fields] = [MdKind::TBAA, MdKind::TBAA_STRUCT].map(|kind| frame.function.attachment(inst, kind));
        match self.tag_readers[self.side as usize].parts(frame.function.cx, whole, fields) {
            Some(parts) => Ok((!parts.is_empty()).then(|| Digest::of(parts))),
            None if self.side == Side::Source => Ok(None),
            None => fail("this form of `!tbaa`"),
        }
    }

    pub(super) fn generalizes(&self, new: Option<usize>, old: Option<usize>) -> bool {
        new.is_none_or(|new| old.is_some_and(|old| self.tags[new].generalizes(&self.tags[old])))
    }

    pub(super) fn are_compatible(&self, a: Option<usize>, b: Option<usize>) -> bool {
        a.zip(b).is_none_or(|(a, b)| self.tags[a].is_compatible_with(&self.tags[b]))
    }

    /// With the alignment.
    fn access(&mut self, frame: &Frame<'_>, inst: Inst, pointer: usize, ty: sloyd_ir::Type) -> Proof<(Location, u64)> {
        let function = frame.function;
        let pointer = self.value(frame, function.operand(inst, pointer))?;
        if self.graph[pointer].ty != Ty::Pointer || function.attachment(inst, MdKind::TBAA_STRUCT).is_some() {
            return fail("such an access");
        }
        let size = store_size(function.cx, ty).map_err(|what| Stuck(what.0))?;
        let align = function.access(inst).map_or(1, |access| access.align.bytes());
        if self.side == Side::Source && size > 0 && self.graph.lineage(pointer).private.is_none() {
            self.note(Fact::Accessed(pointer), self.here.guard);
        }
        Ok((Location { pointer, size, tag: self.tag(frame, inst)? }, align))
    }

    pub(super) fn store_instruction(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Id> {
        let stored = frame.function.operand(inst, 0);
        let (location, align) = self.access(frame, inst, 1, frame.function.type_of(stored))?;
        let value = self.value(frame, stored)?;
        if self.graph.lineage(location.pointer).private.is_some() {
            self.store_private(location, align, value)?;
        } else {
            self.event(Action::Store { size: location.size, align, tag: location.tag }, &[location.pointer, value])?;
        }
        Ok(VOID)
    }

    pub(super) fn load_instruction(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Id> {
        let function = frame.function;
        let (location, align) = self.access(frame, inst, 0, function[inst].ty)?;
        let ty = ty_of(function.cx, function[inst].ty)?;
        let result = if let Some(value) = self.load_constant(location, align, ty) {
            value
        } else if self.graph.lineage(location.pointer).private.is_some() {
            self.load_private(location, align, ty)?
        } else if self.side == Side::Source {
            let (guard, state) = (self.here.guard, self.graph.restrict(self.here.state, self.here.guard));
            let result = self.read(state, location, ty);
            self.loads.push(LoadRecord { location, align, guard, state, result });
            result
        } else {
            self.repeat_load(location, align, ty)?
        };
        self.keep_promises(result, &Promises::default().with_metadata(function, inst))
    }

    /// An integer from a constant array of bytes or integers. Such memory has no type.
    fn load_constant(&mut self, Location { pointer, size, .. }: Location, align: u64, ty: Ty) -> Option<Id> {
        let (base, offset) = self.graph.split_offset(pointer);
        let Kind::Global(index) = self.graph[base].kind else { return None };
        let (side, id) = self.globals[index].key;
        let cx = self.subjects[side as usize].function.cx;
        let mut value = cx.constant_value(cx.global(id)).filter(|_| self.is_within_object(pointer, size, align))?;
        let mut offset = offset;
        while let TypeKind::Array(element, _) = cx.type_kind(cx.const_type(value)) {
            let stride = cx.alloc_size(element)?.fixed().filter(|&stride| stride > 0)?;
            (value, offset) = (cx.element(value, offset / stride)?, offset % stride);
        }
        let number =
            cx.as_int(value).filter(|_| offset == 0 && ty_of(cx, cx.const_type(value)).is_ok_and(|own| own == ty))?;
        Some(self.graph.number(ty, number))
    }

    /// A load of the target is safe, and has the same result, where the source loads the same bytes.
    fn repeat_load(&mut self, location: Location, align: u64, ty: Ty) -> Proof<Id> {
        let (mut rest, mut results) = (self.here.guard, Vec::new());
        let (state, plain) = (self.graph.restrict(self.here.state, rest), self.graph.plain(location.pointer));
        let is_aligned = self.is_within_object(location.pointer, 0, align);
        let mut candidates = Vec::new();
        for index in 0..self.loads.len() {
            let old = self.loads[index];
            if self.graph[old.result].ty == ty
                && (is_aligned || align <= old.align)
                && self.generalizes(location.tag, old.location.tag)
            {
                let is_same_pointer = self.graph.plain(old.location.pointer) == plain;
                let has_same_offset =
                    self.graph.split_offset(old.location.pointer).1 == self.graph.split_offset(plain).1;
                let is_here = old.state == state || is_same_pointer;
                if is_here || has_same_offset {
                    candidates.push((
                        (!is_same_pointer, !is_here, !has_same_offset, old.guard != rest, old.state != state),
                        old,
                    ));
                }
            }
        }
        self.graph.work += self.loads.len() / 16;
        candidates.sort_by_key(|&(rank, _)| rank);
        let near: Vec<_> =
            candidates.iter().filter(|((_, is_far, ..), _)| !is_far).map(|&(_, old)| (old, true)).collect();
        for (old, may_ask) in candidates.into_iter().map(|(_, old)| (old, false)).chain(near) {
            let (pointer, untagged) = (old.location.pointer, Location { tag: None, ..old.location });
            let region = self.graph.and(rest, old.guard);
            let is_same_load = |this: &mut Self| {
                let has_same_address = match may_ask {
                    true => this.refines(pointer, location.pointer, region),
                    false => this.plainly_refines(pointer, location.pointer, region),
                };
                has_same_address
                    && (this.is_unchanged(old.state, state, old.location, region)
                        || this.is_unchanged(state, old.state, untagged, region))
            };
            if region != FALSE && self.attempt(is_same_load) {
                results.push((region, old.result));
                rest = self.graph.minus(rest, region);
            }
            if rest == FALSE {
                break;
            }
        }
        let (base, _) = self.graph.split_offset(location.pointer);
        let is_global = matches!(self.graph[base].kind, Kind::Global(_));
        if rest != FALSE
            && location.tag.is_none()
            && is_global
            && self.is_within_object(location.pointer, location.size, align)
        {
            results.push((rest, self.read(state, location, ty)));
        } else if !self.is_impossible(rest) {
            return fail("a load that the source does not make");
        }
        Ok(if results.is_empty() { self.graph.node(Kind::Poison, ty, &[]) } else { self.graph.merge(&results) })
    }

    /// Whether, under `care`, `later` comes from `earlier` by events that leave some bytes alone, and
    /// that come back.
    fn is_unchanged(&mut self, later: Id, earlier: Id, location: Location, care: Id) -> bool {
        if later == earlier {
            return true;
        }
        for (earlier, region) in self.graph.leaves(earlier, care) {
            let Kind::State(stop) = self.graph[earlier].kind else { return false };
            // The latest first, so that each event is seen once.
            let mut pending = std::collections::BTreeMap::new();
            let mut reached = self.graph.leaves(later, region);
            loop {
                for (state, region) in reached {
                    let Kind::State(event) = self.graph[state].kind else { return false };
                    let known = pending.get(&event).copied().unwrap_or(FALSE);
                    pending.insert(event, self.graph.or(known, region));
                }
                let Some((event, region)) = pending.pop_last() else { break };
                reached = Vec::new();
                if event < stop
                    || event > stop && (self.events[event].action.may_stop() || !self.leaves_alone(event, location))
                {
                    return false;
                }
                if event > stop {
                    reached = self.graph.leaves(self.events[event].previous, region);
                }
            }
        }
        true
    }

    /// The entry of a loop stands for all its earlier iterations, which are known once the source has been walked.
    fn leaves_alone(&mut self, event: usize, location: Location) -> bool {
        if !matches!(self.events[event].action, Action::Enter) {
            return matches!(self.overlap(event, location), Overlap::None);
        }
        if self.side == Side::Source || self.graph.lineage(location.pointer).age >= event {
            return false;
        }
        self.graph.work += (self.events.len() - event) / 4;
        (event + 1..self.events.len()).all(|inner| {
            !self.is_in_loop(self.events[inner].home, event)
                || matches!(self.events[inner].action, Action::Enter | Action::Repeat { .. })
                || matches!(self.overlap(inner, location), Overlap::None)
        })
    }

    fn overlap(&mut self, event: usize, read: Location) -> Overlap {
        let (size, tag) = match &self.events[event].action {
            &Action::Store { size, tag, .. } => (Some(size), tag),
            Action::Lifetime(_) => (None, None),
            Action::Call(shape) if !shape.writes() => return Overlap::None,
            _ => return Overlap::Unknown,
        };
        let [(a, a_offset), (b, b_offset)] = [self.events[event].operands[0], read.pointer].map(|pointer| {
            let plain = self.graph.plain(pointer);
            self.graph.split_offset(plain)
        });
        if let (Some(size), true) = (size, a == b) {
            if (a_offset, size) == (b_offset, read.size) {
                return Overlap::Exact;
            }
            if b_offset.wrapping_sub(a_offset) >= size && a_offset.wrapping_sub(b_offset) >= read.size {
                return Overlap::None;
            }
        }
        if !self.are_compatible(tag, read.tag) || self.are_distinct_objects(a, b) {
            Overlap::None
        } else {
            Overlap::Unknown
        }
    }

    fn are_distinct_objects(&self, a: Id, b: Id) -> bool {
        let [a, b] = [a, b].map(|pointer| &self.graph[self.graph.underlying(pointer)].kind);
        match (a, b) {
            (&Kind::Global(a), &Kind::Global(b)) => {
                a != b && !self.globals[a].may_be_shared && !self.globals[b].may_be_shared
            }
            (Kind::Object(a), Kind::Object(b)) => a != b,
            (Kind::Object(_), Kind::Global(_) | Kind::Argument(_))
            | (Kind::Global(_) | Kind::Argument(_), Kind::Object(_)) => true,
            _ => false,
        }
    }

    /// What a load finds in a state: the value that was stored, or else a load from just after the last event that may
    /// have written there.
    pub(super) fn read(&mut self, state: Id, location: Location, ty: Ty) -> Id {
        let mut state = state;
        while let Kind::State(event) = self.graph[state].kind {
            let stored = self.events[event].operands.get(1).copied();
            match (self.overlap(event, location), stored) {
                (Overlap::None, _) => state = self.events[event].previous,
                (Overlap::Exact, Some(value)) if self.graph[value].ty == ty => return value,
                _ => break,
            }
            self.graph.work += 1;
        }
        let Some(scrutinee) = self.graph.scrutinee(state).filter(|_| !self.graph.is_exhausted()) else {
            return self.graph.node(Kind::Load(location.tag), ty, &[state, location.pointer]);
        };
        if let Some(&known) = self.reads.get(&(state, location, ty)) {
            return known;
        }
        let arms: Vec<_> =
            self.graph.arms(state).into_iter().map(|(start, arm)| (start, self.read(arm, location, ty))).collect();
        let value = self.graph.decide(scrutinee, &arms);
        self.reads.insert((state, location, ty), value);
        value
    }

    /// For a load at the header of a loop that does not write its bytes, what it would have found before the loop.
    pub(super) fn hoisted(&mut self, load: Id) -> Option<Id> {
        let node = self.graph[load].clone();
        let (Kind::Load(tag), &Kind::State(event)) = (&node.kind, &self.graph[*node.operands.first()?].kind) else {
            return None;
        };
        let size = u64::from(node.ty.sort()?.width().div_ceil(8));
        let location = Location { pointer: node.operands[1], size, tag: *tag };
        let is_invariant = matches!(self.events[event].action, Action::Enter) && self.leaves_alone(event, location);
        is_invariant.then(|| self.read(self.events[event].previous, location, node.ty))
    }

    /// Whether so many bytes at a pointer lie in one alloca or global, and are so aligned.
    pub(super) fn is_within_object(&self, pointer: Id, bytes: u64, align: u64) -> bool {
        let (base, offset) = self.graph.split_offset(pointer);
        let (size, known) = match self.graph[base].kind {
            Kind::Global(index) => (self.globals[index].size, self.globals[index].align),
            // One with a limited lifetime may be dead.
            Kind::Object(index) if bytes == 0 || !self.objects[index].starts_dead => {
                (self.objects[index].size, self.objects[index].align)
            }
            _ => return false,
        };
        let is_inside = self.graph[pointer].operands.first().is_none_or(|&inner| self.is_within_object(inner, 0, 1));
        let wraps = matches!(self.graph[pointer].kind, Kind::Step(_, flags) if flags.contains(Flags::NUW))
            && self.graph.as_number(self.graph[pointer].operands[1]).is_some_and(|step| step.is_negative());
        is_inside
            && !wraps
            && offset <= size
            && bytes <= size - offset
            && align <= known
            && offset.is_multiple_of(align)
    }
}
