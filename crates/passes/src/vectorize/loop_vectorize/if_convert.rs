//! If-conversion: turns the body of a loop into the nodes of its plan. Branches become masks, and phis selects.
//!
//! A lane outside its mask may hold poison, so masks are joined by `select`, which does not pass that on.

use rustc_hash::FxHashMap;
use sloyd_analysis::Effects;
use sloyd_analysis::cfg::{distinct, terminator_of};
use sloyd_analysis::scev::ScalarEvolution;
use sloyd_ir::{Block, Const, Detail, Flags, Function, Inst, Loop, Md, Opcode, Predicate, Type, Value};
use sloyd_target::Operation;
use smallvec::SmallVec;

use super::plan::{AccessPlan, Induction, Node, NodeId, Op, Operand, Plan, Refusal, Step, Widening};
use super::shape::{BodyGraph, CONTROL_FLOW, is_ignored};

/// The lanes in which something happens. None is all.
type Mask = Option<Operand>;

struct Converter<'a, 's> {
    function: Function<'s>,
    scev: &'a mut ScalarEvolution<'s>,
    of: Loop,
    graph: &'a BodyGraph<'a>,
    plan: &'a mut Plan,
    operands: FxHashMap<Value, Operand>,
    block_masks: Vec<Mask>,
    edge_masks: FxHashMap<(Block, Block), Mask>,
    location: Md,
}

pub(super) fn convert(
    scev: &mut ScalarEvolution<'_>,
    of: Loop,
    graph: &BodyGraph<'_>,
    plan: &mut Plan,
) -> Result<(), Refusal> {
    let function = scev.facts.function;
    let one = |&stride: &Value| (stride, Operand::Outer(function.cx.int_of(function.type_of(stride), 1).into()));
    let operands = plan.unit_strides.iter().map(one).collect();
    let (block_masks, edge_masks) = Default::default();
    Converter { function, scev, of, graph, plan, operands, block_masks, edge_masks, location: Md::NULL }.run()
}

impl Converter<'_, '_> {
    fn run(mut self) -> Result<(), Refusal> {
        let function = self.function;
        let mut exit_masks = SmallVec::<[Operand; 3]>::new();
        for (position, &block) in self.graph.blocks.iter().enumerate() {
            let mask = self.block_mask(position)?;
            self.block_masks.push(mask);
            for inst in function.body.insts(block) {
                if function[inst].opcode.is_terminator() || is_ignored(function, inst) {
                    continue;
                }
                self.location = function.location(inst);
                let operand = self.instruction(inst, position, mask)?;
                self.operands.insert(inst.into(), operand);
            }
            self.location = function.location(terminator_of(&function, block));
            if self.plan.count.tested.contains(&block) {
                for exit in
                    distinct(function.successors(block)).into_iter().filter(|&to| self.graph.position(to).is_none())
                {
                    let leaves = self.branch_condition(block, exit);
                    exit_masks.push(self.both(mask, leaves));
                }
            }
        }
        if !exit_masks.is_empty() {
            self.node(Op::ExitTest, Type::VOID, &exit_masks);
        }
        for (phi, id) in self.plan.phis.clone() {
            if self.plan[id].op == Op::Recurrence {
                let next = self.operand(function.incoming_from(phi, self.plan.latch).ok_or(CONTROL_FLOW)?);
                self.plan[id].operands.push(next);
            }
        }
        if let Some(exit) = self.plan.exit {
            for phi in function.phis(exit) {
                let value = self.operand(function.incoming_from(phi, self.plan.latch).ok_or(CONTROL_FLOW)?);
                self.plan.live_outs.push((phi, value));
            }
        }
        Ok(())
    }

    fn operand(&self, value: Value) -> Operand {
        self.operands.get(&value).copied().unwrap_or(Operand::Outer(value))
    }

    fn node(&mut self, op: Op, ty: Type, operands: &[Operand]) -> NodeId {
        self.plan.add(Node::new(op, ty, operands, self.location))
    }

    fn compute(&mut self, opcode: Opcode, ty: Type, operands: &[Operand]) -> Operand {
        Operand::Node(self.node(Op::Compute(Operation::Plain(opcode)), ty, operands))
    }

