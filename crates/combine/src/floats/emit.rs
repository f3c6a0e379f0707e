//! Building float arithmetic and math calls that all have the same flags.

use sloyd_analysis::{Effects, Inspect, MathCall, math_symbol};
use sloyd_ir::{
    Flags, Float, FloatFormat, FunctionHeader, Global, GlobalKind, Inst, Intrinsic, Opcode, TailKind, Type, Value,
};
use sloyd_rules::Op;
use sloyd_semantics::Math;

use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

/// Whether a value is this number, in every lane that is not poison. The two zeros are equal.
pub fn is_number<'a>(facts: impl Inspect<'a>, value: Value, number: f64) -> bool {
    facts
        .float(value)
        .is_some_and(|float| float.order(convert(number, float.format())).is_some_and(|order| order.is_eq()))
}

pub fn convert(number: f64, format: FloatFormat) -> Float {
    Float::from_bits(FloatFormat::Double, number.to_bits().into()).convert(format).0
}

/// The operands of an instruction that allows regrouping. Each one that a fold takes apart must, not just the last.
pub fn licensed(combiner: &Combiner<'_, '_>, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
    let function = combiner.function();
    let found = function.operands_of(value, opcode)?;
    if function.flags(value).contains(Flags::REASSOC) { Some(found) } else { None }
}

/// Like [`licensed`], for one that nothing else uses.
pub fn private(combiner: &Combiner<'_, '_>, value: Value, opcode: Opcode) -> Option<[Value; 2]> {
    let found = licensed(combiner, value, opcode)?;
    if combiner.has_one_use(value) { Some(found) } else { None }
}

/// The arguments of a call of this intrinsic that allows regrouping.
pub fn licensed_call<const N: usize>(
    combiner: &Combiner<'_, '_>,
    value: Value,
    intrinsic: Intrinsic,
) -> Option<[Value; N]> {
    let function = combiner.function();
    let (found, arguments) = function.as_intrinsic(value)?;
    let result = arguments.try_into().ok()?;
    if found == intrinsic && function.flags(value).contains(Flags::REASSOC) { Some(result) } else { None }
}

pub struct Emitter<'r, 'e, 'a> {
    pub combiner: &'r mut Combiner<'e, 'a>,
    flags: Flags,
    /// The instruction that is being replaced.
    root: Inst,
}

impl<'r, 'e, 'a> Emitter<'r, 'e, 'a> {
    /// With the flags of `root`.
    pub fn new(combiner: &'r mut Combiner<'e, 'a>, root: Inst) -> Self {
        Self { flags: combiner[root].flags & Flags::FAST, combiner, root }
    }

    /// With the flags that `root` shares with the `parts` that go into it. What it says of NaNs and zeros holds of them.
    pub fn sharing(combiner: &'r mut Combiner<'e, 'a>, root: Inst, parts: &[Value]) -> Self {
        let own = parts.iter().map(|&part| combiner.function().flags(part) | Flags::NNAN | Flags::NSZ);
        Self { flags: own.fold(combiner[root].flags & Flags::FAST, Flags::intersection), combiner, root }
    }

    fn ty(&self) -> Type {
        self.combiner[self.root].ty
    }

    pub fn constant(&self, number: Float) -> Value {
        self.combiner.cx.splat(self.ty(), self.combiner.cx.float(number)).into()
    }

    pub fn number(&self, number: f64) -> Value {
        let format = self.combiner.cx.scalar_type(self.ty()).float_format().expect("it stands in for a float");
        self.constant(convert(number, format))
    }

    pub fn apply(&mut self, left: Value, opcode: Opcode, right: Value) -> Value {
        self.combiner.build_binary(opcode, self.flags, left, right)
    }

