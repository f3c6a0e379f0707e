//! Loads through a `dereferenceable` argument of a function that may free memory. The attribute speaks only of the
//! function's entry, so a backward search must show that the object is still there.

use rustc_hash::FxHashSet;
use sloyd_analysis::{Dereferenceability, Effects, MemoryLocation, Pointers};
use sloyd_ir::{AttrKind, Block, Function, Inst, Opcode};
use sloyd_transform::may_speculate_loads;

/// How many instructions are searched.
const MAX_STEPS: usize = 400;

/// Whether an instruction is such a load, and cannot fault at the end of `block`.
pub(super) fn is_safe_load_at(function: Function<'_>, load: Inst, block: Block) -> bool {
    if function[load].opcode != Opcode::Load || !function.is_simple_access(load) {
        return false;
    }
    let pointer = function.operand(load, 0);
    let start = function.displaced(pointer);
    let Some(argument) = start.base.as_arg() else { return false };
    let size = MemoryLocation::of(function, load).and_then(|location| location.size());
    let end = size.zip(u64::try_from(start.offset).ok()).and_then(|(size, offset)| size.checked_add(offset));

    if start.turns_back
        || end.is_none_or(|end| end > function.dereferenceable(start.base).certain_bytes())
        || function.access(load).is_none_or(|access| function.known_align(pointer) < access.align)
        || !may_speculate_loads(function)
    {
        return false;
    }
    // Once such an object has been read, no pointer may write it, and so none may free it.
    let attrs = function.header().attrs.param(argument.index());
    let is_frozen = [AttrKind::NoAlias, AttrKind::ReadOnly].into_iter().all(|kind| function.cx.has_attr(attrs, kind));
    let shows_life = |inst: Inst| {
        function.is_simple_access(inst)
            && MemoryLocation::of(function, inst)
                .is_some_and(|other| other.size() != Some(0) && function.displaced(other.pointer).base == start.base)
    };

    let mut pending = vec![(block, false)];
    let mut seen = FxHashSet::default();
    let mut steps = 0;
    'paths: while let Some((block, mut has_passed_free)) = pending.pop() {
        for inst in std::iter::successors(function.last_inst(block), |&inst| function.previous(inst)) {
            if shows_life(inst) {
                continue 'paths;
            }
            has_passed_free |= may_free(function, inst);
            steps += 1;
            if steps > MAX_STEPS || has_passed_free && !is_frozen {
                return false;
            }
        }
        if block == function.entry() && has_passed_free {
            return false;
        }
        let earlier = function.predecessors(block).map(|from| (from, has_passed_free));
        pending.extend(earlier.filter(|&state| seen.insert(state)));
    }
    true
}

/// Itself, or by letting another thread.
fn may_free(function: Function<'_>, inst: Inst) -> bool {
    let is_harmless = |call: sloyd_ir::Call<'_>| call.has_attr(AttrKind::NoFree) && call.has_attr(AttrKind::NoSync);
    function.may_write_memory(inst) && !function.is_simple_access(inst) && !function.call(inst).is_some_and(is_harmless)
}
