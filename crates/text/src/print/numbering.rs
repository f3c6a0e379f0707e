//! The numbers and the order of structs, unnamed globals, attribute groups and metadata: that of first mention.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{
    Attr, AttrList, AttrSet, Const, Context, Detail, Function, GlobalId, Inst, Md, MdKind, Module, MostlyDistinct,
    NodeKind, Tracked, Type, Value, ValueKind, batches, both, map_tasks,
};
use smallvec::SmallVec;

use crate::BATCH_BYTES;

#[derive(Default)]
pub(super) struct Numbering {
    pub structs: Vec<Type>,
    pub struct_numbers: FxHashMap<Type, u32>,
    pub global_numbers: FxHashMap<GlobalId, u32>,
    pub groups: Vec<AttrSet>,
    pub group_numbers: FxHashMap<AttrSet, u32>,
    pub nodes: Vec<Md>,
    /// By node index: one more than its number, or 0.
    node_numbers: Vec<u32>,
}

/// Visits an instruction's attachments in printing order.
#[inline]
pub(super) fn each_attachment(function: Function<'_>, inst: Inst, mut visit: impl FnMut(MdKind, Md)) {
    let mut unsorted = function.attachments(inst);
    let Some(first) = unsorted.next() else { return };
    let Some(second) = unsorted.next() else { return visit(first.0, first.1) };
    let mut all: SmallVec<[_; 8]> = [first, second].into_iter().chain(unsorted).collect();
    all.sort_by_key(|&(kind, _)| function.cx.md_kind_order(kind));
    all.into_iter().for_each(|(kind, node)| visit(kind, node));
}

pub(super) fn global_attachments(cx: &Context, id: GlobalId) -> Vec<(MdKind, Md)> {
    let mut all = cx.global(id).attachments.clone();
    all.sort_by_key(|&(kind, _)| cx.md_kind_order(kind));
    all
}

/// What a run of globals mentions, in order. Repeats are left out where that is cheap.
#[derive(Default)]
struct Mentions {
    types: Vec<Type>,
    call_groups: Vec<AttrSet>,
    nodes: MostlyDistinct,
    seen_types: FxHashSet<Type>,
    seen_constants: FxHashSet<Const>,
    seen_calls: FxHashSet<sloyd_ir::CallSite>,
}

impl Mentions {
    #[inline]
    fn ty(&mut self, ty: Type) {
        if !ty.is_primitive() && self.seen_types.insert(ty) {
            self.types.push(ty);
        }
    }

    #[inline]
    fn constant(&mut self, cx: &Context, constant: Const) {
        if constant.is_inline() {
            return;
        }
        let mut stack: SmallVec<[Const; 8]> = smallvec::smallvec![constant];
        while let Some(constant) = stack.pop() {
            let operands = cx.const_operands(constant);
            self.ty(cx.const_type(constant));
            if !operands.is_empty() && self.seen_constants.insert(constant) {
                cx.as_expr(constant).and_then(|expr| expr.source).into_iter().for_each(|source| self.ty(source));
                stack.extend(operands.iter().rev().copied().filter(|operand| !operand.is_inline()));
            }
        }
    }

    #[inline]
    fn node(&mut self, md: Md) {
        self.nodes.add(if md.node_index().is_some() { md } else { Md::NULL });
    }

    fn attributes(&mut self, cx: &Context, attrs: &AttrList) {
        for attr in [attrs.function, attrs.result].iter().chain(attrs.params()).flat_map(|&set| cx.attrs(set)) {
            if let &Attr::Type(_, ty) = attr {
                self.ty(ty);
            }
        }
    }

    fn global(&mut self, module: &Module, id: GlobalId) {
        let (cx, global) = (&module.cx, module.cx.global(id));
        self.ty(global.value_type);
        global.as_function().into_iter().for_each(|header| self.attributes(cx, &header.attrs));
        global.operands().for_each(|operand| self.constant(cx, operand));
        global_attachments(cx, id).into_iter().for_each(|(_, node)| self.node(node));
        if let Some(function) = module.function(id) {
            function.prefetch();
            function.all_insts().for_each(|inst| self.instruction(function, inst));
        }
    }

    fn tracked(&mut self, function: Function<'_>, tracked: Tracked) {
        if let Tracked::Md(md) = tracked {
            self.node(md);
        }
        function.tracked_values(tracked).iter().for_each(|&value| self.value(function, value));
    }

    #[inline]
    fn value(&mut self, function: Function<'_>, value: Value) {
        match value.kind() {
            ValueKind::Const(constant) => self.constant(function.cx, constant),
            ValueKind::Meta(operand) => self.tracked(function, function.meta_operand(operand)),
            _ => {}
        }
    }

