//! Demoting values from registers to stack slots of their own.

use rustc_hash::FxHashSet;
use sloyd_ir::{Align, Block, Detail, DomTree, Editor, Flags, Function, Inst, Opcode, Type, Value};
use sloyd_transform::{is_static_alloca, split_predecessors};

/// A static `alloca` that is aligned to no more than this has a fixed place in any frame.
const MAX_FIXED_ALIGN: Align = Align::from_log2(4);
/// So many calls are told apart. With more, a value counts as live across one wherever it is defined.
const MAX_CALLS: usize = 16;

/// Its accesses are volatile, so that nothing takes it back into a register.
pub fn demote(editor: &mut Editor<'_>, value: Value) -> Result<(), String> {
    let (cx, ty) = (editor.cx, editor.type_of(value));
    if editor.as_op(value, Opcode::CallBr).is_some() {
        return Err("an output of `asm goto` that lives across a `setjmp` or a computed `goto`".into());
    }
    let Some(align) = cx.abi_align(ty) else {
        return Err("a value that must stay in a register across a `setjmp` or a computed `goto`".into());
    };
    sloyd_transform::demote(editor, value, align.min(MAX_FIXED_ALIGN), Flags::VOLATILE);
    Ok(())
}

/// Control comes back from `setjmp` along no edge, so the allocator would give a spill slot that is needed only then to
/// another value. Whatever may be live across such a call, and has a wanted type, goes to a slot that is never shared.
pub fn across_second_returns(editor: &mut Editor<'_>, is_wanted: fn(Type) -> bool) -> Result<(), String> {
    let function = editor.function();
    let returns_twice = |&inst: &Inst| function.call(inst).is_some_and(|call| call.returns_twice());
    let calls: Vec<Inst> = function.all_insts().filter(returns_twice).collect();
    // What a phi takes from an `invoke` must be loaded after that, and not before it.
    for &call in &calls {
        if editor[call].opcode == Opcode::Invoke {
            let home = editor.block_of(call);
            let normal = editor.successors(home).next().expect("an invoke has two");
            split_predecessors(editor, normal, &[home], "");
        }
    }
    let function = editor.function();
    let dominators = DomTree::new(&function);
    let calling: FxHashSet<Block> = calls.iter().map(|&call| function.block_of(call)).collect();
    // `start` is the first instruction after a value's definition, unless that ends the block.
    let is_used_later = |value: Value, home: Block, start: Option<Inst>| {
        function.users(value).any(|user| {
            function.block_of(user) != home
                || function[user].opcode == Opcode::Phi
                || calling.contains(&home) && is_call_before(function, start, user)
        })
    };
    let entry = function.entry();
    let mut live: Vec<Value> = function.args().map(Value::from).collect();
    live.retain(|&arg| is_used_later(arg, entry, function.first_inst(entry)));
    for inst in function.all_insts() {
        let is_fixed = matches!(function[inst].detail, Detail::Alloca(_, align) if align <= MAX_FIXED_ALIGN);
        let is_before = |&call: &Inst| call != inst && dominators.value_dominates(&function, inst.into(), call);
        if !(is_fixed && is_static_alloca(function, inst))
            && is_used_later(inst.into(), function.block_of(inst), function.next(inst))
            && (calls.len() > MAX_CALLS || calls.iter().any(is_before))
        {
            live.push(inst.into());
        }
    }
    live.retain(|&value| is_wanted(function.type_of(value)));
    live.into_iter().try_for_each(|value| demote(editor, value))
}

/// False only if `last` comes soon after `start` in its block, and nothing up to it returns twice.
fn is_call_before(function: Function<'_>, start: Option<Inst>, last: Inst) -> bool {
    let is_barrier = |&inst: &Inst| inst == last || function.call(inst).is_some_and(|call| call.returns_twice());
    std::iter::successors(start, |&inst| function.next(inst)).take(256).find(is_barrier) != Some(last)
}
