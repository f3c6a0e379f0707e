//! A phi that takes only one value.

use sloyd_ir::{Inst, Value};

use super::Simplifier;

/// `phi [x, a], [x, b], [undef, c]` is `x`.
pub fn common_incoming(simplifier: Simplifier<'_, '_>, phi: Inst) -> Option<Value> {
    let facts = simplifier.facts;
    let function = simplifier.facts.function;
    let mut common = None;
    let mut has_undef = false;
    let mut has_poison = false;
    for &value in function.operands(phi).iter().filter(|&&value| value != phi) {
        match value.as_const().filter(|&constant| function.cx.is_undef_or_poison(constant)) {
            Some(constant) if function.cx.is_poison(constant) => has_poison = true,
            Some(_) => has_undef = true,
            None if *common.get_or_insert(value) != value => return None,
            None => {}
        }
    }
    let Some(common) = common else {
        return Some(
            if has_undef { function.cx.undef(function[phi].ty) } else { function.cx.poison(function[phi].ty) }.into(),
        );
    };
    let is_available = || simplifier.is_available_at_phi(common, phi);
    if (has_undef || has_poison) && (!is_available() || has_undef && !facts.is_not_poison(common)) {
        return None;
    }
    Some(common)
}

impl Simplifier<'_, '_> {
    /// Whether `value` is computed before the block of `phi` is entered.
    pub fn is_available_at_phi(self, value: Value, phi: Inst) -> bool {
        let function = self.facts.function;
        value.as_inst().is_none_or(|inst| {
            function.block_of(inst) != function.block_of(phi)
                && match self.facts.knows_flow() {
                    true => self.facts.dominators().value_dominates(&function, value, phi),
                    false => function.block_of(inst) == function.entry() && !function[inst].opcode.is_terminator(),
                }
        })
    }
}
