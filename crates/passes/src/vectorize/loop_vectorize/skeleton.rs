//! The blocks around the vector loops. The scalar loop stays, for what they leave and for when a check fails.
//!
//! ```text
//! preheader ── too few iterations, or a check fails ──────────────────┐
//!     ▼                                                               │
//! for each width:  guard ─▶ vector.ph ─▶ vector.body ─▶ middle.block  │
//!                    └──────────▶ vector.join ◀─────────────┘         ▼
//!                                     └── iterations are left ──▶ scalar.ph ─▶ the scalar loop ─▶ exit
//! ```
//!
//! A vector iteration in which any lane would take a tested exit does nothing, and the scalar loop starts there.

use rustc_hash::FxHashMap;
use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::Scev;
use sloyd_ir::{
    Block, Const, Detail, Editor, Flags, Inst, Intrinsic, Md, MdKind, Opcode, Position, Predicate, Type, Value,
};
use sloyd_target::VectorUnit;
use sloyd_transform::{ScevExpander, binary, redirect_edges, resize};

use super::cost::Widths;
use super::plan::{Induction, Op, Operand, Plan, Refusal, Step};
use super::widen::Widener;

/// What is computed before the loop.
pub(super) struct Setup {
    /// How many iterations the vector loops may take.
    count: Value,
    /// All must hold for them to be entered.
    conditions: Vec<Value>,
    /// The first addresses of the streams, and the steps of the inductions.
    pub values: FxHashMap<Scev, Value>,
}

/// What passes from one loop to the next.
#[derive(Clone)]
pub(super) struct State {
    /// How many iterations are done.
    pub index: Value,
    /// For each of the header's phis that is no induction.
    pub carried: Vec<Value>,
    pub live_outs: Vec<Value>,
}

/// Builds what the plan needs in the preheader, or else nothing. This changes no edge.
pub(super) fn prepare(expander: &mut ScevExpander<'_, '_>, plan: &Plan, widths: &Widths) -> Result<Setup, Refusal> {
    let at = terminator_of(expander.editor, plan.preheader);
    let mut wanted: Vec<Scev> = plan.memory.streams.iter().map(|stream| stream.start).collect();
    wanted.push(plan.count.last);
    for node in &plan.nodes {
        if let Op::Induction(Induction { step: Step::Integer(step), .. }) = node.op {
            wanted.push(step);
        }
    }
    let (Some(values), Some(check)) = (expander.expand_all(&wanted, at), expander.expand_check(&plan.predicates, at))
    else {
        return Err(Refusal("CantComputeBounds", "its bounds cannot be computed before it starts"));
    };
    let mut last = values[&plan.count.last];
    if expander.editor.type_of(last) != plan.index_type {
        last = expander.cast(Opcode::ZExt, last, plan.index_type, at);
    }
    let cx = expander.editor.cx;
    let number = |value: u64| Value::from(cx.int_of(plan.index_type, value as i64));

    let mut build = |make: &dyn Fn(&mut Editor<'_>) -> Inst| {
        expander.editor.build_before(at);
        let inst = make(expander.editor);
        expander.folded(inst)
    };
    // The loop may be left before it looks at a bound or a stride that is poison.
    if !plan.count.tested.is_empty() || !plan.predicates.is_empty() || !plan.unit_strides.is_empty() {
        last = build(&|editor| editor.unary(Opcode::Freeze, Flags::empty(), last));
    }

    let mut conditions = if plan.predicates.is_empty() { Vec::new() } else { vec![check] };
    for &stride in &plan.unit_strides {
        let test = build(&|editor| editor.compare(Predicate::Eq, stride, cx.int_of(editor.type_of(stride), 1)));
        conditions.push(build(&|editor| editor.unary(Opcode::Freeze, Flags::empty(), test)));
    }
    if plan.count.limit < plan.count.most && plan.index_type.int_width() > Some(plan.count.limit.ilog2()) {
        conditions.push(build(&|editor| editor.compare(Predicate::Ult, last, number(plan.count.limit))));
    }
    // A count that wraps to zero leaves all to the scalar loop.
    let count = match plan.count.reserved {
        0 => build(&|editor| editor.binary(Opcode::Add, Flags::empty(), last, number(1))),
        1 => last,
        more => build(&|editor| editor.call_intrinsic(Intrinsic::UsubSat, plan.index_type, &[last, number(more - 1)])),
    };
    conditions.insert(0, build(&|editor| editor.compare(Predicate::Uge, count, number(widths.least_count))));
    Ok(Setup { count, conditions, values })
}

pub(super) struct Skeleton<'a, 'e> {
    pub editor: &'a mut Editor<'e>,
    pub unit: VectorUnit,
    pub plan: &'a Plan,
    pub setup: &'a Setup,
    pub location: Md,
    /// The block that is being filled, which is the last of the new ones.
    pub block: Block,
}

