//! Well-known ways to count and rotate bits without an instruction for it become the intrinsic.

use sloyd_analysis::cfg::conditional_branch;
use sloyd_analysis::{Inspect, fold_with, points_to_constant_memory};
use sloyd_ir::{Const, Editor, Flags, Function, Inst, Int, Intrinsic, Opcode, Predicate, Value};
use sloyd_semantics::fold;
use sloyd_transform::resize;

/// The parallel sum of bits, in fields of two, four and eight.
///
/// ```text
/// x -= x >> 1 & 0x55..;  x = (x & 0x33..) + (x >> 2 & 0x33..);  x = x + (x >> 4) & 0x0f..;  x * 0x01.. >> width - 8
/// ```
pub fn population_count(editor: &mut Editor<'_>, root: Inst) -> Option<Value> {
    let source = counted_value(editor.function(), root.into())?;
    editor.build_before(root);
    Some(editor.call_intrinsic(Intrinsic::Ctpop, editor[root].ty, &[source]).into())
}

fn counted_value(function: Function<'_>, count: Value) -> Option<Value> {
    let width = function.int_width(count).filter(|width| matches!(width, 16 | 32 | 64 | 128))?;
    let with = |value: Value, opcode: Opcode, wanted: Int| {
        function.with_constant(value, opcode).filter(|(_, own)| *own == wanted).map(|(operand, _)| operand)
    };
    let bytes = |byte: u8| Int::from_u128(width, u128::from_ne_bytes([byte; 16]));
    let masked = |value: Value, byte: u8| with(value, Opcode::And, bytes(byte));
    let shifted = |value: Value, amount: u32| with(value, Opcode::LShr, Int::new(width, amount.into()));
    let addends = |sum: Value| function.operands_of(sum, Opcode::Add).into_iter().flat_map(|[a, b]| [(a, b), (b, a)]);

    let by_bytes = with(shifted(count, width - 8)?, Opcode::Mul, bytes(1))?;
    let (by_fours, _) = addends(masked(by_bytes, 0x0f)?).find(|&(a, b)| shifted(b, 4) == Some(a))?;
    let by_twos = addends(by_fours).find_map(|(a, b)| {
        let low = masked(a, 0x33)?;
        (shifted(masked(b, 0x33)?, 2)? == low).then_some(low)
    })?;
    let [source, odd_bits] = function.operands_of(by_twos, Opcode::Sub)?;
    (shifted(masked(odd_bits, 0x55)?, 1)? == source).then_some(source)
}

/// A constant table that is indexed by a hash of the lowest set bit, as with a de Bruijn sequence. The load is worked
/// out for each bit, so the form of the hash does not matter.
///
/// ```text
/// table[(x & -x) * 0x077cb531 >> 27]    =>    cttz(x)
/// ```
pub fn trailing_zeros(editor: &mut Editor<'_>, load: Inst) -> Option<Value> {
    const MAX_STEPS: usize = 6;
    let function = editor.function();
    let cx = editor.cx;
    let ty = function[load].ty;
    // From the address back to `x & -x`. Each has one operand that is not a constant.
    let mut steps: smallvec::SmallVec<[Inst; MAX_STEPS]> = smallvec::SmallVec::new();
    let mut value = function.operand(load, 0);
    let source = loop {
        if let Some([a, b]) = function.operands_of(value, Opcode::And)
            && let Some(source) =
                [(a, b), (b, a)].into_iter().find_map(|(x, y)| (function.as_neg(y)? == x).then_some(x))
        {
            break source;
        }
        let inst = value.as_inst().filter(|&inst| function[inst].opcode != Opcode::Phi && steps.len() < MAX_STEPS)?;
        let mut variables = function.operands(inst).iter().filter(|operand| !operand.is_const());
        let (Some(&variable), None) = (variables.next(), variables.next()) else { return None };
        steps.push(inst);
        value = variable;
    };
    let width = function.type_of(source).int_width().filter(|&width| width <= 128)?;
    let entry = |lowest_bit: Int| {
        let mut known = cx.int(lowest_bit);
        for &step in steps.iter().rev() {
            known = fold_with(function, step, |operand| Some(operand.as_const().unwrap_or(known)))?;
        }
        if !points_to_constant_memory(function, known.into()) {
            return None;
        }
        cx.as_u64(fold::load(cx, known, ty)?)
    };
    if !function.is_simple_access(load) || !(0..width).all(|bit| entry(Int::one_bit(width, bit)) == Some(bit.into())) {
        return None;
    }
    let at_zero = entry(Int::zero(width))?;
    let source_type = function.type_of(source);
    editor.build_before(load);
    // It is tested and counted, and `undef` could be two numbers.
    let source = editor.unary(Opcode::Freeze, Flags::empty(), source).into();
    let is_plain = at_zero == width.into();
    let count = editor.call_intrinsic(Intrinsic::Cttz, source_type, &[source, Const::bool(!is_plain).into()]);
    let count = resize(editor, Opcode::ZExt, count.into(), ty);
    if is_plain {
        return Some(count);
    }
    let is_zero = editor.compare(Predicate::Eq, source, cx.zero(source_type));
    Some(editor.select(is_zero, cx.int(Int::new(ty.int_width()?, at_zero)), count).into())
}

