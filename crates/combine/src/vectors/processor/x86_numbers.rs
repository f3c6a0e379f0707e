//! x86's arithmetic on vectors of integers: shifts, high halves of products, sums of products, and packing.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Int, Opcode, Type, Value};
use sloyd_rules::Builtin;

use super::super::mask::Mask;
use super::super::{is_undefined, lane_bits, lane_count};
use super::{Site, constant_lanes};

pub fn fold(site: &mut Site<'_, '_, '_>, operation: &str, suffix: &str) -> Option<Value> {
    let &[left, right] = &site.args[..] else { return None };
    let (shift, counted_by) = operation.split_at_checked(4)?;
    match (shift, operation) {
        ("psll", _) => site.shift(Opcode::Shl, counted_by),
        ("psrl", _) => site.shift(Opcode::LShr, counted_by),
        ("psra", _) => site.shift(Opcode::AShr, counted_by),
        (_, "packsswb" | "packssdw") => site.pack([left, right], true),
        (_, "packuswb" | "packusdw") => site.pack([left, right], false),
        (_, "pmulh") => site.high_product([left, right], Opcode::SExt, false),
        (_, "pmulhu") => site.high_product([left, right], Opcode::ZExt, false),
        (_, "pmul") if suffix.starts_with("hr.sw") => site.high_product([left, right], Opcode::SExt, true),
        (_, "pmadd") => site.sum_of_products([left, right], suffix.starts_with("ub.sw")),
        (_, "pmaddw" | "pmaddubs") => site.sum_of_products([left, right], operation == "pmaddubs"),
        _ => None,
    }
}

