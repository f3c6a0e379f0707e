//! Lazy value ranges, in the manner of lazy value info: the range of an integer at an instruction, or on an edge.
//!
//! It is the range of the value's definition, narrowed by the conditions that lead to the place. A definition's range
//! comes from those of its operands where it stands, and a phi's from those on its edges.
//!
//! ```text
//! head: br (%x <u 10), %then, %join
//! then: %y = add %x, 1                 %x is in 0..=9 here, so %y is in 1..=10
//! join: %z = phi [%y, then], [0, head]     and %z is in 0..=10
//! ```
//!
//! With dominators, the conditions are found from the value's tests. A pass that edits the control flow has none, and
//! gets those of a short chain of single predecessors. Each phi is evaluated once, and any other question takes a
//! bounded number of steps. A phi that depends on itself takes itself to be any number.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use sloyd_ir::{Block, Inst, Intrinsic, Opcode, Value};

use super::{constant_range, implied_range, range_on_edge, transfer};
use crate::cfg::terminator_of;
use crate::{Facts, Range};

/// How many instructions back a question looks before it reaches a phi or a cached range.
const MAX_DEPTH: u32 = 3;
/// There it asks [`Facts::range`], as if that had already walked this far.
const LOCAL_START_DEPTH: u32 = 4;
/// How many phis may be waiting for one another.
const MAX_OPEN_PHIS: u32 = 4;
/// Without dominators: how many blocks up conditions are looked for, and how many instructions back assumptions.
const MAX_PREDECESSORS: usize = 2;
const MAX_ASSUMPTION_DISTANCE: usize = 4;

/// It stays true for as long as each instruction runs in no more cases than it did, and keeps its flags: through
/// threading, folding and replacing, but not through speculation.
#[derive(Default)]
pub struct LazyRanges {
    /// None stands for any number, here and in the private methods.
    definitions: RefCell<FxHashMap<Inst, Option<Range>>>,
    open_phis: Cell<u32>,
}

impl LazyRanges {
    /// The range of a scalar integer just before `inst`.
    pub fn at(&self, facts: Facts<'_>, value: Value, inst: Inst) -> Range {
        self.range_at(facts, value, inst, 0).unwrap_or_else(|| Range::full(facts.width(value)))
    }

    /// The range of a scalar integer on the way from `from` to its successor `to`.
    pub fn on_edge(&self, facts: Facts<'_>, value: Value, from: Block, to: Block) -> Range {
        self.edge_range(facts, value, from, to, 0).unwrap_or_else(|| Range::full(facts.width(value)))
    }

    fn edge_range(&self, facts: Facts<'_>, value: Value, from: Block, to: Block, depth: u32) -> Option<Range> {
        if let Some(constant) = value.as_const() {
            return constant_range(facts.function.cx, constant);
        }
        let tested = range_on_edge(facts.function, value, from, to, &|bound| self.definition(facts, bound, depth + 1));
        Range::both(self.range_at(facts, value, terminator_of(&facts.function, from), depth), tested)
    }

    fn range_at(&self, facts: Facts<'_>, value: Value, inst: Inst, depth: u32) -> Option<Range> {
        let defined = self.definition(facts, value, depth);
        if value.is_const() {
            return defined;
        }
        let bound_range = |bound: Value| self.definition(facts, bound, MAX_DEPTH);
        if facts.knows_flow() {
            return Range::both(defined, facts.at(inst).conditional_range(value, &bound_range));
        }
        if depth > 0 {
            return defined;
        }
        let function = facts.function;
        let mut range = defined;
        let before = std::iter::successors(function.previous(inst), |&inst| function.previous(inst));
        for earlier in before.take(MAX_ASSUMPTION_DISTANCE) {
            if function.intrinsic(earlier) == Some(Intrinsic::Assume) {
                range = Range::both(
                    range,
                    implied_range(function, value, function.operand(earlier, 0), true, &bound_range),
                );
            }
        }
        let home = value.as_inst().map(|definition| function.block_of(definition));
        let mut block = function.block_of(inst);
        for _ in 0..MAX_PREDECESSORS {
            let Some(predecessor) = function.single_predecessor(block) else { break };
            if Some(block) == home {
                break;
            }
            range = Range::both(range, range_on_edge(function, value, predecessor, block, &bound_range));
            block = predecessor;
        }
        range
    }

    /// The range that a value has wherever it is available.
    fn definition(&self, facts: Facts<'_>, value: Value, depth: u32) -> Option<Range> {
        let function = facts.function;
        if let Some(constant) = value.as_const() {
            return constant_range(function.cx, constant);
        }
        let Some(inst) = value.as_inst().filter(|&inst| function[inst].opcode != Opcode::Load) else {
            return facts.declared_range(value);
        };
        if let Some(known) = self.definitions.borrow().get(&inst) {
            return known.clone();
        }
        if depth >= MAX_DEPTH {
            return facts.below(LOCAL_START_DEPTH).local_range(value);
        }
        if function[inst].opcode == Opcode::Phi {
            return self.phi_range(facts, inst);
        }
        let computed = transfer(facts, inst, &|operand| self.range_at(facts, operand, inst, depth + 1));
        let range =
            if function[inst].opcode.is_call() { Range::both(computed, facts.declared_range(value)) } else { computed };
        // Further down, the walk may have been cut short.
        if depth == 0 && self.open_phis.get() == 0 {
            self.definitions.borrow_mut().insert(inst, range.clone());
        }
        range
    }

    fn phi_range(&self, facts: Facts<'_>, phi: Inst) -> Option<Range> {
        let open = self.open_phis.get();
        if open == MAX_OPEN_PHIS {
            return None;
        }
        self.definitions.borrow_mut().insert(phi, None);
        self.open_phis.set(open + 1);
        let block = facts.function.block_of(phi);
        let mut all: Option<Range> = None;
        for (value, from) in facts.function.incoming(phi) {
            all = match (self.edge_range(facts, value, from, block, 0), all) {
                (Some(range), Some(all)) => Some(all.union(&range)),
                (range, _) => range,
            };
            if all.as_ref().is_none_or(Range::is_full) {
                break;
            }
        }
        self.open_phis.set(open);
        self.definitions.borrow_mut().insert(phi, all.clone());
        all
    }
}
