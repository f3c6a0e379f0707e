//! The wrapper of rustc: it asks for bitcode, has that compiled, and goes back to LLVM where it must.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use super::invocation::{Invocation, Lto, codegen_path};
use super::memo::Memo;
use super::unit::{Fallback, Reason, Unit, because_of};
use super::{INNER_WRAPPER, lto, objects, rlib, this_program};
use crate::cli::archive::Member;
use crate::cli::cleanup::{self, Unfinished};
use crate::cli::diagnostic::{Error, tell};
use crate::cli::own_rules;
use crate::cli::scratch::Scratch;
use crate::cli::status::exit_code;

const TARGET: &str = "x86_64-unknown-linux-gnu";
/// Before the first, there are cargos that do not ask the wrapper for rustc's version, and so miss the signature.
const LLVM_VERSIONS: RangeInclusive<u32> = 19..=sloyd_ir::NEWEST_RELEASE;

/// The line that is added to rustc's version. Cargo takes that into its fingerprints and the names of its files, so it
/// never takes Sloyd's work for LLVM's, and on a stable toolchain keeps both.
const SIGNATURE: &str = concat!("sloyd: ", env!("CARGO_PKG_VERSION"), "\n");

/// Set for the user's wrapper, which may be a link to Sloyd or a script that runs it.
const WRAPPED: &str = "SLOYD_RUSTC_IS_WRAPPED";

/// `words` are the compiler and its arguments.
pub fn run(words: &[OsString]) -> Result<ExitCode, Error> {
    if std::env::var_os(WRAPPED).is_some() {
        return Err(leave_to_rustc(words));
    }
    if words.last().is_some_and(|last| last == "-vV") {
        return tell_version(words);
    }
    let Some(invocation) = Invocation::parse(words).filter(Invocation::is_build_by_cargo) else {
        return Err(leave_to_rustc(words));
    };
    let mut memo = Memo::open(invocation.out_dir());
    if let Some(reason) = unsupported_compiler(&invocation, &mut memo).or_else(|| invocation.obstacle()) {
        if !memo.recall("note: ").any(|given| given == reason) {
            memo.remember("note: ", &reason);
            let name = invocation.crate_name();
            tell(&format!("sloyd: note: LLVM compiles `{name}` and any crate like it, because of {reason}\n"));
        }
        return Err(leave_to_rustc(words));
    }
    drop(memo);
    match with_sloyd(words) {
        Ok(outcome) => outcome.map(|status| exit_code(status).into()),
        Err(cause) => {
            give_notice(&invocation, &format!("a lack of room for temporary files ({cause})"));
            Err(leave_to_rustc(words))
        }
    }
}

fn command(words: &[OsString]) -> Command {
    let inner =
        std::env::var_os(INNER_WRAPPER).filter(|wrapper| !wrapper.is_empty() && std::env::var_os(WRAPPED).is_none());
    let mut words = inner.iter().chain(words);
    let mut command = Command::new(words.next().expect("the compiler is one"));
    command.args(words).envs(inner.is_some().then_some((WRAPPED, "1")));
    command
}

fn cannot_run(command: &Command, cause: &io::Error) -> Error {
    Error::new(format!("cannot run {}: {cause}", command.get_program().display()))
}

/// Returns only if it fails.
fn leave_to_rustc(words: &[OsString]) -> Error {
    let mut command = command(words);
    let cause = command.exec();
    cannot_run(&command, &cause)
}

fn give_notice(invocation: &Invocation, reason: &str) {
    tell(&format!("sloyd: note: LLVM compiles `{}`, because of {reason}\n", invocation.crate_name()));
}

fn tell_version(words: &[OsString]) -> Result<ExitCode, Error> {
    let mut command = command(words);
    let mut answer = command.stderr(Stdio::inherit()).output().map_err(|cause| cannot_run(&command, &cause))?;
    if answer.status.success() && !answer.stdout.ends_with(SIGNATURE.as_bytes()) {
        // Cargo asks first of all, so this is also where a wrong rule stops the build.
        own_rules::settings()?;
        answer.stdout.extend((own_rules::fingerprint()? + SIGNATURE).bytes());
    }
    crate::cli::print(answer.stdout).map(|()| exit_code(answer.status).into())
}

fn unsupported_compiler(invocation: &Invocation, memo: &mut Memo) -> Option<Reason> {
    const KEY: &str = "compiler: ";
    let remembered = memo.recall(KEY).next().map(str::to_owned);
    let version = remembered.unwrap_or_else(|| {
        let answer = invocation.compiler.last().and_then(|rustc| Command::new(rustc).arg("-vV").output().ok());
        let version =
            String::from_utf8_lossy(&answer.map(|answer| answer.stdout).unwrap_or_default()).replace('\n', "\t");
        memo.remember(KEY, &version);
        version
    });
    let field = |name: &str| version.split('\t').find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let Some(llvm) = field("LLVM version") else { return Some("a compiler that names no version of LLVM".into()) };
    let major = llvm.split('.').next().and_then(|major| major.parse().ok());
    if !major.is_some_and(|major| LLVM_VERSIONS.contains(&major)) {
        return Some(format!("rustc {}, which has LLVM {llvm}", field("release").unwrap_or_default()));
    }
    let target = invocation.target().or(field("host")).unwrap_or_default();
    (target != TARGET).then(|| format!("the target {target}"))
}

