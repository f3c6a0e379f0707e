//! The constant bytes and strings that pointers point at.

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Opcode, Value};
use sloyd_semantics::fold;

/// Longer constants are not looked at.
const MAX_BYTES: u64 = 1 << 16;

/// The bytes from a constant address to the end of its object.
pub fn bytes(function: Function<'_>, pointer: Value) -> Option<Vec<u8>> {
    fold::bytes_at(function.cx, pointer.as_const()?, MAX_BYTES).filter(|bytes| (bytes.len() as u64) < MAX_BYTES)
}

/// A constant string, without its terminator.
pub fn string(function: Function<'_>, pointer: Value) -> Option<Vec<u8>> {
    let mut text = bytes(function, pointer)?;
    text.truncate(text.iter().position(|&byte| byte == 0)?);
    Some(text)
}

/// How many characters of `unit` bytes come before the first that is zero.
pub fn count_characters(bytes: &[u8], unit: usize) -> u64 {
    bytes.chunks_exact(unit).take_while(|character| character.iter().any(|&byte| byte != 0)).count() as u64
}

/// The length of a terminated string that is a constant, or a choice among constants of one length.
pub fn length(function: Function<'_>, pointer: Value, unit: usize) -> Option<u64> {
    common_length(function, pointer, unit, 0)
}

fn common_length(function: Function<'_>, pointer: Value, unit: usize, depth: u32) -> Option<u64> {
    const MAX_DEPTH: u32 = 3;
    let choices = match function.opcode(pointer) {
        Some(Opcode::Select) if depth < MAX_DEPTH => &function.operands(pointer.as_inst()?)[1..],
        Some(Opcode::Phi) if depth == 0 => function.operands(pointer.as_inst()?),
        _ => {
            let bytes = bytes(function, pointer)?;
            return Some(count_characters(&bytes, unit)).filter(|&length| length < (bytes.len() / unit) as u64);
        }
    };
    let mut lengths = choices.iter().map(|&choice| common_length(function, choice, unit, depth + 1));
    lengths.next()?.filter(|&first| lengths.all(|other| other == Some(first)))
}
