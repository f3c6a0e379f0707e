//! Replacing a value's uses, and putting them in order.

use rustc_hash::FxHashSet;
use sloyd_ir::{self as ir, Fate};

use crate::watch::Notices;
use crate::{Block, FunctionMut, Module, Result, Use, Value};

impl FunctionMut<'_> {
    fn replacement(&self, old: impl Into<Value>, new: impl Into<Value>) -> Result<(ir::Value, ir::Value)> {
        let (old, new) = (self.view().raw_local(old)?, self.view().raw_value(new)?);
        self.context()
            .same_type("replacing a value", self.editor.type_of(old), self.editor.type_of(new))
            .map(|()| (old, new))
    }

    /// Replaces every use of one of the function's values, by metadata too, and tells its watches. The uses of a block
    /// are the edges to it. A global is replaced through [the module](crate::Module::replace_all_uses).
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) -> Result<()> {
        let (old, new) = self.replacement(old, new)?;
        self.editor.replace_uses(old, new);
        self.tell_watches()
    }

    /// Replaces every use. Metadata and watches keep the old value, here and in the next two.
    pub fn replace_non_metadata_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) -> Result<()> {
        self.replace_uses_if(old, new, |_| true)
    }

    /// Replaces the uses by instructions that are not in the block.
    pub fn replace_uses_outside(&mut self, old: impl Into<Value>, new: impl Into<Value>, block: Block) -> Result<()> {
        self.view().raw_block(block)?;
        self.replace_uses_if(old, new, |one| one.user().block().is_some_and(|home| home.id() != block))
    }

    /// Replaces the uses that `choose` picks.
    pub fn replace_uses_if(
        &mut self,
        old: impl Into<Value>,
        new: impl Into<Value>,
        choose: impl FnMut(Use<'_>) -> bool,
    ) -> Result<()> {
        let (old, new) = self.replacement(old, new)?;
        self.chosen_uses(old, choose).into_iter().for_each(|slot| self.editor.set_one_use(slot, new));
        Ok(())
    }

    fn chosen_uses(&self, value: ir::Value, mut choose: impl FnMut(Use<'_>) -> bool) -> Vec<ir::Use> {
        let all = self.editor.uses(value).zip(self.view().view(value).uses());
        all.filter(|&(_, one)| choose(one)).map(|(slot, _)| slot).collect()
    }

    /// Drops those of a value's [droppable](Use::is_droppable) uses that `choose` picks: the assumption forgets it.
    pub fn drop_droppable_uses(
        &mut self,
        value: impl Into<Value>,
        mut choose: impl FnMut(Use<'_>) -> bool,
    ) -> Result<()> {
        let chosen = self.chosen_uses(self.view().raw_local(value)?, |one| one.is_droppable() && choose(one));
        chosen.into_iter().for_each(|slot| self.editor.drop_assumed_use(slot));
        Ok(())
    }

    /// Puts a value's uses in the order of their keys.
    pub fn sort_uses<K: Ord>(&mut self, value: impl Into<Value>, key: impl FnMut(Use<'_>) -> K) -> Result<()> {
        let value = self.view().raw_local(value)?;
        let mut keyed: Vec<_> = self.view().view(value).uses().map(key).zip(self.editor.uses(value)).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        self.editor.set_use_order(&keyed.into_iter().map(|(_, slot)| slot).collect::<Vec<_>>());
        Ok(())
    }

    /// Turns the order of a value's uses around.
    pub fn reverse_uses(&mut self, value: impl Into<Value>) -> Result<()> {
        self.sort_uses(value, countdown())
    }
}

impl Module {
    /// Replaces every use of a global or a function's value, in metadata too, and tells its watches. A global is
    /// replaced by a constant, in one pass over the whole module; a `blockaddress` keeps its function.
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) -> Result<()> {
        let (old, new) = (self.try_value(old)?.id(), new.into());
        if let Some(function) = old.function {
            return self.edit_function(function, |function| function.replace_all_uses(old, new));
        }
        let (old, new) = self.replacement(old, new)?;
        let mut notices = Notices::default();
        if old != new {
            self.raw_mut().replace_references(old, new, |_| true);
            self.raw.replace_in_metadata(old, new);
            self.announce(old, Fate::Replaced(new.into()), &mut notices);
        }
        notices.deliver()
    }

    /// Replaces the uses that `choose` picks. Metadata and watches keep the old value, so picking all replaces all but
    /// those. A constant that is a user is replaced in turn wherever it is used.
    pub fn replace_uses_if(
        &mut self,
        old: impl Into<Value>,
        new: impl Into<Value>,
        mut choose: impl FnMut(Use<'_>) -> bool,
    ) -> Result<()> {
        let (view, new) = (self.try_value(old)?, new.into());
        let old = view.id();
        if let Some(function) = old.function {
            return self.edit_function(function, |function| function.replace_uses_if(old, new, choose));
        }
        let (old, new) = self.replacement(old, new)?;
        let all = self.references().of(old).iter().zip(view.uses());
        let chosen: FxHashSet<_> = all.filter(|&(_, one)| choose(one)).map(|(&reference, _)| reference).collect();
        self.raw_mut().replace_references(old, new, |reference| chosen.contains(&reference));
        Ok(())
    }

    fn replacement(&self, old: Value, new: Value) -> Result<(ir::Const, ir::Const)> {
        let cx = self.context();
        let (old, new) = (cx.raw.address_of(cx.raw_global(old)?), cx.raw_constant(new)?);
        cx.same_type("replacing a global", cx.raw.const_type(old), cx.raw.const_type(new)).map(|()| (old, new))
    }

    /// Puts a value's uses in the order of their keys. A constant's keep it until the module next changes.
    pub fn sort_uses<K: Ord>(&mut self, value: impl Into<Value>, mut key: impl FnMut(Use<'_>) -> K) -> Result<()> {
        let view = self.try_value(value)?;
        let value = view.id();
        let Some(constant) = value.raw.as_const() else {
            return self.edit_function(view.function.id, |function| function.sort_uses(value, key));
        };
        let mut keyed: Vec<_> = view.uses().map(&mut key).zip(self.references().of(constant).iter().copied()).collect();
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        let references = self.references.get_mut().expect("the index was just used").of_mut(constant);
        references.iter_mut().zip(keyed).for_each(|(slot, (_, reference))| *slot = reference);
        Ok(())
    }

    /// Turns the order of a value's uses around.
    pub fn reverse_uses(&mut self, value: impl Into<Value>) -> Result<()> {
        self.sort_uses(value, countdown())
    }
}

/// Keys that fall.
fn countdown() -> impl FnMut(Use<'_>) -> isize {
    let mut key = 0;
    move |_| {
        key -= 1;
        key
    }
}
