//! Stack-move optimization: two allocas, of which one is copied whole to the other, become one.
//!
//! This is the coalescing of a register allocator. The two must not interfere: neither is written, but by the copy,
//! while the other is live.
//!
//! ```text
//! call @make(%a); memcpy(%b, %a); call @keep(%b)    =>    call @make(%a); call @keep(%a)
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::{AliasAnalysis, Analyses, Effects, MemIntrinsic, Pointers, visit_pointer_uses};
use sloyd_ir::{
    Align, AttrKind, Block, Capture, Detail, Editor, Flags, Function, Inst, Intrinsic, MdKind, Opcode, Position, Type,
};
use sloyd_transform::{build_mem_intrinsic, is_static_alloca};

const MAX_USES: usize = 128;
/// How many blocks one search may pass.
const MAX_BLOCKS: usize = 256;

/// What is done with an alloca. An instruction may be in several lists.
#[derive(Default)]
struct Slot {
    /// All but the lifetime markers.
    accesses: Vec<Inst>,
    reads: Vec<Inst>,
    writes: Vec<Inst>,
    /// After these, nothing is left of what it held.
    kills: Vec<Inst>,
    /// After these, and until a marker, any instruction may access it.
    escapes: Vec<Inst>,
    markers: Vec<Inst>,
    shows_address: bool,
    /// The starts of lifetimes whose uninitialized bytes may be read.
    live_starts: Vec<Inst>,
}

impl Slot {
    fn of(function: Function<'_>, alloca: Inst, size: u64, copy: Inst) -> Option<Self> {
        let mut slot = Self::default();
        let is_complete = visit_pointer_uses(function, alloca.into(), MAX_USES, |found| {
            let user = found.user;
            if super::is_lifetime_marker(function, user) {
                slot.markers.push(user);
                slot.kills.push(user);
                return true;
            }
            if found.derives {
                return true;
            }
            let escapes = found.captures.intersects(Capture::PROVENANCE);
            slot.shows_address |= !found.captures.is_empty();
            slot.accesses.push(user);
            if escapes {
                slot.escapes.push(user);
            }
            if escapes || found.access.reads() {
                slot.reads.push(user);
            }
            let is_given_up = function.call(user).is_some_and(|call| {
                [AttrKind::DeadOnReturn, AttrKind::Writable]
                    .iter()
                    .any(|&kind| call.has_param_attr(found.operand, kind))
            });
            if escapes || is_given_up || found.access.writes() {
                slot.writes.push(user);
            }
            let transfer = MemIntrinsic::of(function, user);
            if transfer
                .is_some_and(|transfer| transfer.target == alloca && function.as_u64(transfer.length) == Some(size))
            {
                slot.kills.push(user);
            }
            // Other intrinsics, such as `llvm.invariant.start`, may say more of the memory than their attributes show.
            transfer.is_some() || function.intrinsic(user).is_none()
        });
        if !is_complete {
            return None;
        }
        slot.renew_escapes(function, copy);
        for &marker in &slot.markers {
            if function.intrinsic(marker) == Some(Intrinsic::LifetimeStart) && slot.is_live_after(function, &[marker]) {
                slot.live_starts.push(marker);
            }
        }
        Some(slot)
    }

    /// A pointer that escaped before a lifetime began is good in that too. It counts as escaping again at the first
    /// instruction that could use it.
    fn renew_escapes(&mut self, function: Function<'_>, copy: Inst) {
        let mut renewed = Vec::new();
        for &marker in &self.markers {
            if function.intrinsic(marker) != Some(Intrinsic::LifetimeStart)
                || !may_reach(function, &self.escapes, &[marker], &[])
            {
                continue;
            }
            let may_use = |&inst: &Inst| {
                let touches_memory = function.may_read_memory(inst) || function.may_write_memory(inst);
                function[inst].opcode.is_terminator()
                    || touches_memory && inst != copy && !super::is_lifetime_marker(function, inst)
            };
            renewed.extend(std::iter::successors(Some(marker), |&inst| function.next(inst)).find(may_use));
        }
        for list in [&mut self.escapes, &mut self.reads, &mut self.writes] {
            list.extend(&renewed);
        }
    }

    fn is_live_after(&self, function: Function<'_>, points: &[Inst]) -> bool {
        may_reach(function, points, &self.reads, &self.kills)
    }

    /// Whether what is done to this one could show in `other`, were they one.
    fn disturbs(&self, function: Function<'_>, other: &Self, copy: Inst) -> bool {
        let writes: Vec<Inst> =
            self.writes.iter().chain(&self.live_starts).copied().filter(|&write| write != copy).collect();
        let touches_other: Vec<Inst> = other.accesses.iter().chain(&other.live_starts).copied().collect();
        writes.iter().any(|write| other.accesses.contains(write))
            || other.is_live_after(function, &writes)
            || may_reach(function, &self.escapes, &touches_other, &self.markers)
    }
}

