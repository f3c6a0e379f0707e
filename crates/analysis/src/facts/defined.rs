//! Whether a value can be poison or undef.
//!
//! A bounded walk up the operands, through instructions that make neither, to constants, `freeze` and `noundef`.

use sloyd_ir::{
    AttrKind, Const, ConstKind, Flags, Function, Inst, Intrinsic, MdKind, OpClass, Opcode, POISON_LANE, Value,
    ValueKind,
};

use super::Facts;
use crate::Inspect;

/// What a value is to be free of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Taint {
    Poison,
    Undef,
    Both,
}

/// Intrinsics whose result is poison exactly when an argument is, immediate arguments and flags aside.
fn is_pure_arithmetic(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Umin | Umax | Smin | Smax | Abs | Ctpop | Ctlz | Cttz | Bswap | Bitreverse | Fshl | Fshr | Ucmp | Scmp
    ) || matches!(intrinsic, UaddSat | SaddSat | UsubSat | SsubSat | UshlSat | SshlSat | FptosiSat | FptouiSat)
        || matches!(intrinsic, UaddWithOverflow | SaddWithOverflow | UsubWithOverflow | SsubWithOverflow)
        || matches!(intrinsic, UmulWithOverflow | SmulWithOverflow | Fabs | Copysign | Sqrt | Fma | Fmuladd | IsFpclass)
        || matches!(intrinsic, Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Canonicalize)
        || matches!(
            intrinsic,
            Sin | Cos | Pow | Powi | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Lround | Llround | Lrint | Llrint
        )
        || matches!(intrinsic, Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Ldexp | ArithmeticFence)
        || matches!(intrinsic, Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Frexp | Ptrmask)
}

/// The operands that an instruction computes with: those of a call are its arguments.
fn inputs(function: Function<'_>, inst: Inst) -> &[Value] {
    function.call(inst).map_or_else(|| function.body.operands(inst), |call| call.args)
}

