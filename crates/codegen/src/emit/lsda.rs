//! The language-specific data area of the Itanium C++ ABI, which the personality routines of C, C++ and Rust read.
//!
//! ```text
//! header | call sites | actions | type infos, last first | filters
//!                                                        ^ the type table's base
//! ```
//!
//! Type infos and personality routines are reached through pointers in writable data, so the tables need no dynamic
//! relocation and suit every relocation model.

use gimli::DwEhPe;
use gimli::constants::{
    DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_uleb128,
};
use object::elf;
use sloyd_ir::{Align, Const, Visibility};

use super::sections::{Class, Group};
use super::variables::POINTER_ALIGN;
use super::{Binding, Contents, Data, Definition, Label, Object, SectionKey, SymbolId, SymbolKind};
use crate::compiled::{Clause, Exceptions};
use crate::{DataRelocation, FileType};

pub(super) const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
pub(super) const INDIRECT: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | RELATIVE.0);

/// These do nothing in a frame that has no LSDA.
const KNOWN_PERSONALITIES: [&[u8]; 3] = [b"__gxx_personality_v0", b"__gcc_personality_v0", b"rust_eh_personality"];

/// The actions of all landing pads of a function.
#[derive(Default)]
struct ActionTable {
    records: Data,
    filters: Data,
    /// For each entry of [`Exceptions::actions`], one more than the offset of its first record; zero for a mere cleanup.
    firsts: Vec<u64>,
}

impl ActionTable {
    fn new(exceptions: &Exceptions) -> Self {
        let mut table = Self::default();
        for actions in &exceptions.actions {
            if actions.clauses.is_empty() {
                table.firsts.push(0);
                continue;
            }
            table.firsts.push(table.records.bytes.len() as u64 + 1);
            let mut selectors: Vec<i64> = actions.clauses.iter().map(|clause| table.selector(clause)).collect();
            if actions.is_cleanup {
                selectors.push(0);
            }
            for (position, &selector) in selectors.iter().enumerate() {
                table.records.push_signed(selector);
                // The distance from this byte to the next record.
                table.records.push_signed(i64::from(position + 1 < selectors.len()));
            }
        }
        table
    }

    fn selector(&mut self, clause: &Clause) -> i64 {
        match clause {
            Clause::Catch(type_id) => (*type_id).into(),
            Clause::Filter(type_ids) => {
                let selector = -1 - self.filters.bytes.len() as i64;
                for &type_id in type_ids {
                    self.filters.push_unsigned(type_id.into());
                }
                self.filters.push_unsigned(0);
                selector
            }
        }
    }
}

impl<'a> Object<'a> {
    pub(super) fn add_lsda(&mut self, definition: &Definition, function: SymbolId) -> Result<Option<SymbolId>, String> {
        let exceptions = &definition.compiled.exceptions;
        if exceptions.call_sites.is_empty() {
            return Ok(None);
        }
        let actions = ActionTable::new(exceptions);
        let mut tables = self.call_site_table(exceptions, &actions, function);
        tables.append(&actions.records);
        for &type_info in exceptions.type_infos.iter().rev() {
            if self.cx.is_zero(type_info) {
                tables.bytes.extend([0; 4]);
            } else {
                let target = self.plain_symbol(type_info).ok_or("a type info must be a global")?;
                let pointer = self.private_pointer(target);
                tables.push_address(DataRelocation::Relative, 4, Label::Symbol(pointer), 0);
            }
        }
        // Landing pads count from the function's start.
        let mut data = Data::of([DW_EH_PE_omit.0]);
        if actions.records.bytes.is_empty() {
            data.bytes.push(DW_EH_PE_omit.0);
        } else {
            data.bytes.push(INDIRECT.0);
            data.push_unsigned(tables.bytes.len() as u64);
        }
        data.append(&tables);
        data.append(&actions.filters);

        let key = SectionKey::new(".gcc_except_table", elf::SHT_PROGBITS, elf::SHF_ALLOC);
        let section = self.companion_section(definition.id, key)?;
        let symbol = self.new_temporary();
        self.place(section, Align::from_log2(2), Some(symbol), Contents::Data(data));
        Ok(Some(symbol))
    }

