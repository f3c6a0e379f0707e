//! The order in which functions are finished: callees before callers, and many at once.

use sloyd_ir::{GlobalId, Module};

use crate::module::References;

/// The functions with bodies, in waves. Each function refers only to those of earlier waves, but for one edge of each
/// cycle. The waves depend on the module alone, so the result does not depend on the threads that share a wave.
pub(crate) fn waves(module: &Module, references: &References) -> Vec<Vec<GlobalId>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Pending,
        Open,
        Wave(usize),
    }
    let mut visits = vec![Visit::Pending; module.cx.global_slots()];
    let mut waves: Vec<Vec<GlobalId>> = Vec::new();
    for root in module.functions().map(|function| function.id) {
        let mut pending = vec![(root, false)];
        while let Some((id, has_callees_placed)) = pending.pop() {
            let callees = references.named_by(id).iter().copied().filter(|&callee| module.body(callee).is_some());
            if has_callees_placed {
                let after =
                    |callee: GlobalId| if let Visit::Wave(wave) = visits[callee.index()] { wave + 1 } else { 0 };
                let wave = callees.map(after).max().unwrap_or(0);
                visits[id.index()] = Visit::Wave(wave);
                waves.resize_with(waves.len().max(wave + 1), Vec::new);
                waves[wave].push(id);
            } else if visits[id.index()] == Visit::Pending {
                visits[id.index()] = Visit::Open;
                pending.push((id, true));
                pending.extend(
                    callees.filter(|callee| visits[callee.index()] == Visit::Pending).map(|callee| (callee, false)),
                );
            }
        }
    }
    waves
}
