//! Several tests of one value against constants become one `switch`.

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{
    conditional_branch, distinct, inner_insts, phis_agree, terminator_of, unconditional_successor, unique_predecessor,
};
use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Block, Const, Flags, Function, Int, Opcode, Predicate, Value};
use sloyd_transform::{Case, SwitchCases, add_phi_entries, set_branch, set_terminator, split_block};

use super::Graph;

/// The only block before this one has tested the same value.
pub fn decided_above(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let function = graph.function();
    let value = SwitchCases::subject(function, block)?;
    let above =
        unique_predecessor(&function, block).filter(|&above| SwitchCases::subject(function, above) == Some(value))?;
    let (outer, mut inner) = (SwitchCases::of(function, above)?, SwitchCases::of(function, block)?);
    if outer.default == block {
        let gone: FxHashSet<Const> =
            outer.cases.iter().filter(|case| case.target != block).map(|case| case.constant).collect();
        return inner.retain(|case| !gone.contains(&case.constant)).then(|| inner.write(graph, block, block));
    }
    let mut targets = outer.cases.iter().filter(|case| case.target == block).map(|case| inner.target(case.constant));
    let target = targets.next().filter(|&first| targets.all(|other| other == first))?;
    set_branch(graph, block, target);
    Some(())
}

/// A block that does nothing but test a value again adds its cases to the test before it.
pub fn into_predecessors(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    /// Each predecessor gets its own copy of the cases.
    const MAX_EDGES: usize = 128;
    const FREE_OPERANDS: usize = 1 << 20;
    let (function, end) = (graph.function(), terminator_of(graph, block));
    let value = SwitchCases::subject(function, block)?;
    if !function
        .insts(block)
        .all(|inst| inst == end || function[end].opcode == Opcode::Br && function.operand(end, 0) == inst)
    {
        return None;
    }
    let is_mergeable = |&above: &Block| {
        above != block
            && SwitchCases::subject(function, above) == Some(value)
            && distinct(function.successors(block)).iter().all(|&target| {
                target != block
                    && (function.phis(target).next().is_none()
                        || function.successors(above).all(|other| other != target)
                        || phis_agree(&function, target, above, block))
            })
    };
    let above = function.predecessors(block).find(is_mergeable)?;
    let [held, added] = [above, block].map(|block| function.operands(terminator_of(&function, block)).len());
    // Each merge writes the whole switch again, so a very long chain is merged in pieces of like size.
    if graph.operands_rewritten > FREE_OPERANDS && held > 4 * added {
        return None;
    }
    let (mut outer, inner, sources) = (
        SwitchCases::of(function, above)?,
        SwitchCases::of(function, block)?,
        distinct(function.predecessors(block)).len(),
    );
    if sources > 1 && sources * inner.cases.len() > MAX_EDGES {
        return None;
    }
    if outer.default == block {
        // What reached the block is shared out as the block shared it.
        let (passed, total) =
            (outer.default_weight, inner.default_weight + inner.cases.iter().map(|case| case.weight).sum::<u64>());
        let share =
            |weight: u64| (passed * weight).checked_div(total).unwrap_or(passed / (inner.cases.len() as u64 + 1));
        outer.retain(|case| case.target != block);
        let handled: FxHashSet<Const> = outer.cases.iter().map(|case| case.constant).collect();
        let added = inner.cases.iter().filter(|case| !handled.contains(&case.constant) && case.target != inner.default);
        outer.cases.extend(added.map(|&case| Case { weight: share(case.weight), ..case }));
        (outer.default, outer.default_weight) = (inner.default, share(inner.default_weight));
    } else {
        outer
            .cases
            .iter_mut()
            .filter(|case| case.target == block)
            .for_each(|case| case.target = inner.target(case.constant));
    }
    outer.write(graph, above, block);
    graph.operands_rewritten += held;
    Some(())
}

/// The values of one integer for which a chain of `||` is true, or a chain of `&&` is false.
#[derive(Default)]
struct Chain {
    value: Option<Value>,
    members: Vec<Int>,
    tests: usize,
    /// The one test that is of something else.
    other: Option<Value>,
}

impl Chain {
    fn of(function: Function<'_>, condition: Value, opcode: Opcode) -> Option<Self> {
        const MAX_TESTS: usize = 256;
        let (mut chain, mut pending) = (Self::default(), vec![condition]);
        while let Some(test) = pending.pop() {
            match function.as_logical(test).filter(|&(join, ..)| join == opcode) {
                _ if chain.tests + pending.len() > MAX_TESTS => return None,
                Some((_, left, right)) => pending.extend([right, left]),
                None if chain.add(function, test, opcode == Opcode::Or).is_some() => chain.tests += 1,
                None if chain.other.replace(test).is_none() => {}
                None => return None,
            }
        }
        chain.members.sort_by(|a, b| b.cmp_unsigned(a));
        chain.members.dedup();
        Some(chain)
    }

