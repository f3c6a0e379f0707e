//! The operations inside a `DIExpression`.

use smallvec::SmallVec;

use crate::{Context, Node};

pub const DEREF: u64 = 0x06;
pub const CONSTU: u64 = 0x10;
pub const MINUS: u64 = 0x1c;
pub const PLUS_UCONST: u64 = 0x23;
pub const STACK_VALUE: u64 = 0x9f;
pub const FRAGMENT: u64 = 0x1000;
pub const CONVERT: u64 = 0x1001;
pub const ENTRY_VALUE: u64 = 0x1003;
pub const ARG: u64 = 0x1005;
const SWAP: u64 = 0x16;

pub fn numbers(cx: &Context, expression: &Node) -> SmallVec<[u64; 8]> {
    expression.fields().iter().filter_map(|&field| cx.as_md_number(field)).collect()
}

/// How many arguments an operation takes; `None` if LLVM does not allow it in an expression.
fn arity(operation: u64) -> Option<usize> {
    Some(match operation {
        FRAGMENT | CONVERT | 0x92 | 0x1006 | 0x1007 => 2,
        CONSTU | 0x11 | PLUS_UCONST | 0x70..=0x90 | 0x94 | 0x1002 | ENTRY_VALUE | ARG => 1,
        DEREF
        | 0x12
        | 0x14
        | 0x16..=0x22
        | 0x24..=0x27
        | 0x29..=0x2e
        | 0x30
        | 0x50..=0x6f
        | 0x97
        | STACK_VALUE
        | 0x1004 => 0,
        _ => return None,
    })
}

/// Each operation with its arguments, up to the first that is unknown or cut short.
pub fn operations(mut numbers: &[u64]) -> impl Iterator<Item = (u64, &[u64])> {
    std::iter::from_fn(move || {
        let (&operation, rest) = numbers.split_first()?;
        let arguments;
        (arguments, numbers) = rest.split_at_checked(arity(operation)?)?;
        Some((operation, arguments))
    })
}

pub fn is_valid(numbers: &[u64]) -> bool {
    let mut position = 0;
    let all_in_place = operations(numbers).all(|(operation, arguments)| {
        let before = &numbers[..position];
        position += 1 + arguments.len();
        match (operation, &numbers[position..]) {
            (FRAGMENT, rest) => rest.is_empty(),
            (STACK_VALUE, rest) => matches!(rest, [] | [FRAGMENT, ..]),
            (SWAP, _) => numbers.len() > 1,
            (ENTRY_VALUE, _) => arguments == [1] && matches!(before, [] | [ARG, 0]),
            _ => true,
        }
    });
    all_in_place && position == numbers.len()
}

/// The offset and size in bits of the part of a variable that the expression describes, unless that is all of it.
pub fn fragment(numbers: &[u64]) -> Option<(u64, u64)> {
    operations(numbers).find(|&(operation, _)| operation == FRAGMENT).map(|(_, arguments)| (arguments[0], arguments[1]))
}
