//! Erasing instructions, blocks and globals.

use rustc_hash::FxHashSet;
use sloyd_ir::{self as ir, Fate, Holder, Opcode};

use crate::watch::Notices;
use crate::{Block, Error, FunctionMut, Global, Module, Result, Value};

impl FunctionMut<'_> {
    /// Removes an instruction that nothing else uses. Metadata that refers to it gets `poison`.
    pub fn erase(&mut self, inst: impl Into<Value>) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        self.check_erasable(inst.into(), |user| user == inst)?;
        self.editor.erase(inst);
        self.tell_watches()
    }

    /// Removes a block other than the entry, with its instructions and its entries in phis. Nothing outside it may use
    /// it or them otherwise.
    pub fn erase_block(&mut self, block: Block) -> Result<()> {
        let (block, editor) = (self.view().raw_block(block)?, &self.editor);
        if block == editor.entry() || editor.is_address_taken(block) {
            return Err(Error::InUse);
        }
        for value in editor.insts(block).map(ir::Value::from).chain([block.into()]) {
            let goes_too = |slot| editor.block_of(editor.user(slot)) == block || editor.use_block(slot) == block;
            match self.check_erasable(value, |_| true) {
                Ok(()) if !editor.uses(value).all(goes_too) => return Err(Error::InUse),
                checked => checked?,
            }
        }
        // A phi may name a block that no longer branches to it, so all are looked at.
        for phi in editor.all_insts().filter(|&inst| editor[inst].opcode == Opcode::Phi).collect::<Vec<_>>() {
            for index in (0..self.editor.operands(phi).len()).rev() {
                if self.editor.incoming_block(phi, index) == block {
                    self.editor.remove_incoming(phi, index);
                }
            }
        }
        self.editor.erase_block(block);
        self.tell_watches()
    }

    fn check_erasable(&self, value: ir::Value, is_harmless: impl Fn(ir::Inst) -> bool) -> Result<()> {
        match self.editor.users(value).all(is_harmless) {
            true if self.watchers.holds_fast(value) => Err(Error::Watched),
            true => Ok(()),
            false => Err(Error::InUse),
        }
    }
}

impl Module {
    /// Removes a global that only it itself uses. Metadata that refers to it gets `poison`.
    pub fn remove_global(&mut self, global: Global) -> Result<()> {
        let id = self.context().raw_global(global)?;
        let address = self.raw.cx.address_of(id);
        let (mut pending, mut seen) = (vec![address], FxHashSet::default());
        while let Some(constant) = pending.pop() {
            for &(holder, _) in self.references().of(constant) {
                match holder {
                    Holder::Const(outer) => pending.extend(seen.insert(outer).then_some(outer)),
                    Holder::Inst(user, _) | Holder::Global(user) if user != id => return Err(Error::InUse),
                    _ => {}
                }
            }
        }
        if self.is_asserted(id) {
            return Err(Error::Watched);
        }
        let poison = self.raw.cx.poison(self.raw.cx.const_type(address));
        self.raw_mut().remove_globals(&[id]);
        self.raw.replace_in_metadata(address, poison);
        let mut notices = Notices::default();
        self.note_removal(id, &mut notices);
        notices.deliver()
    }

    /// Makes the handles of a global that has left the module stale.
    pub(crate) fn note_removal(&mut self, id: ir::GlobalId, notices: &mut Notices) {
        self.registry.removed.insert(id);
        self.watchers.get_mut(&Some(id)).into_iter().for_each(|own| own.erase_locals(notices));
        self.announce(self.raw.cx.address_of(id), Fate::Erased, notices);
    }

    /// The same for the values of a function that has become a declaration.
    pub(crate) fn note_lost_body(&mut self, id: ir::GlobalId, notices: &mut Notices) {
        *self.registry.bodies_lost.entry(id).or_default() += 1;
        self.watchers.get_mut(&Some(id)).into_iter().for_each(|own| own.erase_locals(notices));
    }

    /// Whether an asserting watch holds a global, or a value in its body.
    fn is_asserted(&self, id: ir::GlobalId) -> bool {
        let address = self.raw.cx.address_of(id);
        self.watchers.get(&Some(id)).is_some_and(|own| own.asserts(|value| !value.is_const()))
            || self.watchers.values().any(|watchers| watchers.asserts(|value| value == address))
    }
}
