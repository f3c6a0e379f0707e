//! Functions of integers and characters, and the parsing of constant numerals.

use sloyd_analysis::Inspect;
use sloyd_ir::{AttrKind, Const, Flags, Int, Opcode, Predicate, Value};
use sloyd_rules::Builtin;
use sloyd_target::LibFunc;

use super::Site;

pub fn abs(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let value = site.args[0];
    if site.type_of(value) != site.ty {
        return None;
    }
    Some(site.build_call(Builtin::Abs, &[value, Const::TRUE.into()]))
}

/// `ffs` and `fls`: the position, from one, of the lowest or the highest set bit.
pub fn find_bit(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let value = site.args[0];
    let ty = site.ty;
    let zero = site.zero();
    let width = site.function().int_width(value)?;
    if matches!(site.callee, LibFunc::Fls | LibFunc::Flsl | LibFunc::Flsll) {
        let above = site.build_call(Builtin::Ctlz, &[value, Const::FALSE.into()]);
        let all = site.int_like(value, Int::new(width, width.into()));
        let position = site.build_binary(Opcode::Sub, Flags::empty(), all, above);
        return Some(site.build_resize(position, ty, false));
    }
    // It is used twice.
    let is_stable =
        site.facts().is_not_undef(value) || site.function().call(site.inst)?.has_param_attr(0, AttrKind::NoUndef);
    let value = if is_stable { value } else { site.unary(Opcode::Freeze, Flags::empty(), value).into() };
    let below = site.build_call(Builtin::Cttz, &[value, Const::TRUE.into()]);
    let position = site.build_with_int(Opcode::Add, below, Int::one(width));
    let position = site.build_resize(position, ty, false);
    let has_bit = site.build_is(value, Predicate::Ne, 0);
    Some(site.choose(has_bit, position, zero))
}

/// `isascii`, `isdigit` and `toascii`.
pub fn character(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let value = site.args[0];
    let ty = site.ty;
    let mask = site.int(0x7f);
    let (first, count) = match site.callee {
        LibFunc::Toascii => return Some(site.build_binary(Opcode::And, Flags::empty(), value, mask)),
        LibFunc::Isdigit => (site.int(b'0'), 10),
        _ => (site.int(0), 128),
    };
    let distance = site.build_binary(Opcode::Sub, Flags::empty(), value, first);
    let is_inside = site.build_is(distance, Predicate::Ult, count);
    Some(site.build_resize(is_inside, ty, false))
}

/// `atoi`, `strtol` and their kin, on a string that is all one numeral, in range: others may set `errno`.
pub fn parse(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    if site.args.get(1).is_some_and(|&slot| site.function().is_zero(slot)) {
        let inst = site.inst;
        site.promise_no_capture(inst, 0);
    }
    let text = site.string(0)?;
    let start = site.args[0];
    let width = site.ty.int_width().filter(|&width| width <= 64)?;
    let end_slot = site.args.get(1).copied().filter(|&slot| !site.function().is_zero(slot));
    if end_slot.is_some_and(|slot| !site.facts().is_nonzero(slot)) {
        return None;
    }
    let (is_negative, magnitude) = numeral(&text, if site.args.len() == 1 { 10 } else { site.count(2)? })?;
    let most = if matches!(site.callee, LibFunc::Strtoul | LibFunc::Strtoull) {
        u64::MAX >> (64 - width)
    } else {
        (u64::MAX >> (65 - width)) + u64::from(is_negative)
    };
    if magnitude > most {
        return None;
    }
    if let Some(slot) = end_slot {
        let align = site.cx.abi_align(site.type_of(start))?;
        let end = site.advance(start, text.len() as u64);
        site.store(end, slot, align);
    }
    Some(site.number(if is_negative { magnitude.wrapping_neg() } else { magnitude } as i64))
}

/// Whether it is negative, and its magnitude. Base 0 takes the base from the prefix, as C does.
fn numeral(text: &[u8], base: u64) -> Option<(bool, u64)> {
    let text = std::str::from_utf8(text).ok()?.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, base) = match (digits.strip_prefix("0x").or(digits.strip_prefix("0X")), base) {
        (Some(digits), 0 | 16) => (digits, 16),
        (None, 0) => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        (None, 2..=36) => (digits, base as u32),
        _ => return None,
    };
    let magnitude = u64::from_str_radix(digits, base).ok()?;
    if digits.starts_with('+') {
        return None;
    }
    Some((text.starts_with('-'), magnitude))
}
