//! Making instructions at the editor's position, with their types worked out. Nothing is folded.

use smallvec::SmallVec;

use super::{Editor, Position};
use crate::{
    Access, Align, Block, CallInfo, Detail, Flags, GlobalId, Inst, Intrinsic, Lanes, Md, Opcode, Predicate, Type, Value,
};

impl Editor<'_> {
    /// From now on, instructions are made at `position`, in order, with this debug location.
    pub fn build_at(&mut self, position: Position, location: Md) {
        (self.position, self.current_location) = (position, location);
    }

    /// Where instructions are being made, and their debug location.
    pub fn build_position(&self) -> (Position, Md) {
        (self.position, self.current_location)
    }

    /// From now on, instructions are made before `inst`, with its debug location.
    #[inline]
    pub fn build_before(&mut self, inst: Inst) {
        self.build_at(Position::Before(inst), self.location(inst));
    }

    /// Makes any instruction.
    pub fn emit(&mut self, opcode: Opcode, ty: Type, operands: &[Value], flags: Flags, detail: Detail) -> Inst {
        let inst = self.insert(self.position, opcode, ty, operands, flags, detail);
        self.set_location(inst, self.current_location);
        if matches!(self.position, Position::After(_) | Position::Start(_)) {
            self.position = Position::After(inst);
        }
        inst
    }

    fn emit_plain(&mut self, opcode: Opcode, ty: Type, operands: &[Value]) -> Inst {
        self.emit(opcode, ty, operands, Flags::empty(), Detail::None)
    }

    pub fn binary(&mut self, opcode: Opcode, flags: Flags, left: impl Into<Value>, right: impl Into<Value>) -> Inst {
        let left = left.into();
        self.emit(opcode, self.type_of(left), &[left, right.into()], flags, Detail::None)
    }

    /// `fneg` or `freeze`.
    pub fn unary(&mut self, opcode: Opcode, flags: Flags, operand: impl Into<Value>) -> Inst {
        let operand = operand.into();
        self.emit(opcode, self.type_of(operand), &[operand], flags, Detail::None)
    }

    pub fn cast(&mut self, opcode: Opcode, operand: impl Into<Value>, to: Type) -> Inst {
        self.emit_plain(opcode, to, &[operand.into()])
    }

    pub fn compare(&mut self, predicate: Predicate, left: impl Into<Value>, right: impl Into<Value>) -> Inst {
        let left = left.into();
        let ty = self.cx.with_scalar(self.type_of(left), Type::I1);
        self.emit(predicate.opcode(), ty, &[left, right.into()], Flags::empty(), Detail::Compare(predicate))
    }

    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Into<Value>,
    ) -> Inst {
        let if_true = if_true.into();
        self.emit_plain(Opcode::Select, self.type_of(if_true), &[condition.into(), if_true, if_false.into()])
    }

    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Inst {
        let phi = self.emit_plain(Opcode::Phi, ty, &[]);
        incoming.iter().for_each(|&(value, from)| self.add_incoming(phi, value, from));
        phi
    }

    pub fn load(&mut self, ty: Type, pointer: impl Into<Value>, align: Align) -> Inst {
        self.emit(Opcode::Load, ty, &[pointer.into()], Flags::empty(), Detail::Access(Access::plain(align)))
    }

    pub fn store(&mut self, value: impl Into<Value>, pointer: impl Into<Value>, align: Align) -> Inst {
        let detail = Detail::Access(Access::plain(align));
        self.emit(Opcode::Store, Type::VOID, &[value.into(), pointer.into()], Flags::empty(), detail)
    }

    /// `operands` are the base and the indices.
    pub fn gep(&mut self, source: Type, flags: Flags, operands: &[Value]) -> Inst {
        let ty = self.cx.gep_result_type(operands.iter().map(|&operand| self.type_of(operand)));
        self.emit(Opcode::GetElementPtr, ty, operands, flags, Detail::Gep(source))
    }

    pub fn extract_value(&mut self, aggregate: impl Into<Value>, indices: &[u32]) -> Inst {
        let aggregate = aggregate.into();
        let ty = self.cx.extracted_type(self.type_of(aggregate), indices).expect("indices within the aggregate");
        self.emit(Opcode::ExtractValue, ty, &[aggregate], Flags::empty(), Detail::Indices(self.cx.index_list(indices)))
    }

    pub fn insert_value(&mut self, aggregate: impl Into<Value>, element: impl Into<Value>, indices: &[u32]) -> Inst {
        let (aggregate, detail) = (aggregate.into(), Detail::Indices(self.cx.index_list(indices)));
        self.emit(Opcode::InsertValue, self.type_of(aggregate), &[aggregate, element.into()], Flags::empty(), detail)
    }

    pub fn extract_element(&mut self, vector: impl Into<Value>, index: impl Into<Value>) -> Inst {
        let vector = vector.into();
        self.emit_plain(Opcode::ExtractElement, self.cx.scalar_type(self.type_of(vector)), &[vector, index.into()])
    }

    pub fn insert_element(
        &mut self,
        vector: impl Into<Value>,
        element: impl Into<Value>,
        index: impl Into<Value>,
    ) -> Inst {
        let vector = vector.into();
        self.emit_plain(Opcode::InsertElement, self.type_of(vector), &[vector, element.into(), index.into()])
    }

    pub fn shuffle(&mut self, left: impl Into<Value>, right: impl Into<Value>, mask: &[u32]) -> Inst {
        let left = left.into();
        let (element, lanes) = self.cx.as_vector(self.type_of(left)).expect("a vector");
        let ty = self.cx.vector_type(element, Lanes { count: mask.len() as u32, ..lanes });
        let detail = Detail::Indices(self.cx.index_list(mask));
        self.emit(Opcode::ShuffleVector, ty, &[left, right.into()], Flags::empty(), detail)
    }

    pub fn branch(&mut self, target: Block) -> Inst {
        self.emit_plain(Opcode::Br, Type::VOID, &[target.into()])
    }

    /// A `call` with the given attributes and bundles; `inputs` are the arguments, then the bundles' inputs.
    pub fn call_with(&mut self, info: CallInfo, callee: impl Into<Value>, inputs: &[Value]) -> Inst {
        let ty = self.cx.signature(info.function_type).result;
        let operands: SmallVec<[Value; 8]> = inputs.iter().copied().chain([callee.into()]).collect();
        self.emit(Opcode::Call, ty, &operands, Flags::empty(), Detail::Call(self.cx.call_site(info)))
    }

    /// A plain `call` of a function, with its calling convention.
    pub fn call(&mut self, callee: GlobalId, args: &[Value]) -> Inst {
        let global = self.cx.global(callee);
        let convention = global.as_function().expect("a function").convention;
        self.call_with(CallInfo { convention, ..CallInfo::new(global.value_type) }, self.cx.address_of(callee), args)
    }

    /// The declaration of an intrinsic with this signature, which must be one of its own.
    pub fn declare_intrinsic(&mut self, intrinsic: Intrinsic, result: Type, params: &[Type]) -> GlobalId {
        let ty = self.cx.function_type(result, params, false);
        if let Some(declared) = intrinsic.info().name_for(self.cx, ty).and_then(|name| self.cx.find_global(name)) {
            return declared;
        }
        let declaration = intrinsic.info().declaration(self.cx, ty);
        self.add_global(declaration.unwrap_or_else(|| panic!("{intrinsic} has no such signature")))
    }

    /// A call of an intrinsic, which is declared if need be. Its overloaded types follow from `result` and `args`.
    pub fn call_intrinsic(&mut self, intrinsic: Intrinsic, result: Type, args: &[Value]) -> Inst {
        let params: SmallVec<[Type; 8]> = args.iter().map(|&arg| self.type_of(arg)).collect();
        let callee = self.declare_intrinsic(intrinsic, result, &params);
        self.call(callee, args)
    }

    /// Changes a call's attributes, convention or tail marker.
    pub fn update_call(&mut self, inst: Inst, change: impl FnOnce(&mut CallInfo)) {
        let mut info = self.function().call(inst).expect("a call").info.clone();
        change(&mut info);
        self.set_detail(inst, Detail::Call(self.cx.call_site(info)));
    }

    /// Makes an `llvm.assume` forget one of its operands: the condition becomes true, a bundle is ignored.
    pub fn drop_assumed_use(&mut self, slot: crate::Use) {
        let (cx, assume) = (self.cx, self.user(slot));
        let Some(mut input) = self.operand_index(slot).checked_sub(1) else {
            return self.set_use(slot, crate::Const::TRUE);
        };
        self.set_use(slot, cx.poison(self.type_of(self.used_value(slot))));
        self.update_call(assume, |info| {
            for bundle in &mut info.bundles {
                let Some(later) = input.checked_sub(bundle.inputs as usize) else {
                    return bundle.tag = cx.symbol("ignore");
                };
                input = later;
            }
        });
    }
}
