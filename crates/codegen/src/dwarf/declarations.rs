//! The entries of subprograms, variables, namespaces, imports and the parameters of templates: all that they say
//! apart from where their code is.

use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, UnitEntryId};
use gimli::{DwOp, DwVirtuality};
use rustc_hash::FxHashMap;
use sloyd_ir::expression::{self, CONSTU, STACK_VALUE};
use sloyd_ir::{Md, MdKind, NodeKind};

use super::expression::{Bytecode, push_piece, translate};
use super::fields::{Fields, flag, real_scope, subprogram_flag};
use super::scopes::order_of_local;
use super::unit::UnitBuilder;
use crate::emit::{Label, Object, SymbolId, SymbolKind, address_of, tls_offset_of};

/// For each `DIGlobalVariable`, the expression of each of its parts, with the symbol that it starts from.
pub type Storage = FxHashMap<Md, Vec<(Option<SymbolId>, Md)>>;

const CONSTS: u64 = DW_OP_consts.0 as u64;

pub fn storage_of_variables(object: &Object<'_>) -> Storage {
    let cx = object.cx;
    let mut storage = Storage::default();
    for &id in cx.globals() {
        let (Some(_), Some(symbol)) = (cx.global(id).as_variable(), object.defined_symbol(id)) else { continue };
        for &(_, node) in cx.global(id).attachments.iter().filter(|(kind, _)| *kind == MdKind::DBG) {
            let part = Fields::of(cx, node);
            storage.entry(part.get("var")).or_default().push((Some(symbol), part.get("expr")));
        }
    }
    for &node in cx.named_metadata("llvm.dbg.cu").iter().flat_map(|&unit| Fields::of(cx, unit).list("globals")) {
        let part = Fields::of(cx, node);
        let numbers = cx.node(part.get("expr")).map(|node| expression::numbers(cx, node)).unwrap_or_default();
        if matches!(numbers[..], [CONSTU | CONSTS, _, STACK_VALUE, ..]) {
            storage.entry(part.get("var")).or_default().push((None, part.get("expr")));
        }
    }
    storage
}

