//! What a global says of its place in an object and in a link.

use std::borrow::Cow;

use sloyd_ir::{self as ir, GlobalKind};

use crate::globals::symbol;
use crate::{ComdatKind, Error, Global, Module, Result, TlsModel, UnnamedAddr, ValueRef, Visibility};

impl Module {
    /// The header of a function or a variable, which alone have bytes of their own.
    fn object(&mut self, global: Global) -> Result<&mut ir::Global> {
        let header = self.header(global)?;
        match header.kind {
            GlobalKind::Function(_) | GlobalKind::Variable(_) => Ok(header),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => Err(Error::WrongKind("a function or a variable")),
        }
    }

    /// A private or internal global has only the default one.
    ///
    /// ```
    /// use sloyd::{ComdatKind, TlsModel, Visibility};
    /// let mut module = sloyd::Module::parse("@g = linkonce_odr global i32 1")?;
    /// let g = module.find("g").unwrap().as_global().unwrap();
    /// module.set_visibility(g, Visibility::Hidden)?;
    /// module.set_thread_local(g, Some(TlsModel::InitialExec))?;
    /// module.set_section(g, Some(".tdata.g"))?;
    /// module.set_comdat(g, Some(("g", ComdatKind::Any)))?;
    /// module.set_alignment(g, Some(64))?;
    /// assert_eq!(
    ///     module.value(g).to_string(),
    ///     r#"@g = linkonce_odr hidden thread_local(initialexec) global i32 1, section ".tdata.g", comdat, align 64"#
    /// );
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub fn set_visibility(&mut self, global: Global, visibility: Visibility) -> Result<()> {
        let header = self.header(global)?;
        if header.linkage.is_local() && visibility != Visibility::Default {
            return Err(Error::WrongKind("a global that is neither private nor internal"));
        }
        header.visibility = visibility.raw();
        header.dso_local |= header.is_implicitly_dso_local();
        Ok(())
    }

    /// `dso_local`: whether a global is sure to be in the same executable or library as the code that refers to it.
    pub fn set_dso_local(&mut self, global: Global, is_local: bool) -> Result<()> {
        let header = self.header(global)?;
        header.dso_local = is_local || header.is_implicitly_dso_local();
        Ok(())
    }

    /// Says that only a global's contents matter, and not its address.
    pub fn set_unnamed_addr(&mut self, global: Global, unnamed: Option<UnnamedAddr>) -> Result<()> {
        self.header(global)?.unnamed_addr = unnamed.map(UnnamedAddr::raw);
        Ok(())
    }

    /// Gives each thread its own copy of a variable. Code gets at it through `llvm.threadlocal.address`.
    pub fn set_thread_local(&mut self, global: Global, model: Option<TlsModel>) -> Result<()> {
        let header = Some(self.header(global)?).filter(|header| !header.value_type.is_function());
        header.ok_or(Error::WrongKind("a variable, or an alias of one"))?.thread_local = model.map(TlsModel::raw);
        Ok(())
    }

    /// Whether a variable never changes.
    pub fn set_constant(&mut self, variable: Global, is_constant: bool) -> Result<()> {
        let GlobalKind::Variable(variable) = &mut self.header(variable)?.kind else {
            return Err(Error::WrongKind("a variable"));
        };
        variable.constant = is_constant;
        Ok(())
    }

    /// The section of a function or a variable.
    pub fn set_section(&mut self, global: Global, section: Option<&str>) -> Result<()> {
        self.object(global)?.section = symbol(self.context(), section.unwrap_or_default())?;
        Ok(())
    }

    /// The alignment in bytes of a function or a variable.
    pub fn set_alignment(&mut self, global: Global, bytes: Option<u64>) -> Result<()> {
        let align = bytes.map(|bytes| ir::Align::new(bytes).ok_or(Error::WrongKind("a power of two, up to 2^32")));
        self.object(global)?.align = align.transpose()?;
        Ok(())
    }

    /// Puts a function or a variable in the comdat of this name, whose members all have one kind.
    pub fn set_comdat(&mut self, global: Global, comdat: Option<(&str, ComdatKind)>) -> Result<()> {
        let Some((name, kind)) = comdat else { return self.object(global).map(|header| header.comdat = None) };
        let cx = self.context();
        let (id, name) = (cx.raw_global(global)?, symbol(cx, name)?.ok_or(Error::WrongKind("a name"))?);
        let mut others =
            cx.raw.globals().iter().filter(|&&other| other != id).filter_map(|&id| cx.raw.global(id).comdat);
        if let Some(other) = others.find(|other| other.name == name && other.kind != kind.raw()) {
            return Err(Error::invalid(format!("the comdat '${}' is of the kind '{}'", cx.raw.text(name), other.kind)));
        }
        self.object(global)?.comdat = Some(ir::Comdat { name, kind: kind.raw() });
        Ok(())
    }
}

impl<'m> ValueRef<'m> {
    /// A global's visibility.
    pub fn visibility(self) -> Option<Visibility> {
        Some(Visibility::of(self.header()?.visibility))
    }

    /// The model of a global that is thread-local.
    pub fn thread_local(self) -> Option<TlsModel> {
        self.header()?.thread_local.map(TlsModel::of)
    }

    /// The section that a global names.
    pub fn section(self) -> Option<Cow<'m, str>> {
        Some(self.cx.raw.text(self.header()?.section?))
    }

    /// The alignment that a global states, in bytes.
    pub fn stated_alignment(self) -> Option<u64> {
        Some(self.header()?.align?.bytes())
    }

    /// The name and the kind of a global's comdat.
    pub fn comdat(self) -> Option<(Cow<'m, str>, ComdatKind)> {
        let comdat = self.header()?.comdat?;
        Some((self.cx.raw.text(comdat.name), ComdatKind::of(comdat.kind)))
    }
}
