//! The ids of all that the module's tables hold: by first mention, so that they do not depend on scheduling.
//!
//! Runs of functions are searched in parallel for what they mention, and those things are numbered serially.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{
    Attr, AttrList, AttrSet, CallSite, Const, ConstKind, Context, Detail, Function, GlobalId, Inst, Md, MdKind, Module,
    MostlyDistinct, NodeKind, Symbol, SyncScope, Tracked, Type, Value, ValueKind, both, map_tasks,
};

use super::constants::{for_each_part, mask_of, post_order};
use super::metadata::NodeIds;
use crate::codes::FUNCTION_PLACE;

/// Distinct items, in the order in which they were first added.
pub(super) struct Table<T> {
    pub items: Vec<T>,
    ids: FxHashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    /// Whether the item is new.
    #[inline]
    pub fn add(&mut self, item: T) -> bool {
        let Entry::Vacant(entry) = self.ids.entry(item) else { return false };
        self.items.push(entry.key().clone());
        entry.insert(self.items.len() as u32 - 1);
        true
    }

    #[inline]
    pub fn get(&self, item: &T) -> Option<u64> {
        self.ids.get(item).map(|&id| id.into())
    }

    #[inline]
    pub fn id(&self, item: &T) -> u64 {
        self.ids[item].into()
    }

    /// One more than the id, or zero.
    pub fn optional_id(&self, item: Option<T>) -> u64 {
        item.map_or(0, |item| self.id(&item) + 1)
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.ids.clear();
    }
}

impl<T: Clone + Eq + Hash> Extend<T> for Table<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| _ = self.add(item));
    }
}

/// A location's scope and what it is inlined at. An instruction's location is no node in the file.
#[inline]
pub(super) fn location_operands(cx: &Context, location: Md) -> Option<[Md; 2]> {
    cx.node(location).filter(|node| node.kind == NodeKind::Location).map(|node| [node.field(2), node.field(3)])
}

/// These get the shortest ids, and need no mention.
const COMMON_TYPES: [Type; 6] = [Type::PTR, Type::VOID, Type::I32, Type::I64, Type::I8, Type::I1];

#[inline]
fn common_id(ty: Type) -> Option<u64> {
    const BY_HASH: [(Type, u8); 64] = {
        let (mut table, mut id) = ([(COMMON_TYPES[0], 0); 64], 0);
        while id < COMMON_TYPES.len() {
            table[COMMON_TYPES[id].hash_bits(6)] = (COMMON_TYPES[id], id as u8);
            id += 1;
        }
        table
    };
    let (known, id) = BY_HASH[ty.hash_bits(6)];
    (known == ty).then_some(id.into())
}

/// What a run of functions mentions.
#[derive(Default)]
struct Mentions {
    types: Table<Type>,
    calls: Table<CallSite>,
    kinds: Table<MdKind>,
    scopes: Table<SyncScope>,
    metadata: MostlyDistinct,
    /// Each function whose block has its address taken, with the one that takes it.
    address_takers: Table<(GlobalId, GlobalId)>,
    /// Of the current function.
    seen_constants: FxHashSet<Const>,
    last_location: Md,
    last_scope: [Md; 2],
}

impl Mentions {
    #[inline]
    fn ty(&mut self, ty: Type) {
        if common_id(ty).is_none() {
            self.types.add(ty);
        }
    }

    fn function(&mut self, function: Function<'_>) {
        self.seen_constants.clear();
        function.prefetch();
        function.all_insts().for_each(|inst| self.instruction(function, inst));
    }

    #[inline]
    fn instruction(&mut self, function: Function<'_>, inst: Inst) {
        let (cx, data) = (function.cx, &function[inst]);
        self.ty(data.ty);
        function.operands(inst).iter().for_each(|&operand| self.value(function, operand));
        match data.detail {
            Detail::Gep(ty) | Detail::Alloca(ty, _) => self.ty(ty),
            Detail::None | Detail::Compare(_) => {}
            Detail::Call(site) => _ = self.calls.add(site),
            Detail::Indices(_) => mask_of(function, inst).into_iter().for_each(|mask| self.constant(function, mask)),
            _ => {
                self.scopes.extend(function.access(inst).filter(|access| access.is_atomic()).map(|access| access.scope))
            }
        }
        let location = function.location(inst);
        if std::mem::replace(&mut self.last_location, location) != location
            && let Some(scope) = location_operands(cx, location)
            && std::mem::replace(&mut self.last_scope, scope) != scope
        {
            self.metadata.extend(scope);
        }
        for (kind, node) in function.attachments(inst) {
            if self.kinds.items.first() != Some(&kind) {
                self.kinds.add(kind);
            }
            self.metadata.add(node);
        }
        for record in function.records(inst).map(|record| function.record(record)) {
            self.metadata.extend([
                record.location,
                record.variable,
                record.expression,
                record.assign_id,
                record.address_expression,
            ]);
            self.tracked(function, record.value);
            self.tracked(function, record.address);
        }
    }

