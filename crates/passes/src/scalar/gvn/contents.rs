//! What one instruction shows of the bytes that a later load reads.

use sloyd_analysis::{AliasAnalysis, Extent, Heap, MemIntrinsic, MemoryLocation, Pointers};
use sloyd_ir::{Const, Editor, Inst, Intrinsic, Opcode, Value};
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
}

impl Content {
    /// `place` is where `load` reads, as that is named at `earlier`.
    pub fn of(aliases: AliasAnalysis<'_>, earlier: Inst, load: Inst, place: &MemoryLocation) -> Option<Self> {
        let function = aliases.function;
        let (cx, ty) = (function.cx, function[load].ty);
        let inside = |pointer: Value, length: u64| {
            let offset =
                u64::try_from(aliases.distance(&MemoryLocation::new(pointer, Extent::Bytes(length)), place)?).ok()?;
            (offset.saturating_add(place.size()?) <= length).then_some(offset)
        };
        let object = || aliases.underlying_object(place.pointer);
        let is_atomic = |access: Inst| function.access(access).is_some_and(|access| access.is_atomic());
        match function[earlier].opcode {
            Opcode::Load | Opcode::Store if is_atomic(load) && !is_atomic(earlier) => None,
            Opcode::Load => {
                // A wider load, or one of fewer lanes, may be poison for the sake of other bytes.
                let held = function[earlier].ty;
                let is_alike = held == ty || is_convertible(cx, held, ty) && !ty.is_vector() && !ty.is_ptr();
                (is_alike && inside(function.operand(earlier, 0), place.size()?).is_some())
                    .then_some(Self::Loaded(earlier))
            }
            Opcode::Store => {
                let (value, held) = (function.operand(earlier, 0), function.type_of(function.operand(earlier, 0)));
                let offset = inside(function.operand(earlier, 1), cx.store_size(held)?.fixed()?)?;
                let folded = || fold::load_from(cx, value.as_const()?, offset as i64, ty).map(Self::Constant);
                let is_part = || !held.is_vector() && plain_size(cx, held).and(plain_size(cx, ty)).is_some();
                // An integer does not say what a pointer is based on.
                let fits = held == ty || !cx.scalar_type(ty).is_ptr() && (is_convertible(cx, held, ty) || is_part());
                if held == ty { None } else { folded() }.or(fits.then_some(Self::Stored(earlier, offset)))
            }

            Opcode::Call | Opcode::Invoke if object() == earlier => function
                .starts_zeroed(earlier)
                .filter(|_| cx.has_zero(ty))
                .map(|is_zero| Self::Constant(if is_zero { cx.zero(ty) } else { cx.undef(ty) })),
            Opcode::Call if function.intrinsic(earlier) == Some(Intrinsic::LifetimeStart) => {
                (object() == function.operand(earlier, 0)).then(|| Self::Constant(cx.undef(ty)))
            }
            Opcode::Call if !is_atomic(load) => {
                let transfer = MemIntrinsic::of(function, earlier).filter(|transfer| !transfer.is_volatile)?;
                let offset = inside(transfer.target, function.as_u64(transfer.length)?)?;
                if transfer.kind == Intrinsic::Memset {
                    let is_zero = transfer.source.as_const().is_some_and(|byte| cx.is_zero(byte)) && cx.has_zero(ty);
                    return if is_zero {
                        Some(Self::Constant(cx.zero(ty)))
                    } else {
                        plain_size(cx, ty).filter(|_| !cx.scalar_type(ty).is_ptr()).map(|_| Self::Filled(earlier))
                    };
                }
                let source = function.displaced(transfer.source);
                let contents =
                    source.base.as_const().and_then(|address| cx.constant_value(cx.global(cx.as_global(address)?)));
                let folded = contents
                    .and_then(|contents| fold::load_from(cx, contents, source.offset.checked_add(offset as i64)?, ty));
                // Reading the original instead pays only if the copy may then be unneeded.
                folded
                    .map(Self::Constant)
                    .or(function.as_op(place.pointer, Opcode::Alloca).map(|_| Self::Copied(earlier, offset)))
            }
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
        }
    }
}
