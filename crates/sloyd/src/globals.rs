//! Changes to a module outside its bodies.

use rustc_hash::FxHashSet;
use sloyd_ir::{self as ir, GlobalKind};

use crate::edit::check_name;
use crate::{Context, Error, Global, Linkage, Metadata, Module, Result, Type, Value};

/// The declaration of a function. An intrinsic gets its proper name and attributes.
pub(crate) fn declaration(cx: Context<'_>, name: &str, ty: Type) -> Result<ir::Global> {
    let ty = Some(cx.raw_type(ty)?).filter(|ty| ty.is_function()).ok_or(Error::WrongKind("a function type"))?;
    if name.starts_with("llvm.dbg.") {
        let advice = "debug information is no call any more: use Builder::describe_address or describe_value";
        return Err(Error::invalid(format!("'{name}' cannot be declared, since {advice}")));
    }
    if let Some(intrinsic) = ir::IntrinsicInfo::lookup(name.as_bytes()) {
        return intrinsic
            .declaration(cx.raw, ty)
            .ok_or_else(|| Error::invalid(format!("'{name}' cannot have this type")));
    }
    let global = ir::Global::new(symbol(cx, name)?, ty, GlobalKind::Function(Default::default()));
    Ok(ir::Global { address_space: cx.raw.layout().program_address_space, ..global })
}

pub(crate) fn symbol(cx: Context<'_>, name: &str) -> Result<Option<ir::Symbol>> {
    check_name(name).map(|()| (!name.is_empty()).then(|| cx.raw.symbol(name)))
}

impl Module {
    fn add(&mut self, global: ir::Global) -> Global {
        let id = self.raw_mut().add_global(global);
        Global(self.context().global(id).id())
    }

    /// Declares a function, which [`Module::edit`] can give a body. If the name is taken, it gets a suffix; but an
    /// intrinsic, whose name needs no suffixes for its types, is declared only once.
    pub fn add_function(&mut self, name: &str, ty: Type) -> Result<Global> {
        let global = declaration(self.context(), name, ty)?;
        let intrinsic = global.name.filter(|_| global.as_function().is_some_and(|header| header.intrinsic.is_some()));
        let known = intrinsic.and_then(|name| self.find(self.raw.cx.bytes(name))?.as_global());
        Ok(known.unwrap_or_else(|| self.add(global)))
    }

    /// Adds a variable, which without an initializer is a declaration. If the name is taken, it gets a suffix.
    pub fn add_variable(&mut self, name: &str, ty: Type, initializer: Option<Value>) -> Result<Global> {
        let cx = self.context();
        let ty = Some(cx.raw_type(ty)?)
            .filter(|&ty| cx.raw.fits_variable(ty))
            .ok_or(Error::WrongKind("a type that memory can hold"))?;
        let variable = ir::Variable { initializer: self.initializer(ty, initializer)?, ..Default::default() };
        let global = ir::Global::new(symbol(cx, name)?, ty, GlobalKind::Variable(variable));
        Ok(self.add(ir::Global { address_space: cx.raw.layout().global_address_space, ..global }))
    }

