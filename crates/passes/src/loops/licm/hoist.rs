//! Hoisting: an instruction with invariant operands moves to the preheader, if it is guaranteed to execute or can be
//! speculated. A load must also have no clobber in the loop, by MemorySSA.
//!
//! ```text
//! loop: p[i] = a * b     =>     t = a * b; loop: p[i] = t
//! ```

use std::cell::OnceCell;

use sloyd_analysis::cfg::terminator_of;
use sloyd_analysis::{Effects, MemoryLocation, MemorySsa, without_domains};
use sloyd_ir::{Editor, Function, Inst, MdKind, ModRef, Opcode, Position, Value};
use sloyd_transform::{may_speculate, speculate, without_line};

use super::live_arguments::is_safe_load_at;
use super::{CurrentLoop, MAX_ACCESSES};

impl CurrentLoop<'_> {
    /// Gives the number of instructions that were moved.
    pub(super) fn hoist(&self, editor: &mut Editor<'_>, memory: &mut OnceCell<MemorySsa>, speculates: bool) -> usize {
        let end = terminator_of(editor, self.preheader);
        let mut hoisted = 0;
        for block in self.own_blocks() {
            let mut next = editor.first_non_phi(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let function = editor.function();
                if !self.has_invariant_operands(function, inst) {
                    hoisted += usize::from(speculates && self.reassociate(editor, inst));
                    continue;
                }
                if !function.may_move(inst) {
                    continue;
                }
                let is_guaranteed = self.is_guaranteed_to_execute(function, inst);
                let is_harmless = || may_speculate(function, inst) || is_safe_load_at(function, inst, self.preheader);
                if !(is_guaranteed || speculates && is_harmless()) || !self.reads_the_same(function, memory, inst) {
                    continue;
                }
                if is_guaranteed {
                    self.move_to_preheader(editor, inst);
                } else {
                    speculate(editor, inst, end);
                }
                if let Some(memory) = memory.get_mut() {
                    memory.place(editor, inst);
                }
                hoisted += 1;
            }
        }
        hoisted
    }

    /// Moves out each store of an invariant that comes before all that the loop does with its location. It outdates
    /// MemorySSA. Gives their number.
    pub(super) fn hoist_stores(&self, editor: &mut Editor<'_>) -> usize {
        if self.accesses.len() > MAX_ACCESSES {
            return 0;
        }
        let mut hoisted = 0;
        for &store in &self.writers {
            if self.may_hoist_store(editor.function(), store) {
                self.move_to_preheader(editor, store);
                hoisted += 1;
            }
        }
        hoisted
    }

    fn may_hoist_store(&self, function: Function<'_>, store: Inst) -> bool {
        if function[store].opcode != Opcode::Store
            || !function.is_unordered(store)
            || !self.has_invariant_operands(function, store)
            || !self.is_guaranteed_to_execute(function, store)
        {
            return false;
        }
        let Some(location) = MemoryLocation::of(function, store) else { return false };
        let location = location.outside_scopes(function.cx, &self.declared_scopes);
        let aliases = self.aliases(function);
        let is_later = |inst: Inst| {
            let (first, second) = (function.block_of(store), function.block_of(inst));
            if first == second { function.comes_before(store, inst) } else { self.dominators.dominates(first, second) }
        };
        self.accesses.iter().all(|&other| {
            other == store
                || match aliases.mod_ref(other, &location) {
                    ModRef::None => true,
                    ModRef::Read => is_later(other),
                    _ => false,
                }
        })
    }

    /// For an instruction that runs whenever the loop is entered.
    fn move_to_preheader(&self, editor: &mut Editor<'_>, inst: Inst) {
        editor.move_inst(inst, Position::Before(terminator_of(editor, self.preheader)));
        editor.set_location(inst, without_line(editor.cx, editor.location(inst)));
        self.leave_scopes(editor, inst);
    }

    fn has_invariant_operands(&self, function: Function<'_>, inst: Inst) -> bool {
        function.operands(inst).iter().all(|&operand: &Value| {
            self.is_invariant(function, operand)
                && (operand.as_meta().is_none() || function.operand_md(operand).is_some())
        })
    }

    /// Whether an instruction reads in each iteration what it would read in the preheader.
    fn reads_the_same(&self, function: Function<'_>, memory: &OnceCell<MemorySsa>, inst: Inst) -> bool {
        let aliases = self.aliases(function);
        if !function.may_read_memory(inst)
            || self.writers.is_empty()
            || function[inst].opcode == Opcode::Load && aliases.is_invariant_load(inst)
        {
            return true;
        }
        let memory = self.memory_ssa(function, memory);
        memory.at_end(self.preheader).is_some_and(|on_entry| memory.reads_same_in(aliases, on_entry, inst))
    }

    /// Takes off an instruction that has left the loop the alias scopes that are declared in it.
    fn leave_scopes(&self, editor: &mut Editor<'_>, inst: Inst) {
        for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            if let Some(list) = editor.attachment(inst, kind) {
                editor.set_attachment(inst, kind, without_domains(editor.cx, list, &self.declared_scopes));
            }
        }
    }
}
