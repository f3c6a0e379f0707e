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
//! A partition becomes a value only where that is exact. Bytes that are copied in and copied out again stay in memory,
//! though [their loads do not](copied): as an integer, one poison byte would spoil the others.
//!
//! With `<freeze-copies>` those of a small alloca become values too, a word at a time. Each word is loaded as a vector
//! of bytes and frozen, which a code generator makes a plain load. Other passes see through a `memcpy` better than
//! through that, so it is meant for the end of a pipeline.

mod aggregates;
mod copied;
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
use copied::Shadows;
use partitions::{Exactness, Partition};
use slices::AllocaSlices;

/// Each round may show that an address was only kept in an alloca that has now gone.
const MAX_ROUNDS: usize = 16;
/// A copy between two allocas is cut from both sides in turn, which could go on byte by byte.
const MAX_VISITS_PER_ALLOCA: usize = 16;
/// How many phis and selects in a row an address computation is moved through.
const MAX_UNFOLDINGS: usize = 4;

#[derive(Clone, Copy)]
struct Options {
    /// Whether a select of addresses may become a branch.
    may_branch: bool,
    freezes_copies: bool,
}

struct Sroa {
    options: Options,
    promoter: Promoter,
}

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    check_options(options, |option| matches!(option, "modify-cfg" | "preserve-cfg" | "freeze-copies"))?;
    let may_branch =
        options.iter().rfind(|option| option.ends_with("-cfg")).is_none_or(|option| option == "modify-cfg");
    let freezes_copies = options.iter().any(|option| option == "freeze-copies");
    Ok(Box::new(Sroa { options: Options { may_branch, freezes_copies }, promoter: Promoter::default() }))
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
            let mut shadows = Shadows::default();
            for _ in 0..MAX_VISITS_PER_ALLOCA * worklist.len() {
                let Some(alloca) = worklist.pop() else { break };
                if !editor.is_erased(alloca) && split(editor, alloca, self.options, &mut shadows, &mut worklist) {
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
fn split(
    editor: &mut Editor<'_>,
    alloca: Inst,
    options: Options,
    shadows: &mut Shadows,
    worklist: &mut Vec<Inst>,
) -> bool {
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
        && speculation::speculate_accesses(editor, &uses.choices, options.may_branch && !uses.is_read_by_call, worklist)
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
    let function = editor.function();
    let Some(mut partitions) = partitions::partition(function, &uses.slices, size, Exactness::Exact) else {
        return false;
    };
    let is_better_frozen = |partition: &Partition| partitions::is_better_frozen(function, partition.storage);
    if partitions::has_memory(&partitions) || options.freezes_copies && partitions.iter().any(is_better_frozen) {
        let frozen = partitions::frozen(function, &uses.slices, size);
        let fits_words = frozen.is_some();
        if options.freezes_copies
            && let Some(frozen) = frozen
        {
            partitions = frozen;
        } else if shadows.take_loads(editor, alloca, &uses.slices, &partitions, worklist) {
            worklist.push(alloca);
            return false;
        } else if fits_words && partitions::leaves_ragged_memory(&partitions) {
            // A tag and its padding fit one register, and the padding alone would take three.
            rewrite::realign(editor, alloca, &uses.slices);
            return false;
        }
    }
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