    fn tracked(&mut self, function: Function<'_>, tracked: Tracked) {
        if let Tracked::Md(md) = tracked {
            self.metadata.extend(md.non_null());
        }
        function.tracked_values(tracked).iter().for_each(|&value| self.value(function, value));
    }

    #[inline(always)]
    fn value(&mut self, function: Function<'_>, value: Value) {
        match value.kind() {
            // The addresses of globals have their types listed with the globals.
            ValueKind::Const(constant) if function.cx.as_global(constant).is_none() => {
                self.constant(function, constant)
            }
            ValueKind::Meta(operand) => self.tracked(function, function.meta_operand(operand)),
            _ => {}
        }
    }

    #[inline]
    fn constant(&mut self, function: Function<'_>, root: Const) {
        let cx = function.cx;
        if root.is_inline() {
            return self.ty(cx.const_type(root));
        }
        let mut stack: smallvec::SmallVec<[Const; 8]> = smallvec::smallvec![root];
        while let Some(constant) = stack.pop() {
            if self.seen_constants.insert(constant) {
                self.types.extend(types_in(cx, constant));
                for_each_part(cx, constant, |part| stack.push(part));
                if let ConstKind::BlockAddress(target, _) = cx.const_kind(constant) {
                    self.address_takers.extend((target != function.id).then_some((target, function.id)));
                }
            }
        }
    }
}

/// The types that a constant's own record names.
fn types_in(cx: &Context, constant: Const) -> impl Iterator<Item = Type> {
    let inner = cx.as_expr(constant).and_then(|expr| expr.source);
    [Some(cx.const_type(constant)), inner, cx.as_inline_asm(constant).map(|asm| asm.function_type)]
        .into_iter()
        .flatten()
}

/// The attribute sets of a list that are not empty, each with its place.
pub(super) fn groups_of(list: &AttrList) -> impl Iterator<Item = (u64, AttrSet)> {
    let params = (1..).zip(list.params().iter().copied());
    [(FUNCTION_PLACE, list.function), (0, list.result)].into_iter().chain(params).filter(|(_, set)| !set.is_empty())
}

/// A variable's attributes stand where a function's own would.
pub(super) fn attributes_of(cx: &Context, id: GlobalId) -> AttrList {
    let global = cx.global(id);
    let mut list = global.as_function().map(|header| header.attrs.clone()).unwrap_or_default();
    global.as_variable().into_iter().for_each(|variable| list.function = variable.attrs);
    list
}

#[derive(Default)]
pub(super) struct Numbering {
    pub types: Table<Type>,
    pub attribute_groups: Table<(u64, AttrSet)>,
    pub attribute_lists: Table<AttrList>,
    /// What a call's record says of its attributes, and its function type's id.
    pub calls: FxHashMap<CallSite, (u64, u64)>,
    pub kinds: Table<MdKind>,
    pub bundle_tags: Table<Symbol>,
    pub scopes: Table<SyncScope>,
    /// The value id of each global.
    global_ids: Vec<u32>,
    global_count: u64,
    /// Their value ids follow those of the globals.
    pub constants: Table<Const>,
    pub nodes: NodeIds,
    pub address_takers: FxHashMap<GlobalId, Vec<GlobalId>>,
}

impl Numbering {
    pub fn new(module: &Module, runs: &[&[GlobalId]]) -> Self {
        let cx = &module.cx;
        let search = |run: &[GlobalId]| {
            let mut mentions = Mentions::default();
            run.iter().filter_map(|&id| module.function(id)).for_each(|function| mentions.function(function));
            mentions
        };
        let (mut numbering, mentions) =
            both(runs.len() > 2, || Self::of_globals(cx), || map_tasks(runs.to_vec(), search));
        for run in &mentions {
            run.types.items.iter().for_each(|&ty| numbering.add_type(cx, ty));
            run.calls.items.iter().for_each(|&site| numbering.add_call(cx, site));
            numbering.scopes.extend(run.scopes.items.iter().copied());
            run.address_takers
                .items
                .iter()
                .for_each(|&(target, taker)| numbering.address_takers.entry(target).or_default().push(taker));
        }

        let attached = cx.globals().iter().flat_map(|&id| &cx.global(id).attachments);
        let mut kinds: Vec<_> = attached.map(|&(kind, _)| kind).collect::<FxHashSet<_>>().into_iter().collect();
        kinds.extend(mentions.iter().flat_map(|run| &run.kinds.items));
        kinds.sort_by_key(|&kind| cx.md_kind_order(kind));
        numbering.kinds.extend(kinds);
        let mut nodes = std::mem::take(&mut numbering.nodes);
        nodes.add(cx, mentions.iter().flat_map(|run| &run.metadata.items).copied());
        nodes.constants.items.iter().for_each(|&constant| numbering.add_constant(cx, constant));
        Self { nodes, ..numbering }
    }

