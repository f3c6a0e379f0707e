//! Multiprecision arithmetic, on limbs of 64 bits. An operation's code grows at most linearly with its width: long
//! products are loops, and a shift by a variable moves whole limbs through memory.

use sloyd_ir::{Intrinsic, Opcode, Predicate, Type};
use smallvec::smallvec;

use crate::build::{EDGE_IS_POISON, Op};
use crate::driver::Legalizer;
use crate::forms::I128;
use crate::value::{Val, Vals};

/// The most limbs of a product that is written out.
const MAX_UNROLLED_LIMBS: usize = 8;

impl Legalizer<'_, '_> {
    /// The limbs of an integer whose width is a multiple of 64.
    pub fn limbs(&self, value: Val) -> Vals {
        match value.ty {
            Type::I64 => smallvec![value],
            I128 => match self.source_of(value, Opcode::ZExt) {
                Some(low) if low.ty == Type::I64 => smallvec![low, self.zero(Type::I64)],
                _ => smallvec![self.trunc(value, Type::I64), self.trunc(self.lshr(value, 64), Type::I64)],
            },
            _ => self.parts(value),
        }
    }

    pub fn join_limbs(&self, limbs: &[Val]) -> Val {
        match *limbs {
            [only] => only,
            [low, high] => self.or(self.shl(self.zext(high, I128), 64), self.zext(low, I128)),
            _ => self.join(Type::int(64 * limbs.len() as u32), limbs),
        }
    }

    /// Truncates or extends, where neither type is promoted.
    pub fn resize_limbs(&self, is_signed: bool, value: Val, to: Type) -> Val {
        let mut limbs =
            self.limbs(if self.bits(value.ty) < 64 { self.resize(is_signed, value, Type::I64) } else { value });
        let fill = if is_signed { self.sign_fill(limbs[limbs.len() - 1]) } else { self.zero(Type::I64) };
        limbs.resize(self.bits(to).div_ceil(64) as usize, fill);
        self.trunc(self.join_limbs(&limbs), to)
    }

    /// Lowers the operations that are best done limb by limb.
    pub fn on_limbs(&self, op: Op, operands: &[Val]) -> Option<Val> {
        use Intrinsic::{Bitreverse, Bswap, Ctlz, Ctpop, Cttz};
        let (ty, limbs) = (operands[0].ty, |index: usize| self.limbs(operands[index]));
        let result = match op {
            Op::Inst(opcode @ (Opcode::Add | Opcode::Sub)) => self.carry_chain(opcode, &limbs(0), &limbs(1)),
            Op::Inst(Opcode::Mul) => self.product(&limbs(0), &limbs(1)),
            Op::Inst(opcode) if opcode.is_shift() => self.shift(opcode, limbs(0), limbs(1)[0]),
            Op::Inst(opcode) => limbs(0).into_iter().zip(limbs(1)).map(|(a, b)| self.binary(opcode, a, b)).collect(),
            Op::Compare(predicate) => return Some(self.compare_limbs(predicate, &limbs(0), &limbs(1))),
            Op::Intrinsic(Bswap | Bitreverse) => limbs(0).into_iter().rev().map(|limb| self.unary(op, limb)).collect(),
            Op::Intrinsic(Ctpop) => {
                let count = |sum: Val, limb: Val| self.add(sum, self.unary(Ctpop, limb));
                return Some(self.zext(limbs(0).into_iter().fold(self.zero(Type::I64), count), ty));
            }
            Op::Intrinsic(Ctlz) => return Some(self.zext(self.count_zeros(op, limbs(0).into_iter()), ty)),
            Op::Intrinsic(Cttz) => return Some(self.zext(self.count_zeros(op, limbs(0).into_iter().rev()), ty)),
            Op::Intrinsic(_) => return None,
        };
        Some(self.join_limbs(&result))
    }

    /// `limbs` end with the one where the count starts.
    fn count_zeros(&self, op: Op, limbs: impl ExactSizeIterator<Item = Val>) -> Val {
        let mut before = 64 * limbs.len() as u32;
        let mut count = self.int(Type::I64, before.into());
        for limb in limbs {
            before -= 64;
            let within = self.apply(op, EDGE_IS_POISON, Type::I64, &[limb]);
            count = self.select(self.compare(Predicate::Ne, limb, 0), self.add(within, before), count);
        }
        count
    }

    fn carry_chain(&self, opcode: Opcode, left: &[Val], right: &[Val]) -> Vals {
        let step = if opcode == Opcode::Add { Intrinsic::UaddWithOverflow } else { Intrinsic::UsubWithOverflow };
        let (mut carry, mut result) = (self.zero(Type::I1), Vals::new());
        for (&a, &b) in left.iter().zip(right) {
            let (partial, first) = self.overflowing(step, a, b);
            let (limb, second) = self.overflowing(step, partial, self.zext(carry, Type::I64));
            carry = self.or(first, second);
            result.push(limb);
        }
        result
    }

