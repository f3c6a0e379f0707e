//! Global variables, with the lists of constructors and destructors.

use object::elf::{self, SectionType};
use rustc_hash::FxHashSet;
use sloyd_ir::{
    Align, CodeModel, Const, Context, Global, GlobalId, Linkage, TypeKind, UnnamedAddr, Variable, Visibility,
};

use super::sections::{Class, Group};
use super::{Contents, Data, Fixup, Label, Location, Object, SectionKey, is_defined_here};
use crate::{DataRelocation, RelocationModel};

pub(super) const POINTER_ALIGN: Align = Align::from_log2(3);
const DEFAULT_PRIORITY: u64 = 65535;

/// The globals that `llvm.used` keeps from the linker's garbage collection.
pub(super) fn retained_globals(cx: &Context) -> FxHashSet<GlobalId> {
    let list = cx.find_global("llvm.used").and_then(|id| cx.global(id).as_variable()?.initializer);
    list.into_iter().flat_map(|list| cx.globals_in(list)).collect()
}

/// Whether zeros will do for it.
fn is_blank(cx: &Context, constant: Const) -> bool {
    let is_aggregate = cx.const_type(constant).is_aggregate() && cx.as_expr(constant).is_none();
    let parts = if is_aggregate { cx.const_operands(constant) } else { &[] };
    cx.is_zero(constant)
        || cx.is_undef_or_poison(constant)
        || !parts.is_empty() && parts.iter().all(|&part| is_blank(cx, part))
}

impl<'a> Object<'a> {
    pub(super) fn add_variable(&mut self, id: GlobalId) -> Result<(), String> {
        let cx = self.cx;
        let global = cx.global(id);
        let variable = global.as_variable().expect("a variable");
        let initializer = variable.initializer.expect("a definition");
        match cx.global_name(id) {
            b"llvm.global_ctors" => return self.add_structors(initializer, ".init_array", elf::SHT_INIT_ARRAY),
            b"llvm.global_dtors" => return self.add_structors(initializer, ".fini_array", elf::SHT_FINI_ARRAY),
            b"llvm.used" | b"llvm.compiler.used" | b"llvm.global.annotations" => return Ok(()),
            _ if global.linkage == Linkage::Appending => return Err("appending linkage is not supported".into()),
            _ if self.is_for_compiler(id) => return Ok(()),
            _ => {}
        }
        if variable.code_model.is_some_and(|model| model != CodeModel::Small) {
            return Err("only the small code model is supported".into());
        }
        let symbol = self.symbol_of(id);
        let size = self.size_of(global.value_type)?;
        let align = self.align_of(global);
        if global.linkage == Linkage::Common && global.thread_local.is_none() {
            let symbol = self.symbol_mut(symbol);
            symbol.location = Location::Common(align);
            symbol.size = size.max(1);
            return Ok(());
        }
        let is_blank = is_blank(cx, initializer);
        let contents = match is_blank {
            true => Contents::Zeros(size),
            false => Contents::Data(self.data_of(initializer, Some(symbol))?),
        };
        let class = self.class_of(global, variable, &contents, align);
        let pragma = match class {
            Class::Zeros => cx.string_attr(variable.attrs, "bss-section"),
            Class::Data => cx.string_attr(variable.attrs, "data-section"),
            Class::Relocated => cx.string_attr(variable.attrs, "relro-section"),
            Class::ThreadData | Class::ThreadZeros => None,
            _ => cx.string_attr(variable.attrs, "rodata-section"),
        };
        let section = self.section_of(id, class, global.section.map(|name| cx.bytes(name)).or(pragma))?;
        if !is_blank && self.section(section).key.ty == elf::SHT_NOBITS {
            return Err("its section can hold only zeros".into());
        }
        self.place(section, align, Some(symbol), contents);
        // In `.bss` even an empty variable has an address of its own, as in LLVM.
        if size == 0 && class == Class::Zeros {
            self.place(section, Align::ONE, None, Contents::Zeros(1));
        }
        Ok(())
    }

