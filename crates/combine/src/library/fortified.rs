//! The `__*_chk` functions of `_FORTIFY_SOURCE`, which are the plain ones where their check cannot fail.

use sloyd_analysis::Inspect;
use sloyd_ir::{AttrKind, Value};
use sloyd_target::LibFunc::{self, *};

use super::{Site, copy};

/// How much a function writes or reads.
#[derive(Clone, Copy)]
enum Extent {
    /// As many bytes as this argument says.
    Count(usize),
    /// The string at this argument.
    String(usize),
    Unknown,
}

/// The plain function, the argument that gives the size of the object, and what must fit in that.
fn parts(callee: LibFunc) -> Option<(LibFunc, usize, Extent)> {
    use Extent::*;
    Some(match callee {
        MemcpyChk => (Memcpy, 3, Count(2)),
        MemmoveChk => (Memmove, 3, Count(2)),
        MempcpyChk => (Mempcpy, 3, Count(2)),
        MemsetChk => (Memset, 3, Count(2)),
        MemccpyChk => (Memccpy, 4, Count(3)),
        StrcpyChk => (Strcpy, 2, String(1)),
        StpcpyChk => (Stpcpy, 2, String(1)),
        StrncpyChk => (Strncpy, 3, Count(2)),
        StpncpyChk => (Stpncpy, 3, Count(2)),
        StrlenChk => (Strlen, 1, String(0)),
        StrcatChk => (Strcat, 2, Unknown),
        StrncatChk => (Strncat, 3, Unknown),
        StrlcatChk => (Strlcat, 3, Unknown),
        StrlcpyChk => (Strlcpy, 3, Unknown),
        SprintfChk => (Sprintf, 2, Unknown),
        VsprintfChk => (Vsprintf, 2, Unknown),
        SnprintfChk => (Snprintf, 3, Count(1)),
        VsnprintfChk => (Vsnprintf, 3, Count(1)),
        _ => return None,
    })
}

pub fn unchecked(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let (plain, room, extent) = parts(site.callee)?;
    // The printing functions take a flag, before the size, that asks for more checks.
    let flag = matches!(plain, Sprintf | Vsprintf | Snprintf | Vsnprintf).then(|| room - 1);
    if flag.is_some_and(|flag| site.count(flag) != Some(0)) {
        return None;
    }
    // The new call has no attributes to say how its variadic arguments are passed.
    let call = site.function().call(site.inst)?;
    let passing = [AttrKind::ByVal, AttrKind::InReg, AttrKind::SExt, AttrKind::ZExt];
    if (room + 2..site.args.len()).any(|index| passing.iter().any(|&kind| call.has_param_attr(index, kind))) {
        return None;
    }
    let fits = site.function().is_all_ones(site.args[room])
        || match extent {
            Extent::Count(index) => {
                site.args[index] == site.args[room] || site.count(index).is_some_and(|n| Some(n) <= site.count(room))
            }
            Extent::String(index) => site.count(room).is_some_and(|room| site.measure(index).is_some_and(|n| n < room)),
            Extent::Unknown => false,
        };
    if !fits {
        return with_known_length(site, plain);
    }
    let mut args = site.args.clone();
    args.drain(flag.unwrap_or(room)..=room);
    if matches!(plain, Memcpy | Memmove | Mempcpy | Memset) {
        site.callee = plain;
        copy::as_intrinsic(site)
    } else {
        site.call_library(plain, &args)
    }
}

/// A checked copy of a constant string is a checked copy of so many bytes.
fn with_known_length(site: &mut Site<'_, '_, '_>, plain: LibFunc) -> Option<Value> {
    if !matches!(plain, Strcpy | Stpcpy) {
        return None;
    }
    let length = site.measure(1)?;
    let args = [site.args[0], site.args[1], site.size(length + 1), site.args[2]];
    let copy = site.call_library(MemcpyChk, &args)?;
    Some(if plain == Stpcpy { site.advance(args[0], length) } else { copy })
}
