//! Making, in the result's context, what an input's handles stand for.

use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use sloyd_ir::{
    Access, Attr, AttrList, AttrSet, BlockToken, Bundle, CallInfo, CallSite, Comdat, Const, ConstExpr, ConstKind,
    Context, Detail, FunctionHeader, Global, GlobalId, GlobalKind, InlineAsm, Linkage, Md, MdKind, Node, Opcode,
    Symbol, SyncScope, Translator, Type, Variable,
};
use smallvec::SmallVec;

use super::LinkInput;
use super::symbols::{Origin, Resolution};
use super::types::{Structs, import_type};

/// What has been decided for all inputs.
pub(super) struct Tables<'a> {
    pub inputs: &'a [LinkInput],
    pub resolution: &'a Resolution,
    structs: Vec<Structs>,
    /// Where each input's nodes start in the result's table.
    first_nodes: Vec<usize>,
    /// By position in that table, the node that stands for it, once equal ones are merged.
    pub merged_nodes: Option<Vec<Md>>,
    pub has_too_many_scopes: AtomicBool,
}

impl<'a> Tables<'a> {
    pub fn new(inputs: &'a [LinkInput], structs: Vec<Structs>, resolution: &'a Resolution) -> Self {
        let mut first_nodes = Vec::new();
        let mut count = 0;
        for input in inputs {
            first_nodes.push(count);
            count += input.module.cx.node_count();
        }
        Self {
            inputs,
            resolution,
            structs,
            first_nodes,
            merged_nodes: None,
            has_too_many_scopes: AtomicBool::new(false),
        }
    }
}

/// Translates the handles of one input, on one thread.
pub(super) struct Importer<'a> {
    from: &'a Context,
    to: &'a Context,
    tables: &'a Tables<'a>,
    input: usize,
    /// Whether the address of a global is that of its own definition, as in an alias, even if that has lost.
    binds_locally: bool,
    types: FxHashMap<Type, Type>,
    constants: FxHashMap<Const, Const>,
    attr_sets: FxHashMap<AttrSet, AttrSet>,
    call_sites: FxHashMap<CallSite, CallSite>,
    md_kinds: FxHashMap<MdKind, MdKind>,
}

impl<'a> Importer<'a> {
    pub fn new(to: &'a Context, tables: &'a Tables<'a>, input: usize) -> Self {
        let from = &tables.inputs[input].module.cx;
        let (types, constants, attr_sets, call_sites, md_kinds) = Default::default();
        Self { from, to, tables, input, binds_locally: false, types, constants, attr_sets, call_sites, md_kinds }
    }

    pub fn node(&mut self, md: Md) -> Node {
        let node = self.from.node(md).expect("a position in the table");
        let fields: SmallVec<[Md; 24]> = node.fields().iter().map(|&field| self.md(field)).collect();
        Node::new(node.kind, node.distinct, &fields)
    }

