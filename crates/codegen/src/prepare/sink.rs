//! Sinking: an instruction goes down to the one block that uses it, if that runs less often. The step of an induction variable
//! goes down to its first user, so that the old value and the new can share a register.

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Editor, Function, Inst, OpClass, Opcode, Position};

/// So many uses of an instruction are looked at.
const MAX_USES: usize = 8;

pub fn sink(editor: &mut Editor<'_>, analyses: &Analyses) {
    // Where exceptions matter, an operation must raise them where it stands.
    if editor.block_slots() < 2 || editor.function().has_attr(sloyd_ir::AttrKind::StrictFP) {
        return;
    }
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
            if let Some(user) = place_for(function, analyses, inst, block) {
                editor.move_inst(inst, Position::Before(user));
            }
        }
    }
}

/// The instruction before which `inst` had better stand.
fn place_for(function: Function<'_>, analyses: &Analyses, inst: Inst, home: Block) -> Option<Inst> {
    let mut first: Option<Inst> = None;
    let mut is_step = false;
    for (count, used) in function.uses(inst).enumerate() {
        let (mut user, block) = (function.user(used), function.use_block(used));
        if function[user].opcode == Opcode::Phi {
            is_step |= function.operand(inst, 0) == user;
            user = function.terminator(block)?;
        }
        // A comparison is made again at its branch.
        if let Some(branch) =
            function.single_use(user).map(|used| function.user(used)).filter(|_| function[user].opcode.is_compare())
            && function.block_of(branch) != block
        {
            return None;
        }
        match first {
            _ if count == MAX_USES => return None,
            Some(earlier) if function.block_of(earlier) != block => return None,
            Some(earlier) if function.comes_before(earlier, user) => {}
            _ => first = Some(user),
        }
    }
    let first = first?;
    let target = function.block_of(first);
    let is_load = function[inst].opcode == Opcode::Load;
    if target == home {
        return (is_step && !is_load).then_some(first);
    }
    let (loops, frequencies) = (analyses.loops(&function), analyses.frequencies(function));
    let is_next = function.single_predecessor(target) == Some(home);
    let is_same_loop = loops.innermost(target) == loops.innermost(home);
    let is_rarer = frequencies.of(target) < 0.9 * frequencies.of(home);
    // With two operands it would keep more registers live than it frees, on the way.
    let frees_register = function.operands(inst).iter().filter(|operand| !operand.is_const()).count() <= 1;
    match is_load {
        true => function.first_insertion_point(target).filter(|_| is_next && is_same_loop && is_rarer),
        false => (is_same_loop && (is_step || is_rarer && (is_next || frees_register)))
            .then(|| if is_step { Some(first) } else { function.first_insertion_point(target) })?,
    }
}