/// False only if no path leads from one of `starts` to one of `goals` without passing one of `stops`.
fn may_reach(function: Function<'_>, starts: &[Inst], goals: &[Inst], stops: &[Inst]) -> bool {
    if starts.is_empty() || goals.is_empty() {
        return false;
    }
    // An instruction that is both counts as a goal, so those come first.
    let mut events: FxHashMap<Block, Vec<(Inst, bool)>> = FxHashMap::default();
    for (insts, is_goal) in [(goals, true), (stops, false)] {
        for &inst in insts {
            events.entry(function.block_of(inst)).or_default().push((inst, is_goal));
        }
    }
    let mut pending: Vec<(Block, Option<Inst>)> =
        starts.iter().map(|&start| (function.block_of(start), Some(start))).collect();
    let mut entered = FxHashSet::default();
    while let Some((block, after)) = pending.pop() {
        let mut first: Option<(Inst, bool)> = None;
        for &(inst, is_goal) in events.get(&block).into_iter().flatten() {
            if after.is_none_or(|after| after != inst && function.comes_before(after, inst))
                && first.is_none_or(|(first, _)| first != inst && function.comes_before(inst, first))
            {
                first = Some((inst, is_goal));
            }
        }
        match first {
            Some((_, true)) => return true,
            Some((_, false)) => continue,
            None => {}
        }
        for target in function.successors(block) {
            if entered.insert(target) {
                pending.push((target, None));
            }
            if entered.len() > MAX_BLOCKS {
                return true;
            }
        }
    }
    false
}

/// The source and the target of a copy, and their size, if both are static allocas and it covers them.
fn copied_allocas(function: Function<'_>, copy: Inst) -> Option<(Inst, Inst, u64)> {
    let transfer = super::as_copy(function, copy)?;
    let source = function.as_op(transfer.source, Opcode::Alloca)?;
    let target = function.as_op(transfer.target, Opcode::Alloca)?;
    let size = function.as_u64(transfer.length)?;
    let is_covered = |alloca: Inst| {
        is_static_alloca(function, alloca)
            && !function[alloca].flags.contains(Flags::SWIFTERROR)
            && function.object_size(alloca.into()) == Some(size)
    };
    let are_alike = source != target && function[source].ty == function[target].ty;
    (are_alike && is_covered(source) && is_covered(target)).then_some((source, target, size))
}

/// Says whether `copy` went, and its target with it.
pub fn merge_slots(editor: &mut Editor<'_>, analyses: &Analyses, copy: Inst) -> bool {
    let cx = editor.cx;
    let function = editor.function();
    let Some((source, target, size)) = copied_allocas(function, copy) else { return false };
    let Some(from) = Slot::of(function, source, size, copy) else { return false };
    let Some(to) = Slot::of(function, target, size, copy) else { return false };
    // The tags of accesses in other functions cannot be dropped.
    let is_passed_on = |slot: &Slot| {
        let is_call = |&access: &Inst| function[access].opcode.is_call() && function.intrinsic(access).is_none();
        !slot.escapes.is_empty() || slot.accesses.iter().any(is_call)
    };
    if from.shows_address && to.shows_address
        || !super::keeps_types(function, copy) && is_passed_on(&from) && is_passed_on(&to)
        || from.disturbs(function, &to, copy)
        || to.disturbs(function, &from, copy)
        || AliasAnalysis::new(function, analyses).has_second_returns()
        // One of the two may belong in the frame, and the other have to outlast it.
        || function.has_attr(sloyd_ir::AttrKind::PresplitCoroutine)
    {
        return false;
    }
    // The markers go. What an earlier write left may be poison, which is not as good as uninitialized.
    let writes: Vec<Inst> = from.writes.iter().chain(&to.writes).copied().collect();
    let is_stale = |start: &Inst| may_reach(function, &writes, &[*start], &[]);
    let stale: Vec<Inst> = from.live_starts.iter().chain(&to.live_starts).copied().filter(is_stale).collect();
    for start in stale {
        editor.build_before(start);
        let ends = [(source.into(), Align::ONE), (cx.undef(Type::I8).into(), Align::ONE)];
        build_mem_intrinsic(editor, Intrinsic::Memset, ends, cx.int_of(Type::I64, size as i64).into());
    }
    for &access in from.accesses.iter().chain(&to.accesses) {
        let tells_apart = [
            MdKind::TBAA,
            MdKind::TBAA_STRUCT,
            MdKind::ALIAS_SCOPE,
            MdKind::NOALIAS,
            MdKind::ACCESS_GROUP,
            MdKind::INVARIANT_GROUP,
            MdKind::INVARIANT_LOAD,
        ];
        editor.retain_attachments(access, |kind| !tells_apart.contains(&kind));
    }
    for &inst in from.markers.iter().chain(&to.markers).chain([&copy]) {
        editor.erase(inst);
    }
    if let (Detail::Alloca(ty, own), Detail::Alloca(_, other)) = (editor[source].detail, editor[target].detail) {
        editor.set_detail(source, Detail::Alloca(ty, own.max(other)));
    }
    if editor.comes_before(target, source) {
        editor.move_inst(source, Position::Before(target));
    }
    editor.replace(target, source);
    true
}