impl Facts<'_> {
    pub fn is_not_poison(self, value: Value) -> bool {
        self.is_free_of(value, Taint::Poison)
    }

    /// Whether the value is poison or has no undef bits, so that all its uses agree.
    pub fn is_not_undef(self, value: Value) -> bool {
        self.is_free_of(value, Taint::Undef)
    }

    pub fn is_well_defined(self, value: Value) -> bool {
        self.is_free_of(value, Taint::Both)
    }

    fn is_free_of(self, value: Value, taint: Taint) -> bool {
        let by_definition = match value.kind() {
            ValueKind::Const(constant) => return self.is_constant_free_of(constant, taint),
            _ if self.is_declared_defined(value) => true,
            ValueKind::Inst(inst) => self.deeper().is_some_and(|facts| facts.is_instruction_free_of(inst, taint)),
            _ => false,
        };
        by_definition || self.is_required_defined(value)
    }

    fn is_constant_free_of(self, constant: Const, taint: Taint) -> bool {
        let cx = self.function.cx;
        match cx.const_kind(constant) {
            ConstKind::Poison => taint == Taint::Undef,
            ConstKind::Undef => taint == Taint::Poison,
            ConstKind::Expr(expr) if !expr.flags.is_empty() && taint != Taint::Undef => false,
            _ => cx.const_operands(constant).iter().all(|&part| self.is_constant_free_of(part, taint)),
        }
    }

    fn is_declared_defined(self, value: Value) -> bool {
        let attrs = [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull];
        match value.as_inst().filter(|&inst| self.function[inst].opcode == Opcode::Load) {
            Some(load) => [MdKind::NOUNDEF, MdKind::DEREFERENCEABLE, MdKind::DEREFERENCEABLE_OR_NULL]
                .into_iter()
                .any(|kind| self.function.attachment(load, kind).is_some()),
            None => attrs.into_iter().any(|kind| self.attr(value, kind).is_some()),
        }
    }

    /// Whether something that has already run would have been undefined for poison or undef.
    fn is_required_defined(self, value: Value) -> bool {
        let (Some(context), function) = (self.context, self.function) else { return false };
        function.uses(value).take(8).any(|slot| {
            let user = function.user(slot);
            let index = function.operand_index(slot);
            let is_promised = || {
                function
                    .call(user)
                    .is_some_and(|call| index < call.args.len() && call.has_param_attr(index, AttrKind::NoUndef))
            };
            let is_required = match function[user].opcode {
                Opcode::Br | Opcode::Switch => true,
                Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw => index == 0,
                Opcode::Store => index == 1,
                _ => is_promised(),
            };
            let (from, to) = (function.block_of(user), function.block_of(context));
            is_required
                && if from == to { function.comes_before(user, context) } else { self.dominators().dominates(from, to) }
        })
    }

    fn is_instruction_free_of(self, inst: Inst, taint: Taint) -> bool {
        match self.function[inst].opcode {
            Opcode::Freeze | Opcode::Alloca => true,
            _ if !self.is_computation(inst) => false,
            _ if taint != Taint::Undef && (self.has_poison_annotations(inst) || self.can_make_poison(inst)) => false,
            Opcode::Phi => {
                self.depth < super::MAX_DEPTH && self.all_incoming(inst, |facts, value| facts.is_free_of(value, taint))
            }
            _ => inputs(self.function, inst).iter().all(|&input| self.is_free_of(input, taint)),
        }
    }

    /// Whether the result depends on the operands alone, and has no undef bits unless they do.
    pub fn is_computation(self, inst: Inst) -> bool {
        use Opcode::*;
        let opcode = self.function[inst].opcode;
        !matches!(opcode.class(), OpClass::Terminator | OpClass::Other)
            || matches!(opcode, FNeg | Select | Phi | GetElementPtr | Freeze | ExtractValue | InsertValue)
            || matches!(opcode, ExtractElement | InsertElement | ShuffleVector)
            || self.function.intrinsic(inst).is_some_and(is_pure_arithmetic)
    }

    /// Whether it has flags, attributes or metadata that make poison where they are broken.
    pub fn has_poison_annotations(self, inst: Inst) -> bool {
        let has_attrs = |call: sloyd_ir::Call<'_>| {
            !call.info.attrs.result.is_empty() || call.info.attrs.params().iter().any(|set| !set.is_empty())
        };
        self.function[inst].flags.intersects(Flags::POISON)
            || self
                .function
                .call(inst)
                .is_some_and(|call| has_attrs(call) || self.function.attachment(inst, MdKind::RANGE).is_some())
    }

    /// Whether a computation can give poison for operands that are not, even without its annotations.
    pub fn can_make_poison(self, inst: Inst) -> bool {
        let cx = self.function.cx;
        let operands = self.function.body.operands(inst);
        let is_below = |index: usize, limit: u64| {
            let greatest = operands[index].is_const().then(|| self.range(operands[index]).bounds(false).1);
            greatest.and_then(|greatest| greatest.to_u64()).is_some_and(|greatest| greatest < limit)
        };
        let lanes = || cx.lanes(self.function.type_of(operands[0])).map_or(0, |lanes| lanes.count.into());
        match (self.function[inst].opcode, self.function.intrinsic(inst)) {
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, _) | (_, Some(Intrinsic::UshlSat | Intrinsic::SshlSat)) => {
                !is_below(1, self.width(operands[0]).into())
            }
            (Opcode::FpToUi | Opcode::FpToSi | Opcode::AddrSpaceCast, _) => true,
            (Opcode::ExtractElement, _) => !is_below(1, lanes()),
            (Opcode::InsertElement, _) => !is_below(2, lanes()),
            (Opcode::ShuffleVector, _) => self.function.indices(inst).contains(&POISON_LANE),
            (_, Some(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz)) => !self.is_zero(operands[1]),
            _ => false,
        }
    }

    /// Whether each lane of the result comes from the same lane of the operands.
    fn is_lane_wise(self, inst: Inst) -> bool {
        use Opcode::*;
        match self.function[inst].opcode {
            Freeze | Phi | InsertValue | ExtractElement | InsertElement | ShuffleVector => false,
            BitCast => {
                !self.function[inst].ty.is_vector()
                    && !self.function.type_of(self.function.operand(inst, 0)).is_vector()
            }
            ExtractValue => self.checked_arithmetic(self.function.operand(inst, 0)).is_some(),
            _ => self.is_computation(inst),
        }
    }

    /// Whether `consequence` is poison wherever `cause` is.
    pub fn poison_implies(self, cause: Value, consequence: Value) -> bool {
        if self.is_not_poison(cause) || self.spreads_poison(cause, consequence, 2) {
            return true;
        }
        let (Some(inst), Some(facts)) = (cause.as_inst(), self.deeper().and_then(Self::deeper)) else { return false };
        self.is_lane_wise(inst)
            && !self.has_poison_annotations(inst)
            && !self.can_make_poison(inst)
            && inputs(self.function, inst).iter().all(|&input| facts.poison_implies(input, consequence))
    }

    fn spreads_poison(self, cause: Value, value: Value, steps: u32) -> bool {
        let through = |inst: Inst| {
            let inputs = inputs(self.function, inst);
            let strict = if self.function[inst].opcode == Opcode::Select { &inputs[..1] } else { inputs };
            self.is_lane_wise(inst) && strict.iter().any(|&input| self.spreads_poison(cause, input, steps - 1))
        };
        cause == value || steps > 0 && value.as_inst().is_some_and(through)
    }
}
