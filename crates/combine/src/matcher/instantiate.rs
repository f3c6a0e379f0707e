//! Turns a matched case into its result: an existing value, or a plan of instructions to build.

use sloyd_analysis::{Inspect, Range};
use sloyd_ir::{Attr, AttrKind, Flags, Inst, Lanes, MdKind, Opcode, TailKind, Type, Value};
use sloyd_rules::{MAX_NODES, Measure, NodeId, NodeKind, Op, Shape};
use smallvec::SmallVec;

use super::Match;
use crate::combiner::{Combiner, Rewrite};
use crate::expr::Expr;

#[derive(Clone, Copy)]
enum Operand {
    Value(Value),
    /// The result of an earlier step.
    Step(u8),
}

struct Step {
    op: Op,
    ty: Type,
    flags: Flags,
    operands: SmallVec<[Operand; 3]>,
}

/// The instructions that a rule builds, the result last. It borrows nothing, so the IR can change while it is held.
pub struct Plan {
    steps: SmallVec<[Step; 4]>,
    /// The matched selects and calls, whose branch weights and tail markers may suit new ones.
    models: SmallVec<[Inst; 2]>,
    /// The range that the root is to declare, in a plan that has no steps.
    range: Option<Range>,
    /// The type that a new `getelementptr` steps over.
    element: Option<Type>,
}

impl Match<'_, '_> {
    /// The result of a case that builds nothing.
    pub fn existing_result(&self) -> Option<Value> {
        self.existing(self.case.result, self.shapes[0]).filter(|&value| Some(value) != self.inst)
    }

    fn existing(&self, id: NodeId, lanes: Option<Lanes>) -> Option<Value> {
        match self.case.node(id).kind.is_constant() {
            true => self.constant(id, lanes).map(Value::from),
            false => (id != self.case.root).then(|| self.values[id.index()]),
        }
    }

    /// Fails if the result is the root as it stands, or costs more instructions than it frees.
    pub fn plan(&self) -> Option<Plan> {
        let element = self.element.map(|(ty, _)| ty);
        let mut plan = Plan { steps: SmallVec::new(), models: SmallVec::new(), range: None, element };
        if let NodeKind::Build { op: Op::Within, operands, .. } = self.case.node(self.case.result).kind {
            return Some(Plan { range: Some(self.narrower_range(operands[1], operands[2])?), ..plan });
        }
        let mut step_of = [None; MAX_NODES];
        for id in self.case.ids() {
            match self.case.node(id).kind {
                NodeKind::Match { op: Op::Inst(Opcode::Select) | Op::Call(_), .. } => {
                    let value = if id == self.case.root { self.inst } else { Some(self.values[id.index()]) };
                    plan.models.extend(value.and_then(Value::as_inst));
                }
                NodeKind::Build { .. } => {
                    plan.steps.push(self.step(id, &step_of)?);
                    step_of[id.index()] = Some(plan.steps.len() as u8 - 1);
                }
                _ => {}
            }
        }
        if let Some(last) = plan.steps.last_mut()
            && self.is_mirrored
            && let Some(commuted) = last.op.commuted()
            && self.mirrors(last.op)
        {
            last.op = commuted;
            last.operands.swap(0, 1);
        }
        let is_idle = plan.as_single().is_some_and(|expr| expr == self.root);
        if is_idle || !self.case.may_grow && plan.steps.len() != 1 && plan.cost() > self.freed() {
            return None;
        }
        Some(plan)
    }

    /// What the root's range becomes between these bounds, if that says more than it does already.
    fn narrower_range(&self, first: NodeId, last: NodeId) -> Option<Range> {
        let function = self.facts.function;
        let root = self.inst?;
        let bound = |id| function.int(self.existing(id, self.shapes[0])?);
        let range = Range::new(bound(first)?, bound(last)?);
        let declared = self.facts.declared_range(root);
        let range = declared.as_ref().map_or(Some(range.clone()), |declared| declared.intersection(&range))?;
        let has_metadata = function.attachment(root.as_inst()?, MdKind::RANGE).is_some();
        if !has_metadata && !range.is_full() && Some(&range) != declared.as_ref() { Some(range) } else { None }
    }

    /// Whether a result is commuted where the root was. Unless told otherwise, an ordering keeps its way round.
    fn mirrors(&self, result: Op) -> bool {
        let is_ordering =
            matches!((self.root.op, result), (Op::Compare(before), Op::Compare(_)) if !before.is_equality());
        if is_ordering { !self.says(Measure::NeverTurns) } else { self.says(Measure::Turns) }
    }

    fn step(&self, id: NodeId, step_of: &[Option<u8>]) -> Option<Step> {
        let node = self.case.node(id);
        let NodeKind::Build { op, operands, flags } = node.kind else { return None };
        let lanes = self.shapes[usize::from(node.shape == Shape::Condition)];
        let operand = |(position, &operand): (usize, &NodeId)| match step_of[operand.index()] {
            Some(step) => Some(Operand::Step(step)),
            None => self.existing(operand, if op.takes_scalar(position) { None } else { lanes }).map(Operand::Value),
        };
        let granted = |flags| {
            (0..self.distinct_lanes).fold(u32::MAX, |all, lane| all & self.evaluate(flags, lane).low_u64() as u32)
        };
        let flags = Flags::from_bits_truncate(flags.map_or(0, granted));
        Some(Step {
            op,
            ty: self.type_with(id, lanes),
            flags,
            operands: operands.iter().enumerate().map(operand).collect::<Option<_>>()?,
        })
    }

