//! Code that cannot run, or whose running is undefined.

use sloyd_analysis::cfg::{
    Insts, conditional_branch, distinct, inner_insts, is_address_only, terminator_of, unconditional_successor,
};
use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Attr, AttrKind, Block, Const, Editor, Flags, Function, Inst, Intrinsic, Opcode, TailKind, Type, Value};
use sloyd_transform::{
    SwitchCases, change_to_unreachable, erase_with_poison, invoke_to_call, remove_blocks, set_branch, set_terminator,
    split_predecessors,
};

use super::Graph;

pub fn unreached(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let is_dead =
        block != graph.entry() && graph.predecessors(block).all(|from| from == block) && !is_address_only(graph, block);
    is_dead.then(|| remove_blocks(graph, &[block]))
}

/// Whether no access or call through this constant is defined.
fn is_nowhere(function: Function<'_>, pointer: Const) -> bool {
    let space = function.cx.const_type(pointer).address_space();
    function.cx.is_undef_or_poison(pointer)
        || function.cx.is_zero(pointer) && space.is_some_and(|space| !function.null_is_valid(space))
}

/// Whether it is undefined to run `inst` with this constant as that operand.
fn is_undefined_with(function: Function<'_>, inst: Inst, index: usize, constant: Const) -> bool {
    let (cx, data) = (function.cx, &function[inst]);
    let breaks = |has: &dyn Fn(AttrKind) -> bool| {
        has(AttrKind::NoUndef) && (cx.is_undef_or_poison(constant) || has(AttrKind::NonNull) && cx.is_zero(constant))
    };
    match (data.opcode, index) {
        (Opcode::Load, 0) | (Opcode::Store, 1) => {
            !data.flags.contains(Flags::VOLATILE) && is_nowhere(function, constant)
        }
        (Opcode::Ret, 0) => breaks(&|kind| cx.has_attr(function.header().attrs.result, kind)),
        (opcode, 1) if opcode.is_int_division() => cx.is_zero(constant),
        _ => function.call(inst).is_some_and(|call| match index {
            _ if index + 1 == function.operands(inst).len() => is_nowhere(function, constant),
            0 if call.intrinsic() == Some(Intrinsic::Assume) => {
                constant == Const::FALSE || cx.is_undef_or_poison(constant)
            }
            _ => index < call.args.len() && breaks(&|kind| call.has_param_attr(index, kind)),
        }),
    }
}

/// Ends blocks where they become undefined or never return, and lets calls that cannot unwind be plain calls.
pub fn cut_after_undefined(editor: &mut Editor<'_>) {
    let mut next = Some(editor.entry());
    while let Some(block) = next {
        next = editor.next_block(block);
        let function = editor.function();
        let first_dead = |inst: Inst| {
            let is_bad = |index: usize| {
                function
                    .operand(inst, index)
                    .as_const()
                    .is_some_and(|constant| is_undefined_with(function, inst, index, constant))
            };
            let Some(call) = function.call(inst) else {
                return (function[inst].opcode == Opcode::Store && is_bad(1)).then_some(inst);
            };
            if is_bad(function.operands(inst).len() - 1) || call.intrinsic() == Some(Intrinsic::Assume) && is_bad(0) {
                return Some(inst);
            }
            let stops = call.has_attr(AttrKind::NoReturn) && call.info.tail != TailKind::MustTail;
            function.next(inst).filter(|&after| stops && function[after].opcode != Opcode::Unreachable)
        };
        let first = function.insts(block).find_map(first_dead);
        if let Some(first) = first {
            change_to_unreachable(editor, first);
        }
        let end = terminator_of(editor, block);
        if editor[end].opcode == Opcode::Invoke {
            simplify_invoke(editor, end);
        }
    }
}