impl Skeleton<'_, '_> {
    /// `make_id` gives the hints of each vector loop.
    pub fn build(mut self, widths: &Widths, make_id: impl Fn() -> Md) {
        let (plan, cx) = (self.plan, self.editor.cx);
        let start_of = |&(_, id): &(Inst, _)| match (plan[id].is_carried(), plan[id].operands.first()) {
            (true, Some(&Operand::Outer(start))) => Some(start),
            _ => None,
        };
        let mut state = State {
            index: cx.zero(plan.index_type).into(),
            carried: plan.phis.iter().filter_map(start_of).collect(),
            live_outs: plan.live_outs.iter().map(|&(phi, _)| cx.poison(self.editor[phi].ty).into()).collect(),
        };
        let scalar = self.new_block("scalar.ph");
        redirect_edges(self.editor, plan.preheader, plan.header, scalar);
        self.editor.erase(terminator_of(self.editor, plan.preheader));
        self.resume_in(plan.preheader);
        // The count is tested first, so that a short loop does not pay for the checks.
        let mut resumptions = Vec::new();
        let (enough, checks) = self.setup.conditions.split_at(1);
        for conditions in [enough, checks].into_iter().filter(|conditions| !conditions.is_empty()) {
            let and = |all: Value, &next: &Value| self.editor.binary(Opcode::And, Flags::empty(), all, next).into();
            let all = conditions[1..].iter().fold(conditions[0], and);
            let passed = self.new_block("vector.check");
            self.branch(all, passed, scalar);
            resumptions.push((state.clone(), self.block));
            self.resume_in(passed);
        }
        for &width in &widths.stages {
            state = self.stage(width, widths.stages.len() > 1, state, make_id(), scalar, &mut resumptions);
        }
        match plan.exit {
            Some(exit) => {
                let is_done = self.are_equal(state.index, self.setup.count);
                self.branch(is_done, exit, scalar);
                for (&(phi, _), &value) in plan.live_outs.iter().zip(&state.live_outs) {
                    self.editor.add_incoming(phi, value, self.block);
                }
            }
            None => _ = self.editor.branch(scalar),
        }
        resumptions.push((state, self.block));
        self.editor.move_block_after(scalar, self.block);
        self.resume_scalar_loop(scalar, resumptions);
    }

    pub fn new_block(&mut self, name: &str) -> Block {
        let block = self.editor.add_block();
        self.editor.move_block_after(block, self.block);
        self.name(block.into(), name);
        block
    }

    /// Code that has no names gets none.
    pub fn name(&mut self, value: Value, name: &str) {
        if self.editor.is_named(self.plan.header) {
            self.editor.set_name(value, name);
        }
    }

    pub fn resume_in(&mut self, block: Block) {
        self.block = block;
        self.editor.build_at(Position::End(block), self.location);
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        let operands = [condition, if_true.into(), if_false.into()];
        self.editor.emit(Opcode::Br, Type::VOID, &operands, Flags::empty(), Detail::None)
    }

    /// One vector loop. Each starts at a multiple of its width, since those before it are wider.
    fn stage(
        &mut self,
        width: u32,
        may_skip: bool,
        before: State,
        id: Md,
        scalar: Block,
        resumptions: &mut Vec<(State, Block)>,
    ) -> State {
        let multiples = self.editor.cx.int_of(self.plan.index_type, -i64::from(width));
        let end = binary(self.editor, Opcode::And, self.setup.count, multiples.into());
        let guard = self.block;
        let preheader = self.new_block("vector.ph");
        let mut join = None;
        // With a constant count, each stage has been chosen to have work.
        if may_skip && !end.is_const() {
            let skipped = *join.insert(self.new_block("vector.join"));
            let is_empty = self.are_equal(before.index, end);
            self.branch(is_empty, skipped, preheader);
        } else {
            self.editor.branch(preheader);
        }
        self.resume_in(preheader);
        let built = Widener::build(self, width, &before, end, scalar);
        self.editor.set_attachment(built.back_edge, MdKind::LOOP, id);
        resumptions.extend(built.early_exit);
        let Some(join) = join else { return built.after };
        self.editor.branch(join);
        self.editor.move_block_after(join, self.block);
        let ways = [(before, guard), (built.after, self.block)];
        self.resume_in(join);
        self.merge(&ways)
    }

    /// The phis for states that come from these blocks.
    fn merge(&mut self, ways: &[(State, Block)]) -> State {
        let mut phi = |part: &dyn Fn(&State) -> Value| {
            let incoming: Vec<(Value, Block)> = ways.iter().map(|(state, from)| (part(state), *from)).collect();
            Value::from(self.editor.phi(self.editor.type_of(incoming[0].0), &incoming))
        };
        let first = &ways[0].0;
        State {
            index: phi(&|state| state.index),
            carried: (0..first.carried.len()).map(|which| phi(&|state| state.carried[which])).collect(),
            live_outs: (0..first.live_outs.len()).map(|which| phi(&|state| state.live_outs[which])).collect(),
        }
    }

