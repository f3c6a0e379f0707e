//! Makes the plan for one loop, step by step. Nothing here changes the function.

use sloyd_analysis::scev::ScalarEvolution;
use sloyd_analysis::{AliasAnalysis, Loop, LoopAliases, LoopDependences};
use sloyd_ir::{Inst, Md, Predicate, Type, Value};
use sloyd_target::VectorUnit;
use sloyd_transform::is_lcssa;

use super::cost::{CostModel, Widths, Wishes};
use super::plan::{AccessPlan, Group, Plan, Refusal, Widening};
use super::shape::{BodyGraph, CONTROL_FLOW};
use super::{accesses, copies, forms, if_convert, narrow, reductions, schedule, shape};

/// More run-time checks than this take more code than the loop is likely to repay, unless the user asks for it.
const MAX_CHECKS: usize = 32;
const MAX_UNIT_STRIDES: usize = 4;

pub(super) struct Planner<'a> {
    pub aliases: AliasAnalysis<'a>,
    pub unit: &'a VectorUnit,
    pub of: Loop,
    /// The loop's loads and stores.
    pub accesses: &'a [Inst],
    /// The stores among them that stand for copies.
    pub stand_ins: &'a [Inst],
    pub parallel_groups: &'a [Md],
    pub wishes: &'a Wishes,
}

impl Planner<'_> {
    /// The unknown factors by which the loop's addresses step. They are often one.
    pub fn symbolic_strides(&self, scev: &mut ScalarEvolution<'_>) -> Vec<Value> {
        let mut strides = Vec::new();
        for &access in self.accesses {
            let address = scev.facts.function.accessed_pointer(access).and_then(|pointer| scev.of(pointer));
            if let Some(stride) = address.and_then(|address| scev.symbolic_stride(address, self.of))
                && !strides.contains(&stride)
                && strides.len() < MAX_UNIT_STRIDES
            {
                let own = scev.of(stride).expect("an integer");
                let one = scev.number(own, 1);
                if scev.entry(self.of).is_some_and(|entry| !scev.is_known(Predicate::Ne, own, one, entry)) {
                    strides.push(stride);
                }
            }
        }
        strides
    }

    /// `scev` already takes the `unit_strides` for one.
    pub fn plan(&self, scev: &mut ScalarEvolution<'_>, unit_strides: Vec<Value>) -> Result<(Plan, Widths), Refusal> {
        let function = scev.facts.function;
        let graph = BodyGraph::new(function, scev.loops, self.of)?;
        let mut plan = self.empty_plan(scev, unit_strides)?;
        if_convert::convert(scev, self.of, &graph, &mut plan)?;
        for (access, own) in plan.memory.accesses.iter().zip(&mut plan.accesses) {
            own.is_bytewise = copies::is_stand_in(self.stand_ins, function, access.inst);
        }
        plan.memory.test_pairs(&LoopAliases::new(self.aliases, graph.blocks), self.parallel_groups);
        plan.count.limit = plan.memory.checked_iteration_limit(scev);
        accesses::choose_widenings(scev, &graph, &mut plan);
        reductions::find(scev, &mut plan, self.wishes.is_forced || !self.unit.has_fma());
        let is_live = plan.liveness();
        let groups = accesses::find_groups(function, self.unit, &plan, &is_live);
        let safe_width = schedule::schedule(function, &graph, &mut plan, &is_live, groups)?;
        if plan.groups.iter().any(Group::has_final_gap) {
            plan.count.reserved += 1;
            plan.exit = None;
            plan.live_outs.clear();
        }
        let checks = plan.memory.check_count() + plan.predicates.len() + plan.unit_strides.len();
        if checks > MAX_CHECKS && !self.wishes.is_forced {
            return Err(Refusal("TooManyChecks", "it needs too many run-time checks that its arrays are apart"));
        }
        forms::choose_forms(function, self.unit, &mut plan);
        let is_masked = |own: &AccessPlan| plan[own.node].mask.is_some() || own.widening == Widening::Gathered;
        if plan.accesses.iter().any(|own| own.is_bytewise && is_masked(own)) {
            return Err(Refusal(
                "CantVectorizeCall",
                "it has a `memcpy` under a condition, or with scattered addresses",
            ));
        }
        narrow::narrow(scev, &mut plan);
        let count = scev.as_constant(plan.count.last).and_then(|last| last.to_u64()?.checked_add(1));
        let model = CostModel { function, unit: self.unit, plan: &plan };
        let widths =
            model.choose(&graph, self.wishes, safe_width, count.filter(|&count| count == plan.count.most), checks)?;
        for wanted in plan.memory.overlap_predicates(scev, widths.stages[0].into(), plan.count.last) {
            if !scev.assume(self.of, wanted, &mut plan.predicates) {
                return Err(Refusal("UnsafeDep", "it writes memory that it also accesses in another order"));
            }
        }
        Ok((plan, widths))
    }

    fn empty_plan(&self, scev: &mut ScalarEvolution<'_>, unit_strides: Vec<Value>) -> Result<Plan, Refusal> {
        let (function, loops, of) = (scev.facts.function, scev.loops, self.of);
        let (Some(preheader), Some(latch)) = (loops.preheader(&function, of), loops.latch(&function, of)) else {
            return Err(CONTROL_FLOW);
        };
        let header = loops.header(of);
        let index_width = scev.width_of(Type::PTR).ok_or(CONTROL_FLOW)?;
        if function.predecessors(header).count() != 2 || !is_lcssa(function, loops, of) {
            return Err(CONTROL_FLOW);
        }
        let mut predicates = Vec::new();
        let count = shape::trip_count(scev, of, latch, &mut predicates)?;
        if scev.width(count.last) > index_width {
            return Err(Refusal("UnknownTripCount", "its count is wider than an address"));
        }
        let memory = LoopDependences::of_accesses(scev, of, self.accesses, &mut predicates).ok_or(CONTROL_FLOW)?;
        Ok(Plan {
            blocks: loops.blocks(of).to_vec(),
            preheader,
            header,
            latch,
            index_type: Type::int(index_width),
            exit: if count.reserved == 0 { loops.exit_blocks(&function, of).pop() } else { None },
            count,
            predicates,
            unit_strides,
            nodes: Vec::new(),
            phis: Vec::new(),
            live_outs: Vec::new(),
            memory,
            accesses: Vec::new(),
            groups: Vec::new(),
            reductions: Vec::new(),
            schedule: Vec::new(),
        })
    }
}
