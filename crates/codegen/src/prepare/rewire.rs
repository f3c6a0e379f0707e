//! Putting new control flow in the place of a terminator, with the phis of its targets kept right.

use rustc_hash::FxHashMap;
use sloyd_ir::{Block, Detail, Editor, Flags, Inst, Md, Opcode, Position, Type, Value};
use sloyd_transform::set_weights;
use smallvec::SmallVec;

pub struct Rewiring {
    /// What the phis of each target took from the old terminator.
    entries: FxHashMap<Block, SmallVec<[(Inst, Value); 2]>>,
    home: Block,
    old: Option<Inst>,
    location: Md,
}

impl Rewiring {
    pub fn start(editor: &mut Editor<'_>, home: Block) -> Self {
        let old = editor.terminator(home).expect("a block has a terminator");
        let mut entries = FxHashMap::default();
        let targets: SmallVec<[Block; 4]> = editor.successors(home).collect();
        for target in targets {
            let phis: SmallVec<[Inst; 4]> = editor.phis(target).collect();
            let mut taken = SmallVec::new();
            for phi in phis {
                let place = editor.entry_for(phi, home).expect("a phi has an entry for each edge");
                taken.push((phi, editor.operand(phi, place)));
                editor.remove_incoming(phi, place);
            }
            entries.insert(target, taken);
        }
        Self { entries, home, old: Some(old), location: editor.location(old) }
    }

    /// What the phis of a target took from the old terminator.
    pub fn entries(&self, target: Block) -> &[(Inst, Value)] {
        self.entries.get(&target).map_or(&[], |entries| entries)
    }

    /// Builds at the end of `block` from now on.
    pub fn enter(&self, editor: &mut Editor<'_>, block: Block) {
        let position = match self.old {
            Some(old) if block == self.home => Position::Before(old),
            _ => Position::End(block),
        };
        editor.build_at(position, self.location);
    }

    /// Ends the old terminator's block or a new one.
    pub fn end(&mut self, editor: &mut Editor<'_>, block: Block, opcode: Opcode, operands: &[Value], weights: &[u64]) {
        self.enter(editor, block);
        let terminator = editor.emit(opcode, Type::VOID, operands, Flags::empty(), Detail::None);
        set_weights(editor, terminator, weights);
        if let Some(old) = self.old.take_if(|_| block == self.home) {
            editor.erase(old);
        }
        for target in operands.iter().filter_map(|operand| operand.as_block()) {
            for &(phi, value) in self.entries(target) {
                editor.push_incoming(phi, value, block);
            }
        }
    }
}
