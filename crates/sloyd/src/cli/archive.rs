//! The members of a static library.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use super::input::{self, Bytes};

pub struct Member {
    pub name: String,
    pub bytes: Bytes,
}

/// The members of a thin archive have paths for names.
pub fn file_name(member: &str) -> &str {
    member.rsplit('/').next().unwrap_or(member)
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

/// The members that `is_wanted` picks by their contents. Those of a thin archive are files, found from its `path`.
pub fn members(path: &Path, bytes: &[u8], mut is_wanted: impl FnMut(&[u8]) -> bool) -> Result<Vec<Member>, String> {
    let broken = |cause: object::Error| format!("{} is a damaged archive: {cause}", path.display());
    let mut members = Vec::new();
    for member in ArchiveFile::parse(bytes).map_err(broken)?.members() {
        let member = member.map_err(broken)?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        if member.is_thin() {
            let file = path.parent().unwrap_or(path).join(OsStr::from_bytes(member.name()));
            let bytes = input::contents(&file)
                .map_err(|cause| format!("cannot read {}, a member of {}: {cause}", file.display(), path.display()))?;
            if is_wanted(&bytes) {
                members.push(Member { name, bytes });
            }
            continue;
        }
        let data = member.data(bytes).map_err(broken)?;
        if is_wanted(data) {
            members.push(Member { name, bytes: Box::new(data.to_vec()) });
        }
    }
    Ok(members)
}
