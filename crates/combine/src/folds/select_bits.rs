//! A select on one bit of a value, between results that differ by one bit: the tested bit is moved into place.
//!
//! Rules do this for a masked value of the select's own type. Here the test may be of any kind and any width.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Function, Inst, Int, Opcode, Predicate, Value};

use crate::combiner::{Combiner, Rewrite};

struct BitTest {
    value: Value,
    bit: u32,
    /// Whether the value may have other bits.
    needs_mask: bool,
    /// Whether the test holds where the bit is set.
    holds_if_set: bool,
}

impl BitTest {
    fn of(combiner: &Combiner<'_, '_>, condition: Value) -> Option<Self> {
        let function = combiner.function();
        if let Some([value]) = function.operands_of(condition, Opcode::Trunc) {
            return Some(Self {
                value,
                bit: 0,
                needs_mask: !function.flags(condition).contains(Flags::NUW),
                holds_if_set: true,
            });
        }
        let (predicate, value, bound) = function.as_icmp(condition)?;
        let bound = function.int(bound)?;
        let (bit, holds_if_set) = match predicate {
            Predicate::Eq | Predicate::Ne if bound.is_zero() => {
                (function.with_constant(value, Opcode::And)?.1.exact_log2()?, predicate == Predicate::Ne)
            }
            Predicate::Slt if bound.is_zero() => (bound.width() - 1, true),
            Predicate::Sgt if bound.is_all_ones() => (bound.width() - 1, false),
            Predicate::Ult => {
                let is_highest = |&bit: &u32| combiner.known_bits(value).umax().active_bits() == bit + 1;
                (bound.exact_log2().filter(is_highest)?, false)
            }
            _ => return None,
        };
        Some(Self { value, bit, needs_mask: !predicate.is_equality(), holds_if_set })
    }
}

/// If `changed` is `plain` with an operation applied that zero would leave out: the operation and its operand.
fn change(function: Function<'_>, plain: Value, changed: Value) -> Option<(Option<Inst>, Int)> {
    use Opcode::*;
    if function.is_zero(plain) {
        return Some((None, function.int(changed)?));
    }
    let inst = changed.as_inst().filter(|&inst| matches!(function[inst].opcode, Or | Xor | Add | Shl | LShr | AShr))?;
    let (_, operand) = function.with_constant(changed, function[inst].opcode).filter(|&(base, _)| base == plain)?;
    Some((Some(inst), operand))
}

pub fn move_bit(combiner: &mut Combiner<'_, '_>, select: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[select].ty;
    let [condition, if_true, if_false] = function.operands_of(select.into(), Opcode::Select)?;
    let (plain, (operation, operand), changes_if_true) = [(if_false, if_true, true), (if_true, if_false, false)]
        .into_iter()
        .find_map(|(plain, changed, outcome)| Some((plain, change(function, plain, changed)?, outcome)))?;
    let target = operand.exact_log2()?;
    if operand.width() <= 1 {
        return None;
    }
    let test = BitTest::of(combiner, condition)
        .filter(|test| function.cx.lanes(function.type_of(test.value)) == function.cx.lanes(ty))?;
    let width = function.int_width(test.value)?;
    let inverts = test.holds_if_set != changes_if_true;
    let needed = [test.needs_mask, test.bit != target, width != operand.width(), inverts];
    let freed = [function.has_one_use(condition), operation.is_none_or(|inst| function.has_one_use(inst))];
    if needed.iter().filter(|&&is| is).count() > freed.iter().filter(|&&is| is).count() {
        return None;
    }
    let mut bit = test.value;
    if test.needs_mask {
        bit = combiner.build_with_int(Opcode::And, bit, Int::one_bit(width, test.bit));
    }
    if test.bit > target {
        bit = combiner.build_with_int(Opcode::LShr, bit, Int::new(width, (test.bit - target).into()));
    }
    bit = combiner.build_resize(bit, ty, false);
    if test.bit < target {
        bit = combiner.build_with_int(Opcode::Shl, bit, Int::new(operand.width(), (target - test.bit).into()));
    }
    if inverts {
        bit = combiner.build_with_int(Opcode::Xor, bit, operand);
    }
    let apply = |inst: Inst| combiner.build_binary(combiner[inst].opcode, combiner[inst].flags, plain, bit);
    Some(Rewrite::Replace(operation.map_or(bit, apply)))
}
