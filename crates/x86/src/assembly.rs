//! Machine code as text for the GNU assembler, in AT&T syntax.
//!
//! The text is disassembled from the code, so the two cannot differ. Each field that a relocation fills gets a mark
//! first, so that the formatter prints a number for it, in whose place goes the symbol.

use std::io::Write;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, FormatterOutput, FormatterTextKind, GasFormatter, Instruction, NumberKind,
    OpKind,
};
use object::elf::*;
use sloyd_codegen::compiled::{CompiledFunction, Relocation};
use sloyd_codegen::{Listing, Names};

/// It is positive, and too large for a short form.
const MARK: [u8; 4] = [1; 4];

pub fn disassemble(function: &CompiledFunction, names: &Names<'_>) -> Result<Listing, String> {
    let mut code = function.code.clone();
    for relocation in &function.relocations {
        code[relocation.offset as usize..][..MARK.len()].copy_from_slice(&MARK);
    }
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_rip_relative_addresses(true);
    options.set_space_after_operand_separator(true);
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);

    let mut printer =
        Printer { listing: Listing::default(), label_prefix: names.label_prefix, memory: None, other: None };
    let mut relocations = function.relocations.iter().zip(names.targets).peekable();
    let mut decoder = Decoder::new(64, &code, DecoderOptions::NONE);
    while decoder.can_decode() {
        let instruction = decoder.decode();
        let (start, end) = (instruction.ip() as u32, instruction.next_ip() as u32);
        if instruction.is_invalid() {
            return Err(format!("the code at offset {start} is no instruction"));
        }
        let fields = decoder.get_constant_offsets(&instruction);
        let mut is_relocated = false;
        while let Some((relocation, name)) = relocations.next_if(|(relocation, _)| relocation.offset < end) {
            let is_in_address =
                fields.has_displacement() && relocation.offset - start == fields.displacement_offset() as u32;
            let operand = if is_in_address { &mut printer.memory } else { &mut printer.other };
            *operand = Some(expression(relocation, name, end)?);
            is_relocated = true;
        }
        printer.listing.text.push(b'\t');
        if is_relocated {
            printer.listing.text.extend(padding_prefixes(&code[start as usize..end as usize]));
        }
        formatter.format_mnemonic(&instruction, &mut printer);
        if formatter.operand_count(&instruction) > 0 {
            printer.listing.text.push(b'\t');
            formatter.format_all_operands(&instruction, &mut printer);
        }
        if printer.memory.is_some() || printer.other.is_some() {
            return Err(format!("the relocation of the instruction at offset {start} is in no operand"));
        }
        printer.listing.text.push(b'\n');
        printer.listing.instructions.push((start, printer.listing.text.len()));
    }
    Ok(printer.listing)
}

pub fn write_module_assembly(text: &[u8], out: &mut Vec<u8>) {
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        // To LLVM that means registers without a `%`, and rustc relies on it.
        out.extend(if line.trim_ascii() == b".intel_syntax" { b".intel_syntax noprefix\n" } else { line });
    }
    out.extend(b"\t.att_syntax prefix\n");
}

/// The ABI pads the instructions of a general dynamic TLS access, to leave the linker room for its own.
fn padding_prefixes(instruction: &[u8]) -> &'static [u8] {
    match instruction {
        [0x66, 0x48, 0x8d, ..] => b".byte\t0x66\n\t",
        [0x66, 0x66, 0x48, 0xe8, ..] => b".byte\t0x66, 0x66, 0x48\n\t",
        [0x66, 0x48, 0xff, 0x15, ..] => b".byte\t0x66, 0x48\n\t",
        _ => b"",
    }
}

/// The operand from which the assembler makes this relocation, in an instruction that ends at `end`.
fn expression(relocation: &Relocation, name: &[u8], end: u32) -> Result<Vec<u8>, String> {
    let (suffix, is_relative) = match RelocationType(relocation.kind) {
        R_X86_64_64 | R_X86_64_32 | R_X86_64_32S => ("", false),
        R_X86_64_PC32 => ("", true),
        R_X86_64_PLT32 => ("@PLT", true),
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => ("@GOTPCREL", true),
        R_X86_64_TLSGD => ("@TLSGD", true),
        R_X86_64_TLSLD => ("@TLSLD", true),
        R_X86_64_GOTTPOFF => ("@GOTTPOFF", true),
        R_X86_64_DTPOFF32 => ("@DTPOFF", false),
        R_X86_64_TPOFF32 => ("@TPOFF", false),
        _ => return Err(format!("the relocation type {} has no text", relocation.kind)),
    };
    let addend = relocation.addend + if is_relative { i64::from(end - relocation.offset) } else { 0 };
    let mut text = [name, suffix.as_bytes()].concat();
    if addend != 0 {
        _ = write!(text, "{addend:+}");
    }
    Ok(text)
}

struct Printer<'a> {
    listing: Listing,
    label_prefix: &'a str,
    /// What stands for the instruction's displacement, and for its immediate or target.
    memory: Option<Vec<u8>>,
    other: Option<Vec<u8>>,
}

impl FormatterOutput for Printer<'_> {
    fn write(&mut self, text: &str, _: FormatterTextKind) {
        self.listing.text.extend(text.as_bytes());
    }

    fn write_number(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        text: &str,
        value: u64,
        _: NumberKind,
        _: FormatterTextKind,
    ) {
        let kind = operand.map(|operand| instruction.op_kind(operand));
        let symbol = if kind == Some(OpKind::Memory) { self.memory.take() } else { self.other.take() };
        if let Some(symbol) = symbol {
            self.listing.text.extend(symbol);
        } else if kind == Some(OpKind::NearBranch64) {
            _ = write!(self.listing.text, "{}{value}", self.label_prefix);
            self.listing.labels.push(value as u32);
        } else if kind == Some(OpKind::Memory) && instruction.is_ip_rel_memory_operand() {
            // The formatter has written the sign of the displacement already.
            self.listing.text.pop_if(|last| *last == b'-');
            _ = write!(self.listing.text, "{}{}", self.label_prefix, instruction.ip_rel_memory_address());
            self.listing.labels.push(instruction.ip_rel_memory_address() as u32);
        } else {
            self.listing.text.extend(text.as_bytes());
        }
    }
}
