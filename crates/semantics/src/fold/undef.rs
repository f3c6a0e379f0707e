//! What operations on `undef` fold to. The result is `undef` where it could be anything, poison where some choice
//! makes it so, and otherwise what a convenient choice gives.

use sloyd_ir::{Const, Context, Float, Int, OpClass, Opcode, Predicate, Type};
use smallvec::SmallVec;

use super::lanes;
use crate::{Builtin, Operation};

/// Some scalar operand is `undef`, and none is poison.
pub fn fold(cx: &Context, operation: Operation, ty: Type, operands: &[Const]) -> Option<Const> {
    let folder = Folder { cx, ty, operands };
    match operation {
        Operation::Opcode(Opcode::ZExt | Opcode::SExt | Opcode::UiToFp | Opcode::SiToFp) => Some(cx.zero(ty)),
        // A wider format has values that no narrower number becomes.
        Operation::Opcode(Opcode::FpExt) => Some(cx.zero(ty)),
        Operation::Opcode(opcode) if opcode.class() == OpClass::IntBinary => Some(folder.int_binary(opcode)),
        Operation::Opcode(opcode) if opcode.class() == OpClass::FloatBinary => folder.float_binary(opcode),
        Operation::Opcode(_) => Some(cx.undef(ty)),
        Operation::Compare(predicate) => Some(folder.compare(predicate)),
        Operation::Builtin(builtin) => folder.builtin(builtin),
    }
}

struct Folder<'a> {
    cx: &'a Context,
    ty: Type,
    operands: &'a [Const],
}

impl Folder<'_> {
    fn is_undef(&self, index: usize) -> bool {
        self.cx.is_undef_or_poison(self.operands[index])
    }

    fn both_undef(&self) -> bool {
        self.operands.len() > 1 && self.is_undef(0) && self.is_undef(1)
    }

    fn int_binary(&self, opcode: Opcode) -> Const {
        use Opcode::*;
        let (cx, ty) = (self.cx, self.ty);
        let other = cx.as_int(self.operands[usize::from(self.is_undef(0))]);
        let other_is = |test: fn(&Int) -> bool| other.as_ref().is_some_and(test);
        match opcode {
            Xor if self.both_undef() => cx.zero(ty),
            Add | Sub | Xor => cx.undef(ty),
            And | Or | Mul if self.both_undef() => cx.undef(ty),
            And if other_is(Int::is_all_ones) => cx.undef(ty),
            Or if other_is(Int::is_zero) => cx.undef(ty),
            Mul if other_is(|factor| factor.bit(0)) => cx.undef(ty),
            Or => cx.int_of(ty, -1),
            And | Mul => cx.zero(ty),
            _ if self.is_undef(1) || opcode.is_int_division() && other_is(Int::is_zero) => cx.poison(ty),
            UDiv | SDiv if other_is(Int::is_one) => cx.undef(ty),
            Shl | LShr | AShr if other_is(Int::is_zero) => cx.undef(ty),
            _ => cx.zero(ty),
        }
    }

    fn float_binary(&self, opcode: Opcode) -> Option<Const> {
        let format = self.ty.float_format()?;
        let (zero, one) = (Float::zero(format), Float::one(format));
        let is_onto = match (opcode, self.cx.as_float(self.operands[usize::from(self.is_undef(0))])) {
            (_, None) => self.both_undef(),
            (Opcode::FSub, Some(other)) if self.is_undef(0) => other == zero,
            (Opcode::FAdd | Opcode::FSub, Some(other)) => other == zero.negate(),
            (Opcode::FMul, Some(other)) => other == one,
            (Opcode::FDiv, Some(other)) => other == one && self.is_undef(0),
            _ => false,
        };
        Some(if is_onto { self.cx.undef(self.ty) } else { self.cx.float(Float::nan(format)) })
    }

    /// The `undef` may equal the other integer, or be a NaN.
    fn compare(&self, predicate: Predicate) -> Const {
        match predicate {
            _ if predicate.is_float() => Const::bool(predicate as u8 & 8 != 0),
            _ if predicate.is_equality() || self.both_undef() => self.cx.undef(self.ty),
            _ => Const::bool(Int::zero(1).compare(predicate, &Int::zero(1))),
        }
    }

    fn builtin(&self, builtin: Builtin) -> Option<Const> {
        use Builtin::*;
        let (cx, ty, operands) = (self.cx, self.ty, self.operands);
        Some(match builtin {
            BSwap | BitReverse => cx.undef(ty),
            SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat if self.both_undef() => cx.undef(ty),
            SMin => cx.int(Int::signed_min(ty.int_width()?)),
            SMax => cx.int(Int::signed_max(ty.int_width()?)),
            UMax | SAddSat | UAddSat => cx.int_of(ty, -1),
            Abs | Ctlz | Cttz if operands[1] == Const::TRUE => cx.poison(ty),
            UMin | SSubSat | USubSat | Abs | Ctlz | Cttz | CtPop | SCmp | UCmp => cx.zero(ty),
            Canonicalize | FpToSiSat | FpToUiSat => cx.zero(ty),
            _ if builtin.wrapping_opcode().is_some() => Const::FALSE,
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => operands[usize::from(self.is_undef(0))],
            Fshl | Fshr if self.is_undef(2) || cx.is_zero(operands[2]) => operands[usize::from(builtin == Fshr)],
            Fshl | Fshr if self.both_undef() => cx.undef(ty),
            Fshl | Fshr => {
                let zeroed = |&operand: &Const| if cx.is_undef_or_poison(operand) { cx.zero(ty) } else { operand };
                let operands: SmallVec<[_; 3]> = operands.iter().map(zeroed).collect();
                lanes::scalar(cx, Operation::Builtin(builtin), ty, &operands)?
            }
            _ => return None,
        })
    }
}
