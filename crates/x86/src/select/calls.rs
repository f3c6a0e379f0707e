//! The caller's side of the calling convention: calls, invokes and tail calls.

use iced_x86::Code;
use sloyd_codegen::compiled::Referent;
use sloyd_codegen::mir::{Constraint, FrameObject, Operand, PReg, RegSet, SlotKind, VReg};
use sloyd_codegen::select::{Regs, Selector, parts_of};
use sloyd_ir::{Align, AttrKind, AttrSet, Call, ConstKind, Inst, Opcode, TailKind, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::{Address, Arg, add_address, reads, writes};
use super::entry::in_frame;
use crate::abi::{Argument, Assigner, Convention, Location, Locations, is_ymm, result_locations};
use crate::inst::{Base, CallKind, Op, Reference, Size};
use crate::registers::{ALL, R11, RAX, RDI, RDX};

type Args = SmallVec<[Arg; 12]>;
type Arguments = SmallVec<[Argument; 6]>;

/// How a call names its callee.
enum Target {
    Direct(Address),
    Indirect(Arg),
}

impl X86Selector<'_> {
    pub(super) fn any_call(&mut self, inst: Inst) {
        let call = self.function.call(inst).expect("it is a call");
        if let Some(asm) = call.callee.as_const().and_then(|callee| self.cx.as_inline_asm(callee)) {
            return self.inline_assembly(inst, asm);
        }
        if call.is_reserved() {
            self.intrinsic(inst);
            if self.function[inst].opcode == Opcode::Invoke {
                self.refuse("an `invoke` of an intrinsic");
            }
        } else if call.info.tail == TailKind::MustTail {
            self.refuse("a `musttail` call that cannot be made a jump");
        } else if let Err(refusal) = self.call(inst, &call) {
            self.refuse(refusal);
        }
    }

    pub(super) fn assign_arguments(&self, call: &Call<'_>) -> Result<(Assigner, Arguments), String> {
        if let Some((tag, _)) = call.bundles().next() {
            return Err(format!("the operand bundle \"{}\"", self.cx.text(tag)));
        }
        if call.function_attrs().iter().any(|&set| self.cx.string_attr(set, "no_callee_saved_registers").is_some()) {
            return Err("a call of a function that saves no registers".into());
        }
        let mut assigner = Assigner::new(self.cx.signature(call.info.function_type).variadic);
        let mut arguments = Arguments::new();
        for (index, &arg) in call.args.iter().enumerate() {
            arguments.push(assigner.assign(self.cx, self.type_of(arg), call.param_attrs(index))?);
        }
        Ok((assigner, arguments))
    }

    /// The registers of an argument or a result, extended as its attributes promise.
    pub(super) fn passed(&mut self, value: Value, attrs: [AttrSet; 2]) -> Regs {
        let has = |kind: AttrKind| attrs.iter().any(|&set| self.cx.has_attr(set, kind));
        if self.type_of(value).int_width().is_some_and(|width| width < 32) {
            let is_signed = has(AttrKind::SExt);
            if is_signed || has(AttrKind::ZExt) {
                return Regs::from_elem(self.extended(value, Size::S32, is_signed), 1);
            }
        }
        self.regs(value)
    }

    /// Stores the arguments that go on the stack at `area`, but for those that are `byval`, and gives the uses of the others.
    fn pass_arguments(&mut self, call: &Call<'_>, assigner: &Assigner, arguments: &Arguments, area: Address) -> Args {
        let mut uses = Args::new();
        for on_stack in [true, false] {
            for (index, (&value, argument)) in call.args.iter().zip(arguments).enumerate() {
                let Argument::Parts(parts) = argument else { continue };
                if parts.iter().any(|(_, location)| matches!(location, Location::Stack(_))) != on_stack {
                    continue;
                }
                if let (Some(number), &[(part, Location::Stack(offset))]) = (self.immediate(value), &parts[..])
                    && self.bits_of(part.ty) >= 32
                {
                    self.store_integer(Size::of(part.ty), Arg::Imm(number), area.plus(offset.into()));
                    continue;
                }
                let regs = self.passed(value, call.param_attrs(index));
                for (&(part, location), reg) in parts.iter().zip(regs) {
                    let is_narrow = part.ty.int_width().is_some_and(|width| width < 32);
                    match location {
                        Location::Register(register) => uses.push(reads(reg, register)),
                        Location::Stack(offset) => {
                            self.store_part(if is_narrow { Type::I32 } else { part.ty }, reg, area.plus(offset.into()));
                        }
                        Location::X87 => unreachable!("only results are on the x87 stack"),
                    }
                }
            }
        }
        if call.info.tail == TailKind::MustTail && !self.signature.forwarded.is_empty() {
            uses.extend(self.signature.forwarded.iter().map(|&(reg, register)| reads(reg, register)));
        } else if self.cx.signature(call.info.function_type).variadic {
            uses.push(reads(self.integer(assigner.vectors as i64), RAX));
        }
        uses
    }

    fn direct_target(&mut self, callee: Value) -> Option<Target> {
        let id = match self.cx.const_kind(callee.as_const()?) {
            ConstKind::Global(id) | ConstKind::DsoLocalEquivalent(id) | ConstKind::NoCfi(id) => id,
            _ => return None,
        };
        let global = self.cx.global(id);
        let is_eager =
            global.as_function().is_some_and(|header| self.cx.has_attr(header.attrs.function, AttrKind::NonLazyBind));
        if global.thread_local.is_some() {
            None
        } else if (is_eager || self.avoids_plt) && !self.options.is_dso_local(global) {
            Some(Target::Indirect(Arg::Mem(self.symbol(Referent::Global(id), Reference::GotCall))))
        } else {
            Some(Target::Direct(self.symbol(Referent::Global(id), Reference::Call)))
        }
    }

    fn emit_transfer(&mut self, op: Op, target: Target, mut args: Args, clobbers: RegSet) {
        match target {
            Target::Indirect(callee) => {
                args.insert(0, callee);
                self.emit_clobbering(op, &args, clobbers);
            }
            Target::Direct(symbol) => {
                self.emit_clobbering(op, &args, clobbers);
                self.last_pushed().payload.address = add_address(symbol, &mut Default::default());
            }
        }
    }

    fn call(&mut self, inst: Inst, call: &Call<'_>) -> Result<(), String> {
        let (function, cx) = (self.function, self.cx);
        let convention = Convention::of(call.info.convention)?;
        let (assigner, arguments) = self.assign_arguments(call)?;
        let locations =
            result_locations(parts_of(cx, function[inst].ty)).ok_or("a result that does not fit in registers")?;
        let needs = &mut self.tables.needs;
        needs.has_calls = true;
        needs.outgoing_size = needs.outgoing_size.max(assigner.stack_size);
        needs.outgoing_align = needs.outgoing_align.max(assigner.stack_align);
        needs.uses_ymm |= assigner.passes_ymm || locations.iter().any(|(part, _)| is_ymm(cx, part.ty));

        let target = match self.direct_target(call.callee) {
            Some(target) => target,
            None => Target::Indirect(self.source(Code::Call_rm64, call.callee)),
        };
        let area = Address::at(Base::Outgoing);
        for (&value, argument) in call.args.iter().zip(&arguments) {
            if let Argument::ByValue { offset, size } = *argument {
                let source = self.address(value);
                self.copy_bytes(area.plus(offset.into()), source, size);
            }
        }
        let mut args = self.pass_arguments(call, &assigner, &arguments, area);
        let is_invoke = function[inst].opcode == Opcode::Invoke;
        let mut defined: SmallVec<[(VReg, PReg); 4]> = SmallVec::new();
        if is_invoke {
            defined.extend([(self.new_gpr(), RAX), (self.new_gpr(), RDX)]);
        }
        for &(part, location) in &locations {
            if let Location::Register(register) = location
                && !defined.iter().any(|&(_, taken)| taken == register)
            {
                defined.push((self.new_reg_for(part.ty), register));
            }
        }
        // An unwinder restores only the registers of the C convention.
        let mut clobbers = ALL.difference(if is_invoke { Convention::C } else { convention }.relied_on());
        for &(reg, register) in &defined {
            args.push(writes(reg, register));
            clobbers = clobbers.without(register);
        }
        let kind = CallKind {
            may_unwind: is_invoke || !call.has_attr(AttrKind::NoUnwind),
            passes_ymm: assigner.passes_ymm,
            returns_twice: call.returns_twice(),
            is_tracked: !call.has_attr(AttrKind::NoCfCheck),
            may_merge: !call.has_attr(AttrKind::NoMerge)
                && !call.has_attr(AttrKind::NoDuplicate)
                && !call.returns_twice(),
        };
        self.emit_transfer(Op::Call(kind), target, args, clobbers);

        let held_in = |register: PReg| defined.iter().find(|&&(_, taken)| taken == register).expect("it was defined").0;
        if !is_invoke {
            self.take_results(inst, &locations, held_in);
            return Ok(());
        }
        let normal = call.targets[0].as_block().expect("an invoke has labels");
        self.edge_with(normal, |selector| {
            selector.take_results(inst, &locations, held_in);
            Regs::new()
        });
        self.unwind_edge(inst, [held_in(RAX), held_in(RDX)]);
        Ok(())
    }

    /// Adds the second successor of an `invoke`, whose instruction is the last so far.
    pub(super) fn unwind_edge(&mut self, invoke: Inst, exception: [VReg; 2]) {
        let function = self.function;
        let target = function.unwind_target(invoke).expect("an invoke has one");
        let pad = function.first_non_phi(target).expect("a block has a terminator");
        let parts = parts_of(self.cx, function[pad].ty);
        let is_usual = parts.len() <= 2 && parts.iter().all(|part| part.ty.is_int() || part.ty.is_ptr());
        if function[pad].opcode != Opcode::LandingPad || !is_usual {
            return self.refuse_inst(pad);
        }
        self.last_pushed().payload.immediate = self.actions_of(target).into();
        let edge = self.edge_with(target, |_| Regs::from_slice(&exception[..parts.len()]));
        self.mark_indirect_target(edge);
    }

    fn take_results(&mut self, inst: Inst, locations: &Locations, held_in: impl Fn(PReg) -> VReg) {
        let is_extended = self.function.call(inst).is_some_and(|call| call.has_result_attr(AttrKind::ZExt));
        let mut regs = Regs::new();
        for &(part, location) in locations {
            regs.push(match location {
                Location::Register(register) => self.received(part.ty, held_in(register), is_extended),
                _ => self.x87_pop(part.ty),
            });
        }
        self.define(inst.into(), &regs);
    }

    /// Calls a function of the run-time system that takes one pointer, and may unwind.
    pub(super) fn call_runtime(&mut self, name: &'static str, argument: VReg) {
        self.tables.needs.has_calls = true;
        let target = match self.avoids_plt {
            true => Target::Indirect(Arg::Mem(self.symbol(Referent::Runtime(name), Reference::GotCall))),
            false => Target::Direct(self.symbol(Referent::Runtime(name), Reference::Call)),
        };
        let kind =
            CallKind { may_unwind: true, passes_ymm: false, returns_twice: false, is_tracked: true, may_merge: true };
        let clobbers = ALL.difference(Convention::C.relied_on());
        self.emit_transfer(Op::Call(kind), target, Args::from_elem(reads(argument, RDI), 1), clobbers);
    }

    /// Whether an instruction is a call that can be a jump, in the place of the `ret` after it.
    pub(super) fn is_tail_call(&self, inst: Inst, ret: Inst) -> bool {
        let (function, cx) = (self.function, self.cx);
        let Some(call) = function.call(inst) else { return false };
        let is_required = call.info.tail == TailKind::MustTail;
        let is_wanted = call.info.tail == TailKind::Tail
            && self.optimizes()
            && self.string_attr("disable-tail-calls") != Some(b"true");
        let is_assembly = call.callee.as_const().is_some_and(|callee| cx.as_inline_asm(callee).is_some());
        if !is_required && !is_wanted || call.is_reserved() || is_assembly {
            return false;
        }
        // The function's own variadic arguments are passed on where they lie, which leaves no place for more.
        if is_required && function.signature().variadic && call.args.len() > function.args().len() {
            return false;
        }
        let Ok((assigner, _)) = self.assign_arguments(&call) else { return false };
        // The epilogue of any other convention would restore the registers of the arguments.
        if self.signature.convention != Convention::C || Convention::of(call.info.convention).is_err() {
            return false;
        }
        let keeps_promise =
            |kind: AttrKind| !cx.has_attr(function.header().attrs.result, kind) || call.has_result_attr(kind);
        let passes_result = match (function.operands(ret).first(), self.signature.result_pointer) {
            (Some(&value), _) => value == inst && keeps_promise(AttrKind::ZExt) && keeps_promise(AttrKind::SExt),
            (None, Some(pointer)) => (0..call.args.len()).any(|index| {
                call.has_param_attr(index, AttrKind::StructRet) && (is_required || call.args[index] == pointer)
            }),
            (None, None) => result_locations(parts_of(cx, function[inst].ty))
                .is_some_and(|locations| locations.iter().all(|&(_, location)| location != Location::X87)),
        };
        let has_room =
            assigner.stack_size == 0 || is_required && assigner.stack_size <= self.signature.assigner.stack_size;
        passes_result && has_room && !call.returns_twice() && (is_required || !self.has_second_returns)
    }

    pub(super) fn tail_call(&mut self, inst: Inst) {
        let call = self.function.call(inst).expect("it is a call");
        let (assigner, arguments) = self.assign_arguments(&call).expect("they were assigned before");
        self.take_location(inst);
        let target = match self.direct_target(call.callee) {
            Some(target) => target,
            None => Target::Indirect(Arg::Constrained(Operand::read(self.reg(call.callee), Constraint::Fixed(R11)))),
        };
        // A `byval` argument may lie where another is to go, so each is first copied out of the way.
        let (area, mut moved) = (in_frame(FrameObject::Incoming(0)), Vec::new());
        for (&value, argument) in call.args.iter().zip(&arguments) {
            if let Argument::ByValue { offset, size } = *argument
                && self.frame_object(value) != Some(FrameObject::Incoming(offset))
            {
                let copy = in_frame(FrameObject::Slot(self.add_slot(size, Align::from_log2(3), SlotKind::Scalar)));
                let source = self.address(value);
                self.copy_bytes(copy, source, size);
                moved.push((area.plus(offset.into()), copy, size));
            }
        }
        for (to, from, size) in moved {
            self.copy_bytes(to, from, size);
        }
        let args = self.pass_arguments(&call, &assigner, &arguments, area);
        self.emit_transfer(Op::TailCall { passes_ymm: assigner.passes_ymm }, target, args, RegSet::EMPTY);
    }
}
