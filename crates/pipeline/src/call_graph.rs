//! The order in which functions are finished: callees before callers, and many at once.

use sloyd_analysis::GlobalUses;
use sloyd_ir::{GlobalId, Module};

/// The functions with bodies, in waves. Each function refers only to those of earlier waves, but for one edge of each
/// cycle. The waves depend on the module alone, so the result does not depend on the threads that share a wave.
pub(crate) fn waves(module: &Module, references: &GlobalUses) -> Vec<Vec<GlobalId>> {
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
    balance(module, references, &mut waves);
    waves
}

/// A wave is level once it has work for this many threads while one is on its largest function. It is a constant,
/// since the waves must be the same on every machine.
const WIDTH: usize = 3;
/// How far ahead a function looks for a wave with room.
const MAX_DELAY: usize = 256;

/// Puts off functions that their callers do not need yet, from waves with plenty of work to those with little.
fn balance(module: &Module, references: &GlobalUses, waves: &mut [Vec<GlobalId>]) {
    let slots = module.cx.global_slots();
    let (mut wave_of, mut work) = (vec![usize::MAX; slots], vec![0; slots]);
    let (mut totals, mut largest) = (vec![0; waves.len()], vec![0; waves.len()]);
    for (wave, ids) in waves.iter().enumerate() {
        for &id in ids {
            // A function that is called once is likely to become part of its caller.
            let is_merged = |&&callee: &&GlobalId| {
                wave_of[callee.index()] < wave
                    && references.is_only_called(callee)
                    && references.calls(callee).len() == 1
            };
            let merged: usize =
                references.named_by(id).iter().filter(is_merged).map(|callee| work[callee.index()]).sum();
            let own = module.body(id).map_or(0, |body| body.inst_slots()) + merged;
            (wave_of[id.index()], work[id.index()]) = (wave, own);
            (totals[wave], largest[wave]) = (totals[wave] + own, largest[wave].max(own));
        }
    }
    let mut deadline = vec![waves.len(); slots];
    for wave in (0..waves.len()).rev() {
        for id in std::mem::take(&mut waves[wave]) {
            let own = work[id.index()];
            let room = |wave: usize| (WIDTH * largest[wave]) as i64 - totals[wave] as i64;
            let later = (wave + 1..deadline[id.index()].min(wave + MAX_DELAY)).filter(|&later| own <= largest[later]);
            let roomiest = later.max_by_key(|&later| room(later));
            let chosen =
                roomiest.filter(|&later| room(later) > 0 && room(later) - own as i64 > room(wave)).unwrap_or(wave);
            totals[wave] -= own;
            totals[chosen] += own;
            waves[chosen].push(id);
            for callee in references.named_by(id).iter().filter(|callee| wave_of[callee.index()] < wave) {
                deadline[callee.index()] = deadline[callee.index()].min(chosen);
            }
        }
    }
}
