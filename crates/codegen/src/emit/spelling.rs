//! Names and strings as the GNU assembler reads them.
//!
//! It takes almost any name in quotes. One that it would take apart in an instruction is used through a stand-in. A
//! local symbol that it cannot read at all is renamed, and any other is refused.

use std::io::Write;

use super::{Label, Location, Object, SymbolId};

pub struct Spelling<'a> {
    object: &'a Object<'a>,
    /// By symbol.
    names: Vec<Vec<u8>>,
    has_stand_in: Vec<bool>,
}

fn is_plain(name: &[u8]) -> bool {
    name.first().is_some_and(|&first| !first.is_ascii_digit() && first != b'$')
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}

fn is_unquotable(byte: u8) -> bool {
    byte.is_ascii_control() || matches!(byte, b'"' | b'\\')
}

fn refusal(name: &[u8]) -> String {
    format!("the assembler cannot take the name '{}'", name.escape_ascii())
}

/// The name of a section or a group.
pub fn push_name(out: &mut Vec<u8>, name: &[u8]) {
    if is_plain(name) { out.extend(name) } else { push_string(out, name) }
}

pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}

impl<'a> Spelling<'a> {
    pub fn new(object: &'a Object<'a>) -> Result<Self, String> {
        let mut is_operand = vec![false; object.symbols.len()];
        for label in object.functions.iter().flat_map(|code| code.targets.iter().chain(&code.assembly_names)) {
            if let Label::Symbol(symbol) = label {
                is_operand[symbol.0 as usize] = true;
            }
        }
        let mut spelling = Self { object, names: Vec::new(), has_stand_in: vec![false; object.symbols.len()] };
        for (index, symbol) in object.symbols.iter().enumerate() {
            let mut name = object.name_of(SymbolId(index as u32)).into_owned();
            // A lone dot is the current address, in quotes too.
            if matches!(name[..], [b'.'] | [b'%', ..]) || name.iter().copied().any(is_unquotable) {
                if !symbol.is_local() {
                    return Err(refusal(&name));
                }
                name.iter_mut().filter(|byte| is_unquotable(**byte) || **byte == b'%').for_each(|byte| *byte = b'_');
                _ = write!(name, ".{index}");
            }
            if is_operand[index] && name.iter().any(|byte| b"@,;".contains(byte)) {
                // A stand-in for a definition means that very definition.
                if symbol.location != Location::Undefined && object.may_be_replaced(symbol) {
                    return Err(refusal(&name));
                }
                spelling.has_stand_in[index] = true;
            }
            spelling.names.push(if is_plain(&name) { name } else { [b"\"", &name[..], b"\""].concat() });
        }
        Ok(spelling)
    }

    pub fn name(&self, symbol: SymbolId) -> &[u8] {
        &self.names[symbol.0 as usize]
    }

    pub fn label_prefix(function: SymbolId) -> String {
        format!(".L.{}.", function.0)
    }

    pub fn push_label(&self, out: &mut Vec<u8>, label: Label) {
        match label {
            Label::Symbol(symbol) if self.has_stand_in[symbol.0 as usize] => _ = write!(out, ".L.for.{}", symbol.0),
            Label::Symbol(symbol) => out.extend(self.name(symbol)),
            Label::Code(function, offset) => _ = write!(out, "{}{offset}", Self::label_prefix(function)),
            Label::Section(section) => push_name(out, &self.object.section(section).key.name),
        }
    }

    pub fn write_stand_ins(&self, out: &mut Vec<u8>) {
        for index in (0..self.names.len()).filter(|&index| self.has_stand_in[index]) {
            out.extend(b"\t.set\t");
            self.push_label(out, Label::Symbol(SymbolId(index as u32)));
            out.extend([b", ", &self.names[index][..], b"\n"].concat());
        }
    }
}
