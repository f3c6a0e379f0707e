//! A `switch` with fewer cases, or none.

use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::terminator_of;
use sloyd_ir::{Block, Flags, Inst, Int, MdKind, Opcode, Predicate};
use sloyd_transform::{SwitchCases, new_unreachable, set_branch, set_terminator, set_weights};

use super::Graph;
use super::dead::is_unreachable;

/// Cases that go where the default does are not needed, and one case is a branch.
pub fn tidy(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let mut switch = SwitchCases::of(graph.function(), block)?;
    let (default, mut absorbed) = (switch.default, 0);
    let is_shorter = switch.retain(|case| {
        absorbed += if case.target == default { case.weight } else { 0 };
        case.target != default
    });
    switch.default_weight += absorbed;
    let first = switch.cases.first().copied();
    match first {
        Some(first)
            if is_unreachable(graph.function(), default)
                && switch.cases.iter().all(|case| case.target == first.target) =>
        {
            set_branch(graph, block, first.target);
        }
        Some(only) if switch.cases.len() == 1 => {
            let end = terminator_of(graph, block);
            graph.build_before(end);
            let test = graph.compare(Predicate::Eq, switch.value, only.constant);
            graph.set_name(test, "cond");
            let branch =
                set_terminator(graph, block, Opcode::Br, &[test.into(), only.target.into(), default.into()], block);
            set_weights(graph, branch, &[only.weight, switch.default_weight]);
        }
        _ => is_shorter.then(|| switch.write(graph, block, block))?,
    }
    Some(())
}

/// A switch on a choice between two constants is a branch.
pub fn on_select(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let function = graph.function();
    let select = SwitchCases::subject(function, block)?;
    let [condition, a, b] = function.operands_of(select, Opcode::Select)?;
    function.as_int(a).and(function.as_int(b))?;
    let (switch, weights) = (SwitchCases::of(function, block)?, function.attachment(select.as_inst()?, MdKind::PROF));
    let operands = [condition, switch.target(a.as_const()?).into(), switch.target(b.as_const()?).into()];
    let branch = set_terminator(graph, block, Opcode::Br, &operands, block);
    weights.into_iter().for_each(|weights| graph.set_attachment(branch, MdKind::PROF, weights));
    Some(())
}

/// A switch with two targets, of which one takes a run of numbers, is a comparison.
pub fn one_range(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (function, cx) = (graph.function(), graph.cx);
    let switch = SwitchCases::of(function, block).filter(|_| graph.options.range_to_compare)?;
    let has_default = !is_unreachable(function, switch.default);
    let first = switch.cases.first()?.target;
    let other =
        if has_default { switch.default } else { switch.cases.iter().find(|case| case.target != first)?.target };
    if switch.cases.iter().any(|case| case.target != first && (has_default || case.target != other)) {
        return None;
    }
    let run = |(inside, outside): (Block, Block)| {
        let mut numbers: Vec<Int> = switch
            .cases
            .iter()
            .filter(|case| case.target == inside)
            .filter_map(|case| cx.as_int(case.constant))
            .collect();
        numbers.sort_by(Int::cmp_unsigned);
        let is_run = !numbers.is_empty() && numbers.windows(2).all(|pair| pair[0].add_i64(1) == pair[1]);
        is_run.then(|| (inside, outside, numbers[0].clone(), Int::new(numbers[0].width(), numbers.len() as u64)))
    };
    let (inside, outside, low, count) = run((first, other)).or_else(|| run((other, first)))?;
    if count.is_zero() {
        set_branch(graph, block, inside);
        return Some(());
    }
    let end = terminator_of(graph, block);
    graph.build_before(end);
    let mut distance = switch.value;
    if !low.is_zero() {
        distance = graph.binary(Opcode::Add, Flags::empty(), distance, cx.int(low.neg())).into();
        graph.set_name_after(distance, switch.value, ".off");
    }
    let test = graph.compare(Predicate::Ult, distance, cx.int(count));
    graph.set_name(test, "switch");
    let weight = |is_inside: bool| {
        switch.cases.iter().filter(|case| (case.target == inside) == is_inside).map(|case| case.weight).sum::<u64>()
    };
    let branch = set_terminator(graph, block, Opcode::Br, &[test.into(), inside.into(), outside.into()], block);
    set_weights(graph, branch, &[weight(true), weight(false) + switch.default_weight]);
    Some(())
}

/// Cases that the value's bits rule out, and a default that the cases leave nothing for.
pub fn impossible_cases(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (facts, cx) = (graph.facts(), graph.cx);
    let mut switch = SwitchCases::of(facts.function, block)?;
    let (known, sign_bits) = (facts.known_bits(switch.value), facts.sign_bits(switch.value));
    let is_possible = |number: Int| known.admits(&number) && number.sign_bits() >= sign_bits;
    if !switch.retain(|case| cx.as_int(case.constant).is_none_or(is_possible)) {
        let values = 1_u64.checked_shl(known.mask().not().count_ones())?;
        if switch.cases.len() as u64 != values || is_unreachable(facts.function, switch.default) {
            return None;
        }
        (switch.default, switch.default_weight) = (new_unreachable(graph, switch.default, "default.unreachable"), 0);
    }
    switch.write(graph, block, block);
    Some(())
}

/// A phi that takes a case's own number from it takes the switch's value instead, so that such cases can be joined.
pub fn forward_value(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let switch = graph.options.forward_switch.then(|| SwitchCases::of(graph.function(), block))??;
    let mut slots = Vec::new();
    for case in switch.cases.iter().filter(|case| graph.single_predecessor(case.target).is_some()) {
        let Some(join) = sloyd_analysis::cfg::unconditional_successor(graph, case.target)
            .filter(|_| graph.first_inst(case.target) == graph.last_inst(case.target))
        else {
            continue;
        };
        let forwards = |&phi: &Inst| graph.incoming_from(phi, case.target) == Some(case.constant.into());
        slots.extend(
            graph.phis(join).filter(forwards).filter_map(|phi| Some((phi, graph.entry_for(phi, case.target)?))),
        );
    }
    slots.sort_unstable();
    let joined: Vec<_> = slots.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1).flatten().collect();
    joined.iter().for_each(|&&(phi, index)| graph.set_operand(phi, index, switch.value));
    (!joined.is_empty()).then_some(())
}
