//! What rustc takes for the linker: it has the bitcode among its inputs compiled, and then runs the real one.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use super::invocation::Lto;
use super::unit::{Fallback, Reason, Unit, because_of};
use super::{lto, objects, rlib};
use crate::cli::archive::Member;
use crate::cli::cleanup;
use crate::cli::diagnostic::Error;

/// If anything fails, the wrapper runs rustc again without Sloyd, and any error that is left comes from that run.
pub fn run(folder: &Path, arguments: &[OsString]) -> Result<ExitCode, Error> {
    let failure = |cause| Error::new(format!("cannot use {}: {cause}", folder.display()));
    let unit = Unit::open(folder).map_err(failure)?;
    // Written first, so that a disk that fills up cannot hide a failure.
    unit.report(Fallback::Needed, "a link that did not end").map_err(failure)?;
    match link(&unit, arguments) {
        Ok(()) => unit.withdraw(Fallback::Needed).map_err(failure)?,
        Err(reason) => _ = unit.report(Fallback::Needed, &reason),
    }
    Ok(ExitCode::SUCCESS)
}

fn link(unit: &Unit<'_>, given: &[OsString]) -> Result<(), Reason> {
    // Rustc puts all arguments in a file if they are too long.
    let file = match given {
        [only] => only.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path))),
        _ => None,
    };
    let mut arguments = match file {
        Some(file) => unquoted(&rlib::read(file)?),
        None => given.to_vec(),
    };
    remove_plugin_options(&mut arguments);
    if unit.invocation.lto() == Lto::Now {
        compile_together(unit, &mut arguments)?;
    } else {
        compile_each(unit, &mut arguments)?;
    }
    if file.is_some() {
        let path = unit.folder.join("linker-arguments");
        std::fs::write(&path, quoted(&arguments)).map_err(because_of)?;
        arguments = vec![[OsStr::new("@"), path.as_os_str()].join(OsStr::new(""))];
    }
    let mut linker = Command::new(unit.invocation.linker());
    let (status, said) = cleanup::run_child(linker.args(arguments).stderr(Stdio::piped())).map_err(because_of)?;
    if !status.success() {
        return Err(because_of(format!("the link failed: {}", String::from_utf8_lossy(&said).trim_start())));
    }
    _ = io::stderr().write_all(&said);
    Ok(())
}

/// Rustc's come before the user's, and are one word for a compiler's driver but two for a bare linker.
fn remove_plugin_options(arguments: &mut Vec<OsString>) {
    let first = |start: &[u8]| arguments.iter().position(|word| word.as_bytes().starts_with(start));
    if let Some(index) = first(b"-Wl,-plugin-opt=O") {
        arguments.remove(index);
    } else if let Some(index) = first(b"-plugin-opt=O") {
        arguments.drain(index..(index + 2).min(arguments.len()));
    }
}

fn compile_each(unit: &Unit<'_>, arguments: &mut [OsString]) -> Result<(), Reason> {
    let (mut places, mut modules) = (Vec::new(), Vec::new());
    for word in arguments.iter_mut().filter(|word| word.as_bytes().ends_with(rlib::CODEGEN_UNIT)) {
        let bytes = rlib::read(Path::new(word))?;
        if !sloyd_bitcode::is_bitcode(&bytes) {
            return Err("#![no_builtins]".into());
        }
        modules.push(bytes);
        places.push(word);
    }
    let modules: Vec<&[u8]> = modules.iter().map(|bytes| &bytes[..]).collect();
    for (place, object) in places.into_iter().zip(objects::compile(unit, &modules)?) {
        *place = object.into();
    }
    Ok(())
}

/// One object takes the place of the crate's own, and each rlib is replaced by what is left of it.
fn compile_together(unit: &Unit<'_>, arguments: &mut Vec<OsString>) -> Result<(), Reason> {
    let mut program = lto::Program::default();
    let mut place = None;
    for word in std::mem::take(arguments) {
        let path = Path::new(&word);
        let is_input = path.is_file() && arguments.last().is_none_or(|last| last != "-o");
        match path.extension().filter(|_| is_input).map(OsStr::as_bytes) {
            Some(b"o") => {
                if program.add(Member { name: word.as_bytes(), data: &rlib::read(path)? }) {
                    place.get_or_insert(arguments.len());
                } else {
                    arguments.push(word);
                }
            }
            Some(b"rlib") => {
                let archive = rlib::read(path)?;
                let mut members = rlib::members(path, &archive)?;
                members.retain(|member| !member.name.starts_with(b"lib.rmeta"));
                let count = members.len();
                let rest = program.add_archive(members);
                if rest.len() == count {
                    arguments.push(word);
                } else if !rest.is_empty() {
                    let smaller = unit.folder.join(path.file_name().expect("it has an extension"));
                    rlib::write(&smaller, &rest)?;
                    arguments.push(smaller.into());
                }
            }
            _ => arguments.push(word),
        }
    }
    arguments.insert(place.ok_or("#![no_builtins]")?, program.compile(unit)?.into());
    Ok(())
}

/// A response file as rustc writes it: an argument on each line, with a backslash before spaces and backslashes.
fn unquoted(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'\n' => words.push(OsString::from_vec(std::mem::take(&mut word))),
            _ => word.push(byte),
        }
    }
    words
}

fn quoted(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        for &byte in word.as_bytes() {
            if byte.is_ascii_whitespace() || b"\\'\"".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}
