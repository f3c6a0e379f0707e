//! Instructions. An operand is the distance back from the id that the next result will have.

use sloyd_ir::{Access, Call, Detail, Flags, Inst, InstData, Opcode, TailKind, Type, Value};

use super::blocks::FUNCTION;
use super::constants::mask_of;
use super::function::BodyWriter;
use super::globals::encode_align;
use crate::codes::{
    Coded, ELEMENTWISE, METADATA_INPUT, alloca, call, encode_flags, encode_signed, inst, operation_code,
};

impl BodyWriter<'_> {
    #[inline]
    fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.locals.fields.push(number.into());
        self
    }

    #[inline]
    fn ty(&mut self, ty: Type) -> &mut Self {
        self.number(self.type_id(ty))
    }

    /// Distances wrap at 32 bits.
    #[inline]
    fn distance(&mut self, id: u64) -> &mut Self {
        self.number(self.next_id.wrapping_sub(id) as u32)
    }

    /// An operand whose type the reader knows.
    #[inline]
    fn value(&mut self, value: Value) -> &mut Self {
        self.distance(self.id(value))
    }

    /// An operand, with its type if it is yet to be defined.
    #[inline]
    fn typed(&mut self, value: Value) -> &mut Self {
        let id = self.id(value);
        self.distance(id);
        if id >= self.next_id { self.ty(self.function.type_of(value)) } else { self }
    }

    #[inline]
    fn all_typed(&mut self, values: &[Value]) -> &mut Self {
        values.iter().fold(self, |writer, &value| writer.typed(value))
    }

    /// Blocks, or the cases of a `switch`, by their ids.
    #[inline]
    fn absolute(&mut self, values: &[Value]) -> &mut Self {
        values.iter().fold(self, |writer, &value| writer.number(writer.id(value)))
    }

    /// Flags that end a record, which leaves them out where none is set.
    #[inline]
    fn flags(&mut self, bits: u64) -> &mut Self {
        if bits == 0 { self } else { self.number(bits) }
    }

    fn ordering(&mut self, access: Access) -> &mut Self {
        let scope = self.numbering.scopes.id(&access.scope);
        self.number(access.ordering.code()).number(scope)
    }

    #[inline]
    fn finish(&mut self, code: u32) {
        self.stream.record(code, &self.locals.fields);
        self.locals.fields.clear();
    }

    /// A shortcut for plain loads and stores of values that are already defined.
    #[inline(always)]
    fn plain_access(&mut self, data: &InstData, operands: &[Value]) -> Option<()> {
        let Detail::Access(access) = data.detail else { return None };
        let align = (data.flags.is_empty() & !access.is_atomic()).then(|| encode_align(access.align))?;
        let distance = |value: Value| self.next_id.checked_sub(self.id(value)).filter(|&distance| distance > 0);
        match *operands {
            [pointer] => {
                let fields = [distance(pointer)?, self.type_id(data.ty), align, 0];
                self.stream.record_as(const { FUNCTION.abbreviation(inst::LOAD) }, fields);
            }
            [value, pointer] => {
                let fields = [distance(pointer)?, distance(value)?, align, 0];
                self.stream.record_as(const { FUNCTION.abbreviation(inst::STORE) }, fields);
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    pub fn instruction(&mut self, inst: Inst) {
        let function = self.function;
        let (data, operands) = (&function.body[inst], function.body.operands(inst));
        if self.plain_access(data, operands).is_some() {
            return;
        }
        let (opcode, ty, flags) = (data.opcode, data.ty, encode_flags(data.opcode, data.flags));
        self.locals.fields.clear();
        match (opcode, data.detail, operands) {
            (_, Detail::Call(site), _) => {
                self.call(opcode, flags, self.numbering.calls[&site], function.call(inst).expect("a call"))
            }
            (_, Detail::Alloca(..) | Detail::Access(_) | Detail::CmpXchg(..) | Detail::Rmw(..), _) => self.memory(inst),
            (_, Detail::Gep(source), _) => self.number(flags).ty(source).all_typed(operands).finish(inst::GEP),
            (_, Detail::Compare(predicate), &[left, right]) => {
                self.typed(left).value(right).number(predicate.code()).flags(flags).finish(inst::COMPARE);
            }
            (_, _, &[left, right]) if opcode.is_binary() => {
                self.typed(left).value(right).number(operation_code(opcode)).flags(flags).finish(inst::BINARY);
            }
            (_, _, &[operand]) if opcode.is_cast() => {
                self.typed(operand).ty(ty).number(operation_code(opcode)).flags(flags).finish(inst::CAST);
            }
            (Opcode::Phi, ..) => {
                self.ty(ty);
                for (value, block) in function.incoming(inst) {
                    let (distance, block) = (self.next_id as i64 - self.id(value) as i64, self.position(block));
                    self.number(encode_signed(distance)).number(block);
                }
                self.flags(flags).finish(inst::PHI);
            }
            (Opcode::Select, _, &[condition, yes, no]) => {
                self.typed(yes).value(no).typed(condition).flags(flags).finish(inst::SELECT)
            }
            (Opcode::FNeg, ..) => self.all_typed(operands).number(0_u8).flags(flags).finish(inst::UNARY),
            (Opcode::Freeze, ..) => self.all_typed(operands).finish(inst::FREEZE),
            (Opcode::VaArg, _, &[list]) => self.ty(function.type_of(list)).value(list).ty(ty).finish(inst::VA_ARG),
            (Opcode::ExtractElement, ..) => self.all_typed(operands).finish(inst::EXTRACT_ELEMENT),
            (Opcode::InsertElement, _, &[vector, lane, index]) => {
                self.typed(vector).value(lane).typed(index).finish(inst::INSERT_ELEMENT)
            }
            (Opcode::ShuffleVector, _, &[left, right]) => {
                self.typed(left)
                    .value(right)
                    .value(mask_of(function, inst).expect("a shuffle").into())
                    .finish(inst::SHUFFLE);
            }
            (Opcode::ExtractValue | Opcode::InsertValue, ..) => {
                let writer =
                    function.indices(inst).iter().fold(self.all_typed(operands), |writer, &index| writer.number(index));
                writer.finish(if opcode == Opcode::InsertValue { inst::INSERT_VALUE } else { inst::EXTRACT_VALUE });
            }
            _ => self.control(inst),
        }
    }

    #[inline]
    fn memory(&mut self, inst: Inst) {
        let function = self.function;
        let (data, operands) = (&function.body[inst], function.body.operands(inst));
        let has = |flag| data.flags.contains(flag);
        match (data.detail, operands) {
            (Detail::Access(access), []) => self.ordering(access).finish(inst::FENCE),
            (Detail::Access(access), _) => {
                let (writer, plain, atomic) = match *operands {
                    [value, pointer] => (self.typed(pointer).typed(value), inst::STORE, inst::ATOMIC_STORE),
                    _ => (self.all_typed(operands).ty(data.ty), inst::LOAD, inst::ATOMIC_LOAD),
                };
                writer.number(encode_align(access.align)).number(has(Flags::VOLATILE));
                if access.is_atomic() { writer.ordering(access).finish(atomic) } else { writer.finish(plain) }
            }
            (Detail::Alloca(allocated, align), &[count]) => {
                let (align, space) = (encode_align(align), data.ty.address_space().unwrap_or(0));
                let markers = u64::from(has(Flags::INALLOCA)) * alloca::INALLOCA
                    + u64::from(has(Flags::SWIFTERROR)) * alloca::SWIFTERROR;
                self.ty(allocated).ty(function.type_of(count)).absolute(operands);
                self.number(align & 0x1f | align >> 5 << 8 | alloca::HAS_TYPE | markers);
                if space != function.cx.layout().alloca_address_space {
                    self.number(space);
                }
                self.finish(inst::ALLOCA);
            }
            (Detail::CmpXchg(access, failure), &[pointer, expected, new]) => {
                self.typed(pointer).typed(expected).value(new).number(has(Flags::VOLATILE)).ordering(access);
                self.number(failure.code())
                    .number(has(Flags::WEAK))
                    .number(encode_align(access.align))
                    .finish(inst::CMPXCHG);
            }
            (Detail::Rmw(access, operation), _) => {
                let code = operation.code() + u64::from(has(Flags::ELEMENTWISE)) * ELEMENTWISE;
                self.all_typed(operands).number(code).number(has(Flags::VOLATILE)).ordering(access);
                self.number(encode_align(access.align)).finish(inst::ATOMIC_RMW);
            }
            _ => unreachable!("'{}' has the wrong number of operands", data.opcode),
        }
    }

    /// Terminators and pads.
    #[inline]
    fn control(&mut self, inst: Inst) {
        let function = self.function;
        let (data, operands) = (&function.body[inst], function.body.operands(inst));
        match (data.opcode, operands) {
            (Opcode::Br, [_]) => self.absolute(operands).finish(inst::BR),
            (Opcode::Br, [condition, targets @ ..]) => self.absolute(targets).value(*condition).finish(inst::BR),
            (Opcode::Ret, _) => self.all_typed(operands).finish(inst::RET),
            (Opcode::Resume, _) => self.all_typed(operands).finish(inst::RESUME),
            (Opcode::Unreachable, _) => self.finish(inst::UNREACHABLE),
            (opcode @ (Opcode::Switch | Opcode::IndirectBr), &[value, ref rest @ ..]) => {
                let code = if opcode == Opcode::Switch { inst::SWITCH } else { inst::INDIRECT_BR };
                self.ty(function.type_of(value)).value(value).absolute(rest).finish(code);
            }
            (Opcode::LandingPad, _) => {
                self.ty(data.ty).number(data.flags.contains(Flags::CLEANUP)).number(operands.len() as u64);
                operands.iter().for_each(|&clause| _ = self.number(function.type_of(clause).is_array()).typed(clause));
                self.finish(inst::LANDING_PAD);
            }
            (Opcode::CleanupRet, [pad, unwind @ ..]) => self.value(*pad).absolute(unwind).finish(inst::CLEANUP_RET),
            (Opcode::CatchRet, [pad, target @ ..]) => self.value(*pad).absolute(target).finish(inst::CATCH_RET),
            (Opcode::CatchSwitch, [parent, targets @ ..]) => {
                let (unwind, handlers) = targets.split_at(function.unwind_target(inst).iter().len());
                self.value(*parent)
                    .number(handlers.len() as u64)
                    .absolute(handlers)
                    .absolute(unwind)
                    .finish(inst::CATCH_SWITCH);
            }
            (opcode @ (Opcode::CatchPad | Opcode::CleanupPad), [parent, args @ ..]) => {
                let code = if opcode == Opcode::CatchPad { inst::CATCH_PAD } else { inst::CLEANUP_PAD };
                self.value(*parent).number(args.len() as u64).all_typed(args).finish(code);
            }
            (opcode, _) => unreachable!("'{opcode}' has the wrong number of operands"),
        }
    }

    #[inline]
    fn call(&mut self, opcode: Opcode, flags: u64, (attrs, function_type): (u64, u64), call: Call<'_>) {
        for (tag, inputs) in call.bundles() {
            self.number(self.numbering.bundle_tags.id(&tag));
            for &input in inputs {
                if input.as_meta().is_some() {
                    self.number(METADATA_INPUT).value(input)
                } else {
                    self.typed(input)
                };
            }
            self.finish(inst::BUNDLE);
        }
        let convention = u64::from(call.info.convention.0);
        let markers = convention << 1 | call::HAS_TYPE;
        self.number(attrs);
        let code = match (opcode, call.targets) {
            (Opcode::Invoke, targets) => {
                self.number(convention | call::INVOKE_HAS_TYPE).absolute(targets);
                inst::INVOKE
            }
            (Opcode::CallBr, [fallthrough, indirect @ ..]) => {
                self.number(markers).absolute(&[*fallthrough]).number(indirect.len() as u64).absolute(indirect);
                inst::CALL_BR
            }
            _ => {
                let tail = match call.info.tail {
                    TailKind::None => 0,
                    TailKind::Tail => call::TAIL,
                    TailKind::MustTail => call::TAIL | call::MUST_TAIL,
                    TailKind::NoTail => call::NO_TAIL,
                };
                self.number(markers | tail | if flags == 0 { 0 } else { call::HAS_FLAGS }).flags(flags);
                inst::CALL
            }
        };
        let declared = self.function.cx.signature(call.info.function_type).params.len();
        let (fixed, variadic) = call.args.split_at(declared.min(call.args.len()));
        self.number(function_type).typed(call.callee);
        fixed.iter().fold(self, |writer, &arg| writer.value(arg)).all_typed(variadic).finish(code);
    }
}
