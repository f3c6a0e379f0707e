//! The call graph, and its SCCs by Tarjan's algorithm.
//!
//! It has an edge for every way in which optimizing a function may leave it with a direct call: a call, an address that
//! is taken, and an address in a constant that the function can load from, such as a vtable. So whatever becomes of a
//! function's body, its callees are in its own SCC or an earlier one. The one exception is a
//! [function of the C library](CallGraph::may_gain_callers).

use sloyd_ir::{AttrKind, Context, GlobalId, GlobalKind, Holder, Inst, Module, Reference, References, Sccs};
use sloyd_semantics::Math;
use sloyd_target::LibFunc;

/// It describes the module as it was when it was built.
pub struct CallGraph {
    pub references: References,
    /// By global id: the direct calls, each with its caller, and whether there is no other use.
    callers: Vec<(Vec<(GlobalId, Inst)>, bool)>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let references = References::of_globals(module);
        let mut callers = vec![(Vec::new(), false); module.cx.global_slots()];
        for callee in module.functions() {
            let as_call = |&(holder, position): &Reference| {
                let Holder::Inst(caller, inst) = holder else { return None };
                let function = module.function(caller)?;
                let is_callee = position + 1 == function.operands(inst).len();
                if is_callee && function.call(inst)?.direct_callee() == Some(callee.id) {
                    Some((caller, inst))
                } else {
                    None
                }
            };
            let uses = references.of(module.cx.address_of(callee.id));
            let calls: Vec<_> = uses.iter().filter_map(as_call).collect();
            let is_only_called = calls.len() == uses.len();
            callers[callee.id.index()] = (calls, is_only_called);
        }
        Self { references, callers }
    }

    /// The direct calls of a function with a body, each with its caller.
    pub fn calls_of(&self, id: GlobalId) -> &[(GlobalId, Inst)] {
        self.callers.get(id.index()).map_or(&[], |(calls, _)| calls)
    }

    /// Whether the module does nothing else with a function's address.
    pub fn is_only_called(&self, id: GlobalId) -> bool {
        self.callers.get(id.index()).is_some_and(|&(_, is_only_called)| is_only_called)
    }

    /// The globals that a function may come to call, or load its callees from, with repeats.
    pub fn successors(&self, cx: &Context, id: GlobalId) -> &[GlobalId] {
        match &cx.global(id).kind {
            GlobalKind::Variable(variable) if !variable.constant => &[],
            _ => self.references.named_by(id),
        }
    }

    /// The SCCs of the functions and of the globals that they lead to, by global id, callees first.
    pub fn sccs(&self, module: &Module) -> Sccs {
        let successors =
            |node: usize| self.successors(&module.cx, GlobalId::from_index(node)).iter().map(|id| id.index());
        Sccs::new(module.cx.global_slots(), module.functions().map(|function| function.id.index()), successors)
    }

    /// Whether a pass may make a call of this function where nothing led to it, as it does for those of the C library.
    pub fn may_gain_callers(cx: &Context, id: GlobalId) -> bool {
        const LONGEST_MATH_NAME: usize = 16;
        let name = cx.global_name(id);
        let is_math =
            |name: &str| Math::from_name(name).or_else(|| Math::from_name(name.strip_suffix(['f', 'l'])?)).is_some();
        LibFunc::of(cx, id).is_some() || name.len() <= LONGEST_MATH_NAME && str::from_utf8(name).is_ok_and(is_math)
    }

    /// The functions of one SCC in an order to finish them in: a depth-first postorder, so that only back edges lead to
    /// a later one. No call of an `alwaysinline` function is such an edge, unless it closes a cycle of those alone.
    pub fn order_within(&self, module: &Module, sccs: &Sccs, component: usize) -> Vec<GlobalId> {
        let members = sccs.members(component).map(GlobalId::from_index);
        let functions: Vec<GlobalId> = members.filter(|&id| module.body(id).is_some()).collect();
        if functions.len() <= 1 {
            return functions;
        }
        let is_member = |id: GlobalId| sccs.component_of(id.index()) == Some(component) && module.body(id).is_some();
        let is_mandatory =
            |id: GlobalId| module.function(id).is_some_and(|callee| callee.has_attr(AttrKind::AlwaysInline));
        let by_calls = self.postorder(&functions, |id| is_member(id) && !self.calls_of(id).is_empty());
        self.postorder(&by_calls, |id| is_member(id) && is_mandatory(id))
    }

    /// The functions that the roots lead to by way of those that `follows` accepts, and the roots, in postorder.
    fn postorder(&self, roots: &[GlobalId], follows: impl Fn(GlobalId) -> bool) -> Vec<GlobalId> {
        let mut order = Vec::with_capacity(roots.len());
        let mut seen = rustc_hash::FxHashSet::default();
        let mut path = Vec::new();
        for &root in roots {
            if seen.insert(root) {
                path.push((root, self.references.named_by(root).iter()));
            }
            while let Some((id, callees)) = path.last_mut() {
                match callees.find(|&&callee| follows(callee) && seen.insert(callee)) {
                    Some(&callee) => path.push((callee, self.references.named_by(callee).iter())),
                    None => {
                        order.push(*id);
                        path.pop();
                    }
                }
            }
        }
        order
    }
}
