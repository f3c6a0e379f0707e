//! Erasing instructions that nothing needs any more.

use sloyd_analysis::Effects;
use sloyd_ir::{Editor, Inst, Value};

/// Erases those of these values that are unused instructions with no effect, and then what only they used.
pub fn erase_dead(editor: &mut Editor<'_>, values: impl IntoIterator<Item = Value>) -> usize {
    let mut pending: Vec<Inst> = values.into_iter().filter_map(Value::as_inst).collect();
    let mut erased = 0;
    while let Some(inst) = pending.pop() {
        if !editor.is_erased(inst) && editor.is_unused(inst) && editor.function().is_removable(inst) {
            pending.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            crate::erase_salvaging(editor, inst);
            erased += 1;
        }
    }
    erased
}