    fn resume_scalar_loop(&mut self, scalar: Block, mut ways: Vec<(State, Block)>) {
        let plan = self.plan;
        for (state, _) in &mut ways {
            state.live_outs.clear();
        }
        self.resume_in(scalar);
        let mut carried = self.merge(&ways).carried.into_iter();
        // A step may be right only where the checks have passed, so each way computes its own inductions.
        for &(phi, id) in &plan.phis {
            let start = match plan[id].op {
                Op::Induction(induction) => {
                    let mut incoming = Vec::new();
                    for (state, from) in &ways {
                        self.editor.build_before(terminator_of(self.editor, *from));
                        incoming.push((self.induction_at(induction, plan[id].ty, state.index), *from));
                    }
                    self.resume_in(scalar);
                    self.editor.phi(plan[id].ty, &incoming).into()
                }
                _ => carried.next().expect("one for each phi that is no induction"),
            };
            let entry = self.editor.entry_for(phi, plan.preheader).expect("it came from the preheader");
            self.editor.set_incoming_block(phi, entry, scalar);
            self.editor.set_operand(phi, entry, start);
        }
        self.resume_in(scalar);
        self.editor.branch(plan.header);
    }

    /// A scalar or a vector with lanes of this type. Only integers may have to change.
    pub fn resize(&mut self, value: Value, element: Type, is_signed: bool) -> Value {
        let from = self.editor.type_of(value);
        let to = self.editor.cx.with_scalar(from, element);
        if from == to {
            return value;
        }
        resize(self.editor, if is_signed { Opcode::SExt } else { Opcode::ZExt }, value, to)
    }

    /// The value of an induction, of type `ty`, in the iteration with this number.
    pub fn induction_at(&mut self, induction: Induction, ty: Type, index: Value) -> Value {
        let start = self.resize(induction.start, ty, false);
        if self.editor.function().as_u64(index) == Some(0) {
            return start;
        }
        let distance = self.travel(induction, ty, index);
        let moved = self.advance(induction, start, distance);
        if index.is_const() || self.has_plain_step(induction) {
            return moved;
        }
        let is_first = self.are_equal(index, self.editor.cx.zero(self.editor.type_of(index)).into());
        self.editor.select(is_first, start, moved).into()
    }

    /// Whether zero times the step is zero. A step that is poison or infinite must not reach the first iteration.
    pub fn has_plain_step(&self, induction: Induction) -> bool {
        let function = self.editor.function();
        match induction.step {
            Step::Integer(step) => function.as_int(self.setup.values[&step]).is_some(),
            Step::Float(_, step) => function.float(step).is_some_and(|step| step.is_finite()),
        }
    }

    /// How far an induction goes in so many iterations.
    pub fn travel(&mut self, induction: Induction, ty: Type, iterations: Value) -> Value {
        match induction.step {
            Step::Integer(step) => {
                let width = if ty.is_ptr() { self.plan.index_type } else { ty };
                let step = self.resize(self.setup.values[&step], width, true);
                let iterations = self.resize(iterations, width, false);
                self.product(iterations, step)
            }
            Step::Float(_, step) => {
                let iterations = self.editor.cast(Opcode::UiToFp, iterations, ty);
                self.editor.binary(Opcode::FMul, Flags::REASSOC, iterations, step).into()
            }
        }
    }

    fn are_equal(&mut self, a: Value, b: Value) -> Value {
        let function = self.editor.function();
        match (function.as_int(a), function.as_int(b)) {
            (Some(a), Some(b)) => Const::bool(a == b).into(),
            _ => self.editor.compare(Predicate::Eq, a, b).into(),
        }
    }

    pub fn product(&mut self, a: Value, b: Value) -> Value {
        if self.editor.function().as_u64(b) == Some(1) { a } else { binary(self.editor, Opcode::Mul, a, b) }
    }

    /// Moves a scalar or a vector of an induction by a distance.
    pub fn advance(&mut self, induction: Induction, from: Value, distance: Value) -> Value {
        let is_pointer = self.editor.cx.scalar_type(self.editor.type_of(from)).is_ptr();
        match induction.step {
            Step::Float(opcode, _) => self.editor.binary(opcode, Flags::REASSOC, from, distance).into(),
            Step::Integer(_) if is_pointer => self.editor.gep(Type::I8, Flags::empty(), &[from, distance]).into(),
            Step::Integer(_) if from.as_const().is_some_and(|start| self.editor.cx.is_zero(start)) => distance,
            Step::Integer(_) => binary(self.editor, Opcode::Add, from, distance),
        }
    }
}
