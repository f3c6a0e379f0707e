//! What an iteration costs at each width, and which widths the loop gets.
//!
//! A vector that is wider than a register interleaves the loop: the code generator splits it, and the parts are independent.

use sloyd_analysis::Inspect;
use sloyd_ir::{Function, Opcode, Type};
use sloyd_target::{Operation, SecondOperand, Shuffle, VectorUnit};

use super::plan::{Form, NodeId, Op, Operand, Plan, Reduction, Refusal, Widening};
use super::shape::BodyGraph;

/// Counting, and the branch.
const LOOP_OVERHEAD: u32 = 2;
const CHECK_COST: u32 = 3;
/// A store to the stack and a load.
const SPILL_COST: u32 = 2;
/// A vector loop must cost less than this share of the scalar one, and a wider one of a narrower.
const WORTH_VECTORS: f64 = 0.9;
const WORTH_WIDER: f64 = 0.95;
/// From this width on, what is left over gets a narrower vector loop.
const LEAST_WITH_REMAINDER: u32 = 16;
/// After so many vector iterations, a store has reached the cache.
const STORE_BUFFER_ITERATIONS: u64 = 8;

/// What the user, and the function's attributes, ask of the widths.
pub(super) struct Wishes {
    pub is_forced: bool,
    pub width: Option<u32>,
    pub interleave: Option<u32>,
    /// Whether the vector loop must replace the scalar one altogether.
    pub wants_small_code: bool,
}

pub(super) struct Widths {
    /// Those of the vector loops, which run one after the other.
    pub stages: Vec<u32>,
    /// Into how many vectors the first is said to be split.
    pub interleave: u32,
    /// With fewer iterations the vector loops are not entered.
    pub least_count: u64,
}

pub(super) struct CostModel<'a> {
    pub function: Function<'a>,
    pub unit: &'a VectorUnit,
    pub plan: &'a Plan,
}

