//! Changes that several passes make in the same way.

mod bytes;
mod cases;
mod copy;
mod edges;
mod flow;
mod loop_hints;
mod motion;
mod shape;
mod ssa;

use sloyd_analysis::Effects;
use sloyd_ir::{Editor, Inst, Value};

pub(crate) use bytes::*;
pub(crate) use cases::*;
pub(crate) use copy::*;
pub(crate) use edges::{can_split, split_predecessors};
pub(crate) use flow::*;
pub(crate) use loop_hints::*;
pub(crate) use motion::*;
pub(crate) use shape::*;
pub(crate) use sloyd_combine::fold_with;
pub(crate) use ssa::SsaUpdater;

/// Erases those of these values that are unused instructions with no effect, and then what only they used.
pub(crate) fn erase_dead(editor: &mut Editor<'_>, values: impl IntoIterator<Item = Value>) -> usize {
    let (mut pending, mut erased): (Vec<Inst>, _) = (values.into_iter().filter_map(Value::as_inst).collect(), 0);
    while let Some(inst) = pending.pop() {
        if !editor.is_erased(inst) && editor.is_unused(inst) && editor.function().is_removable(inst) {
            pending.extend(editor.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            sloyd_combine::erase_salvaging(editor, inst);
            erased += 1;
        }
    }
    erased
}
