//! Capture tracking: a walk over the uses of a pointer, and of every pointer derived from it.
//!
//! Other code can reach a local object only once its *provenance* is captured. To learn its address is not enough.
//!
//! After a second return, as from `setjmp`, code has run that the CFG does not show. In a function that has one, every
//! object therefore counts as captured from the start. So it does in a coroutine that is not yet split, whose allocas
//! may come to lie in a frame that another thread resumes or frees.

use rustc_hash::FxHashMap;
use sloyd_ir::{AttrKind, Call, Capture, Flags, Function, Inst, ModRef, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::AliasAnalysis;
use super::alias::is_function_local;
use crate::{Inspect, Pointers};

const MAX_USES: usize = 256;
/// An object that is captured in more places than this counts as captured from the start.
const MAX_POINTS: usize = 8;

/// What an instruction does with an operand that is a pointer.
#[derive(Clone, Copy, Debug)]
pub struct PointerUse {
    pub user: Inst,
    pub operand: usize,
    /// What it does to memory through the pointer.
    pub access: ModRef,
    pub captures: Capture,
    /// Whether its result is based on the pointer, and so has uses that are visited too.
    pub derives: bool,
}

impl PointerUse {
    pub fn of(function: Function<'_>, user: Inst, operand: usize) -> Self {
        let harmless = Self { user, operand, access: ModRef::None, captures: Capture::empty(), derives: false };
        let unknown = Self { access: ModRef::ReadWrite, captures: Capture::all(), ..harmless };
        match (function[user].opcode, operand) {
            // A device may see the address of a volatile access.
            _ if function[user].flags.contains(Flags::VOLATILE) => unknown,
            (Opcode::Load, _) => Self { access: ModRef::Read, ..harmless },
            (Opcode::Store, 1) => Self { access: ModRef::Write, ..harmless },
            (Opcode::AtomicRmw | Opcode::CmpXchg | Opcode::VaArg, 0) => Self { access: ModRef::ReadWrite, ..harmless },
            (Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select, _)
                if function[user].ty.is_ptr() =>
            {
                Self { derives: true, ..harmless }
            }
            (Opcode::ICmp, _) => {
                // Comparing `pointer + n` with null for each `n` would show the whole address.
                let is_null_test = function.is_zero(function.operand(user, 1 - operand))
                    && function.predicate(user).is_some_and(sloyd_ir::Predicate::is_equality)
                    && matches!(function.opcode(function.operand(user, operand)), None | Some(Opcode::Call));
                Self { captures: if is_null_test { Capture::ADDRESS_IS_NULL } else { Capture::ADDRESS }, ..harmless }
            }
            (Opcode::PtrToAddr, _) => Self { captures: Capture::ADDRESS, ..harmless },
            (Opcode::Call, 0) if function.without_cast(user.into()).is_some() => Self { derives: true, ..harmless },
            _ => match function.call(user) {
                Some(call) if operand < call.args.len() => Self {
                    access: call.access_through(operand),
                    captures: captured_by(function, &call, operand),
                    ..harmless
                },
                Some(call) if call.intrinsic() == Some(sloyd_ir::Intrinsic::Assume) => harmless,
                _ => unknown,
            },
        }
    }
}

fn captured_by(function: Function<'_>, call: &Call<'_>, index: usize) -> Capture {
    if call.has_param_attr(index, AttrKind::ByVal) {
        return Capture::empty();
    }
    let [on_call, on_callee] = call.param_attrs(index).map(|set| function.cx.captures_attr(set));
    let stated = on_call.other & on_callee.other | on_call.result & on_callee.result;
    if stated.is_empty() {
        return stated;
    }
    let tells_nothing = function.cx.signature(call.info.function_type).result == sloyd_ir::Type::VOID
        && call.has_attr(AttrKind::NoUnwind)
        && call.has_attr(AttrKind::WillReturn)
        && !call.memory_effects().anywhere().writes();
    if tells_nothing { Capture::empty() } else { stated }
}

/// Calls `visit` with each use of `pointer` and of the pointers derived from it, each after the use that derives its
/// operand. False if `visit` refuses one, or if there are more than `limit`.
pub fn visit_pointer_uses(
    function: Function<'_>,
    pointer: Value,
    limit: usize,
    mut visit: impl FnMut(&PointerUse) -> bool,
) -> bool {
    let mut pending: SmallVec<[Value; 8]> = smallvec![pointer];
    // Only these can be reached twice.
    let mut choices = rustc_hash::FxHashSet::default();
    let mut count = 0;
    while let Some(current) = pending.pop() {
        for slot in function.uses(current) {
            let found = PointerUse::of(function, function.user(slot), function.operand_index(slot));
            count += 1;
            if count > limit || !visit(&found) {
                return false;
            }
            let is_choice = matches!(function[found.user].opcode, Opcode::Phi | Opcode::Select);
            if found.derives && (!is_choice || choices.insert(found.user)) {
                pending.push(found.user.into());
            }
        }
    }
    true
}

/// Where an object's provenance gets out.
#[derive(Clone)]
enum Escape {
    Never,
    /// At these instructions, in this version of the control flow, and with leave to write or not.
    At(SmallVec<[Inst; 2]>, u64, ModRef),
    Anywhere,
}

/// No pass makes an object escape that did not, so what is found holds until the next pass.
#[derive(Default)]
pub(crate) struct CaptureCache(FxHashMap<Value, Escape>);

impl CaptureCache {
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            self.0 = FxHashMap::default();
        }
    }
}

