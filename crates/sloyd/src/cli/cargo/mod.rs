//! `sloyd cargo`: rustc's front end, and Sloyd's optimizer and code generator.
//!
//! Told to leave both to a linker's plugin, a stable rustc writes unoptimized bitcode where its objects would be. This
//! program takes four parts in turning that into code:
//!
//! ```text
//! sloyd cargo ─▶ cargo ─▶ wrapper ─▶ rustc ─▶ linker ─▶ worker, then the real linker     programs, shared libraries
//!                            └─────▶ worker, after rustc                                 rlibs, static libraries
//! ```
//!
//! A library's metadata is rustc's alone and is announced as early as ever, so cargo's pipelining is untouched. The
//! worker is a process of its own, so that however it fails, LLVM can still take over.

mod config;
mod invocation;
mod linker;
mod lto;
mod memo;
mod objects;
mod rlib;
mod unit;
mod worker;
mod wrapper;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::diagnostic::Error;

/// Names the wrapper that runs rustc for Sloyd's, such as sccache.
const INNER_WRAPPER: &str = "SLOYD_RUSTC_WRAPPER";

/// Runs cargo with this program as its wrapper of rustc. Returns only if that fails.
pub fn run(cargo: &OsStr, arguments: &[OsString]) -> Result<ExitCode, Error> {
    let this = this_program().map_err(Error::new)?;
    let mut command = Command::new(cargo);
    if let Some(wrapper) = config::find_wrapper(arguments).filter(|wrapper| !is_sloyd(wrapper, &this)) {
        command.env(INNER_WRAPPER, wrapper);
    }
    let rules = super::own_rules::files();
    if !rules.is_empty() {
        // Each crate is compiled in its own folder, and what cargo remembers of rustc's version may have other rules in it.
        let absolute = rules.into_iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
        command.env("SLOYD_RULES", env::join_paths(absolute).map_err(Error::new)?).env("CARGO_CACHE_RUSTC_INFO", "0");
    }
    let cause = command.args(arguments).env("RUSTC_WRAPPER", this).exec();
    Err(Error::new(format!("cannot run {}: {cause}", cargo.display())))
}

fn is_sloyd(wrapper: &Path, this: &Path) -> bool {
    wrapper == this || wrapper.file_name().is_some_and(|name| name == "sloyd" || name == "cargo-sloyd")
}

fn this_program() -> Result<PathBuf, String> {
    env::current_exe().map_err(|cause| format!("cannot find this program's own file: {cause}"))
}

/// Does this process's part in a build by cargo, if it has one. `has_command` says whether the first argument is one of
/// Sloyd's commands.
pub fn take_part(words: &[OsString], has_command: bool) -> Option<Result<ExitCode, Error>> {
    let (program, arguments) = words.split_first()?;
    let program = Path::new(program);
    if let Some(folder) = unit::folder_of_linker(program) {
        return Some(linker::run(folder, arguments));
    }
    if let Some(folder) = unit::folder_of_worker(program) {
        return Some(worker::run(folder, arguments));
    }
    if !has_command && runs_rustc(arguments) {
        return Some(wrapper::run(arguments));
    }
    if program.file_name()? != "cargo-sloyd" {
        return None;
    }
    // Cargo repeats the name of the subcommand, and says which cargo it is.
    Some(match arguments.split_first() {
        Some((name, rest)) if name == "sloyd" => run(&env::var_os("CARGO").unwrap_or("cargo".into()), rest),
        _ => run("cargo".as_ref(), arguments),
    })
}

/// Whether these are the arguments of a wrapper: a compiler, which may have any name, and those for it.
fn runs_rustc(arguments: &[OsString]) -> bool {
    let Some((first, rest)) = arguments.split_first() else { return false };
    let is_rustc = |word: &OsString| {
        Path::new(word).file_name().is_some_and(|name| name == "rustc") || env::var_os("RUSTC").as_ref() == Some(word)
    };
    let is_for_rustc = |word: &OsString| word == "-vV" || word == "--crate-name";
    !first.as_encoded_bytes().starts_with(b"-")
        && (arguments.iter().take(2).any(is_rustc) || rest.iter().any(is_for_rustc))
}
