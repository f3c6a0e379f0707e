//! From modules of bitcode to objects: out of the cache, by the worker, or failing that by the toolchain's LLVM.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::invocation::Lto;
use super::this_program;
use super::unit::{Fallback, Reason, Unit, because_of};
use crate::cli::cleanup;

/// The object of each module. It is named by a hash of all that goes into it, and appears whole or not at all. So a crate
/// of several types is compiled once, and an incremental build compiles only the codegen units that have changed.
pub fn compile(unit: &Unit<'_>, modules: &[&[u8]]) -> Result<Vec<PathBuf>, Reason> {
    let cache = unit.invocation.object_cache();
    let folder = cache.as_deref().unwrap_or(unit.folder);
    fs::create_dir_all(folder).map_err(because_of)?;
    let seed = seed(unit)?;
    let names: Vec<String> =
        modules.iter().map(|module| format!("{:032x}", xxh3_128_with_seed(module, seed))).collect();
    let mut objects: Vec<PathBuf> = names.iter().map(|name| folder.join(format!("{name}.o"))).collect();
    if let Some(cache) = &cache {
        remove_all_but(cache, &objects);
    }
    let bitcode = |index: usize| unit.folder.join(format!("{}.bc", names[index]));
    let mut arguments: Vec<OsString> = vec![folder.into()];
    for index in (0..modules.len()).filter(|&index| !objects[index].exists()) {
        fs::write(bitcode(index), modules[index]).map_err(because_of)?;
        arguments.push(names[index].clone().into());
    }
    if arguments.len() == 1 {
        return Ok(objects);
    }
    let Err(reason) = run_worker(unit, &arguments) else { return Ok(objects) };
    // The linker's objects would lack the copy of the bitcode.
    let Some(lld) = toolchain_lld(unit).filter(|_| unit.invocation.lto() == Lto::None) else { return Err(reason) };
    for (index, object) in objects.iter_mut().enumerate().filter(|(_, object)| !object.exists()) {
        // It stays out of the cache, so that every build that needs LLVM says so.
        *object = bitcode(index).with_extension("llvm.o");
        if !compile_with_lld(unit, &lld, &bitcode(index), object) {
            return Err(reason);
        }
    }
    unit.report(Fallback::Done, &reason).map_err(because_of)?;
    Ok(objects)
}

/// What decides an object, other than its bitcode.
fn seed(unit: &Unit<'_>) -> Result<u64, Reason> {
    let this = fs::metadata(this_program().map_err(because_of)?).map_err(because_of)?;
    let (options, embeds) = (unit.invocation.codegen_options(), unit.invocation.lto() == Lto::Either);
    Ok(xxh3_64(format!("{} {:?} {options:?} {embeds}", this.len(), this.modified().ok()).as_bytes()))
}

fn remove_all_but(folder: &Path, kept: &[PathBuf]) {
    let kept: FxHashSet<&PathBuf> = kept.iter().collect();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !kept.contains(&entry.path()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

pub fn run_worker(unit: &Unit<'_>, arguments: &[OsString]) -> Result<(), Reason> {
    let mut worker = Command::new(this_program().map_err(because_of)?);
    worker.arg0(unit.name_of_worker()).args(arguments).stdin(Stdio::null()).stderr(Stdio::piped());
    let (status, said) = cleanup::run_child(&mut worker).map_err(because_of)?;
    let said = String::from_utf8_lossy(&said);
    if status.success() {
        return Ok(());
    }
    Err(match said.lines().find(|line| line.starts_with("This is a bug")) {
        Some(line) => format!("an internal error. {line}"),
        None if said.trim().is_empty() => format!("an internal error ({status})"),
        None => because_of(said),
    })
}

/// The toolchains of rustup have one, built on rustc's own LLVM.
fn toolchain_lld(unit: &Unit<'_>) -> Option<PathBuf> {
    let answer = Command::new(unit.invocation.compiler.last()?).args(["--print", "target-libdir"]).output().ok()?;
    let libraries = String::from_utf8(answer.stdout).ok()?;
    Some(Path::new(libraries.trim_end()).parent()?.join("bin/rust-lld")).filter(|lld| lld.is_file())
}

/// A relocatable link of bitcode alone is a compilation. It is better than running rustc again: it is quicker, and a
/// macro that expands differently each time cannot make the code disagree with the metadata.
fn compile_with_lld(unit: &Unit<'_>, lld: &Path, bitcode: &Path, object: &Path) -> bool {
    let level = unit.invocation.codegen_options().level;
    let mut command = Command::new(lld);
    command.args(["-flavor", "gnu", "-r", "--threads=1", "--fatal-warnings", "-mllvm", "-trap-unreachable"]);
    command.args([format!("--lto-O{level}"), format!("--lto-CGO{level}")]).arg(bitcode).arg("-o").arg(object);
    cleanup::run_child(command.stdin(Stdio::null()).stderr(Stdio::null())).is_ok_and(|(status, _)| status.success())
}
