//! The call stack: what the attributes of each running function forbid, and calls that are followed into their callee.
//!
//! Each pointer parameter of each frame has an origin of its own, and remembers the origin of what was passed for it.
//! So a pointer is based on a parameter if that parameter's origin is among the ancestors of the pointer's.

use sloyd_ir::{
    Align, AttrKind, AttrList, AttrSet, Call, Capture, Function, Inst, MemoryEffects, MemoryKind, ModRef, TailKind,
    Type,
};
use sloyd_semantics::Bits;

use super::access::AccessRecord;
use super::allocation::Request;
use super::compute::Operand;
use super::lane::{Lane, UNKNOWN_ORIGIN, block_number, is_local, origin_number};
use super::memory::{Pointer, Storage};
use super::no_alias::ScopeEvent;
use super::promises::has_unmodelled_site_promise;
use super::world::Slot;
use super::{Held, Machine, Modelled, Path, shape, unmodelled};
use crate::term::Term;

/// How many frames of one function may be on the stack. A deeper call is one of an unknown function.
const MOST_RECURSION: usize = 2;

/// One activation of a function.
pub(super) struct Frame<'a> {
    pub function: Function<'a>,
    /// Those of the function, and those of the call.
    attrs: [&'a AttrList; 2],
    /// The position and the origin of each pointer parameter.
    origins: Vec<(usize, u32)>,
    /// The origins from this one on belong to the frames that it calls.
    next_origin: usize,
    /// How many objects, entries of the log, accesses and calls there were when it started.
    pub first_object: usize,
    pub start: usize,
    pub first_access: usize,
    pub first_call: usize,
    is_tail_call: bool,
    /// Whether an `invoke` made it.
    pub has_handler: bool,
    pub scope_events: Vec<ScopeEvent>,
    /// The paths that have returned to the caller. Their only value is the result.
    returned: Option<Path>,
}

