//! The tree of a function's lexical blocks and inlined calls, each with its ranges of code and its variables.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Context, Md, NodeKind};

use super::expression::Bytecode;
use super::fields::{Fields, SourceLocation, real_scope};
use super::rows::Span;

pub struct Scope {
    /// A subprogram or a lexical block.
    pub node: Md,
    /// The call whose inlined code this is, if any.
    pub inlined_at: Md,
    pub parent: usize,
    /// In order, and apart from each other.
    pub ranges: Vec<Range<u32>>,
    /// Parameters come first, in order.
    pub locals: Vec<Local>,
}

/// A variable or a label.
pub struct Local {
    pub node: Md,
    pub location: LocalLocation,
}

pub enum LocalLocation {
    Unavailable,
    /// It holds throughout the scope.
    Fixed(Bytecode),
    List(Vec<(Range<u32>, Bytecode)>),
    Label(u32),
}

pub struct ScopeTree<'a> {
    cx: &'a Context,
    pub scopes: Vec<Scope>,
    /// By node and `inlined_at`.
    indices: FxHashMap<(Md, Md), usize>,
}

impl<'a> ScopeTree<'a> {
    pub fn new(cx: &'a Context, subprogram: Md, spans: &[Span]) -> Self {
        let mut tree = Self { cx, scopes: Vec::new(), indices: FxHashMap::default() };
        tree.push((subprogram, Md::NULL), 0);
        let scope_of = |span: &Span| SourceLocation::of(cx, span.location).map(|at| (at.scope, at.inlined_at));
        for run in spans.chunk_by(|first, second| scope_of(first) == scope_of(second)) {
            let index = scope_of(&run[0]).map_or(0, |(scope, inlined_at)| tree.find_or_add(scope, inlined_at));
            tree.extend(index, run[0].range.start..run[run.len() - 1].range.end);
        }
        tree
    }

    fn push(&mut self, (node, inlined_at): (Md, Md), parent: usize) -> usize {
        self.scopes.push(Scope { node, inlined_at, parent, ranges: Vec::new(), locals: Vec::new() });
        self.indices.insert((node, inlined_at), self.scopes.len() - 1);
        self.scopes.len() - 1
    }

    /// None if the scope has no code.
    pub fn find(&self, scope: Md, inlined_at: Md) -> Option<usize> {
        self.indices.get(&(real_scope(self.cx, scope), inlined_at)).copied()
    }

    fn find_or_add(&mut self, mut scope: Md, mut inlined_at: Md) -> usize {
        let cx = self.cx;
        let mut missing = Vec::new();
        let mut parent = 0;
        // No chain is longer than that unless it is a cycle.
        while missing.len() <= cx.node_count() {
            if let Some(index) = self.find(scope, inlined_at) {
                parent = index;
                break;
            }
            scope = real_scope(cx, scope);
            let fields = Fields::of(cx, scope);
            if fields.is(NodeKind::LexicalBlock) {
                missing.push((scope, inlined_at));
                scope = fields.get("scope");
            } else if let (true, Some(call)) = (fields.is(NodeKind::Subprogram), SourceLocation::of(cx, inlined_at)) {
                missing.push((scope, inlined_at));
                (scope, inlined_at) = (call.scope, call.inlined_at);
            } else {
                break;
            }
        }
        missing.into_iter().rev().fold(parent, |parent, key| self.push(key, parent))
    }

    fn extend(&mut self, mut index: usize, range: Range<u32>) {
        loop {
            let scope = &mut self.scopes[index];
            match scope.ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => scope.ranges.push(range.clone()),
            }
            if index == 0 {
                return;
            }
            index = scope.parent;
        }
    }

    /// Adds the variables that have been optimized out. An inlined call needs only its parameters, to keep their order:
    /// a debugger finds the rest in the abstract instance.
    pub fn add_retained_variables(&mut self) {
        let cx = self.cx;
        let keys =
            |scope: &'_ Scope| scope.locals.iter().map(|local| (local.node, scope.inlined_at)).collect::<Vec<_>>();
        let mut known: FxHashSet<(Md, Md)> = self.scopes.iter().flat_map(keys).collect();
        for index in 0..self.scopes.len() {
            let Scope { node, inlined_at, .. } = self.scopes[index];
            for &retained in Fields::of(cx, node).list("retainedNodes") {
                let variable = Fields::of(cx, retained);
                if variable.is(NodeKind::LocalVariable)
                    && (index == 0 || variable.number("arg") != 0)
                    && known.insert((retained, inlined_at))
                    && let Some(home) = self.find(variable.get("scope"), inlined_at)
                {
                    self.scopes[home].locals.push(Local { node: retained, location: LocalLocation::Unavailable });
                }
            }
        }
    }

    pub fn finish(mut self) -> Vec<Scope> {
        for scope in &mut self.scopes {
            scope.locals.sort_by_cached_key(|local| order_of_local(self.cx, local.node));
        }
        self.scopes
    }
}

/// Parameters by their position, and then the rest by their line.
pub fn order_of_local(cx: &Context, local: Md) -> (u64, u64) {
    let fields = Fields::of(cx, local);
    (fields.number("arg").wrapping_sub(1), fields.number("line"))
}
