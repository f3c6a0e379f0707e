//! The inputs of link-time optimization: the modules of a program, and the symbols that native code wants of them.
//!
//! Cargo has the libraries of such a profile keep their bitcode, which Sloyd leaves unoptimized. Most of it is dead in
//! any one program, and so is never optimized at all. The standard library has its bitcode in a section of its objects.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashSet;

use super::objects::run_worker;
use super::unit::{Reason, Unit, because_of};
use crate::cli::archive::Member;

pub const BITCODE_SECTION: &str = ".llvmbc";
/// The files of the unit's folder that have the wanted symbols, with zeros between them, and the result.
pub const WANTED: &str = "wanted";
pub const OBJECT: &str = "program.o";

#[derive(Default)]
pub struct Program {
    modules: Vec<Vec<u8>>,
    wanted: FxHashSet<Vec<u8>>,
}

impl Program {
    /// Whether the file's code is now part of the program. If not, it stays in the link.
    pub fn add(&mut self, file: Member<'_>) -> bool {
        if file.is_module() {
            self.modules.push(file.data.to_vec());
            return true;
        }
        let Ok(object) = ElfFile64::<Endianness>::parse(file.data) else { return false };
        // Calls of the builtins first appear in the code generator, when unused functions are long gone.
        if file.is_rust()
            && !file.name.starts_with(b"compiler_builtins-")
            && let Some(bitcode) = object.section_by_name(BITCODE_SECTION).and_then(|section| section.data().ok())
            && sloyd_bitcode::is_bitcode(bitcode)
        {
            self.modules.push(bitcode.to_vec());
            return true;
        }
        let undefined = object.symbols().filter(ObjectSymbol::is_undefined);
        self.wanted.extend(undefined.filter_map(|symbol| symbol.name_bytes().ok()).map(<[u8]>::to_vec));
        false
    }

    /// The members that stay.
    pub fn add_archive<'a>(&mut self, mut members: Vec<Member<'a>>) -> Vec<Member<'a>> {
        members.retain(|&member| !self.add(member));
        members
    }

    pub fn compile(self, unit: &Unit<'_>) -> Result<PathBuf, Reason> {
        let mut arguments: Vec<OsString> = vec![unit.folder.into()];
        for (index, module) in self.modules.into_iter().enumerate() {
            fs::write(unit.folder.join(format!("{index}.bc")), module).map_err(because_of)?;
            arguments.push(index.to_string().into());
        }
        fs::write(unit.folder.join(WANTED), Vec::from_iter(self.wanted).join(&0)).map_err(because_of)?;
        run_worker(unit, &arguments).map(|()| unit.folder.join(OBJECT))
    }
}

/// Whether rustc has made up the name, so that only Rust and the objects of the link can know it. A program exports no
/// others from Rust than those that `no_mangle` and `export_name` give.
pub fn is_mangled(name: &[u8]) -> bool {
    if memchr::memmem::find(name, b".llvm.").is_some() {
        return true;
    }
    match name {
        [b'_', b'R', b'N' | b'I', ..] => {
            str::from_utf8(name).is_ok_and(|name| rustc_demangle::try_demangle(name).is_ok())
        }
        // Only its hash tells the older form from that of C++.
        [b'_', b'Z', b'N', path @ .., b'E'] => path
            .split_last_chunk::<16>()
            .is_some_and(|(path, hash)| path.ends_with(b"17h") && hash.iter().all(u8::is_ascii_hexdigit)),
        _ => false,
    }
}
