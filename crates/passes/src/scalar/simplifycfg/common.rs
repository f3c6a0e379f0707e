//! What all the ways out of a block start with, or all the ways into one end with, is done once.

use sloyd_analysis::cfg::{Blocks, Insts, terminator_of, unconditional_successor};
use sloyd_ir::{AttrKind, Block, Function, Inst, Md, Opcode, Position, Value};
use sloyd_transform::{are_same_operation, merge_into_first};
use smallvec::SmallVec;

use super::Graph;

pub fn hoist(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let targets: Blocks = graph.options.hoist.then(|| graph.successors(block).collect())?;
    if !targets
        .iter()
        .all(|&target| graph.single_predecessor(target).is_some() && !graph.is_address_taken(target) && target != block)
    {
        return None;
    }
    let (end, version) = (terminator_of(graph, block), graph.version());
    loop {
        let function = graph.function();
        let firsts: Insts = targets.iter().filter_map(|&target| function.first_inst(target)).collect();
        let is_same = |&other: &Inst| {
            function.operands(other) == function.operands(firsts[0]) && are_same_operation(function, firsts[0], other)
        };
        let opcode = function[firsts[0]].opcode;
        if opcode.is_terminator() || opcode == Opcode::Phi || !firsts.iter().all(is_same) {
            return (graph.version() != version).then_some(());
        }
        merge_into_first(graph, &firsts);
        graph.move_inst(firsts[0], Position::Before(end));
        firsts[1..].iter().for_each(|&other| graph.replace(other, firsts[0]));
    }
}

pub fn sink(graph: &mut Graph<'_, '_>, join: Block) -> Option<()> {
    let sources: Blocks = graph.options.sink.then(|| graph.predecessors(join).collect())?;
    if sources.len() < 2 || !sources.iter().all(|&from| unconditional_successor(graph, from).is_some() && from != join)
    {
        return None;
    }
    let version = graph.version();
    while sink_last(graph, join, &sources).is_some() {}
    (graph.version() != version).then_some(())
}

/// Sinks the last instruction of each source, if that takes no more than one new phi.
fn sink_last(graph: &mut Graph<'_, '_>, join: Block, sources: &[Block]) -> Option<()> {
    let function = graph.function();
    let lasts: Insts =
        sources.iter().map(|&from| function.previous(terminator_of(&function, from))).collect::<Option<_>>()?;
    let (first, place) = (lasts[0], function.first_insertion_point(join)?);
    let user = function.users(first).next();
    let has_same_use = |(&inst, &from): (&Inst, &Block)| match user {
        Some(phi) => {
            function[phi].opcode == Opcode::Phi
                && function.block_of(phi) == join
                && function.has_one_use(inst)
                && function.incoming_from(phi, from) == Some(inst.into())
        }
        None => function.is_unused(inst),
    };
    if function[first].opcode == Opcode::Phi
        || !lasts.iter().all(|&other| are_same_operation(function, first, other))
        || !lasts.iter().zip(sources).all(has_same_use)
    {
        return None;
    }
    let column = |index: usize| lasts.iter().map(move |&inst| function.operand(inst, index));
    // A value of the join itself means that of the last time round, which only a phi can say.
    let is_stale = |value: Value| value.as_inst().is_some_and(|inst| function.block_of(inst) == join);
    let differs =
        |&index: &usize| column(index).any(|value| value != function.operand(first, index) || is_stale(value));
    let varying: SmallVec<[usize; 2]> = (0..function.operands(first).len()).filter(differs).collect();
    if varying.len() > 1
        || !varying.iter().all(|&index| column(index).all(|value| may_vary(function, first, index, value)))
    {
        return None;
    }
    let merged: Vec<(usize, Vec<(Value, Block)>)> =
        varying.iter().map(|&index| (index, column(index).zip(sources.iter().copied()).collect())).collect();
    for (index, incoming) in merged {
        graph.build_at(Position::Start(join), Md::NULL);
        let ty = graph.type_of(incoming[0].0);
        let phi = graph.phi(ty, &incoming);
        graph.set_name_after(phi, incoming[0].0, ".sink");
        graph.set_operand(first, index, phi);
    }
    merge_into_first(graph, &lasts);
    graph.move_inst(first, Position::Before(place));
    user.into_iter().for_each(|phi| graph.replace(phi, first));
    lasts[1..].iter().for_each(|&other| graph.replace(other, first));
    Some(())
}

/// Whether an operand may come from a phi, and loses nothing by it.
fn may_vary(function: Function<'_>, inst: Inst, index: usize, value: Value) -> bool {
    let is_fixed = match function.call(inst) {
        Some(call) => {
            index >= call.args.len()
                || call.is_reserved()
                || call.callee.as_const().is_some_and(|callee| function.cx.as_inline_asm(callee).is_some())
                || [AttrKind::SwiftError, AttrKind::InAlloca, AttrKind::Preallocated]
                    .into_iter()
                    .any(|kind| call.has_param_attr(index, kind))
        }
        None => {
            value.is_const()
                && (function[inst].opcode == Opcode::GetElementPtr && index > 0
                    || function[inst].opcode.is_int_division() && index == 1)
        }
    };
    let attrs = value.as_arg().map(|arg| function.header().attrs.param(arg.index()));
    let is_error_slot = attrs.is_some_and(|attrs| function.cx.has_attr(attrs, AttrKind::SwiftError));
    // A slot that a phi names cannot become a register.
    !is_fixed
        && !is_error_slot
        && function.as_op(value, Opcode::Alloca).is_none()
        && !function.cx.is_token_like(function.type_of(value))
}