    fn not(&mut self, condition: Operand) -> Operand {
        self.compute(Opcode::Xor, Type::I1, &[condition, Operand::Outer(Const::TRUE.into())])
    }

    fn both(&mut self, mask: Mask, condition: Operand) -> Operand {
        let Some(mask) = mask else { return condition };
        self.compute(Opcode::Select, Type::I1, &[mask, condition, Operand::Outer(Const::FALSE.into())])
    }

    fn either(&mut self, conditions: &[Operand]) -> Operand {
        let Some((&first, rest)) = conditions.split_first() else { return Operand::Outer(Const::FALSE.into()) };
        rest.iter().fold(first, |any, &next| self.compute(Opcode::Or, Type::I1, &[any, next]))
    }

    /// Whether a block that runs goes on to `to`. It has another successor too.
    fn branch_condition(&mut self, from: Block, to: Block) -> Operand {
        let end = terminator_of(&self.function, from);
        let operands = self.function.body.operands(end);
        let subject = self.operand(operands[0]);
        if self.function[end].opcode == Opcode::Br {
            return if operands[1] == to { subject } else { self.not(subject) };
        }
        let is_default = operands[1] == to;
        let mut tests = Vec::new();
        for case in operands[2..].chunks(2).filter(|case| (case[1] == to) != is_default) {
            let equal = Op::Compute(Operation::Compare(Predicate::Eq));
            tests.push(Operand::Node(self.node(equal, Type::I1, &[subject, Operand::Outer(case[0])])));
        }
        let any = self.either(&tests);
        if is_default { self.not(any) } else { any }
    }

    fn edge_mask(&mut self, from: Block, to: Block) -> Result<Mask, Refusal> {
        if let Some(&known) = self.edge_masks.get(&(from, to)) {
            return Ok(known);
        }
        let mut mask = self.block_masks[self.graph.position(from).ok_or(CONTROL_FLOW)?];
        // No lane takes an exit.
        if self.function.successors(from).any(|other| other != to && self.graph.position(other).is_some()) {
            let condition = self.branch_condition(from, to);
            mask = Some(self.both(mask, condition));
        }
        self.edge_masks.insert((from, to), mask);
        Ok(mask)
    }

    fn block_mask(&mut self, position: usize) -> Result<Mask, Refusal> {
        let block = self.graph.blocks[position];
        if position == 0 {
            return Ok(None);
        }
        let dominator = self.scev.facts.dominators().idom(block).and_then(|above| self.graph.position(above));
        let dominator = dominator.ok_or(CONTROL_FLOW)?;
        if self.graph.is_covered(dominator, 1 << position) {
            return Ok(self.block_masks[dominator]);
        }
        let mut masks = Vec::new();
        for from in distinct(self.function.predecessors(block)) {
            let Some(mask) = self.edge_mask(from, block)? else { return Ok(None) };
            masks.push(mask);
        }
        Ok(Some(self.either(&masks)))
    }

    fn instruction(&mut self, inst: Inst, position: usize, mask: Mask) -> Result<Operand, Refusal> {
        let function = self.function;
        let ty = function[inst].ty;
        let values = function.call(inst).map_or(function.body.operands(inst), |call| call.args);
        let mut operands: SmallVec<[Operand; 3]> = values.iter().map(|&value| self.operand(value)).collect();
        let op = match (function[inst].opcode, function[inst].detail) {
            (Opcode::Phi, _) if position == 0 => return self.header_phi(inst),
            (Opcode::Phi, _) => return self.blend(inst),
            (Opcode::Load | Opcode::Store, _) => return Ok(self.access(inst, &operands, mask)),
            (_, Detail::Gep(source)) => Op::Address(source),
            _ => Op::Compute(Operation::of(function, inst).expect("it was scanned")),
        };
        // A narrow induction of its own costs less than truncating a wide one.
        if function[inst].opcode == Opcode::Trunc
            && ty != Type::I1
            && let Some(wide) = operands[0].as_node()
            && let induction @ Op::Induction(_) = self.plan[wide].op
        {
            let id = self.node(induction, ty, &[]);
            self.plan[id].original = Some(inst);
            return Ok(Operand::Node(id));
        }
        if let Op::Compute(operation) = op
            && operands.iter().enumerate().any(|(index, own)| operation.keeps_scalar(index) && own.as_node().is_some())
        {
            return Err(Refusal("CantVectorizeCall", "it has a call with an argument that must not vary"));
        }
        let is_speculatable = !function[inst].opcode.is_int_division() || function.is_speculatable(inst);
        if let Some(mask) = mask
            && !is_speculatable
        {
            let one = Operand::Outer(function.cx.int_of(ty, 1).into());
            operands[1] = self.compute(Opcode::Select, ty, &[mask, operands[1], one]);
        }
        let id = self.node(op, ty, &operands);
        let node = &mut self.plan[id];
        (node.flags, node.original, node.is_speculatable) = (function[inst].flags, Some(inst), is_speculatable);
        Ok(Operand::Node(id))
    }