impl UnitBuilder<'_> {
    pub fn fill_subprogram(&mut self, entry: UnitEntryId, node: Md) {
        let fields = self.fields(node);
        let signature = fields.follow("type");
        if self.inlined.contains(&node) {
            self.set(entry, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
        }
        self.set_source_line(entry, fields);
        let declaration = if self.describes_types() { fields.get("declaration") } else { Md::NULL };
        if fields.text("linkageName") != self.fields(declaration).text("linkageName") {
            self.set_linkage_name(entry, fields);
        }
        if declaration.is_null() {
            self.describe_subprogram(entry, fields);
        } else {
            self.set_reference(entry, DW_AT_specification, declaration);
            // The declaration's result may be `auto`.
            if signature.list("types").first() != self.fields(declaration).follow("type").list("types").first() {
                self.set_signature(entry, signature);
            }
        }
        if !self.describes_types() {
            return;
        }
        if fields.number("spFlags") & subprogram_flag::DEFINITION == 0 {
            self.add_parameter_types(entry, signature);
        } else {
            self.add_retained_nodes(node);
            if let [_, .., Md::NULL] = signature.list("types") {
                self.unit.add(entry, DW_TAG_unspecified_parameters);
            }
        }
        self.add_children(entry, fields.list("templateParams"));
        for &thrown in fields.list("thrownTypes") {
            let child = self.unit.add(entry, DW_TAG_thrown_type);
            self.set_reference(child, DW_AT_type, thrown);
        }
    }

    fn set_linkage_name(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        let name = fields.text("linkageName");
        let attribute = if self.version() >= 4 { DW_AT_linkage_name } else { DW_AT_MIPS_linkage_name };
        self.set_text(entry, attribute, name.strip_prefix(b"\x01").unwrap_or(name));
    }

    /// What a definition has from its declaration, if it has one.
    fn describe_subprogram(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        if !self.describes_types() {
            return;
        }
        let (flags, own_flags) = (fields.number("flags"), fields.number("spFlags"));
        self.set_signature(entry, fields.follow("type"));
        self.set_flag(entry, DW_AT_prototyped, flags & flag::PROTOTYPED != 0 && self.is_c());
        self.set_flag(entry, DW_AT_declaration, own_flags & subprogram_flag::DEFINITION == 0);
        self.set_flag(entry, DW_AT_external, own_flags & subprogram_flag::LOCAL == 0);
        self.set_access(entry, fields);
        for (name, is_set) in [
            (DW_AT_artificial, flags & flag::ARTIFICIAL),
            (DW_AT_explicit, flags & flag::EXPLICIT),
            (DW_AT_reference, flags & flag::LVALUE_REFERENCE),
            (DW_AT_rvalue_reference, flags & flag::RVALUE_REFERENCE),
            (DW_AT_noreturn, flags & flag::NO_RETURN),
            (DW_AT_pure, own_flags & subprogram_flag::PURE),
            (DW_AT_elemental, own_flags & subprogram_flag::ELEMENTAL),
            (DW_AT_recursive, own_flags & subprogram_flag::RECURSIVE),
            (DW_AT_main_subprogram, own_flags & subprogram_flag::MAIN),
            (DW_AT_deleted, own_flags & subprogram_flag::DELETED),
        ] {
            self.set_flag(entry, name, is_set != 0);
        }
        self.set_text(entry, DW_AT_trampoline, fields.text("targetFuncName"));
        if let virtuality @ 1.. = own_flags & subprogram_flag::VIRTUALITY {
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(DwVirtuality(virtuality as u8)));
            let mut slot = Expression::new();
            // Debuggers expect this very operation.
            slot.op(DW_OP_constu);
            push_bytecode(&mut slot, gimli::leb128::write::Leb128::unsigned(fields.number("virtualIndex")).bytes());
            if fields.number("virtualIndex") != u64::from(u32::MAX) {
                self.set(entry, DW_AT_vtable_elem_location, AttributeValue::Exprloc(slot));
            }
            self.set_reference(entry, DW_AT_containing_type, fields.get("containingType"));
        }
    }

    fn add_retained_nodes(&mut self, subprogram: Md) {
        let is_abstract = self.inlined.contains(&subprogram);
        let mut nodes = self.fields(subprogram).list("retainedNodes").to_vec();
        nodes.sort_by_cached_key(|&node| order_of_local(self.cx, node));
        for node in nodes {
            let fields = self.fields(node);
            if fields.is(NodeKind::GlobalVariableExpression) {
                self.entry(fields.get("var"));
                continue;
            }
            // A debugger would take a variable of a block without code to be in the scope around it.
            let is_local = fields.is(NodeKind::LocalVariable) || fields.is(NodeKind::Label);
            if is_abstract || !is_local || self.entries.contains_key(&real_scope(self.cx, fields.get("scope"))) {
                self.entry(node);
            }
        }
    }

    /// A local variable or a label.
    pub fn fill_local(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        self.set_source_line(entry, fields);
        self.set_reference(entry, DW_AT_type, fields.get("type"));
        self.set_alignment(entry, fields);
        let is_artificial = fields.has_flag(flag::ARTIFICIAL) || fields.number("isArtificial") != 0;
        self.set_flag(entry, DW_AT_artificial, is_artificial);
        if let Some(function) = self.unit.get(entry).parent()
            && fields.has_flag(flag::OBJECT_POINTER)
            && self.unit.get(function).tag() == DW_TAG_subprogram
        {
            self.set(function, DW_AT_object_pointer, AttributeValue::UnitRef(entry));
        }
    }

    pub fn fill_global_variable(&mut self, entry: UnitEntryId, node: Md) {
        let fields = self.fields(node);
        let declaration = fields.get("declaration");
        if declaration.is_null() {
            self.set_name(entry, fields);
            self.set_flag(entry, DW_AT_external, fields.number("isLocal") == 0);
            self.set_source_line(entry, fields);
        } else {
            self.set_reference(entry, DW_AT_specification, declaration);
        }
        // The declaration's type may be incomplete.
        if fields.get("type") != self.fields(declaration).get("baseType") {
            self.set_reference(entry, DW_AT_type, fields.get("type"));
        }
        self.set_flag(entry, DW_AT_declaration, fields.number("isDefinition") == 0);
        self.set_alignment(entry, fields);
        self.set_linkage_name(entry, fields);
        self.set_static_location(entry, node);
        self.add_children(entry, fields.list("templateParams"));
    }

    fn set_static_location(&mut self, entry: UnitEntryId, variable: Md) {
        let cx = self.cx;
        let Some(parts) = self.storage.get(&variable) else { return };
        let numbers_of = |md| cx.node(md).map(|node| expression::numbers(cx, node)).unwrap_or_default();
        let mut parts: Vec<_> = parts.iter().map(|&(symbol, expression)| (symbol, numbers_of(expression))).collect();
        parts.sort_by_key(|(_, numbers)| expression::fragment(numbers));
        if let (None, numbers) = &parts[0]
            && let [_, number, STACK_VALUE] = numbers[..]
        {
            return self.set_constant_number(entry, number, self.fields(variable).get("type"));
        }
        let mut location = Expression::new();
        let mut covered = 0;
        for (symbol, numbers) in parts {
            let fragment = expression::fragment(&numbers);
            let (start, size) = fragment.unwrap_or_default();
            let Some(mut bytecode) = translate(cx, &numbers).filter(|_| start >= covered) else { continue };
            let mut gap = Bytecode::new();
            push_piece(&mut gap, start - covered);
            push_bytecode(&mut location, &gap);
            if let Some(symbol) = symbol.filter(|_| !matches!(numbers[..], [CONSTU | CONSTS, _, STACK_VALUE, ..])) {
                self.push_address(&mut location, symbol);
            }
            push_piece(&mut bytecode, size);
            push_bytecode(&mut location, &bytecode);
            covered = start.saturating_add(size);
            if fragment.is_none() {
                break;
            }
        }
        self.set(entry, DW_AT_location, AttributeValue::Exprloc(location));
    }

    fn push_address(&self, expression: &mut Expression, symbol: SymbolId) {
        if self.object.symbol(symbol).kind == SymbolKind::ThreadLocal {
            expression.op_addr(tls_offset_of(symbol));
            expression.op(if self.version() >= 5 { DW_OP_form_tls_address } else { DW_OP_GNU_push_tls_address });
        } else {
            expression.op_addr(address_of(Label::Symbol(symbol)));
        }
    }

    /// A namespace, a module or a common block.
    pub fn fill_namespace(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        self.set_source_line(entry, fields);
        self.set_flag(entry, DW_AT_export_symbols, fields.number("exportSymbols") != 0);
        self.set_flag(entry, DW_AT_declaration, fields.number("isDecl") != 0);
        if fields.is(NodeKind::CommonBlock) {
            if fields.text("name").is_empty() {
                self.set_text(entry, DW_AT_name, b"_BLNK_");
            }
            self.set_static_location(entry, fields.get("declaration"));
        }
    }

    pub fn fill_import(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        self.set_source_line(entry, fields);
        self.set_reference(entry, DW_AT_import, fields.get("entity"));
        for &renamed in fields.list("elements") {
            self.entry_under(entry, renamed);
        }
    }

    pub fn fill_template_parameter(&mut self, entry: UnitEntryId, fields: Fields<'_>) {
        self.set_name(entry, fields);
        self.set_reference(entry, DW_AT_type, fields.get("type"));
        self.set_flag(entry, DW_AT_default_value, fields.number("defaulted") != 0 && self.version() >= 5);
        self.set_text(entry, DW_AT_GNU_template_name, fields.text("value"));
        self.set_constant(entry, fields.get("value"), fields.get("type"));
        if fields.tag() == DW_TAG_GNU_template_parameter_pack {
            self.add_children(entry, fields.list("value"));
        }
        // A symbol that only debug information names must not keep the program from linking.
        let global = fields.get("value").as_const().and_then(|constant| self.cx.as_global(constant));
        if let Some(symbol) = global.and_then(|id| self.object.defined_symbol(id)) {
            let mut location = Expression::new();
            self.push_address(&mut location, symbol);
            location.op(DW_OP_stack_value);
            self.set(entry, DW_AT_location, AttributeValue::Exprloc(location));
        }
    }
}

fn push_bytecode(expression: &mut Expression, bytecode: &[u8]) {
    for &byte in bytecode {
        expression.op(DwOp(byte));
    }
}