    /// The preferred alignment, unless the variable has to fit among others in a section of the program's.
    fn align_of(&self, global: &Global) -> Align {
        let ty = global.value_type;
        let preferred = self.cx.preferred_align(ty).unwrap_or(Align::ONE);
        match global.align {
            Some(align) if global.section.is_some() => align,
            Some(align) => align.max(self.cx.abi_align(ty).unwrap_or(Align::ONE)),
            None if self.cx.bit_size(ty).is_some_and(|size| size.min > 128) => preferred.max(Align::from_log2(4)),
            None => preferred,
        }
    }

    fn class_of(&self, global: &Global, variable: &Variable, contents: &Contents, align: Align) -> Class {
        let takes_no_room = matches!(contents, Contents::Zeros(_)) && global.section.is_none();
        if global.thread_local.is_some() {
            return if takes_no_room { Class::ThreadZeros } else { Class::ThreadData };
        }
        if !variable.constant {
            return if takes_no_room { Class::Zeros } else { Class::Data };
        }
        let Contents::Data(data) = contents else { return Class::ReadOnly };
        if !data.fixups.is_empty() {
            let is_relocated = self.options.relocation_model == RelocationModel::Pic
                && data.fixups.iter().any(|fixup| self.is_left_to_loader(fixup));
            return if is_relocated { Class::Relocated } else { Class::ReadOnly };
        }
        if global.unnamed_addr != Some(UnnamedAddr::Global) {
            return Class::ReadOnly;
        }
        if let TypeKind::Array(element, _) = self.cx.type_kind(global.value_type)
            && let Some(width @ (8 | 16 | 32)) = element.int_width()
        {
            let size = width as usize / 8;
            let end = data.bytes.chunks(size).position(|character| character.iter().all(|&byte| byte == 0));
            if end.is_some_and(|end| (end + 1) * size == data.bytes.len()) {
                return Class::Strings(size as u64, align);
            }
        }
        match data.bytes.len() as u64 {
            size @ (4 | 8 | 16 | 32) if align.bytes() <= size => Class::Constants(size),
            _ => Class::ReadOnly,
        }
    }

    /// Whether a field of position-independent data is known only once the program is loaded.
    fn is_left_to_loader(&self, fixup: &Fixup) -> bool {
        match (fixup.kind, fixup.label) {
            (DataRelocation::Absolute, _) => fixup.minus.is_none(),
            (DataRelocation::Relative, Label::Symbol(id)) => {
                let symbol = self.symbol(id);
                self.is_for_shared_library && !symbol.is_local() && symbol.visibility == Visibility::Default
            }
            _ => false,
        }
    }

    /// Each entry is a priority, a function, and a global without which the function is not to run.
    fn add_structors(&mut self, list: Const, name: &'a str, ty: SectionType) -> Result<(), String> {
        let cx = self.cx;
        let mut entries = Vec::new();
        for entry in cx.elements(list).unwrap_or_default() {
            let Some(&[priority, function, key]) = cx.elements(entry).as_deref() else {
                return Err("an entry must have three fields".into());
            };
            if cx.is_zero(function) {
                break;
            }
            let priority = cx.as_u64(priority).ok_or("a priority must be a number")?;
            entries.push((priority.min(DEFAULT_PRIORITY), function, cx.as_global(key)));
        }
        entries.sort_by_key(|&(priority, ..)| priority);
        for (priority, function, key) in entries {
            let mut section = SectionKey::new(name, ty, elf::SHF_ALLOC | elf::SHF_WRITE);
            if priority != DEFAULT_PRIORITY {
                section = section.with_suffix(priority.to_string().as_bytes());
            }
            if let Some(key) = key {
                if !is_defined_here(cx, key) {
                    continue;
                }
                let own = Group { signature: self.bare_name(key), is_comdat: true };
                let is_shared = !cx.global(key).linkage.is_local() && !own.signature.is_empty();
                section.group = self.group_of(key)?.or(is_shared.then_some(own));
            }
            let data = self.data_of(function, None)?;
            self.place_data(section, POINTER_ALIGN, None, data);
        }
        Ok(())
    }
}

impl Data {
    pub(super) fn pointer_to(label: Label) -> Self {
        let mut data = Self::default();
        data.push_address(DataRelocation::Absolute, 8, label, 0);
        data
    }
}
