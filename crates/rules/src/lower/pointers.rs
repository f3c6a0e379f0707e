//! What a rule with a `getelementptr` must be like: all its steps are alike, and its pointers are never numbers.

use super::Lowering;
use crate::error::{Outcome, mistake};
use crate::{Measure, NodeId, NodeKind, Op, TypeClass};

impl Lowering<'_, '_> {
    /// Gives all steps one type of pointer and one type of index, which is also that of the stride.
    pub(super) fn settle_pointers(&mut self) -> Outcome<()> {
        let is_step = |lowering: &Self, node: NodeId| matches!(lowering.instruction(node), Some((Op::STEP, _)));
        let first = self.ids().find(|&node| is_step(self, node));
        if let Some(first) = first
            && matches!(self.kinds[first.index()], NodeKind::Build { .. })
        {
            return mistake(
                self.offsets[first.index()],
                "a result can only have a `getelementptr` if the pattern does",
            );
        }
        for node in self.ids() {
            let at = self.offsets[node.index()];
            let kind = self.kinds[node.index()];
            if matches!(kind, NodeKind::Measure(Measure::Stride, operands) if !is_step(self, operands[0])) {
                return mistake(at, "only a `getelementptr` has a stride");
            }
            let Some(first) = first else { continue };
            let index = self.kinds[first.index()].operands()[1];
            match kind {
                NodeKind::Measure(Measure::Stride, _) => self.same_type(at, index, node)?,
                NodeKind::Match { op, operands, .. } | NodeKind::Build { op, operands, .. } if op == Op::STEP => {
                    self.same_type(at, first, node)?;
                    self.same_type(at, index, operands[1])?;
                }
                NodeKind::Match { op, .. } | NodeKind::Build { op, .. } if op.names_lane() => {
                    return mistake(at, "a rule with a `getelementptr` cannot name lanes");
                }
                NodeKind::Known(_, operands) if self.types.get(operands[0].index()).class == TypeClass::Pointer => {
                    return mistake(at, "a condition cannot compare the pointers of a `getelementptr`");
                }
                _ => {}
            }
        }
        Ok(())
    }
}
