//! Removal of allocations that nothing can observe: those that are never read, or never written, and addresses that are
//! only compared. Capture tracking lists their uses.
//!
//! ```text
//! p = malloc(4); *p = 1; free(p)   =>   nothing
//! ```

use sloyd_analysis::{Effects, Family, Heap, Inspect, Library, Pointers};
use sloyd_ir::{
    Align, AttrKind, Call, CallInfo, Captures, Const, Detail, Flags, Function, Inst, Intrinsic, MemoryKind, Opcode,
    Predicate, Type, Value,
};
use smallvec::SmallVec;

use super::store::erase;
use crate::combiner::{Combiner, Rewrite};

pub(super) type Users = SmallVec<[Inst; 8]>;

/// Every user of an object and of the addresses in it, each after its pointer. `accepts` must accept all that are not
/// address arithmetic, each with the position of its operand.
pub(super) fn users(
    function: Function<'_>,
    object: Inst,
    mut accepts: impl FnMut(Inst, usize) -> bool,
) -> Option<Users> {
    let mut found = Users::new();
    let mut choices = rustc_hash::FxHashSet::default();
    let is_complete = sloyd_analysis::visit_pointer_uses(
        function,
        object.into(),
        usize::MAX,
        |&sloyd_analysis::PointerUse { user, operand, derives, .. }| {
            let opcode = function[user].opcode;
            if !matches!(opcode, Opcode::Phi | Opcode::Select) || choices.insert(user) {
                found.push(user);
            }
            derives && matches!(opcode, Opcode::GetElementPtr | Opcode::AddrSpaceCast) || accepts(user, operand)
        },
    );
    if is_complete { Some(found) } else { None }
}

/// The memory intrinsic or lifetime marker that a call is, unless it is volatile.
pub(super) fn plain_intrinsic(function: Function<'_>, inst: Inst) -> Option<Intrinsic> {
    function.intrinsic(inst).filter(|intrinsic| match intrinsic {
        Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset => function.is_zero(function.operand(inst, 3)),
        _ => matches!(intrinsic, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd),
    })
}

pub(super) fn keeps_no_copy(function: Function<'_>, call: &Call<'_>, index: usize) -> bool {
    index < call.args.len()
        && call.param_attrs(index).iter().any(|&set| function.cx.captures_attr(set) == Captures::NONE)
}

/// The search for a reason to keep an object.
struct Survey<'a> {
    function: Function<'a>,
    object: Inst,
    /// None for a stack slot.
    family: Option<Family>,
    is_read: bool,
    is_written: bool,
    /// Each copy, with the operand by which it was reached. One within the object is reached by both.
    copies: SmallVec<[(Inst, usize); 4]>,
    /// The calls like `realloc` that give the object a new address, whose users are still to be seen.
    resized: Users,
}

