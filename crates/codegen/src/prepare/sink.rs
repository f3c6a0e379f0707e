//! Sinking: an instruction goes down to the one block that uses it, if that runs less often, and the [step](steps) of an
//! induction variable to its latch.

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Editor, Function, Inst, OpClass, Opcode, Position};

use super::steps;

/// So many uses of an instruction are looked at.
const MAX_USES: usize = 8;

pub fn sink(editor: &mut Editor<'_>, analyses: &Analyses) {
    // Where exceptions matter, an operation must raise them where it stands.
    if editor.block_slots() < 2 || editor.function().has_attr(sloyd_ir::AttrKind::StrictFP) {
        return;
    }
    let mut found_steps = Vec::new();
    for &block in analyses.dominators(editor).reverse_postorder().iter().rev() {
        let mut next = editor.terminator(block).and_then(|last| editor.previous(last));
        // Whether nothing from here to the end of the block writes to memory.
        let mut is_quiet = editor.terminator(block).is_some_and(|last| !editor[last].opcode.is_call());
        while let Some(inst) = next {
            next = editor.previous(inst);
            let (function, opcode) = (editor.function(), editor[inst].opcode);
            let is_load = opcode == Opcode::Load && function.is_simple_access(inst);
            let is_pure = matches!(opcode.class(), OpClass::IntBinary | OpClass::FloatBinary | OpClass::Cast)
                || matches!(opcode, Opcode::GetElementPtr | Opcode::Select);
            if !(is_pure || is_load && is_quiet) {
                is_quiet &= !matches!(
                    opcode,
                    Opcode::Call
                        | Opcode::Store
                        | Opcode::Load
                        | Opcode::Fence
                        | Opcode::CmpXchg
                        | Opcode::AtomicRmw
                        | Opcode::VaArg
                ) || is_load;
                continue;
            }
            let is_step = steps::is_step(function, inst);
            if let Some(user) = place_for(function, analyses, inst, is_step) {
                editor.move_inst(inst, Position::Before(user));
            }
            if is_step {
                found_steps.push(inst);
            }
        }
    }
    for step in found_steps {
        steps::place(editor, step);
    }
}

/// The instruction in another block before which `inst` had better stand.
fn place_for(function: Function<'_>, analyses: &Analyses, inst: Inst, is_step: bool) -> Option<Inst> {
    let (home, mut target) = (function.block_of(inst), None::<Block>);
    for (count, used) in function.uses(inst).enumerate() {
        let (user, block) = (function.user(used), function.use_block(used));
        if count == MAX_USES || block == home || *target.get_or_insert(block) != block {
            return None;
        }
        // A comparison is made again at its branch.
        if let Some(branch) =
            function.single_use(user).map(|used| function.user(used)).filter(|_| function[user].opcode.is_compare())
            && function.block_of(branch) != block
        {
            return None;
        }
    }
    let target = target?;
    let (loops, frequencies) = (analyses.loops(&function), analyses.frequencies(function));
    if loops.innermost(target) != loops.innermost(home) {
        return None;
    }
    let is_next = function.single_predecessor(target) == Some(home);
    let is_rarer = frequencies.of(target) < 0.9 * frequencies.of(home);
    // With two operands it would keep more registers live than it frees, on the way.
    let frees_register = function[inst].opcode != Opcode::Load
        && function.operands(inst).iter().filter(|operand| !operand.is_const()).count() <= 1;
    if is_step || is_rarer && (is_next || frees_register) { function.first_insertion_point(target) } else { None }
}
