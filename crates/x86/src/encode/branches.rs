//! The branches that end blocks, and the no-ops that align them.

use std::ops::Range;

use sloyd_codegen::assemble::Branches;
use sloyd_ir::Align;

use crate::inst::Cond;

pub const JUMP_SHORT: u8 = 0xeb;
pub const JUMP_LONG: u8 = 0xe9;
/// The condition's number is added to these.
pub const BRANCH_SHORT: u8 = 0x70;
const BRANCH_LONG: [u8; 2] = [0x0f, 0x80];

/// The no-op of each length that the processors' manuals recommend.
const NO_OPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub struct X86Branches;

impl Branches for X86Branches {
    type Condition = Cond;
    const SHORT_REACH: Range<i64> = -128..128;
    const LOOP_ALIGN: Align = Align::from_log2(4);

    fn inverse(condition: Cond) -> Cond {
        condition.inverse()
    }

    fn split(condition: Cond) -> (Option<(Cond, bool)>, Cond) {
        match condition {
            Cond::FloatEqual => (Some((Cond::Ne, false)), Cond::Np),
            Cond::FloatUnequal => (Some((Cond::Ne, true)), Cond::P),
            _ => (None, condition),
        }
    }

    fn size(condition: Option<Cond>, is_long: bool) -> u32 {
        if is_long { 5 + u32::from(condition.is_some()) } else { 2 }
    }

    fn write(code: &mut Vec<u8>, condition: Option<Cond>, is_long: bool, distance: i32) {
        match (condition, is_long) {
            (None, false) => code.push(JUMP_SHORT),
            (None, true) => code.push(JUMP_LONG),
            (Some(condition), false) => code.push(BRANCH_SHORT + condition as u8),
            (Some(condition), true) => code.extend([BRANCH_LONG[0], BRANCH_LONG[1] + condition as u8]),
        }
        code.extend(&distance.to_le_bytes()[..if is_long { 4 } else { 1 }]);
    }

    fn pad(code: &mut Vec<u8>, mut length: usize) {
        while length > 0 {
            let no_op = NO_OPS[length.min(NO_OPS.len()) - 1];
            code.extend(no_op);
            length -= no_op.len();
        }
    }
}
