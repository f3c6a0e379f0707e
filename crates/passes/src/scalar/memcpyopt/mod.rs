//! `memcpyopt`: copy forwarding and call slot optimization.
//!
//! MemorySSA gives the write that a copy reads. If that is a copy too, the original is read instead; if a `memset`, the
//! copy becomes one. A temporary that a call fills only to be copied is built in the copy's target.
//! [Calls that only read](arguments) a copy get the original, and [two allocas](stack_move) may become one.
//!
//! ```text
//! memcpy(b, a); memcpy(c, b)    =>    memcpy(b, a); memcpy(c, a)
//! f(sret t); memcpy(c, t)       =>    f(sret c)
//! ```

mod arguments;
mod stack_move;

use sloyd_analysis::{AliasAnalysis, Dereferenceability, Effects, MemIntrinsic, MemoryAccess, MemorySsa, Pointers};
use sloyd_ir::{Align, AttrKind, Detail, Editor, Function, Inst, Intrinsic, MdKind, ModRef, Opcode, Use, Value};
use sloyd_transform::{build_mem_intrinsic, offset_in_bounds};

use crate::{Analyses, FunctionPass, Report};

/// How many instructions may stand between a call and the copy of its result.
const MAX_DISTANCE: usize = 64;
/// How many copies of copies are looked through.
const MAX_CHAIN: usize = 16;

#[derive(Default)]
pub struct MemcpyOpt;

impl FunctionPass for MemcpyOpt {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        if !function.all_insts().any(|inst| as_copy(function, inst).is_some()) {
            return;
        }
        let dominators = analyses.dominators(editor);
        let insts = dominators.reverse_postorder().iter().flat_map(|&block| function.insts(block));
        let copies: Vec<Inst> = insts.filter(|&inst| as_copy(function, inst).is_some()).collect();
        let mut memory = MemorySsa::new(function, dominators);
        let mut remaining = Vec::new();
        for mut copy in copies {
            for _ in 0..MAX_CHAIN {
                let Some(origin) = Origin::of(AliasAnalysis::new(editor.function(), analyses), &memory, copy) else {
                    break;
                };
                let simpler = origin.build(editor, copy);
                memory.insert_def(editor, simpler, copy);
                editor.erase(copy);
                copy = simpler;
                report.count("memcpyopt", "copies forwarded", 1);
            }
            if let Some(argument) = call_slot(editor.function(), analyses, copy) {
                let builder = editor.user(argument);
                editor.set_use(argument, editor.operand(copy, 0));
                editor.retain_attachments(builder, |kind| kind == MdKind::PROF);
                editor.erase(copy);
                report.count("memcpyopt", "temporaries built in place", 1);
                continue;
            }
            let aliases = AliasAnalysis::new(editor.function(), analyses);
            for argument in arguments::reading_original(aliases, &memory, copy) {
                editor.set_use(argument, editor.operand(copy, 1));
                editor.retain_attachments(editor.user(argument), |kind| kind == MdKind::PROF);
                report.count("memcpyopt", "arguments forwarded", 1);
            }
            remaining.push(copy);
        }
        // This outdates what is known of aliases and captures, so it comes last.
        for copy in remaining {
            if erase_if_unread(editor, copy) {
                report.count("memcpyopt", "unread copies removed", 1);
            } else if stack_move::merge_slots(editor, analyses, copy) {
                report.count("memcpyopt", "stack slots merged", 1);
            }
        }
    }
}

fn as_copy(function: Function<'_>, inst: Inst) -> Option<MemIntrinsic> {
    MemIntrinsic::of(function, inst).filter(|copy| copy.kind != Intrinsic::Memset && !copy.is_volatile)
}

/// Erases a copy into an alloca that has no other use, and says whether it did. Its source may then be merged.
fn erase_if_unread(editor: &mut Editor<'_>, copy: Inst) -> bool {
    let function = editor.function();
    let Some(target) = function.as_op(function.operand(copy, 0), Opcode::Alloca) else { return false };
    let is_unread = function.users(target).all(|user| user == copy || is_lifetime_marker(function, user));
    if is_unread {
        editor.erase(copy);
    }
    is_unread
}

