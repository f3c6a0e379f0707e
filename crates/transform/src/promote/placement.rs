//! Where phis go: the iterated dominance frontier of a slot's stores, among the blocks where the slot is live.

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Body, Detail, DomTree, Editor, Flags, Inst, Opcode, Position};
use smallvec::SmallVec;

use super::Slot;

/// What is known of a block for one slot. The numbers hold the slot's stamp to say yes, so they need no clearing.
#[derive(Clone, Copy, Default)]
struct Marks {
    accessed: u32,
    first_access: Option<Inst>,
    stores: u32,
    live_in: u32,
    has_phi: u32,
}

#[derive(Default)]
pub(super) struct Placement {
    marks: Vec<Marks>,
    /// Each block's dominance frontier; empty until a slot needs it.
    frontiers: Vec<SmallVec<[Block; 4]>>,
    storing: Vec<Block>,
    live: Vec<Block>,
    joins: Vec<Block>,
}

impl Placement {
    pub fn place_phis(
        &mut self,
        editor: &mut Editor<'_>,
        analyses: &mut Analyses,
        slots: &[Slot],
        phis: &mut Vec<(Inst, u32)>,
    ) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        self.marks.clear();
        self.marks.resize(editor.block_slots(), Marks::default());
        self.frontiers.clear();
        for (slot, index) in slots.iter().zip(0..) {
            let stamp = index + 1;
            self.find_accesses(editor, slot.alloca, stamp);
            if self.live.is_empty() || self.storing.iter().all(|&block| block == editor.entry()) {
                continue;
            }
            if self.frontiers.is_empty() {
                self.find_frontiers(editor, analyses.dominators(editor));
            }
            if self.is_stored_once_above_loads(analyses.dominators(editor)) {
                continue;
            }
            self.spread_liveness(editor, stamp);
            self.find_joins(stamp);
            for (version, &block) in self.joins.iter().enumerate() {
                let phi =
                    editor.insert(Position::Start(block), Opcode::Phi, slot.ty, &[], Flags::empty(), Detail::None);
                editor.set_name_after(phi, slot.alloca, &format!(".{version}"));
                phis.push((phi, index));
            }
        }
    }

    /// Lists the blocks that store to the slot, and those that load it before any store of their own.
    fn find_accesses(&mut self, body: &Body, alloca: Inst, stamp: u32) {
        self.storing.clear();
        self.live.clear();
        for access in body.users(alloca) {
            let block = body.block_of(access);
            let marks = &mut self.marks[block.index()];
            if std::mem::replace(&mut marks.accessed, stamp) != stamp {
                marks.first_access = None;
                self.live.push(block);
            }
            if marks.first_access.is_none_or(|first| body.comes_before(access, first)) {
                marks.first_access = Some(access);
            }
            if body[access].opcode == Opcode::Store && std::mem::replace(&mut marks.stores, stamp) != stamp {
                self.storing.push(block);
            }
        }
        self.live.retain(|block| {
            self.marks[block.index()].first_access.is_some_and(|first| body[first].opcode == Opcode::Load)
        });
    }

    fn is_stored_once_above_loads(&self, dominators: &DomTree) -> bool {
        matches!(self.storing[..], [home] if self.live.iter().all(|&block| block != home && dominators.dominates(home, block)))
    }

    fn spread_liveness(&mut self, body: &Body, stamp: u32) {
        self.live.iter().for_each(|block| self.marks[block.index()].live_in = stamp);
        while let Some(block) = self.live.pop() {
            for predecessor in body.predecessors(block) {
                let marks = &mut self.marks[predecessor.index()];
                if marks.stores != stamp && std::mem::replace(&mut marks.live_in, stamp) != stamp {
                    self.live.push(predecessor);
                }
            }
        }
    }

    fn find_frontiers(&mut self, body: &Body, dominators: &DomTree) {
        self.frontiers.resize(body.block_slots(), SmallVec::new());
        for &join in dominators.reverse_postorder() {
            let limit = dominators.idom(join);
            for predecessor in body.predecessors(join).filter(|&predecessor| dominators.is_reachable(predecessor)) {
                let mut runner = Some(predecessor);
                while let Some(block) =
                    runner.filter(|&block| runner != limit && self.frontiers[block.index()].last() != Some(&join))
                {
                    self.frontiers[block.index()].push(join);
                    runner = dominators.idom(block);
                }
            }
        }
    }

    fn find_joins(&mut self, stamp: u32) {
        self.joins.clear();
        while let Some(block) = self.storing.pop() {
            for &join in &self.frontiers[block.index()] {
                let marks = &mut self.marks[join.index()];
                if marks.live_in == stamp && std::mem::replace(&mut marks.has_phi, stamp) != stamp {
                    self.joins.push(join);
                    self.storing.extend((marks.stores != stamp).then_some(join));
                }
            }
        }
        self.joins.sort_unstable();
    }
}