impl Frame<'_> {
    pub fn has_attr(&self, kind: AttrKind) -> bool {
        self.attrs.iter().any(|attrs| self.function.cx.has_attr(attrs.function, kind))
    }

    pub fn memory(&self) -> MemoryEffects {
        let [own, site] = self.attrs.map(|attrs| self.function.cx.memory_attr(attrs.function));
        own & site
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn frame(&self) -> &Frame<'a> {
        self.frames.last().expect("a function is running")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    pub(super) fn any_frame_has(&self, kind: AttrKind) -> bool {
        self.frames.iter().any(|frame| frame.has_attr(kind))
    }

    /// A frame that starts now, with no parameters yet.
    pub(super) fn new_frame(&self, function: Function<'a>, attrs: [&'a AttrList; 2]) -> Frame<'a> {
        Frame {
            function,
            attrs,
            origins: Vec::new(),
            next_origin: self.parent_origins.len(),
            first_object: self.out.memory.objects.len(),
            start: self.out.memory.log.len(),
            first_access: self.accesses.len(),
            first_call: self.out.calls.len(),
            is_tail_call: false,
            has_handler: false,
            scope_events: Vec::new(),
            returned: None,
        }
    }

    /// Makes what is passed for a parameter of the innermost frame be based on that parameter.
    pub(super) fn give_origin(&mut self, index: usize, ty: Type, lanes: &mut [Lane]) {
        if !self.function.cx.scalar_type(ty).is_ptr() {
            return;
        }
        for lane in lanes {
            let origin = self.parent_origins.len();
            self.parent_origins.push(std::mem::replace(&mut lane.origin, origin_number(origin as u32)));
            let frame = self.frame_mut();
            frame.origins.push((index, origin as u32));
            frame.next_origin = origin + 1;
        }
    }

    /// Whether enough origins are left for parameters of these types.
    pub(super) fn has_origins_for(&self, types: &[Type]) -> bool {
        let cx = self.function.cx;
        let pointers = types.iter().filter(|&&ty| cx.scalar_type(ty).is_ptr());
        let needed: usize = pointers.map(|&ty| shape::lane_count(cx, ty)).sum();
        self.parent_origins.len() + needed <= UNKNOWN_ORIGIN as usize
    }

    /// An origin as a frame knows it, to which the parameters of its callees mean nothing.
    pub(super) fn origin_in(&self, frame: &Frame<'_>, origin: &Term) -> Term {
        let mut origin = origin.clone();
        for (number, parent) in self.parent_origins.iter().enumerate().skip(frame.next_origin).rev() {
            origin = origin.equals(&origin_number(number as u32)).select(parent, &origin);
        }
        origin
    }

    /// Whether a pointer is based on a parameter whose attributes pass the test.
    pub(super) fn is_from_argument(&self, frame: &Frame<'_>, origin: &Term, test: impl Fn(AttrSet) -> bool) -> Term {
        let passes = |&&(index, _): &&(usize, u32)| frame.attrs.iter().any(|attrs| test(attrs.param(index)));
        let chosen: Vec<_> = frame.origins.iter().filter(passes).collect();
        if chosen.is_empty() {
            return Term::truth(false);
        }
        let origin = self.origin_in(frame, origin);
        Term::any(chosen.into_iter().map(|&(_, number)| origin.equals(&origin_number(number))))
    }

    /// Whether a pointer's provenance must not outlive the frame, through the result or else in any other way.
    pub(super) fn must_not_capture(&self, frame: &Frame<'_>, origin: &Term, by_result: bool) -> Term {
        self.is_from_argument(frame, origin, |set| {
            let captures = self.function.cx.captures_attr(set);
            !if by_result { captures.result } else { captures.other }.intersects(Capture::PROVENANCE)
        })
    }

    /// Whether the block was allocated while the frame ran.
    pub(super) fn is_own_block(&self, frame: &Frame<'_>, block: &Term) -> Term {
        if std::ptr::eq(frame, &self.frames[0]) {
            return is_local(block);
        }
        let objects = &self.out.memory.objects[frame.first_object..];
        Term::any(objects.iter().map(|object| block.equals(&block_number(object.number))))
    }

    /// Whether the block is on the stack of the innermost frame.
    pub(super) fn is_in_frame(&self, block: &Term) -> Term {
        self.is_own_block(self.frame(), block).and_then(|| self.out.memory.is_heap(block).not())
    }

    /// Whether a frame's `memory`, or `readonly` or `writeonly` on a parameter, does not cover the access.
    pub(super) fn is_outside_effects(&self, frame: &Frame<'_>, pointer: &Pointer, writes: bool) -> Term {
        let cx = self.function.cx;
        let only_other = if writes { AttrKind::ReadOnly } else { AttrKind::WriteOnly };
        let by_parameter = self.is_from_argument(frame, &pointer.origin, |set| cx.has_attr(set, only_other));
        if frame.memory() == MemoryEffects::UNKNOWN {
            return by_parameter;
        }
        let denies = |location| {
            let access: ModRef = frame.memory().at(location);
            Term::truth(if writes { !access.writes() } else { !access.reads() })
        };
        let arguments = denies(MemoryKind::Arguments);
        let mut other = denies(MemoryKind::Other);
        if denies(MemoryKind::Errno).is_false() && self.out.memory.object(&pointer.block).is_none() {
            other = other.and(&Term::function("holds errno", 1, &[&pointer.block]).not());
        }
        let is_unknown = self.origin_in(frame, &pointer.origin).equals(&origin_number(UNKNOWN_ORIGIN));
        let outer = is_unknown.select(&arguments.and(&other), &other);
        let outer = outer.and_then(|| self.is_own_block(frame, &pointer.block).not());
        self.is_from_argument(frame, &pointer.origin, |_| true).select(&arguments, &outer).or(&by_parameter)
    }

    /// Whether no access at all may go through the pointer: by `readnone`, or into the stack that a tail call has left.
    pub(super) fn is_untouchable(&self, pointer: &Pointer) -> Term {
        let is_read_none = |set| self.function.cx.has_attr(set, AttrKind::ReadNone);
        let mut cases: Vec<_> =
            self.frames.iter().map(|frame| self.is_from_argument(frame, &pointer.origin, is_read_none)).collect();
        for (caller, callee) in self.frames.iter().zip(&self.frames[1..]).filter(|(_, callee)| callee.is_tail_call) {
            let objects = &self.out.memory.objects[caller.first_object..callee.first_object];
            let stack = objects.iter().filter(|object| matches!(object.storage, Storage::Stack | Storage::Argument));
            cases.extend(stack.map(|object| pointer.block.equals(&block_number(object.number))));
        }
        Term::any(cases)
    }

    /// Whether the attributes of some running function, or of its parameters, rule the access out.
    pub(super) fn is_forbidden(&self, pointer: &Pointer, writes: bool) -> Term {
        let outside = self.frames.iter().map(|frame| self.is_outside_effects(frame, pointer, writes));
        Term::any(outside).or(&self.is_untouchable(pointer))
    }

    /// The body that a call is followed into, if there is one.
    pub(super) fn callee_to_enter(&self, call: &Call<'_>) -> Option<Function<'a>> {
        let callee = self.world.subjects[self.side as usize].followed_callee(call)?;
        let depth = self.frames.iter().filter(|frame| frame.function.id == callee.id).count();
        (depth < MOST_RECURSION).then_some(callee)
    }

    /// Runs the callee's body, and goes on with the paths that return.
    pub(super) fn enter(
        &mut self,
        inst: Inst,
        call: &Call<'a>,
        callee: Function<'a>,
        mut arguments: Vec<Operand>,
        has_handler: bool,
    ) -> Modelled<Vec<Lane>> {
        let cx = self.function.cx;
        let result_types = shape::lane_types(cx, self.function[inst].ty)?;
        if !self.has_origins_for(&callee.signature().params) {
            return unmodelled("following so many calls");
        }
        self.ignore_aliasing_metadata(inst);
        if has_unmodelled_site_promise(cx, call) {
            self.ignore_promise("an attribute of a call");
        }
        if let Some(earlier) = self.frames.iter().position(|frame| frame.function.id == callee.id) {
            let forbids_cycle = self.frames[earlier..].iter().any(|frame| frame.has_attr(AttrKind::NoRecurse));
            self.undefined_if(&Term::truth(forbids_cycle));
        }

        let first_object = self.out.memory.objects.len();
        for (index, (ty, lanes)) in arguments.iter_mut().enumerate() {
            let sets = call.param_attrs(index);
            if let Some(pointee) = sets.iter().find_map(|&set| cx.type_attr(set, AttrKind::ByVal)) {
                let align = sets.iter().filter_map(|&set| cx.align_attr(set)).max().or(cx.abi_align(pointee));
                let slot = self.world.copy_slot(self.side, callee, index);
                *lanes = vec![self.copy_argument(slot, (*ty, &lanes[0]), pointee, align.unwrap_or(Align::ONE))?];
            }
        }
        self.frames.push(Frame {
            first_object,
            is_tail_call: matches!(call.info.tail, TailKind::Tail | TailKind::MustTail),
            has_handler,
            ..self.new_frame(callee, [&callee.header().attrs, &call.info.attrs])
        });

        let caller = std::mem::replace(&mut self.function, callee);
        let fault = self.fault.clone();
        let values = std::mem::replace(&mut self.path.values, vec![None; callee.inst_slots() + callee.args().len()]);
        for (arg, (ty, mut lanes)) in callee.args().zip(arguments) {
            self.give_origin(arg.index(), ty, &mut lanes);
            self.define(arg, lanes);
        }
        self.note_flushing();
        let entry = self.path.clone();
        self.run_frame();
        let frame = self.frames.pop().expect("it was pushed");
        self.function = caller;
        self.current = Some(inst);
        self.fault = fault;

        self.path = frame.returned.unwrap_or(Path { is_running: Term::truth(false), values: vec![None], ..entry });
        Ok(match &std::mem::replace(&mut self.path.values, values)[0] {
            Some(result) => result.lanes.clone(),
            None => result_types.into_iter().map(|ty| Lane::poison(shape::sort(cx, ty).width())).collect(),
        })
    }

    /// Ends this path in a callee.
    pub(super) fn return_to_caller(&mut self, result: &[Lane]) {
        let path = Path { values: vec![Held::new(result.to_vec())], ..self.path.clone() };
        let frame = self.frame_mut();
        frame.returned = Some(match frame.returned.take() {
            Some(others) => others.merge(&path),
            None => path,
        });
    }

    /// Makes the copy that a `byval` parameter points to.
    fn copy_argument(&mut self, slot: Slot, (ty, lane): (Type, &Lane), pointee: Type, align: Align) -> Modelled<Lane> {
        let always = Term::truth(true);
        let from = self.pointer(lane, ty)?;
        let size = self.object_size(shape::size(self.function.cx, pointee)?, from.address.width())?;
        if size.is_zero().is_true() {
            return unmodelled("an empty `byval` argument");
        }
        self.check_access(
            AccessRecord { condition: always.clone(), pointer: from.clone(), length: size.clone(), writes: false },
            Align::ONE,
        );
        let copy = self.allocate(Request {
            slot,
            storage: Storage::Argument,
            pointer: ty,
            size: size.clone(),
            align,
            succeeds: always,
            starts_dead: false,
        })?;
        self.copy(&self.pointer(&copy, ty)?, &from, &size)?;
        Ok(copy)
    }
}