    /// Adds a private constant, whose address means nothing.
    pub fn add_constant(&mut self, name: &str, value: Value) -> Result<Global> {
        let constant = self.add_variable(name, self.try_value(value)?.ty().id(), Some(value))?;
        self.set_linkage(constant, Linkage::Private)?;
        let global = self.header(constant)?;
        global.unnamed_addr = Some(ir::UnnamedAddr::Global);
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.constant = true;
        }
        Ok(constant)
    }

    /// Adds another name for a definition, or for a constant address within one. `ty` is the type of what lies there.
    pub fn add_alias(&mut self, name: &str, ty: Type, target: impl Into<Value>) -> Result<Global> {
        self.add_indirection(name, ty, target.into(), GlobalKind::Alias)
    }

    /// Adds a function of type `ty`, whose address `resolver` returns when the program is loaded.
    pub fn add_ifunc(&mut self, name: &str, ty: Type, resolver: Global) -> Result<Global> {
        self.add_indirection(name, ty, resolver.into(), GlobalKind::IFunc)
    }

    fn add_indirection(
        &mut self,
        name: &str,
        ty: Type,
        target: Value,
        kind: fn(ir::Const) -> GlobalKind,
    ) -> Result<Global> {
        let cx = self.context();
        let (ty, target) = (cx.raw_type(ty)?, cx.raw_constant(target)?);
        let address_space = cx.raw.const_type(target).address_space().ok_or(Error::WrongKind("a pointer"))?;
        if !ty.is_function() && !cx.raw.fits_variable(ty) {
            return Err(Error::WrongKind("the type of a function or a variable"));
        }
        Ok(self.add(ir::Global { address_space, ..ir::Global::new(symbol(cx, name)?, ty, kind(target)) }))
    }

    /// Appends lines of module-level assembly.
    pub fn add_assembly(&mut self, lines: &str) {
        self.raw_mut().inline_asm.push(&Vec::new(), lines.as_bytes());
    }

    /// Adds a struct type with a name. If the name is taken, it gets a suffix.
    pub fn add_struct(&mut self, name: &str, fields: &[Type]) -> Result<Type> {
        self.add_identified_struct(name, fields, false)
    }

    /// The same, without padding.
    pub fn add_packed_struct(&mut self, name: &str, fields: &[Type]) -> Result<Type> {
        self.add_identified_struct(name, fields, true)
    }

    fn add_identified_struct(&mut self, name: &str, fields: &[Type], packed: bool) -> Result<Type> {
        let (cx, fields) =
            (self.context(), self.context().struct_type(fields).and_then(|_| self.context().raw_types(fields))?);
        let taken: FxHashSet<_> = cx.raw.struct_names().collect();
        let mut unique = symbol(cx, name)?;
        for suffix in 0.. {
            if unique.is_none_or(|unique| !taken.contains(&unique)) {
                break;
            }
            unique = symbol(cx, &format!("{name}.{suffix}"))?;
        }
        let ty = cx.raw.identified_struct(unique);
        self.raw_mut().cx.set_struct_fields(ty, &fields, packed);
        Ok(self.context().type_handle(ty))
    }

    fn initializer(&self, ty: ir::Type, value: Option<Value>) -> Result<Option<ir::Const>> {
        let cx = self.context();
        let constant = value.map(|value| cx.raw_constant(value)).transpose()?;
        constant
            .map_or(Ok(()), |constant| cx.same_type("an initializer", ty, cx.raw.const_type(constant)))
            .map(|()| constant)
    }

    pub(crate) fn header(&mut self, global: Global) -> Result<&mut ir::Global> {
        let id = self.context().raw_global(global)?;
        Ok(self.raw_mut().cx.global_mut(id))
    }

    /// Replaces or removes a variable's initializer.
    pub fn set_initializer(&mut self, variable: Global, initializer: Option<Value>) -> Result<()> {
        let ty = self.header(variable)?.value_type;
        let initializer = self.initializer(ty, initializer)?;
        let GlobalKind::Variable(variable) = &mut self.header(variable)?.kind else {
            return Err(Error::WrongKind("a variable"));
        };
        variable.initializer = initializer;
        Ok(())
    }

    /// A private or internal global loses its visibility and DLL storage class.
    pub fn set_linkage(&mut self, global: Global, linkage: Linkage) -> Result<()> {
        let global = self.header(global)?;
        global.set_linkage(linkage.raw());
        Ok(())
    }

    /// Replaces or removes the personality of a function, which one that has exception pads needs.
    pub fn set_personality(&mut self, function: Global, personality: Option<Global>) -> Result<()> {
        let personality = personality.map(|global| self.context().raw_constant(global.into())).transpose()?;
        self.header(function)?.as_function_mut().ok_or(Error::WrongKind("a function"))?.personality = personality;
        Ok(())
    }

    /// Appends a node to `!name = !{...}`.
    pub fn add_named_metadata(&mut self, name: &str, node: Metadata) -> Result<()> {
        let (node, name) =
            (self.context().raw_node(node)?, symbol(self.context(), name)?.ok_or(Error::WrongKind("a name"))?);
        self.raw_mut().cx.add_named_metadata(name, [node]);
        Ok(())
    }

    /// Replaces or removes the attachments of one kind, such as `"type"`, on a global or an instruction.
    pub fn set_attachment(&mut self, value: impl Into<Value>, kind: &str, node: Option<Metadata>) -> Result<()> {
        let value = self.try_value(value)?.id();
        if let Some(function) = value.function {
            return self.edit_function(function, |function| function.set_attachment(value, kind, node));
        }
        let (kind, node) = crate::edit::attachment(self.context(), kind, node)?;
        let attachments = &mut self.header(Global(value))?.attachments;
        attachments.retain(|&(known, _)| known != kind);
        attachments.extend(node.non_null().map(|node| (kind, node)));
        Ok(())
    }

    /// Names a global or a value of a function. If the name is taken, it gets a suffix; an empty one leaves a number.
    pub fn set_name(&mut self, value: impl Into<Value>, name: &str) -> Result<()> {
        let value = self.try_value(value)?.id();
        if let Some(function) = value.function {
            return self.edit_function(function, |function| function.set_name(value, name));
        }
        let (id, name) = (self.renamable(value)?, symbol(self.context(), name)?);
        if name.is_some_and(|name| ir::IntrinsicInfo::lookup(self.raw.cx.bytes(name)).is_some()) {
            return Err(Error::WrongKind("a name that is no intrinsic's"));
        }
        self.raw_mut().rename(id, name);
        Ok(())
    }

    /// Gives `to` the name of `from`, which is left without one. Both are globals, or values of one function.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) -> Result<()> {
        let (to, from) = (self.try_value(to)?.id(), from.into());
        if let Some(function) = to.function {
            return self.edit_function(function, |function| function.take_name(to, from));
        }
        let (to, from) = (self.renamable(to)?, self.renamable(from)?);
        let name = self.raw.cx.global(from).name;
        self.raw_mut().rename(from, None);
        self.raw.rename(to, name);
        Ok(())
    }

    /// An intrinsic is what its name says.
    fn renamable(&self, value: Value) -> Result<ir::GlobalId> {
        let id = self.context().raw_global(value)?;
        let is_intrinsic = self.raw.cx.global(id).as_function().is_some_and(|header| header.intrinsic.is_some());
        if is_intrinsic { Err(Error::WrongKind("a global that is no intrinsic")) } else { Ok(id) }
    }
}
