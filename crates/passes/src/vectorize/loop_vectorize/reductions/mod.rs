//! Finds the phis of which each lane can keep its own, to be joined after the loop.
//!
//! ```text
//! s += a[i];                                  a fold; without `reassoc`, a float sum in order
//! n += a[i] == 10;                            of bytes, a count of the bits of a mask
//! if (a[i] < 0) found = 1;                    any-of: whether any lane has changed
//! if (a[i] < 0) last = i;                     a selection: the lane that chose last
//! if (a[i] > max) max = a[i], at = i;         a selection: the best lane, and of equals the one that chose first
//! ```
//!
//! A selection gives exactly the scalar loop's result, for NaNs and signed zeros too. Any other phi is a recurrence.

use sloyd_analysis::Inspect;
use sloyd_analysis::scev::ScalarEvolution;
use sloyd_ir::{Context, Flags, Float, Function, Int, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_target::Operation;
use sloyd_transform::ReductionKind;

use super::plan::{Induction, Node, NodeId, Op, Operand, Plan, Reduction, Step, Tie, Widening};

/// The most operations that one fold may have.
const MAX_CHAIN: usize = 128;

struct Finder<'a, 's> {
    function: Function<'s>,
    scev: &'a mut ScalarEvolution<'s>,
    plan: &'a mut Plan,
    /// The live nodes that use each node in the loop, once for each use.
    users: Vec<Vec<NodeId>>,
    /// Whether a node's value is wanted after the loop.
    is_result: Vec<bool>,
}

/// A phi that takes `value` where `condition` has this `outcome`, and otherwise stays as it is.
#[derive(Clone, Copy)]
struct Update {
    phi: NodeId,
    next: NodeId,
    value: Operand,
    condition: Operand,
    outcome: bool,
}

/// `may_split_fmuladd` lets an ordered sum round the product of an `llvm.fmuladd`.
pub(super) fn find(scev: &mut ScalarEvolution<'_>, plan: &mut Plan, may_split_fmuladd: bool) {
    let is_live = plan.liveness();
    let mut users = vec![Vec::new(); plan.nodes.len()];
    let mut is_result = vec![false; plan.nodes.len()];
    for id in plan.ids().filter(|id| is_live[id.0]) {
        for input in plan[id].inputs() {
            if plan.widening(id) == Some(Widening::Invariant) {
                is_result[input.0] = true;
            } else {
                users[input.0].push(id);
            }
        }
    }
    for result in plan.live_outs.iter().filter_map(|(_, operand)| operand.as_node()) {
        is_result[result.0] = true;
    }
    let mut finder = Finder { function: scev.facts.function, scev, plan, users, is_result };
    for (_, phi) in finder.plan.phis.clone() {
        if finder.plan[phi].op != Op::Recurrence || finder.count(phi) {
            continue;
        }
        if let Some(reduction) = finder.fold(phi).or_else(|| finder.selection(phi)) {
            finder.plan.reductions.push(reduction);
        } else {
            finder.ordered_sum(phi, may_split_fmuladd);
        }
    }
}

impl Finder<'_, '_> {
    fn next_of(&self, phi: NodeId) -> Option<NodeId> {
        self.plan[phi].operands[1].as_node()
    }

    /// All that the phi flows into must be one operation, or a choice among its partial results.
    fn fold(&mut self, phi: NodeId) -> Option<Reduction> {
        let next = self.next_of(phi)?;
        let mut chain = vec![phi];
        let mut position = 0;
        while let Some(&link) = chain.get(position) {
            for &user in &self.users[link.0] {
                if !chain.contains(&user) {
                    chain.push(user);
                }
            }
            if chain.len() > MAX_CHAIN {
                return None;
            }
            position += 1;
        }
        if next == phi || !chain.contains(&next) || chain.iter().any(|&link| link != next && self.is_result[link.0]) {
            return None;
        }
        let mut kind = None;
        let mut to_quiet = Vec::new();
        let mut flags = Flags::FAST;
        for &link in &chain[1..] {
            let node = &self.plan[link];
            let is_partial = |operand: &Operand| operand.as_node().is_some_and(|id| chain.contains(&id));
            let partials: Vec<bool> = node.operands.iter().map(is_partial).collect();
            let Some(operation) = Self::folding_operation(node, &partials)? else { continue };
            // These are associative once their operands are quiet, which they may always be taken for.
            let is_number = matches!(operation, Operation::Intrinsic(Intrinsic::Minnum | Intrinsic::Maxnum));
            if is_number && !node.flags.contains(Flags::NNAN) {
                to_quiet.push((link, usize::from(partials[0])));
            }
            let own = ReductionKind::of(operation, if is_number { Flags::NNAN } else { node.flags })?;
            if *kind.get_or_insert(own) != own {
                return None;
            }
            flags &= node.flags;
        }
        let kind = kind?;
        let start_is_no_nan = matches!(self.plan[phi].operands[0], Operand::Outer(start) if self.function.float(start).is_some_and(|start| !start.is_nan()));
        let quiets_start = !to_quiet.is_empty() && !start_is_no_nan;
        for (link, index) in to_quiet {
            self.plan[link].operands[index] = self.quieted(link, self.plan[link].operands[index]);
        }
        // A lane's partial results are other values than the scalar loop's. They may wrap, or still be the start.
        for &link in &chain {
            let is_choice = self.plan[link].is(Opcode::Select);
            self.plan[link].flags &= Flags::FAST - Flags::POISON | if is_choice { Flags::empty() } else { flags };
            self.plan[link].original = None;
        }
        self.plan[phi].op = Op::Accumulator;
        Some(Reduction::Fold { phi, kind, flags, quiets_start })
    }

    fn quieted(&mut self, user: NodeId, float: Operand) -> Operand {
        let ty = self.plan[user].ty;
        let is_nan = self.add_node(user, Operation::Compare(Predicate::FUno), Type::I1, &[float, float]);
        self.add_node(
            user,
            Operation::Plain(Opcode::Select),
            ty,
            &[is_nan, Operand::Outer(quiet_nan(self.function.cx, ty)), float],
        )
    }

    /// What a node does to a partial result, given which operands are such. The inner none is a choice among them.
    fn folding_operation(node: &Node, partials: &[bool]) -> Option<Option<Operation>> {
        let Op::Compute(operation) = node.op else { return None };

        Some(Some(match (operation, partials) {
            (Operation::Plain(Opcode::Select), [false, true, true]) => return Some(None),

            (Operation::Plain(Opcode::Sub), [true, false]) => Operation::Plain(Opcode::Add),
            (Operation::Plain(Opcode::FSub), [true, false]) => Operation::Plain(Opcode::FAdd),
            (Operation::Intrinsic(Intrinsic::Fmuladd), [false, false, true]) => Operation::Plain(Opcode::FAdd),
            (_, [true, false] | [false, true]) => operation,
            _ => return None,
        }))
    }

    /// The phi's next value, if only that uses the phi, and in the loop only the phi uses that.
    fn lone_next(&self, phi: NodeId) -> Option<NodeId> {
        self.next_of(phi)
            .filter(|&next| self.users[phi.0] == [next] && self.users[next.0] == [phi] && !self.is_result[phi.0])
    }

    /// A count of the bytes that pass a test would spend its time on widening their truth values.
    fn count(&mut self, phi: NodeId) -> bool {
        let plan = &*self.plan;
        let Some(next) = self.lone_next(phi).filter(|&next| plan[next].is(Opcode::Add)) else { return false };
        let term = plan[next].inputs().find(|&input| input != phi && plan[input].is(Opcode::ZExt));
        let condition =
            term.map(|term| plan[term].operands[0]).filter(|&own| plan.type_of(self.function, own) == Type::I1);
        let is_of_bytes = plan.memory.accesses.iter().all(|access| access.size == 1) && !plan.accesses.is_empty();
        let Some(condition) = condition.filter(|_| is_of_bytes && plan[phi].ty.int_width() >= Some(32)) else {
            return false;
        };
        self.fuse(phi, next, Op::Count);
        self.plan[next].operands.push(condition);
        true
    }

    fn ordered_sum(&mut self, phi: NodeId, may_split_fmuladd: bool) {
        let Some(next) = self.lone_next(phi) else { return };
        let own = Operand::Node(phi);
        let node = &self.plan[next];
        let term = match (node.op, &node.operands[..]) {
            (Op::Compute(Operation::Plain(Opcode::FAdd)), &[a, b]) => {
                if a == own {
                    b
                } else {
                    a
                }
            }
            (Op::Compute(Operation::Intrinsic(Intrinsic::Fmuladd)), &[a, b, c]) if c == own && may_split_fmuladd => {
                let product = Node::new(Op::Compute(Operation::Plain(Opcode::FMul)), node.ty, &[a, b], node.location);
                Operand::Node(self.plan.add(product))
            }
            _ => return,
        };
        self.fuse(phi, next, Op::OrderedSum);
        self.plan[next].operands.push(term);
    }

    /// Lets the node of a phi's next value stand for the phi too, with the start as its operand.
    fn fuse(&mut self, phi: NodeId, next: NodeId, op: Op) {
        (self.plan[next].op, self.plan[next].operands) = (op, self.plan[phi].operands[..1].into());
        // Nothing uses this any more, so it is dead.
        self.plan[phi].op = Op::Compute(Operation::Plain(Opcode::Freeze));
        for entry in self.plan.phis.iter_mut().filter(|entry| entry.1 == phi) {
            entry.1 = next;
        }
    }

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

    fn selection(&mut self, phi: NodeId) -> Option<Reduction> {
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

    fn add_node(&mut self, beside: NodeId, operation: Operation, ty: Type, operands: &[Operand]) -> Operand {
        let location = self.plan[beside].location;
        Operand::Node(self.plan.add(Node::new(Op::Compute(operation), ty, operands, location)))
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

/// The one with all bits set, which a comparison's own result can supply.
pub(super) fn quiet_nan(cx: &Context, ty: Type) -> Value {
    cx.float(Float::from_bits(ty.float_format().expect("a float"), u128::MAX)).into()
}
