//! What a rule that reads or writes single lanes must be like, for a proof about one lane to hold of whole vectors.

use sloyd_ir::Opcode;

use super::Lowering;
use crate::error::{Outcome, mistake};
use crate::{NodeId, NodeKind, Op};

impl Lowering<'_, '_> {
    pub(super) fn instruction(&self, node: NodeId) -> Option<(Op, &[NodeId])> {
        match &self.kinds[node.index()] {
            NodeKind::Match { op, operands, .. } | NodeKind::Build { op, operands, .. } => Some((*op, operands)),
            _ => None,
        }
    }

    /// Sorts the values of such a rule into two shapes: vectors, all of one length, and scalars.
    pub(super) fn settle_lanes(&mut self) -> Outcome<()> {
        let is_value = |node: &NodeId| !self.kinds[node.index()].is_constant();
        let (mut vectors, mut scalars, mut first) = (Vec::new(), Vec::new(), None);
        for node in self.ids() {
            let Some((op, operands)) = self.instruction(node).filter(|(op, _)| op.names_lane()) else { continue };
            let is_extraction = op == Op::Inst(Opcode::ExtractElement);
            if is_extraction && !is_value(&operands[0]) {
                return mistake(self.offsets[node.index()], "a lane can only be extracted from a value");
            }
            first.get_or_insert(node);
            if is_extraction { &mut scalars } else { &mut vectors }.push(node);
            vectors.extend(operands[..1].iter().copied().filter(is_value));
            scalars.extend(operands[1..].iter().copied().filter(is_value));
        }
        let Some(first) = first else { return Ok(()) };
        let at = self.offsets[first.index()];
        if matches!(self.kinds[first.index()], NodeKind::Build { .. }) {
            return mistake(at, "a result can only name lanes if the pattern does");
        }
        for shape in [&vectors, &scalars] {
            shape.iter().for_each(|node| _ = self.shapes.join(shape[0].index(), node.index()));
        }
        let [vector, scalar] = [vectors, scalars].map(|shape| shape.first().map(|node| self.shapes.find(node.index())));
        if vector == scalar {
            return mistake(at, "this rule takes one value for both a vector and a scalar");
        }
        for node in self.ids().filter(|node| !self.kinds[node.index()].is_constant()) {
            let at = self.offsets[node.index()];
            if ![vector, scalar].contains(&Some(self.shapes.find(node.index()))) {
                return mistake(at, "in a rule that names lanes, this must be known to be a vector or a scalar");
            }
            // A division is undefined if any lane is, and the proof sees only one.
            if self.instruction(node).is_some_and(|(op, _)| op.opcode().is_int_division()) {
                return mistake(at, "a rule that names lanes cannot divide");
            }
        }
        Ok(())
    }
}
