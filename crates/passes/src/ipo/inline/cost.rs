//! Inline cost: the callee is walked as it would be with the call's arguments in place, and its size is held against a
//! threshold.
//!
//! What folds to a constant is free, as are dead blocks and the accesses of the caller's allocas that SROA will remove.
//! The walk stops at the threshold, so it takes little time for a large callee.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{phi_translate, terminator_of};
use sloyd_analysis::{Inspect, Pointers, Step, fold_with, successor_for};
use sloyd_ir::{Arch, AttrKind, Block, CallingConv, Const, Function, Inst, Opcode, Value};
use sloyd_target::{call_size, code_size};
use sloyd_transform::CalleeSummary;

/// Thresholds are in fifths of an instruction, as LLVM's are.
const INSTRUCTION: i64 = 5;

/// A callee that then goes adds nothing to the program.
const LAST_CALL_BONUS: i64 = 15_000;
const HINTED: i64 = 325;
/// Little more than the call itself.
const EARLY: i64 = 10;
const COLD: i64 = 45;
const FOR_SIZE: i64 = 50;
const FOR_LEAST_SIZE: i64 = 5;
/// A recursive caller would have the callee's frame at every level.
const MAX_RECURSIVE_FRAME: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub function: Function<'a>,
    pub summary: &'a CalleeSummary,
    pub pairing: super::compatible::Pairing,
    /// Whether this is its only use, so that it goes once it is inlined.
    pub is_called_once: bool,
    /// Whether the block frequencies find this call cold.
    pub is_seldom_reached: bool,
}

/// With `is_early`, only an inlining pays that leaves no more code to optimize than there was.
pub fn pays(caller: Function<'_>, inst: Inst, callee: Callee<'_>, threshold: i64, is_early: bool) -> bool {
    let summary = callee.summary;
    let Some(call) = caller.call(inst) else { return false };
    let is_recursive =
        || caller.all_insts().any(|inst| caller.call(inst).is_some_and(|call| call.direct_callee() == Some(caller.id)));
    if summary.has_dynamic_frame
        || max_stack_size(caller).is_some_and(|limit| summary.frame > limit)
        || summary.has_unique_calls && !(callee.is_called_once && callee.function.global().linkage.is_local())
        || summary.frame > MAX_RECURSIVE_FRAME && is_recursive()
    {
        return false;
    }
    let is_cold = call.has_attr(AttrKind::Cold) || call.info.convention == CallingConv::COLD;
    // A coroutine's frame is elided only if every path is seen to destroy it, those of exceptions too.
    let is_local = |&arg: &Value| caller.as_op(caller.displaced(arg).base, Opcode::Alloca).is_some();
    let may_own_frame = summary.uses_handles && call.args.iter().any(is_local);
    let mut limit = match caller.has_attr(AttrKind::OptSize) {
        _ if leads_nowhere(caller, inst) => 0,
        _ if caller.has_attr(AttrKind::MinSize) => threshold.min(FOR_LEAST_SIZE),
        _ if is_cold || callee.is_seldom_reached && !may_own_frame => threshold.min(COLD),
        _ if callee.function.has_attr(AttrKind::InlineHint) => threshold.max(HINTED),
        true => threshold.min(FOR_SIZE),
        false => threshold,
    };
    // A coroutine is split next, and a variable that still escapes to a call then stays in its frame for good.
    if is_early && !callee.is_called_once && !caller.has_attr(AttrKind::PresplitCoroutine) {
        limit = limit.min(EARLY);
    }
    // Other modules may have copies of their own of a callee that is not local.
    let is_last_call = callee.is_called_once && callee.function.global().linkage.is_local();
    let saved = INSTRUCTION * i64::from(call_size(call.args.len()))
        + if is_last_call && !is_cold { LAST_CALL_BONUS } else { 0 };
    let mut known = FxHashMap::default();
    for (arg, &value) in callee.function.args().zip(call.args) {
        if let Some(constant) = value.as_const()
            && !call.has_param_attr(arg.index(), AttrKind::ByVal)
        {
            known.insert(arg.into(), Known::Constant(constant));
        } else if caller.as_op(caller.displaced(value).base, Opcode::Alloca).is_some() {
            known.insert(arg.into(), Known::Slot);
        }
    }
    // Code with no branch in it melts into the caller's.
    InlineCost { function: callee.function, known, cost: -saved, slot_accesses: Some(0), taken: FxHashMap::default() }
        .weigh(limit.max(1), limit / 2)
}

/// The largest frame that the caller will take over from a callee.
fn max_stack_size(caller: Function<'_>) -> Option<u64> {
    let limit = caller.cx.string_attr(caller.header().attrs.function, "inline-max-stacksize")?;
    str::from_utf8(limit).ok()?.parse().ok()
}

