//! The guard under which a condition holds.
//!
//! A branch on an ill-defined value is undefined behaviour, so a guard need only be right about bits. Comparisons of one
//! value with constants all decide on that value, which lets a switch equal a chain of branches.

use sloyd_ir::{Flags, Int, Opcode, Predicate};
use sloyd_semantics::{Operation, Sort};

use super::graph::{BIT, FALSE, Graph, Id, Kind, TRUE, Ty};

/// How many operations deep a condition is taken apart.
const DEPTH: u32 = 8;
const MOST_DECISIONS: usize = 32;

impl Graph {
    pub fn holds(&mut self, condition: Id) -> Id {
        self.is_between(condition, 1, 1)
    }

    /// Whether a value of at most 64 bits lies from `first` up to `last`, which may wrap around.
    pub fn is_between(&mut self, value: Id, first: u64, last: u64) -> Id {
        if let Some(&known) = self.ranges.get(&(value, first, last)) {
            return known;
        }
        let guard = self.in_range(value, first, last, DEPTH);
        self.ranges.insert((value, first, last), guard);
        guard
    }

    fn largest(&self, value: Id) -> Option<u64> {
        let Some(Sort::Int(width @ ..=64)) = self[value].ty.sort() else { return None };
        Some(u64::MAX >> (64 - width))
    }

    fn in_range(&mut self, value: Id, first: u64, last: u64, depth: u32) -> Id {
        let largest = self.largest(value).expect("it is a narrow integer");
        if first > last {
            let (high, low) = (self.in_range(value, first, largest, depth), self.in_range(value, 0, last, depth));
            return self.or(high, low);
        }
        let last = last.min(largest);
        if first > last || (first, last) == (0, largest) {
            return if first > last { FALSE } else { TRUE };
        }
        if (largest, first) == (1, 0) {
            let holds = self.in_range(value, 1, 1, depth);
            return self.not(holds);
        }
        let value = self.plain(value);
        if let Some(guard) = self.take_apart(value, first, last, depth) {
            return guard;
        }
        let mut arms = vec![(0, FALSE), (first, TRUE)];
        arms.drain(..usize::from(first == 0));
        arms.extend((last < largest).then(|| (last + 1, FALSE)));
        self.decide_on(value, arms)
    }

    /// Of one bit, the range is that of `true`.
    fn take_apart(&mut self, value: Id, first: u64, last: u64, depth: u32) -> Option<Id> {
        let node = self[value].clone();
        if let Kind::Number(number) = &node.kind {
            return Some(if (first..=last).contains(&number.low_u64()) { TRUE } else { FALSE });
        }
        let (depth, largest) = (depth.checked_sub(1).filter(|_| !self.is_exhausted())?, self.largest(value)?);
        let opcode = match node.kind {
            Kind::Object(_) | Kind::Global(_) if (first, last) == (0, 0) => return Some(FALSE),
            Kind::Object(_) | Kind::Global(_) if (first, last) == (1, largest) => return Some(TRUE),
            // To decide on old conditions again can square a diagram, so it must gain something.
            Kind::Case(_) | Kind::Apply(Operation::Opcode(Opcode::Select), _)
                if node.ty != BIT && !self.may_be_constant(value) =>
            {
                return None;
            }
            Kind::Case(_) => {
                let mut guard = FALSE;
                for (leaf, way) in self.leaves(value, TRUE) {
                    let holds = self.in_range(leaf, first, last, depth);
                    guard = self.if_else(way, holds, guard);
                }
                return Some(guard);
            }
            Kind::Apply(Operation::Compare(predicate), _) => {
                return Some(self.compare(predicate, node.operands[0], node.operands[1], depth));
            }
            Kind::Apply(Operation::Opcode(opcode), _) => opcode,
            _ => return None,
        };
        Some(match (opcode, &node.operands[..]) {
            (Opcode::Select, &[condition, a, b]) => {
                let condition = self.in_range(condition, 1, 1, depth);
                let [a, b] = [a, b].map(|arm| self.in_range(arm, first, last, depth));
                self.if_else(condition, a, b)
            }
            (Opcode::And | Opcode::Or | Opcode::Xor, &[a, b]) if node.ty == BIT => {
                let [a, b] = [a, b].map(|operand| self.in_range(operand, 1, 1, depth));
                let unless_b = self.not(b);
                match opcode {
                    Opcode::And => self.and(a, b),
                    Opcode::Or => self.or(a, b),
                    _ => self.if_else(a, unless_b, b),
                }
            }
            (Opcode::ZExt, &[narrow]) => self.in_range(narrow, first, last, depth),
            (Opcode::SExt, &[narrow]) => {
                let mask = self.largest(narrow)?;
                let (top, least_negative) = (mask >> 1, largest & !(mask >> 1));
                let mut guard = FALSE;
                for (first, last) in [(first, last.min(top)), (first.max(least_negative), last)] {
                    if first <= last {
                        let part = self.in_range(narrow, first & mask, last & mask, depth);
                        guard = self.or(guard, part);
                    }
                }
                guard
            }
            (Opcode::Add, &[base, offset]) => {
                let offset = self.as_number(offset)?.low_u64();
                let [first, last] = [first, last].map(|end| end.wrapping_sub(offset) & largest);
                self.in_range(base, first, last, depth)
            }
            _ => return None,
        })
    }

