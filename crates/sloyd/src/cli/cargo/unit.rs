//! The temporary folder through which the wrapper, the linker and the worker of one crate talk.
//!
//! The last two find it by the name that they are started under. So nothing is added to the environment, which rustc
//! shows to the crate and sccache takes into its keys.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;

const ARGUMENTS: &str = "arguments";
const LINKER_FOLDER: &str = "sloyd-linker";
const WORKER: &str = "sloyd-worker";

/// Why LLVM gets work, as it follows "because of".
pub type Reason = String;

/// What LLVM has to do with a crate.
#[derive(Clone, Copy)]
pub enum Fallback {
    /// It has compiled a module that Sloyd refused, and the build went on.
    Done,
    /// Rustc has to be run again.
    Needed,
}

pub struct Unit<'a> {
    pub folder: &'a Path,
    pub invocation: Invocation,
}

impl<'a> Unit<'a> {
    pub fn create(folder: &'a Path, words: &[OsString]) -> io::Result<Self> {
        fs::write(folder.join(ARGUMENTS), words.join(OsStr::new("\0")).as_bytes())?;
        Self::open(folder)
    }

    pub fn open(folder: &'a Path) -> io::Result<Self> {
        let words = fs::read(folder.join(ARGUMENTS))?;
        let words: Vec<OsString> = words.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).into()).collect();
        let invocation = Invocation::parse(&words).ok_or_else(|| io::Error::other("rustc's arguments have changed"))?;
        Ok(Self { folder, invocation })
    }

    /// A link to this program. It has the real linker's name, from which rustc tells what options to give it.
    pub fn make_linker(&self, this_program: &Path) -> io::Result<PathBuf> {
        let folder = self.folder.join(LINKER_FOLDER);
        fs::create_dir(&folder)?;
        let link = folder.join(self.invocation.linker().file_name().unwrap_or_default());
        std::os::unix::fs::symlink(this_program, &link).map(|()| link)
    }

    pub fn name_of_worker(&self) -> PathBuf {
        self.folder.join(WORKER)
    }

    fn file_of(&self, fallback: Fallback) -> PathBuf {
        self.folder.join(match fallback {
            Fallback::Done => "fallback-done",
            Fallback::Needed => "fallback-needed",
        })
    }

    pub fn report(&self, fallback: Fallback, reason: &str) -> io::Result<()> {
        fs::write(self.file_of(fallback), reason)
    }

    pub fn withdraw(&self, fallback: Fallback) -> io::Result<()> {
        fs::remove_file(self.file_of(fallback))
    }

    pub fn reported(&self, fallback: Fallback) -> Option<Reason> {
        fs::read_to_string(self.file_of(fallback)).ok()
    }
}

pub fn folder_of_linker(program: &Path) -> Option<&Path> {
    program.parent().filter(|parent| parent.ends_with(LINKER_FOLDER))?.parent()
}

pub fn folder_of_worker(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| program.ends_with(WORKER) && folder.join(ARGUMENTS).is_file())
}

/// The first line of a message, as a reason.
pub fn because_of(message: impl std::fmt::Display) -> Reason {
    let message = message.to_string();
    let line = message.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    format!("this: {}", line.trim_start_matches("sloyd: error: "))
}
