//! Demoting values from registers to stack slots of their own.

use sloyd_ir::{Block, Detail, DomTree, Editor, Flags, Inst, Md, Opcode, Position, Type, Use, Value};
use sloyd_transform::{build_alloca, is_static_alloca, split_predecessors};

/// Stores a value where it is defined, and loads it at each use.
pub fn demote(editor: &mut Editor<'_>, value: Value) -> Result<(), String> {
    let (cx, ty, entry) = (editor.cx, editor.type_of(value), editor.entry());
    let is_mask = ty.is_vector() && cx.scalar_type(ty) == Type::I1;
    let definition = value.as_inst();
    let has_many_exits = definition.is_some_and(|inst| editor[inst].opcode == Opcode::CallBr);
    let (Some(align), false) = (cx.abi_align(ty), is_mask || has_many_exits) else {
        return Err("a value that must stay in a register across a `setjmp` or a computed `goto`".into());
    };
    let slot = build_alloca(editor, Position::Start(entry), Type::PTR, ty, align);
    let after = match definition {
        None => Position::After(slot),
        Some(inst) if editor[inst].opcode == Opcode::Invoke => {
            let (home, normal) = (editor.block_of(inst), editor.successors(editor.block_of(inst)).next());
            Position::Start(split_predecessors(editor, normal.expect("an invoke has two"), &[home], "").0)
        }
        Some(inst) if editor[inst].opcode == Opcode::Phi => {
            Position::Before(editor.first_insertion_point(editor.block_of(inst)).expect("there is no catchswitch"))
        }
        Some(inst) => Position::After(inst),
    };
    let uses: Vec<Use> = editor.uses(value).collect();
    editor.build_at(after, Md::NULL);
    let store = editor.store(value, slot, align);
    editor.set_flags(store, Flags::VOLATILE);
    for used in uses {
        if editor.used_value(used) != value {
            continue;
        }
        let mut user = editor.user(used);
        if editor[user].opcode == Opcode::Phi {
            user = editor.terminator(editor.use_block(used)).expect("a block has a terminator");
        }
        editor.build_before(user);
        let load = editor.load(ty, slot, align);
        editor.set_flags(load, Flags::VOLATILE);
        editor.set_use(used, load);
    }
    Ok(())
}

/// Control comes back from `setjmp` along no edge, so the allocator would give a spill slot that is needed only then to
/// another value. Whatever may be live across such a call goes to a slot that is never shared.
pub fn across_second_returns(editor: &mut Editor<'_>) -> Result<(), String> {
    let function = editor.function();
    let returns_twice = |&inst: &Inst| function.call(inst).is_some_and(|call| call.returns_twice());
    let calls: Vec<Inst> = function.all_insts().filter(returns_twice).collect();
    let dominators = DomTree::new(&function);
    let mut live: Vec<Value> = function.args().map(Value::from).filter(|&arg| !function.is_unused(arg)).collect();
    for inst in function.all_insts() {
        let home: Block = function.block_of(inst);
        if matches!(function[inst].detail, Detail::Alloca(..)) && is_static_alloca(function, inst) {
            continue;
        }
        let is_live_across = |&call: &Inst| {
            let comes_later = |user: Inst| {
                function.block_of(user) != home
                    || function[user].opcode == Opcode::Phi
                    || function.block_of(call) == home && function.comes_before(call, user)
            };
            call != inst
                && dominators.value_dominates(&function, inst.into(), call)
                && function.users(inst).any(comes_later)
        };
        if calls.iter().any(is_live_across) {
            live.push(inst.into());
        }
    }
    live.into_iter().try_for_each(|value| demote(editor, value))
}
