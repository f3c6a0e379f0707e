//! Making the instructions that move lanes, and remaking lane-wise ones on other operands. Constants are folded.

use sloyd_analysis::Inspect;
use sloyd_ir::{Const, Detail, Function, Inst, InstData, Intrinsic, Lanes, Opcode, POISON_LANE, Type, Value};
use sloyd_rules::Op;
use smallvec::SmallVec;

use super::mask::{Mask, Shuffle};
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

pub type Operands = SmallVec<[Value; 3]>;

/// The operands of an instruction that treats each lane on its own. One that is no vector serves every lane.
pub fn lane_wise_operands(function: Function<'_>, inst: Inst) -> Option<Operands> {
    use Intrinsic::*;
    match function[inst].opcode {
        Opcode::Call => {
            let (intrinsic, arguments) = function.as_intrinsic(inst.into())?;
            let is_math = matches!(intrinsic, Pow | Powi | Ldexp | Exp | Exp2 | Exp10 | Log | Log2 | Log10)
                || matches!(intrinsic, Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh)
                || matches!(intrinsic, Lrint | Llrint | Lround | Llround | SmulFix | SmulFixSat | UmulFix | UmulFixSat);
            (is_math && function.call(inst)?.info.bundles.is_empty() || Expr::of(function, inst.into()).is_some())
                .then(|| arguments.into())
        }
        Opcode::BitCast => None,
        Opcode::FNeg | Opcode::Select | Opcode::GetElementPtr => Some(function.operands(inst).into()),
        opcode => {
            (opcode.is_binary() || opcode.is_compare() || opcode.is_cast()).then(|| function.operands(inst).into())
        }
    }
}

impl Combiner<'_, '_> {
    /// The lane-wise instruction `model`, with its flags, on operands that may have other lanes or none.
    pub(super) fn rebuild(&mut self, model: Inst, operands: &[Value]) -> Value {
        let InstData { opcode, flags, detail, ty, .. } = self[model];
        let lanes = operands.iter().find_map(|&operand| self.cx.lanes(self.type_of(operand)));
        let scalar = self.cx.scalar_type(ty);
        let ty = lanes.map_or(scalar, |lanes| self.cx.vector_type(scalar, lanes));
        match (opcode, detail, self.function().intrinsic(model)) {
            (.., Some(intrinsic)) => {
                let call = self.call_intrinsic(intrinsic, ty, operands);
                self.set_flags(call, flags);
                call.into()
            }
            (Opcode::GetElementPtr, ..) => self.emit(opcode, ty, operands, flags, detail).into(),
            (_, Detail::Compare(predicate), _) => {
                self.build(Expr::new(Op::Compare(predicate), ty, operands).with_flags(flags))
            }
            _ => self.build(Expr::new(Op::Inst(opcode), ty, operands).with_flags(flags)),
        }
    }

    pub(super) fn poison_like(&self, value: Value) -> Value {
        self.cx.poison(self.type_of(value)).into()
    }

    pub(super) fn lane_index(&self, lane: u32) -> Const {
        self.cx.int_of(Type::I64, lane.into())
    }

    /// A vector type like `shape`, scalable if that is, with other lanes.
    pub(super) fn reshaped(&self, shape: Type, element: Type, count: u32) -> Type {
        self.cx.vector_type(element, Lanes { count, scalable: shape.is_scalable_vector() })
    }

    pub(super) fn build_shuffle(&mut self, [left, right]: [Value; 2], mask: &[u32]) -> Value {
        match left.as_const().zip(right.as_const()) {
            Some((left, right)) => self.cx.const_shuffle(left, right, mask).into(),
            None => self.shuffle(left, right, mask).into(),
        }
    }

    pub(super) fn build_permutation(&mut self, vector: Value, mask: &[u32]) -> Value {
        self.build_shuffle([vector, self.poison_like(vector)], mask)
    }

    /// `vector`, and then poison up to `length` lanes.
    pub(super) fn build_padding(&mut self, vector: Value, count: u32, length: u32) -> Value {
        let mask: Mask = (0..length).map(|lane| if lane < count { lane } else { POISON_LANE }).collect();
        self.build_permutation(vector, &mask)
    }

    pub(super) fn build_splat(&mut self, scalar: Value, lanes: Lanes) -> Value {
        let nothing = self.cx.poison(self.cx.vector_type(self.type_of(scalar), lanes));
        let first = self.build_insert(nothing.into(), scalar, 0);
        self.build_permutation(first, &vec![0; lanes.count as usize])
    }

    pub(super) fn build_extract(&mut self, vector: Value, lane: u32) -> Value {
        self.build_extract_at(vector, self.lane_index(lane).into())
    }

    pub(super) fn build_extract_at(&mut self, vector: Value, index: Value) -> Value {
        match (vector.as_const(), index.as_const()) {
            (Some(vector), Some(index)) => self.cx.const_extract_element(vector, index).into(),
            _ => self.extract_element(vector, index).into(),
        }
    }

    pub(super) fn build_insert(&mut self, vector: Value, scalar: Value, lane: u32) -> Value {
        let index = self.lane_index(lane);
        match vector.as_const().zip(scalar.as_const()) {
            Some((vector, scalar)) => self.cx.const_insert_element(vector, scalar, index).into(),
            None => self.insert_element(vector, scalar, index).into(),
        }
    }

    pub(super) fn build_bitcast(&mut self, value: Value, to: Type) -> Value {
        self.build_cast(Opcode::BitCast, value, to)
    }

    /// Makes a `shufflevector` into another of the same type.
    pub(super) fn reshuffle(&mut self, inst: Inst, Shuffle { sources, mask, .. }: &Shuffle) -> Rewrite {
        let detail = Detail::Indices(self.cx.index_list(mask));
        self.set_operands(inst, sources);
        self.set_detail(inst, detail);
        Rewrite::Changed
    }
}
