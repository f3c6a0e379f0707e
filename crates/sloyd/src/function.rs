//! Looking at functions and their blocks.

use std::borrow::Cow;

use sloyd_ir::{self as ir, ValueKind};
use sloyd_text::Part;

use crate::error::or_panic;
use crate::{Block, Context, Error, Global, Result, Value, ValueRef};

/// A view of a function that has a body.
///
/// ```
/// let module = sloyd::Module::parse("define i8 @id(i8 %x) {\n  ret i8 %x\n}")?;
/// let id = module.find_function("id").unwrap();
/// assert_eq!((id.arguments().count(), id.blocks().count()), (1, 1));
/// assert!(id.find("x").unwrap().has_one_use());
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct FunctionRef<'m> {
    pub(crate) cx: Context<'m>,
    pub(crate) raw: ir::Function<'m>,
}

impl<'m> FunctionRef<'m> {
    /// The handle.
    pub fn id(self) -> Global {
        Global(self.as_value().id())
    }

    /// The function as a global, for its linkage, attributes and uses.
    pub fn as_value(self) -> ValueRef<'m> {
        self.view(self.cx.raw.address_of(self.raw.id))
    }

    /// Without the `@`.
    pub fn name(self) -> Cow<'m, str> {
        self.as_value().name()
    }

    /// Its parameters.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = ValueRef<'m>> {
        self.raw.args().map(move |arg| self.view(arg))
    }

    /// In layout order, the entry first.
    pub fn blocks(self) -> impl Iterator<Item = BlockRef<'m>> {
        self.raw.body.blocks().map(move |raw| BlockRef { function: self, raw })
    }

    /// In layout order.
    pub fn instructions(self) -> impl Iterator<Item = ValueRef<'m>> {
        self.raw.body.all_insts().map(move |inst| self.view(inst))
    }

    /// The argument, block or instruction with this name, which has no `%`. This looks at the whole body.
    pub fn find(self, name: impl AsRef<[u8]>) -> Option<ValueRef<'m>> {
        let name = name.as_ref();
        let mut all = self.arguments().chain(self.blocks().map(BlockRef::as_value)).chain(self.instructions());
        all.find(|value| value.name_bytes() == name).filter(|_| !name.is_empty())
    }

    /// A view of one of its values, or of a constant. Panics on a stale or foreign handle.
    #[track_caller]
    pub fn value(self, value: impl Into<Value>) -> ValueRef<'m> {
        or_panic(self.try_value(value))
    }

    /// The same, with an error for such a handle.
    pub fn try_value(self, value: impl Into<Value>) -> Result<ValueRef<'m>> {
        let value = value.into();
        self.cx.check_owner(value.owner)?;
        match value.raw.kind() {
            ValueKind::Const(_) => self.cx.raw_constant(value).map(|constant| self.view(constant)),
            _ if value.function != Some(self.raw.id) => Err(Error::Foreign),
            _ if value.generation != self.cx.registry.generation(self.raw.id) => Err(Error::Stale),
            ValueKind::Inst(inst) if self.raw.is_erased(inst) => Err(Error::Stale),
            ValueKind::Block(block) if self.raw.is_block_erased(block) => Err(Error::Stale),
            _ => Ok(self.view(value.raw)),
        }
    }

    /// A view of one of its blocks. Panics on a stale or foreign handle.
    #[track_caller]
    pub fn block(self, block: Block) -> BlockRef<'m> {
        BlockRef { function: self, raw: or_panic(self.raw_block(block)) }
    }

    /// Checks the rules of the language in this body.
    pub fn verify(self) -> Result<()> {
        ir::verify_function(self.raw).map_err(|error| Error::of_function(self.raw, &error))
    }

    pub(crate) fn view(self, raw: impl Into<ir::Value>) -> ValueRef<'m> {
        ValueRef { cx: self.cx, function: self.raw, raw: raw.into() }
    }

    pub(crate) fn raw_value(self, value: impl Into<Value>) -> Result<ir::Value> {
        self.try_value(value).map(|value| value.raw)
    }

    pub(crate) fn raw_inst(self, value: impl Into<Value>) -> Result<ir::Inst> {
        self.raw_value(value)?.as_inst().ok_or(Error::WrongKind("an instruction"))
    }

    pub(crate) fn raw_block(self, block: Block) -> Result<ir::Block> {
        self.raw_value(block).map(|value| value.as_block().expect("a block's handle"))
    }

    pub(crate) fn raw_local(self, value: impl Into<Value>) -> Result<ir::Value> {
        let is_local = |value: &ir::Value| !value.is_const() && value.as_meta().is_none();
        Some(self.raw_value(value)?).filter(is_local).ok_or(Error::WrongKind("an instruction, an argument or a block"))
    }
}

impl std::fmt::Display for FunctionRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.cx.print(Part::Global(self.raw.id, Some(self.raw))))
    }
}

impl std::fmt::Debug for FunctionRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.as_value().name_or_number())
    }
}

/// A view of a basic block.
///
/// ```
/// let module = sloyd::Module::parse("define void @f() {\n  br label %spin\nspin:\n  br label %spin\n}")?;
/// let spin = module.find_function("f").unwrap().blocks().nth(1).unwrap();
/// assert_eq!((spin.predecessors().count(), spin.successors().next().unwrap().id()), (2, spin.id()));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct BlockRef<'m> {
    pub(crate) function: FunctionRef<'m>,
    pub(crate) raw: ir::Block,
}

impl<'m> BlockRef<'m> {
    /// The handle.
    pub fn id(self) -> Block {
        Block(self.as_value().id())
    }

    /// The block as a value, for its name, its uses and its text.
    pub fn as_value(self) -> ValueRef<'m> {
        self.function.view(self.raw)
    }

    /// The function that it is in.
    pub fn function(self) -> FunctionRef<'m> {
        self.function
    }

    /// In order.
    pub fn instructions(self) -> impl Iterator<Item = ValueRef<'m>> {
        self.function.raw.body.insts(self.raw).map(move |inst| self.function.view(inst))
    }

    /// The last instruction, if it is a terminator.
    pub fn terminator(self) -> Option<ValueRef<'m>> {
        self.function.raw.terminator(self.raw).map(|inst| self.function.view(inst))
    }

    /// The first instruction before which an ordinary one may go: after the phis and any pad.
    pub fn first_insertion_point(self) -> Option<ValueRef<'m>> {
        self.function.raw.first_insertion_point(self.raw).map(|inst| self.function.view(inst))
    }

    /// Once for each edge.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        self.function.raw.body.successors(self.raw).map(move |raw| Self { raw, ..self })
    }

    /// Once for each edge.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        self.function.raw.body.predecessors(self.raw).map(move |raw| Self { raw, ..self })
    }
}

impl std::fmt::Debug for BlockRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.as_value().name_or_number())
    }
}
