//! The worklist solver: finds, for one function, which blocks can run and what their values can be.
//!
//! It starts from the assumption that nothing runs, and visits an instruction again whenever an operand rises in the
//! lattice. Each value rises a bounded number of times, so the work is linear. It can go on when it is told more about
//! the arguments or about what callees return, which is how `ipsccp` uses it.

use rustc_hash::FxHashSet;
use sloyd_ir::{AttrKind, Block, Const, Function, GlobalId, Inst, Opcode, Predicate, Type, Value, ValueKind};

use super::Lattice;
use crate::value_ranges::{checked_operation, transfer};
use crate::{Analyses, Constrained, Facts, Heap, Inspect, Range, fold_constrained, fold_with, successor_for};

/// A phi is joined anew at each visit, which is quadratic, so one with more entries is overdefined.
const MAX_INCOMING: usize = 64;

/// What the functions of the module return, as far as that is followed.
pub type Results<'a> = &'a (dyn Fn(GlobalId) -> Option<&'a Lattice> + Sync);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Executable {
    No,
    /// The block runs, and the edges that it takes are listed.
    SomeEdges,
    AllEdges,
}

#[derive(Default)]
pub struct Solver {
    values: Vec<Lattice>,
    arguments: Vec<Lattice>,
    executable: Vec<Executable>,
    /// The feasible edges of the blocks that have only some.
    edges: FxHashSet<(Block, Block)>,
    /// Whether each instruction has been visited and is not waiting to be visited again.
    is_current: Vec<bool>,
    block_worklist: Vec<Block>,
    inst_worklist: Vec<Inst>,
    /// Phis that have only taken undef. Their users wait until no other edge is left to give them a better value.
    undef_phis: Vec<Inst>,
    has_started: bool,
    pub returned: Lattice,
    /// Whether undef may have been joined with a range, which then does not hold of each use.
    pub has_met_undef: bool,
    /// The calls that were visited since this was last emptied.
    pub calls: Vec<Inst>,
}

impl Solver {
    pub fn new(function: Function<'_>) -> Self {
        Self {
            values: std::iter::repeat_with(Lattice::default).take(function.inst_slots()).collect(),
            arguments: vec![Lattice::Unknown; function.args().len()],
            executable: vec![Executable::No; function.block_slots()],
            is_current: vec![false; function.inst_slots()],
            ..Self::default()
        }
    }

    pub fn is_live(&self, block: Block) -> bool {
        self.executable[block.index()] != Executable::No
    }

    pub fn is_feasible(&self, from: Block, to: Block) -> bool {
        self.executable[from.index()] == Executable::AllEdges || self.edges.contains(&(from, to))
    }

    /// Whether it has yet to visit anything.
    pub fn is_new(&self) -> bool {
        !self.has_started
    }

    pub fn has_work(&self) -> bool {
        !self.block_worklist.is_empty() || !self.inst_worklist.is_empty()
    }

    /// That of an instruction or an argument.
    #[inline]
    fn stored(&self, value: Value) -> Option<&Lattice> {
        match value.kind() {
            ValueKind::Inst(inst) => self.values.get(inst.index()),
            ValueKind::Arg(arg) => self.arguments.get(arg.index()),
            _ => None,
        }
    }

    pub fn state(&self, function: Function<'_>, value: Value) -> Lattice {
        match value.as_const() {
            Some(constant) => Lattice::of(function.cx, constant),
            None => self.stored(value).cloned().unwrap_or(Lattice::Overdefined),
        }
    }

    /// The constant that an instruction or an argument is.
    #[inline]
    pub fn constant(&self, function: Function<'_>, value: Value) -> Option<Const> {
        match self.stored(value)? {
            state @ (Lattice::Constant(_) | Lattice::Undef) => state.constant(function.cx, function.type_of(value)),
            _ => None,
        }
    }

    /// The constant that conditions show an operand to be at the place of `facts`, if it is not one everywhere.
    #[inline]
    pub fn settled_constant(&self, facts: Facts<'_>, value: Value) -> Option<Const> {
        let range = self.settled_range(facts, value)?;
        Some(facts.function.cx.int(range.as_single()?.clone()))
    }

    /// The range of an operand at the place of `facts`, with what the conditions that lead there add.
    pub fn range_at(&self, facts: Facts<'_>, value: Value) -> Option<Range> {
        let cx = facts.function.cx;
        match value.as_const() {
            Some(constant) => Lattice::Constant(constant).range(cx),
            None => self.settled_range(facts, value).or_else(|| self.stored(value)?.range(cx)),
        }
    }

    /// None where conditions add nothing.
    #[inline]
    fn settled_range(&self, facts: Facts<'_>, value: Value) -> Option<Range> {
        let state = self.stored(value)?;
        if !matches!(state, Lattice::Range(..) | Lattice::Overdefined) || !facts.function.type_of(value).is_int() {
            return None;
        }
        let settled = facts.settled_range(value)?;
        Range::both(state.range(facts.function.cx), Some(settled))
    }

