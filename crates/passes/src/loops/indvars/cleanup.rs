//! Congruent and dead induction variables go, and what the loop does not need sinks below it.

use rustc_hash::FxHashMap;
use sloyd_analysis::Effects;
use sloyd_analysis::scev::ScevCache;
use sloyd_ir::{Inst, Opcode, Position, Value};
use sloyd_transform::{erase_all_salvaging, erase_dead, move_down};

use super::Rewriter;

/// How many instructions a dead cycle through a phi may have.
const MAX_CYCLE: usize = 32;
/// How much of a preheader is looked at. What sinks may be in the next loop's preheader, and would be moved again and again.
const MAX_SUNK: usize = 64;

impl Rewriter<'_, '_> {
    /// Of two variables that start alike and step alike, one is enough.
    pub(super) fn merge_congruent_variables(&mut self) {
        let mut kept: FxHashMap<_, Vec<Inst>> = FxHashMap::default();
        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            if let Some(value) = self.simplified(phi) {
                self.replace(phi, value);
                continue;
            }
            let (Some(_), Some(next)) = (self.affine_of(phi.into()), self.next_value(phi).as_inst()) else { continue };
            let alike = kept.entry((self.first_value(phi), self.editor.operands(next)[1..].to_vec())).or_default();
            if !alike.iter().any(|&other| self.merge(other, phi)) {
                alike.push(phi);
            }
        }
    }

    /// Equal SCEVs are not enough: the one that stays must not be poison where the other was not.
    fn merge(&mut self, kept: Inst, gone: Inst) -> bool {
        let (Some(next), Some(twin)) = (self.next_value(kept).as_inst(), self.next_value(gone).as_inst()) else {
            return false;
        };
        let steps_alike = self.editor[next].opcode == self.editor[twin].opcode
            && self.editor[next].detail == self.editor[twin].detail
            && self.editor.operand(next, 0) == kept
            && self.editor.operand(twin, 0) == gone
            && self.editor.operands(next)[1..] == self.editor.operands(twin)[1..];
        if !steps_alike {
            return false;
        }
        let shared = self.editor[next].flags & self.editor[twin].flags;
        if shared != self.editor[next].flags
            && !(self.dominates(next, twin) && self.facts().is_undefined_if_poison(next))
        {
            self.editor.set_flags(next, shared);
            // What rests on the flags is not true of the other variable's users.
            *self.cache = ScevCache::default();
        }
        self.replace(gone, kept);
        let is_beside = self.editor.block_of(next) == self.editor.block_of(twin)
            && self.editor.operands(next)[1..].iter().all(|&step| self.is_invariant(step));
        if is_beside && !self.dominates(next, twin) {
            self.editor.move_inst(next, Position::Before(twin));
        }
        if self.dominates(next, twin) {
            self.replace(twin, next);
        }
        true
    }

    pub(super) fn clean_up(&mut self) {
        erase_dead(self.editor, std::mem::take(&mut self.maybe_dead));

        for phi in self.editor.phis(self.header).collect::<Vec<_>>() {
            self.erase_if_dead(phi);
        }
        self.sink_unused_invariants();
    }

    /// Erases a phi whose value only goes round the loop.
    fn erase_if_dead(&mut self, phi: Inst) {
        let Some(cycle) = self.dead_cycle(phi) else { return };
        let operands: Vec<Value> = cycle.iter().flat_map(|&inst| self.editor.operands(inst)).copied().collect();
        erase_all_salvaging(self.editor, &cycle);
        erase_dead(self.editor, operands);
    }

    /// A phi and all that depends on it, breadth first, if none of that has an effect.
    fn dead_cycle(&self, phi: Inst) -> Option<Vec<Inst>> {
        if self.editor.is_erased(phi) {
            return None;
        }
        let function = self.editor.function();
        let mut cycle = vec![phi];
        let mut visited = 0;
        while let Some(&inst) = cycle.get(visited) {
            for user in function.users(inst) {
                if cycle.contains(&user) {
                    continue;
                }
                if !function.is_removable(user) || cycle.len() == MAX_CYCLE {
                    return None;
                }
                cycle.push(user);
            }
            visited += 1;
        }
        Some(cycle)
    }

    /// What the preheader computes only for the code after the loop need not be kept in a register throughout.
    fn sink_unused_invariants(&mut self) {
        let [exit] = self.exit_blocks[..] else { return };
        // It must not come to be used outside a loop that its operands are in.
        let stays_in_loop = self.loops.parent(self.of).is_none_or(|parent| self.loops.innermost(exit) == Some(parent));
        if !stays_in_loop || self.editor.first_insertion_point(exit).is_none() {
            return;
        }
        let mut next = self.editor.previous(self.preheader_end());
        for _ in 0..MAX_SUNK {
            let Some(inst) = next.filter(|&inst| self.editor[inst].opcode != Opcode::Phi) else { return };
            next = self.editor.previous(inst);
            let function = self.editor.function();
            if function.may_move(inst)
                && !function.may_read_memory(inst)
                && function.uses(inst).all(|slot| self.dominators.dominates(exit, function.use_block(slot)))
            {
                move_down(self.editor, self.dominators, inst, exit);
            }
        }
    }
}
