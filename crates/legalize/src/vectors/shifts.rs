//! Shifts of each lane of a register by its own amount, on a processor that shifts all lanes alike.

use sloyd_ir::{Function, Opcode, Predicate, Type, Value};

use crate::driver::Legalizer;
use crate::value::{Val, Vals};

/// How many instructions back the lanes of an amount are seen to be equal.
const UNIFORM_DEPTH: u32 = 4;

impl Legalizer<'_, '_> {
    pub fn shift_lanes(&self, opcode: Opcode, value: Val, amounts: Val) -> Val {
        let (ty, bits, count) = (value.ty, self.bits(value.ty), self.lane_count(value.ty));
        let by_lane = |lane: u32| self.binary(opcode, value, self.shuffle(&[amounts], &vec![lane; count as usize]));
        let whole = self.whole(amounts);
        let is_uniform = self.is_uniform(self.editor().function(), whole, UNIFORM_DEPTH);
        if is_uniform {
            return by_lane(0);
        }
        if opcode == Opcode::Shl && bits < 64 && amounts.as_const().is_some() {
            return self.mul(value, self.shl(self.int(ty, 1), amounts));
        }
        let words = self.vector(Type::I32, self.register_lanes(32, count));
        if bits < 32 && self.legality.has_instruction(opcode, words, words) && count <= 2 * self.lane_count(words) {
            let wide = self.with_bits(ty, 32);
            let shifted =
                self.binary(opcode, self.resize(opcode == Opcode::AShr, value, wide), self.zext(amounts, wide));
            return self.trunc(shifted, ty);
        }
        if opcode == Opcode::Shl && bits == 32 && !self.is_strict {
            // The amount becomes a float's exponent. That float is negative, so that even 2^31 converts. Padding may
            // raise exceptions.
            let power =
                self.bitcast(self.add(self.shl(amounts, 23), (-1f32).to_bits()), self.cx.with_scalar(ty, Type::FLOAT));
            return self.mul(self.negate(value), self.fptosi(power, ty));
        }
        if count <= 4 {
            let shifted: Vals = (0..count).map(by_lane).collect();
            return self.shuffle(&shifted, &(0..count).map(|lane| lane * count + lane).collect::<Vec<_>>());
        }
        // A barrel shifter: one step for each bit of the amount.
        (0..bits.ilog2()).fold(value, |value, step| {
            let is_taken = self.compare(Predicate::Eq, self.and(amounts, 1 << step), 1 << step);
            self.select(is_taken, self.binary(opcode, value, 1 << step), value)
        })
    }

    fn is_uniform(&self, function: Function<'_>, value: Value, depth: u32) -> bool {
        if self.is_splat(function, value) {
            return true;
        }
        let Some(inst) = value.as_inst().filter(|_| depth > 0) else { return false };
        let opcode = function[inst].opcode;
        (opcode.is_binary() || matches!(opcode, Opcode::ZExt | Opcode::SExt | Opcode::Trunc))
            && function.operands(inst).iter().all(|&operand| self.is_uniform(function, operand, depth - 1))
    }
}
