//! What the wrappers of one run of cargo share: the compiler's version, and the notes that have been given.
//!
//! It is a file in the profile's folder, whose first line names cargo's process. Asking rustc for its version anew would
//! cost as much as compiling a small crate.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{FlockOperation, flock};

/// Holds a lock while it lives. Without a file it remembers nothing, which only costs time and repeats notes.
#[derive(Default)]
pub struct Memo {
    file: Option<File>,
    text: String,
}

impl Memo {
    pub fn open(out_dir: &Path) -> Self {
        let profile = out_dir.ancestors().find(|folder| folder.join(".fingerprint").is_dir());
        profile.and_then(|folder| Self::at(&folder.join(".sloyd-build")).ok()).unwrap_or_default()
    }

    fn at(path: &Path) -> io::Result<Self> {
        let build = identity_of_parent()?;
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        flock(&file, FlockOperation::LockExclusive)?;
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        if !text.starts_with(&build) {
            file.set_len(0)?;
            file.write_all(build.as_bytes())?;
            text = build;
        }
        Ok(Self { file: Some(file), text })
    }

    /// The rest of the whole lines that start with `key`.
    pub fn recall(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text.split_inclusive('\n').filter_map(move |line| line.strip_prefix(key)?.strip_suffix('\n'))
    }

    pub fn remember(&mut self, key: &str, value: &str) {
        if let Some(file) = &mut self.file {
            _ = file.write_all(format!("{key}{value}\n").as_bytes());
        }
    }
}

/// Ids of processes come round again, above all in containers, but not with the same time of start.
fn identity_of_parent() -> io::Result<String> {
    const START_TIME: usize = 19;
    let id = std::os::unix::process::parent_id();
    let status = std::fs::read(format!("/proc/{id}/stat"))?;
    let status = String::from_utf8_lossy(&status);
    let after_name = status.rsplit(')').next().unwrap_or_default();
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Ok(format!("{id} {} {}\n", after_name.split_whitespace().nth(START_TIME).unwrap_or_default(), boot.trim()))
}
