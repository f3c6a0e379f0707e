//! Integer operations. Each result carries the poison that the operation makes; the caller adds its operands'.

use sloyd_ir::{Flags, Int, Opcode, Predicate};

use crate::{Bits, Builtin, Effects, FlagSet, Scalar};

#[inline]
pub(crate) fn binary<B: Bits>(
    opcode: Opcode,
    flags: &impl FlagSet<B>,
    left: &Scalar<B>,
    right: &Scalar<B>,
    effects: &mut impl Effects<B>,
) -> Scalar<B> {
    let (a, b) = (&left.bits, &right.bits);
    if opcode.is_int_division() {
        effects.undefined_if(right.poison.or(&b.is_zero()));
    }
    if matches!(opcode, Opcode::SDiv | Opcode::SRem) {
        effects.undefined_if(b.equals(&b.like(-1)).and_then(|| left.poison.or(&a.is_signed_min())));
    }
    let inexact = |remainder: &dyn Fn() -> B| flags.has(Flags::EXACT).and_then(|| remainder().is_zero().not());
    let shifted_out = || a.and(&a.like(-1).shl(b).not());
    let (bits, poison) = match opcode {
        Opcode::Add => (a.add(b), wraps(flags, |signed| a.add_overflows(b, signed))),
        Opcode::Sub => (a.sub(b), wraps(flags, |signed| a.sub_overflows(b, signed))),
        Opcode::Mul => (a.mul(b), wraps(flags, |signed| a.mul_overflows(b, signed))),
        Opcode::UDiv => (a.udiv(b), inexact(&|| a.urem(b))),
        Opcode::SDiv => (a.sdiv(b), inexact(&|| a.srem(b))),
        Opcode::URem => (a.urem(b), B::truth(false)),
        Opcode::SRem => (a.srem(b), B::truth(false)),
        Opcode::Shl => (a.shl(b), wraps(flags, |signed| a.shl_overflows(b, signed))),
        Opcode::LShr => (a.lshr(b), inexact(&shifted_out)),
        Opcode::AShr => (a.ashr(b), inexact(&shifted_out)),
        Opcode::And => (a.and(b), B::truth(false)),
        Opcode::Or => (a.or(b), flags.has(Flags::DISJOINT).and_then(|| a.and(b).is_zero().not())),
        Opcode::Xor => (a.xor(b), B::truth(false)),
        _ => unreachable!("{opcode} is not a binary operation on integers"),
    };
    let result = Scalar { bits, poison };
    if opcode.is_shift() { result.poison_if(&b.is_shift_amount().not()) } else { result }
}

/// Whether `nuw` or `nsw` is set and broken.
#[inline]
fn wraps<B: Bits>(flags: &impl FlagSet<B>, overflows: impl Fn(bool) -> B) -> B {
    flags.has(Flags::NUW).and_then(|| overflows(false)).or(&flags.has(Flags::NSW).and_then(|| overflows(true)))
}

#[inline]
pub(crate) fn cast<B: Bits>(opcode: Opcode, flags: &impl FlagSet<B>, value: &B, width: u32) -> Scalar<B> {
    let poison = match opcode {
        Opcode::Trunc => wraps(flags, |signed| value.fits(width, signed).not()),
        Opcode::ZExt => flags.has(Flags::NNEG).and(&value.is_negative()),
        Opcode::SExt => B::truth(false),
        _ => unreachable!("{opcode} is not a cast between integers"),
    };
    Scalar { bits: value.extend(width, opcode == Opcode::SExt), poison }
}

#[inline]
pub(crate) fn compare<B: Bits>(predicate: Predicate, flags: &impl FlagSet<B>, a: &B, b: &B) -> Scalar<B> {
    let poison = flags.has(Flags::SAMESIGN).and_then(|| a.is_negative().xor(&b.is_negative()));
    Scalar { bits: a.compare(predicate, b), poison }
}

pub(crate) fn builtin<B: Bits>(builtin: Builtin, operands: &[Scalar<B>], width: u32) -> Scalar<B> {
    use Builtin::*;
    let (a, b) = (&operands[0].bits, &operands.get(1).unwrap_or(&operands[0]).bits);
    let three_way = |less: B| less.select(&B::number(width, -1), &a.differs(b).zext(width));
    let bits = match builtin {
        Abs => a.abs(),
        SMin => a.slt(b).select(a, b),
        SMax => a.slt(b).select(b, a),
        UMin => a.ult(b).select(a, b),
        UMax => a.ult(b).select(b, a),
        SCmp => three_way(a.slt(b)),
        UCmp => three_way(a.ult(b)),
        CtPop => a.count_ones(),
        Ctlz => a.leading_zeros(),
        Cttz => a.trailing_zeros(),
        BSwap => a.swap_bytes(),
        BitReverse => a.reverse_bits(),
        Fshl | Fshr => funnel_shift(builtin == Fshl, a, b, &operands[2].bits),
        SAddSat => a.add_overflows(b, true).select(&signed_limit(a), &a.add(b)),
        UAddSat => a.add_overflows(b, false).select(&a.like(-1), &a.add(b)),
        SSubSat => a.sub_overflows(b, true).select(&signed_limit(a), &a.sub(b)),
        USubSat => a.sub_overflows(b, false).select(&a.like(0), &a.sub(b)),
        SShlSat => a.shl_overflows(b, true).select(&signed_limit(a), &a.shl(b)),
        UShlSat => a.shl_overflows(b, false).select(&a.like(-1), &a.shl(b)),
        SAddOverflow | UAddOverflow => a.add_overflows(b, builtin == SAddOverflow),
        SSubOverflow | USubOverflow => a.sub_overflows(b, builtin == SSubOverflow),
        SMulOverflow | UMulOverflow => a.mul_overflows(b, builtin == SMulOverflow),
        _ => unreachable!("llvm.{} does not work on integers", builtin.name()),
    };
    let poison = match builtin {
        Abs => b.and(&a.is_signed_min()),
        Ctlz | Cttz => b.and(&a.is_zero()),
        SShlSat | UShlSat => b.is_shift_amount().not(),
        _ => B::truth(false),
    };
    Scalar { bits, poison }
}

/// The end of the signed range on the side of `value`.
fn signed_limit<B: Bits>(value: &B) -> B {
    let width = value.width();
    value.is_negative().select(&B::constant(Int::signed_min(width)), &B::constant(Int::signed_max(width)))
}

fn funnel_shift<B: Bits>(left: bool, high: &B, low: &B, amount: &B) -> B {
    let width = amount.like(amount.width().into());
    let amount = amount.urem(&width);
    let rest = width.sub(&amount);
    if left { high.shl(&amount).or(&low.lshr(&rest)) } else { high.shl(&rest).or(&low.lshr(&amount)) }
}
