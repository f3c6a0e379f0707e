//! What a call of an unknown function does.
//!
//! A call with side effects is an event that the target must repeat, in order, with arguments and visible memory that
//! refine the source's. So all that it does can be a function of its position alone. What any other call does is a
//! function of its callee, its arguments and the memory that it may read. Either way that is the call's *identity*.
//!
//! A callee may do anything, and its attributes make some of that undefined behaviour.

use sloyd_ir::{AttrKind, Call, Capture, MemoryKind, ModRef, TailKind, Type};
use sloyd_semantics::Bits;

use super::chooser::INPUT;
use super::compute::Operand;
use super::lane::{Lane, Mismatch, UNKNOWN_ORIGIN, origin_number};
use super::memory::{Entry, Memory, Region};
use super::promises::Contract;
use super::{Exit, Forbids, Machine, Modelled, shape};
use crate::term::{Digest, Term};

pub const IDENTITY_BITS: u32 = 16;

pub struct CallRecord {
    /// For people.
    pub name: String,
    pub happens: Term,
    pub has_effects: bool,
    /// Whether a transformation may move or drop it on grounds that are not modelled.
    pub is_movable: bool,
    pub identity: Term,
    /// Equal for calls of one kind and type.
    signature: u128,
    callee: Term,
    version: Term,
    pub arguments: Vec<Lane>,
    contract: Contract,
    /// The moment just before it, and the memory that it or an exception handler may then read.
    pub time: usize,
    pub readable: Region,
}

impl CallRecord {
    /// Whether a target's call, with these `arguments`, fails to refine this one. Memory is left to the caller.
    pub fn mismatch(&self, target: &Self, arguments: &[Lane]) -> Mismatch {
        if self.signature != target.signature || !self.contract.implies_effects(&target.contract) {
            return Mismatch::certain(Term::truth(true));
        }
        let rest = Mismatch {
            certain: self.callee.differs(&target.callee),
            doubtful: Term::truth(!self.contract.implies_rest(&target.contract)),
        };
        Mismatch::any(
            self.arguments.iter().zip(arguments).map(|(own, theirs)| own.mismatch(theirs, false)).chain([rest]),
        )
    }
}

/// Something whose behaviour is unknown.
pub(super) struct Event<'a> {
    pub name: String,
    /// What is done, where `callee` does not say.
    pub kind: String,
    pub callee: Term,
    pub arguments: Vec<Operand>,
    pub result: Type,
    pub contract: Contract,
    /// With its attributes; `None` for an instruction that is treated as a call.
    pub call: Option<Call<'a>>,
}

