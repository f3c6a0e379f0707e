//! `slp-vectorizer`: superword-level parallelism, after Larsen and Amarasinghe, grown bottom-up from seeds.
//!
//! ```text
//! p->x = a->x * s;
//! p->y = a->y * s;      =>      store <2 x float> (load <2 x float> a) * splat(s), p
//! ```
//!
//! A seed is a bundle of scalars that are wanted side by side: adjacent stores, the terms of a reduction, the lanes of a
//! vector that is being built, or like phis. Its tree follows operands for as long as a bundle does one operation.
//!
//! Each vector goes where the last scalar of its bundle is, so only memory can forbid one. A scalar that is used before
//! that place simply stays, and its cost is not saved. There is therefore no scheduler.

mod cost;
mod emit;
mod operands;
mod seeds;
mod tree;

use sloyd_analysis::AliasAnalysis;
use sloyd_ir::{Block, Editor, Inst, Opcode};
use sloyd_target::VectorUnit;

use self::seeds::Seed;
use self::tree::Tree;
use crate::{Analyses, FunctionPass, Remark, RemarkKind, Report, Settings};

const NAME: &str = "slp-vectorizer";

pub struct SlpVectorizer<'a>(pub &'a Settings);

struct Vectorizer<'a, 'e> {
    editor: &'a mut Editor<'e>,
    analyses: &'a Analyses,
    unit: VectorUnit,
    settings: &'a Settings,
    report: &'a mut Report,
}

impl FunctionPass for SlpVectorizer<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if !self.0.tuning.vectorizes_straight_lines {
            return;
        }
        let Some(unit) = VectorUnit::of(editor.function()) else { return };
        let blocks = analyses.dominators(editor).reverse_postorder().to_vec();
        let mut vectorizer = Vectorizer { editor, analyses, unit, settings: self.0, report };
        // Users come first, so that a tree takes in all that it can.
        for &block in blocks.iter().rev() {
            vectorizer.block(block);
        }
    }
}

impl Vectorizer<'_, '_> {
    fn aliases(&self) -> AliasAnalysis<'_> {
        AliasAnalysis::new(self.editor.function(), self.analyses)
    }

    fn block(&mut self, block: Block) {
        let mut stores = Vec::new();
        let mut roots = Vec::new();
        for inst in self.editor.insts(block) {
            match self.editor[inst].opcode {
                Opcode::Store => stores.push(inst),
                _ if seeds::may_be_root(self.editor.function(), inst) => roots.push(inst),
                _ => {}
            }
        }
        if stores.len() > 1 {
            for run in seeds::adjacent_stores(self.aliases(), &self.unit, &stores) {
                self.slices(&run, |stores| Seed::Stores(stores.to_vec()));
            }
        }
        for &root in roots.iter().rev() {
            self.root(root);
        }
        for phis in seeds::like_phis(self.aliases(), self.analyses, &self.unit, block) {
            self.slices(&phis, |phis| Seed::Phis(phis.to_vec()));
        }
    }

    /// Tries neighbours in a row as seeds, the widest first.
    fn slices(&mut self, row: &[Inst], seed: impl Fn(&[Inst]) -> Seed) {
        if row.iter().any(|&inst| self.editor.is_erased(inst)) {
            return;
        }
        let element = tree::lane_type(self.editor.function(), row[0]);
        let most = self.unit.lanes_per_register(element).min(row.len() as u32);
        for width in (1..=most.ilog2()).rev().map(|log| 1_usize << log) {
            let mut start = 0;
            while let Some(slice) = row.get(start..start + width) {
                let is_whole = !slice.iter().any(|&inst| self.editor.is_erased(inst));
                let is_done = is_whole && self.attempt(&seed(slice)).is_some();
                // In a long row, what is out of step with its start is seldom in step with itself.
                start += if is_done || start >= 2 * width { width } else { 1 };
            }
        }
    }

    fn root(&mut self, mut root: Inst) {
        while !self.editor.is_erased(root) {
            let seeds = seeds::at_root(self.aliases(), &self.unit, root);
            match seeds.iter().find_map(|seed| self.attempt(seed)) {
                Some(Some(rest)) => root = rest,
                Some(None) | None => return,
            }
        }
    }

    /// None if the seed does not pay. Otherwise it is vectorized, and this gives the new root of a reduction.
    fn attempt(&mut self, seed: &Seed) -> Option<Option<Inst>> {
        let tree = Tree::grow(self.aliases(), self.analyses, &self.unit, seed)?;
        let verdict = cost::weigh(self.editor.function(), self.analyses, &self.unit, &tree, seed)?;
        if self.settings.wants_remarks {
            let message = format!(
                "vectorized {} of {} lanes, in {} operations",
                seed.describe(),
                seed.lanes(),
                tree.entries.len()
            );
            let location = self.editor.location(seed.anchor());
            self.report.remarks.push(Remark::new(
                RemarkKind::Passed,
                NAME,
                "Vectorized",
                self.editor.id,
                location,
                message,
            ));
        }
        self.report.count(NAME, "trees vectorized", 1);
        Some(emit::emit(self.editor, self.analyses, &tree, seed, &verdict))
    }
}