fn is_lifetime_marker(function: Function<'_>, inst: Inst) -> bool {
    matches!(function.intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

/// Whether the target of a copy may only be read as its source could. After a copy of plain bytes, any type will do.
fn keeps_types(function: Function<'_>, copy: Inst) -> bool {
    !function.cx.has_type_tags()
        || [MdKind::TBAA, MdKind::TBAA_STRUCT].iter().any(|&kind| function.attachment(copy, kind).is_some())
}

/// Where the bytes that a copy reads came from.
struct Origin {
    kind: Intrinsic,
    /// For a `memset`, the byte.
    source: Value,
    offset: u64,
    align: Align,
}

impl Origin {
    fn of(aliases: AliasAnalysis<'_>, memory: &MemorySsa, inst: Inst) -> Option<Self> {
        let function = aliases.function;
        let copy = as_copy(function, inst)?;
        let read = copy.read(function, inst);
        let state = memory.before(function.body, inst);
        let MemoryAccess::Def(writer) = memory.clobber(aliases, state, &read) else { return None };
        if function.is_erased(writer) {
            return None;
        }
        let first = MemIntrinsic::of(function, writer).filter(|first| !first.is_volatile)?;
        let written = first.written(function, writer);
        let offset = u64::try_from(aliases.distance(&written, &read)?).ok()?;
        let is_covered = offset == 0 && first.length == copy.length
            || read.size().zip(written.size()).is_some_and(|(size, whole)| offset.saturating_add(size) <= whole);
        if !is_covered || first.kind == Intrinsic::Memmove {
            return None;
        }
        let align = MemIntrinsic::align(function, writer, 1).at_offset(offset);
        let origin = Self { kind: first.kind, source: first.source, offset, align };
        if first.kind == Intrinsic::Memset {
            return Some(origin);
        }
        // The original is now read later, so its type says nothing of the writes that it passes.
        let original = read.moved_to(first.source, offset as i64, read.extent).without_metadata();
        if aliases.distance(&original, &read).is_some()
            || !memory.is_unclobbered(aliases, MemoryAccess::Def(writer), state, &original)
        {
            return None;
        }
        let may_overlap = aliases.may_alias(&copy.written(function, inst), &original);
        Some(Self { kind: if may_overlap { Intrinsic::Memmove } else { Intrinsic::Memcpy }, ..origin })
    }

    /// Builds what takes the place of `copy`, before it.
    fn build(&self, editor: &mut Editor<'_>, copy: Inst) -> Inst {
        let target = (editor.operand(copy, 0), MemIntrinsic::align(editor.function(), copy, 0));
        editor.build_before(copy);
        let source = if self.kind == Intrinsic::Memset {
            self.source
        } else {
            offset_in_bounds(editor, self.source, self.offset)
        };
        build_mem_intrinsic(editor, self.kind, [target, (source, self.align)], editor.operand(copy, 2))
    }
}

/// The `sret` argument by which a call fills the temporary that `inst` copies, if it may as well be the copy's target.
fn call_slot(function: Function<'_>, analyses: &Analyses, inst: Inst) -> Option<Use> {
    let copy = as_copy(function, inst).filter(|copy| copy.kind == Intrinsic::Memcpy)?;
    let temporary = function.as_op(copy.source, Opcode::Alloca)?;
    let size = function.as_u64(copy.length).filter(|&size| Some(size) == function.object_size(copy.source))?;
    let mut others = function
        .uses(temporary)
        .filter(|&slot| function.user(slot) != inst && !is_lifetime_marker(function, function.user(slot)));
    let (Some(argument), None) = (others.next(), others.next()) else { return None };
    let builder = function.user(argument);
    let index = function.operand_index(argument);
    let call = function.call(builder)?;
    let Detail::Alloca(_, align) = function[temporary].detail else { return None };
    let aliases = AliasAnalysis::new(function, analyses);

    // Only of a result is it known that the builder does not read what was there.
    let is_result = call.keeps_no_copy(index) && call.has_param_attr(index, AttrKind::StructRet);
    if !is_result
        || !keeps_types(function, inst)
        || function.type_of(copy.target) != function[temporary].ty
        || MemIntrinsic::align(function, inst, 0).max(function.known_align(copy.target)) < align
        || function.block_of(builder) != function.block_of(inst)
        || !function.comes_before(builder, inst)
        || !analyses.dominators(&function).value_dominates(&function, copy.target, builder)
        || aliases.has_second_returns()
        || !is_fresh(function, analyses, temporary, builder)
    {
        return None;
    }
    // The target is written sooner, so the copy must be bound to follow, or else no one may look afterwards.
    let target = copy.written(function, inst);
    let is_disposable = is_dead_on_unwind(function, copy.target, size);
    let mut current = builder;
    for _ in 0..MAX_DISTANCE {
        if !function.always_continues(current) && !is_disposable
            || aliases.mod_ref(current, &target) != ModRef::None
            || current != builder && function.operands(current).contains(&copy.source)
        {
            return None;
        }
        current = function.next(current)?;
        if current == inst {
            return Some(argument);
        }
    }
    None
}

/// Whether a temporary holds nothing when `builder` starts. The builder need not fill all of it, and what an earlier
/// iteration left there would be copied too.
fn is_fresh(function: Function<'_>, analyses: &Analyses, temporary: Inst, builder: Inst) -> bool {
    let block = function.block_of(builder);
    let renews = |user: Inst| {
        function.intrinsic(user) == Some(Intrinsic::LifetimeStart)
            && function.block_of(user) == block
            && function.comes_before(user, builder)
    };
    function.users(temporary).any(renews) || !analyses.reachability(&function).is_in_cycle(&function, block)
}

/// Whether so many bytes can be written at `pointer`, and are never read if the function unwinds.
fn is_dead_on_unwind(function: Function<'_>, pointer: Value, size: u64) -> bool {
    let address = function.displaced(pointer);
    let has = |kind| {
        address.base.as_arg().is_some_and(|arg| function.cx.has_attr(function.header().attrs.param(arg.index()), kind))
    };
    let is_own = function.as_op(address.base, Opcode::Alloca).is_some()
        || has(AttrKind::DeadOnUnwind) && has(AttrKind::Writable);
    let room =
        function.object_size(address.base).unwrap_or_else(|| function.dereferenceable(address.base).certain_bytes());
    is_own && u64::try_from(address.offset).is_ok_and(|offset| offset.saturating_add(size) <= room)
}
