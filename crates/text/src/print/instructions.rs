//! Instructions.

use sloyd_ir::{
    Access, Align, Call, Detail, Flags, Inst, InstData, Intrinsic, MdKind, OpClass, Opcode, SyncScope, TailKind, Type,
    Value,
};

use super::numbering::each_attachment;
use super::writer::Writer;

/// Starts a further line of an instruction.
const CONTINUED: &str = "\n          ";

impl Writer<'_> {
    pub(super) fn instruction(&mut self, inst: Inst) {
        let function = self.current();
        let (data, operands) = (&function.body[inst], function.body.operands(inst));
        let is_plain = |access: Access| data.flags.is_empty() & !access.is_atomic();
        // The commonest forms are written with no further question.
        match (data.opcode, data.detail, operands) {
            (Opcode::Load, Detail::Access(access), &[pointer]) if is_plain(access) => {
                self.value(inst.into()).text(" = load ").ty(data.ty).text(", ").typed(pointer).align(access.align)
            }
            (Opcode::Store, Detail::Access(access), &[value, pointer]) if is_plain(access) => {
                self.text("store ").typed(value).text(", ").typed(pointer).align(access.align)
            }
            (Opcode::Br, _, &[target]) => self.text("br label ").value(target),
            _ => self.any_instruction(inst, data, operands),
        };
        if let Some(location) = function.location(inst).non_null() {
            self.text(", !dbg ").metadata(location);
        }
        each_attachment(function, inst, |kind, node| match kind {
            MdKind::TBAA => _ = self.text(", !tbaa ").metadata(node),
            _ => _ = self.attachments(", ", &[(kind, node)]),
        });
        if operands.len() == 4 && function.intrinsic(inst) == Some(Intrinsic::ExperimentalGcRelocate) {
            self.relocation_comment(operands);
        }
    }

    fn any_instruction(&mut self, inst: Inst, data: &InstData, operands: &[Value]) -> &mut Self {
        let function = self.current();
        if data.ty != Type::VOID {
            self.value(inst.into()).text(" = ");
        }
        match (function.call(inst), function.access(inst)) {
            (Some(call), _) => self.call(data, call),
            (_, Some(access)) => self.access(data, operands, access),
            _ => self.text(data.opcode.name()).flags(data.flags).operands(inst, data, operands),
        }
    }

    #[inline]
    fn align(&mut self, align: Align) -> &mut Self {
        self.text(", align ").number(align.bytes())
    }

    /// Names the base and the derived pointer, which the call gives as positions in its statepoint.
    fn relocation_comment(&mut self, operands: &[Value]) -> Option<()> {
        let function = self.current();
        let mut statepoint = operands.first()?.as_inst()?;
        if function[statepoint].opcode == Opcode::LandingPad {
            statepoint = function.terminator(function.single_predecessor(function.block_of(statepoint))?)?;
        }
        let call = function.call(statepoint)?;
        let live = call
            .bundles()
            .find(|&(tag, _)| function.cx.bytes(tag) == b"gc-live")
            .map_or(call.args, |(_, inputs)| inputs);
        let pointer = |index: usize| live.get(function.as_u64(*operands.get(index)?)? as usize).copied();
        let pointers = [pointer(1)?, pointer(2)?];
        self.text(" ; (").list(pointers, Self::value).text(")");
        Some(())
    }

    #[inline]
    fn typed_list(&mut self, values: &[Value]) -> &mut Self {
        self.list(values.iter().copied(), Self::typed)
    }

    fn operands(&mut self, inst: Inst, data: &InstData, operands: &[Value]) -> &mut Self {
        let function = self.current();
        match (data.opcode, data.detail, operands) {
            (_, Detail::Gep(source), _) => self.text(" ").ty(source).text(", ").typed_list(operands),
            (_, Detail::Compare(predicate), &[left, right]) => {
                self.text(" ").text(predicate.name()).text(" ").typed(left).text(", ").value(right)
            }
            (_, Detail::Alloca(ty, align), &[count]) => {
                self.text_if(data.flags.contains(Flags::INALLOCA), " inalloca")
                    .text_if(data.flags.contains(Flags::SWIFTERROR), " swifterror");
                self.text(" ").ty(ty);
                if count != function.cx.int_of(Type::I32, 1) {
                    self.text(", ").typed(count);
                }
                self.align(align);
                data.ty
                    .address_space()
                    .filter(|&space| space != 0)
                    .into_iter()
                    .for_each(|space| _ = self.text(",").address_space(space));
                self
            }
            (opcode, _, &[left, right]) if opcode.is_binary() => self.text(" ").typed(left).text(", ").value(right),
            (opcode, _, &[operand]) if opcode.class() == OpClass::Cast => {
                self.text(" ").typed(operand).text(" to ").ty(data.ty)
            }
            (Opcode::ShuffleVector, ..) => {
                self.text(" ").typed_list(operands).shuffle_mask(data.ty, function.indices(inst))
            }
            (_, Detail::Indices(_), _) => self
                .text(" ")
                .typed_list(operands)
                .text(", ")
                .list(function.indices(inst).iter().copied(), Self::number),
            (Opcode::Phi, ..) => {
                self.text(" ").ty(data.ty).text(" ").list(function.body.incoming(inst), |writer, (value, from)| {
                    writer.text("[ ").value(value).text(", ").value(from.into()).text(" ]")
                })
            }
            (Opcode::Ret, _, []) => self.text(" void"),
            (Opcode::Unreachable, ..) => self,
            (Opcode::Switch, ..) => {
                self.text(" ").typed_list(&operands[..2]).text(" [");
                operands[2..].chunks(2).for_each(|case| _ = self.text("\n    ").typed_list(case));
                self.text("\n  ]")
            }
            (Opcode::IndirectBr, _, [address, targets @ ..]) => {
                self.text(" ").typed(*address).text(", [").typed_list(targets).text("]")
            }
            (Opcode::VaArg, ..) => self.text(" ").typed_list(operands).text(", ").ty(data.ty),
            (Opcode::LandingPad, ..) => {
                self.text(" ").ty(data.ty);
                if data.flags.contains(Flags::CLEANUP) {
                    self.text(CONTINUED).text("cleanup");
                }
                for &clause in operands {
                    self.text(CONTINUED)
                        .text(if function.type_of(clause).is_array() { "filter " } else { "catch " })
                        .typed(clause);
                }
                self
            }
            (Opcode::CatchPad | Opcode::CleanupPad, _, [parent, args @ ..]) => {
                self.text(" within ").value(*parent).text(" [").typed_list(args).text("]")
            }
            (_, Detail::CatchSwitch { has_unwind }, [parent, targets @ ..]) => {
                let (unwind, handlers) = targets.split_at(has_unwind.into());
                self.text(" within ").value(*parent).text(" [").typed_list(handlers).text("]").unwind(unwind)
            }
            (Opcode::CatchRet, _, &[pad, target]) => self.text(" from ").value(pad).text(" to ").typed(target),
            (Opcode::CleanupRet, _, [pad, unwind @ ..]) => self.text(" from ").value(*pad).unwind(unwind),
            _ => self.text(" ").typed_list(operands),
        }
    }

    fn unwind(&mut self, target: &[Value]) -> &mut Self {
        self.text(" unwind ").text_if(target.is_empty(), "to caller").typed_list(target)
    }

    fn access(&mut self, data: &InstData, operands: &[Value], access: Access) -> &mut Self {
        let cx = self.cx;
        self.text(data.opcode.name())
            .text_if(access.is_atomic() && matches!(data.opcode, Opcode::Load | Opcode::Store), " atomic");
        self.text_if(data.flags.contains(Flags::WEAK), " weak")
            .text_if(data.flags.contains(Flags::VOLATILE), " volatile")
            .text_if(data.flags.contains(Flags::ELEMENTWISE), " elementwise");
        if let Detail::Rmw(_, operation) = data.detail {
            self.text(" ").text(operation.name());
        }
        if data.opcode == Opcode::Load {
            self.text(" ").ty(data.ty).text(",");
        }
        self.text_if(!operands.is_empty(), " ").typed_list(operands);
        if access.is_atomic() {
            if access.scope != SyncScope::SYSTEM {
                self.text(" syncscope(").quoted(cx.sync_scope_name(access.scope)).text(")");
            }
            self.text(" ").text(access.ordering.name());
        }
        if let Detail::CmpXchg(_, failure) = data.detail {
            self.text(" ").text(failure.name());
        }
        if data.opcode == Opcode::Fence { self } else { self.align(access.align) }
    }

    fn call(&mut self, data: &InstData, call: Call<'_>) -> &mut Self {
        let (function, cx, info) = (self.current(), self.cx, call.info);
        self.word((info.tail != TailKind::None).then(|| info.tail.name())).text(data.opcode.name()).flags(data.flags);
        self.convention(info.convention).attributes(info.attrs.result);
        if data.opcode != Opcode::CallBr {
            self.code_address_space(function.type_of(call.callee).address_space().unwrap_or(0));
        }
        self.text(" ").ty(if cx.signature(info.function_type).variadic { info.function_type } else { data.ty });
        self.text(" ").value(call.callee).text("(").list(call.args.iter().enumerate(), |writer, (index, &arg)| {
            writer.ty(function.type_of(arg)).attributes(info.attrs.param(index)).text(" ").value(arg)
        });
        self.ellipsis(info.tail == TailKind::MustTail && function.signature().variadic, call.args.len());
        self.text(")").group(info.attrs.function);
        if !info.bundles.is_empty() {
            self.text(" [ ")
                .list(call.bundles(), |writer, (tag, inputs)| {
                    writer.quoted(cx.bytes(tag)).text("(").typed_list(inputs).text(")")
                })
                .text(" ]");
        }
        let Some((&first, rest)) = call.targets.split_first() else { return self };
        self.text(CONTINUED).text("to ").typed(first);
        if data.opcode == Opcode::Invoke { self.unwind(rest) } else { self.text(" [").typed_list(rest).text("]") }
    }
}
