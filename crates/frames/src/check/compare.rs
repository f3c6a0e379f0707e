//! Whether two instructions do the same to the same values.

use iced_x86::{Instruction, OpKind, Register};

use super::facts::Facts;
use super::{Checked, require};
use crate::x86::*;

const WRONG_VALUE: &str = "an instruction reads another value than the original's";

/// Gives the registers that they write, in pairs of old and new.
pub fn operands(facts: &Facts, old: &Instruction, new: &Instruction, is_negated: bool) -> Checked<Vec<(Place, Place)>> {
    // The old instruction, to be given the new one's registers as each is found right.
    let mut expected = *old;
    let (reads, writes) = implicit_effects(old);
    // `leave` and its like take rbp as an address, and the others as a value.
    require(facts.are_same(reads & GENERAL), WRONG_VALUE)?;
    let mut results: Vec<_> = (writes & GENERAL).iter().map(|register| (register, register)).collect();
    for operand in 0..old.op_count().min(new.op_count()) {
        match (old.op_kind(operand), new.op_kind(operand)) {
            (OpKind::Register, OpKind::Register) => {
                let Some(pair) = pair(old.op_register(operand), new.op_register(operand)) else { continue };
                let (is_read, is_written) = operand_use(old, operand);
                require(!is_read || facts.is_same(pair.0, pair.1), WRONG_VALUE)?;
                // `xor eax, eax` reads nothing, but only for as long as it names one register twice.
                let is_idiom = operand == 1 && !is_read && old.op0_register() == old.op1_register();
                require(!is_idiom || new.op0_register() == new.op1_register(), WRONG_VALUE)?;
                results.extend(is_written.then_some(pair));
                expected.set_op_register(operand, new.op_register(operand));
            }
            (OpKind::Memory, OpKind::Memory) => address(facts, &mut expected, new)?,
            _ => {}
        }
    }
    if old.is_jcc_short_or_near() && new.is_jcc_short_or_near() {
        if is_negated {
            expected.negate_condition_code();
        }
        require(expected.condition_code() == new.condition_code(), "a branch tests another condition")?;
    } else {
        require(expected == *new, "an instruction is not the original's")?;
    }
    let collide = |(left, right): (&(Place, Place), &(Place, Place))| (left.0 == right.0) != (left.1 == right.1);
    let mut pairs = results.iter().flat_map(|left| results.iter().map(move |right| (left, right)));
    require(!pairs.any(collide), "two results share a register")?;
    require(results.iter().all(|&(old, new)| (old == RSP) == (new == RSP)), "rsp is wrong")?;
    results.retain(|&(old, _)| old != RSP);
    Ok(results)
}

/// The places of two general registers that are the same part of each.
fn pair(old: Register, new: Register) -> Option<(Place, Place)> {
    let is_high = |register| (Register::AH..=Register::BH).contains(&register);
    place_of(old).zip(place_of(new)).filter(|_| old.size() == new.size() && is_high(old) == is_high(new))
}

fn address(facts: &Facts, expected: &mut Instruction, new: &Instruction) -> Checked {
    if let Some((old_index, new_index)) = pair(expected.memory_index(), new.memory_index()) {
        require(facts.is_same(old_index, new_index), WRONG_VALUE)?;
        expected.set_memory_index(new.memory_index());
    }
    if let Some(offset) = facts.old.operand(expected) {
        require(facts.new.operand(new) == Some(offset), "an instruction reaches another part of the frame")?;
        expected.set_memory_displacement64(new.memory_displacement64());
        expected.set_memory_base(new.memory_base());
    } else if let Some((old_base, new_base)) = pair(expected.memory_base(), new.memory_base()) {
        require(facts.is_same(old_base, new_base), WRONG_VALUE)?;
        expected.set_memory_base(new.memory_base());
    }
    expected.set_memory_displ_size(new.memory_displ_size());
    Ok(())
}
