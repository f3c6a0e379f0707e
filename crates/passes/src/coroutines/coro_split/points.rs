//! Puts the points at which a coroutine is left and entered into one form, whatever the optimizer has made of them.

use rustc_hash::FxHashMap;
use sloyd_analysis::cfg::{inner_insts, phi_translate, terminator_of};
use sloyd_analysis::{Effects, fold_with, successor_for};
use sloyd_ir::{
    Block, Const, Detail, DomTree, Editor, Flags, Function, Inst, Intrinsic, Opcode, Position, Type, Value,
};
use sloyd_transform::{
    Simplify, may_duplicate, may_thread, remove_trivial_phis, remove_unreachable, speculate, split_block,
    split_predecessors, thread_edge,
};

use crate::coroutines::shape::{Coroutine, has_flag};
use crate::coroutines::{abi, calls_of};

/// How many branches on the result of a suspend are threaded.
const MAX_THREADED: usize = 4;

/// A suspend, which a switch over three blocks follows. No other edge leads to them.
pub struct Suspend {
    pub save: Inst,
    pub call: Inst,
    pub is_final: bool,
    pub suspended: Block,
    pub resumed: Block,
    pub destroyed: Block,
}

pub struct Points {
    pub suspends: Vec<Suspend>,
    /// The calls that resume another coroutine in this one's place. Each is the last of its block.
    pub transfers: Vec<Inst>,
    /// The calls of `llvm.coro.end` at which a part returns. Each is the last of its block.
    pub ends: Vec<Inst>,
}

impl Points {
    pub fn isolate(editor: &mut Editor<'_>, coroutine: Coroutine, simplify: &dyn Simplify) -> Self {
        for frame in calls_of(editor.function(), Intrinsic::CoroFrame) {
            editor.replace(frame, coroutine.begin);
        }
        let calls = calls_of(editor.function(), Intrinsic::CoroSuspend);
        let mut suspends: Vec<Suspend> = calls.into_iter().map(|call| fork(editor, call)).collect();
        for suspend in &suspends {
            for outcome in [suspend.suspended, suspend.resumed, suspend.destroyed] {
                thread_outcome(editor, simplify, outcome);
            }
        }
        remove_unreachable(editor);
        suspends.retain(|suspend| !editor.is_erased(suspend.call));
        give_invokes_own_targets(editor);
        let dominators = DomTree::new(editor);
        for suspend in &suspends {
            hoist_above_save(editor, &dominators, suspend);
        }

        let transfers = lower_awaits(editor);
        let mut ends = calls_of(editor.function(), Intrinsic::CoroEnd);
        ends.retain(|&end| !has_flag(editor.function(), end));
        for &last in transfers.iter().chain(&ends) {
            split_block(editor, editor.next(last).expect("a call is not last"));
        }
        Self { suspends, transfers, ends }
    }
}

/// Gives each outcome of a suspend a block, after which a phi stands for the result.
fn fork(editor: &mut Editor<'_>, call: Inst) -> Suspend {
    let cx = editor.cx;
    let save = editor.operand(call, 0).as_inst().unwrap_or_else(|| {
        editor.build_before(call);
        editor.call_intrinsic(Intrinsic::CoroSave, Type::TOKEN, &[cx.zero(Type::PTR).into()])
    });
    let (block, location) = (editor.block_of(call), editor.location(call));
    let rest = split_block(editor, editor.next(call).expect("a call is not last"));
    let [destroyed, resumed, suspended] = ["destroyed", "resumed", "suspended"].map(|name| {
        let outcome = editor.add_block();
        editor.move_block_after(outcome, block);
        editor.set_name(outcome, name);
        editor.build_at(Position::End(outcome), location);
        editor.branch(rest);
        outcome
    });
    let number = |number: i64| Value::from(cx.int_of(Type::I8, number));
    editor.build_at(Position::Start(rest), location);
    let result = editor.phi(Type::I8, &[(number(-1), suspended), (number(0), resumed), (number(1), destroyed)]);
    editor.replace_uses(call, result);
    editor.erase(terminator_of(editor, block));
    editor.build_at(Position::End(block), location);
    let operands = [call.into(), suspended.into(), number(0), resumed.into(), number(1), destroyed.into()];
    editor.emit(Opcode::Switch, Type::VOID, &operands, Flags::empty(), Detail::None);
    Suspend { save, call, is_final: has_flag(editor.function(), call), suspended, resumed, destroyed }
}

/// Leads an outcome past the branches that tell it from the others, so that no path mixes the three.
fn thread_outcome(editor: &mut Editor<'_>, simplify: &dyn Simplify, outcome: Block) {
    let mut from = outcome;
    for _ in 0..MAX_THREADED {
        let block = editor.successors(from).next().expect("it only branches");
        let Some(target) = decided_successor(editor.function(), from, block) else { return };
        from = thread_edge(editor, simplify, from, block, target);
    }
}

