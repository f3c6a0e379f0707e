//! Blocks and phis that add nothing.

use sloyd_analysis::cfg::{
    Blocks, Insts, distinct, inner_insts, phi_translate, phis_agree, terminator_of, unconditional_successor,
};
use sloyd_ir::{
    Block, ConstKind, Detail, Editor, Flags, Inst, Intrinsic, Md, MdKind, Opcode, Position, TailKind, Type, Value,
};
use sloyd_transform::{
    each_phi, merge_into_predecessor, redirect_edges, remove_phi_entries, remove_trivial_phis, set_branch,
    set_terminator,
};

use super::Graph;

pub fn fold_terminator(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    sloyd_transform::fold_terminator(graph, block).then_some(())
}

pub fn merge(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    merge_into_predecessor(graph, block).map(drop)
}

/// Phis that take one value, or the same as an earlier phi.
pub fn redundant_phis(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    /// Comparing all pairs is quadratic.
    const MAX_PHIS: usize = 32;
    graph.phis(block).next()?;
    let version = graph.version();
    remove_trivial_phis(graph, block);
    each_phi(graph, block, |editor, phi| {
        let is_twin = |&other: &Inst| {
            editor.operands(other) == editor.operands(phi)
                && editor[other].flags == editor[phi].flags
                && editor.incoming(other).eq(editor.incoming(phi))
        };
        let twin = editor.phis(block).take_while(|&other| other != phi).take(MAX_PHIS).find(is_twin);
        twin.into_iter().for_each(|twin| editor.replace(phi, twin));
    });
    (graph.version() != version).then_some(())
}

/// The edges into a block that only branches on go straight to its target.
pub fn bypass(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (target, end) = (unconditional_successor(graph, block)?, terminator_of(graph, block));
    if graph.first_non_phi(block) != Some(end)
        || target == block
        || block == graph.entry()
        || graph.is_address_taken(block)
    {
        return None;
    }
    let sources: Blocks = graph.predecessors(block).collect();
    let shapes_loop = sources.len() > 1 && (graph.is_header(block) || graph.is_header(target));
    let only_feeds_target = |phi: Inst| {
        graph.uses(phi).all(|slot| {
            graph[graph.user(slot)].opcode == Opcode::Phi
                && graph.block_of(graph.user(slot)) == target
                && graph.use_block(slot) == block
        })
    };
    if graph.options.keep_loops && shapes_loop
        || !graph.phis(block).all(only_feeds_target)
        || sources.iter().any(|&from| graph[terminator_of(graph, from)].opcode == Opcode::CallBr)
        || !graph.phis(target).all(|phi| agrees_with_direct_edges(graph, phi, block, &sources))
    {
        return None;
    }
    each_phi(graph, target, |editor, phi| {
        let index = editor.entry_for(phi, block).expect("an entry for each edge");
        let value = editor.operand(phi, index);
        editor.remove_incoming(phi, index);
        let entries: Vec<(Value, Block)> =
            match editor.as_op(value, Opcode::Phi).filter(|&inner| editor.block_of(inner) == block) {
                Some(inner) => editor.incoming(inner).collect(),
                None => sources.iter().map(|&from| (value, from)).collect(),
            };
        entries.into_iter().for_each(|(value, from)| editor.add_incoming(phi, value, from));
    });
    if let Some(hints) = graph.attachment(end, MdKind::LOOP) {
        for &from in &sources {
            let branch = terminator_of(graph, from);
            // Hints are about every loop that their branch closes.
            let closes_another =
                graph.successors(from).any(|other| other != block && other != target && graph.is_header(other));
            if graph.attachment(branch, MdKind::LOOP).is_none() && !closes_another {
                graph.set_attachment(branch, MdKind::LOOP, hints);
            }
        }
    }
    graph.replace_uses(block, target);
    if graph.name(target).is_empty() {
        graph.take_name(target, block);
    }
    graph.erase_block(block);
    Some(())
}

/// Whether each of `sources` that also leads to the phi directly gives it the same as through `block`.
fn agrees_with_direct_edges(graph: &Graph<'_, '_>, phi: Inst, block: Block, sources: &[Block]) -> bool {
    let through = graph.incoming_from(phi, block).expect("an entry for each edge");
    let agrees = |from: Block, value: Value| value == phi_translate(graph, through, from, block);
    sources.iter().all(|&from| graph.entry_for(phi, from).is_none_or(|index| agrees(from, graph.operand(phi, index))))
}