impl Survey<'_> {
    fn accepts(&mut self, user: Inst, index: usize) -> bool {
        use Intrinsic::*;
        let function = self.function;
        let is_plain = !function[user].flags.contains(Flags::VOLATILE);
        match (function[user].opcode, function.intrinsic(user)) {
            (Opcode::Store, _) if index == 1 && is_plain => self.is_written = true,
            (Opcode::Load, _) if function.is_simple_access(user) => self.is_read = true,
            (Opcode::ICmp, _) if self.is_never_equal(user, index) => {}
            (Opcode::Call, Some(LaunderInvariantGroup | StripInvariantGroup)) => {}
            (Opcode::Call, Some(LifetimeStart | LifetimeEnd | InvariantStart | InvariantEnd)) => {}
            (Opcode::Call, Some(Memset)) if plain_intrinsic(function, user).is_some() => self.is_written = true,
            (Opcode::Call, Some(Memcpy | Memmove)) if plain_intrinsic(function, user).is_some() => {
                self.copies.push((user, index))
            }
            (Opcode::Call, None) if self.is_own(function.reallocation(user), user, index) => self.resized.push(user),
            (Opcode::Call, None)
                if self.is_own(function.deallocation(user), user, index) && function.is_unused(user) => {}
            (Opcode::Call, None) if self.only_writes_it(user, index) => self.is_written = true,
            _ => return false,
        }
        !(self.is_read && self.is_written)
    }

    fn is_own(&self, taken: Option<(Value, Family)>, call: Inst, index: usize) -> bool {
        taken.is_some_and(|(pointer, family)| {
            Some(family) == self.family && pointer == self.function.operand(call, index)
        })
    }

    /// An object that does not escape can be placed away from null, from other objects and from whatever is in memory.
    fn is_never_equal(&self, compare: Inst, index: usize) -> bool {
        let function = self.function;
        let object = self.object;
        let other = function.operand(compare, 1 - index);
        let is_other_object = |pointer: Value| {
            let base = function.underlying_object(pointer).as_inst().filter(|&base| base != object);
            base.is_some_and(|base| function.allocation(base).is_some())
        };
        // An aligned allocator fails for good on a bad alignment or size.
        let can_succeed = function.requested_align(object).is_none_or(|align| {
            let align = function.as_u64(align).and_then(Align::new);
            align.zip(function.allocated_size(object)).is_some_and(|(align, size)| size.is_multiple_of(align.bytes()))
        });
        function.operand(compare, index) == object
            && function.predicate(compare).is_some_and(Predicate::is_equality)
            && function[object].ty == Type::PTR
            && can_succeed
            && (function.is_zero(other) && !function.null_is_valid(0)
                || function.as_op(other, Opcode::Load).is_some_and(|load| function.operand(load, 0).is_const())
                || is_other_object(other))
    }

    /// Whether all that a call does is to write through this one argument.
    fn only_writes_it(&self, inst: Inst, index: usize) -> bool {
        let function = self.function;
        let Some(call) = function.call(inst).filter(|call| index < call.args.len() && call.info.bundles.is_empty())
        else {
            return false;
        };
        let is_harmless = |other: usize| {
            other == index
                || !function.cx.scalar_type(function.type_of(call.args[other])).is_ptr()
                || call.args[other] == call.args[index]
                || [AttrKind::ReadOnly, AttrKind::ReadNone].into_iter().any(|kind| call.has_param_attr(other, kind))
        };
        function.is_unused(inst)
            && function.always_continues(inst)
            && !call.memory_effects().with(MemoryKind::Arguments, sloyd_ir::ModRef::None).anywhere().writes()
            && (0..call.args.len()).all(is_harmless)
    }
}

/// An object that is never read, or never written, need not exist.
pub fn object(combiner: &mut Combiner<'_, '_>, object: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let (family, starts_zeroed) = match function[object].opcode {
        Opcode::Alloca => (None, Some(false)),
        _ if function[object].ty.is_ptr() => (Some(function.allocation(object)?), function.starts_zeroed(object)),
        _ => return None,
    };
    let (is_written, copies, resized) = (starts_zeroed.is_none(), SmallVec::new(), Users::new());
    let mut survey = Survey { function, object, family, is_read: false, is_written, copies, resized };
    let mut all = users(function, object, |user, index| survey.accepts(user, index))?;
    let is_resized = !survey.resized.is_empty();
    while let Some(moved) = survey.resized.pop() {
        all.extend(users(function, moved, |user, index| survey.accepts(user, index))?);
    }
    let mut copies_out = Users::new();
    survey.copies.sort_unstable();
    for ends in survey.copies.chunk_by(|a, b| a.0 == b.0) {
        match *ends {
            [(_, 0)] => survey.is_written = true,
            [(copy, _)] => copies_out.push(copy),
            _ => {}
        }
    }
    let is_read = survey.is_read || !copies_out.is_empty();
    if is_read && (survey.is_written || is_resized)
        || all.iter().chain([&object]).any(|&inst| calls_replacement(function, inst))
    {
        return None;
    }
    // Where it is never written, a copy out of it copies what it starts with. Leaving the target alone refines undef,
    // unless the target holds poison; so the target is filled.
    let first_byte = if starts_zeroed == Some(true) { cx.zero(Type::I8) } else { cx.undef(Type::I8) };
    for copy in copies_out {
        fill_instead(combiner, copy, first_byte);
    }
    for user in all.into_iter().rev() {
        if combiner.is_erased(user) {
            continue;
        }
        let ty = combiner[user].ty;
        if !combiner.is_unused(user) || combiner[user].opcode == Opcode::Load {
            let result = match (combiner[user].opcode, combiner.predicate(user)) {
                (_, Some(predicate)) => Const::bool(predicate == Predicate::Ne),
                (Opcode::Load, _) if starts_zeroed == Some(true) => cx.zero(ty),
                (Opcode::Load, _) => cx.undef(ty),
                _ => cx.poison(ty),
            };
            combiner.replace_uses(user, result);
        }
        combiner.erase(user);
    }
    Some(if combiner[object].opcode == Opcode::Invoke {
        invoke_nothing(combiner, object)
    } else {
        erase(combiner, object)
    })
}

