//! How much of an object lies at and after a pointer.

use sloyd_ir::{AttrKind, Function, Opcode, Value, ValueKind};

use crate::{Heap, Pointers};

const MAX_DEPTH: u32 = 4;

pub trait Extents: Copy {
    /// Exactly how many bytes there are from `pointer` to the end of its object; none if it points outside.
    fn bytes_left(self, pointer: Value) -> Option<u64>;
    /// Like [`Self::bytes_left`], where `merge` makes one answer of those for two addresses that may be chosen.
    fn bytes_left_by(self, pointer: Value, merge: Merge) -> Option<u64>;
}

type Merge = fn(u64, u64) -> Option<u64>;

impl Extents for Function<'_> {
    fn bytes_left(self, pointer: Value) -> Option<u64> {
        self.bytes_left_by(pointer, |first, second| (first == second).then_some(first))
    }

    fn bytes_left_by(self, pointer: Value, merge: Merge) -> Option<u64> {
        left_after(self, pointer, 0, merge, 0)
    }
}

fn left_after(function: Function<'_>, pointer: Value, further: i64, merge: Merge, depth: u32) -> Option<u64> {
    let displaced = function.displaced(pointer);
    let base = displaced.base;
    let offset = displaced.offset.checked_add(further)?;
    let choices = match (base.kind(), function.without_cast(base)) {
        (_, Some(source)) => {
            return (depth < MAX_DEPTH).then(|| left_after(function, source, offset, merge, depth + 1))?;
        }
        (ValueKind::Inst(inst), _) if function[inst].opcode == Opcode::Select => &function.operands(inst)[1..],
        (ValueKind::Inst(inst), _) if function[inst].opcode == Opcode::Phi && depth == 0 => function.operands(inst),
        _ => {
            let size = whole_size(function, base)?;
            return Some(u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset)));
        }
    };
    let mut sizes = choices
        .iter()
        .map(|&choice| (depth < MAX_DEPTH).then(|| left_after(function, choice, offset, merge, depth + 1))?);
    let first = sizes.next()??;
    sizes.try_fold(first, |so_far, other| merge(so_far, other?))
}

fn whole_size(function: Function<'_>, object: Value) -> Option<u64> {
    let cx = function.cx;
    match object.kind() {
        ValueKind::Arg(arg) => {
            cx.alloc_size(cx.type_attr(function.header().attrs.param(arg.index()), AttrKind::ByVal)?)?.fixed()
        }
        ValueKind::Inst(inst) if function[inst].opcode.is_call() => function.allocated_size(inst),
        _ => function.object_size(object),
    }
}