    fn constant_at(&self, facts: Facts<'_>, value: Value) -> Option<Const> {
        value
            .as_const()
            .or_else(|| self.constant(facts.function, value))
            .or_else(|| self.settled_constant(facts, value))
    }

    fn state_at(&self, facts: Facts<'_>, value: Value) -> Lattice {
        let function = facts.function;
        match self.settled_range(facts, value) {
            Some(range) => Lattice::within(function.cx, function.type_of(value), Some(range)),
            None => self.state(function, value),
        }
    }

    /// Lets the function be called with such arguments.
    pub fn enter(&mut self, function: Function<'_>, arguments: impl Iterator<Item = Lattice>) {
        for (arg, state) in function.args().zip(arguments) {
            if self.arguments[arg.index()].raise(function.cx, &state) && self.has_started {
                self.revisit_users(function, arg.into());
            }
        }
        self.mark_executable(function.entry());
    }

    pub fn revisit(&mut self, inst: Inst) {
        if std::mem::take(&mut self.is_current[inst.index()]) {
            self.inst_worklist.push(inst);
        }
    }

    fn revisit_users(&mut self, function: Function<'_>, value: Value) {
        for user in function.users(value) {
            // The fields of checked arithmetic are computed from its operands.
            if function[user].ty.is_struct() && function.intrinsic(user).and_then(checked_operation).is_some() {
                for field in function.users(user) {
                    self.revisit(field);
                }
            }
            self.revisit(user);
        }
    }

    /// Says whether that is news.
    fn mark_executable(&mut self, block: Block) -> bool {
        if self.is_live(block) {
            return false;
        }
        self.executable[block.index()] = Executable::SomeEdges;
        self.block_worklist.push(block);
        true
    }

    pub fn solve(&mut self, function: Function<'_>, analyses: &Analyses, results: Results<'_>) {
        let facts = Facts::new(function, analyses);
        self.has_started = true;
        loop {
            if let Some(inst) = self.inst_worklist.pop() {
                self.visit(facts, results, inst);
            } else if let Some(block) = self.block_worklist.pop() {
                for inst in function.insts(block) {
                    self.visit(facts, results, inst);
                }
            } else if let Some(phi) = self.undef_phis.pop() {
                self.raise(function, phi, &Lattice::Undef);
            } else {
                return;
            }
        }
    }

    fn visit(&mut self, facts: Facts<'_>, results: Results<'_>, inst: Inst) {
        let function = facts.function;
        let data = &function[inst];
        self.is_current[inst.index()] = true;
        if data.opcode.is_call() {
            self.calls.push(inst);
        }
        if data.ty != Type::VOID && !matches!(self.values[inst.index()], Lattice::Overdefined) {
            if matches!(data.opcode, Opcode::Phi | Opcode::Select) && !self.has_met_undef {
                let is_undef =
                    |operand: &Value| operand.as_const().is_some_and(|it| function.cx.is_undef_or_poison(it));
                self.has_met_undef = function.operands(inst).iter().any(is_undef);
            }
            let state = self.evaluate(facts.at(inst), results, inst);
            if data.opcode == Opcode::Phi && state == Lattice::Undef {
                self.undef_phis.push(inst);
            } else {
                self.raise(function, inst, &state);
            }
        }
        if data.opcode.is_terminator() {
            self.visit_terminator(facts.at(inst), inst);
        }
    }

    fn raise(&mut self, function: Function<'_>, inst: Inst, state: &Lattice) {
        self.has_met_undef |= matches!(state, Lattice::Undef);
        // A phi whose range grows more often than it has entries is counting round a loop.
        let widenings = if function[inst].opcode == Opcode::Phi { function.operands(inst).len() } else { usize::MAX };
        if self.values[inst.index()].raise_at_most(function.cx, state, widenings) {
            self.revisit_users(function, inst.into());
        }
    }

    fn visit_terminator(&mut self, facts: Facts<'_>, terminator: Inst) {
        let function = facts.function;
        let cx = function.cx;
        let block = function.block_of(terminator);
        let operands = function.operands(terminator);
        let opcode = function[terminator].opcode;
        if opcode == Opcode::Ret {
            let state = operands.first().map_or(Lattice::Overdefined, |&value| self.state_at(facts, value));
            self.returned.raise(cx, &state);
            return;
        }
        if self.executable[block.index()] == Executable::AllEdges {
            return;
        }
        if !matches!(opcode, Opcode::Br | Opcode::Switch) || operands.len() == 1 {
            return self.mark_all_edges(function, block);
        }
        if operands[0].as_const().is_some_and(|condition| cx.is_undef_or_poison(condition)) {
            return;
        }
        match self.state_at(facts, operands[0]) {
            Lattice::Unknown => {}
            Lattice::Constant(condition) => match successor_for(function, terminator, condition) {
                Some(target) => self.mark_edge(function, block, target),
                None => self.mark_all_edges(function, block),
            },
            Lattice::Range(range, _) if opcode == Opcode::Switch => {
                let mut possible = 0;
                for case in operands[2..].chunks(2) {
                    if function.as_int(case[0]).is_none_or(|number| range.contains(&number)) {
                        self.mark_edge(function, block, case[1].as_block().expect("a case's target"));
                        possible += 1;
                    }
                }
                if !range.has_at_most(possible) {
                    self.mark_edge(function, block, operands[1].as_block().expect("a default"));
                }
            }
            _ => self.mark_all_edges(function, block),
        }
    }

