//! Finds, for one function, which blocks can run and what their values can be. It can go on when it is told more.

use rustc_hash::FxHashSet;
use sloyd_ir::{Block, Const, Function, GlobalId, Inst, Intrinsic, OpClass, Opcode, Value, ValueKind};

use super::lattice::State;
use crate::{Analyses, Facts, Heap, Inspect, Range, fold_with, successor_for};

/// What the functions of the module return, as far as that is followed.
pub type Results<'a> = &'a (dyn Fn(GlobalId) -> Option<&'a State> + Sync);

#[derive(Default)]
pub struct Solver {
    values: Vec<State>,
    arguments: Vec<State>,
    is_live: Vec<bool>,
    /// Whether each instruction has been visited and is not waiting to be visited again.
    is_current: Vec<bool>,
    edges: FxHashSet<(Block, Block)>,
    blocks: Vec<Block>,
    insts: Vec<Inst>,
    pub returned: State,
    /// Whether undef may have been joined with a range, which then does not hold of each use.
    pub has_met_undef: bool,
    /// The calls that were visited since this was last emptied.
    pub calls: Vec<Inst>,
}

impl Solver {
    pub fn new(function: Function<'_>) -> Self {
        let (values, arguments) =
            (vec![State::Nothing; function.inst_slots()], vec![State::Nothing; function.args().len()]);
        let (is_live, is_current) = (vec![false; function.block_slots()], vec![false; function.inst_slots()]);
        Self { values, arguments, is_live, is_current, ..Self::default() }
    }

    pub fn is_live(&self, block: Block) -> bool {
        self.is_live[block.index()]
    }

    pub fn is_taken(&self, from: Block, to: Block) -> bool {
        self.edges.contains(&(from, to))
    }

    /// Whether it has yet to follow an edge.
    pub fn is_new(&self) -> bool {
        self.edges.is_empty()
    }

    pub fn has_work(&self) -> bool {
        !self.blocks.is_empty() || !self.insts.is_empty()
    }

    /// That of an instruction or an argument.
    #[inline]
    fn stored(&self, value: Value) -> Option<&State> {
        match value.kind() {
            ValueKind::Inst(inst) => self.values.get(inst.index()),
            ValueKind::Arg(arg) => self.arguments.get(arg.index()),
            _ => None,
        }
    }

    pub fn state(&self, function: Function<'_>, value: Value) -> State {
        match value.as_const() {
            Some(constant) => State::of(function.cx, constant),
            None => self.stored(value).cloned().unwrap_or(State::Anything),
        }
    }

    /// The constant that an instruction or an argument is.
    #[inline]
    pub fn constant(&self, function: Function<'_>, value: Value) -> Option<Const> {
        self.stored(value)?.constant(function.cx, function.type_of(value))
    }

    /// The constant that conditions show an operand to be at the place of `facts`, if it is not one everywhere.
    #[inline]
    pub fn settled_constant(&self, facts: Facts<'_>, value: Value) -> Option<Const> {
        self.settled_state(facts, value)?.constant(facts.function.cx, facts.function.type_of(value))
    }

    fn has_no_value(&self, value: Value) -> bool {
        matches!(self.stored(value), Some(State::Nothing))
    }

    /// The state of an operand at the place of `facts`, with what the conditions that lead there add.
    pub fn state_at(&self, facts: Facts<'_>, value: Value) -> State {
        self.settled_state(facts, value).unwrap_or_else(|| self.state(facts.function, value))
    }

    /// None where conditions add nothing.
    #[inline]
    fn settled_state(&self, facts: Facts<'_>, value: Value) -> Option<State> {
        let (function, cx) = (facts.function, facts.function.cx);
        let is_tested = function.type_of(value).is_int() && facts.is_tested(value);
        let state = is_tested.then(|| self.state(function, value))?;
        let settled = matches!(state, State::Range(..) | State::Anything).then(|| facts.settled_range(value))??;
        Some(State::within(cx, state.range(cx).map_or(settled.clone(), |range| range.refined(&settled))))
    }

    /// Lets the function be called with such arguments.
    pub fn enter(&mut self, function: Function<'_>, arguments: impl Iterator<Item = State>) {
        for (arg, state) in function.args().zip(arguments) {
            if self.arguments[arg.index()].raise(function.cx, &state) {
                self.revisit_users(function, arg.into());
            }
        }
        self.reach(function.entry());
    }

    pub fn revisit(&mut self, inst: Inst) {
        if std::mem::take(&mut self.is_current[inst.index()]) {
            self.insts.push(inst);
        }
    }

    fn revisit_users(&mut self, function: Function<'_>, value: Value) {
        function.users(value).for_each(|user| self.revisit(user));
    }

    fn reach(&mut self, block: Block) -> bool {
        let is_new = !std::mem::replace(&mut self.is_live[block.index()], true);
        self.blocks.extend(is_new.then_some(block));
        is_new
    }

    pub fn solve(&mut self, function: Function<'_>, analyses: &Analyses, results: Results<'_>) {
        let facts = Facts::new(function, analyses);
        loop {
            while let Some(inst) = self.insts.pop() {
                self.visit(facts, results, inst);
            }
            let Some(block) = self.blocks.pop() else { return };
            function.insts(block).for_each(|inst| self.visit(facts, results, inst));
        }
    }

    fn visit(&mut self, facts: Facts<'_>, results: Results<'_>, inst: Inst) {
        let (function, data) = (facts.function, &facts.function[inst]);
        self.is_current[inst.index()] = true;
        if data.opcode.is_call() {
            self.calls.push(inst);
        }
        if data.ty != sloyd_ir::Type::VOID && !matches!(self.values[inst.index()], State::Anything) {
            let is_undefined = |&operand: &Value| self.state(function, operand) == State::Undefined;
            self.has_met_undef |=
                matches!(data.opcode, Opcode::Phi | Opcode::Select) && function.operands(inst).iter().any(is_undefined);
            let state = self.evaluate(facts.at(inst), results, inst);
            self.has_met_undef |= matches!(state, State::Undefined);
            if self.values[inst.index()].raise(function.cx, &state) {
                self.revisit_users(function, inst.into());
            }
        }
        if data.opcode.is_terminator() {
            self.leave(facts.at(inst), inst);
        }
    }

    fn leave(&mut self, facts: Facts<'_>, end: Inst) {
        let function = facts.function;
        let (block, operands) = (function.block_of(end), function.operands(end));
        let state = operands.first().map_or(State::Anything, |&first| self.state_at(facts, first));
        let take = |solver: &mut Self, target: Value| {
            if let Some(target) = target.as_block().filter(|&target| solver.edges.insert((block, target)))
                && !solver.reach(target)
            {
                function.phis(target).for_each(|phi| solver.revisit(phi));
            }
        };
        match (function[end].opcode, &state) {
            (Opcode::Ret, _) => _ = self.returned.raise(function.cx, &state),
            (Opcode::Br | Opcode::Switch, State::Nothing) => {}
            (Opcode::Br | Opcode::Switch, _)
                if operands[0].as_const().is_some_and(|condition| function.cx.is_undef_or_poison(condition)) => {}
            (Opcode::Br | Opcode::Switch, &State::Constant(condition)) if function.cx.as_int(condition).is_some() => {
                successor_for(function, end, condition).into_iter().for_each(|target| take(self, target.into()));
            }
            (Opcode::Switch, State::Range(range, _)) => {
                let possible = || {
                    operands[2..]
                        .chunks(2)
                        .filter(|case| function.as_int(case[0]).is_some_and(|number| range.contains(&number)))
                };
                possible().for_each(|case| take(self, case[1]));
                if range.span().to_u64().is_none_or(|span| span >= possible().count() as u64) {
                    take(self, operands[1]);
                }
            }
            _ => operands.iter().for_each(|&operand| take(self, operand)),
        }
    }

    fn evaluate(&self, facts: Facts<'_>, results: Results<'_>, inst: Inst) -> State {
        /// A phi is joined anew at each visit, which is quadratic.
        const MAX_INCOMING: usize = 64;
        let (function, cx, data) = (facts.function, facts.function.cx, &facts.function[inst]);
        let (operands, of) = (function.operands(inst), |value: Value| self.state_at(facts, value));
        let declared = || {
            if data.ty.is_int() {
                State::within(
                    cx,
                    facts.declared_range(inst.into()).unwrap_or_else(|| Range::full(facts.width(inst.into()))),
                )
            } else {
                State::Anything
            }
        };
        match data.opcode {
            Opcode::Phi if operands.len() > MAX_INCOMING => State::Anything,
            Opcode::Phi => {
                let taken = function.incoming(inst).filter(|&(_, from)| self.is_taken(from, function.block_of(inst)));
                taken.fold(State::Nothing, |all, (value, _)| all.joined(cx, &self.state(function, value)))
            }
            _ if cx.is_token_like(data.ty) || data.opcode.is_pad() || data.opcode == Opcode::Alloca => State::Anything,
            // An allocation may be removed, but only together with what frees it. So its result must still tie the two.
            Opcode::Call | Opcode::Invoke if data.ty.is_ptr() && function.is_heap_operation(inst) => State::Anything,
            Opcode::Call | Opcode::Invoke if function.intrinsic(inst).is_none() => {
                function.call(inst).and_then(|call| results(call.direct_callee()?)).cloned().unwrap_or_else(declared)
            }
            Opcode::Select => match of(operands[0]) {
                State::Nothing => State::Nothing,
                State::Constant(condition) if cx.as_int(condition).is_some() => {
                    of(operands[if condition == sloyd_ir::Const::TRUE { 1 } else { 2 }])
                }
                _ => of(operands[1]).joined(cx, &of(operands[2])),
            },
            _ if operands.iter().any(|&operand| self.has_no_value(operand)) => State::Nothing,
            // Undef is joined with constants, so only one that is written so is known to be no undef.
            Opcode::Freeze if !operands[0].is_const() => State::Anything,
            _ => match fold_with(function, inst, |operand| of(operand).constant(cx, function.type_of(operand))) {
                Some(constant) => State::of(cx, constant),
                None if data.ty.is_int() => {
                    self.range(facts, inst).map_or_else(declared, |range| State::within(cx, range))
                }
                None => State::Anything,
            },
        }
    }

    fn range(&self, facts: Facts<'_>, inst: Inst) -> Option<Range> {
        let (function, data) = (facts.function, &facts.function[inst]);
        let of = |index: usize| {
            let operand = function.operand(inst, index);
            let width = function.type_of(operand).int_width()?;
            Some(self.state_at(facts, operand).range(function.cx).unwrap_or_else(|| Range::full(width)))
        };
        Some(match (data.opcode, function.intrinsic(inst)) {
            (opcode, _) if opcode.class() == OpClass::IntBinary => of(0)?.binary(opcode, data.flags, &of(1)?),
            (opcode @ (Opcode::ZExt | Opcode::SExt | Opcode::Trunc), _) => {
                of(0)?.resize(data.ty.int_width()?, opcode == Opcode::SExt)
            }
            (Opcode::ICmp, _) if function.type_of(function.operand(inst, 0)).is_ptr() => {
                let (predicate, a, b) = facts.as_icmp(inst.into()).filter(|(predicate, ..)| predicate.is_equality())?;
                [(a, b), (b, a)].into_iter().find(|&(pointer, null)| {
                    facts.is_zero(null)
                        && !function.has_attr(sloyd_ir::AttrKind::NullPointerIsValid)
                        && facts.is_nonzero(pointer)
                })?;
                Range::single(sloyd_ir::Int::from_bool(predicate == sloyd_ir::Predicate::Ne))
            }
            (Opcode::ICmp, _) => {
                Range::single(sloyd_ir::Int::from_bool(of(0)?.compare(function.predicate(inst)?, &of(1)?)?))
            }
            (_, Some(Intrinsic::Umin)) => of(0)?.corners(&of(1)?, false, sloyd_ir::Int::umin),
            (_, Some(Intrinsic::Umax)) => of(0)?.corners(&of(1)?, false, sloyd_ir::Int::umax),
            (_, Some(Intrinsic::Smin)) => of(0)?.corners(&of(1)?, true, sloyd_ir::Int::smin),
            (_, Some(Intrinsic::Smax)) => of(0)?.corners(&of(1)?, true, sloyd_ir::Int::smax),
            (_, Some(Intrinsic::Abs)) => of(0)?.abs(!facts.is_zero(function.operand(inst, 1))),
            (_, Some(_)) => facts.range(inst.into()),
            _ => return None,
        })
    }
}
