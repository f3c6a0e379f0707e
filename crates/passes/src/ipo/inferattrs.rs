//! `inferattrs`: the declarations of C library functions get the attributes that the C standard implies.

use sloyd_analysis::disables_builtin;
use sloyd_ir::{Attr, AttrKind, Captures, MemoryEffects, MemoryKind, ModRef, Module};
use sloyd_target::LibFunc::{self, *};

use crate::{Report, Settings};

/// What a function does to memory, and to each parameter: `r` if it only reads through it and keeps no copy,
/// `R` if it only reads but may return it; `.` for anything else.
fn behaviour(name: LibFunc) -> Option<(MemoryEffects, &'static str)> {
    let through = |access| MemoryEffects::only(MemoryKind::Arguments, access);
    let reads = through(ModRef::Read);
    let copies = through(ModRef::ReadWrite);
    let heap = MemoryEffects::only(MemoryKind::Inaccessible, ModRef::ReadWrite)
        | MemoryEffects::only(MemoryKind::Errno, ModRef::Write);
    Some(match name {
        Abs | Labs | Llabs | Ffs | Ffsl | Ffsll | Isascii | Isdigit | Toascii => (MemoryEffects::NONE, ""),
        Strlen | Strnlen | Wcslen => (reads, "r"),
        Strcmp | Strncmp | Memcmp | Bcmp | Strspn | Strcspn => (reads, "rr"),
        Strchr | Strrchr | Memchr | Memrchr => (reads, "R"),
        Strstr | Strpbrk => (reads, "Rr"),
        Strcpy | Stpcpy | Strcat | Strncat | Strncpy | Stpncpy | Memcpy | Memmove | Mempcpy => (copies, ".r"),
        Memset => (through(ModRef::Write), ""),
        Atoi | Atol | Atoll => (MemoryEffects::everywhere(ModRef::Read), "r"),
        Malloc | Calloc | Valloc | AlignedAlloc => (heap, ""),
        Strdup | Strndup => (heap | reads, "r"),
        Realloc | Free => (heap | copies, ""),
        _ => return None,
    })
}

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    for id in module.cx.globals().to_vec() {
        let cx = &module.cx;
        let Some(header) = cx
            .global(id)
            .as_function()
            .filter(|header| !header.defined && !cx.has_attr(header.attrs.function, AttrKind::NoBuiltin))
        else {
            continue;
        };
        let name = LibFunc::of(cx, id).filter(|name| !disables_builtin(cx, header.attrs.function, name.name()));
        let Some((name, (memory, parameters))) = name.and_then(|name| Some((name, behaviour(name)?))) else {
            continue;
        };
        let mut attrs = header.attrs.clone();
        let flags = [AttrKind::NoUnwind, AttrKind::WillReturn, AttrKind::MustProgress]
            .into_iter()
            .chain((!matches!(name, Realloc | Free)).then_some(AttrKind::NoFree));
        let added = flags.map(Attr::Flag).chain([Attr::memory(memory & cx.memory_attr(attrs.function))]);
        attrs.function = added.fold(attrs.function, |set, attr| cx.with_attr(set, attr));
        for (index, letter) in parameters.bytes().enumerate().filter(|&(_, letter)| letter != b'.') {
            let mut set = attrs.param(index);
            if ![AttrKind::ReadNone, AttrKind::WriteOnly, AttrKind::Writable]
                .into_iter()
                .any(|kind| cx.has_attr(set, kind))
            {
                set = cx.with_attr(set, Attr::Flag(AttrKind::ReadOnly));
            }
            attrs
                .set_param(index, if letter == b'r' { cx.with_attr(set, Attr::captures(Captures::NONE)) } else { set });
        }
        if memory.at(MemoryKind::Inaccessible).writes() && name != Free {
            attrs.result = cx.with_attr(attrs.result, Attr::Flag(AttrKind::NoAlias));
        }
        module.cx.global_mut(id).as_function_mut().expect("a function").attrs = attrs;
        report.count("inferattrs", "declarations described", 1);
    }
}