/// Where a block that only computes its branch goes when it is entered from `from`.
fn decided_successor(function: Function<'_>, from: Block, block: Block) -> Option<Block> {
    let end = terminator_of(&function, block);
    let is_choice = matches!(function[end].opcode, Opcode::Br | Opcode::Switch) && function.operands(end).len() > 1;
    if !is_choice || !may_thread(&function, from, block) {
        return None;
    }
    let mut known: FxHashMap<Value, Const> = FxHashMap::default();
    let constant = |known: &FxHashMap<Value, Const>, value: Value| {
        phi_translate(&function, value, from, block).as_const().or_else(|| known.get(&value).copied())
    };
    for inst in inner_insts(&function, block) {
        if !may_duplicate(function, inst) || function.call(inst).is_some() && function.has_side_effects(inst) {
            return None;
        }
        if let Some(folded) = fold_with(function, inst, |operand| constant(&known, operand)) {
            known.insert(inst.into(), folded);
        }
    }
    successor_for(function, end, constant(&known, function.operand(end, 0))?).filter(|&target| target != block)
}

/// The result of an `invoke` is spilled where it first exists.
fn give_invokes_own_targets(editor: &mut Editor<'_>) {
    for block in editor.blocks().collect::<Vec<Block>>() {
        let end = terminator_of(editor, block);
        let first_target = editor.successors(block).next();
        if editor[end].opcode == Opcode::Invoke
            && let Some(normal) = first_target
            && editor.single_predecessor(normal).is_none()
            && (editor[end].ty != Type::VOID || editor.function().intrinsic(end).is_some())
        {
            split_predecessors(editor, normal, &[block], ".invoked");
        }
    }
}

/// After its save, a coroutine may be running again on another thread. A value that is defined there would be spilled
/// too late.
fn hoist_above_save(editor: &mut Editor<'_>, dominators: &DomTree, suspend: &Suspend) {
    let first = editor.block_of(suspend.save);
    let upward = std::iter::successors(Some(editor.block_of(suspend.call)), |&block| dominators.idom(block));
    let blocks: Vec<Block> = upward.take_while(|&block| block != first && dominators.dominates(first, block)).collect();
    let mut insts: Vec<Inst> = std::iter::successors(Some(suspend.save), |&inst| editor.next(inst)).collect();
    for &block in blocks.iter().rev() {
        remove_trivial_phis(editor, block);
        insts.extend(editor.insts(block));
    }
    for inst in insts {
        let is_ready = |&operand: &Value| dominators.value_dominates(editor, operand, suspend.save);
        if editor.function().is_speculatable(inst) && editor.operands(inst).iter().all(is_ready) {
            speculate(editor, inst, suspend.save);
        }
    }
}

/// Calls the wrappers of `await_suspend`, which may be inlined from now on. Gives the symmetric transfers.
fn lower_awaits(editor: &mut Editor<'_>) -> Vec<Inst> {
    const WRAPPER: usize = 2;
    let cx = editor.cx;
    let mut transfers = Vec::new();
    for call in editor.all_insts().collect::<Vec<Inst>>() {
        let result = match editor.function().intrinsic(call) {
            Some(Intrinsic::CoroAwaitSuspendVoid | Intrinsic::CoroAwaitSuspendBool) => editor[call].ty,
            Some(Intrinsic::CoroAwaitSuspendHandle) => Type::PTR,
            _ => continue,
        };
        let mut operands = editor.operands(call).to_vec();
        let wrapper = operands.remove(WRAPPER);
        *operands.last_mut().expect("a callee") = wrapper;
        editor.set_operands(call, &operands);
        let header = wrapper.as_const().and_then(|wrapper| cx.global(cx.as_global(wrapper)?).as_function());
        editor.update_call(call, |info| {
            info.function_type = cx.function_type(result, &[Type::PTR; 2], false);
            info.convention = header.map_or(info.convention, |header| header.convention);
            info.attrs.set_param(WRAPPER, sloyd_ir::AttrSet::EMPTY);
        });
        if result == Type::PTR {
            editor.set_type(call, result);
            editor.build_at(after_definition(editor.function(), call), editor.location(call));
            transfers.push(abi::resume(editor, call.into()));
        }
    }
    transfers
}

/// The first place at which an instruction's result can be used.
pub fn after_definition(function: Function<'_>, inst: Inst) -> Position {
    let block = match function[inst].opcode {
        Opcode::Phi => function.block_of(inst),
        Opcode::Invoke => function.successors(function.block_of(inst)).next().expect("a normal target"),
        _ => return Position::After(inst),
    };
    Position::Before(function.first_insertion_point(block).expect("there are no funclets"))
}
