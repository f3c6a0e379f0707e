//! The `printf` family with trivial formats, and writes of constant strings.

use sloyd_analysis::Inspect;
use sloyd_ir::{Align, Flags, Intrinsic, Opcode, Value};
use sloyd_target::{LibFunc, int_type};

use super::{Site, copy, text};

/// What a constant format writes.
enum Format {
    /// The string at this argument.
    String(usize),
    /// The same, and then a newline.
    Line(usize),
    /// The character at this argument.
    Character(usize),
}

fn format(site: &Site<'_, '_, '_>, index: usize) -> Option<Format> {
    let next = site.args.get(index + 1).map(|&arg| site.type_of(arg));
    match (&site.string(index)?[..], next) {
        (b"%s", Some(ty)) if ty.is_ptr() => Some(Format::String(index + 1)),
        (b"%s\n", Some(ty)) if ty.is_ptr() => Some(Format::Line(index + 1)),
        (b"%c", Some(ty)) if ty.is_int() => Some(Format::Character(index + 1)),
        (text, _) => (!text.contains(&b'%')).then_some(Format::String(index)),
    }
}

fn as_int(site: &mut Site<'_, '_, '_>, value: Value, signed: bool) -> Value {
    let int = int_type(site.cx);
    site.build_resize(value, int, signed)
}

fn putchar(site: &mut Site<'_, '_, '_>, character: u8) -> Option<Value> {
    let character = site.int(character);
    site.call_library(LibFunc::Putchar, &[character])
}

pub fn printf(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    if site.string(0).is_some_and(|format| format.is_empty()) {
        return Some(site.zero());
    }
    site.accesses(&[0]);
    if !site.is_ignored() {
        return None;
    }
    if matches!(site.string(0).as_deref(), Some(b"%%" | b"%")) {
        return putchar(site, b'%');
    }
    let args = site.args.clone();
    match format(site, 0)? {
        Format::Line(index) => site.call_library(LibFunc::Puts, &[args[index]]),
        Format::Character(index) => {
            if !site.can_call(LibFunc::Putchar) {
                return None;
            }
            let character = as_int(site, args[index], false);
            site.call_library(LibFunc::Putchar, &[character])
        }
        Format::String(index) => match &site.string(index)?[..] {
            [] => Some(site.zero()),
            &[only] => putchar(site, only),
            [line @ .., b'\n'] if site.can_call(LibFunc::Puts) => {
                let line = site.new_constant([line, &[0]].concat(), args[0]);
                site.call_library(LibFunc::Puts, &[line])
            }
            _ => None,
        },
    }
}

pub fn fprintf(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let args = site.args.clone();
    if !site.is_ignored() {
        return None;
    }
    match format(site, 1)? {
        Format::String(1) => write_string(site, args[1], args[0]),
        Format::String(index) => site.call_library(LibFunc::Fputs, &[args[index], args[0]]),
        Format::Character(index) => {
            if !site.can_call(LibFunc::Fputc) {
                return None;
            }
            let character = as_int(site, args[index], true);
            site.call_library(LibFunc::Fputc, &[character, args[0]])
        }
        Format::Line(_) => None,
    }
}

fn write_string(site: &mut Site<'_, '_, '_>, string: Value, stream: Value) -> Option<Value> {
    let args = [string, site.size(text::length(site.function(), string, 1)?), site.size(1), stream];
    site.call_library(LibFunc::Fwrite, &args)
}

fn store_character(site: &mut Site<'_, '_, '_>, index: usize) -> Value {
    let target = site.args[0];
    let character = site.build_character(index);
    site.store(character, target, Align::ONE);
    site.store_terminator(target, 1);
    site.number(1)
}

pub fn sprintf(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    site.accesses(&[0, 1]);
    let target = site.args[0];
    let ty = site.ty;
    let index = match format(site, 1)? {
        Format::Character(index) => return Some(store_character(site, index)),
        Format::String(index) => index,
        Format::Line(_) => return None,
    };
    let source = site.args[index];
    if index > 1 && site.is_ignored() {
        return site.call_library(LibFunc::Strcpy, &[target, source]);
    }
    if let Some(length) = text::length(site.function(), source, 1) {
        site.copy(target, source, length + 1);
        return Some(site.number(length as i64));
    }
    let length = if let Some(end) = site.call_library(LibFunc::Stpcpy, &[target, source]) {
        let index = site.cx.int_ptr_type(site.type_of(target))?;
        let [end, start] = [end, target].map(|pointer| site.build_cast(Opcode::PtrToInt, pointer, index));
        site.build_binary(Opcode::Sub, Flags::empty(), end, start)
    } else if site.prefers_small_code() {
        return None;
    } else {
        let length = site.call_library(LibFunc::Strlen, &[source])?;
        let one = site.size(1);
        let size = site.build_binary(Opcode::Add, Flags::empty(), length, one);
        site.transfer(Intrinsic::Memcpy, target, source, size);
        length
    };
    Some(site.build_resize(length, ty, false))
}

pub fn snprintf(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    site.accesses_unless_empty(&[0], 1);
    // POSIX makes a size that an `int` cannot hold an error.
    let target = site.args[0];
    let limit = 1 << (site.function().int_width(site.inst.into())? - 1);
    let room = site.count(1).filter(|&room| room < limit)?;
    let (source, length) = match format(site, 2)? {
        Format::Character(index) if room > 1 => return Some(store_character(site, index)),
        Format::Character(_) => (target, 1),
        Format::String(index) => (site.args[index], site.string(index)?.len() as u64),
        Format::Line(_) => return None,
    };
    if length >= limit {
        return None;
    }
    copy::write_truncated(site, source, length, room);
    Some(site.number(length as i64))
}

pub fn puts(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    site.accesses(&[0]);
    if !site.is_ignored() || !site.string(0)?.is_empty() {
        return None;
    }
    putchar(site, b'\n')
}

/// `fwrite` takes more arguments, so it makes larger code.
pub fn fputs(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let string = site.args[0];
    let stream = site.args[1];
    if !site.is_ignored() || site.prefers_small_code() {
        return None;
    }
    write_string(site, string, stream)
}

pub fn fwrite(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let source = site.args[0];
    let stream = site.args[3];
    match site.count(1)?.checked_mul(site.count(2)?)? {
        0 => Some(site.zero()),
        1 if site.is_ignored() && site.can_call(LibFunc::Fputc) => {
            let byte = site.load_byte(source);
            let character = as_int(site, byte, true);
            site.call_library(LibFunc::Fputc, &[character, stream])
        }
        _ => None,
    }
}
