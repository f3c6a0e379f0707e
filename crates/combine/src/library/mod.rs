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
use sloyd_target::LibFunc::{self, *};

use crate::combiner::{Combiner, Rewrite};
use site::Site;

/// Gives the value of a call that it has made needless. Otherwise it builds nothing, though it may add attributes.
type Handler = fn(&mut Site<'_, '_, '_>) -> Option<Value>;

fn handler(callee: LibFunc) -> Option<Handler> {
    Some(match callee {
        Strlen | Strnlen | Wcslen => length::length,
        Strspn | Strcspn => length::span,
        Memchr => search::memchr,
        Memrchr => search::memrchr,
        Strchr => search::strchr,
        Strrchr => search::strrchr,
        Strpbrk => search::strpbrk,
        Strstr => search::strstr,
        Strcmp | Strncmp => compare::strings,
        Memcmp | Bcmp => compare::bytes,
        Memcpy | Memmove | Mempcpy | Memset | Bcopy => copy::as_intrinsic,
        Memccpy => copy::memccpy,
        Strcpy | Stpcpy => copy::string,
        Strncpy | Stpncpy => copy::padded,
        Strlcpy => copy::truncated,
        Strcat | Strncat => copy::append,
        Strndup => copy::strndup,
        Printf => output::printf,
        Fprintf => output::fprintf,
        Sprintf => output::sprintf,
        Snprintf => output::snprintf,
        Puts => output::puts,
        Fputs => output::fputs,
        Fwrite => output::fwrite,
        Abs | Labs | Llabs => integers::abs,
        Ffs | Ffsl | Ffsll | Fls | Flsl | Flsll => integers::find_bit,
        Isascii | Isdigit | Toascii => integers::character,
        Atoi | Atol | Atoll | Strtol | Strtoll | Strtoul | Strtoull => integers::parse,
        Realloc => copy::realloc,
        _ if callee.name().ends_with("_chk") => fortified::unchecked,
        _ => return None,
    })
}

pub fn call(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let callee = combiner.function().library_function(inst)?;
    let before = combiner.version();
    let first_new = combiner.inst_slots();
    let Some(result) = handler(callee)?(&mut Site::new(combiner, inst, callee)) else {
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