    fn compare_limbs(&self, predicate: Predicate, left: &[Val], right: &[Val]) -> Val {
        if predicate.is_equality() {
            let differences = left.iter().zip(right).map(|(&a, &b)| self.xor(a, b));
            return self.compare(predicate, differences.fold(self.zero(Type::I64), |all, one| self.or(all, one)), 0);
        }
        let top = left.len() - 1;
        if matches!(predicate, Predicate::Slt | Predicate::Sge) && right.iter().all(|&limb| limb == self.zero(limb.ty))
        {
            return self.compare(predicate, left[top], 0);
        }
        let mut result = self.compare(predicate.to_unsigned(), left[0], right[0]);
        for index in 1..=top {
            let (a, b) = (left[index], right[index]);
            let decided = self.compare(if index == top { predicate } else { predicate.to_unsigned() }, a, b);
            result = self.select(self.compare(Predicate::Eq, a, b), result, decided);
        }
        result
    }

    /// The low and the high limb of `a * b + sum + carry`, which cannot overflow.
    fn multiply_add(&self, a: Val, b: Val, sum: Val, carry: Val) -> (Val, Val) {
        let wide = |limb: Val| self.zext(limb, I128);
        let limbs = self.limbs(self.add(self.add(self.mul(wide(a), wide(b)), wide(sum)), wide(carry)));
        (limbs[0], limbs[1])
    }

    /// The schoolbook product, without its upper half.
    fn product(&self, left: &[Val], right: &[Val]) -> Vals {
        let (count, zero) = (left.len(), self.zero(Type::I64));
        let mut result: Vals = smallvec![zero; count];
        if count > MAX_UNROLLED_LIMBS {
            return self.product_by_loops(left, right, &result);
        }
        for (row, &a) in left.iter().enumerate() {
            let mut carry = zero;
            for (sum, &b) in result[row..count - 1].iter_mut().zip(right) {
                (*sum, carry) = self.multiply_add(a, b, *sum, carry);
            }
            result[count - 1] = self.add(self.add(self.mul(a, right[count - 1 - row]), result[count - 1]), carry);
        }
        result
    }

    fn product_by_loops(&self, left: &[Val], right: &[Val], zeros: &[Val]) -> Vals {
        let count = self.int(Type::I64, left.len() as i64);
        let [left, right, result] = [left, right, zeros].map(|limbs| self.spill(self.join_limbs(limbs)));
        self.count_up(count, &[], |row, _| {
            let a = self.load(Type::I64, self.indexed(left, row, 8));
            self.count_up(self.sub(count, row), &[self.zero(Type::I64)], |column, carry| {
                let b = self.load(Type::I64, self.indexed(right, column, 8));
                let place = self.indexed(result, self.add(row, column), 8);
                let (low, high) = self.multiply_add(a, b, self.load(Type::I64, place), carry[0]);
                self.store(low, place);
                smallvec![high]
            });
            Vals::new()
        });
        self.limbs(self.load(Type::int(64 * zeros.len() as u32), result))
    }

    /// The result is a window on the value beside as many limbs of its filling.
    fn shift(&self, opcode: Opcode, mut limbs: Vals, amount: Val) -> Vals {
        let count = limbs.len();
        let is_left = opcode == Opcode::Shl;
        let fill = if opcode == Opcode::AShr { self.sign_fill(limbs[count - 1]) } else { self.zero(Type::I64) };
        limbs.insert_many(if is_left { 0 } else { count }, std::iter::repeat_n(fill, count));
        // An amount that gives poison must still not read outside of the slot.
        let (last, bits) = (count as u32 - 1, self.and(amount, 63));
        let skipped = self.umin(self.lshr(amount, 6), last);
        let start = if is_left { self.sub(self.int(Type::I64, last.into()), skipped) } else { skipped };
        let window: Vals = match self.as_int(start) {
            Some(start) => limbs[start.low_u64() as usize..][..=count].into(),
            None => {
                let place = self.indexed(self.spill(self.join_limbs(&limbs)), start, 8);
                (0..=count as u64).map(|index| self.load(Type::I64, place.at(8 * index))).collect()
            }
        };
        let shift_pair = |pair: &[Val]| match (is_left, self.as_int(bits)) {
            (_, Some(known)) if known.is_zero() => pair[usize::from(is_left)],
            (true, _) => self.funnel(Intrinsic::Fshl, pair[1], pair[0], bits),
            (false, _) => self.funnel(Intrinsic::Fshr, pair[1], pair[0], bits),
        };
        window.windows(2).map(shift_pair).collect()
    }
}
