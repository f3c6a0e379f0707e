//! A cache of conditions and assumptions: for each value, the comparisons and the calls of `llvm.assume` that may say
//! something of it.
//!
//! The index only suggests where to look. An entry may since have been erased or changed, and one may be missing, so
//! no edit can make it lead to a false fact.

use sloyd_ir::{Function, Inst, Intrinsic, Opcode, Type, Value, ValueKind};

/// Only this many of a value's tests are kept in view.
const MAX_TESTS: usize = 48;
/// Entries are numbered from one.
const END: u32 = 0;

pub(crate) struct TestIndex {
    arguments: usize,
    /// The latest entry for each argument, and then for each instruction.
    latest: Vec<u32>,
    /// A test, and the entry before it for the same value.
    entries: Vec<(Inst, u32)>,
    has_assumptions: bool,
}

impl TestIndex {
    pub fn new(function: Function<'_>) -> Self {
        let mut index =
            Self { arguments: function.args().len(), latest: Vec::new(), entries: Vec::new(), has_assumptions: false };
        for inst in function.all_insts() {
            index.add(function, inst);
        }
        index
    }

    pub fn has_assumptions(&self) -> bool {
        self.has_assumptions
    }

    #[inline]
    fn slot(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(self.arguments + inst.index()),
            ValueKind::Arg(arg) => Some(arg.index()),
            _ => None,
        }
    }

    #[inline]
    pub fn of(&self, value: Value) -> impl Iterator<Item = Inst> {
        let entry = |number: u32| self.entries.get(number.wrapping_sub(1) as usize);
        let latest = self.slot(value).and_then(|slot| self.latest.get(slot)).copied().unwrap_or(END);
        std::iter::successors(entry(latest), move |&&(_, earlier)| entry(earlier)).take(MAX_TESTS).map(|entry| entry.0)
    }

    #[inline]
    pub fn add(&mut self, function: Function<'_>, inst: Inst) {
        let data = &function[inst];
        let is_test = match data.opcode {
            Opcode::ICmp | Opcode::FCmp => true,
            Opcode::Trunc => data.ty == Type::I1,
            Opcode::Call => data.ty == Type::I1 || function.intrinsic(inst) == Some(Intrinsic::Assume),
            _ => false,
        };
        if is_test {
            self.has_assumptions |= data.ty == Type::VOID;
            self.add_test(function, inst);
        }
    }

    /// A comparison also tells of the operands of simple arithmetic that it compares.
    fn add_test(&mut self, function: Function<'_>, test: Inst) {
        use Opcode::*;
        let is_simple = |&inst: &Inst| match function[inst].opcode {
            And | Or | Xor | Add | Sub | Shl | LShr | Trunc => true,
            Call => matches!(function.intrinsic(inst), Some(Intrinsic::Fabs | Intrinsic::Ctpop)),
            _ => false,
        };
        for &operand in function.operands(test) {
            self.link(function, operand, test);
            if function[test].opcode.is_compare()
                && let Some(inner) = operand.as_inst().filter(is_simple)
            {
                for &value in function.operands(inner) {
                    self.link(function, value, test);
                }
            }
        }
    }

    fn link(&mut self, function: Function<'_>, value: Value, test: Inst) {
        let Some(slot) = self.slot(value) else { return };
        if self.of(value).any(|known| known == test) {
            return;
        }
        if slot >= self.latest.len() {
            self.latest.resize(self.arguments + function.inst_slots(), END);
        }
        self.entries.push((test, self.latest[slot]));
        self.latest[slot] = self.entries.len() as u32;
    }
}
