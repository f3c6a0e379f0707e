//! Writes text for the GNU assembler. The text of each function is made on any thread, and joined with the data.

use std::io::Write;

use object::elf;
use sloyd_ir::{Visibility, map_batches};

use super::sections::Piece;
use super::spelling::{Spelling, push_name, push_string};
use super::text_function::function_text;
use super::{Binding, Contents, Data, Fixup, Label, Location, Object, SectionKey, SymbolId, SymbolKind};
use crate::{Backend, DataRelocation};

/// The comments around text that the user wrote. The first goes on to say where it comes from.
pub(super) const USER_TEXT_START: &str = "\t# begin ";
pub(super) const USER_TEXT_END: &str = "\t# end of inline assembly";

/// How many bytes of code go to a thread at once.
const BATCH_SIZE: usize = 8 << 10;

/// Appends a line. Writing to memory cannot fail.
macro_rules! put_line {
    ($out:expr, $($format:tt)*) => {{
        _ = writeln!($out, $($format)*);
    }};
}
pub(super) use put_line;

/// Which inline assembly the last of these lines belongs to, if any.
pub fn origin_of_line(lines: &[&[u8]]) -> Option<String> {
    let mut own = lines.iter().rev().take_while(|line| **line != USER_TEXT_END.as_bytes());
    Some(String::from_utf8_lossy(own.find_map(|line| line.strip_prefix(USER_TEXT_START.as_bytes()))?).into_owned())
}

pub fn write_text(object: &Object<'_>, backend: &dyn Backend) -> Result<Vec<u8>, String> {
    let spelling = Spelling::new(object)?;
    let labels = labels_by_symbol(object);
    let weights: Vec<usize> = object.functions.iter().map(|code| code.definition.compiled.code.len()).collect();
    let write = |index: usize| {
        let code = &object.functions[index];
        function_text(object, &spelling, backend, code, &labels[code.symbol.0 as usize])
    };
    let batches = map_batches(&weights, BATCH_SIZE, true, || (), |(), batch| batch.map(write).collect::<Vec<_>>());
    let functions = batches.into_iter().flatten().collect::<Result<Vec<_>, _>>()?;
    let mut writer = TextWriter { object, spelling: &spelling, functions, out: Vec::new() };
    writer.write_preamble();
    writer.write_sections();
    writer.write_other_symbols();
    Ok(writer.out)
}

/// For each function's symbol, the offsets in it that tables and other functions name.
fn labels_by_symbol(object: &Object<'_>) -> Vec<Vec<u32>> {
    let mut labels = vec![Vec::new(); object.symbols.len()];
    let mut note = |label: &Label| {
        if let Label::Code(symbol, offset) = *label {
            labels[symbol.0 as usize].push(offset);
        }
    };
    for code in &object.functions {
        code.targets.iter().chain(&code.assembly_names).for_each(&mut note);
    }
    for piece in object.sections.iter().flat_map(|section| &section.pieces) {
        let Contents::Data(data) = &piece.contents else { continue };
        for fixup in &data.fixups {
            note(&fixup.label);
            fixup.minus.iter().for_each(&mut note);
        }
    }
    labels
}

struct TextWriter<'a> {
    object: &'a Object<'a>,
    spelling: &'a Spelling<'a>,
    functions: Vec<Vec<u8>>,
    out: Vec<u8>,
}

