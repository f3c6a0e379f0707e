//! The metadata of a callee as it must be in one inlined copy: locations lie inside the call's, and whatever has an
//! identity for one run of the callee gets a new one.

use rustc_hash::FxHashMap;
use sloyd_ir::{Context, Function, Inst, Md, MdKind, Node, NodeKind};

/// The fields of a `DILocation`.
const SCOPE: usize = 2;
const INLINED_AT: usize = 3;

pub struct Translation<'c> {
    callee: Function<'c>,
    /// The call's location. It is null only where the caller has no debug information.
    call: Md,
    /// A distinct copy of that, since two calls may be at one place.
    site: Md,
    copies: FxHashMap<Md, Md>,
}

impl<'c> Translation<'c> {
    pub fn new(caller: Function<'_>, call: Inst, callee: Function<'c>) -> Self {
        let cx = callee.cx;
        let nowhere = |subprogram| cx.add_node(Node::new(NodeKind::Location, false, &[Md::NULL, Md::NULL, subprogram]));
        let call = caller
            .global()
            .attachment(MdKind::DBG)
            .map_or(Md::NULL, |own| caller.location(call).non_null().unwrap_or_else(|| nowhere(own)));
        let site = match cx.node(call) {
            Some(node) if callee.has_locations() => cx.add_node(Node::new(NodeKind::Location, true, node.fields())),
            _ => Md::NULL,
        };
        Self { callee, call, site, copies: FxHashMap::default() }
    }

    fn cx(&self) -> &'c Context {
        self.callee.cx
    }

    pub fn location_of(&mut self, inst: Inst) -> Md {
        let own = self.callee.location(inst);
        // A call that could be inlined in its turn must have a location.
        let needs_one = self.callee.global().attachment(MdKind::DBG).is_none() || self.callee[inst].opcode.is_call();
        if own.is_null() && needs_one { self.call } else { self.location(own) }
    }

    pub fn location(&mut self, location: Md) -> Md {
        let cx = self.cx();
        if self.site.is_null() {
            return Md::NULL;
        }
        let outward = std::iter::successors(location.non_null(), |&inner| cx.node(inner)?.field(INLINED_AT).non_null());
        let chain: smallvec::SmallVec<[Md; 8]> = outward.take_while(|link| !self.copies.contains_key(link)).collect();
        for &link in chain.iter().rev() {
            let node = cx.node(link).expect("a location");
            let outer = node.field(INLINED_AT).non_null().map_or(self.site, |outer| self.copies[&outer]);
            debug_assert!(!node.field(SCOPE).is_null());
            self.copies.insert(link, cx.add_node(node.with_field(INLINED_AT, outer)));
        }
        self.copies.get(&location).copied().unwrap_or(Md::NULL)
    }

    /// Null for one that the copy must do without.
    pub fn attachment(&mut self, kind: MdKind, node: Md) -> Md {
        match kind {
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS => self.scopes(node),
            MdKind::LOOP => self.renewed(node, |translation, field| match translation.cx().node_kind(field) {
                Some(NodeKind::Location) => translation.location(field).non_null(),
                _ => Some(field),
            }),
            MdKind::ASSIGN_ID if !self.site.is_null() => self.renewed(node, |_, field| Some(field)),
            MdKind::ASSIGN_ID
            | MdKind::ACCESS_GROUP
            | MdKind::PARALLEL_LOOP_ACCESS
            | MdKind::MEMPROF
            | MdKind::CALLSITE => Md::NULL,
            _ => node,
        }
    }

    /// An argument of an intrinsic, which may be a list of scopes.
    pub fn operand(&mut self, md: Md) -> Md {
        let cx = self.cx();
        let is_scope = |&scope: &Md| matches!(*cx.md_fields(scope), [_, domain, ..] if cx.node_kind(domain) == Some(NodeKind::Tuple));
        if cx.node_kind(md) == Some(NodeKind::Tuple)
            && !cx.md_fields(md).is_empty()
            && cx.md_fields(md).iter().all(is_scope)
        {
            self.scopes(md)
        } else {
            md
        }
    }

    /// What does not alias within one run of the callee may alias across two.
    fn scopes(&mut self, list: Md) -> Md {
        let scopes: Vec<Md> = self.cx().md_fields(list).iter().map(|&scope| self.scope(scope)).collect();
        self.cx().tuple(&scopes)
    }

    pub fn scope(&mut self, scope: Md) -> Md {
        // Its fields are its domain, and maybe a name, which is no node.
        self.renewed(scope, |translation, field| Some(translation.renewed(field, |_, name| Some(name))))
    }

    /// The one distinct copy of a node. A first field, which gives it its identity, is the copy itself.
    fn renewed(&mut self, original: Md, mut translate: impl FnMut(&mut Self, Md) -> Option<Md>) -> Md {
        let Some(node) = self.cx().node(original) else { return original };
        if let Some(&copy) = self.copies.get(&original) {
            return copy;
        }
        let copy = match node.fields().split_first() {
            Some((_, rest)) => {
                let rest: Vec<Md> = rest.iter().filter_map(|&field| translate(self, field)).collect();
                self.cx().self_referential_tuple(&rest)
            }
            None => self.cx().add_node(Node::new(node.kind, true, &[])),
        };
        self.copies.insert(original, copy);
        copy
    }
}
