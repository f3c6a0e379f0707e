//! Kinds of instruction, by what they do to the flow of control.

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind};

pub fn is_nop(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Endbr64)
}

/// What assemblers and linkers put between functions.
pub fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}

pub fn is_trap(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Ud0 | Mnemonic::Ud1 | Mnemonic::Ud2 | Mnemonic::Hlt)
}

pub fn is_jump_to_register(instruction: &Instruction) -> bool {
    instruction.is_jmp_near_indirect() && instruction.op0_kind() == OpKind::Register
}

/// Calls and bytes that do not decode may.
pub fn may_fall_through(instruction: &Instruction) -> bool {
    use FlowControl::{IndirectBranch, Return, UnconditionalBranch};
    !matches!(instruction.flow_control(), UnconditionalBranch | IndirectBranch | Return) && !is_trap(instruction)
}
