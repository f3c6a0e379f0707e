//! Short arms run unconditionally, and a `select` chooses between their results.

use sloyd_analysis::cfg::{Insts, conditional_branch, inner_insts, terminator_of, unconditional_successor};
use sloyd_analysis::{Effects, Inspect, branch_weights};
use sloyd_ir::{Block, Flags, Function, Inst, MdKind, Opcode, Value};
use sloyd_target::cost;
use sloyd_transform::{may_speculate, set_branch, speculate};

use super::Graph;

/// What the two arms may cost together, when all the phis after them become selects.
const BOTH_ARMS: u32 = 4;
const MAX_PHIS: usize = 3;
/// What an arm and its selects may cost, when the block after it has other ways in.
const ONE_ARM: u32 = 2;

/// Whether a branch goes to this edge at least 99 times in 100, so that it costs next to nothing.
pub fn is_predictable(function: Function<'_>, branch: Inst, edge: usize) -> bool {
    function.attachment(branch, MdKind::UNPREDICTABLE).is_none()
        && branch_weights(function, branch)
            .is_some_and(|weights| weights[edge] > 0 && weights[edge] >= 99 * weights[1 - edge])
}

/// A `select` on the condition of `branch`, with its weights, just before it.
pub fn select_like(graph: &mut Graph<'_, '_>, branch: Inst, [if_true, if_false]: [Value; 2], flags: Flags) -> Value {
    if if_true == if_false {
        return if_true;
    }
    let condition = graph.operand(branch, 0);
    graph.build_before(branch);
    let select = graph.select(condition, if_true, if_false);
    graph.set_flags(select, flags);
    graph.copy_attachments(branch, select, |kind| kind == MdKind::PROF || kind == MdKind::UNPREDICTABLE);
    select.into()
}

fn is_arm(function: Function<'_>, block: Block, above: Block) -> bool {
    function.single_predecessor(block) == Some(above)
        && unconditional_successor(&function, block).is_some()
        && !function.is_address_taken(block)
        && function.phis(block).next().is_none()
}

/// The phis that end an `if` with one arm or two.
pub fn from_phis(graph: &mut Graph<'_, '_>, join: Block) -> Option<()> {
    let function = graph.function();
    let first =
        function.phis(join).next().filter(|&phi| graph.options.speculate && function.operands(phi).len() == 2)?;
    let sources = [0, 1].map(|index| function.incoming_block(first, index));
    let above = sources
        .into_iter()
        .find_map(|from| function.single_predecessor(from).filter(|&above| is_arm(function, from, above)))?;
    let (condition, targets) =
        conditional_branch(&function, above).filter(|(condition, _)| !condition.is_const() && above != join)?;
    let ways = targets.map(|target| if target == join { above } else { target });
    let arms = || ways.into_iter().filter(|&way| way != above);
    if ways != sources && ways != [sources[1], sources[0]] || !arms().all(|arm| is_arm(function, arm, above)) {
        return None;
    }
    let branch = terminator_of(&function, above);
    let phis: Insts = function.phis(join).take(MAX_PHIS + 1).collect();
    let insts: Insts = arms().flat_map(|arm| inner_insts(&function, arm)).take(4 * BOTH_ARMS as usize).collect();
    let skips_an_arm = |edge: usize| ways[1 - edge] != above && is_predictable(function, branch, edge);
    let is_affordable = insts.len() == 1 || insts.iter().map(|&inst| cost(function, inst)).sum::<u32>() <= BOTH_ARMS;
    if phis.len() > MAX_PHIS
        || (0..2).any(skips_an_arm)
        || insts.len() == 4 * BOTH_ARMS as usize
        || !is_affordable
        || !insts.iter().all(|&inst| may_speculate(function, inst))
        || condition.as_inst().is_some_and(|test| function.block_of(test) == join)
        || function[first].ty == sloyd_ir::Type::I1
            && function.operands(first).iter().chain([&condition]).any(|&value| may_become_switch(function, value))
    {
        return None;
    }
    insts.into_iter().for_each(|inst| speculate(graph, inst, branch));
    for phi in phis {
        let (values, flags) =
            (ways.map(|way| graph.incoming_from(phi, way).expect("an entry for each edge")), graph[phi].flags);
        let select = select_like(graph, branch, values, flags);
        if values[0] != values[1] {
            graph.take_name(select, phi);
        }
        graph.replace(phi, select);
    }
    sloyd_transform::set_terminator(graph, above, Opcode::Br, &[join.into()], above);
    Some(())
}

