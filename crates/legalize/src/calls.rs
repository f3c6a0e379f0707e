//! Rewriting the function's parameters, its returns and its calls, to the types that [`crate::signatures`] gives.

use sloyd_ir::{Arg, Block, Detail, Editor, Flags, InlineAsm, Inst, Md, Opcode, Position, TailKind, Type, Value};

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::intrinsics::is_for_selector;
use crate::memory::Place;
use crate::signatures::{Types, Within};
use crate::value::{Val, Vals};

fn normal_destination(editor: &Editor<'_>, invoke: Inst) -> Block {
    editor.successors(editor.block_of(invoke)).next().expect("an invoke has a normal edge")
}

/// Makes the block in which the result of an `invoke` is put together. This comes before any phi is rewritten, since a new
/// phi has no entries until the end.
pub fn split_normal_edge(editor: &mut Editor<'_>, invoke: Inst) {
    let (block, normal) = (editor.block_of(invoke), normal_destination(editor, invoke));
    sloyd_transform::split_predecessors(editor, normal, &[block], ".result");
}

impl Legalizer<'_, '_> {
    /// Gives the uses of a value that is about to change its type to a new instruction, which only stands in for it.
    fn stand_in_for(&self, value: Value, at: Position) -> Inst {
        let mut editor = self.editor();
        let ty = editor.type_of(value);
        let stand_in =
            editor.insert(at, Opcode::Freeze, ty, &[self.cx.poison(ty).into()], Flags::empty(), Detail::None);
        editor.replace_uses(value, stand_in);
        editor.clear_name(value);
        stand_in
    }

    pub fn rewrite_parameters(&self) -> Result<(), String> {
        let signature = self.cx.signature(self.editor().function().global().value_type);
        signature.params.iter().chain([&signature.result]).try_for_each(|&ty| self.check_type(ty))?;
        let start = Position::Start(self.editor().entry());
        let stand_ins: Vec<Inst> =
            (0..signature.params.len()).map(|index| self.stand_in_for(Arg::from_index(index).into(), start)).collect();
        let mut header = self.editor().function().header().clone();
        let (types, attrs) = self.passed_signature(&signature.params, signature.result, &header.attrs);
        self.result_extension.set(self.extension_in(header.attrs.result));
        header.attrs = attrs;
        self.editor().set_header(header);
        self.editor().set_param_types(&types);
        self.editor().build_at(start, Md::NULL);
        let mut passed = types.iter().enumerate().map(|(index, &ty)| Val::new(ty, Arg::from_index(index)));
        if self.returned_type(signature.result).is_none() {
            self.result_pointer.set(passed.next());
        }
        for (stand_in, &ty) in stand_ins.into_iter().zip(&signature.params) {
            let value = if self.is_legal(ty) {
                passed.next().expect("a parameter")
            } else {
                self.receive(ty, Within::Nothing, &mut passed)
            };
            self.replace(stand_in, value);
        }
        Ok(())
    }

    pub fn rewrite_return(&self, ret: Inst, value: Val) -> Result<(), String> {
        if self.is_legal_result(value.ty) {
            return self.set_operands(ret, &[value]);
        }
        if let Some(call) = self.forwarded_call(ret) {
            let ty = self.editor()[call].ty;
            let result = [Val::new(ty, call)];
            return self.set_operands(ret, if ty == Type::VOID { &[] } else { &result });
        }
        let Some(ty) = self.returned_type(value.ty) else {
            self.store(value, Place::unaligned(self.result_pointer.get().expect("the parameters come first")));
            return self.set_operands(ret, &[]);
        };
        let mut passed = Vals::new();
        self.push_passed(value, Within::Nothing, self.result_extension.get(), &mut passed);
        self.set_operands(ret, &[if ty.is_struct() { self.join(ty, &passed) } else { passed[0] }])
    }

    /// The tail call whose result a `ret` returns as it came.
    fn forwarded_call(&self, ret: Inst) -> Option<Inst> {
        let (call, end) = self.forwarded_result.get()?;
        (end == ret).then_some(call)
    }

    /// The `ret` that follows a tail call, if it can return the result with no conversion.
    fn return_of(&self, inst: Inst) -> Option<Inst> {
        let editor = self.editor();
        let (info, next) = (editor.function().call(inst)?.info, editor.next(inst)?);
        let is_returned = editor[next].opcode == Opcode::Ret && editor.operands(next) == [Value::from(inst)];
        let is_tail = matches!(info.tail, TailKind::Tail | TailKind::MustTail);
        (is_returned && is_tail && self.extension_in(info.attrs.result) == self.result_extension.get()).then_some(next)
    }

    /// Rewrites any kind of call. One that stays is changed in place.
    pub fn rewrite_call(&self, inst: Inst) -> Result<(), String> {
        let intrinsic = self.editor().function().call(inst).expect("a call").intrinsic();
        if let Some(intrinsic) = intrinsic.filter(|&intrinsic| !is_for_selector(intrinsic)) {
            return self.rewrite_intrinsic(inst, intrinsic);
        }
        let values: Vec<Value> = self.editor().operands(inst).to_vec();
        let operands = self.operands(&values)?;
        let count = self.editor().function().call(inst).expect("a call").args.len();
        let ty = self.editor()[inst].ty;
        let callee = operands[operands.len() - 1].as_const();
        if let Some(assembly) = callee.and_then(|callee| self.cx.as_inline_asm(callee)) {
            return self.rewrite_assembly(inst, assembly, operands, count);
        }
        if intrinsic.is_none() {
            return self.rewrite_ordinary_call(inst, &operands[..count], &operands[count..]);
        }
        if let Some(illegal) = operands.iter().map(|operand| operand.ty).chain([ty]).find(|&ty| !self.is_legal(ty)) {
            let name = callee.and_then(|callee| self.cx.as_global(callee)).map(|id| self.cx.global_name(id));
            let name = String::from_utf8_lossy(name.unwrap_or_default());
            return Err(format!("the intrinsic {name}, on {}", self.type_name(illegal)));
        }
        self.set_operands(inst, &operands)
    }

