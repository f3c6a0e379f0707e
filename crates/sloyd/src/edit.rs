//! Changing a body.

use sloyd_ir::{self as ir, Opcode, Position};

use crate::context::Registry;
use crate::debug::Described;
use crate::watch::Watchers;
use crate::{Block, Context, Error, Flags, FunctionRef, Global, Metadata, Ordering, Result, Type, Value, ValueRef};

/// Exclusive access to one function's body, from [`Module::edit`](crate::Module::edit) or in a pass.
///
/// ```
/// let mut module = sloyd::Module::parse("define i8 @f(i8 %x) {\n  %zero = xor i8 %x, %x\n  ret i8 %zero\n}")?;
/// let f = module.find_function("f").unwrap().id();
/// module.edit(f, |f| {
///     let zero = f.view().find("zero").unwrap().id();
///     assert!(f.replace_all_uses(zero, f.context().i32(0)).is_err());
///     f.replace_all_uses(zero, f.context().int(sloyd::Type::I8, 0)?)?;
///     f.erase(zero)
/// })?;
/// assert_eq!(module.value(f).to_string(), "define i8 @f(i8 %x) {\n  ret i8 0\n}");
/// # Ok::<(), sloyd::Error>(())
/// ```
pub struct FunctionMut<'m> {
    pub(crate) editor: ir::Editor<'m>,
    registry: &'m Registry,
    pub(crate) watchers: &'m mut Watchers,
    /// The globals that are to join the module.
    pub(crate) declared: Vec<ir::GlobalId>,
    pub(crate) described: Described,
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.contains('\0') { Err(Error::WrongKind("a name without a NUL")) } else { Ok(()) }
}

/// Null stands for no node.
pub(crate) fn attachment(cx: Context<'_>, kind: &str, node: Option<Metadata>) -> Result<(ir::MdKind, ir::Md)> {
    let kind = Some(kind).filter(|kind| !kind.is_empty()).ok_or(Error::WrongKind("a name"))?;
    Ok((cx.raw.md_kind(kind.as_bytes(), u64::MAX), node.map_or(Ok(ir::Md::NULL), |node| cx.raw_node(node))?))
}

impl<'m> FunctionMut<'m> {
    pub(crate) fn new(editor: ir::Editor<'m>, registry: &'m Registry, watchers: &'m mut Watchers) -> Self {
        Self { editor, registry, watchers, declared: Vec::new(), described: Described::default() }
    }

