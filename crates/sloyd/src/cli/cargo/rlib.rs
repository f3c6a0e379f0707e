//! What rustc's archives hold.

use std::path::Path;

use sloyd_bitcode::is_bitcode;

use super::unit::{Reason, because_of};
use crate::cli::archive::{self, Member};
use crate::cli::input::{self, Bytes};
use crate::cli::output;

/// How the names of the files of rustc's codegen units end.
pub const CODEGEN_UNIT: &[u8] = b".rcgu.o";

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

pub fn members<'a>(path: &Path, bytes: &'a [u8]) -> Result<Vec<Member<'a>>, Reason> {
    archive::members(path, bytes).map_err(because_of)
}

pub fn read(path: &Path) -> Result<Bytes, Reason> {
    input::contents(path).map_err(|cause| because_of(format!("cannot read {}: {cause}", path.display())))
}

/// Writes an archive with an index of its symbols, whole or not at all.
pub fn write(path: &Path, members: &[Member<'_>]) -> Result<(), Reason> {
    let bytes = archive::pack(members).map_err(because_of)?;
    output::write(path, |out| out.write_all(&bytes)).map_err(|error| because_of(error.first_line()))
}
