//! Computes a matched case's constants, one lane at a time.

use sloyd_ir::{Const, ConstKind, Float, Int, Lanes, Opcode, Value};
use sloyd_rules::{Literal, Measure, NodeId, NodeKind, Op, Primitive};
use sloyd_semantics::Sort;
use smallvec::SmallVec;

use super::Match;
use crate::expr::Expr;

impl Match<'_, '_> {
    #[inline]
    pub(super) fn number_bits(&self, scalar: Const) -> Option<Int> {
        match self.facts.function.cx.const_kind(scalar) {
            ConstKind::Int(int) => Some(int),
            ConstKind::Float(float) => Some(float.to_int_bits()),
            _ => None,
        }
    }

    /// One lane of a constant. A poison lane reads as the first that is not.
    #[inline]
    pub(super) fn lane_bits(&self, value: Value, lane: u32) -> Option<Int> {
        let cx = self.facts.function.cx;
        let constant = value.as_const()?;
        self.number_bits(constant).or_else(|| match cx.const_kind(constant) {
            ConstKind::Aggregate(lanes) => {
                lanes.get(lane as usize).into_iter().chain(lanes).find_map(|&lane| self.number_bits(lane))
            }
            _ => self.number_bits(cx.splat_value(constant)?),
        })
    }

    /// [`Self::evaluate`] for a truth value, which needs no integer until it compares some.
    pub(super) fn holds(&self, id: NodeId, lane: u32) -> bool {
        match self.case.node(id).kind {
            NodeKind::Known(primitive, operands) => self.known(primitive, &operands, lane),
            NodeKind::Literal(Literal::Int(value)) => value != 0,
            NodeKind::Measure(measure, operands) if measure.is_about_profit() => self.test(measure, &operands, lane),
            NodeKind::Compute(Primitive::Op(Op::Inst(Opcode::Xor)), operands) => {
                self.holds(operands[0], lane) != self.holds(operands[1], lane)
            }
            NodeKind::Compute(Primitive::Op(Op::Inst(Opcode::Select)), operands) => {
                self.holds(self.chosen(&operands, lane), lane)
            }
            _ => self.evaluate(id, lane).is_one(),
        }
    }

    /// `&&` and `||` are selects: what they skip may be a costly query.
    fn chosen(&self, select: &[NodeId], lane: u32) -> NodeId {
        select[if self.holds(select[0], lane) { 1 } else { 2 }]
    }

    pub(super) fn evaluate(&self, id: NodeId, lane: u32) -> Int {
        let node = self.case.node(id);
        let sort = self.sort(node.ty);
        let of = |id: NodeId| self.evaluate(id, lane);
        match node.kind {
            NodeKind::Constant => self.lane_bits(self.values[id.index()], lane).expect("binding has checked it"),
            NodeKind::Literal(literal) => literal.bits(sort).expect("poison and undef are never computed with"),
            NodeKind::Compute(Primitive::Op(Op::Inst(Opcode::Select)), operands) => of(self.chosen(&operands, lane)),
            NodeKind::Compute(primitive, operands) => {
                let sorts = (self.sort(self.case.type_of(operands[0])), sort);
                match *operands {
                    [a] => primitive.evaluate(&[of(a)], sorts),
                    [a, b] => primitive.evaluate(&[of(a), of(b)], sorts),
                    _ => primitive.evaluate(&[of(operands[0]), of(operands[1]), of(operands[2])], sorts),
                }
            }
            NodeKind::Known(primitive, operands) => Int::from_bool(self.known(primitive, &operands, lane)),
            NodeKind::Measure(measure, operands) => self.measure(measure, &operands, lane),
            NodeKind::FlagsOf(matched) => Int::new(32, self.expr(matched).flags.bits().into()),
            NodeKind::Width(ty) => Int::new(sort.width(), self.sort(ty).width().into()),
            NodeKind::Precision(ty) => match self.sort(ty) {
                Sort::Float(format) => Int::new(sort.width(), format.precision().into()),
                Sort::Int(_) => unreachable!("only a float has a precision"),
            },
            NodeKind::Input | NodeKind::Match { .. } | NodeKind::Build { .. } => unreachable!("a value is no constant"),
        }
    }

    /// The operation that a `Match` node stands for.
    pub(super) fn expr(&self, id: NodeId) -> Expr {
        if id == self.case.root {
            self.root
        } else {
            Expr::matchable(self.facts.function, self.values[id.index()]).expect("it has matched")
        }
    }

    /// One lane of a constant node, as a scalar of the IR.
    pub(super) fn scalar(&self, id: NodeId, lane: u32) -> Const {
        let cx = self.facts.function.cx;
        let ty = self.type_with(id, None);
        match (self.case.node(id).kind, ty.float_format()) {
            (NodeKind::Literal(Literal::Poison), _) => cx.poison(ty),
            (NodeKind::Literal(Literal::Undef), _) => cx.undef(ty),
            (_, Some(format)) => cx.float(Float::from_bits(format, self.evaluate(id, lane).low_u128())),
            _ if ty.is_ptr() => cx.zero(ty),
            _ => cx.int(self.evaluate(id, lane)),
        }
    }

    /// A constant node as a constant of the IR with this many lanes. Fails if one scalar must serve lanes that differ.
    pub(super) fn constant(&self, id: NodeId, lanes: Option<Lanes>) -> Option<Const> {
        let cx = self.facts.function.cx;
        let ty = self.type_with(id, lanes);
        let keeps_poison = self.has_poison_lanes && self.poison_lanes_spread() && !self.says(Measure::IsSplat);
        if keeps_poison
            && self.case.node(id).kind == NodeKind::Constant
            && self.facts.function.type_of(self.values[id.index()]) == ty
        {
            return self.values[id.index()].as_const();
        }
        // Later rules need a number in each lane of a bound.
        let count = match lanes {
            Some(lanes) if keeps_poison && !matches!(self.root.op, Op::Compare(_)) => lanes.count,
            _ => self.distinct_lanes,
        };
        if count == 1 {
            return Some(cx.splat(ty, self.scalar(id, 0)));
        }
        let lane = |lane| {
            if keeps_poison && lanes.is_some() && self.reads_poison(id, lane) {
                cx.poison(cx.scalar_type(ty))
            } else {
                self.scalar(id, lane)
            }
        };
        let elements: SmallVec<[Const; 8]> = (0..count).map(lane).collect();
        match lanes {
            Some(_) => Some(cx.aggregate(ty, &elements)),
            None => elements.iter().all(|&element| element == elements[0]).then_some(elements[0]),
        }
    }

    /// Whether this is among the conditions of the case.
    pub(super) fn says(&self, measure: Measure) -> bool {
        self.case
            .conditions()
            .any(|id| matches!(self.case.node(id).kind, NodeKind::Measure(said, _) if said == measure))
    }

    fn reads_poison(&self, id: NodeId, lane: u32) -> bool {
        let cx = self.facts.function.cx;
        match self.case.node(id).kind {
            NodeKind::Constant => {
                let element = self.values[id.index()].as_const().and_then(|constant| cx.element(constant, lane.into()));
                element.is_some_and(|element| cx.is_poison(element))
            }
            NodeKind::Compute(_, operands) => operands.iter().any(|&operand| self.reads_poison(operand, lane)),
            _ => false,
        }
    }
}
