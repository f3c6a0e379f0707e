//! Code that cannot run. The combiner changes no edge, so it empties such blocks and leaves their terminators.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Block, Inst, Opcode, Type, Value};
use sloyd_semantics::fold;

use crate::combiner::{Combiner, Rewrite};
use crate::simplify::fold_constants;

/// Edges that are known never to be taken.
#[derive(Default)]
pub struct DeadEdges {
    edges: FxHashSet<(Block, Block)>,
    /// For the blocks that were asked about, the predecessors that may still lead into them. An edge never comes back
    /// to life, so each is passed over once.
    open_sources: FxHashMap<Block, Vec<Block>>,
}

impl DeadEdges {
    #[inline]
    pub fn contains(&self, from: Block, to: Block) -> bool {
        !self.edges.is_empty() && self.edges.contains(&(from, to))
    }

    /// False if it was already there.
    fn insert(&mut self, from: Block, to: Block) -> bool {
        self.edges.insert((from, to))
    }
}

impl Combiner<'_, '_> {
    /// Folds constants, clears away dead code, and lists what is left with each block before its successors. With
    /// `is_wanted`, a table by instruction, it passes over the others in blocks that can run.
    pub fn gather_live_code(&mut self, is_wanted: Option<&[bool]>, live: &mut Vec<Inst>) {
        if self.next_block(self.entry()).is_none() {
            self.gather_block(self.entry(), is_wanted, live);
        } else {
            let unreachable: Vec<_> =
                self.blocks().filter(|&block| !self.facts().dominators().is_reachable(block)).collect();
            for block in unreachable {
                self.clear_block(block, &mut Vec::new());
            }
            for block in self.facts().dominators().reverse_postorder().to_vec() {
                if self.is_cut_off(block) {
                    self.clear_block(block, &mut Vec::new())
                } else {
                    self.gather_block(block, is_wanted, live)
                }
            }
        }
        for &inst in live.iter().rev() {
            self.erase_if_dead(inst);
        }
    }

    fn gather_block(&mut self, block: Block, is_wanted: Option<&[bool]>, live: &mut Vec<Inst>) {
        let mut next = self.first_inst(block);
        while let Some(inst) = next {
            next = self.next(inst);
            if is_wanted.is_some_and(|table| !table[inst.index()]) {
                continue;
            }
            self.fold_operands(inst);
            if let Some(constant) = fold_constants(self.facts(), inst)
                && !self.is_unused(inst)
            {
                self.report.constants_folded += 1;
                self.replace_uses(inst, constant);
            }
            live.push(inst);
        }
        if let Some(terminator) = self.terminator(block) {
            self.cut_untaken_edges(terminator, &mut Vec::new());
        }
    }

    fn fold_operands(&mut self, inst: Inst) {
        for index in 0..self.operands(inst).len() {
            if let Some(constant) = self.operand(inst, index).as_const().filter(|constant| !constant.is_inline()) {
                let folded = fold::constant(self.cx, constant);
                self.editor.set_operand(inst, index, folded);
            }
        }
    }

