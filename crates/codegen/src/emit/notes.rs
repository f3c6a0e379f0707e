//! The sections that tell the linker and the reader about the module as a whole.

use object::elf::{self, SectionFlags, SectionType};
use sloyd_ir::Align;

use super::variables::POINTER_ALIGN;
use super::{Data, Object, SectionKey};

const MARK: &str = concat!("sloyd ", env!("CARGO_PKG_VERSION"));
const SHT_LLVM_LINKER_OPTIONS: SectionType = SectionType(0x6fff_4c01);

impl<'a> Object<'a> {
    pub(super) fn add_notes(&mut self) {
        let comment = [b"\0", MARK.as_bytes(), b"\0", &self.strings_of("llvm.ident")].concat();
        self.add_strings(SectionKey::of_strings(".comment"), comment);
        self.add_strings(SectionKey::of_strings(".GCC.command.line"), self.strings_of("llvm.commandline"));
        let libraries = SectionKey { ty: elf::SHT_LLVM_DEPENDENT_LIBRARIES, ..SectionKey::of_strings(".deplibs") };
        self.add_strings(libraries, self.strings_of("llvm.dependent-libraries"));
        let options = SectionKey::new(".linker-options", SHT_LLVM_LINKER_OPTIONS, elf::SHF_EXCLUDE);
        self.add_strings(options, self.strings_of("llvm.linker.options"));

        // A trampoline is code on the stack.
        let has_trampolines = self.cx.find_global("llvm.init.trampoline").is_some();
        let flags = if has_trampolines { elf::SHF_EXECINSTR } else { SectionFlags(0) };
        self.section_for(SectionKey::new(".note.GNU-stack", elf::SHT_PROGBITS, flags));

        if let Some((property, bits)) = (self.machine.property)(self.cx) {
            let words = [4, 16, elf::NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(*b"GNU\0"), property, 4, bits, 0];
            let key = SectionKey::new(".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC);
            self.place_data(key, POINTER_ALIGN, None, Data::of(words.map(u32::to_le_bytes).concat()));
        }
    }

    /// The strings in the nodes of named metadata, each with a null after it.
    fn strings_of(&self, name: &str) -> Vec<u8> {
        let mut strings = Vec::new();
        for &field in self.cx.named_metadata(name).iter().flat_map(|&node| self.cx.md_fields(node)) {
            if let Some(string) = self.cx.md_string(field) {
                strings.extend_from_slice(string);
                strings.push(0);
            }
        }
        strings
    }

    fn add_strings(&mut self, key: SectionKey<'a>, strings: Vec<u8>) {
        if !strings.is_empty() {
            self.place_data(key, Align::ONE, None, Data::of(strings));
        }
    }
}
