//! Calls, and the instructions that are treated as calls. Each that has no model of its own, and is not followed into
//! its callee, becomes an [`Event`].

use sloyd_ir::{AttrKind, Call, Detail, Inst, MdKind, MemoryKind, Opcode, Type};
use sloyd_semantics::Bits;

use super::compute::Operand;
use super::event::Event;
use super::lane::{Lane, block, is_local};
use super::promises::Contract;
use super::standard_names::is_standard;
use super::world::OpaqueCallees;
use super::{Forbids, Machine, Modelled, unmodelled};
use crate::term::Term;

impl<'a> Machine<'a, '_> {
    /// For an `invoke`, `unwinds` receives the condition that it does.
    pub(super) fn call(&mut self, inst: Inst, unwinds: Option<&mut Term>) -> Modelled<Vec<Lane>> {
        let function = self.function;
        let call = function.call(inst).expect("a call");
        if call.intrinsic() == Some(sloyd_ir::Intrinsic::ExperimentalNoaliasScopeDecl) {
            self.declare_scope(&call)?;
            return Ok(Vec::new());
        }
        if let Some(lanes) = self.constrained_sum(inst, &call)? {
            return self.apply_attributes(lanes, function[inst].ty, &call.result_attrs());
        }
        self.require_listed_callee(inst, &call)?;
        let mut arguments = self.typed_operands(call.args)?;
        for (index, (ty, lanes)) in arguments.iter_mut().enumerate() {
            *lanes = self.apply_attributes(std::mem::take(lanes), *ty, &call.param_attrs(index))?;
        }
        let known = match call.intrinsic() {
            Some(intrinsic) => self.intrinsic(inst, intrinsic, &call, &arguments)?,
            None => self.library_call(inst, &call, &arguments)?,
        };
        let lanes = if let Some(lanes) = known {
            lanes
        } else if let Some(callee) = self.callee_to_enter(&call) {
            let name = crate::names::value_name(function, call.callee);
            self.note_builtin(&call, &name);
            let lanes = self.enter(inst, &call, callee, arguments, unwinds.is_some())?;
            self.with_fast_math(lanes, function[inst].ty, function[inst].flags)?
        } else {
            self.unknown_call(inst, call, arguments, unwinds)?
        };
        let lanes = self.apply_metadata(lanes, inst)?;
        self.apply_attributes(lanes, function[inst].ty, &call.result_attrs())
    }

    fn unknown_call(
        &mut self,
        inst: Inst,
        call: Call<'a>,
        arguments: Vec<Operand>,
        mut unwinds: Option<&mut Term>,
    ) -> Modelled<Vec<Lane>> {
        let (function, cx) = (self.function, self.function.cx);
        if !call.info.bundles.is_empty() {
            return unmodelled("an operand bundle");
        }
        if call.has_attr(AttrKind::ReturnsTwice) {
            return unmodelled("a call that returns twice");
        }
        let name = crate::names::value_name(function, call.callee);
        let asm = call.callee.as_const().and_then(|callee| cx.as_inline_asm(callee));
        let (kind, callee) = match (asm, call.intrinsic()) {
            (Some(asm), _) => {
                let text = [asm.text, asm.constraints].map(|symbol| cx.bytes(symbol));
                (format!("{text:?} {:?}", [asm.side_effects, asm.intel_dialect, asm.can_unwind]), Term::number(64, 0))
            }
            (_, Some(_)) => (name.clone(), Term::number(64, 0)),
            _ => (format!("{:?}", call.info.convention), self.callee_address(&call)?),
        };
        let contract = Contract::of(cx, &call);
        self.note_what_is_known_of(&call, &name, &contract);
        self.note_lent_locals(&arguments, &contract);
        let returned = (0..arguments.len()).find(|&index| call.has_param_attr(index, AttrKind::Returned));
        let returned = returned.map(|index| {
            let lanes = self.out.chooser.use_again(&arguments[index].1);
            self.bitcast(lanes, function[inst].ty)
        });
        let event = Event { name, kind, callee, arguments, result: function[inst].ty, contract, call: Some(call) };
        let lanes = self.event(event, unwinds.as_deref_mut())?;
        if let Some(unwinds) = unwinds {
            // The promises about the result are only kept by a call that returns.
            let has_promises = call.result_attrs().iter().any(|set| !set.is_empty());
            self.caveat(
                &unwinds.and(&Term::truth(has_promises)),
                Forbids::Refutation,
                "the result of an `invoke` that unwinds is not modelled",
            );
        }
        self.with_fast_math(returned.unwrap_or(lanes), function[inst].ty, function[inst].flags)
    }

    /// `!callees` lists all that a call can reach.
    fn require_listed_callee(&mut self, inst: Inst, call: &Call<'_>) -> Modelled<()> {
        let Some(list) = self.function.attachment(inst, MdKind::CALLEES) else { return Ok(()) };
        let (callee, mut is_listed) = (self.well_defined(call.callee)?, Term::truth(false));
        for listed in self.function.cx.md_fields(list) {
            let Some(listed) = listed
                .as_const()
                .filter(|&listed| self.function.cx.const_type(listed) == self.function.type_of(call.callee))
            else {
                return unmodelled("a `!callees` that lists other things than functions");
            };
            is_listed = is_listed.or(&self.scalar_operand(listed.into())?.bits.equals(&callee.bits));
        }
        self.undefined_if(&is_listed.not());
        Ok(())
    }

    fn callee_address(&mut self, call: &Call<'_>) -> Modelled<Term> {
        let lane = self.well_defined(call.callee)?;
        let null_is_valid = self.pointer(&lane, self.function.type_of(call.callee))?.null_is_valid;
        self.undefined_if(&Term::truth(!null_is_valid).and_then(|| match self.out.memory.object(&lane.block) {
            Some(_) => Term::truth(false),
            None => lane.bits.is_zero(),
        }));
        let cx = self.function.cx;
        for (ids, number) in self.world.globals.clone().into_iter().zip(block::OUTER..) {
            let callee =
                ids[self.side as usize].map(|id| cx.global(id)).filter(|global| global.as_function().is_some());
            if callee.is_some_and(|callee| callee.value_type != call.info.function_type) {
                self.caveat(
                    &lane.is_in(number),
                    Forbids::Refutation,
                    "calling a function with another type than its own is not modelled",
                );
            }
        }
        Ok(lane.bits.zext(64))
    }

    /// A callee that only reads a local cannot tell it from another object that holds the same, so a target that has
    /// done away with a local may pass that.
    fn note_lent_locals(&mut self, arguments: &[Operand], contract: &Contract) {
        let [before, after] = self
            .world
            .functions
            .map(|side| side.all_insts().filter(|&inst| side[inst].opcode == Opcode::Alloca).count());
        for ((_, lanes), usage) in arguments.iter().zip(&contract.arguments).filter(|_| after < before) {
            let writes = (usage.access & contract.memory.at(MemoryKind::Arguments)).writes();
            for lane in lanes.iter().filter(|_| !writes && usage.captures.is_empty()) {
                let reason = "passing another object for a local that is only read is not modelled";
                self.caveat(&is_local(&lane.settled().block), Forbids::Refutation, reason);
            }
        }
    }

    /// An optimizer may know a callee by its name, or know that it allocates. True if so.
    fn note_builtin(&mut self, call: &Call<'_>, name: &str) -> bool {
        use sloyd_ir::Intrinsic::{Debugtrap, Trap, Ubsantrap};
        // A declaration gets the library's attributes even where one call of it is `nobuiltin`.
        let may_be_known = call.may_be_builtin() || !self.world.has_one_module() || name.starts_with("@llvm.");
        let is_builtin = match call.intrinsic() {
            Some(intrinsic) => !matches!(intrinsic, Trap | Debugtrap | Ubsantrap),
            None => !self.has_local_callee(call) && may_be_known && is_standard(&name[1..]),
        };
        let is_known = is_builtin || Contract::describes_allocation(self.function.cx, call);
        if is_known {
            self.doubt(format!("what {name} does is not modelled"));
        }
        is_known
    }

    fn has_local_callee(&self, call: &Call<'_>) -> bool {
        call.direct_callee().is_some_and(|callee| self.function.cx.global(callee).linkage.is_local())
    }

    /// An optimizer may know more about a callee than its attributes say.
    fn note_what_is_known_of(&mut self, call: &Call<'_>, name: &str, contract: &Contract) {
        let is_defined = call.callee_header().is_some_and(|header| header.defined);
        if self.world.opaque_callees == OpaqueCallees::Suspect && self.has_local_callee(call) {
            self.caveat(&Term::truth(true), Forbids::Proof, format!("the body of {name} is not looked into"));
        }
        if self.note_builtin(call, name) {
            return;
        }
        // Even a pass on one function sees the body of a call of that function.
        if is_defined && (!self.world.hides_bodies || call.direct_callee() == Some(self.function.id)) {
            self.doubt(format!("the body of {name} is not looked into"));
        } else if call.direct_callee().is_none()
            && self.world.functions[1].all_insts().any(|inst| self.target_knows_callee(inst))
        {
            self.doubt("the attributes of a function that is called indirectly are not modelled");
        } else if contract.arguments.iter().any(|argument| argument.by_value) {
            self.doubt("the copy that `byval` makes is not modelled");
        }
    }

    fn target_knows_callee(&self, inst: Inst) -> bool {
        let header = self.world.functions[1].call(inst).and_then(|call| call.callee_header());
        header.is_some_and(|header| header.intrinsic.is_none() && header.attrs != Default::default())
    }

    /// A volatile or atomic access, or another instruction that must stay as and where it is.
    pub(super) fn opaque_instruction(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let (function, data) = (self.function, &self.function.body[inst]);
        let access =
            function.access(inst).or(if let Detail::Access(access) = data.detail { Some(access) } else { None });
        let extra = match data.detail {
            Detail::CmpXchg(_, failure) => failure.name(),
            Detail::Rmw(_, op) => op.name(),
            _ => "",
        };
        let access = access.map(|access| (access.align, access.ordering, function.cx.sync_scope_name(access.scope)));
        let kind = if access.is_some() && data.opcode != Opcode::Fence { "volatile or atomic " } else { "" };
        self.doubt(format!("what a {kind}`{}` does is not modelled", data.opcode));
        let arguments = self.typed_operands(function.body.operands(inst))?;
        let event = Event {
            name: data.opcode.to_string(),
            kind: format!("{} {extra} {access:?} {:?}", data.opcode, data.flags),
            callee: Term::number(64, 0),
            contract: Contract::none(arguments.len()),
            arguments,
            result: if data.opcode == Opcode::Resume { Type::VOID } else { data.ty },
            call: None,
        };
        let lanes = self.event(event, None)?;
        self.apply_metadata(lanes, inst)
    }

    /// Throwing an exception on is an event like a call, after which nothing else happens.
    pub(super) fn resume(&mut self, inst: Inst) -> Modelled<()> {
        self.opaque_instruction(inst)?;
        self.unwind_frames(&Term::truth(true));
        self.out.unwinds = self.out.unwinds.or(&self.reached());
        Ok(())
    }
}
