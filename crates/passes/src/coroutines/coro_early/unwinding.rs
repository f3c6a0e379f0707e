//! An exception that leaves a coroutine leaves it done, to be destroyed later. The front end shows no edge for that, so
//! an optimizer would take what only the destruction reads, such as the copies of parameters, to be dead on that path.
//!
//! So an unwinding `llvm.coro.end` becomes what it is: one more final suspend, whose suspend path goes on unwinding. Its
//! destroy path joins that of the final suspend where the other suspends do, after the final awaiter, which was never
//! made. If there is no such place, the `llvm.coro.end` stays.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::cfg::{phi_translate, terminator_of};
use sloyd_analysis::successor_for;
use sloyd_ir::{Block, Const, Detail, DomTree, Editor, Flags, Function, Inst, Intrinsic, Opcode, Type, Value};
use sloyd_transform::{add_phi_entries, split_block};

use super::forbid_duplication;
use crate::coroutines::calls_of;
use crate::coroutines::shape::{Coroutine, has_flag};

/// Where the destroy paths of the suspends meet.
struct Join {
    block: Block,
    /// The block before it on the path of the final suspend.
    from: Block,
    /// What its phis are on that path.
    phis: FxHashMap<Value, Value>,
    /// What else is defined before it and used from there on.
    inputs: Vec<Value>,
}

pub fn make_final_suspends(editor: &mut Editor<'_>, coroutine: Coroutine) {
    let function = editor.function();
    let mut ends = calls_of(function, Intrinsic::CoroEnd);
    ends.retain(|&end| has_flag(function, end));
    if ends.is_empty() {
        return;
    }
    let dominators = DomTree::new(function.body);
    let Some(join) = find_join(function, &dominators) else { return };
    ends.retain(|&end| {
        let mut inputs = join.inputs.iter().copied().chain([coroutine.begin.into()]);
        inputs.all(|input| dominators.value_dominates(function.body, input, end))
    });

    let cx = editor.cx;
    for end in ends {
        let block = editor.block_of(end);
        let rest = split_block(editor, end);
        editor.set_name(rest, "unwind.rest");
        let branch = terminator_of(editor, block);
        editor.build_before(branch);
        let none = cx.zero(Type::TOKEN).into();
        let suspend = editor.call_intrinsic(Intrinsic::CoroSuspend, Type::I8, &[none, Const::TRUE.into()]);
        forbid_duplication(editor, suspend);
        let operands = [suspend.into(), rest.into(), cx.int_of(Type::I8, 1).into(), join.block.into()];
        editor.emit(Opcode::Switch, Type::VOID, &operands, Flags::empty(), Detail::None);
        editor.erase(branch);
        editor.erase(end);
        add_phi_entries(editor, block, join.block, join.from, |value| *join.phis.get(&value).unwrap_or(&value));
    }
}

fn find_join(function: Function<'_>, dominators: &DomTree) -> Option<Join> {
    let suspends = calls_of(function, Intrinsic::CoroSuspend);
    let (finals, others): (Vec<Inst>, Vec<Inst>) = suspends.iter().partition(|&&suspend| has_flag(function, suspend));
    let (&[last], Some(&first)) = (&finals[..], others.first()) else { return None };
    let shared: FxHashSet<Block> = destroy_path(function, first).0.into_iter().collect();
    let (path, phis) = destroy_path(function, last);
    let position = path.iter().position(|block| shared.contains(block)).filter(|&position| position > 0)?;
    let (from, block) = (path[position - 1], path[position]);

    let mut region = vec![block];
    let mut is_inside = FxHashSet::from_iter([block]);
    let mut done = 0;
    while let Some(&current) = region.get(done) {
        done += 1;
        region.extend(function.successors(current).filter(|&next| is_inside.insert(next)));
    }
    let mut inputs: Vec<Value> = function.phis(block).map(|phi| phis[&phi.into()]).collect();
    let mut frees = false;
    for inst in region.iter().flat_map(|&block| function.body.insts(block)) {
        frees |= function.intrinsic(inst) == Some(Intrinsic::CoroFree);
        for index in 0..function.operands(inst).len() {
            let slot = function.operand_use(inst, index);
            let Some(definition) = function.used_value(slot).as_inst() else { continue };
            if is_inside.contains(&function.use_block(slot)) && !is_inside.contains(&function.block_of(definition)) {
                inputs.push(definition.into());
            }
        }
    }
    let is_in_cycle = function.predecessors(block).any(|earlier| is_inside.contains(&earlier));
    (frees && !is_in_cycle && dominators.is_reachable(block)).then_some(Join { block, from, phis, inputs })
}

/// The block of a suspend and those that are bound to follow if it is destroyed there, and what their phis then are.
fn destroy_path(function: Function<'_>, suspend: Inst) -> (Vec<Block>, FxHashMap<Value, Value>) {
    let mut known = FxHashMap::from_iter([(suspend.into(), function.cx.int_of(Type::I8, 1).into())]);
    let resolve = |known: &FxHashMap<Value, Value>, value: Value| *known.get(&value).unwrap_or(&value);
    let mut block = function.block_of(suspend);
    let mut path = vec![block];
    loop {
        let end = terminator_of(&function, block);
        let next = match (function[end].opcode, function.operands(end)) {
            (Opcode::Br, [target]) | (Opcode::Invoke, [.., target, _, _]) => target.as_block(),
            (Opcode::Br | Opcode::Switch, &[condition, ..]) => {
                resolve(&known, condition).as_const().and_then(|condition| successor_for(function, end, condition))
            }
            _ => None,
        };
        let Some(next) = next.filter(|next| !path.contains(next)) else { return (path, known) };
        let incoming = |phi: Inst| (phi.into(), resolve(&known, phi_translate(&function, phi.into(), block, next)));
        let phis: Vec<(Value, Value)> = function.phis(next).map(incoming).collect();
        known.extend(phis);
        path.push(next);
        block = next;
    }
}
