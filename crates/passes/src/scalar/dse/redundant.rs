//! No-op stores, which write what is there already, and the merging of a constant into an earlier, wider store.
//!
//! ```text
//! x = *p; *p = x                   =>   x = *p
//! *(i32 *)p = 0; *(i8 *)p = 1      =>   *(i32 *)p = 1
//! ```

use sloyd_analysis::{
    AliasAnalysis, Analyses, Effects, Heap, Inspect, Library, MemIntrinsic, MemoryAccess, MemoryLocation, MemorySsa,
    keeps_type,
};
use sloyd_ir::{Editor, Function, Inst, Int, Intrinsic, MdKind, ModRef, Opcode, Predicate, Value};
use sloyd_target::LibFunc;

/// How many instructions back a store looks for one to merge into.
const MAX_MERGE_DISTANCE: usize = 32;

/// The writes that have been seen, which spares most a walk of MemorySSA.
#[derive(Default)]
pub struct EarlierWrites {
    /// The object, the constant part of the offset, and the value of each store.
    stores: rustc_hash::FxHashSet<(Value, i64, Value)>,
    /// The objects of each `memset`.
    filled: rustc_hash::FxHashSet<Value>,
}

impl EarlierWrites {
    /// Adds a write, and says whether an earlier one, or an allocator, may have left the same there.
    fn add(&mut self, aliases: AliasAnalysis<'_>, write: Inst, value: Value, location: &MemoryLocation) -> bool {
        let function = aliases.function;
        let object = aliases.underlying_object(location.pointer);
        let is_new = if function[write].opcode == Opcode::Store {
            self.stores.insert((object, location.rebased(function).offset, value)) && !self.filled.contains(&object)
        } else {
            self.filled.insert(object)
        };
        !is_new || function.is_zero(value) && object.as_inst().is_some_and(|inst| function[inst].opcode.is_call())
    }
}

/// Whether the bytes already have the value, and the type, that `write` gives them.
pub fn changes_nothing(
    aliases: AliasAnalysis<'_>,
    memory: &MemorySsa,
    earlier: &mut EarlierWrites,
    write: Inst,
    location: &MemoryLocation,
) -> bool {
    let function = aliases.function;
    let value = match MemIntrinsic::of(function, write) {
        Some(copy) if copy.kind != Intrinsic::Memset => {
            return copy.source == copy.target && !function.cx.has_type_tags();
        }
        Some(fill) => fill.source,
        None if function.is_simple_access(write) => function.operand(write, 0),
        None => return false,
    };
    let may_repeat = earlier.add(aliases, write, value, location);
    let state = memory.before(function.body, write);
    let is_store = function[write].opcode == Opcode::Store;
    if is_store && let Some(load) = load_showing(aliases, write, location) {
        let is_harmless = |def: Inst, location: &MemoryLocation| {
            !aliases.may_clobber(def, location) || leaves(aliases, def, write, value, location)
        };
        if memory.all_between(aliases, memory.after(function, load), state, location, &is_harmless) {
            return true;
        }
    }
    if !may_repeat {
        return false;
    }
    match memory.clobber(aliases, state, location) {
        MemoryAccess::Def(def) => !function.is_erased(def) && leaves(aliases, def, write, value, location),
        _ => false,
    }
}

/// A load from the location that gave what `store` stores: that very value, or one that the branch here found equal.
fn load_showing(aliases: AliasAnalysis<'_>, store: Inst, location: &MemoryLocation) -> Option<Inst> {
    let function = aliases.function;
    let value = function.operand(store, 0);
    let reads_location = |&load: &Inst| {
        function.is_unordered(load)
            && MemoryLocation::of(function, load).is_some_and(|read| aliases.distance(&read, location) == Some(0))
            && keeps_type(function, load, store)
    };
    let equal = equal_by_branch(function, store, value);
    [Some(value), equal]
        .into_iter()
        .flatten()
        .filter_map(|value| function.as_op(value, Opcode::Load))
        .find(reads_location)
}