fn simplify_invoke(editor: &mut Editor<'_>, invoke: Inst) {
    let (function, block) = (editor.function(), editor.block_of(invoke));
    let call = function.call(invoke).expect("an invoke");
    let (stops, normal) = (call.has_attr(AttrKind::NoReturn), call.targets[0].as_block().expect("a block"));
    // Under Windows' structured exceptions, a fault unwinds too.
    let personality = function.header().personality.and_then(|personality| function.cx.as_global(personality));
    let catches_faults = personality.is_some_and(|id| {
        matches!(function.cx.global_name(id), b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4")
    }) || function.cx.module_flag("eh-asynch").is_some();
    if call.has_attr(AttrKind::NoUnwind) && !catches_faults {
        let call = invoke_to_call(editor, invoke);
        if stops {
            change_to_unreachable(editor, terminator_of(editor, block));
        }
        sloyd_transform::erase_dead(editor, [call.into()]);
    } else if stops && editor.first_inst(normal).is_some_and(|first| editor[first].opcode != Opcode::Unreachable) {
        let (after, _) = split_predecessors(editor, normal, &[block], ".unreachable");
        change_to_unreachable(editor, terminator_of(editor, after));
    }
}

/// An edge on which a phi takes a constant that its block then misuses is never taken.
pub fn undefined_entry(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    const MAX_USES: usize = 8;
    let function = graph.function();
    let is_misused = |phi: Inst, constant: Const| {
        function.uses(phi).take(MAX_USES).any(|slot| {
            let user = function.user(slot);
            function.block_of(user) == block
                && is_undefined_with(function, user, function.operand_index(slot), constant)
                && function.insts(block).take_while(|&inst| inst != user).all(|inst| function.always_continues(inst))
        })
    };
    let is_suspect = |constant: &Const| function.cx.is_undef_or_poison(*constant) || function.cx.is_zero(*constant);
    let from = function.phis(block).find_map(|phi| {
        let is_bad = |&(value, from): &(Value, Block)| {
            value.as_const().filter(is_suspect).is_some_and(|constant| is_misused(phi, constant))
                && function[terminator_of(&function, from)].opcode == Opcode::Br
        };
        function.incoming(phi).find(is_bad).map(|(_, from)| from)
    })?;
    avoid(graph, from, block)
}

/// Makes `from` not lead to a block that it never goes to.
fn avoid(graph: &mut Graph<'_, '_>, from: Block, block: Block) -> Option<()> {
    let end = terminator_of(graph, from);
    match (graph[end].opcode, conditional_branch(graph, from)) {
        (_, Some((condition, targets))) if targets[0] != targets[1] => {
            graph.build_before(end);
            let holds = if targets[0] == block {
                graph.binary(Opcode::Xor, Flags::empty(), condition, Const::TRUE).into()
            } else {
                condition
            };
            graph.call_intrinsic(Intrinsic::Assume, Type::VOID, &[holds]);
            set_branch(graph, from, targets[usize::from(targets[0] == block)]);
        }
        (Opcode::Br, _) => _ = set_terminator(graph, from, Opcode::Unreachable, &[], from),
        (Opcode::Switch, _) => {
            let mut switch = SwitchCases::of(graph.function(), from)?;
            switch.retain(|case| case.target != block).then(|| switch.write(graph, from, from))?;
        }
        (Opcode::Invoke, _) if graph.unwind_target(end) == Some(block) => {
            let (call, cx) = (invoke_to_call(graph, end), graph.cx);
            graph.update_call(call, |info| {
                info.attrs.function = cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::NoUnwind))
            });
        }
        _ => return None,
    }
    Some(())
}

/// What is bound to lead to `unreachable` never runs.
pub fn before_unreachable(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (end, version) = (terminator_of(graph, block), graph.version());
    let goes_on =
        |function: Function<'_>, inst: Inst| !function[inst].opcode.is_pad() && function.always_continues(inst);
    while let Some(last) = graph.previous(end).filter(|&last| goes_on(graph.function(), last)) {
        erase_with_poison(graph, last);
    }
    // The unwinder must not find a handler that is gone, so only a cleanup may go.
    let is_empty = inner_insts(graph, block)
        .all(|inst| graph[inst].opcode == Opcode::LandingPad && graph.operands(inst).is_empty());
    if is_empty {
        for from in distinct(graph.predecessors(block)) {
            avoid(graph, from, block);
        }
    }
    (graph.version() != version).then_some(())
}

/// A cleanup that only lets the exception go on is not needed.
pub fn empty_cleanup(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let function = graph.function();
    let is_idle = |inst: Inst| function.intrinsic(inst) == Some(Intrinsic::LifetimeEnd);
    let is_bare_pad = |block: Block, pad: Value| {
        let mut insts = inner_insts(&function, block);
        insts.next().is_some_and(|first| {
            pad == first && function[first].opcode == Opcode::LandingPad && function.operands(first).is_empty()
        }) && insts.all(is_idle)
    };
    let exception = function.operand(terminator_of(&function, block), 0);
    let pads: Vec<Block> = match function.as_op(exception, Opcode::Phi).filter(|&phi| function.block_of(phi) == block) {
        Some(phi) if inner_insts(&function, block).all(is_idle) => {
            let is_bare = |&(pad, from): &(Value, Block)| {
                unconditional_successor(&function, from).is_some() && is_bare_pad(from, pad)
            };
            function.incoming(phi).filter(is_bare).map(|(_, from)| from).collect()
        }
        _ => is_bare_pad(block, exception).then_some(block).into_iter().collect(),
    };
    let invokes: Insts = pads.iter().flat_map(|&pad| function.users(pad)).collect();
    invokes.iter().for_each(|&invoke| _ = invoke_to_call(graph, invoke));
    (!invokes.is_empty()).then_some(())
}

pub fn is_unreachable(function: Function<'_>, block: Block) -> bool {
    function.first_non_phi(block).is_some_and(|first| function.opcode(first.into()) == Some(Opcode::Unreachable))
}
