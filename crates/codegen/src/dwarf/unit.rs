//! A compilation unit, and the making of its entries.
//!
//! An entry is made empty, under that of its scope, when its node is first named. It is filled later from a worklist,
//! so that long chains of types need no recursion.

use std::collections::VecDeque;

use gimli::constants::*;
use gimli::write::{AttributeValue, Dwarf, Expression, FileId, Unit, UnitEntryId};
use gimli::{DwAccess, DwAt, DwLang, DwTag, Encoding};
use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Context, Int, Md, NodeKind, expression};

use super::declarations::Storage;
use super::expression::{bytes_of, translate};
use super::fields::{Fields, LONGEST_CHAIN, flag, real_scope};
use super::{FULL_DEBUG, line_table};
use crate::emit::Object;

pub struct UnitBuilder<'a> {
    pub cx: &'a Context,
    pub object: &'a Object<'a>,
    pub dwarf: &'a mut Dwarf,
    pub unit: Unit,
    pub node: Fields<'a>,
    pub storage: &'a Storage,
    pub files: FxHashMap<Md, FileId>,
    /// For a subprogram that is inlined, and for all in it, the entry is that of its abstract instance.
    pub entries: FxHashMap<Md, UnitEntryId>,
    pub inlined: FxHashSet<Md>,
    /// The type of all array indices.
    pub index_type: Option<UnitEntryId>,
    unfilled: VecDeque<(UnitEntryId, Md)>,
}

impl<'a> UnitBuilder<'a> {
    pub fn new(
        object: &'a Object<'a>,
        dwarf: &'a mut Dwarf,
        encoding: Encoding,
        unit: Md,
        storage: &'a Storage,
    ) -> Self {
        let node = Fields::of(object.cx, unit);
        let program = line_table::new_program(node.follow("file"), encoding, &mut dwarf.line_strings);
        Self {
            cx: object.cx,
            object,
            dwarf,
            unit: Unit::new(encoding, program),
            node,
            storage,
            files: FxHashMap::default(),
            entries: FxHashMap::default(),
            inlined: FxHashSet::default(),
            index_type: None,
            unfilled: VecDeque::new(),
        }
    }

    /// `functions` has indices into [`Object::functions`].
    pub fn add_contents(&mut self, functions: &[usize]) {
        let (root, node) = (self.unit.root(), self.node);
        self.set_text(root, DW_AT_producer, node.text("producer"));
        if let language @ 1.. = node.number("language") {
            self.set(root, DW_AT_language, AttributeValue::Language(DwLang(language as u16)));
        }
        // These two are of DWARF 6.
        self.set_nonzero(root, DwAt(0x90), node.number("sourceLanguageName"));
        self.set_nonzero(root, DwAt(0x91), node.number("sourceLanguageVersion"));
        self.set_text(root, DW_AT_name, node.follow("file").text("filename"));
        self.set_text(root, DW_AT_comp_dir, node.follow("file").text("directory"));

        self.find_inlined(functions);
        for &global in node.list("globals") {
            self.entry(self.fields(global).get("var"));
        }
        for &other in ["enums", "retainedTypes", "imports"].into_iter().flat_map(|list| node.list(list)) {
            self.entry(other);
        }
        self.add_functions(functions);
        while let Some((entry, node)) = self.unfilled.pop_front() {
            self.fill(entry, node);
        }
    }

    pub fn finish(self) -> Unit {
        self.unit
    }