/// Tests for equality that are joined by `&&` or `||` are better left as branches, to become a switch.
fn may_become_switch(function: Function<'_>, value: Value) -> bool {
    let is_equality = |test: Value| function.as_icmp(test).is_some_and(|(predicate, ..)| predicate.is_equality());
    function
        .as_logical(function.as_not(value).unwrap_or(value))
        .is_some_and(|(_, a, b)| is_equality(a) || is_equality(b))
}

/// An arm of one instruction, before a block that has other ways in.
pub fn one_arm(graph: &mut Graph<'_, '_>, above: Block) -> Option<()> {
    let (function, branch) = (graph.function(), terminator_of(graph, above));
    let (_, targets) = conditional_branch(&function, above).filter(|_| graph.options.speculate)?;
    let edge = (0..2).find(|&edge| {
        is_arm(function, targets[edge], above)
            && unconditional_successor(&function, targets[edge]) == Some(targets[1 - edge])
    })?;
    let (arm, join) = (targets[edge], targets[1 - edge]);
    let insts: Insts = inner_insts(&function, arm).take(2).collect();
    let values =
        |phi: Inst| [arm, above].map(|from| function.incoming_from(phi, from).expect("an entry for each edge"));
    let choices: Vec<_> = function.phis(join).map(|phi| (phi, values(phi))).filter(|(_, [a, b])| a != b).collect();
    let overwritten = insts.first().and_then(|&store| stored_before(function, store, branch));
    let is_cheap = |&inst: &Inst| may_speculate(function, inst) && cost(function, inst) <= ONE_ARM;
    if insts.len() > 1
        || is_predictable(function, branch, 1 - edge)
        || overwritten.is_none() && (choices.is_empty() || !insts.iter().all(is_cheap))
        || choices.len() > ONE_ARM as usize
    {
        return None;
    }
    let in_order = |[taken, skipped]: [Value; 2]| if edge == 0 { [taken, skipped] } else { [skipped, taken] };
    if let Some(old) = overwritten {
        let values = in_order([graph.operand(insts[0], 0), old]);
        let select = select_like(graph, branch, values, Flags::empty());
        graph.set_operand(insts[0], 0, select);
    }
    insts.into_iter().for_each(|inst| speculate(graph, inst, branch));
    for (phi, values) in choices {
        let flags = graph[phi].flags;
        let select = select_like(graph, branch, in_order(values), flags);
        for index in 0..graph.operands(phi).len() {
            if [arm, above].contains(&graph.incoming_block(phi, index)) {
                graph.set_operand(phi, index, select);
            }
        }
    }
    set_branch(graph, above, arm);
    Some(())
}

/// What was stored, just before `branch`, where `store` stores. Storing that again is harmless.
fn stored_before(function: Function<'_>, store: Inst, branch: Inst) -> Option<Value> {
    const MAX_DISTANCE: usize = 9;
    let [value, pointer] =
        function.operands_of(store.into(), Opcode::Store).filter(|_| function.is_simple_access(store))?;
    let mut before =
        std::iter::successors(function.previous(branch), |&inst| function.previous(inst)).take(MAX_DISTANCE);
    let earlier = before.find(|&inst| function.may_write_memory(inst))?;
    let [old, place] =
        function.operands_of(earlier.into(), Opcode::Store).filter(|_| function.is_simple_access(earlier))?;
    let is_as_aligned = function.access(earlier)?.align >= function.access(store)?.align;
    (place == pointer && function.type_of(old) == function.type_of(value) && is_as_aligned).then_some(old)
}
