//! What is said of source variables must fit them.

use rustc_hash::FxHashMap;

use super::{Checked, require};
use crate::{AttrKind, Context, DebugRecord, Function, Md, NodeKind, expression};

/// A fragment must be a proper part of its variable, where that has a known size.
pub(super) fn check_fragment(cx: &Context, variable: Md, described: Md) -> Checked {
    const ARTIFICIAL: u64 = 1 << 6;
    let Some(described) = cx.node(described).filter(|node| node.fields().len() >= 3) else { return Ok(()) };
    let (Some((offset, length)), Some(variable)) =
        (expression::fragment(&expression::numbers(cx, described)), cx.node(variable))
    else {
        return Ok(());
    };
    // The members of an anonymous union are artificial variables, which share the whole union's storage.
    let is_exempt = cx.as_md_number(variable.get("flags")).is_some_and(|flags| flags & ARTIFICIAL != 0);
    let base = |ty: &&crate::Node| cx.node(ty.get("baseType")).filter(|_| ty.kind == NodeKind::DerivedType);
    let mut types = std::iter::successors(cx.node(variable.get("type")), base).take(cx.node_count());
    let size = types.find_map(|ty| cx.as_md_number(ty.get("size"))).filter(|_| !is_exempt);
    require!(
        size.is_none_or(|size| offset.saturating_add(length) <= size && length != size),
        "a fragment must be a part of its variable, and not all of it"
    );
    Ok(())
}

/// The variable that each numbered parameter of one function is.
#[derive(Default)]
pub(super) struct Parameters(FxHashMap<Md, Md>);

/// For a record whose operands are of the right kinds.
pub(super) fn check_record(
    function: Function<'_>,
    record: &DebugRecord,
    is_inlined: bool,
    parameters: &mut Parameters,
) -> Checked {
    /// The field of a `DILocalVariable` that holds its number as a parameter.
    const ARG: usize = 1;
    let cx = function.cx;
    let Some(described) = cx.node(record.expression) else { return Ok(()) };
    if let Some(number) =
        cx.node(record.variable).and_then(|variable| variable.field(ARG).non_null()).filter(|_| !is_inlined)
    {
        require!(
            *parameters.0.entry(number).or_insert(record.variable) == record.variable,
            "two variables are the same parameter"
        );
    }
    if described.fields().is_empty() {
        return Ok(());
    }
    if expression::operations(&expression::numbers(cx, described))
        .any(|(operation, _)| operation == expression::ENTRY_VALUE)
    {
        let is_allowed = |value: &crate::Value| match value.as_arg() {
            Some(arg) => cx.has_attr(function.header().attrs.param(arg.index()), AttrKind::SwiftAsync),
            None => value.as_const().is_some_and(|constant| cx.is_undef_or_poison(constant)),
        };
        require!(
            function.tracked_values(record.value).iter().all(is_allowed),
            "only a 'swiftasync' argument has an entry value"
        );
    }
    check_fragment(cx, record.variable, record.expression)
}
