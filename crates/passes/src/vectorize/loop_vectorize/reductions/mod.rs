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

mod selections;

use sloyd_analysis::Inspect;
use sloyd_analysis::scev::ScalarEvolution;
use sloyd_ir::{Context, Flags, Float, Function, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_target::Operation;
use sloyd_transform::ReductionKind;

use super::plan::{Node, NodeId, Op, Operand, Plan, Reduction, Widening};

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
            self.plan[link].flags &= (Flags::FAST - Flags::POISON) | if is_choice { Flags::empty() } else { flags };
            self.plan[link].original = None;
        }
        // If every iteration passes the operation by, the result is the start, whatever that is.
        if chain.iter().any(|&link| self.plan[link].is(Opcode::Select)) {
            flags -= Flags::POISON | Flags::NSZ;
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
        let Some(condition) = condition else { return false };
        if !is_of_bytes || plan[phi].ty.int_width() < Some(32) {
            return false;
        }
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

    fn add_node(&mut self, beside: NodeId, operation: Operation, ty: Type, operands: &[Operand]) -> Operand {
        let location = self.plan[beside].location;
        Operand::Node(self.plan.add(Node::new(Op::Compute(operation), ty, operands, location)))
    }
}

/// The one with all bits set, which a comparison's own result can supply.
pub(super) fn quiet_nan(cx: &Context, ty: Type) -> Value {
    cx.float(Float::from_bits(ty.float_format().expect("a float"), u128::MAX)).into()
}