    /// Whether the edge closes a cycle, or comes from a block that cannot be reached.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        let order = self.block_order.get_or_init(|| {
            let mut order = vec![u32::MAX; self.block_slots()];
            for (block, rank) in self.facts().dominators().reverse_postorder().iter().zip(0..) {
                order[block.index()] = rank;
            }
            order
        });
        order[from.index()] >= order[to.index()]
    }

    /// Whether every edge into the block is dead, or comes from a block that only this one leads to.
    fn is_cut_off(&mut self, block: Block) -> bool {
        if self.dead_edges.edges.is_empty() || block == self.entry() {
            return false;
        }
        let known = self.dead_edges.open_sources.remove(&block);
        let mut sources = known.unwrap_or_else(|| self.predecessors(block).collect());
        let dominators = self.facts().dominators();
        while sources
            .pop_if(|from| self.dead_edges.contains(*from, block) || dominators.dominates(block, *from))
            .is_some()
        {}
        let is_cut_off = sources.is_empty();
        self.dead_edges.open_sources.insert(block, sources);
        is_cut_off
    }

    /// Marks the edges that a constant condition rules out, and adds their targets to `touched`.
    fn cut_untaken_edges(&mut self, terminator: Inst, touched: &mut Vec<Block>) {
        let operands = self.operands(terminator);
        let is_conditional = matches!(self[terminator].opcode, Opcode::Br | Opcode::Switch);
        let Some(condition) = operands.first().and_then(|condition| condition.as_const()) else {
            return;
        };
        if !is_conditional {
            return;
        }
        let taken = match self.cx.as_int(condition) {
            Some(int) if self[terminator].opcode == Opcode::Br => Some(operands[if int.is_one() { 1 } else { 2 }]),
            Some(_) => {
                Some(operands[2..].chunks(2).find(|case| case[0] == condition).map_or(operands[1], |case| case[1]))
            }
            None if self.cx.is_undef_or_poison(condition) => None,
            None => return,
        };
        self.cut_edges(self.block_of(terminator), taken.and_then(Value::as_block), touched);
    }

    fn cut_edges(&mut self, from: Block, spared: Option<Block>, touched: &mut Vec<Block>) {
        for to in self.successors(from).filter(|&to| Some(to) != spared).collect::<Vec<_>>() {
            if !self.dead_edges.insert(from, to) {
                continue;
            }
            touched.push(to);
            for phi in self.phis(to).collect::<Vec<_>>() {
                let poison = self.cx.poison(self[phi].ty);
                if let Some(index) = self.entry_for(phi, from) {
                    self.set_operand(phi, index, poison);
                }
            }
        }
    }

    fn clear_block(&mut self, block: Block, touched: &mut Vec<Block>) {
        if let Some(first) = self.first_inst(block) {
            self.clear_from(first, touched);
        }
    }

    /// Erases `first` and all that follows it in its block, but for what the block's structure needs.
    fn clear_from(&mut self, first: Inst, touched: &mut Vec<Block>) {
        let block = self.block_of(first);
        let doomed: Vec<_> = std::iter::successors(Some(first), |&inst| self.next(inst)).collect();
        for inst in doomed.into_iter().rev() {
            let opcode = self[inst].opcode;
            let ty = self[inst].ty;
            if opcode.is_terminator() {
                self.poison_operands(inst);
            } else if !self.cx.is_token_like(ty) {
                if !self.is_unused(inst) {
                    let poison = self.cx.poison(ty);
                    self.replace_uses(inst, poison);
                }
                if !opcode.is_pad() {
                    for record in self.records(inst).collect::<Vec<_>>() {
                        self.erase_record(record);
                    }
                    self.erase(inst);
                }
            }
        }
        self.cut_edges(block, None, touched);
    }

    fn poison_operands(&mut self, terminator: Inst) {
        for index in 0..self.operands(terminator).len() {
            let operand = self.operand(terminator, index);
            let cx = self.cx;
            if let Some(ty) = operand.as_inst().map(|inst| self[inst].ty).filter(|&ty| !self.cx.is_token_like(ty)) {
                self.set_operand(terminator, index, cx.poison(ty));
            }
        }
    }

    fn clear_cut_off(&mut self, mut touched: Vec<Block>) {
        while let Some(block) = touched.pop() {
            if self.is_cut_off(block) {
                self.clear_block(block, &mut touched);
            }
        }
    }

    /// Removes `first` and everything else that can only run after it, where control is known not to get that far.
    pub fn mark_unreachable_from(&mut self, first: Inst) {
        let mut touched = Vec::new();
        self.clear_from(first, &mut touched);
        self.clear_cut_off(touched);
    }

    /// Puts the customary sign of undefined behaviour, a store to a poison address, before the builder's position.
    pub fn build_unreachable_marker(&mut self) -> Inst {
        let nowhere = self.cx.poison(Type::PTR);
        self.store(sloyd_ir::Const::TRUE, nowhere, sloyd_ir::Align::from_log2(0))
    }
}

/// A branch or a switch on a constant.
pub fn constant_condition(combiner: &mut Combiner<'_, '_>, terminator: Inst) -> Option<Rewrite> {
    let mut touched = Vec::new();
    combiner.cut_untaken_edges(terminator, &mut touched);
    let is_news = !touched.is_empty();
    combiner.clear_cut_off(touched);
    is_news.then_some(Rewrite::Changed)
}

/// What is bound to be followed by `unreachable` does not run either.
pub fn before_unreachable(combiner: &mut Combiner<'_, '_>, end: Inst) -> Option<Rewrite> {
    let mut changed = None;
    while let Some(inst) = combiner.previous(end) {
        let opcode = combiner[inst].opcode;
        let ty = combiner[inst].ty;
        if opcode.is_pad() || combiner.cx.is_token_like(ty) || !combiner.function().always_continues(inst) {
            break;
        }
        if !combiner.is_unused(inst) {
            let poison = combiner.cx.poison(ty);
            combiner.replace_uses(inst, poison);
        }
        combiner.erase(inst);
        changed = Some(Rewrite::Changed);
    }
    changed
}

/// `assume(false)`, and assumptions that say nothing or only repeat the one before.
pub fn assume(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    function.intrinsic(call).filter(|&intrinsic| intrinsic == sloyd_ir::Intrinsic::Assume)?;
    let condition = function.operand(call, 0);
    let has_bundles = !function.call(call)?.info.bundles.is_empty();
    if function.is_zero(condition)
        || condition.as_const().is_some_and(|constant| function.cx.is_undef_or_poison(constant))
    {
        combiner.build_unreachable_marker();
        combiner.mark_unreachable_from(call);
    } else if has_bundles {
        return None;
    } else if function.is_all_ones(condition) || combiner.facts().settled_outcome(condition) == Some(true) {
        combiner.erase(call);
    } else {
        let parts = match (
            function.as_logical(condition),
            function.as_not(condition).and_then(|inner| function.as_logical(inner)),
        ) {
            (Some((Opcode::And, left, right)), _) => [(left, false), (right, false)],
            (_, Some((Opcode::Or, left, right))) => [(left, true), (right, true)],
            _ => return None,
        };
        for (part, is_negated) in parts {
            let part = if is_negated { combiner.build_not(part) } else { part };
            combiner.call_intrinsic(sloyd_ir::Intrinsic::Assume, Type::VOID, &[part]);
        }
        combiner.erase(call);
    }
    Some(Rewrite::Changed)
}