impl TextWriter<'_> {
    fn write_preamble(&mut self) {
        let object = self.object;
        let out = &mut self.out;
        out.extend(b"\t.file\t");
        push_string(out, object.source_name());
        put_line!(out, "\n\t.text");
        if !object.module.inline_asm.is_empty() {
            put_line!(out, "{USER_TEXT_START}module-level assembly");
            let start = out.len();
            (object.machine.write_module_assembly)(object.module.inline_asm.text(), out);
            blank_line_comments(&mut out[start..]);
            put_line!(out, "{USER_TEXT_END}");
        }
        if !object.needs_eh_frame() && object.functions.iter().any(|code| object.has_cfi(code)) {
            put_line!(out, "\t.cfi_sections\t.debug_frame");
        }
        for file in object.line_files.iter().flat_map(|files| &files.list) {
            _ = write!(out, "\t.file\t{} ", file.number);
            if let Some(directory) = &file.directory {
                push_string(out, directory);
                out.push(b' ');
            }
            push_string(out, &file.name);
            if let Some(md5) = file.md5 {
                _ = write!(out, " md5 0x{:032x}", u128::from_be_bytes(md5));
            }
            out.push(b'\n');
        }
        self.spelling.write_stand_ins(out);
    }

    fn write_sections(&mut self) {
        let mut seen = rustc_hash::FxHashSet::default();
        for (index, section) in self.object.sections.iter().enumerate() {
            if section.key == SectionKey::of_strings(".comment") {
                section.pieces.iter().for_each(|piece| self.write_comments(piece));
                continue;
            }
            let is_first = seen.insert((&section.key.name, section.key.group));
            self.write_section_header(&section.key, (!is_first).then_some(index));
            for piece in &section.pieces {
                self.write_piece(piece);
            }
        }
    }

    /// The assembler wants to make their section itself.
    fn write_comments(&mut self, piece: &Piece) {
        let Contents::Data(data) = &piece.contents else { return };
        for comment in data.bytes.split(|&byte| byte == 0).filter(|comment| !comment.is_empty()) {
            self.out.extend(b"\t.ident\t");
            push_string(&mut self.out, comment);
            self.out.push(b'\n');
        }
    }

    /// `unique` sets the section apart from an earlier one of its name.
    fn write_section_header(&mut self, key: &SectionKey<'_>, unique: Option<usize>) {
        const FLAGS: [(elf::SectionFlags, u8); 8] = [
            (elf::SHF_ALLOC, b'a'),
            (elf::SHF_EXCLUDE, b'e'),
            (elf::SHF_WRITE, b'w'),
            (elf::SHF_EXECINSTR, b'x'),
            (elf::SHF_MERGE, b'M'),
            (elf::SHF_STRINGS, b'S'),
            (elf::SHF_TLS, b'T'),
            (elf::SHF_GNU_RETAIN, b'R'),
        ];
        let linked_to = key.linked_to.filter(|&symbol| self.object.place_of(Label::Symbol(symbol)).is_some());
        let out = &mut self.out;
        out.extend(b"\n\t.section\t");
        push_name(out, &key.name);
        out.extend(b",\"");
        out.extend(FLAGS.iter().filter(|(flag, _)| key.has(*flag)).map(|(_, letter)| letter));
        out.extend(linked_to.map(|_| b'o'));
        out.extend(key.group.map(|_| b'G'));
        out.extend(b"\",@");
        match key.ty {
            elf::SHT_PROGBITS => out.extend(b"progbits"),
            elf::SHT_NOBITS => out.extend(b"nobits"),
            elf::SHT_NOTE => out.extend(b"note"),
            elf::SHT_INIT_ARRAY => out.extend(b"init_array"),
            elf::SHT_FINI_ARRAY => out.extend(b"fini_array"),
            elf::SHT_PREINIT_ARRAY => out.extend(b"preinit_array"),
            other => _ = write!(out, "{:#x}", other.0),
        }
        if key.has(elf::SHF_MERGE) {
            _ = write!(out, ",{}", key.entry_size);
        }
        if let Some(symbol) = linked_to {
            out.push(b',');
            out.extend(self.spelling.name(symbol));
        }
        if let Some(group) = key.group {
            out.push(b',');
            push_name(out, group.signature);
            if group.is_comdat {
                out.extend(b",comdat");
            }
        }
        if let Some(number) = unique {
            _ = write!(out, ",unique,{number}");
        }
        out.push(b'\n');
    }

    fn write_piece(&mut self, piece: &Piece) {
        if piece.align.log2() > 0 {
            put_line!(self.out, "\t.p2align\t{}", piece.align.log2());
        }
        if let Some(symbol) = piece.symbol {
            self.write_attributes(symbol);
            self.out.extend(self.spelling.name(symbol));
            self.out.extend(b":\n");
        }
        match &piece.contents {
            Contents::Zeros(0) => {}
            Contents::Zeros(size) => put_line!(self.out, "\t.zero\t{size}"),
            Contents::Data(data) => self.write_data(data),
            Contents::Code(index) => self.out.append(&mut self.functions[*index as usize]),
        }
        if let Some(symbol) = piece.symbol.filter(|&symbol| self.object.symbol(symbol).binding != Binding::Temporary) {
            self.write_size(symbol, symbol);
        }
    }

    fn directive(&mut self, directive: &str, symbol: SymbolId, rest: &str) {
        _ = write!(self.out, "\t{directive}\t");
        self.out.extend(self.spelling.name(symbol));
        put_line!(self.out, "{rest}");
    }

    /// Only the assembler knows how long a function is, so the size of one is measured where it ends.
    fn write_size(&mut self, symbol: SymbolId, base: SymbolId) {
        let is_code = self.object.symbol(base).kind == SymbolKind::Function;
        if is_code && symbol == base {
            self.out.extend(
                [b"\t.size\t", self.spelling.name(symbol), b", .-", self.spelling.name(symbol), b"\n"].concat(),
            );
        } else if !is_code {
            self.directive(".size", symbol, &format!(", {}", self.object.symbol(symbol).size));
        }
    }

    fn write_attributes(&mut self, id: SymbolId) {
        let symbol = self.object.symbol(id);
        match symbol.binding {
            Binding::Weak => self.directive(".weak", id, ""),
            Binding::Global if symbol.location != Location::Undefined => self.directive(".globl", id, ""),
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.directive(".hidden", id, ""),
            Visibility::Protected => self.directive(".protected", id, ""),
        }
        match symbol.kind {
            SymbolKind::Unknown => {}
            SymbolKind::Function => self.directive(".type", id, ",@function"),
            SymbolKind::IFunc => self.directive(".type", id, ",@gnu_indirect_function"),
            SymbolKind::Variable => self.directive(".type", id, ",@object"),
            SymbolKind::ThreadLocal => self.directive(".type", id, ",@tls_object"),
        }
    }

    /// The symbols that name no piece.
    fn write_other_symbols(&mut self) {
        for (index, symbol) in self.object.symbols.iter().enumerate() {
            let id = SymbolId(index as u32);
            if !matches!(symbol.location, Location::Section(..)) {
                self.write_attributes(id);
            }
            match symbol.location {
                Location::Section(..) | Location::Undefined => {}
                Location::Common(align) => self.directive(".comm", id, &format!(",{},{}", symbol.size, align.bytes())),
                Location::Absolute(value) => self.directive(".set", id, &format!(", {value}")),
                Location::Alias(base, offset) => {
                    self.out.extend([b"\t.set\t", self.spelling.name(id), b", ", self.spelling.name(base)].concat());
                    self.write_addend(offset);
                    self.write_size(id, base);
                }
            }
        }
    }

    fn write_addend(&mut self, addend: i64) {
        if addend != 0 {
            _ = write!(self.out, "{addend:+}");
        }
        self.out.push(b'\n');
    }

    fn write_data(&mut self, data: &Data) {
        let mut position = 0;
        for fixup in &data.fixups {
            self.write_bytes(&data.bytes[position..fixup.offset as usize]);
            self.write_fixup(fixup);
            position = fixup.offset as usize + usize::from(fixup.size);
        }
        self.write_bytes(&data.bytes[position..]);
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) {
        const LINE_LENGTH: usize = 64;
        const FEWEST_ZEROS: usize = 4;
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            if zeros >= FEWEST_ZEROS.min(bytes.len()) {
                put_line!(self.out, "\t.zero\t{zeros}");
                bytes = &bytes[zeros..];
                continue;
            }
            let line;
            (line, bytes) = bytes.split_at(bytes.len().min(LINE_LENGTH));
            let (directive, text) = line.strip_suffix(&[0]).map_or(("ascii", line), |text| ("asciz", text));
            _ = write!(self.out, "\t.{directive}\t");
            push_string(&mut self.out, text);
            self.out.push(b'\n');
        }
    }

    fn write_fixup(&mut self, fixup: &Fixup) {
        let directive = ["byte", "short", "long", "quad"][fixup.size.ilog2() as usize];
        _ = write!(self.out, "\t.{directive}\t");
        self.spelling.push_label(&mut self.out, fixup.label);
        self.out.extend(match fixup.kind {
            DataRelocation::Absolute => &b""[..],
            DataRelocation::Relative => b"-.",
            DataRelocation::RelativeToPlt => b"@PLT",
            DataRelocation::TlsOffset => b"@DTPOFF",
        });
        if let Some(minus) = fixup.minus {
            self.out.push(b'-');
            self.spelling.push_label(&mut self.out, minus);
        }
        self.write_addend(fixup.addend);
    }
}

/// LLVM's assembler takes `//` for the start of a comment, and GNU's for a division.
pub fn blank_line_comments(text: &mut [u8]) {
    let mut is_in_block = false;
    for line in text.split_mut(|&byte| byte == b'\n') {
        let (mut index, mut is_in_string) = (0, false);
        while index < line.len() {
            match (&line[index..], is_in_string, is_in_block) {
                ([b'*', b'/', ..], _, true) | ([b'/', b'*', ..], false, false) => {
                    (is_in_block, index) = (!is_in_block, index + 1)
                }
                ([b'\\', ..], true, _) | ([b'\'', ..], false, false) => index += 1,
                ([b'"', ..], _, false) => is_in_string = !is_in_string,
                ([b'/', b'/', ..], false, false) => line[index..].fill(b' '),
                _ => {}
            }
            index += 1;
        }
    }
}