    /// All that can be numbered without looking into the functions.
    fn of_globals(cx: &Context) -> Self {
        let mut numbering = Self {
            global_ids: vec![u32::MAX; cx.global_slots()],
            global_count: cx.globals().len() as u64,
            ..Self::default()
        };
        cx.globals().iter().zip(0..).for_each(|(id, number)| numbering.global_ids[id.index()] = number);
        numbering.scopes.extend([SyncScope::SINGLE_THREAD, SyncScope::SYSTEM]);
        COMMON_TYPES.into_iter().for_each(|ty| numbering.add_type(cx, ty));
        cx.globals().iter().for_each(|&id| numbering.add_global(cx, id));
        let named = cx.named_metadata.iter().flat_map(|(_, nodes)| nodes);
        let attached = cx.globals().iter().flat_map(|&id| &cx.global(id).attachments).map(|(_, node)| node);
        numbering.nodes.add(cx, named.chain(attached).copied());
        numbering
    }

    /// Inner types come first. Their depth is limited.
    fn add_type(&mut self, cx: &Context, ty: Type) {
        if self.types.get(&ty).is_none() {
            cx.for_each_subtype(ty, |inner| self.add_type(cx, inner));
            self.types.add(ty);
        }
    }

    fn add_attributes(&mut self, cx: &Context, list: &AttrList) {
        if *list == AttrList::default() || !self.attribute_lists.add(list.clone()) {
            return;
        }
        for group in groups_of(list) {
            if self.attribute_groups.add(group) {
                for attr in cx.attrs(group.1) {
                    if let &Attr::Type(_, ty) = attr {
                        self.add_type(cx, ty);
                    }
                }
            }
        }
    }

    /// One more than the list's id, or zero.
    pub fn attributes_id(&self, list: &AttrList) -> u64 {
        self.attribute_lists.get(list).map_or(0, |id| id + 1)
    }

    fn add_call(&mut self, cx: &Context, site: CallSite) {
        if !self.calls.contains_key(&site) {
            let info = cx.call_info(site);
            self.add_type(cx, info.function_type);
            self.add_attributes(cx, &info.attrs);
            self.bundle_tags.extend(info.bundles.iter().map(|bundle| bundle.tag));
            self.calls.insert(site, (self.attributes_id(&info.attrs), self.types.id(&info.function_type)));
        }
    }

    fn add_global(&mut self, cx: &Context, id: GlobalId) {
        let global = cx.global(id);
        self.add_type(cx, global.value_type);
        self.add_type(cx, Type::ptr(global.address_space));
        self.add_attributes(cx, &attributes_of(cx, id));
        global.operands().for_each(|constant| self.add_constant(cx, constant));
    }

    fn add_constant(&mut self, cx: &Context, root: Const) {
        let known = self.constants.items.len();
        post_order(cx, root, &mut self.constants, |constant| cx.as_global(constant).is_some());
        for index in known..self.constants.items.len() {
            types_in(cx, self.constants.items[index]).for_each(|ty| self.add_type(cx, ty));
        }
    }

    #[inline]
    pub fn type_id(&self, ty: Type) -> u64 {
        common_id(ty).unwrap_or_else(|| self.types.id(&ty))
    }

    /// Most attachments are of the first few kinds.
    #[inline]
    pub fn kind_id(&self, kind: MdKind) -> u64 {
        let early = self.kinds.items.iter().take(2).position(|&known| known == kind);
        early.map_or_else(|| self.kinds.id(&kind), |id| id as u64)
    }

    #[inline]
    pub fn global_id(&self, id: GlobalId) -> u64 {
        let number = self.global_ids[id.index()];
        assert_ne!(number, u32::MAX, "a global that is not in the module is referred to");
        number.into()
    }

    /// The value id of a global, or of a constant in the module's table.
    #[inline]
    pub fn constant_id(&self, cx: &Context, constant: Const) -> Option<u64> {
        match cx.as_global(constant) {
            Some(id) => Some(self.global_id(id)),
            None => Some(self.global_count + self.constants.get(&constant)?),
        }
    }

    /// The id of a function's first argument.
    pub fn value_count(&self) -> u64 {
        self.global_count + self.constants.items.len() as u64
    }
}
