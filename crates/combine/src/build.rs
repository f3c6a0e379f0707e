//! Making instructions before the one being visited. Unlike the editor's builders, these fold constants.

use sloyd_analysis::Inspect;
use sloyd_ir::{Detail, Flags, Inst, Int, MdKind, Opcode, Predicate, Type, Value};
use sloyd_rules::{Builtin, Op};
use sloyd_transform::is_promise;

use crate::combiner::Combiner;
use crate::expr::{Expr, intrinsic_of};

impl Combiner<'_, '_> {
    /// Flags that the operation cannot have are dropped.
    pub fn build(&mut self, expr: Expr) -> Value {
        if let Some(constant) = expr.fold(self.cx) {
            return constant.into();
        }
        let operands = expr.operands();
        let ty = expr.ty;
        let is_plain_select = expr.op == Op::Inst(Opcode::Select) && !self.cx.takes_fast_math(ty);
        let flags = if is_plain_select { Flags::empty() } else { expr.flags & expr.op.permitted_flags() };
        let inst = match expr.op {
            Op::Inst(Opcode::Freeze) if self.facts().is_well_defined(operands[0]) => return operands[0],
            Op::Within => return operands[0],
            Op::Inst(opcode) => self.emit(opcode, ty, operands, flags, Detail::None),
            Op::Compare(predicate) => self.emit(predicate.opcode(), ty, operands, flags, Detail::Compare(predicate)),
            Op::Call(builtin) | Op::Wrapped(builtin) if builtin.wrapping_opcode().is_some() => {
                let pair = self.cx.struct_type(&[self.type_of(operands[0]), self.cx.with_scalar(ty, Type::I1)], false);
                let call = self.call_intrinsic(intrinsic_of(builtin), pair, operands);
                self.extract_value(call, &[(expr.op == Op::Call(builtin)).into()])
            }
            Op::Call(builtin) | Op::Wrapped(builtin) => {
                let call = self.call_intrinsic(intrinsic_of(builtin), ty, operands);
                self.set_flags(call, flags);
                call
            }
        };
        inst.into()
    }

    pub fn build_binary(&mut self, opcode: Opcode, flags: Flags, left: Value, right: Value) -> Value {
        self.build(Expr::binary(self.function(), opcode, left, right).with_flags(flags))
    }

    /// A binary operation without flags whose second operand is a number.
    pub fn build_with_int(&mut self, opcode: Opcode, left: Value, right: Int) -> Value {
        self.build_binary(opcode, Flags::empty(), left, self.int_like(left, right))
    }

    pub fn build_not(&mut self, value: Value) -> Value {
        self.build_binary(Opcode::Xor, Flags::empty(), value, self.cx.int_of(self.type_of(value), -1).into())
    }

    pub fn build_compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.build(Expr::compare(self.function(), predicate, left, right))
    }

    /// Any cast. A value that already has the type is itself the result.
    pub fn build_cast(&mut self, opcode: Opcode, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.build(Expr::new(Op::Inst(opcode), to, &[value])) }
    }

    /// Extends or truncates an integer.
    pub fn build_resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let narrows = self.cx.scalar_width(to) < self.function().int_width(value);
        self.build_cast(
            if narrows {
                Opcode::Trunc
            } else if signed {
                Opcode::SExt
            } else {
                Opcode::ZExt
            },
            value,
            to,
        )
    }

    pub fn build_call(&mut self, builtin: Builtin, arguments: &[Value]) -> Value {
        self.build(Expr::new(Op::Call(builtin), self.type_of(arguments[0]), arguments))
    }

    /// A `select` on the same condition as `model`, with its branch weights.
    pub fn build_select_like(&mut self, model: Inst, if_true: Value, if_false: Value) -> Value {
        let condition = self.operand(model, 0);
        let select = self.select(condition, if_true, if_false);
        self.copy_attachments(model, select, |kind| matches!(kind, MdKind::PROF | MdKind::UNPREDICTABLE));
        select.into()
    }

    /// `int`, as a scalar or a vector as `model` is.
    pub fn int_like(&self, model: Value, int: Int) -> Value {
        self.cx.splat(self.cx.with_scalar(self.type_of(model), Type::int(int.width())), self.cx.int(int)).into()
    }

    /// Gives a new `select` the weights of an old one that has the same condition or the opposite. False if it cannot.
    pub fn inherit_weights(&mut self, old: Inst, new: Inst) -> bool {
        let Some(weights) = self.attachment(old, MdKind::PROF) else {
            return false;
        };
        if self[new].opcode != Opcode::Select {
            return false;
        }
        let before = self.operand(old, 0);
        let after = self.operand(new, 0);
        let facts = self.facts();
        let Some(same) =
            facts.implies(before, true, after).filter(|&same| facts.implies(before, false, after) == Some(!same))
        else {
            return false;
        };
        self.set_attachment(new, MdKind::PROF, weights);
        self.copy_attachments(old, new, |kind| kind == MdKind::UNPREDICTABLE);
        if !same {
            self.swap_weights(new);
        }
        true
    }

    /// Exchanges the first two operands of an instruction, which then computes what it did.
    pub fn commute(&mut self, inst: Inst) {
        self.swap_operands(inst, 0, 1);
        if let Some(predicate) = self.predicate(inst) {
            self.set_detail(inst, Detail::Compare(predicate.swapped()));
        } else if self[inst].opcode == Opcode::Call {
            self.update_call(inst, |info| {
                let (first, second) = (info.attrs.param(0), info.attrs.param(1));
                info.attrs.set_param(0, second);
                info.attrs.set_param(1, first);
            });
        }
    }

    /// What a call promised of an argument need not hold of another, so that goes. The editor's own method keeps it.
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        let cx = self.cx;
        let value = value.into();
        if self[inst].opcode == Opcode::Call && self.operand(inst, index) != value {
            let old = self.function().call(inst).expect("a call").info.attrs.param(index);
            let new = cx.retain_attrs(old, |attr| !is_promise(attr));
            if new != old {
                self.update_call(inst, |info| info.attrs.set_param(index, new));
            }
        }
        self.editor.set_operand(inst, index, value);
    }

    /// Removes the flags, attributes and metadata by which an instruction promises something of its operands.
    pub fn drop_poison_annotations(&mut self, inst: Inst) {
        sloyd_transform::drop_poison_annotations(self, inst);
    }

    /// For a branch or a `select` whose two ways have been exchanged.
    pub fn swap_weights(&mut self, inst: Inst) {
        let Some(weights) = self.attachment(inst, MdKind::PROF) else { return };
        if let [head @ .., first, second] = self.cx.md_fields(weights)
            && first.as_const().is_some()
        {
            let swapped = self.cx.tuple(&[head, &[*second, *first]].concat());
            self.set_attachment(inst, MdKind::PROF, swapped);
        }
    }
}
