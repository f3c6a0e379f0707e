//! Folds of the searches for a character or a string, such as `strchr`, `memchr` and `strstr`, in constant text or for
//! a constant.

use sloyd_ir::{Const, Flags, Int, Opcode, Predicate, Type, Value};
use sloyd_target::LibFunc;

use super::Site;

/// Whether the first byte is the wanted one.
fn starts_with_wanted(site: &mut Site<'_, '_, '_>) -> Value {
    let start = site.args[0];
    let first = site.load_byte(start);
    let wanted = site.build_character(1);
    site.build_compare(Predicate::Eq, first, wanted)
}

/// A search in no bytes, or in one.
fn in_few(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let start = site.args[0];
    let null = site.zero();
    match site.count(2)? {
        0 => Some(null),
        1 => {
            let is_found = starts_with_wanted(site);
            Some(site.choose(is_found, start, null))
        }
        _ => None,
    }
}

/// The address of a byte, unless the search stops short of it.
fn if_reached(site: &mut Site<'_, '_, '_>, position: Option<usize>) -> Value {
    let start = site.args[0];
    let size = site.args[2];
    let null = site.zero();
    position.map_or(null, |position| {
        let is_short = site.build_is(size, Predicate::Ule, position as u64);
        let found = site.advance(start, position as u64);
        site.choose(is_short, null, found)
    })
}

pub fn memchr(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let start = site.args[0];
    let size = site.args[2];
    if site.accesses_unless_empty(&[0], 2) && site.is_only_compared_with(start) {
        let is_first = starts_with_wanted(site);
        return Some(site.answer_tests(is_first));
    }
    in_few(site).or_else(|| {
        let mut text = site.bytes(0)?;
        if let Some(wanted) = site.character(1) {
            return Some(if_reached(site, text.iter().position(|&byte| byte == wanted)));
        }
        text.truncate(site.count(2).map_or(usize::MAX, |count| count as usize));
        if text.chunk_by(u8::eq).count() <= 2 {
            Some(among_runs(site, &text))
        } else if site.count(2).is_some() {
            as_membership(site, text)
        } else {
            site.is_only_compared_with(start).then(|| {
                let is_first = starts_with_wanted(site);
                let has_first = site.build_is(size, Predicate::Ne, 0);
                let is_first = site.both(has_first, is_first);
                site.answer_tests(is_first)
            })
        }
    })
}

/// In a few runs of equal bytes, only the start of each can be found.
fn among_runs(site: &mut Site<'_, '_, '_>, text: &[u8]) -> Value {
    let start = site.args[0];
    let size = site.args[2];
    let mut result = site.zero();
    let wanted = site.build_character(1);
    let mut position = text.len() as u64;
    for run in text.chunk_by(u8::eq).rev() {
        position -= run.len() as u64;
        let is_wanted = site.build_is(wanted, Predicate::Eq, run[0].into());
        let is_reached = site.build_is(size, Predicate::Ugt, position);
        let pair = if position == 0 { (is_reached, is_wanted) } else { (is_wanted, is_reached) };
        let is_found = site.build_binary(Opcode::And, Flags::empty(), pair.0, pair.1);
        let found = site.advance(start, position);
        result = site.choose(is_found, found, result);
    }
    result
}

/// A search that only asks whether the character is there is a test of a bit, or of a range or two.
fn as_membership(site: &mut Site<'_, '_, '_>, mut set: Vec<u8>) -> Option<Value> {
    if !site.is_only_compared_with(site.zero()) || site.prefers_small_code() {
        return None;
    }
    set.sort_unstable();
    set.dedup();
    let width = (u32::from(*set.last()?) + 1).next_power_of_two().max(8);
    let is_member =
        if [8, 16, 32, 64].into_iter().any(|wider| wider >= width && site.cx.layout().is_native_width(wider)) {
            let character = site.args[1];
            let ty = Type::int(width);
            let character = site.build_resize(character, ty, false);
            let position = site.build_with_int(Opcode::And, character, Int::new(width, 0xff));
            let fits = site.build_is(position, Predicate::Ult, width.into());
            let one = site.cx.int_of(ty, 1).into();
            let bit = site.build_binary(Opcode::Shl, Flags::empty(), one, position);
            let members = Int::new(width, set.iter().fold(0, |members, member| members | 1 << member));
            let common = site.build_with_int(Opcode::And, bit, members);
            let is_set = site.build_is(common, Predicate::Ne, 0);
            site.both(fits, is_set)
        } else if set.chunk_by(|a, b| a + 1 == *b).count() <= 2 {
            let character = site.build_character(1);
            let tests: Vec<_> =
                set.iter().map(|&member| site.build_is(character, Predicate::Eq, member.into())).collect();
            tests.into_iter().reduce(|any, next| site.build_or(any, next))?
        } else {
            return None;
        };
    let is_absent = site.build_not(is_member);
    Some(site.answer_tests(is_absent))
}

