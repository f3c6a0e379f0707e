//! Calls: intrinsics that only compute, the source's calls that are followed into their callees, and events.

use sloyd_ir::{AttrKind, Call, CallingConv, Flags, Inst, Int, Intrinsic, Opcode, TailKind};
use sloyd_semantics::{Builtin, Operation};

use super::constants::ty_of;
use super::events::Action;
use super::facts::Fact;
use super::graph::{BIT, FALSE, Id, Kind, Ty, VOID};
use super::instructions::has_floats;
use super::promise::Promises;
use super::walk::Frame;
use super::{Proof, Simulation, fail};
use crate::machine::{Contract, Side};
use crate::term::Digest;

/// Calls are followed this deep.
const DEEPEST: usize = 4;

/// A call with one of these has undefined behaviour if its callee does otherwise.
const LIMITS: [AttrKind; 4] = [AttrKind::NoUnwind, AttrKind::WillReturn, AttrKind::NoReturn, AttrKind::NoFree];

pub struct CallShape {
    /// For people.
    pub name: String,
    /// A digest of what must be the same: the types, the convention, and any assembly.
    kind: u128,
    contract: Contract,
    limits: [bool; LIMITS.len()],
    /// The parameter that it returns.
    returned: Option<usize>,
    /// Whether it promises not to touch the caller's allocas.
    is_tail: bool,
    has_handler: bool,
    tags: Option<u128>,
}

impl CallShape {
    pub fn writes(&self) -> bool {
        self.contract.memory.anywhere().writes()
    }

    pub fn may_stop(&self) -> bool {
        let [no_unwind, will_return, ..] = self.limits;
        !will_return || !no_unwind && !self.has_handler
    }

    /// If so, gives whether the target's makes a new promise about the caller's allocas.
    pub fn is_refined_by(&self, new: &Self) -> Proof<bool> {
        let is_alike = self.kind == new.kind && (self.has_handler == new.has_handler || self.limits[0]);
        let promises_no_more = is_alike
            && self.contract.implies_effects(&new.contract)
            && self.contract.implies_rest(&new.contract)
            && self.limits.iter().zip(new.limits).all(|(&old, new)| old || !new)
            && new.returned.is_none_or(|index| self.returned == Some(index))
            && new.tags.is_none_or(|tags| self.tags == Some(tags));
        if promises_no_more {
            Ok(new.is_tail && !self.is_tail)
        } else {
            fail(format!("the attributes of a call of {}", new.name))
        }
    }
}

