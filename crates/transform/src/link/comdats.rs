//! Choosing among the comdats of one name, by their selection kind.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{ComdatKind, Const, ConstKind, Context};

use super::types::{Structs, import_type};
use super::{LinkError, LinkInput, LinkRole};
use crate::base_object;

/// By name: the input whose comdat stays, and the kind. Every `nodeduplicate` one stays.
pub(super) type Winners<'a> = FxHashMap<&'a [u8], (usize, ComdatKind)>;

pub(super) fn choose<'a>(cx: &Context, inputs: &'a [LinkInput], structs: &[Structs]) -> Result<Winners<'a>, LinkError> {
    let mut winners = Winners::default();
    for (index, input) in inputs.iter().enumerate() {
        let from = &input.module.cx;
        let mut seen = FxHashSet::default();
        for comdat in from.globals().iter().filter_map(|&id| from.global(id).comdat) {
            if !seen.insert(comdat.name) {
                continue;
            }
            let name = from.bytes(comdat.name);
            let (winner, kind) = winners.entry(name).or_insert((index, comdat.kind));
            if *winner == index {
                continue;
            }
            let earlier = *winner;
            let conflict = |how: &str| {
                let (name, first, second) = (String::from_utf8_lossy(name), &inputs[earlier].name, &input.name);
                LinkError::Conflict(format!("the comdats '{name}' of {first} and {second} {how}"))
            };
            *kind = match (*kind, comdat.kind) {
                (ComdatKind::Any, ComdatKind::Largest) | (ComdatKind::Largest, ComdatKind::Any) => ComdatKind::Largest,
                (old, new) if old == new => old,
                (old, new) => return Err(conflict(&format!("have the selection kinds '{old}' and '{new}'"))),
            };
            if input.role == LinkRole::Override {
                *winner = index;
                continue;
            }
            if matches!(kind, ComdatKind::Any | ComdatKind::NoDeduplicate) {
                continue;
            }
            let keys = [earlier, index].map(|input| Key::of(&inputs[input].module.cx, &structs[input], name));
            let [Some(old), Some(new)] = keys else { return Err(conflict("must each have a variable of that name")) };
            match kind {
                ComdatKind::Largest if new.size > old.size => *winner = index,
                ComdatKind::SameSize if new.size != old.size => return Err(conflict("must have the same size")),
                ComdatKind::ExactMatch if !old.matches(&new, cx) => {
                    return Err(conflict("must have the same contents"));
                }
                _ => {}
            }
        }
    }
    Ok(winners)
}

/// The variable that a comdat is named after.
struct Key<'a> {
    cx: &'a Context,
    structs: &'a Structs,
    initializer: Const,
    size: u64,
}

impl<'a> Key<'a> {
    fn of(cx: &'a Context, structs: &'a Structs, name: &[u8]) -> Option<Self> {
        let global = cx.global(base_object(cx, cx.find_global(name)?));
        let initializer = global.as_variable()?.initializer?;
        Some(Self { cx, structs, initializer, size: cx.alloc_size(global.value_type)?.min })
    }

    /// Whether the initializers are the same, with globals compared by name. `linked` has the merged types.
    fn matches(&self, other: &Self, linked: &Context) -> bool {
        let mut pending = vec![(self.initializer, other.initializer)];
        while let Some((own, others)) = pending.pop() {
            let own_type = |ty| import_type(self.cx, linked, self.structs, ty);
            let other_type = |ty| import_type(other.cx, linked, other.structs, ty);
            let is_same = match (self.cx.const_kind(own), other.cx.const_kind(others)) {
                (ConstKind::Int(a), ConstKind::Int(b)) => a == b,
                (ConstKind::Float(a), ConstKind::Float(b)) => a.bits() == b.bits(),
                (ConstKind::Bytes(a), ConstKind::Bytes(b)) => a == b,
                (ConstKind::Global(a), ConstKind::Global(b)) => self.cx.global_name(a) == other.cx.global_name(b),
                (ConstKind::Expr(a), ConstKind::Expr(b)) => {
                    a.opcode == b.opcode && a.mask == b.mask && a.source.map(own_type) == b.source.map(other_type)
                }
                (a, b) => std::mem::discriminant(&a) == std::mem::discriminant(&b),
            };
            let own_parts: Vec<Const> = self.cx.const_parts(own).collect();
            let other_parts: Vec<Const> = other.cx.const_parts(others).collect();
            if !is_same
                || own_parts.len() != other_parts.len()
                || own_type(self.cx.const_type(own)) != other_type(other.cx.const_type(others))
            {
                return false;
            }
            pending.extend(own_parts.into_iter().zip(other_parts));
        }
        true
    }
}