/// A funnel shift behind a test that keeps its amount from being zero.
///
/// ```text
/// n == 0 ? a : a << n | b >> (width - n)    =>    fshl(a, b, n)
/// ```
pub fn guarded_funnel_shift(editor: &mut Editor<'_>, phi: Inst) -> Option<Value> {
    let function = editor.function();
    let (intrinsic, mut operands) = (0..2).find_map(|guard| as_funnel_shift(function, phi, guard))?;
    let start = function.first_insertion_point(function.block_of(phi))?;
    editor.build_at(sloyd_ir::Position::Before(start), editor.location(phi));
    // With an amount of zero, the other operand used to have no say even if it was poison.
    if operands[0] != operands[1] {
        let other = usize::from(intrinsic == Intrinsic::Fshl);
        operands[other] = editor.unary(Opcode::Freeze, Flags::empty(), operands[other]).into();
    }
    Some(editor.call_intrinsic(intrinsic, editor[phi].ty, &operands).into())
}

/// `guard` is the position of the phi's entry for an amount of zero.
fn as_funnel_shift(function: Function<'_>, phi: Inst, guard: usize) -> Option<(Intrinsic, [Value; 3])> {
    let width = function[phi].ty.int_width().filter(|width| width.is_power_of_two())?;
    let unshifted = function.operand(phi, guard);
    let shifted = function.operand(phi, 1 - guard);
    let test = function.incoming_block(phi, guard);
    let arm = function.incoming_block(phi, 1 - guard);
    let (condition, targets) = conditional_branch(&function, test)?;
    let (predicate, amount, zero) = function.as_icmp(condition)?;
    if !predicate.is_equality()
        || !function.is_zero(zero)
        || targets[usize::from(predicate == Predicate::Ne)] != function.block_of(phi)
        || function.single_predecessor(arm) != Some(test)
        || !function.has_one_use(shifted)
    {
        return None;
    }
    let [a, b] = function.operands_of(shifted, Opcode::Or)?;
    let ([high, left], [low, right]) = [(a, b), (b, a)]
        .into_iter()
        .find_map(|(a, b)| function.operands_of(a, Opcode::Shl).zip(function.operands_of(b, Opcode::LShr)))?;
    let is_rest = |value: Value| {
        let difference = function.operands_of(value, Opcode::Sub);
        difference.is_some_and(|[whole, part]| function.as_u64(whole) == Some(width.into()) && part == amount)
    };
    let is_from_arm = |value: Value| value.as_inst().is_some_and(|inst| function.block_of(inst) == arm);
    let is_from_join =
        |value: Value| value.as_inst().is_some_and(|inst| function.block_of(inst) == function.block_of(phi));
    if [high, low, amount].into_iter().any(|value| is_from_arm(value) || is_from_join(value)) {
        None
    } else if left == amount && is_rest(right) && unshifted == high {
        Some((Intrinsic::Fshl, [high, low, amount]))
    } else if right == amount && is_rest(left) && unshifted == low {
        Some((Intrinsic::Fshr, [high, low, amount]))
    } else {
        None
    }
}
