//! A folder for temporary files that goes away even if the build is interrupted.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempDir};

use crate::cli::cleanup::Unfinished;

pub struct Scratch {
    folder: TempDir,
    _unfinished: Unfinished,
}

impl Scratch {
    /// Clang compiles a file without one, so builds may have a `TMPDIR` that is of no use.
    pub fn new() -> io::Result<Self> {
        let make_in = |parent: &Path| Builder::new().prefix(".sloyd-").tempdir_in(std::path::absolute(parent)?);
        let make = || {
            let mut folder = make_in(&std::env::temp_dir());
            for parent in ["/tmp", "/var/tmp", "."] {
                folder = folder.or_else(|_| make_in(Path::new(parent)));
            }
            folder
        };
        let (folder, _unfinished) = Unfinished::make(make, TempDir::path)?;
        Ok(Self { folder, _unfinished })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A new file with these contents.
    pub fn store(&self, contents: &[u8]) -> io::Result<PathBuf> {
        let (mut file, path) = NamedTempFile::new_in(self.path())?.keep()?;
        file.write_all(contents).map(|()| path)
    }
}
