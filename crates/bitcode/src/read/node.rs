//! One metadata node. Its fields take the form that the same node has when it is read from text.

use sloyd_ir::{Context, FieldType, Int, Md, Node, NodeKind, Presence, expression};
use smallvec::SmallVec;

use super::Result;
use super::metadata::Scope;
use super::record::{Record, decode_width, decode_words};
use crate::codes::metadata;
use crate::nodes::{self, EXPRESSION_VERSION, LANGUAGE_NAME, Layout, PTR_AUTH_WIDTHS, SIGNED_CONSTANT, Slot};

type Fields = SmallVec<[Md; 32]>;

const TOO_OLD: &str = "this debug information is from before LLVM 15";

/// The nodes that `scope` names are not in the context yet.
pub(super) fn read(cx: &Context, scope: Scope<'_>, mut record: Record<'_>) -> Result<Node> {
    if let Some(layout) = nodes::with_code(record.code) {
        return specialized(cx, scope, layout, record);
    }
    if record.code == metadata::EXPRESSION {
        let header = Some(record.next()?).filter(|header| header & !1 == EXPRESSION_VERSION).ok_or(TOO_OLD)?;
        let numbers: Fields = record.fields.iter().map(|&number| cx.md_number(number)).collect();
        return Ok(Node::new(NodeKind::Expression, header & 1 != 0, &numbers));
    }
    Ok(Node::new(NodeKind::Tuple, record.code == metadata::DISTINCT_TUPLE, &operands(scope, record.fields)?))
}

fn operands(scope: Scope<'_>, fields: &[u64]) -> Result<Fields> {
    fields.iter().map(|&field| scope.optional(field)).collect()
}

fn specialized(cx: &Context, scope: Scope<'_>, layout: &Layout, mut record: Record<'_>) -> Result<Node> {
    let (kind, schema, header) = (layout.kind, layout.kind.fields(), record.next()?);
    let number = |number: u64, default: u64| if number == default { Md::NULL } else { cx.md_number(number) };
    let (mut all, mut width) = ([Md::NULL; 32], 1);
    let values = &mut all[..schema.len()];
    layout.flag.into_iter().for_each(|index| values[index] = number(header >> 1 & 1, 0));
    for &(slot, index) in &layout.slots {
        let whole = record.fields;
        let Some(field) = record.optional() else { break };
        values[index] = match slot {
            Slot::Unused => continue,
            Slot::Number(default) => number(within(schema[index].ty, field)?, default),
            Slot::Optional(absent) if field == absent => Md::NULL,
            Slot::Optional(_) => cx.md_number(within(schema[index].ty, field)?),
            Slot::Successor if field == 0 => Md::NULL,
            Slot::Successor => cx.md_number(within(schema[index].ty, field - 1)?),
            Slot::Id => scope.get(field)?,
            Slot::Ref if matches!(schema[index].ty, FieldType::Ref) => scope.optional(field)?,
            Slot::Ref | Slot::Text | Slot::TrailingText => {
                text(cx, scope.optional(field)?, matches!(slot, Slot::Text))?
            }
            Slot::Bound if matches!(kind, NodeKind::SubrangeType | NodeKind::GenericSubrange) => {
                scope.optional(field)?
            }
            Slot::Bound => {
                let bound = scope.optional(field)?;
                cx.md_int(bound).and_then(|bound| bound.to_i64()).map_or(bound, |bound| cx.md_number(bound as u64))
            }
            Slot::Size if header & layout.size_version() == 0 => number(field, 0),
            Slot::Size => {
                let size = scope.optional(field)?;
                cx.md_int(size).and_then(|size| size.to_u64()).map_or(size, |size| number(size, 0))
            }
            Slot::PtrAuth => {
                unpack_ptr_auth(cx, field, &mut values[index..]);
                continue;
            }
            Slot::Language => {
                let index = index + usize::from(field >= LANGUAGE_NAME);
                values[index] = number(within(schema[index].ty, field & 0xffff)?, 0);
                continue;
            }
            Slot::Width => {
                width = decode_width(field)?;
                continue;
            }
            Slot::Words => cx.int(decode_words(width, whole)).into(),
            Slot::WideInt => {
                const SIGNED_FIXED: u64 = 0x0d;
                let value = decode_words(decode_width(field & 0xffff_ffff)?, record.take(field >> 32)?);
                let encoding = kind.field_index("encoding").and_then(|index| cx.as_md_number(values[index]));
                if value.is_zero() { Md::NULL } else { wide(cx, value, encoding == Some(SIGNED_FIXED))? }
            }
            Slot::Operands => cx.tuple(&operands(scope, whole)?),
        };
    }
    complete(cx, layout, header, values)?;
    Ok(Node::new(kind, header & 1 != 0 || kind == NodeKind::CompileUnit, values))
}

