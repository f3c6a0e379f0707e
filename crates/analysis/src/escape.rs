//! Where the address of a local object gets out, so that what comes before can be known not to touch it.

use rustc_hash::FxHashSet;
use sloyd_ir::{AttrKind, Block, Function, Inst, Opcode, Value};

use crate::Aliases;

/// It holds until the object gets new uses.
#[derive(Default)]
pub struct Escapes {
    /// The object, and the addresses that are computed from it.
    addresses: FxHashSet<Value>,
    points: Vec<Inst>,
    /// The blocks that can start after one of the points.
    later: FxHashSet<Block>,
}

impl Escapes {
    /// For an `alloca` or a fresh allocation; nothing for any other value, or if it is used too much to follow.
    pub fn of(function: Function<'_>, object: Value) -> Option<Self> {
        const MAX_USES: usize = 200;
        const MAX_BLOCKS: usize = 1000;
        object.as_inst().filter(|_| function.is_identified_object(object))?;
        let (mut escapes, mut pending, mut budget) = (Self::default(), vec![object], MAX_USES);
        while let Some(address) = pending.pop() {
            escapes.addresses.insert(address);
            for slot in function.uses(address) {
                let (user, index) = (function.user(slot), function.operand_index(slot));
                budget = budget.checked_sub(1)?;
                match function[user].opcode {
                    Opcode::GetElementPtr => pending.push(user.into()),
                    _ if keeps_no_access(function, user, index) => {}
                    _ => escapes.points.push(user),
                }
            }
        }
        let mut blocks: Vec<Block> = escapes.points.iter().map(|&point| function.block_of(point)).collect();
        while let Some(block) = blocks.pop() {
            blocks.extend(function.successors(block).filter(|&target| escapes.later.insert(target)));
            (escapes.later.len() <= MAX_BLOCKS).then_some(())?;
        }
        Some(escapes)
    }

    pub fn is_none(&self) -> bool {
        self.points.is_empty()
    }

    /// Whether `inst` has no way to the object: it is not given an address in it, and none has got out yet.
    pub fn hides_from(&self, function: Function<'_>, inst: Inst) -> bool {
        let block = function.block_of(inst);
        let is_before = |&point: &Inst| {
            !function.is_erased(point) && function.block_of(point) == block && function.comes_before(point, inst)
        };
        !(self.later.contains(&block)
            || function.operands(inst).iter().any(|operand| self.addresses.contains(operand))
            || self.points.iter().any(is_before)
            || function.call(inst).is_some_and(|call| call.has_attr(AttrKind::ReturnsTwice)))
    }
}

/// Whether a use of an address leaves no one a means to access its object. To know the address is not enough.
pub(crate) fn keeps_no_access(function: Function<'_>, user: Inst, index: usize) -> bool {
    match function[user].opcode {
        Opcode::Load => function.is_simple_access(user),
        Opcode::Store => function.is_simple_access(user) && index == 1,
        Opcode::ICmp => true,
        _ => function.call(user).is_some_and(|call| call.keeps_no_copy(index)),
    }
}
