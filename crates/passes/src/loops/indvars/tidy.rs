//! What is left to do for a loop once its variables and exits are rewritten.

use sloyd_analysis::{Effects, Facts};
use sloyd_ir::{Flags, Inst, Opcode, Position, Value};
use sloyd_transform::erase_dead;

use super::Rewriter;

impl Rewriter<'_, '_> {
    /// Of two variables that start alike and step alike, one is enough.
    pub(super) fn merge_congruent_variables(&mut self) {
        let mut kept: Vec<Inst> = Vec::new();
        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            if let Some(value) =
                sloyd_combine::simplified(self.editor.function(), self.analyses, &self.settings.combine, phi)
            {
                self.replace(phi, value);
            } else if !kept.iter().any(|&other| self.merge(other, phi).is_some()) {
                kept.push(phi);
            }
        }
    }

    fn merge(&mut self, kept: Inst, gone: Inst) -> Option<()> {
        let (own, other) = (self.recurrence_of(kept.into())?, self.recurrence_of(gone.into())?);
        let (next, twin) = (self.next_value(kept).as_inst()?, self.next_value(gone).as_inst()?);
        // Equal formulas are not enough: the one that stays must not be poison where the other was not.
        let steps_alike = own.step == other.step
            && self.editor[next].opcode == self.editor[twin].opcode
            && self.editor[next].detail == self.editor[twin].detail
            && self.editor.operand(next, 0) == kept
            && self.editor.operand(twin, 0) == gone
            && self.editor.operands(next)[1..] == self.editor.operands(twin)[1..];
        if self.first_value(kept) != self.first_value(gone) || !steps_alike {
            return None;
        }
        let mut flags = self.editor[next].flags & self.editor[twin].flags;
        flags |= if Facts::new(self.editor.function(), self.analyses).is_undefined_if_poison(next)
            && self.dominates(next, twin)
        {
            self.editor[next].flags
        } else {
            Flags::empty()
        };
        self.editor.set_flags(next, flags);
        self.replace(gone, kept);
        let is_beside = self.editor.block_of(next) == self.editor.block_of(twin)
            && self.editor.operands(next)[1..].iter().all(|&step| self.is_invariant(step));
        if is_beside && !self.dominates(next, twin) {
            self.editor.move_inst(next, Position::Before(twin));
        }
        self.dominates(next, twin).then(|| self.replace(twin, next)).or(Some(()))
    }

    fn dominates(&self, above: Inst, below: Inst) -> bool {
        self.analyses.dominators(self.editor).value_dominates(self.editor, above.into(), below)
    }

    pub(super) fn tidy(&mut self) {
        erase_dead(self.editor, std::mem::take(&mut self.replaced));
        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            self.erase_if_idle(phi);
        }
        self.sink_unused_invariants();
    }

    /// Erases a phi whose value only goes round the loop.
    fn erase_if_idle(&mut self, phi: Inst) {
        const MAX_CYCLE: usize = 32;
        if self.editor.is_erased(phi) {
            return;
        }
        let (function, mut cycle, mut visited) = (self.editor.function(), vec![phi], 0);
        while let Some(&inst) = cycle.get(visited) {
            if !function.is_removable(inst) || cycle.len() > MAX_CYCLE {
                return;
            }
            for user in function.users(inst) {
                if !cycle.contains(&user) {
                    cycle.push(user);
                }
            }
            visited += 1;
        }
        // All of it goes: a division that an inner cycle kept would be left dividing by poison.
        let operands: Vec<Value> = cycle.iter().flat_map(|&inst| self.editor.operands(inst)).copied().collect();
        for &inst in &cycle {
            if !self.editor.is_unused(inst) {
                self.editor.replace_uses(inst, self.editor.cx.poison(self.editor[inst].ty));
            }
        }
        erase_dead(self.editor, operands.into_iter().chain(cycle.into_iter().map(Value::from)));
    }

    /// What the preheader computes only for the code after the loop need not be kept in a register throughout.
    fn sink_unused_invariants(&mut self) {
        let &[exit] = &self.loops.exit_blocks(self.editor, self.of)[..] else { return };
        let mut next = self
            .editor
            .previous(self.terminator(self.preheader))
            .filter(|_| self.editor.first_insertion_point(exit).is_some());
        while let Some(inst) = next.filter(|&inst| self.editor[inst].opcode != Opcode::Phi) {
            next = self.editor.previous(inst);
            let (function, dominators) = (self.editor.function(), self.analyses.dominators(self.editor));
            let is_used_after = function.uses(inst).all(|slot| dominators.dominates(exit, function.use_block(slot)));
            // It must not come to be used outside a loop that its operands are in.
            let stays_in_loop =
                self.loops.parent(self.of).is_none_or(|parent| self.loops.innermost(exit) == Some(parent));
            if is_used_after && stays_in_loop && function.may_move(inst) && !function.may_read_memory(inst) {
                sloyd_transform::move_down(self.editor, dominators, inst, exit);
            }
        }
    }
}
