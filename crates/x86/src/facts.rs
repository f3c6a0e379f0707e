//! The shapes of instructions, and how the forms of one are related. `build.rs` makes the table.

use iced_x86::Code;

use crate::inst::Size;

/// What a register or an immediate is, in one operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    None,
    Gpr8,
    Gpr16,
    Gpr32,
    Gpr64,
    Xmm,
    Ymm,
    Imm8,
    Imm8To16,
    Imm8To32,
    Imm8To64,
    Imm16,
    Imm32,
    Imm32To64,
    Imm64,
}

/// A related form that does not exist is `Code::INVALID`.
pub struct Facts {
    pub kinds: [Kind; 4],
    pub operand_count: u8,
    /// The operand that may be in memory, and how much of that is accessed.
    pub memory_operand: Option<u8>,
    pub memory_bytes: u8,
    pub reads_flags: bool,
    pub writes_flags: bool,
    /// Whether it only computes its first operand, raises nothing and depends on no mode.
    pub is_pure: bool,
    pub is_conditional_move: bool,
    pub is_commutative: bool,
    pub is_vex: bool,
    pub needs_avx2: bool,
    /// Of a 32-bit form, those of each [`Size`].
    sizes: [Code; 4],
    /// Of an SSE form, the VEX forms of 128 and 256 bits.
    vex: [Code; 2],
    /// The form with a sign-extended byte for its immediate.
    pub short: Code,
    /// Of a shift, the form whose count is one.
    pub by_one: Code,
    /// Of an operation with an immediate, the shorter form for `rax`.
    pub on_accumulator: Code,
}

impl Facts {
    const NONE: Self = Self {
        kinds: [Kind::None; 4],
        operand_count: 0,
        memory_operand: None,
        memory_bytes: 0,
        reads_flags: false,
        writes_flags: false,
        is_pure: false,
        is_conditional_move: false,
        is_commutative: false,
        is_vex: false,
        needs_avx2: false,
        sizes: [Code::INVALID; 4],
        vex: [Code::INVALID; 2],
        short: Code::INVALID,
        by_one: Code::INVALID,
        on_accumulator: Code::INVALID,
    };
}

static FACTS: &[Facts] = &include!(concat!(env!("OUT_DIR"), "/facts.rs"));

pub trait Form: Copy {
    fn facts(self) -> &'static Facts;

    /// A 32-bit form in another size.
    fn sized(self, size: Size) -> Code {
        self.facts().sizes[size as usize]
    }

    /// An SSE form as AVX has it.
    fn vex(self, is_wide: bool) -> Code {
        self.facts().vex[usize::from(is_wide)]
    }
}

impl Form for Code {
    fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }
}
