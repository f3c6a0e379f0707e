//! Dominance between the values and the instructions of a body.

use super::DomTree;
use crate::{Block, Body, Inst, Opcode, Use, Value};

impl DomTree {
    /// Whether every path to `block` takes the edge from `from` to `to`, of which there must be only one.
    #[inline]
    pub fn edge_dominates(&self, body: &Body, from: Block, to: Block, block: Block) -> bool {
        let mut entries = body.predecessors(to).filter(|&other| other == from || !self.dominates(to, other));
        self.dominates(to, block) && entries.next() == Some(from) && entries.next().is_none()
    }

    /// The block in which the result of an `invoke` first exists.
    fn normal_target(body: &Body, inst: Inst) -> Option<Block> {
        match (body[inst].opcode, body.operands(inst)) {
            (Opcode::Invoke, [.., normal, _, _]) => normal.as_block(),
            _ => None,
        }
    }

    /// Whether `value` is available just before `inst`.
    #[inline]
    pub fn value_dominates(&self, body: &Body, value: Value, inst: Inst) -> bool {
        let Some(definition) = value.as_inst() else { return true };
        let (home, block) = (body.block_of(definition), body.block_of(inst));
        match Self::normal_target(body, definition) {
            Some(normal) => !self.is_reachable(block) || self.edge_dominates(body, home, normal, block),
            None if home != block => self.dominates(home, block),
            None => {
                body[inst].opcode != Opcode::Phi && body.comes_before(definition, inst) || !self.is_reachable(block)
            }
        }
    }

    /// Whether `value` could be the operand at `slot`. For a phi that means: at the end of the incoming edge.
    #[inline]
    pub fn dominates_use(&self, body: &Body, value: Value, slot: Use) -> bool {
        let (Some(definition), user) = (value.as_inst(), body.user(slot)) else { return true };
        if body[user].opcode != Opcode::Phi {
            return self.value_dominates(body, value, user);
        }
        let home = body.block_of(definition);
        let from = body.use_block(slot);
        match Self::normal_target(body, definition) {
            Some(normal) if from == home && normal == body.block_of(user) => true,
            Some(normal) => !self.is_reachable(from) || self.edge_dominates(body, home, normal, from),
            None => self.dominates(home, from),
        }
    }
}
