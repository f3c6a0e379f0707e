//! A conditional branch together with the branches that lead to it.

use sloyd_analysis::cfg::{
    Blocks, Insts, conditional_branch, distinct, inner_insts, phi_translate, phis_agree, terminator_of,
};
use sloyd_analysis::{Inspect, branch_weights};
use sloyd_ir::{Block, Const, Detail, Flags, Function, Inst, Opcode, Position, Value};
use sloyd_target::cost;
use sloyd_transform::{
    ValueMap, add_phi_entries, drop_ub_implying_metadata, may_duplicate, may_speculate, may_thread, set_branch,
    set_terminator, set_weights, thread_edge,
};

use super::Graph;
use super::selects::{is_predictable, select_like};

/// The branch just above has decided this one.
pub fn implied(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let ((condition, targets), above) = (conditional_branch(graph, block)?, graph.single_predecessor(block)?);
    let (premise, ways) = conditional_branch(graph, above)?;
    let outcome = graph.facts().implies(premise, ways[0] == block, condition)?;
    set_branch(graph, block, targets[usize::from(!outcome)]);
    Some(())
}

/// A short block whose branch is decided by the way in is copied for that way.
pub fn known_on_entry(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    const MAX_SIZE: usize = 10;
    let (function, (condition, targets)) = (graph.function(), conditional_branch(graph, block)?);
    let is_own = condition.as_inst().is_some_and(|test| function.block_of(test) == block);
    if is_own && (function.opcode(condition) != Some(Opcode::Phi) || !function.has_one_use(condition)) {
        return None;
    }
    let outcome = |from: Block| match conditional_branch(&function, from) {
        _ if is_own => function.as_int(phi_translate(&function, condition, from, block)).map(|known| known.is_one()),
        Some((tested, ways)) if tested == condition && ways[0] != ways[1] => Some(ways[0] == block),
        _ => None,
    };
    let (from, target) = function.predecessors(block).find_map(|from| {
        let target = targets[usize::from(!outcome(from)?)];
        (target != block && may_thread(&function, from, block)).then_some((from, target))
    })?;
    let stays_inside = |inst: Inst| {
        may_duplicate(function, inst)
            && function.users(inst).all(|user| function.block_of(user) == block && function[user].opcode != Opcode::Phi)
    };
    // Going round the header of a loop would give the loop a second way in.
    if graph.is_header(block) && graph.predecessors(block).count() > 2
        || inner_insts(&function, block).nth(MAX_SIZE).is_some()
        || !function.insts(block).all(stays_inside)
    {
        return None;
    }
    let settings = graph.settings;
    thread_edge(graph, settings, from, block, target);
    Some(())
}

/// `a || b` or `a && b`, in which `b` may be poison where `a` decides.
fn join(graph: &mut Graph<'_, '_>, opcode: Opcode, a: Value, b: Value) -> Inst {
    let joined = match opcode {
        _ if graph.facts().poison_implies(b, a) => graph.binary(opcode, Flags::empty(), a, b),
        Opcode::Or => graph.select(a, Const::TRUE, b),
        _ => graph.select(a, b, Const::FALSE),
    };
    graph.set_name(joined, "or.cond");
    joined
}

/// The opposite of the condition of a branch that is about to be replaced.
fn opposite(graph: &mut Graph<'_, '_>, condition: Value) -> Value {
    match condition
        .as_inst()
        .filter(|&test| graph.has_one_use(test))
        .and_then(|test| Some((test, graph.predicate(test)?)))
    {
        Some((test, predicate)) => {
            graph.set_detail(test, Detail::Compare(predicate.inverse()));
            condition
        }
        None => graph.binary(Opcode::Xor, Flags::empty(), condition, Const::TRUE).into(),
    }
}

/// The edge of a predecessor's branch and that of the block's own which go to the same place.
fn shared_edges(function: Function<'_>, above: Block, block: Block) -> Option<(usize, usize)> {
    let ((_, ways), (_, targets)) = (conditional_branch(&function, above)?, conditional_branch(&function, block)?);
    let outer = usize::from(ways[0] == block);
    let inner = targets.iter().position(|&target| target == ways[outer] && target != block)?;
    (!is_predictable(function, terminator_of(&function, above), outer)).then_some((outer, inner))
}

/// The weights of the edges of the joined branch, the shared one first.
fn joined_weights(
    function: Function<'_>,
    [above, block]: [Block; 2],
    (outer, inner): (usize, usize),
) -> Option<[u64; 2]> {
    let [first, second] = [above, block].map(|block| branch_weights(function, terminator_of(&function, block)));
    (first.is_some() || second.is_some()).then_some(())?;
    let [first, second] = [first, second].map(|weights| weights.map_or([1, 1], |weights| [weights[0], weights[1]]));
    let shared = first[outer].saturating_mul(second[0] + second[1]).saturating_add(first[1 - outer] * second[inner]);
    Some([shared, first[1 - outer] * second[1 - inner]])
}

