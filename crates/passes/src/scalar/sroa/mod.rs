//! `sroa`: scalar replacement of aggregates. An alloca that is only reached at constant offsets is split, and its parts
//! become SSA values.
//!
//! ```text
//! %s = alloca {i32, i32}
//! store %a, %s; store %b, %s + 4; %v = load %s + 4    =>    %v = %b
//! ```
//!
//! Each use of the alloca gives a [slice](slices) of its bytes. The ends of the slices cut it into
//! [partitions](partitions), each of which is [rewritten](rewrite) to an alloca of its own. [`Promoter`] does the rest.
//!
//! A partition becomes a value only where that is exact. Bytes that are copied in and copied out again stay in memory:
//! as an integer, one poison byte would spoil the others, and a pointer among them would lose its provenance.

mod aggregates;
mod debug;
mod partitions;
mod presplit;
mod read_only_escape;
mod rewrite;
mod scalable;
mod slices;
mod speculation;
mod unfold_geps;
mod value_type;

use sloyd_analysis::Pointers;
use sloyd_ir::{Body, Detail, Editor, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_transform::{Promoter, is_promotable};

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};
use slices::AllocaSlices;

/// Each round may show that an address was only kept in an alloca that has now gone.
const MAX_ROUNDS: usize = 16;
/// A copy between two allocas is cut from both sides in turn, which could go on byte by byte.
const MAX_VISITS_PER_ALLOCA: usize = 16;
/// How many phis and selects in a row an address computation is moved through.
const MAX_UNFOLDINGS: usize = 4;

struct Sroa {
    /// Whether a select of addresses may become a branch.
    may_branch: bool,
    promoter: Promoter,
}

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    check_options(options, |option| matches!(option, "modify-cfg" | "preserve-cfg"))?;
    let may_branch = options.last().is_none_or(|option| option == "modify-cfg");
    Ok(Box::new(Sroa { may_branch, promoter: Promoter::default() }))
}

fn static_allocas(body: &Body) -> impl Iterator<Item = Inst> {
    body.insts(body.entry()).filter(|&inst| body[inst].opcode == Opcode::Alloca)
}

impl FunctionPass for Sroa {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for _ in 0..MAX_ROUNDS {
            let mut worklist: Vec<Inst> = static_allocas(editor).collect();
            if worklist.is_empty() {
                return;
            }
            let version = editor.version();
            for _ in 0..MAX_VISITS_PER_ALLOCA * worklist.len() {
                let Some(alloca) = worklist.pop() else { break };
                if !editor.is_erased(alloca) && split(editor, alloca, self.may_branch, &mut worklist) {
                    report.count("sroa", "allocas split", 1);
                }
            }
            report.count("sroa", "allocas promoted", self.promoter.promote_all(editor, analyses).0);
            if editor.version() == version {
                return;
            }
        }
    }
}

/// The type and the size of an alloca that is worth splitting.
fn candidate(function: Function<'_>, alloca: Inst) -> Option<(Type, u64)> {
    let Detail::Alloca(ty, _) = function[alloca].detail else { return None };
    if function[alloca].flags.intersects(Flags::INALLOCA | Flags::SWIFTERROR)
        || function.block_of(alloca) != function.entry()
        || !ty.is_aggregate() && is_promotable(function, alloca, ty)
    {
        return None;
    }
    let size = function.object_size(alloca.into())?;
    (size < 1 << 32).then_some((ty, size))
}

/// Says whether the alloca was split. Adds to `worklist` those that are worth another look afterwards.
fn split(editor: &mut Editor<'_>, alloca: Inst, may_branch: bool, worklist: &mut Vec<Inst>) -> bool {
    let Some((ty, size)) = candidate(editor.function(), alloca) else { return false };
    let slice = |editor: &Editor<'_>| AllocaSlices::of(editor.function(), alloca, size);
    let mut uses = slice(editor);
    for _ in 0..MAX_UNFOLDINGS {
        if uses.escapes || uses.unfoldable_geps.is_empty() {
            break;
        }
        unfold_geps::unfold_all(editor, &uses.unfoldable_geps, worklist);
        uses = slice(editor);
    }
    if !uses.escapes
        && !uses.choices.is_empty()
        && speculation::speculate_accesses(editor, &uses.choices, may_branch && !uses.is_read_by_call, worklist)
    {
        uses = slice(editor);
    }
    if aggregates::split_aggregate_accesses(editor, &uses.slices, worklist) {
        uses = slice(editor);
    }
    if !uses.is_complete() {
        return false;
    }
    if uses.is_read_by_call {
        return read_only_escape::forward_stores(editor, alloca, &uses.slices);
    }
    let Some(partitions) = partitions::partition(editor.function(), &uses.slices, size) else { return false };
    if partitions::is_unchanged(&partitions, &uses.slices, ty) {
        rewrite::realign(editor, alloca, &uses.slices);
        return false;
    }
    if presplit::split_copies(editor, &uses.slices, &partitions, worklist) {
        worklist.push(alloca);
        return false;
    }
    rewrite::rewrite(editor, alloca, &uses, &partitions, worklist);
    true
}

/// Notes that the alloca which `pointer` points into, if any, has new accesses.
fn revisit(editor: &Editor<'_>, pointer: Value, worklist: &mut Vec<Inst>) {
    let object = editor.function().underlying_object(pointer);
    if let Some(alloca) = editor.as_op(object, Opcode::Alloca)
        && worklist.last() != Some(&alloca)
    {
        worklist.push(alloca);
    }
}