    /// How many matched instructions are dead once the root is replaced.
    fn freed(&self) -> usize {
        let case = self.case;
        let function = self.facts.function;
        let is_kept = |value: Value| {
            let uses = |id: NodeId| {
                let holds = |operand: &NodeId| {
                    matches!(case.node(*operand).kind, NodeKind::Input | NodeKind::Match { .. })
                        && self.values[operand.index()] == value
                };
                matches!(case.node(id).kind, NodeKind::Build { operands, .. } if operands.iter().any(holds))
            };
            case.ids().any(uses)
        };
        let mut dead: SmallVec<[Value; 8]> = self.inst.into_iter().collect();
        for id in (0..case.root.0).rev().map(NodeId).filter(|&id| matches!(case.node(id).kind, NodeKind::Match { .. }))
        {
            let value = self.values[id.index()];
            if !dead.contains(&value)
                && function.users(value).all(|user| dead.contains(&user.into()))
                && !is_kept(value)
            {
                dead.push(value);
            }
        }
        dead.len()
    }
}

impl Plan {
    /// Whether the result is a comparison.
    pub fn compares(&self) -> bool {
        matches!(self.steps.last(), Some(Step { op: Op::Compare(_), .. }))
    }

    fn as_single(&self) -> Option<Expr> {
        let [step] = &self.steps[..] else { return None };
        Some(step.expr(&[]))
    }

    /// The number of instructions that will not fold away. A `freeze` makes no code.
    fn cost(&self) -> usize {
        let is_free = |step: &Step| {
            step.op == Op::Inst(Opcode::Freeze)
                || step.operands.iter().all(|operand| matches!(operand, Operand::Value(value) if value.is_const()))
        };
        self.steps.iter().filter(|step| !is_free(step)).count()
    }

    /// A call that only has an argument changed stays a tail call.
    fn inherit_tail(&self, combiner: &mut Combiner<'_, '_>, (model, root): (Inst, Inst), built: Inst) -> bool {
        let function = combiner.function();
        let call_of =
            |inst: Inst| function.operands_of(inst.into(), Opcode::ExtractValue).and_then(|[pair]| pair.as_inst());
        let (model, built) = call_of(model).zip(call_of(built)).unwrap_or((model, built));
        let is_edit =
            || model == root && self.steps.len() == 1 || function.operand(model, 0) == function.operand(built, 0);
        let is_tail = function.call(model).is_some_and(|call| call.info.tail == TailKind::Tail);
        let inherits = is_tail && function.intrinsic(model) == function.intrinsic(built) && is_edit();
        if inherits {
            combiner.update_call(built, |info| info.tail = TailKind::Tail);
        }
        inherits
    }

    pub fn carry_out(self, combiner: &mut Combiner<'_, '_>, inst: Inst, root: &Expr) -> Rewrite {
        if let Some(range) = &self.range {
            let cx = combiner.cx;
            let attr = Attr::Range(cx.int(range.first().clone()), cx.int(range.last().add_i64(1)));
            combiner.update_call(inst, |info| {
                info.attrs.result = cx.with_attr(cx.without_attr(info.attrs.result, AttrKind::Range), attr)
            });
            return Rewrite::Changed;
        }
        if let Some(expr) = self.as_single().filter(|expr| expr.with_flags(root.flags) == *root) {
            combiner.set_flags(inst, expr.flags);
            return Rewrite::Changed;
        }
        if self.as_single().is_some()
            && self.as_single() == root.commuted()
            && combiner[inst].opcode == root.op.opcode()
        {
            combiner.commute(inst);
            return Rewrite::Changed;
        }
        let mut values: SmallVec<[Value; 4]> = SmallVec::new();
        for step in &self.steps {
            let first_new = combiner.inst_slots();
            let expr = step.expr(&values);
            let place = inverted_by(combiner, inst, &expr).unwrap_or(inst);
            combiner.build_before(place);
            let value = match (self.element, expr.operands()) {
                (Some(element), &[base, index]) if expr.op == Op::STEP => {
                    combiner.build_gep(element, expr.flags, base, &[index])
                }
                _ => combiner.build(expr),
            };
            if let Some(built) = value.as_inst().filter(|built| built.index() >= first_new) {
                self.models.iter().rev().any(|&model| {
                    combiner.inherit_weights(model, built) || self.inherit_tail(combiner, (model, inst), built)
                });
                if combiner[built].opcode == combiner[inst].opcode && values.len() + 1 == self.steps.len() {
                    combiner
                        .copy_attachments(inst, built, |kind| matches!(kind, MdKind::FPMATH | MdKind::UNPREDICTABLE));
                }
            }
            values.push(value);
        }
        Rewrite::Replace(values[values.len() - 1])
    }
}

/// The comparison that `root` negates or selects on, if `expr` is its opposite, which is to stand where it did.
fn inverted_by(combiner: &Combiner<'_, '_>, root: Inst, expr: &Expr) -> Option<Inst> {
    let (function, Op::Compare(predicate)) = (combiner.function(), expr.op) else { return None };
    let condition = || function.operands_of(root.into(), Opcode::Select).map(|[condition, _, _]| condition);
    let compare = function.as_not(root.into()).or_else(condition)?.as_inst()?;
    if function.predicate(compare) != Some(predicate.inverse()) || function.operands(compare) != expr.operands() {
        return None;
    }
    Some(compare)
}

impl Step {
    fn expr(&self, earlier: &[Value]) -> Expr {
        let value = |operand: &Operand| match *operand {
            Operand::Value(value) => value,
            Operand::Step(step) => earlier[step as usize],
        };
        let operands: SmallVec<[Value; 3]> = self.operands.iter().map(value).collect();
        Expr::new(self.op, self.ty, &operands).with_flags(self.flags & self.op.permitted_flags())
    }
}
