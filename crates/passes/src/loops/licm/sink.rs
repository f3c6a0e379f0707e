//! Sinking: an instruction whose only users are the LCSSA phis by which it leaves the loop is computed in their place.
//!
//! ```text
//! loop: t = i * i; exit: use(t)     =>     loop: ; exit: use(i * i)
//! ```

use sloyd_analysis::Effects;
use sloyd_ir::{Block, Editor, Function, Inst, Md, Opcode, Position, Value};

use super::{CurrentLoop, MAX_ACCESSES};

impl CurrentLoop<'_> {
    /// Gives the number of instructions that left the loop.
    pub(super) fn sink(&self, editor: &mut Editor<'_>) -> usize {
        let mut sunk = 0;
        for block in self.own_blocks().rev() {
            let mut next = editor.last_inst(block);
            while let Some(inst) = next {
                next = editor.previous(inst);
                let is_dead_phi = editor[inst].opcode == Opcode::Phi && editor.is_unused(inst);
                if !is_dead_phi && !self.may_sink(editor.function(), inst) {
                    continue;
                }
                while let Some(phi) = editor.uses(inst).next().map(|slot| editor.user(slot)) {
                    let copy = self.copy_to_exit(editor, inst, editor.block_of(phi));
                    editor.replace(phi, copy);
                }
                sloyd_transform::erase_salvaging(editor, inst);
                sunk += 1;
            }
        }
        sunk
    }

    fn may_sink(&self, function: Function<'_>, inst: Inst) -> bool {
        let is_exit_phi = |user: Inst| {
            function[user].opcode == Opcode::Phi
                && !self.loops.contains(self.of, function.block_of(user))
                && function.incoming(user).all(|(value, from)| value == inst && self.loops.contains(self.of, from))
                && function.first_insertion_point(function.block_of(user)).is_some()
        };
        let may_pass_phi =
            |&operand: &Value| operand.as_meta().is_none() && !function.cx.is_token_like(function.type_of(operand));
        // Two copies of a `freeze` could choose differently.
        let must_be_one = function[inst].opcode == Opcode::Freeze && function.uses(inst).nth(1).is_some();
        function.users(inst).all(is_exit_phi)
            && function.may_move(inst)
            && !must_be_one
            && function.operands(inst).iter().all(may_pass_phi)
            && (!function.may_read_memory(inst) || self.input_survives(function, inst))
    }

    /// Whether what an instruction reads is still there, unchanged, when the loop is left.
    fn input_survives(&self, function: Function<'_>, reader: Inst) -> bool {
        let aliases = self.aliases(function);
        let is_invariant = function[reader].opcode == Opcode::Load && aliases.is_invariant_load(reader);
        // Memory that never changes can still be freed.
        let spares_it = |&writer: &Inst| {
            is_invariant && function.is_simple_access(writer) || !aliases.may_overwrite_input(writer, reader)
        };
        self.writers.len() <= MAX_ACCESSES && self.writers.iter().all(spares_it)
    }

    fn copy_to_exit(&self, editor: &mut Editor<'_>, inst: Inst, exit: Block) -> Inst {
        let copy = editor.duplicate(inst, Position::Before(editor.first_insertion_point(exit).expect("it has room")));
        editor.set_name_after(copy, inst, ".le");
        self.close_operands(editor, copy);
        copy
    }

    /// Lets an instruction in an exit block take the values of the loop through LCSSA phis.
    pub(super) fn close_operands(&self, editor: &mut Editor<'_>, inst: Inst) {
        let exit = editor.block_of(inst);
        for index in 0..editor.operands(inst).len() {
            let operand = editor.operand(inst, index);
            if !self.is_invariant(editor.function(), operand) {
                let incoming: Vec<_> = editor.predecessors(exit).map(|from| (operand, from)).collect();
                editor.build_at(Position::Start(exit), Md::NULL);
                let phi = editor.phi(editor.type_of(operand), &incoming);
                editor.set_name_after(phi, operand, ".lcssa");
                editor.set_operand(inst, index, phi);
            }
        }
    }
}
