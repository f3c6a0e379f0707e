//! The module's own records: its target, and the headers of its globals.

use sloyd_ir::{Align, Comdat, Const, Context, GlobalId, GlobalKind, Module, Symbol};

use super::numbering::{Numbering, Table, attributes_of};
use super::stream::Stream;
use crate::codes::{Coded, module};

/// The names of globals, comdats and partitions, which records give by offset and length.
#[derive(Default)]
pub(super) struct StringTable {
    pub strings: Table<Symbol>,
    offsets: Vec<u64>,
    length: usize,
}

impl StringTable {
    fn locate(&mut self, cx: &Context, name: Option<Symbol>) -> [u64; 2] {
        let Some(name) = name else { return [0, 0] };
        if self.strings.add(name) {
            self.offsets.push(self.length as u64);
            self.length += cx.bytes(name).len();
        }
        [self.offsets[self.strings.id(&name) as usize], cx.bytes(name).len() as u64]
    }
}

/// One more than the logarithm.
#[inline]
pub(super) fn encode_align(align: Align) -> u64 {
    u64::from(align.log2()) + 1
}

pub(super) fn write(stream: &mut Stream, module: &Module, numbering: &Numbering) -> StringTable {
    let cx = &module.cx;
    let (layout, triple) = (cx.layout().as_str().as_bytes(), cx.triple.as_str().as_bytes());
    for (code, text) in [(module::TRIPLE, triple), (module::LAYOUT, layout)] {
        if !text.is_empty() {
            stream.text(code, &[], text);
        }
    }
    for (properties, lines) in module.inline_asm.pieces() {
        for (key, value) in properties {
            stream.text(module::ASM_PROPERTY, &[], &[key, &[0][..], value].concat());
        }
        stream.text(module::ASM, &[], lines);
    }
    stream.text(module::SOURCE_FILENAME, &[], &module.source_filename);
    let (strings, sections, collectors, comdats) = Default::default();
    let mut writer = Writer { cx, numbering, strings, sections, collectors, comdats, fields: Vec::new() };
    for &id in cx.globals() {
        writer.prerequisites(stream, id);
        stream.record(writer.global(id), &writer.fields);
    }
    writer.strings
}

struct Writer<'a> {
    cx: &'a Context,
    numbering: &'a Numbering,
    strings: StringTable,
    sections: Table<Symbol>,
    collectors: Table<Symbol>,
    comdats: Table<Comdat>,
    fields: Vec<u64>,
}

impl Writer<'_> {
    /// The records that a global's own refers to, where it is the first to do so.
    fn prerequisites(&mut self, stream: &mut Stream, id: GlobalId) {
        let (cx, global) = (self.cx, self.cx.global(id));
        if let Some(section) = global.section.filter(|&section| self.sections.add(section)) {
            stream.text(module::SECTION, &[], cx.bytes(section));
        }
        if let Some(gc) = global.as_function().and_then(|header| header.gc).filter(|&gc| self.collectors.add(gc)) {
            stream.text(module::GC, &[], cx.bytes(gc));
        }
        if let Some(comdat) = global.comdat.filter(|&comdat| self.comdats.add(comdat)) {
            let [offset, length] = self.strings.locate(cx, Some(comdat.name));
            stream.record(module::COMDAT, &[offset, length, comdat.kind.code()]);
        }
    }

    /// Fills in the fields, and returns the code.
    fn global(&mut self, id: GlobalId) -> u32 {
        let Self { cx, numbering, ref mut fields, .. } = *self;
        let global = cx.global(id);
        let value =
            |constant: Const| numbering.constant_id(cx, constant).expect("a global's constants are the module's");
        let optional = |constant: Option<Const>| constant.map_or(0, |constant| value(constant) + 1);
        let (linkage, visibility, dll) = (global.linkage.code(), global.visibility.code(), global.dll_storage.code());
        let (align, section) = (global.align.map_or(0, encode_align), self.sections.optional_id(global.section));
        let (comdat, attrs) =
            (self.comdats.optional_id(global.comdat), numbering.attributes_id(&attributes_of(cx, id)));
        let (tls, unnamed, dso_local) =
            (global.thread_local.code(), global.unnamed_addr.code(), global.dso_local.into());
        let (space, partition) = (u64::from(global.address_space), self.strings.locate(cx, global.partition));
        fields.clear();
        fields.extend(self.strings.locate(cx, global.name));
        fields.push(numbering.types.id(&global.value_type));
        let code = match &global.kind {
            GlobalKind::Variable(variable) => {
                const HAS_TYPE: u64 = 2;
                fields.extend([space << 2 | HAS_TYPE | u64::from(variable.constant), optional(variable.initializer)]);
                fields.extend([
                    linkage,
                    align,
                    section,
                    visibility,
                    tls,
                    unnamed,
                    variable.externally_initialized.into(),
                ]);
                fields.extend([dll, comdat, attrs, dso_local, partition[0], partition[1]]);
                fields
                    .extend([variable.sanitizers.iter().map(|&one| 1 << one as u32).sum(), variable.code_model.code()]);
                return module::VARIABLE;
            }
            GlobalKind::Function(header) => {
                fields.extend([header.convention.0.into(), (!header.defined).into(), linkage, attrs, align, section]);
                fields.extend([
                    visibility,
                    self.collectors.optional_id(header.gc),
                    unnamed,
                    optional(header.prologue),
                    dll,
                ]);
                fields.extend([comdat, optional(header.prefix), optional(header.personality), dso_local, space]);
                module::FUNCTION
            }
            &GlobalKind::Alias(target) => {
                fields.extend([space, value(target), linkage, visibility, dll, tls, unnamed, dso_local]);
                module::ALIAS
            }
            &GlobalKind::IFunc(resolver) => {
                fields.extend([space, value(resolver), linkage, visibility, dso_local]);
                module::IFUNC
            }
        };
        fields.extend(partition);
        fields.extend(global.as_function().and_then(|header| header.preferred_align).map(encode_align));
        code
    }
}
