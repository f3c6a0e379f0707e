//! Folds of `extractvalue` and `insertvalue`: extractions look through insertions and loads, and an aggregate that is
//! rebuilt from its own parts is itself.

use sloyd_analysis::Inspect;
use sloyd_ir::{Flags, Function, Inst, Opcode, Type, Value};
use sloyd_semantics::fold;

use super::load::{MAX_LEAVES, describes_access};
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// How many `insertvalue`s of a chain are looked through.
const MAX_CHAIN: usize = 64;

/// The `insertvalue`s that built an aggregate, the last first.
fn chain(function: Function<'_>, whole: Value) -> impl Iterator<Item = Inst> {
    let insert = move |value: Value| function.as_op(value, Opcode::InsertValue);
    std::iter::successors(insert(whole), move |&later| insert(function.operand(later, 0))).take(MAX_CHAIN)
}

fn overlap(a: &[u32], b: &[u32]) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

pub fn inserted_part(simplifier: Simplifier<'_, '_>, extract: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    known_part(function, function.operand(extract, 0), function.indices(extract))
}

fn known_part(function: Function<'_>, mut whole: Value, path: &[u32]) -> Option<Value> {
    for insert in chain(function, whole) {
        if overlap(function.indices(insert), path) {
            return (function.indices(insert) == path).then(|| function.operand(insert, 1));
        }
        whole = function.operand(insert, 0);
    }
    fold::extract_value(function.cx, whole.as_const()?, path).map(Value::from)
}

/// Inserting poison, or what is there already.
pub fn unchanged_whole(simplifier: Simplifier<'_, '_>, insert: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let (whole, part) = (function.operand(insert, 0), function.operand(insert, 1));
    if function.is_poison(part) {
        return Some(whole);
    }
    let source = extracted_from(function, part, function.indices(insert), function[insert].ty)?;
    if source == whole || function.is_poison(whole) { Some(source) } else { None }
}

/// The aggregate of type `ty` that has `part` at `path`.
fn extracted_from(function: Function<'_>, part: Value, path: &[u32], ty: Type) -> Option<Value> {
    let extract = function.as_op(part, Opcode::ExtractValue).filter(|&extract| function.indices(extract) == path)?;
    Some(function.operand(extract, 0)).filter(|&source| function.type_of(source) == ty)
}

/// An extraction skips the insertions elsewhere, and reaches into one that holds its part.
pub fn through_insert(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let mut insert = function.as_op(function.operand(extract, 0), Opcode::InsertValue)?;
    for _ in 0..MAX_LEAVES {
        match function.as_op(function.operand(insert, 0), Opcode::InsertValue) {
            Some(earlier) if !overlap(function.indices(insert), function.indices(extract)) => insert = earlier,
            _ => break,
        }
    }
    let [path, inserted] = [extract, insert].map(|inst| combiner.function().indices(inst).to_vec());
    let (whole, part) = (combiner.operand(insert, 0), combiner.operand(insert, 1));
    let result = match (path.strip_prefix(&inserted[..]), inserted.strip_prefix(&path[..])) {
        (Some([]), _) => return Some(Rewrite::Replace(part)),
        (Some(rest), _) => combiner.extract_value(part, rest),
        (None, Some(rest)) => {
            let outer = combiner.extract_value(whole, &path);
            combiner.insert_value(outer, part, rest)
        }
        (None, None) => combiner.extract_value(whole, &path),
    };
    Some(Rewrite::Replace(result.into()))
}

/// Where only one part of a loaded aggregate is used, only that is loaded.
pub fn of_load(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let load = function
        .as_op(function.operand(extract, 0), Opcode::Load)
        .filter(|&load| function.has_one_use(load) && function.is_simple_access(load))?;
    let (_, offset) =
        function.indices(extract).iter().try_fold((function[load].ty, 0_u64), |(outer, offset), &index| {
            let inner = cx.element_type(outer, index.into())?;
            let stride = cx.alloc_size(inner)?.fixed()?;
            let start = cx
                .struct_layout(outer)
                .map_or(stride.checked_mul(index.into()), |layout| Some(layout.offsets[index as usize]))?;
            Some((inner, offset.checked_add(start)?))
        })?;
    let pointer = function.operand(load, 0);
    let align = function.access(load)?.align;
    let ty = function[extract].ty;
    let bytes = i32::try_from(offset).ok()?;
    combiner.build_before(load);
    let address = combiner.build_offset(pointer, bytes.into(), Flags::GEP);
    let part = combiner.load(ty, address, align.at_offset(offset));
    combiner.copy_attachments(load, part, describes_access);
    Some(Rewrite::Replace(part.into()))
}

/// A part of a choice is a choice of parts, where those are known or the choice then goes.
pub fn of_select(combiner: &mut Combiner<'_, '_>, extract: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let select = function.as_op(function.operand(extract, 0), Opcode::Select)?;
    let path = function.indices(extract).to_vec();
    let arms = [1, 2].map(|index| function.operand(select, index));
    let parts = arms.map(|arm| known_part(function, arm, &path));
    if parts.iter().flatten().count() + usize::from(function.has_one_use(select)) < 2 {
        return None;
    }
    let [if_true, if_false] =
        [0, 1].map(|at| parts[at].unwrap_or_else(|| combiner.extract_value(arms[at], &path).into()));
    Some(Rewrite::Replace(combiner.build_select_like(select, if_true, if_false)))
}

/// An insertion that a later one replaces before anything else sees it.
pub fn overwritten(combiner: &mut Combiner<'_, '_>, insert: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let next = |&inst: &Inst| {
        let slot = function.single_use(inst).filter(|&slot| function.operand_index(slot) == 0)?;
        Some(function.user(slot)).filter(|&user| function[user].opcode == Opcode::InsertValue)
    };
    let mut later = std::iter::successors(next(&insert), next).take(MAX_CHAIN);
    if !later.any(|other| function.indices(insert).starts_with(function.indices(other))) {
        return None;
    }
    Some(Rewrite::Replace(function.operand(insert, 0)))
}

/// An aggregate put together from all the parts of another is that one.
pub fn rebuilt(combiner: &mut Combiner<'_, '_>, last: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let ty = combiner[last].ty;
    let source_of = |index: u32| {
        let insert = chain(function, last.into())
            .find(|&insert| function.indices(insert)[0] == index)
            .filter(|&insert| function.indices(insert).len() == 1)?;
        extracted_from(function, function.operand(insert, 1), &[index], ty)
    };
    let source = source_of(0)?;
    let count = function.cx.element_count(ty)?.min(MAX_CHAIN as u64 + 1);
    (1..count as u32).all(|index| source_of(index) == Some(source)).then_some(Rewrite::Replace(source))
}
