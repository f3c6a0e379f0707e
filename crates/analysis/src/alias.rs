//! Whether two accesses can touch the same memory: by their addresses, their types, or their scopes.

use sloyd_ir::{
    AttrKind, Call, Context, Function, GlobalKind, Inst, Intrinsic, MdKind, MemoryLocation, ModRef, Opcode, Value,
    ValueKind,
};
use smallvec::SmallVec;

use crate::alias_tags::{scopes_exclude, types_differ};
use crate::{Effects, Pointers, Transfer};

/// The bytes that an instruction accesses.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    /// How far from the pointer the bytes start.
    pub offset: i64,
    /// `None` for any number of bytes, on either side of the pointer.
    pub size: Option<u64>,
    /// The instruction whose metadata describes the access.
    pub inst: Inst,
}

impl Place {
    pub fn new(pointer: Value, size: Option<u64>, inst: Inst) -> Self {
        Self { pointer, offset: 0, size, inst }
    }

    /// The same bytes, from the pointer that this one is a constant distance from.
    #[must_use]
    pub fn based(self, function: Function<'_>) -> Self {
        let start = function.displaced(self.pointer);
        self.offset.checked_add(start.offset).map_or(self, |offset| Self { pointer: start.base, offset, ..self })
    }
}

pub trait Aliases: Copy {
    /// What a `load` or `store` accesses.
    fn place(self, access: Inst) -> Option<Place>;
    fn may_alias(self, a: Place, b: Place) -> bool;
    /// Whether running `inst` may change what is stored at `place`.
    fn may_clobber(self, inst: Inst, place: Place) -> bool;
    /// Whether running `inst` may see what is stored at `place`, or let another thread see it.
    fn may_read(self, inst: Inst, place: Place) -> bool;
    /// Whether nothing changes what is at `place` while the function runs.
    fn is_unchanging(self, place: Place) -> bool;
    /// Whether running `inst` may change the memory that a load, a store or a call accesses.
    fn may_change_result(self, inst: Inst, reader: Inst) -> bool;
    /// Whether the address of a local object may become known to other code, or be loaded back from memory.
    fn may_escape(self, object: Value) -> bool;
    /// Whether `object` is the start of an allocation that no other such value is the start of.
    fn is_identified_object(self, object: Value) -> bool;
}

impl Aliases for Function<'_> {
    fn place(self, access: Inst) -> Option<Place> {
        let ty = match self[access].opcode {
            Opcode::Load => self[access].ty,
            Opcode::Store => self.type_of(self.operand(access, 0)),
            _ => return None,
        };
        Some(Place::new(self.accessed_pointer(access)?, self.cx.store_size(ty)?.fixed(), access))
    }

    fn may_alias(self, a: Place, b: Place) -> bool {
        let (first, second) = (a.based(self), b.based(self));
        if let (true, Some((a_size, b_size))) = (first.pointer == second.pointer, a.size.zip(b.size)) {
            let distance = i128::from(second.offset) - i128::from(first.offset);
            // Addresses wrap, so a distance near the size of the address space shows nothing.
            let limit = 1
                << (self.cx.index_type(self.type_of(a.pointer)).and_then(|ty| ty.int_width()).unwrap_or(1).min(64) - 1);
            let is_small = distance.abs() + i128::from(a_size.max(b_size)) <= limit;
            return !is_small || -i128::from(b_size) < distance && distance < a_size.into();
        }
        let (one, other) = (self.underlying_object(first.pointer), self.underlying_object(second.pointer));
        let tags = self.attachment(a.inst, MdKind::TBAA).zip(self.attachment(b.inst, MdKind::TBAA));
        !(one != other && (are_apart(self, one, other) || are_apart(self, other, one))
            || tags.is_some_and(|(a, b)| types_differ(self.cx, a, b))
            || scopes_exclude(self, a.inst, b.inst)
            || scopes_exclude(self, b.inst, a.inst))
    }

    fn may_clobber(self, inst: Inst, place: Place) -> bool {
        if !self.may_write_memory(inst) {
            return false;
        }
        let is_unordered = || self.access(inst).is_some_and(|access| access.ordering <= sloyd_ir::Ordering::Unordered);
        match (self.call(inst), self.place(inst)) {
            (Some(call), _) => call_touches(self, inst, call, place, ModRef::writes),
            (_, Some(written)) if is_unordered() => self.may_alias(written, place),
            _ => true,
        }
    }

    fn may_read(self, inst: Inst, place: Place) -> bool {
        self.may_read_memory(inst)
            && match (self.call(inst), self.place(inst)) {
                (Some(call), _) => call_touches(self, inst, call, place, ModRef::reads),
                (_, Some(read)) if self.is_unordered(inst) => self.may_alias(read, place),
                _ => true,
            }
    }

    fn is_unchanging(self, place: Place) -> bool {
        self.attachment(place.inst, MdKind::INVARIANT_LOAD).is_some() || points_to_unchanging(self, place.pointer)
    }

    fn may_change_result(self, inst: Inst, reader: Inst) -> bool {
        if let Some(place) = self.place(reader) {
            return self.may_clobber(inst, place);
        }
        let only_arguments = |call: &Call<'_>| {
            call.memory_effects().with(MemoryLocation::Arguments, ModRef::None).anywhere() == ModRef::None
        };
        let is_changed = |&pointer: &Value| {
            let ty = self.type_of(pointer);
            self.cx.scalar_type(ty).is_ptr()
                && (ty.is_vector() || self.may_clobber(inst, Place::new(pointer, None, reader)))
        };
        self.may_write_memory(inst)
            && self.call(reader).filter(only_arguments).is_none_or(|call| call.args.iter().any(is_changed))
    }

    fn may_escape(self, object: Value) -> bool {
        const MAX_USES: usize = 40;
        let (mut pointers, mut budget): (SmallVec<[Value; 8]>, _) = (smallvec::smallvec![object], MAX_USES);
        while let Some(pointer) = pointers.pop() {
            for slot in self.uses(pointer) {
                let (user, index) = (self.user(slot), self.operand_index(slot));
                let is_address = self[user].opcode == Opcode::GetElementPtr;
                pointers.extend(is_address.then_some(user.into()));
                // Some callers go on to compare addresses, so here that counts.
                let is_safe = is_address
                    || self[user].opcode != Opcode::ICmp && crate::escape::keeps_no_access(self, user, index);
                budget -= 1;
                if !is_safe || budget == 0 {
                    return true;
                }
            }
        }
        false
    }

    fn is_identified_object(self, object: Value) -> bool {
        let is_variable = |id| matches!(self.cx.global(id).kind, GlobalKind::Variable(_));
        is_local_object(self, object)
            || object.as_const().and_then(|constant| self.cx.as_global(constant)).is_some_and(is_variable)
    }
}

