//! `inline` and `always-inline`: bottom-up inlining. A call gives way to a copy of its callee, which has been finished
//! before.
//!
//! A caller's calls are taken in order, and then those that inlining has brought in. Each must be
//! [possible](compatible), and be mandatory or [pay](cost). Callees that are left unused go at the end of the stage.
//!
//! With `<early>` it takes only callees that are tiny or have one use. Those then never go through the other passes.

mod compatible;
mod copy;
mod cost;
mod funclets;
mod metadata;
mod noalias;
mod splice;
mod strict_fp;
mod unwind;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use sloyd_analysis::{Analyses, CallGraph};
use sloyd_ir::{AttrKind, AttrSet, Block, Editor, Function, GlobalId, Inst, Module, Opcode};
use sloyd_transform::{CalleeSummary, merge_into_predecessor, remove_unused, split_block};

use crate::options::{MadeForCallGraph, reject_options};
use crate::{CallGraphPass, Callees, Finished, Remark, RemarkKind, Report, Settings};
use compatible::Pairing;
use cost::Callee;

const DEFAULT_THRESHOLD: i64 = 225;
/// How deeply the calls that inlining brings in are themselves inlined.
const MAX_DEPTH: usize = 8;
const MOST_CALLS_IN_BLOCK: usize = 128;

struct Inliner<'a> {
    settings: &'a Settings,
    /// The most that a callee may cost; `None` to inline only what is marked `alwaysinline`.
    threshold: Option<i64>,
    is_early: bool,
    /// By the function attributes of the caller and of the callee.
    pairings: FxHashMap<(AttrSet, AttrSet), Pairing>,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> MadeForCallGraph<'a> {
    let mut threshold = Some(DEFAULT_THRESHOLD);
    let is_early = options.iter().any(|option| option == "early");
    for option in options.iter().filter(|&option| option != "early") {
        threshold = match option.strip_prefix("threshold=").map(str::parse) {
            Some(Ok(threshold)) => Some(threshold),
            None if option == "only-mandatory" => None,
            _ => return Err(format!("unknown option '{option}'")),
        };
    }
    let threshold = threshold.map(|own| settings.inline_threshold.filter(|_| !is_early).map_or(own, Into::into));
    Ok(Box::new(Inliner { settings, threshold, is_early, pairings: FxHashMap::default() }))
}

pub fn make_mandatory<'a>(options: &[String], settings: &'a Settings) -> MadeForCallGraph<'a> {
    reject_options(options)?;
    Ok(Box::new(Inliner { settings, threshold: None, is_early: false, pairings: FxHashMap::default() }))
}

/// The inlinings so far: each callee, and the position of the inlining that brought its call.
type History = Vec<(GlobalId, Option<usize>)>;

/// A call that is still to be looked at.
struct Site {
    call: Inst,
    /// The position in the history of the inlining that brought it.
    origin: Option<usize>,
    is_cold: bool,
}

