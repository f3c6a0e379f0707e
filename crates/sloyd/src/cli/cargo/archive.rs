//! Reading and writing rlibs and static libraries.

use std::io::{self, Cursor};
use std::path::Path;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, ObjectReader, write_archive_to_stream};
use object::read::archive::ArchiveFile;
use sloyd_bitcode::{LazyModule, is_bitcode};
use sloyd_ir::{Linkage, ReadOptions};

use super::unit::{Reason, because_of};
use crate::cli::input::{self, Bytes};
use crate::cli::output;

/// How the names of the files of rustc's codegen units end.
pub const CODEGEN_UNIT: &[u8] = b".rcgu.o";

pub struct Archive(Bytes);

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub data: &'a [u8],
}

impl Member<'_> {
    pub fn is_rust(&self) -> bool {
        self.name.ends_with(CODEGEN_UNIT)
    }

    /// Bitcode from a C compiler is for the linker's plugin, as it would be without Sloyd.
    pub fn is_module(&self) -> bool {
        self.is_rust() && is_bitcode(self.data)
    }

    pub fn is_metadata(&self) -> bool {
        self.name == b"lib.rmeta"
    }
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Reason> {
        read(path).map(Self)
    }

    pub fn members(&self) -> Result<Vec<Member<'_>>, Reason> {
        let bytes: &[u8] = &self.0;
        let mut members = Vec::new();
        for member in ArchiveFile::parse(bytes).map_err(because_of)?.members() {
            let member = member.map_err(because_of)?;
            members.push(Member { name: member.name(), data: member.data(bytes).map_err(because_of)? });
        }
        Ok(members)
    }
}

pub fn read(path: &Path) -> Result<Bytes, Reason> {
    input::contents(path).map_err(|cause| because_of(format!("cannot read {}: {cause}", path.display())))
}

/// Writes an archive with an index of its symbols, whole or not at all.
pub fn write(path: &Path, members: &[Member<'_>]) -> Result<(), Reason> {
    static READER: ObjectReader = ObjectReader { get_symbols, ..DEFAULT_OBJECT_READER };
    let members: Vec<_> = members
        .iter()
        .map(|member| NewArchiveMember::new(member.data, &READER, String::from_utf8_lossy(member.name).into_owned()))
        .collect();
    let mut bytes = Cursor::new(Vec::new());
    write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None).map_err(because_of)?;
    output::write(path, |out| out.write_all(bytes.get_ref())).map_err(|error| because_of(error.first_line()))
}

fn get_symbols(data: &[u8], add: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<bool> {
    if !is_bitcode(data) {
        return (DEFAULT_OBJECT_READER.get_symbols)(data, add);
    }
    let lazy = LazyModule::open(data, &ReadOptions::default()).map_err(|error| io::Error::other(error.to_string()))?;
    let cx = &lazy.module().cx;
    for &id in cx.globals() {
        let global = cx.global(id);
        let is_hidden =
            global.linkage.is_local() || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally);
        if !is_hidden && (lazy.is_unread(id) || !global.is_declaration()) {
            add(cx.global_name(id))?;
        }
    }
    Ok(true)
}
