//! Tries one form of one case: binds its values and types, then checks its constants and conditions in every lane.

use sloyd_analysis::{Facts, Pointers, uniform_lane};
use sloyd_ir::{FloatFormat, Lanes, Type, Value};
use sloyd_rules::{
    Candidate, Literal, MAX_NODES, MAX_TYPES, Measure, NodeId, NodeKind, Op, PackedCase, Shape, TypeClass, TypeId,
};
use sloyd_semantics::Sort;
use smallvec::SmallVec;

use super::Memo;
use crate::expr::Expr;

/// A case, and what its nodes and types stand for.
pub struct Match<'o, 'a> {
    pub case: PackedCase<'o>,
    pub(super) facts: Facts<'a>,
    pub(super) memo: &'a Memo,
    pub(super) root: Expr,
    /// The instruction that computes `root`, if there is one.
    pub(super) inst: Option<Value>,
    /// For the operands of the pattern's instructions.
    pub(super) values: [Value; MAX_NODES],
    /// Scalar types; `void` until bound.
    pub(super) types: [Type; MAX_TYPES],
    /// For [`Shape::Root`] and [`Shape::Condition`].
    pub(super) shapes: [Option<Lanes>; 2],
    /// How many lanes must be evaluated apart: one, unless a constant differs between lanes.
    pub(super) distinct_lanes: u32,
    pub(super) has_poison_lanes: bool,
    /// Whether the root matched with its operands exchanged.
    pub(super) is_mirrored: bool,
    /// The type that the pattern's `getelementptr`s step over, and its size.
    pub(super) element: Option<(Type, u64)>,
    /// The constant expressions of the pattern that the tree has not compared with their operands.
    expected: SmallVec<[NodeId; 8]>,
    /// The pattern and the form that were bound last. The next case often has the same.
    bound: Option<(u32, u32)>,
    /// The types and the distinct lanes that those gave, unless they did not fit.
    binding: Option<([Type; MAX_TYPES], u32)>,
}

/// That of a number that rules can compute with; `u32::MAX` for any other type.
#[inline]
fn width_of(ty: Type) -> u32 {
    let of_float = || ty.float_format().filter(|&format| format != FloatFormat::PpcDoubleDouble).map(FloatFormat::bits);
    ty.int_width().or_else(of_float).unwrap_or(u32::MAX)
}

impl<'o, 'a> Match<'o, 'a> {
    pub(super) fn new(case: PackedCase<'o>, facts: Facts<'a>, memo: &'a Memo, root: Expr, inst: Option<Value>) -> Self {
        let values = [root.operands()[0]; MAX_NODES];
        let types = [Type::VOID; MAX_TYPES];
        Self {
            case,
            facts,
            memo,
            root,
            inst,
            values,
            types,
            shapes: [None; 2],
            distinct_lanes: 1,
            has_poison_lanes: false,
            is_mirrored: false,
            element: None,
            expected: SmallVec::new(),
            bound: None,
            binding: None,
        }
    }

    pub(super) fn try_case(&mut self, case: PackedCase<'o>, form: Candidate) -> bool {
        if self.root.flags.intersects(case.barred_flags) {
            return false;
        }
        self.case = case;
        if self.bound.replace((case.pattern, form.form())) != Some((case.pattern, form.form())) {
            self.binding = self.bind(form).map(|()| (self.types, self.distinct_lanes));
        }
        let Some(binding) = self.binding else { return false };
        (self.types, self.distinct_lanes) = binding;
        // A sum reads constants that the pattern does not name.
        let is_sum = |id| matches!(case.node(id).kind, NodeKind::Measure(Measure::Sum | Measure::Difference, _));
        if let Some(lanes) = self.shapes[0].filter(|lanes| !lanes.scalable && case.ids().any(is_sum)) {
            self.distinct_lanes = lanes.count;
        }
        self.types_fit()
            && (0..self.distinct_lanes).all(|lane| {
                self.expected
                    .iter()
                    .all(|&id| self.lane_bits(self.values[id.index()], lane) == Some(self.evaluate(id, lane)))
                    && case.conditions().all(|condition| self.holds(condition, lane))
            })
            && (!self.has_poison_lanes || self.tolerates_poison_lanes())
            && (self.root.op != Op::Inst(sloyd_ir::Opcode::Select) || !self.exposes_promise())
            && !self.bypasses_shared_choice()
    }