/// Whether it calls the program's own `operator new`, `delete` or the like. C++ lets such a call go, but programs replace
/// them in order to see it.
fn calls_replacement(function: Function<'_>, inst: Inst) -> bool {
    let callee = function.call(inst).and_then(|call| call.direct_callee());
    callee.is_some_and(|id| !function.cx.global(id).is_declaration()) && function.library_function(inst).is_some()
}

fn fill_instead(combiner: &mut Combiner<'_, '_>, copy: Inst, byte: Const) {
    let &[target, _, length, volatile, ..] = combiner.operands(copy) else { return };
    let promises = combiner.function().call(copy).expect("a call").info.attrs.param(0);
    combiner.build_before(copy);
    let fill = combiner.call_intrinsic(Intrinsic::Memset, Type::VOID, &[target, byte.into(), length, volatile]);
    combiner.update_call(fill, |info| info.attrs.set_param(0, promises));
}

/// The combiner changes no edge, so an `invoke` that goes leaves one of `llvm.donothing`.
fn invoke_nothing(combiner: &mut Combiner<'_, '_>, invoke: Inst) -> Rewrite {
    let cx = combiner.cx;
    let nothing = combiner.declare_intrinsic(Intrinsic::Donothing, Type::VOID, &[]);
    let targets = combiner.function().call(invoke).expect("a call").targets.to_vec();
    let info = CallInfo { targets: 2, ..CallInfo::new(cx.global(nothing).value_type) };
    let operands = [targets[0], targets[1], cx.address_of(nothing).into()];
    combiner.build_before(invoke);
    combiner.emit(Opcode::Invoke, Type::VOID, &operands, Flags::empty(), Detail::Call(cx.call_site(info)));
    erase(combiner, invoke)
}

/// A stack slot whose address is seen only by tests for equality can be placed where they all fail.
pub fn address(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let (_, left, right) = function
        .as_icmp(compare.into())
        .filter(|&(test, left, _)| test.is_equality() && function.type_of(left).is_ptr())?;
    let tests = [left, right].into_iter().find_map(|pointer| {
        let slot = function.as_op(function.underlying_object(pointer), Opcode::Alloca)?;
        equality_tests(function, slot).filter(|tests| tests.contains(&compare))
    })?;
    for test in tests {
        let outcome = Const::bool(combiner.predicate(test) == Some(Predicate::Ne));
        combiner.replace(test, outcome);
    }
    Some(Rewrite::Changed)
}

/// The comparisons of a slot's address with another, if nothing else sees the address.
fn equality_tests(function: Function<'_>, slot: Inst) -> Option<Users> {
    const MAX_USES: usize = 64;
    let mut tests = Users::new();
    let mut count = 0;
    users(function, slot, |user, index| {
        count += 1;
        match function[user].opcode {
            _ if count > MAX_USES => false,
            Opcode::ICmp => {
                // One with the slot on both sides only compares offsets.
                match tests.iter().position(|&seen| seen == user) {
                    Some(position) => drop(tests.remove(position)),
                    None => tests.push(user),
                }
                function.predicate(user).is_some_and(Predicate::is_equality)
                    && function.type_of(function.operand(user, 0)) == function[slot].ty
            }
            Opcode::Load => function.is_simple_access(user),
            Opcode::Store => index == 1 && function.is_simple_access(user),
            _ => function.call(user).is_some_and(|call| keeps_no_copy(function, &call, index)),
        }
    })?;
    Some(tests)
}
