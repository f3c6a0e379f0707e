//! Intrinsics of managed runtimes and hardened code: guards, relocations after a safepoint, and signed pointers.

use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Flags, Inst, Intrinsic, Opcode, Position, Value};

use super::store::erase;
use crate::combiner::{Combiner, Rewrite};
use crate::simplify::Simplifier;

/// How many instructions may stand between two guards that merge.
const MAX_DISTANCE: usize = 3;

/// A guard that always passes goes. It may also fail when it need not, so it takes over the condition of the next one.
pub fn guard(combiner: &mut Combiner<'_, '_>, guard: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let condition = function.operand(guard, 0);
    if function.is_all_ones(condition) {
        return Some(erase(combiner, guard));
    }
    let after = || std::iter::successors(function.next(guard), |&inst| function.next(inst)).take(MAX_DISTANCE + 1);
    let next = after().find(|&inst| !function.is_speculatable(inst))?;
    if function.intrinsic(next) != Some(Intrinsic::ExperimentalGuard) {
        return None;
    }
    let mut second = function.operand(next, 0);
    if second != condition {
        for inst in after().take_while(|&inst| inst != next).collect::<Vec<_>>() {
            combiner.move_inst(inst, Position::Before(guard));
        }
        // It was not looked at where the first guard failed.
        second = combiner.unary(Opcode::Freeze, Flags::empty(), second).into();
        let both = combiner.build_binary(Opcode::And, Flags::empty(), condition, second);
        combiner.set_operand(guard, 0, both);
    }
    Some(erase(combiner, next))
}

/// The collector does not move null.
pub fn relocated_nothing(simplifier: Simplifier<'_, '_>, relocate: Inst) -> Option<Value> {
    let function = simplifier.facts.function;
    let &[token, _, derived] = function.call(relocate)?.args else { return None };
    let statepoint = function.call(token.as_inst()?)?;
    let (_, live) = statepoint.bundles().find(|&(tag, _)| function.cx.bytes(tag) == b"gc-live")?;
    let pointer = *live.get(function.as_u64(derived)? as usize)?;
    let is_nothing = function.is_zero(pointer) || function.cx.is_undef_or_poison(pointer.as_const()?);
    (is_nothing && function.type_of(pointer) == function[relocate].ty).then_some(pointer)
}

/// Authenticating what was just signed with the same key and discriminator undoes the signing.
pub fn signed_pointer(combiner: &mut Combiner<'_, '_>, call: Inst) -> Option<Rewrite> {
    use Intrinsic::{PtrauthAuth, PtrauthResign, PtrauthSign};
    let function = combiner.function();
    let (_, &[signed, key, discriminator, ref signs_with @ ..]) = function.as_intrinsic(call.into())? else {
        return None;
    };
    let (PtrauthSign | PtrauthResign, &[pointer, ref checks_with @ .., own_key, own_discriminator]) =
        function.as_intrinsic(signed)?
    else {
        return None;
    };
    if (key, discriminator) != (own_key, own_discriminator) {
        return None;
    }
    let intrinsic = match (checks_with.is_empty(), signs_with.is_empty()) {
        (true, true) => None,
        (true, false) => Some(PtrauthSign),
        (false, true) => Some(PtrauthAuth),
        (false, false) => Some(PtrauthResign),
    };
    let (ty, arguments) = (function[call].ty, [&[pointer], checks_with, signs_with].concat());
    let result = intrinsic.map_or(pointer, |intrinsic| combiner.call_intrinsic(intrinsic, ty, &arguments).into());
    combiner.replace(call, result);
    Some(Rewrite::Changed)
}
