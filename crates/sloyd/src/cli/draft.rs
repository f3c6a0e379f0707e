//! A new file that takes its name only once it is whole.

use std::fs::{File, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::cleanup::Unfinished;

pub struct Draft {
    pub file: File,
    folder: PathBuf,
    /// Where the system allows, a draft has no name, so that none is left behind however the process ends.
    name: Option<TempPath>,
    _unfinished: Option<Unfinished>,
}

fn under_spare_name<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    Ok(Builder::new().prefix(".sloyd-").make_in(folder, make)?.into_parts())
}

impl Draft {
    pub fn beside(path: &Path) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned();
        if let Some(file) = system::nameless_file(&folder) {
            return Ok(Self { file, folder, name: None, _unfinished: None });
        }
        let make = || under_spare_name(&folder, |path| File::create_new(path));
        let ((file, name), unfinished) = Unfinished::make(make, |(_, name)| name)?;
        Ok(Self { file, folder, name: Some(name), _unfinished: Some(unfinished) })
    }

    /// Puts the draft at `path` in one step. `replaced` has the permissions of the file that is there, if one is.
    pub fn finish(self, path: &Path, replaced: Option<Permissions>) -> io::Result<()> {
        let replaces = replaced.is_some();
        replaced.map_or(Ok(()), |permissions| self.file.set_permissions(permissions))?;
        let name = match self.name {
            Some(name) => name,
            None => under_spare_name(&self.folder, |name| system::give_name(&self.file, name))?.1,
        };
        // A rename over a file makes ext4 write the new one out first, which takes a tenth of a whole run. After an
        // exchange the spare name has the old file, and dropping it removes that.
        if replaces && system::exchange(&name, path) {
            Ok(())
        } else {
            name.persist(path).map_err(|failure| failure.error)
        }
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};

    use super::{File, Path, io};

    /// The only way to such a file that needs no privilege.
    fn link_to(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn nameless_file(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?.into();
        Path::new(&link_to(&file)).exists().then_some(file)
    }

    pub fn give_name(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, link_to(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn exchange(first: &Path, second: &Path) -> bool {
        rustix::fs::renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{File, Path, io};

    pub fn nameless_file(_: &Path) -> Option<File> {
        None
    }

    pub fn give_name(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn exchange(_: &Path, _: &Path) -> bool {
        false
    }
}
