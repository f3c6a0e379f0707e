//! Rewriting uses of a value that has been given several definitions, with the phis that this takes.

use rustc_hash::FxHashMap;
use sloyd_ir::{Block, Editor, Inst, Md, Opcode, Position, Type, Use, Value};

/// What reaches the end of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Value(Value),
    /// A phi that is still to be made, in this block.
    Merge(Block),
}

pub struct SsaUpdater {
    ty: Type,
    at_end: FxHashMap<Block, Source>,
    /// The phis made so far.
    pub phis: Vec<Inst>,
}

impl SsaUpdater {
    pub fn new(ty: Type) -> Self {
        Self { ty, at_end: FxHashMap::default(), phis: Vec::new() }
    }

    /// Says that `value` holds from the start of `block` on.
    pub fn define(&mut self, block: Block, value: Value) {
        self.at_end.insert(block, Source::Value(value));
    }

    pub fn rewrite(&mut self, editor: &mut Editor<'_>, slot: Use) {
        let value = self.value_in(editor, editor.use_block(slot));
        editor.set_use(slot, value);
    }

    pub fn value_in(&mut self, editor: &mut Editor<'_>, block: Block) -> Value {
        let poison = Source::Value(editor.cx.poison(self.ty).into());
        let region = self.unresolved_ancestors(editor, block);
        // Each block is supposed to pass on what its predecessors agree on, until they are found to differ.
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for &current in &region {
                let own = Source::Merge(current);
                if current == editor.entry() {
                    // No definition reaches here, which differs from a block that nothing reaches.
                    self.at_end.insert(current, poison);
                    continue;
                }
                let mut sources = editor
                    .predecessors(current)
                    .filter_map(|from| self.at_end.get(&from))
                    .filter(|&&source| source != own);
                let found = sources.next().map(|&first| if sources.all(|&other| other == first) { first } else { own });
                if let Some(found) = found.filter(|_| self.at_end.get(&current) != Some(&own)) {
                    is_settled &= self.at_end.insert(current, found) == Some(found);
                }
            }
        }
        let first_new = self.phis.len();
        for &current in &region {
            if self.at_end.get(&current) == Some(&Source::Merge(current)) {
                editor.build_at(Position::Start(current), Md::NULL);
                self.phis.push(editor.phi(self.ty, &[]));
            }
        }
        let made: FxHashMap<Block, Inst> =
            self.phis[first_new..].iter().map(|&phi| (editor.block_of(phi), phi)).collect();
        let resolve = |source: Option<&Source>| match *source.unwrap_or(&poison) {
            Source::Value(value) => value,
            Source::Merge(block) => made[&block].into(),
        };
        for &phi in &self.phis[first_new..] {
            debug_assert_eq!(editor[phi].opcode, Opcode::Phi);
            for from in editor.predecessors(editor.block_of(phi)).collect::<Vec<_>>() {
                editor.add_incoming(phi, resolve(self.at_end.get(&from)), from);
            }
        }
        for current in region {
            self.at_end.insert(current, Source::Value(resolve(self.at_end.get(&current))));
        }
        resolve(self.at_end.get(&block))
    }

    /// The blocks that lead to `block` past no definition, each after its predecessors as far as cycles allow.
    fn unresolved_ancestors(&self, editor: &Editor<'_>, block: Block) -> Vec<Block> {
        let (mut region, mut pending, mut seen) = (Vec::new(), vec![(block, false)], rustc_hash::FxHashSet::default());
        while let Some((current, is_finished)) = pending.pop() {
            if is_finished {
                region.push(current);
            } else if !self.at_end.contains_key(&current) && seen.insert(current) {
                pending.push((current, true));
                pending.extend(editor.predecessors(current).map(|from| (from, false)));
            }
        }
        region
    }
}
