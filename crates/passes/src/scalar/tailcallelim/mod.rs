//! `tailcallelim`: marks the calls that cannot see the caller's frame, so that code generators may make jumps of them.
//!
//! Capture tracking finds the calls that are given an address in the frame. If one is captured, no call is marked.
//! Those that [recurse](recursion) become jumps here. With `<recursion-only>`, the others are left unmarked.

mod recursion;

use rustc_hash::FxHashSet;
use sloyd_analysis::visit_pointer_uses;
use sloyd_ir::{AttrKind, Capture, Editor, Function, Inst, Intrinsic, Opcode, TailKind};

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};

/// How many uses of an alloca are followed.
const MAX_USES: usize = 1 << 12;

struct TailCallElim {
    marks_calls: bool,
}

pub fn make<'a>(options: &[String], _: &'a Settings) -> Made<'a> {
    check_options(options, |option| option == "recursion-only")?;
    Ok(Box::new(TailCallElim { marks_calls: options.is_empty() }))
}

impl FunctionPass for TailCallElim {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let mut recursions = recursion::tail_calls(function);
        if recursions.is_empty() && !self.marks_calls
            || function.cx.string_attr(function.header().attrs.function, "disable-tail-calls") == Some(b"true")
        {
            return;
        }
        let Some(frame_users) = frame_users(function) else { return };
        recursions.retain(|site| !frame_users.contains(&site.call));
        let is_free = |&inst: &Inst| {
            function[inst].opcode == Opcode::Call
                && !frame_users.contains(&inst)
                && function
                    .call(inst)
                    .is_some_and(|call| call.info.tail == TailKind::None && call.info.bundles.is_empty())
        };
        let calls: Vec<Inst> =
            if self.marks_calls { function.all_insts().filter(is_free).collect() } else { Vec::new() };
        report.count("tailcallelim", "calls marked", calls.len());
        for call in calls {
            editor.update_call(call, |info| info.tail = TailKind::Tail);
        }
        if !recursions.is_empty() {
            report.count("tailcallelim", "recursive calls made jumps", recursions.len());
            recursion::make_loop(editor, &recursions);
        }
    }
}

/// The instructions that are given an address in the function's frame; none if any call may reach that.
fn frame_users(function: Function<'_>) -> Option<FxHashSet<Inst>> {
    use Intrinsic::*;
    // Whoever has a coroutine's handle reaches its frame.
    if function.has_attr(AttrKind::PresplitCoroutine) {
        return None;
    }
    for arg in function.args() {
        let attrs = function.header().attrs.param(arg.index());
        let in_frame = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated];
        if in_frame.iter().any(|&kind| function.cx.has_attr(attrs, kind)) {
            return None;
        }
    }
    let mut users = FxHashSet::default();
    for inst in function.all_insts() {
        if let Some(call) = function.call(inst) {
            let shows_frame = matches!(
                call.intrinsic(),
                Some(
                    VaStart
                        | Frameaddress
                        | EhDwarfCfa
                        | Addressofreturnaddress
                        | Localaddress
                        | Stacksave
                        | Sponentry
                        | Stackaddress
                )
            );
            if shows_frame || call.returns_twice() {
                return None;
            }
        } else if function[inst].opcode == Opcode::Alloca {
            let stays_private = visit_pointer_uses(function, inst.into(), MAX_USES, |found| {
                if function[found.user].opcode == Opcode::Call {
                    users.insert(found.user);
                }
                !found.captures.intersects(Capture::PROVENANCE)
            });
            if !stays_private {
                return None;
            }
        }
    }
    Some(users)
}