    fn bind(&mut self, form: Candidate) -> Option<()> {
        (self.types, self.distinct_lanes, self.has_poison_lanes) = ([Type::VOID; MAX_TYPES], 1, false);
        self.is_mirrored = form.swaps(0);
        self.element = None;
        self.expected.clear();
        let case = self.case;
        let function = self.facts.function;
        let mut shapes = [None; 2];
        if !self.bind_type(case.root, Shape::Root, self.root.ty, &mut shapes) {
            return None;
        }
        let mut ordinal = 0;
        for id in (0..=case.root.0).rev().map(NodeId) {
            let Some((operands, flags)) = case.pattern(id) else { continue };
            let expr = if id == case.root { self.root } else { Expr::matchable(function, self.values[id.index()])? };
            let expr = if form.swaps(ordinal) { expr.commuted()? } else { expr };
            ordinal += 1;
            if expr.op.names_lane() && self.root.ty.is_vector() {
                shapes[1].get_or_insert(None);
            }
            if !expr.flags.contains(flags) {
                return None;
            }
            if expr.op == Op::STEP
                && !self.bind_step(if id == case.root { self.inst? } else { self.values[id.index()] })
            {
                return None;
            }
            for (&operand, &value) in operands.iter().zip(expr.operands()) {
                let ty = function.type_of(value);
                self.values[operand.index()] = value;
                if !self.bind_type(operand, case.shape_of(operand), ty, &mut shapes) {
                    return None;
                }
                if case.is_matched_value(operand) {
                    continue;
                }
                match case.node(operand).kind {
                    NodeKind::Literal(Literal::Poison | Literal::Undef) => {}
                    NodeKind::Literal(Literal::Int(-1..=1)) if !ty.is_vector() => {}
                    kind => {
                        if !self.bind_constant(value, ty) {
                            return None;
                        }
                        if !matches!(kind, NodeKind::Constant | NodeKind::Literal(Literal::Int(-1..=1))) {
                            self.expected.push(operand);
                        }
                    }
                }
            }
        }
        self.shapes = [shapes[0]?, shapes[1].unwrap_or(shapes[0]?)];
        Some(())
    }

    /// Whether a `getelementptr` is one that proofs speak of, and has the stride of those that are bound already.
    fn bind_step(&mut self, step: Value) -> bool {
        let function = self.facts.function;
        let cx = function.cx;
        let Some(gep) = function.as_gep(step) else { return false };
        let Some(stride) = cx.alloc_size(gep.source).and_then(|size| size.fixed()) else { return false };
        let (pointer, index) = (function.type_of(step), function.type_of(gep.indices[0]));
        pointer.is_ptr()
            && cx.index_type(pointer) == Some(index)
            && cx.int_ptr_type(pointer).is_some_and(|address| width_of(address) <= 2 * width_of(index))
            && stride.checked_shr(width_of(index) - 1).unwrap_or(0) == 0
            && self.element.get_or_insert((gep.source, stride)).1 == stride
    }

    #[inline(always)]
    fn bind_type(&mut self, id: NodeId, shape: Shape, ty: Type, shapes: &mut [Option<Option<Lanes>>; 2]) -> bool {
        let (scalar, lanes) =
            self.facts.function.cx.as_vector(ty).map_or((ty, None), |(scalar, lanes)| (scalar, Some(lanes)));
        let bound = &mut self.types[self.case.type_of(id).index()];
        let agrees = *bound == Type::VOID || *bound == scalar;
        *bound = scalar;
        agrees && shapes.get_mut(shape as usize).is_none_or(|known| *known.get_or_insert(lanes) == lanes)
    }

    /// Whether each lane is a number or poison, and some lane is a number.
    fn bind_constant(&mut self, value: Value, ty: Type) -> bool {
        let cx = self.facts.function.cx;
        let Some(constant) = value.as_const() else { return false };
        if constant.as_small_int().is_some() {
            return true;
        }
        let is_number = |lane| self.number_bits(lane).is_some() || cx.is_zero(lane);
        if !ty.is_vector() || cx.splat_value(constant).is_some() {
            return cx.splat_value(constant).is_some_and(is_number);
        }
        let lanes = cx.const_operands(constant);
        if cx.as_expr(constant).is_some() || !lanes.iter().all(|&lane| is_number(lane) || cx.is_poison(lane)) {
            return false;
        }
        self.has_poison_lanes |= lanes.iter().any(|&lane| cx.is_poison(lane));
        if uniform_lane(cx, constant).is_none() {
            self.distinct_lanes = lanes.len() as u32;
        }
        true
    }

