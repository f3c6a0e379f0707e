//! `dse`: dead store elimination, on MemorySSA.
//!
//! From each write, the [bytes that are still live](liveness) are followed forwards along def-use edges, until they are
//! read, overwritten, or their object ends. A write with none is removed, and a `memset` or a copy with few is
//! [shortened](shorten). Then the writes of [what is there already](redundant) go, and a `malloc` that is
//! cleared becomes a [`calloc`].
//!
//! ```text
//! store 1, p      ; dead: both arms overwrite it, and nothing reads it before
//! if c: store 2, p  else: store 3, p
//! ```

mod calloc;
mod liveness;
mod redundant;
mod shorten;

use sloyd_analysis::{AliasAnalysis, Effects, Extent, MemIntrinsic, MemoryLocation, MemorySsa, MemoryUsers};
use sloyd_ir::{Editor, Function, Inst, MemoryKind, ModRef, Opcode, Value};
use sloyd_transform::erase_dead;
use smallvec::SmallVec;

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub struct Dse;

impl FunctionPass for Dse {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let dominators = analyses.dominators(editor);
        let insts = dominators.reverse_postorder().iter().flat_map(|&block| function.insts(block));
        let writes: Vec<Inst> = insts.filter(|&inst| removable_write(function, inst).is_some()).collect();
        if writes.is_empty() {
            return;
        }
        let memory = MemorySsa::new(function, dominators);
        let users = MemoryUsers::new(function, dominators, &memory);
        let mut removed = 0;

        for &write in &writes {
            if !editor.is_erased(write) && redundant::merge_into_earlier(editor, analyses, write) {
                remove(editor, write);
                removed += 1;
            }
        }
        // The last go first, since a copy that goes no longer reads what was written for it.
        for &write in writes.iter().rev() {
            let aliases = AliasAnalysis::new(editor.function(), analyses);
            let Some(location) = removable_write(editor.function(), write) else { continue };
            match liveness::live_bytes(aliases, &memory, &users, write, location) {
                Some(bytes) => shorten::shorten(editor, write, bytes),
                None => {
                    remove(editor, write);
                    removed += 1;
                }
            }
        }
        let mut earlier = redundant::EarlierWrites::default();
        for &write in &writes {
            let aliases = AliasAnalysis::new(editor.function(), analyses);
            let Some(location) = removable_write(editor.function(), write) else { continue };
            if redundant::changes_nothing(aliases, &memory, &mut earlier, write, &location)
                || calloc::absorb(editor, analyses, &memory, write)
            {
                remove(editor, write);
                removed += 1;
            }
        }
        report.count("dse", "writes removed", removed);
    }
}

fn remove(editor: &mut Editor<'_>, write: Inst) {
    let operands: SmallVec<[Value; 5]> = editor.operands(write).into();
    editor.erase(write);
    erase_dead(editor, operands);
}

/// What an instruction writes, if that is all that it does.
fn removable_write(function: Function<'_>, inst: Inst) -> Option<MemoryLocation> {
    if function.is_erased(inst) {
        return None;
    }
    match function[inst].opcode {
        Opcode::Store if function.is_unordered(inst) => MemoryLocation::of(function, inst),
        Opcode::Call if function.intrinsic(inst).is_none() => {
            Some(MemoryLocation::new(only_target(function, inst)?, Extent::Anywhere).written_by(function, inst))
        }
        Opcode::Call => {
            let transfer = MemIntrinsic::even_atomic(function, inst).filter(|transfer| !transfer.is_volatile)?;
            Some(transfer.written(function, inst))
        }
        _ => None,
    }
}

/// The argument through which a call writes, if it is unused, returns, and does nothing else that lasts.
fn only_target(function: Function<'_>, inst: Inst) -> Option<Value> {
    let call = function.call(inst)?;
    if !function.is_unused(inst) || !call.info.bundles.is_empty() || !function.always_continues(inst) {
        return None;
    }
    if call.memory_effects().with(MemoryKind::Arguments, ModRef::None).anywhere().writes() {
        return None;
    }
    let mut target = None;
    for (index, &argument) in call.args.iter().enumerate() {
        let ty = function.type_of(argument);
        let is_written = function.cx.scalar_type(ty).is_ptr() && call.access_through(index).writes();
        if is_written && (ty.is_vector() || *target.get_or_insert(argument) != argument) {
            return None;
        }
    }
    target
}
