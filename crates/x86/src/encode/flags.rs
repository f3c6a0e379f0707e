//! What is in the flags, so that a `test` can be left out where the instruction before has done its work.

use iced_x86::{Code, Mnemonic};
use sloyd_codegen::mir::PReg;

use super::{Encoder, Physical};
use crate::facts::{Form, Kind};
use crate::inst::{Cond, Op};

#[derive(Clone, Copy)]
pub struct FlagsOf {
    register: PReg,
    size: Kind,
    /// Whether the carry and overflow flags are clear too, as `test` leaves them.
    is_logical: bool,
}

impl Encoder<'_> {
    /// Whether the flags are read from this instruction on. Selection keeps a test and its users together.
    pub(super) fn are_flags_live(&self, index: usize) -> bool {
        match self.machine.insts.get(index).map(|inst| inst.payload.op) {
            Some(Op::Plain(code)) => code.facts().reads_flags,
            op => matches!(op, Some(Op::Branch(_) | Op::MoveVectorIf(_))),
        }
    }

    /// Follows an instruction that is being encoded.
    pub(super) fn note_flags(&mut self, code: Code, operands: &[Physical]) {
        use Mnemonic::*;
        let (size, written) = (code.facts().kinds[0], operands.first());
        self.flags = match (code.mnemonic(), written) {
            (mnemonic @ (And | Or | Xor | Add | Sub | Inc | Dec | Neg), Some(&Physical::Register(register))) => {
                Some(FlagsOf { register, size, is_logical: matches!(mnemonic, And | Or | Xor) })
            }
            (Mov | Movzx | Movsx | Movsxd | Lea, Some(&Physical::Register(register))) => {
                self.flags.filter(|flags| flags.register != register)
            }
            (Mov, _) => self.flags,
            _ => None,
        };
    }

    /// `next` is the instruction after it.
    pub(super) fn is_redundant_test(&self, code: Code, operands: &[Physical], next: usize) -> bool {
        let (Some(flags), &[Physical::Register(first), Physical::Register(second)]) = (self.flags, operands) else {
            return false;
        };
        if code.mnemonic() != Mnemonic::Test
            || first != second
            || first != flags.register
            || code.facts().kinds[0] != flags.size
        {
            return false;
        }
        let reader = self.machine.insts.get(next).map(|inst| inst.payload.op);
        flags.is_logical || matches!(reader, Some(Op::Branch(Cond::E | Cond::Ne | Cond::S | Cond::Ns)))
    }
}
