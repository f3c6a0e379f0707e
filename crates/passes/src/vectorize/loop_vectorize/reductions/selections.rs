//! Selections: phis that take new values where a condition holds. Each lane stamps its last choice with the number of the
//! iteration, so that the scalar loop's choice can be found among them.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Int, Intrinsic, Opcode, Predicate, Type};
use sloyd_target::Operation;

use super::super::plan::{Induction, Node, NodeId, Op, Operand, Reduction, Step, Tie};
use super::Finder;

/// A phi that takes `value` where `condition` has this `outcome`, and otherwise stays as it is.
#[derive(Clone, Copy)]
struct Update {
    phi: NodeId,
    next: NodeId,
    value: Operand,
    condition: Operand,
    outcome: bool,
}

impl Finder<'_, '_> {
    /// The condition that a mask is, or is the opposite of.
    fn without_not(&self, mut mask: Operand, mut outcome: bool) -> (Operand, bool) {
        while let Some(id) = mask.as_node()
            && self.plan[id].is(Opcode::Xor)
            && matches!(self.plan[id].operands[1], Operand::Outer(value) if self.function.is_all_ones(value))
        {
            (mask, outcome) = (self.plan[id].operands[0], !outcome);
        }
        (mask, outcome)
    }

    fn update_of(&self, phi: NodeId) -> Option<Update> {
        let own = Operand::Node(phi);
        if self.plan[phi].op != Op::Recurrence || self.is_result[phi.0] {
            return None;
        }
        let next = self.next_of(phi)?;
        let node = &self.plan[next];
        if self.users.get(next.0)? != &[phi] {
            return None;
        }
        let (value, (condition, outcome)) = match (node.op, &node.operands[..]) {
            (_, &[mask, value, kept]) if node.is(Opcode::Select) && kept == own => {
                (value, self.without_not(mask, true))
            }
            (_, &[mask, kept, value]) if node.is(Opcode::Select) && kept == own => {
                (value, self.without_not(mask, false))
            }
            // A logical `or` or `and` with the phi in front.
            (_, &[first, Operand::Outer(value), condition])
                if node.is(Opcode::Select) && first == own && self.function.is_all_ones(value) =>
            {
                (Operand::Outer(value), (condition, true))
            }
            (_, &[first, condition, Operand::Outer(value)])
                if node.is(Opcode::Select) && first == own && self.function.is_zero(value) =>
            {
                (Operand::Outer(value), (condition, false))
            }
            (Op::Compute(Operation::Intrinsic(intrinsic)), &[a, b]) if a == own || b == own => {
                let value = if a == own { b } else { a };
                let &test = self.users[phi.0].iter().find(|&&user| user != next)?;
                let outcome = self.better(test, phi, value)?.1;
                let wanted = match intrinsic {
                    Intrinsic::Smax => [Predicate::Sgt, Predicate::Sge],
                    Intrinsic::Smin => [Predicate::Slt, Predicate::Sle],
                    Intrinsic::Umax => [Predicate::Ugt, Predicate::Uge],
                    Intrinsic::Umin => [Predicate::Ult, Predicate::Ule],
                    _ => return None,
                };
                if !wanted.contains(&outcome) && !wanted.contains(&outcome.inverse()) {
                    return None;
                }
                (value, (Operand::Node(test), wanted.contains(&outcome)))
            }
            _ => return None,
        };
        if value == own || condition == own {
            return None;
        }
        Some(Update { phi, next, value, condition, outcome })
    }

    /// If `test` compares `value` with the phi: its flags, and its predicate with the value on the left.
    fn better(&self, test: NodeId, phi: NodeId, value: Operand) -> Option<(Flags, Predicate)> {
        let node = &self.plan[test];
        let Op::Compute(Operation::Compare(predicate)) = node.op else { return None };
        match node.operands[..] {
            [left, right] if (left, right) == (value, Operand::Node(phi)) => Some((node.flags, predicate)),
            [left, right] if (right, left) == (value, Operand::Node(phi)) => Some((node.flags, predicate.swapped())),
            _ => None,
        }
    }

    pub(super) fn selection(&mut self, phi: NodeId) -> Option<Reduction> {
        let first = self.update_of(phi)?;
        let is_alike = |other: &Update| (other.condition, other.outcome) == (first.condition, first.outcome);
        let updates: Vec<Update> =
            self.plan.phis.iter().filter_map(|&(_, phi)| self.update_of(phi)).filter(is_alike).collect();
        let (plain, compared): (Vec<Update>, Vec<Update>) =
            updates.iter().partition(|own| self.users[own.phi.0] == [own.next]);
        let mut reduction = match compared[..] {
            [] => self.selection_without_key(&plain),
            [key] => self.selection_by_key(key, &updates)?,
            _ => return None,
        };
        for update in &updates {
            self.plan[update.phi].op = Op::Accumulator;
            for id in [update.phi, update.next] {
                self.plan[id].flags &= Flags::NSZ;
                self.plan[id].original = None;
            }
        }
        if let Reduction::Selection { phis, chosen, .. } = &mut reduction {
            for update in plain {
                if let Some(Op::Induction(induction)) = update.value.as_node().map(|value| self.plan[value].op) {
                    self.fuse(update.phi, update.next, Op::Chosen(induction));
                    phis.retain(|&phi| phi != update.phi);
                    chosen.push(update.next);
                }
            }
        }
        Some(reduction)
    }

