//! Changes to a module outside its bodies.

use rustc_hash::FxHashSet;
use sloyd_ir::{self as ir, Fate, GlobalKind, Holder};

use crate::edit::check_name;
use crate::{Context, Error, Global, Linkage, Metadata, Module, Result, Type, Use, Value};

/// The declaration of a function. An intrinsic gets its proper name and attributes.
pub(crate) fn declaration(cx: Context<'_>, name: &str, ty: Type) -> Result<ir::Global> {
    let ty = Some(cx.raw_type(ty)?).filter(|ty| ty.is_function()).ok_or(Error::WrongKind("a function type"))?;
    if let Some(intrinsic) = ir::IntrinsicInfo::lookup(name.as_bytes()) {
        return intrinsic
            .declaration(cx.raw, ty)
            .ok_or_else(|| Error::invalid(format!("'{name}' cannot have this type")));
    }
    let global = ir::Global::new(symbol(cx, name)?, ty, GlobalKind::Function(Default::default()));
    Ok(ir::Global { address_space: cx.raw.layout().program_address_space, ..global })
}

fn symbol(cx: Context<'_>, name: &str) -> Result<Option<ir::Symbol>> {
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

    /// Adds a struct type with a name. If the name is taken, it gets a suffix.
    pub fn add_struct(&mut self, name: &str, fields: &[Type]) -> Result<Type> {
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
        self.raw_mut().cx.set_struct_fields(ty, &fields, false);
        Ok(self.context().type_handle(ty))
    }

    fn initializer(&self, ty: ir::Type, value: Option<Value>) -> Result<Option<ir::Const>> {
        let cx = self.context();
        let constant = value.map(|value| cx.raw_constant(value)).transpose()?;
        constant.map_or(Ok(()), |constant| cx.same_type(ty, cx.raw.const_type(constant))).map(|()| constant)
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

    /// Replaces every use of a global or a function's value, in metadata too, and tells its watches. A global is
    /// replaced by a constant, in one pass over the whole module; a `blockaddress` keeps its function.
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) -> Result<()> {
        let (old, new) = (self.try_value(old)?.id(), new.into());
        if let Some(function) = old.function {
            return self.edit_function(function, |function| function.replace_all_uses(old, new));
        }
        let (old, new) = self.replacement(old, new)?;
        if old != new {
            self.raw_mut().replace_references(old, new, |_| true);
            self.raw.replace_in_metadata(old, new);
            self.announce(old, Fate::Replaced(new.into()));
        }
        Ok(())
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
        cx.same_type(cx.raw.const_type(old), cx.raw.const_type(new)).map(|()| (old, new))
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
        self.sort_uses(value, crate::edit::countdown())
    }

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
        self.note_removal(id)
    }

    /// Makes the handles of a global that has left the module stale. An error if an asserting watch held any.
    pub(crate) fn note_removal(&mut self, id: ir::GlobalId) -> Result<()> {
        let address = self.raw.cx.address_of(id);
        let was_held = self.is_asserted(id);
        self.registry.removed.insert(id);
        self.watchers.get_mut(&Some(id)).into_iter().for_each(crate::watch::Watchers::erase_locals);
        self.announce(address, Fate::Erased);
        if was_held { Err(Error::Watched) } else { Ok(()) }
    }

    /// Whether an asserting watch holds a global, or a value in its body.
    fn is_asserted(&self, id: ir::GlobalId) -> bool {
        let address = self.raw.cx.address_of(id);
        self.watchers.get(&Some(id)).is_some_and(|own| own.asserts(|value| !value.is_const()))
            || self.watchers.values().any(|watchers| watchers.asserts(|value| value == address))
    }

    /// Tells the watches on a constant, in module order, since callbacks can tell.
    fn announce(&mut self, constant: ir::Const, fate: Fate) {
        let mut all: Vec<_> = self.watchers.iter_mut().collect();
        all.sort_by_key(|&(function, _)| *function);
        all.into_iter().for_each(|(_, watchers)| _ = watchers.announce(constant.into(), fate));
    }
}
