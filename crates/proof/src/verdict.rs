//! How a transformation can be wrong, and how values are shown when it is.

use std::fmt;

use sloyd_ir::{Float, Int};
use sloyd_semantics::Sort;

/// A way in which a target fails to refine its source, from the gravest to the subtlest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    UndefinedBehaviour,
    Calls,
    Termination,
    Poison,
    Value,
    Undef,
    Memory,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UndefinedBehaviour => "the target has undefined behaviour and the source does not",
            Self::Calls => "the target does not make the source's calls, with the same arguments and memory",
            Self::Termination => "the target does not end in the way that the source does",
            Self::Poison => "the target is poison and the source is not",
            Self::Value => "the target gives a value that the source cannot",
            Self::Undef => "the target is undef and the source is not",
            Self::Memory => "the target leaves memory in a state that the source cannot",
        })
    }
}

/// A number as people read it, with its bits where those say more.
pub(crate) fn show_number(bits: &Int, sort: Sort) -> String {
    match sort {
        Sort::Int(1) => bits.is_one().to_string(),
        Sort::Int(_) if bits.active_bits() <= 4 && !bits.is_negative() => bits.to_string(),
        Sort::Int(_) => format!("{bits} (0x{bits:X})"),
        Sort::Float(format) => match Float::from_bits(format, bits.low_u128()) {
            zero if zero.is_zero() => format!("{}0.0", if zero.is_negative() { "-" } else { "" }),
            number => format!("{number} (0x{bits:X})"),
        },
    }
}
