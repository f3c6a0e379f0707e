//! Groups of attributes, and the lists that are made of them.

use rustc_hash::FxHashMap;
use sloyd_ir::{
    Align, AllocKind, Attr, AttrKind, AttrList, AttrSet, AttrShape, Captures, Context, FloatClass, MemoryEffects,
    MemoryKind, SubnormalModes, Type, older_memory_attribute,
};

use super::Result;
use super::record::{Record, decode, decode_width, unknown};
use super::stream::{Span, Stream};
use crate::codes::{
    ALL_BYTES, FUNCTION_PLACE, MEMORY_WITH_ERRNO, NO_CAPTURE, OLDER_MEMORY_ATTRIBUTES, attribute, decode_signed,
};

/// Each group's place and attributes, by its id.
pub(super) type Groups = FxHashMap<u64, (u64, AttrSet)>;

const ABSENT_AT_ZERO: [AttrKind; 6] = {
    use AttrKind::*;
    [Align, StackAlignment, Dereferenceable, DereferenceableOrNull, UWTable, NoFPClass]
};

pub(super) fn read_groups(stream: &Stream<'_>, span: Span, cx: &Context, types: &[Type]) -> Result<Groups> {
    let mut groups = Groups::default();
    stream.records(span, |mut record| {
        let (id, place) = (record.next()?, record.next()?);
        let (mut attrs, mut memory) = (Vec::new(), MemoryEffects::UNKNOWN);
        while !record.is_empty() {
            let older = OLDER_MEMORY_ATTRIBUTES
                .iter()
                .find(|(code, _)| record.fields.starts_with(&[attribute::FLAG.into(), *code]));
            match older
                .filter(|_| place == FUNCTION_PLACE)
                .and_then(|(_, word)| older_memory_attribute(word.as_bytes()))
            {
                Some(allowed) => memory = record.take(2).map(|_| memory & allowed)?,
                None => attrs.extend(one(cx, types, &mut record)?),
            }
        }
        attrs.extend((memory != MemoryEffects::UNKNOWN).then(|| Attr::memory(memory)));
        groups.insert(id, (place, cx.attr_set(attrs)));
        Ok(())
    })?;
    Ok(groups)
}

/// None for one that says nothing, such as the alignment of zero that Zig writes for an unknown one.
fn one(cx: &Context, types: &[Type], record: &mut Record<'_>) -> Result<Option<Attr>> {
    let form = record.small()?;
    if let attribute::KEY | attribute::KEY_AND_VALUE = form {
        let key = record.terminated_text()?;
        let value = if form == attribute::KEY { Vec::new() } else { record.terminated_text()? };
        return Ok(Some(Attr::String(cx.symbol(key), cx.symbol(value))));
    }
    let kind: AttrKind = match record.next()? {
        NO_CAPTURE => return Ok(Some(Attr::captures(Captures::NONE))),
        code => decode(code)?,
    };
    Ok(Some(match (form, kind.shape()) {
        (attribute::FLAG, AttrShape::Flag) => Attr::Flag(kind),
        (attribute::FLAG, _) if kind == AttrKind::UWTable => Attr::Int(kind, 2),
        (attribute::INT, _) if kind == AttrKind::DeadOnReturn => match record.next()? {
            0 => return Ok(None),
            ALL_BYTES => Attr::Flag(kind),
            bytes => Attr::Int(kind, bytes),
        },
        (attribute::INT, AttrShape::Int) => match record.next()? {
            0 if ABSENT_AT_ZERO.contains(&kind) => return Ok(None),
            bits => Attr::Int(kind, payload(kind, bits).ok_or_else(|| format!("'{kind}' cannot have this value"))?),
        },
        (attribute::TYPE, AttrShape::Type) => Attr::Type(kind, record.ty(types)?),
        (attribute::RANGE, AttrShape::Range) => {
            let width = decode_width(record.next()?)?;
            match record.range(width)? {
                (low, high) if low == high && !low.is_zero() => return Err("a range's bounds are equal".into()),
                (low, high) => Attr::Range(cx.int(low), cx.int(high)),
            }
        }
        (attribute::RANGES, AttrShape::Ranges) => {
            let (count, _width) = (record.small()?, record.next()?);
            let bounds: Vec<_> = record.take(2 * u64::from(count))?.iter().map(|&bound| decode_signed(bound)).collect();
            if bounds.is_empty() || !bounds.is_sorted_by(|a, b| a < b) {
                return Err("the ranges of 'initializes' must be non-empty, in order, and apart".into());
            }
            Attr::Initializes(bounds.chunks(2).map(|pair| (pair[0], pair[1])).collect())
        }
        _ => return Err(unknown(&format!("form of '{kind}'"), form)),
    }))
}

