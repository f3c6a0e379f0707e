//! Types, constants and lane-wise instructions as IR text.

use std::fmt;

use sloyd_ir::{Flags, Float, FloatFormat, Int, Opcode};
use sloyd_semantics::{Builtin, Operation, Sort};

/// A scalar type, or a fixed vector of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub sort: Sort,
    pub lanes: Option<u32>,
}

impl Shape {
    pub const fn scalar(sort: Sort) -> Self {
        Self { sort, lanes: None }
    }

    pub const fn with_sort(self, sort: Sort) -> Self {
        Self { sort, ..self }
    }

    /// As a suffix of an intrinsic's name.
    fn mangled(self) -> String {
        let lanes = self.lanes.map_or(String::new(), |lanes| format!("v{lanes}"));
        match self.sort {
            Sort::Int(width) => format!("{lanes}i{width}"),
            Sort::Float(FloatFormat::BFloat) => format!("{lanes}bf16"),
            Sort::Float(format) => format!("{lanes}f{}", format.bits()),
        }
    }

    /// A constant, from the text of each lane.
    pub fn constant(self, mut lane: impl FnMut() -> String) -> String {
        let Some(lanes) = self.lanes else { return lane() };
        format!("<{}>", (0..lanes).map(|_| format!("{} {}", self.sort, lane())).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.sort),
            None => self.sort.fmt(f),
        }
    }
}

/// A scalar constant with these bits.
pub fn number(bits: &Int, sort: Sort) -> String {
    let all = bits.low_u128();
    match sort {
        Sort::Int(_) => bits.to_string(),
        Sort::Float(FloatFormat::Half) => format!("0xH{all:04X}"),
        Sort::Float(FloatFormat::BFloat) => format!("0xR{all:04X}"),
        Sort::Float(FloatFormat::Single) => {
            // It is written as a double, and converting would make a signaling NaN quiet.
            let single = Float::from_bits(FloatFormat::Single, all);
            let nan = all >> 31 << 63 | 0x7ff << 52 | (all & 0x7f_ffff) << 29;
            format!("0x{:016X}", if single.is_nan() { nan } else { single.convert(FloatFormat::Double).0.bits() })
        }
        Sort::Float(FloatFormat::Double) => format!("0x{all:016X}"),
        Sort::Float(FloatFormat::X87) => format!("0xK{all:020X}"),
        Sort::Float(FloatFormat::Quad) => format!("0xL{:032X}", all.rotate_left(64)),
        Sort::Float(FloatFormat::PpcDoubleDouble) => format!("0xM{:032X}", all.rotate_left(64)),
    }
}

/// Each with a space before it.
pub fn flags(flags: Flags) -> String {
    let set = Flags::SPELLINGS.iter().filter(|(flag, _)| flags.contains(*flag));
    set.map(|(_, name)| format!(" {name}")).collect()
}

/// An instruction with a result of shape `result`, without the name of that result.
pub fn instruction(operation: Operation, flags: Flags, operands: &[(Shape, String)], result: Shape) -> String {
    let flags = self::flags(flags);
    let typed = operands.iter().map(|(shape, text)| format!("{shape} {text}")).collect::<Vec<_>>().join(", ");
    let (first, pair) = (operands[0].0, || format!("{} {}, {}", operands[0].0, operands[0].1, operands[1].1));
    match operation {
        Operation::Compare(predicate) => format!("{}{flags} {predicate} {}", predicate.opcode(), pair()),
        Operation::Opcode(opcode) if opcode.is_binary() => format!("{opcode}{flags} {}", pair()),
        Operation::Opcode(opcode) if opcode.is_cast() => format!("{opcode}{flags} {typed} to {result}"),
        Operation::Opcode(opcode) => format!("{opcode}{flags} {typed}"),
        Operation::Builtin(builtin) => {
            let names_result =
                matches!(builtin, Builtin::SCmp | Builtin::UCmp | Builtin::FpToSiSat | Builtin::FpToUiSat);
            let result_suffix = if names_result { format!(".{}", result.mangled()) } else { String::new() };
            let ty =
                if builtin.wrapping_opcode().is_some() { format!("{{{first}, {result}}}") } else { result.to_string() };
            format!("{}{flags} {ty} @llvm.{}{result_suffix}.{}({typed})", Opcode::Call, builtin.name(), first.mangled())
        }
    }
}
