//! `jump-threading`: a path on which a block's branch is already decided goes round it, through a copy of the block.
//!
//! ```text
//! a: br %b                                    a: br %b.thread
//! b: %x = phi [0, a], ...; f()                b.thread: f(); br %zero
//!    br (%x == 0), %zero, %other       =>     b: as before, for its other predecessors
//! ```
//!
//! The condition is evaluated for each predecessor in turn: through the block's own phis and instructions, and beyond
//! them by [`LazyRanges`] and by what the branches just above imply.

use std::cell::OnceCell;

use sloyd_analysis::cfg::{
    Blocks, conditional_branch, cycle_headers, distinct, inner_insts, is_address_only, phi_translate, terminator_of,
};
use sloyd_analysis::{Facts, Inspect, LazyRanges, Range, fold_with, successor_for};
use sloyd_ir::{AttrKind, Block, Const, Editor, Function, Opcode, Predicate, Type, Value};
use sloyd_target::duplication_cost;
use sloyd_transform::{
    can_split, fold_terminator, may_duplicate, may_thread, merge_into_predecessor, remove_blocks, remove_unreachable,
    set_branch, split_predecessors, thread_edge,
};
use smallvec::SmallVec;

use crate::{Analyses, FunctionPass, Report, Settings};

/// What the instructions that are copied may cost.
const MAX_COST: u32 = 6;

const MAX_PHIS: usize = 76;
const MAX_ROUNDS: usize = 4;
/// How many copies of one block a round makes. Each takes a look at all its predecessors, and an update of SSA form.
const MAX_COPIES: usize = 64;
/// The most predecessors of a block, times the operands of its terminator.
const MAX_DECISIONS: usize = 1 << 20;
/// How many instructions back a condition is evaluated, and how many edges up it is looked for.
const MAX_DEPTH: u32 = 4;
const MAX_EDGES: usize = 3;

pub struct JumpThreading<'a>(pub &'a Settings);

impl FunctionPass for JumpThreading<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        sloyd_transform::drop_unsafe_progress_hints(editor);
        remove_unreachable(editor);
        for _ in 0..MAX_ROUNDS {
            let round = Round {
                settings: self.0,
                analyses: Analyses::without_flow(),
                ranges: LazyRanges::default(),
                loop_headers: OnceCell::new(),
            };
            let threaded = round.run(editor);
            if threaded == 0 {
                return;
            }
            report.count("jump-threading", "jumps threaded", threaded);
            remove_unreachable(editor);
        }
    }
}

/// One walk over the blocks.
struct Round<'a> {
    settings: &'a Settings,
    analyses: Analyses,
    ranges: LazyRanges,
    loop_headers: OnceCell<Vec<bool>>,
}

/// A predecessor, and the successor that the block goes to when it is entered from there.
type Decision = (Block, Block);

impl Round<'_> {
    fn run(&self, editor: &mut Editor<'_>) -> usize {
        let mut threaded = 0;
        let mut next = Some(editor.entry());
        while let Some(block) = next {
            next = editor.next_block(block);
            if block != editor.entry() && editor.is_unused(block) && !is_address_only(editor, block) {
                remove_blocks(editor, &[block]);
                continue;
            }
            let block = merge_into_predecessor(editor, block).unwrap_or(block);
            if !fold_terminator(editor, block) {
                threaded += self.thread_block(editor, block);
            }
        }
        threaded
    }

    /// Gives the number of successors that predecessors were sent straight to.
    fn thread_block(&self, editor: &mut Editor<'_>, block: Block) -> usize {
        let (mut decisions, undecided) = self.decide(editor.function(), block);
        let mut copies = 0;
        while let Some(&(_, first_target)) = decisions.first() {
            if undecided == 0 && decisions.iter().all(|&(_, target)| target == first_target) {
                set_branch(editor, block, first_target);
                return copies + 1;
            }
            if copies == MAX_COPIES || !is_cheap_to_copy(editor.function(), block) {
                break;
            }
            let Some((sources, target)) = self.next_group(editor, block, &decisions) else { break };
            let from = match sources[..] {
                [only] => only,
                _ if can_split(editor, block, &sources) => split_predecessors(editor, block, &sources, ".thr_comm").0,
                _ => break,
            };
            thread_edge(editor, self.settings, from, block, target);
            // The group keeps the order of the decisions.
            let mut threaded = sources.into_iter().peekable();
            decisions.retain(|(from, _)| threaded.next_if_eq(from).is_none());
            copies += 1;
        }
        copies
    }

    /// The predecessors that decide the block's branch, and the number of the others.
    fn decide(&self, function: Function<'_>, block: Block) -> (SmallVec<[Decision; 4]>, usize) {
        let terminator = terminator_of(&function, block);
        let mut decisions = SmallVec::new();
        if function[terminator].opcode != Opcode::Switch && conditional_branch(&function, block).is_none() {
            return (decisions, 0);
        }
        let sources = distinct(function.predecessors(block));
        if sources.len() * function.operands(terminator).len() <= MAX_DECISIONS {
            for &from in &sources {
                let edge = Edge { facts: Facts::new(function, &self.analyses), ranges: &self.ranges, from, block };
                if let Some(condition) = edge.evaluate(function.operand(terminator, 0), 0)
                    && let Some(target) = successor_for(function, terminator, condition)
                {
                    decisions.push((from, target));
                }
            }
        }
        let undecided = sources.len() - decisions.len();
        (decisions, undecided)
    }

    /// Predecessors that may share one copy of the block, and the successor that they go to.
    fn next_group(&self, editor: &Editor<'_>, block: Block, decisions: &[Decision]) -> Option<(Blocks, Block)> {
        // Threading into a loop or across its header would give it a second way in.
        let headers = self.loop_headers.get_or_init(|| cycle_headers(editor));
        let is_header = |block: Block| headers.get(block.index()) == Some(&true);
        if is_header(block) {
            return None;
        }
        let mut threadable =
            decisions.iter().filter(|&&(from, to)| to != block && !is_header(to) && may_thread(editor, from, block));
        let &(first, target) = threadable.next()?;
        let others = threadable.filter(|&&(_, to)| to == target).map(|&(from, _)| from);
        Some(([first].into_iter().chain(others).collect(), target))
    }
}

