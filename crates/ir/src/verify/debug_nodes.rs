//! What the fields of each debug-information node may refer to.

use super::{Checked, require};
use crate::NodeKind::{self, *};
use crate::{Context, FieldType, Md, Node, expression};

const DEFINITION: u64 = 8;

fn is_variable(kind: NodeKind) -> bool {
    matches!(kind, LocalVariable | GlobalVariable)
}

/// Whether a field of a node of kind `owner` may refer to `target`, which is not null.
fn may_refer(cx: &Context, owner: NodeKind, field: &str, target: Md) -> bool {
    let Some(node) = cx.node(target) else {
        // Constants and strings stand only where a field is for arbitrary data.
        return matches!(
            field,
            "value"
                | "extraData"
                | "size"
                | "offset"
                | "count"
                | "lowerBound"
                | "upperBound"
                | "stride"
                | "bias"
                | "rank"
                | "bitStride"
        );
    };
    let kind = node.kind;
    let all = |accept: fn(NodeKind) -> bool| {
        kind == Tuple && node.fields().iter().all(|&item| cx.node_kind(item).is_some_and(accept))
    };
    match field {
        "scope" if matches!(owner, Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label) => {
            kind.is_local_scope()
        }
        "scope" => kind.is_scope() || owner == Module,
        "inlinedAt" => kind == Location,
        "file" => kind == File || owner == Module,
        "type" if owner == Subprogram => kind == SubroutineType,
        "type" if owner == LocalVariable => kind.is_type() && kind != SubroutineType,
        "type" | "baseType" | "vtableHolder" | "containingType" => kind.is_type(),
        "unit" => kind == CompileUnit,
        "declaration" if owner == Subprogram => kind == Subprogram && number(cx, node, "spFlags") & DEFINITION == 0,
        "var" => kind == GlobalVariable,
        "expr" => kind == Expression,
        "count" | "lowerBound" | "upperBound" | "stride" | "bias" => {
            is_variable(kind) || matches!(kind, Expression | DerivedType)
        }
        "types" => {
            kind == Tuple
                && node.fields().iter().all(|&item| item.is_null() || cx.node_kind(item).is_some_and(NodeKind::is_type))
        }
        "elements" => kind == Tuple && !node.fields().contains(&Md::NULL),
        "templateParams" => all(|kind| matches!(kind, TemplateType | TemplateValue)),
        "thrownTypes" => all(NodeKind::is_type),
        "retainedNodes" => all(|kind| {
            matches!(kind, LocalVariable | Label | ImportedEntity | GlobalVariableExpression) || kind.is_type()
        }),
        "retainedTypes" => all(|kind| kind.is_type() || kind == Subprogram),
        "enums" => all(|kind| kind == CompositeType),
        "globals" => all(|kind| kind == GlobalVariableExpression),
        "imports" => all(|kind| kind == ImportedEntity),
        "macros" | "nodes" => all(|kind| matches!(kind, Macro | MacroFile)),
        _ => true,
    }
}

fn number(cx: &Context, node: &Node, field: &str) -> u64 {
    cx.as_md_number(node.get(field)).unwrap_or(0)
}

/// An enumeration, a subrange, an integer, a character or a boolean.
fn is_ordinal(cx: &Context, ty: &Node) -> bool {
    const ENUMERATION: u64 = 0x04;
    match ty.kind {
        CompositeType => number(cx, ty, "tag") == ENUMERATION,
        BasicType => matches!(number(cx, ty, "encoding"), 0x02 | 0x05..=0x08),
        kind => kind == SubrangeType,
    }
}

#[inline]
pub(super) fn check(cx: &Context, node: &Node) -> Checked {
    match (node.kind, node.fields()) {
        (Tuple, _) => Ok(()),
        // Most nodes are locations, so those skip the table.
        (Location, &[_, _, scope, ref rest @ ..])
            if cx.node_kind(scope).is_some_and(NodeKind::is_local_scope)
                && rest.first().is_none_or(|&call| call.is_null() || cx.node_kind(call) == Some(Location)) =>
        {
            Ok(())
        }
        _ => check_fields(cx, node),
    }
}

