//! `dse`: a write that nothing can read before it is overwritten, or before its object ends, is removed or shortened.

mod redundant;

use std::ops::Range;

use rustc_hash::FxHashMap;
use sloyd_analysis::{Aliases, Effects, Escapes, Heap, Inspect, Place, Pointers, Transfer};
use sloyd_ir::{
    Attr, AttrKind, Block, Editor, Function, Inst, Intrinsic, MdKind, MemoryLocation, ModRef, Opcode, Value,
};
use smallvec::SmallVec;

use crate::edit::{advance_inside, erase_dead};
use crate::{Analyses, FunctionPass, Report};

/// How many instructions that touch memory one search looks at, and how many blocks.
const MAX_ACCESSES: usize = 100;
const MAX_BLOCKS: usize = 48;

#[derive(Default)]
pub(crate) struct Dse;

impl FunctionPass for Dse {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let (function, dominators) = (editor.function(), analyses.dominators(editor));
        let insts = dominators.reverse_postorder().iter().flat_map(|&block| function.insts(block));
        let writes: Vec<(Inst, Place)> = insts.filter_map(|inst| Some((inst, written(function, inst)?))).collect();
        let mut remove = |editor: &mut Editor<'_>, write: Inst| {
            let operands: SmallVec<[Value; 5]> = editor.operands(write).into();
            editor.erase(write);
            erase_dead(editor, operands);
            report.count("dse", "writes removed", 1);
        };
        for &(write, place) in &writes {
            if redundant::merge_into_earlier(editor, write, place).is_some() {
                remove(editor, write);
            }
        }
        let mut escapes: FxHashMap<Value, Option<Escapes>> = FxHashMap::default();
        // After a second return, the heap is as it was left. Of slots, only the volatile ones need be.
        let keeps_heap = !writes.is_empty() && editor.function().has_second_returns();
        // The last go first, since a copy that goes no longer reads what was written for it.
        for &(write, place) in writes.iter().rev() {
            let function = editor.function();
            if function.is_erased(write) {
                continue;
            }
            let object = function.underlying_object(place.pointer);
            let is_followed = !keeps_heap || function.opcode(object) == Some(Opcode::Alloca);
            let known =
                escapes.entry(object).or_insert_with(|| is_followed.then(|| Escapes::of(function, object))?).as_ref();
            match (Search { function, write, place, object, escapes: known, budget: MAX_ACCESSES }).needed_bytes() {
                // The addresses that this makes are new uses, of up to two objects.
                Some(bytes) => shorten(editor, write, place, bytes).into_iter().for_each(|()| escapes.clear()),
                None => remove(editor, write),
            }
        }
        for (write, _) in writes {
            let function = editor.function();
            let place =
                Some(write).filter(|&write| !function.is_erased(write)).and_then(|write| written(function, write));
            if place.is_some_and(|place| redundant::changes_nothing(function, write, place)) {
                remove(editor, write);
            }
        }
    }
}

/// What an instruction that does nothing else writes.
fn written(function: Function<'_>, inst: Inst) -> Option<Place> {
    let place = match function[inst].opcode {
        Opcode::Store => function.place(inst).filter(|_| function.is_unordered(inst))?,
        Opcode::Call if function.intrinsic(inst).is_none() => Place::new(only_target(function, inst)?, None, inst),
        _ => Transfer::of(function, inst).filter(|transfer| !transfer.is_volatile)?.place(function, inst, 0),
    };
    Some(place.based(function))
}

/// The argument through which a call writes, if it is unused, returns, and does nothing else that lasts.
fn only_target(function: Function<'_>, inst: Inst) -> Option<Value> {
    let call = function.call(inst).filter(|call| function.is_unused(inst) && call.info.bundles.is_empty())?;
    let elsewhere = call.memory_effects().with(MemoryLocation::Arguments, ModRef::None).anywhere();
    let is_target = |&index: &usize| {
        function.cx.scalar_type(function.type_of(call.args[index])).is_ptr() && call.access_through(index).writes()
    };
    let mut targets = (0..call.args.len()).filter(is_target).map(|index| call.args[index]);
    let first = targets.next().filter(|&first| !elsewhere.writes() && function.type_of(first).is_ptr())?;
    (function.always_continues(inst) && targets.all(|other| other == first)).then_some(first)
}

