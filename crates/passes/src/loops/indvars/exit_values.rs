//! Exit value rewriting: what leaves a loop is computed from its backedge-taken count instead.
//!
//! ```text
//! for (i = 0; i < n; i++) s += i;    =>    for (i = 0; i < n; i++) {}
//! use(s);                                  use(s + n * (n - 1) / 2);
//! ```

use rustc_hash::FxHashSet;
use sloyd_analysis::Effects;
use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::scev::{Scev, ScevKind};
use sloyd_ir::{Block, Inst, Opcode, Use, Value};

use super::Rewriter;

/// How many instructions are searched for an effect that needs a value.
const MAX_DEPENDENTS: usize = 256;

impl Rewriter<'_, '_> {
    /// The operands of the LCSSA phis that come straight from this loop, with the block that they leave from.
    fn exit_operands(&self) -> Vec<(Use, Block)> {
        let mut operands = Vec::new();
        for phi in self.exit_blocks.iter().flat_map(|&exit| self.editor.phis(exit)) {
            for (index, (_, from)) in self.editor.incoming(phi).enumerate() {
                if self.loops.innermost(from) == Some(self.of) {
                    operands.push((self.editor.operand_use(phi, index), from));
                }
            }
        }
        operands
    }

    pub(super) fn rewrite_exit_values(&mut self) {
        let mut known = Vec::new();
        let mut knows_all = true;
        for (slot, from) in self.exit_operands() {
            let value = self.editor.used_value(slot);
            if self.is_invariant(value) || self.editor.is_unused(self.editor.user(slot)) {
                continue;
            }
            match self.exit_value(value, from) {
                Some(expr) => known.push((slot, expr)),
                None => knows_all = false,
            }
        }
        // A costly expression pays if nothing is then left for the loop to do.
        let frees_loop = knows_all
            && !known.is_empty()
            && self.loops.exits(self.editor, self.of).count() == 1
            && self.has_no_effects();
        for (slot, expr) in known {
            if !(self.is_cheap(expr) || frees_loop && self.can_expand(expr)) {
                continue;
            }
            let value = self.expand(expr);
            self.maybe_dead.push(self.editor.used_value(slot));
            self.editor.set_use(slot, value);
            let phi = self.editor.user(slot);
            let home = value.as_inst().and_then(|inst| self.loops.innermost(self.editor.block_of(inst)));
            let keeps_lcssa = home.is_none_or(|home| self.loops.contains(home, self.editor.block_of(phi)));
            if self.editor.operands(phi).len() == 1 && keeps_lcssa {
                self.replace(phi, value);
            }
        }
    }

    pub(super) fn has_no_effects(&self) -> bool {
        let function = self.editor.function();
        let mut insts = self.loops.blocks(self.of).iter().flat_map(|&block| function.body.insts(block));
        insts.all(|inst| !function.has_side_effects(inst))
    }

    /// What a value is when the loop is left from a block, if it is worth computing apart from the loop.
    fn exit_value(&mut self, value: Value, from: Block) -> Option<Scev> {
        let of = self.of;
        let mut scev = self.scev();
        let expr = scev.of(value)?;
        let count = scev.backedge_taken_count(of).or_else(|| scev.exit_count(of, from)?.exact)?;
        let last = scev.at_iteration(expr, of, count);
        let is_free = matches!(scev.kind(last), ScevKind::Constant(_) | ScevKind::Unknown(_));
        if !scev.is_invariant(last, of) || self.may_add_poison(expr, count, last) {
            return None;
        }
        if is_free || !self.is_needed_inside(value.as_inst()?) { Some(last) } else { None }
    }

    /// A step that is never taken may be poison without harm, but not once it is multiplied by a count of zero. The step
    /// of a step is first taken one iteration later, and so on.
    fn may_add_poison(&mut self, expr: Scev, count: Scev, last: Scev) -> bool {
        let of = self.of;
        let mut scev = self.scev();
        let zero = scev.number(count, 0);
        let first = scev.at_iteration(expr, of, zero);
        let is_new = |kind: &ScevKind| {
            matches!(*kind, ScevKind::Unknown(leaf) | ScevKind::PtrToInt(leaf) if !scev.facts.is_not_poison(leaf))
                && [first, count].into_iter().all(|used| !scev.any_part(used, |part| part == kind))
        };
        if !scev.any_part(last, is_new) {
            return false;
        }
        let mut degree = 1;
        scev.any_part(expr, |kind| {
            if let ScevKind::AddRec(rec) = kind {
                degree = degree.max(1 + scev.degree(rec.step, of));
            }
            false
        });
        scev.bounds(count).least(false).clamp_to(degree) < degree
    }

    /// Whether something with an effect in the loop may depend on a value, so that the loop computes it anyway.
    fn is_needed_inside(&self, inst: Inst) -> bool {
        let function = self.editor.function();
        let mut pending = vec![inst];
        let mut seen = FxHashSet::from_iter([inst]);
        while let Some(current) = pending.pop() {
            if function.has_side_effects(current) {
                return true;
            }
            for user in function.users(current) {
                if self.contains(user) && seen.insert(user) {
                    pending.push(user);
                }
                if seen.len() > MAX_DEPENDENTS {
                    return true;
                }
            }
        }
        false
    }

    /// An exit whose test the loop does not change is taken in the first iteration or never.
    pub(super) fn rewrite_first_iteration_exit_values(&mut self) {
        for (slot, from) in self.exit_operands() {
            let branch = terminator_of(self.editor, from);
            if let Some(phi) = self.editor.as_op(self.editor.used_value(slot), Opcode::Phi)
                && self.editor.block_of(phi) == self.header
                && matches!(self.editor[branch].opcode, Opcode::Br | Opcode::Switch)
                && self.is_invariant(self.editor.operand(branch, 0))
                && self.dominators.dominates(from, self.latch)
            {
                self.editor.set_use(slot, self.first_value(phi));
            }
        }
    }
}
