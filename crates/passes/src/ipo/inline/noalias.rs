//! What `noalias` parameters promised, kept as alias scopes on the inlined code.
//!
//! Each parameter gets a scope, declared where the call stood. An access that is based on such parameters alone is in
//! their scopes, and one that cannot be based on a parameter is `!noalias` with its scope.

use sloyd_analysis::{Pointers, is_identified_object};
use sloyd_ir::{Editor, Inst, Intrinsic, Md, MdKind, Tracked, Type, Value};
use sloyd_transform::NoaliasSummary;
use smallvec::SmallVec;

use super::copy::Copier;

/// Declares a scope at the builder's position for each parameter that gains by one. Gives them with their bits.
pub fn declare_scopes(
    editor: &mut Editor<'_>,
    summary: &NoaliasSummary,
    arguments: &[Value],
) -> SmallVec<[(u32, Md); 4]> {
    let cx = editor.cx;
    let mut scopes = SmallVec::new();
    let mut domain = None;
    for (position, parameter) in summary.parameters.iter().enumerate() {
        // Alias analysis tells the caller's own objects apart unaided.
        let object = editor.function().underlying_object(arguments[parameter.index()]);
        if summary.useful & 1 << position == 0 || !object.is_const() && is_identified_object(editor.function(), object)
        {
            continue;
        }
        let domain = *domain.get_or_insert_with(|| cx.self_referential_tuple(&[]));
        let scope = cx.self_referential_tuple(&[domain]);
        declare(editor, scope);
        scopes.push((1 << position, scope));
    }
    scopes
}

pub fn declare(editor: &mut Editor<'_>, scope: Md) {
    let list = editor.add_meta_operand(Tracked::Md(editor.cx.tuple(&[scope])));
    editor.call_intrinsic(Intrinsic::ExperimentalNoaliasScopeDecl, Type::VOID, &[list]);
}

pub fn mark_accesses(editor: &mut Editor<'_>, summary: &NoaliasSummary, scopes: &[(u32, Md)], copier: &Copier<'_>) {
    let declared = scopes.iter().fold(0, |all, &(bit, _)| all | bit);
    for access in &summary.accesses {
        let Some(copy) = copier.value(access.inst.into()).as_inst() else { continue };
        // An `!alias.scope` must name all that the access may be based on.
        if access.based_on & !declared == 0 {
            add_scopes(editor, copy, MdKind::ALIAS_SCOPE, scopes, access.based_on);
        }
        add_scopes(editor, copy, MdKind::NOALIAS, scopes, access.apart_from);
    }
}

fn add_scopes(editor: &mut Editor<'_>, inst: Inst, kind: MdKind, scopes: &[(u32, Md)], chosen: u32) {
    let old = editor.attachment(inst, kind).map_or(&[][..], |list| editor.cx.md_fields(list));
    let mut list: SmallVec<[Md; 8]> = old.into();
    list.extend(scopes.iter().filter(|&&(bit, _)| chosen & bit != 0).map(|&(_, scope)| scope));
    if list.len() > old.len() {
        editor.set_attachment(inst, kind, editor.cx.tuple(&list));
    }
}
