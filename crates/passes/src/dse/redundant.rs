//! Writes of what is there already, and constants that fit into an earlier one.

use rustc_hash::FxHashSet;
use sloyd_analysis::{Aliases, Effects, Heap, Inspect, Library, Place, Pointers, Transfer};
use sloyd_ir::{Editor, Function, Inst, Int, Intrinsic, MdKind, Opcode};

use super::MAX_ACCESSES;

/// Whether on every way here the bytes were just loaded, stored or allocated with the value that `write` gives them.
pub fn changes_nothing(function: Function<'_>, write: Inst, place: Place) -> bool {
    let (value, pointer) = match Transfer::of(function, write) {
        Some(transfer) if transfer.kind != Intrinsic::Memset => return transfer.source == transfer.target,
        Some(transfer) => (transfer.source, transfer.target),
        None if function.is_simple_access(write) => (function.operand(write, 0), function.operand(write, 1)),
        None => return false,
    };
    let (is_store, object) = (function[write].opcode == Opcode::Store, function.underlying_object(pointer));
    let starts_zeroed =
        |call: Inst| function.starts_zeroed(call) == Some(true) || function.library_function(call) == Some("calloc");
    let is_zeroed = function.is_zero(value) && object.as_inst().is_some_and(starts_zeroed);
    let shows_it = |inst: Inst| match function[inst].opcode {
        _ if is_zeroed => object == inst,
        Opcode::Load => is_store && value == inst && function.operand(inst, 0) == pointer,
        Opcode::Store => is_store && function.is_unordered(inst) && function.operands(inst) == [value, pointer],
        _ => false,
    };
    // On the way back to an allocation, an address that is computed from it may have been any other in it.
    let watched = if is_zeroed && place.pointer != object { Place::new(object, None, write) } else { place };
    let (mut pending, mut seen) = (vec![(function.block_of(write), function.previous(write))], FxHashSet::default());
    let mut budget = MAX_ACCESSES;
    'blocks: while let Some((block, last)) = pending.pop() {
        for inst in std::iter::successors(last, |&inst| function.previous(inst)) {
            if shows_it(inst) {
                continue 'blocks;
            }
            if budget == 0 || value == inst || function.may_clobber(inst, watched) {
                return false;
            }
            budget -= 1;
        }
        if block == function.entry() {
            return false;
        }
        let sources = function.predecessors(block).filter(|&from| seen.insert(from));
        pending.extend(sources.map(|from| (from, function.last_inst(from))));
    }
    true
}

/// Puts the constant that `store` writes into a wider one that the same block has just written around it.
pub fn merge_into_earlier(editor: &mut Editor<'_>, store: Inst, place: Place) -> Option<()> {
    let function = editor.function();
    let constant = |inst: Inst| {
        let [value, _] =
            function.operands_of(inst.into(), Opcode::Store).filter(|_| function.is_simple_access(inst))?;
        function.as_int(value).filter(|number| number.width().is_multiple_of(8))
    };
    let part = constant(store)?;
    let before = std::iter::successors(function.previous(store), |&inst| function.previous(inst));
    let stops = |&inst: &Inst| {
        !function.always_continues(inst) || function.may_read(inst, place) || function.may_clobber(inst, place)
    };
    let earlier = before.take(MAX_ACCESSES).find(stops)?;
    let (whole, around) = (constant(earlier)?, function.place(earlier)?.based(function));
    let spare =
        whole.width().checked_sub(part.width()).filter(|&spare| spare > 0 && around.pointer == place.pointer)?;
    let start =
        u32::try_from(place.offset.checked_sub(around.offset)?.checked_mul(8)?).ok().filter(|&start| start <= spare)?;
    let shift = if function.cx.layout().big_endian { spare - start } else { start };
    let placed = |bits: &Int| bits.zext(whole.width()).shl(shift);
    let merged = whole.and(&placed(&Int::all_ones(part.width())).not()).or(&placed(&part));
    editor.set_operand(earlier, 0, editor.cx.int(merged));
    // It now stands for accesses of two types, and perhaps in two scopes.
    editor.retain_attachments(earlier, |kind| ![MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS].contains(&kind));
    Some(())
}
