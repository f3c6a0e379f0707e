//! Integer intrinsics in terms of simpler operations, for scalars and vectors of any width.

use sloyd_ir::{Int, Intrinsic, Opcode, Predicate, Type};
use smallvec::smallvec;

use crate::VectorOp;
use crate::build::Operand;
use crate::driver::Legalizer;
use crate::forms::is_machine_int;
use crate::value::Val;

impl Legalizer<'_, '_> {
    pub fn expand_integer(&self, intrinsic: Intrinsic, ty: Type, operands: &[Val]) -> Val {
        use Intrinsic::*;
        use Predicate::{Ne, Sgt, Slt, Ugt, Ult};
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        let width = self.bits(a.ty);
        let choose = |predicate: Predicate| self.select(self.compare(predicate, a, b), a, b);
        let has = |other: Intrinsic| self.is_native(other.into(), ty, &[a, b]);
        match intrinsic {
            Umin if has(UsubSat) => self.sub(a, self.binary(UsubSat, a, b)),
            Umax if has(UsubSat) => self.add(b, self.binary(UsubSat, a, b)),
            Smin => choose(Slt),
            Smax => choose(Sgt),
            Umin => choose(Ult),
            Umax => choose(Ugt),
            Abs if has(Smax) => self.smax(a, self.negate(a)),
            Abs if has(Umin) => self.umin(a, self.negate(a)),
            Abs if is_machine_int(ty) => self.select(self.is_negative(a), self.negate(a), a),
            Abs => self.with_sign(a, self.sign_fill(a)),
            Scmp | Ucmp => {
                let above = if intrinsic == Scmp { Sgt } else { Ugt };
                let (greater, less) = (self.compare(above, a, b), self.compare(above.swapped(), a, b));
                if ty.is_vector() {
                    return self.sub(self.sext(less, ty), self.sext(greater, ty));
                }
                self.resize(true, self.sub(self.zext(greater, Type::I8), self.zext(less, Type::I8)), ty)
            }
            UaddSat if has(Umin) => self.add(self.umin(a, self.not(b)), b),
            UsubSat if has(Umax) => self.sub(self.binary(Umax, a, b), b),
            UaddSat => {
                let (sum, overflows) = self.overflowing(UaddWithOverflow, a, b);
                self.select(overflows, -1, sum)
            }
            UsubSat => {
                let (difference, overflows) = self.overflowing(UsubWithOverflow, a, b);
                self.select(overflows, 0, difference)
            }
            SaddSat | SsubSat => {
                let checked = if intrinsic == SaddSat { SaddWithOverflow } else { SsubWithOverflow };
                let (wrapped, overflows) = self.overflowing(checked, a, b);
                self.select(overflows, self.signed_limit(a), wrapped)
            }
            UshlSat => {
                let shifted = self.shl(a, b);
                self.select(self.compare(Ne, self.lshr(shifted, b), a), -1, shifted)
            }
            SshlSat => {
                let shifted = self.shl(a, b);
                self.select(self.compare(Ne, self.ashr(shifted, b), a), self.signed_limit(a), shifted)
            }
            Clmul => {
                let terms = self.count_up(self.int(Type::I32, width.into()), &[self.zero(ty), a, b], |_, state| {
                    let (sum, a, b) = (state[0], state[1], state[2]);
                    let term = self.and(a, self.negate(self.and(b, 1)));
                    smallvec![self.xor(sum, term), self.shl(a, 1), self.lshr(b, 1)]
                });
                terms[0]
            }
            // Each round moves one bit, between the lowest place left in the mask and the next of the packed bits.
            Pdep | Pext => {
                let last = self.count_up(
                    self.int(Type::I32, width.into()),
                    &[self.zero(ty), b, self.int(ty, 1)],
                    |_, state| {
                        let (result, mask, packed) = (state[0], state[1], state[2]);
                        let spread = self.and(mask, self.negate(mask));
                        let (from, to) = if intrinsic == Pdep { (packed, spread) } else { (spread, packed) };
                        let moved = self.select(self.compare(Ne, self.and(a, from), 0), to, self.zero(ty));
                        smallvec![self.or(result, moved), self.xor(mask, spread), self.add(packed, packed)]
                    },
                );
                last[0]
            }
            Fshl | Fshr => self.expand_funnel_shift(intrinsic == Fshl, a, b, operands[2]),
            _ => self.expand_bit_operation(intrinsic, a),
        }
    }

    /// The least signed value where `value` is negative, and otherwise the greatest.
    fn signed_limit(&self, value: Val) -> Val {
        self.xor(self.sign_fill(value), Int::signed_max(self.bits(value.ty)))
    }

