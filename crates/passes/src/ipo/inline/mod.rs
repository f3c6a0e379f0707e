//! `inline` and `always-inline`: a call gives way to a copy of its callee, which has been finished before.

mod compatible;
mod copy;
mod cost;
mod metadata;
mod splice;
mod unwind;

use sloyd_ir::{AttrKind, Block, Editor, Function, FunctionHeader, GlobalId, Inst, Opcode};
use sloyd_transform::{merge_into_predecessor, split_block};

use crate::{Report, Settings};

pub use cost::CalleeSummary;

/// How deeply the calls that inlining brings in are themselves inlined.
const MAX_DEPTH: usize = 8;
const MOST_CALLS_IN_BLOCK: usize = 128;

#[derive(Clone, Copy)]
pub struct Inliner {
    /// The most that a callee may cost; `None` to inline only what is marked `alwaysinline`.
    pub threshold: Option<i64>,
}

/// A function that may be inlined.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub function: Function<'a>,
    pub profile: &'a CalleeSummary,
    /// Whether the module had only one use of it, a call, so that it goes once that is inlined.
    pub is_called_once: bool,
}

impl Callee<'_> {
    /// Whether the caller's attributes allow passes to assume what is false of this code.
    fn belies(self, caller: Function<'_>) -> bool {
        self.profile.may_spin && caller.has_attr(AttrKind::MustProgress)
            || self.function.has_attr(AttrKind::NullPointerIsValid) && !caller.has_attr(AttrKind::NullPointerIsValid)
    }
}

impl Inliner {
    pub fn parse(options: &[String]) -> Result<Self, String> {
        options.iter().try_fold(Self { threshold: Some(225) }, |_, option| {
            match option.strip_prefix("threshold=").map(str::parse) {
                Some(Ok(threshold)) => Ok(Self { threshold: Some(threshold) }),
                None if option == "only-mandatory" => Ok(Self { threshold: None }),
                _ => Err(format!("unknown option '{option}'")),
            }
        })
    }

    /// Inlines into one function, whose header is to become `header`. Adds the callees that it took to `inlined`.
    ///
    /// True if no pass may run on the function until it has that header, which only `alwaysinline` can bring about.
    pub fn run<'a>(
        self,
        editor: &mut Editor<'_>,
        header: &mut FunctionHeader,
        finished: &dyn Fn(GlobalId) -> Option<Callee<'a>>,
        (settings, report): (&Settings, &mut Report),
        inlined: &mut Vec<GlobalId>,
    ) -> bool {
        let is_call = |&inst: &Inst| editor[inst].opcode.is_call() && editor.function().intrinsic(inst).is_none();
        // Each call, with the position in `history` of the inlining that brought it.
        let mut calls: std::collections::VecDeque<(Inst, Option<usize>)> =
            editor.all_insts().filter(is_call).map(|inst| (inst, None)).collect();
        let pieces = if calls.len() > MOST_CALLS_IN_BLOCK { cut_long_blocks(editor, finished) } else { Vec::new() };
        let mut history: Vec<(GlobalId, Option<usize>)> = Vec::new();
        let mut is_belied = false;
        while let Some((inst, origin)) = calls.pop_front() {
            let caller = editor.function();
            let Some(call) = caller.call(inst).filter(|_| !caller.is_erased(inst)) else { continue };
            let Some(callee) = call.direct_callee().and_then(finished) else { continue };
            let mut lineage = std::iter::successors(origin, |&index| history[index].1).map(|index| history[index].0);
            let is_forced = call.has_attr(AttrKind::AlwaysInline)
                && !caller.cx.has_attr(call.info.attrs.function, AttrKind::NoInline);
            let pays = || {
                let callee = Callee { is_called_once: callee.is_called_once && origin.is_none(), ..callee };
                lineage.clone().count() < MAX_DEPTH
                    && !callee.belies(caller)
                    && compatible::may_inline_freely(caller, inst, callee.function)
                    && self.threshold.is_some_and(|threshold| cost::pays(caller, inst, callee, threshold))
            };
            if !callee.profile.is_inlinable
                || !compatible::may_inline(caller, header, inst, callee.function)
                || !(is_forced || pays())
                || lineage.any(|id| id == callee.function.id)
            {
                continue;
            }
            is_belied |= callee.belies(caller);
            compatible::merge_headers(editor.cx, header, callee.function.header());
            let new_calls = splice::inline(editor, settings, inst, callee.function);
            history.push((callee.function.id, origin));
            calls.extend(new_calls.into_iter().map(|inst| (inst, Some(history.len() - 1))));
        }
        pieces.into_iter().rev().for_each(|piece| _ = merge_into_predecessor(editor, piece));
        report.count("inline", "calls inlined", history.len());
        inlined.extend(history.into_iter().map(|(id, _)| id));
        is_belied
    }
}

/// Inlining a call moves the rest of its block, so a block with very many is cut up for the time being. Gives the new
/// blocks, the later ones of each first.
fn cut_long_blocks<'a>(editor: &mut Editor<'_>, finished: &dyn Fn(GlobalId) -> Option<Callee<'a>>) -> Vec<Block> {
    let function = editor.function();
    let is_candidate = |&inst: &Inst| function.call(inst).and_then(|call| finished(call.direct_callee()?)).is_some();
    let cuts_of = |block: Block| {
        let backwards = std::iter::successors(function.last_inst(block), move |&inst| function.previous(inst));
        // A slot is static only in the entry block.
        let movable = backwards.take_while(move |&inst| function[inst].opcode != Opcode::Alloca);
        movable.filter(is_candidate).step_by(MOST_CALLS_IN_BLOCK).skip(1)
    };
    let cuts: Vec<Inst> = function.blocks().flat_map(cuts_of).collect();
    cuts.into_iter().map(|cut| split_block(editor, cut)).collect()
}