    fn rewrite_ordinary_call(&self, inst: Inst, arguments: &[Val], rest: &[Val]) -> Result<(), String> {
        let mut info = self.editor().function().call(inst).expect("a call").info.clone();
        let signature = self.cx.signature(info.function_type);
        let (ty, ret) = (signature.result, self.return_of(inst));
        let returned = self.returned_type(ty);
        let mut passed = Vals::new();
        if returned.is_none() {
            passed.push(match self.result_pointer.get() {
                Some(own) if ret.is_some() => own,
                _ => self.slot(self.alloc_bytes(ty), self.cx.preferred_align(ty).expect("a sized type")).pointer,
            });
            if ret.is_none() && info.tail == TailKind::Tail {
                info.tail = TailKind::None;
            }
        }
        let mut fixed = passed.len();
        for (index, &argument) in arguments.iter().enumerate() {
            if self.is_legal(argument.ty) {
                passed.push(argument);
            } else {
                self.push_passed(argument, Within::Nothing, self.extension_in(info.attrs.param(index)), &mut passed);
            }
            if index < signature.params.len() {
                fixed = passed.len();
            }
        }
        let params: Types = arguments.iter().map(|argument| argument.ty).collect();
        let (types, attrs) = self.passed_signature(&params, ty, &info.attrs);
        info.function_type = self.cx.function_type(returned.unwrap_or(Type::VOID), &types[..fixed], signature.variadic);
        info.attrs = attrs;
        self.editor().set_detail(inst, Detail::Call(self.cx.call_site(info)));
        passed.extend_from_slice(rest);
        self.set_operands(inst, &passed)?;
        if returned == Some(ty) {
            return Ok(());
        }
        self.forwarded_result.set(ret.map(|ret| (inst, ret)));
        let (stand_in, result) = self.retype_call(inst, returned.unwrap_or(Type::VOID))?;
        let value = match returned {
            None => self.load(ty, Place::unaligned(passed[0])),
            Some(parts) if parts.is_struct() => self.receive(ty, Within::Nothing, &mut self.parts(result).into_iter()),
            Some(_) => self.receive(ty, Within::Nothing, &mut [result].into_iter()),
        };
        self.replace(stand_in, value);
        Ok(())
    }

    /// Gives a call's result another type, and goes on to build after it. The instruction stands for the old result.
    fn retype_call(&self, inst: Inst, ty: Type) -> Result<(Inst, Val), String> {
        let (opcode, location) = {
            let editor = self.editor();
            (editor[inst].opcode, editor.location(inst))
        };
        let after = match opcode {
            Opcode::Call => Position::After(inst),
            Opcode::Invoke => Position::Start(normal_destination(&self.editor(), inst)),
            _ => return Err("`callbr` with a result of an illegal type".into()),
        };
        let stand_in = self.stand_in_for(inst.into(), after);
        let mut editor = self.editor();

        editor.set_flags(inst, Flags::empty());
        editor.retain_attachments(inst, |kind| kind != sloyd_ir::MdKind::RANGE);
        editor.set_type(inst, ty);
        editor.build_at(Position::Before(stand_in), location);
        Ok((stand_in, Val::new(ty, inst)))
    }

    /// An operand of inline assembly must fit one register, in which it is passed as it is held.
    fn rewrite_assembly(
        &self,
        inst: Inst,
        assembly: &InlineAsm,
        mut operands: Vals,
        count: usize,
    ) -> Result<(), String> {
        let refusal = |ty: Type| format!("an operand of inline assembly of type {}", self.type_name(ty));
        let holder_type = |ty: Type| {
            let mut types = Types::new();
            self.assemble(ty, &mut |leaf| {
                types.push(leaf);
                self.cx.poison(leaf).into()
            });
            if types.len() == 1 && self.form(ty) != Form::Mask { Ok(types[0]) } else { Err(refusal(ty)) }
        };
        for operand in &mut operands[..count] {
            let mut leaves = Vec::new();
            self.push_leaves(*operand, &mut leaves);
            *operand = Val::new(holder_type(operand.ty)?, leaves[0]);
        }
        let ty = self.editor()[inst].ty;
        let result = match self.cx.as_struct(ty) {
            _ if self.is_legal(ty) => ty,
            Some(outputs) => {
                let fields = outputs.fields.iter().map(|&field| holder_type(field)).collect::<Result<Types, _>>()?;
                self.cx.struct_type(&fields, false)
            }
            None => holder_type(ty)?,
        };
        let params: Types = operands[..count].iter().map(|operand| operand.ty).collect();
        let function_type = self.cx.function_type(result, &params, false);
        let callee = operands.len() - 1;
        operands[callee] = self.constant(self.cx.inline_asm(InlineAsm { function_type, ..assembly.clone() }));
        self.editor().update_call(inst, |info| info.function_type = function_type);
        self.set_operands(inst, &operands)?;
        if result != ty {
            let (stand_in, outputs) = self.retype_call(inst, result)?;
            let outputs = if ty.is_struct() { self.parts(outputs) } else { [outputs][..].into() };
            let mut leaves = outputs.into_iter().map(|output| self.whole(output));
            self.replace(stand_in, self.assemble(ty, &mut |_| leaves.next().expect("an output for each leaf")));
        }
        Ok(())
    }
}
