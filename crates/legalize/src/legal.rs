//! Which instructions are legal: the crate's contract, as a predicate.
//!
//! Whatever makes or uses a mask counts as illegal, since the width of its lanes is yet to be chosen.

use sloyd_ir::{Access, Const, ConstKind, Detail, Function, Inst, Intrinsic, OpClass, Opcode, POISON_LANE, RmwOp};
use sloyd_ir::{Type, Value};

use crate::build::Op;
use crate::forms::{Form, I128, Target, is_computed_float, is_machine_int, is_vector_float, is_word};
use crate::intrinsics::{is_for_selector, lane_wise_arity};

impl Target<'_> {
    #[inline]
    pub fn is_legal_inst(&self, function: Function<'_>, inst: Inst) -> bool {
        let (data, operands) = (&function[inst], function.operands(inst));
        if !self.is_legal(data.ty) || !operands.iter().all(|&operand| self.is_legal_operand(operand)) {
            return false;
        }
        let type_of = |index: usize| function.type_of(operands[index]);
        match (data.opcode, data.detail) {
            (Opcode::Load, Detail::Access(access)) => {
                self.is_legal_move(data.ty, access) && self.narrower_loads(function, inst).is_none()
            }
            (Opcode::Store, Detail::Access(access)) => {
                self.is_legal(type_of(0)) && self.is_legal_move(type_of(0), access)
            }
            (Opcode::GetElementPtr, _) => (1..operands.len()).all(|index| is_machine_int(type_of(index))),
            (Opcode::Call | Opcode::Invoke | Opcode::CallBr, _) => self.is_legal_call(function, inst),
            (Opcode::Switch | Opcode::Alloca, _) => is_machine_int(type_of(0)),
            (Opcode::Select | Opcode::ExtractValue | Opcode::ShuffleVector | Opcode::Resume, _) => {
                self.is_legal(type_of(0))
            }
            (Opcode::Ret, _) => operands.is_empty() || self.is_legal_result(type_of(0)),
            (Opcode::BitCast, _) => type_of(0) != data.ty && self.is_legal_bitcast(type_of(0), data.ty),
            (Opcode::ExtractElement | Opcode::InsertElement, _) => {
                let (vector, last) = (type_of(0), operands.len() - 1);
                let is_within = |lane: u64| lane < self.lane_count(vector).into();
                self.is_legal(vector)
                    && is_machine_int(type_of(last))
                    && function.as_u64(operands[last]).is_some_and(is_within)
            }
            (_, Detail::CmpXchg(access, _)) => self.has_compare_exchange(type_of(1), access),
            (_, Detail::Rmw(access, operation)) => {
                !data.ty.is_vector()
                    && self.is_legal_access(data.ty, access)
                    && has_rmw(operation, function.is_unused(inst))
            }
            (Opcode::Add, _) if data.ty.is_vector() => {
                // Adding a mask's `zext` is better done by subtracting its lanes.
                let extends_mask = |zext: Inst| self.bits(function.type_of(function.operand(zext, 0))) == 1;
                !operands.iter().any(|&term| function.as_op(term, Opcode::ZExt).is_some_and(extends_mask))
            }
            (_, Detail::Compare(predicate)) => self.has(function, predicate.into(), type_of(0), data.ty, operands),
            (opcode, _) if opcode.is_cast() || opcode.is_binary() || opcode == Opcode::FNeg => {
                self.has(function, opcode.into(), type_of(0), data.ty, operands)
            }
            _ => true,
        }
    }

    fn is_legal_call(&self, function: Function<'_>, inst: Inst) -> bool {
        let call = function.call(inst).expect("a call");
        let ty = function[inst].ty;
        if !call.args.iter().chain(call.bundle_inputs).all(|&argument| self.is_legal(function.type_of(argument))) {
            return false;
        }
        let Some(intrinsic) = call.intrinsic() else {
            let is_assembly = || call.callee.as_const().is_some_and(|callee| self.cx.as_inline_asm(callee).is_some());
            return self.is_legal_result(ty) || is_assembly();
        };
        if is_for_selector(intrinsic) {
            return true;
        }
        let Some(&first) = call.args.first() else { return false };
        let from = function.type_of(first);
        use Intrinsic::*;
        match intrinsic {
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow => is_machine_int(from),
            ExperimentalConstrainedFcmps => is_computed_float(from),
            _ => lane_wise_arity(intrinsic).is_some() && self.has(function, intrinsic.into(), from, ty, call.args),
        }
    }

    /// Whether the selector takes a lane-wise operation. `from` is the type of its first operand.
    #[inline]
    pub fn has(&self, function: Function<'_>, op: Op, from: Type, to: Type, operands: &[Value]) -> bool {
        if !self.is_legal(from) || to != from && !self.is_legal(to) {
            return false;
        }
        match op {
            Op::Inst(opcode) if opcode.is_cast() => self.has_cast(opcode, from, to),
            Op::Inst(opcode) if opcode.class() == OpClass::IntBinary => {
                self.has_binary(function, opcode, to, operands[1])
            }
            Op::Inst(opcode) => opcode != Opcode::FRem && is_computed_float(self.cx.scalar_type(to)),
            Op::Compare(predicate) if predicate.is_float() => is_computed_float(from),
            Op::Compare(predicate) => from != Type::I1 || predicate.is_equality(),
            Op::Intrinsic(intrinsic) => from == to && self.has_intrinsic(intrinsic, to, operands),
        }
    }

    #[inline]
    fn has_binary(&self, function: Function<'_>, opcode: Opcode, ty: Type, right: Value) -> bool {
        if ty == Type::I1 {
            return opcode.is_bitwise();
        }
        if opcode.is_int_division() {
            let Some(divisor) = function.as_int(right) else { return is_machine_int(ty) };
            return is_machine_int(ty) && (divisor.is_zero() || self.minimizes_size && !divisor.is_power_of_two());
        }
        !ty.is_vector()
            || !opcode.is_shift()
            || self.is_splat(function, right)
            || self.legality.has_instruction(opcode, ty, ty)
    }

    fn has_cast(&self, opcode: Opcode, from: Type, to: Type) -> bool {
        let (source, result) = (self.cx.scalar_type(from), self.cx.scalar_type(to));
        let is_convertible = |integer: Type| integer == Type::I32 || integer == Type::I64 && !to.is_vector();
        match opcode {
            Opcode::PtrToInt | Opcode::PtrToAddr => to == Type::I64,
            Opcode::IntToPtr => from == Type::I64,
            Opcode::SiToFp => is_convertible(source) && is_computed_float(result),
            Opcode::FpToSi => is_computed_float(source) && is_convertible(result),
            Opcode::UiToFp | Opcode::FpToUi => false,
            Opcode::FpExt | Opcode::FpTrunc => {
                is_computed_float(source) && is_computed_float(result)
                    || self.legality.has_instruction(opcode, from, to)
            }
            _ => true,
        }
    }

    fn has_intrinsic(&self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> bool {
        use Intrinsic::*;
        let is_always_legal = match intrinsic {
            Ctlz | Cttz | Bswap => is_word(ty),
            Fshl | Fshr => is_word(ty) || is_machine_int(ty) && operands[0] == operands[1],
            Fabs | Sqrt => is_computed_float(self.cx.scalar_type(ty)),
            Copysign => is_vector_float(self.cx.scalar_type(ty)),
            _ => false,
        };
        is_always_legal || self.legality.has_intrinsic(intrinsic, ty)
    }

    /// Whether a legal vector is a splat constant or a splat shuffle.
    pub fn is_splat(&self, function: Function<'_>, value: Value) -> bool {
        if let Some(constant) = value.as_const() {
            return self.cx.as_splat_int(constant).is_some();
        }
        let Some(shuffle) = function.as_op(value, Opcode::ShuffleVector) else { return false };
        let mask = function.indices(shuffle);
        mask[0] != POISON_LANE && mask.iter().all(|&lane| lane == mask[0]) && self.is_legal_inst(function, shuffle)
    }

    pub fn is_legal_bitcast(&self, from: Type, to: Type) -> bool {
        self.is_legal(from) && self.is_legal(to) && (to.is_ptr() || self.bits(from) != 80 && self.bits(to) != 80)
    }

    #[inline]
    pub fn is_legal_access(&self, ty: Type, access: Access) -> bool {
        !access.is_atomic() || (is_machine_int(ty) || ty.is_ptr()) && 8 * access.align.bytes() >= self.bits(ty).into()
    }

    pub fn has_compare_exchange(&self, ty: Type, access: Access) -> bool {
        self.is_legal_access(ty, access)
            || ty == I128 && access.align.bytes() >= 16 && self.legality.has_instruction(Opcode::CmpXchg, ty, ty)
    }

    /// The same for a `load` or a `store`.
    pub fn is_legal_move(&self, ty: Type, access: Access) -> bool {
        self.is_legal_access(ty, access)
            || ty == I128 && access.align.bytes() >= 16 && self.legality.has_instruction(Opcode::Load, ty, ty)
    }

    /// For a load of a vector that is only extended to more registers: the lanes of each of those. Loading that many at a
    /// time saves the shuffles that would take them apart.
    #[inline]
    pub fn narrower_loads(&self, function: Function<'_>, load: Inst) -> Option<u32> {
        let ty = function[load].ty;
        if !ty.is_vector() || !function.is_simple_access(load) {
            return None;
        }
        let user = &function[function.user(function.single_use(load)?)];
        if !user.opcode.is_cast() || user.opcode == Opcode::BitCast {
            return None;
        }
        let (Form::Legal | Form::Registers(_), Form::Registers(lanes)) = (self.form(ty), self.form(user.ty)) else {
            return None;
        };
        (self.bits(user.ty) > self.bits(ty) && self.lane_count(ty).is_multiple_of(lanes)).then_some(lanes)
    }

    /// Whether it is anything but a constant with an expression that must be computed.
    #[inline]
    pub fn is_legal_operand(&self, operand: Value) -> bool {
        operand.as_const().is_none_or(|constant| constant.is_inline() || self.is_plain_constant(constant))
    }

    fn is_plain_constant(&self, constant: Const) -> bool {
        let parts = self.cx.const_operands(constant);
        if self.cx.as_expr(constant).is_some() {
            return self.is_address(constant);
        }
        if self.cx.const_type(constant).is_vector() {
            return !parts.iter().any(|&lane| self.cx.as_expr(lane).is_some() || self.is_address(lane));
        }
        parts.iter().all(|&part| self.is_plain_constant(part))
    }

    /// Whether it is a symbol plus an offset.
    pub fn is_address(&self, constant: Const) -> bool {
        match self.cx.const_kind(constant) {
            ConstKind::Global(_)
            | ConstKind::BlockAddress(..)
            | ConstKind::DsoLocalEquivalent(_)
            | ConstKind::NoCfi(_) => true,
            ConstKind::Expr(expr) if expr.opcode == Opcode::GetElementPtr => {
                self.is_address(expr.operands[0])
                    && expr.operands[1..].iter().all(|&index| self.cx.as_int(index).is_some_and(|i| i.width() <= 64))
            }
            _ => false,
        }
    }
}

pub fn has_rmw(operation: RmwOp, is_unused: bool) -> bool {
    match operation {
        RmwOp::Xchg | RmwOp::Add | RmwOp::Sub => true,
        RmwOp::And | RmwOp::Or | RmwOp::Xor => is_unused,
        _ => false,
    }
}