/// The outer error is from before rustc has run.
fn with_sloyd(words: &[OsString]) -> io::Result<Result<ExitStatus, Error>> {
    let scratch = Scratch::new()?;
    let unit = Unit::create(scratch.path(), words)?;
    let invocation = &unit.invocation;
    let mut rustc = command(words);
    rustc.args(["-Clinker-plugin-lto", "-Cno-prepopulate-passes"]);
    // Sloyd has threads within a module, and more modules would each get their own copies of inline functions.
    if invocation.object_cache().is_none() {
        rustc.arg("-Ccodegen-units=1");
    }
    if invocation.lto() == Lto::Now {
        rustc.arg("-Clto=off");
    }
    if invocation.is_linked() {
        rustc.arg(codegen_path("linker", &unit.make_linker(&this_program().map_err(io::Error::other)?)?));
    }
    // Until it is finished, an archive has bitcode where its users expect objects.
    let mut unfinished = Vec::new();
    for name in invocation.archives() {
        unfinished.push(Unfinished::make(|| Ok(invocation.out_dir().join(name)), |path| path)?);
    }
    let outcome = compile(&unit, &mut rustc, words);
    if !outcome.as_ref().is_ok_and(ExitStatus::success) {
        unfinished.iter().for_each(|(path, _)| _ = std::fs::remove_file(path));
    }
    Ok(outcome)
}

fn compile(unit: &Unit<'_>, rustc: &mut Command, words: &[OsString]) -> Result<ExitStatus, Error> {
    let invocation = &unit.invocation;
    let (status, _) = cleanup::run_child(rustc).map_err(|cause| cannot_run(rustc, &cause))?;
    if !status.success() {
        return Ok(status);
    }
    let finish = |name: &String| finish_archive(unit, &invocation.out_dir().join(name));
    let failure = unit.reported(Fallback::Needed).or_else(|| invocation.archives().iter().try_for_each(finish).err());
    let Some(reason) = failure else {
        if let Some(reason) = unit.reported(Fallback::Done) {
            give_notice(invocation, &reason);
        }
        return Ok(status);
    };
    let status = if invocation.is_pipelined() { redo_code(unit)? } else { run_again(&mut command(words))? };
    // If LLVM fails too, the fault is the crate's, and rustc has said what it is.
    if status.success() {
        give_notice(invocation, &reason);
    }
    Ok(status)
}

/// Replaces the bitcode in an rlib or a static library with objects.
fn finish_archive(unit: &Unit<'_>, path: &Path) -> Result<(), Reason> {
    let archive = rlib::read(path)?;
    let mut members = rlib::members(path, &archive)?;
    let modules: Vec<&[u8]> = members.iter().filter(|member| member.is_module()).map(|member| member.data).collect();
    if modules.is_empty() {
        // Rustc has made objects after all, and has not optimized them.
        return if members.iter().any(Member::is_rust) { Err("#![no_builtins]".into()) } else { Ok(()) };
    }
    match unit.invocation.lto() {
        Lto::Later => Ok(()),
        Lto::Now => {
            let mut program = lto::Program::default();
            let mut members = program.add_archive(members);
            let object = std::fs::read(program.compile(unit)?).map_err(because_of)?;
            let name = format!("{}.rcgu.o", unit.invocation.stem());
            members.insert(0, Member { name: name.as_bytes(), data: &object });
            rlib::write(path, &members)
        }
        Lto::None | Lto::Either => {
            let objects: io::Result<Vec<_>> = objects::compile(unit, &modules)?.iter().map(std::fs::read).collect();
            let objects = objects.map_err(because_of)?;
            for (member, object) in members.iter_mut().filter(|member| member.is_module()).zip(&objects) {
                member.data = object;
            }
            rlib::write(path, &members)
        }
    }
}

/// The warnings have been shown once already.
fn run_again(rustc: &mut Command) -> Result<ExitStatus, Error> {
    let (status, said) = cleanup::run_child(rustc.stderr(Stdio::piped())).map_err(|cause| cannot_run(rustc, &cause))?;
    if !status.success() {
        _ = io::stderr().write_all(&said);
    }
    Ok(status)
}

/// Makes a library's code again with LLVM, but keeps its metadata. That has a hash of rustc's options, which the crates
/// that have been started since then have recorded. The names of symbols do not depend on it.
fn redo_code(unit: &Unit<'_>) -> Result<ExitStatus, Error> {
    let invocation = &unit.invocation;
    let folder = unit.folder.join("llvm");
    let mut arguments = invocation.redirected(&folder);
    if invocation.has_argument_file {
        let file = unit.folder.join("llvm-arguments");
        crate::cli::output::write(&file, |out| out.write_all(arguments.join(OsStr::new("\n")).as_bytes()))?;
        arguments = vec![[OsStr::new("@"), file.as_os_str()].join(OsStr::new(""))];
    }
    let status = run_again(command(&invocation.compiler).args(arguments))?;
    if !status.success() {
        return Ok(status);
    }
    for name in invocation.archives() {
        let path = invocation.out_dir().join(&name);
        let failure = |reason| Error::new(format!("cannot finish {}, because of {reason}", path.display()));
        graft(&folder.join(name), &path).map_err(failure)?;
    }
    Ok(status)
}

/// Replaces the archive at `path` with the one at `code`, except for the metadata.
fn graft(code: &Path, path: &Path) -> Result<(), Reason> {
    let (old, new) = (rlib::read(path)?, rlib::read(code)?);
    let mut members: Vec<Member<'_>> = rlib::members(path, &old)?.into_iter().filter(Member::is_metadata).collect();
    members.extend(rlib::members(code, &new)?.into_iter().filter(|member| !member.is_metadata()));
    rlib::write(path, &members)
}
