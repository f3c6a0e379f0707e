//! A call that only reads a copy, or copies it again as `byval`, may as well be given the original.
//!
//! ```text
//! memcpy(%t, %p); call @reads(%t)    =>    memcpy(%t, %p); call @reads(%p)
//! ```

use sloyd_analysis::{AliasAnalysis, MemoryAccess, MemorySsa, Pointers};
use sloyd_ir::{AttrKind, Detail, Inst, Intrinsic, Opcode, Use};
use smallvec::SmallVec;

use super::{MemIntrinsic, as_copy, keeps_types};

/// How many uses of a temporary are looked at.
const MAX_USES: usize = 32;

/// The arguments that are the temporary which `inst` fills, and that may be its source.
pub fn reading_original(aliases: AliasAnalysis<'_>, memory: &MemorySsa, inst: Inst) -> SmallVec<[Use; 2]> {
    let function = aliases.function;
    let mut arguments = SmallVec::new();
    let Some(copy) = as_copy(function, inst).filter(|copy| copy.kind == Intrinsic::Memcpy) else { return arguments };
    let Some(temporary) = function.as_op(copy.target, Opcode::Alloca) else { return arguments };
    let Detail::Alloca(_, align) = function[temporary].detail else { return arguments };
    let Some(size) = function.as_u64(copy.length) else { return arguments };
    if function.object_size(copy.target) != Some(size)
        || function.type_of(copy.source) != function[temporary].ty
        || !keeps_types(function, inst)
    {
        return arguments;
    }
    let source_align = MemIntrinsic::align(function, inst, 1).max(function.known_align(copy.source));
    let may_be_null = function[temporary].ty.address_space().is_some_and(|space| function.null_is_valid(space));
    let copied = copy.written(function, inst).without_metadata();
    let original = copy.read(function, inst).without_metadata();
    for slot in function.uses(temporary).take(MAX_USES) {
        let user = function.user(slot);
        let index = function.operand_index(slot);
        let Some(call) = function.call(user).filter(|call| index < call.args.len() && !call.is_reserved()) else {
            continue;
        };
        let is_fit = if call.has_param_attr(index, AttrKind::ByVal) {
            function.cx.align_attr(call.info.attrs.param(index)).is_some_and(|wanted| wanted <= source_align)
        } else {
            let promises_write = [AttrKind::Writable, AttrKind::DeadOnReturn, AttrKind::DeadOnUnwind];
            let breaks_nonnull = may_be_null && call.has_param_attr(index, AttrKind::NonNull);
            align <= source_align
                && call.keeps_no_copy(index)
                && !breaks_nonnull
                && !promises_write.iter().any(|&kind| call.has_param_attr(index, kind))
                && !aliases.mod_ref(user, &copied).writes()
                && !aliases.mod_ref(user, &original).writes()
        };
        if !is_fit || memory.at_start(function.block_of(user)).is_none() {
            continue;
        }
        let state = memory.before(function.body, user);
        if memory.clobber(aliases, state, &copied) == MemoryAccess::Def(inst)
            && memory.is_unclobbered(aliases, MemoryAccess::Def(inst), state, &original)
        {
            arguments.push(slot);
        }
    }
    arguments
}