    /// In text, offsets are not known yet, so they get fields of a fixed size.
    fn call_site_table(&self, exceptions: &Exceptions, actions: &ActionTable, function: SymbolId) -> Data {
        let is_final = self.file_type == FileType::Object;
        let mut sites = Data::default();
        for site in &exceptions.call_sites {
            let (pad, action) = site.landing.map_or((0, 0), |(pad, index)| (pad, actions.firsts[index as usize]));
            for (from, to) in [(0, site.range.start), (site.range.start, site.range.end), (0, pad)] {
                if is_final {
                    sites.push_unsigned((to - from).into());
                } else {
                    sites.push_difference(Label::Code(function, to), Label::Code(function, from));
                }
            }
            sites.push_unsigned(action);
        }
        let mut table = Data::of([if is_final { DW_EH_PE_uleb128.0 } else { DW_EH_PE_udata4.0 }]);
        table.push_unsigned(sites.bytes.len() as u64);
        table.append(&sites);
        table
    }

    /// A pointer to the function's personality routine, if that has anything to do there.
    pub(super) fn personality_of(&mut self, definition: &Definition) -> Result<Option<SymbolId>, String> {
        let header = self.cx.global(definition.id).as_function().expect("a function");
        let Some(routine) = header.personality else { return Ok(None) };
        let name = self.cx.as_global(routine).map(|id| self.bare_name(id));
        let is_known = name.is_some_and(|name| KNOWN_PERSONALITIES.iter().any(|known| name.ends_with(known)));
        if is_known && definition.compiled.exceptions.call_sites.is_empty() {
            return Ok(None);
        }
        let routine = self.plain_symbol(routine).ok_or("a personality must be a global")?;
        Ok(Some(match name {
            Some(name) if !self.symbol(routine).is_local() => self.shared_pointer(routine, name),
            _ => self.private_pointer(routine),
        }))
    }

    fn plain_symbol(&mut self, constant: Const) -> Option<SymbolId> {
        let sum = self.evaluate(constant).ok()?;
        match sum.plus?.label {
            Label::Symbol(symbol) if sum.minus.is_none() && sum.addend == 0 => Some(symbol),
            _ => None,
        }
    }

    fn private_pointer(&mut self, target: SymbolId) -> SymbolId {
        if let Some(&pointer) = self.pointers.get(&target) {
            return pointer;
        }
        let pointer = self.new_temporary();
        self.define_pointer(pointer, target, SectionKey::of_class(Class::Relocated));
        pointer
    }

    /// `DW.ref.NAME`, of which the linker keeps one. With one pointer, it can merge the CIEs of all objects.
    fn shared_pointer(&mut self, target: SymbolId, name: &[u8]) -> SymbolId {
        if let Some(&pointer) = self.pointers.get(&target) {
            return pointer;
        }
        let name = self.cx.bytes(self.cx.symbol([b"DW.ref.", name].concat()));
        let pointer = self.named_symbol(name, Binding::Weak, SymbolKind::Variable);
        self.symbol_mut(pointer).visibility = Visibility::Hidden;
        let group = Some(Group { signature: name, is_comdat: true });
        self.define_pointer(
            pointer,
            target,
            SectionKey { group, ..SectionKey::of_class(Class::Data).with_suffix(name) },
        );
        pointer
    }

    fn define_pointer(&mut self, pointer: SymbolId, target: SymbolId, section: SectionKey<'a>) {
        self.place_data(section, POINTER_ALIGN, Some(pointer), Data::pointer_to(Label::Symbol(target)));
        self.pointers.insert(target, pointer);
    }
}
