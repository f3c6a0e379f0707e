//! Copies, which become memory intrinsics once their length is known.
//!
//! ```text
//! strcpy(p, "abc")   =>   memcpy(p, "abc", 4)
//! ```

use sloyd_analysis::Inspect;
use sloyd_ir::{Align, Intrinsic, Predicate, Value};
use sloyd_target::LibFunc;

use super::{Site, text};

pub fn as_intrinsic(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let first = site.args[0];
    let second = site.args[1];
    let size = site.args[2];
    let (call, shared) = match site.callee {
        LibFunc::Bcopy => (site.transfer(Intrinsic::Memmove, second, first, size), 0),
        LibFunc::Memmove => (site.transfer(Intrinsic::Memmove, first, second, size), 2),
        LibFunc::Memset => {
            let byte = site.build_character(1);
            (site.transfer(Intrinsic::Memset, first, byte, size), 1)
        }
        _ => (site.transfer(Intrinsic::Memcpy, first, second, size), 2),
    };
    site.pass_on_promises(call, shared);
    Some(if site.callee == LibFunc::Mempcpy { site.advance_by(first, size) } else { first })
}

pub fn memccpy(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    if site.args[0] == site.args[1] && site.is_ignored() {
        return Some(site.zero());
    }
    let target = site.args[0];
    let source = site.args[1];
    let most = site.count(3)?;
    if most == 0 {
        return Some(site.zero());
    }
    let text = site.bytes(1)?;
    let stop = site.character(2)?;
    let end = text.iter().position(|&byte| byte == stop).map(|last| last as u64 + 1).filter(|&end| end <= most);
    site.copy(target, source, end.or((most <= text.len() as u64).then_some(most))?);
    let null = site.zero();
    Some(end.map_or(null, |end| site.advance(target, end)))
}

/// `strcpy` and `stpcpy`.
pub fn string(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let target = site.args[0];
    let source = site.args[1];
    let gives_end = site.callee == LibFunc::Stpcpy;
    if gives_end && site.is_ignored() {
        return site.call_library(LibFunc::Strcpy, &[target, source]);
    }
    if target == source && gives_end {
        return site.call_library(LibFunc::Strlen, &[source]).map(|length| site.advance_by(target, length));
    }
    if target == source {
        return Some(target);
    }
    if !gives_end {
        site.accesses(&[0, 1]);
    }
    let length = site.measure(1)?;
    let copy = site.copy(target, source, length + 1);
    site.pass_on_promises(copy, 2);
    Some(site.advance(target, if gives_end { length } else { 0 }))
}

/// `strncpy` and `stpncpy`, which fill the rest of the target with zeros.
pub fn padded(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    /// No longer constant is made to hold the zeros.
    const MAX_PADDED: u64 = 128;
    let target = site.args[0];
    let mut source = site.args[1];
    let size = site.args[2];
    let gives_end = site.callee == LibFunc::Stpncpy;
    site.accesses_unless_empty(&[0, 1], 2);
    match site.count(2) {
        Some(0) => return Some(target),
        Some(1) => {
            let first = site.load_byte(source);
            site.store(first, target, Align::ONE);
            if !gives_end {
                return Some(target);
            }
            let is_end = site.build_is(first, Predicate::Eq, 0);
            let next = site.advance(target, 1);
            return Some(site.choose(is_end, target, next));
        }
        _ => {}
    }
    let length = site.measure(1)?;
    if length == 0 {
        let zero = site.byte(0);
        let fill = site.transfer(Intrinsic::Memset, target, zero, size);
        site.pass_on_promises(fill, 1);
        return Some(target);
    }
    let count = site.count(2)?;
    if count > length + 1 {
        let mut text = site.string(1)?;
        if count > MAX_PADDED {
            return None;
        }
        text.resize(count as usize + 1, 0);
        source = site.new_constant(text, source);
    }
    let copy = site.copy(target, source, count);
    let shared = if source == site.args[1] { 2 } else { 1 };
    site.pass_on_promises(copy, shared);
    Some(site.advance(target, if gives_end { length.min(count) } else { 0 }))
}

/// Writes as much of a string as fits in `room` bytes with a terminator.
pub fn write_truncated(site: &mut Site<'_, '_, '_>, source: Value, length: u64, room: u64) {
    let target = site.args[0];
    if room > length && length > 0 {
        site.copy(target, source, length + 1);
    } else if room > 0 {
        let kept = length.min(room - 1);
        if kept > 0 {
            site.copy(target, source, kept);
        }
        site.store_terminator(target, kept);
    }
}

/// `strlcpy`.
pub fn truncated(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    site.accesses_unless_empty(&[0], 2);
    site.accesses(&[1]);
    let source = site.args[1];
    let room = site.count(2)?;
    match text::length(site.function(), source, 1) {
        Some(length) => {
            write_truncated(site, source, length, room);
            Some(site.number(length as i64))
        }
        None if room <= 1 && site.can_call(LibFunc::Strlen) => {
            write_truncated(site, source, 0, room);
            site.call_library(LibFunc::Strlen, &[source])
        }
        None => None,
    }
}

/// `strcat` and `strncat`.
pub fn append(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let target = site.args[0];
    let source = site.args[1];
    site.accesses(&[0]);
    let most = if site.callee == LibFunc::Strncat {
        site.accesses_unless_empty(&[1], 2);
        site.count(2)?
    } else {
        u64::MAX
    };
    if most == 0 {
        return Some(target);
    }
    site.accesses(&[1]);
    let length = site.measure(1).filter(|&length| length <= most)?;
    if length > 0 {
        let used = site.call_library(LibFunc::Strlen, &[target])?;
        let end = site.advance_by(target, used);
        site.copy(end, source, length + 1);
    }
    Some(target)
}

pub fn strndup(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let source = site.args[0];
    let most = site.count(1)?;
    site.measure(0).filter(|&length| length <= most)?;
    site.call_library(LibFunc::Strdup, &[source])
}

pub fn realloc(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let size = site.args[1];
    if !site.function().is_zero(site.args[0]) {
        return None;
    }
    site.call_library(LibFunc::Malloc, &[size])
}
