//! The bitcode among a link's inputs: in objects, in fat objects and in archives.

use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection};

use super::command::LinkCommand;
use crate::cli::archive::{self, Extracted};
use crate::cli::input::{self, Bytes, Input};

/// The section of a fat object that holds its bitcode.
pub const EMBEDDED_BITCODE: &str = ".llvm.lto";

/// An input file that has bitcode.
pub struct Container {
    pub path: PathBuf,
    /// Its modules, as positions among those of the link.
    pub units: Range<usize>,
    /// Of an archive, in order.
    pub members: Option<Vec<Part>>,
}

pub enum Part {
    Native(Extracted),
    /// With its name in the archive.
    Bitcode(String),
}

#[derive(Default)]
pub struct Inputs {
    pub containers: Vec<Container>,
    pub units: Vec<Input>,
    /// The contents of the inputs that are neither objects nor archives, and so linker scripts.
    pub scripts: Vec<Bytes>,
}

impl Inputs {
    /// Files that cannot be read are left for the linker to complain of.
    pub fn find(command: &LinkCommand) -> Self {
        let mut inputs = Self::default();
        for path in command.arguments.iter().filter_map(|argument| argument.input.as_deref()) {
            if inputs.container(path).is_none()
                && path.is_file()
                && let Ok(bytes) = input::contents(path)
            {
                inputs.add(path, bytes, command.takes_fat_objects);
            }
        }
        inputs
    }

    pub fn container(&self, path: &Path) -> Option<usize> {
        self.containers.iter().position(|container| container.path == path)
    }

    fn add(&mut self, path: &Path, bytes: Bytes, takes_fat: bool) {
        let first = self.units.len();
        let has_bitcode = |bytes: &[u8]| bitcode_in(bytes, takes_fat).is_some();
        let mut members = None;
        if archive::is_archive(&bytes) {
            if archive::extract(path, &bytes, has_bitcode).is_ok_and(|found| !found.is_empty())
                && let Ok(all) = archive::extract(path, &bytes, |_| true)
            {
                members = Some(all.into_iter().map(|member| self.add_member(path, member, takes_fat)).collect());
            }
        } else if has_bitcode(&bytes) {
            self.add_unit(path, bytes, takes_fat);
        } else if !bytes.starts_with(&object::elf::ELFMAG) {
            self.scripts.push(bytes);
        }
        if self.units.len() > first {
            self.containers.push(Container { path: path.into(), units: first..self.units.len(), members });
        }
    }

    fn add_member(&mut self, archive: &Path, member: Extracted, takes_fat: bool) -> Part {
        if bitcode_in(&member.bytes, takes_fat).is_none() {
            return Part::Native(member);
        }
        self.add_unit(format!("{}({})", archive.display(), member.name).as_ref(), member.bytes, takes_fat);
        Part::Bitcode(member.name)
    }

    fn add_unit(&mut self, name: &Path, mut bytes: Bytes, takes_fat: bool) {
        if !sloyd_bitcode::is_bitcode(&bytes) {
            bytes = Box::new(bitcode_in(&bytes, takes_fat).expect("it is a fat object").to_vec());
        }
        self.units.push(Input::of(name, bytes).expect("bitcode is no foreign format"));
    }
}

fn bitcode_in(bytes: &[u8], takes_fat: bool) -> Option<&[u8]> {
    if sloyd_bitcode::is_bitcode(bytes) {
        return Some(bytes);
    }
    if !takes_fat {
        return None;
    }
    let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
    if file.kind() != ObjectKind::Relocatable {
        return None;
    }
    let embedded = file.section_by_name(EMBEDDED_BITCODE)?.data().ok()?;
    sloyd_bitcode::is_bitcode(embedded).then_some(embedded)
}
