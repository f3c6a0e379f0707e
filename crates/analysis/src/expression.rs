//! The key by which CSE and GVN hash an instruction: its opcode and operands, in a canonical order.
//!
//! Flags are no part of it, so whoever merges two instructions must intersect theirs.
//!
//! ```text
//! a + b          and   b + a
//! a < b ? x : y  and   a >= b ? y : x
//! ```

use sloyd_ir::{AttrKind, CallingConv, Detail, Function, Inst, Intrinsic, Md, Opcode, Predicate, Type, Value};
use smallvec::SmallVec;

use crate::{Inspect, Pointers};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Value(Value),
    Metadata(Md),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Expression {
    Plain(Opcode, Type, Detail, SmallVec<[Value; 3]>),
    /// A `select` on a comparison: the predicate, what it compares, and the arms.
    Choice(Predicate, [Value; 4]),
    Offset(Value, i64),
    /// The callee is the last input.
    Call(Type, CallingConv, SmallVec<[Input; 4]>),
}

/// Any order serves that is the same for the two spellings, so it may be that of interned ids: it never shows.
fn is_ordered(a: Value, b: Value) -> bool {
    a.raw() <= b.raw()
}

fn comparison(predicate: Predicate, a: Value, b: Value) -> (Predicate, Value, Value) {
    let keeps = if a == b { predicate <= predicate.swapped() } else { is_ordered(a, b) };
    if keeps { (predicate, a, b) } else { (predicate.swapped(), b, a) }
}

impl Expression {
    /// None for an instruction that is no function of its operands and of memory, or is a load.
    pub fn of(function: Function<'_>, inst: Inst) -> Option<Self> {
        use Opcode::*;
        let data = &function[inst];
        let plain = |detail, operands: &[Value]| Some(Self::Plain(data.opcode, data.ty, detail, operands.into()));
        match (data.opcode, data.detail, function.operands(inst)) {
            (_, Detail::Compare(predicate), &[a, b]) => {
                let (predicate, a, b) = comparison(predicate, a, b);
                plain(Detail::Compare(predicate), &[a, b])
            }
            (opcode, _, &[a, b]) if opcode.is_commutative() && !is_ordered(a, b) => plain(data.detail, &[b, a]),
            (Select, _, &[condition, if_true, if_false]) => {
                Some(Self::of_select(function, condition, if_true, if_false))
            }
            (GetElementPtr, _, operands) => {
                let offset = function.as_gep(inst.into()).and_then(|gep| function.constant_offset(&gep));
                offset.map(|offset| Self::Offset(operands[0], offset)).or_else(|| plain(data.detail, operands))
            }
            (Call, ..) => Self::of_call(function, inst),
            (
                FNeg | Freeze | ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue,
                _,
                operands,
            ) => plain(data.detail, operands),
            (opcode, _, operands) if opcode.is_binary() || opcode.is_cast() => plain(data.detail, operands),
            _ => None,
        }
    }

    /// For the wrapped result of arithmetic `with.overflow`, the key of that arithmetic.
    pub fn of_wrapped(function: Function<'_>, inst: Inst) -> Option<Self> {
        use Intrinsic::*;
        let [pair] = function.operands_of(inst.into(), Opcode::ExtractValue)?;
        let (intrinsic, arguments) = function.as_intrinsic(pair)?;
        let opcode = match intrinsic {
            SaddWithOverflow | UaddWithOverflow => Opcode::Add,
            SsubWithOverflow | UsubWithOverflow => Opcode::Sub,
            SmulWithOverflow | UmulWithOverflow => Opcode::Mul,
            _ => return None,
        };
        // The other half of the pair has another type, unless both are bits.
        let ty = Some(function[inst].ty).filter(|&ty| function.cx.scalar_type(ty) != Type::I1)?;
        Self::Plain(opcode, ty, Detail::None, arguments.into()).with_operands(|operand| operand)
    }

    /// The key of the same plain operation on other operands.
    pub fn with_operands(&self, map: impl Fn(Value) -> Value) -> Option<Self> {
        let Self::Plain(opcode, ty, detail, operands) = self else { return None };
        let mut operands: SmallVec<[Value; 3]> = operands.iter().copied().map(map).collect();
        if opcode.is_commutative() && !is_ordered(operands[0], operands[1]) {
            operands.swap(0, 1);
        }
        Some(Self::Plain(*opcode, *ty, *detail, operands))
    }

    fn of_select(function: Function<'_>, mut condition: Value, mut if_true: Value, mut if_false: Value) -> Self {
        let is_true = |constant| function.cx.as_splat_int(constant).is_some_and(|int| int.is_all_ones());
        if let Some([inner, ones]) = function.operands_of(condition, Opcode::Xor)
            && ones.as_const().is_some_and(is_true)
        {
            (condition, if_true, if_false) = (inner, if_false, if_true);
        }
        let plain_test = if function.flags(condition).is_empty() { function.as_compare(condition) } else { None };
        let Some((predicate, a, b)) = plain_test else {
            return Self::Plain(
                Opcode::Select,
                function.type_of(if_true),
                Detail::None,
                [condition, if_true, if_false].into(),
            );
        };
        let (mut predicate, a, b) = comparison(predicate, a, b);
        if !is_ordered(if_true, if_false) {
            (predicate, if_true, if_false) = (predicate.inverse(), if_false, if_true);
        }
        // Between equal integers it does not matter which is chosen.
        if [a, b] == [if_true, if_false] && function.int_width(a).is_some() && !predicate.is_equality() {
            predicate = predicate.min(predicate.inverse().swapped());
        }
        Self::Choice(predicate, [a, b, if_true, if_false])
    }

    fn of_call(function: Function<'_>, inst: Inst) -> Option<Self> {
        let call = function.call(inst)?;
        let ty = function[inst].ty;
        // A coroutine may resume on another thread, where even a call that reads no memory gives something else.
        if function.cx.is_token_like(ty)
            || !call.info.bundles.is_empty()
            || function.has_attr(AttrKind::PresplitCoroutine)
        {
            return None;
        }
        let input = |&value: &Value| match value.as_meta() {
            Some(_) => function.operand_md(value).map(Input::Metadata),
            None => Some(Input::Value(value)),
        };
        let mut inputs: SmallVec<[Input; 4]> = function.operands(inst).iter().map(input).collect::<Option<_>>()?;
        if call.intrinsic().is_some_and(Intrinsic::is_commutative)
            && !is_ordered(call.args[0], call.args[1])
            && call.info.attrs.param(0) == call.info.attrs.param(1)
        {
            inputs.swap(0, 1);
        }
        Some(Self::Call(call.info.function_type, call.info.convention, inputs))
    }
}

/// Whether it is a constrained float operation that neither reads the rounding mode nor must raise its exceptions.
pub fn is_free_of_environment(function: Function<'_>, inst: Inst) -> bool {
    let Some((intrinsic, arguments)) = function.as_intrinsic(inst.into()) else { return false };
    let modes = arguments.iter().filter_map(|&argument| function.cx.md_string(function.operand_md(argument)?));
    let mut modes = modes.peekable();
    modes.peek().is_some()
        && intrinsic.name().contains("experimental.constrained.")
        && modes.all(|mode| mode != b"round.dynamic" && mode != b"fpexcept.strict")
}