    /// A header without its name. Unless it is to be a definition, it becomes a declaration.
    pub fn global(&mut self, id: GlobalId, is_definition: bool) -> Global {
        let old = self.from.global(id);
        let value_type = self.ty(old.value_type);
        let operand = |importer: &mut Self, constant: Option<Const>| {
            constant.filter(|_| is_definition).map(|constant| importer.constant(constant))
        };
        let kind = match &old.kind {
            GlobalKind::Variable(variable) => GlobalKind::Variable(Variable {
                // The parts of an appending variable are put together later.
                initializer: operand(self, variable.initializer.filter(|_| old.linkage != Linkage::Appending)),
                attrs: self.attr_set(variable.attrs),
                ..variable.clone()
            }),
            GlobalKind::Function(header) => GlobalKind::Function(FunctionHeader {
                attrs: self.attr_list(&header.attrs),
                gc: header.gc.map(|name| self.symbol(name)),
                prefix: operand(self, header.prefix),
                prologue: operand(self, header.prologue),
                personality: operand(self, header.personality),
                defined: false,
                ..header.clone()
            }),
            &GlobalKind::Alias(target) if is_definition => GlobalKind::Alias(self.local_target(target)),
            &GlobalKind::IFunc(target) if is_definition => GlobalKind::IFunc(self.local_target(target)),
            _ if value_type.is_function() => GlobalKind::Function(FunctionHeader::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
        let mut global = Global {
            name: None,
            kind,
            value_type,
            section: old.section.map(|name| self.symbol(name)),
            partition: old.partition.map(|name| self.symbol(name)),
            comdat: old.comdat.map(|comdat| Comdat { name: self.symbol(comdat.name), ..comdat }),
            attachments: old.attachments.iter().map(|&(kind, node)| (self.md_kind(kind), self.md(node))).collect(),
            ..*old
        };
        // A function whose body has gone to a copy no longer shows that it was defined.
        if !is_definition && (!old.is_declaration() || self.has_copy(id)) {
            global.linkage = Linkage::External;
            (global.comdat, global.section, global.dll_storage, global.align) = (None, None, None, None);
            global.attachments.clear();
        }
        global
    }

    fn has_copy(&self, id: GlobalId) -> bool {
        self.tables.resolution.home(Origin { input: self.input, id }).is_some()
    }

    fn local_target(&self, target: Const) -> Const {
        Self { binds_locally: true, ..Self::new(self.to, self.tables, self.input) }.constant(target)
    }

    fn target_of(&self, id: GlobalId) -> Option<GlobalId> {
        let (resolution, origin) = (self.tables.resolution, Origin { input: self.input, id });
        let home = if self.binds_locally { resolution.home(origin) } else { None };
        home.or(resolution.target(origin))
    }

    fn address(&self, id: GlobalId, ty: Type) -> Const {
        let Some(target) = self.target_of(id) else { return self.to.poison(ty) };
        let address = self.to.address_in(target, self.tables.resolution.slots[target.index()].address_space);
        if self.to.const_type(address) == ty { address } else { self.to.const_cast(Opcode::AddrSpaceCast, address, ty) }
    }

    fn new_constant(&mut self, constant: Const) -> Const {
        let (from, to) = (self.from, self.to);
        let ty = self.ty(from.const_type(constant));
        let parts: SmallVec<[Const; 8]> =
            from.const_operands(constant).iter().map(|&part| self.constant(part)).collect();
        match from.const_kind(constant) {
            ConstKind::Int(value) => to.int(value),
            ConstKind::Float(value) => to.float(value),
            ConstKind::Zero => to.zero(ty),
            ConstKind::Undef => to.undef(ty),
            ConstKind::Poison => to.poison(ty),
            ConstKind::Aggregate(_) => to.aggregate(ty, &parts),
            ConstKind::Bytes(bytes) => to.byte_array(bytes),
            ConstKind::Splat(_) => to.splat(ty, parts[0]),
            ConstKind::Global(id) => self.address(id, ty),
            ConstKind::BlockAddress(id, token) => match self.tables.resolution.home(Origin { input: self.input, id }) {
                Some(function) => to.block_address(ty, function, BlockToken(self.symbol(token.0))),
                // The body is gone, and with it every jump that could take this address.
                None => to.const_cast(Opcode::IntToPtr, to.int_of(Type::I32, 1), ty),
            },
            ConstKind::DsoLocalEquivalent(id) => match self.target_of(id) {
                Some(target) => to.dso_local_equivalent(ty, target),
                None => to.poison(ty),
            },
            ConstKind::NoCfi(id) => self.target_of(id).map_or(to.poison(ty), |target| to.no_cfi(ty, target)),
            ConstKind::PtrAuth(_) => to.ptr_auth(parts[..].try_into().expect("as many parts as before")),
            ConstKind::Expr(expr) => {
                let source = expr.source.map(|source| self.ty(source));
                to.const_expr(ty, &ConstExpr { source, ..expr.clone() }, &parts)
            }
            ConstKind::InlineAsm(asm) => to.inline_asm(InlineAsm {
                function_type: self.ty(asm.function_type),
                text: self.symbol(asm.text),
                constraints: self.symbol(asm.constraints),
                ..*asm
            }),
        }
    }

    fn attr_set(&mut self, set: AttrSet) -> AttrSet {
        if set.is_empty() {
            return set;
        }
        if let Some(&known) = self.attr_sets.get(&set) {
            return known;
        }
        let (from, to) = (self.from, self.to);
        let new = to.attr_set(from.attrs(set).iter().map(|attr| match *attr {
            Attr::Type(kind, ty) => Attr::Type(kind, self.ty(ty)),
            Attr::Range(low, high) => Attr::Range(self.constant(low), self.constant(high)),
            Attr::String(key, value) => Attr::String(self.symbol(key), self.symbol(value)),
            Attr::Flag(_) | Attr::Int(..) | Attr::Initializes(_) => attr.clone(),
        }));
        self.attr_sets.insert(set, new);
        new
    }

    fn attr_list(&mut self, old: &AttrList) -> AttrList {
        let mut list = AttrList::default();
        list.function = self.attr_set(old.function);
        list.result = self.attr_set(old.result);
        for (index, &set) in old.params().iter().enumerate() {
            list.set_param(index, self.attr_set(set));
        }
        list
    }

    fn call_site(&mut self, site: CallSite) -> CallSite {
        if let Some(&known) = self.call_sites.get(&site) {
            return known;
        }
        let old = self.from.call_info(site);
        let info = CallInfo {
            function_type: self.ty(old.function_type),
            attrs: self.attr_list(&old.attrs),
            bundles: old.bundles.iter().map(|bundle| Bundle { tag: self.symbol(bundle.tag), ..*bundle }).collect(),
            ..*old
        };
        let new = self.to.call_site(info);
        self.call_sites.insert(site, new);
        new
    }

    fn access(&self, access: Access) -> Access {
        if access.scope == SyncScope::SYSTEM {
            return access;
        }
        let scope = self.to.sync_scope(self.from.sync_scope_name(access.scope));
        self.tables.has_too_many_scopes.fetch_or(scope.is_none(), Ordering::Relaxed);
        Access { scope: scope.unwrap_or(SyncScope::SYSTEM), ..access }
    }
}

impl Translator for Importer<'_> {
    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        self.to.symbol(self.from.bytes(symbol))
    }