/// The number that an attribute holds now, if it is one that it can hold.
fn payload(kind: AttrKind, bits: u64) -> Option<u64> {
    let is_valid = match kind {
        AttrKind::Memory => return Some(memory(bits).bits()),
        AttrKind::Align | AttrKind::StackAlignment => Align::new(bits).is_some(),
        AttrKind::DenormalFpEnv => SubnormalModes::from_bits(bits).bits() == bits,
        AttrKind::UWTable => matches!(bits, 1 | 2),
        AttrKind::Captures => {
            let Captures { other, result } = Captures::from_bits(bits);
            bits <= Captures::ALL.bits() && other.has_whole_components() && result.has_whole_components()
        }
        AttrKind::AllocKind => (1..=AllocKind::all().bits().into()).contains(&bits),
        AttrKind::AllocSize => matches!(Attr::unpair(bits), (size, count) if size != count),
        AttrKind::NoFPClass => (1..=FloatClass::all().bits().into()).contains(&bits),
        AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull => bits > 0,
        _ => true,
    };
    is_valid.then_some(bits)
}

fn memory(bits: u64) -> MemoryEffects {
    let stated = MemoryEffects::from_bits(bits);
    if bits >= MEMORY_WITH_ERRNO {
        return stated;
    }
    // The third location was all the rest, which is also what `memory(read)` in an older `.ll` file says.
    let kept = [MemoryKind::Arguments, MemoryKind::Inaccessible];
    let rest = MemoryEffects::everywhere(stated.at(MemoryKind::Errno));
    kept.into_iter().fold(rest, |effects, location| effects.with(location, stated.at(location)))
}

pub(super) fn read_lists(stream: &Stream<'_>, span: Span, cx: &Context, groups: &Groups) -> Result<Vec<AttrList>> {
    /// A list has an entry for every parameter up to its last, so a damaged place must not be believed.
    const MAX_PARAMS: u64 = 1 << 16;
    let mut lists = Vec::new();
    stream.records(span, |record| {
        let mut list = AttrList::default();
        for id in record.fields {
            let &(place, set) = groups.get(id).ok_or_else(|| format!("attribute group {id} is not defined"))?;
            let with = |known: AttrSet| match known.is_empty() {
                true => set,
                false => cx.attr_set([cx.attrs(known), cx.attrs(set)].concat()),
            };
            match place {
                FUNCTION_PLACE => list.function = with(list.function),
                0 => list.result = with(list.result),
                1..=MAX_PARAMS => list.set_param(place as usize - 1, with(list.param(place as usize - 1))),
                _ => return Err(format!("attributes are given to parameter {place}").into()),
            }
        }
        lists.push(list);
        Ok(())
    })?;
    Ok(lists)
}

/// Drops the attributes that older releases allowed on values of these types.
pub(super) fn fit(cx: &Context, list: &mut AttrList, result: Type, params: impl Iterator<Item = Type>) {
    list.result = cx.retain_attrs(list.result, |attr| cx.attr_fits_type(attr, result));
    for (index, ty) in params.enumerate().take(list.params().len()) {
        list.set_param(index, cx.retain_attrs(list.param(index), |attr| cx.attr_fits_type(attr, ty)));
    }
}