    fn types_fit(&mut self) -> bool {
        let mut has_floats = false;
        let all_fit = self.case.types().zip(&mut self.types).all(|(var, ty)| {
            if *ty == Type::VOID {
                *ty = match (var.class, var.width.expect("a type that the pattern leaves open has a size")) {
                    (TypeClass::Float, 32) => Type::FLOAT,
                    (TypeClass::Float, _) => Type::DOUBLE,
                    (_, width) => Type::int(width),
                };
            }
            has_floats |= ty.is_float();
            var.admits_width(width_of(*ty))
                && match var.class {
                    TypeClass::Int => ty.is_int(),
                    TypeClass::Float => width_of(*ty) != u32::MAX && ty.is_float(),
                    TypeClass::IntOrPointer => ty.is_int() || ty.is_ptr(),
                    TypeClass::Any => true,
                    TypeClass::Pointer => ty.is_ptr(),
                }
        });
        all_fit
            && self.case.relations().all(|relation| relation.holds(|ty| width_of(self.types[ty.index()])))
            && (!has_floats || self.suits_float_mode())
    }

    /// Rules are proved for IEEE arithmetic. Where subnormals may be flushed, those that rest on more than the signs of
    /// floats are left out if they compute with constants, compare, or ask for classes.
    fn suits_float_mode(&self) -> bool {
        let is_float = |id: NodeId| self.types[self.case.type_of(id).index()].is_float();
        let is_sensitive = |id: NodeId| match self.case.node(id).kind {
            NodeKind::Compute(_, operands) => is_float(operands[0]) || is_float(id),
            NodeKind::Match { op: Op::Compare(predicate), .. } | NodeKind::Build { op: Op::Compare(predicate), .. } => {
                predicate.is_float()
            }
            _ => false,
        };
        self.facts.keeps_subnormals() || !self.case.ids().any(is_sensitive)
    }

    #[inline]
    pub(super) fn sort(&self, ty: TypeId) -> Sort {
        let ty = self.types[ty.index()];
        ty.int_width().map_or_else(|| ty.float_format().map_or(Sort::Int(64), Sort::Float), Sort::Int)
    }

    /// The type of a node where it has this many lanes.
    pub(super) fn type_with(&self, id: NodeId, lanes: Option<Lanes>) -> Type {
        let scalar = self.types[self.case.type_of(id).index()];
        lanes.map_or(scalar, |lanes| self.facts.function.cx.vector_type(scalar, lanes))
    }

    /// Whether poison in one lane of a constant makes that lane of the root poison, and is harmless in the result.
    pub(super) fn poison_lanes_spread(&self) -> bool {
        use sloyd_ir::Opcode::{Freeze, Select};
        self.case.ids().all(|id| match self.case.node(id).kind {
            NodeKind::Match { op, .. } => !matches!(op.opcode(), Select | Freeze) && !op.names_lane(),
            NodeKind::Build { op, .. } => !op.opcode().is_int_division(),
            _ => true,
        })
    }

    /// Whether the result uses a matched call that promises something of its value. Proofs know flags but not attributes,
    /// so they cannot see that a select may have shielded its users from a broken promise.
    fn exposes_promise(&self) -> bool {
        let case = self.case;
        let facts = self.facts;
        let mut is_used = [false; MAX_NODES];
        is_used[case.result.index()] = true;
        case.ids().rev().any(|id| {
            let (NodeKind::Match { operands, .. } | NodeKind::Build { operands, .. }) = case.node(id).kind else {
                return false;
            };
            if !is_used[id.index()] {
                return false;
            }
            for operand in operands.iter() {
                is_used[operand.index()] = true;
            }
            matches!(case.node(id).kind, NodeKind::Match { op: Op::Call(_), .. })
                && self.values[id.index()].as_inst().is_some_and(|call| facts.promises_more_than_it_computes(call))
        })
    }

    /// A poison lane is read as a number, which refines it. That is not so for a matched instruction that the result
    /// uses as it stands.
    fn tolerates_poison_lanes(&self) -> bool {
        let is_matched = |id: NodeId| matches!(self.case.node(id).kind, NodeKind::Match { .. });
        let reuses = |id: NodeId| matches!(self.case.node(id).kind, NodeKind::Build { operands, .. } if operands.iter().copied().any(is_matched));
        self.poison_lanes_spread() || !is_matched(self.case.result) && !self.case.ids().any(reuses)
    }
}