impl<'a> Simulation<'a, '_> {
    /// Gives the result and, for an `invoke`, the guard under which it unwinds.
    pub(super) fn call(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Proof<(Id, Id)> {
        let (function, cx) = (frame.function, frame.function.cx);
        let call = function.call(inst).expect("a call");
        let is_source = self.side == Side::Source;
        self.check_metadata(frame, inst)?;
        if call.intrinsic() == Some(Intrinsic::ExperimentalNoaliasScopeDecl) && is_source {
            return Ok((VOID, FALSE));
        }
        let is_only_a_hint = is_source && call.intrinsic() == Some(Intrinsic::Assume);
        if !call.info.bundles.is_empty() && !is_only_a_hint
            || call.returns_twice()
            || call.info.tail == TailKind::MustTail
        {
            return fail("a call with an operand bundle or `musttail`, or that returns twice");
        }
        let mut arguments = self.values(frame, call.args)?;
        if let Some(intrinsic @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)) = call.intrinsic() {
            self.set_lifetime(arguments[0], intrinsic == Intrinsic::LifetimeStart)?;
            return Ok((VOID, FALSE));
        }
        if is_source {
            self.note_bytes(&call, &arguments);
        }
        for (index, argument) in arguments.iter_mut().enumerate() {
            *argument = self.keep_promises(*argument, &Promises::of_attributes(cx, &call.param_attrs(index)))?;
        }
        let (ty, mut unwinding) = (ty_of(cx, function[inst].ty)?, FALSE);
        let mut result = match self.computation(frame, inst, &call, &arguments)? {
            Some(result) => result,
            None => match self.subjects[0].followed_callee(&call) {
                Some(callee) if is_source && self.is_gone(frame, inst) => {
                    self.follow_call(frame, inst, &call, callee, arguments)?
                }
                _ => self.unknown_call(frame, inst, &call, &arguments, &mut unwinding)?,
            },
        };
        let flags = function[inst].flags;
        if !flags.is_empty() && !matches!(self.graph[result].kind, Kind::Chosen(_)) && !is_source {
            return fail("a call with flags");
        }
        if self.here.guard != FALSE && ty != ty_of(cx, sloyd_ir::Type::VOID)? {
            let promises = Promises::of_attributes(cx, &call.result_attrs()).with_metadata(function, inst);
            result = self.keep_promises(result, &promises)?;
        }
        Ok((result, unwinding))
    }

    /// Whether the target may have inlined a call. Where it is an edit of the source, it is known which are left.
    fn is_gone(&self, frame: &Frame<'_>, call: Inst) -> bool {
        let [source, target] = self.subjects.map(|subject| subject.function);
        let is_edited = std::ptr::eq(source.cx, target.cx) && source.id == target.id;
        let callee = frame.function.call(call).and_then(|call| call.direct_callee());
        let is_left = is_edited
            && frame.depth == 0
            && target
                .all_insts()
                .any(|inst| inst == call && target.call(inst).and_then(|call| call.direct_callee()) == callee);
        frame.depth < DEEPEST && !is_left && (!is_edited || frame.depth == 0 || self.is_never_called(frame, call))
    }

    fn is_never_called(&self, frame: &Frame<'_>, call: Inst) -> bool {
        let callee = frame.function.call(call).and_then(|call| call.direct_callee());
        !crate::machine::direct_callees(self.subjects[1].function).any(|id| Some(id) == callee)
    }

    /// A copy or a fill of some bytes needs them to be there.
    fn note_bytes(&mut self, call: &Call<'_>, arguments: &[Id]) {
        let pointers = match call.intrinsic() {
            Some(Intrinsic::Memcpy | Intrinsic::Memmove) => &arguments[..2],
            Some(Intrinsic::Memset) => &arguments[..1],
            _ => return,
        };
        let length = arguments[2];
        if arguments[3] != FALSE || self.graph[length].ty.sort().is_none_or(|sort| sort.width() > 64) {
            return;
        }
        let is_empty = self.graph.is_between(length, 0, 0);
        let guard = self.graph.minus(self.here.guard, is_empty);
        let bytes = [self.graph.as_number(length).map_or(1, Int::low_u64), 0];
        self.note(Fact::Defined(length), self.here.guard);
        for &pointer in pointers {
            if self.graph[pointer].ty == Ty::Pointer {
                self.note(Fact::Accessed(pointer), guard);
                self.note(Fact::Extent { pointer, state: self.here.state, bytes }, guard);
            }
        }
    }

    /// The result of an intrinsic that is no event.
    fn computation(&mut self, frame: &Frame<'_>, inst: Inst, call: &Call<'_>, arguments: &[Id]) -> Proof<Option<Id>> {
        let Some(intrinsic) = call.intrinsic().filter(|_| frame.function[inst].opcode == Opcode::Call) else {
            return Ok(None);
        };
        let (cx, data) = (frame.function.cx, &frame.function.body[inst]);
        let (ty, name) = (ty_of(cx, data.ty)?, intrinsic.name().trim_start_matches("llvm."));
        let builtin = Builtin::from_name(name);
        let node = match (intrinsic, builtin) {
            (Intrinsic::Donothing, _) => VOID,
            (Intrinsic::Expect | Intrinsic::ExpectWithProbability, _) => return Ok(Some(arguments[0])),
            (Intrinsic::Assume, _) => {
                let holds = self.branch(arguments[0])?;
                let broken = self.graph.minus(self.here.guard, holds);
                self.undefined_under(broken)?;
                VOID
            }
            (_, Some(builtin)) if ty.sort().is_some() => {
                self.graph.apply(Operation::Builtin(builtin), data.flags, ty, arguments)
            }
            _ if builtin.is_some() || Operation::reduction(name).is_some() || intrinsic == Intrinsic::Fmuladd => {
                self.graph.node(Kind::Other(Digest::of(name), data.flags), ty, arguments)
            }
            _ => return Ok(None),
        };
        Ok(Some(if has_floats(cx, data.ty) || data.flags != Flags::empty() { self.chosen(node) } else { node }))
    }

    /// What the callee promises of itself is ignored, which only makes more of the source's behaviour defined.
    fn follow_call(
        &mut self,
        caller: &Frame<'_>,
        inst: Inst,
        call: &Call<'_>,
        callee: sloyd_ir::Function<'a>,
        arguments: Vec<Id>,
    ) -> Proof<Id> {
        let copies = (0..arguments.len()).any(|index| call.has_param_attr(index, AttrKind::ByVal));
        if copies || caller.function[inst].opcode == Opcode::Invoke {
            return fail("following an `invoke`, or a call with `byval`");
        }
        let name = Digest::of((caller.name, inst.index()));
        let frame = Frame { function: callee, name, depth: caller.depth + 1, arguments, values: Vec::new() };
        let (positions, values): (Vec<_>, Vec<_>) = self.walk_frame(frame)?.into_iter().unzip();
        if positions.is_empty() {
            self.here.guard = FALSE;
            return Ok(VOID);
        }
        let choice = self.meet(&positions);
        Ok(self.graph.choose(&choice, values.into_iter()))
    }

    fn unknown_call(
        &mut self,
        frame: &Frame<'_>,
        inst: Inst,
        call: &Call<'_>,
        arguments: &[Id],
        unwinding: &mut Id,
    ) -> Proof<Id> {
        let (function, cx) = (frame.function, frame.function.cx);
        let name = crate::names::value_name(function, call.callee);
        let assembly = call.callee.as_const().and_then(|callee| cx.as_inline_asm(callee)).map(|asm| {
            let flags = [asm.side_effects, asm.align_stack, asm.intel_dialect, asm.can_unwind];
            (cx.bytes(asm.text), cx.bytes(asm.constraints), flags)
        });
        let intrinsic = call.intrinsic().map(Intrinsic::name);
        let callee = if assembly.is_some() || intrinsic.is_some() { VOID } else { self.value(frame, call.callee)? };
        // A function of the module may change its convention along with its calls.
        let is_own = call.direct_callee().is_some_and(|callee| cx.global(callee).linkage.is_local())
            && call.callee_header().is_some_and(|header| header.convention == call.info.convention);
        let convention: Option<CallingConv> = (!is_own).then_some(call.info.convention);
        let (ty, signature) = (ty_of(cx, function[inst].ty)?, cx.signature(call.info.function_type));
        let types: Vec<_> = arguments.iter().map(|&argument| self.graph[argument].ty).collect();
        let has_handler = function[inst].opcode == Opcode::Invoke;
        let returned = (0..arguments.len()).find(|&index| call.has_param_attr(index, AttrKind::Returned));
        let takes_copies = self.subjects[0]
            .attrs
            .params()
            .iter()
            .any(|&set| self.subjects[0].function.cx.has_attr(set, AttrKind::ByVal));
        let is_tail = call.info.tail == TailKind::Tail && frame.depth == 0;
        if is_tail && takes_copies && self.side == Side::Target {
            return fail("a tail call in a function with `byval`");
        }
        let shape = CallShape {
            name,
            kind: Digest::of((assembly, intrinsic, convention, ty, types, signature.variadic, signature.params.len())),
            contract: Contract::of(cx, call),
            limits: LIMITS.map(|kind| call.has_attr(kind)),
            returned,
            is_tail,
            has_handler,
            tags: self.tags_digest(frame, inst)?,
        };
        let matches = self.event(Action::Call(Box::new(shape)), &[&[callee], arguments].concat())?;
        // Whether it may unwind is for the source's call to say.
        for &(event, region) in matches.iter().filter(|_| has_handler) {
            if matches!(&self.events[event].action, Action::Call(shape) if !shape.limits[0]) {
                let atom = self.graph.node(Kind::Unwinds(event), BIT, &[]);
                let throws = self.graph.holds(atom);
                *unwinding = self.graph.if_else(region, throws, *unwinding);
            }
        }
        self.here.guard = self.graph.minus(self.here.guard, *unwinding);
        if call.has_attr(AttrKind::NoReturn) {
            self.undefined_under(self.here.guard)?;
        }
        Ok(match returned {
            Some(index) if self.graph[arguments[index]].ty == ty => arguments[index],
            _ => self.of_event(&matches, Kind::Result, ty),
        })
    }
}
