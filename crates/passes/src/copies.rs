//! `memcpyopt`: a copy reads the original instead of another copy, and a temporary is built where it is copied to.

use sloyd_analysis::{Aliases, Effects, Extents, Place, Pointers, Transfer};
use sloyd_ir::{AttrKind, Captures, Detail, Editor, Function, Inst, Intrinsic, Opcode, Value};

use crate::edit::{Insts, advance_inside, build_transfer};
use crate::{Analyses, FunctionPass, Report};

/// How many instructions back a copy's source is looked for.
const MAX_DISTANCE: usize = 64;

#[derive(Default)]
pub(crate) struct Copies;

impl FunctionPass for Copies {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let is_copy = |&inst: &Inst| {
            Transfer::of(function, inst).is_some_and(|copy| copy.kind != Intrinsic::Memset && !copy.is_volatile)
        };
        if !function.all_insts().any(|inst| is_copy(&inst)) {
            return;
        }
        // A long jump out of a builder would come back to a target that is half written.
        let may_write_early = !function.has_second_returns();
        let dominators = analyses.dominators(editor);
        let copies: Vec<Inst> =
            dominators.reverse_postorder().iter().flat_map(|&block| function.insts(block)).filter(is_copy).collect();
        for mut copy in copies {
            for _ in 0..MAX_DISTANCE {
                let Some(simpler) = forward(editor, copy) else { break };
                report.count("memcpyopt", "copies forwarded", 1);
                copy = simpler;
            }
            if may_write_early && !editor.is_erased(copy) {
                report.count(
                    "memcpyopt",
                    "temporaries built in place",
                    build_in_place(editor, analyses, copy).is_some().into(),
                );
            }
        }
    }
}

/// The instructions that are bound to have run just before `inst`, the last first.
fn before(function: Function<'_>, inst: Inst) -> impl Iterator<Item = Inst> {
    let previous = move |&inst: &Inst| {
        function.previous(inst).or_else(|| function.last_inst(function.single_predecessor(function.block_of(inst))?))
    };
    std::iter::successors(previous(&inst), previous).take(MAX_DISTANCE)
}

/// A copy of what was copied or set is made from where that came from. Gives the instruction that then stands for it.
fn forward(editor: &mut Editor<'_>, inst: Inst) -> Option<Inst> {
    let function = editor.function();
    let copy = Transfer::of(function, inst).filter(|copy| copy.kind != Intrinsic::Memset)?;
    let read = copy.place(function, inst, 1).based(function);
    let (distance, writer) =
        before(function, inst).enumerate().find(|&(_, earlier)| function.may_clobber(earlier, read))?;
    let first = Transfer::of(function, writer).filter(|first| !first.is_volatile)?;
    let written =
        Some(first.place(function, writer, 0).based(function)).filter(|written| written.pointer == read.pointer)?;
    let offset = u64::try_from(read.offset.checked_sub(written.offset)?).ok()?;
    let is_covered = offset == 0 && first.length == copy.length
        || read.size.zip(written.size).is_some_and(|(size, whole)| offset.saturating_add(size) <= whole);
    is_covered.then_some(())?;
    let (mut kind, target) = (first.kind, (copy.target, Transfer::align(function, inst, 0)));
    let align = Transfer::align(function, writer, 1).at_offset(offset);
    if kind != Intrinsic::Memset {
        let original = Place { offset: offset as i64, size: read.size, ..first.place(function, writer, 1) };
        let is_changed = before(function, inst).take(distance).any(|between| function.may_clobber(between, original));
        if is_changed || kind == Intrinsic::Memmove || function.displaced(first.source).base == read.pointer {
            return None;
        }
        kind = if function.may_alias(copy.place(function, inst, 0), original) {
            Intrinsic::Memmove
        } else {
            Intrinsic::Memcpy
        };
    }
    editor.build_before(inst);
    let source = if kind == Intrinsic::Memset { first.source } else { advance_inside(editor, first.source, offset) };
    let simpler = build_transfer(editor, kind, [target, (source, align)], copy.length);
    editor.erase(inst);
    Some(simpler)
}

/// `f(&temporary); *target = temporary;` becomes `f(target)`.
fn build_in_place(editor: &mut Editor<'_>, analyses: &Analyses, inst: Inst) -> Option<()> {
    let (function, cx) = (editor.function(), editor.cx);
    let copy = Transfer::of(function, inst).filter(|copy| copy.kind == Intrinsic::Memcpy)?;
    let temporary = function.as_op(copy.source, Opcode::Alloca)?;
    let size = function.as_u64(copy.length).filter(|&size| Some(size) == function.object_size(copy.source))?;
    let is_marker =
        |user: Inst| matches!(function.intrinsic(user), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
    let mut others =
        function.uses(temporary).filter(|&slot| function.user(slot) != inst && !is_marker(function.user(slot)));
    let slot = others.next().filter(|_| others.next().is_none())?;
    let (builder, index) = (function.user(slot), function.operand_index(slot));
    let call = function
        .call(builder)
        .filter(|call| index < call.args.len() && function.type_of(copy.target) == function[temporary].ty)?;
    let between: Insts = before(function, inst).take_while(|&earlier| earlier != builder).collect();
    before(function, inst).nth(between.len())?;
    let target = copy.place(function, inst, 0);
    let touches = |inst: Inst| function.may_clobber(inst, target) || function.may_read(inst, target);
    let keeps_nothing = call.param_attrs(index).iter().any(|&set| cx.captures_attr(set) == Captures::NONE)
        && !call.has_param_attr(index, AttrKind::ByVal);
    let Detail::Alloca(_, align) = function[temporary].detail else { return None };
    // The target is written sooner, so the copy must be bound to follow, or else no one may look afterwards.
    let goes_on = |&inst: &Inst| function.always_continues(inst) || is_dead_on_unwind(function, copy.target, size);
    let is_aligned = Transfer::align(function, inst, 0).max(function.known_align(copy.target)) >= align;
    let is_in_the_way = |&inst: &Inst| {
        !goes_on(&inst)
            || function[inst].opcode.is_terminator()
            || touches(inst)
            || inst != builder && function.operands(inst).contains(&copy.source)
    };
    // Only of a result is it known that the builder does not read what was there.
    if !keeps_nothing
        || !is_aligned
        || !call.has_param_attr(index, AttrKind::StructRet)
        || !analyses.dominators(&function).value_dominates(&function, copy.target, builder)
        || between.iter().chain([&builder]).any(is_in_the_way)
    {
        return None;
    }
    editor.set_use(slot, copy.target);
    editor.retain_attachments(builder, |kind| kind == sloyd_ir::MdKind::PROF);
    editor.erase(inst);
    Some(())
}

/// Whether so many bytes can be written at `pointer`, and are never read if the function unwinds.
fn is_dead_on_unwind(function: Function<'_>, pointer: Value, size: u64) -> bool {
    let address = function.displaced(pointer);
    let has = |kind| {
        address.base.as_arg().is_some_and(|arg| function.cx.has_attr(function.header().attrs.param(arg.index()), kind))
    };
    let is_own = function.as_op(address.base, Opcode::Alloca).is_some()
        || has(AttrKind::DeadOnUnwind) && has(AttrKind::Writable);
    let room = function.object_size(address.base).unwrap_or_else(|| function.promised_bytes(address.base));
    is_own && u64::try_from(address.offset).is_ok_and(|offset| offset.saturating_add(size) <= room)
}
