//! A variable that lived in a slot is described, once the slot is gone, by each value that it takes.

use sloyd_ir::{Context, DebugRecord, Editor, Inst, Md, Position, RecordKind, Type, Value, expression};
use smallvec::SmallVec;

use crate::without_line;

pub(super) struct Variable {
    variable: Md,
    expression: Md,
    location: Md,
    /// Whether the slot's value is all that the expression needs. If not, the variable's value becomes unknown.
    is_whole: bool,
}

pub(super) type Variables = SmallVec<[Variable; 1]>;

/// Removes the records that place variables in the slot.
pub(super) fn take_variables(editor: &mut Editor<'_>, alloca: Inst, ty: Type) -> Variables {
    let cx = editor.cx;
    let mut variables = Variables::new();
    let mut records: SmallVec<[_; 2]> = editor.records_of(alloca.into()).collect();
    records.sort_unstable();
    records.dedup();
    for id in records {
        let DebugRecord { kind, variable, expression, location, .. } = *editor.record(id);
        if kind == RecordKind::Declare {
            let numbers = cx.node(expression).map(|node| expression::numbers(cx, node)).unwrap_or_default();
            let bits = cx.alloc_size(ty).map_or(0, |size| size.min.saturating_mul(8));
            let is_whole = match numbers[..] {
                [] => variable_bits(cx, variable).is_none_or(|needed| needed <= bits),
                [expression::FRAGMENT, _, needed] => needed <= bits,
                _ => numbers[..] == [expression::DEREF],
            };
            // The declaration's line is not that of the assignments, but its scope is needed.
            variables.push(Variable { variable, expression, location: without_line(cx, location), is_whole });
            editor.erase_record(id);
        }
    }
    variables
}

pub fn variable_bits(cx: &Context, variable: Md) -> Option<u64> {
    const MAX_TYPEDEFS: usize = 64;
    let types = std::iter::successors(cx.node(cx.node(variable)?.get("type")), |ty| cx.node(ty.get("baseType")));
    types.take(MAX_TYPEDEFS).find_map(|ty| cx.as_md_number(ty.get("size")))
}

#[inline]
pub(super) fn describe(editor: &mut Editor<'_>, variables: &[Variable], value: Value, at: Position) {
    for &Variable { variable, expression, location, is_whole } in variables {
        let tracked = editor.track(if is_whole { value } else { editor.cx.poison(editor.type_of(value)).into() });
        editor.insert_record(at, DebugRecord::new(RecordKind::Value, tracked, variable, expression, location));
    }
}

pub(super) fn describe_phi(editor: &mut Editor<'_>, variables: &[Variable], phi: Inst) {
    if !variables.is_empty()
        && let Some(last_leader) =
            editor.first_insertion_point(editor.block_of(phi)).and_then(|first| editor.previous(first))
    {
        describe(editor, variables, phi.into(), Position::After(last_leader));
    }
}
