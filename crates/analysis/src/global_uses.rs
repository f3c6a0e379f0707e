//! Who refers to each global, and how. It holds until the module changes.
//!
//! Unlike [`sloyd_ir::References`], which indexes every constant, it looks through constants and is made in parallel.

use rayon::prelude::*;
use sloyd_ir::{Function, GlobalId, Inst, Module};

#[derive(Clone, Default)]
struct Referrers {
    /// Direct calls, with the type that the function has.
    calls: Vec<(GlobalId, Inst)>,
    /// Other instructions, each with the position of the operand that names the global.
    others: Vec<(GlobalId, Inst, usize)>,
    /// Whether an initializer, an alias or a function's header names it.
    in_headers: bool,
}

pub struct GlobalUses {
    referrers: Vec<Referrers>,
    /// For each global, those that its header and its body name, with repeats.
    named: Vec<Vec<GlobalId>>,
}

/// Each global that a function's instructions name, with the instruction, and the operand's position unless it is the
/// callee of a direct call.
fn mentions(function: Function<'_>) -> Vec<(GlobalId, Inst, Option<u32>)> {
    let (cx, mut found) = (function.cx, Vec::new());
    function.prefetch();
    for block in function.blocks() {
        for inst in function.insts(block) {
            let operands = function.operands(inst);
            for (constant, index) in
                operands.iter().zip(0..).filter_map(|(value, index)| Some((value.as_const()?, index)))
            {
                if let Some(id) = cx.as_global(constant) {
                    let is_callee = index as usize + 1 == operands.len()
                        && function.call(inst).is_some_and(|call| call.direct_callee() == Some(id));
                    found.push((id, inst, (!is_callee).then_some(index)));
                } else if !constant.is_inline() {
                    found.extend(cx.globals_in(constant).map(|id| (id, inst, Some(index))));
                }
            }
        }
    }
    found
}

impl GlobalUses {
    pub fn new(module: &Module) -> Self {
        let (cx, functions): (_, Vec<Function<'_>>) = (&module.cx, module.functions().collect());
        let mut references = Self {
            referrers: vec![Referrers::default(); cx.global_slots()],
            named: vec![Vec::new(); cx.global_slots()],
        };
        let found: Vec<_> = functions.par_iter().with_min_len(16).map(|&function| mentions(function)).collect();
        for (function, found) in functions.into_iter().zip(found) {
            references.named[function.id.index()] = found.iter().map(|&(id, ..)| id).collect();
            for (id, inst, index) in found {
                let referrers = &mut references.referrers[id.index()];
                match index {
                    None => referrers.calls.push((function.id, inst)),
                    Some(index) => referrers.others.push((function.id, inst, index as usize)),
                }
            }
        }
        for &holder in cx.globals() {
            for id in cx.global(holder).operands().flat_map(|operand| cx.globals_in(operand)) {
                references.referrers[id.index()].in_headers = true;
                references.named[holder.index()].push(id);
            }
        }
        references
    }

    pub fn calls(&self, id: GlobalId) -> &[(GlobalId, Inst)] {
        self.referrers.get(id.index()).map_or(&[], |referrers| &referrers.calls)
    }

    pub fn is_only_called(&self, id: GlobalId) -> bool {
        self.referrers.get(id.index()).is_some_and(|referrers| referrers.others.is_empty() && !referrers.in_headers)
    }

    /// The operands that name a variable, unless something other than an instruction does too.
    pub fn operands(&self, id: GlobalId) -> Option<&[(GlobalId, Inst, usize)]> {
        Some(&self.referrers[id.index()])
            .filter(|referrers| !referrers.in_headers)
            .map(|referrers| &referrers.others[..])
    }

    pub fn named_by(&self, id: GlobalId) -> &[GlobalId] {
        &self.named[id.index()]
    }
}
