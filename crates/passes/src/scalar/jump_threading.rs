//! `jump-threading`: a path on which a branch is already decided goes round it, through a copy of its block.

use sloyd_analysis::cfg::{
    Blocks, conditional_branch, cycle_headers, distinct, inner_insts, is_address_only, phi_translate, terminator_of,
};
use sloyd_analysis::{Facts, Inspect, Range, fold_with, successor_for};
use sloyd_ir::{AttrKind, Block, Const, Editor, Function, Opcode, Predicate, Value};
use sloyd_target::cost;
use sloyd_transform::{
    SwitchCases, can_split, fold_terminator, may_duplicate, may_thread, merge_into_predecessor, remove_blocks,
    remove_unreachable, set_branch, split_predecessors, thread_edge,
};
use smallvec::SmallVec;

use crate::{Analyses, FunctionPass, Report, Settings};

/// What the instructions that are copied may cost.
const MAX_COST: u32 = 6;
const MAX_ROUNDS: usize = 4;
/// How many instructions back, and how many blocks up, a condition is followed.
const MAX_DEPTH: u32 = 4;
const MAX_ANCESTORS: usize = 3;

pub struct JumpThreading<'a>(pub &'a Settings);

impl FunctionPass for JumpThreading<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        sloyd_transform::drop_unsafe_progress_hints(editor);
        let local = Analyses::without_flow();
        for _ in 0..MAX_ROUNDS {
            remove_unreachable(editor);
            let (mut headers, mut next, mut threaded) = (cycle_headers(editor), Some(editor.entry()), 0);
            while let Some(block) = next {
                next = editor.next_block(block);
                headers.resize(editor.block_slots(), false);
                if block != editor.entry() && editor.is_unused(block) && !is_address_only(editor, block) {
                    remove_blocks(editor, &[block]);
                    continue;
                }
                let block = merge_into_predecessor(editor, block).unwrap_or(block);
                // Each success takes a way in from the block, so this ends.
                while !fold_terminator(editor, block) && self.thread_one_way(editor, &local, &headers, block).is_some()
                {
                    threaded += 1;
                }
            }
            report.count("jump-threading", "jumps threaded", threaded);
            if threaded == 0 {
                return;
            }
        }
        remove_unreachable(editor);
    }
}

impl JumpThreading<'_> {
    fn thread_one_way(&self, editor: &mut Editor<'_>, local: &Analyses, headers: &[bool], block: Block) -> Option<()> {
        let (function, end) = (editor.function(), terminator_of(editor, block));
        let condition = (function[end].opcode == Opcode::Switch || conditional_branch(editor, block).is_some())
            .then(|| function.operand(end, 0))?;
        let (facts, sources) = (Facts::new(function, local), distinct(function.predecessors(block)));
        let decided = |&from: &Block| {
            Some((from, successor_for(function, end, Way { facts, from, block }.value(condition, 0)?)?))
        };
        let known: SmallVec<[(Block, Block); 4]> = sources.iter().filter_map(decided).collect();
        if known.len() == sources.len() && known.iter().all(|&(_, target)| target == known[0].1) {
            set_branch(editor, block, known.first()?.1);
            return Some(());
        }
        // Threading into a loop or across its header would give it a second way in.
        let is_header = |block: Block| headers.get(block.index()) == Some(&true);
        let (_, target) = *known
            .iter()
            .find(|&&(from, target)| !is_header(target) && target != block && may_thread(&function, from, block))?;
        if is_header(block) || !is_small(function, block) {
            return None;
        }
        let ways: Blocks = known
            .iter()
            .filter(|&&(from, to)| to == target && may_thread(&function, from, block))
            .map(|&(from, _)| from)
            .collect();
        let from = match ways[..] {
            [only] => only,
            _ => can_split(editor, block, &ways).then(|| split_predecessors(editor, block, &ways, ".thr_comm"))?.0,
        };
        thread_edge(editor, self.0, from, block, target);
        Some(())
    }
}

fn is_small(function: Function<'_>, block: Block) -> bool {
    const MAX_PHIS: usize = 76;
    const CALL_COST: u32 = 4;
    let is_switch = function[terminator_of(&function, block)].opcode == Opcode::Switch;
    let limit = if function.has_attr(AttrKind::MinSize) { MAX_COST / 2 } else { MAX_COST << u32::from(is_switch) };
    let add = |total: u32, inst| {
        let own = if function[inst].opcode == Opcode::Call && function.intrinsic(inst).is_none() {
            CALL_COST
        } else {
            cost(function, inst)
        };
        Some(total + own).filter(|&total| total <= limit && may_duplicate(function, inst))
    };
    function.phis(block).nth(MAX_PHIS).is_none() && inner_insts(&function, block).try_fold(0, add).is_some()
}

