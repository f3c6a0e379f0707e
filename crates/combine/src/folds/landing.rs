//! Clauses of a `landingpad` that can never decide anything.

use sloyd_ir::{Const, Flags, Function, Inst, Value};

use crate::combiner::{Combiner, Rewrite};

/// Whether the function's personality routine takes a null type for any exception.
fn null_catches_all(function: Function<'_>) -> bool {
    let cx = function.cx;
    let name = function.header().personality.and_then(|routine| cx.as_global(routine)).map(|id| cx.global_name(id));
    name.is_some_and(|name| {
        [&b"__gxx_personality_"[..], b"__objc_personality_", b"__C_specific_handler", b"__CxxFrameHandler"]
            .iter()
            .any(|family| name.starts_with(family))
    })
}

/// Clauses are tried in order, so a repeated one never matches, nor does any after one that takes everything.
pub fn clauses(combiner: &mut Combiner<'_, '_>, pad: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let is_catch_all = |ty: &Const| cx.is_zero(*ty) && null_catches_all(function);
    let mut kept: Vec<Value> = Vec::new();
    let mut flags = function[pad].flags;
    for clause in function.operands(pad).iter().map(|clause| clause.as_const()) {
        let (mut clause, mut takes_all) = (clause?, is_catch_all(&clause?));
        if cx.const_type(clause).is_array() {
            // A filter matches what is not among its types.
            let listed = cx.elements(clause)?;
            if listed.iter().any(is_catch_all) {
                continue;
            }
            let unique: Vec<Const> =
                (0..listed.len()).filter(|&at| !listed[..at].contains(&listed[at])).map(|at| listed[at]).collect();
            if unique.len() < listed.len() {
                clause = cx.aggregate(cx.array_type(cx.const_type(unique[0]), unique.len() as u64), &unique);
            }
            takes_all = unique.is_empty();
        }
        if !kept.contains(&clause.into()) {
            kept.push(clause.into());
        }
        if takes_all {
            flags -= Flags::CLEANUP;
            break;
        }
    }
    if kept.is_empty() {
        flags |= Flags::CLEANUP;
    }
    if kept == function.operands(pad) && flags == function[pad].flags {
        return None;
    }
    combiner.set_operands(pad, &kept);
    combiner.set_flags(pad, flags);
    Some(Rewrite::Changed)
}