impl AliasAnalysis<'_> {
    /// Whether anything but the pointers that this function derives from `object` can ever reach it.
    pub fn is_captured(self, object: Value) -> bool {
        self.foreign_access(object, None) != ModRef::None
    }

    /// Whether that can be so by the time `inst` has run.
    pub fn is_captured_before(self, object: Value, inst: Inst) -> bool {
        self.foreign_access(object, Some(inst)) != ModRef::None
    }

    /// What code that is not handed `object` may do to it at `inst`, or else anywhere.
    pub(super) fn foreign_access(self, object: Value, at: Option<Inst>) -> ModRef {
        let function = self.function;
        if !is_function_local(function, object) || self.has_second_returns() || self.is_unsplit_coroutine() {
            return ModRef::ReadWrite;
        }
        let mut cache = self.analyses.alias_cache.captures.borrow_mut();
        let escape = cache.0.entry(object).or_insert_with(|| find_escape(function, object));
        let at = if self.analyses.has_current_flow(function.body) { at } else { None };
        // An instruction that takes the place of a capture is a capture too.
        if let Escape::At(points, version, _) = escape
            && at.is_some()
            && (*version != function.flow_version() || points.iter().any(|&point| function.is_erased(point)))
        {
            *escape = find_escape(function, object);
        }
        match (&*escape, at) {
            (Escape::Never, _) => ModRef::None,
            (Escape::Anywhere, _) => ModRef::ReadWrite,
            (&Escape::At(.., access), None) => access,
            (&Escape::At(ref points, _, access), Some(at)) => {
                let precedes = |&point: &Inst| {
                    point == at || self.analyses.reachability(function.body).may_reach(function.body, point, at)
                };
                if points.iter().any(precedes) { access } else { ModRef::None }
            }
        }
    }
}

fn find_escape(function: Function<'_>, object: Value) -> Escape {
    let mut points = SmallVec::new();
    let mut access = ModRef::Read;
    let is_complete = visit_pointer_uses(function, object, MAX_USES, |found| {
        if found.captures.intersects(Capture::PROVENANCE) {
            points.push(found.user);
        }
        if found.captures.contains(Capture::PROVENANCE) {
            access = ModRef::ReadWrite;
        }
        points.len() <= MAX_POINTS
    });
    if !is_complete {
        Escape::Anywhere
    } else if points.is_empty() {
        Escape::Never
    } else {
        Escape::At(points, function.flow_version(), access)
    }
}