    fn selection_without_key(&mut self, updates: &[Update]) -> Reduction {
        // A later choice wipes out the poison of an earlier one, but only in its own lane.
        let first = updates[0];
        let condition = self.add_node(first.next, Operation::Plain(Opcode::Freeze), Type::I1, &[first.condition]);
        for update in updates {
            let operands = choice(condition, update.outcome, update.value, update.phi);
            self.plan[update.next].operands = operands[..].into();
        }
        if let [Update { phi, value: Operand::Outer(value), .. }] = *updates
            && self.plan[phi].ty.is_int()
        {
            return Reduction::AnyOf { phi, value };
        }
        let stamp = self.add_stamp(Update { condition, ..first }, Type::I32);
        let phis = updates.iter().map(|update| update.phi).chain([stamp]).collect();
        Reduction::Selection { phis, chosen: Vec::new(), key: None, tie: Tie::Last(stamp) }
    }

    fn selection_by_key(&mut self, key: Update, updates: &[Update]) -> Option<Reduction> {
        use Predicate::*;
        let test = key.condition.as_node()?;
        let (flags, predicate) = self.better(test, key.phi, key.value)?;
        if self.users[key.phi.0].len() != 2 || !self.only_feeds(test, updates) {
            return None;
        }
        let mut predicate = if key.outcome { predicate } else { predicate.inverse() };
        if flags.contains(Flags::NNAN) {
            let ordered = [(FUgt, FOgt), (FUge, FOge), (FUlt, FOlt), (FUle, FOle)];
            predicate = ordered.into_iter().find(|pair| pair.0 == predicate).map_or(predicate, |pair| pair.1);
        }
        // An unordered predicate lets a NaN in, after which the loop forgets all that came before.
        let pairs = [(Sgt, Sge), (Slt, Sle), (Ugt, Uge), (Ult, Ule), (FOgt, FOge), (FOlt, FOle)];
        let (strict, _) = pairs.into_iter().find(|&(strict, loose)| predicate == strict || predicate == loose)?;
        let ty = self.plan[key.phi].ty;
        if ty.is_ptr() {
            return None;
        }
        // A lane now meets other pairs of values than the scalar loop does.
        self.plan[test].flags -= Flags::SAMESIGN;
        let equals_are_alike = ty.is_int() || self.plan[key.next].flags.contains(Flags::NSZ);
        let mut phis: Vec<NodeId> = updates.iter().map(|update| update.phi).collect();
        let mut tie = Tie::Any;
        if updates.len() > 1 || !equals_are_alike {
            let is_wide = self.function.cx.primitive_bits(ty) == Some((64, false));
            let stamp = self.add_stamp(key, if is_wide { Type::I64 } else { Type::I32 });
            phis.push(stamp);
            tie = if predicate == strict { Tie::First(stamp) } else { Tie::Last(stamp) };
        }
        Some(Reduction::Selection { phis, chosen: Vec::new(), key: Some((key.phi, strict)), tie })
    }

    /// Whether a condition decides nothing but these updates.
    fn only_feeds(&self, condition: NodeId, updates: &[Update]) -> bool {
        let is_stored = |update: &Update| update.value == Operand::Node(condition);
        !self.is_result[condition.0]
            && !updates.iter().any(is_stored)
            && self.users[condition.0].iter().all(|&user| {
                let is_not = self.without_not(Operand::Node(user), true).0 != Operand::Node(user);
                updates.iter().any(|update| update.next == user) || is_not && self.only_feeds(user, updates)
            })
    }

    /// A new phi with the number, from one, of the last iteration in which the update happened.
    fn add_stamp(&mut self, update: Update, ty: Type) -> NodeId {
        let cx = self.function.cx;
        let width = ty.int_width().expect("an integer");
        let location = self.plan[update.next].location;
        let step = Step::Integer(self.scev.constant(Int::one(width)));
        let counter = Op::Induction(Induction { start: cx.int_of(ty, 1).into(), step });
        let counter = Operand::Node(self.plan.add(Node::new(counter, ty, &[], location)));
        let stamp = self.plan.add(Node::new(Op::Accumulator, ty, &[Operand::Outer(cx.zero(ty).into())], location));
        let operands = choice(update.condition, update.outcome, counter, stamp);
        let next = self.add_node(update.next, Operation::Plain(Opcode::Select), ty, &operands);
        self.plan[stamp].operands.push(next);
        self.plan.count.limit = self.plan.count.limit.min(u64::MAX >> (64 - width));
        stamp
    }
}

/// The operands of a `select` that takes `value` where the condition has this outcome.
fn choice(condition: Operand, outcome: bool, value: Operand, phi: NodeId) -> [Operand; 3] {
    if outcome { [condition, value, Operand::Node(phi)] } else { [condition, Operand::Node(phi), value] }
}