pub fn memrchr(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    site.accesses_all(&[0], 2);
    in_few(site).or_else(|| {
        let all = site.bytes(0)?;
        let start = site.args[0];
        let size = site.args[2];
        let null = site.zero();
        let Some(&first) = all.first() else { return Some(null) };
        let text = all.get(..site.count(2).map_or(all.len(), |count| count as usize))?;
        if let Some(wanted) = site.character(1) {
            let last = text.iter().rposition(|&byte| byte == wanted);
            if site.count(2).is_some() || last == text.iter().position(|&byte| byte == wanted) {
                return Some(if_reached(site, last));
            }
        }
        if !text.iter().all(|&byte| byte == first) {
            return None;
        }
        let has_last = site.build_is(size, Predicate::Ne, 0);
        let wanted = site.build_character(1);
        let is_wanted = site.build_is(wanted, Predicate::Eq, first.into());
        let is_found = site.both(has_last, is_wanted);
        let one = site.size(1);
        let position = site.build_binary(Opcode::Sub, Flags::empty(), size, one);
        let last = site.advance_by(start, position);
        Some(site.choose(is_found, last, null))
    })
}

pub fn strchr(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let start = site.args[0];
    let character = site.args[1];
    site.accesses(&[0]);
    if site.is_only_compared_with(start) {
        let is_first = starts_with_wanted(site);
        return Some(site.answer_tests(is_first));
    }
    match (site.character(1), site.string(0)) {
        (None, _) => {
            let size = site.measure(0).map(|length| site.size(length + 1))?;
            site.call_library(LibFunc::Memchr, &[start, character, size])
        }
        (Some(0), _) if site.is_only_compared_with(site.zero()) && !site.function().null_is_valid(0) => {
            Some(site.answer_tests(Const::FALSE.into()))
        }
        (Some(0), None) => site.call_library(LibFunc::Strlen, &[start]).map(|length| site.advance_by(start, length)),
        (Some(wanted), text) => Some(at(site, text?.iter().chain([&0]).position(|&byte| byte == wanted))),
    }
}

fn at(site: &mut Site<'_, '_, '_>, position: Option<usize>) -> Value {
    let start = site.args[0];
    let null = site.zero();
    position.map_or(null, |position| site.advance(start, position as u64))
}

pub fn strrchr(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let start = site.args[0];
    let character = site.args[1];
    site.accesses(&[0]);
    match (site.character(1), site.string(0)) {
        (Some(wanted), Some(text)) => {
            Some(at(site, [&text[..], &[0]].concat().iter().rposition(|&byte| byte == wanted)))
        }
        (None, Some(text)) => {
            let size = site.size(text.len() as u64 + 1);
            site.call_library(LibFunc::Memrchr, &[start, character, size])
        }
        (Some(0), None) => site.call_library(LibFunc::Strchr, &[start, character]),
        _ => None,
    }
}

fn find_character(site: &mut Site<'_, '_, '_>, wanted: u8) -> Option<Value> {
    let args = [site.args[0], site.int(wanted)];
    site.call_library(LibFunc::Strchr, &args)
}

pub fn strpbrk(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    match (site.string(0).as_deref(), site.string(1).as_deref()) {
        (Some([]), _) | (_, Some([])) => Some(site.zero()),
        (Some(text), Some(set)) => Some(at(site, text.iter().position(|byte| set.contains(byte)))),
        (_, Some(&[only])) => find_character(site, only),
        _ => None,
    }
}

pub fn strstr(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let text = site.args[0];
    let needle = site.args[1];
    if text == needle {
        return Some(text);
    }
    if site.is_only_compared_with(text) && site.can_call(LibFunc::Strncmp) {
        let length = site.call_library(LibFunc::Strlen, &[needle])?;
        let order = site.call_library(LibFunc::Strncmp, &[text, needle, length])?;
        let is_prefix = site.build_is(order, Predicate::Eq, 0);
        return Some(site.answer_tests(is_prefix));
    }
    match (site.string(0).as_deref(), site.string(1).as_deref()) {
        (_, Some([])) => Some(text),
        (Some(text), Some(needle)) => Some(at(site, text.windows(needle.len()).position(|window| window == needle))),
        (_, Some(&[only])) => find_character(site, only),
        _ => {
            site.accesses(&[0, 1]);
            None
        }
    }
}
