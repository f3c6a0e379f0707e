//! Counting, reversing and rotating bits with shifts and masks, by the methods of *Hacker's Delight*.

use sloyd_ir::{Int, Intrinsic, Opcode, Type};

use crate::driver::Legalizer;
use crate::value::Val;

/// A byte, repeated to a width of up to 64 bits.
fn each_byte(byte: u8) -> i64 {
    i64::from_ne_bytes([byte; 8])
}

impl Legalizer<'_, '_> {
    /// For `i8` to `i64`, and vectors of them in one register.
    pub fn expand_bit_operation(&self, intrinsic: Intrinsic, value: Val) -> Val {
        let (ty, width) = (value.ty, self.bits(value.ty));
        match intrinsic {
            Intrinsic::Ctpop => self.count_ones(value),
            Intrinsic::Cttz => self.unary(Intrinsic::Ctpop, self.and(self.not(value), self.sub(value, 1))),
            Intrinsic::Ctlz => {
                let smeared = (0..width.ilog2()).fold(value, |bits, step| self.or(bits, self.lshr(bits, 1 << step)));
                self.unary(Intrinsic::Ctpop, self.not(smeared))
            }
            Intrinsic::Bswap if ty.is_vector() => {
                let (size, count) = (width / 8, width / 8 * self.lane_count(ty));
                let order: Vec<u32> = (0..count).map(|byte| byte ^ (size - 1)).collect();
                self.bitcast(self.shuffle(&[self.bitcast(value, self.vector(Type::I8, count))], &order), ty)
            }
            Intrinsic::Bswap => self.funnel(Intrinsic::Fshl, value, value, 8),
            Intrinsic::Bitreverse => {
                let mut bits = if width == 8 { value } else { self.unary(Intrinsic::Bswap, value) };
                for (distance, low) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
                    let down = self.and(self.lshr(bits, distance), each_byte(low));
                    bits = self.or(down, self.shl(self.and(bits, each_byte(low)), distance));
                }
                bits
            }
            _ => unreachable!("{intrinsic} is no operation on integers"),
        }
    }

    fn count_ones(&self, value: Val) -> Val {
        let width = self.bits(value.ty);
        let pairs = self.sub(value, self.and(self.lshr(value, 1), each_byte(0x55)));
        let nibbles = self.add(self.and(pairs, each_byte(0x33)), self.and(self.lshr(pairs, 2), each_byte(0x33)));
        let bytes = self.and(self.add(nibbles, self.lshr(nibbles, 4)), each_byte(0x0f));
        let sums = match value.ty.is_vector() {
            true => (3..width.ilog2()).fold(bytes, |sums, step| self.add(sums, self.shl(sums, 1 << step))),
            false => self.mul(bytes, each_byte(1)),
        };
        self.lshr(sums, width - 8)
    }

    pub fn expand_funnel_shift(&self, is_left: bool, high: Val, low: Val, amount: Val) -> Val {
        let width = self.bits(high.ty);
        let amount = if width == 1 { self.zero(high.ty) } else { self.binary(Opcode::URem, amount, width) };
        if let Some(known) = self.as_int(amount).as_ref().map(Int::low_u64) {
            if known == 0 {
                return if is_left { high } else { low };
            }
            let up = if is_left { known as u32 } else { width - known as u32 };
            return self.or(self.shl(high, up), self.lshr(low, width - up));
        }
        // The other side moves in two steps, since one of the whole width would be poison.
        let rest = self.sub(self.int(high.ty, i64::from(width) - 1), amount);
        if is_left {
            self.or(self.shl(high, amount), self.lshr(self.lshr(low, 1), rest))
        } else {
            self.or(self.shl(self.shl(high, 1), rest), self.lshr(low, amount))
        }
    }
}
