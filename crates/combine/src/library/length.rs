//! Lengths of strings, and of their prefixes.

use sloyd_analysis::{Inspect, Pointers, Step};
use sloyd_ir::{Align, Flags, Opcode, Predicate, Type, Value};
use sloyd_rules::Builtin;
use sloyd_target::LibFunc;

use super::{Site, text};

/// `strlen`, `strnlen` and `wcslen`.
pub fn length(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let cx = site.cx;
    let string = site.args[0];
    let bound = site.args.get(1).copied();
    let unit = if site.callee == LibFunc::Wcslen { cx.md_int(cx.module_flag("wchar_size")?)?.to_u64()? } else { 1 };
    let character = Type::int(8 * Some(unit).filter(|unit| matches!(unit, 1 | 2 | 4))? as u32);
    let reads = bound.is_none_or(|bound| site.facts().is_nonzero(bound));
    if site.count(1) == Some(0) {
        return Some(site.zero());
    }
    if reads && site.is_only_compared_with(site.zero()) || site.count(1) == Some(1) {
        let align = cx.abi_align(character).unwrap_or(Align::ONE);
        let first = site.load(character, string, align).into();
        let ty = site.ty;
        let is_long = site.build_is(first, Predicate::Ne, 0);
        return Some(site.build_resize(is_long, ty, false));
    }
    // An array with no terminator ends with its object, past which no read is defined.
    let to_end = || Some(text::count_characters(&site.bytes(0)?, unit as usize));
    if let Some(length) = text::length(site.function(), string, unit as usize).or_else(to_end) {
        let length = site.number(length as i64);
        return Some(bound.map_or(length, |bound| site.build_call(Builtin::UMin, &[length, bound])));
    }
    let found = bound.is_none().then(|| of_suffix(site, unit).or_else(|| of_choice(site, unit))).flatten();
    if found.is_none() && reads && unit == 1 {
        site.accesses(&[0]);
    }
    found
}

/// `strlen(s + i)` is `strlen(s) - i`, where the read cannot start before `s` or after its terminator.
fn of_suffix(site: &mut Site<'_, '_, '_>, unit: u64) -> Option<Value> {
    let function = site.function();
    let gep = function.as_gep(site.args[0])?;
    let &[(index, Step::Stride(stride))] = &function.steps(&gep)[..] else { return None };
    let bytes = text::bytes(function, gep.base)?;
    if stride != unit {
        return None;
    }
    let length = text::count_characters(&bytes, unit as usize);
    let is_whole = gep.base.as_const().and_then(|base| site.cx.as_global(base)).is_some()
        && (length + 1) * unit == bytes.len() as u64;
    let known = site.known_bits(index);
    if !(is_whole || known.is_non_negative() && known.umax().to_u64().is_some_and(|most| most <= length)) {
        return None;
    }
    let whole = site.number(length as i64);
    let ty = site.ty;
    let skipped = site.build_resize(index, ty, true);
    Some(site.build_binary(Opcode::Sub, Flags::empty(), whole, skipped))
}

fn of_choice(site: &mut Site<'_, '_, '_>, unit: u64) -> Option<Value> {
    let [condition, a, b] = site.function().operands_of(site.args[0], Opcode::Select)?;
    let of = |arm| text::length(site.function(), arm, unit as usize).map(|length| site.number(length as i64));
    let (a, b) = (of(a)?, of(b)?);
    Some(site.choose(condition, a, b))
}

/// `strspn` and `strcspn`.
pub fn span(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let inside = site.callee == LibFunc::Strspn;
    let string = site.args[0];
    match (site.string(0).as_deref(), site.string(1).as_deref()) {
        (Some(text), Some(set)) => {
            Some(site.number(text.iter().take_while(|byte| set.contains(byte) == inside).count() as i64))
        }
        (Some([]), _) => Some(site.zero()),
        (_, Some([])) if inside => Some(site.zero()),
        (_, Some([])) => site.call_library(LibFunc::Strlen, &[string]),
        _ => None,
    }
}
