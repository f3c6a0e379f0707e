//! A comparison that depends on nothing but two conditions is logic on those.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Flags, Function, Inst, Opcode, Value};

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// The condition on which alone a value depends, and the value where that is false and where it is true.
fn choice(function: Function<'_>, value: Value) -> Option<(Value, [Value; 2])> {
    let inst = value.as_inst()?;
    let ty = function.type_of(value);
    let number = |number| Value::from(function.cx.int_of(ty, number));
    let (condition, arms) = match (function[inst].opcode, function.operands(inst)) {
        (Opcode::Select, &[condition, if_true, if_false]) => (condition, [if_false, if_true]),
        (Opcode::ZExt, &[source]) if function.int_width(source) == Some(1) => (source, [number(0), number(1)]),
        (Opcode::SExt, &[source]) if function.int_width(source) == Some(1) => (source, [number(0), number(-1)]),
        _ => return None,
    };
    let fits = function.cx.lanes(function.type_of(condition)) == function.cx.lanes(ty);
    if fits && arms.iter().all(|arm| arm.is_const()) { Some((condition, arms)) } else { None }
}

pub fn compare(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let function = combiner.function();
    let cx = combiner.cx;
    let (predicate, joined, bound) = function.as_icmp(compare.into()).filter(|(.., bound)| bound.is_const())?;
    let inst = joined.as_inst().filter(|&inst| function[inst].opcode.is_binary())?;
    let (a, firsts) = choice(function, function.operand(inst, 0))?;
    let (b, seconds) = choice(function, function.operand(inst, 1))?;
    let mut table = 0;
    for row in 0..4 {
        let value = Expr::binary(function, function[inst].opcode, firsts[row >> 1], seconds[row & 1]).fold(cx)?;
        let outcome = function.int(Expr::compare(function, predicate, value.into(), bound).fold(cx)?.into())?;
        table |= u8::from(outcome.is_one()) << row;
    }
    let may_take_two = function.has_one_use(joined);
    build_logic(combiner, table, [a, b], may_take_two).map(Rewrite::Replace)
}

/// Bit `2 * a + b` of `table` is the result.
fn build_logic(combiner: &mut Combiner<'_, '_>, table: u8, [a, b]: [Value; 2], may_take_two: bool) -> Option<Value> {
    use Opcode::{And, Or, Xor};
    // The operation, and whether `a`, `b` and the result are inverted.
    let (opcode, inverts) = match table {
        0b0000 | 0b1111 => return Some(combiner.cx.splat(combiner.type_of(a), Const::bool(table != 0)).into()),
        0b1100 => return Some(a),
        0b1010 => return Some(b),
        0b0011 => return Some(combiner.build_not(a)),
        0b0101 => return Some(combiner.build_not(b)),
        0b1000 => (And, [false; 3]),
        0b1110 => (Or, [false; 3]),
        0b0110 => (Xor, [false; 3]),
        _ if !may_take_two => return None,
        0b0010 => (And, [true, false, false]),
        0b0100 => (And, [false, true, false]),
        0b1011 => (Or, [true, false, false]),
        0b1101 => (Or, [false, true, false]),
        0b0111 => (And, [false, false, true]),
        0b0001 => (Or, [false, false, true]),
        _ => (Xor, [false, false, true]),
    };
    let [a, b] = [(a, inverts[0]), (b, inverts[1])]
        .map(|(value, inverts)| if inverts { combiner.build_not(value) } else { value });
    let result = combiner.build_binary(opcode, Flags::empty(), a, b);
    Some(if inverts[2] { combiner.build_not(result) } else { result })
}
