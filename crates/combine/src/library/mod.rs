//! Calls of the C library's string, memory and output functions: answered where their arguments decide them, or made
//! into simpler calls, or into instructions.

mod compare;
mod copy;
mod fortified;
mod integers;
mod length;
mod output;
pub mod promises;
mod search;
mod site;
pub mod text;

use sloyd_analysis::Library;
use sloyd_ir::{Inst, Value};

use crate::combiner::{Combiner, Rewrite};
use site::Site;

/// Gives the value of a call that it has made needless. Otherwise it builds nothing, though it may add attributes.
type Handler = fn(&mut Site<'_, '_, '_>) -> Option<Value>;

fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "strlen" | "strnlen" | "wcslen" => length::length,
        "strspn" | "strcspn" => length::span,
        "memchr" => search::memchr,
        "memrchr" => search::memrchr,
        "strchr" => search::strchr,
        "strrchr" => search::strrchr,
        "strpbrk" => search::strpbrk,
        "strstr" => search::strstr,
        "strcmp" | "strncmp" => compare::strings,
        "memcmp" | "bcmp" => compare::bytes,
        "memcpy" | "memmove" | "mempcpy" | "memset" | "bcopy" => copy::as_intrinsic,
        "memccpy" => copy::memccpy,
        "strcpy" | "stpcpy" => copy::string,
        "strncpy" | "stpncpy" => copy::padded,
        "strlcpy" => copy::truncated,
        "strcat" | "strncat" => copy::append,
        "strndup" => copy::strndup,
        "printf" => output::printf,
        "fprintf" => output::fprintf,
        "sprintf" => output::sprintf,
        "snprintf" => output::snprintf,
        "puts" => output::puts,
        "fputs" => output::fputs,
        "fwrite" => output::fwrite,
        "abs" | "labs" | "llabs" => integers::abs,
        "ffs" | "ffsl" | "ffsll" | "fls" | "flsl" | "flsll" => integers::find_bit,
        "isascii" | "isdigit" | "toascii" => integers::character,
        "atoi" | "atol" | "atoll" | "strtol" | "strtoll" | "strtoul" | "strtoull" => integers::parse,
        "realloc" => copy::realloc,
        _ if name.ends_with("_chk") => fortified::unchecked,
        _ => return None,
    })
}

pub fn call(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let name = combiner.function().library_function(inst)?;
    let (before, first_new) = (combiner.version(), combiner.inst_slots());
    let Some(result) = handler(name)?(&mut Site::new(combiner, inst, name)) else {
        return (combiner.version() != before).then_some(Rewrite::Changed);
    };
    if !combiner.is_unused(inst) {
        if let Some(built) = result.as_inst().filter(|built| built.index() >= first_new) {
            combiner.take_name(built, inst);
        }
        combiner.replace_uses(inst, result);
    }
    combiner.erase(inst);
    Some(Rewrite::Changed)
}
