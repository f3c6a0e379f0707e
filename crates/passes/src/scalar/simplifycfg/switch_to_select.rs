//! Switch to select: a `switch` that picks one of two or three constants becomes comparisons and `select`s.
//!
//! ```text
//! switch (x) { case 1: r = 7; case 5: r = 8; default: r = 9 }               =>  x == 1 ? 7 : x == 5 ? 8 : 9
//! switch (x) { case 0: case 2: case 4: case 6: r = 7; default: r = 9 }      =>  (x & ~6) == 0 ? 7 : 9
//! ```

use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Const, Flags, Inst, Int, Opcode, Predicate, Value};
use sloyd_transform::SwitchCases;

use super::Cfg;
use super::switch_results::SwitchResults;

const MAX_CASES: usize = 16;

pub fn switch_to_select(cfg: &mut Cfg<'_, '_>, block: Block, switch: &SwitchCases) -> bool {
    let count = switch.cases.len();
    if !(2..=MAX_CASES).contains(&count) || !count.is_power_of_two() {
        return false;
    }
    let Some(results) = SwitchResults::of(cfg.function(), block, switch) else { return false };
    if results.phis.len() != 1 {
        return false;
    }
    let default = match &results.default {
        _ if !results.has_default => None,
        Some(row) => Some(row[0]),
        None => return false,
    };
    let numbers: Vec<&Int> = results.cases.iter().map(|(number, _)| number).collect();
    let constants: Vec<Const> = results.cases.iter().map(|(_, row)| row[0]).collect();
    let terminator = terminator_of(cfg, block);
    cfg.build_before(terminator);
    let select = if constants.iter().all(|&constant| constant == constants[0]) {
        let Some(default) = default else { return false };
        let Some(is_case) = build_membership_test(cfg, switch.value, &numbers) else { return false };
        cfg.select(is_case, constants[0], default)
    } else if count == 2 {
        let mut otherwise = Value::from(constants[1]);
        if let Some(default) = default {
            let is_second = build_equals(cfg, switch.value, numbers[1]);
            otherwise = cfg.select(is_second, otherwise, default).into();
        }
        let is_first = build_equals(cfg, switch.value, numbers[0]);
        cfg.select(is_first, constants[0], otherwise)
    } else {
        return false;
    };
    cfg.set_name(select, "switch.select");
    results.branch_to_join(cfg, block, &[select.into()]);
    true
}

fn build_equals(cfg: &mut Cfg<'_, '_>, value: Value, number: &Int) -> Inst {
    let constant = cfg.cx.int(number.clone());
    cfg.compare(Predicate::Eq, value, constant)
}

/// Tests whether `value` is one of 2^k distinct numbers. Where those differ in only k bits they are all the
/// combinations of them, so a test of the other bits is enough.
fn build_membership_test(cfg: &mut Cfg<'_, '_>, value: Value, numbers: &[&Int]) -> Option<Inst> {
    let cx = cfg.cx;
    let free_bits = numbers.len().ilog2();
    let zero = Int::zero(numbers[0].width());

    let known = cfg.facts().known_bits(value);
    let common_ones = numbers.iter().fold(zero.not(), |ones, number| ones.and(number));
    if !common_ones.is_zero()
        && known.mask().or(&common_ones).not().count_ones() == free_bits
        && numbers.iter().all(|number| known.admits(number))
    {
        let masked = cfg.binary(Opcode::And, Flags::empty(), value, cx.int(common_ones.clone()));
        return Some(build_equals(cfg, masked.into(), &common_ones));
    }

    let least = *numbers.iter().min_by(|a, b| a.cmp_signed(b))?;
    let varying = numbers.iter().fold(zero.clone(), |bits, number| bits.or(&number.sub(least)));
    if varying.count_ones() == free_bits {
        let mut distance = value;
        if !least.is_zero() {
            distance = cfg.binary(Opcode::Sub, Flags::empty(), value, cx.int(least.clone())).into();
        }
        let masked = cfg.binary(Opcode::And, Flags::empty(), distance, cx.int(varying.not()));
        return Some(build_equals(cfg, masked.into(), &zero));
    }

    let &[first, second] = numbers else { return None };
    let is_first = build_equals(cfg, value, first);
    let is_second = build_equals(cfg, value, second);
    Some(cfg.binary(Opcode::Or, Flags::empty(), is_first, is_second))
}
