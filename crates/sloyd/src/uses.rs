//! Uses and users.

use sloyd_ir::{self as ir, Holder};

use crate::{Block, BlockRef, Opcode, ValueRef};

/// One place where a value is an operand.
///
/// ```
/// let module = sloyd::Module::parse("@g = global i8 0\n@table = global [2 x ptr] [ptr null, ptr @g]")?;
/// let only = module.find("g").unwrap().uses().next().unwrap();
/// assert_eq!((only.user().as_operand(), only.index()), ("[2 x ptr] [ptr null, ptr @g]".into(), 1));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use<'m> {
    user: ValueRef<'m>,
    index: usize,
}

impl<'m> Use<'m> {
    /// The instruction, constant or global that has the operand.
    pub fn user(self) -> ValueRef<'m> {
        self.user
    }

    /// Which of the user's operands it is.
    pub fn index(self) -> usize {
        self.index
    }

    /// The block in which an instruction needs the value: for a phi, the one that it comes from.
    pub fn block(self) -> Option<BlockRef<'m>> {
        let (function, inst) = (self.user.function, self.user.raw.as_inst()?);
        self.user.beside(function.use_block(function.operand_use(inst, self.index))).as_block()
    }

    /// Whether it only states a fact, in an `llvm.assume`, so that it can be dropped.
    pub fn is_droppable(self) -> bool {
        let function = self.user.function;
        self.user.raw.as_inst().is_some_and(|inst| function.is_droppable(function.operand_use(inst, self.index)))
    }
}

/// Metadata is never a use. The first question about a constant indexes the whole module, and the index lasts until
/// the module changes. Each of these panics on a constant that is seen from less than the whole module.
impl<'m> ValueRef<'m> {
    /// Those of a function's value come most recent first; those of a constant in module order.
    #[track_caller]
    pub fn uses(self) -> impl Iterator<Item = Use<'m>> {
        let body = self.function.body;
        let local = body
            .uses(self.raw)
            .map(move |slot| Use { user: self.beside(body.user(slot)), index: body.operand_index(slot) });
        let whole = match (self.raw.as_const(), self.cx.module) {
            (Some(_), None) => panic!("the uses of a constant can only be seen from the whole module"),
            (constant, module) => constant.zip(module),
        };
        let global = whole.into_iter().flat_map(move |(constant, module)| {
            let user = move |holder| match holder {
                Holder::Inst(id, inst) => module.definition(id).expect("the index is up to date").view(inst),
                Holder::Global(id) => self.cx.global(id),
                Holder::Const(outer) => self.beside(outer),
            };
            module
                .references()
                .of(constant)
                .iter()
                .map(move |&(holder, index): &ir::Reference| Use { user: user(holder), index })
        });
        local.chain(global)
    }

    /// The user of each use, so one that uses the value twice comes twice.
    pub fn users(self) -> impl Iterator<Item = Self> {
        self.uses().map(Use::user)
    }

    /// This takes time for each. The questions below stop as soon as they can.
    pub fn use_count(self) -> usize {
        self.uses().count()
    }

    /// Whether it has no use.
    pub fn is_unused(self) -> bool {
        self.has_uses(0)
    }

    /// Whether it has exactly one use.
    pub fn has_one_use(self) -> bool {
        self.has_uses(1)
    }

    /// Whether it has exactly so many uses.
    pub fn has_uses(self, count: usize) -> bool {
        self.uses().take(count.saturating_add(1)).count() == count
    }

    /// Whether it has so many uses, or more.
    pub fn has_uses_or_more(self, count: usize) -> bool {
        self.uses().take(count).count() == count
    }

    /// Its user, if it has exactly one, however often that uses it.
    pub fn single_user(self) -> Option<Self> {
        the_same(self.users())
    }

    /// Whether an instruction of the block has it as an operand. This takes no longer than the shorter of the block and
    /// the list of uses.
    pub fn is_used_in(self, block: Block) -> bool {
        let in_block = |user: Self| user.block().is_some_and(|home| home.id() == block);
        let Some(own) = self.function().and_then(|function| function.try_value(block).ok()?.as_block()) else {
            return self.users().any(in_block);
        };
        let has_operand = |inst: Self| inst.operands().any(|operand| operand.raw == self.raw);
        self.users().zip(own.instructions()).any(|(user, inst)| in_block(user) || has_operand(inst))
    }

    /// The uses that are not [droppable](Use::is_droppable).
    pub fn undroppable_uses(self) -> impl Iterator<Item = Use<'m>> {
        self.uses().filter(|one| !one.is_droppable())
    }

    /// The one such use, if there is exactly one.
    pub fn single_undroppable_use(self) -> Option<Use<'m>> {
        the_same(self.undroppable_uses())
    }

    /// The user of all such uses, if they have one and the same.
    pub fn unique_undroppable_user(self) -> Option<Self> {
        the_same(self.undroppable_uses().map(Use::user))
    }

    /// The calls whose callee it is, as opposed to an argument.
    pub fn calls(self) -> impl Iterator<Item = Self> {
        let is_callee =
            |one: &Use<'m>| one.user.opcode().is_some_and(Opcode::is_call) && one.user.operand(one.index + 1).is_none();
        self.uses().filter(is_callee).map(Use::user)
    }
}

/// The first item, if all equal it.
fn the_same<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}