    fn access(&mut self, inst: Inst, operands: &[Operand], mask: Mask) -> Operand {
        let index = self.plan.accesses.len();
        let access = self.plan.memory.accesses[index];
        let op = if access.is_store { Op::Store(index) } else { Op::Load(index) };
        let needed = operands.len() - usize::from(access.stream.is_some());
        let id = self.node(op, self.function[inst].ty, &operands[..needed]);
        let node = &mut self.plan[id];
        (node.mask, node.original, node.is_speculatable) = (mask, Some(inst), false);
        self.plan.accesses.push(AccessPlan {
            node: id,
            widening: Widening::Scalarized,
            is_speculated: false,
            may_blend: false,
            is_bytewise: false,
        });
        Operand::Node(id)
    }

    fn blend(&mut self, phi: Inst) -> Result<Operand, Refusal> {
        let function = self.function;
        let block = function.block_of(phi);
        let mut entries: Vec<(Operand, Block)> =
            function.incoming(phi).map(|(value, from)| (self.operand(value), from)).collect();
        // The earliest edge has the simplest mask, but an `if` with no `else` is better told by its arm.
        entries.sort_by_key(|&(_, from)| self.graph.position(from));
        let mut result = entries[0].0;
        let first_new = self.plan.nodes.len();
        for &(value, from) in entries.iter().filter(|entry| entry.0 != entries[0].0) {
            result = match self.edge_mask(from, block)? {
                Some(mask) => self.compute(Opcode::Select, function[phi].ty, &[mask, value, result]),
                None => value,
            };
        }
        if let Some(id) = result.as_node().filter(|id| id.0 >= first_new) {
            (self.plan[id].original, self.plan[id].flags) = (Some(phi), function[phi].flags & Flags::NSZ);
        }
        Ok(result)
    }

    fn header_phi(&mut self, phi: Inst) -> Result<Operand, Refusal> {
        let ty = self.function[phi].ty;
        let start = self.function.incoming_from(phi, self.plan.preheader).ok_or(CONTROL_FLOW)?;
        let id = match self.step_of(phi) {
            Some(step) => self.node(Op::Induction(Induction { start, step }), ty, &[]),
            None => self.node(Op::Recurrence, ty, &[Operand::Outer(start)]),
        };
        self.plan[id].original = Some(phi);
        self.plan.phis.push((phi, id));
        Ok(Operand::Node(id))
    }

    fn step_of(&mut self, phi: Inst) -> Option<Step> {
        let function = self.function;
        if !function[phi].ty.is_float() {
            let own = self.scev.of(phi.into())?;
            return Some(Step::Integer(self.scev.as_affine_in(own, self.of)?.step));
        }
        let next = function.incoming_from(phi, self.plan.latch)?.as_inst()?;
        let step = match (function[next].opcode, function.operands(next)) {
            (Opcode::FAdd | Opcode::FSub, &[own, step]) | (Opcode::FAdd, &[step, own]) if own == phi => step,
            _ => return None,
        };
        // With no `nsz`, the first iteration's `start + 0 * step` could change the sign of a zero.
        let may_multiply = function[next].flags.contains(Flags::REASSOC | Flags::NSZ | Flags::NNAN | Flags::NINF);
        if may_multiply && self.scev.loops.is_invariant(&function, self.of, step) {
            Some(Step::Float(function[next].opcode, step))
        } else {
            None
        }
    }
}
