//! The concrete instance of the algebra.

use sloyd_ir::{Float, FloatFormat, Int, Predicate};

use crate::{Binary, Bits, Comparison, FloatPrimitive};

impl Bits for Int {
    #[inline]
    fn constant(value: Int) -> Self {
        value
    }

    #[inline]
    fn known(&self) -> Option<&Int> {
        Some(self)
    }

    #[inline]
    fn width(&self) -> u32 {
        self.width()
    }

    #[inline]
    fn not(&self) -> Self {
        self.not()
    }

    #[inline]
    fn binary(&self, op: Binary, other: &Self) -> Self {
        match op {
            Binary::Add => self.add(other),
            Binary::Sub => self.sub(other),
            Binary::Mul => self.mul(other),
            Binary::UDiv => self.udiv(other),
            Binary::SDiv => self.sdiv(other),
            Binary::URem => self.urem(other),
            Binary::SRem => self.srem(other),
            Binary::Shl => self.shl(other.clamp_to(self.width())),
            Binary::LShr => self.lshr(other.clamp_to(self.width())),
            Binary::AShr => self.ashr(other.clamp_to(self.width())),
            Binary::And => self.and(other),
            Binary::Or => self.or(other),
            Binary::Xor => self.xor(other),
        }
    }

    #[inline]
    fn comparison(&self, op: Comparison, other: &Self) -> Self {
        Int::from_bool(match op {
            Comparison::Equal => self == other,
            Comparison::UnsignedLess => self.ult(other),
            Comparison::SignedLess => self.slt(other),
            Comparison::UnsignedMulOverflows => self.umul_overflow(other).1,
            Comparison::SignedMulOverflows => self.smul_overflow(other).1,
        })
    }

    #[inline]
    fn select(&self, if_true: &Self, if_false: &Self) -> Self {
        if self.is_one() { if_true } else { if_false }.clone()
    }

    #[inline]
    fn extract(&self, low: u32, width: u32) -> Self {
        self.extract(low, width)
    }

    #[inline]
    fn concat(&self, low: &Self) -> Self {
        self.concat(low)
    }

    #[inline]
    fn sext(&self, width: u32) -> Self {
        self.sext(width)
    }

    fn float(op: FloatPrimitive, format: FloatFormat, operands: &[&Self]) -> Self {
        let operand = |index: usize| Float::from_bits(format, operands[index].low_u128());
        let result = match op {
            FloatPrimitive::Add => operand(0) + operand(1),
            FloatPrimitive::Sub => operand(0) - operand(1),
            FloatPrimitive::Mul => operand(0) * operand(1),
            FloatPrimitive::Div => operand(0) / operand(1),
            FloatPrimitive::Rem => operand(0) % operand(1),
            FloatPrimitive::MulAdd => operand(0).mul_add(operand(1), operand(2)),
            FloatPrimitive::Sqrt => operand(0).sqrt(),
            FloatPrimitive::RoundToIntegral(round) => operand(0).round_to_integral(round),
            FloatPrimitive::Convert(to) => operand(0).convert(to).0,
            FloatPrimitive::FromInt { signed } => Float::from_int(format, operands[0], signed).0,
            FloatPrimitive::ToInt { signed, width } => {
                return operand(0).to_int(width, signed).unwrap_or_else(|| Int::zero(width));
            }
            FloatPrimitive::FitsInt { signed, width } => {
                return Self::truth(operand(0).to_int(width, signed).is_some());
            }
            FloatPrimitive::Less => return Self::truth(operand(0).compare(Predicate::FOlt, operand(1))),
            FloatPrimitive::Equal => return Self::truth(operand(0).compare(Predicate::FOeq, operand(1))),
            FloatPrimitive::IsClass(classes) => return Self::truth(classes.contains(operand(0).class())),
            FloatPrimitive::ReplaceNan => return operands[usize::from(operand(0).is_nan())].clone(),
        };
        if result.is_nan() { Float::nan(result.format()) } else { result }.to_int_bits()
    }

    #[inline]
    fn zext(&self, width: u32) -> Self {
        self.zext(width)
    }

    #[inline]
    fn count_ones(&self) -> Self {
        self.like(self.count_ones().into())
    }

    #[inline]
    fn leading_zeros(&self) -> Self {
        self.like(self.leading_zeros().into())
    }

    #[inline]
    fn trailing_zeros(&self) -> Self {
        self.like(self.trailing_zeros().into())
    }

    fn reverse_bits(&self) -> Self {
        self.reverse_bits()
    }

    fn swap_bytes(&self) -> Self {
        self.swap_bytes()
    }
}