/// An object that the function's callers cannot reach in any other way, at least at first.
fn is_local_object(function: Function<'_>, object: Value) -> bool {
    match object.kind() {
        ValueKind::Inst(inst) => {
            function[inst].opcode == Opcode::Alloca
                || function.call(inst).is_some_and(|call| call.has_result_attr(AttrKind::NoAlias))
        }
        ValueKind::Arg(arg) => [AttrKind::NoAlias, AttrKind::ByVal]
            .iter()
            .any(|&kind| function.cx.has_attr(function.header().attrs.param(arg.index()), kind)),
        _ => false,
    }
}

/// For two different underlying objects.
fn are_apart(function: Function<'_>, one: Value, other: Value) -> bool {
    let is_loaded = || function.as_op(other, Opcode::Load).is_some();
    function.is_identified_object(one) && function.is_identified_object(other)
        || is_local_object(function, one) && (other.as_arg().is_some() || is_loaded() && !function.may_escape(one))
}

/// Whether the memory at a pointer does not change while the function runs.
pub fn points_to_unchanging(function: Function<'_>, pointer: Value) -> bool {
    let (cx, object) = (function.cx, function.underlying_object(pointer));
    let attrs = object.as_arg().map(|arg| function.header().attrs.param(arg.index()));
    attrs.is_some_and(|attrs| cx.has_attr(attrs, AttrKind::NoAlias) && cx.has_attr(attrs, AttrKind::ReadOnly))
        || is_constant(cx, object)
}

fn is_constant(cx: &Context, object: Value) -> bool {
    let variable = object.as_const().and_then(|address| cx.global(cx.as_global(address)?).as_variable());
    variable.is_some_and(|variable| variable.constant)
}

/// Whether a call may access `place` in a way that `counts`.
fn call_touches(function: Function<'_>, inst: Inst, call: Call<'_>, place: Place, counts: fn(ModRef) -> bool) -> bool {
    if call.intrinsic() == Some(Intrinsic::ExperimentalNoaliasScopeDecl) {
        // What scopes say holds only between two runs of their declaration, so nothing that is in one may pass it.
        let declared = function.operand_md(call.args[0]).map_or(&[][..], |list| function.cx.md_fields(list));
        let lists = [MdKind::ALIAS_SCOPE, MdKind::NOALIAS].map(|kind| function.attachment(place.inst, kind));
        return lists
            .into_iter()
            .flatten()
            .flat_map(|list| function.cx.md_fields(list))
            .any(|scope| declared.contains(scope));
    }
    let object = function.underlying_object(place.pointer);
    if is_constant(function.cx, object)
        || scopes_exclude(function, inst, place.inst)
        || scopes_exclude(function, place.inst, inst)
    {
        return false;
    }
    if call.intrinsic() == Some(Intrinsic::Stackrestore) {
        // It frees the slots that were allocated since the save, and those are not static ones.
        let is_static =
            |slot: Inst| function.block_of(slot) == function.entry() && function.operand(slot, 0).is_const();
        let slot = function.as_op(object, Opcode::Alloca);
        let is_saved_later = |slot: Inst| {
            let save = function
                .operand(inst, 0)
                .as_inst()
                .filter(|&save| function.intrinsic(save) == Some(Intrinsic::Stacksave));
            save.is_some_and(|save| function.block_of(save) != function.entry() || function.comes_before(slot, save))
        };
        return slot.map_or(!object.is_const(), |slot| !(is_static(slot) && is_saved_later(slot)));
    }
    let effects = call.memory_effects();
    let is_at_large =
        [MemoryLocation::Other, MemoryLocation::Errno].iter().any(|&location| counts(effects.at(location)));
    // A second return from `setjmp` changes even what has not escaped.
    let is_private = || {
        function.as_op(object, Opcode::Alloca).is_some()
            && !call.has_attr(AttrKind::ReturnsTwice)
            && !function.may_escape(object)
    };
    let through = |(index, &pointer): (usize, &Value)| {
        let ty = function.type_of(pointer);
        let size = || Transfer::of(function, inst).and_then(|transfer| function.as_u64(transfer.length));
        function.cx.scalar_type(ty).is_ptr()
            && counts(call.access_through(index))
            && (ty.is_vector() || function.may_alias(Place::new(pointer, size(), inst), place))
    };
    is_at_large && !is_private()
        || counts(effects.at(MemoryLocation::Arguments)) && call.args.iter().enumerate().any(through)
}
