//! `loop-sink`: undoes hoisting where a profile shows that it did not pay. An instruction of a preheader moves to the
//! block of the loop that dominates its uses, if that runs less often than the preheader.

use sloyd_analysis::cfg::{Insts, inner_insts};
use sloyd_analysis::{Effects, points_to_constant_memory};
use sloyd_ir::{Block, Editor, Function, Inst, Loop, MdKind, Opcode};
use sloyd_transform::{has_loops, move_down};

use crate::{Analyses, FunctionPass, Report};

/// The block must run less often than this share of the preheader's runs.
const MAX_SHARE: f64 = 0.9;

#[derive(Default)]
pub struct LoopSink;

impl FunctionPass for LoopSink {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        // Guessed frequencies are not good enough to put work back into a loop.
        let has_profile = editor.function().global().attachments.iter().any(|&(kind, _)| kind == MdKind::PROF);
        if !has_profile || !has_loops(editor, analyses) {
            return;
        }
        let loops = analyses.loops(editor);
        for of in loops.inner_first() {
            let Some(preheader) = loops.preheader(editor, of) else { continue };
            for inst in inner_insts(editor, preheader).collect::<Insts>().into_iter().rev() {
                if let Some(target) = colder_block(editor.function(), analyses, of, inst) {
                    move_down(editor, analyses.dominators(editor), inst, target);
                    report.count("loop-sink", "instructions sunk", 1);
                }
            }
        }
    }
}

fn colder_block(function: Function<'_>, analyses: &Analyses, of: Loop, inst: Inst) -> Option<Block> {
    let loops = analyses.loops(&function);
    let dominators = analyses.dominators(&function);
    // `!invariant.load` is not enough: the loop may free that memory.
    let reads_the_same = !function.may_read_memory(inst)
        || function[inst].opcode == Opcode::Load && points_to_constant_memory(function, function.operand(inst, 0));
    // Each run of a `freeze` may choose anew.
    if !function.may_move(inst) || !reads_the_same || function[inst].opcode == Opcode::Freeze {
        return None;
    }
    let mut blocks = function.uses(inst).map(|slot| function.use_block(slot));
    if !blocks.clone().all(|block| loops.contains(of, block)) {
        return None;
    }
    let first = blocks.next()?;
    let target = blocks.fold(first, |a, b| dominators.common_dominator(a, b));
    function.first_insertion_point(target)?;
    let frequencies = analyses.frequencies(function);
    if frequencies.of(target) < MAX_SHARE * frequencies.of(function.block_of(inst)) { Some(target) } else { None }
}
