//! Mod/ref queries: what an instruction may do to a memory location.
//!
//! A store may change the type of memory. So `!tbaa` says one thing only: *a read does not see an earlier write of an
//! incompatible type*. It does not show that two writes are apart, nor that a write may pass an earlier read.
//!
//! | query | the order that it supposes | uses `!tbaa` |
//! |---|---|---|
//! | [`mod_ref`](AliasAnalysis::mod_ref) | none | never |
//! | [`may_clobber`](AliasAnalysis::may_clobber) | the instruction, then the location's access | if that access is a read |
//! | [`may_observe`](AliasAnalysis::may_observe) | the location's access, then the instruction | if that access is a write |
//!
//! A location knows the kind of its access, so no query can use a tag in any other way.

use sloyd_ir::{
    Attr, AttrKind, Call, Inst, Intrinsic, Md, MdKind, MemoryKind, ModRef, Opcode, Ordering, TailKind, Value,
};
use sloyd_target::LibFunc;

use super::alias::{is_function_local, points_to_constant_memory};
use super::location::TypeTag;
use super::scopes::scopes_exclude;
use super::tbaa::types_differ;
use super::{AliasAnalysis, AliasResult, Extent, MemoryLocation};
use crate::{Effects, Library, MemIntrinsic};

impl AliasAnalysis<'_> {
    /// What `inst` may do to the location, or let another thread do. An access may pass `inst` in either direction only
    /// if this allows it.
    pub fn mod_ref(self, inst: Inst, location: &MemoryLocation) -> ModRef {
        self.query(inst, location, ModRef::ReadWrite, Md::NULL)
    }

    /// Whether `earlier` may change what an access of the location then finds there.
    pub fn may_clobber(self, earlier: Inst, location: &MemoryLocation) -> bool {
        let function = self.function;
        // A release keeps earlier stores before it, but lets later loads pass it.
        if function[earlier].opcode == Opcode::Fence
            && function.access(earlier).is_some_and(|fence| fence.ordering == Ordering::Release)
        {
            return false;
        }
        let tag = if let TypeTag::Read(tag) = location.type_tag { tag } else { Md::NULL };
        self.query(earlier, location, ModRef::Write, tag).writes()
    }

    /// Whether `later` may read what an access of the location has left there, or let another thread read it.
    pub fn may_observe(self, later: Inst, location: &MemoryLocation) -> bool {
        let tag = if let TypeTag::Write(tag) = location.type_tag { tag } else { Md::NULL };
        self.query(later, location, ModRef::Read, tag).reads()
    }

    /// Whether `earlier` may change the result of a load, or of a call that only reads.
    pub fn may_clobber_reader(self, earlier: Inst, reader: Inst) -> bool {
        self.any_read_location(earlier, reader, |location| self.may_clobber(earlier, location))
    }

    /// Whether a load, or a call that only reads, may give something else if it is moved to after `later`.
    pub fn may_overwrite_input(self, later: Inst, reader: Inst) -> bool {
        self.any_read_location(later, reader, |location| self.mod_ref(later, location).writes())
    }

    fn any_read_location(self, writer: Inst, reader: Inst, is_changed: impl Fn(&MemoryLocation) -> bool) -> bool {
        let function = self.function;
        if let Some(location) = MemoryLocation::of(function, reader) {
            return is_changed(&location);
        }
        if !function.may_write_memory(writer) {
            return false;
        }
        let Some(call) = function.call(reader) else { return true };
        if call.memory_effects().with(MemoryKind::Arguments, ModRef::None).anywhere() != ModRef::None {
            let written = if function.is_unordered(writer) { MemoryLocation::of(function, writer) } else { None };
            // The two may be of different iterations, so only the objects are compared.
            return written.is_none_or(|written| {
                self.mod_ref(reader, &MemoryLocation::new(written.pointer, Extent::Anywhere)).reads()
            });
        }
        call.args.iter().any(|&argument| {
            let ty = function.type_of(argument);
            function.cx.scalar_type(ty).is_ptr()
                && (ty.is_vector()
                    || is_changed(&MemoryLocation::new(argument, Extent::Anywhere).read_by(function, reader)))
        })
    }

    /// Whether nothing changes what a load reads while the function runs.
    pub fn is_invariant_load(self, load: Inst) -> bool {
        self.function.attachment(load, MdKind::INVARIANT_LOAD).is_some()
            || points_to_constant_memory(self.function, self.function.operand(load, 0))
    }

    /// Whether `object` can still be read after the function is left. `promise` is the attribute that says otherwise of
    /// a parameter, for the way of leaving that is meant.
    pub fn outlives_function(self, object: Value, promise: AttrKind) -> bool {
        let function = self.function;
        if let Some(arg) = object.as_arg() {
            let attrs = function.header().attrs.param(arg.index());
            // With a size, the promise is not for the whole object.
            let is_promised = matches!(function.cx.attr(attrs, promise), Some(Attr::Flag(_)));
            return !function.cx.has_attr(attrs, AttrKind::ByVal) && !is_promised;
        }
        function.as_op(object, Opcode::Alloca).is_none() && self.is_captured(object)
    }

    /// The part of `wanted` that `inst` may do to the location. `tag` is null, or a type that it must be compatible with.
    fn query(self, inst: Inst, location: &MemoryLocation, wanted: ModRef, tag: Md) -> ModRef {
        let function = self.function;
        let (access, strongest_local) = match function[inst].opcode {
            Opcode::Load => (ModRef::Read, Ordering::Unordered),
            Opcode::Store => (ModRef::Write, Ordering::Unordered),
            Opcode::AtomicRmw | Opcode::CmpXchg => (ModRef::ReadWrite, Ordering::Monotonic),
            Opcode::Fence | Opcode::CatchPad | Opcode::CatchRet => return self.shared_access(inst, location) & wanted,
            Opcode::VaArg => {
                let list = MemoryLocation::new(function.operand(inst, 0), Extent::Anywhere);
                return if self.may_alias(&list, location) {
                    wanted
                } else {
                    self.shared_access(inst, location) & wanted
                };
            }
            _ => {
                if let Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) = function.intrinsic(inst) {
                    let object = MemoryLocation::new(function.operand(inst, 0), Extent::Anywhere);
                    return if self.may_alias(&object, location) { wanted } else { ModRef::None };
                }
                let Some(call) = function.call(inst) else { return ModRef::None };
                return self.call_query(inst, &call, location, wanted, tag);
            }
        };
        let mut ordering = function.access(inst).map_or(Ordering::NotAtomic, |access| access.ordering);
        if let sloyd_ir::Detail::CmpXchg(_, on_failure) = function[inst].detail {
            ordering = ordering.max(on_failure);
        }
        let by_others =
            if ordering > strongest_local { self.shared_access(inst, location) & wanted } else { ModRef::None };
        let by_itself = if function.is_unordered(inst) { access & wanted } else { wanted };
        if by_itself == ModRef::None || by_others == wanted {
            return by_others;
        }
        let Some(own) = MemoryLocation::of(function, inst) else { return wanted };
        if self.may_conflict(&own, location, tag) { by_itself | by_others } else { by_others }
    }

    /// Accesses that are seen to overlap do, whatever their types: that is how a union is used.
    fn may_conflict(self, own: &MemoryLocation, location: &MemoryLocation, tag: Md) -> bool {
        match (self.alias(own, location), own.type_tag) {
            (AliasResult::No, _) => false,
            (AliasResult::May, TypeTag::Read(other) | TypeTag::Write(other)) if !tag.is_null() => {
                !types_differ(self.function.cx, tag, other)
            }
            _ => true,
        }
    }

    /// What code that is not handed the location's address may do to it while `inst` runs.
    fn shared_access(self, inst: Inst, location: &MemoryLocation) -> ModRef {
        let object = self.underlying_object(location.pointer);
        if points_to_constant_memory(self.function, object) {
            return ModRef::Read;
        }
        self.foreign_access(object, Some(inst))
    }

    fn call_query(self, inst: Inst, call: &Call<'_>, location: &MemoryLocation, wanted: ModRef, tag: Md) -> ModRef {
        let function = self.function;
        match call.intrinsic() {
            Some(Intrinsic::ExperimentalNoaliasScopeDecl) => {
                return if self.across(*location, inst) == *location { ModRef::None } else { wanted };
            }
            Some(Intrinsic::Stackrestore) => return if self.may_pop(inst, location) { wanted } else { ModRef::None },
            Some(Intrinsic::Assume | Intrinsic::Stacksave) => return ModRef::None,
            // It must only not be passed by the stores before it.
            Some(Intrinsic::InvariantStart) if wanted == ModRef::Write => return ModRef::None,
            _ => {}
        }
        let has_second_returns = self.has_second_returns();
        if has_second_returns && call.returns_twice() {
            return wanted;
        }
        let effects = call.memory_effects();
        if effects.anywhere() & wanted == ModRef::None {
            return ModRef::None;
        }

        let object = self.underlying_object(location.pointer);
        // An allocator gives its object its first contents.
        if object == inst {
            return wanted;
        }
        let is_out_of_frame = call.info.tail == TailKind::Tail
            && function.as_op(object, Opcode::Alloca).is_some()
            && !(0..call.args.len()).any(|index| call.has_param_attr(index, AttrKind::ByVal));
        let is_out_of_scope =
            || location.has_scopes() && scopes_exclude(function.cx, &location.read_by(function, inst), location);
        if !has_second_returns && (is_out_of_frame || is_out_of_scope()) {
            return ModRef::None;
        }
        let mut at_large = effects.at(MemoryKind::Other);
        if !is_function_local(function, object) || object.as_arg().is_some() {
            at_large = at_large | effects.at(MemoryKind::Errno);
        }
        let mut found = at_large & wanted;
        if found != ModRef::None {
            found = found & self.shared_access(inst, location);
        }
        if effects.at(MemoryKind::Arguments) & wanted != ModRef::None {
            found = self.with_argument_accesses(found, inst, call, location, wanted, tag);
        }
        if found.writes() && points_to_constant_memory(function, object) { found & ModRef::Read } else { found }
    }

    /// `found`, and the part of `wanted` that a call may do to the location through its arguments.
    fn with_argument_accesses(
        self,
        mut found: ModRef,
        inst: Inst,
        call: &Call<'_>,
        location: &MemoryLocation,
        wanted: ModRef,
        tag: Md,
    ) -> ModRef {
        let function = self.function;
        for (index, &argument) in call.args.iter().enumerate() {
            if found == wanted {
                break;
            }
            let ty = function.type_of(argument);
            if !function.cx.scalar_type(ty).is_ptr() {
                continue;
            }
            let access = call.access_through(index) & wanted;
            if access | found == found {
                continue;
            }
            let own = MemoryLocation::new(argument, self.argument_extent(inst, call, index)).read_by(function, inst);
            if ty.is_vector() || self.may_conflict(&own, location, tag) {
                found = found | access;
            }
        }
        found
    }

    /// The bytes that a call may access through a pointer argument.
    pub fn argument_extent(self, inst: Inst, call: &Call<'_>, index: usize) -> Extent {
        let function = self.function;
        let size_of =
            |ty| function.cx.store_size(ty).and_then(|size| size.fixed()).map_or(Extent::Onward, Extent::AtMost);
        let counted_by = |position: usize| function.as_u64(call.args[position]).map_or(Extent::Onward, Extent::AtMost);
        match call.intrinsic() {
            Some(Intrinsic::MaskedLoad) if index == 0 => size_of(function[inst].ty),
            Some(Intrinsic::MaskedStore) if index == 1 => size_of(function.type_of(call.args[0])),
            Some(_) => {
                MemIntrinsic::even_atomic(function, inst).map_or(Extent::Anywhere, |transfer| transfer.extent(function))
            }
            None => match function.library_function(inst) {
                Some(LibFunc::Memcmp | LibFunc::Bcmp | LibFunc::Memchr | LibFunc::Strncmp | LibFunc::Strncpy) => {
                    counted_by(2)
                }
                Some(LibFunc::Memccpy) => counted_by(3),
                _ => Extent::Anywhere,
            },
        }
    }

    /// Whether an `llvm.stackrestore` may free the location. It frees what was allocated since the save.
    fn may_pop(self, restore: Inst, location: &MemoryLocation) -> bool {
        let function = self.function;
        let object = self.underlying_object(location.pointer);
        let Some(alloca) = function.as_op(object, Opcode::Alloca) else { return object.as_inst().is_some() };
        let Some(save) = function.operand(restore, 0).as_inst() else { return true };
        let is_static = function.block_of(alloca) == function.entry() && function.operand(alloca, 0).is_const();
        let is_saved_later = function.intrinsic(save) == Some(Intrinsic::Stacksave)
            && (function.block_of(save) != function.entry() || is_static && function.comes_before(alloca, save));
        !(is_static && is_saved_later)
    }
}