fn is_cheap_to_copy(function: Function<'_>, block: Block) -> bool {
    let is_switch = function[terminator_of(&function, block)].opcode == Opcode::Switch;
    let limit = if function.has_attr(AttrKind::MinSize) { MAX_COST / 2 } else { MAX_COST << u32::from(is_switch) };
    let mut total = 0;
    for inst in inner_insts(&function, block) {
        total += duplication_cost(function, inst);
        if total > limit || !may_duplicate(function, inst) {
            return false;
        }
    }
    function.phis(block).nth(MAX_PHIS).is_none()
}

/// Evaluates the values of `block` for when it is entered from `from`.
#[derive(Clone, Copy)]
struct Edge<'a> {
    facts: Facts<'a>,
    ranges: &'a LazyRanges,
    from: Block,
    block: Block,
}

impl Edge<'_> {
    /// A value of the block as one that exists before it, if it is a phi or no instruction of the block.
    fn translate(self, value: Value) -> Option<Value> {
        let function = self.facts.function;
        let value = phi_translate(&function, value, self.from, self.block);
        value.as_inst().is_none_or(|inst| function.block_of(inst) != self.block).then_some(value)
    }

    /// The constant that a value is on this edge.
    fn evaluate(self, value: Value, depth: u32) -> Option<Const> {
        let function = self.facts.function;
        if let Some(before) = self.translate(value) {
            return before.as_const().or_else(|| self.constant_before(before));
        }
        let inst = value.as_inst()?;
        if depth == MAX_DEPTH || function[inst].opcode == Opcode::Phi {
            return None;
        }
        // What is known of a value says nothing if it is poison, and all users of its frozen form must then agree.
        if let Some([frozen]) = function.operands_of(value, Opcode::Freeze)
            && !function.users(inst).all(|user| function[user].opcode.is_terminator())
            && !self.translate(frozen).is_some_and(Value::is_const)
            && !self.facts.is_not_poison(frozen)
        {
            return None;
        }
        let evaluate = |operand: Value| self.evaluate(operand, depth + 1);
        if let Some((opcode, left, right)) = function.as_logical(value) {
            let decisive = Some(Const::bool(opcode == Opcode::Or));
            let [left, right] = [left, right].map(evaluate);
            if left == decisive || right == decisive {
                return decisive;
            }
            return if left == right { left } else { None };
        }
        if let Some((predicate, left, right)) = function.as_icmp(value)
            && function[inst].ty == Type::I1
            && let (Some(left), Some(right)) = (self.translate(left), self.translate(right))
        {
            if let Some(outcome) = self.compare(predicate, left, right) {
                return Some(Const::bool(outcome));
            }
            // Ranges have had their say, and what is left to fold is such as the addresses of globals.
            return fold_with(function, inst, |operand| self.translate(operand)?.as_const());
        }
        fold_with(function, inst, evaluate)
    }

    /// The constant that a value from before the block is on this edge.
    fn constant_before(self, value: Value) -> Option<Const> {
        let function = self.facts.function;
        let ty = function.type_of(value);
        if ty == Type::I1 {
            if let Some(outcome) =
                self.conditions().find_map(|(premise, holds)| self.facts.implies(premise, holds, value))
            {
                return Some(Const::bool(outcome));
            }
            if let Some((predicate, left, right)) = function.as_icmp(value) {
                return self.compare_ranges(predicate, left, right).map(Const::bool);
            }
        }
        if !ty.is_int() {
            return None;
        }
        let range = self.ranges.on_edge(self.facts, value, self.from, self.block);
        Some(function.cx.int(range.as_single()?.clone()))
    }

    /// The conditions of the branches that are bound to have been taken, each with its outcome, the last first.
    fn conditions(self) -> impl Iterator<Item = (Value, bool)> {
        let body = self.facts.function.body;
        let edge_above = move |&(from, _): &(Block, Block)| {
            if from == self.block { None } else { Some((body.single_predecessor(from)?, from)) }
        };
        let edges = std::iter::successors(Some((self.from, self.block)), edge_above).take(MAX_EDGES);
        edges.filter_map(move |(from, to)| self.facts.edge_condition(from, to))
    }

    /// The outcome of a comparison of values from before the block.
    fn compare(self, predicate: Predicate, left: Value, right: Value) -> Option<bool> {
        let facts = self.facts;
        if let Some(outcome) = self.compare_ranges(predicate, left, right) {
            return Some(outcome);
        }
        let implied = |(premise, holds)| facts.implies_comparison(premise, holds, (predicate, left, right));
        if let Some(outcome) = self.conditions().find_map(implied) {
            return Some(outcome);
        }
        let is_zero_test = predicate.is_equality() && facts.is_zero(right);
        if is_zero_test && facts.below(4).is_nonzero(left) { Some(predicate == Predicate::Ne) } else { None }
    }

    fn compare_ranges(self, predicate: Predicate, left: Value, right: Value) -> Option<bool> {
        let bound = Range::single(self.facts.function.as_int(right)?);
        self.ranges.on_edge(self.facts, left, self.from, self.block).compare(predicate, &bound)
    }
}
