//! `tailcallelim`: marks the calls that cannot see the caller's frame, so that code generators may make jumps of them.

use sloyd_analysis::{Aliases, Pointers};
use sloyd_ir::{AttrKind, Editor, Function, Inst, Intrinsic, Opcode, TailKind, Value};

use crate::{Analyses, FunctionPass, Report};

#[derive(Default)]
pub(crate) struct TailCalls;

impl FunctionPass for TailCalls {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        let function = editor.function();
        let shows_frame = |inst: Inst| match function.call(inst) {
            Some(call) => {
                use Intrinsic::*;
                matches!(
                    call.intrinsic(),
                    Some(
                        VaStart
                            | Frameaddress
                            | Addressofreturnaddress
                            | Localaddress
                            | Stacksave
                            | Sponentry
                            | Stackaddress
                    )
                )
            }
            None => function[inst].opcode == Opcode::Alloca && function.may_escape(inst.into()),
        };
        let is_in_frame = |arg: sloyd_ir::Arg| {
            [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated]
                .into_iter()
                .any(|kind| function.cx.has_attr(function.header().attrs.param(arg.index()), kind))
        };
        if function.args().any(is_in_frame)
            || function.has_second_returns()
            || function.all_insts().any(shows_frame)
            || function.cx.string_attr(function.header().attrs.function, "disable-tail-calls") == Some(b"true")
        {
            return;
        }
        let has_slots = function.all_insts().any(|inst| function[inst].opcode == Opcode::Alloca);
        let is_free = |&inst: &Inst| {
            function.call(inst).is_some_and(|call| {
                let may_be_local = |&arg: &Value| has_slots && may_point_to_frame(function, arg);
                function[inst].opcode == Opcode::Call
                    && call.info.tail == TailKind::None
                    && call.info.bundles.is_empty()
                    && !call.args.iter().any(may_be_local)
            })
        };
        for call in function.all_insts().filter(is_free).collect::<Vec<_>>() {
            editor.update_call(call, |info| info.tail = TailKind::Tail);
            report.count("tailcallelim", "calls marked", 1);
        }
    }
}

/// In a function whose slots do not escape, so that their addresses are never loaded or returned by a call.
fn may_point_to_frame(function: Function<'_>, value: Value) -> bool {
    let is_foreign = |object: Inst| function[object].opcode == Opcode::Load || function[object].opcode.is_call();
    function.cx.scalar_type(function.type_of(value)).is_ptr()
        && !function.underlying_object(value).as_inst().is_none_or(is_foreign)
}
