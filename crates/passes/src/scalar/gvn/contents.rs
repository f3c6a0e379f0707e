//! Store-to-load forwarding: what one store, load, `memset`, copy or allocation shows of the bytes that a later load
//! reads, and how to coerce that to the load's type.

use sloyd_analysis::{AliasAnalysis, Effects, Extent, Heap, Inspect, MemIntrinsic, MemoryLocation, Pointers};
use sloyd_ir::{Const, DomTree, Editor, Function, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use sloyd_semantics::fold;
use sloyd_transform::{convert, extract, is_convertible, offset_in_bounds, plain_size, repeat};

#[derive(Clone, Copy)]
pub enum Content {
    Constant(Const),
    Loaded(Inst),
    /// The load reads from this far into what was stored.
    Stored(Inst, u64),
    Filled(Inst),
    /// The load reads from this far into what was copied.
    Copied(Inst, u64),
    /// A `select` chooses the address, and these loads or stores have what is at each of its arms.
    Chosen(Inst, [Inst; 2]),
}

impl Content {
    /// `place` is where `load` reads, as that is named at `earlier`.
    pub fn of(aliases: AliasAnalysis<'_>, earlier: Inst, load: Inst, place: &MemoryLocation) -> Option<Self> {
        let function = aliases.function;
        let cx = function.cx;
        let ty = function[load].ty;
        match function[earlier].opcode {
            Opcode::Load | Opcode::Store if function.is_atomic(load) && !function.is_atomic(earlier) => None,
            Opcode::Load => {
                // A wider load, or one of fewer lanes, may be poison for the sake of other bytes.
                let held = function[earlier].ty;
                let is_alike = held == ty || is_convertible(cx, held, ty) && !ty.is_vector() && !ty.is_ptr();
                let is_same_place = || {
                    aliases.distance(&MemoryLocation::new(function.operand(earlier, 0), place.extent), place) == Some(0)
                };
                if is_alike && is_same_place() { Some(Self::Loaded(earlier)) } else { None }
            }
            Opcode::Store => Self::of_store(aliases, earlier, ty, place),
            Opcode::Call | Opcode::Invoke if aliases.underlying_object(place.pointer) == earlier && cx.has_zero(ty) => {
                Some(Self::Constant(if function.starts_zeroed(earlier)? { cx.zero(ty) } else { cx.undef(ty) }))
            }
            Opcode::Call if function.intrinsic(earlier) == Some(Intrinsic::LifetimeStart) => {
                let is_own = aliases.underlying_object(place.pointer) == function.operand(earlier, 0);
                if is_own { Some(Self::Constant(cx.undef(ty))) } else { None }
            }
            Opcode::Call if !function.is_atomic(load) => Self::of_mem_intrinsic(aliases, earlier, ty, place),
            _ => None,
        }
    }

    fn of_store(aliases: AliasAnalysis<'_>, store: Inst, ty: Type, place: &MemoryLocation) -> Option<Self> {
        let function = aliases.function;
        let cx = function.cx;
        let [value, pointer] = function.operands_of(store.into(), Opcode::Store)?;
        let held = function.type_of(value);
        let Some(size) = cx.store_size(held)?.fixed() else {
            let has_plain_lanes = |ty: Type| {
                ty.is_vector() && !cx.scalar_type(ty).is_ptr() && plain_size(cx, cx.scalar_type(ty)).is_some()
            };
            let is_alike =
                held == ty || has_plain_lanes(held) && has_plain_lanes(ty) && cx.bit_size(held) == cx.bit_size(ty);
            let is_same_place = aliases.distance(&MemoryLocation::new(pointer, Extent::Onward), place) == Some(0);
            return if is_alike && is_same_place { Some(Self::Stored(store, 0)) } else { None };
        };
        let offset = offset_inside(aliases, place, pointer, size)?;
        if held != ty
            && let Some(folded) = value.as_const().and_then(|constant| fold::load_from(cx, constant, offset as i64, ty))
        {
            return Some(Self::Constant(folded));
        }
        let is_part = || !held.is_vector() && plain_size(cx, held).is_some() && plain_size(cx, ty).is_some();
        // An integer does not say what a pointer is based on.
        let fits = held == ty || !cx.scalar_type(ty).is_ptr() && (is_convertible(cx, held, ty) || is_part());
        if fits { Some(Self::Stored(store, offset)) } else { None }
    }

    fn of_mem_intrinsic(aliases: AliasAnalysis<'_>, call: Inst, ty: Type, place: &MemoryLocation) -> Option<Self> {
        let function = aliases.function;
        let cx = function.cx;
        let transfer = MemIntrinsic::of(function, call).filter(|transfer| !transfer.is_volatile)?;
        let offset = offset_inside(aliases, place, transfer.target, function.as_u64(transfer.length)?)?;
        if transfer.kind == Intrinsic::Memset {
            if transfer.source.as_const().is_some_and(|byte| cx.is_zero(byte)) && cx.has_zero(ty) {
                return Some(Self::Constant(cx.zero(ty)));
            }
            let is_number = plain_size(cx, ty).is_some() && !cx.scalar_type(ty).is_ptr();
            return if is_number { Some(Self::Filled(call)) } else { None };
        }
        let source = function.displaced(transfer.source);
        if let Some(global) = source.base.as_const().and_then(|address| cx.as_global(address))
            && let Some(contents) = cx.constant_value(cx.global(global))
            && let Some(folded) = fold::load_from(cx, contents, source.offset.checked_add(offset as i64)?, ty)
        {
            return Some(Self::Constant(folded));
        }
        // Reading the original instead pays only if the copy may then be unneeded.
        function.as_op(place.pointer, Opcode::Alloca)?;
        Some(Self::Copied(call, offset))
    }

    /// All the `!invariant.group` accesses through one pointer have the same value, whatever comes between them.
    pub fn of_invariant_group(function: Function<'_>, dominators: &DomTree, load: Inst) -> Option<Self> {
        const MAX_USERS: usize = 64;
        function.attachment(load, MdKind::INVARIANT_GROUP)?;
        let pointer = function.operand(load, 0);
        if pointer.is_const() || !function.is_simple_access(load) {
            return None;
        }
        let own_use = function.uses(pointer).take(MAX_USERS).find(|&slot| function.user(slot) == load)?;
        function.users(pointer).take(MAX_USERS).find_map(|other| {
            let content =
                if function[other].opcode == Opcode::Load { Self::Loaded(other) } else { Self::Stored(other, 0) };
            let is_source = function.attachment(other, MdKind::INVARIANT_GROUP).is_some()
                && function.accessed_pointer(other) == Some(pointer)
                && content.whole_access(function, function[load].ty).is_some()
                && other != load
                && dominators.dominates_use(function.body, other.into(), own_use);
            if is_source { Some(content) } else { None }
        })
    }

    /// The load or store whose own value this is, if that has the type.
    pub fn whole_access(self, function: Function<'_>, ty: Type) -> Option<Inst> {
        match self {
            Self::Loaded(load) if function[load].ty == ty => Some(load),
            Self::Stored(store, 0) if function.type_of(function.operand(store, 0)) == ty => Some(store),
            _ => None,
        }
    }

    /// The value that `load` would give, computed before `at`. A new load goes to `loads`.
    pub fn build(self, editor: &mut Editor<'_>, load: Inst, at: Inst, loads: &mut Vec<Inst>) -> Value {
        let ty = editor[load].ty;
        editor.build_before(at);
        match self {
            Self::Constant(constant) => constant.into(),
            Self::Loaded(earlier) => {
                sloyd_transform::intersect_flags_and_metadata(editor, earlier, load);
                convert(editor, earlier.into(), ty)
            }
            Self::Stored(store, offset) => extract(editor, editor.operand(store, 0), offset, ty),
            Self::Filled(fill) => repeat(editor, editor.operand(fill, 1), ty),
            Self::Copied(copy, offset) => {
                editor.build_before(copy);
                let address = offset_in_bounds(editor, editor.operand(copy, 1), offset);
                loads.push(editor.load(ty, address, MemIntrinsic::align(editor.function(), copy, 1).at_offset(offset)));
                loads[loads.len() - 1].into()
            }
            Self::Chosen(select, sources) => {
                let [if_true, if_false] = sources.map(|source| {
                    let content = if editor[source].opcode == Opcode::Load {
                        Self::Loaded(source)
                    } else {
                        Self::Stored(source, 0)
                    };
                    content.build(editor, load, select, loads)
                });
                editor.select(editor.operand(select, 0), if_true, if_false).into()
            }
        }
    }
}

/// How far into the `size` bytes at `pointer` the place lies, if all of it lies in them.
fn offset_inside(aliases: AliasAnalysis<'_>, place: &MemoryLocation, pointer: Value, size: u64) -> Option<u64> {
    let offset = u64::try_from(aliases.distance(&MemoryLocation::new(pointer, Extent::Bytes(size)), place)?).ok()?;
    if offset.saturating_add(place.size()?) <= size { Some(offset) } else { None }
}
