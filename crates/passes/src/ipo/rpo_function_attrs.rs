//! `rpo-function-attrs`: what callers show of their callees, top-down. A local function that is only called, and only
//! by functions that do not recurse, does not recurse either.

use sloyd_analysis::CallGraph;
use sloyd_ir::{Attr, AttrKind, GlobalId, Module};

use crate::{Report, Settings};

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let graph = CallGraph::new(module);
    let may_recurse = |module: &Module, id: GlobalId| {
        module.function(id).is_none_or(|function| !function.has_attr(AttrKind::NoRecurse))
    };
    // For each function that may be found not to, the number of its calls from those that may recurse.
    let mut doubts: Vec<Option<usize>> = vec![None; module.cx.global_slots()];
    let mut pending = Vec::new();
    for function in module.functions() {
        let id = function.id;
        if function.global().linkage.is_local() && graph.is_only_called(id) && may_recurse(module, id) {
            let count = graph.calls_of(id).iter().filter(|&&(caller, _)| may_recurse(module, caller)).count();
            doubts[id.index()] = Some(count);
            if count == 0 {
                pending.push(id);
            }
        }
    }
    while let Some(id) = pending.pop() {
        let attrs = module.function(id).expect("a definition").header().attrs.function;
        let attrs = module.cx.with_attr(attrs, Attr::Flag(AttrKind::NoRecurse));
        module.cx.global_mut(id).as_function_mut().expect("a function").attrs.function = attrs;
        report.count("rpo-function-attrs", "functions marked norecurse", 1);
        // Such a callee is named once for each call, and in no other way.
        for &callee in graph.references.named_by(id) {
            if let Some(count) = &mut doubts[callee.index()] {
                *count -= 1;
                if *count == 0 {
                    pending.push(callee);
                }
            }
        }
    }
}