impl Event<'_> {
    /// An instruction returns, does not unwind and frees nothing.
    fn has_attr(&self, kind: AttrKind) -> bool {
        self.call.map_or(matches!(kind, AttrKind::NoUnwind | AttrKind::NoFree), |call| call.has_attr(kind))
    }

    /// The memory intrinsics are events only where they are volatile.
    fn may_synchronize(&self) -> bool {
        let intrinsic = self.call.and_then(|call| call.intrinsic());
        let has_means = self.contract.memory != sloyd_ir::MemoryEffects::NONE || self.has_attr(AttrKind::Convergent);
        intrinsic.is_some_and(|intrinsic| intrinsic.name().starts_with("llvm.mem"))
            || has_means && !self.has_attr(AttrKind::NoSync)
    }

    /// Whether it may lead to another call of a function that is running.
    fn may_recurse(&self) -> bool {
        let excuses = [AttrKind::NoRecurse, AttrKind::NoCallback, AttrKind::Speculatable];
        self.call.is_some() && !excuses.into_iter().any(|kind| self.has_attr(kind))
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn event(&mut self, event: Event<'a>, unwinds: Option<&mut Term>) -> Modelled<Vec<Lane>> {
        let record = self.record(&event)?;
        let identity = record.identity.clone();
        let is_speculatable = event.has_attr(AttrKind::Speculatable);
        if !record.has_effects && !is_speculatable {
            self.undefined_if(&Term::function("misbehaves", 1, &[&identity]));
        }
        if let Some(inst) = self.current {
            self.ignore_aliasing_metadata(inst);
        }
        self.check_callee_against_caller(&event, &identity)?;
        if record.has_effects {
            self.clobber(&event, &identity);
        }
        if !is_speculatable {
            self.leave_or_return(&event, &record, unwinds);
        }
        self.out.calls.push(record);
        Ok(self.values_from_call("result", &identity, &shape::lane_types(self.function.cx, event.result)?))
    }

    /// The blocks of the pointer arguments that the callee may access in the given way.
    fn argument_blocks(&self, event: &Event<'_>, test: fn(ModRef) -> bool) -> Vec<Lane> {
        let allowed = event.contract.memory.at(MemoryKind::Arguments);
        let uses = event.arguments.iter().zip(&event.contract.arguments);
        let accessed =
            uses.filter(|(_, usage)| test(if usage.by_value { usage.access } else { usage.access & allowed }));
        let pointers = accessed.filter(|((ty, _), _)| self.function.cx.scalar_type(*ty).is_ptr());
        pointers.flat_map(|((_, lanes), _)| lanes).map(Lane::settled).collect()
    }

    /// The memory that the callee may access in the given way.
    fn region(&self, event: &Event<'_>, test: fn(ModRef) -> bool) -> Region {
        let outer = [MemoryKind::Other, MemoryKind::Errno].into_iter().any(|at| test(event.contract.memory.at(at)));
        let mut blocks = if outer { self.out.memory.escaped() } else { Vec::new() };
        blocks.extend(self.argument_blocks(event, test).into_iter().map(|lane| (lane.block, lane.poison.not())));
        Region { outer, blocks }
    }

    /// Lets the arguments escape, and gives the call its identity.
    fn record(&mut self, event: &Event<'_>) -> Modelled<CallRecord> {
        let (cx, condition) = (self.function.cx, self.path.condition.clone());
        for ((_, lanes), usage) in event.arguments.iter().zip(&event.contract.arguments) {
            for lane in lanes.iter().filter(|_| usage.captures.intersects(Capture::PROVENANCE)).map(Lane::settled) {
                self.out.memory.escape(&condition.and(&lane.poison.not()), &lane.block);
            }
        }
        let lent: Vec<_> = self.argument_blocks(event, ModRef::reads).into_iter().map(|lane| lane.block).collect();
        self.out.memory.spread_escapes(&condition, &lent);

        let types = event.arguments.iter().map(|(ty, _)| *ty).chain([event.result]);
        let shapes = types.map(|ty| {
            shape::lane_types(cx, ty)?;
            // A vector is not passed as its lanes would be.
            let describe = |(part, _)| {
                (shape::sort(cx, part), cx.scalar_type(part).is_ptr(), cx.lanes(part).map(|lanes| lanes.count))
            };
            Ok(shape::parts(cx, ty)?.into_iter().map(describe).collect::<Vec<_>>())
        });
        let has_effects = event.contract.memory.anywhere().writes() || event.has_attr(AttrKind::Convergent);
        let arguments: Vec<_> = event.arguments.iter().flat_map(|(_, lanes)| lanes).cloned().collect();
        let reads =
            event.contract.memory.anywhere().reads() || event.contract.arguments.iter().any(|usage| usage.by_value);
        let is_limited =
            event.contract.memory != sloyd_ir::MemoryEffects::UNKNOWN || event.has_attr(AttrKind::WillReturn);
        let mut record = CallRecord {
            name: event.name.clone(),
            happens: self.reached(),
            has_effects,
            is_movable: is_limited && !event.has_attr(AttrKind::NoReturn),
            identity: self.path.calls.clone(),
            signature: Digest::of((&event.kind, has_effects, shapes.collect::<Modelled<Vec<_>>>()?)),
            callee: event.callee.clone(),
            version: if reads { self.path.version.clone() } else { self.path.version.like(0) },
            arguments: if has_effects { arguments } else { self.out.chooser.pin(&arguments) },
            contract: event.contract.clone(),
            time: self.out.memory.log.len(),
            readable: self.region(event, ModRef::reads),
        };
        if !has_effects {
            record.identity = self.identity_of_pure(&record);
        }
        Ok(record)
    }

    /// A target's call that refines one of the source's may be taken to do the same.
    fn identity_of_pure(&mut self, call: &CallRecord) -> Term {
        let changed = call.version.is_zero().not();
        self.caveat(&changed, Forbids::Refutation, format!("which memory {} reads is not modelled", call.name));
        let arguments = call.arguments.iter().flat_map(|lane| [&lane.bits, &lane.poison, &lane.block]);
        let key: Vec<_> = [&call.callee, &call.version].into_iter().chain(arguments).collect();
        let name = format!("call {:x}", Digest::of((call.signature, &call.contract)));
        // The top bit tells it from a position in the sequence of events.
        let own = Term::truth(true).concat(&Term::function(&name, IDENTITY_BITS - 1, &key));
        self.source_calls.iter().filter(|source| !source.has_effects).fold(own, |otherwise, source| {
            let differs = source.mismatch(call, &call.arguments).either();
            let same_memory =
                || Term::truth(!source.contract.memory.anywhere().reads()).or(&source.version.equals(&call.version));
            differs.not().and_then(|| same_memory().and(&source.happens)).select(&source.identity, &otherwise)
        })
    }

    /// What the callee does, the caller does too, and the caller's attributes may forbid it.
    fn check_callee_against_caller(&mut self, event: &Event<'_>, identity: &Term) -> Modelled<()> {
        let does = |what: String| Term::function(&what, 1, &[identity]);
        let allowed = self.frames.iter().fold(sloyd_ir::MemoryEffects::UNKNOWN, |all, frame| all & frame.memory());
        let mut breaches = Vec::new();
        for (verb, test) in [("reads", ModRef::reads as fn(ModRef) -> bool), ("writes", ModRef::writes)] {
            for &at in MemoryKind::ALL.iter().filter(|&&at| at != MemoryKind::Arguments) {
                if test(event.contract.memory.at(at)) && !test(allowed.at(at)) {
                    breaches.push(does(format!("{verb} {at:?}")));
                }
            }
            for (index, lane) in self.argument_blocks(event, test).into_iter().enumerate() {
                let is_forbidden =
                    self.is_forbidden(&self.pointer(&lane.with_bits(lane.bits.zext(64)), Type::PTR)?, verb == "writes");
                breaches.push(is_forbidden.and_then(|| does(format!("{verb} argument {index}"))));
            }
        }
        if self.any_frame_has(AttrKind::NoSync) && event.may_synchronize() {
            breaches.push(does("synchronizes".into()));
        }
        if self.any_frame_has(AttrKind::NoRecurse) && event.may_recurse() {
            breaches.push(does("calls back".into()));
        }
        let is_breach = Term::any(breaches);
        // What the source's call says of its callee stays true where the target no longer says it.
        let described_otherwise = self.source_calls.iter().filter(|source| source.contract != event.contract);
        let is_excused = is_breach.and_then(|| {
            Term::any(described_otherwise.map(|source| source.identity.equals(identity).and(&source.happens)))
        });
        self.caveat(&is_excused, Forbids::Refutation, "the attributes that a call has lost are not modelled");
        self.undefined_if(&is_breach);
        for (index, ((_, lanes), usage)) in event.arguments.iter().zip(&event.contract.arguments).enumerate() {
            for lane in lanes.iter().filter(|_| usage.captures.intersects(Capture::PROVENANCE)).map(Lane::settled) {
                let forbidding = self.frames.iter().map(|frame| self.must_not_capture(frame, &lane.origin, false));
                let is_forbidden = Term::any(forbidding).and(&lane.poison.not());
                self.caveat(
                    &is_forbidden,
                    Forbids::Refutation,
                    "whether a callee captures an argument is not modelled",
                );
                self.undefined_if(&is_forbidden.and_then(|| does(format!("captures argument {index}"))));
            }
        }
        if event.call.is_some_and(|call| matches!(call.info.tail, TailKind::Tail | TailKind::MustTail)) {
            let copied: Vec<_> = event
                .arguments
                .iter()
                .zip(&event.contract.arguments)
                .filter(|(_, usage)| usage.by_value)
                .map(|((_, lanes), _)| &lanes[0].block)
                .collect();
            let region = self.region(event, |access| access != ModRef::None);
            let frame = region.blocks.iter().filter(|(block, _)| !copied.contains(&block));
            let sees_frame = Term::any(frame.map(|(block, condition)| self.is_in_frame(block).and(condition)));
            self.undefined_if(&sees_frame.and_then(|| does("touches the caller's frame".into())));
        }
        Ok(())
    }

    fn escaped_region(&self) -> Region {
        Region { outer: true, blocks: self.out.memory.escaped() }
    }

    fn clobber(&mut self, event: &Event<'_>, call: &Term) {
        let (guard, region) = (self.path.condition.clone(), self.region(event, ModRef::writes));
        // Freeing a block need only write the allocator's own memory.
        let is_allocator = event.contract.memory.at(MemoryKind::Inaccessible).writes();
        let mut freeable = region.clone();
        if is_allocator && !region.outer {
            freeable.outer = true;
            freeable.blocks.extend(self.out.memory.escaped());
        }
        if !freeable.is_empty() && !event.has_attr(AttrKind::NoFree) {
            let frees = Term::function("frees anything", 1, &[call]);
            self.undefined_if(&Term::truth(self.any_frame_has(AttrKind::NoFree)).and(&frees));
            let kept = Region { outer: false, blocks: self.lasting.clone() };
            self.out.memory.log.push(Entry::Free {
                guard: guard.and(&frees),
                call: call.clone(),
                region: freeable,
                kept,
            });
        }
        if !region.is_empty() {
            let escaped = self.escaped_region();
            self.out.memory.log.push(Entry::Clobber { guard, call: call.clone(), region, escaped });
        }
        self.path.version = Term::function("version after call", IDENTITY_BITS, &[&self.path.version, call]);
        self.path.calls = call.add(&call.like(1));
    }

    /// The callee may never come back, or may unwind.
    fn leave_or_return(&mut self, event: &Event<'_>, record: &CallRecord, handler: Option<&mut Term>) {
        let does = |what: &str| Term::function(what, 1, &[&record.identity]);
        let (stops, throws) = (does("stops"), does("stops").not().and(&does("unwinds")));
        let has = |kind| Term::truth(event.has_attr(kind));
        let escapes = throws.and(&Term::truth(handler.is_none() && !event.has_attr(AttrKind::NoUnwind)));
        self.unwind_frames(&escapes);
        self.undefined_if(&Term::any([
            stops.and(&has(AttrKind::WillReturn).or(&Term::truth(self.any_frame_has(AttrKind::WillReturn)))),
            throws.and(&has(AttrKind::NoUnwind)),
            stops.or(&throws).not().and(&has(AttrKind::NoReturn)),
        ]));
        let leaves = self.reached().and(&escapes);
        self.out.unwinds = self.out.unwinds.or(&leaves);
        let sees_all = record.has_effects && record.readable.outer;
        if !leaves.is_false() && !sees_all {
            self.out.unwinding_exits.push(Exit { condition: leaves, time: self.out.memory.log.len() });
        }
        self.path.is_running =
            self.path.is_running.and(&stops.and(&has(AttrKind::WillReturn).not()).or(&escapes).not());
        match handler {
            Some(unwinds) => *unwinds = throws.and(&has(AttrKind::NoUnwind).not()),
            None => self.path.is_running = self.path.is_running.and(&has(AttrKind::NoReturn).not()),
        }
    }

    /// Where `condition` holds, an exception leaves the innermost frame.
    pub(super) fn unwind_frames(&mut self, condition: &Term) {
        let stopping = self.frames.iter().rfind(|frame| frame.has_attr(AttrKind::NoUnwind) || frame.has_handler);
        match stopping {
            Some(frame) if frame.has_attr(AttrKind::NoUnwind) => self.undefined_if(condition),
            Some(_) => {
                self.caveat(condition, Forbids::Both, "unwinding from a callee's body to an `invoke` is not modelled")
            }
            None => {}
        }
    }

    /// Any values of these types, as a function of a call's identity.
    pub(super) fn values_from_call(&mut self, what: &str, identity: &Term, types: &[Type]) -> Vec<Lane> {
        let (escaped, may_be_undef) = (self.escaped_region(), self.world.undef_inputs);
        let lanes = types.iter().enumerate().map(|(index, &ty)| {
            let block = |number: &Term| Memory::block_from_outside(number, Some(&escaped));
            let lane = self.unknown_lane(&format!("{INPUT} {what} {index}"), &[identity], ty, may_be_undef, block);
            if ty.is_ptr() { Lane { origin: origin_number(UNKNOWN_ORIGIN), ..lane } } else { lane }
        });
        lanes.collect()
    }
}
