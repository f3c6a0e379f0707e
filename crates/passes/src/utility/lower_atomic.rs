//! `lower-atomic`: atomic operations become plain ones, for a target with one thread and no interrupts.

use sloyd_ir::{Access, AttrKind, Detail, Editor, Flags, Inst, Intrinsic, Opcode, Predicate, RmwOp, Value};

pub fn run(editor: &mut Editor<'_>) {
    let is_strict = editor.function().has_attr(AttrKind::StrictFP);
    for inst in editor.all_insts().collect::<Vec<Inst>>() {
        match editor[inst].detail {
            Detail::Access(_) if editor[inst].opcode == Opcode::Fence => editor.erase(inst),
            Detail::Access(access) if access.is_atomic() => {
                editor.set_detail(inst, Detail::Access(Access::plain(access.align)));
            }
            // Plain float arithmetic must not be mixed with the constrained kind.
            Detail::Rmw(..) if is_strict && editor.cx.takes_fast_math(editor[inst].ty) => {}
            Detail::Rmw(access, operation) => {
                let operand = editor.operand(inst, 1);
                let old = update(editor, inst, access, |editor, old| modified(editor, operation, old, operand));
                editor.take_name(old, inst);
                editor.replace(inst, old);
            }
            Detail::CmpXchg(access, _) => {
                let (expected, new, mut is_equal) = (editor.operand(inst, 1), editor.operand(inst, 2), None);
                let old = update(editor, inst, access, |editor, old| {
                    let is_equal = *is_equal.insert(editor.compare(Predicate::Eq, old, expected));
                    editor.select(is_equal, new, old).into()
                });
                let half = editor.insert_value(editor.cx.poison(editor[inst].ty), old, &[0]);
                let pair = editor.insert_value(half, is_equal.expect("it has been compared"), &[1]);
                editor.take_name(pair, inst);
                editor.replace(inst, pair);
            }
            _ => {}
        }
    }
}

/// Loads, and stores what `change` makes of that. Gives the load.
fn update(
    editor: &mut Editor<'_>,
    inst: Inst,
    access: Access,
    change: impl FnOnce(&mut Editor<'_>, Value) -> Value,
) -> Inst {
    let (pointer, ty) = (editor.operand(inst, 0), editor.type_of(editor.operand(inst, 1)));
    let flags = editor[inst].flags & Flags::VOLATILE;
    editor.build_before(inst);
    let old = editor.load(ty, pointer, access.align);
    let new = change(editor, old.into());
    let store = editor.store(new, pointer, access.align);
    editor.set_flags(old, flags);
    editor.set_flags(store, flags);
    old
}

/// What an `atomicrmw` stores.
fn modified(editor: &mut Editor<'_>, operation: RmwOp, old: Value, operand: Value) -> Value {
    let (cx, ty) = (editor.cx, editor.type_of(old));
    let binary = |editor: &mut Editor<'_>, opcode, left: Value, right: Value| -> Value {
        editor.binary(opcode, Flags::empty(), left, right).into()
    };
    let call = |editor: &mut Editor<'_>, intrinsic, left: Value| -> Value {
        editor.call_intrinsic(intrinsic, ty, &[left, operand]).into()
    };
    let number = |number: i64| cx.int_of(ty, number).into();
    match operation {
        RmwOp::Xchg => operand,
        RmwOp::Add => binary(editor, Opcode::Add, old, operand),
        RmwOp::Sub => binary(editor, Opcode::Sub, old, operand),
        RmwOp::And => binary(editor, Opcode::And, old, operand),
        RmwOp::Or => binary(editor, Opcode::Or, old, operand),
        RmwOp::Xor => binary(editor, Opcode::Xor, old, operand),
        RmwOp::FAdd => binary(editor, Opcode::FAdd, old, operand),
        RmwOp::FSub => binary(editor, Opcode::FSub, old, operand),
        RmwOp::Max => call(editor, Intrinsic::Smax, old),
        RmwOp::Min => call(editor, Intrinsic::Smin, old),
        RmwOp::UMax => call(editor, Intrinsic::Umax, old),
        RmwOp::UMin => call(editor, Intrinsic::Umin, old),
        RmwOp::FMax => call(editor, Intrinsic::Maxnum, old),
        RmwOp::FMin => call(editor, Intrinsic::Minnum, old),
        RmwOp::FMaximum => call(editor, Intrinsic::Maximum, old),
        RmwOp::FMinimum => call(editor, Intrinsic::Minimum, old),
        RmwOp::FMaximumNum => call(editor, Intrinsic::Maximumnum, old),
        RmwOp::FMinimumNum => call(editor, Intrinsic::Minimumnum, old),
        RmwOp::USubSat => call(editor, Intrinsic::UsubSat, old),
        RmwOp::Nand => {
            let both = binary(editor, Opcode::And, old, operand);
            binary(editor, Opcode::Xor, both, number(-1))
        }
        // Zero less one is above any bound.
        RmwOp::UDecWrap => {
            let less = binary(editor, Opcode::Sub, old, number(1));
            call(editor, Intrinsic::Umin, less)
        }
        RmwOp::UIncWrap => {
            let (wraps, more) =
                (editor.compare(Predicate::Uge, old, operand), binary(editor, Opcode::Add, old, number(1)));
            editor.select(wraps, number(0), more).into()
        }
        RmwOp::USubCond => {
            let (fits, less) =
                (editor.compare(Predicate::Uge, old, operand), binary(editor, Opcode::Sub, old, operand));
            editor.select(fits, less, old).into()
        }
    }
}
