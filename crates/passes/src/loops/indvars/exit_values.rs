//! Values that leave a loop, computed from its trip count instead.

use rustc_hash::FxHashSet;
use sloyd_analysis::Effects;
use sloyd_analysis::evolution::{Formula, Node};
use sloyd_ir::{Block, Inst, Opcode, Use, Value};

use super::Rewriter;

impl Rewriter<'_, '_> {
    /// The operands of the exits' phis that come straight from this loop, with the block that they leave from.
    fn exit_operands(&self) -> Vec<(Use, Block)> {
        let phis = self.loops.exit_blocks(self.editor, self.of).into_iter().flat_map(|exit| self.editor.phis(exit));
        let all = phis
            .flat_map(|phi| self.editor.incoming(phi).enumerate().map(move |(index, (_, from))| (phi, index, from)));
        all.filter(|&(.., from)| self.loops.innermost(from) == Some(self.of))
            .map(|(phi, index, from)| (self.editor.operand_use(phi, index), from))
            .collect()
    }

    pub(super) fn replace_exit_values(&mut self) {
        let before = self.terminator(self.preheader);
        let leaving: Vec<_> = self
            .exit_operands()
            .into_iter()
            .filter(|&(slot, _)| {
                !self.is_invariant(self.editor.used_value(slot)) && !self.editor.is_unused(self.editor.user(slot))
            })
            .collect();
        let known: Vec<_> = leaving
            .iter()
            .filter_map(|&(slot, from)| Some((slot, self.final_value(self.editor.used_value(slot), from)?)))
            .collect();
        // A costly formula pays if nothing is then left for the loop to do.
        let frees_loop = known.len() == leaving.len()
            && self.loops.exits(self.editor, self.of).count() == 1
            && self.has_no_effects();
        for (slot, formula) in known {
            if self.is_cheap(formula, before) || frees_loop && self.cost(formula, before).is_some() {
                let (value, phi) = (self.expand(formula, before), self.editor.user(slot));
                self.replaced.push(self.editor.used_value(slot));
                self.editor.set_use(slot, value);
                let home = value.as_inst().and_then(|inst| self.loops.innermost(self.editor.block_of(inst)));
                if self.editor.operands(phi).len() == 1
                    && home.is_none_or(|home| self.loops.contains(home, self.editor.block_of(phi)))
                {
                    self.replace(phi, value);
                }
            }
        }
    }

    pub(super) fn has_no_effects(&self) -> bool {
        let function = self.editor.function();
        self.loops
            .blocks(self.of)
            .iter()
            .flat_map(|&block| function.insts(block))
            .all(|inst| !function.has_side_effects(inst))
    }

    /// What a value is when the loop is left from a block, if it is worth computing apart from the loop.
    fn final_value(&mut self, value: Value, from: Block) -> Option<Formula> {
        let (of, mut view) = (self.of, self.view());
        let (formula, count) = (view.of(value)?, view.exit_count(of, from).and_then(|count| count.exact));
        let count = view.repeats(of).or(count)?;
        let last = view.after(formula, of, count);
        let is_free = matches!(view.node(last), Node::Constant(_) | Node::Opaque(_));
        let is_known = view.is_invariant(last, of) && !self.may_add_poison(formula, count, last);
        (is_known && (is_free || !self.is_needed_inside(value.as_inst()?))).then_some(last)
    }

    /// A step that is never taken may be poison without harm, but not once it is multiplied by a count of zero.
    fn may_add_poison(&mut self, formula: Formula, count: Formula, last: Formula) -> bool {
        let (of, mut view) = (self.of, self.view());
        let zero = view.number(count, 0);
        let first = view.after(formula, of, zero);
        let is_new = |node: &Node| {
            matches!(*node, Node::Opaque(leaf) | Node::Address(leaf) if !view.facts.is_not_poison(leaf))
                && [first, count].into_iter().all(|used| !view.any_part(used, |part| part == node))
        };
        view.any_part(last, is_new) && view.bounds(count).least(false).is_zero()
    }

    /// Whether something with an effect in the loop depends on a value, so that the loop computes it anyway.
    fn is_needed_inside(&self, inst: Inst) -> bool {
        let (function, mut pending, mut seen) = (self.editor.function(), vec![inst], FxHashSet::from_iter([inst]));
        while let Some(current) = pending.pop() {
            if function.has_side_effects(current) {
                return true;
            }
            pending.extend(function.users(current).filter(|&user| self.contains(user) && seen.insert(user)));
        }
        false
    }

    /// An exit whose test the loop does not change is taken in the first iteration or never.
    pub(super) fn replace_first_iteration_values(&mut self) {
        for (slot, from) in self.exit_operands() {
            let (branch, value) = (self.terminator(from), self.editor.used_value(slot));
            let is_fixed = matches!(self.editor[branch].opcode, Opcode::Br | Opcode::Switch)
                && self.is_invariant(self.editor.operand(branch, 0))
                && self.analyses.dominators(self.editor).dominates(from, self.latch);
            if let Some(phi) = self
                .editor
                .as_op(value, Opcode::Phi)
                .filter(|&phi| is_fixed && self.editor.block_of(phi) == self.header)
            {
                self.editor.set_use(slot, self.first_value(phi));
            }
        }
    }
}
