//! The blocks that list types, attributes and names.

use sloyd_ir::{Attr, AttrKind, Context, Type, TypeKind};

use super::blocks;
use super::constants::push_range;
use super::numbering::{Numbering, groups_of};
use super::stream::Stream;
use crate::codes::{
    ALL_BYTES, Coded, MEMORY_OF_LLVM_23, MEMORY_WITH_ERRNO, attribute, block, encode_signed, record, ty,
};

pub(super) fn types(stream: &mut Stream, cx: &Context, numbering: &Numbering) {
    let types = &numbering.types;
    stream.block(blocks::TYPES, |stream| {
        stream.record(ty::COUNT, &[types.items.len() as u64]);
        for &current in &types.items {
            let list = |head: &[u64], inner: &[Type]| {
                head.iter().copied().chain(inner.iter().map(|ty| types.id(ty))).collect()
            };
            let (code, fields): (u32, Vec<u64>) = match cx.type_kind(current) {
                TypeKind::Void => (ty::VOID, vec![]),
                TypeKind::Label => (ty::LABEL, vec![]),
                TypeKind::Metadata => (ty::METADATA, vec![]),
                TypeKind::Token => (ty::TOKEN, vec![]),
                TypeKind::X86Amx => (ty::X86_AMX, vec![]),
                TypeKind::Float(format) => (format.code() as u32, vec![]),
                TypeKind::Int(width) => (ty::INTEGER, vec![width.into()]),
                TypeKind::Byte(width) => (ty::BYTE, vec![width.into()]),
                TypeKind::Ptr(space) => (ty::POINTER, vec![space.into()]),
                TypeKind::Vector(element, lanes) => {
                    (ty::VECTOR, vec![lanes.count.into(), types.id(&element), lanes.scalable.into()])
                }
                TypeKind::Array(element, length) => (ty::ARRAY, vec![length, types.id(&element)]),
                TypeKind::Function(function) => {
                    (ty::FUNCTION, list(&[function.variadic.into(), types.id(&function.result)], &function.params))
                }
                TypeKind::Struct(structure) => {
                    structure.name.into_iter().for_each(|name| stream.text(ty::NAME, &[], cx.bytes(name)));
                    let code = match structure.identified {
                        true if structure.opaque => ty::OPAQUE,
                        true => ty::IDENTIFIED_STRUCT,
                        false => ty::LITERAL_STRUCT,
                    };
                    (code, list(&[structure.packed.into()], &structure.fields))
                }
                TypeKind::Target(target) => {
                    stream.text(ty::NAME, &[], cx.bytes(target.name));
                    let mut fields: Vec<_> = list(&[target.types.len() as u64], &target.types);
                    fields.extend(target.ints.iter().map(|&number| u64::from(number)));
                    (ty::TARGET, fields)
                }
            };
            stream.record(code, &fields);
        }
    });
}

/// The format ends an attribute's strings with a zero, so one inside would make a file that nothing can read.
pub(super) fn check_attributes(cx: &Context, numbering: &Numbering) -> std::io::Result<()> {
    for attr in numbering.attribute_groups.items.iter().flat_map(|&(_, set)| cx.attrs(set)) {
        if let Attr::String(key, value) = *attr
            && (cx.bytes(key).contains(&0) || cx.bytes(value).contains(&0))
        {
            let key = cx.bytes(key).escape_ascii();
            return Err(std::io::Error::other(format!("bitcode cannot hold the zero byte in the attribute \"{key}\"")));
        }
    }
    Ok(())
}

pub(super) fn attributes(stream: &mut Stream, cx: &Context, numbering: &Numbering) {
    let (groups, mut fields) = (&numbering.attribute_groups, Vec::new());
    stream.block(blocks::plain(block::ATTRIBUTE_GROUPS), |stream| {
        for (&(place, set), id) in groups.items.iter().zip(1..) {
            fields.clear();
            fields.extend([id, place]);
            cx.attrs(set).iter().for_each(|attr| push_attribute(&mut fields, cx, numbering, attr));
            stream.record(record::ATTRIBUTE_GROUP, &fields);
        }
    });
    stream.block(blocks::plain(block::ATTRIBUTE_LISTS), |stream| {
        for list in &numbering.attribute_lists.items {
            fields.clear();
            fields.extend(groups_of(list).map(|group| groups.id(&group) + 1));
            stream.record(record::ATTRIBUTE_LIST, &fields);
        }
    });
}

fn push_attribute(fields: &mut Vec<u64>, cx: &Context, numbering: &Numbering, attr: &Attr) {
    let mut start = |form: u32| fields.extend([form.into()].into_iter().chain(attr.kind().map(AttrKind::code)));
    match *attr {
        Attr::Flag(AttrKind::DeadOnReturn) if cx.is_llvm_23() => {
            start(attribute::INT);
            fields.push(ALL_BYTES);
        }
        Attr::Flag(_) => start(attribute::FLAG),
        Attr::Type(_, ty) => {
            start(attribute::TYPE);
            fields.push(numbering.types.id(&ty));
        }
        Attr::Int(kind, value) => {
            start(attribute::INT);
            let version = if cx.is_llvm_23() { MEMORY_OF_LLVM_23 } else { MEMORY_WITH_ERRNO };
            fields.push(if kind == AttrKind::Memory { version | value } else { value });
        }
        Attr::Range(low, high) => {
            start(attribute::RANGE);
            let [low, high] = [low, high].map(|bound| cx.as_int(bound).expect("a range's bounds are integers"));
            push_range(fields, &low, &high);
        }
        Attr::Initializes(ref ranges) => {
            start(attribute::RANGES);
            fields.extend([ranges.len() as u64, 64]);
            fields.extend(ranges.iter().flat_map(|&(low, high)| [low, high]).map(encode_signed));
        }
        Attr::String(key, value) => {
            let value = Some(cx.bytes(value)).filter(|value| !value.is_empty());
            start(if value.is_some() { attribute::KEY_AND_VALUE } else { attribute::KEY });
            for text in [cx.bytes(key)].into_iter().chain(value) {
                fields.extend(text.iter().chain(&[0]).map(|&byte| u64::from(byte)));
            }
        }
    }
}

/// The names of the kinds of attachment, of bundles and of synchronization scopes.
pub(super) fn names(stream: &mut Stream, cx: &Context, numbering: &Numbering) {
    stream.block(blocks::plain(block::METADATA_KINDS), |stream| {
        let kinds = numbering.kinds.items.iter().zip(0..);
        kinds.for_each(|(&kind, id)| stream.text(record::METADATA_KIND, &[id], cx.md_kind_name(kind)));
    });
    stream.block(blocks::plain(block::BUNDLE_TAGS), |stream| {
        numbering.bundle_tags.items.iter().for_each(|&tag| stream.text(record::BUNDLE_TAG, &[], cx.bytes(tag)));
    });
    stream.block(blocks::plain(block::SYNC_SCOPES), |stream| {
        numbering
            .scopes
            .items
            .iter()
            .for_each(|&scope| stream.text(record::SYNC_SCOPE, &[], cx.sync_scope_name(scope)));
    });
}