fn follows_a_stop(function: Function<'_>, inst: Inst) -> bool {
    function.previous(inst).is_some_and(|previous| !function.will_return(previous))
}

fn hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

enum End {
    Dead,
    Needed,
    Continues(Block),
}

struct Search<'f> {
    function: Function<'f>,
    write: Inst,
    place: Place,
    object: Value,
    escapes: Option<&'f Escapes>,
    budget: usize,
}

impl Search<'_> {
    /// The bytes of `place`, counted from its start, that something may read; nothing if there are none.
    fn needed_bytes(mut self) -> Option<Range<u64>> {
        let Self { function, write, place, .. } = self;
        let all = 0..place.size.unwrap_or(u64::MAX);
        let mut pending: SmallVec<[(Option<Inst>, Range<u64>); 8]> =
            smallvec::smallvec![(function.next(write), all.clone())];
        let (mut entered, mut needed): (FxHashMap<Block, Range<u64>>, Option<Range<u64>>) = Default::default();
        let mut has_end = false;
        while let Some((first, mut bytes)) = pending.pop() {
            match self.follow(first, &mut bytes) {
                End::Dead => has_end = true,
                End::Continues(block) if entered.len() < MAX_BLOCKS => {
                    for target in function.successors(block) {
                        let wider = entered.get(&target).map_or(bytes.clone(), |known| hull(known, &bytes));
                        if entered.insert(target, wider.clone()) != Some(wider.clone()) {
                            pending.push((function.first_inst(target), wider));
                        }
                    }
                }
                _ => needed = Some(needed.map_or(bytes.clone(), |known| hull(&known, &bytes))),
            }
            if needed.as_ref().is_some_and(|needed| *needed == all || function[write].opcode == Opcode::Store) {
                return Some(all);
            }
        }
        // A program that only spins from here on leaves its memory for others to look at.
        needed.or((!has_end && !self.is_gone(AttrKind::DeadOnReturn)).then_some(all))
    }

    /// Follows the bytes from `first` to the end of its block, and leaves out of them those that are overwritten.
    fn follow(&mut self, first: Option<Inst>, bytes: &mut Range<u64>) -> End {
        let function = self.function;
        let length = Transfer::of(function, self.write).map(|transfer| transfer.length);
        for inst in std::iter::successors(first, |&inst| function.next(inst)) {
            let opcode = function[inst].opcode;
            // Past its definition, the base or the length is that of the next time round.
            if self.place.pointer == inst || length == Some(inst.into()) {
                return End::Needed;
            }
            if function.access(inst).is_some()
                || opcode.is_call()
                || opcode.is_pad()
                || matches!(opcode, Opcode::VaArg | Opcode::CatchRet)
            {
                if self.ends_object(inst) {
                    return End::Dead;
                }
                self.budget = self.budget.saturating_sub(1);
                let rest = Place {
                    offset: self.place.offset.wrapping_add(bytes.start as i64),
                    size: self.place.size.map(|_| bytes.end - bytes.start),
                    ..self.place
                };
                if self.budget == 0
                    || !self.escapes.is_some_and(|escapes| escapes.hides_from(function, inst))
                        && function.may_read(inst, rest)
                    || function.may_throw(inst) && !self.is_gone(AttrKind::DeadOnUnwind)
                {
                    return End::Needed;
                }
                self.overwrite(inst, bytes);
                if bytes.is_empty() {
                    return End::Dead;
                }
            }
            match opcode {
                Opcode::Ret if self.is_gone(AttrKind::DeadOnReturn) => return End::Dead,
                Opcode::Resume if self.is_gone(AttrKind::DeadOnUnwind) => return End::Dead,
                // What a program wrote before it stopped is there for a handler or a debugger to see.
                Opcode::Unreachable if follows_a_stop(function, inst) && !self.is_gone(AttrKind::DeadOnReturn) => {
                    return End::Needed;
                }
                Opcode::Unreachable => return End::Dead,
                Opcode::Ret | Opcode::Resume | Opcode::CleanupRet | Opcode::CatchSwitch => return End::Needed,
                _ if opcode.is_terminator() => return End::Continues(function.block_of(inst)),
                _ => {}
            }
        }
        End::Needed
    }

    fn ends_object(&self, inst: Inst) -> bool {
        let function = self.function;
        match function.intrinsic(inst) {
            Some(intrinsic) => intrinsic == Intrinsic::LifetimeEnd && function.operand(inst, 0) == self.object,
            None => {
                function[inst].opcode == Opcode::Call
                    && function.operands(inst).first() == Some(&self.object)
                    && function.deallocation(inst).is_some_and(|(freed, _)| freed == self.object)
            }
        }
    }

    /// Whether no one can read the object once the function is left in the way that `promise` is about.
    fn is_gone(&self, promise: AttrKind) -> bool {
        let function = self.function;
        if let Some(arg) = self.object.as_arg() {
            let attrs = function.header().attrs.param(arg.index());
            return function.cx.has_attr(attrs, AttrKind::ByVal) || function.cx.has_attr(attrs, promise);
        }
        function.opcode(self.object) == Some(Opcode::Alloca) || self.escapes.is_some_and(Escapes::is_none)
    }

    fn overwrite(&self, inst: Inst, bytes: &mut Range<u64>) {
        let function = self.function;
        let is_atomic = |inst: Inst| function.access(inst).is_some_and(|access| access.is_atomic());
        let Some(later) = written(function, inst)
            .filter(|later| later.pointer == self.place.pointer && (is_atomic(inst) || !is_atomic(self.write)))
        else {
            return;
        };
        let start = i128::from(later.offset) - i128::from(self.place.offset);
        let length = |inst: Inst| Transfer::of(function, inst).map(|transfer| transfer.length);
        let fills_object =
            || later.offset == 0 && later.size.is_some() && later.size == function.object_size(later.pointer);
        if start == 0 && length(inst).is_some() && length(inst) == length(self.write) || fills_object() {
            *bytes = 0..0;
        } else if let Some(end) = later.size.filter(|_| self.place.size.is_some()).map(|size| start + i128::from(size))
        {
            let clamp = |point: i128| point.clamp(bytes.start.into(), bytes.end.into()) as u64;
            match (clamp(start), clamp(end)) {
                (start, end) if start == bytes.start => bytes.start = end,
                (start, end) if end == bytes.end => bytes.end = start,
                _ => {}
            }
        }
    }
}

