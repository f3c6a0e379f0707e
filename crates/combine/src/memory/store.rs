//! Folds of `store`: to its canonical type, of stores that are dead or change nothing, and the merging of two stores that
//! end the arms of a branch.

use sloyd_analysis::{Effects, keeps_type, points_to_constant_memory};
use sloyd_ir::{Block, Flags, Function, Inst, Md, Opcode, Position};
use sloyd_transform::shared_attachments;

use super::load::{SEARCH_LENGTH, describes_access, elements, is_based_on_null, is_stored_alike, past_null_choice};
use crate::combiner::{Combiner, Rewrite};

pub(super) fn erase(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Rewrite {
    combiner.erase(inst);
    Rewrite::Changed
}

/// A store to null never completes, so its value is of no interest; one to poison ends the code that runs.
pub fn nowhere(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let (value, pointer) = (function.operand(store, 0), function.operand(store, 1));
    let is_undefined = pointer.as_const().is_some_and(|address| cx.is_undef_or_poison(address));
    if !is_undefined && !is_based_on_null(function, pointer) {
        return past_null_choice(combiner, store, 1);
    }
    if !function.is_unordered(store) || cx.store_size(function.type_of(value))?.min == 0 {
        return None;
    }
    let version = combiner.version();
    if is_undefined {
        combiner.mark_unreachable_from(combiner.next(store)?);
    } else {
        let poison = cx.poison(combiner.type_of(value));
        combiner.set_operand(store, 0, poison);
    }
    (combiner.version() != version).then_some(Rewrite::Changed)
}

/// A store of poison, to a constant, or of what was just loaded from the same place.
pub fn useless(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (value, pointer) = (function.operand(store, 0), function.operand(store, 1));
    let is_poison = value.as_const().is_some_and(|constant| function.cx.is_poison(constant))
        && !pointer.is_const()
        && !is_based_on_null(function, pointer);
    let is_unchanged = || {
        let before = std::iter::successors(function.previous(store), |&inst| function.previous(inst));
        function.as_op(value, Opcode::Load).is_some_and(|load| {
            function.operand(load, 0) == pointer && function.is_unordered(load) && keeps_type(function, load, store)
        }) && before.take(SEARCH_LENGTH).take_while(|&inst| !function.may_write_memory(inst)).any(|inst| value == inst)
    };
    if !is_poison && (!pointer.is_const() || !points_to_constant_memory(function, pointer)) && !is_unchanged()
        || !function.is_unordered(store)
    {
        return None;
    }
    Some(erase(combiner, store))
}

/// An earlier store to the same place that nothing can have seen.
pub fn overwritten(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let stored = |inst: Inst| (function.operand(inst, 1), function.type_of(function.operand(inst, 0)));
    let earlier = std::iter::successors(function.previous(store), |&inst| function.previous(inst))
        .take(SEARCH_LENGTH)
        .take_while(|&inst| {
            !function.may_read_memory(inst) && function.always_continues(inst) && function.call(inst).is_none()
        })
        .find(|&inst| function[inst].opcode == Opcode::Store && stored(inst) == stored(store))?;
    let is_no_weaker = function.access(earlier)?.ordering <= function.access(store)?.ordering;
    if !function.is_unordered(store) || !function.is_unordered(earlier) || !is_no_weaker {
        return None;
    }
    Some(erase(combiner, earlier))
}

/// A value is stored as the type that it had before a cast.
pub fn retype(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let cast = combiner.as_op(combiner.operand(store, 0), Opcode::BitCast)?;
    let original = combiner.operand(cast, 0);
    if !combiner.is_simple_access(store) || !is_stored_alike(combiner.cx, combiner.type_of(original), combiner[cast].ty)
    {
        return None;
    }
    combiner.set_operand(store, 0, original);
    Some(Rewrite::Changed)
}

/// An aggregate is stored element by element.
pub fn unpack(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let (whole, pointer) = (combiner.operand(store, 0), combiner.operand(store, 1));
    let ty = Some(combiner.type_of(whole)).filter(|ty| ty.is_aggregate() && combiner.is_simple_access(store))?;
    let align = combiner.access(store)?.align;
    for ((offset, _), index) in elements(combiner.cx, ty)?.into_iter().zip(0..) {
        let address = combiner.build_offset(pointer, offset as i64, Flags::GEP);
        let part = combiner.extract_value(whole, &[index]);
        let stored = combiner.store(part, address, align.at_offset(offset));
        combiner.copy_attachments(store, stored, describes_access);
        combiner.add_fuel(1);
    }
    Some(erase(combiner, store))
}

/// The store on the other way into `join` that writes the same place last.
fn twin(function: Function<'_>, store: Inst, join: Block) -> Option<Inst> {
    let home = function.block_of(store);
    let mut predecessors = function.predecessors(join);
    let other = match (predecessors.next()?, predecessors.next()?, predecessors.next()) {
        (a, b, None) if a != b => Some(if a == home { b } else { a }).filter(|&other| other != join && home != join)?,
        _ => return None,
    };
    let branch = function.terminator(other).filter(|&branch| function[branch].opcode == Opcode::Br)?;
    let is_quiet = |inst: Inst| !function.may_read_memory(inst) && !function.has_side_effects(inst);
    let mut before =
        std::iter::successors(function.previous(branch), |&inst| function.previous(inst)).take(4 * SEARCH_LENGTH);
    let twin = if function.operands(branch).len() == 1 {
        before.next()?
    } else {
        // The other block also leads here, so its store is overwritten on that way, and must not be seen before.
        let is_unseen = function.single_predecessor(home) == Some(other)
            && function.insts(home).take_while(|&inst| inst != store).all(is_quiet);
        if !is_unseen {
            return None;
        }
        before.find(|&inst| !is_quiet(inst))?
    };
    let is_alike = function[twin].opcode == Opcode::Store
        && (function[twin].detail, function[twin].flags) == (function[store].detail, function[store].flags)
        && function.operand(twin, 1) == function.operand(store, 1)
        && function.type_of(function.operand(twin, 0)) == function.type_of(function.operand(store, 0));
    is_alike.then_some(twin)
}

/// Stores to one place at the end of both ways into a block become one store of a phi.
pub fn merge(combiner: &mut Combiner<'_, '_>, store: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let branch =
        function.next(store).filter(|&next| function[next].opcode == Opcode::Br && function.is_unordered(store))?;
    let &[join] = function.operands(branch) else { return None };
    let join = join.as_block()?;
    let twin = twin(function, store, join)?;
    let first = function.first_insertion_point(join)?;
    let pointer = function.operand(store, 1);
    let is_reachable = |inst: Inst| combiner.facts().dominators().is_reachable(function.block_of(inst));
    if !is_reachable(twin) || pointer.as_inst().is_some_and(|address| function.block_of(address) == join) {
        return None;
    }
    let incoming = [store, twin].map(|inst| (function.operand(inst, 0), function.block_of(inst)));
    let shared = shared_attachments(function, &[store, twin]);
    let location =
        if function.location(store) == function.location(twin) { function.location(store) } else { Md::NULL };
    if incoming[0].0 != incoming[1].0 {
        combiner.build_at(Position::Start(join), location);
        let ty = combiner.type_of(incoming[0].0);
        let phi = combiner.phi(ty, &[incoming[1], incoming[0]]);
        combiner.set_name(phi, "storemerge");
        combiner.set_operand(store, 0, phi);
    }
    combiner.move_inst(store, Position::Before(first));
    combiner.set_location(store, location);
    combiner.retain_attachments(store, |_| false);
    for (kind, node) in shared {
        combiner.set_attachment(store, kind, node);
    }
    Some(erase(combiner, twin))
}
