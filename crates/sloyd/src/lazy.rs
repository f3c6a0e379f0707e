//! Reading bitcode one function at a time.

use sloyd_ir as ir;

use crate::context::Registry;
use crate::{Context, Error, FunctionRef, Global, Module, Result, ValueRef};

/// A module of bitcode whose function bodies are read on demand. Its handles stay good in the finished module.
///
/// ```
/// let bitcode = sloyd::Module::parse("define i8 @f() {\n  ret i8 1\n}")?.to_bitcode()?;
/// let mut lazy = sloyd::LazyModule::open(&bitcode)?;
/// let f = lazy.find("f").unwrap();
/// assert_eq!(lazy.load(f)?.unwrap().instructions().count(), 1);
/// assert!(lazy.finish()?.function(f).is_some());
/// # Ok::<(), sloyd::Error>(())
/// ```
pub struct LazyModule<'a> {
    raw: sloyd_bitcode::LazyModule<'a>,
    registry: Registry,
}

impl<'a> LazyModule<'a> {
    /// Reads all but the bodies.
    pub fn open(bitcode: &'a [u8]) -> Result<Self> {
        let raw = sloyd_bitcode::LazyModule::open(bitcode, &ir::ReadOptions::default()).map_err(Error::of_bitcode)?;
        Ok(Self { raw, registry: Registry::default() })
    }

    fn context(&self) -> Context<'_> {
        Context { raw: &self.raw.module().cx, registry: &self.registry, module: None }
    }

    /// The functions, variables, aliases and ifuncs. A function that is not loaded looks like a declaration.
    pub fn globals(&self) -> impl Iterator<Item = ValueRef<'_>> {
        self.raw.module().cx.globals().iter().map(|&id| self.context().global(id))
    }

    /// The global with this name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Global> {
        self.context().global(self.raw.module().cx.find_global(name)?).as_global()
    }

    /// Reads and verifies a function's body. `None` if the global has none.
    pub fn load(&mut self, function: Global) -> Result<Option<FunctionRef<'_>>> {
        let id = self.context().raw_global(function)?;
        self.upgrading(|raw| raw.load(id))?;
        let function = self.raw.module().function(id).map(|raw| FunctionRef { cx: self.context(), raw });
        function.map(|function| function.verify().map(|()| function)).transpose()
    }

    /// Reads the remaining bodies, on all cores, and verifies.
    pub fn finish(mut self) -> Result<Module> {
        self.upgrading(sloyd_bitcode::LazyModule::load_all)?;
        Module::of(self.raw.into_module(), self.registry).verified()
    }

    /// An upgrade removes the declarations of outdated intrinsics, whose handles are then stale.
    fn upgrading(
        &mut self,
        load: impl FnOnce(&mut sloyd_bitcode::LazyModule<'a>) -> Result<(), ir::ReadError>,
    ) -> Result<()> {
        let was_upgraded = self.raw.is_upgraded();
        load(&mut self.raw).map_err(Error::of_bitcode)?;
        if !was_upgraded {
            let cx = &self.raw.module().cx;
            self.registry.removed.extend((0..cx.global_slots()).map(ir::GlobalId::from_index));
            cx.globals().iter().for_each(|id| _ = self.registry.removed.remove(id));
        }
        Ok(())
    }
}

impl std::fmt::Debug for LazyModule<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "LazyModule({:?})", String::from_utf8_lossy(&self.raw.module().source_filename))
    }
}