/// `if (a) goto x; if (b) goto x;` becomes `if (a || b) goto x;`, where `b` is cheap.
pub fn common_target(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    const MAX_FREE: usize = 8;
    let (function, (condition, targets)) =
        (graph.function(), conditional_branch(graph, block).filter(|_| graph.options.speculate)?);
    let test = condition.as_inst().filter(|&test| function.block_of(test) == block && function.has_one_use(test))?;
    let opcode = function[test].opcode;
    if !(opcode.is_compare() || opcode.is_binary() || matches!(opcode, Opcode::Select | Opcode::Trunc))
        || targets.contains(&block)
    {
        return None;
    }
    let can_join = |&above: &Block| {
        shared_edges(function, above, block)
            .is_some_and(|(_, inner)| phis_agree(&function, targets[inner], above, block))
    };
    let sources: Blocks = function.predecessors(block).filter(can_join).collect();
    let above = *sources.first()?;
    let insts: Insts =
        function.insts(block).take_while(|&inst| !function[inst].opcode.is_terminator()).take(MAX_FREE).collect();
    let is_movable = |&inst: &Inst| {
        may_speculate(function, inst) && function.uses(inst).all(|slot| function.use_block(slot) == block)
    };
    let extra = insts.iter().filter(|&&inst| inst != test && cost(function, inst) > 0).count();
    if insts.len() == MAX_FREE || !insts.iter().all(is_movable) || extra * sources.len() > graph.options.bonus as usize
    {
        return None;
    }
    let (outer, inner) = shared_edges(function, above, block)?;
    let (weights, branch, mut copies) =
        (joined_weights(function, [above, block], (outer, inner)), terminator_of(graph, above), ValueMap::default());
    let mut first = graph.operand(branch, 0);
    graph.build_before(branch);
    if outer != inner {
        first = opposite(graph, first);
    }
    for inst in insts {
        let copy = graph.duplicate(inst, Position::Before(branch));
        copies.adapt(graph, copy);
        copies.set(inst, copy);
        drop_ub_implying_metadata(graph, copy);
        graph.take_name(copy, inst);
    }
    let joined = join(graph, [Opcode::Or, Opcode::And][inner], first, copies.get(condition));
    // The edge to the other target is new, so its phis get what the block gave them, in terms of the copies.
    add_phi_entries(graph, above, targets[1 - inner], block, |value| copies.get(value));
    [joined.into(), targets[0].into(), targets[1].into()]
        .into_iter()
        .enumerate()
        .for_each(|(index, operand): (usize, Value)| graph.set_operand(branch, index, operand));
    weights.into_iter().for_each(|weights| set_weights(graph, branch, &[weights[inner], weights[1 - inner]]));
    Some(())
}

/// A block that holds only a branch joins a predecessor that shares a target with it.
pub fn join_empty(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    const MAX_PHIS: usize = 3;
    let (function, (condition, targets)) = (graph.function(), conditional_branch(graph, block)?);
    if function.first_inst(block) != function.last_inst(block) || targets.contains(&block) {
        return None;
    }
    let (above, (outer, inner)) = distinct(function.predecessors(block))
        .into_iter()
        .find_map(|above| Some((above, shared_edges(function, above, block)?)))?;
    let (shared, branch) = (targets[inner], terminator_of(graph, above));
    let phis: Insts = function.phis(shared).take(MAX_PHIS + 1).collect();
    if phis.len() > MAX_PHIS {
        return None;
    }
    let weights = joined_weights(function, [above, block], (outer, inner));
    for phi in phis {
        let [direct, through] =
            [above, block].map(|from| graph.incoming_from(phi, from).expect("an entry for each edge"));
        let flags = graph[phi].flags;
        let value = select_like(graph, branch, if outer == 0 { [direct, through] } else { [through, direct] }, flags);
        let index = graph.entry_for(phi, above).expect("an entry for each edge");
        graph.set_operand(phi, index, value);
    }
    graph.build_before(branch);
    let [first, second] = [(graph.operand(branch, 0), outer), (condition, inner)].map(|(condition, edge)| {
        if edge == 0 { condition } else { graph.binary(Opcode::Xor, Flags::empty(), condition, Const::TRUE).into() }
    });
    let joined = join(graph, Opcode::Or, first, second);
    graph.set_name(joined, "brmerge");
    let branch =
        set_terminator(graph, above, Opcode::Br, &[joined.into(), shared.into(), targets[1 - inner].into()], block);
    weights.into_iter().for_each(|weights| set_weights(graph, branch, &weights));
    Some(())
}