    /// Runs a user's code. A panic is held back, for the caller to resume once it has put the module together again.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> std::thread::Result<T> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(self)))
    }

    /// Where types, constants and metadata come from. It does not borrow this.
    pub fn context(&self) -> Context<'m> {
        Context { raw: self.editor.cx, registry: self.registry, module: None }
    }

    /// The function, for reading.
    pub fn view(&self) -> FunctionRef<'_> {
        FunctionRef { cx: self.context(), raw: self.editor.function() }
    }

    /// A view of one of its values, or of a constant. Panics on a stale or foreign handle.
    #[track_caller]
    pub fn value(&self, value: impl Into<Value>) -> ValueRef<'_> {
        self.view().value(value)
    }

    /// Its parameters.
    pub fn arguments(&self) -> Vec<Value> {
        self.view().arguments().map(ValueRef::id).collect()
    }

    /// The global with this name, if there is one, and otherwise a new declaration of a function. That joins the module
    /// once the edit or the pass is over. An intrinsic's name needs no suffixes for its types.
    pub fn declare(&mut self, name: &str, ty: Type) -> Result<Global> {
        let cx = self.context();
        let wanted = Some(crate::globals::declaration(cx, name, ty)?).filter(|global| global.name.is_some());
        let id = self.editor.add_global(wanted.ok_or(Error::WrongKind("a name"))?);
        self.declared.extend(cx.raw.find_global(cx.raw.global_name(id)).is_none().then_some(id));
        cx.same_type("declaring a function", ty.raw, cx.raw.global(id).value_type).map(|()| Global(cx.global(id).id()))
    }

    /// Appends an empty block; the first is the entry. The name may be empty.
    pub fn add_block(&mut self, name: &str) -> Result<Block> {
        check_name(name)?;
        let block = self.editor.add_block();
        self.editor.set_name(block, name);
        Ok(Block(self.view().view(block).id()))
    }

    /// The constant `blockaddress` of a block other than the entry.
    pub fn block_address(&mut self, block: Block) -> Result<Value> {
        let (cx, block) = (self.context(), self.view().raw_block(block)?);
        if block == self.editor.entry() {
            return Err(Error::WrongKind("a block other than the entry"));
        }
        // Names hold no NUL, and the readers start the tokens of numbered blocks with only one.
        let new_token = || ir::BlockToken(cx.raw.symbol(format!("\0\0{}", block.index())));
        // Passes take two such constants for two addresses, so a block has one token.
        let token = self.editor.token_for_block(block).unwrap_or_else(new_token);
        self.editor.bind_token(token, block);
        let ty = ir::Type::ptr(cx.raw.global(self.editor.id).address_space);
        Ok(cx.constant(cx.raw.block_address(ty, self.editor.id, token)).id())
    }

    /// Names a value. If the name is taken, a number is appended; an empty one leaves the value numbered.
    pub fn set_name(&mut self, value: impl Into<Value>, name: &str) -> Result<()> {
        let value = check_name(name).and_then(|()| self.nameable(value))?;
        self.editor.set_name(value, name);
        Ok(())
    }

    /// Gives `to` the name of `from`, which is left numbered.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) -> Result<()> {
        let (to, from) = (self.nameable(to)?, self.view().raw_local(from)?);
        self.editor.take_name(to, from);
        Ok(())
    }

    fn nameable(&self, value: impl Into<Value>) -> Result<ir::Value> {
        let value = Some(self.view().raw_local(value)?).filter(|&value| self.editor.type_of(value) != ir::Type::VOID);
        value.ok_or(Error::WrongKind("a value that is not void"))
    }

    /// Changes one operand, unless that makes a well-typed instruction ill-typed.
    pub fn set_operand(&mut self, inst: impl Into<Value>, index: usize, value: impl Into<Value>) -> Result<()> {
        let (inst, new) = (self.view().raw_inst(inst)?, self.view().raw_value(value)?);
        let old = *self.editor.operands(inst).get(index).ok_or(Error::WrongKind("the index of an operand"))?;
        if old.as_block().is_some() != new.as_block().is_some() {
            self.context().same_type("setting an operand", self.editor.type_of(old), self.editor.type_of(new))?;
        }
        let was_valid = self.check(inst).is_ok();
        let slot = self.editor.operand_use(inst, index);
        self.editor.set_one_use(slot, new);
        self.check(inst)
            .or_else(|error| if was_valid { Err(error) } else { Ok(()) })
            .inspect_err(|_| self.editor.set_one_use(slot, old))
    }

    pub(crate) fn check(&self, inst: ir::Inst) -> Result<()> {
        let function = self.editor.function();
        ir::verify_instruction(function, inst).map_err(|error| Error::of_function(function, &error))
    }

    /// Changes the type of an instruction's result. Its operands and users are then for the caller to put right.
    pub fn set_type(&mut self, inst: impl Into<Value>, ty: Type) -> Result<()> {
        let (inst, ty) = (self.view().raw_inst(inst)?, self.context().constant_type(ty)?);
        self.nameable(self.view().view(inst))?;
        self.editor.set_type(inst, ty);
        Ok(())
    }

    /// Replaces an instruction's flags by others that it can have.
    pub fn set_flags(&mut self, inst: impl Into<Value>, flags: Flags) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        let old = self.editor[inst].flags;
        self.editor.set_flags(inst, flags.raw());
        self.check(inst).inspect_err(|_| self.editor.set_flags(inst, old))
    }

    /// Drops its [optional flags](ValueRef::optional_flags).
    pub fn clear_optional_flags(&mut self, inst: impl Into<Value>) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        let view = self.view().view(inst);
        self.editor.set_flags(inst, (view.flags() - view.optional_flags()).raw());
        Ok(())
    }

    /// Sets the alignment in bytes of an `alloca`, a load, a store or an atomic operation.
    pub fn set_alignment(&mut self, inst: impl Into<Value>, bytes: u64) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        let mut detail = self.editor[inst].detail;
        let (ir::Detail::Alloca(_, align)
        | ir::Detail::Access(ir::Access { align, .. })
        | ir::Detail::CmpXchg(ir::Access { align, .. }, _)
        | ir::Detail::Rmw(ir::Access { align, .. }, _)) = &mut detail
        else {
            return Err(Error::WrongKind("an instruction that has an alignment"));
        };
        *align = ir::Align::new(bytes).ok_or(Error::WrongKind("a power of two, up to 2^32"))?;
        self.editor.set_detail(inst, detail);
        Ok(())
    }

    /// Makes a load or a store atomic or plain, or changes the ordering of a `fence`, an `atomicrmw`, or a `cmpxchg` that
    /// succeeds.
    pub fn set_ordering(&mut self, inst: impl Into<Value>, ordering: Ordering) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        let mut detail = self.editor[inst].detail;
        let (ir::Detail::Access(access) | ir::Detail::CmpXchg(access, _) | ir::Detail::Rmw(access, _)) = &mut detail
        else {
            return Err(Error::WrongKind("an instruction that has an ordering"));
        };
        access.ordering = ordering.raw();
        if !access.is_atomic() {
            access.scope = ir::SyncScope::SYSTEM;
        }
        self.change_detail(inst, detail)
    }

    /// Says with which threads an atomic operation synchronizes: `"singlethread"`, a scope of the target, or `""` for all.
    pub fn set_sync_scope(&mut self, inst: impl Into<Value>, scope: &str) -> Result<()> {
        let inst = self.view().raw_inst(inst)?;
        let mut detail = self.editor[inst].detail;
        let (ir::Detail::Access(access) | ir::Detail::CmpXchg(access, _) | ir::Detail::Rmw(access, _)) = &mut detail
        else {
            return Err(Error::WrongKind("an instruction that has an ordering"));
        };
        access.scope = self.editor.cx.sync_scope(scope.as_bytes()).ok_or(Error::WrongKind("at most 256 scopes"))?;
        self.change_detail(inst, detail)
    }

    /// Unless that makes the instruction invalid.
    fn change_detail(&mut self, inst: ir::Inst, detail: ir::Detail) -> Result<()> {
        let old = self.editor[inst].detail;
        self.editor.set_detail(inst, detail);
        self.check(inst).inspect_err(|_| self.editor.set_detail(inst, old))
    }

    pub(crate) fn call_info(&self, call: impl Into<Value>) -> Result<(ir::Inst, ir::CallInfo)> {
        let inst = self.view().raw_inst(call)?;
        Ok((inst, self.editor.function().call(inst).ok_or(Error::WrongKind("a call"))?.info.clone()))
    }

    pub(crate) fn change_call(&mut self, inst: ir::Inst, info: ir::CallInfo) -> Result<()> {
        self.change_detail(inst, ir::Detail::Call(self.editor.cx.call_site(info)))
    }

    /// Replaces or removes an instruction's attachment of one kind, such as `"dbg"` or `"range"`.
    pub fn set_attachment(&mut self, inst: impl Into<Value>, kind: &str, node: Option<Metadata>) -> Result<()> {
        let (inst, (kind, node)) = (self.view().raw_inst(inst)?, attachment(self.context(), kind, node)?);
        self.editor.set_attachment(inst, kind, node);
        Ok(())
    }

    /// Metadata as an operand for an intrinsic.
    pub fn metadata_as_operand(&mut self, metadata: Metadata) -> Result<Value> {
        let md = self.context().raw_metadata(metadata)?;
        match md.as_const() {
            Some(constant) => self.value_as_operand(self.context().constant(constant)),
            None => self.add_meta_operand(|_| ir::Tracked::Md(md)),
        }
    }

    /// A value as an operand of type `metadata`. That is no use of it, but follows its replacement, and holds `poison`
    /// once it is erased.
    pub fn value_as_operand(&mut self, value: impl Into<Value>) -> Result<Value> {
        let value = self.view().try_value(value)?;
        self.context().constant_type(value.ty().id())?;
        let value = value.raw;
        self.add_meta_operand(|editor| editor.track(value))
    }

    fn add_meta_operand(&mut self, make: impl FnOnce(&mut ir::Editor<'_>) -> ir::Tracked) -> Result<Value> {
        // A body without blocks is dropped after the edit, and a later one would give out the same handle.
        self.editor.blocks().next().ok_or(Error::WrongKind("a function that has a block"))?;
        let tracked = make(&mut self.editor);
        let operand = self.editor.add_meta_operand(tracked);
        Ok(self.view().view(operand).id())
    }

    /// Gives a phi its value for an edge.
    pub fn add_incoming(&mut self, phi: impl Into<Value>, value: impl Into<Value>, from: Block) -> Result<()> {
        let view = self.view();
        let phi = self.editor.as_op(view.raw_value(phi)?, Opcode::Phi).ok_or(Error::WrongKind("a phi"))?;
        let (value, from) = (view.raw_value(value)?, view.raw_block(from)?);
        self.context().same_type("phi", self.editor[phi].ty, self.editor.type_of(value))?;
        self.editor.push_incoming(phi, value, from);
        Ok(())
    }

    /// Moves an instruction to just before another.
    pub fn move_before(&mut self, inst: impl Into<Value>, next: impl Into<Value>) -> Result<()> {
        let (inst, next) = (self.view().raw_inst(inst)?, self.view().raw_inst(next)?);
        self.editor.move_inst(inst, Position::Before(next));
        Ok(())
    }
}

impl std::fmt::Debug for FunctionMut<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("FunctionMut").field(&self.view()).finish()
    }
}
