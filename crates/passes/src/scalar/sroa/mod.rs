//! `sroa`: a stack slot that is only reached at constant offsets is cut into pieces, and those become SSA values.
//!
//! A piece becomes a value only where that is exact. Bytes that are copied in and copied out again stay in memory: as
//! an integer, one poison byte would spoil the others, and a pointer among them would lose what it is based on.

mod aggregates;
mod choices;
mod debug;
mod holding;
mod lent;
mod pieces;
mod rewrite;
mod scalable;
mod slices;

use sloyd_analysis::Pointers;
use sloyd_ir::{Body, Detail, Editor, Flags, Inst, Opcode};
use sloyd_transform::{Promoter, is_promotable};

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};
use slices::Usage;

/// Each round may show that an address was only kept in a slot that has now gone.
const MAX_ROUNDS: usize = 16;

struct Sroa {
    /// Whether a select of addresses may become a branch.
    may_branch: bool,
    promotion: Promoter,
}

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    check_options(options, |option| matches!(option, "modify-cfg" | "preserve-cfg"))?;
    let may_branch = options.last().is_none_or(|option| option == "modify-cfg");
    Ok(Box::new(Sroa { may_branch, promotion: Promoter::default() }))
}

fn slots(body: &Body) -> impl Iterator<Item = Inst> {
    body.insts(body.entry()).filter(|&inst| body[inst].opcode == Opcode::Alloca)
}

impl FunctionPass for Sroa {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        for _ in 0..MAX_ROUNDS {
            let (version, mut pending): (_, Vec<Inst>) = (editor.version(), slots(editor).collect());
            // A copy between two slots is cut from both sides in turn, which could go on byte by byte.
            let mut budget = 16 * pending.len();
            while let Some(alloca) = pending.pop().filter(|_| budget > 0) {
                budget -= 1;
                if !editor.is_erased(alloca) && split(editor, alloca, self.may_branch, &mut pending).is_some() {
                    report.count("sroa", "allocas split", 1);
                }
            }
            if slots(editor).next().is_some() {
                report.count("sroa", "allocas promoted", self.promotion.promote_all(editor, analyses).0);
            }
            if editor.version() == version {
                return;
            }
        }
    }
}

/// Adds to `pending` the slots that are worth another look afterwards.
fn split(editor: &mut Editor<'_>, alloca: Inst, may_branch: bool, pending: &mut Vec<Inst>) -> Option<()> {
    let function = editor.function();
    let Detail::Alloca(ty, _) = function[alloca].detail else { return None };
    let is_special = function[alloca].flags.intersects(Flags::INALLOCA | Flags::SWIFTERROR);
    if is_special
        || function.block_of(alloca) != function.entry()
        || !ty.is_aggregate() && is_promotable(function, alloca, ty)
    {
        return None;
    }
    let size = function.object_size(alloca.into()).filter(|&size| size < 1 << 32)?;
    let mut usage = Usage::of(function, alloca, size);
    if !usage.escapes
        && !usage.choices.is_empty()
        && choices::access_before_choosing(editor, &usage.choices, may_branch && !usage.is_lent, pending).is_some()
    {
        usage = Usage::of(editor.function(), alloca, size);
    }
    if aggregates::take_apart(editor, &usage.slices, pending) {
        usage = Usage::of(editor.function(), alloca, size);
    }
    if usage.escapes || !usage.choices.is_empty() {
        return None;
    }
    if usage.is_lent {
        return lent::read_from_shadows(editor, alloca, &usage.slices);
    }
    let pieces = pieces::cut(editor.function(), &usage.slices, ty, size)?;
    rewrite::rewrite(editor, alloca, &usage, &pieces, pending);
    Some(())
}

/// Notes that the slot at the other end of a copy has new accesses.
fn revisit(editor: &Editor<'_>, pointer: sloyd_ir::Value, pending: &mut Vec<Inst>) {
    let object = editor.function().underlying_object(pointer);
    pending.extend(editor.as_op(object, Opcode::Alloca).filter(|other| pending.last() != Some(other)));
}
