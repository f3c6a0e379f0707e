//! A unit's line table, or the `.file` directives from which an assembler makes it.

use gimli::write::{FileId, FileInfo, LineProgram, LineString, LineStringTable};
use gimli::{Encoding, LineEncoding};
use rustc_hash::FxHashMap;
use sloyd_ir::Md;

use super::FunctionDebug;
use super::fields::Fields;
use super::unit::UnitBuilder;
use crate::FileType;
use crate::emit::{Label, SymbolId, address_of};

/// The value of `checksumkind`.
const MD5: u64 = 1;
const NO_CHECKSUM: [u8; 16] = [0; 16];

pub struct LineFiles {
    pub list: Vec<LineFile>,
    /// For each `DIFile`.
    pub numbers: FxHashMap<Md, usize>,
}

pub struct LineFile {
    pub number: usize,
    /// Only from DWARF 5 on. Before, it is part of the name.
    pub directory: Option<Vec<u8>>,
    pub name: Vec<u8>,
    pub md5: Option<[u8; 16]>,
}

/// An empty name would end the table.
fn name_of(file: Fields<'_>) -> &[u8] {
    Some(file.text("filename")).filter(|name| !name.is_empty()).unwrap_or(b"<unknown>")
}

fn info_of(file: Fields<'_>) -> FileInfo {
    let digits = std::str::from_utf8(file.text("checksum")).ok().filter(|_| file.number("checksumkind") == MD5);
    let md5 = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).map_or(NO_CHECKSUM, u128::to_be_bytes);
    FileInfo { md5, ..FileInfo::default() }
}

pub fn new_program(file: Fields<'_>, encoding: Encoding, strings: &mut LineStringTable) -> LineProgram {
    let directory = Some(file.text("directory")).filter(|directory| !directory.is_empty()).unwrap_or(b".");
    let directory = LineString::new(directory, encoding, strings);
    let name = LineString::new(name_of(file), encoding, strings);
    LineProgram::new(encoding, LineEncoding::default(), directory, None, name, Some(info_of(file)))
}

impl UnitBuilder<'_> {
    pub fn file_id(&mut self, node: Md) -> FileId {
        if let Some(&id) = self.files.get(&node) {
            return id;
        }
        let file = if node.is_null() { self.node.follow("file") } else { self.fields(node) };
        let encoding = self.unit.encoding();
        let (program, strings) = (&mut self.unit.line_program, &mut self.dwarf.line_strings);
        let directory = match file.text("directory") {
            [] => program.default_directory(),
            directory => program.add_directory(LineString::new(directory, encoding, strings)),
        };
        // The same file may come once with its checksum and once without.
        let info = Some(info_of(file)).filter(|info| info.md5 != NO_CHECKSUM);
        let id = program.add_file(LineString::new(name_of(file), encoding, strings), directory, info);
        self.files.insert(node, id);
        id
    }

    /// Gives the files if the table is left to an assembler.
    pub fn add_line_table(&mut self, functions: &[usize], uses_directives: bool) -> Option<LineFiles> {
        let object = self.object;
        for &index in functions {
            let code = &object.functions[index];
            self.add_sequence(code.symbol, code.definition.debug.as_ref().expect("it belongs to a unit"));
        }
        let program = &mut self.unit.line_program;
        program.file_has_md5 =
            program.version() >= 5 && program.files().all(|(id, ..)| program.get_file_info(id).md5 != NO_CHECKSUM);
        uses_directives.then(|| self.file_directives())
    }

    fn add_sequence(&mut self, function: SymbolId, debug: &FunctionDebug) {
        let knows_offsets = self.object.file_type == FileType::Object;
        let size = debug.scopes[0].ranges[0].end;
        let address = |offset| address_of(Label::Code(function, offset));
        self.unit.line_program.begin_sequence(Some(address(0)));
        for row in &debug.rows {
            let file = self.file_id(row.file);
            let program = &mut self.unit.line_program;
            if knows_offsets {
                program.row().address_offset = row.offset.into();
            } else {
                program.set_address(address(row.offset));
            }
            let next = program.row();
            next.file = file;
            next.line = row.line.into();
            next.column = row.column.into();
            next.discriminator = row.discriminator.into();
            next.is_statement = row.is_statement;
            next.prologue_end = row.ends_prologue;
            program.generate_row();
        }
        let program = &mut self.unit.line_program;
        if knows_offsets {
            program.end_sequence(size.into());
        } else {
            program.set_address(address(size));
            program.end_sequence(0);
        }
    }

    fn file_directives(&self) -> LineFiles {
        let program = &self.unit.line_program;
        let is_modern = program.version() >= 5;
        let mut list = Vec::new();
        let mut numbers = FxHashMap::default();
        for (position, (id, name, directory)) in program.files().enumerate() {
            let number = position + usize::from(!is_modern);
            let path = self.dwarf.get_line_string(program.get_directory(directory)).to_vec();
            let mut name = self.dwarf.get_line_string(name).to_vec();
            if !is_modern && directory != program.default_directory() && !name.starts_with(b"/") {
                name = [&path[..], b"/", &name].concat();
            }
            let md5 = program.file_has_md5.then(|| program.get_file_info(id).md5);
            list.push(LineFile { number, directory: is_modern.then_some(path), name, md5 });
            numbers.insert(id, number);
        }
        LineFiles { list, numbers: self.files.iter().map(|(&node, id)| (node, numbers[id])).collect() }
    }
}
