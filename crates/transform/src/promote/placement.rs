//! Phi placement: the iterated dominance frontier of an alloca's stores, among the blocks where it is live.
//!
//! Finding those blocks for each of many long-lived allocas is quadratic. So once a walk gets long, the alloca is taken
//! to be live everywhere, and the phis that prove dead are removed afterwards.

use sloyd_analysis::Analyses;
use sloyd_ir::{Block, Body, Detail, DomTree, Editor, Flags, Inst, Opcode, Position};
use smallvec::SmallVec;

use super::Slot;

/// How many edges the liveness of any alloca may be followed over.
const FREE_LIVENESS_STEPS: usize = 512;
/// Many variables that are live over many edges into one block make SSA form quadratic in the size of the function.
/// So where all phis together would have over this many entries, and over four for each instruction, an alloca stays in
/// memory if its own have too many for the accesses that they replace. No processor has registers for them all anyway.
const FREE_PHI_ENTRIES: usize = 1 << 16;
const MAX_ENTRIES_PER_ACCESS: usize = 16;

/// What is known of a block for one slot. The numbers hold the slot's stamp to say yes, so they need no clearing.
#[derive(Clone, Copy, Default)]
struct Marks {
    accessed: u32,
    first_access: Option<Inst>,
    stores: u32,
    live_in: u32,
    has_phi: u32,
    /// Not a stamp, but the number of its edges from reachable blocks.
    predecessors: u32,
}

#[derive(Default)]
pub(super) struct Placement {
    marks: Vec<Marks>,
    /// Each block's dominance frontier; empty until a slot needs it.
    frontiers: Vec<SmallVec<[Block; 4]>>,
    storing: Vec<Block>,
    live: Vec<Block>,
    /// The blocks that need phis, for one alloca after another, and where each alloca's end.
    joins: Vec<Block>,
    join_ends: Vec<usize>,
    pub may_have_dead_phis: bool,
}

impl Placement {
    /// Inserts empty phis and lists them, and takes the allocas that are to stay in memory out of `slots`.
    pub fn place_phis(
        &mut self,
        editor: &mut Editor<'_>,
        analyses: &Analyses,
        slots: &mut Vec<Slot>,
        phis: &mut Vec<(Inst, u32)>,
    ) {
        self.may_have_dead_phis = false;
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        self.marks.clear();
        self.marks.resize(editor.block_slots(), Marks::default());
        self.frontiers.clear();
        self.joins.clear();
        self.join_ends.clear();
        for (slot, stamp) in slots.iter().zip(1..) {
            self.find_phi_blocks(editor, analyses, slot.alloca, stamp);
            self.join_ends.push(self.joins.len());
        }
        let entries =
            |joins: &[Block]| joins.iter().map(|join| self.marks[join.index()].predecessors as usize).sum::<usize>();
        let is_crowded = entries(&self.joins) > FREE_PHI_ENTRIES + 4 * editor.inst_slots();
        let mut start = 0;
        let mut ends = self.join_ends.iter();
        let mut index = 0;
        slots.retain(|slot| {
            let end = *ends.next().expect("one for each slot");
            let joins = &self.joins[std::mem::replace(&mut start, end)..end];
            if is_crowded && entries(joins) > MAX_ENTRIES_PER_ACCESS * editor.uses(slot.alloca).count() {
                return false;
            }
            for (version, &block) in joins.iter().enumerate() {
                let phi =
                    editor.insert(Position::Start(block), Opcode::Phi, slot.ty, &[], Flags::empty(), Detail::None);
                if editor.is_named(slot.alloca) {
                    editor.set_name_after(phi, slot.alloca, &format!(".{version}"));
                }
                phis.push((phi, index));
            }
            index += 1;
            true
        });
    }

    /// Adds the blocks where the alloca needs a phi to `joins`.
    fn find_phi_blocks(&mut self, body: &Body, analyses: &Analyses, alloca: Inst, stamp: u32) {
        self.find_accesses(body, alloca, stamp);
        if self.live.is_empty() || self.storing.iter().all(|&block| block == body.entry()) {
            return;
        }
        let dominators = analyses.dominators(body);
        if self.is_stored_once_above_loads(dominators) {
            return;
        }
        if self.frontiers.is_empty() {
            self.find_frontiers(body, dominators);
        }
        let knows_liveness = self.spread_liveness(body, stamp);
        self.may_have_dead_phis |= !knows_liveness;
        self.find_joins(stamp, knows_liveness);
    }

    /// Lists the blocks that store to the slot, and those that load it before any store of their own.
    fn find_accesses(&mut self, body: &Body, alloca: Inst, stamp: u32) {
        self.storing.clear();
        self.live.clear();
        for access in body.users(alloca).filter(|&user| matches!(body[user].opcode, Opcode::Load | Opcode::Store)) {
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

    /// Marks the blocks where the alloca is live on entry. False if it gave up.
    fn spread_liveness(&mut self, body: &Body, stamp: u32) -> bool {
        for block in &self.live {
            self.marks[block.index()].live_in = stamp;
        }
        let mut steps_left = FREE_LIVENESS_STEPS + 16 * (self.live.len() + self.storing.len());
        while let Some(block) = self.live.pop() {
            let edges = self.marks[block.index()].predecessors as usize;
            if edges > steps_left {
                return false;
            }
            steps_left -= edges;
            for predecessor in body.predecessors(block) {
                let marks = &mut self.marks[predecessor.index()];
                if marks.stores != stamp && std::mem::replace(&mut marks.live_in, stamp) != stamp {
                    self.live.push(predecessor);
                }
            }
        }
        true
    }

    /// By the algorithm of Cooper, Harvey and Kennedy. It also counts each block's predecessors.
    fn find_frontiers(&mut self, body: &Body, dominators: &DomTree) {
        self.frontiers.resize(body.block_slots(), SmallVec::new());
        for &join in dominators.reverse_postorder() {
            let limit = dominators.idom(join);
            for predecessor in body.predecessors(join).filter(|&predecessor| dominators.is_reachable(predecessor)) {
                self.marks[join.index()].predecessors += 1;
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

    fn find_joins(&mut self, stamp: u32, knows_liveness: bool) {
        let start = self.joins.len();
        while let Some(block) = self.storing.pop() {
            for &join in &self.frontiers[block.index()] {
                let marks = &mut self.marks[join.index()];
                let is_live = !knows_liveness || marks.live_in == stamp;
                if is_live && std::mem::replace(&mut marks.has_phi, stamp) != stamp {
                    self.joins.push(join);
                    if marks.stores != stamp {
                        self.storing.push(join);
                    }
                }
            }
        }
        self.joins[start..].sort_unstable();
    }
}