    /// Whether it is a small phi or select, and one of its values is a constant.
    fn may_be_constant(&mut self, value: Id) -> bool {
        let choices = if self.scrutinee(value).is_some() { self.decisions(value) } else { vec![value] };
        let mut arms = choices.iter().flat_map(|&choice| &self[choice].operands[1..]);
        choices.len() <= MOST_DECISIONS && arms.any(|&arm| self.as_number(arm).is_some())
    }

    fn compare(&mut self, predicate: Predicate, a: Id, b: Id, depth: u32) -> Id {
        use Predicate::*;
        if predicate.inverse().name() < predicate.name() && predicate.is_float()
            || matches!(predicate, Ne | Uge | Sge | Ugt | Sgt)
        {
            let opposite = self.compare(predicate.inverse(), a, b, depth);
            return self.not(opposite);
        }
        if let Some(largest) = self.largest(a) {
            let least = if predicate.is_signed() { (largest >> 1) + 1 } else { 0 };
            let most = least.wrapping_sub(1) & largest;
            let [left, right] = [a, b].map(|side| self.as_number(side).map(Int::low_u64));
            let range = match (predicate, left, right) {
                (Eq, _, Some(number)) => Some((a, number, number)),
                (Eq, Some(number), _) => Some((b, number, number)),
                (Ule | Sle, _, Some(number)) => Some((a, least, number)),
                (Ule | Sle, Some(number), _) => Some((b, number, most)),
                _ => None,
            };
            if let Some((value, first, last)) = range {
                return self.in_range(value, first, last, depth);
            }
            if matches!(predicate, Ult | Slt) {
                let opposite = self.compare(predicate.inverse().swapped(), b, a, depth);
                return self.not(opposite);
            }
            if a == b {
                return TRUE;
            }
        }
        let operands = if predicate == Eq { [a.min(b), a.max(b)] } else { [a, b] };
        let atom = self.apply(Operation::Compare(predicate), Flags::empty(), Ty::Number(Sort::Int(1)), &operands);
        if matches!(atom, TRUE | FALSE) { atom } else { self.decide_on(atom, vec![(0, FALSE), (1, TRUE)]) }
    }

    fn decide_on(&mut self, value: Id, arms: Vec<(u64, Id)>) -> Id {
        let scrutinee = self.scrutinee_for(value);
        self.case(scrutinee, arms)
    }

    /// The value that a node of a diagram decides on.
    pub fn decided_value(&self, decision: Id) -> Id {
        self[self[decision].operands[0]].operands[0]
    }
}