    fn ty(&mut self, ty: Type) -> Type {
        if ty.is_primitive() {
            return ty;
        }
        let structs = &self.tables.structs[self.input];
        *self.types.entry(ty).or_insert_with(|| import_type(self.from, self.to, structs, ty))
    }

    fn constant(&mut self, constant: Const) -> Const {
        if constant.is_inline() {
            return self.from.as_global(constant).map_or(constant, |id| self.address(id, Type::PTR));
        }
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let new = self.new_constant(constant);
        self.constants.insert(constant, new);
        new
    }

    fn detail(&mut self, detail: Detail) -> Detail {
        match detail {
            Detail::None | Detail::Compare(_) | Detail::CatchSwitch { .. } => detail,
            Detail::Alloca(ty, align) => Detail::Alloca(self.ty(ty), align),
            Detail::Access(access) => Detail::Access(self.access(access)),
            Detail::CmpXchg(access, failure) => Detail::CmpXchg(self.access(access), failure),
            Detail::Rmw(access, operation) => Detail::Rmw(self.access(access), operation),
            Detail::Gep(source) => Detail::Gep(self.ty(source)),
            Detail::Call(site) => Detail::Call(self.call_site(site)),
            Detail::Indices(list) => Detail::Indices(self.to.index_list(self.from.indices(list))),
        }
    }

    fn md(&mut self, md: Md) -> Md {
        if let Some(index) = md.node_index() {
            let position = self.tables.first_nodes[self.input] + index;
            self.tables.merged_nodes.as_ref().map_or(Md::node_at(position), |merged| merged[position])
        } else if let Some(text) = md.as_string() {
            Md::string(self.symbol(text))
        } else if let Some(constant) = md.as_const() {
            self.constant(constant).into()
        } else {
            self.from.as_md_number(md).map_or(Md::NULL, |number| self.to.md_number(number))
        }
    }

    fn md_kind(&mut self, kind: MdKind) -> MdKind {
        *self.md_kinds.entry(kind).or_insert_with(|| self.to.md_kind(self.from.md_kind_name(kind), u64::MAX))
    }
}
