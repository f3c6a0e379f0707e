//! The files that take the place of those with bitcode, and the linker's two commands that name them.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::{LinkCommand, is_lld};
use super::inputs::{Inputs, Part};
use super::natives::{Forced, is_same_file};
use super::no_room;
use super::trial::{self, Trial};
use crate::cli::archive::{self, Extracted, Member, file_name};
use crate::cli::cc::plan::Job;

pub struct StandIns<'a> {
    command: &'a LinkCommand,
    inputs: &'a Inputs,
    folder: &'a Path,
    /// By container, its stub or its archive of stubs.
    stubs: Vec<PathBuf>,
}

impl<'a> StandIns<'a> {
    /// `objects` has each module's stub.
    pub fn write(
        command: &'a LinkCommand,
        inputs: &'a Inputs,
        folder: &'a Path,
        objects: &[Vec<u8>],
    ) -> io::Result<Self> {
        let mut stubs = Vec::new();
        for (index, container) in inputs.containers.iter().enumerate() {
            let mut own = objects[container.units.clone()].iter();
            let mut next_stub = || own.next().expect("a stub for each module");
            let Some(parts) = &container.members else {
                stubs.push(folder.join(format!("{index}.stub")));
                std::fs::write(&stubs[index], next_stub())?;
                continue;
            };
            let members = parts.iter().map(|part| match part {
                Part::Native(member) => named(member),
                Part::Bitcode(name) => Member { name: file_name(name).as_bytes(), data: next_stub() },
            });
            stubs.push(store_archive(&folder.join(format!("stubs-{index}")), &container.path, members.collect())?);
        }
        Ok(Self { command, inputs, folder, stubs })
    }

    pub fn trial_job(&self, output: &Path, dependencies: &Path) -> Job {
        let mut words = vec![self.command.program.clone()];
        for argument in &self.command.arguments {
            match argument.input.as_deref().and_then(|path| self.inputs.container(path)) {
                Some(index) => words.push(self.stubs[index].clone().into()),
                None if trial::OPTIONS_TO_OMIT.contains(&argument.option.as_str()) => {}
                None => words.extend_from_slice(&argument.words),
            }
        }
        words.extend(trial::FLAGS.map(OsString::from));
        // GNU ld opens the libraries that libraries need, and exports what they use, only if it is to check their references.
        let checks_libraries =
            self.command.is_executable() && !self.command.has(&["allow-shlib-undefined", "unresolved-symbols"]);
        let ignored = if checks_libraries { "ignore-in-object-files" } else { "ignore-all" };
        words.push(format!("--unresolved-symbols={ignored}").into());
        words.extend(["-o".into(), output.into()]);
        if self.command.has(&["dependency-file"]) {
            words.extend(["--dependency-file".into(), dependencies.into()]);
        }
        Job(words)
    }

    /// `objects` go where the first module that is loaded was. Archives keep their native members. An error is the reason
    /// to go to LLVM.
    pub fn final_job(&self, objects: &[PathBuf], trial: &Trial<'_>) -> Result<Job, String> {
        let mut words = vec![self.command.program.clone()];
        let mut forced: Vec<&Forced> = trial.natives.forced.iter().collect();
        let (mut place, mut passed) = (None, Vec::new());
        // Where `--start-lib` is, after which objects are as members of an archive.
        let mut lazy_from = None;
        let (mut is_whole, mut pushed) = (false, Vec::new());
        for argument in &self.command.arguments {
            match argument.option.as_str() {
                "dependency-file" | "no-undefined-version" => continue,
                "start-lib" => lazy_from = Some(words.len()),
                "end-lib" => lazy_from = None,
                "whole-archive" | "no-whole-archive" => is_whole = argument.option == "whole-archive",
                "push-state" => pushed.push(is_whole),
                "pop-state" => is_whole = pushed.pop().unwrap_or(is_whole),
                _ => {}
            }
            let Some(path) = argument.input.as_deref() else {
                words.extend_from_slice(&argument.words);
                continue;
            };
            let index = self.inputs.container(path);
            let container = index.map(|index| &self.inputs.containers[index]);
            if container.is_some_and(|found| trial.loaded.iter().any(|unit| found.units.contains(unit))) {
                place = place.or(lazy_from).or(Some(words.len()));
                // This module's references move up past these files, which would then be searched for them.
                for file in passed.drain(..) {
                    if let Some(name) = trial.natives.passed_over(file, &trial.wanted) {
                        return Err(format!("a definition of '{name}' in an archive that comes before its use"));
                    }
                }
            }
            let in_trial = index.map_or(path, |index| &self.stubs[index]);
            passed.extend(place.map(|_| in_trial));
            if let Some(position) = forced.iter().position(|forced| is_same_file(&forced.archive, in_trial)) {
                let members = forced.remove(position).members.iter().map(named).collect();
                if !is_whole {
                    let folder = self.folder.join(format!("forced-{}", forced.len()));
                    let archive = store_archive(&folder, path, members).map_err(no_room)?;
                    words.extend(["--whole-archive".into(), archive.into(), "--no-whole-archive".into()]);
                }
            }
            let Some((index, container)) = index.zip(container) else {
                words.extend_from_slice(&argument.words);
                continue;
            };
            let mut natives = Vec::new();
            for part in container.members.iter().flatten() {
                if let Part::Native(member) = part {
                    natives.push(named(member));
                }
            }
            if !natives.is_empty() {
                words.push(
                    store_archive(&self.folder.join(format!("natives-{index}")), path, natives)
                        .map_err(no_room)?
                        .into(),
                );
            }
        }
        if let Some(unplaced) = forced.first() {
            return Err(format!(
                "{}, which defines what bitcode does, and which its command does not name",
                unplaced.archive.display()
            ));
        }
        // The trial has checked the script's names. Those that are not exported may be gone now.
        if is_lld(&self.command.program) && self.command.has(&["version-script"]) {
            words.push("--undefined-version".into());
        }
        if let Some(place) = place {
            words.splice(place..place, objects.iter().map(OsString::from));
        }
        Ok(Job(words))
    }

    /// What the trial link has said, with the user's files in place of the stubs. `spell` gives a path as it is written there.
    pub fn with_own_names(&self, said: &[u8], spell: impl Fn(&Path) -> Vec<u8>) -> Vec<u8> {
        let mut text = said.to_vec();
        for (stub, container) in self.stubs.iter().zip(&self.inputs.containers) {
            text = replace(&text, &spell(stub), &spell(&container.path));
        }
        text
    }
}

fn named(member: &Extracted) -> Member<'_> {
    Member { name: file_name(&member.name).as_bytes(), data: &member.bytes }
}

/// It keeps its name, which `--exclude-libs` and linker scripts go by.
fn store_archive(folder: &Path, original: &Path, members: Vec<Member<'_>>) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let path = folder.join(original.file_name().expect("it is a file"));
    std::fs::write(&path, archive::pack(&members)?).map(|()| path)
}

pub fn replace(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, old) {
        result.extend([&text[done..start], new].concat());
        done = start + old.len();
    }
    result.extend(&text[done..]);
    result
}

pub fn plainly(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().into()
}

/// As lld writes a path in a file of dependencies.
pub fn for_make(path: &Path) -> Vec<u8> {
    let escapes: [(&[u8], &[u8]); 3] = [(b" ", b"\\ "), (b"#", b"\\#"), (b"$", b"$$")];
    escapes.into_iter().fold(plainly(path), |text, (old, new)| replace(&text, old, new))
}