    fn add(&mut self, function: Function<'_>, test: Value, outcome: bool) -> Option<()> {
        const MAX_RANGE: u64 = 8;
        let (predicate, subject, bound) = function.as_icmp(test)?;
        let range = Range::satisfying(if outcome { predicate } else { predicate.inverse() }, &function.as_int(bound)?)?;
        let (subject, range) = match function.with_constant(subject, Opcode::Add).filter(|_| !predicate.is_equality()) {
            Some((base, offset)) => (base, range.offset(&offset.neg())),
            None => (subject, range),
        };
        let last = range
            .span()
            .to_u64()
            .filter(|&span| span < MAX_RANGE && self.value.is_none_or(|value| value == subject))?;
        self.value = Some(subject);
        self.members.extend((0..=last).map(|step| range.first().add_i64(step as i64)));
        Some(())
    }
}

/// `x == 1 || x == 4 || x == 9`.
pub fn chain_of_tests(graph: &mut Graph<'_, '_>, mut block: Block) -> Option<()> {
    let (function, (condition, targets)) = (graph.function(), conditional_branch(graph, block)?);
    let (opcode, ..) = function.as_logical(condition)?;
    let chain = Chain::of(function, condition, opcode).filter(|chain| chain.tests > 1 && chain.members.len() > 1)?;
    let (value, edge) = (chain.value?, usize::from(opcode == Opcode::And));
    let (hit, default) = (targets[edge], targets[1 - edge]);
    if let Some(mut other) = chain.other {
        // A branch on poison is undefined, and the other tests may have hidden this one.
        let end = terminator_of(graph, block);
        if !graph.facts().is_well_defined(other) {
            graph.build_before(end);
            other = graph.unary(Opcode::Freeze, Flags::empty(), other).into();
        }
        let rest = split_block(graph, end);
        graph.set_name(rest, "switch.early.test");
        let ways: [Value; 2] = if edge == 0 { [hit.into(), rest.into()] } else { [rest.into(), hit.into()] };
        set_terminator(graph, block, Opcode::Br, &[other, ways[0], ways[1]], rest);
        block = rest;
    }
    let cases = chain
        .members
        .into_iter()
        .map(|member| Case { constant: graph.cx.int(member), target: hit, weight: 0 })
        .collect();
    let mut switch = SwitchCases { value, default, default_weight: 0, cases };
    // The other test may have hidden this one too, and have been poison itself only where it did not.
    if chain.other.is_some_and(|other| !graph.facts().is_well_defined(other)) && !graph.facts().is_well_defined(value) {
        let end = terminator_of(graph, block);
        graph.build_before(end);
        switch.value = graph.unary(Opcode::Freeze, Flags::empty(), value).into();
    }
    switch.write(graph, block, block);
    Some(())
}

/// A block after a switch that only compares its value with a constant, for a phi.
pub fn test_after_switch(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (function, join) = (graph.function(), unconditional_successor(graph, block)?);
    let test = function
        .first_inst(block)
        .filter(|&test| function.has_one_use(test) && inner_insts(&function, block).eq([test]))?;
    let (predicate, value, constant) = function
        .as_icmp(test.into())
        .filter(|&(predicate, _, constant)| predicate.is_equality() && function.as_int(constant).is_some())?;
    let above = function
        .single_predecessor(block)
        .filter(|&above| function[terminator_of(&function, above)].opcode == Opcode::Switch)?;
    let (mut switch, constant) =
        (SwitchCases::of(function, above).filter(|switch| switch.value == value)?, constant.as_const()?);
    let outcome = |is_equal: bool| Value::from(Const::bool(is_equal == (predicate == Predicate::Eq)));
    if switch.default != block || switch.target(constant) != block {
        graph.replace(test, outcome(switch.target(constant) == block));
        return Some(());
    }
    function
        .users(test)
        .all(|user| function[user].opcode == Opcode::Phi && function.block_of(user) == join)
        .then_some(())?;
    let edge = graph.add_block();
    let previous = graph.previous_block(block)?;
    graph.move_block_after(edge, previous);
    graph.set_name(edge, "switch.edge");
    let location = graph.location(terminator_of(graph, above));
    graph.build_at(sloyd_ir::Position::End(edge), location);
    graph.branch(join);
    add_phi_entries(graph, edge, join, block, |value| if value == test { outcome(true) } else { value });
    graph.replace(test, outcome(false));
    switch.default_weight = switch.default_weight.div_ceil(2);
    switch.cases.push(Case { constant, target: edge, weight: switch.default_weight });
    switch.write(graph, above, above);
    Some(())
}