/// Whether the program is bound to stop after this call, so that speed does not matter.
fn leads_nowhere(function: Function<'_>, call: Inst) -> bool {
    let after =
        function.call(call).and_then(|call| call.targets.first()?.as_block()).unwrap_or(function.block_of(call));
    function[terminator_of(&function, after)].opcode == Opcode::Unreachable
}

#[derive(Clone, Copy)]
enum Known {
    Constant(Const),
    /// An address in one of the caller's slots.
    Slot,
}

struct InlineCost<'a> {
    function: Function<'a>,
    known: FxHashMap<Value, Known>,
    cost: i64,
    /// The accesses of the caller's slots, which cost nothing unless such an address is put to another use.
    slot_accesses: Option<i64>,
    /// For each block that was weighed and goes only one way, that way.
    taken: FxHashMap<Block, Block>,
}

impl InlineCost<'_> {
    fn weigh(&mut self, limit: i64, mut bonus: i64) -> bool {
        let function = self.function;
        let mut blocks = vec![function.entry()];
        let mut is_queued = vec![false; function.block_slots()];
        let mut done = 0;
        while let Some(&block) = blocks.get(done) {
            done += 1;
            for inst in function.insts(block) {
                self.cost += self.instruction(inst);
                if self.cost >= limit + bonus {
                    return false;
                }
            }
            let only = self.taken.get(&block).copied();
            if only.is_none() && function.successors(block).nth(1).is_some() {
                bonus = 0;
            }
            let targets = function.successors(block).filter(|&target| only.is_none_or(|only| only == target));
            blocks.extend(targets.filter(|target| !std::mem::replace(&mut is_queued[target.index()], true)));
        }
        self.cost < limit + bonus
    }

    fn constant(&self, value: Value) -> Option<Const> {
        value
            .as_const()
            .or_else(|| if let Known::Constant(constant) = *self.known.get(&value)? { Some(constant) } else { None })
    }

    fn is_slot(&self, value: Value) -> bool {
        matches!(self.known.get(&value), Some(Known::Slot))
    }

    fn folded(&self, inst: Inst) -> Option<Const> {
        let function = self.function;
        if function[inst].opcode == Opcode::Phi {
            let block = function.block_of(inst);
            let possible =
                function.predecessors(block).filter(|from| self.taken.get(from).is_none_or(|&only| only == block));
            let mut values = possible.map(|from| self.constant(phi_translate(&function, inst.into(), from, block)));
            return values.next()?.filter(|&first| values.all(|other| other == Some(first)));
        }
        if let Some((predicate, pointer, null)) = function.as_icmp(inst.into())
            && predicate.is_equality()
            && self.is_slot(pointer)
            && function.is_zero(null)
        {
            return Some(Const::bool(predicate == sloyd_ir::Predicate::Ne));
        }
        fold_with(function, inst, |operand| self.constant(operand))
    }

    fn instruction(&mut self, inst: Inst) -> i64 {
        let function = self.function;
        let opcode = self.function[inst].opcode;
        let operands = self.function.operands(inst);
        if !self.known.is_empty() {
            if let Some(constant) = self.folded(inst) {
                self.known.insert(inst.into(), Known::Constant(constant));
                return 0;
            }
            if function.is_simple_access(inst)
                && function.accessed_pointer(inst).is_some_and(|pointer| self.is_slot(pointer))
                && let Some(count) = &mut self.slot_accesses
            {
                *count += 1;
                return 0;
            }
            if opcode == Opcode::GetElementPtr && operands[1..].iter().all(|&index| self.constant(index).is_some()) {
                if self.is_slot(operands[0]) {
                    self.known.insert(inst.into(), Known::Slot);
                }
                return 0;
            }
            if function.intrinsic(inst).is_none() && operands.iter().any(|&operand| self.is_slot(operand)) {
                self.cost += INSTRUCTION * self.slot_accesses.take().unwrap_or(0);
            }
        }
        if matches!(opcode, Opcode::Br | Opcode::Switch)
            && let Some(condition) = self.constant(operands[0])
            && let Some(target) = successor_for(function, inst, condition)
        {
            self.taken.insert(function.block_of(inst), target);
            return 0;
        }
        if is_addressing_mode(function, inst) { 0 } else { INSTRUCTION * i64::from(code_size(function, inst)) }
    }
}

/// Whether it is a base plus an index that loads and stores can scale by themselves.
fn is_addressing_mode(function: Function<'_>, inst: Inst) -> bool {
    const MAX_USES: usize = 4;
    let Some(gep) = function.as_gep(inst.into()) else { return false };
    let mut variables = function.steps(&gep).into_iter().filter(|(index, _)| !index.is_const());
    let (Some((_, Step::Stride(1 | 2 | 4 | 8))), None) = (variables.next(), variables.next()) else { return false };
    let is_access = |user: Inst| function.accessed_pointer(user) == Some(inst.into());
    matches!(function.cx.triple.arch(), Arch::X86 | Arch::X86_64 | Arch::AArch64)
        && function.users(inst).nth(MAX_USES).is_none()
        && function.users(inst).all(is_access)
}
