//! Calls that allocate and free memory: the library's, and those that say so with `allockind`.

use sloyd_ir::{AllocKind, Attr, AttrKind, Function, Inst, Value};
use sloyd_target::LibFunc::{self, *};

use crate::Library;

/// Memory must be freed by the family that allocated it.
pub type Family = Box<[u8]>;

pub trait Heap: Copy {
    /// The family of the allocator that an instruction calls. The call may be removed if its memory is never read.
    fn allocation(self, inst: Inst) -> Option<Family>;
    /// The pointer that an instruction frees, and its allocator's family.
    fn deallocation(self, inst: Inst) -> Option<(Value, Family)>;
    /// The pointer that a call like `realloc` takes, and its allocator's family.
    fn reallocation(self, inst: Inst) -> Option<(Value, Family)>;
    /// Whether an instruction is any of those three.
    fn is_heap_operation(self, inst: Inst) -> bool {
        self.allocation(inst).is_some() || self.deallocation(inst).is_some() || self.reallocation(inst).is_some()
    }
    /// How many bytes a call asks for, if that is a constant.
    fn allocated_size(self, inst: Inst) -> Option<u64>;
    /// The argument that says how the memory is to be aligned.
    fn requested_align(self, inst: Inst) -> Option<Value>;
    /// Whether new memory holds zeros, or else is uninitialized; nothing, where it has other contents.
    fn starts_zeroed(self, inst: Inst) -> Option<bool>;
}

/// For C++'s operators: whether it is `new` rather than `delete`, and the family.
fn operator(function: LibFunc) -> Option<(bool, Family)> {
    let family = match function {
        New | Delete => "_Znwm",
        NewAligned | DeleteAligned => "_ZnwmSt11align_val_t",
        NewArray | DeleteArray => "_Znam",
        NewArrayAligned | DeleteArrayAligned => "_ZnamSt11align_val_t",
        MsvcNew | MsvcDelete => "??2@YAPAXI@Z",
        MsvcNewArray | MsvcDeleteArray => "??_U@YAPAXI@Z",
        _ => return None,
    };
    Some((is_new(function), family.as_bytes().into()))
}

fn is_new(function: LibFunc) -> bool {
    matches!(function, New | NewAligned | NewArray | NewArrayAligned | MsvcNew | MsvcNewArray)
}

fn declared_kind(function: Function<'_>, inst: Inst) -> Option<AllocKind> {
    let sets = function.call(inst)?.function_attrs();
    let kind = sets.iter().find_map(|&set| function.cx.int_attr(set, AttrKind::AllocKind))?;
    Some(AllocKind::from_bits_truncate(kind as u8))
}

/// The family of a call whose `allockind` has `wanted`.
fn declared(function: Function<'_>, inst: Inst, wanted: AllocKind) -> Option<Family> {
    declared_kind(function, inst).filter(|kind| kind.contains(wanted))?;
    let sets = function.call(inst)?.function_attrs();
    sets.iter().find_map(|&set| function.cx.string_attr(set, "alloc-family")).map(Family::from)
}

fn argument_with(function: Function<'_>, inst: Inst, kind: AttrKind) -> Option<Value> {
    let call = function.call(inst)?;
    (0..call.args.len()).find(|&index| call.has_param_attr(index, kind)).map(|index| call.args[index])
}

impl Heap for Function<'_> {
    fn allocation(self, inst: Inst) -> Option<Family> {
        match self.library_function(inst) {
            Some(Malloc | Calloc | Strdup | Strndup) => Some(b"malloc"[..].into()),
            Some(name) if is_new(name) => operator(name).map(|(_, family)| family),
            _ => declared(self, inst, AllocKind::ALLOC),
        }
    }

    fn deallocation(self, inst: Inst) -> Option<(Value, Family)> {
        let known = self.library_function(inst).and_then(|name| match name {
            Free => Some(b"malloc"[..].into()),
            _ => operator(name).filter(|(is_new, _)| !is_new).map(|(_, family)| family),
        });
        known.map(|family| (self.operand(inst, 0), family)).or_else(|| {
            let family = declared(self, inst, AllocKind::FREE)?;
            Some((argument_with(self, inst, AttrKind::AllocatedPointer)?, family))
        })
    }

    fn reallocation(self, inst: Inst) -> Option<(Value, Family)> {
        let family = declared(self, inst, AllocKind::REALLOC)?;
        Some((argument_with(self, inst, AttrKind::AllocatedPointer)?, family))
    }

    fn allocated_size(self, inst: Inst) -> Option<u64> {
        let call = self.call(inst)?;
        let number = |index: u32| self.as_u64(*call.args.get(index as usize)?);
        match call.function_attrs().iter().find_map(|&set| self.cx.int_attr(set, AttrKind::AllocSize)).map(Attr::unpair)
        {
            Some((size, u32::MAX)) => number(size),
            Some((size, count)) => number(size)?.checked_mul(number(count)?),
            None => {
                if self.library_function(inst).is_some_and(is_new) {
                    number(0)
                } else {
                    None
                }
            }
        }
        .filter(|size| {
            let width = self.cx.index_type(self[inst].ty).and_then(|ty| ty.int_width());
            width.is_some_and(|width| width >= 64 || size >> width == 0)
        })
    }

    fn requested_align(self, inst: Inst) -> Option<Value> {
        match self.library_function(inst) {
            Some(NewAligned | NewArrayAligned) => Some(self.operand(inst, 1)),
            Some(AlignedAlloc) => Some(self.operand(inst, 0)),
            _ => argument_with(self, inst, AttrKind::AllocAlign),
        }
    }

    fn starts_zeroed(self, inst: Inst) -> Option<bool> {
        let kind = declared_kind(self, inst).filter(|kind| kind.contains(AllocKind::ALLOC));
        match kind.filter(|kind| kind.intersects(AllocKind::ZEROED | AllocKind::UNINITIALIZED)) {
            Some(kind) => Some(kind.contains(AllocKind::ZEROED)),
            None => self.library_function(inst).is_some_and(is_new).then_some(false),
        }
    }
}