impl CostModel<'_> {
    /// `count` is the number of iterations, if that is a constant.
    pub fn choose(
        &self,
        graph: &BodyGraph<'_>,
        wishes: &Wishes,
        safe_width: u32,
        count: Option<u64>,
        checks: usize,
    ) -> Result<Widths, Refusal> {
        let plan = self.plan;
        let available = plan.count.most.saturating_sub(plan.count.reserved).min(plan.count.limit);
        if available < 2 {
            return Err(Refusal("LowTripCount", "it has too few iterations"));
        }
        let most = safe_width.min(1 << available.ilog2().min(31));
        let (full, widest) = self.natural_widths();
        let scalar = self.scalar_cost(graph);
        let per_lane = |width: u32| f64::from(self.iteration_cost(width)) / f64::from(width);
        let setup = f64::from(checks as u32 * CHECK_COST);
        let with_remainder = |width: u32| {
            let narrow = (width / 8).clamp(4, 16);
            let is_left = count.is_none_or(|count| (count - plan.count.reserved) % u64::from(width) >= narrow.into());
            let pays = width >= LEAST_WITH_REMAINDER && is_left && per_lane(narrow) < WORTH_VECTORS * scalar;
            if pays && !wishes.wants_small_code && wishes.width.is_none() { vec![width, narrow] } else { vec![width] }
        };
        // For each of the scalar loop's iterations.
        let average = |width: u32| {
            let Some(count) = count else { return per_lane(width) };
            let mut left = count - plan.count.reserved;
            let mut total = setup;
            for stage in with_remainder(width) {
                total += (left - left % u64::from(stage)) as f64 * per_lane(stage) + f64::from(self.finish_cost(stage));
                left %= u64::from(stage);
            }
            (total + (left + plan.count.reserved) as f64 * scalar) / count as f64
        };
        let interleave = wishes.interleave.unwrap_or_else(|| self.max_interleave());
        let candidates = (1..=most.min(widest.max(full * interleave)).ilog2()).map(|log| 1 << log);
        let is_whole = |width: u32| {
            checks == 0 && plan.count.reserved == 0 && count.is_some_and(|count| count % u64::from(width) == 0)
        };
        let mut best: Option<(u32, f64)> = None;
        for width in candidates.filter(|&width| !wishes.wants_small_code || is_whole(width)) {
            let cost = average(width);
            if best.is_none_or(|(_, least)| cost < WORTH_WIDER * least) {
                best = Some((width, cost));
            }
        }
        let Some((mut width, cost)) = best else {
            return Err(Refusal(
                "OptimizingForSize",
                "it would need a scalar loop as well, in code that should be small",
            ));
        };
        if !wishes.is_forced && cost >= WORTH_VECTORS * scalar {
            return Err(Refusal("NotBeneficial", "the cost model finds that vectors would not pay"));
        }
        let mut lanes = width.min(full.max(width / interleave));
        if wishes.width.is_some() || wishes.interleave.is_some_and(|count| count > 1) {
            lanes = wishes.width.unwrap_or(lanes).min(most);
            width = (lanes * wishes.interleave.unwrap_or((width / lanes).max(1))).min(most);
        }
        let stages = with_remainder(width);
        let narrowest = stages[stages.len() - 1];
        let break_even = if wishes.is_forced { 0.0 } else { setup / (scalar - per_lane(narrowest)).max(0.25) };
        Ok(Widths { stages, interleave: width / lanes, least_count: u64::from(narrowest).max(break_even as u64) })
    }

    fn vector_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.plan.schedule.iter().copied().filter(|&id| self.plan[id].form == Form::Vector)
    }

    fn lane_type(&self, id: NodeId) -> Type {
        match self.plan[id].op {
            Op::Store(access) => self.plan.accessed_type(self.function, access),
            Op::ExitTest => Type::I1,
            _ => self.plan[id].element(),
        }
    }

    /// The widths at which the widest and the narrowest type that is loaded, stored or carried fill a register.
    fn natural_widths(&self) -> (u32, u32) {
        let plan = self.plan;
        let counts = |&id: &NodeId| {
            plan[id].is_carried() && plan[id].op != Op::Count
                || plan.widening(id).is_some_and(|own| own != Widening::Invariant)
        };
        let types = self.vector_nodes().filter(counts).map(|id| self.lane_type(id)).filter(|&ty| ty != Type::I1);
        let lanes: Vec<u32> = types.map(|ty| self.unit.lanes_per_register(ty)).collect();
        let usual = self.unit.lanes_per_register(Type::I32);
        (lanes.iter().copied().min().unwrap_or(usual).max(2), lanes.iter().copied().max().unwrap_or(usual))
    }

    /// The code generator splits lanewise operations well, but not wide shuffles or masks.
    fn max_interleave(&self) -> u32 {
        let plan = self.plan;
        let splits_badly = |id: NodeId| {
            let joins_masks = plan[id].ty == Type::I1
                && !matches!(plan[id].op, Op::Compute(Operation::Compare(_)))
                && !plan[id].is(Opcode::Freeze);
            joins_masks
                || plan[id].op == Op::OrderedSum
                || matches!(
                    plan.widening(id),
                    Some(Widening::Interleaved(_) | Widening::Scalarized | Widening::Gathered)
                )
        };
        if self.vector_nodes().any(splits_badly) { 1 } else { self.unit.max_interleave() }
    }

    fn scalar_cost(&self, graph: &BodyGraph<'_>) -> f64 {
        let mut total = 0.0;
        for (position, &block) in graph.blocks.iter().enumerate() {
            let cost: u32 = self.function.insts(block).map(|inst| self.unit.scalar_cost(self.function, inst)).sum();
            // A branch on data is sometimes mispredicted.
            total += if graph.is_unconditional(position) { f64::from(cost) } else { f64::from(cost) / 2.0 + 1.0 };
        }
        total.max(self.latency(1).into())
    }

    /// An iteration takes no less than the wait for the values that it carries.
    fn latency(&self, width: u32) -> u32 {
        let plan = self.plan;
        let mut arrivals: Vec<Option<u32>> = vec![None; plan.nodes.len()];
        let mut longest = 0;
        for &id in &plan.schedule {
            let node = &plan[id];
            let waited = node.inputs().filter_map(|input| arrivals[input.0]).max();
            arrivals[id.0] = match node.op {
                Op::Accumulator => Some(0),
                Op::OrderedSum => Some(width * Operation::Plain(Opcode::FAdd).latency(node.ty)),
                Op::Compute(operation) => waited.map(|waited| waited + operation.latency(node.ty)),
                _ => None,
            };
            longest = longest.max(arrivals[id.0].unwrap_or(0));
        }
        longest
    }

    fn iteration_cost(&self, width: u32) -> u32 {
        let nodes: u32 = self.plan.schedule.iter().map(|&id| self.node_cost(id, width)).sum();
        let spills = self.register_pressure(width).saturating_sub(self.unit.registers) * SPILL_COST;
        (nodes + spills + self.unpacking_cost(width) + self.forwarding_cost(width) + LOOP_OVERHEAD)
            .max(self.latency(width))
    }

    /// That of joining the reductions after the loop.
    fn finish_cost(&self, width: u32) -> u32 {
        let cost = |reduction: &Reduction| match reduction {
            Reduction::Fold { phi, kind, .. } => self.unit.reduction_cost(kind.operation, self.plan[*phi].ty, width),
            Reduction::AnyOf { phi, .. } => 3 + self.unit.parts(self.plan[*phi].ty, width),
            Reduction::Selection { phis, .. } => 5 * phis.len() as u32 * width.ilog2(),
        };
        self.plan.reductions.iter().map(cost).sum()
    }

    fn node_cost(&self, id: NodeId, width: u32) -> u32 {
        let (unit, node) = (self.unit, &self.plan[id]);
        let element = node.element();
        let own = match (node.form, node.op) {
            (Form::Dead | Form::Uniform | Form::LastLane, _) => return 0,
            (_, Op::Load(access) | Op::Store(access)) => self.access_cost(access, width),
            (Form::Scalars, _) => {
                return width * node.original.map_or(1, |inst| self.unit.scalar_cost(self.function, inst));
            }
            (_, Op::Induction(_)) => unit.parts(element, width),
            (_, Op::Accumulator | Op::Chosen(_)) => 0,
            (_, Op::Recurrence) => unit.shuffle_cost(Shuffle::Splice, element, width),
            (_, Op::OrderedSum) => width + unit.unpack_cost(element, width),
            (_, Op::Count) => 1 + unit.count_cost(Type::I8, width),
            (_, Op::Address(_)) => 2 * node.inputs().count() as u32 * unit.parts(element, width),
            (_, Op::ExitTest) => 2 + node.operands.len() as u32 * unit.parts(Type::I32, width),
            (_, Op::Compute(operation)) => self.computation_cost(id, operation, width),
        };
        let mut conversions = 0;
        for (index, &operand) in node.operands.iter().enumerate() {
            if let Some(source) = self.plan.varying(operand).map(|source| &self.plan[source])
                && source.narrowed.is_some()
                && source.ty != Type::I1
            {
                let wanted = self.plan.wanted_type(self.function, id, index);
                conversions += unit.resize_cost(source.element(), wanted, source.is_signed, width);
            }
        }
        own + conversions
    }

    fn computation_cost(&self, id: NodeId, operation: Operation, width: u32) -> u32 {
        let (plan, node) = (self.plan, &self.plan[id]);
        let from = plan.wanted_type(self.function, id, usize::from(node.is(Opcode::Select)));
        if node.is(Opcode::Mul) && node.operands.iter().all(|&operand| self.fits_half(operand, from)) {
            let is_signed = node.inputs().any(|input| plan[input].is(Opcode::SExt));
            return self.unit.widening_multiply_cost(from, is_signed, width);
        }
        // With zero on one side, a select is an `and`.
        let is_zero = |operand: &Operand| matches!(*operand, Operand::Outer(value) if self.function.is_zero(value));
        if node.is(Opcode::Select) && (node.ty == Type::I1 || node.operands.iter().any(is_zero)) {
            return self.unit.parts(from, width);
        }
        let second = match node.operands.get(operation.second_operand()) {
            Some(&Operand::Outer(value)) => SecondOperand::splat_of(self.function.cx, value),
            Some(&operand) if plan.varying(operand).is_none() => SecondOperand::Uniform,
            _ => SecondOperand::Varying,
        };
        self.unit.cost(operation, from, node.element(), second, width)
    }

    /// Whether a factor is extended from half of its width, or is as small a constant.
    fn fits_half(&self, operand: Operand, ty: Type) -> bool {
        let half = self.unit.lane_bits(ty) / 2;
        let value = match operand {
            Operand::Outer(value) => Some(value),
            Operand::Node(id) => self.plan[id].original.map(Into::into),
        };
        let Some(value) = value else { return false };
        let function = self.function;
        match (function.as_int(value), function.opcode(value), value.as_inst()) {
            (Some(number), ..) => number.significant_bits() <= half,
            (_, Some(Opcode::ZExt | Opcode::SExt), Some(inst)) => {
                function.int_width(function.operand(inst, 0)) <= Some(half)
            }
            _ => false,
        }
    }

    fn access_cost(&self, access: usize, width: u32) -> u32 {
        let (unit, plan) = (self.unit, self.plan);
        let own = plan.accesses[access];
        let node = &plan[own.node];
        let is_store = plan.memory.accesses[access].is_store;
        let element = plan.accessed_type(self.function, access);
        match own.widening {
            Widening::Invariant => 0,
            Widening::Consecutive => {
                let plain = unit.access_cost(element, width);
                let select =
                    unit.cost(Operation::Plain(Opcode::Select), element, element, SecondOperand::Varying, width);
                let memory = match node.mask {
                    None => plain,
                    Some(_) if own.may_blend => 2 * plain + select,
                    Some(_) => unit.masked_access_cost(is_store, element, width),
                };
                let is_reversed = plan.memory.step_of(access) < Some(0);
                let reversals = u32::from(is_reversed) * (1 + u32::from(node.mask.is_some()));
                memory + reversals * unit.shuffle_cost(Shuffle::Reverse, element, width)
            }
            Widening::Interleaved(group) if plan.groups[group].leader() == access => {
                let group = &plan.groups[group];
                let members = group.accesses().count() as u32;
                let reversals = u32::from(plan.memory.step_of(access) < Some(0)) * members;
                unit.interleaved_cost(is_store, element, width, group.factor(), members)
                    + reversals * unit.shuffle_cost(Shuffle::Reverse, element, width)
            }
            Widening::Interleaved(_) => 0,
            Widening::Scalarized if !is_store && node.form == Form::Vector => width + unit.pack_cost(element, width),
            Widening::Scalarized => width,
            Widening::Gathered => unit.gather_cost(is_store, element, width) + unit.parts(Type::PTR, width),
        }
    }

    /// That of taking apart the vectors whose lanes are needed as scalars.
    fn unpacking_cost(&self, width: u32) -> u32 {
        let plan = self.plan;
        let wants_scalars =
            |id: NodeId| plan[id].form == Form::Scalars || plan.widening(id) == Some(Widening::Scalarized);
        let mut unpacked: Vec<NodeId> =
            plan.schedule.iter().filter(|&&id| wants_scalars(id)).flat_map(|&id| plan[id].inputs()).collect();
        unpacked.retain(|&id| {
            plan[id].form == Form::Vector && !wants_scalars(id) && !matches!(plan[id].op, Op::Induction(_))
        });
        unpacked.sort_unstable();
        unpacked.dedup();
        unpacked.iter().map(|&id| self.unit.unpack_cost(plan[id].element(), width)).sum()
    }

    /// A vector load that straddles two recent stores has to wait for both to reach the cache.
    fn forwarding_cost(&self, width: u32) -> u32 {
        let plan = self.plan;
        let mut total = 0;
        for dependence in plan.memory.dependences.iter().filter(|dependence| dependence.is_exact) {
            let lanes = width.min(self.unit.lanes_per_register(plan.accessed_type(self.function, dependence.to)));
            let is_wide = |access: usize| plan.accesses[access].widening != Widening::Scalarized;
            let is_aligned = dependence.distance.is_multiple_of(lanes.into()) && is_wide(dependence.from);
            if !plan.memory.accesses[dependence.to].is_store
                && is_wide(dependence.to)
                && !is_aligned
                && dependence.distance < STORE_BUFFER_ITERATIONS * u64::from(lanes)
            {
                total += VectorUnit::FAILED_FORWARDING_COST * (width / lanes);
            }
        }
        total
    }

    /// The most registers that are live at once. Invariants can be operands in memory, and do not count.
    fn register_pressure(&self, width: u32) -> u32 {
        let plan = self.plan;
        let mut last_uses = vec![0; plan.nodes.len()];
        for (position, &id) in plan.schedule.iter().enumerate() {
            for input in plan[id].inputs() {
                let end = if plan[id].is_carried() { usize::MAX } else { position };
                last_uses[input.0] = end.max(last_uses[input.0]);
            }
        }
        let parts = |id: NodeId| {
            if plan[id].form == Form::Vector && plan[id].ty != Type::VOID && plan[id].op != Op::Count {
                self.unit.parts(plan[id].element(), width)
            } else {
                0
            }
        };
        let mut freed = vec![0; plan.schedule.len()];
        let (mut live, mut most) = (0, 0);
        for (position, &id) in plan.schedule.iter().enumerate() {
            live -= freed[position];
            if last_uses[id.0] > position {
                live += parts(id);
                if let Some(end) = freed.get_mut(last_uses[id.0]) {
                    *end += parts(id);
                }
            }
            most = most.max(live);
        }
        most
    }
}
