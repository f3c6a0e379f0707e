//! Data dependences between the memory accesses of loops.
//!
//! [`LoopDependences`] is about one innermost loop, and gives distances in iterations, with the run-time checks that
//! they rest on. [`NestAccess`] is about a loop and one inside it, and gives direction vectors.

mod innermost;
mod nest;
mod overlap_checks;

use sloyd_ir::{Block, Function, Inst, Md, Opcode};

pub use innermost::{Dependence, LoopAccess, LoopDependences, Stream};
pub use nest::{Directions, NestAccess};

use crate::{AliasAnalysis, Effects, Extent, MemoryLocation, declared_scopes};

/// Offsets, steps and sizes are kept below this, so that their products with a width or a count have room.
const MAX_BYTES: i64 = 1 << 28;

/// The bytes that a `load` or a `store` accesses. None for a scalable or a huge type.
fn access_size(function: Function<'_>, access: Inst) -> Option<i64> {
    let value = if function[access].opcode == Opcode::Store { function.operand(access, 0) } else { access.into() };
    let size = function.cx.store_size(function.type_of(value))?.fixed()?;
    if size < MAX_BYTES as u64 { Some(size as i64) } else { None }
}

/// Whether an instruction does nothing that dependences do not cover: it is a plain access, a branch or a computation.
pub fn has_only_dependences(function: Function<'_>, inst: Inst) -> bool {
    match function[inst].opcode {
        Opcode::Load | Opcode::Store => function.is_simple_access(inst),
        Opcode::Br | Opcode::Switch | Opcode::Phi => true,
        _ => function.may_move(inst) && !function.may_read_memory(inst) && !function.has_side_effects(inst),
    }
}

/// What alias analysis says of the accesses of a loop, whichever iterations they are of.
#[derive(Clone)]
pub struct LoopAliases<'a> {
    aliases: AliasAnalysis<'a>,
    header: Block,
    /// A scope that the loop declares speaks of one iteration only.
    scopes: Vec<Md>,
}

impl<'a> LoopAliases<'a> {
    /// The header is the first of the blocks.
    pub fn new(aliases: AliasAnalysis<'a>, blocks: &[Block]) -> Self {
        let function = aliases.function;
        let insts = blocks.iter().flat_map(|&block| function.body.insts(block));
        let scopes = insts.flat_map(|inst| declared_scopes(function, inst)).copied().collect();
        Self { aliases, header: blocks[0], scopes }
    }

    fn everywhere(&self, access: Inst) -> MemoryLocation {
        let function = self.aliases.function;
        let own = MemoryLocation::of(function, access).expect("a load or a store");
        own.moved_to(own.pointer, 0, Extent::Anywhere).outside_scopes(function.cx, &self.scopes)
    }

    /// Whether the two may ever touch the same byte. One of them is a store.
    fn may_overlap(&self, a: Inst, b: Inst) -> bool {
        let is_constant =
            |inst: Inst| self.aliases.function[inst].opcode == Opcode::Load && self.aliases.is_invariant_load(inst);
        !is_constant(a)
            && !is_constant(b)
            && self.aliases.may_alias(&self.aliases.across_cycle(self.everywhere(a), self.header), &self.everywhere(b))
    }

    /// False if their types show that the load never reads what the store has written.
    fn may_flow(&self, store: Inst, load: Inst) -> bool {
        let object = |access: Inst| self.aliases.underlying_object(self.everywhere(access).pointer);
        // Within one object the types may be those of a union.
        object(store) == object(load)
            || self.aliases.may_clobber(store, &self.aliases.across_cycle(self.everywhere(load), self.header))
    }
}

/// The least and the greatest `k` for which `[k * step, k * step + first)` meets `[offset, offset + second)`.
/// The step is not zero.
fn meetings(step: i64, offset: i64, [first, second]: [i64; 2]) -> Option<(i64, i64)> {
    let stride = step.abs();
    let least = (offset - first).div_euclid(stride) + 1;
    let greatest = (offset + second - 1).div_euclid(stride);
    match (least <= greatest, step > 0) {
        (false, _) => None,
        (true, true) => Some((least, greatest)),
        (true, false) => Some((-greatest, -least)),
    }
}
