//! `llvm.frexp`, and constrained sums and differences, which are modelled where they are exact or round to nearest.

use sloyd_ir::{Call, Flags, FloatClass, FloatFormat, Inst, Intrinsic, Opcode, Type};
use sloyd_semantics::{Bits, FloatPrimitive, Operation, Sort};

use super::compute::Operand;
use super::lane::Lane;
use super::{Forbids, Machine, Modelled, shape};
use crate::term::Term;

/// In the order of their numbers in the environment.
const ROUNDINGS: [&[u8]; 4] = [b"round.tonearest", b"round.downward", b"round.upward", b"round.towardzero"];
const TO_NEAREST: i64 = 0;
const DOWNWARD: i64 = 1;

impl Machine<'_, '_> {
    fn ieee_format(&self, ty: Type) -> Option<FloatFormat> {
        let Sort::Float(format) = shape::sort(self.function.cx, ty) else { return None };
        format.is_ieee().then_some(format)
    }

    /// The fractions, and then the exponents.
    pub(super) fn frexp(&mut self, result: Type, (ty, lanes): &Operand) -> Modelled<Option<Vec<Lane>>> {
        let exponent_type = shape::lane_types(self.function.cx, result)?[lanes.len()];
        let (Some(format), Some(width @ 16..)) = (self.ieee_format(*ty), exponent_type.int_width()) else {
            return Ok(None);
        };
        let (stored, bias) = (format.precision() - 1, i64::from(format.max_exponent()));
        // Zero, infinity and NaN are their own doubles.
        let doubled = self.lane_wise(
            Operation::Opcode(Opcode::FAdd),
            Flags::empty(),
            &[(*ty, lanes.clone()), (*ty, lanes.clone())],
            *ty,
        );
        let (mut fractions, mut exponents) = (Vec::new(), Vec::new());
        for (lane, doubled) in lanes.iter().zip(doubled) {
            let bits = &lane.bits;
            let (field, significand) = (bits.extract(stored, format.exponent_bits()).zext(width), bits.trunc(stored));
            let is_subnormal = field.is_zero();
            let zeros = significand.leading_zeros();
            let significand = is_subnormal.select(&significand.shl(&zeros).shl(&zeros.like(1)), &significand);
            let field = is_subnormal.select(&zeros.zext(width).neg(), &field);
            let half = Term::number(format.exponent_bits(), bias - 1);
            let fraction = bits.is_negative().concat(&half).concat(&significand);
            let is_zero = bits.is_class(format, FloatClass::ZERO);
            let is_not_finite = bits.is_class(format, FloatClass::NAN | FloatClass::INFINITY);
            fractions.push(lane.with_bits(is_zero.or(&is_not_finite).select(&doubled.bits, &fraction)));
            let exponent = is_zero.select(&field.like(0), &field.sub(&field.like(bias - 1)));
            exponents.push(lane.with_bits(is_not_finite.select(&self.out.chooser.choose("frexp", width), &exponent)));
        }
        Ok(Some([fractions, exponents].concat()))
    }

    /// `None` unless it calls `llvm.experimental.constrained.fadd` or `fsub` in a way that has a model.
    pub(super) fn constrained_sum(&mut self, inst: Inst, call: &Call<'_>) -> Modelled<Option<Vec<Lane>>> {
        let (function, ty) = (self.function, self.function[inst].ty);
        let opcode = match call.intrinsic() {
            Some(Intrinsic::ExperimentalConstrainedFadd) => Opcode::FAdd,
            Some(Intrinsic::ExperimentalConstrainedFsub) => Opcode::FSub,
            _ => return Ok(None),
        };
        let word = |index: usize| Some(function.cx.bytes(function.operand_md(call.args[index])?.as_string()?));
        let (Some(format), Some(rounding), Some(exceptions)) = (self.ieee_format(ty), word(2), word(3)) else {
            return Ok(None);
        };
        // Any call may change the environment.
        let mode = Term::function("rounding mode", 2, &[&self.path.calls]);
        match ROUNDINGS.iter().position(|&known| known == rounding) {
            Some(stated) => self.undefined_if(&mode.differs(&mode.like(stated as i64))),
            None if rounding == b"round.dynamic" => {}
            None => return Ok(None),
        }
        if exceptions != b"fpexcept.ignore" {
            self.caveat(&Term::truth(true), Forbids::Proof, "which float exceptions are raised is not modelled");
        }
        let mut operands = self.typed_operands(&call.args[..2])?;
        for (index, (ty, lanes)) in operands.iter_mut().enumerate() {
            let promised = self.apply_attributes(std::mem::take(lanes), *ty, &call.param_attrs(index))?;
            let promised = self.with_fast_math(promised, *ty, function[inst].flags)?;
            *lanes = self.out.chooser.pin(&promised);
        }
        let mut sums = self.lane_wise(Operation::Opcode(opcode), Flags::empty(), &operands, ty);
        let sign = Term::number(format.bits(), 1).shl(&Term::number(format.bits(), i64::from(format.bits()) - 1));
        for (index, sum) in sums.iter_mut().enumerate() {
            let [a, b] = [0, 1].map(|side| operands[side].1[index].bits.clone());
            let b = if opcode == Opcode::FSub { b.xor(&sign) } else { b };
            let is_directed = mode.differs(&mode.like(TO_NEAREST)).and(&sum.poison.not());
            let reason = "rounding in a direction is not modelled";
            self.caveat(&is_directed.and(&is_exact_sum(format, &a, &b).not()), Forbids::Both, reason);
            // Terms that cancel give a negative zero only when rounding down.
            let is_negative_zero =
                mode.equals(&mode.like(DOWNWARD)).and(&sum.bits.is_zero()).and(&a.or(&b).is_negative());
            *sum = sum.with_bits(is_negative_zero.select(&sign, &sum.bits));
        }
        self.with_fast_math(sums, ty, function[inst].flags).map(Some)
    }
}

/// Taking the larger term from the rounded sum is exact, so it gives the other back only if nothing was rounded away.
fn is_exact_sum(format: FloatFormat, a: &Term, b: &Term) -> Term {
    let is_zero = |value: &Term| value.is_class(format, FloatClass::ZERO);
    let is_not_finite = |value: &Term| value.is_class(format, FloatClass::NAN | FloatClass::INFINITY);
    let sum = Term::float(FloatPrimitive::Add, format, &[a, b]);
    let gives_back =
        |taken: &Term, other: &Term| Term::float(FloatPrimitive::Sub, format, &[&sum, taken]).equals(other);
    Term::any([is_zero(a), is_zero(b), is_not_finite(a), is_not_finite(b), gives_back(a, b).and(&gives_back(b, a))])
}