    /// The two results of a `*.with.overflow` intrinsic.
    pub fn overflowing(&self, intrinsic: Intrinsic, a: Val, b: Val) -> (Val, Val) {
        use Intrinsic::*;
        let is_product = matches!(intrinsic, SmulWithOverflow | UmulWithOverflow);
        if !is_product && b == self.zero(b.ty) {
            return (a, self.zero(self.with_bits(a.ty, 1)));
        }
        if is_machine_int(a.ty) && (a.as_const().is_none() || b.as_const().is_none()) {
            let pair = self.emit_intrinsic(intrinsic, self.cx.struct_type(&[a.ty, Type::I1], false), &[a, b]);
            return (self.part(pair, 0), self.part(pair, 1));
        }
        let result = match intrinsic {
            SaddWithOverflow | UaddWithOverflow => self.add(a, b),
            SsubWithOverflow | UsubWithOverflow => self.sub(a, b),
            _ => self.mul(a, b),
        };
        let overflows = match intrinsic {
            UaddWithOverflow => self.compare(Predicate::Ult, result, a),
            UsubWithOverflow => self.compare(Predicate::Ult, a, b),
            SaddWithOverflow => self.is_negative(self.and(self.xor(result, a), self.xor(result, b))),
            SsubWithOverflow => self.is_negative(self.and(self.xor(result, a), self.xor(a, b))),
            UmulWithOverflow => self.compare(Predicate::Ne, self.high_product(false, a, b), 0),
            _ => self.compare(Predicate::Ne, self.high_product(true, a, b), self.sign_fill(result)),
        };
        (result, overflows)
    }

    /// The upper half of the product.
    pub fn high_product(&self, is_signed: bool, a: Val, b: Val) -> Val {
        let (ty, width) = (a.ty, self.bits(a.ty));
        let op = VectorOp::HighProduct { is_signed };
        if self.is_in_registers(ty) && self.has_op(op, width) {
            return self.by_processor(op, a, b);
        }
        let is_by_pairs = ty.is_vector() && width == 32 && self.lane_count(ty).is_multiple_of(4);
        if is_signed && (is_by_pairs || width > 64) {
            let excess = self.add(self.and(self.sign_fill(a), b), self.and(self.sign_fill(b), a));
            return self.sub(self.high_product(false, a, b), excess);
        }
        if is_by_pairs {
            // The even lanes and the odd ones are multiplied where they lie, as halves of wider lanes.
            let lanes = self.lane_count(ty);
            let [a, b] = [a, b].map(|value| self.bitcast(value, self.vector(Type::I64, lanes / 2)));
            let even = self.mul(self.and(a, u32::MAX), self.and(b, u32::MAX));
            let odd = self.mul(self.lshr(a, 32), self.lshr(b, 32));
            let upper: Vec<u32> = (0..lanes).map(|lane| lane % 2 * lanes + (lane | 1)).collect();
            return self.shuffle(&[self.bitcast(even, ty), self.bitcast(odd, ty)], &upper);
        }
        let wide = self.with_bits(ty, if ty.is_vector() { 2 * width } else { (2 * width).max(32) });
        let product = self.mul(self.resize(is_signed, a, wide), self.resize(is_signed, b, wide));
        self.trunc(self.lshr(product, width), ty)
    }

    /// A fixed-point product or quotient, computed exactly in a wider type and rounded down.
    pub fn fixed_point(&self, intrinsic: Intrinsic, a: Val, b: Val, scale: u32) -> Val {
        use Intrinsic::*;
        let (ty, width) = (a.ty, self.bits(a.ty));
        let is_signed = matches!(intrinsic, SmulFix | SmulFixSat | SdivFix | SdivFixSat);
        let wide = self.with_bits(ty, (2 * width).next_power_of_two());
        let (a, b) = (self.resize(is_signed, a, wide), self.resize(is_signed, b, wide));
        let exact = match intrinsic {
            SmulFix | SmulFixSat => self.ashr(self.mul(a, b), scale),
            UmulFix | UmulFixSat => self.lshr(self.mul(a, b), scale),
            UdivFix | UdivFixSat => self.binary(Opcode::UDiv, self.shl(a, scale), b),
            _ => {
                let dividend = self.shl(a, scale);
                let quotient = self.binary(Opcode::SDiv, dividend, b);
                let is_inexact = self.compare(Predicate::Ne, self.mul(quotient, b), dividend);
                self.sub(quotient, self.zext(self.and(is_inexact, self.is_negative(self.xor(a, b))), wide))
            }
        };
        let limit = |limit: Int| self.resize(is_signed, limit.of_type(self, ty), wide);
        let clamped = match intrinsic {
            SmulFixSat | SdivFixSat => {
                self.smax(self.smin(exact, limit(Int::signed_max(width))), limit(Int::signed_min(width)))
            }
            UmulFixSat | UdivFixSat => self.umin(exact, limit(Int::all_ones(width))),
            _ => exact,
        };
        self.trunc(clamped, ty)
    }
}