fn check_fields(cx: &Context, node: &Node) -> Checked {
    let kind = node.kind;
    for (field, &target) in kind.fields().iter().zip(node.fields()) {
        let is_reference = matches!(field.ty, FieldType::Ref | FieldType::Bound | FieldType::Size)
            && !target.is_null()
            && cx.as_md_number(target).is_none();
        require!(
            !is_reference || may_refer(cx, kind, field.name, target),
            "the '{}' of this '!{kind}' is the wrong kind of metadata",
            field.name
        );
    }
    let has = |field: &str| !node.get(field).is_null();
    let tag = || number(cx, node, "tag");
    match kind {
        Expression => {
            require!(expression::is_valid(&expression::numbers(cx, node)), "this '!DIExpression' is malformed")
        }
        Subrange | GenericSubrange => {
            require!(!has("count") || !has("upperBound"), "a subrange has a count or an upper bound, not both");
            require!(
                kind == Subrange || has("lowerBound") && has("stride"),
                "a generic subrange needs a lower bound and a stride"
            );
        }
        DerivedType => {
            const SET: u64 = 0x20;
            require!(
                !has("dwarfAddressSpace") || matches!(tag(), 0x0f | 0x10 | 0x42),
                "only a pointer or reference has an address space"
            );
            require!(
                tag() != SET || cx.node(node.get("baseType")).is_none_or(|base| is_ordinal(cx, base)),
                "a set's members must be of an ordinal type"
            );
        }
        GlobalVariableExpression => super::debug_variables::check_fragment(cx, node.get("var"), node.get("expr"))?,
        CompositeType => {
            const ARRAY: u64 = 0x01;
            const VARIANT_PART: u64 = 0x33;
            const VECTOR: u64 = 1 << 11;
            const BOTH_WAYS: u64 = 3 << 22;
            require!(
                number(cx, node, "flags") & BOTH_WAYS != BOTH_WAYS,
                "a type is passed by value or by reference, not both"
            );
            let is_array_like = ["dataLocation", "associated", "allocated", "rank"].into_iter().any(has);
            require!(
                if tag() == ARRAY { has("baseType") } else { !is_array_like },
                "an array needs a base type, and only an array has these fields"
            );
            require!(!has("discriminator") || tag() == VARIANT_PART, "only a variant part has a discriminator");
            let is_one_range =
                || matches!(cx.md_fields(node.get("elements")), &[only] if cx.node_kind(only) == Some(Subrange));
            require!(number(cx, node, "flags") & VECTOR == 0 || is_one_range(), "a vector needs one subrange");
        }
        Subprogram => {
            let is_definition = number(cx, node, "spFlags") & DEFINITION != 0;
            require!(has("unit") == is_definition, "a subprogram has a unit exactly if it is a definition");
            require!(is_definition || !has("declaration"), "only a definition refers to a declaration");
            require!(has("file") || !has("line"), "a line needs a file");
            // Types with one identifier are merged across units, and a definition belongs to one unit.
            let is_shared = |scope: &Node| scope.kind == CompositeType && !scope.get("identifier").is_null();
            require!(
                !is_definition || has("declaration") || !cx.node(node.get("scope")).is_some_and(is_shared),
                "a definition inside a type with an identifier needs a declaration"
            );
        }
        File => {
            let digits = [0, 32, 40, 64].get(number(cx, node, "checksumkind") as usize).copied();
            let checksum = cx.md_string(node.get("checksum")).unwrap_or_default();
            require!(
                digits == Some(checksum.len()) && checksum.iter().all(u8::is_ascii_hexdigit),
                "this checksum is malformed"
            );
        }
        GlobalVariable => require!(has("type") || has("isDefinition"), "a global variable's definition needs a type"),
        _ => {}
    }
    if matches!(kind, CompositeType | SubroutineType | Subprogram) {
        const BOTH_REFERENCES: u64 = 3 << 13;
        require!(
            number(cx, node, "flags") & BOTH_REFERENCES != BOTH_REFERENCES,
            "a reference is to an lvalue or an rvalue, not both"
        );
    }
    Ok(())
}
