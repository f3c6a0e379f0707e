//! What attributes and metadata promise of a value, in a form that does not depend on the module.

use sloyd_ir::{Attr, AttrKind, AttrSet, Context, Function, Inst, Int, MdKind};

use super::facts::Fact;
use super::graph::{Id, Kind, Ty};
use super::{Proof, Simulation, fail};
use crate::machine::Side;

/// A value that breaks one is poison.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Promise {
    NonNull,
    Aligned(u64),
    /// Half-open, and they may wrap.
    Ranges(Vec<(Int, Int)>),
    NotClass(u64),
}

#[derive(Clone, Debug, Default)]
pub struct Promises {
    pub poisoning: Vec<Promise>,
    /// To break these is undefined behaviour.
    pub is_defined: bool,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
}

impl Promises {
    pub fn of_attributes(cx: &Context, sets: &[AttrSet]) -> Self {
        let mut all = Self::default();
        for attr in sets.iter().flat_map(|&set| cx.attrs(set)) {
            match *attr {
                Attr::Flag(AttrKind::NonNull) => all.poisoning.push(Promise::NonNull),
                Attr::Flag(AttrKind::NoUndef) => all.is_defined = true,
                // With `byval`, it is the copy that is aligned.
                Attr::Int(AttrKind::Align, bytes @ 2..)
                    if !sets.iter().any(|&set| cx.has_attr(set, AttrKind::ByVal)) =>
                {
                    all.poisoning.push(Promise::Aligned(bytes));
                }
                Attr::Int(AttrKind::NoFPClass, classes) => all.poisoning.push(Promise::NotClass(classes)),
                Attr::Range(low, high) => {
                    all.poisoning.push(Promise::Ranges(cx.as_int(low).zip(cx.as_int(high)).into_iter().collect()));
                }
                Attr::Int(AttrKind::Dereferenceable, bytes) => all.dereferenceable = all.dereferenceable.max(bytes),
                Attr::Int(AttrKind::DereferenceableOrNull, bytes) => {
                    all.dereferenceable_or_null = all.dereferenceable_or_null.max(bytes);
                }
                _ => {}
            }
        }
        all
    }

    /// Adds those of an instruction's metadata.
    pub fn with_metadata(mut self, function: Function<'_>, inst: Inst) -> Self {
        let cx = function.cx;
        for (kind, node) in function.attachments(inst) {
            let numbers = || cx.md_fields(node).iter().filter_map(|&field| cx.md_int(field)).collect::<Vec<_>>();
            let bytes = || numbers().first().map_or(0, Int::low_u64);
            match kind {
                MdKind::RANGE => {
                    let ranges = numbers().chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
                    self.poisoning.push(Promise::Ranges(ranges));
                }
                MdKind::NONNULL => self.poisoning.push(Promise::NonNull),
                MdKind::ALIGN => self.poisoning.push(Promise::Aligned(bytes())),
                MdKind::NOUNDEF => self.is_defined = true,
                MdKind::DEREFERENCEABLE => self.dereferenceable = self.dereferenceable.max(bytes()),
                MdKind::DEREFERENCEABLE_OR_NULL => {
                    self.dereferenceable_or_null = self.dereferenceable_or_null.max(bytes());
                }
                _ => {}
            }
        }
        self
    }
}

/// That a value can be read from, where a guard holds.
pub struct Extent {
    pub pointer: Id,
    pub guard: Id,
    pub state: Id,
    pub bytes: [u64; 2],
}

impl Simulation<'_, '_> {
    /// The value under its promises. The source's are noted, and the target's must be shown.
    pub(super) fn keep_promises(&mut self, mut value: Id, promises: &Promises) -> Proof<Id> {
        let (ty, guard, state) = (self.graph[value].ty, self.here.guard, self.here.state);
        // Private objects lie at no address in particular, so what the source says of one is of no use.
        if self.side == Side::Source && self.graph.lineage(value).private.is_some() {
            return Ok(value);
        }
        for promise in &promises.poisoning {
            if !self.is_evident(promise, value) {
                value = self.graph.node(Kind::Promise(promise.clone()), ty, &[value]);
            }
        }
        let bytes = [promises.dereferenceable, promises.dereferenceable_or_null];
        if promises.is_defined {
            self.demand(value)?;
        }
        if bytes == [0; 2] {
            return Ok(value);
        }
        if self.side == Side::Source {
            self.note(Fact::Extent { pointer: value, state, bytes }, guard);
            return Ok(value);
        }
        if self.is_within_object(value, bytes[0].max(bytes[1]), 1) {
            return self.demand(value).map(|()| value);
        }
        let mut rest = guard;
        for index in 0..self.extents.len() {
            let Extent { pointer, guard, state: then, bytes: known } = self.extents[index];
            let region = self.graph.and(rest, guard);
            let is_enough = known[0] >= bytes[0] && known[0].max(known[1]) >= bytes[1];
            if is_enough && self.is_same_state(then, state, region) && self.refines(pointer, value, region) {
                rest = self.graph.minus(rest, region);
            }
        }
        if self.is_impossible(rest) { Ok(value) } else { fail("a pointer that the target calls dereferenceable") }
    }

    /// Whether a promise adds no poison, whatever the path.
    pub(super) fn is_evident(&self, promise: &Promise, value: Id) -> bool {
        let node = &self.graph[value];
        match (promise, &node.kind) {
            (_, Kind::Promise(inner)) => inner == promise || self.is_evident(promise, node.operands[0]),
            (Promise::NonNull, Kind::Object(_) | Kind::Global(_)) => true,
            (Promise::NonNull, Kind::Step(_, flags)) if flags.contains(sloyd_ir::Flags::INBOUNDS) => {
                self.graph.as_number(node.operands[1]).is_some() || self.is_evident(promise, node.operands[0])
            }
            (&Promise::Aligned(bytes), _) if node.ty == Ty::Pointer => self.is_within_object(value, 0, bytes),
            (Promise::Ranges(ranges), Kind::Number(number)) => {
                ranges.iter().any(|(low, high)| number.sub(low).ult(&high.sub(low)))
            }
            _ => false,
        }
    }
}
