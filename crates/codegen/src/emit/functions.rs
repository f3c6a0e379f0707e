//! A function's code, with its constants and jump tables.

use sloyd_ir::Align;

use super::sections::Class;
use super::{Code, Contents, Data, Definition, Label, Object, SectionKey, SymbolId, describe, is_defined_here};
use crate::RelocationClass;
use crate::compiled::{AssemblyPiece, PoolConstant, Referent};

impl<'a> Object<'a> {
    pub(super) fn add_function(&mut self, definition: &'a Definition) -> Result<(), String> {
        let Definition { id, compiled, .. } = definition;
        let global = self.cx.global(*id);
        let symbol = self.symbol_of(*id);
        let section = self.section_of(*id, Class::Text, global.section.map(|name| self.cx.bytes(name)))?;
        let tables = self.add_jump_tables(definition, symbol)?;
        let mut targets = Vec::with_capacity(compiled.relocations.len());
        for relocation in &compiled.relocations {
            let is_direct = (self.machine.classify)(relocation.kind) != RelocationClass::Symbolic;
            targets.push(self.label_of(relocation.referent, is_direct, definition, &tables)?);
        }
        let mut assembly_names = Vec::new();
        for piece in compiled.inline_assembly.iter().flat_map(|statement| &statement.pieces) {
            if let AssemblyPiece::Name(referent) | AssemblyPiece::DirectName(referent) = piece {
                let is_direct = matches!(piece, AssemblyPiece::DirectName(_));
                assembly_names.push(self.label_of(*referent, is_direct, definition, &tables)?);
            }
        }
        let personality = self.personality_of(definition)?;
        let lsda = self.add_lsda(definition, symbol)?;
        let earlier_statements = self
            .functions
            .last()
            .map_or(0, |last| last.earlier_statements + last.definition.compiled.inline_assembly.len());
        self.functions.push(Code {
            definition,
            symbol,
            targets,
            assembly_names,
            earlier_statements,
            personality,
            lsda,
        });

        let mut align = global.align.map_or(compiled.align, |align| align.max(compiled.align));
        if let Some(prefix) = global.as_function().and_then(|header| header.prefix) {
            let data = self.data_of(prefix, None)?;
            self.place(section, align, None, Contents::Data(data));
            align = Align::ONE;
        }
        self.place(section, align, Some(symbol), Contents::Code(self.functions.len() as u32 - 1));
        Ok(())
    }

    fn add_jump_tables(&mut self, definition: &Definition, function: SymbolId) -> Result<Vec<SymbolId>, String> {
        let mut symbols = Vec::new();
        for targets in &definition.compiled.jump_tables {
            let section = self.companion_section(definition.id, SectionKey::of_class(Class::ReadOnly))?;
            let table = self.new_temporary();
            let mut data = Data::default();
            for &target in targets {
                data.push_difference(Label::Code(function, target), Label::Symbol(table));
            }
            self.place(section, Align::from_log2(2), Some(table), Contents::Data(data));
            symbols.push(table);
        }
        Ok(symbols)
    }

    fn label_of(
        &mut self,
        referent: Referent,
        is_direct: bool,
        definition: &'a Definition,
        tables: &[SymbolId],
    ) -> Result<Label, String> {
        Ok(Label::Symbol(match referent {
            Referent::Global(id) => {
                if self.global_symbols[id.index()].is_none() && is_defined_here(self.cx, id) {
                    return Err(format!("it refers to {}, which is not in the object", describe(self.cx, id)));
                }
                if is_direct { self.direct_symbol_of(id) } else { self.symbol_of(id) }
            }
            Referent::Runtime(name) => self.runtime_symbol(name.as_bytes()),
            Referent::Constant(index) => self.pool_symbol(&definition.compiled.constants[index as usize]),
            Referent::JumpTable(index) => tables[index as usize],
            Referent::Block(function, token) => return self.block_label(function, token),
        }))
    }

    /// Functions share their equal constants.
    fn pool_symbol(&mut self, constant: &'a PoolConstant) -> SymbolId {
        if let Some(&symbol) = self.pool.get(constant) {
            return symbol;
        }
        let symbol = self.new_temporary();
        let size = constant.0.len() as u64;
        let align = Align::new(size).expect("a power of two");
        self.place_data(SectionKey::of_class(Class::Constants(size)), align, Some(symbol), Data::of(&constant.0[..]));
        self.pool.insert(constant, symbol);
        symbol
    }
}