impl CallGraphPass for Inliner<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, callees: Callees<'_, '_>, report: &mut Report) {
        let function = editor.function();
        let is_candidate = |&inst: &Inst| finished_callee(function, inst, callees).is_some();
        let mut calls: VecDeque<Site> =
            function.all_insts().filter(is_candidate).map(|call| Site { call, origin: None, is_cold: false }).collect();
        let weighs_frequency = self.threshold.is_some() && !self.is_early;
        if weighs_frequency && !calls.is_empty() {
            let cold = sloyd_transform::cold_calls(function, analyses);
            for site in &mut calls {
                site.is_cold = cold.contains(&site.call);
            }
        }
        let pieces = if calls.len() > MOST_CALLS_IN_BLOCK { cut_long_blocks(editor, callees) } else { Vec::new() };
        let mut history = History::new();
        while let Some(Site { call: inst, origin, is_cold }) = calls.pop_front() {
            let caller = editor.function();
            if caller.is_erased(inst) {
                continue;
            }
            let Some(finished) = finished_callee(caller, inst, callees) else { continue };
            let is_mandatory = is_mandatory(caller, inst);
            if !is_mandatory && self.threshold.is_none() {
                continue;
            }
            let attrs = (caller.header().attrs.function, finished.function.header().attrs.function);
            let pairing = *self.pairings.entry(attrs).or_insert_with(|| Pairing::new(caller.cx, attrs.0, attrs.1));
            let callee = Callee {
                function: finished.function,
                pairing,
                summary: finished.summary.get_or_init(|| CalleeSummary::of(finished.function)),
                is_called_once: finished.is_called_once && origin.is_none(),
                is_seldom_reached: is_cold,
            };
            let lineage = std::iter::successors(origin, |&index| history[index].1).map(|index| history[index].0);
            let obstacle = if !compatible::may_inline(caller, inst, callee) {
                Some(("NotViable", "its body cannot stand in another function, or not in this one"))
            } else if lineage.clone().any(|id| id == callee.function.id) {
                Some(("Recursive", "it is recursive"))
            } else if is_mandatory {
                None
            } else if !compatible::may_inline_freely(caller, inst, callee) {
                Some(("NeverInline", "it is `noinline`, an allocator, replaceable, or compiled with other options"))
            } else if lineage.count() >= MAX_DEPTH {
                Some(("TooDeep", "too many calls above it have been inlined"))
            } else if !caller.has_attr(AttrKind::Flatten)
                && !self.threshold.is_some_and(|limit| cost::pays(caller, inst, callee, limit, self.is_early))
            {
                Some((
                    "TooCostly",
                    if is_cold { "it is too large for a call that seldom runs" } else { "it is too large" },
                ))
            } else {
                None
            };
            // What the early run leaves is weighed again.
            if self.settings.wants_remarks && (obstacle.is_none() || !self.is_early) {
                report.remarks.push(remark(caller, inst, callee, obstacle));
            }
            if obstacle.is_some() {
                continue;
            }
            let new_calls = splice::inline(editor, self.settings, inst, callee);
            history.push((callee.function.id, origin));
            for (call, original) in new_calls {
                if finished_callee(editor.function(), call, callees).is_some() {
                    let is_cold =
                        is_cold || weighs_frequency && callee.summary.cold_calls(callee.function).contains(&original);
                    calls.push_back(Site { call, origin: Some(history.len() - 1), is_cold });
                }
            }
        }
        for piece in pieces.into_iter().rev() {
            merge_into_predecessor(editor, piece);
        }
        report.count("inline", "calls inlined", history.len());
    }

    fn finish(&mut self, module: &mut Module, graph: &CallGraph, report: &mut Report) {
        let mut was_candidate = vec![false; module.cx.global_slots()];
        for function in module.functions() {
            let has_lost_call =
                |&(caller, call): &(GlobalId, Inst)| module.body(caller).is_some_and(|body| body.is_erased(call));
            let is_wanted = self.threshold.is_some() || function.has_attr(AttrKind::AlwaysInline);
            was_candidate[function.id.index()] = is_wanted
                && (graph.calls_of(function.id).iter().any(has_lost_call) || function.has_attr(AttrKind::AlwaysInline));
        }
        if was_candidate.contains(&true) {
            report.count("inline", "functions removed", remove_unused(module, |id| was_candidate[id.index()]));
        }
    }
}

/// `obstacle` is the remark's name and the reason, for a call that stays.
fn remark(caller: Function<'_>, call: Inst, callee: Callee<'_>, obstacle: Option<(&str, &str)>) -> Remark {
    let [inner, outer] = [callee.function.id, caller.id].map(|id| String::from_utf8_lossy(caller.cx.global_name(id)));
    let (kind, name, message) = match obstacle {
        Some((name, reason)) => (RemarkKind::Missed, name, format!("'{inner}' not inlined into '{outer}': {reason}")),
        None => {
            let reason = match (is_mandatory(caller, call), callee.is_called_once) {
                (true, _) => "it is `alwaysinline`",
                _ if caller.has_attr(AttrKind::Flatten) => "the caller is `flatten`",
                (_, true) => "this is its only call",
                _ => "it is small enough",
            };
            (RemarkKind::Passed, "Inlined", format!("'{inner}' inlined into '{outer}': {reason}"))
        }
    };
    Remark::new(kind, "inline", name, caller.id, caller.location(call), message)
}

fn finished_callee<'a>(caller: Function<'_>, inst: Inst, callees: Callees<'_, 'a>) -> Option<&'a Finished<'a>> {
    callees(caller.call(inst)?.direct_callee()?)
}

fn is_mandatory(caller: Function<'_>, inst: Inst) -> bool {
    caller.call(inst).is_some_and(|call| {
        call.has_attr(AttrKind::AlwaysInline) && !caller.cx.has_attr(call.info.attrs.function, AttrKind::NoInline)
    })
}

/// Inlining a call moves the rest of its block, so a block with very many is cut up for the time being. Gives the new
/// blocks, the later ones of each first.
fn cut_long_blocks(editor: &mut Editor<'_>, callees: Callees<'_, '_>) -> Vec<Block> {
    let function = editor.function();
    let is_candidate = |&inst: &Inst| finished_callee(function, inst, callees).is_some();
    let cuts_of = |block: Block| {
        let backwards = std::iter::successors(function.last_inst(block), move |&inst| function.previous(inst));
        // An alloca is static only in the entry block.
        let movable = backwards.take_while(move |&inst| function[inst].opcode != Opcode::Alloca);
        movable.filter(is_candidate).step_by(MOST_CALLS_IN_BLOCK).skip(1)
    };
    let cuts: Vec<Inst> = function.blocks().flat_map(cuts_of).collect();
    cuts.into_iter().map(|cut| split_block(editor, cut)).collect()
}
