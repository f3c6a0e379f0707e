//! Dereferenceability: how many bytes at a pointer can be loaded without a trap, and for how long.

use sloyd_ir::{Align, AttrKind, AttrSet, Const, Context, Function, Inst, Linkage, MdKind, Opcode, Value, ValueKind};

use crate::Pointers;

/// The attributes that make a parameter a copy or a place that the caller keeps for the whole call.
const HELD_BY_CALLER: [AttrKind; 5] =
    [AttrKind::ByVal, AttrKind::ByRef, AttrKind::StructRet, AttrKind::InAlloca, AttrKind::Preallocated];

/// What a pointer's definition promises of the memory at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dereferenceable {
    pub bytes: u64,
    /// Whether the pointer may be null instead.
    pub can_be_null: bool,
    /// Whether the promise may end while the function runs.
    pub can_be_freed: bool,
}

impl Dereferenceable {
    /// How many bytes surely lie in one object, live or not.
    pub fn certain_bytes(self) -> u64 {
        if self.can_be_null { 0 } else { self.bytes }
    }
}

pub trait Dereferenceability: Copy {
    fn dereferenceable(self, pointer: Value) -> Dereferenceable;
    /// Whether the object that the pointer is the start of may be freed while the function runs.
    fn can_be_freed(self, pointer: Value) -> bool;
    /// Whether a load of so many bytes is safe anywhere in the function.
    fn is_dereferenceable(self, pointer: Value, bytes: u64, align: Align) -> bool;
}

impl Dereferenceability for Function<'_> {
    fn dereferenceable(self, pointer: Value) -> Dereferenceable {
        let promised = match pointer.kind() {
            ValueKind::Arg(arg) => Promised::by_attrs(self.cx, self.header().attrs.param(arg.index())),
            ValueKind::Inst(inst) => Promised::by_inst(self, inst),
            ValueKind::Const(constant) => Promised::by_constant(self.cx, constant),
            _ => Promised::default(),
        };
        let can_be_null = promised.bytes == 0;
        let bytes = if can_be_null { promised.unless_null } else { promised.bytes };
        Dereferenceable { bytes, can_be_null, can_be_freed: self.can_be_freed(pointer) }
    }

    fn can_be_freed(self, pointer: Value) -> bool {
        match pointer.kind() {
            // Its frame goes before it returns, and its caller goes on while it is suspended.
            ValueKind::Arg(_) | ValueKind::Inst(_) if self.has_attr(AttrKind::PresplitCoroutine) => true,
            ValueKind::Arg(arg) => {
                let attrs = self.header().attrs.param(arg.index());
                !HELD_BY_CALLER.into_iter().any(|kind| self.cx.has_attr(attrs, kind)) && !frees_nothing(self)
            }
            ValueKind::Inst(inst) => {
                self[inst].opcode != Opcode::Alloca && self.attachment(inst, MdKind::NOFREE).is_none()
            }
            _ => false,
        }
    }

    fn is_dereferenceable(self, pointer: Value, bytes: u64, align: Align) -> bool {
        let start = self.displaced(pointer);
        // Of what instructions define, only the static allocas are there throughout.
        let is_static = |inst: Inst| self[inst].opcode == Opcode::Alloca && self.block_of(inst) == self.entry();
        let Ok(offset) = u64::try_from(start.offset) else { return false };
        // An `inbounds` step out of the object is poison, wherever the next one leads.
        if start.turns_back || !start.base.as_inst().is_none_or(is_static) {
            return false;
        }
        let promise = self.dereferenceable(start.base);
        !promise.can_be_null
            && !promise.can_be_freed
            && offset.saturating_add(bytes) <= promise.bytes
            && self.known_align(pointer) >= align
    }
}

fn frees_nothing(function: Function<'_>) -> bool {
    function.has_attr(AttrKind::NoFree) && function.has_attr(AttrKind::NoSync)
        || !function.cx.memory_attr(function.header().attrs.function).anywhere().writes()
}

/// Zero where nothing is said.
#[derive(Default)]
struct Promised {
    bytes: u64,
    unless_null: u64,
}

impl Promised {
    fn by_attrs(cx: &Context, set: AttrSet) -> Self {
        let pointee_size =
            || cx.store_size(HELD_BY_CALLER.into_iter().find_map(|kind| cx.type_attr(set, kind))?)?.fixed();
        Self {
            bytes: cx.int_attr(set, AttrKind::Dereferenceable).or_else(pointee_size).unwrap_or(0),
            unless_null: cx.int_attr(set, AttrKind::DereferenceableOrNull).unwrap_or(0),
        }
    }

    fn by_inst(function: Function<'_>, inst: Inst) -> Self {
        let cx = function.cx;
        if let Some(call) = function.call(inst) {
            let [own, callees] = call.result_attrs().map(|set| Self::by_attrs(cx, set));
            return Self { bytes: own.bytes.max(callees.bytes), unless_null: own.unless_null.max(callees.unless_null) };
        }
        let attached = |kind| cx.md_int(*cx.md_fields(function.attachment(inst, kind)?).first()?)?.to_u64();
        Self {
            bytes: function.object_size(inst.into()).or_else(|| attached(MdKind::DEREFERENCEABLE)).unwrap_or(0),
            unless_null: attached(MdKind::DEREFERENCEABLE_OR_NULL).unwrap_or(0),
        }
    }

    fn by_constant(cx: &Context, constant: Const) -> Self {
        let Some(global) =
            cx.as_global(constant).map(|id| cx.global(id)).filter(|global| global.as_variable().is_some())
        else {
            return Self::default();
        };
        let size = cx.store_size(global.value_type).and_then(|size| size.fixed()).unwrap_or(0);
        if global.linkage == Linkage::ExternWeak {
            Self { bytes: 0, unless_null: size }
        } else {
            Self { bytes: size, unless_null: 0 }
        }
    }
}