    /// `(a inner b) outer c`
    pub fn nested(&mut self, (a, inner, b): (Value, Opcode, Value), outer: Opcode, c: Value) -> Option<Rewrite> {
        let first = self.apply(a, inner, b);
        Some(Rewrite::Replace(self.apply(first, outer, c)))
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let negation = Expr::new(Op::Inst(Opcode::FNeg), self.combiner.type_of(value), &[value]);
        self.combiner.build(negation.with_flags(self.flags))
    }

    pub fn reciprocal(&mut self, value: Value) -> Value {
        self.apply(self.number(1.0), Opcode::FDiv, value)
    }

    /// An undef could differ between the factors, and is frozen.
    pub fn square(&mut self, mut value: Value) -> Value {
        if !self.combiner.facts().is_not_undef(value) {
            value = self.combiner.unary(Opcode::Freeze, Flags::empty(), value).into();
        }
        self.apply(value, Opcode::FMul, value)
    }

    /// A call whose result has the type of its first argument.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        let ty = self.combiner.type_of(arguments[0]);
        let call = self.combiner.call_intrinsic(intrinsic, ty, arguments);
        self.combiner.set_flags(call, self.flags);
        call.into()
    }

    /// Whether [`Self::math`] can make this call.
    pub fn has_math(&self, model: &MathCall, math: Math) -> bool {
        self.may_be_intrinsic(model, math) || math_symbol(self.combiner.function(), math, self.ty()).is_some()
    }

    fn may_be_intrinsic(&self, model: &MathCall, math: Math) -> bool {
        math.intrinsic().is_some() && !self.combiner.function().may_write_memory(model.inst)
    }

    /// An intrinsic if `model` leaves `errno` alone, and otherwise a call of the library.
    pub fn math(&mut self, model: &MathCall, math: Math, arguments: &[Value]) -> Option<Value> {
        match math.intrinsic() {
            Some(intrinsic) if self.may_be_intrinsic(model, math) => Some(self.intrinsic(intrinsic, arguments)),
            _ => self.library(model.inst, math, arguments),
        }
    }

    /// A call of the library, which is promised to have no more effects than the call `model`.
    pub fn library(&mut self, model: Inst, math: Math, arguments: &[Value]) -> Option<Value> {
        use sloyd_ir::AttrKind::{Memory, NoUnwind, WillReturn};
        let function = self.combiner.function();
        let cx = self.combiner.cx;
        let (name, signature) = math_symbol(function, math, function.type_of(arguments[0]))?;
        let sets = function.call(model)?.function_attrs();
        let promise = |kind| sets.iter().find_map(|&set| cx.attr(set, kind)).cloned();
        let promises = cx.attr_set([Memory, NoUnwind, WillReturn].into_iter().filter_map(promise));
        let global = Global::new(Some(cx.symbol(name)), signature, GlobalKind::Function(FunctionHeader::default()));
        let callee = self.combiner.add_global(Global { address_space: cx.layout().program_address_space, ..global });
        let call = self.combiner.call(callee, arguments);
        self.combiner.update_call(call, |info| info.attrs.function = promises);
        self.combiner.set_flags(call, self.flags);
        Some(call.into())
    }

    /// Marks a new call as a tail call if the one that it stands in for was.
    pub fn in_tail_position(&mut self, call: Value) -> Value {
        let was_tail = self.combiner.function().call(self.root).is_some_and(|old| old.info.tail == TailKind::Tail);
        if let Some(call) = self.combiner.as_op(call, Opcode::Call)
            && was_tail
        {
            self.combiner.update_call(call, |info| info.tail = TailKind::Tail);
        }
        call
    }

    /// Replaces a call, and erases it though it may be declared to have effects.
    pub fn finish(&mut self, result: Value) -> Option<Rewrite> {
        if result
            .as_inst()
            .is_some_and(|built| built.index() > self.root.index() && self.combiner.name(built).is_empty())
        {
            self.combiner.take_name(result, self.root);
        }
        self.combiner.replace_uses(self.root, result);
        self.combiner.erase(self.root);
        Some(Rewrite::Changed)
    }
}