/// Lets a `memset` or a copy write only these of its bytes, and as many more as keep it aligned.
fn shorten(editor: &mut Editor<'_>, write: Inst, place: Place, needed: Range<u64>) -> Option<()> {
    let (function, cx) = (editor.function(), editor.cx);
    let (transfer, size, align) = (Transfer::of(function, write)?, place.size?, Transfer::align(function, write, 0));
    let (start, end) = (needed.start - needed.start % align.bytes(), align.round_up(needed.end).min(size));
    if end - start == size {
        return None;
    }
    let aligns = [align, Transfer::align(function, write, 1).at_offset(start)];
    editor.build_before(write);
    let target = advance_inside(editor, transfer.target, start);
    let source = if transfer.kind == Intrinsic::Memset {
        transfer.source
    } else {
        advance_inside(editor, transfer.source, start)
    };
    let length = cx.int_of(editor.type_of(transfer.length), (end - start) as i64).into();
    for (index, operand) in [target, source, length].into_iter().enumerate() {
        editor.set_operand(write, index, operand);
    }
    editor.update_call(write, |info| {
        for &index in transfer.pointers() {
            let kept = cx.retain_attrs(info.attrs.param(index), |attr| {
                matches!(attr, Attr::Flag(AttrKind::NoUndef | AttrKind::NonNull))
            });
            info.attrs.set_param(index, cx.with_attr(kept, Attr::align(aligns[index])));
        }
    });
    editor.retain_attachments(write, |kind| ![MdKind::TBAA_STRUCT, MdKind::ASSIGN_ID].contains(&kind));
    Some(())
}