    pub fn fields(&self, md: Md) -> Fields<'a> {
        Fields::of(self.cx, md)
    }

    pub fn version(&self) -> u16 {
        self.unit.version()
    }

    pub fn describes_types(&self) -> bool {
        self.node.number("emissionKind") == FULL_DEBUG
    }

    /// The entry for a node, unless it is of a kind that has none.
    pub fn entry(&mut self, node: Md) -> Option<UnitEntryId> {
        let node = real_scope(self.cx, node);
        if let Some(&entry) = self.entries.get(&node) {
            return Some(entry);
        }
        let mut missing = vec![(node, self.tag_of(node)?)];
        let mut parent = self.unit.root();
        while missing.len() < LONGEST_CHAIN {
            let scope = self.scope_of(missing[missing.len() - 1].0);
            if let Some(&known) = self.entries.get(&scope) {
                parent = known;
                break;
            }
            let Some(tag) = self.tag_of(scope) else { break };
            missing.push((scope, tag));
        }
        for (node, tag) in missing.into_iter().rev() {
            parent = self.add_entry(parent, node, tag);
        }
        Some(parent)
    }

    /// The entry for a node that belongs under `parent`, whatever scope it names.
    pub fn entry_under(&mut self, parent: UnitEntryId, node: Md) -> Option<UnitEntryId> {
        match self.entries.get(&node) {
            Some(&entry) => Some(entry),
            None => Some(self.add_entry(parent, node, self.tag_of(node)?)),
        }
    }

    /// A new entry for a node that several parents may share, such as a bound or a template's parameter.
    pub fn add_child(&mut self, parent: UnitEntryId, node: Md) -> Option<UnitEntryId> {
        let entry = self.unit.add(parent, self.tag_of(node)?);
        self.unfilled.push_back((entry, node));
        Some(entry)
    }

    fn add_entry(&mut self, parent: UnitEntryId, node: Md, tag: DwTag) -> UnitEntryId {
        let entry = self.unit.add(parent, tag);
        self.entries.insert(node, entry);
        self.unfilled.push_back((entry, node));
        entry
    }

    fn scope_of(&self, node: Md) -> Md {
        let fields = self.fields(node);
        let scope = real_scope(self.cx, fields.get("scope"));
        let is_outside = fields.is(NodeKind::Subprogram)
            && (!fields.get("declaration").is_null()
                || !self.describes_types()
                || self.fields(scope).is(NodeKind::LexicalBlock));
        if is_outside { Md::NULL } else { scope }
    }

    fn tag_of(&self, node: Md) -> Option<DwTag> {
        use NodeKind::*;
        let fields = self.fields(node);
        Some(match fields.kind()? {
            BasicType | FixedPointType | StringType | DerivedType | CompositeType | TemplateValue | ImportedEntity => {
                Some(fields.tag()).filter(|&tag| tag != DW_TAG_null)?
            }
            SubroutineType => DW_TAG_subroutine_type,
            Subrange | SubrangeType => DW_TAG_subrange_type,
            GenericSubrange => DW_TAG_generic_subrange,
            Enumerator => DW_TAG_enumerator,
            TemplateType => DW_TAG_template_type_parameter,
            Subprogram => DW_TAG_subprogram,
            LexicalBlock => DW_TAG_lexical_block,
            Namespace => DW_TAG_namespace,
            CommonBlock => DW_TAG_common_block,
            Module => DW_TAG_module,
            LocalVariable if fields.number("arg") != 0 => DW_TAG_formal_parameter,
            LocalVariable | GlobalVariable => DW_TAG_variable,
            Label => DW_TAG_label,
            _ => return None,
        })
    }

    fn fill(&mut self, entry: UnitEntryId, node: Md) {
        use NodeKind::*;
        let fields = self.fields(node);
        match fields.kind().expect("it has a tag") {
            BasicType | FixedPointType => self.fill_basic_type(entry, fields),
            StringType => self.fill_string_type(entry, fields),
            DerivedType => self.fill_derived_type(entry, fields),
            CompositeType => self.fill_composite_type(entry, fields),
            SubroutineType => self.fill_subroutine_type(entry, fields),
            Subrange | SubrangeType | GenericSubrange => self.fill_subrange(entry, fields),
            Enumerator => self.fill_enumerator(entry, fields),
            TemplateType | TemplateValue => self.fill_template_parameter(entry, fields),
            Subprogram => self.fill_subprogram(entry, node),
            GlobalVariable => self.fill_global_variable(entry, node),
            LocalVariable | Label => self.fill_local(entry, fields),
            Namespace | CommonBlock | Module => self.fill_namespace(entry, fields),
            ImportedEntity => self.fill_import(entry, fields),
            _ => {}
        }
    }

    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    pub fn set_number(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        self.set(entry, name, AttributeValue::Udata(number));
    }

    pub fn set_nonzero(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        if number != 0 {
            self.set_number(entry, name, number);
        }
    }

    pub fn set_flag(&mut self, entry: UnitEntryId, name: DwAt, is_set: bool) {
        if is_set {
            self.set(entry, name, AttributeValue::FlagPresent);
        }
    }

    pub fn set_text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        let value = match text.len() {
            0 => return,
            // It is no longer than a reference to it.
            1..4 => AttributeValue::String(text.to_vec()),
            _ => AttributeValue::StringRef(self.dwarf.strings.add(text)),
        };
        self.set(entry, name, value);
    }

    pub fn set_name(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_text(entry, DW_AT_name, fields.text("name"));
    }

    pub fn set_reference(&mut self, entry: UnitEntryId, name: DwAt, node: Md) {
        if let Some(other) = self.entry(node) {
            self.set(entry, name, AttributeValue::UnitRef(other));
        }
    }

    pub fn set_bytecode(&mut self, entry: UnitEntryId, name: DwAt, bytecode: &[u8]) {
        self.set(entry, name, AttributeValue::Exprloc(Expression::raw(bytecode.to_vec())));
    }

    pub fn set_source_line(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        if let line @ 1.. = fields.number("line") {
            let file = self.file_id(fields.get("file"));
            self.set(entry, DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.set_number(entry, DW_AT_decl_line, line);
        }
    }

    pub fn set_access(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        const ACCESS: [Option<DwAccess>; 4] =
            [None, Some(DW_ACCESS_private), Some(DW_ACCESS_protected), Some(DW_ACCESS_public)];
        if let Some(access) = ACCESS[(fields.number("flags") & flag::ACCESS) as usize] {
            self.set(entry, DW_AT_accessibility, AttributeValue::Accessibility(access));
        }
    }

    pub fn set_alignment(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_nonzero(entry, DW_AT_alignment, fields.number("align") / 8);
    }

    pub fn set_int(&mut self, entry: UnitEntryId, name: DwAt, value: &Int, is_unsigned: bool) {
        let value = match value.width() {
            65.. => AttributeValue::Block(bytes_of(value)),
            _ if is_unsigned => AttributeValue::Udata(value.low_u64()),
            _ => AttributeValue::Sdata(value.sext(64).low_u64() as i64),
        };
        self.set(entry, name, value);
    }

    /// Sets an attribute from a field that is a signed number, a variable or an expression.
    pub fn set_dynamic(&mut self, entry: UnitEntryId, name: DwAt, fields: Fields<'_>, field: &str) {
        let value = fields.get(field);
        match self.cx.node(value) {
            Some(node) if node.kind == NodeKind::Expression => {
                let numbers = expression::numbers(self.cx, node);
                if let Some(bytecode) = translate(self.cx, &numbers) {
                    self.set_bytecode(entry, name, &bytecode);
                }
            }
            Some(_) => self.set_reference(entry, name, value),
            None if value.is_null() => {}
            None => match fields.number(field) as i64 {
                negative @ ..0 => self.set(entry, name, AttributeValue::Sdata(negative)),
                number => self.set_number(entry, name, number as u64),
            },
        }
    }
}
