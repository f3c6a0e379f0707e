//! `malloc(n)` and then `memset(p, 0, n)` is `calloc(1, n)`, which need not touch pages that are new.

use sloyd_analysis::cfg::conditional_branch;
use sloyd_analysis::{AliasAnalysis, Analyses, Inspect, Library, MemIntrinsic, MemorySsa};
use sloyd_ir::{
    Attr, AttrKind, AttrList, Editor, Function, Inst, Intrinsic, MemoryEffects, MemoryKind, ModRef, Opcode, Predicate,
};
use sloyd_target::LibFunc;

/// Lets the allocation do the work of `fill`, and says whether it did.
pub fn absorb(editor: &mut Editor<'_>, analyses: &Analyses, memory: &MemorySsa, fill: Inst) -> bool {
    let cx = editor.cx;
    let function = editor.function();
    let Some(malloc) = cleared_allocation(AliasAnalysis::new(function, analyses), memory, fill) else { return false };
    let Some(ty) = function.callable_type(LibFunc::Calloc, function[malloc].ty) else { return false };
    let size = function.operand(malloc, 0);

    let one = cx.int_of(function.type_of(size), 1);

    let mut attrs = AttrList::default();
    let memory =
        MemoryEffects::only(MemoryKind::Inaccessible, ModRef::ReadWrite).with(MemoryKind::Errno, ModRef::Write);
    attrs.function =
        cx.attr_set([Attr::Flag(AttrKind::NoUnwind), Attr::Flag(AttrKind::WillReturn), Attr::memory(memory)]);
    let calloc = sloyd_transform::declare_library_function(editor, LibFunc::Calloc, ty, attrs);
    // It stays the same instruction, and so keeps its place in MemorySSA.
    editor.set_operands(malloc, &[one.into(), size, cx.address_of(calloc).into()]);
    editor.update_call(malloc, |info| {
        let mut attrs = AttrList::default();
        attrs.result = cx.with_attr(info.attrs.result, Attr::Flag(AttrKind::NoAlias));

        info.attrs = attrs;
        info.function_type = ty;
    });
    true
}

/// The call of `malloc` all of whose memory `fill` sets to zero, before anything else writes it.
fn cleared_allocation(aliases: AliasAnalysis<'_>, memory: &MemorySsa, fill: Inst) -> Option<Inst> {
    let function = aliases.function;
    let memset = MemIntrinsic::of(function, fill)?;
    let malloc = function.as_op(memset.target, Opcode::Call)?;
    let sanitizers = [AttrKind::SanitizeMemory, AttrKind::SanitizeAddress, AttrKind::SanitizeHWAddress];
    if memset.kind != Intrinsic::Memset
        || !function.is_zero(memset.source)
        || function.library_function(malloc) != Some(LibFunc::Malloc)
        || function.operand(malloc, 0) != memset.length
        || !follows_success(function, malloc, fill)
        || sanitizers.into_iter().any(|kind| function.has_attr(kind))
    {
        return None;
    }
    let location = memset.written(function, fill);
    let is_first_write =
        memory.is_unclobbered(aliases, memory.after(function, malloc), memory.before(function.body, fill), &location);
    if is_first_write { Some(malloc) } else { None }
}

/// Whether `inst` runs whenever the allocation succeeds, so that no path clears memory for nothing.
fn follows_success(function: Function<'_>, malloc: Inst, inst: Inst) -> bool {
    let block = function.block_of(inst);
    if function.block_of(malloc) == block {
        return true;
    }
    let Some((condition, [if_true, if_false])) = conditional_branch(&function, function.block_of(malloc)) else {
        return false;
    };
    match function.as_icmp(condition) {
        Some((Predicate::Eq, pointer, null)) => pointer == malloc && function.is_zero(null) && if_false == block,
        Some((Predicate::Ne, pointer, null)) => pointer == malloc && function.is_zero(null) && if_true == block,
        _ => false,
    }
}
