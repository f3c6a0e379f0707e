//! Calls that only a comparison uses, and that a few instructions can then stand for: `memcmp` and `bcmp` of a few bytes, and
//! `ctpop` as a test for a power of two.

use sloyd_analysis::Library;
use sloyd_ir::{Align, Editor, Flags, Inst, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_target::LibFunc;
use sloyd_transform::offset_pointer;

/// So many bytes are compared inline.
const MAX_LENGTH: u64 = 32;

pub fn expand(editor: &mut Editor<'_>, call: Inst) {
    let function = editor.function();
    let Some(test) =
        function.single_use(call).map(|used| function.user(used)).filter(|&user| function[user].opcode == Opcode::ICmp)
    else {
        return;
    };
    let (predicate, bound) =
        (function.predicate(test).expect("it compares"), function.as_u64(function.operand(test, 1)));
    if function.intrinsic(call) == Some(Intrinsic::Ctpop) {
        return test_single_bit(editor, call, test, predicate, bound);
    }
    if !predicate.is_equality()
        || bound != Some(0)
        || !matches!(function.library_function(call), Some(LibFunc::Memcmp | LibFunc::Bcmp))
    {
        return;
    }
    let (left, right) = (function.operand(call, 0), function.operand(call, 1));
    let Some(length @ 1..=MAX_LENGTH) = function.as_u64(function.operand(call, 2)) else { return };
    editor.build_before(call);
    // The last piece overlaps the one before it, rather than be narrower.
    let size = 1 << length.min(8).ilog2();
    let (ty, mut differences) = (Type::int(8 * size as u32), None);
    for offset in (0..length).step_by(size as usize).map(|offset| offset.min(length - size)) {
        let [left, right] = [left, right].map(|pointer| load_piece(editor, pointer, offset, ty));
        let difference: Value = editor.binary(Opcode::Xor, Flags::empty(), left, right).into();
        differences = Some(
            differences
                .map_or(difference, |others| editor.binary(Opcode::Or, Flags::empty(), others, difference).into()),
        );
        if length == size {
            let outcome = editor.compare(predicate, left, right);
            editor.replace(test, outcome);
            return editor.erase(call);
        }
    }
    let outcome = editor.compare(predicate, differences.expect("there is a byte"), editor.cx.zero(ty));
    editor.replace(test, outcome);
    editor.erase(call);
}

fn load_piece(editor: &mut Editor<'_>, pointer: Value, offset: u64, ty: Type) -> Value {
    let address = offset_pointer(editor, pointer, offset as i64, Flags::empty());
    let known = address.as_const().and_then(|address| sloyd_semantics::fold::load(editor.cx, address, ty));
    known.map_or_else(|| editor.load(ty, address, Align::ONE).into(), Value::from)
}

/// `x & (x - 1)` clears the lowest bit, and `x ^ (x - 1)` exceeds `x - 1` just if that is the only one.
fn test_single_bit(editor: &mut Editor<'_>, call: Inst, test: Inst, predicate: Predicate, bound: Option<u64>) {
    let (value, ty) = (editor.operand(call, 0), editor[call].ty);
    let (opcode, outcome) = match (predicate, bound) {
        (Predicate::Ult, Some(2)) => (Opcode::And, Predicate::Eq),
        (Predicate::Ugt, Some(1)) => (Opcode::And, Predicate::Ne),
        (Predicate::Eq, Some(1)) => (Opcode::Xor, Predicate::Ugt),
        (Predicate::Ne, Some(1)) => (Opcode::Xor, Predicate::Ule),
        _ => return,
    };
    editor.build_before(test);
    let less: Value = editor.binary(Opcode::Add, Flags::empty(), value, editor.cx.int_of(ty, -1)).into();
    let mixed = editor.binary(opcode, Flags::empty(), value, less);
    let outcome = editor.compare(outcome, mixed, if opcode == Opcode::And { editor.cx.zero(ty).into() } else { less });
    editor.replace(test, outcome);
    editor.erase(call);
}