impl Site<'_, '_, '_> {
    /// The count is an integer (`i`), one for each lane (`v`), or else the low 64 bits of a vector. One that is too large
    /// shifts all the bits out.
    fn shift(&mut self, opcode: Opcode, counted_by: &str) -> Option<Value> {
        let (combiner, &[value, count]) = (&mut *self.combiner, &self.args[..]) else { return None };
        let (function, cx) = (combiner.function(), combiner.cx);
        let ty = function.type_of(value);
        let (lane, lanes) = cx.as_vector(ty)?;
        let width = lane.int_width()?;
        let is_in_range = || combiner.known_bits(count).umax().clamp_to(width) < width;
        let counts: Vec<u32> = match counted_by {
            "i" | "v" if !count.is_const() => {
                if !is_in_range() {
                    return None;
                }
                let mut count = count;
                if counted_by == "i" {
                    count = combiner.build_resize(count, lane, false);
                    count = combiner.build_splat(count, lanes);
                }
                return Some(combiner.build_binary(opcode, Flags::empty(), value, count));
            }
            "i" => vec![function.int(count)?.clamp_to(width); lanes.count as usize],
            "v" => constant_lanes(function, count)?.iter().map(|count| count.clamp_to(width)).collect(),
            "" => {
                let parts = constant_lanes(function, count)?;
                let is_huge = parts[1..64 / width as usize].iter().any(|part| !part.is_zero());
                vec![if is_huge { width } else { parts[0].clamp_to(width) }; lanes.count as usize]
            }
            _ => return None,
        };
        if opcode != Opcode::AShr && counts.contains(&width) {
            return counts.iter().all(|&count| count == width).then(|| cx.zero(ty).into());
        }
        let counts: Vec<_> = counts.iter().map(|&count| cx.int_of(lane, count.min(width - 1).into())).collect();
        Some(combiner.build_binary(opcode, Flags::empty(), value, cx.aggregate(ty, &counts).into()))
    }

    /// Each 128 bits of the result have the saturated lanes of those of the first operand, and then of the second.
    fn pack(&mut self, operands: [Value; 2], is_signed: bool) -> Option<Value> {
        let combiner = &mut *self.combiner;
        let (function, ty) = (combiner.function(), combiner[self.inst].ty);
        if operands.iter().any(|&operand| constant_lanes(function, operand).is_none()) {
            return None;
        }
        let (count, width) = (lane_count(function, operands[0])?, lane_bits(combiner.cx, ty)?);
        let (least, most) = match is_signed {
            true => (Int::signed_min(width).sext(2 * width), Int::signed_max(width).zext(2 * width)),
            false => (Int::zero(2 * width), Int::all_ones(width).zext(2 * width)),
        };
        let clamped = operands.map(|operand| {
            let raised = combiner.build_call(Builtin::SMax, &[operand, combiner.int_like(operand, least.clone())]);
            combiner.build_call(Builtin::SMin, &[raised, combiner.int_like(operand, most.clone())])
        });
        let run = 64 / width;
        let mask: Mask = (0..2 * count).map(|at| at / run % 2 * count + at / (2 * run) * run + at % run).collect();
        let merged = combiner.build_shuffle(clamped, &mask);
        Some(combiner.build_cast(Opcode::Trunc, merged, ty))
    }

    /// A product is zero if a factor is, and undef may be.
    fn zero_product(&self, factors: [Value; 2]) -> Option<Value> {
        let function = self.combiner.function();
        let is_zero = factors.iter().any(|&factor| function.is_zero(factor) || is_undefined(function, factor));
        is_zero.then(|| function.cx.zero(function[self.inst].ty).into())
    }

    /// Bits 16 and up of the products of 16-bit lanes, or rounded to the nearest, bits 15 and up.
    fn high_product(&mut self, factors: [Value; 2], extension: Opcode, is_rounded: bool) -> Option<Value> {
        if let Some(zero) = self.zero_product(factors) {
            return Some(zero);
        }
        let combiner = &mut *self.combiner;
        let (function, ty) = (combiner.function(), combiner[self.inst].ty);
        let one = factors.iter().position(|&factor| function.int(factor).is_some_and(|int| int.is_one()));
        match one {
            Some(_) if extension == Opcode::ZExt => return Some(combiner.cx.zero(ty).into()),
            Some(at) if !is_rounded => {
                return Some(combiner.build_with_int(Opcode::AShr, factors[1 - at], Int::new(16, 15)));
            }
            _ if factors.iter().any(|&factor| constant_lanes(function, factor).is_none()) => return None,
            _ => {}
        }
        let wide = combiner.cx.with_scalar(ty, Type::I32);
        let [left, right] = factors.map(|factor| combiner.build_cast(extension, factor, wide));
        let mut product = combiner.build_binary(Opcode::Mul, Flags::empty(), left, right);
        if is_rounded {
            product = combiner.build_with_int(Opcode::Add, product, Int::one_bit(32, 14));
        }
        let high = combiner.build_with_int(Opcode::LShr, product, Int::new(32, if is_rounded { 15 } else { 16 }));
        Some(combiner.build_cast(Opcode::Trunc, high, ty))
    }

    /// The products of neighbouring lanes are added. For bytes, the first factor is unsigned and the sum saturates.
    fn sum_of_products(&mut self, factors: [Value; 2], is_of_bytes: bool) -> Option<Value> {
        if let Some(zero) = self.zero_product(factors) {
            return Some(zero);
        }
        let combiner = &mut *self.combiner;
        let (function, ty) = (combiner.function(), combiner[self.inst].ty);
        if factors.iter().any(|&factor| constant_lanes(function, factor).is_none()) {
            return None;
        }
        let count = lane_count(function, self.inst.into())?;
        let [even, odd] = [0, 1].map(|parity| {
            let mask: Mask = (0..count).map(|lane| 2 * lane + parity).collect();
            let [left, right] = factors.map(|factor| combiner.build_permutation(factor, &mask));
            let (left, right) = (combiner.build_resize(left, ty, !is_of_bytes), combiner.build_resize(right, ty, true));
            combiner.build_binary(Opcode::Mul, Flags::empty(), left, right)
        });
        Some(match is_of_bytes {
            true => combiner.build_call(Builtin::SAddSat, &[even, odd]),
            false => combiner.build_binary(Opcode::Add, Flags::empty(), even, odd),
        })
    }
}
