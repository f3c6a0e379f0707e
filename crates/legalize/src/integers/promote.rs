//! Promotion: computing in a wider type. The bits above a value are cleared or filled only for the users that read them.

use sloyd_ir::{Flags, Int, Intrinsic, Opcode, Type};

use crate::build::{EDGE_IS_POISON, Op};
use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

impl Legalizer<'_, '_> {
    /// What holds a promoted value, with such bits above it.
    pub fn promoted(&self, value: Val, high: HighBits) -> Val {
        let Form::Promoted(lane) = self.form(value.ty) else { unreachable!("the type is promoted") };
        let (ty, width) = (self.cx.with_scalar(value.ty, lane), self.bits(value.ty));
        let Some(holder) = self.holder(value) else { return self.promoted_constant(value, high, ty) };
        let spare = self.bits(lane) - width;
        match high {
            _ if high == value.high_bits() => holder,
            HighBits::Any => holder,
            HighBits::Zero => self.and(holder, Int::low_mask(width + spare, width)),
            HighBits::Sign => self.ashr(self.shl(holder, spare), spare),
        }
    }

    fn promoted_constant(&self, value: Val, high: HighBits, ty: Type) -> Val {
        let constant = value.as_const().expect("only a constant is not held");
        if self.is_undefined(value) && high == HighBits::Any && ty.is_vector() {
            return self.poison(ty);
        }
        let width = self.bits(ty);
        let widen = |lane| {
            let bits = self.cx.as_int(lane).or_else(|| Some(self.cx.as_float(lane)?.to_int_bits()));
            let bits = bits.unwrap_or_else(|| Int::zero(width));
            self.cx.int(if high == HighBits::Sign { bits.sext(width) } else { bits.zext(width) })
        };
        match self.cx.splat_value(constant) {
            Some(lane) => Val::new(ty, self.cx.splat(ty, widen(lane))),
            None => {
                self.constant_vector(self.cx.elements(constant).expect("a vector").into_iter().map(widen).collect())
            }
        }
    }

    /// An integer in a type that is at least as wide, with such bits above it.
    pub fn extend(&self, value: Val, high: HighBits, to: Type) -> Val {
        match self.form(value.ty) {
            Form::Promoted(_) if high == HighBits::Any => self.zext(self.promoted(value, high), to),
            _ => self.resize(high == HighBits::Sign, value, to),
        }
    }

    /// The low bits of an integer, of which those above are known to be `high`.
    pub fn narrow(&self, value: Val, high: HighBits, to: Type) -> Val {
        match self.form(to) {
            Form::Promoted(lane) if value.as_const().is_none() => {
                self.hold(to, self.trunc(value, self.cx.with_scalar(to, lane)), high)
            }
            _ => self.trunc(value, to),
        }
    }

    /// `trunc`, `zext` or `sext` with a type that is promoted or in limbs.
    pub fn lower_resize(&self, opcode: Opcode, value: Val, to: Type) -> Val {
        let is_signed = opcode == Opcode::SExt;
        let high = if opcode == Opcode::Trunc { HighBits::Any } else { HighBits::of_extension(is_signed) };
        let source = if matches!(self.form(value.ty), Form::Promoted(_)) { self.promoted(value, high) } else { value };
        if let Form::Promoted(lane) = self.form(to) {
            return self.hold(to, self.resize(is_signed, source, self.cx.with_scalar(to, lane)), high);
        }
        if source != value { self.resize(is_signed, source, to) } else { self.resize_limbs(is_signed, value, to) }
    }

    /// Computes in the type `wide`, if the operation can be done there.
    pub fn in_wider_type(&self, op: Op, flags: Flags, ty: Type, operands: &[Val], wide: Type) -> Option<Val> {
        use HighBits::{Any, Sign, Zero};
        use Intrinsic::*;
        use Opcode::{AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
        let (first, width) = (operands[0], self.bits(operands[0].ty));
        let spare = self.bits(wide) - width;
        let extended = |high: [HighBits; 2]| -> Vals {
            operands.iter().zip(high).map(|(&operand, high)| self.extend(operand, high, wide)).collect()
        };
        let on = |high: [HighBits; 2]| self.apply(op, flags & Flags::EXACT, wide, &extended(high));
        let clear = operands.iter().filter(|operand| operand.high_bits() == Zero).count();
        let (result, high) = match op {
            Op::Inst(And) if clear > 0 => (on([Any; 2]), Zero),
            Op::Inst(Or | Xor) if clear == 2 => (on([Any; 2]), Zero),
            Op::Inst(Add | Sub | Mul | And | Or | Xor) | Op::Intrinsic(Clmul) => (on([Any; 2]), Any),
            Op::Intrinsic(Pdep | Pext) => (on([Any, Zero]), Zero),
            Op::Inst(Shl) => (on([Any, Zero]), Any),
            Op::Inst(AShr) => (on([Sign, Zero]), Sign),
            Op::Inst(LShr | UDiv | URem) | Op::Intrinsic(Umin | Umax | UsubSat | Ctpop) => (on([Zero; 2]), Zero),
            Op::Inst(SRem) | Op::Intrinsic(Smin | Smax) => (on([Sign; 2]), Sign),
            Op::Inst(SDiv) | Op::Intrinsic(Abs) => (on([Sign; 2]), Any),
            Op::Compare(predicate) => {
                let is_signed = predicate.is_signed() || predicate.is_equality() && first.high_bits() == Sign;
                return Some(self.apply(op, Flags::empty(), ty, &extended([HighBits::of_extension(is_signed); 2])));
            }
            Op::Intrinsic(Ctlz) => (self.sub(self.apply(op, flags, wide, &extended([Zero; 2])), spare), Any),
            Op::Intrinsic(Cttz) if flags.contains(EDGE_IS_POISON) => (on([Any; 2]), Any),
            Op::Intrinsic(Cttz) => {
                let bounded = self.or(self.extend(first, Any, wide), Int::one_bit(width + spare, width));
                (self.apply(op, EDGE_IS_POISON, wide, &[bounded]), Zero)
            }
            Op::Intrinsic(Bswap | Bitreverse) => (self.lshr(on([Any; 2]), spare), Zero),
            _ => return None,
        };
        Some(self.narrow(result, high, ty))
    }
}
