//! Call frame information: `.eh_frame`, or `.debug_frame` where only a debugger needs it.

use gimli::write::{
    CallFrameInstruction, CommonInformationEntry, DebugFrame, EhFrame, FrameDescriptionEntry, FrameTable,
};
use gimli::{Encoding, Format, Register};
use object::elf::{self, SectionType};
use rustc_hash::FxHashMap;
use sloyd_ir::{AttrKind, MdKind};

use super::lsda::{INDIRECT, RELATIVE};
use super::table_writer::{TableWriter, address_of};
use super::variables::POINTER_ALIGN;
use super::{Code, Label, Object, SectionKey};
use crate::FileType;
use crate::compiled::Cfi;

/// Saved registers lie at multiples of this from the CFA.
const DATA_ALIGNMENT: i8 = -8;

impl Object<'_> {
    /// Whether the program itself may unwind through the function.
    fn is_unwound(&self, code: &Code<'_>) -> bool {
        let attrs = self.cx.global(code.definition.id).as_function().expect("a function").attrs.function;
        !self.cx.has_attr(attrs, AttrKind::NoUnwind)
            || self.cx.has_attr(attrs, AttrKind::UWTable)
            || code.personality.is_some()
    }

    pub(super) fn has_cfi(&self, code: &Code<'_>) -> bool {
        self.is_unwound(code) || self.cx.global(code.definition.id).attachment(MdKind::DBG).is_some()
    }

    pub(super) fn needs_eh_frame(&self) -> bool {
        self.functions.iter().any(|code| self.is_unwound(code))
    }

    pub(super) fn add_unwind_tables(&mut self) -> Result<(), String> {
        // An assembler makes them from directives.
        if self.file_type == FileType::Assembly || !self.functions.iter().any(|code| self.has_cfi(code)) {
            return Ok(());
        }
        let is_loaded = self.needs_eh_frame();
        let table = self.frame_table(is_loaded);
        let failure = |cause| format!("cannot write call frame information: {cause}");
        let (writer, key) = if is_loaded {
            let mut section = EhFrame(TableWriter::default());
            table.write_eh_frame(&mut section).map_err(failure)?;
            (section.0, SectionKey::new(".eh_frame", SectionType(self.machine.unwind_section_type), elf::SHF_ALLOC))
        } else {
            let mut section = DebugFrame(TableWriter::default());
            table.write_debug_frame(&mut section).map_err(failure)?;
            (section.0, SectionKey::of_dwarf(gimli::SectionId::DebugFrame))
        };
        let data = writer.finish(self);
        self.place_data(key, POINTER_ALIGN, None, data);
        Ok(())
    }

    fn frame_table(&self, is_loaded: bool) -> FrameTable {
        let mut table = FrameTable::default();
        let mut cies = FxHashMap::default();
        for code in self.functions.iter().filter(|code| self.has_cfi(code)) {
            let compiled = &code.definition.compiled;
            let cie = *cies
                .entry((code.personality, code.lsda.is_some()))
                .or_insert_with(|| table.add_cie(self.common_entry(code, is_loaded)));
            let start = address_of(Label::Code(code.symbol, 0));
            let mut fde = FrameDescriptionEntry::new(start, compiled.code.len() as u32);
            fde.lsda = code.lsda.map(|lsda| address_of(Label::Symbol(lsda)));
            for &(offset, rule) in &compiled.cfi {
                fde.add_instruction(offset, instruction(rule));
            }
            table.add_fde(cie, fde);
        }
        table
    }

    fn common_entry(&self, code: &Code<'_>, is_loaded: bool) -> CommonInformationEntry {
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
        let mut cie =
            CommonInformationEntry::new(encoding, 1, DATA_ALIGNMENT, Register(self.machine.return_address_register));
        if is_loaded {
            cie.fde_address_encoding = RELATIVE;
        }
        cie.personality = code.personality.map(|pointer| (INDIRECT, address_of(Label::Symbol(pointer))));
        cie.lsda_encoding = code.lsda.map(|_| RELATIVE);
        for &rule in self.machine.entry_cfi {
            cie.add_instruction(instruction(rule));
        }
        cie
    }
}

fn instruction(rule: Cfi) -> CallFrameInstruction {
    match rule {
        Cfi::Cfa(register, offset) => CallFrameInstruction::Cfa(Register(register), offset),
        Cfi::CfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Cfi::CfaRegister(register) => CallFrameInstruction::CfaRegister(Register(register)),
        Cfi::Offset(register, offset) => CallFrameInstruction::Offset(Register(register), offset),
        Cfi::Restore(register) => CallFrameInstruction::Restore(Register(register)),
    }
}