/// The integer that the only edge into the block of `inst` shows to be equal to `value`.
fn equal_by_branch(function: Function<'_>, inst: Inst, value: Value) -> Option<Value> {
    let block = function.block_of(inst);
    let branch = function.terminator(function.single_predecessor(block)?)?;
    let [condition, if_true, _] = function.operands_of(branch.into(), Opcode::Br)?;
    let (predicate, a, b) = function.as_icmp(condition)?;
    let on_edge = if if_true == block { predicate } else { predicate.inverse() };
    if on_edge != Predicate::Eq || !function.type_of(value).is_int() {
        return None;
    }
    if a == value { Some(b) } else { (b == value).then_some(a) }
}

/// Whether `def` leaves at the location what `write` would: `value`, or for a `memset` that byte throughout.
fn leaves(aliases: AliasAnalysis<'_>, def: Inst, write: Inst, value: Value, location: &MemoryLocation) -> bool {
    let function = aliases.function;
    if !aliases.is_same_across(value, location) {
        return false;
    }
    if function[def].opcode == Opcode::Store {
        return function[write].opcode == Opcode::Store
            && function.is_unordered(def)
            && function.operand(def, 0) == value
            && MemoryLocation::of(function, def).is_some_and(|own| aliases.distance(&own, location) == Some(0))
            && keeps_type(function, def, write);
    }
    if let Some(fill) =
        MemIntrinsic::of(function, def).filter(|fill| fill.kind == Intrinsic::Memset && !fill.is_volatile)
    {
        let filled = fill.written(function, def);
        let is_same_byte = fill.source == value || is_all_zeros(function, value) && function.is_zero(fill.source);
        let (Some(start), Some(size), Some(whole)) =
            (aliases.distance(&filled, location), location.size(), filled.size())
        else {
            return false;
        };
        let is_inside = u64::try_from(start).is_ok_and(|start| start.saturating_add(size) <= whole);
        return is_same_byte && is_inside && keeps_type(function, def, write);
    }
    let starts_zeroed =
        function.starts_zeroed(def) == Some(true) || function.library_function(def) == Some(LibFunc::Calloc);
    starts_zeroed && is_all_zeros(function, value) && aliases.underlying_object(location.pointer) == def
}

fn is_all_zeros(function: Function<'_>, value: Value) -> bool {
    value.as_const().is_some_and(|constant| function.cx.is_zero(constant))
}

/// Puts the constant that `store` writes into a wider one that the same block has just written around it, and says
/// whether it did.
pub fn merge_into_earlier(editor: &mut Editor<'_>, analyses: &Analyses, store: Inst) -> bool {
    let Some((earlier, merged)) = merged_constant(AliasAnalysis::new(editor.function(), analyses), store) else {
        return false;
    };
    editor.set_operand(earlier, 0, editor.cx.int(merged));
    // It now stands for accesses of two types, and perhaps in two scopes.
    editor.retain_attachments(earlier, |kind| ![MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS].contains(&kind));
    true
}

fn merged_constant(aliases: AliasAnalysis<'_>, store: Inst) -> Option<(Inst, Int)> {
    let function = aliases.function;
    let stored_number = |inst: Inst| {
        let [value, _] = function.operands_of(inst.into(), Opcode::Store)?;
        function.as_int(value).filter(|number| function.is_simple_access(inst) && number.width().is_multiple_of(8))
    };
    let part = stored_number(store)?;
    let location = MemoryLocation::of(function, store)?;
    let before =
        || std::iter::successors(function.previous(store), |&inst| function.previous(inst)).take(MAX_MERGE_DISTANCE);
    before().find(|&inst| stored_number(inst).is_some_and(|whole| whole.width() > part.width()))?;
    let earlier =
        before().find(|&inst| !function.always_continues(inst) || aliases.mod_ref(inst, &location) != ModRef::None)?;
    let whole = stored_number(earlier)?;
    let offset = aliases.distance(&MemoryLocation::of(function, earlier)?, &location)?;
    let spare = whole.width().checked_sub(part.width()).filter(|&spare| spare > 0)?;
    let start = u32::try_from(offset.checked_mul(8)?).ok().filter(|&start| start <= spare)?;
    let shift = if function.cx.layout().big_endian { spare - start } else { start };
    let placed = |bits: &Int| bits.zext(whole.width()).shl(shift);
    Some((earlier, whole.and_not(&placed(&Int::all_ones(part.width()))).or(&placed(&part))))
}
