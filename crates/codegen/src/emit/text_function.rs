//! One function as text: the backend's instructions, with labels, directives and inline assembly between them.

use std::io::Write;

use super::lsda::{INDIRECT, RELATIVE};
use super::spelling::Spelling;
use super::text::{USER_TEXT_END, USER_TEXT_START, blank_line_comments, put_line};
use super::{Code, Label, Object, describe};
use crate::compiled::{AssemblyPiece, Cfi, InlineAssembly};
use crate::dwarf::{self, LineRow};
use crate::{Backend, Names};

/// `named` has the offsets whose labels are used elsewhere.
pub fn function_text(
    object: &Object<'_>,
    spelling: &Spelling<'_>,
    backend: &dyn Backend,
    code: &Code<'_>,
    named: &[u32],
) -> Result<Vec<u8>, String> {
    let compiled = &code.definition.compiled;
    let spell = |&label: &Label| {
        let mut name = Vec::new();
        spelling.push_label(&mut name, label);
        name
    };
    let targets: Vec<Vec<u8>> = code.targets.iter().map(spell).collect();
    let targets: Vec<&[u8]> = targets.iter().map(Vec::as_slice).collect();
    let label_prefix = Spelling::label_prefix(code.symbol);
    let mut listing = backend
        .disassemble(compiled, &Names { targets: &targets, label_prefix: &label_prefix })
        .map_err(|cause| format!("in function {}: {cause}", describe(object.cx, code.definition.id)))?;
    let mut labels = std::mem::take(&mut listing.labels);
    labels.extend(named);
    for piece in compiled.inline_assembly.iter().flat_map(|statement| &statement.pieces) {
        if let AssemblyPiece::Label(offset) = piece {
            labels.push(*offset);
        }
    }
    labels.sort_unstable();
    labels.dedup();

    let has_cfi = object.has_cfi(code);
    let rows = code.definition.debug.as_ref().filter(|_| object.line_files.is_some()).map(|debug| &debug.rows[..]);
    let mut cfi = compiled.cfi.iter().filter(|_| has_cfi).peekable();
    let mut rows = rows.unwrap_or_default().iter().peekable();
    let mut labels = labels.into_iter().peekable();
    // One label would have to stand both before an empty padding and after it, and the assembler's need not be empty.
    let mut paddings = compiled.paddings.iter().filter(|(range, _)| !range.is_empty()).peekable();
    let mut statements = compiled.inline_assembly.iter().zip(code.earlier_statements..).peekable();
    let mut writer = FunctionWriter { object, spelling, code, names: code.assembly_names.iter(), out: Vec::new() };
    if has_cfi {
        writer.start_cfi();
    }
    let (mut written, mut padded_to) = (0, 0);
    let end = (compiled.code.len() as u32, listing.text.len());
    for &(offset, text_end) in listing.instructions.iter().chain([&end]) {
        let text = &listing.text[std::mem::replace(&mut written, text_end)..text_end];
        while let Some(&(_, rule)) = cfi.next_if(|(start, _)| *start <= offset) {
            writer.write_rule(rule);
        }
        while let Some(label) = labels.next_if(|&label| label <= offset) {
            put_line!(writer.out, "{label_prefix}{label}:");
        }
        while let Some((range, align)) = paddings.next_if(|(range, _)| range.start <= offset) {
            put_line!(writer.out, "\t.p2align\t{}", align.log2());
            padded_to = range.end;
        }
        if offset < padded_to {
            continue;
        }
        while let Some(row) = rows.next_if(|row| row.offset <= offset) {
            writer.write_row(row);
        }
        match statements.next_if(|(statement, _)| statement.offset == offset) {
            Some((statement, number)) => writer.write_statement(statement, number),
            None => writer.out.extend(text),
        }
    }
    if has_cfi {
        put_line!(writer.out, "\t.cfi_endproc");
    }
    Ok(writer.out)
}

struct FunctionWriter<'a> {
    object: &'a Object<'a>,
    spelling: &'a Spelling<'a>,
    code: &'a Code<'a>,
    /// What the rest of the inline assembly names.
    names: std::slice::Iter<'a, Label>,
    out: Vec<u8>,
}

impl FunctionWriter<'_> {
    fn start_cfi(&mut self) {
        put_line!(self.out, "\t.cfi_startproc");
        for (what, encoding, symbol) in
            [("personality", INDIRECT, self.code.personality), ("lsda", RELATIVE, self.code.lsda)]
        {
            let Some(symbol) = symbol else { continue };
            _ = write!(self.out, "\t.cfi_{what}\t{:#x}, ", encoding.0);
            self.out.extend(self.spelling.name(symbol));
            self.out.push(b'\n');
        }
    }

    fn write_rule(&mut self, rule: Cfi) {
        let out = &mut self.out;
        match rule {
            Cfi::Cfa(register, offset) => put_line!(out, "\t.cfi_def_cfa\t{register}, {offset}"),
            Cfi::CfaOffset(offset) => put_line!(out, "\t.cfi_def_cfa_offset\t{offset}"),
            Cfi::CfaRegister(register) => put_line!(out, "\t.cfi_def_cfa_register\t{register}"),
            Cfi::Offset(register, offset) => put_line!(out, "\t.cfi_offset\t{register}, {offset}"),
            Cfi::Restore(register) => put_line!(out, "\t.cfi_restore\t{register}"),
        }
    }

    fn write_row(&mut self, row: &LineRow) {
        let file = self.object.line_files.as_ref().expect("rows are left to the assembler").numbers[&row.file];
        _ = write!(self.out, "\t.loc\t{file} {} {} is_stmt {}", row.line, row.column, u8::from(row.is_statement));
        if row.ends_prologue {
            self.out.extend(b" prologue_end");
        }
        if row.discriminator != 0 {
            _ = write!(self.out, " discriminator {}", row.discriminator);
        }
        self.out.push(b'\n');
    }

    fn write_statement(&mut self, statement: &InlineAssembly, number: usize) {
        let cx = self.object.cx;
        let out = &mut self.out;
        _ = write!(out, "{USER_TEXT_START}inline assembly of function {}", describe(cx, self.code.definition.id));
        if let Some((file, line)) = dwarf::file_and_line(cx, statement.location) {
            _ = write!(out, " at {}:{line}", file.escape_ascii());
        }
        out.extend(b"\n\t");
        let start = out.len();
        for piece in &statement.pieces {
            match piece {
                AssemblyPiece::Text(text) => out.extend(text),
                AssemblyPiece::Name(_) | AssemblyPiece::DirectName(_) => {
                    self.spelling.push_label(out, *self.names.next().expect("each has a label"))
                }
                AssemblyPiece::Label(offset) => self.spelling.push_label(out, Label::Code(self.code.symbol, *offset)),
                AssemblyPiece::UniqueNumber => _ = write!(out, "{number}"),
            }
        }
        blank_line_comments(&mut out[start..]);
        put_line!(out, "\n{USER_TEXT_END}");
    }
}
