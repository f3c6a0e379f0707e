//! What is in the flags, so that a `cmp` or a `test` can be left out where an earlier instruction has done its work.
//!
//! That is said of virtual registers, which never change. It holds up to the next instruction that writes the flags, and on
//! into a block that has no other way in.

use iced_x86::{Code, Mnemonic};
use sloyd_codegen::mir::{MachineInst, Operand, Payload, VReg};

use super::Encoder;
use crate::facts::{Form, Kind};
use crate::inst::{Cond, Inst, Op, Slot};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Value(VReg),
    Number(i64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Check {
    Compare(Kind, Term, Term),
    Test(Kind, Term, Term),
}

const ZERO: Term = Term::Number(0);

#[derive(Clone, Copy, Default)]
pub struct KnownFlags {
    /// What would set them all as they are.
    exact: Option<Check>,
    /// The value that the zero and sign flags tell of.
    result: Option<(Kind, Term)>,
    /// If that is a sum, its terms. The carry tells whether it is below them.
    addends: [Option<Term>; 2],
}

/// The registers and immediates that an instruction reads, unless there are more than two or it accesses memory.
fn terms(inst: &Inst, operands: &[Operand]) -> [Option<Term>; 2] {
    let is_tied = operands.first().is_some_and(|first| first.is_tied());
    let term = |slot: Slot| match slot {
        Slot::Operand(0) if is_tied => Some(Term::Value(operands[1].reg)),
        Slot::Operand(index) => Some(Term::Value(operands[usize::from(index)].reg)),
        Slot::Immediate => Some(Term::Number(inst.immediate)),
        _ => None,
    };
    [term(inst.slots[0]), term(inst.slots[1])]
}

fn as_check(code: Code, inst: &Inst, operands: &[Operand]) -> Option<Check> {
    let size = code.facts().kinds[0];
    let mnemonic = code.mnemonic();
    if !matches!(mnemonic, Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Sub) {
        return None;
    }
    let [Some(left), Some(right)] = terms(inst, operands) else { return None };
    Some(match mnemonic {
        Mnemonic::Test if left == right => Check::Compare(size, left, ZERO),
        Mnemonic::Test => Check::Test(size, left, right),
        _ => Check::Compare(size, left, right),
    })
}

impl Encoder<'_> {
    /// Whether the flags are read from this instruction on. Selection keeps a test and its users together.
    pub(super) fn are_flags_live(&self, index: usize) -> bool {
        self.machine.insts.get(index).is_some_and(|inst| inst.payload.traits().reads_flags)
    }

    /// Follows an instruction that has been encoded as `written`, which writes the flags.
    pub(super) fn note_flags(&mut self, inst: &MachineInst<Inst>, written: Code) {
        use Mnemonic::*;
        let Op::Plain(code) = inst.payload.op else { return };
        let (operands, size) = (self.machine.operands_of(inst), written.facts().kinds[0]);
        let result = operands.first().filter(|first| first.is_def).map(|first| (size, Term::Value(first.reg)));
        match written.mnemonic() {
            Cmp | Test => self.flags.exact = as_check(code, &inst.payload, operands),
            And | Or | Xor => self.flags.exact = result.map(|(size, result)| Check::Compare(size, result, ZERO)),
            Sub => (self.flags.exact, self.flags.result) = (as_check(code, &inst.payload, operands), result),
            Inc | Dec | Neg => self.flags.result = result,
            Add => {
                self.flags.result = result;
                // Its other registers may be those of an address.
                let is_sum_of_registers = code.mnemonic() == Lea || inst.payload.slots[1] != Slot::Memory;
                for (addend, operand) in self.flags.addends.iter_mut().zip(operands.iter().skip(1)) {
                    *addend = is_sum_of_registers.then_some(Term::Value(operand.reg));
                }
            }
            _ => {}
        }
    }

    /// `next` is the instruction after it.
    pub(super) fn is_redundant_check(&self, inst: &MachineInst<Inst>, next: usize) -> bool {
        let Op::Plain(code) = inst.payload.op else { return false };
        if !matches!(code.mnemonic(), Mnemonic::Cmp | Mnemonic::Test) {
            return false;
        }
        let Some(check) = as_check(code, &inst.payload, self.machine.operands_of(inst)) else { return false };
        if self.flags.exact == Some(check) {
            return true;
        }
        let (Check::Compare(size, left, right), Op::Branch(condition)) = (check, self.machine.insts[next].payload.op)
        else {
            return false;
        };
        self.flags.result == Some((size, left))
            && match condition {
                Cond::E | Cond::Ne | Cond::S | Cond::Ns => right == ZERO,
                Cond::B | Cond::Ae => self.flags.addends.contains(&Some(right)),
                _ => false,
            }
    }
}
