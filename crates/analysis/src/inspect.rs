//! Pattern matching on values: is it this constant, a `not`, a comparison, a logical `and`?

use sloyd_ir::{Const, ConstKind, Context, Flags, Float, Function, Int, Intrinsic, Opcode, Predicate, Value};

/// A scalar constant itself, or the one that fills a vector apart from any poison lanes.
#[inline]
pub fn uniform_lane(cx: &Context, constant: Const) -> Option<Const> {
    if constant.is_inline() {
        return Some(constant);
    }
    cx.splat_value(constant).or_else(|| {
        let ConstKind::Aggregate(lanes) = cx.const_kind(constant) else { return None };
        let mut defined = lanes.iter().copied().filter(|&lane| !cx.is_poison(lane));
        defined.next().filter(|&first| defined.all(|lane| lane == first))
    })
}

/// Takes values apart. A vector constant counts as a number if all its lanes that are not poison are that number.
pub trait Inspect<'a>: Copy {
    fn function(self) -> Function<'a>;

    #[inline]
    fn int(self, value: Value) -> Option<Int> {
        let cx = self.function().cx;
        cx.as_int(uniform_lane(cx, value.as_const()?)?)
    }

    fn float(self, value: Value) -> Option<Float> {
        let cx = self.function().cx;
        cx.as_float(uniform_lane(cx, value.as_const()?)?)
    }

    /// Integer zero, or a null pointer.
    #[inline]
    fn is_zero(self, value: Value) -> bool {
        let cx = self.function().cx;
        value.as_const().and_then(|constant| uniform_lane(cx, constant)).is_some_and(|lane| cx.is_zero(lane))
    }

    #[inline]
    fn is_all_ones(self, value: Value) -> bool {
        self.int(value).is_some_and(|int| int.is_all_ones())
    }

    /// Whether it is the constant `poison`.
    #[inline]
    fn is_poison(self, value: Value) -> bool {
        value.as_const().is_some_and(|constant| self.function().cx.is_poison(constant))
    }

    /// Whether it is made only of numbers, null, undef and poison, so that operations on it fold away.
    fn is_immediate(self, value: Value) -> bool {
        let cx = self.function().cx;
        let is_plain = |constant| {
            use ConstKind::*;
            matches!(cx.const_kind(constant), Int(_) | Float(_) | Zero | Undef | Poison)
        };
        value.as_const().is_some_and(|constant| match cx.const_kind(constant) {
            ConstKind::Splat(lane) => is_plain(lane),
            ConstKind::Aggregate(lanes) => lanes.iter().copied().all(is_plain),
            _ => is_plain(constant),
        })
    }

    #[inline]
    fn opcode(self, value: Value) -> Option<Opcode> {
        value.as_inst().map(|inst| self.function()[inst].opcode)
    }

    /// An instruction's flags; none for any other value.
    #[inline]
    fn flags(self, value: Value) -> Flags {
        value.as_inst().map_or(Flags::empty(), |inst| self.function()[inst].flags)
    }

    /// The width of an integer, or of the lanes of an integer vector.
    #[inline]
    fn int_width(self, value: Value) -> Option<u32> {
        self.function().cx.scalar_width(self.function().type_of(value))
    }

    /// The operands of an instruction with this opcode.
    #[inline]
    fn operands_of<const N: usize>(self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        let body = self.function().body;
        body.operands(body.as_op(value, opcode)?).try_into().ok()
    }

    /// The operands of a binary instruction whose second is a number.
    #[inline]
    fn with_constant(self, value: Value, opcode: Opcode) -> Option<(Value, Int)> {
        let [left, right] = self.operands_of(value, opcode)?;
        Some((left, self.int(right)?))
    }

    /// The other operand of a binary instruction of which `operand` is the first, or either if they commute.
    fn other_operand(self, value: Value, opcode: Opcode, operand: Value) -> Option<Value> {
        let [left, right] = self.operands_of(value, opcode)?;
        if left == operand { Some(right) } else { (right == operand && opcode.is_commutative()).then_some(left) }
    }

    /// The intrinsic that a value calls, and the arguments. A call with operand bundles may mean more, so it is none.
    #[inline]
    fn as_intrinsic(self, value: Value) -> Option<(Intrinsic, &'a [Value])> {
        let function = self.function();
        let inst = value.as_inst()?;
        let intrinsic = function.intrinsic(inst)?;
        let call = function.call(inst)?;
        if call.info.bundles.is_empty() { Some((intrinsic, call.args)) } else { None }
    }

    /// The `x` of `xor x, -1`.
    #[inline]
    fn as_not(self, value: Value) -> Option<Value> {
        let [left, right] = self.operands_of(value, Opcode::Xor)?;
        if self.is_all_ones(right) { Some(left) } else { self.is_all_ones(left).then_some(right) }
    }

    /// The `x` of `sub 0, x`.
    fn as_neg(self, value: Value) -> Option<Value> {
        let [left, right] = self.operands_of(value, Opcode::Sub)?;
        self.is_zero(left).then_some(right)
    }

    /// An `icmp` or an `fcmp`.
    #[inline]
    fn as_compare(self, value: Value) -> Option<(Predicate, Value, Value)> {
        let body = self.function().body;
        let inst = value.as_inst()?;
        Some((body.predicate(inst)?, body.operand(inst, 0), body.operand(inst, 1)))
    }

    #[inline]
    fn as_icmp(self, value: Value) -> Option<(Predicate, Value, Value)> {
        self.as_compare(value).filter(|(predicate, ..)| !predicate.is_float())
    }

    /// `And` or `Or`, and the operands, where truth values are joined by that instruction or by a `select`.
    fn as_logical(self, value: Value) -> Option<(Opcode, Value, Value)> {
        let function = self.function();
        let inst = value.as_inst()?;
        let opcode = function[inst].opcode;
        if !matches!(opcode, Opcode::And | Opcode::Or | Opcode::Select) || self.int_width(value) != Some(1) {
            return None;
        }
        match *function.body.operands(inst) {
            [left, right] => Some((opcode, left, right)),
            [condition, ..] if function.type_of(condition) != function[inst].ty => None,
            [left, right, otherwise] if self.is_zero(otherwise) => Some((Opcode::And, left, right)),
            [left, chosen, right] if self.is_all_ones(chosen) => Some((Opcode::Or, left, right)),
            _ => None,
        }
    }
}

impl<'a> Inspect<'a> for Function<'a> {
    #[inline]
    fn function(self) -> Function<'a> {
        self
    }
}