/// The way into `block` from `from`.
#[derive(Clone, Copy)]
struct Way<'a> {
    facts: Facts<'a>,
    from: Block,
    block: Block,
}

impl Way<'_> {
    fn is_own(self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.facts.function.block_of(inst) == self.block)
    }

    /// A value of the block as one that exists before it, if it is a phi or no instruction of the block.
    fn outside(self, value: Value) -> Option<Value> {
        Some(phi_translate(&self.facts.function, value, self.from, self.block)).filter(|&value| !self.is_own(value))
    }

    /// The edges that are bound to have been taken, the last first.
    fn edges(self) -> impl Iterator<Item = (Block, Block)> {
        let body = self.facts.function.body;
        let above = move |&(from, _): &(Block, Block)| {
            Some((body.single_predecessor(from).filter(|_| from != self.block)?, from))
        };
        std::iter::successors(Some((self.from, self.block)), above).take(MAX_ANCESTORS)
    }

    /// The constant that a value of the block is on this way.
    fn value(self, value: Value, depth: u32) -> Option<Const> {
        let function = self.facts.function;
        if let Some(before) = self.outside(value) {
            return before.as_const().or_else(|| self.tested(before));
        }
        let inst = value.as_inst().filter(|_| depth < MAX_DEPTH)?;
        // What is known of a value says nothing if it is poison, and all users of its frozen form must then agree.
        if let Some([frozen]) = function.operands_of(value, Opcode::Freeze)
            && !function.users(inst).all(|user| function[user].opcode.is_terminator())
            && !self.outside(frozen).is_some_and(Value::is_const)
            && !self.facts.is_not_poison(frozen)
        {
            return None;
        }
        let of = |operand: Value| self.value(operand, depth + 1);
        if let Some((opcode, a, b)) = function.as_logical(value) {
            let (decisive, known) = (Const::bool(opcode == Opcode::Or), [of(a), of(b)]);
            return if known.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                known[0].filter(|_| known[0] == known[1])
            };
        }
        let compared = || {
            let (predicate, a, b) = function.as_icmp(value).filter(|_| function[inst].ty.is_int())?;
            self.comparison(predicate, self.outside(a)?, self.outside(b)?).map(Const::bool)
        };
        (function[inst].opcode != Opcode::Phi).then(|| fold_with(function, inst, of).or_else(compared))?
    }

    /// The constant that the branches above show a value to be.
    fn tested(self, value: Value) -> Option<Const> {
        let (facts, function) = (self.facts, self.facts.function);
        if function.type_of(value) != sloyd_ir::Type::I1 {
            return self.range(value)?.as_single().map(|number| function.cx.int(number.clone()));
        }
        let implied = |(from, to)| {
            facts.edge_condition(from, to).and_then(|(premise, holds)| facts.implies(premise, holds, value))
        };
        let by_switch = || {
            function
                .as_icmp(value)
                .and_then(|(predicate, a, b)| self.range(a)?.compare(predicate, &Range::single(function.as_int(b)?)))
        };
        self.edges().find_map(implied).or_else(by_switch).map(Const::bool)
    }

    /// The numbers that a test for equality above leaves an integer.
    fn range(self, value: Value) -> Option<Range> {
        let function = self.facts.function;
        self.edges().filter(|&(from, _)| SwitchCases::subject(function, from) == Some(value)).find_map(|(from, to)| {
            let switch = SwitchCases::of(function, from).filter(|switch| switch.default != to)?;
            let numbers = switch
                .cases
                .iter()
                .filter(|case| case.target == to)
                .filter_map(|case| function.cx.as_int(case.constant));
            numbers.map(Range::single).reduce(|a, b| a.union(&b))
        })
    }

    fn comparison(self, predicate: Predicate, a: Value, b: Value) -> Option<bool> {
        let (facts, function) = (self.facts, self.facts.function);
        let implied = |(from, to)| {
            facts
                .edge_condition(from, to)
                .and_then(|(premise, holds)| facts.implies_comparison(premise, holds, (predicate, a, b)))
        };
        let by_definition = || match function.as_int(b) {
            Some(bound) => self.range(a).unwrap_or_else(|| facts.range(a)).compare(predicate, &Range::single(bound)),
            None => (predicate.is_equality() && function.is_zero(b) && facts.below(4).is_nonzero(a))
                .then_some(predicate == Predicate::Ne),
        };
        self.edges().find_map(implied).or_else(by_definition)
    }
}
