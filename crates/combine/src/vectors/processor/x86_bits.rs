//! x86's intrinsics on single integers: those of BMI, and addition with a carry.

use sloyd_analysis::Inspect;
use sloyd_ir::{Int, Intrinsic, Opcode, Type, Value};

use super::Site;

pub fn of_bmi(site: &mut Site<'_, '_, '_>, operation: &str) -> Option<Value> {
    let (combiner, &[value, control]) = (&mut *site.combiner, &site.args[..]) else { return None };
    let control = combiner.function().int(control)?;
    let width = control.width();
    let number = |bits: u32| Int::new(width, bits.into());
    let byte = |at: u32| (control.extract(8 * at, 8).low_u64() as u32).min(width);
    match operation {
        "bzhi" => Some(combiner.build_with_int(Opcode::And, value, Int::low_mask(width, byte(0)))),
        "bextr" if byte(0) == width || byte(1) == 0 => Some(combiner.int_like(value, number(0))),
        // With a value that varies, the instruction is shorter than a shift and a mask.
        "bextr" if value.is_const() => {
            let shifted = combiner.build_with_int(Opcode::LShr, value, number(byte(0)));
            Some(combiner.build_with_int(Opcode::And, shifted, Int::low_mask(width, byte(1))))
        }
        "pext" | "pdep" => {
            let low = control.trailing_zeros() % width;
            if let Some(value) = combiner.function().int(value) {
                let places = (0..width).filter(|&place| control.bit(place)).zip(0..);
                let moved = places.fold(number(0), |bits, (spread, packed)| match operation {
                    "pext" => bits.with_bit(packed, value.bit(spread)),
                    _ => bits.with_bit(spread, value.bit(packed)),
                });
                Some(combiner.cx.int(moved).into())
            } else if !control.is_zero() && !control.lshr(low).is_mask() {
                None
            } else if operation == "pext" {
                let field = combiner.build_with_int(Opcode::And, value, control);
                Some(combiner.build_with_int(Opcode::LShr, field, number(low)))
            } else {
                let shifted = combiner.build_with_int(Opcode::Shl, value, number(low));
                Some(combiner.build_with_int(Opcode::And, shifted, control))
            }
        }
        _ => None,
    }
}

/// With no carry coming in, it is `llvm.uadd.with.overflow`, which has the two results in the other order.
pub fn add_without_carry(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let (combiner, &[carry, left, right]) = (&mut *site.combiner, &site.args[..]) else { return None };
    if !combiner.function().is_zero(carry) {
        return None;
    }
    let cx = combiner.cx;
    let pair = cx.struct_type(&[combiner.type_of(left), Type::I1], false);
    let checked = combiner.call_intrinsic(Intrinsic::UaddWithOverflow, pair, &[left, right]);
    let [sum, overflow] = [0, 1].map(|field| combiner.extract_value(checked, &[field]));
    let carry = combiner.build_cast(Opcode::ZExt, overflow.into(), Type::I8);
    let nothing = cx.poison(combiner[site.inst].ty);
    let half = combiner.insert_value(nothing, carry, &[0]);
    Some(combiner.insert_value(half, sum, &[1]).into())
}
