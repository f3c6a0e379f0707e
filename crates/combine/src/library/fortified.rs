//! The `__*_chk` functions of `_FORTIFY_SOURCE`, which are the plain ones where their check cannot fail.

use sloyd_analysis::Inspect;
use sloyd_ir::Value;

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
fn parts(name: &str) -> Option<(&'static str, usize, Extent)> {
    use Extent::*;
    Some(match name {
        "__memcpy_chk" => ("memcpy", 3, Count(2)),
        "__memmove_chk" => ("memmove", 3, Count(2)),
        "__mempcpy_chk" => ("mempcpy", 3, Count(2)),
        "__memset_chk" => ("memset", 3, Count(2)),
        "__memccpy_chk" => ("memccpy", 4, Count(3)),
        "__strcpy_chk" => ("strcpy", 2, String(1)),
        "__stpcpy_chk" => ("stpcpy", 2, String(1)),
        "__strncpy_chk" => ("strncpy", 3, Count(2)),
        "__stpncpy_chk" => ("stpncpy", 3, Count(2)),
        "__strlen_chk" => ("strlen", 1, String(0)),
        "__strcat_chk" => ("strcat", 2, Unknown),
        "__strncat_chk" => ("strncat", 3, Unknown),
        "__strlcat_chk" => ("strlcat", 3, Unknown),
        "__strlcpy_chk" => ("strlcpy", 3, Unknown),
        "__sprintf_chk" => ("sprintf", 2, Unknown),
        "__vsprintf_chk" => ("vsprintf", 2, Unknown),
        "__snprintf_chk" => ("snprintf", 3, Count(1)),
        "__vsnprintf_chk" => ("vsnprintf", 3, Count(1)),
        _ => return None,
    })
}

pub fn unchecked(site: &mut Site<'_, '_, '_>) -> Option<Value> {
    let (plain, room, extent) = parts(site.name)?;
    // The printing functions take a flag, before the size, that asks for more checks.
    let flag = plain.ends_with("printf").then(|| room - 1);
    if flag.is_some_and(|flag| site.count(flag) != Some(0)) {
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
    if matches!(plain, "memcpy" | "memmove" | "mempcpy" | "memset") {
        site.name = plain;
        copy::as_intrinsic(site)
    } else {
        site.call_library(plain, &args)
    }
}

/// A checked copy of a constant string is a checked copy of so many bytes.
fn with_known_length(site: &mut Site<'_, '_, '_>, plain: &str) -> Option<Value> {
    let length = matches!(plain, "strcpy" | "stpcpy").then(|| site.measure(1))??;
    let args = [site.args[0], site.args[1], site.size(length + 1), site.args[2]];
    let copy = site.call_library("__memcpy_chk", &args)?;
    Some(if plain == "stpcpy" { site.advance(args[0], length) } else { copy })
}