#[inline]
fn within(ty: FieldType, number: u64) -> Result<u64> {
    let number = match ty {
        FieldType::Bool => (number != 0).into(),
        // Some are stored with their sign extended.
        FieldType::Named(_) | FieldType::Flags(_) => number & 0xffff_ffff,
        _ => number,
    };
    if ty.holds(number) { Ok(number) } else { Err("a field of a node is too large".into()) }
}

/// A field holds a signed number, so an unsigned one may need another bit.
fn wide(cx: &Context, value: Int, is_signed: bool) -> Result<Md> {
    let is_large = value.is_negative() && !is_signed;
    Ok(cx.int(if is_large { value.zext(decode_width(u64::from(value.width()) + 1)?) } else { value }).into())
}

fn text(cx: &Context, md: Md, empty_is_null: bool) -> Result<Md> {
    match cx.md_string(md) {
        Some([]) if empty_is_null => Ok(Md::NULL),
        None if !md.is_null() => Err("a field of a node must be a string".into()),
        _ => Ok(md),
    }
}

/// With a key, the booleans among these fields are always present.
fn unpack_ptr_auth(cx: &Context, mut packed: u64, values: &mut [Md]) {
    if packed & 0xf == 0 {
        return;
    }
    for (value, width) in values.iter_mut().zip(PTR_AUTH_WIDTHS) {
        let number = packed & ((1 << width) - 1);
        *value = if number == 0 && width > 1 { Md::NULL } else { cx.md_number(number) };
        packed >>= width;
    }
}

/// Rules that tie one field to another.
fn complete(cx: &Context, layout: &Layout, header: u64, values: &mut [Md]) -> Result<()> {
    let kind = layout.kind;
    let has_sizes = || layout.slots.iter().any(|(slot, _)| matches!(slot, Slot::Size));
    let missing = layout.version & !header;
    if missing != 0 && !(missing == layout.size_version() && has_sizes()) {
        return Err(TOO_OLD.into());
    }
    if kind.fields().iter().zip(&*values).any(|(field, value)| field.presence == Presence::NonNull && value.is_null()) {
        return Err(format!("a '!{kind}' lacks a field that it must have").into());
    }
    let index = |name: &str| kind.field_index(name).expect("a field of the schema");
    match kind {
        NodeKind::Subprogram => {
            let is_virtual = cx.as_md_number(values[index("spFlags")]).is_some_and(|flags| flags & 3 != 0);
            if is_virtual && values[index("virtualIndex")].is_null() {
                values[index("virtualIndex")] = cx.md_number(0);
            }
        }
        NodeKind::File if values[index("checksumkind")].is_null() || values[index("checksum")].is_null() => {
            (values[index("checksumkind")], values[index("checksum")]) = (Md::NULL, Md::NULL);
        }
        NodeKind::Enumerator if values[index("value")].is_null() => {
            values[index("value")] = cx.int(Int::zero(1)).into();
        }
        _ => {}
    }
    Ok(())
}

/// Turns the expressions with which a `DIGenericSubrange` spells constant bounds into numbers.
pub(super) fn fold_generic_bounds(cx: &Context, nodes: &mut [Node]) {
    for index in 0..nodes.len() {
        if nodes[index].kind != NodeKind::GenericSubrange {
            continue;
        }
        let constant = |bound: Md| {
            let node = nodes.get(bound.node_index()?).filter(|node| node.kind == NodeKind::Expression)?;
            if let [SIGNED_CONSTANT, number] = expression::numbers(cx, node)[..] {
                Some(cx.md_number(number))
            } else {
                None
            }
        };
        let bounds: Fields = nodes[index].fields().iter().map(|&bound| constant(bound).unwrap_or(bound)).collect();
        nodes[index] = Node::new(NodeKind::GenericSubrange, nodes[index].distinct, &bounds);
    }
}
