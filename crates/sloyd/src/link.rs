//! Joining and copying modules.

use sloyd_transform::{LinkError, LinkInput, link_modules};

use crate::context::Registry;
use crate::{Error, Module, Result};

impl Module {
    /// Verifies the modules and makes one of them all, by the rules of `llvm-link`. It has the first one's name, and no
    /// handle of theirs is good in it. Local and `linkonce` definitions that nothing needs are left out.
    ///
    /// ```
    /// use sloyd::Module;
    /// let runtime = Module::parse("define i32 @seven() {\n  ret i32 7\n}")?;
    /// let program = Module::parse("@pointer = global ptr @seven\ndeclare i32 @seven()")?;
    /// let all = Module::link([program, runtime.try_clone()?])?;
    /// assert!(all.find_function("seven").is_some());
    /// assert!(matches!(Module::link([all, runtime]), Err(sloyd::Error::DefinedTwice { symbol, .. }) if symbol == "seven"));
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub fn link(modules: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut inputs = Vec::new();
        let mut layouts = Vec::new();
        for module in modules {
            module.verify()?;
            layouts.extend(module.layout_of_passes);
            inputs.push(LinkInput::new(format!("module {}", inputs.len() + 1), module.raw));
        }
        let names = inputs.first().map(|first| (first.module.identifier.clone(), first.module.source_filename.clone()));
        let mut linked = match link_modules(inputs) {
            Ok(linked) => Self::of(linked.module, Registry::default()),
            Err(LinkError::Duplicate { symbol, .. }) => return Err(Error::DefinedTwice { symbol }),
            Err(LinkError::Conflict(message)) => return Err(Error::invalid(message)),
        };
        if layouts.iter().any(|layout| layout != linked.data_layout()) {
            return Err(Error::invalid("passes have run on a module that had another data layout than the others"));
        }
        (linked.raw.identifier, linked.raw.source_filename) = names.unwrap_or_default();
        linked.layout_of_passes = layouts.pop();
        Ok(linked)
    }

    /// Verifies, and gives a copy. It has handles of its own, which [`Module::find`] gives by name, and no watches.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::parse_unverified(self.to_bitcode()?)?;
        copy.raw.identifier.clone_from(&self.raw.identifier);
        // Reading brings an older layout up to date, and supplies a missing one.
        copy.raw.cx.set_layout(self.raw.cx.layout().clone());
        copy.layout_of_passes.clone_from(&self.layout_of_passes);
        Ok(copy)
    }
}