    fn mark_edge(&mut self, function: Function<'_>, from: Block, to: Block) {
        if self.edges.insert((from, to)) {
            self.arrive(function, to);
        }
    }

    fn mark_all_edges(&mut self, function: Function<'_>, from: Block) {
        self.executable[from.index()] = Executable::AllEdges;
        for to in function.successors(from) {
            self.arrive(function, to);
        }
    }

    /// There is a new way into the block.
    fn arrive(&mut self, function: Function<'_>, block: Block) {
        if self.mark_executable(block) {
            return;
        }
        for phi in function.phis(block) {
            if !matches!(self.values[phi.index()], Lattice::Overdefined) {
                self.revisit(phi);
            }
        }
    }

    fn evaluate(&self, facts: Facts<'_>, results: Results<'_>, inst: Inst) -> Lattice {
        let function = facts.function;
        let cx = function.cx;
        let data = &function[inst];
        let operands = function.operands(inst);
        let is_integer = cx.scalar_width(data.ty).is_some();
        let declared = || if is_integer { facts.declared_range(inst.into()) } else { None };
        match data.opcode {
            Opcode::Phi => return self.evaluate_phi(function, inst),
            Opcode::Alloca => return Lattice::Overdefined,
            _ if cx.is_token_like(data.ty) || data.opcode.is_pad() => return Lattice::Overdefined,
            Opcode::Select => return self.evaluate_select(facts, inst),
            Opcode::Call | Opcode::Invoke if function.intrinsic(inst).is_none() => {
                let result = function.call(inst).and_then(|call| results(call.direct_callee()?));
                return match result {
                    // An allocation may be removed, but only together with what frees it. So its result must still tie
                    // the two.
                    Some(result) if !data.ty.is_ptr() || !function.is_heap_operation(inst) => result.clone(),
                    _ => Lattice::within(cx, data.ty, declared()),
                };
            }
            _ => {}
        }
        if operands.iter().any(|&operand| matches!(self.stored(operand), Some(Lattice::Unknown))) {
            return Lattice::Unknown;
        }
        // Undef is joined with constants, so only one that is written so is known to be no undef.
        if data.opcode == Opcode::Freeze && !operands[0].is_const() {
            return Lattice::Overdefined;
        }
        if let Some(constant) = self.fold(facts, inst) {
            return Lattice::of(cx, constant);
        }
        if !is_integer {
            return Lattice::Overdefined;
        }
        let computed = transfer(facts, inst, &|operand| self.range_at(facts, operand));
        Lattice::within(cx, data.ty, Range::both(computed, declared()))
    }

    fn evaluate_phi(&self, function: Function<'_>, phi: Inst) -> Lattice {
        if function.operands(phi).len() > MAX_INCOMING {
            return Lattice::Overdefined;
        }
        let mut all = Lattice::Unknown;
        for (value, from) in function.incoming(phi) {
            if self.is_feasible(from, function.block_of(phi)) {
                all = all.joined(function.cx, &self.state(function, value));
            }
        }
        all
    }

    fn evaluate_select(&self, facts: Facts<'_>, select: Inst) -> Lattice {
        let operand = |index: usize| self.state_at(facts, facts.function.operand(select, index));
        match operand(0) {
            Lattice::Unknown => Lattice::Unknown,
            Lattice::Constant(Const::TRUE) => operand(1),
            Lattice::Constant(Const::FALSE) => operand(2),
            _ => operand(1).joined(facts.function.cx, &operand(2)),
        }
    }

    fn fold(&self, facts: Facts<'_>, inst: Inst) -> Option<Const> {
        let function = facts.function;
        let known = |operand: Value| self.constant_at(facts, operand);
        if function[inst].opcode == Opcode::Call
            && let Some(call) = Constrained::of(function, inst)
        {
            return if facts.keeps_subnormals() { fold_constrained(function, inst, call, known) } else { None };
        }
        fold_with(function, inst, known).or_else(|| compare_with_null(facts, inst))
    }
}

/// The outcome of a comparison of null with a pointer that cannot be null.
fn compare_with_null(facts: Facts<'_>, inst: Inst) -> Option<Const> {
    let (predicate, left, right) = facts.as_icmp(inst.into())?;
    if !predicate.is_equality() || !facts.function.type_of(left).is_ptr() {
        return None;
    }
    let is_decided = [(left, right), (right, left)].into_iter().any(|(pointer, null)| {
        facts.is_zero(null) && !facts.function.has_attr(AttrKind::NullPointerIsValid) && facts.is_nonzero(pointer)
    });
    is_decided.then_some(Const::bool(predicate == Predicate::Ne))
}