    #[inline]
    fn instruction(&mut self, function: Function<'_>, inst: Inst) {
        for record in function.records(inst).map(|record| function.record(record)) {
            self.tracked(function, record.value);
            self.node(record.variable);
            self.node(record.assign_id);
            self.tracked(function, record.address);
            self.node(record.location);
        }
        self.ty(function[inst].ty);
        function.operands(inst).iter().for_each(|&operand| self.value(function, operand));
        match function[inst].detail {
            Detail::Gep(ty) | Detail::Alloca(ty, _) => self.ty(ty),
            Detail::Call(site) if self.seen_calls.insert(site) => {
                let attrs = &function.cx.call_info(site).attrs;
                self.attributes(function.cx, attrs);
                self.call_groups.push(attrs.function);
            }
            _ => {}
        }
        self.node(function.location(inst));
        each_attachment(function, inst, |_, node| self.node(node));
    }
}

impl Numbering {
    /// `by_kind` holds the variables, aliases, ifuncs and functions.
    pub fn new(module: &Module, by_kind: &[Vec<GlobalId>; 4]) -> Self {
        let cx = &module.cx;
        let search = |ids: &[GlobalId]| {
            let mut mentions = Mentions::default();
            ids.iter().for_each(|&id| mentions.global(module, id));
            mentions
        };
        let (data, functions) = (by_kind[..3].concat(), &by_kind[3]);
        let runs = batches(functions.iter().map(|&id| super::weight(module, id) / 4), BATCH_BYTES);
        let runs: Vec<&[GlobalId]> = runs.into_iter().map(|run| &functions[run]).collect();
        // What variables and named metadata lead to comes first, so it is numbered while the functions are searched.
        let number_first = || {
            let (mut numbering, mut in_metadata) = (Self::default(), Mentions::default());
            (numbering.node_numbers, numbering.nodes) = (vec![0; cx.node_count()], Vec::with_capacity(cx.node_count()));
            let (of_data, named) = (search(&data), cx.named_metadata.iter().flat_map(|(_, nodes)| nodes));
            numbering.number_nodes(cx, of_data.nodes.items.iter().chain(named), &mut in_metadata);
            (numbering, of_data, in_metadata)
        };
        let ((mut numbering, of_data, mut in_metadata), mentions) =
            both(runs.len() > 1, number_first, || map_tasks(runs, search));

        let unnamed = data.iter().chain(functions).filter(|&&id| cx.global(id).name.is_none());
        numbering.global_numbers = unnamed.copied().zip(0..).collect();

        let of_variables = by_kind[0].iter().filter_map(|&id| Some(cx.global(id).as_variable()?.attrs));
        let of_functions = functions.iter().filter_map(|&id| Some(cx.global(id).as_function()?.attrs.function));
        for set in of_variables.chain(of_functions).chain(mentions.iter().flat_map(|run| &run.call_groups).copied()) {
            if !set.is_empty() && !numbering.group_numbers.contains_key(&set) {
                numbering.group_numbers.insert(set, numbering.groups.len() as u32);
                numbering.groups.push(set);
            }
        }

        numbering.number_nodes(cx, mentions.iter().flat_map(|run| &run.nodes.items), &mut in_metadata);
        let all = [&of_data].into_iter().chain(&mentions).chain([&in_metadata]);
        numbering.find_structs(cx, all.flat_map(|run| &run.types).copied());
        numbering
    }

    #[inline]
    pub fn node_number(&self, node: Md) -> Option<u32> {
        self.node_numbers.get(node.node_index()?)?.checked_sub(1)
    }

    /// Numbers nodes in pre-order, and notes what their constants mention.
    fn number_nodes<'r>(&mut self, cx: &Context, roots: impl Iterator<Item = &'r Md>, mentions: &mut Mentions) {
        let mut stack = Vec::new();
        for &root in roots {
            stack.push(root);
            while let Some(md) = stack.pop() {
                md.as_const().into_iter().for_each(|constant| mentions.constant(cx, constant));
                let unseen = md.node_index().filter(|&index| self.node_numbers[index] == 0);
                let Some((index, node)) = unseen.and_then(|index| Some((index, cx.node(md)?))) else { continue };
                match node.kind {
                    NodeKind::Expression => continue,
                    NodeKind::Tuple => stack.extend(node.fields().iter().rev()),
                    NodeKind::Generic => stack.extend(cx.md_fields(node.get("operands")).iter().rev()),
                    kind => stack.extend(
                        kind.numbering_order().iter().rev().filter_map(|&field| node.field(field.into()).non_null()),
                    ),
                }
                self.nodes.push(md);
                self.node_numbers[index] = self.nodes.len() as u32;
            }
        }
    }

    fn find_structs(&mut self, cx: &Context, roots: impl Iterator<Item = Type>) {
        let (mut seen, mut stack, mut inner) = (FxHashSet::default(), Vec::new(), Vec::new());
        for root in roots {
            stack.extend(seen.insert(root).then_some(root));
            while let Some(ty) = stack.pop() {
                if let Some(structure) = cx.as_struct(ty).filter(|structure| structure.identified) {
                    self.structs.push(ty);
                    self.struct_numbers
                        .extend(structure.name.is_none().then_some((ty, self.struct_numbers.len() as u32)));
                }
                cx.for_each_subtype(ty, |subtype| inner.push(subtype));
                stack.extend(inner.drain(..).rev().filter(|&subtype| !subtype.is_primitive() && seen.insert(subtype)));
            }
        }
        self.structs.sort_by_key(|ty| !self.struct_numbers.contains_key(ty));
    }
}