/// Of two blocks that hold only the same `landingpad` and go the same way, one is enough.
pub fn twin_pad(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let only_pad = |block: Block| {
        let first = graph.first_inst(block).filter(|&first| graph[first].opcode == Opcode::LandingPad)?;
        (graph.next(first) == graph.last_inst(block) && graph.is_unused(first)).then_some(first)
    };
    let (pad, target) = (only_pad(block)?, unconditional_successor(graph, block)?);
    let is_alike = |other: Inst| {
        (graph[other].ty, graph[other].flags, graph.operands(other))
            == (graph[pad].ty, graph[pad].flags, graph.operands(pad))
    };
    let is_twin = |&other: &Block| {
        other != block
            && unconditional_successor(graph, other).is_some()
            && only_pad(other).is_some_and(is_alike)
            && phis_agree(graph, target, block, other)
    };
    let twin = graph.predecessors(target).find(is_twin)?;
    for from in distinct(graph.predecessors(block)) {
        redirect_edges(graph, from, block, twin);
    }
    remove_phi_entries(graph, block, target);
    graph.erase_block(block);
    Some(())
}

/// An `indirectbr` needs each target once, and none if it can only go one way.
pub fn direct_jump(graph: &mut Graph<'_, '_>, block: Block) -> Option<()> {
    let (address, targets) = (graph.operand(terminator_of(graph, block), 0), distinct(graph.successors(block)));
    let named = address.as_const().and_then(|address| match graph.cx.const_kind(address) {
        ConstKind::BlockAddress(function, token) if function == graph.id => graph.block_for_token(token),
        _ => None,
    });
    let possible = |target: &Block| graph.is_address_taken(*target) && named.is_none_or(|named| named == *target);
    match targets.into_iter().filter(possible).collect::<Blocks>()[..] {
        [] => _ = set_terminator(graph, block, Opcode::Unreachable, &[], block),
        [only] => set_branch(graph, block, only),
        ref fewer if fewer.len() < graph.successors(block).count() => {
            let operands: Vec<Value> = [address].into_iter().chain(fewer.iter().map(|&target| target.into())).collect();
            set_terminator(graph, block, Opcode::IndirectBr, &operands, block);
        }
        _ => return None,
    }
    Some(())
}

/// All `ret`s become one, and so do all `resume`s, so that the paths to them can be joined.
pub fn merge_exits(editor: &mut Editor<'_>) {
    for opcode in [Opcode::Ret, Opcode::Resume] {
        let function = editor.function();
        let must_follow_call = |block: Block| {
            inner_insts(&function, block).filter_map(|inst| function.call(inst)).any(|call| {
                call.info.tail == TailKind::MustTail || call.intrinsic() == Some(Intrinsic::ExperimentalDeoptimize)
            })
        };
        let is_free = |&end: &Inst| {
            function[end].opcode == opcode
                && !function.operands(end).iter().any(|&value| function.cx.is_token_like(function.type_of(value)))
                && !must_follow_call(function.block_of(end))
        };
        let exits: Insts = function.blocks().map(|block| terminator_of(&function, block)).filter(is_free).collect();
        if exits.len() < 2 {
            continue;
        }
        let common = editor.add_block();
        let first = editor.block_of(exits[0]);
        editor.move_block_after(common, editor.previous_block(first).unwrap_or(first));
        editor.set_name(common, format!("common.{opcode}"));
        editor.build_at(Position::End(common), Md::NULL);
        let incoming: Option<Vec<_>> =
            exits.iter().map(|&end| Some((*editor.operands(end).first()?, editor.block_of(end)))).collect();
        let value = incoming.map(|incoming| Value::from(editor.phi(editor.type_of(incoming[0].0), &incoming)));
        value.into_iter().for_each(|phi| editor.set_name_after(phi, common, ".op"));
        let exit = editor.emit(opcode, Type::VOID, value.as_slice(), Flags::empty(), Detail::None);
        editor.set_location(exit, sloyd_transform::without_line(editor.cx, editor.location(exits[0])));
        for end in exits {
            editor.build_before(end);
            editor.branch(common);
            editor.erase(end);
        }
    }
}
