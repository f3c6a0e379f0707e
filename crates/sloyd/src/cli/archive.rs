//! Reading and writing static libraries.

use std::ffi::OsStr;
use std::io::{self, Cursor};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, ObjectReader, write_archive_to_stream};
use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;
use sloyd_bitcode::{LazyModule, is_bitcode};
use sloyd_ir::{Linkage, ReadOptions};

use super::input::{self, Bytes};

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a [u8],
    pub data: &'a [u8],
}

/// A member that outlives its archive.
pub struct Extracted {
    pub name: String,
    pub bytes: Bytes,
}

/// The members of a thin archive have paths for names.
pub fn file_name(member: &str) -> &str {
    member.rsplit('/').next().unwrap_or(member)
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || is_thin(bytes)
}

pub fn is_thin(bytes: &[u8]) -> bool {
    bytes.starts_with(&THIN_MAGIC)
}

/// Those of a thin archive have no data.
pub fn members<'a>(path: &Path, bytes: &'a [u8]) -> Result<Vec<Member<'a>>, String> {
    let broken = |cause: object::Error| format!("{} is a damaged archive: {cause}", path.display());
    let mut members = Vec::new();
    for member in ArchiveFile::parse(bytes).map_err(broken)?.members() {
        let member = member.map_err(broken)?;
        members.push(Member { name: member.name(), data: member.data(bytes).map_err(broken)? });
    }
    Ok(members)
}

/// The members that `is_wanted` picks by their contents. Those of a thin archive are files, found from its `path`.
pub fn extract(path: &Path, bytes: &[u8], mut is_wanted: impl FnMut(&[u8]) -> bool) -> Result<Vec<Extracted>, String> {
    let mut extracted = Vec::new();
    for member in members(path, bytes)? {
        let name = String::from_utf8_lossy(member.name).into_owned();
        if is_thin(bytes) {
            let file = path.parent().unwrap_or(path).join(OsStr::from_bytes(member.name));
            let bytes = input::contents(&file)
                .map_err(|cause| format!("cannot read {}, a member of {}: {cause}", file.display(), path.display()))?;
            if is_wanted(&bytes) {
                extracted.push(Extracted { name, bytes });
            }
        } else if is_wanted(member.data) {
            extracted.push(Extracted { name, bytes: Box::new(member.data.to_vec()) });
        }
    }
    Ok(extracted)
}

/// An archive of objects and bitcode, with an index of their symbols.
pub fn pack(members: &[Member<'_>]) -> io::Result<Vec<u8>> {
    static READER: ObjectReader = ObjectReader { get_symbols, ..DEFAULT_OBJECT_READER };
    let members: Vec<_> = members
        .iter()
        .map(|member| NewArchiveMember::new(member.data, &READER, String::from_utf8_lossy(member.name).into_owned()))
        .collect();
    let mut bytes = Cursor::new(Vec::new());
    write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None)?;
    Ok(bytes.into_inner())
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
