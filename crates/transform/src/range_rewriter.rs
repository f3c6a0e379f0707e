//! Rewrites an instruction by the ranges of its operands, whichever analysis found them.
//!
//! ```text
//! x in 0..=99:    sdiv i64 %x, 10     =>  udiv, and then in 8 bits
//!                 add %x, 1           =>  add nuw nsw %x, 1
//!                 icmp ult %x, 100    =>  true
//! ```
//!
//! Each function takes the range of an operand just before the instruction, which must hold for every value of undef,
//! and gives a [`RangeRewrite`] to apply.

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Const, Detail, Editor, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Type, Value};

use crate::no_wrap_flags;

/// The range of an integer operand.
pub type OperandRange<'a> = &'a dyn Fn(Value) -> Range;

pub enum RangeRewrite {
    Replace(Value),
    AddFlags(Flags),
    SetPredicate(Predicate),
    /// The same operands under another opcode, with these flags.
    Convert(Opcode, Flags),
    /// An unsigned division, in so many bits.
    Narrow(u32),
}

impl RangeRewrite {
    /// The `nuw`, `nsw` and `nneg` that an instruction lacks and may have.
    pub fn infer_flags(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        use Opcode::*;
        let data = &function[inst];
        let operands = function.operands(inst);
        let may_wrap = !data.flags.contains(Flags::NO_WRAP);
        let flags = match data.opcode {
            Add | Sub | Mul if may_wrap => {
                let [left, right] = [0, 1].map(|index| range_of(operands[index]));
                if left.is_full() && (data.opcode == Add || right.is_full()) {
                    return None;
                }
                let fits = |signed: bool| left.overflows(data.opcode, signed, &right) == Some(false);
                no_wrap_flags(fits)
            }
            Shl if may_wrap => {
                let value = range_of(operands[0]);
                let amount = range_of(operands[1]).bounds(false).1.clamp_to(value.width());
                flags_for_fitting(&value, value.width() - amount)
            }
            Trunc if may_wrap => flags_for_fitting(&range_of(operands[0]), function.int_width(inst.into())?),
            ZExt | UiToFp if !data.flags.contains(Flags::NNEG) && range_of(operands[0]).is_non_negative() => {
                Flags::NNEG
            }
            GetElementPtr
                if data.flags.contains(Flags::NUSW)
                    && !data.flags.contains(Flags::NUW)
                    && operands[1..].iter().all(|&index| range_of(index).is_non_negative()) =>
            {
                Flags::NUW
            }
            _ => return None,
        };
        if !data.flags.contains(flags) { Some(Self::AddFlags(flags)) } else { None }
    }

    /// A signed operation on numbers that are not negative is the unsigned one.
    pub fn make_unsigned(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        use Opcode::*;
        let flags = function[inst].flags;
        let (rewrite, signed_operands) = match function[inst].opcode {
            SExt => (Self::Convert(ZExt, Flags::NNEG), 1),
            SiToFp => (Self::Convert(UiToFp, Flags::NNEG), 1),
            AShr => (Self::Convert(LShr, flags), 1),
            SDiv => (Self::Convert(UDiv, flags), 2),
            SRem => (Self::Convert(URem, flags), 2),
            _ => return None,
        };
        let operands = &function.operands(inst)[..signed_operands];
        operands.iter().all(|&operand| range_of(operand).is_non_negative()).then_some(rewrite)
    }

    /// An `and` that keeps all the bits that its operand can have is that operand.
    pub fn remove_mask(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        let (value, mask) = function.with_constant(inst.into(), Opcode::And)?;
        let kept_bits = mask.not().trailing_zeros();
        if range_of(value).bounds(false).1.active_bits() <= kept_bits { Some(Self::Replace(value)) } else { None }
    }

    /// Decides a comparison of scalar integers, or else makes it unsigned.
    pub fn simplify_compare(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        let (predicate, left, right) = function.as_icmp(inst.into())?;
        let left = range_of(left);
        if left.is_full() {
            return None;
        }
        let right = range_of(right);
        if let Some(outcome) = left.compare(predicate, &right) {
            return Some(Self::Replace(Const::bool(outcome).into()));
        }
        let is_same_unsigned = predicate.is_signed() && left.is_non_negative() && right.is_non_negative();
        is_same_unsigned.then(|| Self::SetPredicate(predicate.to_unsigned()))
    }

    /// Removes a scalar `udiv` or `urem` whose dividend is the smaller, or else does it in fewer bits.
    pub fn simplify_division(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        let data = &function[inst];
        let (Opcode::UDiv | Opcode::URem, &[left, right]) = (data.opcode, function.operands(inst)) else { return None };
        let [dividend, divisor] = [left, right].map(range_of);
        if dividend.compare(Predicate::Ult, &divisor) == Some(true) {
            return Some(Self::Replace(if data.opcode == Opcode::URem {
                left
            } else {
                function.cx.zero(data.ty).into()
            }));
        }
        let needed = dividend.bounds(false).1.umax(&divisor.bounds(false).1).active_bits().next_power_of_two().max(8);
        (needed < dividend.width()).then_some(Self::Narrow(needed))
    }

    /// A minimum or a maximum of operands whose order is known is one of them.
    pub fn simplify_min_max(function: Function<'_>, inst: Inst, range_of: OperandRange<'_>) -> Option<Self> {
        let (intrinsic, &[left, right]) = function.as_intrinsic(inst.into())? else { return None };
        let picks_left = match intrinsic {
            Intrinsic::Umin => Predicate::Ule,
            Intrinsic::Umax => Predicate::Uge,
            Intrinsic::Smin => Predicate::Sle,
            Intrinsic::Smax => Predicate::Sge,
            _ => return None,
        };
        let [first, second] = [left, right].map(range_of);
        if first.compare(picks_left, &second) == Some(true) {
            return Some(Self::Replace(left));
        }
        if second.compare(picks_left, &first) == Some(true) { Some(Self::Replace(right)) } else { None }
    }

    pub fn apply(self, editor: &mut Editor<'_>, inst: Inst) {
        let ty = editor[inst].ty;
        let flags = editor[inst].flags;
        let operands: smallvec::SmallVec<[Value; 4]> = editor.operands(inst).into();
        let built = match self {
            Self::Replace(value) => return editor.replace(inst, value),
            Self::AddFlags(added) => return editor.set_flags(inst, flags | added),
            Self::SetPredicate(predicate) => return editor.set_detail(inst, Detail::Compare(predicate)),
            Self::Convert(opcode, flags) => {
                editor.build_before(inst);
                editor.emit(opcode, ty, &operands, flags, Detail::None)
            }
            Self::Narrow(width) => {
                editor.build_before(inst);
                let [left, right] = [0, 1].map(|index| editor.cast(Opcode::Trunc, operands[index], Type::int(width)));
                let narrow = editor.binary(editor[inst].opcode, flags, left, right);
                editor.cast(Opcode::ZExt, narrow, ty)
            }
        };
        editor.take_name(built, inst);
        editor.replace(inst, built);
    }
}

/// `nuw` if all members fit in so many bits as unsigned numbers, and `nsw` if they do as signed ones.
fn flags_for_fitting(range: &Range, bits: u32) -> Flags {
    no_wrap_flags(|signed| {
        let (low, high) = range.bounds(signed);
        bits >= if signed { low.significant_bits().max(high.significant_bits()) } else { high.active_bits() }
    })
}
