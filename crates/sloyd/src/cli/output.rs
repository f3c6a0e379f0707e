//! Writing an output file whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use sloyd_ir::Module;

use super::diagnostic::Error;
use super::draft::Draft;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Bitcode,
}

pub fn refuse_terminal(path: &Path, format: Format) -> Result<(), Error> {
    if format == Format::Bitcode && path == Path::new("-") && io::stdout().is_terminal() {
        return Err(Error::new("bitcode would garble the terminal: name a file with -o, or insist with -f"));
    }
    Ok(())
}

pub fn write_module(path: &Path, module: &Module, format: Format) -> Result<(), Error> {
    write(path, |mut out| match format {
        Format::Text => sloyd_text::print(module, &mut out),
        Format::Bitcode => sloyd_bitcode::write(module, out),
    })
}

/// Calls `produce` to write the file at `path`; `-` is standard output.
pub fn write(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<(), Error> {
    if path != Path::new("-") {
        return replace(path, produce).map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())));
    }
    let mut out = io::stdout();
    match produce(&mut out).and_then(|()| out.flush()) {
        // The reader has seen enough, as `head` does.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|cause| Error::new(format!("cannot write to standard output: {cause}"))),
    }
}

fn replace(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe cannot be replaced.
        return produce(&mut File::create(path)?);
    }
    if existing.is_some() {
        require_writable(path)?;
    }
    // A symbolic link stays, and its target is replaced.
    let path = final_target(path)?;
    let mut draft = Draft::beside(&path)?;
    produce(&mut draft.file)?;
    draft.finish(&path, existing.map(|existing| existing.permissions()))
}

/// Renaming over a file, or removing it, would ask only for the right to write its folder.
pub fn require_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
}

/// Where symbolic links lead from a path, whether or not a file is there.
fn final_target(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let last = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last();
    last.filter(|last| !last.is_symlink()).ok_or_else(|| io::Error::other("its symbolic links never end"))
}
