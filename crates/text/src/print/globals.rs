//! The top of the file, and globals other than functions.

use rustc_hash::FxHashSet;
use sloyd_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Symbol, TlsModel, Variable, Visibility};

use super::numbering::global_attachments;
use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn prelude(&mut self, module: &Module, by_kind: &[Vec<GlobalId>; 4]) {
        let (cx, numbering) = (self.cx, self.numbering);
        if !module.identifier.is_empty() && !module.identifier.contains(&b'\n') {
            self.text("; ModuleID = '").text(&module.identifier).text("'\n");
        }
        let (layout, triple) = (cx.layout().as_str().as_bytes(), cx.triple.as_str().as_bytes());
        for (key, value) in
            [("source_filename", &module.source_filename[..]), ("target datalayout", layout), ("target triple", triple)]
        {
            if !value.is_empty() {
                self.text(key).text(" = ").quoted(value).text("\n");
            }
        }
        self.text_if(!module.inline_asm.is_empty(), "\n");
        for (properties, lines) in module.inline_asm.pieces() {
            if !properties.is_empty() {
                self.text("module asm(");
                self.list(properties, |writer, (key, value)| writer.text(key).text(": ").quoted(value)).text(")\n");
            }
            for line in lines[..lines.len() - 1].split(|&byte| byte == b'\n') {
                self.text(if properties.is_empty() { "module asm " } else { "    " }).quoted(line).text("\n");
            }
        }
        self.text_if(!numbering.structs.is_empty(), "\n");
        for (&ty, structure) in numbering.structs.iter().filter_map(|ty| Some((ty, cx.as_struct(*ty)?))) {
            self.ty(ty).text(" = type ").struct_fields(structure).text("\n");
        }
        let mut seen = FxHashSet::default();
        for comdat in by_kind[3].iter().chain(&by_kind[0]).filter_map(|&id| cx.global(id).comdat) {
            if seen.insert(comdat.name) {
                self.text("\n$").name(cx.bytes(comdat.name)).text(" = comdat ").text(comdat.kind.name()).text("\n");
            }
        }
    }

    /// Each word is followed by a space.
    pub(super) fn linkage(&mut self, global: &Global) -> &mut Self {
        self.word((global.linkage != Linkage::External).then(|| global.linkage.name()));
        self.text_if(global.dso_local && !global.is_implicitly_dso_local(), "dso_local ");
        self.word((global.visibility != Visibility::Default).then(|| global.visibility.name()));
        self.word(global.dll_storage.map(|storage| storage.name()))
    }

    pub(super) fn property(&mut self, separator: &str, key: &str, value: Option<Symbol>) -> &mut Self {
        let cx = self.cx;
        value.into_iter().for_each(|value| _ = self.text(separator).text(key).text(" ").quoted(cx.bytes(value)));
        self
    }

    pub(super) fn comdat_and_align(&mut self, separator: &str, global: &Global) -> &mut Self {
        let cx = self.cx;
        if let Some(comdat) = global.comdat {
            self.text(separator).text("comdat");
            if global.name != Some(comdat.name) {
                self.text("($").name(cx.bytes(comdat.name)).text(")");
            }
        }
        global.align.into_iter().for_each(|align| _ = self.text(separator).text("align ").number(align.bytes()));
        self
    }

    pub(super) fn global(&mut self, id: GlobalId) {
        let (cx, global) = (self.cx, self.cx.global(id));
        self.global_name(id)
            .text(" = ")
            .text_if(global.is_declaration() && global.linkage == Linkage::External, "external ");
        self.linkage(global);
        match global.thread_local {
            Some(TlsModel::GeneralDynamic) => _ = self.text("thread_local "),
            Some(model) => _ = self.text("thread_local(").text(model.name()).text(") "),
            None => {}
        }
        self.word(global.unnamed_addr.map(|unnamed| unnamed.name()));
        match global.kind {
            GlobalKind::Variable(ref variable) => self.variable(global, variable),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.text(if global.kind == GlobalKind::Alias(target) { "alias " } else { "ifunc " })
                    .ty(global.value_type)
                    .text(", ");
                if cx.as_expr(target).is_some() {
                    self.constant(target)
                } else {
                    self.typed_constant(target)
                };
                self.property(", ", "partition", global.partition);
            }
            GlobalKind::Function(_) => unreachable!("functions have their own printer"),
        }
        self.attachments(", ", &global_attachments(cx, id));
        self.group(global.as_variable().map(|variable| variable.attrs).unwrap_or_default()).text("\n");
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        if global.address_space != 0 {
            self.text("addrspace(").number(global.address_space).text(") ");
        }
        self.text_if(variable.externally_initialized, "externally_initialized ");
        self.text(if variable.constant { "constant " } else { "global " }).ty(global.value_type);
        variable.initializer.into_iter().for_each(|initializer| _ = self.text(" ").constant(initializer));
        self.property(", ", "section", global.section).property(", ", "partition", global.partition);
        variable
            .code_model
            .into_iter()
            .for_each(|model| _ = self.text(", code_model \"").text(model.name()).text("\""));
        variable.sanitizers.iter().for_each(|sanitizer| _ = self.text(", ").text(sanitizer.name()));
        self.comdat_and_align(", ", global);
    }
}
