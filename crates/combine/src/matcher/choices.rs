//! The choices that a matched float instruction makes, which its other users see too.

use sloyd_analysis::Inspect;
use sloyd_ir::Opcode::{FAdd, FDiv, FMul, FRem, FSub, FpExt, FpTrunc};
use sloyd_ir::{Flags, FloatClass, Value};
use sloyd_rules::{NodeId, NodeKind};

use super::Match;

impl Match<'_, '_> {
    /// Arithmetic may or may not pass a NaN's payload on, and `nsz` may or may not change a zero's sign. A result that
    /// goes around such an instruction could then disagree with what its other users saw. The proof, in which no
    /// instruction has other users, cannot tell.
    pub(super) fn bypasses_shared_choice(&self) -> bool {
        let case = self.case;
        let function = self.facts.function;
        if !self.types[case.type_of(case.root).index()].is_float() || case.node(case.result).kind.is_constant() {
            return false;
        }
        let is_kept = |value: Value| {
            let is_it = |id: NodeId| {
                matches!(case.node(id).kind, NodeKind::Input | NodeKind::Match { .. })
                    && self.values[id.index()] == value
            };
            let uses = |id: NodeId| matches!(case.node(id).kind, NodeKind::Build { operands, .. } if operands.iter().copied().any(is_it));
            is_it(case.result) || case.ids().any(uses)
        };
        let is_bypassed = |id: NodeId| {
            let (NodeKind::Match { op, .. }, value) = (case.node(id).kind, self.values[id.index()]) else {
                return false;
            };
            let mut open = FloatClass::empty();
            let is_arithmetic = matches!(op.opcode(), FAdd | FSub | FMul | FDiv | FRem | FpExt | FpTrunc);
            open.set(FloatClass::NAN, is_arithmetic && !self.root.flags.contains(Flags::NNAN));
            let has_nsz = function.cx.scalar_type(function.type_of(value)).is_float()
                && function.flags(value).contains(Flags::NSZ);
            open.set(FloatClass::ZERO, has_nsz && !self.root.flags.contains(Flags::NSZ));
            !open.is_empty()
                && !function.has_one_use(value)
                && !is_kept(value)
                && !self.facts.known_float(value).never(open)
        };
        case.ids().filter(|&id| id != case.root).any(is_bypassed)
    }
}
