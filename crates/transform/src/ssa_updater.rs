//! Rewriting uses of a value that has been given several definitions, with the phis that this takes.
//!
//! From a use, it walks back to the definitions. Over the blocks in between it then solves an optimistic data-flow
//! problem: a block passes on what its predecessors agree on, and gets a phi only once they are found to differ. So it
//! makes no redundant phi, and needs no dominator tree.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Block, Body, Editor, Inst, Md, Position, Type, Use, Value};
use smallvec::SmallVec;

/// How many blocks are searched for the sake of a debug record.
const MAX_DEBUG_REGION: usize = 64;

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

    pub fn is_defined_in(&self, block: Block) -> bool {
        self.at_end.contains_key(&block)
    }

    /// The value in a block, if that takes no new phi.
    pub fn existing_value_in(&mut self, editor: &Editor<'_>, block: Block) -> Option<Value> {
        let region = self.unresolved_ancestors(editor, block, MAX_DEBUG_REGION)?;
        self.solve(editor, &region);
        let found = self.at_end.get(&block).copied();
        for current in region {
            self.at_end.remove(&current);
        }
        if let Some(Source::Value(value)) = found { Some(value) } else { None }
    }

    pub fn value_in(&mut self, editor: &mut Editor<'_>, block: Block) -> Value {
        let region = self.unresolved_ancestors(editor, block, usize::MAX).expect("there is no limit");
        self.solve(editor, &region);
        let first_new = self.phis.len();
        let mut made: FxHashMap<Block, Inst> = FxHashMap::default();
        for &current in &region {
            if self.at_end.get(&current) == Some(&Source::Merge(current)) {
                editor.build_at(Position::Start(current), Md::NULL);
                let phi = editor.phi(self.ty, &[]);
                self.phis.push(phi);
                made.insert(current, phi);
            }
        }
        let poison = Value::from(editor.cx.poison(self.ty));
        let resolve = |source: Option<&Source>| match source {
            Some(&Source::Value(value)) => value,
            Some(Source::Merge(block)) => made[block].into(),
            None => poison,
        };
        for &phi in &self.phis[first_new..] {
            for from in editor.predecessors(editor.block_of(phi)).collect::<Vec<_>>() {
                editor.add_incoming(phi, resolve(self.at_end.get(&from)), from);
            }
        }
        for current in region {
            self.at_end.insert(current, Source::Value(resolve(self.at_end.get(&current))));
        }
        resolve(self.at_end.get(&block))
    }

    /// Finds the source of each block of the region that anything reaches.
    fn solve(&mut self, editor: &Editor<'_>, region: &[Block]) {
        let mut is_changed = true;
        while std::mem::take(&mut is_changed) {
            for &current in region {
                let own = Source::Merge(current);
                if current == editor.entry() {
                    // No definition reaches here, which differs from a block that nothing reaches.
                    self.at_end.insert(current, Source::Value(editor.cx.poison(self.ty).into()));
                    continue;
                }
                if self.at_end.get(&current) == Some(&own) {
                    continue;
                }
                let sources = editor.predecessors(current).filter_map(|from| self.at_end.get(&from).copied());
                let mut others = sources.filter(|&source| source != own);
                let Some(first) = others.next() else { continue };
                let found = if others.all(|other| other == first) { first } else { own };
                drop(others);
                is_changed |= self.at_end.insert(current, found) != Some(found);
            }
        }
    }

    /// The blocks that lead to `block` past no definition, each after its predecessors as far as cycles allow. None if
    /// they are more than `limit`.
    fn unresolved_ancestors(&self, editor: &Editor<'_>, block: Block, limit: usize) -> Option<Vec<Block>> {
        let mut region = Vec::new();
        let mut pending = vec![(block, false)];
        let mut seen = FxHashSet::default();
        while let Some((current, is_finished)) = pending.pop() {
            if is_finished {
                region.push(current);
            } else if !self.at_end.contains_key(&current) && seen.insert(current) {
                if seen.len() > limit {
                    return None;
                }
                pending.push((current, true));
                pending.extend(editor.predecessors(current).map(|from| (from, false)));
            }
        }
        Some(region)
    }
}

/// A block near some definitions that every long path from them passes. Whatever lies beyond it sees the value that it
/// sees, so the SSA updater need not walk back from there.
pub(crate) struct Funnel {
    neck: Block,
    /// The blocks that the definitions reach without passing it.
    mouth: SmallVec<[Block; Self::MAX_BLOCKS]>,
}

impl Funnel {
    const MAX_BLOCKS: usize = 16;

    pub fn below(body: &Body, definitions: [Block; 2]) -> Option<Self> {
        // In a small function no walk is long.
        if body.block_slots() < 8 * Self::MAX_BLOCKS {
            return None;
        }
        let (nearby, _) = Self::reached(body, definitions, None);
        nearby[2..].iter().find_map(|&neck| {
            let (mouth, is_complete) = Self::reached(body, definitions, Some(neck));
            is_complete.then_some(Self { neck, mouth })
        })
    }

    /// The first blocks of a breadth-first search, and whether they are all.
    fn reached(body: &Body, starts: [Block; 2], barrier: Option<Block>) -> (SmallVec<[Block; Self::MAX_BLOCKS]>, bool) {
        let mut found = SmallVec::from_slice(&starts);
        let mut visited = 0;
        while let Some(&block) = found.get(visited) {
            for next in body.successors(block) {
                if Some(next) == barrier || found.contains(&next) {
                    continue;
                }
                if found.len() == Self::MAX_BLOCKS {
                    return (found, false);
                }
                found.push(next);
            }
            visited += 1;
        }
        (found, true)
    }

    pub fn stand_in(&self, block: Block) -> Block {
        if self.mouth.contains(&block) { block } else { self.neck }
    }
}
